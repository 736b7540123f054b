//! Shortens the lives of memories, by a dry run that finds which reads see which writes.
//!
//! Programs often declare scratch space outside the loop that fills it in every turn. Declared inside, it no longer
//! ties the turns together, or needs a tape. And a memory that is always written before it is read needs no fill.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{self, Writer};
use super::skeleton::{self, Context, Probe};
use crate::ir::{
    Binary, Block, Effects, Indexes, MemoryId, Name, Op, Place, Program, Role, Stmt, Type, Unary, Value, Variation,
};

/// A memory moves into a loop only if a turn, on average, touches at least this share of it.
const LEAST_SHARE: f64 = 0.25;

/// What tells one loop from the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum LoopId {
    For(Name),
    While(MemoryId),
}

fn loop_id(stmt: &Stmt) -> Option<LoopId> {
    match stmt {
        Stmt::For(counted) => Some(LoopId::For(counted.index)),
        Stmt::While { running, .. } => Some(LoopId::While(*running)),
        _ => None,
    }
}

struct Candidate {
    sizes: Indexes,
    /// The loops around all its uses, outermost first.
    loops: Vec<LoopId>,
    /// Two numbers for its declaration and for each loop: the reads that saw an earlier write or none, and the turns.
    /// Then the number of accesses.
    tally: MemoryId,
    watch: Option<Watch>,
}

/// A clock ticks at each turn of a candidate's loops, and each element is stamped with the time of its last store.
struct Watch {
    clock: Place,
    stamps: MemoryId,
    /// The time at which the life, and then each open loop's turn, began.
    starts: Vec<Value>,
    diverged: usize,
}

struct Lifetimes<'a> {
    variation: &'a Variation,
    candidates: FxHashMap<MemoryId, Candidate>,
}

pub fn shorten(mut program: Program) -> Program {
    let variation = Variation::of(&program);
    let mut lifetimes = Lifetimes { variation: &variation, candidates: FxHashMap::default() };
    lifetimes.find_candidates(&program, &program.body);
    let unwatchable = skeleton::unwatchable(&program, &variation);
    lifetimes.candidates.retain(|memory, _| !unwatchable.contains(memory));
    if lifetimes.candidates.is_empty() {
        return program;
    }
    let Ok(outcome) = skeleton::run(&program, &variation, &mut lifetimes) else { return program };
    let mut arrivals = FxHashMap::<LoopId, Block>::default();
    let mut moved = FxHashSet::default();
    for (&memory, candidate) in &lifetimes.candidates {
        let tally = &outcome.results[&candidate.tally];
        let size = candidate.sizes.iter().map(|size| size.number().unwrap_or(1.0)).product::<f64>();
        let fits = |level: usize| {
            tally[2 * level] == 0.0 && tally[tally.len() - 1] >= LEAST_SHARE * size * tally[2 * level + 1]
        };
        if tally[0] == 0.0 {
            program.memories[memory.index()].fill = None;
        }
        if let Some(level) = (1..=candidate.loops.len()).rev().find(|&level| fits(level)) {
            arrivals
                .entry(candidate.loops[level - 1])
                .or_default()
                .push(Stmt::Declare { memory, sizes: candidate.sizes.clone() });
            moved.insert(memory);
        }
    }
    edit::retain(&mut program.body, &|stmt| !matches!(stmt, Stmt::Declare { memory, .. } if moved.contains(memory)));
    edit::walk_mut(&mut program.body, &mut |stmt| {
        if let Some(declarations) = loop_id(stmt).and_then(|id| arrivals.remove(&id)) {
            stmt.blocks_mut().for_each(|body| drop(body.splice(0..0, declarations.clone())));
        }
    });
    program
}

/// The cells that a block stores whichever way a chain goes through it.
fn surely_stored(block: &[Stmt]) -> FxHashSet<MemoryId> {
    let stored = |stmt: &Stmt| match stmt {
        Stmt::Store(place, _) if place.indexes.is_empty() => vec![place.memory],
        Stmt::If { then, otherwise, .. } => {
            surely_stored(then).intersection(&surely_stored(otherwise)).copied().collect()
        }
        _ => Vec::new(),
    };
    block.iter().flat_map(stored).collect()
}

impl Lifetimes<'_> {
    fn find_candidates(&mut self, program: &Program, block: &[Stmt]) {
        let users = edit::sole_users(block);
        for stmt in block {
            stmt.blocks().for_each(|inner| self.find_candidates(program, inner));
            let Stmt::Declare { memory, sizes } = stmt else { continue };
            let loops = users.get(memory).map_or_else(Vec::new, |&user| self.loops_around(*memory, &block[user]));
            let declared = program.memory(*memory);
            if matches!(declared.role, Role::Local)
                && (!loops.is_empty() || declared.fill.is_some() && !sizes.is_empty())
            {
                self.candidates.insert(*memory, Candidate { sizes: sizes.clone(), loops, tally: *memory, watch: None });
            }
        }
    }

    /// The loops that hold all uses of a memory, from the one statement that has any.
    fn loops_around(&self, memory: MemoryId, user: &Stmt) -> Vec<LoopId> {
        let mut users = user.blocks().flatten().filter(|stmt| Effects::of(std::slice::from_ref(stmt)).touches(memory));
        if self.variation.diverges(user) {
            return Vec::new();
        }
        let inner = match (users.next(), users.next()) {
            (Some(only), None) => self.loops_around(memory, only),
            _ => Vec::new(),
        };
        loop_id(user).into_iter().chain(inner).collect()
    }
}

fn count(writer: &mut Writer<'_>, tally: MemoryId, position: usize, amount: Value) {
    let amount = writer.unary(Unary::ToReal, amount);
    writer.add(Place::new(tally, &[Value::Int(position as i32)]), amount);
}

impl Watch {
    fn stamp(&self, writer: &mut Writer<'_>, indexes: &[Value]) {
        let now = writer.load(self.clock.clone());
        writer.store(Place::new(self.stamps, indexes), now);
    }

    fn tick(&mut self, writer: &mut Writer<'_>) {
        writer.add(self.clock.clone(), Value::real(1.0));
        self.starts.push(writer.load(self.clock.clone()));
    }
}

impl Probe for Lifetimes<'_> {
    fn start(&mut self, writer: &mut Writer<'_>) {
        for candidate in self.candidates.values_mut() {
            candidate.tally = writer.result(Type::Real, &[Value::Int(2 * candidate.loops.len() as i32 + 3)]);
        }
    }

    fn turn(&mut self, writer: &mut Writer<'_>, stmt: &Stmt) {
        for Candidate { loops, tally, watch, .. } in self.candidates.values_mut() {
            if let (Some(depth), Some(watch)) = (loops.iter().position(|&id| Some(id) == loop_id(stmt)), watch) {
                watch.tick(writer);
                count(writer, *tally, 2 * depth + 3, Value::Int(1));
            }
        }
    }

    fn after(&mut self, writer: &mut Writer<'_>, stmt: &Stmt, context: Context) {
        if let Stmt::Declare { memory, sizes } = stmt
            && let Some(candidate) = self.candidates.get_mut(memory)
        {
            let (clock, stamps) = (writer.counter(Type::Real), writer.declare("", Type::Real, sizes, Some(0.0)));
            candidate
                .watch
                .insert(Watch { clock, stamps, starts: Vec::new(), diverged: context.diverged })
                .tick(writer);
        } else if let Some(place) = stmt.place()
            && let Some(Candidate { loops, tally, watch: Some(watch), .. }) = self.candidates.get(&place.memory)
        {
            count(writer, *tally, 2 * loops.len() + 2, Value::Int(1));
            if matches!(stmt, Stmt::Let(_, Op::Load(_)) | Stmt::Add(..)) {
                let stamp = writer.load(Place::new(watch.stamps, &place.indexes));
                for (level, &start) in watch.starts.iter().enumerate() {
                    let stale = writer.binary(Binary::Less, stamp, start);
                    count(writer, *tally, 2 * level, stale);
                }
            } else if context.diverged == watch.diverged {
                watch.stamp(writer, &place.indexes);
            }
        } else if matches!(stmt, Stmt::If { .. }) && self.variation.diverges(stmt) {
            let cells = surely_stored(std::slice::from_ref(stmt));
            let watches = cells.iter().filter_map(|cell| self.candidates.get(cell)?.watch.as_ref());
            watches.filter(|watch| watch.diverged == context.diverged).for_each(|watch| watch.stamp(writer, &[]));
        }
    }
}
