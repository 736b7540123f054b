//! Rough counts of the instructions that statements take, and of how often they run.

use super::registers::THREAD_REGISTERS;
use crate::ir::{Binary, Loop, Op, Place, Program, Stmt, Unary};

/// What a loop's counter and test take in each turn.
pub const TURN: f64 = 2.0;
/// What a barrier takes.
pub const BARRIER: f64 = 12.0;
/// The turns that a `while` loop is taken to make.
const WHILE_TURNS: f64 = 16.0;

/// The operations of statements that one thread runs alone. Chains may disagree at a branch, so both its arms count.
pub fn serial(block: &[Stmt]) -> f64 {
    weighed(block, 1.0)
}

/// The same as a card's instructions. A short loop along a row of data is unrolled, with its loads four at a time and
/// its products fused into its sums.
pub fn issued(block: &[Stmt]) -> f64 {
    weighed(block, 0.25)
}

fn weighed(block: &[Stmt], dense_share: f64) -> f64 {
    let inside = |stmt: &Stmt| stmt.blocks().map(|inner| weighed(inner, dense_share)).sum::<f64>();
    let work = |stmt: &Stmt| match stmt {
        Stmt::Let(_, op) => operation(op),
        Stmt::Declare { .. } | Stmt::Print { .. } => 0.0,
        Stmt::If { .. } => 1.0 + inside(stmt),
        Stmt::For(counted) if is_dense(counted) => dense_share * turns(stmt) * (TURN + inside(stmt)),
        Stmt::For(_) | Stmt::While { .. } => turns(stmt) * (TURN + inside(stmt)),
        _ => 1.0,
    };
    block.iter().map(work).sum()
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

fn operation(op: &Op) -> f64 {
    use Unary::{Atan, Cos, Digamma, Erfcx, Exp, Expm1, InvLogit, Lgamma, Log, Log1p, Log1pExp, Sin, Sqrt, Tanh};
    match op {
        Op::Unary(Sqrt, _) | Op::Binary(Binary::Divide, ..) => 4.0,
        Op::Unary(Exp | Log | InvLogit, _) | Op::Binary(Binary::Quotient | Binary::Remainder, ..) => 12.0,
        Op::Unary(Expm1 | Log1p | Log1pExp | Sin | Cos | Atan | Tanh, _) => 25.0,
        Op::Binary(Binary::Pow | Binary::LogSumExp, ..) => 35.0,
        Op::Unary(Erfcx | Lgamma | Digamma | Unary::Trigamma, _) => 60.0,
        _ => 1.0,
    }
}

pub fn turns(stmt: &Stmt) -> f64 {
    match stmt {
        Stmt::For(counted) => counted.trips.mean,
        Stmt::While { .. } => WHILE_TURNS,
        _ => 1.0,
    }
}

/// Visits every statement with the number of times that it runs.
pub fn count<'a>(block: &'a [Stmt], times: f64, visit: &mut impl FnMut(&'a Stmt, f64)) {
    for stmt in block {
        visit(stmt, times);
        stmt.blocks().for_each(|inner| count(inner, times * turns(stmt), visit));
    }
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
