//! From a draft's reply to the file's new content.

use divvy_agent::{Block, blocks, without_thinking};
use divvy_llm_client::{Finish, Reply};
use divvy_syntax::{Item, Kind, Language, outline, splice, syntax_error, with_line_ends_of};
use divvy_tools::elision;

use super::question::Draft;
use super::watch::is_plain_start;

/// Blocks with these tags show how to run the code, unless the file is a script.
const COMMAND_TAGS: &[&str] = &["bash", "sh", "shell", "console"];
const BOM: &str = "\u{feff}";

impl Draft<'_> {
    /// The file's new content, or why the reply gives none.
    pub(super) fn apply(&self, reply: &Reply) -> Result<Vec<u8>, String> {
        let answer = without_thinking(&reply.text);
        // Thinking that is cut off has no closing tag, and may have had no opening one.
        if reply.finish != Finish::Stop
            && answer.len() == reply.text.len()
            && answer.contains("```")
            && !is_plain_start(answer)
        {
            return Err("the reply was cut off, and its code may be only a sketch".into());
        }
        let found = blocks(answer);
        let wanted = found
            .iter()
            .find(|block| self.is_wanted(block))
            .or(found.first().filter(|_| self.function().is_some()));
        let is_bare_code = || {
            let is_code = |language| {
                syntax_error(language, answer.as_bytes()).is_none()
                    && outline(language, answer.as_bytes()).iter().any(|item| item.kind == Kind::Function)
            };
            reply.finish == Finish::Stop && !answer.contains("```") && self.language().is_some_and(is_code)
        };
        let code = match wanted {
            Some(block) => &block.code,
            None if is_bare_code() => answer,
            None if answer.trim().is_empty() && reply.finish != Finish::Stop => {
                return Err("thinking used up the whole reply (try --think off)".into());
            }
            None if answer.contains("```") && found.is_empty() => {
                return Err("the code block was cut off".into());
            }
            None => return Err("the reply holds no code block".into()),
        };
        let old = String::from_utf8_lossy(self.source);
        let content = match (self.function(), self.language()) {
            (Some(name), Some(language)) => {
                splice(language, self.source, name, code).map_err(|error| error.to_string())?
            }
            (_, Some(language)) if self.is_partial(language, code) => self.merged(language, code)?,
            _ if str::from_utf8(self.source).is_err() => {
                return Err(format!("{} is not UTF-8, so it cannot be written whole", self.path));
            }
            _ => [if old.starts_with(BOM) { BOM } else { "" }, &with_line_ends_of(self.source, code)]
                .concat()
                .into_bytes(),
        };
        match elision(&String::from_utf8_lossy(&content), &old) {
            Some(line) => Err(format!("the line `{line}` leaves code out")),
            None => Ok(content),
        }
    }

    pub(super) fn is_wanted(&self, block: &Block<'_>) -> bool {
        let is_command =
            COMMAND_TAGS.contains(&block.tag) && self.path.contains('.') && !self.path.ends_with("sh");
        match (self.function(), self.language()) {
            (Some(path), Some(language)) => match splice(language, self.source, path, &block.code) {
                Ok(_) => true,
                Err(error) => matches!(error, divvy_syntax::SpliceError::Syntax(_)),
            },
            _ => !is_command && !block.code.trim().is_empty(),
        }
    }

    /// Whether taking the code as the whole file would lose something.
    fn is_partial(&self, language: Language, code: &str) -> bool {
        let offered = outline(language, code.as_bytes());
        let is_lost = |item: &Item| {
            let instructions = &self.brief.task.instructions;
            let is_meant = instructions
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .any(|word| word == item.name)
                && (offered.len() > 1 || instructions.to_lowercase().contains("rename"));
            item.kind != Kind::Import && !is_meant && !offered.iter().any(|new| new.name == item.name)
        };
        let is_unsafe = str::from_utf8(self.source).is_err() || elision(code, "").is_some();
        (is_unsafe && !self.source.is_empty()) || outline(language, self.source).iter().any(is_lost)
    }

    /// The file with each function that the code defines.
    fn merged(&self, language: Language, code: &str) -> Result<Vec<u8>, String> {
        let offered = outline(language, code.as_bytes());
        let mut functions =
            offered.iter().filter(|item| item.kind == Kind::Function && !item.unfinished).peekable();
        functions.peek().ok_or(format!("the code leaves out parts of {}", self.path))?;
        functions.try_fold(self.source.to_vec(), |source, item| {
            splice(language, &source, &item.path(), code).map_err(|error| error.to_string())
        })
    }
}
