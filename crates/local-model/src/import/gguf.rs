//! A GGUF file, as llama.cpp and Ollama keep their models.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::Content;
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use candle_core::{Device, Tensor};
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;

use super::{Published, Weights, check_architecture};
use crate::LoadError;
use crate::chat::Template;
use crate::network::Shape;

/// Parts of a tensor's name in transformers, and in GGUF.
const NAMES: &[(&str, &str)] = &[
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.", "attn_"),
    ("mlp.", "ffn_"),
    ("_proj", ""),
];
const FINE: &[GgmlDType] =
    &[GgmlDType::Q5_0, GgmlDType::Q5_1, GgmlDType::Q5K, GgmlDType::Q6K, GgmlDType::Q8_0];

struct Gguf {
    content: Content,
    file: BufReader<File>,
}

fn renamed(name: &str) -> String {
    NAMES.iter().fold(name.to_owned(), |name, (theirs, ours)| name.replace(theirs, ours))
}

pub(super) fn open(path: &Path) -> Result<Published, LoadError> {
    let mut file = BufReader::new(File::open(path)?);
    let content = Content::read(&mut file)?;
    let text = |key: &str| {
        content.metadata.get(key).and_then(|value| value.to_string().ok()).cloned().unwrap_or_default()
    };
    let architecture = text("general.architecture");
    let own = |key: &str| content.metadata.get(&format!("{architecture}.{key}"));
    let scaling = text(&format!("{architecture}.rope.scaling.type"));
    check_architecture(
        &architecture,
        content.tensor_infos.contains_key("rope_freqs.weight") || !["", "none"].contains(&scaling.as_str()),
    )?;
    let size = |key: &str| own(key).and_then(|value| value.to_u64().ok()).map(|size| size as usize);
    let number = |key: &str| own(key).and_then(|value| value.to_f32().ok());
    let (width, heads) = (size("embedding_length").unwrap_or(0), size("attention.head_count").unwrap_or(0));
    let shape = Shape {
        layers: size("block_count").unwrap_or(0),
        width,
        inner: size("feed_forward_length").unwrap_or(0),
        heads,
        key_heads: size("attention.head_count_kv").unwrap_or(heads),
        head_size: size("attention.key_length").or(width.checked_div(heads)).unwrap_or(0),
        vocabulary: content
            .tensor_infos
            .get("token_embd.weight")
            .and_then(|tensor| tensor.shape.dims().first().copied())
            .unwrap_or(0),
        window: size("context_length").unwrap_or(0),
        epsilon: number("attention.layer_norm_rms_epsilon").unwrap_or(1e-6),
        rope_base: number("rope.freq_base").unwrap_or(1e4).into(),
        rope_in_pairs: architecture == "llama",
    };
    let mut tokenizer = Tokenizer::from_gguf(&content)?;
    // candle knows Qwen's splitting. For the others it would add a space before each text, which SmolLM never saw.
    if ["", "default", "smollm"].contains(&text("tokenizer.ggml.pre").as_str()) {
        tokenizer.with_pre_tokenizer(Some(Sequence::new(vec![
            Digits::new(true).into(),
            ByteLevel::new(false, false, true).into(),
        ])));
    }
    let token = |key: &str| {
        content.metadata.get(key).and_then(|id| tokenizer.id_to_token(id.to_u32().ok()?)).unwrap_or_default()
    };
    let template = Template {
        source: text("tokenizer.chat_template"),
        bos_token: token("tokenizer.ggml.bos_token_id"),
        eos_token: token("tokenizer.ggml.eos_token_id"),
    };
    let tokenizer = tokenizer.to_string(false).map_err(LoadError::unfit)?;
    Ok(Published { shape, template, tokenizer, weights: Box::new(Gguf { content, file }) })
}

impl Weights for Gguf {
    fn has(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(&renamed(name))
    }

    fn read(&mut self, name: &str) -> Result<Tensor, LoadError> {
        Ok(self.content.tensor(&mut self.file, &renamed(name), &Device::Cpu)?.dequantize(&Device::Cpu)?)
    }

    fn is_fine(&self, name: &str) -> bool {
        self.content.tensor_infos.get(&renamed(name)).is_some_and(|tensor| FINE.contains(&tensor.ggml_dtype))
    }
}
