//! Reading and stopping a command that runs in the background.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use divvy_workspace::Activity;
use serde_json::Value;

use super::{number, spec};
use crate::context::shortened;
use crate::{Tool, ToolContext, ToolError, ToolOutput};

const USUAL_SECONDS: usize = 5;
const MAX_SECONDS: usize = 600;
const PAUSE: Duration = Duration::from_millis(100);

pub(super) struct ReadOutput;
pub(super) struct StopCommand;

#[async_trait]
impl Tool for ReadOutput {
    fn spec(&self) -> ToolSpec {
        spec("read_output", "New output of a background command.", &[("id", "integer")])
    }

    fn unlisted_arguments(&self) -> &[(&str, &str)] {
        &[("timeout_sec?", "integer")]
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let seconds = number(&arguments, "timeout_sec").unwrap_or(USUAL_SECONDS).min(MAX_SECONDS);
        let id = number(&arguments, "id").unwrap_or(0);
        report(context, id, Duration::from_secs(seconds as u64), false).await.map(ToolOutput::Text)
    }
}

#[async_trait]
impl Tool for StopCommand {
    fn spec(&self) -> ToolSpec {
        spec("stop_command", "Stop a background command.", &[("id", "integer")])
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let id = number(&arguments, "id").unwrap_or(0);
        context.processes().stop(id);
        report(context, id, Duration::ZERO, false).await.map(ToolOutput::Text)
    }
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
