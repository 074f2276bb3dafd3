//! A matrix of weights in the mapped file, and its product with a batch of inputs.

use std::ops::Range;
use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Module, Tensor};
use memmap2::Mmap;
use rayon::prelude::*;

use crate::kernel::{Block, Input, Kernel, LANES, SPAN, quantise_input};

/// Tiles that one thread takes at least, so that its reading runs straight.
const RUN: usize = 8;

pub(crate) struct Matrix {
    file: Arc<Mmap>,
    bytes: Range<usize>,
    rows: usize,
    columns: usize,
    on_device: Option<(QMatMul, Device)>,
}

impl Matrix {
    /// `None` unless `bytes` are in the file, and hold a whole number of planes of this size.
    pub(crate) fn new(file: Arc<Mmap>, bytes: Range<usize>, rows: usize, columns: usize) -> Option<Self> {
        let blocks = bytemuck::try_cast_slice::<u8, Block>(file.get(bytes.clone())?).ok()?.len();
        (blocks > 0 && blocks.is_multiple_of(rows.div_ceil(LANES) * columns / SPAN)).then_some(Self {
            file,
            bytes,
            rows,
            columns,
            on_device: None,
        })
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    /// All blocks, and how many of them make a tile with all its planes.
    fn blocks(&self) -> (&[Block], usize) {
        let blocks: &[Block] = bytemuck::cast_slice(&self.file[self.bytes.clone()]);
        (blocks, blocks.len() / self.rows.div_ceil(LANES))
    }

    pub(crate) fn row(&self, row: usize) -> Vec<f32> {
        let ((blocks, tile), mut weights) = (self.blocks(), vec![0.0; self.columns]);
        for plane in blocks[row / LANES * tile..][..tile].chunks(self.columns / SPAN) {
            weights
                .chunks_mut(SPAN)
                .zip(plane)
                .for_each(|(weights, block)| super::add(weights, &block.weights(row % LANES)));
        }
        weights
    }

    pub(super) fn accelerate(&mut self, device: &Device) -> candle_core::Result<()> {
        let weights: Vec<f32> = (0..self.rows).into_par_iter().flat_map_iter(|row| self.row(row)).collect();
        let weights = Tensor::from_vec(weights, (self.rows, self.columns), &Device::Cpu)?;
        self.on_device = Some((
            QMatMul::from_qtensor(QTensor::quantize_onto(&weights, GgmlDType::Q8_0, device)?)?,
            device.clone(),
        ));
        Ok(())
    }

    /// `inputs` lie one after the other, and so do their products.
    pub(super) fn times(&self, inputs: &[f32], kernel: Kernel) -> candle_core::Result<Vec<f32>> {
        let count = inputs.len() / self.columns;
        match &self.on_device {
            _ if count == 0 => Ok(Vec::new()),
            Some((matrix, device)) => matrix
                .forward(&Tensor::from_slice(inputs, (count, self.columns), device)?)?
                .flatten_all()?
                .to_vec1(),
            None => Ok(self.times_here(inputs, count, kernel)),
        }
    }

    fn times_here(&self, inputs: &[f32], count: usize, kernel: Kernel) -> Vec<f32> {
        let mut rounded: Vec<Input> = Vec::with_capacity(inputs.len() / SPAN);
        kernel.vectorised(
            #[inline(always)]
            || {
                for values in inputs.as_chunks().0 {
                    rounded.push(quantise_input(values));
                }
            },
        );
        let (blocks, tile) = self.blocks();
        let mut by_tile = vec![[0.0; LANES]; self.rows.div_ceil(LANES) * count];
        by_tile
            .par_chunks_mut(count)
            .zip(blocks.par_chunks(tile))
            .with_min_len(RUN)
            .with_max_len(4 * RUN)
            .for_each(|(sums, planes)| {
                planes.chunks(self.columns / SPAN).for_each(|plane| kernel.multiply(plane, &rounded, sums));
            });
        let mut products = vec![0.0; count * self.rows];
        products.par_chunks_mut(self.rows).enumerate().for_each(|(input, product)| {
            let sums = by_tile[input..].iter().step_by(count);
            product
                .chunks_mut(LANES)
                .zip(sums)
                .for_each(|(product, sums)| product.copy_from_slice(&sums[..product.len()]));
        });
        products
    }
}
