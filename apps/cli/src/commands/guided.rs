//! What a person can type in a guided run.

use std::path::Path;

use divvy_engine::{Command, Plan, State};
use divvy_settings::Settings;

use crate::Error;
use crate::view::{self, Input, Style, Typed};

pub(super) const COMMANDS: &[&str] =
    &["/approve", "/edit", "/abort", "/add", "/hint", "/redo", "/skip", "/stop", "/plan", "/pause", "/help"];

pub(super) fn is_guided(settings: &Settings, state: &State) -> bool {
    settings.guided() && state.chat.is_none()
}

/// A path, such as `/etc/hosts`, is no command.
pub(super) fn is_command(line: &str) -> bool {
    let name = line.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| name.chars().all(char::is_alphabetic))
}

/// `None` for a line that needs nothing of the session.
pub(super) fn command(line: &str, state: &State) -> Option<Command> {
    let (name, rest) =
        line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim()));
    // An id may have spaces in it.
    let (id, text) = rest.split_once(' ').filter(|_| state.tree.find(rest).is_none()).unwrap_or((rest, ""));
    let (node, text, is_task) = (id.to_owned(), text.trim().to_owned(), state.tree.find(id).is_some());
    match name.to_lowercase().as_str() {
        "/pause" | "/abort" => return Some(Command::Pause),
        "/add" if !rest.is_empty() => return Some(Command::Add { text: rest.to_owned() }),
        "/redo" | "/hint" if is_task && !text.is_empty() => return Some(Command::Hint { node, text }),
        "/redo" if is_task => return Some(Command::Redo { node }),
        "/skip" if is_task => return Some(Command::Skip { node }),
        "/stop" if is_task => return Some(Command::Stop { node }),
        "/plan" | "/redo" | "/skip" | "/stop" => view::tell(&view::tree(state).join("\n")),
        "" => {}
        _ if !state.is_under_way() => view::note(view::requests::REVIEWING),
        _ => view::note(view::STEERING),
    }
    None
}

/// Once nothing runs, plain words add a task. `None` when the person is done.
pub(super) async fn amendment(input: &mut Input, state: &State) -> Result<Option<Command>, Error> {
    if view::is_attended() {
        view::tell("\nType a further task, or /redo ID with any hint. Enter ends.");
    }
    loop {
        let typed = tokio::select! {
            typed = input.read("> ", Style::Remembered) => typed,
            _ = divvy_settings::stop_signal()? => Typed::End,
        };
        match typed {
            Typed::Line(line)
                if line.is_empty() || ["/exit", "/pause", "/abort"].contains(&line.as_str()) =>
            {
                return Ok(None);
            }
            Typed::Line(line) if is_command(&line) => match command(&line, state) {
                None => continue,
                command => return Ok(command),
            },
            Typed::Line(text) => return Ok(Some(Command::Add { text })),
            _ => return Ok(None),
        }
    }
}

/// Opens the plan in the user's editor. A file that is no plan is kept for the next `/edit`.
pub(super) fn edit(settings: &Settings, state: &State) -> Result<Plan, Error> {
    let path = settings.datadir().join("sessions").join(&state.session).join("plan.json");
    if !path.exists() {
        std::fs::write(
            &path,
            serde_json::to_string_pretty(&state.tree.plan()).map_err(std::io::Error::from)? + "\n",
        )?;
    }
    open_editor(settings, &path)?;
    let plan = Plan::parse(&Settings::read_file(&path)?).map_err(|error| {
        let Error { cause, mend, .. } = Error::from(error).at(path.display());
        Error::new(cause, format!("{mend}; /edit opens your text again"))
    })?;
    std::fs::remove_file(&path)?;
    Ok(plan)
}

fn open_editor(settings: &Settings, path: &Path) -> Result<(), Error> {
    let named = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| settings.environment.get(*name).filter(|editor| !editor.is_empty()));
    let editor = named.map_or(if cfg!(windows) { "notepad" } else { "vi" }, String::as_str);
    let failed = |why: String| {
        Error::new(format!("the editor `{editor}` failed: {why}"), "set EDITOR to one that works")
    };
    let words = shlex::split(editor).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| failed("it is no command".into()))?;
    let status = std::process::Command::new(program).args(arguments).arg(path).status();
    let status = status.map_err(|error| failed(error.to_string()))?;
    if status.success() { Ok(()) } else { Err(failed(status.to_string())) }
}
