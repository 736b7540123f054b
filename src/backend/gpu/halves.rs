//! A product's data in `f16`, for cooperative matrices. `shaders/matrices.wgsl` reads it.

use half::f16;
use rayon::prelude::*;

use super::plan::{Matrices, Product};
use crate::ir::Table;

/// The rows and the columns, filled out with zeros to whole blocks.
pub fn sizes(product: &Product, matrices: Matrices) -> [usize; 2] {
    [product.rows, product.columns].map(|size| size.next_multiple_of(matrices.block_rows()))
}

pub fn words(product: &Product, matrices: Matrices) -> usize {
    let [rows, width] = sizes(product, matrices);
    (rows + 1) * width / 2
}

/// Each column is scaled by a power of two to lie within one, since `f16` has little range. A last row has the powers.
pub fn convert(data: &Table, product: &Product, matrices: Matrices) -> Vec<u32> {
    let ([rows, width], values) = (sizes(product, matrices), &data.values[..product.rows * product.columns]);
    let mut largest = vec![0.0f64; product.columns];
    for row in values.chunks(product.columns) {
        largest.iter_mut().zip(row).for_each(|(largest, value)| *largest = largest.max(value.abs()));
    }
    let exponents: Vec<f64> = largest.iter().map(|largest| largest.log2().ceil().clamp(-100.0, 100.0)).collect();
    let scales: Vec<f64> = exponents.iter().map(|exponent| (-exponent).exp2()).collect();

    let mut words = vec![0; words(product, matrices)];
    let (body, last) = bytemuck::cast_slice_mut::<u32, u16>(&mut words).split_at_mut(rows * width);
    body.par_chunks_mut(width).zip(values.par_chunks(product.columns)).for_each(|(halves, row)| {
        for ((half, value), scale) in halves.iter_mut().zip(row).zip(&scales) {
            *half = f16::from_f32((value * scale) as f32).to_bits();
        }
    });
    last.iter_mut().zip(exponents).for_each(|(half, exponent)| *half = f16::from_f64(exponent).to_bits());
    words
}
