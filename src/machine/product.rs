//! A matrix of scalars times a vector of lanes, in tiles that stay in the vector registers.

use pulp::Simd;

use super::lanes::{LANES, Lanes};

/// Adds the sum over `j` of `weight(i, j) terms[j]` to `rows[place(i)]`, for each `i` below `count`. The places must
/// differ. It is fastest when the terms fit in the first-level cache.
#[inline(always)]
pub fn add_product<S: Simd>(
    simd: S,
    rows: &mut [Lanes],
    count: usize,
    place: impl Fn(usize) -> usize,
    terms: &[Lanes],
    weight: impl Fn(usize, usize) -> f64,
) {
    let tiled = count - count % 3;
    for first in (0..tiled).step_by(3) {
        let places = [place(first), place(first + 1), place(first + 2)];
        add_tiles::<S, 3, 4>(simd, rows, places, terms, |row, column| weight(first + row, column));
    }
    for row in tiled..count {
        add_tiles::<S, 1, 8>(simd, rows, [place(row)], terms, |_, column| weight(row, column));
    }
}

/// Each tile is `ROWS` by `VECTORS` running sums: enough to hide the latency of a multiply-add.
#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    rows: &mut [Lanes],
    places: [usize; ROWS],
    terms: &[Lanes],
    weight: impl Fn(usize, usize) -> f64,
) {
    let vectors = VECTORS.min(LANES / S::F64_LANES);
    for first in (0..LANES / S::F64_LANES).step_by(vectors) {
        let mut tile = [[simd.splat_f64s(0.0); VECTORS]; ROWS];
        for (tile, place) in tile.iter_mut().zip(places) {
            tile[..vectors].copy_from_slice(&rows[place].vectors::<S>()[first..first + vectors]);
        }
        for (column, term) in terms.iter().enumerate() {
            let term = &term.vectors::<S>()[first..first + vectors];
            for (row, tile) in tile.iter_mut().enumerate() {
                let weight = simd.splat_f64s(weight(row, column));
                for vector in 0..vectors {
                    tile[vector] = simd.mul_add_e_f64s(weight, term[vector], tile[vector]);
                }
            }
        }
        for (tile, place) in tile.iter().zip(places) {
            rows[place].vectors_mut::<S>()[first..first + vectors].copy_from_slice(&tile[..vectors]);
        }
    }
}
