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

    /// Adds what some other statements do.
    pub fn extend(&mut self, other: Self) {
        self.loaded.extend(other.loaded);
        self.stored.extend(other.stored);
        self.added.extend(other.added);
        self.ordered |= other.ordered;
    }

    pub fn writes(&self, memory: MemoryId) -> bool {
        self.stored.contains(&memory) || self.added.contains(&memory)
    }

    pub fn touches(&self, memory: MemoryId) -> bool {
        self.writes(memory) || self.loaded.contains(&memory)
    }

    /// Whether all that they do to a memory, if anything, is add to it.
    pub fn only_adds_to(&self, memory: MemoryId) -> bool {
        !self.loaded.contains(&memory) && !self.stored.contains(&memory)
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
        let (effects, footprints) = (Effects::of(&counted.body), Footprints::of(program, counted));
        let usage = |memory| match footprints.separating_dimension(memory) {
            Some(_) => LoopUse::Disjoint,
            None if effects.only_adds_to(memory) => LoopUse::Reduced,
            None => LoopUse::Carried,
        };
        Self(effects.written().map(|memory| (memory, usage(memory))).collect())
    }

    /// Whether the turns may run in any order, or side by side.
    pub fn independent(&self) -> bool {
        self.0.values().all(|&usage| usage != LoopUse::Carried)
    }
}

/// An index that is one number in each turn of a loop, and a different one in every turn: what is done to the loop's
/// own index, step by step, to make it.
type Separator = Vec<Step>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    /// With a value from outside the loop as the second operand.
    Apply(Binary, Value),
    SubtractFrom(Value),
    LookUp(MemoryId),
}

/// For each memory that a loop touches, and each of its dimensions, the separator that all accesses share there.
#[derive(Clone, Debug)]
pub struct Footprints(FxHashMap<MemoryId, Vec<Option<Separator>>>);

impl Footprints {
    pub fn of(program: &Program, counted: &Loop) -> Self {
        // The names that the loop defines, with the separator of each that is one.
        let mut inside: FxHashMap<Name, Option<Separator>> = [(counted.index, Some(Vec::new()))].into_iter().collect();
        let mut footprints = FxHashMap::<MemoryId, Vec<Option<Separator>>>::default();
        walk(&counted.body, &mut |stmt| {
            let separator = |value: &Value| inside.get(&value.name()?)?.as_ref();
            if let Some(place) = stmt.place().filter(|place| !place.indexes.is_empty()) {
                let first = || place.indexes.iter().map(|index| separator(index).cloned()).collect();
                for (common, index) in
                    footprints.entry(place.memory).or_insert_with(first).iter_mut().zip(&place.indexes)
                {
                    common.take_if(|common| Some(&*common) != separator(index));
                }
            }
            match stmt {
                Stmt::Let(name, op) => {
                    let outside = |value: Value| value.name().is_none_or(|name| !inside.contains_key(&name));
                    let step = step(program, op, outside);
                    let found = step.and_then(|(from, step)| Some([separator(&from)?.as_slice(), &[step]].concat()));
                    inside.insert(*name, found);
                }
                Stmt::For(inner) => drop(inside.insert(inner.index, None)),
                Stmt::Grow { memory, .. } => drop(footprints.insert(*memory, Vec::new())),
                _ => {}
            }
        });
        Self(footprints)
    }

    /// Adds the accesses of a loop over the same range.
    pub fn extend(&mut self, other: Self) {
        for (memory, theirs) in other.0 {
            let ours = self.0.entry(memory).or_insert_with(|| theirs.clone());
            ours.truncate(theirs.len());
            for (ours, theirs) in ours.iter_mut().zip(theirs) {
                ours.take_if(|ours| Some(&*ours) != theirs.as_ref());
            }
        }
    }

    /// A dimension in which no two turns use the same index.
    pub fn separating_dimension(&self, memory: MemoryId) -> Option<usize> {
        self.0.get(&memory)?.iter().position(Option::is_some)
    }

    /// Whether two loops over the same range share an element only between turns with the same index.
    pub fn aligned(&self, other: &Self, memory: MemoryId) -> bool {
        let dimensions = self.0.get(&memory).zip(other.0.get(&memory));
        dimensions.is_some_and(|(ours, theirs)| {
            ours.iter().zip(theirs).any(|(ours, theirs)| ours.is_some() && ours == theirs)
        })
    }
}

/// The operand and the step, if an operation takes different ints to different ints.
fn step(program: &Program, op: &Op, outside: impl Fn(Value) -> bool) -> Option<(Value, Step)> {
    match *op {
        Op::Binary(op @ (Binary::Add | Binary::Subtract), x, y) if outside(y) => Some((x, Step::Apply(op, y))),
        Op::Binary(Binary::Add, x, y) if outside(x) => Some((y, Step::Apply(Binary::Add, x))),
        Op::Binary(Binary::Subtract, x, y) if outside(x) => Some((y, Step::SubtractFrom(x))),
        Op::Binary(Binary::Multiply, x, y @ Value::Int(factor)) if factor != 0 => {
            Some((x, Step::Apply(Binary::Multiply, y)))
        }
        Op::Load(ref place) if place.indexes.len() == 1 && program.table(place.memory)?.distinct => {
            Some((place.indexes[0], Step::LookUp(place.memory)))
        }
        _ => None,
    }
}
