//! The keys and values of a sequence's tokens, in pages that are added as needed and shared between copies.

use std::sync::Arc;

use super::Shape;
use crate::kernel::SPAN;

/// Tokens in a page.
pub(super) const PAGE: usize = SPAN;

/// One head's share of a page. 16 bits with a scale for each token keep more than a half float does.
#[derive(Clone)]
pub(super) struct Head {
    /// By dimension, then token, so that the scores of a page are summed side by side.
    pub(super) keys: Vec<[i16; PAGE]>,
    /// By span of dimensions, then token.
    pub(super) values: Vec<[[i16; SPAN]; PAGE]>,
    pub(super) key_scales: [f32; PAGE],
    pub(super) value_scales: [f32; PAGE],
}

/// Cloning is cheap: a page is copied only when one of its holders writes to it.
#[derive(Clone, Default)]
pub(crate) struct Sequence {
    pub(crate) tokens: Vec<u32>,
    /// Each holds the heads of all layers.
    pages: Vec<Arc<Vec<Head>>>,
}

impl Sequence {
    pub(crate) fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.pages.truncate(self.tokens.len().div_ceil(PAGE));
    }

    /// `head` counts through the layers.
    pub(super) fn pages(&self, head: usize) -> impl Iterator<Item = &Head> + Clone {
        self.pages.iter().map(move |page| &page[head])
    }

    pub(super) fn store(&mut self, shape: &Shape, head: usize, position: usize, key: &[f32], value: &[f32]) {
        if self.pages.len() <= position / PAGE {
            let size = shape.head_size;
            let blank = Head {
                keys: vec![[0; PAGE]; size],
                values: vec![[[0; SPAN]; PAGE]; size / SPAN],
                key_scales: [0.0; PAGE],
                value_scales: [0.0; PAGE],
            };
            self.pages.push(Arc::new(vec![blank; shape.layers * shape.key_heads]));
        }
        let (head, slot) = (&mut Arc::make_mut(&mut self.pages[position / PAGE])[head], position % PAGE);
        head.key_scales[slot] = round_into(key, head.keys.iter_mut().map(|dimension| &mut dimension[slot]));
        head.value_scales[slot] = round_into(value, head.values.iter_mut().flat_map(|span| &mut span[slot]));
    }
}

fn round_into<'a>(values: &[f32], codes: impl Iterator<Item = &'a mut i16>) -> f32 {
    let scale = values.iter().fold(f32::MIN_POSITIVE * 65_536.0, |largest, value| value.abs().max(largest))
        / f32::from(i16::MAX);
    let inverse = scale.recip();
    codes.zip(values).for_each(|(code, value)| *code = (value * inverse + 0.5_f32.copysign(*value)) as i16);
    scale
}
