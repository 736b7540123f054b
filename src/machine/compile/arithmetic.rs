//! Chooses the instructions for arithmetic, and fuses a product with the sum that it goes to.

use super::Compiler;
use super::draft::Operand;
use crate::ir::{Binary, Op, Unary, Value};
use crate::machine::code::{Operation, Shared, SharedTerms};

impl<'a> Compiler<'a> {
    pub(super) fn binary(&mut self, to: Operand, binary: Binary, x: Value, y: Value) {
        let is_fusable = |value| {
            matches!(self.fusable(to, value), Some(Op::Binary(Binary::Multiply, ..) | Op::Unary(Unary::Negate, _)))
        };
        match (binary, self.fusable(to, x)) {
            (Binary::Add | Binary::Subtract, _) if is_fusable(y) => {
                let sum = self.operand(x);
                self.accumulate(to, sum, binary == Binary::Subtract, y);
            }
            (Binary::Add, _) if is_fusable(x) => self.binary(to, binary, y, x),
            (Binary::Subtract, Some(&Op::Binary(Binary::Multiply, first, second))) if self.in_lanes(to) => {
                let subtracted = self.operand(y);
                self.ternary(Operation::MultiplySubtract, to, first, second, subtracted);
            }
            (Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide, _) => {
                let [x, y] = [x, y].map(|value| self.operand(value));
                self.arithmetic(binary, to, x, y);
            }
            _ => {
                let [x, y] = [x, y].map(|value| self.operand_like(to, value));
                self.arithmetic(binary, to, x, y);
            }
        }
    }

    /// Sets `to` to `sum` plus or minus a value.
    pub(super) fn accumulate(&mut self, to: Operand, sum: Operand, subtracts: bool, value: Value) {
        let (subtracts, value) = match self.fusable(to, value) {
            Some(&Op::Unary(Unary::Negate, negated)) => (!subtracts, negated),
            _ => (subtracts, value),
        };
        match self.fusable(to, value) {
            Some(&Op::Binary(Binary::Multiply, x, y)) if self.in_lanes(to) => {
                let operation = if subtracts { Operation::SubtractProduct } else { Operation::MultiplyAdd };
                self.ternary(operation, to, x, y, sum);
            }
            Some(&Op::Binary(Binary::Multiply, x, y)) => {
                let operation = if subtracts { Operation::ScalarSubtractProduct } else { Operation::ScalarMultiplyAdd };
                let [x, y] = [x, y].map(|factor| self.operand(factor));
                self.emit(operation, &[to, x, y, sum]);
            }
            _ => {
                let value = self.operand(value);
                self.arithmetic(if subtracts { Binary::Subtract } else { Binary::Add }, to, sum, value);
            }
        }
    }

    /// A value's operation, if doing it in the instruction that writes `to` adds no work.
    fn fusable(&self, to: Operand, value: Value) -> Option<&'a Op> {
        let definition = &self.definitions[value.name()?.index()];
        definition.sole_use.filter(|_| definition.depth == self.depth() && self.varies(value) == self.in_lanes(to))
    }

    fn ternary(&mut self, operation: fn(SharedTerms) -> Operation, to: Operand, x: Value, y: Value, z: Operand) {
        let [x, y] = if self.varies(x) { [x, y] } else { [y, x] }.map(|value| self.operand(value));
        let shared = SharedTerms { y: !self.in_lanes(y), z: !self.in_lanes(z) };
        self.emit(operation(shared), &[to, x, y, z]);
    }

    /// Only the four basic operations can mix scalars with lanes, and where the result is lanes one operand must be.
    pub(super) fn arithmetic(&mut self, binary: Binary, to: Operand, x: Operand, y: Operand) {
        let shared = match (self.in_lanes(x), self.in_lanes(y)) {
            (true, true) => Some(Shared::Neither),
            (false, true) => Some(Shared::First),
            (true, false) => Some(Shared::Second),
            (false, false) => None,
        };
        let operation = match (binary, shared) {
            (Binary::Add, None) => Operation::ScalarAdd,
            (Binary::Subtract, None) => Operation::ScalarSubtract,
            (Binary::Multiply, None) => Operation::ScalarMultiply,
            (Binary::Divide, None) => Operation::ScalarDivide,
            (_, None) => Operation::ScalarBinary(binary),
            (Binary::Add, Some(shared)) => Operation::Add(shared),
            (Binary::Subtract, Some(shared)) => Operation::Subtract(shared),
            (Binary::Multiply, Some(shared)) => Operation::Multiply(shared),
            (Binary::Divide, Some(shared)) => Operation::Divide(shared),
            (_, Some(_)) => Operation::Binary(binary),
        };
        self.emit(operation, &[to, x, y]);
    }
}
