//! Reading and stopping a command that runs in the background.

use std::time::{Duration, Instant};

use divvy_workspace::Activity;
use serde_json::Value;

use super::number;
use super::row::{Builtin, answer};
use crate::context::shortened;
use crate::{ToolContext, ToolError};

const USUAL_SECONDS: usize = 5;
const MAX_SECONDS: usize = 600;
const PAUSE: Duration = Duration::from_millis(100);

pub(super) const READ_OUTPUT: Builtin = Builtin {
    name: "read_output",
    description: "New output of a background command.",
    arguments: "id:integer",
    unlisted: "timeout_sec?:integer",
    ..Builtin::new(|arguments, context| answer(read_output(arguments, context)))
};

async fn read_output(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let seconds = number(&arguments, "timeout_sec").unwrap_or(USUAL_SECONDS).min(MAX_SECONDS);
    let id = number(&arguments, "id").unwrap_or(0);
    report(context, id, Duration::from_secs(seconds as u64), false).await
}

pub(super) const STOP_COMMAND: Builtin = Builtin {
    name: "stop_command",
    description: "Stop a background command.",
    arguments: "id:integer",
    ..Builtin::new(|arguments, context| answer(stop_command(arguments, context)))
};

async fn stop_command(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let id = number(&arguments, "id").unwrap_or(0);
    context.processes().stop(id);
    report(context, id, Duration::ZERO, false).await
}

/// Waits until the command has ended, or has printed something and paused. `is_patient`: a pause is no reason to stop waiting.
pub(super) async fn report(
    context: &ToolContext,
    id: usize,
    limit: Duration,
    is_patient: bool,
) -> Result<String, ToolError> {
    let (started, mut text, mut has_ended) = (Instant::now(), String::new(), false);
    let activity = loop {
        tokio::time::sleep(PAUSE).await;
        let unknown = || ToolError(format!("no background command has the id {id}"));
        let (activity, new) = context.processes().look_at(id).ok_or_else(unknown)?;
        text = shortened(&(text + &new), context.limit(), "Send the output to a file.");
        // Its last words may still be in the pipe, so there is one more look.
        let was_over = std::mem::replace(&mut has_ended, matches!(activity, Activity::Ended(_)));
        if was_over
            || (!has_ended
                && (started.elapsed() >= limit || (!is_patient && new.is_empty() && !text.is_empty())))
        {
            break activity;
        }
    };
    let state = match activity {
        Activity::Running(time) => format!("It has been running for {} seconds.", time.as_secs()),
        Activity::Ended(Some(code)) => format!("It has ended with exit code {code}."),
        Activity::Ended(None) => "It is stopped.".to_owned(),
    };
    Ok(format!("{state}\n{}", if text.is_empty() { "There is no new output." } else { &text }))
}
