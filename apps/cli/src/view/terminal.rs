//! Writing to the terminal and reading from it. A closed pipe is no error.

use std::io::{self, IsTerminal, Write};

use anstream::ColorChoice;
use miette::{GraphicalReportHandler, GraphicalTheme, MietteDiagnostic};
use serde_json::Value;

use crate::Error;

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Bad = 31,
    Good = 32,
    Wary = 33,
    Faint = 2,
}

pub(super) fn painted(tone: Tone, text: &str) -> String {
    format!("\x1b[{}m{text}\x1b[0m", tone as u8)
}

pub(crate) fn set_color(choice: Option<&str>) {
    match choice {
        Some("always") => ColorChoice::Always,
        Some("never") => ColorChoice::Never,
        _ => ColorChoice::Auto,
    }
    .write_global();
}

/// Text from a model or a file, which must not steer the terminal.
pub(crate) fn clean(text: &str) -> String {
    text.chars().filter(|&c| c != '\r').map(|c| if steers(c) { '\u{fffd}' } else { c }).collect()
}

/// Control characters, and those that reorder a line.
fn steers(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(crate) fn print(text: &str) {
    _ = writeln!(anstream::stdout(), "{}", text.trim_end());
}

/// Exactly this text, unless a terminal would show it.
pub(crate) fn print_raw(text: &str) {
    _ = io::stdout()
        .write_all(if io::stdout().is_terminal() { clean(text) } else { text.to_owned() }.as_bytes());
}

pub(crate) fn print_json(json: &Value) {
    let mut line = json.to_string();
    // JSON must escape only those below a space.
    while let Some(c) = line.chars().find(|&c| steers(c)) {
        line = line.replace(c, &format!("\\u{:04x}", u32::from(c)));
    }
    _ = writeln!(io::stdout(), "{line}");
}

pub(crate) fn tell(text: &str) {
    _ = writeln!(anstream::stderr(), "{text}");
}

pub(crate) fn note(text: &str) {
    tell(&format!("{} {}", painted(Tone::Faint, "note:"), clean(text)));
}

pub(crate) fn print_error(error: &Error) {
    let diagnostic = MietteDiagnostic::new(clean(&error.cause)).with_help(clean(&error.mend));
    let mut text = String::new();
    _ = GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
        .with_wrap_lines(false)
        .render_report(&mut text, &diagnostic);
    tell(text.trim_end());
}

pub(crate) fn ask(question: &str) -> Result<String, Error> {
    _ = write!(anstream::stderr(), "{question}: ");
    let mut answer = String::new();
    match io::stdin().read_line(&mut answer)? {
        0 => Err(Error::new(
            "the input ended before the answer, and nothing was saved",
            "without a terminal, use `divvy config --set KEY=VALUE`",
        )),
        _ => Ok(answer.trim().to_owned()),
    }
}

pub(crate) fn ask_secretly(question: &str) -> Result<String, Error> {
    if !is_attended() {
        return ask(question);
    }
    _ = write!(anstream::stderr(), "{question}: ");
    Ok(console::Term::stderr().read_secure_line()?.trim().to_owned())
}

/// No, unless a person is there to say yes.
pub(crate) fn confirm(question: &str) -> bool {
    is_attended()
        && ask(&format!("{question} [Y/n]"))
            .is_ok_and(|answer| ["", "y", "yes"].contains(&answer.to_lowercase().as_str()))
}

pub(crate) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}
