//! Which operations are affine in some of their operands. Scans and bands both rest on that.

use crate::ir::{Binary, Op, Unary, Value};

/// Whether an operation is a constant plus a linear function of the operands that `moves` picks.
pub fn is_affine(op: &Op, moves: impl Fn(Value) -> bool) -> bool {
    match *op {
        Op::Unary(Unary::Negate, _) | Op::Binary(Binary::Add | Binary::Subtract, ..) => true,
        Op::Binary(Binary::Multiply | Binary::Scale, x, y) => !(moves(x) && moves(y)),
        Op::Binary(Binary::Divide, _, fixed) | Op::Select { condition: fixed, .. } => !moves(fixed),
        _ => !op.operands().into_iter().any(moves),
    }
}

/// The slope of an affine operation, given the slopes of the operands that move.
pub fn slope(op: &Op, slope_of: impl Fn(Value) -> Option<Value>) -> Op {
    let term = |value| slope_of(value).unwrap_or(Value::real(0.0));
    let factor = |value| slope_of(value).unwrap_or(value);
    match *op {
        Op::Unary(op, x) => Op::Unary(op, term(x)),
        Op::Binary(op @ (Binary::Add | Binary::Subtract), x, y) => Op::Binary(op, term(x), term(y)),
        Op::Binary(op, x, y) => Op::Binary(op, factor(x), factor(y)),
        Op::Select { condition, then, otherwise } => {
            Op::Select { condition, then: term(then), otherwise: term(otherwise) }
        }
        Op::Load(_) | Op::Random(..) => unreachable!("these are affine only if no operand moves"),
    }
}
