//! The derivative of each primitive.

use std::f64::consts::FRAC_2_SQRT_PI;

use crate::ir::Binary::{self, *};
use crate::ir::Unary::{self, *};
use crate::ir::{Op, Value};
use crate::passes::edit::Writer;

/// What each operand of an operation gets of the adjoint of its result.
pub fn pull_back(writer: &mut Writer<'_>, op: &Op, result: Value, adjoint: Value) -> Vec<(Value, Value)> {
    match *op {
        Op::Unary(op, x) => unary(writer, op, x, result, adjoint).map(|part| (x, part)).into_iter().collect(),
        Op::Binary(Multiply, x, y) if x == y => {
            let twice = writer.binary(Multiply, adjoint, Value::real(2.0));
            vec![(x, writer.binary(Multiply, twice, x))]
        }
        Op::Binary(op, x, y) => [x, y].into_iter().zip(binary(writer, op, [x, y], result, adjoint)).collect(),
        Op::Select { condition, then, otherwise } => {
            [then, otherwise].into_iter().zip(either(writer, condition, adjoint)).collect()
        }
        Op::Load(_) | Op::Random(..) => Vec::new(),
    }
}

fn either(writer: &mut Writer<'_>, condition: Value, adjoint: Value) -> [Value; 2] {
    let zero = Value::real(0.0);
    [writer.select(condition, adjoint, zero), writer.select(condition, zero, adjoint)]
}

fn unary(writer: &mut Writer<'_>, op: Unary, x: Value, result: Value, adjoint: Value) -> Option<Value> {
    let (zero, one) = (Value::real(0.0), Value::real(1.0));
    let slope = match op {
        ChangeOf => one,
        Negate => Value::real(-1.0),
        Abs => {
            let (negative, positive) = (writer.binary(Less, x, zero), writer.binary(Less, zero, x));
            let sign = writer.binary(Subtract, positive, negative);
            writer.unary(ToReal, sign)
        }
        Sqrt => {
            // As in Stan, the slope at zero is zero: an argument that has underflowed must not spoil the gradient.
            let (vanished, slope) =
                (writer.binary(Equal, result, zero), writer.binary(Divide, Value::real(0.5), result));
            writer.select(vanished, zero, slope)
        }
        Exp => result,
        Expm1 => writer.unary(Exp, x),
        Log => writer.binary(Divide, one, x),
        Log1p | Atan => {
            let more = if op == Atan { writer.binary(Multiply, x, x) } else { x };
            let sum = writer.binary(Add, more, one);
            writer.binary(Divide, one, sum)
        }
        Sin => writer.unary(Cos, x),
        Cos => {
            let sine = writer.unary(Sin, x);
            writer.unary(Negate, sine)
        }
        Tanh | InvLogit => {
            let rest = writer.binary(Subtract, one, result);
            let other = if op == Tanh { writer.binary(Add, one, result) } else { result };
            writer.binary(Multiply, rest, other)
        }
        Log1pExp => writer.unary(InvLogit, x),
        Erfcx => {
            let twice = writer.binary(Add, x, x);
            let product = writer.binary(Multiply, twice, result);
            writer.binary(Subtract, product, Value::real(FRAC_2_SQRT_PI))
        }
        Lgamma => writer.unary(Digamma, x),
        Digamma => writer.unary(Trigamma, x),
        Not | ToReal | ToInt | IsNan | IsFinite | ValueOf | Tolerance | Floor | Trigamma => return None,
    };
    // These slopes are infinite at an edge that mixtures reach with weight zero, as in `log(0)`.
    Some(writer.binary(if matches!(op, Sqrt | Log | Log1p) { Scale } else { Multiply }, adjoint, slope))
}

fn binary(writer: &mut Writer<'_>, op: Binary, [x, y]: [Value; 2], result: Value, adjoint: Value) -> [Value; 2] {
    match op {
        Add => [adjoint; 2],
        Subtract => [adjoint, writer.unary(Negate, adjoint)],
        Multiply => [y, x].map(|other| writer.binary(Multiply, adjoint, other)),
        Scale => [writer.binary(Scale, adjoint, y), writer.binary(Scale, x, adjoint)],
        Divide => {
            let share = writer.binary(Divide, adjoint, y);
            let scaled = writer.binary(Multiply, share, result);
            [share, writer.unary(Negate, scaled)]
        }
        Pow => {
            // Where the power is zero, so are both slopes, as in Stan; but a first power is its base.
            let one = Value::real(1.0);
            let (share, inverse) = (writer.binary(Scale, adjoint, result), writer.binary(Divide, one, x));
            let factors = [writer.binary(Scale, y, inverse), writer.unary(Log, x)];
            let [of_base, of_exponent] = factors.map(|factor| writer.binary(Scale, share, factor));
            let first_power = writer.binary(Equal, y, one);
            [writer.select(first_power, adjoint, of_base), of_exponent]
        }
        Min | Max => {
            let first = if op == Min { writer.binary(Less, x, y) } else { writer.binary(Less, y, x) };
            either(writer, first, adjoint)
        }
        LogSumExp => {
            // Two equal infinities share the adjoint, though their difference is NaN.
            let (equal, difference) = (writer.binary(Equal, x, y), writer.binary(Subtract, x, y));
            let lead = writer.select(equal, Value::real(0.0), difference);
            [lead, writer.unary(Negate, lead)].map(|lead| {
                let weight = writer.unary(InvLogit, lead);
                writer.binary(Multiply, adjoint, weight)
            })
        }
        Quotient | Remainder | Less | LessOrEqual | Equal | NotEqual | And | Or => {
            unreachable!("an int has no adjoint")
        }
    }
}
