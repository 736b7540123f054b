//! Chooses the loops whose turns are split between a chain's slices.

use std::slice;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::ranges::Ranges;
use super::registers::CHAIN_REGISTERS;
use super::shapes::Shapes;
use super::work::{self, BARRIER, TURN};
use crate::ir::{Loop, LoopUse, LoopUses, MemoryId, Name, Program, Role, Stmt, Value, walk};

/// The most elements of a partial sum that pass through workgroup memory. More are added from the scratch buffer.
pub const EXCHANGED: usize = 128;

/// The elements of a memory that a loop adds to: an index for each dimension where it is the same in every turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Section {
    pub memory: MemoryId,
    pub fixed: SmallVec<[Option<Value>; 2]>,
}

impl Section {
    /// The capacities of the dimensions that are not fixed.
    pub fn capacities(&self, shapes: &Shapes) -> Vec<usize> {
        let dimensions = shapes.capacities(self.memory).iter().zip(&self.fixed);
        dimensions.filter(|(_, fixed)| fixed.is_none()).map(|(&capacity, _)| capacity).collect()
    }
}

/// What the turns of an independent loop write, outside it.
#[derive(Clone, Debug)]
pub struct Writes {
    /// Memories in which each turn has elements of its own.
    pub disjoint: Vec<MemoryId>,
    /// Memories that several turns add to. The log density is not among them: each thread keeps its own to the end.
    reduced: Vec<MemoryId>,
    defined: FxHashSet<Name>,
}

impl Writes {
    /// `None` if one turn may depend on another.
    pub fn of(program: &Program, counted: &Loop) -> Option<Self> {
        let uses = Some(LoopUses::of(program, counted)).filter(LoopUses::independent)?;
        let with = |wanted| uses.0.iter().filter(move |(_, usage)| **usage == wanted).map(|(&memory, _)| memory);
        let reduced = with(LoopUse::Reduced).filter(|&memory| !matches!(program.memory(memory).role, Role::LogDensity));
        let mut defined = FxHashSet::from_iter([counted.index]);
        walk(&counted.body, &mut |stmt| {
            if let Stmt::Let(name, _) | Stmt::For(Loop { index: name, .. }) = stmt {
                defined.insert(*name);
            }
        });
        Some(Self { disjoint: with(LoopUse::Disjoint).collect(), reduced: reduced.collect(), defined })
    }

    /// The section that a statement of the loop adds to, if slices must keep partial sums of it.
    pub fn section(&self, stmt: &Stmt) -> Option<Section> {
        let place = stmt.place().filter(|place| self.reduced.contains(&place.memory))?;
        let fixed = |&index: &Value| index.name().is_none_or(|name| !self.defined.contains(&name)).then_some(index);
        Some(Section { memory: place.memory, fixed: place.indexes.iter().map(fixed).collect() })
    }
}

/// What splitting a loop costs, besides its turns.
struct Overhead {
    /// The elements of partial sums that pass through workgroup memory.
    exchanged: usize,
    /// The elements of those that do not.
    scattered: f64,
    /// The accesses to small arrays that the loop would force out of registers.
    evicted: f64,
}

/// Weighs the ways to run one program, for any number of slices.
pub struct Scheduler<'a> {
    program: &'a Program,
    ranges: &'a Ranges,
    /// For each loop that can be split.
    overheads: FxHashMap<Name, Overhead>,
}

/// A way to run a program.
pub struct Schedule {
    /// The indexes of the loops to split. None is inside another.
    pub splits: Vec<Name>,
    /// The work of the busiest slice.
    pub path: f64,
}

impl<'a> Scheduler<'a> {
    pub fn new(program: &'a Program, ranges: &'a Ranges, shapes: &Shapes) -> Self {
        let accesses = work::accesses(program);
        let is_small = |memory: &&MemoryId| {
            shapes.elements(**memory) <= CHAIN_REGISTERS && matches!(program.memory(**memory).role, Role::Local)
        };
        let mut overheads = FxHashMap::default();
        walk(&program.body, &mut |stmt| {
            let Stmt::For(counted) = stmt else { return };
            let Some(writes) = Writes::of(program, counted) else { return };
            let mut sections = FxHashSet::default();
            walk(&counted.body, &mut |stmt| sections.extend(writes.section(stmt)));
            let sizes =
                sections.iter().map(|section| section.capacities(shapes).iter().map(|&n| n as f64).product::<f64>());
            let (small, large): (Vec<f64>, Vec<f64>) = sizes.partition(|&size| size <= EXCHANGED as f64);
            let overhead = Overhead {
                exchanged: small.iter().sum::<f64>() as usize,
                scattered: large.iter().sum(),
                evicted: writes.disjoint.iter().filter(is_small).map(|memory| accesses[memory.index()]).sum(),
            };
            overheads.insert(counted.index, overhead);
        });
        Self { program, ranges, overheads }
    }

    pub fn schedule(&self, slices: u32) -> Schedule {
        let mut splits = Vec::new();
        let body = &self.program.body;
        let path = if slices == 1 { work::serial(body) } else { self.block(body, slices, &mut splits) };
        Schedule { splits, path }
    }

    fn block(&self, block: &[Stmt], slices: u32, splits: &mut Vec<Name>) -> f64 {
        let path = |stmt: &Stmt| match stmt {
            Stmt::For(counted) => self.counted(counted, slices, splits),
            Stmt::If { .. } => 1.0 + stmt.blocks().map(|arm| self.block(arm, slices, splits)).sum::<f64>(),
            _ => work::serial(slice::from_ref(stmt)),
        };
        block.iter().map(path).sum()
    }

    /// The better of splitting this loop and splitting those inside it.
    fn counted(&self, counted: &Loop, slices: u32, splits: &mut Vec<Name>) -> f64 {
        let (before, turn) = (splits.len(), TURN + work::serial(&counted.body));
        let steady = self.ranges.has_steady_bounds(counted);
        let inside = counted.trips.mean * if steady { TURN + self.block(&counted.body, slices, splits) } else { turn };
        let Some(overhead) = self.overheads.get(&counted.index) else { return inside };
        let exchange = if overhead.exchanged > 0 { work::exchange(overhead.exchanged, slices) } else { 0.0 };
        let whole = (counted.trips.mean / f64::from(slices)).ceil() * turn
            + (BARRIER + exchange + 8.0 * overhead.scattered + overhead.evicted / f64::from(slices));
        if whole < inside {
            splits.truncate(before);
            splits.push(counted.index);
        }
        whole.min(inside)
    }
}
