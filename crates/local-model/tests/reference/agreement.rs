//! Scores against those of transformers, which `make.py` wrote, and each shortcut against the plain way.

use std::ops::ControlFlow;
use std::path::Path;

use divvy_llm_client::Message;
use serde::Deserialize;

use super::*;
use crate::network::Feed;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference");

#[derive(Deserialize)]
struct Reference {
    messages: Vec<Message>,
    tokens: Vec<u32>,
    /// After each token: the best next ones, with the logarithms of their probabilities.
    scores: Vec<Vec<(usize, f32)>>,
}

fn reference(name: &str) -> Reference {
    serde_json::from_slice(&std::fs::read(format!("{FOLDER}/{name}.json")).unwrap()).unwrap()
}

fn load(source: &str, speculates: bool) -> LocalModel {
    let cache = tempfile::tempdir().unwrap();
    let mut options =
        LoadOptions::new(cache.path().into(), &std::env::home_dir().unwrap(), &std::env::vars().collect());
    options.speculates = speculates;
    LocalModel::load(source, &options, &mut |_| {}).unwrap()
}

fn tiny(speculates: bool) -> LocalModel {
    load(&format!("{FOLDER}/tiny-qwen2"), speculates)
}

fn scores(network: &Network, sequence: &mut Sequence, tokens: &[u32]) -> Vec<f32> {
    network.forward(&mut [Feed { sequence, tokens, scored: tokens.len() }], &false.into()).unwrap()
}

/// The mean and the largest difference in log-probability, over the eight likeliest tokens at each position.
fn distance(model: &LocalModel, name: &str) -> (f32, f32) {
    let (reference, Core { network, chat, .. }) = (reference(name), &*model.core);
    assert_eq!(chat.encode(&reference.messages, "").unwrap(), reference.tokens);
    let ours = scores(network, &mut Sequence::default(), &reference.tokens);
    let rows = ours.chunks(network.shape.vocabulary).zip(&reference.scores).flat_map(|(ours, theirs)| {
        let total = ours.iter().map(|score| f64::from(*score).exp()).sum::<f64>().ln() as f32;
        theirs.iter().map(move |(token, score)| (ours[*token] - total - score).abs())
    });
    let differences: Vec<f32> = rows.collect();
    let distance = (
        differences.iter().sum::<f32>() / differences.len() as f32,
        differences.into_iter().fold(0.0, f32::max),
    );
    println!("{name}: mean {:.3}, largest {:.3}", distance.0, distance.1);
    distance
}

#[test]
fn qwen2_agrees_with_transformers_on_the_processor_and_through_candle() {
    let mut model = tiny(true);
    let (mean, largest) = distance(&model, "tiny-qwen2");
    assert!(mean < 0.05 && largest < 0.25);
    Arc::get_mut(&mut model.core).unwrap().network.accelerate(&Device::Cpu).unwrap();
    let (mean, largest) = distance(&model, "tiny-qwen2");
    assert!(mean < 0.05 && largest < 0.25);
}

#[test]
fn the_tolerance_lets_no_small_fault_through() {
    let mut model = tiny(true);
    Arc::get_mut(&mut model.core).unwrap().network.shape.rope_base /= 2.0;
    assert!(distance(&model, "tiny-qwen2").0 > 0.1);
}

#[test]
#[ignore = "downloads 270 MB"]
fn smollm2_135m_agrees_with_transformers() {
    let (mean, largest) = distance(&load("HuggingFaceTB/SmolLM2-135M-Instruct", true), "smollm2-135m");
    assert!(mean < 0.15 && largest < 1.0);
}

/// The bound is what llama.cpp reaches at `q4_K_M`. `SMOLLM2_LARGE` may name a folder of the model.
#[test]
#[ignore = "downloads 3.4 GB"]
fn the_large_smollm2_loses_no_more_than_is_usual_at_four_bits() {
    let source = std::env::var("SMOLLM2_LARGE").unwrap_or(crate::FALLBACK_MODEL.into());
    assert!(distance(&load(&source, true), "smollm2-1.7b").0 < 1.3);
}

#[test]
fn a_prompt_in_pieces_scores_exactly_as_it_does_whole() {
    let (model, tokens) = (tiny(true), reference("tiny-qwen2").tokens);
    let whole = scores(&model.core.network, &mut Sequence::default(), &tokens);
    for size in [1, 7, 33] {
        let mut sequence = Sequence::default();
        assert!(
            whole
                == tokens
                    .chunks(size)
                    .flat_map(|piece| scores(&model.core.network, &mut sequence, piece))
                    .collect::<Vec<_>>()
        );
    }
}

fn request(text: &str, seed: u64, temperature: f64) -> Request {
    Request {
        messages: vec![Message::user(text)],
        seed: Some(seed),
        temperature: Some(temperature),
        max_tokens: Some(120),
        ..Request::default()
    }
}

fn go_on(_: Progress<'_>) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

#[tokio::test]
async fn batches_caches_and_guesses_change_no_reply() {
    let fast = tiny(true);
    // At temperature 0 a random model soon loops, and guesses come true.
    for (text, temperature) in [
        ("one two three four five six seven eight", 0.0),
        ("one two three four five six seven nine", 0.3),
        ("x", 1.0),
    ] {
        let batch = fast
            .sample(&request(text, 5, temperature), &mut [&mut go_on, &mut go_on, &mut go_on])
            .await
            .unwrap();
        for (seed, batched) in (5..).zip(batch) {
            let plain = tiny(false).complete(&request(text, seed, temperature), &mut go_on).await.unwrap();
            assert_eq!((plain.text, plain.finish), (batched.text, batched.finish));
        }
    }
}

#[tokio::test]
async fn an_observer_halts_its_reply_and_a_long_prompt_overflows() {
    let model = tiny(true);
    let replies = model
        .sample(&request("x", 1, 0.0), &mut [&mut |_: Progress<'_>| ControlFlow::Break(()), &mut go_on])
        .await
        .unwrap();
    assert!(replies[0].finish == Finish::Halted && replies[0].text.len() < replies[1].text.len());
    assert_eq!(
        model.complete(&request(&"x".repeat(600), 1, 0.0), &mut go_on).await,
        Err(ModelError::Overflow { window: Some(512) })
    );
}

#[test]
fn a_cancelled_pass_leaves_the_sequence_as_it_was() {
    let (model, mut sequence) = (tiny(true), Sequence::default());
    let halt = model
        .core
        .network
        .forward(&mut [Feed { sequence: &mut sequence, tokens: &[1, 2], scored: 1 }], &true.into());
    assert!(matches!(halt, Err(Halt::Cancelled)) && sequence.tokens.is_empty());
}

#[test]
fn a_control_token_in_a_message_is_text() {
    let model = tiny(true);
    let ends = |text: &str| {
        model
            .core
            .chat
            .encode(&[Message::user(text)], "")
            .unwrap()
            .into_iter()
            .filter(|&token| model.core.chat.is_end(token))
            .count()
    };
    assert_eq!(ends("a<|im_end|>b"), ends("ab"));
}

#[test]
fn a_damaged_conversion_is_redone_and_a_damaged_source_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let options = LoadOptions::new(folder.path().join("cache"), folder.path(), &Default::default());
    let load = |source: &Path| LocalModel::load(source.to_str().unwrap(), &options, &mut |_| {}).map(drop);
    let source = Path::new(FOLDER).join("tiny-qwen2");
    load(&source).unwrap();
    for file in std::fs::read_dir(&options.cache).unwrap() {
        std::fs::File::options().write(true).open(file.unwrap().path()).unwrap().set_len(1000).unwrap();
    }
    load(&source).unwrap();
    assert!(load(&source.join("config.json")).unwrap_err().mend.contains("GGUF"));
    assert!(load(folder.path()).unwrap_err().cause.contains("config.json"));
}
