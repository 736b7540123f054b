//! Rough counts of the instructions that statements take, and of how often they run.

use super::{Binary, Loop, Op, Stmt, Unary};

/// What a loop's counter and test take in each turn.
pub const TURN: f64 = 2.0;
/// The turns that a `while` loop is taken to make.
const WHILE_TURNS: f64 = 16.0;

/// The work of statements that one thread runs alone. Chains may disagree at a branch, so both its arms count.
pub fn serial(block: &[Stmt]) -> f64 {
    weighed(block, &|_| 1.0)
}

/// The same, with each counted loop at some share of its cost.
pub fn weighed(block: &[Stmt], share: &impl Fn(&Loop) -> f64) -> f64 {
    let inside = |stmt: &Stmt| stmt.blocks().map(|inner| weighed(inner, share)).sum::<f64>();
    let work = |stmt: &Stmt| match stmt {
        Stmt::Let(_, op) => operation(op),
        Stmt::Declare { .. } | Stmt::Print { .. } => 0.0,
        Stmt::If { .. } => 1.0 + inside(stmt),
        Stmt::For(counted) => share(counted) * turns(stmt) * (TURN + inside(stmt)),
        Stmt::While { .. } => turns(stmt) * (TURN + inside(stmt)),
        _ => 1.0,
    };
    block.iter().map(work).sum()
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
