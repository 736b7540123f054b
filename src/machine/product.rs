//! A matrix of scalars times a vector of lanes, in tiles that stay in the vector registers.

use pulp::Simd;

use super::lanes::{LANES, Lanes};

/// The terms that are multiplied at a time, so that they stay in the first-level cache.
const PANEL: usize = 64;

/// A matrix whose element `(i, j)` is `numbers[i row_stride + j column_stride]`.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub numbers: &'a [f64],
    pub rows: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

impl<'a> Weights<'a> {
    pub fn by_columns(numbers: &'a [f64], rows: usize) -> Self {
        Self { numbers, rows, row_stride: 1, column_stride: rows }
    }

    /// What lies from an element on.
    fn after(self, row: usize, column: usize) -> Self {
        Self { numbers: &self.numbers[row * self.row_stride + column * self.column_stride..], ..self }
    }
}

/// Adds the sum over `j` of `weights(i, j) terms[j]` to `sums[place(i)]`, for each row `i`. The places must differ.
#[inline(always)]
pub fn add_product<S: Simd>(
    simd: S,
    sums: &mut [Lanes],
    place: impl Fn(usize) -> usize,
    weights: Weights<'_>,
    terms: &[Lanes],
) {
    for (panel, terms) in terms.chunks(PANEL).enumerate() {
        let mut row = 0;
        // Each tile has eight running sums, which is enough to hide the latency of a multiply-add.
        while row < weights.rows {
            let (place, weights, left) = (|at| place(row + at), weights.after(row, panel * PANEL), weights.rows - row);
            row += match left {
                2.. => add_tiles::<S, 2, 4>(simd, sums, place, weights, terms),
                _ => add_tiles::<S, 1, 8>(simd, sums, place, weights, terms),
            };
        }
    }
}

/// Does the first rows, and tells how many.
#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [Lanes],
    place: impl Fn(usize) -> usize,
    weights: Weights<'_>,
    terms: &[Lanes],
) -> usize {
    let vectors = VECTORS.min(LANES / S::F64_LANES);
    let length = (terms.len() - 1) * weights.column_stride + 1;
    let (mut places, mut rows) = ([0; ROWS], [&weights.numbers[..0]; ROWS]);
    for row in 0..ROWS {
        (places[row], rows[row]) = (place(row), &weights.numbers[row * weights.row_stride..][..length]);
    }
    for first in (0..LANES / S::F64_LANES).step_by(vectors) {
        let mut tile = [[simd.splat_f64s(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            tile[row][..vectors].copy_from_slice(&sums[places[row]].vectors::<S>()[first..first + vectors]);
        }
        for (column, term) in terms.iter().enumerate() {
            let term = &term.vectors::<S>()[first..first + vectors];
            for row in 0..ROWS {
                let weight = simd.splat_f64s(rows[row][column * weights.column_stride]);
                for vector in 0..vectors {
                    tile[row][vector] = simd.mul_add_e_f64s(weight, term[vector], tile[row][vector]);
                }
            }
        }
        for row in 0..ROWS {
            sums[places[row]].vectors_mut::<S>()[first..first + vectors].copy_from_slice(&tile[row][..vectors]);
        }
    }
    ROWS
}
