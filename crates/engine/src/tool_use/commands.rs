//! A model's commands and their output, as events.

use std::sync::Arc;

use divvy_task_model::Event;
use divvy_tools::{CommandNews, shortened};

use crate::storage::log::Log;

/// Of each command's output, the journal keeps so much.
const KEPT_BYTES: usize = 8 << 10;

pub(super) fn publisher(log: Arc<Log>, node: String) -> impl Fn(CommandNews<'_>) + Send + Sync + 'static {
    move |news| {
        let node = node.clone();
        _ = log.emit(match news {
            CommandNews::Started(command) => Event::CommandStarted { node, command: command.to_owned() },
            CommandNews::Printed(lines) => Event::Printed { node, text: lines.to_owned() },
            CommandNews::Ended { exit_code, output } => {
                // A cut could leave half of a secret, which no mask would fit.
                let mut output = output.to_owned();
                log.secrets.mask(&mut output);
                Event::CommandEnded {
                    node,
                    exit_code,
                    output: shortened(&output, KEPT_BYTES, "They are not stored."),
                }
            }
        });
    }
}
