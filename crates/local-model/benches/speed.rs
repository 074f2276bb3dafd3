//! The built-in model beside a server that runs the same model, in turns.
//!
//! `cargo bench -p divvy-local-model --bench speed -- MODEL [URL NAME]`

use std::error::Error;
use std::ops::ControlFlow;
use std::time::Instant;

use divvy_llm_client::{
    Endpoint, HttpModel, HttpOptions, Message, Model, Observer, Progress, Proxies, Request,
};
use divvy_local_model::{LoadOptions, LocalModel, Step};

type Fallible<T> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 3;
const STORY: &str = "Tell a long story about a lighthouse keeper.";
const CODE: &str = include_str!("../src/sampler.rs");

#[derive(Default)]
struct Stopwatch {
    first: Option<Instant>,
}

impl Observer for Stopwatch {
    fn on(&mut self, _: Progress<'_>) -> ControlFlow<()> {
        self.first.get_or_insert_with(Instant::now);
        ControlFlow::Continue(())
    }
}

/// Tokens a second, read and written. Each prompt starts differently, so that no cache holds it.
async fn speeds(
    model: &dyn Model,
    text: &str,
    max_tokens: u32,
    temperature: f64,
    count: usize,
) -> Fallible<(f64, f64)> {
    let messages =
        vec![Message::system(format!("{} is your number.", fastrand::u16(..))), Message::user(text)];
    let request = Request {
        messages,
        max_tokens: Some(max_tokens),
        temperature: Some(temperature),
        ..Request::default()
    };
    let mut watches: Vec<Stopwatch> = (0..count).map(|_| Stopwatch::default()).collect();
    let started = Instant::now();
    let replies =
        model.sample(&request, &mut watches.iter_mut().map(|watch| watch as _).collect::<Vec<_>>()).await?;
    let first = watches[0].first.ok_or("an empty reply")?;
    let written: u64 = replies.iter().map(|reply| reply.usage.output - 1).sum();
    Ok((
        replies[0].usage.input as f64 / (first - started).as_secs_f64(),
        written as f64 / first.elapsed().as_secs_f64(),
    ))
}

async fn round(model: &dyn Model) -> Fallible<[f64; 4]> {
    let repair = format!(
        "```rust\n{}```\nRename `best` to `top`, and reply with the whole code.",
        &CODE[..CODE.find("\n/// What").unwrap_or(0)]
    );
    let (reading, repairing) = speeds(model, &repair, 64, 0.0, 1).await?;
    Ok([
        reading,
        speeds(model, STORY, 48, 0.7, 1).await?.1,
        speeds(model, STORY, 32, 0.7, 4).await?.1,
        repairing,
    ])
}

fn peak_memory() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .trim_end_matches(" kB")
        .parse()
        .ok()?;
    Some(format!("{:.2} GB", kibibytes * 1024.0 / 1e9))
}

#[tokio::main]
async fn main() -> Fallible<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let source = arguments.first().ok_or("name a model")?;
    let mut options = LoadOptions::new(
        concat!(env!("CARGO_TARGET_TMPDIR"), "/models").into(),
        &std::env::home_dir().unwrap_or_default(),
        &std::env::vars().collect(),
    );
    let mut was_converted = false;
    let guessing = LocalModel::load(source, &options, &mut |step| {
        was_converted |= matches!(step, Step::Converting { .. })
    })?;
    if was_converted {
        println!("the model is converted now; run this again, so that the peak memory is that of running it");
        return Ok(());
    }

    let mut long = Request { messages: vec![Message::user("")], max_tokens: Some(48), ..Request::default() };
    for line in CODE.lines().cycle() {
        if guessing.count(&long)? >= 2000 {
            break;
        }
        long.messages[0].content += &format!("{line}\n");
    }
    let (reading, writing) = speeds(&guessing, &long.messages[0].content, 48, 0.7, 1).await?;
    println!(
        "at 2,048 tokens: reads {reading:.1}, writes {writing:.1}, peak memory {}",
        peak_memory().unwrap_or_default()
    );

    options.speculates = false;
    let mut models: Vec<(&str, Box<dyn Model>)> = vec![
        ("built in", Box::new(guessing)),
        ("no speculation", Box::new(LocalModel::load(source, &options, &mut |_| {})?)),
    ];
    if let [_, url, name] = &arguments[..] {
        let server =
            HttpModel::new(Endpoint::new(url, None, Proxies::default())?, name, HttpOptions::default());
        server.info().await;
        models.push(("server", Box::new(server)));
    }
    let mut rounds = vec![Vec::new(); models.len()];
    for at in (0..ROUNDS).flat_map(|_| 0..models.len()) {
        rounds[at].push(round(&*models[at].1).await?);
    }
    println!("{:16}{:>10}{:>10}{:>10}{:>10}", "tokens a second", "reads", "writes", "four", "repairs");
    for ((name, _), mut rounds) in models.iter().zip(rounds) {
        let medians = (0..4).map(|column| {
            rounds.sort_by(|one, other| one[column].total_cmp(&other[column]));
            format!("{:10.1}", rounds[ROUNDS / 2][column])
        });
        println!("{name:16}{}", medians.collect::<String>());
    }
    Ok(())
}
