//! Values and operations as WGSL expressions.

use super::{Writer, snake_name};
use crate::backend::gpu::layout::widen;
use crate::backend::gpu::plan::Number;
use crate::ir::{Binary, Op, Unary, Value};

impl Number {
    pub(super) fn type_name(self) -> &'static str {
        match self {
            Self::Int => "i32",
            Self::Single => "f32",
            Self::Wide => "Wide",
        }
    }

    /// What the names of the shader library's functions on this type have in them.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Single => "f32",
            Self::Wide => "wide",
        }
    }

    /// An expression of this type as one of another.
    pub(super) fn convert(self, expression: String, wanted: Self) -> String {
        match (self, wanted) {
            (Self::Single, Self::Wide) => format!("wide_from_f32({expression})"),
            (Self::Wide, Self::Single) => format!("{expression}.x"),
            _ => expression,
        }
    }

    /// The sum of an expression of this type and one of another, in this type.
    pub(super) fn sum(self, total: &str, term: &str, term_number: Self) -> String {
        match (self, term_number) {
            (Self::Wide, Self::Wide) => format!("wide_add({total}, {term})"),
            (Self::Wide, _) => format!("wide_add_f32({total}, {term})"),
            _ => format!("{total} + {}", term_number.convert(term.to_owned(), self)),
        }
    }
}

impl Writer<'_> {
    pub(super) fn value(&self, value: Value, wanted: Number) -> String {
        match (value, self.ranges.get(value).constant()) {
            (_, Some(i32::MIN)) => format!("i32({})", i32::MIN),
            (_, Some(number)) => format!("{number}i"),
            (Value::Name(name), None) => self.facts.numbers.value(value).convert(format!("v{}", name.0), wanted),
            (_, None) => {
                let [high, low] = widen(value.number().unwrap_or_default()).map(literal);
                if wanted == Number::Wide { format!("Wide({high}, {low})") } else { high }
            }
        }
    }

    pub(super) fn int(&self, value: Value) -> String {
        self.value(value, Number::Int)
    }

    pub(super) fn operation(&self, op: &Op, result: Number) -> String {
        // A comparison of reals is made in the wider of their types.
        let widest = op.operands().iter().map(|&value| self.facts.numbers.value(value)).max().unwrap_or(result);
        let number = if result == Number::Int { widest } else { result };
        match *op {
            Op::Unary(op, x) => unary(op, &self.value(x, number), number),
            Op::Binary(op, x, y) => {
                let mut first = self.value(x, number);
                if [x, y].iter().all(|&value| value.name().is_none() || self.ranges.get(value).constant().is_some()) {
                    // WGSL refuses an expression of constants that overflows, but does not look into functions.
                    first = format!("{}_value_of({first})", number.prefix());
                }
                binary(op, &first, &self.value(y, number), number)
            }
            Op::Select { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|value| self.value(value, result));
                format!("select({otherwise}, {then}, {} != 0)", self.int(condition))
            }
            Op::Load(ref place) => {
                let loaded = self.load(place.memory, &self.element(place));
                self.facts.numbers.memory(place.memory).convert(loaded, result)
            }
            Op::Random(..) => unreachable!("a density draws nothing"),
        }
    }
}

/// WGSL has no literal for an infinity or NaN.
fn literal(number: f32) -> String {
    match number {
        f32::INFINITY => "f32_infinity()".to_owned(),
        f32::NEG_INFINITY => "f32_negative_infinity()".to_owned(),
        _ if number.is_nan() => "f32_nan()".to_owned(),
        _ => format!("{number:?}f"),
    }
}

fn unary(op: Unary, x: &str, number: Number) -> String {
    let call = format!("{}_{}({x})", number.prefix(), snake_name(op));
    match (op, number) {
        (Unary::Negate, Number::Int | Number::Single) => format!("-({x})"),
        (Unary::Abs, Number::Int | Number::Single) => format!("abs({x})"),
        (Unary::Not, _) => format!("i32({x} == 0)"),
        (Unary::IsNan | Unary::IsFinite, _) => format!("i32({call})"),
        _ => call,
    }
}

fn binary(op: Binary, x: &str, y: &str, number: Number) -> String {
    let call = format!("{}_{}({x}, {y})", number.prefix(), snake_name(op));
    match (op, number) {
        (Binary::Add, Number::Int | Number::Single) => format!("{x} + {y}"),
        (Binary::Subtract, Number::Int | Number::Single) => format!("{x} - {y}"),
        (Binary::Multiply, Number::Int | Number::Single) => format!("{x} * {y}"),
        (Binary::Min, Number::Int) => format!("min({x}, {y})"),
        (Binary::Max, Number::Int) => format!("max({x}, {y})"),
        (Binary::Less, Number::Int) => format!("i32({x} < {y})"),
        (Binary::LessOrEqual, Number::Int) => format!("i32({x} <= {y})"),
        (Binary::Equal, Number::Int) => format!("i32({x} == {y})"),
        (Binary::NotEqual, Number::Int) => format!("i32({x} != {y})"),
        (Binary::And, _) => format!("i32(({x} != 0) & ({y} != 0))"),
        (Binary::Or, _) => format!("i32(({x} | {y}) != 0)"),
        (Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::NotEqual, _) => format!("i32({call})"),
        _ => call,
    }
}
