//! What goes to a model and what comes back.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Image;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
    /// The native calls that an assistant message made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool message answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// What an assistant thought first, where its server set that apart.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// Only a user's message has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl Message {
    fn new(role: Role, content: impl Into<String>) -> Self {
        Self {
            role,
            content: content.into(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            reasoning: String::new(),
            images: Vec::new(),
        }
    }

    pub fn system(content: impl Into<String>) -> Self {
        Self::new(Role::System, content)
    }

    pub fn user(content: impl Into<String>) -> Self {
        Self::new(Role::User, content)
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self::new(Role::Assistant, content)
    }

    pub fn tool(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.into()), ..Self::new(Role::Tool, content) }
    }
}

/// A native call. `arguments` is the server's text, which may be cut or malformed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

/// A tool as a model is told of it. `parameters` is a JSON schema.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Request {
    pub messages: Vec<Message>,
    /// Offered as native tools.
    pub tools: Vec<ToolSpec>,
    /// Constrains the reply where the model can do so; the caller still validates it.
    pub schema: Option<Value>,
    /// How a good reply begins. A model that can go on from given text does so, and includes it in the reply.
    pub opening: String,
    pub max_tokens: Option<u32>,
    /// The prompt's size, where the caller knows it better than [`Request::estimated_tokens`] does.
    #[serde(skip)]
    pub prompt_tokens: Option<u32>,
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
}

impl Request {
    /// The prompt's size by [`estimate_tokens`], with the chat template's framing.
    pub fn estimated_tokens(&self) -> u32 {
        const FRAMING: u32 = 5;
        const IMAGE: u32 = 1000;
        let messages = self.messages.iter().map(|message| {
            let calls = message.tool_calls.iter().map(|call| FRAMING + estimate_tokens(&call.arguments));
            let texts = estimate_tokens(&message.content) + estimate_tokens(&message.reasoning);
            FRAMING + texts + calls.sum::<u32>() + IMAGE * message.images.len() as u32
        });
        let tools = self.tools.iter().map(|tool| {
            FRAMING + estimate_tokens(&tool.description) + estimate_tokens(&tool.parameters.to_string())
        });
        messages.chain(tools).sum()
    }
}

/// A guess for when no tokenizer is at hand. It errs high on code, since too low a guess overflows.
pub fn estimate_tokens(text: &str) -> u32 {
    u32::try_from(text.len().div_ceil(3)).unwrap_or(u32::MAX)
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

/// Why a reply ended. Servers mislabel cuts, so a parser must still see that a call or block is closed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// The model ended it.
    #[default]
    Stop,
    /// It ran into the token limit or the window.
    Length,
    /// The [`Observer`](crate::Observer) had seen enough.
    Halted,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// Thinking that the server set apart from the text.
    pub reasoning: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish: Finish,
    /// The server's count, else an estimate.
    pub usage: Usage,
}

/// How likely a model is to write a given text.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Likelihood {
    /// The natural logarithm, so at most 0.
    pub log_probability: f64,
    pub usage: Usage,
}

impl Likelihood {
    pub fn new(log_probability: f64, usage: Usage) -> Self {
        Self { log_probability, usage }
    }
}
