//! A model converted once into one file that is mapped as it lies.
//!
//! The file holds the tensors, each at a multiple of 64 bytes; then a JSON header; then the header's offset in 8 bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Zeroable;
use candle_core::DType;
use memmap2::Mmap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tokenizers::Tokenizer;

use crate::chat::{Chat, Template};
use crate::import::{self, Published, Weights};
use crate::kernel::{Block, Kernel, LANES, SPAN, quantise_tile};
use crate::network::{Layer, Matrix, Network, Shape};
use crate::{LoadError, LoadOptions, Step};

/// Part of a converted file's name, so that a change of layout converts anew.
const LAYOUT: u32 = 1;
/// A model below this size suffers at 4 bits, and is small enough at 8.
const FOUR_BITS_FROM: u64 = 1_000_000_000;
const EMBEDDING: &str = "model.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";
const FINAL_NORM: &str = "model.norm.weight";

#[derive(Serialize, Deserialize)]
struct Header {
    shape: Shape,
    template: Template,
    tokenizer: String,
    parameters: u64,
    /// By the name of their first source.
    tensors: BTreeMap<String, Range<usize>>,
}

pub(crate) struct Loaded {
    pub(crate) network: Network,
    pub(crate) chat: Chat,
    pub(crate) parameters: u64,
}

/// Published tensors, stacked into one. A vector has one column.
struct Part {
    sources: Vec<String>,
    rows: usize,
    columns: usize,
}

fn part(name: &str, rows: usize, columns: usize) -> Part {
    Part { sources: vec![name.to_owned()], rows, columns }
}

/// In the order of [`Layer`]'s fields.
fn layer_parts(shape: &Shape, layer: usize) -> [Part; 7] {
    let Shape { width, inner, heads, key_heads, head_size, .. } = *shape;
    let part = |names: &[&str], rows, columns| Part {
        sources: names.iter().map(|name| format!("model.layers.{layer}.{name}")).collect(),
        rows,
        columns,
    };
    let projected = (heads + 2 * key_heads) * head_size;
    [
        part(&["input_layernorm.weight"], width, 1),
        part(
            &["self_attn.q_proj.weight", "self_attn.k_proj.weight", "self_attn.v_proj.weight"],
            projected,
            width,
        ),
        part(&["self_attn.q_proj.bias", "self_attn.k_proj.bias", "self_attn.v_proj.bias"], projected, 1),
        part(&["self_attn.o_proj.weight"], width, heads * head_size),
        part(&["post_attention_layernorm.weight"], width, 1),
        part(&["mlp.gate_proj.weight", "mlp.up_proj.weight"], 2 * inner, width),
        part(&["mlp.down_proj.weight"], width, inner),
    ]
}

pub(crate) fn load(
    source: &Path,
    options: &LoadOptions,
    report: &mut dyn FnMut(Step<'_>),
) -> Result<Loaded, LoadError> {
    let path = options.cache.join(identity(source)? + ".divvy");
    if let Ok(loaded) = open(&path) {
        return Ok(loaded);
    }
    let published = import::open(source)?;
    fs::create_dir_all(&options.cache)?;
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    // Someone else may have converted it meanwhile.
    open(&path).or_else(|_| {
        // Under the lock one name will do, so what an interrupted conversion leaves is written over by the next.
        let unfinished = path.with_extension("incomplete");
        convert(published, &unfinished, report).inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        fs::rename(unfinished, &path)?;
        open(&path)
    })
}

/// Changes whenever one of the source's files does.
fn identity(source: &Path) -> Result<String, LoadError> {
    let mut files: Vec<_> = if source.is_dir() {
        fs::read_dir(source)?.flatten().map(|entry| entry.path()).collect()
    } else {
        vec![source.to_owned()]
    };
    files.sort();
    let stamps = files.iter().filter_map(|file| {
        Some((file.canonicalize().ok()?, file.metadata().ok().filter(fs::Metadata::is_file)?))
    });
    let stamps: Vec<_> =
        stamps.map(|(file, metadata)| (file, metadata.len(), metadata.modified().ok())).collect();
    Ok(blake3::hash(format!("{LAYOUT} {stamps:?}").as_bytes()).to_hex()[..24].to_owned())
}

fn convert(
    Published { shape, template, tokenizer, mut weights }: Published,
    path: &Path,
    report: &mut dyn FnMut(Step<'_>),
) -> Result<(), LoadError> {
    let outer = [
        part(EMBEDDING, shape.vocabulary, shape.width),
        part(OUTPUT, shape.vocabulary, shape.width),
        part(FINAL_NORM, shape.width, 1),
    ];
    let mut parts: Vec<Part> =
        outer.into_iter().chain((0..shape.layers).flat_map(|layer| layer_parts(&shape, layer))).collect();
    parts.retain(|part| {
        weights.has(&part.sources[0]) || !(part.sources[0] == OUTPUT || part.sources[0].ends_with("bias"))
    });
    let size = |part: &Part| (part.rows * part.columns) as u64;
    let (total, mut done, mut tensors) = (parts.iter().map(size).sum(), 0, BTreeMap::new());
    let mut file = BufWriter::new(File::create(path)?);
    for part in &parts {
        report(Step::Converting { done, total });
        // Every score passes through the output matrix, which the embedding often is too.
        let is_fine = total < FOUR_BITS_FROM
            || [EMBEDDING, OUTPUT].contains(&part.sources[0].as_str())
            || part.sources.iter().all(|name| weights.is_fine(name));
        let start = file.stream_position()? as usize;
        write_part(part, &mut *weights, if is_fine { 2 } else { 1 }, &mut file)?;
        tensors.insert(part.sources[0].clone(), start..file.stream_position()? as usize);
        done += size(part);
    }
    let offset = file.stream_position()?;
    serde_json::to_writer(&mut file, &Header { shape, template, tokenizer, parameters: total, tensors })
        .map_err(std::io::Error::from)?;
    file.write_all(&offset.to_le_bytes())?;
    file.into_inner().map_err(|error| error.into_error())?.sync_all()?;
    report(Step::Converting { done, total });
    Ok(())
}

/// All sizes are multiples of 32, so each part ends at a multiple of 64 bytes.
fn write_part(
    part: &Part,
    weights: &mut dyn Weights,
    planes: usize,
    file: &mut impl Write,
) -> Result<(), LoadError> {
    let mut values = Vec::new();
    for name in &part.sources {
        values.append(&mut weights.read(name)?.to_dtype(DType::F32)?.flatten_all()?.to_vec1::<f32>()?);
    }
    if values.len() != part.rows * part.columns {
        return Err(LoadError::unfit(format!(
            "{} does not have the size that its configuration gives",
            part.sources[0]
        )));
    }
    if part.columns == 1 {
        return Ok(file.write_all(bytemuck::cast_slice(&values))?);
    }
    values.resize(part.rows.next_multiple_of(LANES) * part.columns, 0.0);
    let (tile, kernel) = (planes * part.columns / SPAN, Kernel::best());
    let mut blocks = vec![Block::zeroed(); part.rows.div_ceil(LANES) * tile];
    blocks
        .par_chunks_mut(tile)
        .zip(values.par_chunks(LANES * part.columns))
        .for_each(|(tile, rows)| quantise_tile(rows, tile, kernel));
    Ok(file.write_all(bytemuck::cast_slice(&blocks))?)
}

fn open(path: &Path) -> Result<Loaded, LoadError> {
    // SAFETY: a converted file gets its name only when it is whole, and is never written again.
    let file = Arc::new(unsafe { Mmap::map(&File::open(path)?) }?);
    let damaged = || LoadError::new(format!("{} is damaged", path.display()), "delete it");
    let header = file.split_last_chunk().and_then(|(rest, offset)| {
        serde_json::from_slice::<Header>(rest.get(u64::from_le_bytes(*offset) as usize..)?).ok()
    });
    let header = header.ok_or_else(damaged)?;
    let chat = Chat::new(
        Tokenizer::from_bytes(&header.tokenizer).map_err(LoadError::unfit)?,
        header.template.clone(),
    )?;
    if chat.size() > header.shape.vocabulary {
        return Err(LoadError::unfit("its tokenizer has more tokens than its weights"));
    }
    Ok(Loaded { network: network(&header, &file).ok_or_else(damaged)?, chat, parameters: header.parameters })
}

fn network(Header { shape, tensors, .. }: &Header, file: &Arc<Mmap>) -> Option<Network> {
    let bytes = |part: &Part| tensors.get(&part.sources[0]).cloned();
    let matrix = |part: Part| Matrix::new(file.clone(), bytes(&part)?, part.rows, part.columns);
    let vector = |part: Part| {
        Some(bytemuck::try_cast_slice::<u8, f32>(file.get(bytes(&part)?)?).ok()?.to_vec())
            .filter(|vector| vector.len() == part.rows)
    };
    let layers = (0..shape.layers).map(|layer| {
        let [attention_norm, attention_in, attention_bias, attention_out, feed_norm, feed_in, feed_out] =
            layer_parts(shape, layer);
        Some(Layer {
            attention_norm: vector(attention_norm)?,
            attention_in: matrix(attention_in)?,
            attention_bias: vector(attention_bias).unwrap_or_default(),
            attention_out: matrix(attention_out)?,
            feed_norm: vector(feed_norm)?,
            feed_in: matrix(feed_in)?,
            feed_out: matrix(feed_out)?,
        })
    });
    let table = |name| matrix(part(name, shape.vocabulary, shape.width));
    Some(Network {
        shape: shape.clone(),
        embedding: table(EMBEDDING)?,
        layers: layers.collect::<Option<_>>()?,
        final_norm: vector(part(FINAL_NORM, shape.width, 1))?,
        output: table(OUTPUT).or_else(|| table(EMBEDDING))?,
        kernel: Kernel::best(),
    })
}
