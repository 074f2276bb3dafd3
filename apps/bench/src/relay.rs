//! The bench's model as an OpenAI-compatible server, so that an outside agent has the same one at the same speed.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing};
use divvy_engine::{Finish, Message, Model, Progress, Request, Role, Usage};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;

const JSON: &str = "application/json";

/// It stops when it is dropped.
pub(crate) struct Relay {
    pub(crate) url: String,
    /// What each finished call used.
    pub(crate) calls: UnboundedReceiver<Usage>,
    server: JoinHandle<io::Result<()>>,
}

#[derive(Clone)]
struct Served {
    model: Arc<dyn Model>,
    seed: Option<u64>,
    calls: UnboundedSender<Usage>,
}

#[derive(Deserialize)]
struct Chat {
    messages: Vec<Turn>,
    temperature: Option<f64>,
    #[serde(alias = "max_completion_tokens")]
    max_tokens: Option<u32>,
    stream: Option<bool>,
    tools: Option<Vec<Value>>,
}

#[derive(Deserialize)]
struct Turn {
    role: Role,
    content: String,
}

impl Relay {
    pub(crate) async fn start(model: Arc<dyn Model>, seed: Option<u64>) -> io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        // The model may cost money, so other users of the machine must not find it.
        let base = format!("/{:x}/v1", RandomState::new().hash_one(0));
        let (url, (sender, calls)) =
            (format!("http://{}{base}", listener.local_addr()?), unbounded_channel());
        let router = Router::new()
            .route(&format!("{base}/chat/completions"), routing::post(answer))
            .with_state(Served { model, seed, calls: sender });
        Ok(Self { url, calls, server: tokio::spawn(axum::serve(listener, router).into_future()) })
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn refusal(why: &str) -> Response {
    let body = json!({"error": {"message": why}}).to_string();
    (StatusCode::BAD_REQUEST, [(header::CONTENT_TYPE, JSON)], body).into_response()
}

async fn answer(State(Served { model, seed, calls }): State<Served>, body: String) -> Response {
    let chat: Chat = match serde_json::from_str(&body) {
        Ok(chat) => chat,
        Err(error) => return refusal(&format!("BENCH_URL takes messages of plain text: {error}")),
    };
    if chat.tools.is_some_and(|tools| !tools.is_empty()) {
        return refusal("BENCH_URL does not support tools; point the agent at the model's own server");
    }
    let message = |Turn { role, content }| Message { role, ..Message::user(content) };
    let request = Request {
        messages: chat.messages.into_iter().map(message).collect(),
        temperature: chat.temperature,
        max_tokens: chat.max_tokens,
        seed,
        ..Request::default()
    };
    let reply = match model.complete(&request, &mut |_: Progress<'_>| ControlFlow::Continue(())).await {
        Ok(reply) => reply,
        Err(error) => return refusal(&error.to_string()),
    };
    _ = calls.send(reply.usage);
    let (Usage { input, output }, streams) = (reply.usage, chat.stream.unwrap_or(false));
    let (object, field) =
        if streams { ("chat.completion.chunk", "delta") } else { ("chat.completion", "message") };
    let body = json!({
        "id": "bench", "object": object, "created": 0, "model": model.name(),
        "choices": [{
            "index": 0,
            field: {"role": "assistant", "content": reply.text},
            "finish_reason": if reply.finish == Finish::Length { "length" } else { "stop" },
        }],
        "usage": {"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output},
    });
    match streams {
        true => ([(header::CONTENT_TYPE, "text/event-stream")], format!("data: {body}\n\ndata: [DONE]\n\n"))
            .into_response(),
        false => ([(header::CONTENT_TYPE, JSON)], body.to_string()).into_response(),
    }
}
