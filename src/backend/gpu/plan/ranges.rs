//! Bounds on a program's ints, and which ints are the same in every thread.

use crate::ir::{Binary, Loop, Name, Op, Program, Stmt, Type, Unary, Value, walk};

/// The least and the greatest that an int can be, whatever the input, and even in a chain that has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    const ANY: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    const TRUTH: Self = Self { low: 0, high: 1 };

    /// The range that holds these numbers. Ints wrap, so past 32 bits nothing is known.
    fn around(numbers: &[i64]) -> Self {
        let (low, high) = numbers.iter().fold((i64::MAX, i64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        if low < Self::ANY.low || high > Self::ANY.high { Self::ANY } else { Self { low, high } }
    }

    pub fn constant(self) -> Option<i32> {
        (self.low == self.high).then_some(self.low as i32)
    }

    fn unary(self, op: Unary) -> Self {
        match (op, self.constant()) {
            (Unary::Negate, _) => Self::around(&[-self.low, -self.high]),
            (Unary::Abs, _) => Self::around(&[0.clamp(self.low, self.high).abs(), self.low.abs(), self.high.abs()]),
            (Unary::Not, Some(x)) => Self::around(&[i64::from(x == 0)]),
            (Unary::Not, None) => Self::TRUTH,
            _ => Self::ANY,
        }
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        let corners = |apply: fn(i64, i64) -> i64| {
            let (x, y) = (self, other);
            Self::around(&[apply(x.low, y.low), apply(x.low, y.high), apply(x.high, y.low), apply(x.high, y.high)])
        };
        match (op, self.constant().zip(other.constant())) {
            (Binary::Add, _) => corners(|x, y| x + y),
            (Binary::Subtract, _) => corners(|x, y| x - y),
            (Binary::Multiply, _) => corners(|x, y| x * y),
            (_, Some((x, y))) => Self::around(&[op.apply(x.into(), y.into()) as i64]),
            (Binary::Less, _) => corners(|x, y| (x < y).into()),
            (Binary::LessOrEqual, _) => corners(|x, y| (x <= y).into()),
            (Binary::Min, _) => corners(i64::min),
            (Binary::Max, _) => corners(i64::max),
            (Binary::Quotient, _) if other.low > 0 => corners(|x, y| x / y),
            (Binary::Remainder, _) if self.low >= 0 && other.low > 0 => Self::around(&[0, other.high - 1]),
            (Binary::Quotient | Binary::Remainder, _) => Self::ANY,
            _ => Self::TRUTH,
        }
    }
}

/// What is known of each int name.
///
/// An int is *steady* if it comes from constants, tables and the indexes of steady loops alone. Those are the values
/// that WGSL's uniformity analysis accepts as the bounds of a loop around a barrier.
#[derive(Clone, Debug)]
pub struct Ranges {
    ranges: Vec<Range>,
    steady: Vec<bool>,
}

impl Ranges {
    pub fn of(program: &Program) -> Self {
        let count = program.names.len();
        let mut ranges = Self { ranges: vec![Range::ANY; count], steady: vec![false; count] };
        walk(&program.body, &mut |stmt| match stmt {
            Stmt::Let(name, op) => ranges.define(program, *name, op),
            Stmt::For(counted) => ranges.enter(counted),
            _ => {}
        });
        ranges
    }

    pub fn get(&self, value: Value) -> Range {
        match value {
            Value::Int(number) => Range::around(&[number.into()]),
            Value::Real(_) => Range::ANY,
            Value::Name(name) => self.ranges[name.index()],
        }
    }

    fn is_steady(&self, value: Value) -> bool {
        value.name().map_or(value.int().is_some(), |name| self.steady[name.index()])
    }

    pub fn has_steady_bounds(&self, counted: &Loop) -> bool {
        self.is_steady(counted.from) && self.is_steady(counted.to)
    }

    pub fn most_turns(&self, counted: &Loop) -> i64 {
        (self.get(counted.to).high - self.get(counted.from).low).max(0)
    }

    /// Works out a name afresh from what is now known of its operands.
    pub fn define(&mut self, program: &Program, name: Name, op: &Op) {
        if program.type_of(name.into()) == Type::Real {
            return;
        }
        let from_memory = matches!(op, Op::Load(place) if program.table(place.memory).is_none());
        self.steady[name.index()] = !from_memory && op.operands().iter().all(|&value| self.is_steady(value));
        self.ranges[name.index()] = match op {
            Op::Unary(Unary::IsNan | Unary::IsFinite, _) => Range::TRUTH,
            Op::Unary(op, x) => self.get(*x).unary(*op),
            Op::Binary(op, x, y) => self.get(*x).binary(*op, self.get(*y)),
            Op::Select { condition, then, otherwise } => {
                let (then, otherwise) = (self.get(*then), self.get(*otherwise));
                match self.get(*condition).constant() {
                    Some(0) => otherwise,
                    Some(_) => then,
                    None => Range::around(&[then.low, then.high, otherwise.low, otherwise.high]),
                }
            }
            Op::Load(place) => (program.table(place.memory))
                .map_or(Range::ANY, |table| Range::around(&[table.range.0 as i64, table.range.1 as i64])),
            Op::Random(..) => Range::ANY,
        };
    }

    /// Works out a loop's index afresh from its bounds.
    pub fn enter(&mut self, counted: &Loop) {
        let low = self.get(counted.from).low;
        self.ranges[counted.index.index()] = Range::around(&[low, low.max(self.get(counted.to).high - 1)]);
        self.steady[counted.index.index()] = self.has_steady_bounds(counted);
    }

    /// Gives a loop's index the value that it has in one turn.
    pub fn fix(&mut self, index: Name, value: i32) {
        self.ranges[index.index()] = self.get(Value::Int(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_every_result() {
        use Binary::{Add, And, Equal, Less, LessOrEqual, Max, Min, Multiply, Quotient, Remainder, Subtract};
        let ranges: Vec<_> = (-4..5).flat_map(|low| (low..5).map(move |high| Range { low, high })).collect();
        let holds = |range: Range, result: f64| (range.low..=range.high).contains(&(result as i64));
        for &first in &ranges {
            for x in first.low..=first.high {
                for op in [Unary::Negate, Unary::Abs, Unary::Not] {
                    assert!(holds(first.unary(op), op.apply(x as f64)), "{op:?} {x} in {first:?}");
                }
                for (second, y) in ranges.iter().flat_map(|&range| (range.low..=range.high).map(move |y| (range, y))) {
                    for op in [Add, Subtract, Multiply, Quotient, Remainder, Min, Max, Less, LessOrEqual, Equal, And] {
                        assert!(holds(first.binary(op, second), op.apply(x as f64, y as f64)), "{op:?} {x} {y}");
                    }
                }
            }
        }
    }

    #[test]
    fn nothing_is_known_of_a_sum_that_may_wrap() {
        assert_eq!(Range { low: 0, high: i32::MAX.into() }.binary(Binary::Add, Range::TRUTH), Range::ANY);
    }
}
