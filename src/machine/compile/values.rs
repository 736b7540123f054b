//! Chooses the instructions for arithmetic, and the operands that stand for values.

use super::Compiler;
use super::draft::{Life, Operand};
use super::index::{Index, UNBOUNDED};
use super::memory::Alias;
use crate::ir::{Binary, Name, Op, Type, Unary, Value};
use crate::machine::code::{Operation, Shared, SharedTerms, Task};

/// The forms in which a name's value can be had.
#[derive(Clone, Debug, Default)]
pub(super) struct Definition {
    pub register: Operand,
    /// The depth of the scope that sets the register.
    pub depth: usize,
    pub alias: Option<Alias>,
    /// It means something only for a shared int.
    pub index: Index,
    /// The factors, if the name is a product that only one statement uses.
    pub factors: Option<[Value; 2]>,
}

impl Compiler<'_> {
    pub(super) fn define(&mut self, name: Name, op: &Op) {
        let register = self.temporary(self.varies(name.into()));
        let mut definition = Definition { register, depth: self.depth(), ..Definition::default() };
        let is_index = self.program.names[name.index()] == Type::Int && !self.in_lanes(register);
        let mut index = None;
        match *op {
            Op::Unary(Unary::ValueOf | Unary::Tolerance, Value::Name(same)) => {
                definition = Definition { factors: None, ..self.definitions[same.index()].clone() };
            }
            Op::Unary(unary, x) => {
                let operation = if self.in_lanes(register) { Operation::Unary } else { Operation::ScalarUnary };
                let x = self.operand(x);
                self.emit(operation(unary), &[register, x]);
            }
            Op::Binary(binary, x, y) => {
                self.binary(register, binary, x, y);
                index = is_index.then(|| self.linear(binary, x, y)).flatten();
                definition.factors = (binary == Binary::Multiply && self.uses[name.index()] == 1).then_some([x, y]);
            }
            Op::Select { condition, then, otherwise } => {
                let operation = if self.in_lanes(register) { Operation::Select } else { Operation::ScalarSelect };
                let [x, y, z] = [condition, then, otherwise].map(|value| self.operand_like(register, value));
                self.emit(operation, &[register, x, y, z]);
            }
            Op::Load(ref place) => (definition.alias, index) = self.load(register, place),
            Op::Random(distribution, ref parameters) => {
                let arguments = [vec![register], self.operands(parameters)].concat();
                self.chore(Task::Draw(distribution), &arguments);
            }
        }
        self.definitions[name.index()] = definition;
        if is_index {
            self.definitions[name.index()].index = index.unwrap_or_else(|| {
                let scalar = self.operand(name.into());
                Index::offset(self.emit_offset(Operation::ScalarToOffset, &[scalar]), UNBOUNDED)
            });
        }
    }

    fn binary(&mut self, to: Operand, binary: Binary, x: Value, y: Value) {
        let fused = match (binary, self.factors(to, x), self.factors(to, y)) {
            (Binary::Add, Some(factors), _) => Some((Operation::MultiplyAdd as fn(_) -> _, factors, y)),
            (Binary::Add, _, Some(factors)) => Some((Operation::MultiplyAdd as _, factors, x)),
            (Binary::Subtract, _, _) if !self.in_lanes(to) => None,
            (Binary::Subtract, Some(factors), _) => Some((Operation::MultiplySubtract as _, factors, y)),
            (Binary::Subtract, _, Some(factors)) => Some((Operation::SubtractProduct as _, factors, x)),
            _ => None,
        };
        if let Some((operation, factors, addend)) = fused {
            let addend = self.operand(addend);
            self.multiply_add(operation, to, factors, addend);
        } else if matches!(binary, Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide) {
            let [x, y] = [x, y].map(|value| self.operand(value));
            self.arithmetic(binary, to, x, y);
        } else {
            let [x, y] = [x, y].map(|value| self.operand_like(to, value));
            self.arithmetic(binary, to, x, y);
        }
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
            (_, None) => Operation::ScalarBinary(binary),
            (Binary::Add, Some(shared)) => Operation::Add(shared),
            (Binary::Subtract, Some(shared)) => Operation::Subtract(shared),
            (Binary::Multiply, Some(shared)) => Operation::Multiply(shared),
            (Binary::Divide, Some(shared)) => Operation::Divide(shared),
            (_, Some(_)) => Operation::Binary(binary),
        };
        self.emit(operation, &[to, x, y]);
    }

    /// Sets `to` to `sum + value`.
    pub(super) fn add(&mut self, to: Operand, sum: Operand, value: Value) {
        if let Some(factors) = self.factors(to, value) {
            self.multiply_add(Operation::MultiplyAdd, to, factors, sum);
        } else {
            let value = self.operand(value);
            self.arithmetic(Binary::Add, to, sum, value);
        }
    }

    /// A value's factors, if multiplying them in the instruction that writes `to` adds no work.
    fn factors(&self, to: Operand, value: Value) -> Option<[Value; 2]> {
        let definition = &self.definitions[value.name()?.index()];
        definition.factors.filter(|_| definition.depth == self.depth() && self.varies(value) == self.in_lanes(to))
    }

    fn multiply_add(&mut self, operation: fn(SharedTerms) -> Operation, to: Operand, factors: [Value; 2], z: Operand) {
        let [mut x, mut y] = factors.map(|factor| self.operand(factor));
        if !self.in_lanes(x) {
            (x, y) = (y, x);
        }
        let operation = match [x, y, z].map(|operand| self.in_lanes(operand)) {
            [false, ..] => Operation::ScalarMultiplyAdd,
            [true, true, true] => operation(SharedTerms::Neither),
            [true, false, true] => operation(SharedTerms::Factor),
            [true, true, false] => operation(SharedTerms::Addend),
            [true, false, false] => operation(SharedTerms::Both),
        };
        self.emit(operation, &[to, x, y, z]);
    }

    pub(super) fn copy(&mut self, to: Operand, from: Operand) {
        let operation = match (self.in_lanes(to), self.in_lanes(from)) {
            (true, true) => Operation::Copy,
            (true, false) => Operation::Broadcast,
            (false, _) => Operation::ScalarCopy,
        };
        self.emit(operation, &[to, from]);
    }

    /// Where a value is now. The next statement may overwrite it.
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        let alias = value.name().and_then(|name| self.definitions[name.index()].alias);
        alias.and_then(|alias| self.element_of(alias)).unwrap_or_else(|| self.register(value))
    }

    pub(super) fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    /// Where a value is for as long as it is visible.
    pub(super) fn register(&mut self, value: Value) -> Operand {
        if let Value::Name(name) = value {
            return self.definitions[name.index()].register;
        }
        let bits = value.number().unwrap_or(0.0).to_bits();
        if let Some(&known) = self.constants.get(&bits) {
            return Operand::variable(known);
        }
        let constant = self.variable(false, 1, Life::Permanent);
        self.constants.insert(bits, constant.variable);
        constant
    }

    /// A value in lanes if `other` is. A scalar is broadcast once, in the outermost scope that knows it.
    pub(super) fn operand_like(&mut self, other: Operand, value: Value) -> Operand {
        if self.varies(value) || !self.in_lanes(other) {
            return self.operand(value);
        }
        let depth = value.name().map_or(0, |name| self.definitions[name.index()].depth);
        if let Some(&known) = self.scopes[depth].broadcasts.get(&value) {
            return known;
        }
        let (row, scalar) = (self.temporary(true), self.register(value));
        self.emit_at(depth, Operation::Broadcast, &[row, scalar]);
        self.scopes[depth].broadcasts.insert(value, row);
        row
    }
}
