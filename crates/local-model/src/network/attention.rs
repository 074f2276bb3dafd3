//! Causal attention with rotary positions.

use rayon::prelude::*;

use super::memory::{Head, PAGE};
use super::{Feed, Shape, exp};
use crate::kernel::Kernel;

/// One token of a batch.
struct Row {
    feed: usize,
    position: usize,
    /// The sine and cosine of each pair of dimensions.
    turns: Vec<(f32, f32)>,
}

pub(super) struct Attention<'a> {
    shape: &'a Shape,
    kernel: Kernel,
    rows: Vec<Row>,
}

impl<'a> Attention<'a> {
    pub(super) fn new(shape: &'a Shape, kernel: Kernel, feeds: &[Feed<'_>]) -> Self {
        let speeds: Vec<f64> = (0..shape.head_size / 2)
            .map(|pair| shape.rope_base.powf(-2.0 * pair as f64 / shape.head_size as f64))
            .collect();
        let places = feeds.iter().enumerate().flat_map(|(number, feed)| {
            (feed.sequence.tokens.len()..).take(feed.tokens.len()).map(move |position| (number, position))
        });
        let rows = places.map(|(feed, position)| {
            let turns = speeds.iter().map(|speed| (speed * position as f64).sin_cos());
            Row { feed, position, turns: turns.map(|(sine, cosine)| (sine as f32, cosine as f32)).collect() }
        });
        Self { shape, kernel, rows: rows.collect() }
    }

    /// Stores each row's keys and values, and gives what its queries find.
    pub(super) fn attend(&self, layer: usize, projected: &mut [f32], feeds: &mut [Feed<'_>]) -> Vec<f32> {
        let Shape { heads, key_heads, head_size: size, .. } = *self.shape;
        let stride = (heads + 2 * key_heads) * size;
        for (row, projected) in self.rows.iter().zip(projected.chunks_mut(stride)) {
            projected.chunks_mut(size).take(heads + key_heads).for_each(|head| self.rotate(head, row));
            let (keys, values) = projected[heads * size..].split_at(key_heads * size);
            for (head, (key, value)) in keys.chunks(size).zip(values.chunks(size)).enumerate() {
                feeds[row.feed].sequence.store(
                    self.shape,
                    layer * key_heads + head,
                    row.position,
                    key,
                    value,
                );
            }
        }
        // Head by head, so that one head's keys stay in the processor's cache for all rows.
        let mut by_head = vec![0.0; heads * self.rows.len() * size];
        by_head.par_chunks_mut(self.rows.len() * size).enumerate().for_each_init(
            Vec::new,
            |scores, (head, found)| {
                for ((row, projected), found) in
                    self.rows.iter().zip(projected.chunks(stride)).zip(found.chunks_mut(size))
                {
                    let pages =
                        feeds[row.feed].sequence.pages(layer * key_heads + head / (heads / key_heads));
                    self.kernel.vectorised(
                        #[inline(always)]
                        || {
                            look_up(
                                self.kernel,
                                &projected[head * size..][..size],
                                pages,
                                row.position + 1,
                                scores,
                                found,
                            )
                        },
                    );
                }
            },
        );
        let places = (0..self.rows.len())
            .flat_map(|row| (0..heads).map(move |head| (head * self.rows.len() + row) * size));
        places.map(|at| &by_head[at..at + size]).collect::<Vec<_>>().concat()
    }

    fn rotate(&self, head: &mut [f32], row: &Row) {
        for (pair, (sine, cosine)) in row.turns.iter().enumerate() {
            let (first, second) = if self.shape.rope_in_pairs {
                (2 * pair, 2 * pair + 1)
            } else {
                (pair, pair + row.turns.len())
            };
            (head[first], head[second]) =
                (head[first] * cosine - head[second] * sine, head[first] * sine + head[second] * cosine);
        }
    }
}

/// The values of the first `length` tokens, weighted by how well their keys match the query.
#[inline(always)]
fn look_up<'a>(
    kernel: Kernel,
    query: &[f32],
    pages: impl Iterator<Item = &'a Head> + Clone,
    length: usize,
    scores: &mut Vec<[f32; PAGE]>,
    found: &mut [f32],
) {
    scores.clear();
    let damping = (query.len() as f32).sqrt().recip();
    for page in pages.clone().take(length.div_ceil(PAGE)) {
        let mut dots = [0.0; PAGE];
        kernel.weigh(query, &page.keys, &mut dots);
        for (dot, scale) in dots.iter_mut().zip(&page.key_scales) {
            *dot *= scale * damping;
        }
        scores.push(dots);
    }
    let share = exponentiate(scores, length).recip();
    for (page, weights) in pages.zip(scores) {
        for (weight, scale) in weights.iter_mut().zip(&page.value_scales) {
            *weight *= scale * share;
        }
        for (values, found) in page.values.iter().zip(found.as_chunks_mut().0) {
            kernel.weigh(weights, values, found);
        }
    }
}

/// Turns scores into weights, with none past `length`, and gives their sum.
#[inline(always)]
fn exponentiate(scores: &mut [[f32; PAGE]], length: usize) -> f32 {
    scores.as_flattened_mut()[length..].fill(f32::NEG_INFINITY);
    let (mut peaks, mut totals) = ([f32::NEG_INFINITY; PAGE], [0.0; PAGE]);
    for page in scores.iter() {
        for (peak, &score) in peaks.iter_mut().zip(page) {
            *peak = if score > *peak { score } else { *peak };
        }
    }
    let peak = peaks.into_iter().fold(f32::NEG_INFINITY, f32::max);
    for page in scores.iter_mut() {
        for slot in 0..PAGE {
            // Weights this small would make the products subnormal, which is slow.
            let (gap, weight) = (page[slot] - peak, exp(page[slot] - peak));
            page[slot] = if gap < -30.0 { 0.0 } else { weight };
            totals[slot] += page[slot];
        }
    }
    totals.iter().sum()
}
