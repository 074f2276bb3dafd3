//! Rounding weights to 4 bits, and inputs to 8.

use std::array::from_fn;

use half::f16;

use super::{Block, Input, Kernel, LANES, Lanes, SPAN};

/// Into how many steps a row's range is tried. Whole numbers find the grid of weights that were rounded before.
const STEPS: [f32; 22] = [
    15.0, 14.4, 14.7, 15.3, 15.6, 15.9, 16.2, 16.5, 14.0, 13.0, 12.0, 11.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0,
    4.0, 3.0, 2.0, 1.0,
];

#[inline(always)]
pub(crate) fn quantise_input(values: &[f32; SPAN]) -> Input {
    // The bits of a magnitude sort as it does, and integers can be compared in any order.
    let largest = f32::from_bits(values.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
    let (scale, inverse) = (largest / 127.0, if largest > 0.0 { 127.0 / largest } else { 0.0 });
    let codes: [i32; SPAN] = from_fn(|at| nearest(values[at] * inverse));
    Input {
        codes: bytemuck::cast(codes.map(|code| code as i8)),
        scale,
        sum: scale * codes.iter().sum::<i32>() as f32,
    }
}

/// Rounds by pushing the fraction off the end, which vectorises on every processor.
#[inline(always)]
fn nearest(value: f32) -> i32 {
    const SHIFT: f32 = 12_582_912.0;
    ((value + SHIFT).to_bits() as i32).wrapping_sub(SHIFT.to_bits() as i32)
}

/// `rows` are up to 16 rows. If `tile` has room for them more than once, each further plane holds what the
/// planes before it left out, which gives four more bits with the same kernel.
pub(crate) fn quantise_tile(rows: &[f32], tile: &mut [Block], kernel: Kernel) {
    let columns = rows.len() / LANES;
    for span in 0..columns / SPAN {
        let mut left: [Lanes; SPAN] =
            from_fn(|column| from_fn(|row| rows[row * columns + span * SPAN + column]));
        for block in tile[span..].iter_mut().step_by(columns / SPAN) {
            *block = kernel.vectorised(
                #[inline(always)]
                || rounded(&mut left),
            );
        }
    }
}

#[derive(Clone, Copy)]
struct Grid {
    scale: Lanes,
    minimum: Lanes,
}

impl Grid {
    #[inline(always)]
    fn codes(&self, weights: &[Lanes; SPAN]) -> [Lanes; SPAN] {
        let inverse = self.scale.map(|scale| if scale > 0.0 { 1.0 / scale } else { 0.0 });
        let mut codes = [[0.0; LANES]; SPAN];
        for (codes, weights) in codes.iter_mut().zip(weights) {
            for row in 0..LANES {
                codes[row] = nearest((weights[row] - self.minimum[row]) * inverse[row]).clamp(0, 15) as f32;
            }
        }
        codes
    }
}

/// Leaves the rounding error in `weights`.
#[inline(always)]
fn rounded(weights: &mut [Lanes; SPAN]) -> Block {
    let (mut least, mut most, mut energy) = (weights[0], weights[0], [0.0; LANES]);
    for column in weights.iter() {
        for row in 0..LANES {
            (least[row], most[row]) = (least[row].min(column[row]), most[row].max(column[row]));
            energy[row] += column[row] * column[row] / SPAN as f32;
        }
    }
    // Large weights matter more than their share.
    let importance: [Lanes; SPAN] =
        weights.map(|column| from_fn(|row| energy[row].sqrt() + column[row].abs()));
    let (mut best, mut errors) = (Grid { scale: [0.0; LANES], minimum: least }, [f32::INFINITY; LANES]);
    for steps in STEPS {
        let scale: Lanes = from_fn(|row| (most[row] - least[row]) / steps);
        let minimum = from_fn(|row| least[row] + scale[row] * (steps - 15.0).max(0.0) / 2.0);
        let (grid, error) = fitted(weights, &Grid { scale, minimum }.codes(weights), &importance);
        for row in (0..LANES).filter(|&row| grid.scale[row] > 0.0) {
            if error[row] < errors[row] {
                (errors[row], best.scale[row], best.minimum[row]) =
                    (error[row], grid.scale[row], grid.minimum[row]);
            }
        }
    }
    let (scales, minima) = (best.scale.map(f16::from_f32), best.minimum.map(f16::from_f32));
    let stored = Grid { scale: scales.map(f16::to_f32), minimum: minima.map(f16::to_f32) };
    let codes = stored.codes(weights);
    for (weights, codes) in weights.iter_mut().zip(&codes) {
        (0..LANES).for_each(|row| weights[row] -= stored.scale[row] * codes[row] + stored.minimum[row]);
    }
    let packed = |group: usize, row: usize, at: usize| {
        codes[8 * group + at][row] as u8 | (codes[8 * group + 4 + at][row] as u8) << 4
    };
    Block { scales, minima, codes: from_fn(|group| from_fn(|row| from_fn(|at| packed(group, row, at)))) }
}

/// The grid that fits these codes best by weighted least squares, and its error.
#[inline(always)]
fn fitted(weights: &[Lanes; SPAN], codes: &[Lanes; SPAN], importance: &[Lanes; SPAN]) -> (Grid, Lanes) {
    let [mut total, mut code, mut square, mut weight, mut product, mut error] = [[0.0_f32; LANES]; 6];
    for column in 0..SPAN {
        for row in 0..LANES {
            let (share, x, y) = (importance[column][row], codes[column][row], weights[column][row]);
            total[row] += share;
            code[row] += share * x;
            square[row] += share * x * x;
            weight[row] += share * y;
            product[row] += share * x * y;
        }
    }
    let scale: Lanes = from_fn(|row| {
        (total[row] * product[row] - code[row] * weight[row])
            / (total[row] * square[row] - code[row] * code[row])
    });
    let minimum: Lanes = from_fn(|row| (weight[row] - scale[row] * code[row]) / total[row]);
    for column in 0..SPAN {
        for row in 0..LANES {
            let miss = scale[row] * codes[column][row] + minimum[row] - weights[column][row];
            error[row] += importance[column][row] * miss * miss;
        }
    }
    (Grid { scale, minimum }, error)
}
