//! What the server received, and whether a strict server would take it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use itertools::Itertools;
use serde_json::Value;

/// Any HTTP request, chat or not.
#[derive(Debug, Clone)]
pub struct Visit {
    pub method: String,
    /// As in the request line: a path, or for a proxy a whole URL or `host:port`.
    pub target: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Visit {
    /// `None` if the client left before its request was whole.
    pub(crate) fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = Vec::new();
        loop {
            if reader.read_until(b'\n', &mut head).ok()? == 0 {
                return None;
            }
            let mut slots = [httparse::EMPTY_HEADER; 64];
            let mut parsed = httparse::Request::new(&mut slots);
            if parsed.parse(&head).ok()?.is_complete() {
                return Self::with_body(&parsed, reader);
            }
        }
    }

    fn with_body(head: &httparse::Request<'_, '_>, mut reader: impl Read) -> Option<Self> {
        let headers: BTreeMap<String, String> = (head.headers.iter())
            .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
            .collect();
        let mut body = vec![0; headers.get("content-length").map_or(Some(0), |text| text.parse().ok())?];
        reader.read_exact(&mut body).ok()?;
        let body = serde_json::from_slice(&body).unwrap_or_default();
        Some(Self { method: head.method?.into(), target: head.path?.into(), headers, body })
    }

    pub(crate) fn path(&self) -> &str {
        let local = self.target.strip_prefix("http://").and_then(|rest| rest.find('/').map(|at| &rest[at..]));
        local.unwrap_or(&self.target).split('?').next().unwrap_or_default()
    }
}

#[derive(Debug, Clone)]
pub struct ChatRequest {
    pub body: Value,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// How many chat requests came before this one.
    pub index: usize,
}

impl ChatRequest {
    fn messages(&self) -> &[Value] {
        list(&self.body["messages"])
    }

    /// The contents of all messages, joined by line ends.
    pub fn text(&self) -> String {
        self.messages().iter().map(content).join("\n")
    }

    /// The last message's content.
    pub fn last(&self) -> &str {
        self.messages().last().map_or("", content)
    }

    /// The number of assistant messages.
    pub fn turns(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "assistant").count()
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// Applies the rules of the strictest chat templates.
    pub(crate) fn validate(&self) -> Result<(), String> {
        if self.model().is_empty() {
            return Err("no model".into());
        }
        let mut previous = "";
        let mut unanswered = Vec::new();
        for (at, message) in self.messages().iter().enumerate() {
            let role = message["role"].as_str().unwrap_or_default();
            check_order(previous, role)
                .and_then(|()| check_calls(message, &mut unanswered))
                .map_err(|fault| format!("message {at}: {fault}"))?;
            previous = role;
        }
        match previous {
            _ if !unanswered.is_empty() => Err("a tool call has no answer".into()),
            "" | "system" => Err("no user message".into()),
            _ => Ok(()),
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn content(message: &Value) -> &str {
    message["content"].as_str().or(message["content"][0]["text"].as_str()).unwrap_or_default()
}

fn check_order(previous: &str, role: &str) -> Result<(), &'static str> {
    match (previous, role) {
        ("", "system") | (_, "tool") => Ok(()),
        (_, "system") => Err("a system message that is not first"),
        ("user", "user") | ("assistant", "assistant") => Err("two turns of one role"),
        (_, "user" | "assistant") => Ok(()),
        _ => Err("an unknown role"),
    }
}

fn check_calls<'a>(message: &'a Value, unanswered: &mut Vec<&'a str>) -> Result<(), &'static str> {
    let calls = list(&message["tool_calls"]);
    let has_parts = message["role"] == "user" && message["content"].is_array();
    if !message["content"].is_string() && !has_parts && calls.is_empty() {
        return Err("no content");
    }
    if message["role"] == "tool" {
        let at = unanswered.iter().position(|id| message["tool_call_id"] == *id);
        unanswered.remove(at.ok_or("a tool answer matches no call")?);
    } else if !unanswered.is_empty() {
        return Err("a tool call has no answer");
    }
    for call in calls {
        let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
        serde_json::from_str::<Value>(arguments).map_err(|_| "a call's arguments are not JSON")?;
        unanswered.push(call["id"].as_str().filter(|id| !id.is_empty()).ok_or("a call has no id")?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn validation_names_each_fault() {
        let say = |role: &str| json!({"role": role, "content": "x"});
        let call = json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"arguments": "{}"}}]});
        let answer = json!({"role": "tool", "tool_call_id": "a", "content": "x"});
        let cases = [
            (json!([say("system"), say("user"), call, answer, say("user")]), None),
            (json!([]), Some("no user message")),
            (json!([say("user"), say("system")]), Some("not first")),
            (json!([say("user"), say("user")]), Some("two turns")),
            (json!([say("robot")]), Some("unknown role")),
            (json!([{"role": "user"}]), Some("no content")),
            (json!([say("user"), answer]), Some("matches no call")),
            (json!([say("user"), call]), Some("no answer")),
            (json!([say("user"), call, say("user")]), Some("no answer")),
        ];
        for (messages, expected) in cases {
            let body = json!({"model": "m", "messages": messages});
            let fault = ChatRequest { body, headers: BTreeMap::new(), index: 0 }.validate().err();
            assert_eq!(fault.is_some(), expected.is_some(), "{messages}: {fault:?}");
            assert!(fault.unwrap_or_default().contains(expected.unwrap_or_default()), "{messages}");
        }
    }
}
