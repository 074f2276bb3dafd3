//! A request as JSON, in the dialect that the server turns out to take.

use serde_json::{Map, Value, json};

use crate::echo::THOUGHT;
use crate::fault::{Fault, Kind};
use crate::merge_patch::merge;
use crate::servers::Server;
use crate::{HttpOptions, Message, Request, Role};

/// Fields that a request can do without, and the words by which a server refuses each.
const OPTIONAL: &[(&str, &[&str])] = &[
    ("stream_options", &["stream_options"]),
    ("response_format", &["response_format", "schema", "grammar"]),
    ("chat_template_kwargs", &["chat_template_kwargs"]),
    ("reasoning_effort", &["reasoning_effort", "thinking", "think value"]),
    ("temperature", &["temperature"]),
    ("seed", &["seed"]),
    ("stop", &["'stop'", "`stop`", "\"stop\"", "stop sequence"]),
    ("max_tokens", &["max_tokens"]),
    ("max_completion_tokens", &["max_completion_tokens", "max_tokens"]),
];

/// How one try asks for its request.
#[derive(Clone, Copy)]
pub(crate) struct Manner<'a> {
    pub(crate) server: &'static Server,
    pub(crate) samples: usize,
    pub(crate) stop: Option<&'a str>,
    /// The request's opening is sent as the start of the reply.
    pub(crate) prefills: bool,
    pub(crate) think: Option<bool>,
    pub(crate) think_budget: Option<u32>,
}

/// What has been learnt from a server's refusals.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dialect {
    dropped: Vec<&'static str>,
    max_completion_tokens: bool,
    no_system_role: bool,
    /// The model cannot stop reasoning, so it is asked for a low effort instead.
    must_reason: bool,
    /// It takes tools only with its reasoning switched off.
    tools_need_no_effort: bool,
}

impl Dialect {
    /// Whether the fault in `sent` taught something that makes another try worthwhile.
    pub(crate) fn learn(&mut self, fault: &Fault, sent: &Value) -> bool {
        let has = |field: &str| sent.get(field).is_some();
        if fault.kind == Kind::NoSystemRole && sent["messages"][0]["role"] == "system" {
            self.no_system_role = true;
            return true;
        }
        if has("tools") && fault.mentions("reasoning_effort") && fault.mentions("'none'") {
            let is_remedy = fault.kind == Kind::NoNativeTools && sent["reasoning_effort"] != "none";
            if is_remedy && !std::mem::replace(&mut self.tools_need_no_effort, true) {
                return true;
            }
        }
        if fault.mentions("reasoning is mandatory") {
            return !std::mem::replace(&mut self.must_reason, true);
        }
        if !matches!(fault.kind, Kind::Rejected | Kind::Passing) {
            return false;
        }
        if fault.mentions("max_completion_tokens") && has("max_tokens") {
            self.max_completion_tokens = true;
            return true;
        }
        let mut refused = OPTIONAL.iter().filter(|(_, words)| words.iter().any(|word| fault.mentions(word)));
        refused.find(|(field, _)| has(field)).map(|(field, _)| self.dropped.push(field)).is_some()
    }

    pub(crate) fn body(
        &self,
        model: &str,
        request: &Request,
        options: &HttpOptions,
        Manner { server, samples, stop, prefills, think, .. }: Manner<'_>,
    ) -> Value {
        let schema = request.schema.as_ref().map(
            |schema| json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}),
        );
        let tools: Vec<Value> =
            request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
        let limit = if self.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        let mut turns = self.turns(&request.messages);
        turns.extend(prefills.then(|| Message::assistant(&request.opening)));
        let mut body = json!({
            "model": model,
            "messages": turns.iter().map(wire_message).collect::<Vec<_>>(),
            "stream": true,
            "stream_options": {"include_usage": true},
            "return_progress": server.tells_progress.then_some(true),
            "tools": (!tools.is_empty()).then_some(tools),
            "response_format": schema,
            limit: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
            "n": (samples > 1).then_some(samples),
            "stop": stop.map(|stop| [stop]),
        });
        let offered = [
            Some((server.prefix_cache)()),
            server.prefill.filter(|_| prefills).map(|fields| fields()),
            think.map(|think| match self.must_reason && !think {
                true => json!({"reasoning": {"effort": "low"}}),
                false => server.thinking(model, think),
            }),
        ];
        offered.iter().flatten().for_each(|fields| merge(&mut body, fields));
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|field, value| !value.is_null() && !self.dropped.contains(&field.as_str()));
        }
        if self.tools_need_no_effort && !request.tools.is_empty() {
            body["reasoning_effort"] = "none".into();
        }
        merge(&mut body, &Value::Object(options.extra.clone()));
        body
    }

    /// Joins neighbours of one role, which strict templates refuse.
    fn turns(&self, messages: &[Message]) -> Vec<Message> {
        let mut turns: Vec<Message> = Vec::new();
        for message in messages {
            let is_late = turns.last().is_some_and(|last| last.role != Role::System);
            let demoted = message.role == Role::System && (self.no_system_role || is_late);
            let role = if demoted { Role::User } else { message.role };
            match turns.last_mut() {
                Some(last) if last.role == role && role != Role::Tool && last.tool_calls.is_empty() => {
                    last.content = format!("{}\n\n{}", last.content, message.content);
                    last.tool_calls.clone_from(&message.tool_calls);
                    last.images.extend(message.images.iter().cloned());
                }
                _ => turns.push(Message { role, ..message.clone() }),
            }
        }
        turns
    }
}

fn wire_message(message: &Message) -> Value {
    let mut wire = json!({"role": message.role, "content": message.content});
    if !message.images.is_empty() {
        let images = message
            .images
            .iter()
            .map(|image| json!({"type": "image_url", "image_url": {"url": image.url()}}));
        wire["content"] =
            [json!({"type": "text", "text": message.content})].into_iter().chain(images).collect();
    }
    if !message.reasoning.is_empty() {
        wire[THOUGHT] = json!(message.reasoning);
    }
    if let Some(id) = &message.tool_call_id {
        wire["tool_call_id"] = json!(id);
    }
    if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().map(|call| {
            // Servers parse the history's calls, and would fail on a broken one in every later request.
            let is_object = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
            let arguments = if is_object { call.arguments.as_str() } else { "{}" };
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
        });
        wire["tool_calls"] = calls.collect();
    }
    wire
}
