//! A shell command.

use std::time::Duration;

use divvy_syntax::Script;
use serde_json::Value;

use super::background::report;
use super::row::{Builtin, answer};
use super::{number, text};
use crate::context::shortened;
use crate::error::refuse;
use crate::{CommandNews, ToolContext, ToolError, installed_by};

const USUAL_SECONDS: usize = 60;
const MAX_SECONDS: usize = 1800;
/// Most commands that fail to start have done so by then.
const FIRST_LOOK: Duration = Duration::from_secs(1);

pub(super) const TOOL: Builtin = Builtin {
    name: "run_bash",
    description: "Run a command.",
    arguments: "command timeout_sec?:integer background?:boolean",
    // A model that is shown `cwd` fills it with a made-up `path/to/project`.
    unlisted: "cwd? timeout_ms?:integer",
    ..Builtin::new(|arguments, context| answer(run_bash(arguments, context)))
};

async fn run_bash(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (command, folder) = (text(&arguments, "command"), context.files().resolve(text(&arguments, "cwd"))?);
    let (script, usual) = (in_folder(command, &folder, context)?, context.processes());
    let failed = |error| ToolError(format!("the command could not start: {error}"));
    if arguments["background"] == true {
        let id = usual.start(&script).map_err(failed)?;
        let report = report(context, id, FIRST_LOOK, true).await?;
        return Ok(format!("Started with id {id}, for read_output and stop_command. {report}"));
    }
    let seconds = number(&arguments, "timeout_sec")
        .or(number(&arguments, "timeout_ms").map(|millis| millis.div_ceil(1000)));
    let seconds = seconds.filter(|&seconds| seconds > 0).unwrap_or(USUAL_SECONDS).min(MAX_SECONDS);
    // The usual scope may not write to the installed packages.
    let own = installed_by(command).map(|family| usual.shell().scope(usual.root()).installing(family));
    context.tell(CommandNews::Started(command));
    let output = own
        .as_ref()
        .unwrap_or(usual)
        .run_showing(&script, Duration::from_secs(seconds as u64), |lines| {
            context.tell(CommandNews::Printed(lines))
        })
        .await
        .map_err(failed)?;
    context.tell(CommandNews::Ended { exit_code: output.exit_code, output: &output.text });
    let ending = match output.exit_code {
        _ if output.timed_out => {
            format!("Killed after {seconds} s. Raise timeout_sec, or for a server set background.")
        }
        Some(code) => format!("Exit code {code}."),
        None => "Killed by a signal.".to_owned(),
    };
    let text = shortened(&output.text, context.limit(), "Send the output to a file, or through grep.");
    note_files_in(&format!("{command}\n{text}"), command, &folder, context);
    Ok(format!("{ending}\n{text}"))
}

fn in_folder(command: &str, folder: &str, context: &ToolContext) -> Result<String, ToolError> {
    match folder {
        "" => Ok(command.to_owned()),
        _ if !context.files().is_dir(folder) => refuse(format!(
            "nothing was run, since `{folder}` is no folder; without `cwd`, a command runs in the project's root"
        )),
        _ if context.shell().is_posix() => {
            Ok(format!("cd -- './{}' || exit\n{command}", folder.replace('\'', r"'\''")))
        }
        _ => Ok(format!(
            "Set-Location -ErrorAction Stop -LiteralPath '{}'\n{command}",
            folder.replace('\'', "''")
        )),
    }
}

/// A file that the model has just written or printed whole, as with `cat`, is one that it has read.
fn note_files_in(seen: &str, command: &str, folder: &str, context: &ToolContext) {
    let (Script { commands, written, .. }, mut folder) =
        (Script::parse(command), std::path::PathBuf::from(folder));
    let mut paths = Vec::new();
    for words in &commands {
        match &words[..] {
            [program, to] if program == "cd" => folder.push(to),
            _ => paths.extend(words[1..].iter().map(|word| folder.join(word))),
        }
    }
    paths.extend(written.iter().map(|word| folder.join(word)));
    for path in paths.iter().filter_map(|path| path.to_str()).filter(|path| path.len() < 256) {
        if context.files().read_text(path).is_ok_and(|text| seen.contains(text.trim())) {
            context.note_shown(path);
        }
    }
}
