//! Products of 4-bit weights and 8-bit inputs, with the vector instructions that this processor has.
//!
//! Sixteen rows lie side by side, so one instruction advances sixteen sums and none has to be folded at the end.
//! Each input is computed alone and in one order, so its result does not depend on what it is batched with.

mod quantise;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, Zeroable};
use half::f16;

pub(crate) use quantise::{quantise_input, quantise_tile};

/// Rows in a tile.
pub(crate) const LANES: usize = 16;
/// Columns that share a scale.
pub(crate) const SPAN: usize = 32;

pub(crate) type Lanes = [f32; LANES];

/// 16 rows by 32 columns. A weight is `scale * code + minimum`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Block {
    scales: [f16; LANES],
    minima: [f16; LANES],
    /// `codes[g][row][i]` holds column `8g + i` in its low half, and column `8g + 4 + i` in its high half.
    codes: [[[u8; 4]; LANES]; SPAN / 8],
}

/// 32 columns of one input.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Input {
    codes: [[i8; 4]; SPAN / 4],
    scale: f32,
    sum: f32,
}

impl Block {
    fn code(&self, row: usize, column: usize) -> u8 {
        self.codes[column / 8][row][column % 4] >> (column & 4) & 15
    }

    pub(crate) fn weights(&self, row: usize) -> [f32; SPAN] {
        let (scale, minimum) = (self.scales[row].to_f32(), self.minima[row].to_f32());
        std::array::from_fn(|column| scale * f32::from(self.code(row, column)) + minimum)
    }
}

/// A set of instructions that the processor is known to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Kernel(Level);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Vnni,
}

impl Kernel {
    /// The slowest first.
    fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let vector = [
            x86::has_avx2().then_some(Level::Avx2),
            x86::has_avx512().then_some(Level::Avx512),
            x86::has_vnni().then_some(Level::Vnni),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let vector = [];
        [Level::Portable]
            .into_iter()
            .chain(vector.into_iter().flat_map(|level: Option<Level>| level))
            .map(Self)
            .collect()
    }

    pub(crate) fn best() -> Self {
        Self::available().pop().unwrap_or(Self(Level::Portable))
    }

    /// Adds the product of one tile and each input to that input's `sums`. Each input is as long as the tile.
    pub(crate) fn multiply(self, tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
        assert_eq!(inputs.len(), tile.len() * sums.len());
        match self.0 {
            Level::Portable => portable(tile, inputs, sums),
            // SAFETY: a `Kernel` of this level is made only once its instructions have been detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::multiply_avx2(tile, inputs, sums) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::multiply_avx512(tile, inputs, sums) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Vnni => unsafe { x86::multiply_vnni(tile, inputs, sums) },
        }
    }

    /// Adds each row times its factor to `sums`. There is an even number of them.
    #[inline(always)]
    pub(crate) fn weigh(self, factors: &[f32], rows: &[[i16; SPAN]], sums: &mut [f32; SPAN]) {
        match self.0 {
            Level::Portable => factors.iter().zip(rows).for_each(|(factor, row)| {
                sums.iter_mut().zip(row).for_each(|(sum, &code)| *sum += factor * f32::from(code));
            }),
            // SAFETY: a `Kernel` of these levels is made only once AVX2 and FMA have been detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 | Level::Vnni => unsafe { x86::weigh_avx2(factors, rows, sums) },
        }
    }

    /// Runs plain code compiled for this kernel's instructions, as far as it is inlined.
    #[inline(always)]
    pub(crate) fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Level::Portable => work(),
            // SAFETY: a `Kernel` of this level is made only once its instructions have been detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::with_avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 | Level::Vnni => unsafe { x86::with_avx512(work) },
        }
    }
}

/// Written so that a compiler can vectorise it. No sum leaves 16 bits: 8 × 15 × 127 is 15,240.
fn portable(tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
    for (column, block) in tile.iter().enumerate() {
        let (scales, minima) = (block.scales.map(f16::to_f32), block.minima.map(f16::to_f32));
        for (input, sums) in inputs[column..].iter().step_by(tile.len()).zip(&mut *sums) {
            let mut products = [0_i16; 4 * LANES];
            for (codes, pair) in block.codes.iter().zip(input.codes.as_chunks::<2>().0) {
                let [low, high] = pair.map(|four| [four.map(i16::from); LANES]);
                let factors = low.as_flattened().iter().zip(high.as_flattened());
                for ((product, &code), (low, high)) in
                    products.iter_mut().zip(codes.as_flattened()).zip(factors)
                {
                    *product += i16::from(code & 15) * low + i16::from(code >> 4) * high;
                }
            }
            for (row, four) in products.as_chunks::<4>().0.iter().enumerate() {
                let dot: i32 = four.iter().map(|&product| i32::from(product)).sum();
                sums[row] += dot as f32 * (scales[row] * input.scale) + minima[row] * input.sum;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(count: usize, seed: u64) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| random.f32() + random.f32() + random.f32() - 1.5).collect()
    }

    #[test]
    fn every_kernel_agrees_with_plain_arithmetic_at_every_batch_size() {
        let columns = 3 * SPAN;
        let (weights, tile) = (noise(LANES * columns, 1), &mut [Block::zeroed(); 6]);
        quantise_tile(&weights, tile, Kernel::best());
        for (kernel, count) in
            Kernel::available().into_iter().flat_map(|kernel| (1..20).map(move |count| (kernel, count)))
        {
            let values = noise(count * columns, 2);
            let inputs: Vec<Input> = values.as_chunks().0.iter().map(quantise_input).collect();
            let mut sums = vec![[0.0; LANES]; count];
            tile.chunks(3).for_each(|plane| kernel.multiply(plane, &inputs, &mut sums));
            for (sums, input) in sums.iter().zip(values.chunks(columns)) {
                for (sum, row) in sums.iter().zip(weights.chunks(columns)) {
                    let exact: f32 = row.iter().zip(input).map(|(weight, value)| weight * value).sum();
                    assert!((sum - exact).abs() < 0.07, "{kernel:?} with {count}: {sum} against {exact}");
                }
            }
        }
    }

    #[test]
    fn every_kernel_weighs_rows_alike() {
        let rows: [[i16; SPAN]; 4] =
            std::array::from_fn(|row| std::array::from_fn(|at| at as i16 - 9 * row as i16));
        for kernel in Kernel::available() {
            let mut sums = [1.0; SPAN];
            kernel.weigh(&[1.0, 2.0, -4.0, 0.5], &rows, &mut sums);
            assert_eq!(sums, std::array::from_fn(|at| 41.5 - 0.5 * at as f32), "{kernel:?}");
        }
    }

    #[test]
    fn weights_that_already_have_four_bits_are_kept() {
        let weights: Vec<f32> =
            (0..LANES * SPAN).map(|at| (at * 11 % (at / SPAN + 1)) as f32 * 0.25 - 1.0).collect();
        let mut tile = [Block::zeroed()];
        quantise_tile(&weights, &mut tile, Kernel::best());
        let kept: Vec<f32> = (0..LANES).flat_map(|row| tile[0].weights(row)).collect();
        assert!(kept.iter().zip(&weights).all(|(kept, weight)| (kept - weight).abs() < 0.003));
    }
}
