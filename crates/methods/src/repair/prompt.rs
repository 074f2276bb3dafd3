//! How a question is put. The test and the code come first, so that the server reads them once for all questions.

use std::ops::Range;

use divvy_agent::sample_until;
use divvy_llm_client::{Finish, Message, Model, ModelError, Reply, Request, estimate_tokens};
use divvy_syntax::Kind;

use super::agenda::Ask;
use super::edit::Edit;
use crate::locate::ranking::Suspect;
use crate::locate::source::{Source, dedented};
use crate::locate::symptom::Symptom;

const SYSTEM: &str = "You are an expert programmer.";
const FENCE: &str = "```";
const REPORT_BYTES: usize = 900;
/// Beyond the size of the old code.
const SPARE_TOKENS: u32 = 36;
/// A model that cannot be handed the start of its reply says more before the code.
const PREAMBLE_TOKENS: u32 = 200;

pub(crate) struct Prompt<'a> {
    pub(crate) report: &'a str,
    pub(crate) symptom: &'a Symptom,
    pub(crate) source: &'a Source,
    pub(crate) suspect: &'a Suspect,
    pub(crate) prefills: bool,
}

impl Prompt<'_> {
    /// The lines that the answer replaces.
    pub(crate) fn target(&self, ask: &Ask) -> Range<usize> {
        let lines = &self.suspect.statement.lines;
        match ask {
            Ask::Rewrite => lines.clone(),
            Ask::InsertBefore => lines.start..lines.start,
            Ask::InsertAfter => lines.end..lines.end,
            Ask::Block(block) => block.clone(),
        }
    }

    fn quoted(&self, ask: &Ask) -> Range<usize> {
        if let Ask::Block(block) = ask { block.clone() } else { self.suspect.statement.lines.clone() }
    }

    /// Told which line is wrong in its own voice, a small model changes that line and stops.
    pub(crate) fn request(&self, ask: &Ask) -> Request {
        let (tag, old) = (self.source.language.tag(), dedented(&self.source.text(&self.quoted(ask))));
        let (claim, lead, demand) = match ask {
            Ask::Rewrite => ("This line is wrong:", "It must be:", "Reply with only the corrected line"),
            Ask::Block(_) => {
                ("These lines are wrong:", "They must be:", "Reply with only the corrected lines")
            }
            Ask::InsertBefore => (
                "Something is missing before this line:",
                "Add this before it:",
                "Reply with only the code to add",
            ),
            Ask::InsertAfter => (
                "Something is missing after this line:",
                "Add this after it:",
                "Reply with only the code to add",
            ),
        };
        let claim = format!("{claim}\n{FENCE}{tag}\n{}\n{FENCE}\n", old.trim_end());
        let (ending, opening) = match self.prefills {
            true => ("Fix it with the smallest change.".to_owned(), format!("{claim}{lead}\n{FENCE}{tag}\n")),
            false => (format!("{claim}{demand}, in a fenced code block."), format!("{FENCE}{tag}\n")),
        };
        let preamble = if self.prefills { 0 } else { PREAMBLE_TOKENS };
        Request {
            messages: vec![Message::system(SYSTEM), Message::user(self.situation() + &ending)],
            opening,
            max_tokens: Some(estimate_tokens(&old) + SPARE_TOKENS + preamble),
            ..Request::default()
        }
    }

    fn situation(&self) -> String {
        let (Symptom { test, failing_line, error, .. }, tag) = (self.symptom, self.source.language.tag());
        let report = self.report[..self.report.floor_char_boundary(REPORT_BYTES)].trim();
        let test = if test.is_empty() {
            String::new()
        } else {
            format!("This test fails:\n{FENCE}{tag}\n{test}{FENCE}\n")
        };
        let place = if failing_line.is_empty() { String::new() } else { format!(" at `{failing_line}`") };
        let (path, code) = (&self.source.path, self.code());
        format!(
            "{report}\n\n{test}It fails{place} with:\n{error}\n\nThe bug is in this code of {path}:\n{FENCE}{tag}\n{code}{FENCE}\n"
        )
    }

    /// The region, below the first lines of its class and its function.
    fn code(&self) -> String {
        let (source, start) = (self.source, self.suspect.region.start);
        let around =
            source.items.iter().filter(|item| item.kind != Kind::Import && item.lines.contains(&start));
        let heads = around.filter_map(|item| item.symbol(&source.bytes)).map(|symbol| symbol.lines.start);
        let heads: String =
            heads.filter(|&line| line < start).map(|line| source.text(&(line..line + 1))).collect();
        heads + &source.code(&self.suspect.region)
    }

    /// A prefilled reply ends at its closing fence. Any other may still be thinking there, and is short anyway.
    pub(crate) async fn sample(
        &self,
        model: &dyn Model,
        request: &Request,
        count: usize,
    ) -> Result<Vec<Reply>, ModelError> {
        let is_closed =
            |text: &str| self.prefills && code_in(text, &request.opening).is_some_and(|(_, is)| is);
        sample_until(model, request, count, self.prefills.then_some(FENCE), &is_closed).await
    }

    pub(crate) fn edits(&self, ask: &Ask, request: &Request, reply: &Reply) -> Vec<Edit> {
        let opening = if self.prefills { request.opening.as_str() } else { "" };
        let Some((code, is_closed)) = code_in(&reply.text, opening) else { return Vec::new() };
        // The last line of a reply that ran on is cut somewhere.
        let code = if is_closed || reply.finish == Finish::Stop {
            code
        } else {
            code.rsplit_once('\n').map_or("", |(whole, _)| whole)
        };
        Edit::readings(self.source, &self.target(ask), &self.source.indent(self.quoted(ask).start), code)
    }
}

/// The code after the opening, or without one in the first block outside any thinking; and whether its fence is closed.
fn code_in<'a>(text: &'a str, opening: &str) -> Option<(&'a str, bool)> {
    let code = match opening {
        "" if text.contains("<think>") && !text.contains("</think>") => return None,
        "" => text.rsplit("</think>").next()?.split_once(FENCE)?.1.split_once('\n')?.1,
        opening => text.strip_prefix(opening)?,
    };
    Some(code.split_once(FENCE).map_or((code, false), |(code, _)| (code, true)))
}
