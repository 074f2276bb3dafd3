//! Reading a tensor's numbers, and storing them in fewer bits.

use half::{bf16, f16};
use llama_cpp_sys_2 as sys;
use rayon::prelude::*;
use safetensors::{Dtype, SafeTensors};

use super::family::{Origin, Tensor};
use crate::LoadError;

/// A model below this size suffers at 4 bits, and is small enough at 8.
const FOUR_BITS_FROM: u64 = 1_000_000_000;

/// One of ggml's ways to store a row of numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Format {
    pub(super) kind: sys::ggml_type,
    /// So many numbers take so many bytes.
    block: (u64, u64),
}

const F32: Format = Format { kind: sys::GGML_TYPE_F32, block: (1, 4) };
const F16: Format = Format { kind: sys::GGML_TYPE_F16, block: (1, 2) };
const Q8_0: Format = Format { kind: sys::GGML_TYPE_Q8_0, block: (32, 34) };
const Q6_K: Format = Format { kind: sys::GGML_TYPE_Q6_K, block: (256, 210) };
const Q4_K: Format = Format { kind: sys::GGML_TYPE_Q4_K, block: (256, 144) };
const Q4_0: Format = Format { kind: sys::GGML_TYPE_Q4_0, block: (32, 18) };
const NAMED: [(&str, Format); 5] =
    [("Q4_0", Q4_0), ("Q4_K", Q4_K), ("Q6_K", Q6_K), ("Q8_0", Q8_0), ("F16", F16)];

impl Format {
    /// For most of a model's tensors.
    pub(super) fn choose(quantisation: Option<&str>, parameters: u64) -> Result<Self, LoadError> {
        let Some(wanted) = quantisation else {
            return Ok(if parameters < FOUR_BITS_FROM { Q8_0 } else { Q4_K });
        };
        let named = NAMED.iter().find(|(name, _)| wanted.to_uppercase().starts_with(name));
        let names = NAMED.map(|(name, _)| name).join(", ");
        let mend = format!("name one of {names}, or a repository of GGUF files");
        let unknown = || LoadError::new(format!("safetensors cannot be converted to {wanted}"), mend);
        named.map(|(_, format)| *format).ok_or_else(unknown)
    }

    /// Every score passes through the output matrix, which the embedding often is too, so both keep more bits.
    pub(super) fn for_tensor(self, Tensor { name, shape: [rows, columns], .. }: &Tensor) -> Self {
        let is_four_bits = [Q4_0, Q4_K].contains(&self);
        let wanted = if is_four_bits && !name.starts_with("blk.") {
            [Q6_K, Q8_0]
        } else {
            [self, if is_four_bits { Q4_0 } else { Q8_0 }]
        };
        wanted.into_iter().find(|format| *rows > 1 && columns.is_multiple_of(format.block.0)).unwrap_or(F32)
    }

    pub(super) fn bytes(self, numbers: u64) -> u64 {
        numbers / self.block.0 * self.block.1
    }

    /// `columns` must be that of the tensor for which this format was chosen.
    pub(super) fn store(self, numbers: &[f32], columns: u64) -> Vec<u8> {
        let mut stored = vec![0; self.bytes(numbers.len() as u64) as usize];
        let rows = stored
            .par_chunks_exact_mut(self.bytes(columns) as usize)
            .zip(numbers.par_chunks_exact(columns as usize));
        rows.for_each(|(stored, row)| {
            let (from, to) = (row.as_ptr(), stored.as_mut_ptr().cast());
            // SAFETY: `row` is a whole number of blocks, `stored` has their size, and no format here needs a table of weights.
            unsafe { sys::ggml_quantize_chunk(self.kind, from, to, 0, 1, columns as i64, std::ptr::null()) };
        });
        stored
    }
}

pub(super) fn read(tensor: &Tensor, files: &[SafeTensors<'_>]) -> Result<Vec<f32>, LoadError> {
    match &tensor.origin {
        Origin::Computed(numbers) => Ok(numbers.clone()),
        Origin::Stored(name) => stored(name, tensor.shape, files),
        Origin::Interleaved(name, head_size) => {
            let numbers = stored(name, tensor.shape, files)?;
            let row = if tensor.shape[0] == 1 { 1 } else { tensor.shape[1] as usize };
            let halves = numbers.chunks(head_size * row).map(|head| head.split_at(head.len() / 2));
            let pairs = halves.flat_map(|(first, second)| first.chunks(row).zip(second.chunks(row)));
            Ok(pairs.flat_map(|(first, second)| [first, second]).collect::<Vec<_>>().concat())
        }
    }
}

fn stored(name: &str, [rows, columns]: [u64; 2], files: &[SafeTensors<'_>]) -> Result<Vec<f32>, LoadError> {
    let view = files.iter().find_map(|file| file.tensor(name).ok());
    let view = view.ok_or_else(|| LoadError::unfit(format!("it has no {name}")))?;
    let pairs = || view.data().as_chunks().0.iter().copied();
    let numbers: Vec<f32> = match view.dtype() {
        Dtype::BF16 => pairs().map(|bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::F16 => pairs().map(|bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::F32 => view.data().as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect(),
        other => return Err(LoadError::unfit(format!("{name} is stored as {other}"))),
    };
    match numbers.len() as u64 == rows * columns {
        true => Ok(numbers),
        false => Err(LoadError::unfit(format!("{name} does not have the size that its configuration gives"))),
    }
}
