//! Rough counts of what a GPU's threads do.

use super::registers::THREAD_REGISTERS;
use crate::ir::work::weighed;
pub use crate::ir::work::{TURN, count, serial, turns};
use crate::ir::{Binary, Loop, Op, Place, Program, Stmt};

/// What a barrier takes.
pub const BARRIER: f64 = 12.0;

/// The instructions that a card issues. A short loop along a row of data is unrolled, with its loads four at a time and
/// its products fused into its sums.
pub fn issued(block: &[Stmt]) -> f64 {
    weighed(block, &|counted| if is_dense(counted) { 0.25 } else { 1.0 })
}

fn is_dense(counted: &Loop) -> bool {
    let is_plain =
        |stmt: &Stmt| matches!(stmt, Stmt::Let(_, Op::Load(_) | Op::Binary(Binary::Multiply, ..)) | Stmt::Add(..));
    let is_along_a_row = |place: &Place| matches!(place.indexes[..], [_, .., last] if last == counted.index.into());
    counted.to.int().is_some_and(|to| to <= THREAD_REGISTERS as i32)
        && counted.body.iter().all(is_plain)
        && counted.body.iter().filter_map(Stmt::place).any(is_along_a_row)
}

/// The offers that are left once those of all the slices have been folded. See `shaders/exchange.wgsl`.
pub fn folded(slices: u32) -> u32 {
    if slices < 64 { slices } else { 16 }
}

/// The work of adding up some words over the slices of a chain.
pub fn exchange(words: usize, slices: u32) -> f64 {
    let offers = folded(slices) as usize;
    let folding = if offers < slices as usize { BARRIER + words.max(slices as usize / offers) as f64 } else { 0.0 };
    2.0 * (BARRIER + folding + (words + offers * words.div_ceil(slices as usize)) as f64)
}

/// How many times each memory is read or written.
pub fn accesses(program: &Program) -> Vec<f64> {
    let mut accesses = vec![0.0; program.memories.len()];
    count(&program.body, 1.0, &mut |stmt, times| {
        if let Some(place) = stmt.place() {
            accesses[place.memory.index()] += times;
        }
    });
    accesses
}
