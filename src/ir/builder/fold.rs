//! Arithmetic: constants, identities, and the ranges of ints.

use super::{Builder, Licence, Scope, ScopeKind};
use crate::ir::Binary::{self, *};
use crate::ir::Unary::{self, *};
use crate::ir::{Op, Type, Value};

const ANY_INT: (i64, i64) = (i32::MIN as i64, i32::MAX as i64);
/// Fewer are not worth the second rounding that a reciprocal brings.
const MANY_DIVISIONS: f64 = 16.0;

impl Builder {
    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        let ty = op.result(self.type_of(x));
        // A tolerance depends on the back end's arithmetic.
        if let Some(x) = x.number().filter(|_| op != Tolerance) {
            return Value::of(ty, op.apply(x));
        }
        let algebra = self.licence >= Licence::Algebra;
        match (op, self.op_of(x).cloned()) {
            (Negate, Some(Op::Unary(Negate, y))) | (ToInt, Some(Op::Unary(ToReal, y))) => y,
            (Negate, Some(Op::Binary(Multiply, y, Value::Real(factor)))) => {
                self.binary(Multiply, y, Value::real(-f64::from_bits(factor)))
            }
            (Not, Some(Op::Unary(Not, y))) if self.is_flag(y) => y,
            (Not, Some(Op::Binary(Equal, y, z))) => self.binary(NotEqual, y, z),
            (Not, Some(Op::Binary(NotEqual, y, z))) => self.binary(Equal, y, z),
            (ValueOf, Some(Op::Unary(ValueOf, _))) => x,
            (ValueOf, _) if self.licence == Licence::Speculation => x,
            (ChangeOf, _) if self.licence == Licence::Speculation => Value::real(0.0),
            (Log, Some(Op::Unary(Exp, y))) if algebra => y,
            _ => self.pure(Op::Unary(op, x), ty),
        }
    }

    pub fn binary(&mut self, op: Binary, mut x: Value, mut y: Value) -> Value {
        let operands = self.type_of(x);
        debug_assert_eq!(operands, self.type_of(y), "{op:?}");
        let ty = op.result(operands);
        if let (Some(x), Some(y)) = (x.number(), y.number()) {
            return Value::of(ty, op.apply(x, y));
        }
        // Constants sort first, so they end up second.
        if matches!(op, Add | Multiply | Equal | NotEqual | And | Or) && x < y {
            std::mem::swap(&mut x, &mut y);
        }
        let folded = self.identity(op, x, y).or_else(|| match operands {
            Type::Int => self.fold_ints(op, x, y),
            Type::Real => self.fold_reals(op, x, y),
        });
        folded.unwrap_or_else(|| self.pure(Op::Binary(op, x, y), ty))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        match (self.truth(condition), then, otherwise) {
            (Some(true), ..) => then,
            (Some(false), ..) => otherwise,
            _ if then == otherwise => then,
            (_, _, Value::Int(0)) if self.is_flag(then) => self.binary(And, condition, then),
            (_, Value::Int(1), _) if self.is_flag(otherwise) => self.binary(Or, condition, otherwise),
            _ if otherwise == condition && self.is_flag(then) => self.binary(And, condition, then),
            _ if let Some(&Op::Unary(Not, opposite)) = self.op_of(condition) => self.select(opposite, otherwise, then),
            _ if then == condition && self.is_flag(then) && self.is_flag(otherwise) => {
                self.binary(Or, condition, otherwise)
            }
            (_, Value::Int(0), Value::Int(1)) => self.unary(Not, condition),
            _ => self.pure(Op::Select { condition, then, otherwise }, self.type_of(then)),
        }
    }

    fn is_flag(&self, value: Value) -> bool {
        let (low, high) = self.range(value);
        self.type_of(value) == Type::Int && low >= 0 && high <= 1
    }

    /// What holds of ints and reals alike.
    fn identity(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        let negated = |value| if let Some(&Op::Unary(Negate, inner)) = self.op_of(value) { Some(inner) } else { None };
        Some(match (op, y.number(), negated(x), negated(y)) {
            (Add | Subtract, Some(0.0), ..) | (Multiply | Divide | Quotient | Pow, Some(1.0), ..) => x,
            (Multiply, Some(-1.0), ..) => self.unary(Negate, x),
            (Subtract, ..) if x.number() == Some(0.0) && self.licence > Licence::Exact => self.unary(Negate, y),
            (Add, _, _, Some(y)) => self.binary(Subtract, x, y),
            (Add, _, Some(x), _) => self.binary(Subtract, y, x),
            (Subtract, _, _, Some(y)) => self.binary(Add, x, y),
            (Multiply | Divide, Some(constant), Some(x), _) => {
                self.binary(op, x, Value::of(self.type_of(x), -constant))
            }
            // A sign moves outwards, to where a sum can absorb it, but not into a loop.
            (Multiply | Divide, _, Some(x), _) if self.depth_of(&[x]) >= self.depth_of(&[y]) => self.negated(op, x, y),
            (Multiply | Divide, _, _, Some(y)) if self.depth_of(&[y]) >= self.depth_of(&[x]) => self.negated(op, x, y),
            _ => return None,
        })
    }

    fn negated(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let result = self.binary(op, x, y);
        self.unary(Negate, result)
    }

    /// An int as a name plus a constant, if it is written so.
    fn offset(&self, value: Value) -> Option<(Value, Value)> {
        if let Some(&Op::Binary(Add, base, offset @ Value::Int(_))) = self.op_of(value) {
            Some((base, offset))
        } else {
            None
        }
    }

    /// Keeps an int's constant outermost, so that Stan's `n - 1` is the loop's own index.
    fn fold_ints(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        let ((x_low, x_high), (y_low, y_high)) = (self.range(x), self.range(y));
        Some(match (op, y.int(), self.offset(x), self.offset(y)) {
            (Subtract, Some(constant), ..) => self.binary(Add, x, Value::Int(constant.checked_neg()?)),
            (Add, Some(constant), Some((base, offset)), _) => {
                self.binary(Add, base, Value::Int(offset.int()?.checked_add(constant)?))
            }
            (Add | Subtract, _, Some((base, offset)), _) => {
                let inner = self.binary(op, base, y);
                self.binary(Add, inner, offset)
            }
            (Add | Subtract, _, _, Some((base, offset))) => {
                let inner = self.binary(op, x, base);
                self.binary(op, inner, offset)
            }
            (Subtract | Less | NotEqual, ..) if x == y => Value::Int(0),
            (LessOrEqual | Equal, ..) if x == y => Value::Int(1),
            (Subtract, ..) => match *self.op_of(x)? {
                Op::Binary(Add, kept, taken) | Op::Binary(Add, taken, kept) if taken == y => kept,
                _ => return None,
            },
            (Less, ..) if self.runs_up_to(x, y) => Value::Int(1),
            (And | Or, ..) if self.truth(y) == Some(op == Or) => Value::Int((op == Or).into()),
            (And | Or, ..) if self.is_flag(x) && (x == y || self.truth(y).is_some()) => x,
            (NotEqual, Some(0), ..) | (Equal, Some(1), ..) if self.is_flag(x) => x,
            (Equal, Some(0), ..) if self.is_flag(x) => self.unary(Not, x),
            (Min, ..) if x_high <= y_low => x,
            (Max, ..) if x_low >= y_high => x,
            (Min, ..) if y_high <= x_low => y,
            (Max, ..) if y_low >= x_high => y,
            (Remainder, ..) if x_low >= 0 && x_high < y_low => x,
            _ => return None,
        })
    }

    /// Whether one value is the index of an open loop, and the other its end.
    fn runs_up_to(&self, index: Value, end: Value) -> bool {
        matches!(&self.scopes[self.depth_of(&[index])].kind,
            ScopeKind::For(counted, _) if Value::from(counted.index) == index && counted.to == end)
    }

    fn fold_reals(&mut self, op: Binary, x: Value, y: Value) -> Option<Value> {
        let one = Value::real(1.0);
        match (op, x.number(), y.number()) {
            (Pow, _, Some(0.0)) => return Some(one),
            (Pow, _, Some(2.0)) => return Some(self.binary(Multiply, x, x)),
            (Pow, _, Some(-1.0)) => return Some(self.binary(Divide, one, x)),
            (Scale, Some(0.0), _) => return Some(Value::real(0.0)),
            (Scale, Some(_), _) => return Some(self.binary(Multiply, x, y)),
            _ if self.licence == Licence::Exact => return None,
            _ => {}
        }
        Some(match (op, y.number(), self.op_of(x).cloned()) {
            (Less | LessOrEqual, ..) if x.number() == Some(0.0) && matches!(self.op_of(y), Some(Op::Unary(Exp, _))) => {
                Value::Int(1)
            }
            (Pow, Some(0.5), _) => self.unary(Sqrt, x),
            (Pow, Some(power @ (-2.0 | -0.5)), _) => {
                let inverse = self.binary(Pow, x, Value::real(-power));
                self.binary(Divide, one, inverse)
            }
            (Pow, Some(power @ (3.0 | 4.0)), _) => {
                let (square, rest) = (self.binary(Multiply, x, x), self.binary(Pow, x, Value::real(power - 2.0)));
                self.binary(Multiply, square, rest)
            }
            (Pow, _, Some(Op::Unary(Exp | InvLogit, _))) => {
                let log = self.unary(Log, x);
                let exponent = self.binary(Scale, y, log);
                self.unary(Exp, exponent)
            }
            (Multiply, Some(outer), Some(Op::Binary(Multiply, base, Value::Real(inner))))
                if (outer * f64::from_bits(inner)).is_normal() =>
            {
                self.binary(Multiply, base, Value::real(outer * f64::from_bits(inner)))
            }
            // A quotient of whole numbers may be rounded or compared next, and must then be exact.
            (Divide, _, Some(Op::Unary(ToReal, _))) => return None,
            (Divide, ..) if x != one && self.reciprocal_is_free(x, y) => {
                let reciprocal = self.binary(Divide, one, y);
                self.binary(Multiply, x, reciprocal)
            }
            _ => return None,
        })
    }

    /// Whether `1 / y` is a constant, is at hand, or would replace many divisions.
    fn reciprocal_is_free(&self, x: Value, y: Value) -> bool {
        if let Some(y) = y.number() {
            return y.recip().is_normal();
        }
        let [reciprocal, quotient] = [y, x].map(|x| self.place_of(&Op::Binary(Divide, x, y), Type::Real));
        let turns = |scope: &Scope| if let ScopeKind::For(counted, _) = &scope.kind { counted.trips.mean } else { 1.0 };
        let uses: f64 = self.scopes[reciprocal..=quotient].iter().skip(1).map(turns).product();
        uses >= MANY_DIVISIONS || self.named.contains_key(&Op::Binary(Divide, Value::real(1.0), y))
    }

    /// The least and the greatest that an int can be.
    pub(super) fn range(&self, value: Value) -> (i64, i64) {
        match value {
            Value::Int(number) => (number.into(), number.into()),
            Value::Real(_) => ANY_INT,
            Value::Name(name) => self.facts[name.index()].range,
        }
    }

    pub(super) fn range_of_op(&self, op: &Op, ty: Type) -> (i64, i64) {
        let range = match *op {
            _ if ty == Type::Real => ANY_INT,
            Op::Load(ref place) => match self.program.table(place.memory).map(|table| table.range) {
                Some((low, high)) if low <= high => (low as i64, high as i64),
                _ => ANY_INT,
            },
            Op::Unary(Not | IsNan | IsFinite, _) | Op::Binary(And | Or, ..) => (0, 1),
            Op::Unary(Negate, x) => (-self.range(x).1, -self.range(x).0),
            Op::Select { then, otherwise, .. } => {
                let (then, otherwise) = (self.range(then), self.range(otherwise));
                (then.0.min(otherwise.0), then.1.max(otherwise.1))
            }
            Op::Binary(_, x, _) if self.type_of(x) == Type::Real => (0, 1),
            Op::Binary(op, x, y) => range_of_binary(op, self.range(x), self.range(y)),
            _ => ANY_INT,
        };
        if range.0 < ANY_INT.0 || range.1 > ANY_INT.1 { ANY_INT } else { range }
    }
}

fn range_of_binary(op: Binary, (a, b): (i64, i64), (c, d): (i64, i64)) -> (i64, i64) {
    let flag = |always: bool, ever: bool| (always.into(), ever.into());
    match op {
        Add => (a + c, b + d),
        Subtract => (a - d, b - c),
        Multiply => [a * d, b * c, b * d].into_iter().fold((a * c, a * c), |(low, high), x| (low.min(x), high.max(x))),
        Quotient if a >= 0 && c > 0 => (a / d, b / c),
        Remainder if a >= 0 && c > 0 => (0, b.min(d - 1)),
        Min => (a.min(c), b.min(d)),
        Max => (a.max(c), b.max(d)),
        Less => flag(b < c, a < d),
        LessOrEqual => flag(b <= c, a <= d),
        Equal => flag(false, a <= d && c <= b),
        NotEqual => flag(b < c || d < a, true),
        _ => ANY_INT,
    }
}
