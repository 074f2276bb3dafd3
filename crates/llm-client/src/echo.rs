//! What a server has sent with a reply, and wants back with it: the thinking, and for Gemini a signature.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::fault::Fault;
use crate::servers::Server;
use crate::stream::Assembly;

/// Where a message's thinking stands, until it is known what this server calls it.
pub(crate) const THOUGHT: &str = "reasoning_content";
/// More calls than these are in no window.
const KEPT: usize = 500;
/// Gemini takes this for a call of which the signature is lost, as it is after a resume.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

struct Signature {
    /// Some servers number the calls of each reply afresh, so the id alone is not enough.
    id: String,
    name: String,
    extra: Value,
}

#[derive(Default)]
pub(crate) struct Echoes {
    signatures: VecDeque<Signature>,
    /// The field in which the server has sent thinking.
    thought_field: Option<&'static str>,
    /// What the server has said of that field: that it must be there, or must not.
    wants_thoughts: Option<bool>,
    wants_signature: bool,
}

impl Echoes {
    pub(crate) fn keep(&mut self, Assembly { reply, extras, thought_field, .. }: &Assembly) {
        self.thought_field = thought_field.or(self.thought_field);
        for (call, extra) in reply.tool_calls.iter().zip(extras).filter(|(_, extra)| !extra.is_null()) {
            let (id, name) = (call.id.clone(), call.name.clone());
            self.signatures.push_front(Signature { id, name, extra: extra.clone() });
        }
        self.signatures.truncate(KEPT);
    }

    /// Whether the refusal of `sent` has taught something.
    pub(crate) fn learn(&mut self, fault: &Fault, sent: &Value) -> bool {
        if fault.mentions("thought_signature") {
            return !std::mem::replace(&mut self.wants_signature, true);
        }
        let is_wanted = ["passed back", "missing"].iter().any(|words| fault.mentions(words));
        let mut messages = sent["messages"].as_array().into_iter().flatten();
        let refuses_short_name = fault.mentions("messages")
            && fault.mentions("reasoning")
            && messages.any(|message| message.get("reasoning").is_some());
        (fault.mentions(THOUGHT) || refuses_short_name)
            && self.wants_thoughts.replace(is_wanted) != Some(is_wanted)
    }

    pub(crate) fn add_to(&self, body: &mut Value, server: &Server) {
        let field = self.thought_field.or(server.thought_field).unwrap_or(THOUGHT);
        let is_demanded = self.wants_thoughts == Some(true) && body.get("tools").is_some();
        let messages = body["messages"].as_array_mut().into_iter().flatten();
        for message in messages.filter(|message| message["role"] == "assistant") {
            let thought = message.as_object_mut().and_then(|fields| fields.shift_remove(THOUGHT));
            let thought = thought.or(is_demanded.then(|| "".into()));
            if let Some(thought) = thought.filter(|_| self.wants_thoughts != Some(false)) {
                message[field] = thought;
            }
            let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
            calls.into_iter().flatten().for_each(|call| self.sign(call));
        }
    }

    fn sign(&self, call: &mut Value) {
        let is_its = |known: &&Signature| call["id"] == known.id && call["function"]["name"] == known.name;
        match self.signatures.iter().find(is_its) {
            Some(known) => call["extra_content"] = known.extra.clone(),
            None if self.wants_signature => {
                call["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}})
            }
            None => {}
        }
    }
}
