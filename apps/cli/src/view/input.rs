//! What a person types, read on a thread of its own so that a run goes on meanwhile.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;

use divvy_settings::Settings;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Behavior, CompletionType, Config, Editor};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::completion::Completion;
use super::terminal::is_attended;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Typed {
    Line(String),
    /// Ctrl-C in the line editor.
    Interrupt,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// The terminal's own line editing, beside which other text can be printed.
    Plain,
    Edited,
    /// Edited, and kept in the history.
    Remembered,
}

pub(crate) struct Input {
    asks: mpsc::Sender<(String, Style)>,
    lines: UnboundedReceiver<Typed>,
    /// The prompt of a read that has not ended.
    open: Option<String>,
    has_ended: bool,
    #[cfg(unix)]
    _modes: Option<TerminalModes>,
}

/// A signal ends the program with the line editor still reading, and so with the terminal raw.
#[cfg(unix)]
struct TerminalModes(rustix::termios::Termios);

#[cfg(unix)]
impl Drop for TerminalModes {
    fn drop(&mut self) {
        _ = rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, &self.0);
    }
}

impl Input {
    pub(crate) fn new(settings: &Settings, commands: Vec<&'static str>) -> Self {
        let ((asks, asked), (sender, lines)) = (mpsc::channel::<(String, Style)>(), unbounded_channel());
        let completion = Completion { commands, workdir: settings.workdir() };
        let mut reader = Reader { editor: None, completion, history: settings.home.config.join("history") };
        std::thread::spawn(move || {
            asked.iter().try_for_each(|(prompt, style)| sender.send(reader.read(&prompt, style)))
        });
        Self {
            asks,
            lines,
            open: None,
            has_ended: false,
            #[cfg(unix)]
            _modes: rustix::termios::tcgetattr(io::stdin()).ok().map(TerminalModes),
        }
    }

    /// If this is dropped, the next call takes up the same line.
    pub(crate) async fn read(&mut self, prompt: &str, style: Style) -> Typed {
        if self.has_ended {
            return Typed::End;
        }
        match self.open.replace(prompt.to_owned()) {
            None => _ = self.asks.send((prompt.to_owned(), style)),
            Some(shown) if shown != prompt => show(prompt),
            Some(_) => {}
        }
        let typed = self.lines.recv().await.unwrap_or(Typed::End);
        (self.open, self.has_ended) = (None, typed == Typed::End && !is_attended());
        typed
    }

    /// The next read shows its prompt, though it is the same as the last.
    pub(crate) fn forget_prompt(&mut self) {
        self.open.iter_mut().for_each(String::clear);
    }
}

fn show(prompt: &str) {
    if is_attended() {
        _ = write!(io::stderr(), "{prompt}");
    }
}

struct Reader {
    editor: Option<Editor<Completion, DefaultHistory>>,
    completion: Completion,
    history: PathBuf,
}

impl Reader {
    fn read(&mut self, prompt: &str, style: Style) -> Typed {
        let line =
            if style == Style::Plain || !is_attended() { plain(prompt) } else { self.edited(prompt, style) };
        match line {
            Ok(line) => Typed::Line(line.trim_start_matches('\u{feff}').trim().to_owned()),
            Err(ReadlineError::Interrupted) => Typed::Interrupt,
            Err(_) => Typed::End,
        }
    }

    fn edited(&mut self, prompt: &str, style: Style) -> rustyline::Result<String> {
        let editor = match &mut self.editor {
            Some(editor) => editor,
            unmade => {
                let config =
                    Config::builder().behavior(Behavior::PreferTerm).completion_type(CompletionType::List);
                let editor = unmade.insert(Editor::with_config(config.build())?);
                editor.set_helper(Some(self.completion.clone()));
                _ = editor.load_history(&self.history);
                editor
            }
        };
        let line = whole_line(editor, prompt)?;
        if style == Style::Remembered && editor.add_history_entry(&line)? {
            _ = self.history.parent().map(std::fs::create_dir_all);
            _ = editor.append_history(&self.history);
        }
        Ok(line)
    }
}

#[cfg(unix)]
fn whole_line(editor: &mut Editor<Completion, DefaultHistory>, prompt: &str) -> rustyline::Result<String> {
    let paste = super::paste::Paste::default();
    editor
        .bind_sequence(rustyline::Event::Any, rustyline::EventHandler::Conditional(Box::new(paste.clone())));
    paste.finish(editor.readline(prompt))
}

/// Its console keeps what follows an Enter for the next line.
#[cfg(not(unix))]
fn whole_line(editor: &mut Editor<Completion, DefaultHistory>, prompt: &str) -> rustyline::Result<String> {
    editor.readline(prompt)
}

fn plain(prompt: &str) -> rustyline::Result<String> {
    show(prompt);
    let mut line = Vec::new();
    match io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line)? {
        0 => Err(ReadlineError::Eof),
        _ => Ok(String::from_utf8_lossy(&line).into_owned()),
    }
}
