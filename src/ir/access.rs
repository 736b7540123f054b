//! What statements do to memory, and whether the turns of a loop depend on each other.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Binary, Loop, MemoryId, Name, Op, Place, Program, Stmt, Value, walk};

/// What some statements do to the memories that are declared outside them.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub loaded: BTreeSet<MemoryId>,
    /// Stored to, or grown.
    pub stored: BTreeSet<MemoryId>,
    pub added: BTreeSet<MemoryId>,
    /// Whether they print or draw, which must happen in order.
    pub ordered: bool,
}

impl Effects {
    pub fn of(block: &[Stmt]) -> Self {
        let mut effects = Self::default();
        let mut declared = Vec::new();
        walk(block, &mut |stmt| match stmt {
            Stmt::Declare { memory, .. } => declared.push(*memory),
            Stmt::Let(_, Op::Load(Place { memory, .. })) | Stmt::While { running: memory, .. } => {
                effects.loaded.insert(*memory);
            }
            Stmt::Store(Place { memory, .. }, _) | Stmt::Grow { memory, .. } => {
                effects.stored.insert(*memory);
            }
            Stmt::Add(place, _) => {
                effects.added.insert(place.memory);
            }
            Stmt::Let(_, Op::Random(..)) | Stmt::Print { .. } => effects.ordered = true,
            _ => {}
        });
        for memory in &declared {
            effects.loaded.remove(memory);
            effects.stored.remove(memory);
            effects.added.remove(memory);
        }
        effects
    }

    pub fn writes(&self, memory: MemoryId) -> bool {
        self.stored.contains(&memory) || self.added.contains(&memory)
    }

    pub fn touches(&self, memory: MemoryId) -> bool {
        self.writes(memory) || self.loaded.contains(&memory)
    }

    pub fn written(&self) -> impl Iterator<Item = MemoryId> {
        self.stored.union(&self.added).copied()
    }
}

/// How the turns of a loop use a memory that is declared outside it, and that it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopUse {
    /// No two turns touch the same element.
    Disjoint,
    /// Turns may add to the same element, and do nothing else to the memory.
    Reduced,
    /// One turn may depend on another.
    Carried,
}

/// The use of each outer memory that a loop writes.
#[derive(Clone, Debug)]
pub struct LoopUses(pub BTreeMap<MemoryId, LoopUse>);

impl LoopUses {
    pub fn of(program: &Program, counted: &Loop) -> Self {
        let effects = Effects::of(&counted.body);
        let mut inside = Inside { program, index: counted.index, definitions: FxHashMap::default() };
        // For each memory and dimension: the index that all accesses so far have there, if it tells turns apart.
        let mut separating: BTreeMap<MemoryId, Vec<Option<Value>>> = BTreeMap::new();
        walk(&counted.body, &mut |stmt| {
            match stmt {
                Stmt::Let(name, op) => drop(inside.definitions.insert(*name, Some(op))),
                Stmt::For(inner) => drop(inside.definitions.insert(inner.index, None)),
                Stmt::Grow { memory, .. } => drop(separating.insert(*memory, Vec::new())),
                _ => {}
            }
            if let Some(place) = stmt.place().filter(|place| effects.writes(place.memory)) {
                let first = || place.indexes.iter().map(|&index| inside.separates(index).then_some(index)).collect();
                for (common, index) in
                    separating.entry(place.memory).or_insert_with(first).iter_mut().zip(&place.indexes)
                {
                    *common = common.filter(|common| common == index);
                }
            }
        });
        let uses = separating.into_iter().filter(|(memory, _)| effects.writes(*memory)).map(|(memory, dimensions)| {
            if dimensions.iter().any(Option::is_some) {
                (memory, LoopUse::Disjoint)
            } else if effects.loaded.contains(&memory) || effects.stored.contains(&memory) {
                (memory, LoopUse::Carried)
            } else {
                (memory, LoopUse::Reduced)
            }
        });
        Self(uses.collect())
    }

    /// Whether the turns may run in any order, or side by side.
    pub fn independent(&self) -> bool {
        self.0.values().all(|&usage| usage != LoopUse::Carried)
    }
}

/// The names that a loop's body defines; an inner loop's index has no operation.
struct Inside<'a> {
    program: &'a Program,
    index: Name,
    definitions: FxHashMap<Name, Option<&'a Op>>,
}

impl Inside<'_> {
    fn invariant(&self, value: Value) -> bool {
        value.name().is_none_or(|name| name != self.index && !self.definitions.contains_key(&name))
    }

    /// Whether a value is one number in each turn, and a different one in every turn.
    fn separates(&self, value: Value) -> bool {
        let Some(name) = value.name() else { return false };
        match self.definitions.get(&name) {
            Some(Some(Op::Binary(Binary::Add | Binary::Subtract, x, y))) => {
                (self.invariant(*y) && self.separates(*x)) || (self.invariant(*x) && self.separates(*y))
            }
            Some(Some(Op::Binary(Binary::Multiply, x, Value::Int(factor)))) => *factor != 0 && self.separates(*x),
            Some(Some(Op::Load(place))) => {
                self.program.table(place.memory).is_some_and(|table| table.distinct)
                    && matches!(place.indexes[..], [index] if self.separates(index))
            }
            _ => name == self.index,
        }
    }
}
