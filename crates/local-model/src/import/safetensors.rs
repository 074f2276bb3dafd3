//! A folder as transformers saves it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use candle_core::safetensors::MmapedSafetensors;
use candle_core::{Device, Tensor};
use serde_json::Value;

use super::{Published, Weights, check_architecture};
use crate::LoadError;
use crate::chat::Template;
use crate::network::Shape;

pub(crate) const CONFIG_FILES: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
pub(crate) const OPTIONAL_FILES: [&str; 2] = ["chat_template.jinja", INDEX];
pub(crate) const INDEX: &str = "model.safetensors.index.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";

fn text(folder: &Path, name: &str) -> Result<String, LoadError> {
    let text = fs::read_to_string(folder.join(name))
        .map_err(|error| LoadError::unfit(format!("{}: {error}", folder.join(name).display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn json(folder: &Path, name: &str) -> Result<Value, LoadError> {
    serde_json::from_str(&text(folder, name)?).map_err(|error| LoadError::unfit(format!("{name}: {error}")))
}

/// The files that hold the weights.
pub(crate) fn shards(folder: &Path) -> Result<BTreeSet<String>, LoadError> {
    if !folder.join(INDEX).exists() {
        return Ok([WEIGHTS.to_owned()].into());
    }
    let index = json(folder, INDEX)?;
    let names = index["weight_map"].as_object().into_iter().flatten().filter_map(|(_, file)| file.as_str());
    names
        .map(|name| {
            if name.contains(['/', '\\']) {
                Err(LoadError::unfit(format!("{INDEX} names a file outside its folder")))
            } else {
                Ok(name.to_owned())
            }
        })
        .collect()
}

pub(super) fn open(folder: &Path) -> Result<Published, LoadError> {
    let [config, tokenizer, settings] = CONFIG_FILES;
    let (config, settings) = (json(folder, config)?, json(folder, settings)?);
    let rope =
        [&config["rope_scaling"], &config["rope_parameters"]].into_iter().find(|rope| rope.is_object());
    check_architecture(
        config["model_type"].as_str().unwrap_or("unknown"),
        rope.is_some_and(|rope| rope["rope_type"] != "default"),
    )?;
    let size = |name: &str| config[name].as_u64().map(|size| size as usize);
    let (width, heads) = (size("hidden_size").unwrap_or(0), size("num_attention_heads").unwrap_or(0));
    let shape = Shape {
        layers: size("num_hidden_layers").unwrap_or(0),
        width,
        inner: size("intermediate_size").unwrap_or(0),
        heads,
        key_heads: size("num_key_value_heads").unwrap_or(heads),
        head_size: size("head_dim").or(width.checked_div(heads)).unwrap_or(0),
        vocabulary: size("vocab_size").unwrap_or(0),
        window: size("max_position_embeddings").unwrap_or(0),
        epsilon: config["rms_norm_eps"].as_f64().unwrap_or(1e-6) as f32,
        rope_base: config["rope_theta"]
            .as_f64()
            .or(config["rope_parameters"]["rope_theta"].as_f64())
            .unwrap_or(1e4),
        rope_in_pairs: false,
    };
    let word = |value: &Value| value.as_str().or(value["content"].as_str()).unwrap_or_default().to_owned();
    let source = text(folder, OPTIONAL_FILES[0]).unwrap_or_else(|_| word(&settings["chat_template"]));
    let template =
        Template { source, bos_token: word(&settings["bos_token"]), eos_token: word(&settings["eos_token"]) };
    let files: Vec<_> = shards(folder)?.iter().map(|name| folder.join(name)).collect();
    // SAFETY: the files are only read, and nothing else is expected to write a model while it is converted.
    let weights = unsafe { MmapedSafetensors::multi(&files) }?;
    Ok(Published { shape, template, tokenizer: text(folder, tokenizer)?, weights: Box::new(weights) })
}

impl Weights for MmapedSafetensors {
    fn has(&self, name: &str) -> bool {
        self.get(name).is_ok()
    }

    fn read(&mut self, name: &str) -> Result<Tensor, LoadError> {
        Ok(self.load(name, &Device::Cpu)?)
    }
}
