//! Finds the arrays whose elements are never overwritten.
//!
//! A recurrence or a Cholesky factor reads and writes one array in one loop, and yet writes each element once, before
//! any read. Such an array is its own tape.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Binary, Effects, MemoryId, Op, Place, Program, Stmt, Type, Value, Variation};
use crate::passes::Effort;
use crate::passes::edit::Writer;
use crate::passes::skeleton::{self, Context, Probe};

/// The states of an element. An array's verdict is the worst state in which one of its elements was written.
const WRITTEN: i32 = 1;
const READ: i32 = 2;

#[derive(Default)]
pub struct Overwrites {
    verdicts: FxHashMap<MemoryId, i32>,
}

#[derive(Default)]
struct Watches {
    /// For each array that is watched, the cell for its verdict and the array of its elements' states.
    arrays: FxHashMap<MemoryId, (MemoryId, MemoryId)>,
}

impl Overwrites {
    pub fn of(program: &Program, effort: Effort) -> Self {
        if effort == Effort::Least {
            return Self::default();
        }
        let variation = Variation::of(program);
        let mut survey = Survey {
            variation: &variation,
            homes: FxHashMap::default(),
            loops: Vec::new(),
            once: FxHashMap::default(),
            doubtful: FxHashSet::default(),
            hidden: skeleton::unwatchable(program, &variation),
        };
        survey.block(&program.body);
        let mut verdicts: FxHashMap<_, _> =
            survey.once.iter().filter(|(_, once)| **once).map(|(&memory, _)| (memory, 0)).collect();
        verdicts.retain(|memory, _| !survey.doubtful.contains(memory));
        let watched = survey.doubtful.difference(&survey.hidden).map(|&memory| (memory, (memory, memory)));
        let mut watches = Watches { arrays: watched.collect() };
        if !watches.arrays.is_empty()
            && let Ok(outcome) = skeleton::run(program, &variation, &mut watches)
        {
            verdicts.extend(
                watches.arrays.iter().map(|(&memory, (verdict, _))| (memory, outcome.results[verdict][0] as i32)),
            );
        }
        Self { verdicts }
    }

    /// Whether an element may be written after it has been read.
    pub fn after_reading(&self, memory: MemoryId) -> bool {
        self.verdicts.get(&memory).is_none_or(|&verdict| verdict >= READ)
    }

    /// Whether an element may be stored after it has been written.
    pub fn after_writing(&self, memory: MemoryId) -> bool {
        self.verdicts.get(&memory).is_none_or(|&verdict| verdict >= WRITTEN)
    }
}

/// What can be told without a dry run.
struct Survey<'a> {
    variation: &'a Variation,
    /// The number of loops around each memory's declaration.
    homes: FxHashMap<MemoryId, usize>,
    /// The index of each open loop, if it has one, and whether the loop diverges.
    loops: Vec<(Option<Value>, bool)>,
    /// Whether a memory has one write, with the index of every loop around it among its own.
    once: FxHashMap<MemoryId, bool>,
    /// The memories that may be written in or after a statement that reads them.
    doubtful: FxHashSet<MemoryId>,
    /// The memories that a dry run cannot follow.
    hidden: FxHashSet<MemoryId>,
}

impl Survey<'_> {
    fn block(&mut self, block: &[Stmt]) {
        let (mut own, mut read) = (FxHashSet::default(), FxHashSet::<MemoryId>::default());
        for stmt in block {
            let effects = Effects::of(std::slice::from_ref(stmt));
            read.extend(&effects.loaded);
            self.doubtful.extend(effects.written().filter(|memory| own.contains(memory) && read.contains(memory)));
            match stmt {
                Stmt::Declare { memory, sizes } => {
                    own.insert(*memory);
                    self.homes.insert(*memory, self.loops.len());
                    self.hidden.extend(sizes.is_empty().then_some(*memory));
                }
                Stmt::Store(place, _) | Stmt::Add(place, _) => {
                    let loops = &self.loops[self.homes.get(&place.memory).copied().unwrap_or(0)..];
                    let apart =
                        loops.iter().all(|(index, _)| index.is_some_and(|index| place.indexes.contains(&index)));
                    self.once.entry(place.memory).and_modify(|once| *once = false).or_insert(apart);
                    // A dry run takes a diverging loop once, and so misses what its next turn overwrites.
                    self.hidden.extend(loops.iter().any(|(_, diverges)| *diverges).then_some(place.memory));
                }
                _ => {}
            }
            let index = if let Stmt::For(counted) = stmt { Some(counted.index.into()) } else { None };
            self.loops.extend(stmt.is_loop().then(|| (index, self.variation.diverges(stmt))));
            stmt.blocks().for_each(|inner| self.block(inner));
            if stmt.is_loop() {
                self.loops.pop();
            }
        }
    }
}

impl Probe for Watches {
    fn start(&mut self, writer: &mut Writer<'_>) {
        self.arrays.values_mut().for_each(|(verdict, _)| *verdict = writer.result(Type::Int, &[]));
    }

    fn after(&mut self, writer: &mut Writer<'_>, stmt: &Stmt, _: Context) {
        if let Stmt::Declare { memory, sizes } = stmt
            && let Some((_, states)) = self.arrays.get_mut(memory)
        {
            *states = writer.declare("", Type::Int, sizes, Some(0.0));
        } else if let Some(place) = stmt.place()
            && let Some(&(verdict, states)) = self.arrays.get(&place.memory)
        {
            let state = Place::new(states, &place.indexes);
            if let Stmt::Let(_, Op::Load(_)) = stmt {
                return writer.store(state, Value::Int(READ));
            }
            let mut before = writer.load(state.clone());
            if let Stmt::Add(..) = stmt {
                // Adding to what has only been written loses nothing.
                let read = writer.binary(Binary::Equal, before, Value::Int(READ));
                before = writer.select(read, before, Value::Int(0));
            }
            writer.update(Place::cell(verdict), Binary::Max, before);
            writer.update(state, Binary::Max, Value::Int(WRITTEN));
        }
    }
}
