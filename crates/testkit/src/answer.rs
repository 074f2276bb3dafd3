//! What the server sends back.

use std::io::{self, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::ChatRequest;

/// Text streams in pieces of this many characters, so that observers see it arrive.
const PIECE: usize = 16;
/// Keeps raw chunks in separate packets.
const RAW_PAUSE: Duration = Duration::from_millis(1);

#[derive(Debug, Clone)]
enum Body {
    Text(String),
    Native { name: String, arguments: String },
    Status(u16, String),
    Raw(Vec<Vec<u8>>),
    Hang,
}

#[derive(Debug, Clone)]
#[must_use]
pub struct Answer {
    body: Body,
    headers: Vec<(String, String)>,
    usage: Option<(u64, u64)>,
    finish: Option<String>,
    delay: Duration,
}

impl Answer {
    fn new(body: Body) -> Self {
        Self { body, headers: Vec::new(), usage: None, finish: None, delay: Duration::ZERO }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Body::Text(text.into()))
    }

    /// A call printed as text.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::text(json!({"name": name, "arguments": arguments}).to_string())
    }

    /// A native tool call.
    pub fn native(name: &str, arguments: Value) -> Self {
        Self::new(Body::Native { name: name.into(), arguments: arguments.to_string() })
    }

    /// Any status, with a body labelled as JSON.
    pub fn status(code: u16, body: impl ToString) -> Self {
        Self::new(Body::Status(code, body.to_string()))
    }

    /// A 200 event stream of exactly these bytes, one network chunk each.
    pub fn raw(chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self::new(Body::Raw(chunks.into_iter().map(|chunk| chunk.as_ref().to_vec()).collect()))
    }

    /// Says nothing until the client leaves.
    pub fn hang() -> Self {
        Self::new(Body::Hang)
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// The counts to report. Without this, four bytes are a token.
    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: Some((input, output)), ..self }
    }

    pub fn finish(self, reason: &str) -> Self {
        Self { finish: Some(reason.into()), ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub(crate) fn send(&self, stream: &TcpStream, request: Option<&ChatRequest>) -> io::Result<()> {
        thread::sleep(self.delay);
        match &self.body {
            Body::Hang => io::copy(&mut &*stream, &mut io::sink()).map(drop),
            Body::Status(code, body) => {
                self.respond(stream, *code, "application/json", &[body], Duration::ZERO)
            }
            Body::Raw(chunks) => self.respond(stream, 200, "text/event-stream", chunks, RAW_PAUSE),
            Body::Text(text) => {
                let deltas = pieces(text).into_iter().map(|piece| json!({"content": piece}));
                self.stream(stream, deltas, "stop", self.counts(request, text))
            }
            Body::Native { name, arguments } => {
                let id = format!("call_{}", request.map_or(0, |request| request.index));
                let first = json!({"index": 0, "id": id, "type": "function", "function": {"name": name}});
                let rest = (pieces(arguments).into_iter())
                    .map(|piece| json!({"index": 0, "function": {"arguments": piece}}));
                let deltas = [first].into_iter().chain(rest).map(|call| json!({"tool_calls": [call]}));
                self.stream(stream, deltas, "tool_calls", self.counts(request, arguments))
            }
        }
    }

    fn counts(&self, request: Option<&ChatRequest>, reply: &str) -> Value {
        let tokens = |text: &str| text.len().div_ceil(4) as u64;
        let prompt = request.map(ChatRequest::text).unwrap_or_default();
        let (input, output) = self.usage.unwrap_or((tokens(&prompt), tokens(reply)));
        json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
    }

    fn stream(
        &self,
        stream: &TcpStream,
        deltas: impl Iterator<Item = Value>,
        finish: &str,
        usage: Value,
    ) -> io::Result<()> {
        let finish = self.finish.as_deref().unwrap_or(finish);
        let events: Vec<String> = deltas
            .map(|delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
            .chain([json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})])
            .chain([json!({"choices": [], "usage": usage})])
            .map(|event| format!("data: {event}\n\n"))
            .chain(["data: [DONE]\n\n".into()])
            .collect();
        self.respond(stream, 200, "text/event-stream", &events, Duration::ZERO)
    }

    fn respond(
        &self,
        mut stream: &TcpStream,
        code: u16,
        content_type: &str,
        chunks: &[impl AsRef<[u8]>],
        pause: Duration,
    ) -> io::Result<()> {
        let mut head =
            format!("HTTP/1.1 {code} Scripted\r\nconnection: close\r\ntransfer-encoding: chunked\r\n");
        if !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            head += &format!("content-type: {content_type}\r\n");
        }
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        stream.write_all(format!("{head}\r\n").as_bytes())?;
        for chunk in chunks.iter().map(AsRef::as_ref).filter(|chunk| !chunk.is_empty()) {
            stream.write_all(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat())?;
            thread::sleep(pause);
        }
        stream.write_all(b"0\r\n\r\n")
    }
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(PIECE).map(String::from_iter).collect()
}
