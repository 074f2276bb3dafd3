//! A tokenizer and its chat template, as llama.cpp wants them.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::folder::{CONFIG_FILES, TEMPLATE, json, text};
use crate::LoadError;
use crate::gguf::Header;

/// GGUF's kinds of token.
const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const ADDED: i32 = 4;
const UNUSED: i32 = 5;
const BYTE: i32 = 6;

/// llama.cpp knows each way to split text before merging by a name. These are the ends of their first patterns.
const SPLITTINGS: &[(&str, &str)] = &[
    (r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+", "dbrx"),
    (r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+", "qwen2"),
    (r"\s?\p{L}+", "deepseek-coder"),
];

#[derive(Deserialize)]
struct Tokenizer {
    model: Pairs,
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    pre_tokenizer: Value,
    #[serde(default)]
    normalizer: Value,
}

#[derive(Deserialize)]
struct Pairs {
    vocab: HashMap<String, usize>,
    /// Each is two texts with a space between them, or a list of the two.
    merges: Vec<Value>,
    #[serde(default)]
    byte_fallback: bool,
    #[serde(default)]
    ignore_merges: bool,
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
    special: bool,
}

pub(super) fn describe(folder: &Path, size: usize, header: &mut Header) -> Result<(), LoadError> {
    let [_, tokenizer, settings] = CONFIG_FILES;
    let tokenizer: Tokenizer = serde_json::from_str(&text(folder, tokenizer)?)
        .map_err(|error| LoadError::unfit(format!("{tokenizer}: {error}")))?;
    let tokens = tokenizer.tokens(size)?;
    let texts: Vec<&str> = tokens.iter().map(|(text, _)| text.as_str()).collect();
    header.set("tokenizer.ggml.tokens", texts.clone());
    header.set("tokenizer.ggml.token_type", tokens.iter().map(|(_, kind)| *kind).collect::<Vec<_>>());
    tokenizer.describe_merging(&texts, header)?;
    // As in transformers, only the template adds a token at the start.
    header.set("tokenizer.ggml.add_bos_token", false);

    let settings = json(folder, settings)?;
    let id = |role: &str| {
        let token = settings[role].as_str().or(settings[role]["content"].as_str())?;
        texts.iter().position(|text| *text == token)
    };
    let end = id("eos_token").ok_or_else(|| LoadError::unfit("it names no token that ends a reply"))?;
    header.set("tokenizer.ggml.eos_token_id", end as u32);
    header.set("tokenizer.ggml.bos_token_id", id("bos_token").unwrap_or(end) as u32);
    let template = text(folder, TEMPLATE).ok().or(settings["chat_template"].as_str().map(str::to_owned));
    header.set(
        "tokenizer.chat_template",
        &*template.ok_or_else(|| LoadError::unfit("it has no chat template"))?,
    );
    Ok(())
}

impl Tokenizer {
    fn tokens(&self, size: usize) -> Result<Vec<(String, i32)>, LoadError> {
        let is_byte = |text: &str| self.model.byte_fallback && text.len() == 6 && text.starts_with("<0x");
        let own =
            self.model.vocab.iter().map(|(text, &id)| (id, text, if is_byte(text) { BYTE } else { NORMAL }));
        let added = self
            .added_tokens
            .iter()
            .map(|token| (token.id, &token.content, if token.special { CONTROL } else { ADDED }));
        let mut tokens: Vec<(String, i32)> = (0..size).map(|id| (format!("[UNUSED{id}]"), UNUSED)).collect();
        for (id, text, kind) in own.chain(added) {
            let place = tokens
                .get_mut(id)
                .ok_or_else(|| LoadError::unfit("its tokenizer has more tokens than its weights"));
            *place? = (text.clone(), kind);
        }
        Ok(tokens)
    }

    fn describe_merging(&self, texts: &[&str], header: &mut Header) -> Result<(), LoadError> {
        let joined = |merge: &Value| match merge.as_array() {
            Some(pair) => pair.iter().filter_map(Value::as_str).join(" "),
            None => merge.as_str().unwrap_or_default().to_owned(),
        };
        let merges: Vec<String> = self.model.merges.iter().map(joined).collect();
        if !self.model.byte_fallback {
            header.set("tokenizer.ggml.model", "gpt2");
            header.set("tokenizer.ggml.pre", self.splitting()?);
            header.set("tokenizer.ggml.merges", merges.iter().map(String::as_str).collect::<Vec<_>>());
            return Ok(());
        }
        // SentencePiece has no list of merges, but makes the token with the best score first.
        let ranks: HashMap<String, usize> =
            merges.iter().enumerate().rev().map(|(rank, merge)| (merge.replace(' ', ""), rank)).collect();
        let score = |text: &&str| -(ranks.get(*text).copied().unwrap_or(merges.len()) as f32);
        let steps = format!("{} {}", self.normalizer, self.pre_tokenizer);
        header.set("tokenizer.ggml.model", "llama");
        header.set("tokenizer.ggml.scores", texts.iter().map(score).collect::<Vec<_>>());
        header.set(
            "tokenizer.ggml.add_space_prefix",
            steps.contains("Prepend") || (steps.contains("Metaspace") && !steps.contains("never")),
        );
        Ok(())
    }

    /// A guess would spoil every prompt in silence, so an unknown way is refused.
    fn splitting(&self) -> Result<&'static str, LoadError> {
        let steps = self.pre_tokenizer["pretokenizers"]
            .as_array()
            .map_or(std::slice::from_ref(&self.pre_tokenizer), Vec::as_slice);
        let kinds: Vec<&str> = steps.iter().filter_map(|step| step["type"].as_str()).collect();
        let patterns = || steps.iter().filter_map(|step| step["pattern"]["Regex"].as_str());
        let known = SPLITTINGS.iter().find(|(end, _)| patterns().any(|pattern| pattern.ends_with(end)));
        match (&kinds[..], known) {
            (["ByteLevel"], _) => Ok("gpt-2"),
            (["Digits", "ByteLevel"], _) => Ok("smollm"),
            (_, Some((_, "dbrx"))) if self.model.ignore_merges => Ok("llama-bpe"),
            (_, Some((_, name))) => Ok(name),
            _ => Err(LoadError::unfit("its tokenizer splits text in a way that divvy does not know")),
        }
    }
}
