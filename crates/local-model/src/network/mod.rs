//! The transformer: from tokens to the scores of the next ones.

mod attention;
mod matrix;
mod memory;

use std::sync::atomic::{AtomicBool, Ordering};

use candle_core::Device;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use matrix::Matrix;
pub(crate) use memory::Sequence;

use crate::kernel::Kernel;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub(crate) layers: usize,
    pub(crate) width: usize,
    pub(crate) inner: usize,
    pub(crate) heads: usize,
    pub(crate) key_heads: usize,
    pub(crate) head_size: usize,
    pub(crate) vocabulary: usize,
    pub(crate) window: usize,
    pub(crate) epsilon: f32,
    pub(crate) rope_base: f64,
    /// A head's dimensions turn in neighbouring pairs, as in a Llama GGUF, and not by halves.
    pub(crate) rope_in_pairs: bool,
}

pub(crate) struct Layer {
    pub(crate) attention_norm: Vec<f32>,
    /// Queries, keys and values, one below the other.
    pub(crate) attention_in: Matrix,
    /// Empty for Llama.
    pub(crate) attention_bias: Vec<f32>,
    pub(crate) attention_out: Matrix,
    pub(crate) feed_norm: Vec<f32>,
    /// The gate above the value.
    pub(crate) feed_in: Matrix,
    pub(crate) feed_out: Matrix,
}

pub(crate) struct Network {
    pub(crate) shape: Shape,
    pub(crate) embedding: Matrix,
    pub(crate) layers: Vec<Layer>,
    pub(crate) final_norm: Vec<f32>,
    pub(crate) output: Matrix,
    pub(crate) kernel: Kernel,
}

/// Tokens to add to one sequence, and for how many of the last the scores are wanted.
pub(crate) struct Feed<'a> {
    pub(crate) sequence: &'a mut Sequence,
    pub(crate) tokens: &'a [u32],
    pub(crate) scored: usize,
}

#[derive(Debug)]
pub(crate) enum Halt {
    Cancelled,
    Device(candle_core::Error),
}

impl Network {
    /// Moves the matrix products to a GPU.
    pub(crate) fn accelerate(&mut self, device: &Device) -> candle_core::Result<()> {
        let layers = self.layers.iter_mut().flat_map(|layer| {
            [&mut layer.attention_in, &mut layer.attention_out, &mut layer.feed_in, &mut layer.feed_out]
        });
        layers.chain([&mut self.output]).try_for_each(|matrix| matrix.accelerate(device))
    }

    /// One pass over the weights for all feeds. Gives the wanted scores in order, `vocabulary` each.
    /// If it halts, no sequence has grown.
    pub(crate) fn forward(&self, feeds: &mut [Feed<'_>], cancelled: &AtomicBool) -> Result<Vec<f32>, Halt> {
        let Shape { width, inner, .. } = self.shape;
        let times = |matrix: &Matrix, inputs: &[f32]| matrix.times(inputs, self.kernel).map_err(Halt::Device);
        let mut stream: Vec<f32> = feeds
            .iter()
            .flat_map(|feed| feed.tokens)
            .flat_map(|&token| self.embedding.row(token as usize))
            .collect();
        let attention = attention::Attention::new(&self.shape, self.kernel, feeds);
        for (number, layer) in self.layers.iter().enumerate() {
            if cancelled.load(Ordering::Relaxed) {
                return Err(Halt::Cancelled);
            }
            let mut projected = times(&layer.attention_in, &self.normalised(&stream, &layer.attention_norm))?;
            projected.chunks_mut(layer.attention_in.rows()).for_each(|row| add(row, &layer.attention_bias));
            add(&mut stream, &times(&layer.attention_out, &attention.attend(number, &mut projected, feeds))?);
            let widened = times(&layer.feed_in, &self.normalised(&stream, &layer.feed_norm))?;
            let mut gated = vec![0.0; widened.len() / 2];
            gated.par_chunks_mut(inner).zip(widened.par_chunks(2 * inner)).for_each(|(gated, row)| {
                self.kernel.vectorised(
                    #[inline(always)]
                    || gate(gated, row),
                );
            });
            add(&mut stream, &times(&layer.feed_out, &gated)?);
        }
        let (mut wanted, mut end) = (Vec::new(), 0);
        for feed in feeds.iter() {
            end += feed.tokens.len() * width;
            wanted.extend_from_slice(&stream[end - feed.scored * width..end]);
        }
        let scores = times(&self.output, &self.normalised(&wanted, &self.final_norm))?;
        feeds.iter_mut().for_each(|feed| feed.sequence.tokens.extend(feed.tokens));
        Ok(scores)
    }

    fn normalised(&self, stream: &[f32], weights: &[f32]) -> Vec<f32> {
        let mut normalised = Vec::with_capacity(stream.len());
        for row in stream.chunks(weights.len()) {
            let scale = (row.iter().map(|value| value * value).sum::<f32>() / row.len() as f32
                + self.shape.epsilon)
                .sqrt()
                .recip();
            normalised.extend(row.iter().zip(weights).map(|(value, weight)| value * scale * weight));
        }
        normalised
    }
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

#[inline(always)]
fn gate(gated: &mut [f32], row: &[f32]) {
    let (gates, values) = row.split_at(gated.len());
    for ((gated, gate), value) in gated.iter_mut().zip(gates).zip(values) {
        *gated = gate / (1.0 + exp(-gate)) * value;
    }
}

/// Within 4 parts in a million, and unlike the standard one it vectorises.
#[inline(always)]
fn exp(x: f32) -> f32 {
    const SHIFT: f32 = 12_582_912.0;
    let x = x.clamp(-87.0, 87.0);
    let shifted = x * std::f32::consts::LOG2_E + SHIFT;
    let rest = x - (shifted - SHIFT) * std::f32::consts::LN_2;
    let series = [120.0, 24.0, 6.0, 2.0, 1.0, 1.0]
        .iter()
        .fold(1.0 / 720.0, |sum, factorial| sum * rest + 1.0 / factorial);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}
