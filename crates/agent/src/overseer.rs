//! The harness's side of a tool loop.

use async_trait::async_trait;
use divvy_llm_client::Model;
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput};

use crate::{Compaction, History};

#[async_trait]
pub trait Overseer: Sync {
    /// Runs the call, or refuses to.
    async fn run(&self, call: &Call, context: &ToolContext) -> Result<ToolOutput, ToolError>;

    /// Is told of every call, those that could not be run too.
    fn note(&self, tool: &str, subject: &str, error: Option<&str>);

    /// What it has to say after a reply's calls, such as how the checks stand.
    async fn remark(&self, _context: &ToolContext) -> Option<String> {
        None
    }

    /// Why the work cannot end as it is. The model hears that, and goes on.
    async fn objection(&self, _context: &ToolContext) -> Option<String> {
        None
    }

    /// What the model must still know once its oldest turns are gone, the most important first.
    fn recap(&self) -> Option<String> {
        None
    }

    /// Is shown the history after each step.
    fn keep(&self, _history: &History) {}

    /// Without one or a recap, a history that is too long just loses its oldest turns.
    fn summariser(&self) -> Option<&dyn Model> {
        None
    }

    fn compacted(&self, _compaction: Compaction) {}
}
