//! Shared ints as sums of offsets, so that most index arithmetic folds into operands or out of loops.

use smallvec::SmallVec;

use super::Compiler;
use super::draft::Operand;
use crate::ir::{Binary, Value};
use crate::machine::code::{Offset, Operation};

/// The least and the greatest that an int can be.
pub(super) type Bounds = (i64, i64);

pub(super) const UNBOUNDED: Bounds = (i32::MIN as i64, i32::MAX as i64);

/// Longer sums are worked out as scalars, which keeps a long chain of additions from taking quadratic time.
const MOST_TERMS: usize = 4;

/// A constant plus multiples of offsets, in wrapping arithmetic.
#[derive(Clone, Debug)]
pub(super) struct Index {
    constant: i32,
    terms: SmallVec<[(Offset, i32); 2]>,
    pub bounds: Bounds,
}

impl Default for Index {
    fn default() -> Self {
        Self::constant(0)
    }
}

impl Index {
    pub fn constant(constant: i32) -> Self {
        Self { constant, terms: SmallVec::new(), bounds: (constant.into(), constant.into()) }
    }

    pub fn offset(operand: Operand, bounds: Bounds) -> Self {
        Self { constant: 0, terms: [(operand.offset, 1)].into_iter().collect(), bounds: fitted(bounds) }
    }

    /// An operand's place in its variable.
    pub fn of(operand: Operand) -> Self {
        Self::constant(operand.shift).plus((operand.offset != 0).into(), &Self::offset(operand, UNBOUNDED))
    }

    /// `self + factor other`.
    pub fn plus(mut self, factor: i32, other: &Self) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(offset, multiple) in &other.terms {
            match self.terms.iter_mut().find(|(known, _)| *known == offset) {
                Some((_, known)) => *known = known.wrapping_add(multiple.wrapping_mul(factor)),
                None => self.terms.push((offset, multiple.wrapping_mul(factor))),
            }
        }
        self.terms.retain(|(_, multiple)| *multiple != 0);
        let (first, second) = (other.bounds.0 * i64::from(factor), other.bounds.1 * i64::from(factor));
        self.bounds = fitted((self.bounds.0 + first.min(second), self.bounds.1 + first.max(second)));
        self
    }

    pub fn is_within(&self, size: usize) -> bool {
        self.bounds.0 >= 0 && self.bounds.1 < size as i64
    }
}

/// Bounds say nothing of an int that may have wrapped.
fn fitted(bounds: Bounds) -> Bounds {
    if [bounds.0, bounds.1].into_iter().all(|bound| i32::try_from(bound).is_ok()) { bounds } else { UNBOUNDED }
}

impl Compiler<'_> {
    /// A shared int.
    pub(super) fn index(&self, value: Value) -> Index {
        match value {
            Value::Name(name) => self.definitions[name.index()].index.clone(),
            _ => Index::constant(value.number().unwrap_or(0.0) as i32),
        }
    }

    /// An operation on shared ints, if it is such a sum.
    pub(super) fn linear(&self, operation: Binary, x: Value, y: Value) -> Option<Index> {
        let sum = match (operation, x.int(), y.int()) {
            (Binary::Add, ..) => self.index(x).plus(1, &self.index(y)),
            (Binary::Subtract, ..) => self.index(x).plus(-1, &self.index(y)),
            (Binary::Multiply, Some(factor), _) => Index::default().plus(factor, &self.index(y)),
            (Binary::Multiply, _, Some(factor)) => Index::default().plus(factor, &self.index(x)),
            _ => return None,
        };
        (sum.terms.len() <= MOST_TERMS).then_some(sum)
    }

    /// The int operand for an index. Each term is added in the outermost scope that knows it.
    pub(super) fn int(&mut self, mut index: Index) -> Operand {
        index.terms.sort_unstable_by_key(|&(offset, _)| (self.offset_depths[offset as usize], offset));
        let offset = index.terms.iter().fold(0, |sum, &(offset, factor)| self.add_term(offset, factor, sum));
        Operand { shift: index.constant, ..Operand::offset(offset) }
    }

    fn add_term(&mut self, offset: Offset, factor: i32, sum: Offset) -> Offset {
        if (factor, sum) == (1, 0) {
            return offset;
        }
        let depth = self.offset_depths[offset as usize];
        if let Some(&known) = self.scopes[depth].offsets.get(&(offset, factor, sum)) {
            return known;
        }
        let to = self.new_offset(depth);
        let operands = [to, Operand::offset(offset), Operand::int(factor), Operand::offset(sum)];
        self.emit_at(depth, Operation::Offset, &operands);
        self.scopes[depth].offsets.insert((offset, factor, sum), to.offset);
        to.offset
    }

    /// Adds an instruction that gives a new offset.
    pub(super) fn emit_offset(&mut self, operation: Operation, operands: &[Operand]) -> Operand {
        let to = self.new_offset(self.depth());
        self.emit(operation, &[&[to], operands].concat());
        to
    }
}
