//! Defines names, and chooses the operands that stand for values.

use std::sync::Arc;

use super::Compiler;
use super::draft::Operand;
use super::index::{Index, UNBOUNDED};
use super::memory::Alias;
use crate::ir::{Binary, Name, Op, Type, Unary, Value};
use crate::machine::code::{Operation, Task};

/// The forms in which a name's value can be had.
#[derive(Clone, Debug, Default)]
pub(super) struct Definition<'a> {
    pub register: Operand,
    /// The depth of the scope that sets the register.
    pub depth: usize,
    pub alias: Option<Alias>,
    /// It means something only for a shared int.
    pub index: Index,
    /// The operation, if only one statement uses the name, so that the two may become one instruction.
    pub sole_use: Option<&'a Op>,
}

impl<'a> Compiler<'a> {
    pub(super) fn define(&mut self, name: Name, op: &'a Op) {
        let register = self.temporary(self.varies(name.into()));
        let mut definition = Definition { register, depth: self.depth(), ..Definition::default() };
        definition.sole_use = (self.uses[name.index()] == 1).then_some(op);
        let is_index = self.program.names[name.index()] == Type::Int && !self.in_lanes(register);
        let mut index = None;
        match *op {
            Op::Unary(Unary::ValueOf | Unary::Tolerance, Value::Name(same)) => {
                definition = Definition { sole_use: None, ..self.definitions[same.index()].clone() };
            }
            Op::Unary(Unary::Negate, x) => self.binary(register, Binary::Multiply, x, Value::Int(-1)),
            Op::Unary(Unary::ToReal, x) => self.binary(register, Binary::Add, x, Value::Int(0)),
            Op::Unary(unary, x) => {
                let operation = if self.in_lanes(register) { Operation::Unary } else { Operation::ScalarUnary };
                let x = self.operand(x);
                self.emit(operation(unary), &[register, x]);
            }
            Op::Binary(binary, x, y) => {
                self.binary(register, binary, x, y);
                index = is_index.then(|| self.linear(binary, x, y)).flatten();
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
        let constant = self.constant(Arc::new(vec![f64::from_bits(bits)]));
        self.constants.insert(bits, constant.variable);
        constant
    }

    /// A value in lanes if `other` is. A scalar is broadcast once, in the outermost scope that knows it.
    pub(super) fn operand_like(&mut self, other: Operand, value: Value) -> Operand {
        if self.varies(value) || !self.in_lanes(other) {
            return self.operand(value);
        }
        let depth = value.name().map_or(0, |name| self.definitions[name.index()].depth);
        let scalar = self.register(value);
        if let Some(&known) = self.scopes[depth].broadcasts.get(&scalar) {
            return known;
        }
        let row = self.temporary(true);
        self.emit_at(depth, Operation::Broadcast, &[row, scalar]);
        self.scopes[depth].broadcasts.insert(scalar, row);
        row
    }
}
