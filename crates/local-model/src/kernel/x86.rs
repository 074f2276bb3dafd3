//! The product with AVX2, and with AVX-512 with or without VNNI.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Block, Input, Lanes, SPAN};

/// How many blocks ahead the weights are fetched. The processor's own fetching stops at each page's end.
const AHEAD: usize = 8;

pub(super) fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

pub(super) fn has_avx512() -> bool {
    has_avx2() && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")
}

pub(super) fn has_vnni() -> bool {
    has_avx512() && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw")]
pub(super) fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[target_feature(enable = "sse")]
fn fetch_ahead(block: &Block) {
    let ahead = std::ptr::from_ref(block).wrapping_add(AHEAD).cast::<i8>();
    (0..size_of::<Block>())
        .step_by(64)
        .for_each(|line| _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(line)));
}

/// Takes the inputs in groups that fit the registers.
macro_rules! in_groups {
    ($kernel:ident, $tile:ident, $inputs:ident, $sums:ident, $($size:literal)* ; $largest:literal) => {
        for (inputs, sums) in $inputs.chunks($largest * $tile.len()).zip($sums.chunks_mut($largest)) {
            match sums.len() {
                $($size => $kernel::<$size>($tile, inputs, sums),)*
                _ => $kernel::<$largest>($tile, inputs, sums),
            }
        }
    };
}

#[target_feature(enable = "avx2,fma,f16c,avx512f,avx512vnni")]
pub(super) fn multiply_vnni(tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
    in_groups!(vnni, tile, inputs, sums, 1 2 3 4 5 6 7; 8);
}

#[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw")]
pub(super) fn multiply_avx512(tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
    in_groups!(avx512, tile, inputs, sums, 1 2 3 4 5 6 7; 8);
}

#[target_feature(enable = "avx2,fma,f16c")]
pub(super) fn multiply_avx2(tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
    in_groups!(avx2, tile, inputs, sums, 1 2 3; 4);
}

/// Sixteen rows at a time. `$add` adds four products to each row's sum, and `$widen` gives those sums 32 bits.
macro_rules! sixteen_rows {
    ($name:ident, $features:literal, $add:expr, $widen:expr) => {
        #[target_feature(enable = $features)]
        fn $name<const N: usize>(tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
            let rows: [&[Input]; N] = std::array::from_fn(|row| &inputs[row * tile.len()..][..tile.len()]);
            let mut totals: [__m512; N] = std::array::from_fn(|row| cast(sums[row]));
            let (nibbles, add, widen) = (_mm512_set1_epi8(15), $add, $widen);
            for (column, block) in tile.iter().enumerate() {
                fetch_ahead(block);
                let mut dots = [_mm512_setzero_si512(); N];
                for group in 0..4 {
                    let codes: __m512i = cast(block.codes[group]);
                    let low = _mm512_and_si512(codes, nibbles);
                    let high = _mm512_and_si512(_mm512_srli_epi32::<4>(codes), nibbles);
                    for row in 0..N {
                        let four = &rows[row][column].codes;
                        dots[row] = add(dots[row], low, _mm512_set1_epi32(cast(four[2 * group])));
                        dots[row] = add(dots[row], high, _mm512_set1_epi32(cast(four[2 * group + 1])));
                    }
                }
                let scales = _mm512_cvtph_ps(cast(block.scales));
                let minima = _mm512_cvtph_ps(cast(block.minima));
                for row in 0..N {
                    let Input { scale, sum, .. } = rows[row][column];
                    totals[row] = _mm512_fmadd_ps(
                        _mm512_cvtepi32_ps(widen(dots[row])),
                        _mm512_mul_ps(scales, _mm512_set1_ps(scale)),
                        _mm512_fmadd_ps(minima, _mm512_set1_ps(sum), totals[row]),
                    );
                }
            }
            sums.copy_from_slice(&totals.map(cast));
        }
    };
}

sixteen_rows!(
    vnni,
    "avx2,fma,f16c,avx512f,avx512vnni",
    |dots, codes, four| _mm512_dpbusd_epi32(dots, codes, four),
    |dots| dots
);
sixteen_rows!(
    avx512,
    "avx2,fma,f16c,avx512f,avx512bw",
    |dots, codes, four| _mm512_add_epi16(dots, _mm512_maddubs_epi16(codes, four)),
    |dots| _mm512_madd_epi16(dots, _mm512_set1_epi16(1))
);

/// Eight rows at a time. No sum leaves 16 bits: 16 × 15 × 127 is 30,480.
#[target_feature(enable = "avx2,fma,f16c")]
fn avx2<const N: usize>(tile: &[Block], inputs: &[Input], sums: &mut [Lanes]) {
    let rows: [&[Input]; N] = std::array::from_fn(|row| &inputs[row * tile.len()..][..tile.len()]);
    let mut totals: [[__m256; 2]; N] = std::array::from_fn(|row| cast(sums[row]));
    let (nibbles, ones) = (_mm256_set1_epi8(15), _mm256_set1_epi16(1));
    for (column, block) in tile.iter().enumerate() {
        fetch_ahead(block);
        let mut dots = [[_mm256_setzero_si256(); 2]; N];
        for group in 0..4 {
            let codes: [__m256i; 2] = cast(block.codes[group]);
            for (side, codes) in [codes, [_mm256_srli_epi32::<4>(codes[0]), _mm256_srli_epi32::<4>(codes[1])]]
                .into_iter()
                .enumerate()
            {
                let codes = [_mm256_and_si256(codes[0], nibbles), _mm256_and_si256(codes[1], nibbles)];
                for row in 0..N {
                    let four = _mm256_set1_epi32(cast(rows[row][column].codes[2 * group + side]));
                    for half in 0..2 {
                        dots[row][half] =
                            _mm256_add_epi16(dots[row][half], _mm256_maddubs_epi16(codes[half], four));
                    }
                }
            }
        }
        let [scales, minima]: [[__m128i; 2]; 2] = cast([block.scales, block.minima]);
        for half in 0..2 {
            let (scales, minima) = (_mm256_cvtph_ps(scales[half]), _mm256_cvtph_ps(minima[half]));
            for row in 0..N {
                let Input { scale, sum, .. } = rows[row][column];
                let dot = _mm256_cvtepi32_ps(_mm256_madd_epi16(dots[row][half], ones));
                let shifted = _mm256_fmadd_ps(minima, _mm256_set1_ps(sum), totals[row][half]);
                totals[row][half] =
                    _mm256_fmadd_ps(dot, _mm256_mul_ps(scales, _mm256_set1_ps(scale)), shifted);
            }
        }
    }
    sums.copy_from_slice(&totals.map(cast));
}

/// Two rows at a time, so that eight sums are under way. Wider registers are no faster at this.
#[target_feature(enable = "avx2,fma")]
pub(super) fn weigh_avx2(factors: &[f32], rows: &[[i16; SPAN]], sums: &mut [f32; SPAN]) {
    let mut totals: [[__m256; 4]; 2] = [cast(*sums), [_mm256_setzero_ps(); 4]];
    for (factors, rows) in factors.as_chunks::<2>().0.iter().zip(rows.as_chunks::<2>().0) {
        for side in 0..2 {
            let (factor, codes) = (_mm256_set1_ps(factors[side]), cast::<_, [__m128i; 4]>(rows[side]));
            for (total, codes) in totals[side].iter_mut().zip(codes) {
                *total = _mm256_fmadd_ps(factor, _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(codes)), *total);
            }
        }
    }
    let [mut even, odd] = totals;
    for (even, odd) in even.iter_mut().zip(odd) {
        *even = _mm256_add_ps(*even, odd);
    }
    *sums = cast(even);
}
