//! The built-in model beside a server that runs the same file, in turns.
//!
//! `cargo bench -p divvy-local-model --bench speed -- MODEL [URL NAME]`

use std::error::Error;
use std::ops::ControlFlow;
use std::time::Instant;

use divvy_llm_client::{
    Endpoint, HttpModel, HttpOptions, Message, Model, Observer, Progress, Proxies, Request,
};
use divvy_local_model::{LoadOptions, LocalModel};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

type Fallible<T> = Result<T, Box<dyn Error>>;

const STORY: &str = "Tell a long story about a lighthouse keeper.";
const CODE: &str = include_str!("../src/reply.rs");
const TOOL_LOOP: &str = include_str!("tool_loop.json");
const PROMPT_TOKENS: usize = 600;
const CANDIDATES: usize = 16;
const CANDIDATE_TOKENS: u32 = 16;
const COLUMNS: [&str; 5] = ["tool loop, s", "reads/s", "writes/s", "copies/s", "sixteen, s"];

#[derive(Default)]
struct Stopwatch {
    first: Option<Instant>,
}

impl Observer for Stopwatch {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        // The built-in model passes an opening on before it has read the prompt.
        if !matches!(progress, Progress::Text(text) if text.starts_with("```rust\n")) {
            self.first.get_or_insert_with(Instant::now);
        }
        ControlFlow::Continue(())
    }
}

/// Each starts differently, so that no cache holds it.
fn request(text: &str, max_tokens: u32, temperature: f64) -> Request {
    let messages =
        vec![Message::system(format!("{} is your number.", fastrand::u16(..))), Message::user(text)];
    Request { messages, max_tokens: Some(max_tokens), temperature: Some(temperature), ..Request::default() }
}

/// Tokens a second, read and written.
async fn speeds(model: &dyn Model, request: &Request) -> Fallible<(f64, f64)> {
    let (mut watch, started) = (Stopwatch::default(), Instant::now());
    let usage = model.complete(request, &mut watch).await?.usage;
    let first = watch.first.ok_or("an empty reply")?;
    Ok((
        usage.input as f64 / (first - started).as_secs_f64(),
        (usage.output - 1) as f64 / first.elapsed().as_secs_f64(),
    ))
}

/// A server gets the candidates as requests of their own, all at once.
async fn round(model: &dyn Model, code: &str, is_served: bool) -> Fallible<[f64; 5]> {
    let looping = tool_loop(model).await?;
    let edit = format!("Rename `held` to `pending`, and reply with the whole code.\n```rust\n{code}```");
    // Unless its reply is started for it, a small model may talk instead.
    let opening = format!("```rust\n{}", code.lines().next().unwrap_or_default());
    let (reading, copying) = speeds(model, &Request { opening, ..request(&edit, 96, 0.0) }).await?;
    let writing = speeds(model, &request(STORY, 32, 0.7)).await?.1;
    let question =
        request(&format!("Name one fault in this code.\n```rust\n{code}```"), CANDIDATE_TOKENS, 0.7);
    let (mut watches, started): ([Stopwatch; CANDIDATES], _) = (Default::default(), Instant::now());
    match is_served {
        true => _ = try_join_all(watches.iter_mut().map(|watch| model.complete(&question, watch))).await?,
        false => _ = model.sample(&question, &mut watches.each_mut().map(|watch| watch as _)).await?,
    }
    Ok([looping, reading, writing, copying, started.elapsed().as_secs_f64()])
}

/// Seconds for a recorded tool loop. A schema holds the model to each recorded reply, which it still writes token by token.
async fn tool_loop(model: &dyn Model) -> Fallible<f64> {
    let steps: Vec<Value> = serde_json::from_str(TOOL_LOOP)?;
    let (mut request, started) = (request("", 1000, 0.0), Instant::now());
    request.messages.pop();
    for step in steps {
        request.messages.push(Message::user(step["heard"].as_str().unwrap_or_default()));
        request.schema = Some(json!({"const": step["said"]}));
        let reply = model.complete(&request, &mut Stopwatch::default()).await?;
        if serde_json::from_str::<Value>(&reply.text)? != step["said"] {
            return Err(format!("it has left the recording: {}", reply.text).into());
        }
        request.messages.push(Message::assistant(reply.text));
    }
    Ok(started.elapsed().as_secs_f64())
}

fn peak_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().to_owned())
}

#[tokio::main]
async fn main() -> Fallible<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let source = arguments.first().ok_or("name a model")?;
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");
    let mut options = LoadOptions::new(
        cache.into(),
        &std::env::home_dir().unwrap_or_default(),
        &std::env::vars().collect(),
    );
    // As the server is started with.
    (options.think, options.context_tokens) = (Some(false), Some(8192));
    let (model, mut code) = (LocalModel::load(source, &options, &mut |_| {})?, String::new());
    for line in CODE.lines().cycle() {
        if model.count(&request(&code, 1, 0.0))? + 20 >= PROMPT_TOKENS {
            break;
        }
        code += &format!("{line}\n");
    }
    let mut models: Vec<(&str, Box<dyn Model>)> = vec![("built in", Box::new(model))];
    if let [_, url, name] = &arguments[..] {
        let server =
            HttpModel::new(Endpoint::new(url, None, Proxies::default())?, name, HttpOptions::default());
        server.info().await;
        models.push(("server", Box::new(server)));
    }
    println!("{:10}{}", "", COLUMNS.map(|column| format!("{column:>14}")).concat());
    for (name, model) in &models {
        let figures = round(&**model, &code, *name == "server").await?;
        println!("{name:10}{}", figures.map(|figure| format!("{figure:14.2}")).concat());
    }
    println!("peak memory: {}", peak_memory().unwrap_or_default());
    Ok(())
}
