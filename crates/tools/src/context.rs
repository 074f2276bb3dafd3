//! What the tools of one attempt share.

use std::collections::HashMap;
use std::sync::Arc;

use divvy_diagnostics::Revision;
use divvy_workspace::{Files, Processes, Shell, Touched, as_utf8, hash, in_encoding_of};
use parking_lot::Mutex;

use crate::error::refuse;
use crate::{Services, ToolError, Web};

pub(crate) type Writes = Vec<(String, Option<Vec<u8>>)>;

/// What becomes of a command that a model runs.
#[derive(Debug, Clone, Copy)]
pub enum CommandNews<'a> {
    Started(&'a str),
    Printed(&'a str),
    Ended { exit_code: Option<i32>, output: &'a str },
}

pub struct ToolContext {
    files: Arc<Files>,
    processes: Processes,
    /// The most bytes that one answer may have.
    limit: usize,
    seen: Mutex<HashMap<String, Seen>>,
    revisions: Mutex<Option<Vec<Revision>>>,
    services: Arc<Services>,
    exit_code: Mutex<Option<i32>>,
    audience: Box<dyn Fn(CommandNews<'_>) + Send + Sync>,
    /// While there is one, writes go here and not to the files.
    rehearsal: Mutex<Option<Writes>>,
    /// Started by its first call.
    #[cfg(feature = "browser")]
    pub(crate) browser: tokio::sync::Mutex<Option<crate::browser::Browser>>,
}

/// What the model knows of a file.
struct Seen {
    hash: String,
    /// It has been shown this many bytes from the start, without a gap.
    known: usize,
}

impl ToolContext {
    pub fn new(files: impl Into<Arc<Files>>, processes: Processes, output_limit: usize) -> Self {
        Self {
            files: files.into(),
            processes,
            limit: output_limit,
            seen: Mutex::default(),
            revisions: Mutex::default(),
            services: Arc::default(),
            exit_code: Mutex::default(),
            audience: Box::new(|_| {}),
            rehearsal: Mutex::default(),
            #[cfg(feature = "browser")]
            browser: Default::default(),
        }
    }

    pub fn with_services(self, services: Arc<Services>) -> Self {
        Self { services, ..self }
    }

    pub(crate) fn services(&self) -> &Services {
        &self.services
    }

    pub(crate) fn web(&self) -> Result<&Web, ToolError> {
        self.services
            .web
            .as_ref()
            .ok_or(ToolError("the web is off, until the user gives --web. Do without it".into()))
    }

    pub(crate) fn shell(&self) -> &Shell {
        self.processes.shell()
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Commands run here may change any file.
    pub fn processes(&self) -> &Processes {
        self.files.touch_anything();
        &self.processes
    }

    pub fn with_audience(self, audience: impl Fn(CommandNews<'_>) + Send + Sync + 'static) -> Self {
        Self { audience: Box::new(audience), ..self }
    }

    pub(crate) fn tell(&self, news: CommandNews<'_>) {
        if let CommandNews::Ended { exit_code, .. } = news {
            *self.exit_code.lock() = exit_code;
        }
        (self.audience)(news);
    }

    /// That of the latest command, if it has ended by itself since this was last asked.
    pub fn take_exit_code(&self) -> Option<i32> {
        self.exit_code.lock().take()
    }

    /// Whether a command has left something running.
    pub fn has_background(&self) -> bool {
        self.processes.has_background()
    }

    /// Ends all that commands have left running.
    pub fn stop_commands(&self) {
        self.processes.stop_all();
    }

    /// The attempt's changes so far, for `review_diff` and the git tools. Without them, they ask git alone.
    pub fn set_revisions(&self, revisions: Vec<Revision>) {
        *self.revisions.lock() = Some(revisions);
    }

    pub(crate) fn revisions(&self) -> Option<Vec<Revision>> {
        self.revisions.lock().clone()
    }

    /// The user's own folder, of which the files may be a mirror.
    pub(crate) fn workspace(&self) -> &std::path::Path {
        self.shell().workspace()
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// Whether a file was written or a command run.
    pub fn has_acted(&self) -> bool {
        self.files.touched() != Touched::default()
    }

    /// Counts these files, and no others, as read whole, because their text is in the prompt.
    pub fn note_only_shown(&self, paths: &[&str]) {
        self.seen.lock().clear();
        paths.iter().for_each(|path| self.note_shown(path));
    }

    /// Counts one more file as read whole.
    pub fn note_shown(&self, path: &str) {
        self.read(path).iter().for_each(|(path, content)| self.note_read(path, content, 0..content.len()));
    }

    /// Lets the model edit this file, of which a part is in the prompt.
    pub fn note_partly_shown(&self, path: &str) {
        self.read(path).iter().for_each(|(path, content)| self.note_read(path, content, 0..0));
    }

    pub(crate) fn note_read(&self, path: &str, content: &[u8], shown: std::ops::Range<usize>) {
        let (mut seen, hash) = (self.seen.lock(), hash(content));
        let known = seen.get(path).filter(|seen| seen.hash == hash).map_or(0, |seen| seen.known);
        let known = if shown.start <= known { known.max(shown.end) } else { known };
        seen.insert(path.to_owned(), Seen { hash, known });
    }

    /// A file's one spelling, and its content.
    pub(crate) fn read(&self, path: &str) -> Result<(String, Vec<u8>), ToolError> {
        let path = self.files.resolve(path)?;
        let content = as_utf8(self.files.read(&path)?);
        Ok((path, content))
    }

    /// Whether the model has seen all of the file as it is now.
    pub fn has_seen(&self, path: &str) -> bool {
        self.read(path).is_ok_and(|(path, content)| self.require_read(&path, &content) == Ok(true))
    }

    /// Refuses unless the model has read the file as it is now. Says whether it has read all of it.
    pub(crate) fn require_read(&self, path: &str, content: &[u8]) -> Result<bool, ToolError> {
        match self.seen.lock().get(path) {
            _ if content.is_empty() => Ok(true),
            Some(seen) if seen.hash == hash(content) => Ok(seen.known >= content.len()),
            Some(_) => refuse(format!("{path} has changed since you read it; read it again with read_file")),
            None => refuse(format!("{path} exists, and you have not read it; read it first with read_file")),
        }
    }

    pub(crate) fn swap_rehearsal(&self, writes: Option<Writes>) -> Option<Writes> {
        std::mem::replace(&mut self.rehearsal.lock(), writes)
    }

    /// `whole`: the model knows all of the new content.
    pub(crate) fn write(&self, path: &str, content: &[u8], whole: bool) -> Result<(), ToolError> {
        let encoded = in_encoding_of(&self.files.read(path).unwrap_or_default(), content);
        if let Some(writes) = self.rehearsal.lock().as_mut() {
            writes.push((path.to_owned(), Some(encoded)));
            return Ok(());
        }
        self.files.write(path, &encoded)?;
        self.note_read(path, content, 0..if whole { content.len() } else { 0 });
        Ok(())
    }

    pub(crate) fn remove(&self, path: &str) -> Result<(), ToolError> {
        match self.rehearsal.lock().as_mut() {
            Some(writes) => writes.push((path.to_owned(), None)),
            None => self.files.remove(path, false)?,
        }
        Ok(())
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<(), ToolError> {
        let is_rehearsal = self.rehearsal.lock().is_some();
        if is_rehearsal { self.remove(from) } else { Ok(self.files.rename(from, to)?) }
    }

    /// As much of a text as fits, from a line on.
    pub(crate) fn page(&self, text: &str, start_line: Option<usize>) -> String {
        let (start, mut shown) = (start_line.unwrap_or(1).max(1), String::new());
        for (number, line) in (1..).zip(text.lines()).skip(start - 1) {
            if !shown.is_empty() && shown.len() + line.len() > self.limit {
                return format!("{shown}[There is more, from start_line {number}.]");
            }
            shown.extend([line, "\n"]);
        }
        if shown.is_empty() { format!("There are {} lines.", text.lines().count()) } else { shown }
    }

    /// As many lines as fit. `rest` says how to get the others.
    pub(crate) fn listing(&self, lines: impl Iterator<Item = String>, if_none: &str, rest: &str) -> String {
        let mut text = String::new();
        for line in lines {
            if text.len() + line.len() > self.limit {
                return format!("{text}[There are more. {rest}]");
            }
            text.extend([&line, "\n"]);
        }
        if text.is_empty() { if_none.to_owned() } else { text }
    }
}

/// The start and the end of a text that is over `limit`.
pub fn shortened(text: &str, limit: usize, rest: &str) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let (head, tail) =
        (text.floor_char_boundary(limit / 3), text.ceil_char_boundary(text.len() - limit * 2 / 3));
    format!("{}\n[{} bytes left out. {rest}]\n{}", &text[..head], tail - head, &text[tail..])
}
