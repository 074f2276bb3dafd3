//! Scores against those of transformers, which `reference/make.py` wrote, and each shortcut against the plain way.
#![allow(clippy::unwrap_used)]

use std::ops::ControlFlow;
use std::path::Path;

use divvy_llm_client::{Finish, Likelihood, Message, Model, ModelError, Observer, Progress, Reply, Request};
use divvy_local_model::{LoadOptions, LocalModel};
use serde::Deserialize;
use serde_json::{Value, json};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference");
/// With attention alone, and with recurrent layers.
const KINDS: [&str; 2] = ["tiny-qwen2", "tiny-qwen3_5.gguf"];

#[derive(Deserialize)]
struct Reference {
    messages: Vec<Message>,
    text: String,
    likelihood: Likelihood,
}

fn load(source: &str, change: impl FnOnce(&mut LoadOptions)) -> LocalModel {
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");
    let mut options =
        LoadOptions::new(cache.into(), &std::env::home_dir().unwrap(), &std::env::vars().collect());
    change(&mut options);
    LocalModel::load(source, &options, &mut |_| {}).unwrap()
}

fn tiny(name: &str) -> LocalModel {
    load(&format!("{FOLDER}/{name}"), |_| {})
}

/// The difference in log-probability for each token of a text. The tokens must be as many as transformers has.
async fn distance(model: &LocalModel, name: &str) -> f64 {
    let file =
        std::fs::read(Path::new(FOLDER).join(format!("{}.json", name.trim_end_matches(".gguf")))).unwrap();
    let Reference { messages, text, likelihood: theirs } = serde_json::from_slice(&file).unwrap();
    let ours = model.likelihood(&Request { messages, ..Request::default() }, &text).await.unwrap();
    assert_eq!(ours.usage, theirs.usage, "{name}");
    let distance = (ours.log_probability - theirs.log_probability).abs() / ours.usage.output as f64;
    println!("{name}: {distance:.4}");
    distance
}

#[tokio::test]
async fn every_family_agrees_with_transformers() {
    for name in ["tiny-llama", "tiny-qwen3", "tiny-granite", "tiny-smollm3", KINDS[0], KINDS[1]] {
        let tolerance = if name == "tiny-qwen3" { 0.07 } else { 0.01 };
        assert!(distance(&tiny(name), name).await < tolerance, "{name}");
    }
}

/// A copy of a tiny model, with a change in one of its JSON files.
fn altered(name: &str, file: &str, change: impl FnOnce(&mut Value)) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in std::fs::read_dir(Path::new(FOLDER).join(name)).unwrap().flatten() {
        std::fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    let mut content = serde_json::from_slice(&std::fs::read(copy.path().join(file)).unwrap()).unwrap();
    change(&mut content);
    std::fs::write(copy.path().join(file), format!("\u{feff}{content:#}").replace('\n', "\r\n")).unwrap();
    copy
}

#[tokio::test]
async fn the_tolerance_lets_no_small_fault_through() {
    let faulty =
        altered("tiny-llama", "config.json", |config| config["rope_parameters"]["factor"] = json!(4));
    let model = load(faulty.path().to_str().unwrap(), |options| options.cache = faulty.path().join("cache"));
    assert!(distance(&model, "tiny-llama").await > 0.01);
}

#[test]
fn what_cannot_be_converted_rightly_is_refused_with_the_reason() {
    for (file, key, value, reason) in [
        ("config.json", "model_type", json!("gemma3"), "gemma3"),
        ("config.json", "num_key_value_heads", json!(2), "multiple"),
        ("config.json", "hidden_size", json!(0), "hidden_size"),
        ("config.json", "intermediate_size", json!(64), "gate_proj"),
        ("config.json", "rope_scaling", json!({"rope_type": "longrope"}), "longrope"),
        ("tokenizer.json", "pre_tokenizer", json!({"type": "Whitespace"}), "splits text"),
        ("tokenizer_config.json", "chat_template", Value::Null, "chat template"),
    ] {
        let folder = altered("tiny-qwen2", file, |content| content[key] = value);
        let options = LoadOptions::new(folder.path().join("cache"), folder.path(), &Default::default());
        let error =
            |path: &Path| LocalModel::load(path.to_str().unwrap(), &options, &mut |_| {}).err().unwrap();
        assert!(error(folder.path()).cause.contains(reason), "{}", error(folder.path()));
        assert!(error(&folder.path().join(file)).mend.contains("GGUF"));
    }
}

#[tokio::test]
#[ignore = "downloads 270 MB"]
async fn smollm2_135m_agrees_with_transformers() {
    let model = load("HuggingFaceTB/SmolLM2-135M-Instruct:F16", |_| {});
    assert!(distance(&model, "smollm2-135m").await < 0.01);
}

#[tokio::test]
#[ignore = "downloads 8.5 GB"]
async fn larger_models_lose_no_more_than_is_usual_at_four_bits() {
    for (source, name) in [
        (divvy_local_model::FALLBACK_MODEL, "smollm2-1.7b"),
        ("ibm-granite/granite-3.3-2b-instruct", "granite-3.3-2b"),
    ] {
        assert!(distance(&load(source, |_| {}), name).await < 0.4);
    }
}

fn request(text: &str, seed: u64, temperature: f64) -> Request {
    let (seed, temperature) = (Some(seed), Some(temperature));
    Request {
        messages: vec![Message::user(text)],
        seed,
        temperature,
        max_tokens: Some(40),
        ..Request::default()
    }
}

fn go_on(_: Progress<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

async fn samples(model: &LocalModel, request: &Request, count: usize) -> Vec<Reply> {
    let mut observers = vec![go_on; count];
    let mut observers: Vec<&mut dyn Observer> = observers.iter_mut().map(|observer| observer as _).collect();
    model.sample(request, &mut observers).await.unwrap()
}

/// The shape of a batch changes the rounding, which now and then changes a drawn token, and all after it.
async fn assert_mostly_plain(name: &str, written: Vec<(Request, Vec<Reply>)>) {
    let (mut all, mut same) = (0, 0);
    for (request, replies) in written {
        for (offset, reply) in (0..).zip(replies) {
            let fresh = load(&format!("{FOLDER}/{name}"), |options| options.speculates = false);
            let request = Request { seed: request.seed.map(|seed| seed + offset), ..request.clone() };
            let plain = fresh.complete(&request, &mut go_on).await.unwrap();
            (all, same) =
                (all + 1, same + usize::from((plain.text, plain.finish) == (reply.text, reply.finish)));
        }
    }
    assert!(same * 4 >= all * 3, "{name}: {same} of {all}");
}

#[tokio::test]
async fn batches_caches_and_guesses_change_no_reply() {
    let start = "one two three four five six seven eight nine ten";
    for name in KINDS {
        let (model, mut written) = (tiny(name), Vec::new());
        // At temperature 0 a random model soon loops, and guesses come true.
        for (end, temperature) in [("a", 0.0), ("b", 0.1), ("b", 0.0), ("c", 0.3), ("a", 0.0)] {
            let request = request(&format!("{start} {end}"), 5, temperature);
            written.push((request.clone(), samples(&model, &request, 3).await));
        }
        assert_mostly_plain(name, written).await;
    }
}

#[tokio::test]
async fn requests_that_together_overfill_the_cache_all_get_their_replies() {
    let short = |letter: &str| Request { max_tokens: Some(6), ..request(&letter.repeat(440), 1, 0.2) };
    for name in KINDS {
        let (model, requests) = (tiny(name), ["a", "b", "c"].map(short));
        let (a, b, c) = tokio::join!(
            samples(&model, &requests[0], 12),
            samples(&model, &requests[1], 1),
            samples(&model, &requests[2], 3)
        );
        assert_mostly_plain(name, requests.into_iter().zip([a, b, c]).collect()).await;
    }
}

#[tokio::test]
async fn a_dropped_call_leaves_the_next_as_it_would_be() {
    for name in KINDS {
        let (model, request) = (tiny(name), request(&"a b ".repeat(90), 1, 0.0));
        for micros in [0, 300, 1000, 3000] {
            _ = tokio::time::timeout(std::time::Duration::from_micros(micros), samples(&model, &request, 2))
                .await;
        }
        assert_mostly_plain(name, vec![(request.clone(), samples(&model, &request, 1).await)]).await;
    }
}

#[tokio::test]
async fn an_observer_halts_its_reply_and_a_long_prompt_overflows() {
    let model = tiny(KINDS[0]);
    let halt = &mut |_: Progress<'_>| ControlFlow::Break(());
    let replies = model.sample(&request("x", 1, 0.0), &mut [halt, &mut go_on]).await.unwrap();
    assert!(replies[0].finish == Finish::Halted && replies[0].text.len() < replies[1].text.len());
    let overflow = model.complete(&request(&"x".repeat(600), 1, 0.0), &mut go_on).await;
    assert_eq!(overflow, Err(ModelError::Overflow { window: Some(512) }));
}

#[tokio::test]
async fn even_a_random_model_keeps_to_a_schema() {
    let flags = json!({"type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 2});
    let options = json!({"type": "object", "properties": {"a": {"type": "null"}, "b": {"const": 1}}});
    let properties = json!({"options": options, "tool": {"enum": ["ré\"ad", "ed\\it\n"]}, "flags": flags});
    let schema =
        json!({"anyOf": [{"type": "object", "properties": properties, "required": ["tool", "flags"]}]});
    let request = Request { schema: Some(schema), max_tokens: Some(400), ..request("x", 1, 1.0) };
    for reply in samples(&tiny(KINDS[0]), &request, 8).await {
        let call: Value = serde_json::from_str(&reply.text).unwrap();
        assert!(call["tool"] == "ré\"ad" || call["tool"] == "ed\\it\n", "{call}");
        assert!((1..=2).contains(&Vec::<bool>::deserialize(&call["flags"]).unwrap().len()), "{call}");
        let mut options = call["options"].as_object().into_iter().flatten();
        assert!(
            options.all(|(name, value)| (name == "a" && value.is_null()) || (name == "b" && *value == 1)),
            "{call}"
        );
    }
}

#[tokio::test]
async fn a_cache_that_grows_in_the_middle_of_a_text_changes_no_score() {
    let (request, text) = (request(&"ab c".repeat(50), 1, 0.0), "d ef".repeat(30));
    for name in KINDS {
        let model = tiny(name);
        // The second time, the cache is large from the start.
        let first = model.likelihood(&request, &text).await.unwrap();
        let second = model.likelihood(&request, &text).await.unwrap();
        assert!(first.usage.input < 256 && first.usage.input + first.usage.output > 256, "{:?}", first.usage);
        assert!((first.log_probability - second.log_probability).abs() < 0.5, "{name}: {first:?} {second:?}");
    }
}

#[tokio::test]
async fn thinking_past_its_budget_is_closed_and_answered_from() {
    let template = "{{ messages[0].content }}{% if enable_thinking is not false %}<think>{% endif %}";
    let folder = altered("tiny-qwen2", "tokenizer_config.json", |settings| {
        settings["chat_template"] = json!(template)
    });
    for (budget, thinks) in [(None, true), (Some(5), false)] {
        let model = load(folder.path().to_str().unwrap(), |options| {
            (options.cache, options.think_budget) = (folder.path().join("cache"), budget)
        });
        let reply = model.complete(&request("x", 1, 0.0), &mut go_on).await.unwrap();
        assert_eq!((reply.text.is_empty(), reply.reasoning.is_empty()), (thinks, false));
    }
}

#[test]
fn a_control_token_in_a_message_is_text() {
    let count = |text| tiny(KINDS[0]).count(&request(text, 1, 0.0)).unwrap();
    assert_eq!(count("a<|im_end|>b"), count("ab") + "<|im_end|>".len());
}
