//! Writes IR by hand, for the tests of the machine and of what runs on it.

use std::sync::Arc;

use crate::error::Span;
use crate::ir::{
    Binary, Block, Loop, MemoryId, Op, Place, Program, Role, Site, SiteId, Stmt, Table, Trips, Type, Unary, Value,
};

pub struct Writer {
    /// Its body is the block that is being written.
    pub program: Program,
    pub input: MemoryId,
    pub output: MemoryId,
}

impl Writer {
    pub fn new(inputs: usize, outputs: usize) -> Self {
        let mut program = Program::default();
        let input = program.add_memory("input", Type::Real, Role::Input { size: inputs });
        let output = program.add_memory("output", Type::Real, Role::Output { size: outputs });
        Self { program, input, output }
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.program.body.push(stmt);
    }

    pub fn define(&mut self, ty: Type, op: Op) -> Value {
        let name = self.program.add_name(ty);
        self.push(Stmt::Let(name, op));
        name.into()
    }

    pub fn unary(&mut self, unary: Unary, x: Value) -> Value {
        self.define(unary.result(self.program.type_of(x)), Op::Unary(unary, x))
    }

    pub fn binary(&mut self, binary: Binary, x: Value, y: Value) -> Value {
        self.define(binary.result(self.program.type_of(x)), Op::Binary(binary, x, y))
    }

    pub fn load(&mut self, memory: MemoryId, indexes: &[Value]) -> Value {
        self.define(self.program.memory(memory).ty, Op::Load(Place::new(memory, indexes)))
    }

    /// An element of the input.
    pub fn read(&mut self, index: i32) -> Value {
        self.load(self.input, &[Value::Int(index)])
    }

    pub fn store(&mut self, memory: MemoryId, indexes: &[Value], value: Value) {
        self.push(Stmt::Store(Place::new(memory, indexes), value));
    }

    pub fn add(&mut self, memory: MemoryId, indexes: &[Value], value: Value) {
        self.push(Stmt::Add(Place::new(memory, indexes), value));
    }

    pub fn declare(&mut self, ty: Type, sizes: &[Value]) -> MemoryId {
        let memory = self.program.add_memory("local", ty, Role::Local);
        self.push(Stmt::Declare { memory, sizes: sizes.into() });
        memory
    }

    pub fn cell(&mut self, value: Value) -> MemoryId {
        let cell = self.declare(self.program.type_of(value), &[]);
        self.store(cell, &[], value);
        cell
    }

    pub fn table(&mut self, ty: Type, sizes: &[usize], values: Vec<f64>) -> MemoryId {
        self.program.add_memory("table", ty, Role::Table(Arc::new(Table::new(sizes.into(), Arc::new(values)))))
    }

    /// A site whose message is the text and then one value.
    pub fn site(&mut self, text: &str, fatal: bool) -> SiteId {
        self.program.sites.push(Arc::new(Site { span: Span::default(), text: vec![text.into()], fatal }));
        SiteId(self.program.sites.len() as u32 - 1)
    }

    pub fn check(&mut self, condition: Value, text: &str, fatal: bool, value: Value) {
        let site = self.site(text, fatal);
        self.push(Stmt::Check { condition, site, values: vec![value] });
    }

    pub fn print(&mut self, text: &str, value: Value) {
        let site = self.site(text, false);
        self.push(Stmt::Print { site, values: vec![value] });
    }

    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.program.body);
        write(self);
        std::mem::replace(&mut self.program.body, outer)
    }

    pub fn count(&mut self, from: Value, to: Value, reversed: bool, write: impl FnOnce(&mut Self, Value)) {
        let index = self.program.add_name(Type::Int);
        let body = self.block(|writer| write(writer, index.into()));
        self.push(Stmt::For(Loop { index, from, to, reversed, trips: Trips { never_zero: false, mean: 1.0 }, body }));
    }

    pub fn repeat(&mut self, turns: usize, write: impl FnOnce(&mut Self, Value)) {
        self.count(Value::Int(0), Value::Int(turns as i32), false, write);
    }
}
