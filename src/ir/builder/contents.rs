//! Loads and stores, and what the builder knows a memory to hold.

use rustc_hash::FxHashMap;

use super::{Builder, Scope, ScopeKind};
use crate::ir::{Binary, Indexes, MemoryId, Op, Place, Role, Stmt, Unary, Value};

/// What one scope has learnt of one memory.
#[derive(Default)]
pub(super) struct Contents {
    /// The elements at constant indexes.
    fixed: FxHashMap<Indexes, Value>,
    /// The elements at other indexes, which any write may overlap.
    moving: FxHashMap<Indexes, Value>,
    written: bool,
    /// Whether a write may have changed elements that `fixed` does not list.
    blurred: bool,
}

impl Contents {
    fn known(&mut self, place: &Place) -> &mut FxHashMap<Indexes, Value> {
        if is_fixed(place) { &mut self.fixed } else { &mut self.moving }
    }
}

fn is_fixed(place: &Place) -> bool {
    place.indexes.iter().all(|index| index.name().is_none())
}

impl ScopeKind {
    fn is_loop_writing(&self, memory: MemoryId) -> bool {
        let (Self::For(_, writes) | Self::While(_, writes)) = self else { return false };
        writes.as_ref().is_none_or(|writes| writes.contains(&memory))
    }
}

impl Builder {
    pub fn load(&mut self, place: Place) -> Value {
        let memory = self.program.memory(place.memory);
        let ty = memory.ty;
        if let Role::Table(table) = &memory.role
            && let Some(number) = table.element(place.indexes.iter().map(|index| index.int()))
        {
            return Value::of(ty, number);
        }
        if matches!(memory.role, Role::Table(_) | Role::Input { .. } | Role::Setting { .. }) {
            return self.pure(Op::Load(place), ty);
        }
        if let Some(value) = self.recall(&place) {
            return value;
        }
        let least = self.depth_of(&place.indexes).max(self.home(place.memory));
        // An index may be out of range where a loop does not run, but a cell can always be read.
        let depth = self.rise(self.depth(), least, |scope| {
            (scope.always_runs() || scope.is_loop() && place.indexes.is_empty()) && !scope.is_loop_writing(place.memory)
        });
        let value = self.define(depth, Op::Load(place.clone()), ty).into();
        self.scopes[depth].contents.entry(place.memory).or_default().known(&place).insert(place.indexes, value);
        value
    }

    pub fn store(&mut self, place: Place, value: Value) {
        let before = self.recall(&place);
        if before == Some(value) {
            return;
        }
        let loaded = before.filter(|&before| matches!(self.op_of(before), Some(Op::Load(from)) if *from == place));
        match loaded.and_then(|before| self.increment(before, value)) {
            Some(increment) => self.push(Stmt::Add(place.clone(), increment)),
            None => self.push(Stmt::Store(place.clone(), value)),
        }
        self.remember(&place, value);
    }

    pub fn add(&mut self, place: Place, value: Value) {
        if value.number() == Some(0.0) {
            return;
        }
        if let Some(before) = self.recall(&place) {
            let sum = self.binary(Binary::Add, before, value);
            return self.store(place, sum);
        }
        self.forget(place.memory);
        self.push(Stmt::Add(place, value));
    }

    pub fn grow(&mut self, memory: MemoryId, size: Value) {
        self.forget(memory);
        self.push(Stmt::Grow { memory, size });
    }

    /// What `after` adds to `before`, if it is written as `before + x`. An addition leaves a loop's turns independent.
    fn increment(&mut self, before: Value, after: Value) -> Option<Value> {
        match *self.op_of(after)? {
            Op::Binary(Binary::Add, x, y) if x == before => Some(y),
            Op::Binary(Binary::Add, x, y) if y == before => Some(x),
            Op::Binary(Binary::Subtract, x, y) if x == before => Some(self.unary(Unary::Negate, y)),
            Op::Binary(op @ (Binary::Add | Binary::Subtract), x, y) if self.licence > super::Licence::Exact => {
                let so_far = self.increment(before, x)?;
                Some(self.binary(op, so_far, y))
            }
            _ => None,
        }
    }

    fn home(&self, memory: MemoryId) -> usize {
        self.homes.get(&memory).copied().unwrap_or(0)
    }

    /// The value that a place is known to hold here.
    pub fn recall(&self, place: &Place) -> Option<Value> {
        let fixed = is_fixed(place);
        for (above_home, scope) in self.scopes[self.home(place.memory)..].iter().enumerate().rev() {
            if let Some(contents) = scope.contents.get(&place.memory) {
                let (known, hidden) =
                    if fixed { (&contents.fixed, contents.blurred) } else { (&contents.moving, contents.written) };
                if let found @ Some(_) = known.get(&place.indexes) {
                    return found.copied();
                } else if hidden {
                    return None;
                }
            }
            if above_home > 0 && scope.kind.is_loop_writing(place.memory) {
                return None;
            }
        }
        let memory = self.program.memory(place.memory);
        memory.fill.map(|fill| Value::of(memory.ty, fill))
    }

    /// Notes that a place has just been given a value.
    pub(super) fn remember(&mut self, place: &Place, value: Value) {
        if !is_fixed(place) {
            self.forget(place.memory);
        }
        let depth = self.depth();
        let contents = self.scopes[depth].contents.entry(place.memory).or_default();
        contents.written = true;
        contents.moving.clear();
        contents.known(place).insert(place.indexes.clone(), value);
    }

    fn forget(&mut self, memory: MemoryId) {
        let depth = self.depth();
        self.scopes[depth].contents.insert(memory, Contents { written: true, blurred: true, ..Contents::default() });
    }

    /// Forgets the outer memories that a scope, just closed, has written.
    pub(super) fn forget_writes(&mut self, closed: &Scope) {
        self.written_by(closed).into_iter().for_each(|memory| self.forget(memory));
    }

    fn written_by(&self, closed: &Scope) -> Vec<MemoryId> {
        let written = closed.contents.iter().filter(|(_, contents)| contents.written).map(|(&memory, _)| memory);
        written.filter(|&memory| self.home(memory) <= self.depth()).collect()
    }

    /// The cells that two branches write, and whose value afterwards can be told from outside them.
    pub(super) fn cells_after(&mut self, condition: Value, then: &Scope, otherwise: &Scope) -> Vec<(MemoryId, Value)> {
        let mut cells = [self.written_by(then), self.written_by(otherwise)].concat();
        cells.sort_unstable();
        cells.dedup();
        let merge = |cell: MemoryId| {
            let [then, otherwise] = [then, otherwise].map(|branch| match branch.contents.get(&cell) {
                Some(contents) if contents.written => contents.fixed.get(&[][..]).copied(),
                _ => self.recall(&Place::cell(cell)),
            });
            let ends = [then?, otherwise?];
            (self.depth_of(&ends) <= self.depth()).then(|| (cell, self.select(condition, ends[0], ends[1])))
        };
        cells.into_iter().filter_map(merge).collect()
    }
}
