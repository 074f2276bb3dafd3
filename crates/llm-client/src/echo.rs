//! What a server has sent with a call, and wants back with it: DeepSeek its reasoning, and Gemini a signature.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::fault::Fault;
use crate::stream::Assembly;

/// More calls than these are in no window.
const KEPT: usize = 500;
/// Gemini takes this for a call of which the signature is lost, as it is after a resume.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

struct Echo {
    /// Some servers number the calls of each reply afresh, so the id alone is not enough.
    id: String,
    name: String,
    reasoning: String,
    extra: Value,
}

#[derive(Default)]
pub(crate) struct Echoes {
    kept: VecDeque<Echo>,
    /// What the server has said of `reasoning_content`: that it must be there, or must not.
    wants_reasoning: Option<bool>,
    wants_signature: bool,
}

impl Echoes {
    pub(crate) fn keep(&mut self, Assembly { reply, extras, has_reasoning_content, .. }: &Assembly) {
        let reasoning = if *has_reasoning_content { reply.reasoning.as_str() } else { "" };
        for (call, extra) in reply.tool_calls.iter().zip(extras) {
            let (id, name) = (call.id.clone(), call.name.clone());
            self.kept.push_front(Echo { id, name, reasoning: reasoning.to_owned(), extra: extra.clone() });
        }
        self.kept.truncate(KEPT);
    }

    /// Whether the refusal has taught something.
    pub(crate) fn learn(&mut self, fault: &Fault) -> bool {
        if fault.mentions("thought_signature") {
            return !std::mem::replace(&mut self.wants_signature, true);
        }
        let is_wanted = ["passed back", "missing"].iter().any(|words| fault.mentions(words));
        fault.mentions("reasoning_content") && self.wants_reasoning.replace(is_wanted) != Some(is_wanted)
    }

    /// `is_local`: old thoughts would only fill the window, so they are sent only on demand.
    pub(crate) fn add_to(&self, body: &mut Value, is_local: bool) {
        let has_reasoned = !is_local && self.kept.iter().any(|echo| !echo.reasoning.is_empty());
        let sends_reasoning = self.wants_reasoning.unwrap_or(has_reasoned) && body.get("tools").is_some();
        let messages = body["messages"].as_array_mut().into_iter().flatten();
        for message in messages.filter(|message| message["role"] == "assistant") {
            let mut reasoning = "";
            for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
                let echo = self
                    .kept
                    .iter()
                    .find(|echo| call["id"] == echo.id && call["function"]["name"] == echo.name);
                reasoning = echo.map_or(reasoning, |echo| &echo.reasoning);
                match echo.map(|echo| &echo.extra).filter(|extra| !extra.is_null()) {
                    Some(extra) => call["extra_content"] = extra.clone(),
                    None if self.wants_signature => {
                        call["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}})
                    }
                    None => {}
                }
            }
            if sends_reasoning {
                message["reasoning_content"] = reasoning.into();
            }
        }
    }
}
