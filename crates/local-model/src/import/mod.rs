//! Reading a model as it is published.

mod gguf;
mod safetensors;

use std::path::Path;

use candle_core::Tensor;

use crate::LoadError;
use crate::chat::Template;
use crate::kernel::SPAN;
use crate::network::Shape;

pub(crate) use safetensors::{CONFIG_FILES, INDEX, OPTIONAL_FILES, WEIGHTS, shards};

const ARCHITECTURES: &[&str] = &["llama", "qwen2"];
/// Far over any real model's, and far below what would overflow a product of two.
const LARGEST_SIZE: usize = 1 << 24;

pub(crate) struct Published {
    pub(crate) shape: Shape,
    pub(crate) template: Template,
    /// As in `tokenizer.json`.
    pub(crate) tokenizer: String,
    pub(crate) weights: Box<dyn Weights>,
}

/// Tensors by their names in transformers.
pub(crate) trait Weights {
    fn has(&self, name: &str) -> bool;

    fn read(&mut self, name: &str) -> Result<Tensor, LoadError>;

    /// Whether its publisher gave it more than 4 bits and fewer than 16, which is then respected.
    fn is_fine(&self, _name: &str) -> bool {
        false
    }
}

pub(crate) fn open(path: &Path) -> Result<Published, LoadError> {
    let published = if path.is_dir() { safetensors::open(path) } else { gguf::open(path) }?;
    let Shape { layers, width, inner, heads, key_heads, head_size, vocabulary, window, .. } = published.shape;
    let in_range = [layers, width, inner, heads, key_heads, head_size, vocabulary, window]
        .iter()
        .all(|size| (1..LARGEST_SIZE).contains(size));
    if !in_range
        || [width, inner, head_size].iter().any(|size| !size.is_multiple_of(SPAN))
        || !heads.is_multiple_of(key_heads)
    {
        return Err(LoadError::unfit("its sizes are missing, or no multiples of 32"));
    }
    if published.template.source.is_empty() {
        return Err(LoadError::unfit("it has no chat template"));
    }
    Ok(published)
}

fn check_architecture(name: &str, stretches_positions: bool) -> Result<(), LoadError> {
    match ARCHITECTURES.contains(&name) {
        false => Err(LoadError::unfit(format!("its architecture is `{name}`"))),
        true if stretches_positions => {
            Err(LoadError::unfit("it scales its rotary positions, as Llama 3.1 and later do"))
        }
        true => Ok(()),
    }
}
