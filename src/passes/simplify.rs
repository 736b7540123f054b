//! Copies a program through the builder, which simplifies it.

use super::edit;
use crate::ir::{Builder, Effects, Licence, Loop, MemoryId, Op, Place, Program, Stmt, Value};

/// Which loops are written out turn by turn.
#[derive(Clone, Copy, PartialEq)]
pub enum Unrolling {
    /// Those of one turn.
    Single,
    /// Short ones too, so that their arrays can become cells.
    Short,
}

const SHORT_TURNS: i32 = 4;
/// The most statements that a short loop may become.
const SHORT_STATEMENTS: usize = 240;

/// Memories keep their numbers, unless they are declared more than once.
pub fn simplify(program: &Program, licence: Licence, unrolling: Unrolling) -> Program {
    let mut copier = Copier {
        builder: Builder::like(program, licence),
        unrolling,
        values: vec![Value::Int(0); program.names.len()],
        memories: vec![None; program.memories.len()],
    };
    copier.block(&program.body);
    copier.builder.finish()
}

struct Copier {
    builder: Builder,
    unrolling: Unrolling,
    /// The latest copy of each name.
    values: Vec<Value>,
    /// The latest copy of each memory that has been declared.
    memories: Vec<Option<MemoryId>>,
}

/// The number of statements in a block once its short loops are written out.
fn unrolled_size(block: &[Stmt]) -> usize {
    let size = |stmt: &Stmt| match stmt {
        Stmt::For(counted) if counted.trips.mean <= SHORT_TURNS.into() => counted.trips.mean.max(1.0) as usize,
        _ => 1,
    };
    let inner = |stmt: &Stmt| stmt.blocks().map(|inner| unrolled_size(inner)).sum::<usize>().max(1);
    block.iter().map(|stmt| size(stmt).saturating_mul(inner(stmt)).min(SHORT_STATEMENTS + 1)).sum()
}

impl Copier {
    fn value(&self, value: Value) -> Value {
        value.name().map_or(value, |name| self.values[name.index()])
    }

    fn values<T: FromIterator<Value>>(&self, values: &[Value]) -> T {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn memory(&self, memory: MemoryId) -> MemoryId {
        self.memories[memory.index()].unwrap_or(memory)
    }

    fn place(&self, place: &Place) -> Place {
        Place { memory: self.memory(place.memory), indexes: self.values(&place.indexes) }
    }

    fn writes(&self, body: &[Stmt]) -> Option<std::collections::BTreeSet<MemoryId>> {
        Some(Effects::of(body).written().map(|memory| self.memory(memory)).collect())
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(name, op) => self.values[name.index()] = self.op(op),
            Stmt::Declare { memory, sizes } => {
                let copy = self.memories[memory.index()].map_or(*memory, |_| {
                    let original = self.builder.program().memory(*memory).clone();
                    edit::local(self.builder.program(), &original.label, original.ty, original.fill)
                });
                self.memories[memory.index()] = Some(copy);
                self.builder.declare_at(self.builder.depth(), copy, self.values(sizes));
            }
            Stmt::Grow { memory, size } => self.builder.grow(self.memory(*memory), self.value(*size)),
            Stmt::Store(place, value) => self.builder.store(self.place(place), self.value(*value)),
            Stmt::Add(place, value) => self.builder.add(self.place(place), self.value(*value)),
            Stmt::Target(term, value) => self.builder.target(*term, self.value(*value)),
            Stmt::Check { condition, site, values } => {
                self.builder.check(self.value(*condition), *site, self.values(values))
            }
            Stmt::Print { site, values } => self.builder.print(*site, self.values(values)),
            Stmt::If { condition, then, otherwise } => {
                let condition = self.value(*condition);
                if let Some(holds) = self.builder.truth(condition) {
                    return self.block(if holds { then } else { otherwise });
                }
                self.builder.begin_if(condition);
                self.block(then);
                self.builder.begin_otherwise();
                self.block(otherwise);
                self.builder.end();
            }
            Stmt::For(counted) => self.counted(counted),
            Stmt::While { running, body } => {
                let running = self.memory(*running);
                if self.builder.recall(&Place::cell(running)) != Some(Value::Int(0)) {
                    self.builder.begin_while(running, self.writes(body));
                    self.block(body);
                    self.builder.end();
                }
            }
        }
    }

    fn counted(&mut self, counted: &Loop) {
        let (from, to) = (self.value(counted.from), self.value(counted.to));
        if let (Some(from), Some(to)) = (from.int(), to.int()) {
            let turns = to.saturating_sub(from);
            let short = self.unrolling == Unrolling::Short
                && (0..=SHORT_TURNS).contains(&turns)
                && turns as usize * unrolled_size(&counted.body) <= SHORT_STATEMENTS;
            if turns <= 1 || short {
                for turn in 0..turns {
                    self.values[counted.index.index()] =
                        Value::Int(if counted.reversed { to - 1 - turn } else { from + turn });
                    self.block(&counted.body);
                }
                return;
            }
        }
        let index = self.builder.begin_loop(from, to, counted.reversed, counted.trips, self.writes(&counted.body));
        self.values[counted.index.index()] = index;
        self.block(&counted.body);
        self.builder.end();
    }

    fn op(&mut self, op: &Op) -> Value {
        match *op {
            Op::Unary(op, x) => self.builder.unary(op, self.value(x)),
            Op::Binary(op, x, y) => self.builder.binary(op, self.value(x), self.value(y)),
            Op::Select { condition, then, otherwise } => {
                self.builder.select(self.value(condition), self.value(then), self.value(otherwise))
            }
            Op::Load(ref place) => self.builder.load(self.place(place)),
            Op::Random(kind, ref arguments) => self.builder.random(kind, &self.values::<Vec<_>>(arguments)),
        }
    }
}
