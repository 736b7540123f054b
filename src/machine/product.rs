//! A matrix of scalars times a vector of lanes, in tiles that stay in the vector registers.

use pulp::Simd;

use super::lanes::{LANES, Lanes};

/// Adds the sum over `j` of `weights[i + j count] terms[j]` to `rows[place(i)]`, for each `i` below `count`. The places
/// must differ. It is fastest when the terms fit in the first-level cache.
#[inline(always)]
pub fn add_product<S: Simd>(
    simd: S,
    rows: &mut [Lanes],
    count: usize,
    place: impl Fn(usize) -> usize,
    weights: &[f64],
    terms: &[Lanes],
) {
    let mut row = 0;
    // Each tile has eight running sums, which is enough to hide the latency of a multiply-add.
    while row + 2 <= count {
        add_tiles::<S, 2, 4>(simd, rows, [place(row), place(row + 1)], &weights[row..], count, terms);
        row += 2;
    }
    if row < count {
        add_tiles::<S, 1, 8>(simd, rows, [place(row)], &weights[row..], count, terms);
    }
}

#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    rows: &mut [Lanes],
    places: [usize; ROWS],
    weights: &[f64],
    stride: usize,
    terms: &[Lanes],
) {
    let vectors = VECTORS.min(LANES / S::F64_LANES);
    for first in (0..LANES / S::F64_LANES).step_by(vectors) {
        let mut tile = [[simd.splat_f64s(0.0); VECTORS]; ROWS];
        for (tile, place) in tile.iter_mut().zip(places) {
            tile[..vectors].copy_from_slice(&rows[place].vectors::<S>()[first..first + vectors]);
        }
        for (column, term) in terms.iter().enumerate() {
            let term = &term.vectors::<S>()[first..first + vectors];
            for (tile, &weight) in tile.iter_mut().zip(&weights[column * stride..column * stride + ROWS]) {
                for vector in 0..vectors {
                    tile[vector] = simd.mul_add_e_f64s(simd.splat_f64s(weight), term[vector], tile[vector]);
                }
            }
        }
        for (tile, place) in tile.iter().zip(places) {
            rows[place].vectors_mut::<S>()[first..first + vectors].copy_from_slice(&tile[..vectors]);
        }
    }
}
