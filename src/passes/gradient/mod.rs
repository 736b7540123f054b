//! Reverse-mode differentiation, from the IR to the IR.
//!
//! A block is run, and then its statements' adjoints are run backwards in the same scope, where all its values are
//! still at hand. The adjoint of a loop or a branch *replays* each turn before reversing it, in the same way. A replay
//! writes no outer memory, and needs a [tape](tape) only for loads whose element has since been overwritten.
//!
//! Nothing here is clever about what is needed, since dead code goes afterwards. A loop that only adds to the log
//! density loses its first run altogether, which leaves its backward pass inside its forward pass, with no tape.

mod activity;
mod overwrites;
mod rules;
mod tape;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use self::activity::Activity;
use self::overwrites::Overwrites;
use self::tape::Counters;
use super::Effort;
use super::edit::{self, Writer};
use crate::ir::{Binary, Block, Effects, Loop, LoopUses, MemoryId, Name, Op, Place, Program, Role, Stmt, Type, Value};

/// Gives a program of terms an output, the gradient of their sum, and has it add them to the log density.
///
/// With `late_checks`, its checks may be made in any order.
pub fn differentiate(mut program: Program, effort: Effort, late_checks: bool) -> Program {
    let (activity, overwrites) = (Activity::of(&program), Overwrites::of(&program, effort));
    let counters = Counters::insert(&mut program);
    let mut adjoint_memories = FxHashMap::default();
    for position in 0..program.memories.len() {
        if let Role::Input { size } = program.memories[position].role {
            adjoint_memories
                .insert(MemoryId(position as u32), program.add_memory("gradient", Type::Real, Role::Output { size }));
        }
    }
    let body = std::mem::take(&mut program.body);
    let mut differentiator = Differentiator {
        program,
        activity,
        overwrites,
        counters,
        late_checks,
        level: 0,
        owners: FxHashMap::default(),
        origins: FxHashMap::default(),
        adjoint_memories,
        adjoint_cells: BTreeMap::new(),
    };
    let body = differentiator.block(body);
    let mut program = Program { body, ..differentiator.program };
    super::terms::add_up(&mut program);
    program
}

struct Differentiator {
    program: Program,
    activity: Activity,
    overwrites: Overwrites,
    counters: Counters,
    late_checks: bool,
    /// How many replays are around the block in hand.
    level: usize,
    /// The level of the block that declares each memory in scope.
    owners: FxHashMap<MemoryId, usize>,
    /// The place that each load from a tape stands for.
    origins: FxHashMap<Name, Place>,
    adjoint_memories: FxHashMap<MemoryId, MemoryId>,
    /// Where inner blocks add to the adjoints of outer values.
    adjoint_cells: BTreeMap<Name, MemoryId>,
}

/// The adjoints that one block has for values so far. A value with none has adjoint zero.
type Adjoints = BTreeMap<Name, Value>;

fn accumulate(writer: &mut Writer<'_>, adjoints: &mut Adjoints, name: Name, more: Value) {
    let sum = adjoints.get(&name).map_or(more, |&so_far| writer.binary(Binary::Add, so_far, more));
    adjoints.insert(name, sum);
}

impl Differentiator {
    /// A block, then its adjoint.
    fn block(&mut self, source: Block) -> Block {
        let mut out = Vec::new();
        let source = self.forward(source, &mut out);
        for stmt in &source {
            if let Stmt::Declare { memory, sizes } = stmt
                && self.activity.of_memory(*memory)
            {
                let mut writer = Writer::new(&mut self.program, &mut out);
                let sizes = self.counters.final_sizes(&mut writer, *memory, sizes);
                let label = format!("d_{}", writer.program.memory(*memory).label);
                self.adjoint_memories.insert(*memory, writer.declare(&label, Type::Real, &sizes, Some(0.0)));
            }
        }
        let own: rustc_hash::FxHashSet<Name> =
            source.iter().filter_map(|stmt| if let Stmt::Let(name, _) = stmt { Some(*name) } else { None }).collect();
        let mut adjoints = Adjoints::new();
        for stmt in source.into_iter().rev() {
            if stmt.blocks().next().is_none() {
                self.reverse_simple(&stmt, &mut out, &mut adjoints);
                continue;
            }
            let mut reversed = Vec::new();
            self.reverse_compound(stmt, &mut reversed);
            let cells: Vec<_> = self.adjoint_cells.extract_if(.., |name, _| own.contains(name)).collect();
            out.extend(cells.iter().map(|&(_, memory)| Stmt::Declare { memory, sizes: Default::default() }));
            out.extend(reversed);
            let mut writer = Writer::new(&mut self.program, &mut out);
            for (name, cell) in cells {
                let gathered = writer.load(Place::cell(cell));
                accumulate(&mut writer, &mut adjoints, name, gathered);
            }
        }
        for (name, adjoint) in adjoints {
            let cell = self
                .adjoint_cells
                .entry(name)
                .or_insert_with(|| edit::local(&mut self.program, "d", Type::Real, Some(0.0)));
            out.push(Stmt::Add(Place::cell(*cell), adjoint));
        }
        out
    }

    /// Writes a block's forward run. Gives the statements to reverse, with their loads from tapes.
    fn forward(&mut self, source: Block, out: &mut Block) -> Block {
        let effects: Vec<_> = source.iter().map(|stmt| Effects::of(std::slice::from_ref(stmt))).collect();
        let last_writes = edit::last_writes(&effects);
        let mut to_reverse = Vec::new();
        for (position, (mut stmt, effects)) in source.into_iter().zip(&effects).enumerate() {
            if let Stmt::Declare { memory, .. } = stmt {
                self.owners.insert(memory, self.level);
            }
            if stmt.blocks().next().is_none() {
                out.extend((matches!(stmt, Stmt::Target(..)) || self.runs_forward(&stmt)).then(|| stmt.clone()));
                to_reverse.push(stmt);
                continue;
            }
            let has_adjoint = effects.written().any(|memory| self.activity.of_memory(memory))
                || edit::any(std::slice::from_ref(&stmt), |inner| matches!(inner, Stmt::Target(..)));
            let overwritten = |memory: MemoryId| {
                has_adjoint
                    && effects.loaded.contains(&memory)
                    && self.owners.get(&memory) == Some(&self.level)
                    && last_writes.get(&memory).is_some_and(|&last| last >= position)
                    && self.overwrites.after_reading(memory)
            };
            // A check is made once: in the replay, if nothing else needs the first run.
            let is_needed = effects.written().next().is_some() || effects.loaded.iter().copied().any(&overwritten);
            let checks_late = self.late_checks && has_adjoint && !is_needed;
            let writer = &mut Writer::new(&mut self.program, out);
            let mut run = vec![tape::record(writer, &mut stmt, &self.counters, &overwritten, &mut self.origins)];
            edit::retain(&mut run, &|inner| self.runs_forward(inner));
            let mut replay = Vec::from_iter(has_adjoint.then_some(stmt));
            edit::retain(if checks_late { &mut run } else { &mut replay }, &|inner| {
                !matches!(inner, Stmt::Check { .. })
            });
            out.extend(run);
            to_reverse.extend(replay);
        }
        to_reverse
    }

    /// A term is added where its adjoint is taken, so that it keeps no other run alive.
    fn runs_forward(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Target(..) => false,
            Stmt::Declare { .. } => true,
            _ => stmt.written().is_none_or(|memory| self.owners.get(&memory).is_none_or(|&owner| owner >= self.level)),
        }
    }

    fn adjoint_place(&self, place: &Place) -> Option<Place> {
        let memory = *self.adjoint_memories.get(&place.memory)?;
        Some(Place { memory, indexes: place.indexes.clone() })
    }

    fn reverse_simple(&mut self, stmt: &Stmt, out: &mut Block, adjoints: &mut Adjoints) {
        let place = match stmt {
            Stmt::Let(name, Op::Load(place)) => self.adjoint_place(self.origins.get(name).unwrap_or(place)),
            _ => stmt.place().and_then(|place| self.adjoint_place(place)),
        };
        let mut writer = Writer::new(&mut self.program, out);
        let parts = match (stmt, place) {
            (Stmt::Target(_, value), _) => vec![(*value, Value::real(1.0))],
            (Stmt::Store(original, value) | Stmt::Add(original, value), Some(place)) => {
                let adjoint = writer.load(place.clone());
                if matches!(stmt, Stmt::Store(..)) && self.overwrites.after_writing(original.memory) {
                    writer.store(place, Value::real(0.0));
                }
                vec![(*value, adjoint)]
            }
            (Stmt::Let(name, op), place) => match (adjoints.remove(name), place) {
                (Some(adjoint), Some(place)) => return writer.add(place, adjoint),
                (Some(adjoint), None) => rules::pull_back(&mut writer, op, (*name).into(), adjoint),
                (None, _) => return,
            },
            _ => return,
        };
        for (value, part) in parts {
            if let Some(name) = value.name().filter(|&name| self.activity.of_name(name)) {
                accumulate(&mut writer, adjoints, name, part);
            }
        }
    }

    /// Whether a loop's adjoint may take its turns in any order. A tape hides what its loads depended on.
    fn is_independent(&self, counted: &Loop) -> bool {
        let is_taped = |stmt: &Stmt| matches!(stmt, Stmt::Let(name, _) if self.origins.contains_key(name));
        !edit::any(&counted.body, is_taped) && LoopUses::of(&self.program, counted).independent()
    }

    fn reverse_compound(&mut self, stmt: Stmt, out: &mut Block) {
        self.level += 1;
        let reversed = match stmt {
            Stmt::If { condition, then, otherwise } => {
                Stmt::If { condition, then: self.block(then), otherwise: self.block(otherwise) }
            }
            Stmt::For(counted) => {
                let reversed = counted.reversed == self.is_independent(&counted);
                Stmt::For(Loop { reversed, body: self.block(counted.body), ..counted })
            }
            Stmt::While { running, body } => {
                let counted = self.counters.as_counted(&mut Writer::new(&mut self.program, out), running, body);
                Stmt::For(Loop { reversed: true, body: self.block(counted.body), ..counted })
            }
            _ => unreachable!("the statement has blocks"),
        };
        self.level -= 1;
        out.push(reversed);
    }
}
