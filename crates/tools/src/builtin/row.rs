//! A built-in tool: what a model is told of it, and the function that answers.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::arguments::schema;
use crate::context::ToolContext;
use crate::error::ToolError;
use crate::services::Services;
use crate::situation::Situation;
use crate::tool::{Tool, ToolOutput};

pub(super) type Answer<'a> = BoxFuture<'a, Result<ToolOutput, ToolError>>;
pub(super) type Run = fn(Value, &ToolContext) -> Answer<'_>;

/// [`Tool`] says what the fields mean, and [`schema`] how arguments are written.
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) arguments: &'static str,
    /// Further arguments that other agents have, and that are not worth their place in a prompt.
    pub(crate) unlisted: &'static str,
    pub(crate) is_read_only: bool,
    pub(crate) lack: fn(&Services) -> Option<&'static str>,
    pub(crate) fits: fn(&Situation<'_>) -> bool,
    pub(crate) run: Run,
}

impl Builtin {
    /// One that may change files, and is always listed.
    pub(crate) const fn new(run: Run) -> Self {
        Self {
            name: "",
            description: "",
            arguments: "",
            unlisted: "",
            is_read_only: false,
            lack: |_| None,
            fits: |_| true,
            run,
        }
    }
}

pub(super) fn answer<'a, T: Into<ToolOutput>>(
    call: impl Future<Output = Result<T, ToolError>> + Send + 'a,
) -> Answer<'a> {
    Box::pin(async { call.await.map(Into::into) })
}

pub(super) fn lacks_web(services: &Services) -> Option<&'static str> {
    services.web.is_none().then_some("it needs --web")
}

#[async_trait]
impl Tool for Builtin {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.into(),
            description: self.description.into(),
            parameters: schema(self.arguments),
        }
    }

    fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    fn lack(&self, services: &Services) -> Option<&str> {
        (self.lack)(services)
    }

    fn fits(&self, situation: &Situation<'_>) -> bool {
        (self.fits)(situation)
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        (self.run)(arguments, context).await
    }
}
