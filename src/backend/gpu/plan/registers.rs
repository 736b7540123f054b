//! Finds the small arrays that can live in registers, and the loops that must be unrolled for that.
//!
//! A driver keeps an array in registers only if every index into it is a constant.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::ranges::Ranges;
use super::shapes::Shapes;
use super::split::Splits;
use crate::ir::{MemoryId, Name, Op, Program, Stmt, Type, Value};

/// The most elements of an array that every slice holds in registers.
pub const CHAIN_REGISTERS: usize = 64;
/// The most elements of an array that one slice has to itself in registers, and so the most turns that are unrolled.
pub const THREAD_REGISTERS: usize = 128;
/// The most elements of an array that is indexed by selecting among them all.
pub const TINY: usize = 8;
/// The most statements that one loop is unrolled to.
const UNROLLED: usize = 1024;
/// How often each element of an array that is not tiny must be used, to pay for a longer shader.
pub const REUSE: f64 = 16.0;

/// The loops that must be unrolled to make some ints constant, or `None` if nothing makes them so.
type Unrolling = Option<BTreeSet<Name>>;

/// For each array that is worth registers and can have them, the loops to unroll.
pub fn candidates(
    program: &Program,
    ranges: &Ranges,
    shapes: &Shapes,
    splits: &Splits,
    accesses: &[f64],
) -> FxHashMap<MemoryId, BTreeSet<Name>> {
    let mut finder = Finder { program, ranges, splits, names: FxHashMap::default(), memories: FxHashMap::default() };
    finder.block(&program.body);
    let is_worth = |memory: MemoryId| match shapes.elements(memory) {
        ..=TINY => true,
        elements => elements <= THREAD_REGISTERS && accesses[memory.index()] >= REUSE * elements as f64,
    };
    let worth = finder.memories.into_iter().filter(|&(memory, _)| is_worth(memory));
    worth.filter_map(|(memory, loops)| Some((memory, loops?))).collect()
}

struct Finder<'a> {
    program: &'a Program,
    ranges: &'a Ranges,
    splits: &'a Splits,
    names: FxHashMap<Name, BTreeSet<Name>>,
    memories: FxHashMap<MemoryId, Unrolling>,
}

impl Finder<'_> {
    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            if let Some(place) = stmt.place() {
                let more = self.unrolling(&place.indexes);
                let loops = self.memories.entry(place.memory).or_insert(Some(BTreeSet::new()));
                *loops = loops.take().zip(more).map(|(loops, more)| &loops | &more);
            }
            match stmt {
                Stmt::Let(_, Op::Load(_)) => {}
                Stmt::Let(name, op) if self.program.type_of((*name).into()) == Type::Int => {
                    self.names.extend(self.unrolling(&op.operands()).map(|loops| (*name, loops)));
                }
                Stmt::For(counted) if self.copies(stmt).is_some() && !self.splits.is_collective(stmt) => {
                    if let Some(mut loops) = self.unrolling(&[counted.from, counted.to]) {
                        loops.insert(counted.index);
                        self.names.insert(counted.index, loops);
                    }
                }
                _ => {}
            }
            stmt.blocks().for_each(|inner| self.block(inner));
        }
    }

    fn unrolling(&self, values: &[Value]) -> Unrolling {
        let mut loops = BTreeSet::new();
        for &value in values.iter().filter(|value| value.int().is_none()) {
            loops.extend(self.names.get(&value.name()?)?);
        }
        Some(loops)
    }

    /// The statements that a loop unrolls to, if they are few enough.
    fn copies(&self, stmt: &Stmt) -> Option<usize> {
        let Stmt::For(counted) = stmt else { return None };
        let turns = self.ranges.most_turns(counted) as usize;
        (turns <= THREAD_REGISTERS).then(|| turns * self.size(&counted.body)).filter(|&size| size <= UNROLLED)
    }

    /// The statements of a block once its loops are unrolled. Long loops stay rolled; one that is short and has a
    /// large body counts in full, which keeps the loops around it rolled too.
    fn size(&self, block: &[Stmt]) -> usize {
        let size = |stmt: &Stmt| {
            let turns = if let Stmt::For(counted) = stmt { self.ranges.most_turns(counted) as usize } else { 1 };
            let inside: usize = stmt.blocks().map(|inner| self.size(inner)).sum();
            (1 + inside * if turns <= THREAD_REGISTERS { turns } else { 1 }).min(UNROLLED + 1)
        };
        block.iter().map(size).sum()
    }
}
