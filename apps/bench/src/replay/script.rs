//! A model with native calls whose replies are given beforehand.

use std::sync::atomic::{AtomicUsize, Ordering};

use divvy_engine::{
    Abilities, Model, ModelError, ModelInfo, NativeCalls, Observer, Reply, Request, Role, ToolCall,
    async_trait,
};
use serde_json::Value;
use tokio::sync::Notify;

const WINDOW: u32 = 32_768;

pub(super) enum Afterwards {
    /// It answers each objection with its last reply, and starts over in each new attempt.
    Insists,
    /// It gives [`Script::over`], and no further reply. A new attempt ends it too.
    Stops,
}

pub(super) struct Script {
    replies: Vec<Reply>,
    afterwards: Afterwards,
    given: AtomicUsize,
    pub(super) over: Notify,
}

impl Script {
    pub(super) fn new(replies: Vec<Reply>, afterwards: Afterwards) -> Self {
        Self { replies, afterwards, given: AtomicUsize::new(0), over: Notify::new() }
    }

    /// The replies that divvy has asked for.
    pub(super) fn given(&self) -> &[Reply] {
        &self.replies[..self.given.load(Ordering::Relaxed).min(self.replies.len())]
    }
}

pub(super) fn call(name: &str, arguments: &Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.to_owned(), arguments: arguments.to_string() }
}

#[async_trait]
impl Model for Script {
    fn name(&self) -> &str {
        "script"
    }

    async fn info(&self) -> ModelInfo {
        ModelInfo { window: Some(WINDOW), ..ModelInfo::default() }
    }

    async fn abilities(&self) -> Abilities {
        Abilities { calls: NativeCalls::Server, ..Abilities::default() }
    }

    async fn complete(&self, request: &Request, _: &mut dyn Observer) -> Result<Reply, ModelError> {
        // It has no plan and no draft to give.
        if request.tools.is_empty() {
            return Ok(Reply::default());
        }
        let is_fresh = request.messages.iter().all(|message| message.role != Role::Assistant);
        let given = self.given.load(Ordering::Relaxed);
        let next = match self.afterwards {
            Afterwards::Insists if is_fresh => 0,
            Afterwards::Stops if given == self.replies.len() || (is_fresh && given > 0) => {
                self.over.notify_one();
                std::future::pending().await
            }
            _ => given,
        };
        self.given.store(next + 1, Ordering::Relaxed);
        let mut reply = self.replies.get(next).or(self.replies.last()).cloned().unwrap_or_default();
        for (place, call) in reply.tool_calls.iter_mut().enumerate() {
            call.id = format!("call_{next}_{place}");
        }
        Ok(reply)
    }
}
