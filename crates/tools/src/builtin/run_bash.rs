//! A shell command.

use std::time::Duration;

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use serde_json::Value;

use super::{number, spec, text};
use crate::context::shortened;
use crate::{Tool, ToolContext, ToolError, ToolOutput, only_installs};

const USUAL_SECONDS: usize = 60;
const MAX_SECONDS: usize = 1800;

pub(super) struct RunBash;

#[async_trait]
impl Tool for RunBash {
    fn spec(&self) -> ToolSpec {
        spec("run_bash", "Run a command.", &[("command", "string"), ("timeout_sec?", "integer")])
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let seconds = number(&arguments, "timeout_sec")
            .filter(|&seconds| seconds > 0)
            .unwrap_or(USUAL_SECONDS)
            .min(MAX_SECONDS);
        let (command, usual) = (text(&arguments, "command"), context.processes());
        // The usual scope may not write to the installed packages.
        let own = only_installs(command).then(|| usual.shell().scope(usual.root()));
        let output = own.as_ref().unwrap_or(usual).run(command, Duration::from_secs(seconds as u64)).await;
        let output = output.map_err(|error| ToolError(format!("the command could not start: {error}")))?;
        let ending = match output.exit_code {
            _ if output.timed_out => {
                format!("Killed after {seconds} s. Raise timeout_sec, or start a server with `&`.")
            }
            Some(code) => format!("Exit code {code}."),
            None => "Killed by a signal.".to_owned(),
        };
        let text = shortened(&output.text, context.limit(), "Send the output to a file, or through grep.");
        Ok(ToolOutput::Text(format!("{ending}\n{text}")))
    }
}
