//! A matrix of scalars times a vector of lanes, in tiles that stay in the vector registers.

use pulp::Simd;

use super::lanes::{LANES, Lanes};

/// The rows of lanes that are used at a time, so that they stay in the first-level cache.
const PANEL: usize = 64;

/// A matrix whose element `(i, j)` is `values[i * strides[0] + j * strides[1]]`.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub values: &'a [f64],
    pub strides: [usize; 2],
}

/// Adds `weights` times `terms` to `sums`.
#[inline(always)]
pub fn add_product<S: Simd>(simd: S, sums: &mut [Lanes], weights: Weights<'_>, terms: &[Lanes]) {
    let [down, across] = weights.strides;
    for (panel, terms) in terms.chunks(PANEL).enumerate() {
        let from = |row: usize| Weights { values: &weights.values[row * down + panel * PANEL * across..], ..weights };
        let (triples, rest) = sums.as_chunks_mut::<3>();
        for (triple, sums) in triples.iter_mut().enumerate() {
            add_tiles::<S, 3, 4>(simd, sums, from(3 * triple), terms);
        }
        for (row, sum) in rest.iter_mut().enumerate() {
            add_tiles::<S, 1, 8>(simd, std::array::from_mut(sum), from(3 * triples.len() + row), terms);
        }
    }
}

/// Each tile is `ROWS` by `VECTORS` running sums: enough to hide the latency of a multiply-add.
#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [Lanes; ROWS],
    weights: Weights<'_>,
    terms: &[Lanes],
) {
    let [down, across] = weights.strides;
    let vectors = VECTORS.min(LANES / S::F64_LANES);
    for first in (0..LANES / S::F64_LANES).step_by(vectors) {
        let mut tile = [[simd.splat_f64s(0.0); VECTORS]; ROWS];
        for (tile, sum) in tile.iter_mut().zip(&*sums) {
            tile[..vectors].copy_from_slice(&sum.vectors::<S>()[first..first + vectors]);
        }
        for (column, term) in terms.iter().enumerate() {
            let term = &term.vectors::<S>()[first..first + vectors];
            for (row, tile) in tile.iter_mut().enumerate() {
                let weight = simd.splat_f64s(weights.values[row * down + column * across]);
                for vector in 0..vectors {
                    tile[vector] = simd.mul_add_e_f64s(weight, term[vector], tile[vector]);
                }
            }
        }
        for (tile, sum) in tile.iter().zip(&mut *sums) {
            sum.vectors_mut::<S>()[first..first + vectors].copy_from_slice(&tile[..vectors]);
        }
    }
}
