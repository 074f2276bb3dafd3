//! The architectures that can be converted: their sizes as llama.cpp names them, and their tensors.

use std::f64::consts::TAU;
use std::path::Path;

use serde_json::Value;

use super::folder::{CONFIG_FILES, json};
use crate::LoadError;
use crate::gguf::Header;

/// transformers and llama.cpp call these by the same names.
const FAMILIES: &[&str] = &["llama", "qwen2", "qwen3", "granite", "smollm3"];
/// Far over any real model's, and far below what would overflow a product of three.
const LARGEST_SIZE: u64 = 1 << 21;
const MOST_LAYERS: u64 = 512;
const GRANITE_SCALES: [(&str, &str); 4] = [
    ("attention_multiplier", "attention.scale"),
    ("embedding_multiplier", "embedding_scale"),
    ("residual_multiplier", "residual_scale"),
    ("logits_scaling", "logit_scale"),
];

pub(crate) struct Family {
    name: &'static str,
    config: Value,
    layers: u64,
    width: u64,
    inner: u64,
    heads: u64,
    key_heads: u64,
    head_size: u64,
    window: u64,
    pub(super) vocabulary: u64,
}

pub(super) struct Tensor {
    /// In GGUF.
    pub(super) name: String,
    pub(super) origin: Origin,
    /// Rows and columns. A vector has one row.
    pub(super) shape: [u64; 2],
}

pub(super) enum Origin {
    /// By its name in transformers.
    Stored(String),
    /// The same, for heads of this size. transformers rotates the halves of a head against each other, llama.cpp neighbours.
    Interleaved(String, usize),
    Computed(Vec<f32>),
}

impl Family {
    pub(crate) fn of_folder(folder: &Path) -> Result<Self, LoadError> {
        let config = json(folder, CONFIG_FILES[0])?;
        let kind = config["model_type"].as_str().unwrap_or("unknown");
        let name = FAMILIES.iter().find(|name| **name == kind);
        let name =
            name.ok_or_else(|| LoadError::unfit(format!("divvy converts no `{kind}` from safetensors")))?;
        if config["quantization_config"].is_object() {
            return Err(LoadError::unfit("its safetensors are quantised"));
        }
        let size = |key: &str, otherwise: u64| {
            let size = Some(config[key].as_u64().unwrap_or(otherwise))
                .filter(|size| (1..LARGEST_SIZE).contains(size));
            size.ok_or_else(|| LoadError::unfit(format!("its config.json has no usable {key}")))
        };
        let (width, heads) = (size("hidden_size", 0)?, size("num_attention_heads", 0)?);
        let key_heads = size("num_key_value_heads", heads)?;
        if !heads.is_multiple_of(key_heads) {
            return Err(LoadError::unfit("its heads are no multiple of its num_key_value_heads"));
        }
        Ok(Self {
            name,
            layers: size("num_hidden_layers", 0)?.min(MOST_LAYERS),
            width,
            inner: size("intermediate_size", 0)?,
            heads,
            key_heads,
            head_size: size("head_dim", width / heads)?,
            window: size("max_position_embeddings", 0)?,
            vocabulary: size("vocab_size", 0)?,
            config,
        })
    }

    /// Version 5 of transformers has moved these.
    fn rope(&self, key: &str) -> &Value {
        let places = [&self.config["rope_scaling"], &self.config["rope_parameters"], &self.config];
        places.into_iter().find_map(|place| place.get(key)).unwrap_or(&Value::Null)
    }

    fn rope_number(&self, key: &str, otherwise: f64) -> f64 {
        self.rope(key).as_f64().unwrap_or(otherwise)
    }

    fn rope_kind(&self) -> &str {
        self.rope("rope_type").as_str().or(self.rope("type").as_str()).unwrap_or("default")
    }

    pub(super) fn describe(&self, header: &mut Header) -> Result<(), LoadError> {
        let key = |key: &str| format!("{}.{key}", self.name);
        header.set("general.architecture", self.name);
        for (name, size) in [
            ("block_count", self.layers),
            ("context_length", self.window),
            ("embedding_length", self.width),
            ("feed_forward_length", self.inner),
            ("attention.head_count", self.heads),
            ("attention.head_count_kv", self.key_heads),
            ("attention.key_length", self.head_size),
            ("attention.value_length", self.head_size),
            ("rope.dimension_count", self.head_size),
        ] {
            header.set(&key(name), size as u32);
        }
        let number = |name: &str, otherwise| self.config[name].as_f64().unwrap_or(otherwise) as f32;
        header.set(&key("attention.layer_norm_rms_epsilon"), number("rms_norm_eps", 1e-6));
        header.set(&key("rope.freq_base"), self.rope_number("rope_theta", 1e4) as f32);
        for (theirs, ours) in GRANITE_SCALES.into_iter().filter(|_| self.name == "granite") {
            header.set(&key(ours), number(theirs, 1.0));
        }
        match self.rope_kind() {
            "default" | "llama3" => {}
            kind @ ("linear" | "yarn") => {
                let trained = self.rope_number("original_max_position_embeddings", self.window as f64);
                header.set(&key("rope.scaling.type"), kind);
                header.set(&key("rope.scaling.factor"), self.rope_number("factor", 1.0) as f32);
                header.set(&key("rope.scaling.original_context_length"), trained as u32);
            }
            kind => return Err(LoadError::unfit(format!("it scales its positions by `{kind}`"))),
        }
        Ok(())
    }

    pub(super) fn tensors(&self) -> Vec<Tensor> {
        let Self { width, inner, head_size, vocabulary, .. } = *self;
        let (queries, keys) = (self.heads * head_size, self.key_heads * head_size);
        let tensor = |theirs: String, name: String, shape| {
            let is_rotated =
                !self.name.starts_with("qwen") && (theirs.contains("q_proj") || theirs.contains("k_proj"));
            let origin = if is_rotated {
                Origin::Interleaved(theirs, head_size as usize)
            } else {
                Origin::Stored(theirs)
            };
            Tensor { name, origin, shape }
        };
        let mut outer = vec![
            ("model.embed_tokens", "token_embd", [vocabulary, width]),
            ("model.norm", "output_norm", [1, width]),
        ];
        if !self.config["tie_word_embeddings"].as_bool().unwrap_or(self.name == "smollm3") {
            outer.push(("lm_head", "output", [vocabulary, width]));
        }
        let mut layer = vec![
            ("self_attn.q_proj", "attn_q", [queries, width]),
            ("self_attn.k_proj", "attn_k", [keys, width]),
            ("self_attn.v_proj", "attn_v", [keys, width]),
            ("self_attn.o_proj", "attn_output", [width, queries]),
            ("mlp.gate_proj", "ffn_gate", [inner, width]),
            ("mlp.up_proj", "ffn_up", [inner, width]),
            ("mlp.down_proj", "ffn_down", [width, inner]),
            ("input_layernorm", "attn_norm", [1, width]),
            ("post_attention_layernorm", "ffn_norm", [1, width]),
        ];
        if self.name == "qwen3" {
            layer.extend([
                ("self_attn.q_norm", "attn_q_norm", [1, head_size]),
                ("self_attn.k_norm", "attn_k_norm", [1, head_size]),
            ]);
        }
        let has_bias = |name: &str| match self.name {
            "qwen2" => ["attn_q", "attn_k", "attn_v"].contains(&name),
            _ => {
                !name.ends_with("norm")
                    && self.config[if name.starts_with("attn") { "attention_bias" } else { "mlp_bias" }]
                        == true
            }
        };
        let mut tensors: Vec<Tensor> = outer
            .into_iter()
            .map(|(theirs, ours, shape)| tensor(format!("{theirs}.weight"), format!("{ours}.weight"), shape))
            .collect();
        for number in 0..self.layers {
            for &(theirs, ours, shape) in &layer {
                let mut add = |part: &str, shape| {
                    tensors.push(tensor(
                        format!("model.layers.{number}.{theirs}.{part}"),
                        format!("blk.{number}.{ours}.{part}"),
                        shape,
                    ))
                };
                add("weight", shape);
                if has_bias(ours) {
                    add("bias", [1, shape[0]]);
                }
            }
        }
        tensors.extend((self.rope_kind() == "llama3").then(|| self.rope_factors()));
        tensors
    }

    /// Llama 3 slows its slow rotations by a factor, leaves the quick ones, and blends those between.
    fn rope_factors(&self) -> Tensor {
        let (low, high) =
            (self.rope_number("low_freq_factor", 1.0), self.rope_number("high_freq_factor", 4.0));
        let factor_of = |pair: u64| {
            let period =
                TAU * self.rope_number("rope_theta", 1e4).powf(2.0 * pair as f64 / self.head_size as f64);
            let turns = self.rope_number("original_max_position_embeddings", 8192.0) / period;
            let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
            (1.0 / (kept + (1.0 - kept) / self.rope_number("factor", 8.0))) as f32
        };
        let origin = Origin::Computed((0..self.head_size / 2).map(factor_of).collect());
        Tensor { name: "rope_freqs.weight".into(), origin, shape: [1, self.head_size / 2] }
    }
}
