//! Rewrites a program for the loops that its schedule splits.
//!
//! A split loop adds to partial sums of its own. A branch around a split loop is turned into guards on the statements
//! in it, because the chains of a workgroup may disagree at the branch and must all come to the loop's barriers.

use std::{mem, slice};

use rustc_hash::FxHashMap;

use super::product::Product;
use super::scan::{Scan, Scanned};
use super::schedule::{Section, Writes};
use super::shapes::Shapes;
use crate::ir::{Block, Loop, MemoryId, Name, Op, Place, Program, Role, Stmt, Type, Unary, Value, walk};

/// A memory of one slice, which is zero before a split loop and is added to a section after it.
#[derive(Clone, Debug)]
pub struct Partial {
    pub memory: MemoryId,
    pub section: Section,
}

#[derive(Clone, Debug, Default)]
pub struct Split {
    pub partials: Vec<Partial>,
    /// The memories whose elements are shared out between the slices.
    pub disjoint: Vec<MemoryId>,
    pub turns: Turns,
}

/// Which of a loop's turns each slice gets.
#[derive(Clone, Copy, Debug, Default)]
pub enum Turns {
    /// Every S-th, so that neighbouring threads use neighbouring words.
    #[default]
    Interleaved,
    /// A run of them, to summarise for a scan.
    Summarised(Scan),
    /// The same run, after that.
    Resumed(Scan),
}

/// The split loops of a program, by their indexes.
#[derive(Clone, Debug)]
pub struct Splits(FxHashMap<Name, Split>);

impl Splits {
    /// Rewrites the program so that these loops can be split.
    pub fn make(
        program: &mut Program,
        shapes: &mut Shapes,
        loops: &[Name],
        slices: u32,
        product: Option<&Product>,
    ) -> Self {
        let splits = Self(loops.iter().map(|&index| (index, Split::default())).collect());
        let body = mem::take(&mut program.body);
        let mut rewriter = Rewriter { program, shapes, splits, slices, product };
        rewriter.program.body = rewriter.block(body);
        rewriter.splits
    }

    pub fn get(&self, counted: &Loop) -> Option<&Split> {
        self.0.get(&counted.index)
    }

    pub fn all(&self) -> impl Iterator<Item = &Split> {
        self.0.values()
    }

    /// Whether a statement is or holds a split loop, so that all slices must go through it together.
    pub fn is_collective(&self, stmt: &Stmt) -> bool {
        let mut found = false;
        walk(slice::from_ref(stmt), &mut |stmt| found |= matches!(stmt, Stmt::For(inner) if self.get(inner).is_some()));
        found
    }
}

struct Rewriter<'a> {
    program: &'a mut Program,
    shapes: &'a mut Shapes,
    splits: Splits,
    slices: u32,
    product: Option<&'a Product>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) -> Block {
        let mut rewritten = Vec::new();
        for stmt in block {
            match stmt {
                _ if !self.splits.is_collective(&stmt) => rewritten.push(stmt),
                Stmt::If { condition, then, otherwise } => {
                    let opposite = self.define(Op::Unary(Unary::Not, condition), &mut rewritten);
                    for (arm, condition) in [(then, condition), (otherwise, opposite)] {
                        let arm = self.block(arm);
                        rewritten.extend(self.guard(arm, condition));
                    }
                }
                Stmt::For(counted) if self.splits.get(&counted).is_some() => rewritten.extend(self.split(counted)),
                Stmt::For(counted) => rewritten.push(Stmt::For(Loop { body: self.block(counted.body), ..counted })),
                _ => unreachable!("the schedule splits loops only inside branches and counted loops"),
            }
        }
        rewritten
    }

    fn define(&mut self, op: Op, block: &mut Block) -> Value {
        let name = self.program.add_name(Type::Int);
        block.push(Stmt::Let(name, op));
        name.into()
    }

    /// Makes a block do nothing unless the condition holds. Its names need no guard, since operations are total.
    fn guard(&mut self, block: Block, condition: Value) -> Block {
        let mut guarded = Vec::new();
        for mut stmt in block {
            let collective = self.splits.is_collective(&stmt);
            match &mut stmt {
                Stmt::Let(..) => {}
                Stmt::Declare { sizes, .. } => {
                    for size in sizes.iter_mut().filter(|size| size.name().is_some()) {
                        *size =
                            self.define(Op::Select { condition, then: *size, otherwise: Value::Int(0) }, &mut guarded);
                    }
                }
                Stmt::For(counted) if self.splits.get(counted).is_some() => {
                    let end = Op::Select { condition, then: counted.to, otherwise: counted.from };
                    counted.to = self.define(end, &mut guarded);
                }
                Stmt::For(counted) if collective => counted.body = self.guard(mem::take(&mut counted.body), condition),
                _ => stmt = Stmt::If { condition, then: vec![stmt], otherwise: Vec::new() },
            }
            guarded.push(stmt);
        }
        guarded
    }

    fn split(&mut self, mut counted: Loop) -> Block {
        let mut writes = Writes::of(self.program, &counted).expect("the schedule splits only loops that allow it");
        if let Some(product) = self.product.filter(|product| product.index == counted.index) {
            writes.leave_to(product);
        }
        let mut partials = Vec::new();
        self.divert(&mut counted.body, &writes, &mut partials);
        let split = Split { partials, disjoint: writes.disjoint, turns: Turns::Interleaved };
        let Some(recurrence) = writes.recurrence else {
            self.splits.0.insert(counted.index, split);
            return vec![Stmt::For(counted)];
        };
        let Scanned { scan, before, summary, turns, after } =
            recurrence.rewrite(self.program, self.shapes, counted, self.slices);
        self.splits.0.insert(summary.index, Split { turns: Turns::Summarised(scan), ..Split::default() });
        self.splits.0.insert(turns.index, Split { turns: Turns::Resumed(scan), ..split });
        [before, vec![Stmt::For(summary), Stmt::For(turns)], after].concat()
    }

    /// Makes the additions that slices would race for go to partial sums.
    fn divert(&mut self, block: &mut Block, writes: &Writes, partials: &mut Vec<Partial>) {
        for stmt in block {
            if let (Some(section), Stmt::Add(place, _)) = (writes.section(stmt), &mut *stmt) {
                let free = place.indexes.iter().zip(&section.fixed).filter(|(_, fixed)| fixed.is_none());
                let indexes = free.map(|(&index, _)| index).collect();
                *place = Place { memory: self.partial(section, partials), indexes };
            }
            stmt.blocks_mut().for_each(|inner| self.divert(inner, writes, partials));
        }
    }

    fn partial(&mut self, section: Section, partials: &mut Vec<Partial>) -> MemoryId {
        if let Some(partial) = partials.iter().find(|partial| partial.section == section) {
            return partial.memory;
        }
        let memory = self.program.add_memory("partial", self.program.memory(section.memory).ty, Role::Local);
        self.shapes.push(section.capacities(self.shapes));
        partials.push(Partial { memory, section });
        memory
    }
}
