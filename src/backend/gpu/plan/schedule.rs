//! Chooses the loops whose turns are split between a chain's slices.

use std::slice;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::product::Product;
use super::ranges::Ranges;
use super::registers::CHAIN_REGISTERS;
use super::scan::Recurrence;
use super::shapes::Shapes;
use super::subject::Subject;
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

/// What the turns of a loop that can be split write, outside it.
#[derive(Clone, Debug)]
pub struct Writes {
    /// Memories in which each turn has elements of its own.
    pub disjoint: Vec<MemoryId>,
    /// Memories that several turns add to. The log density is not among them: each thread keeps its own to the end.
    reduced: Vec<MemoryId>,
    defined: FxHashSet<Name>,
    /// What each turn hands to the next, if anything. The loop is then split as a scan.
    pub recurrence: Option<Recurrence>,
}

impl Writes {
    /// `None` if one turn may depend on another, other than by a linear recurrence.
    pub fn of(program: &Program, counted: &Loop) -> Option<Self> {
        let uses = LoopUses::of(program, counted);
        let with = |wanted| uses.0.iter().filter(move |(_, usage)| **usage == wanted).map(|(&memory, _)| memory);
        let recurrence = match with(LoopUse::Carried).collect::<Vec<_>>()[..] {
            [] => None,
            [memory] => Some(Recurrence::of(program, counted, memory)?),
            _ => return None,
        };
        let reduced = with(LoopUse::Reduced).filter(|&memory| !matches!(program.memory(memory).role, Role::LogDensity));
        let mut defined = FxHashSet::from_iter([counted.index]);
        walk(&counted.body, &mut |stmt| {
            if let Stmt::Let(name, _) | Stmt::For(Loop { index: name, .. }) = stmt {
                defined.insert(*name);
            }
        });
        let track = recurrence.iter().filter(|recurrence| recurrence.is_array()).map(|recurrence| recurrence.memory);
        let disjoint = with(LoopUse::Disjoint).chain(track).collect();
        Some(Self { disjoint, reduced: reduced.collect(), defined, recurrence })
    }

    /// A product's vectors are shared out by column, so its sums need no partials.
    pub fn leave_to(&mut self, product: &Product) {
        self.reduced.retain(|&memory| memory != product.sums);
        self.disjoint.extend([product.coefficients, product.sums]);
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
    /// For a scan, the work of summarising one turn.
    summary: Option<f64>,
}

/// Weighs the ways to run one program, for any number of slices.
pub struct Scheduler<'a> {
    program: &'a Program,
    product: Option<&'a Product>,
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
    pub fn new(subject: &'a Subject, ranges: &'a Ranges, shapes: &Shapes) -> Self {
        let (program, product) = (&subject.program, subject.product.as_ref());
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
                summary: writes.recurrence.map(|found| TURN + 1.5 * (2 + found.needed(&counted.body).count()) as f64),
            };
            overheads.insert(counted.index, overhead);
        });
        Self { program, product, ranges, overheads }
    }

    pub fn schedule(&self, slices: u32) -> Schedule {
        let mut splits = Vec::new();
        let body = &self.program.body;
        let path = if slices == 1 { work::issued(body) } else { self.block(body, slices, &mut splits) };
        Schedule { splits, path }
    }

    fn block(&self, block: &[Stmt], slices: u32, splits: &mut Vec<Name>) -> f64 {
        let path = |stmt: &Stmt| match stmt {
            Stmt::For(counted) => self.counted(stmt, counted, slices, splits),
            Stmt::If { .. } => 1.0 + stmt.blocks().map(|arm| self.block(arm, slices, splits)).sum::<f64>(),
            _ => work::issued(slice::from_ref(stmt)),
        };
        block.iter().map(path).sum()
    }

    /// The work of one turn of a loop, on one thread.
    pub fn turn(&self, counted: &Loop) -> f64 {
        TURN + work::issued(&counted.body) + self.product_of(counted).map_or(0.0, Product::row_work)
    }

    fn product_of(&self, counted: &Loop) -> Option<&Product> {
        self.product.filter(|product| product.index == counted.index)
    }

    /// The better of splitting this loop and splitting those inside it.
    fn counted(&self, stmt: &Stmt, counted: &Loop, slices: u32, splits: &mut Vec<Name>) -> f64 {
        let (before, turn) = (splits.len(), self.turn(counted));
        let steady = self.ranges.has_steady_bounds(counted);
        let inside = counted.trips.mean * if steady { TURN + self.block(&counted.body, slices, splits) } else { turn };
        let inside = match self.product_of(counted) {
            Some(_) => f64::INFINITY,
            None if splits.len() == before => work::issued(slice::from_ref(stmt)),
            None => inside,
        };
        let Some(overhead) = self.overheads.get(&counted.index) else { return inside };
        let exchange = if overhead.exchanged > 0 { work::exchange(overhead.exchanged, slices) } else { 0.0 };
        let whole = (counted.trips.mean / f64::from(slices)).ceil() * (turn + overhead.summary.unwrap_or(0.0))
            + overhead.summary.map_or(0.0, |_| f64::from(slices.ilog2() + 1) * (2.0 * BARRIER + 12.0))
            + (BARRIER + exchange + 8.0 * overhead.scattered + overhead.evicted / f64::from(slices));
        if whole < inside {
            splits.truncate(before);
            splits.push(counted.index);
        }
        whole.min(inside)
    }
}
