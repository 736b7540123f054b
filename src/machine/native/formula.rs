//! The arithmetic that takes only a few vector instructions.

use super::assembler::{Assembler, Location, Register, Vector, at};
use super::field;
use super::translate::CONTEXT;
use crate::ir::{Binary, Unary};
use crate::machine::code::{Operation, Shared, SharedTerms};

/// Where a formula's result goes if it has no register of its own. The registers below it are free to hold values.
pub(super) const RESULT: Register = 12;
/// Where each operand goes if it must be in a register and is not.
pub(super) const SPARE: [Register; 3] = [13, 14, 15];

// Comparisons, none of which traps. Only `NOT_EQUAL` is true of NaN.
pub(super) const EQUAL: u8 = 0x00;
const NOT_EQUAL: u8 = 0x04;
const LESS: u8 = 0x11;
const LESS_OR_EQUAL: u8 = 0x12;
const ROUND_DOWN: u8 = 0x09;

#[derive(Clone, Copy)]
pub(super) enum Formula {
    Copy,
    Unary(Unary),
    Binary(Binary),
    Select,
    /// One of the three fused instructions.
    Fused(Vector),
    /// `z` plus or minus `x y`, rounded twice so that a program's data is what Stan would make it.
    Unfused(Vector),
}

/// An instruction's formula, and which of its slots are scalars.
pub(super) fn decode(operation: Operation) -> Option<(Formula, [bool; 4])> {
    let scalar = |formula| (formula, [true; 4]);
    let lanes = |formula| (formula, [false; 4]);
    let two =
        |binary, shared| (Formula::Binary(binary), [false, shared == Shared::First, shared == Shared::Second, false]);
    let three = |vector, SharedTerms { y, z }| (Formula::Fused(vector), [false, false, y, z]);
    Some(match operation {
        Operation::ScalarCopy => scalar(Formula::Copy),
        Operation::ScalarAdd => scalar(Formula::Binary(Binary::Add)),
        Operation::ScalarSubtract => scalar(Formula::Binary(Binary::Subtract)),
        Operation::ScalarMultiply => scalar(Formula::Binary(Binary::Multiply)),
        Operation::ScalarDivide => scalar(Formula::Binary(Binary::Divide)),
        Operation::ScalarMultiplyAdd => scalar(Formula::Unfused(Vector::ADD)),
        Operation::ScalarSubtractProduct => scalar(Formula::Unfused(Vector::SUBTRACT)),
        Operation::ScalarUnary(unary) => scalar(Formula::Unary(unary)),
        Operation::ScalarBinary(binary) => scalar(Formula::Binary(binary)),
        Operation::ScalarSelect => scalar(Formula::Select),
        Operation::Copy => lanes(Formula::Copy),
        Operation::Broadcast => (Formula::Copy, [false, true, false, false]),
        Operation::Add(shared) => two(Binary::Add, shared),
        Operation::Subtract(shared) => two(Binary::Subtract, shared),
        Operation::Multiply(shared) => two(Binary::Multiply, shared),
        Operation::Divide(shared) => two(Binary::Divide, shared),
        Operation::MultiplyAdd(shared) => three(Vector::MULTIPLY_ADD, shared),
        Operation::MultiplySubtract(shared) => three(Vector::MULTIPLY_SUBTRACT, shared),
        Operation::SubtractProduct(shared) => three(Vector::SUBTRACT_PRODUCT, shared),
        Operation::Unary(unary) => lanes(Formula::Unary(unary)),
        Operation::Binary(binary) => lanes(Formula::Binary(binary)),
        Operation::Select => lanes(Formula::Select),
        _ => return None,
    })
}

impl Formula {
    pub fn operands(self) -> usize {
        match self {
            Self::Copy | Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Select | Self::Fused(_) | Self::Unfused(_) => 3,
        }
    }

    /// The function to call, for a primitive that is too long to write out.
    pub fn function(self, in_lanes: bool) -> Option<usize> {
        match self {
            Self::Unary(Unary::Abs | Unary::Not | Unary::IsNan | Unary::IsFinite | Unary::Floor | Unary::Sqrt) => None,
            Self::Unary(unary) => Some(super::unary_function(unary, in_lanes)),
            Self::Binary(binary @ (Binary::Quotient | Binary::Remainder | Binary::Pow | Binary::LogSumExp)) => {
                Some(super::binary_function(binary, in_lanes))
            }
            _ => None,
        }
    }
}

/// Writes formulas that have no [function](Formula::function) into a register that holds none of their operands.
pub(super) struct Writer<'a> {
    pub assembler: &'a mut Assembler,
    pub wide: bool,
    pub to: Register,
}

impl Writer<'_> {
    pub fn formula(&mut self, formula: Formula, [x, y, z]: [Location; 3]) {
        let to = self.to;
        match formula {
            Formula::Copy => self.write(Vector::LOAD, to, 0, x),
            Formula::Unary(unary) => self.unary(unary, x),
            Formula::Binary(binary) => self.binary(binary, x, y),
            Formula::Select => {
                self.compare(EQUAL, to, x, at(CONTEXT, field::ZEROS));
                let y = self.register(y, SPARE[1]);
                self.write(Vector::BLEND, to, y, z);
                self.assembler.immediate(to << 4);
            }
            Formula::Fused(vector) => {
                self.write(Vector::LOAD, to, 0, z);
                let (x, y) = if matches!(x, Location::Register(_)) { (x, y) } else { (y, x) };
                self.combine(vector, to, x, y);
            }
            Formula::Unfused(vector) => {
                self.combine(Vector::MULTIPLY, to, x, y);
                self.combine(vector, to, z, Location::Register(to));
            }
        }
    }

    fn unary(&mut self, unary: Unary, x: Location) {
        let (to, zeros) = (self.to, at(CONTEXT, field::ZEROS));
        match unary {
            Unary::Abs => self.combine(Vector::AND, to, x, at(CONTEXT, field::MAGNITUDES)),
            Unary::Not => self.binary(Binary::Equal, x, zeros),
            Unary::IsNan => self.binary(Binary::NotEqual, x, x),
            Unary::IsFinite => {
                self.combine(Vector::SUBTRACT, SPARE[2], x, x);
                self.binary(Binary::Equal, Location::Register(SPARE[2]), zeros);
            }
            Unary::Floor => {
                self.write(Vector::ROUND, to, 0, x);
                self.assembler.immediate(ROUND_DOWN);
            }
            Unary::Sqrt => self.write(Vector::SQRT, to, 0, x),
            _ => unreachable!("{unary:?} is a function"),
        }
    }

    fn binary(&mut self, binary: Binary, x: Location, y: Location) {
        let (to, zeros, spare) = (self.to, at(CONTEXT, field::ZEROS), Location::Register(SPARE[2]));
        match binary {
            Binary::Add | Binary::Multiply if matches!((x, y), (Location::Memory { .. }, Location::Register(_))) => {
                return self.binary(binary, y, x);
            }
            Binary::Add => return self.combine(Vector::ADD, to, x, y),
            Binary::Subtract => return self.combine(Vector::SUBTRACT, to, x, y),
            Binary::Multiply => return self.combine(Vector::MULTIPLY, to, x, y),
            Binary::Divide => return self.combine(Vector::DIVIDE, to, x, y),
            Binary::Min => return self.combine(Vector::MIN, to, x, y),
            Binary::Max => return self.combine(Vector::MAX, to, x, y),
            Binary::Scale => {
                self.combine(Vector::MULTIPLY, to, x, y);
                self.compare(NOT_EQUAL, SPARE[2], x, zeros);
                return self.write(Vector::AND, to, to, spare);
            }
            Binary::Less => self.compare(LESS, to, x, y),
            Binary::LessOrEqual => self.compare(LESS_OR_EQUAL, to, x, y),
            Binary::Equal => self.compare(EQUAL, to, x, y),
            Binary::NotEqual => self.compare(NOT_EQUAL, to, x, y),
            Binary::And | Binary::Or => {
                self.compare(NOT_EQUAL, to, x, zeros);
                self.compare(NOT_EQUAL, SPARE[2], y, zeros);
                self.write(if binary == Binary::And { Vector::AND } else { Vector::OR }, to, to, spare);
            }
            _ => unreachable!("{binary:?} is a function"),
        }
        // A comparison sets all of a lane's bits, and truth is one.
        self.write(Vector::AND, to, to, at(CONTEXT, field::ONES));
    }

    pub fn compare(&mut self, comparison: u8, to: Register, x: Location, y: Location) {
        self.combine(Vector::COMPARE, to, x, y);
        self.assembler.immediate(comparison);
    }

    pub fn combine(&mut self, vector: Vector, to: Register, x: Location, y: Location) {
        let x = self.register(x, SPARE[0]);
        self.write(vector, to, x, y);
    }

    fn register(&mut self, location: Location, spare: Register) -> Register {
        if let Location::Register(register) = location {
            return register;
        }
        self.write(Vector::LOAD, spare, 0, location);
        spare
    }

    fn write(&mut self, vector: Vector, to: Register, source: Register, location: Location) {
        self.assembler.vector(vector, self.wide, to, source, location);
    }
}
