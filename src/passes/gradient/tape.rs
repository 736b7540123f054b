//! Tapes: ordinary arrays that keep what a loop or a branch loaded, for its replay.
//!
//! Each load has a tape of its own. Where the loops around the load make a box, the tape has a dimension for each of
//! them, so that independent turns stay independent. Otherwise it is a list that grows, with a cursor.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Binary, Block, Indexes, Loop, MemoryId, Name, Op, Place, Program, Stmt, Trips, Type, Value, walk};
use crate::passes::edit::{self, Writer};

/// The cells that count each `While`'s turns and each growing memory's length.
pub struct Counters {
    /// By the loop's `running` cell: its count, and the name of the turn in its body.
    turns: FxHashMap<MemoryId, (Place, Name)>,
    lengths: FxHashMap<MemoryId, Place>,
}

impl Counters {
    pub fn insert(program: &mut Program) -> Self {
        let mut growing = FxHashSet::default();
        walk(&program.body, &mut |stmt| {
            if let Stmt::Grow { memory, .. } = stmt {
                growing.insert(*memory);
            }
        });
        let mut counters = Self { turns: FxHashMap::default(), lengths: FxHashMap::default() };
        edit::rewrite(program, |writer, mut stmt| {
            match &mut stmt {
                Stmt::Declare { memory, sizes } if growing.contains(memory) => {
                    let length = writer.counter(Type::Int);
                    writer.store(length.clone(), sizes[0]);
                    counters.lengths.insert(*memory, length);
                }
                Stmt::Grow { memory, size } => writer.update(counters.lengths[memory].clone(), Binary::Max, *size),
                Stmt::While { running, body } => {
                    let (count, turn) = (writer.counter(Type::Int), writer.program.add_name(Type::Int));
                    body.splice(
                        0..0,
                        [Stmt::Let(turn, Op::Load(count.clone())), Stmt::Add(count.clone(), Value::Int(1))],
                    );
                    counters.turns.insert(*running, (count, turn));
                }
                _ => {}
            }
            writer.block.push(stmt);
        });
        counters
    }

    /// A memory's sizes at the end of its block.
    pub fn final_sizes(&self, writer: &mut Writer<'_>, memory: MemoryId, declared: &Indexes) -> Indexes {
        let mut sizes = declared.clone();
        if let Some(length) = self.lengths.get(&memory) {
            sizes[0] = writer.load(length.clone());
        }
        sizes
    }

    /// A `While` that has run, as a loop over the turns that it took.
    pub fn as_counted(&self, writer: &mut Writer<'_>, running: MemoryId, mut body: Block) -> Loop {
        let (count, index) = self.turns[&running].clone();
        body.retain(|stmt| !matches!(stmt, Stmt::Let(name, _) if *name == index));
        Loop { index, from: Value::Int(0), to: writer.load(count), reversed: false, trips: Trips::UNKNOWN, body }
    }
}

/// A loop around a load.
#[derive(Clone, Copy)]
struct Axis {
    index: Value,
    from: Value,
    /// The end, if both ends are known before the statement that is being recorded.
    to: Option<Value>,
}

struct Recorder<'a, 'w> {
    /// Writes what goes before the statement.
    before: &'a mut Writer<'w>,
    counters: &'a Counters,
    overwritten: &'a dyn Fn(MemoryId) -> bool,
    origins: &'a mut FxHashMap<Name, Place>,
    inside: FxHashSet<Value>,
    axes: Vec<Axis>,
    /// For each list: the cursor that writes it, and the one that reads it.
    cursors: Vec<(Place, MemoryId)>,
}

/// Gives a copy of a loop or a branch that records its loads of `overwritten` memories, and changes the original to
/// load from the tapes instead.
pub fn record(
    before: &mut Writer<'_>,
    stmt: &mut Stmt,
    counters: &Counters,
    overwritten: &dyn Fn(MemoryId) -> bool,
    origins: &mut FxHashMap<Name, Place>,
) -> Stmt {
    let mut recorder = Recorder {
        before,
        counters,
        overwritten,
        origins,
        inside: FxHashSet::default(),
        axes: Vec::new(),
        cursors: Vec::new(),
    };
    recorder.compound(stmt, true)
}

impl Recorder<'_, '_> {
    fn compound(&mut self, stmt: &mut Stmt, outermost: bool) -> Stmt {
        match stmt {
            Stmt::If { condition, then, otherwise } => Stmt::If {
                condition: *condition,
                then: self.block(then, outermost),
                otherwise: self.block(otherwise, outermost),
            },
            Stmt::For(counted) => {
                let known = !self.inside.contains(&counted.from) && !self.inside.contains(&counted.to);
                self.inside.insert(counted.index.into());
                let axis = Axis { index: counted.index.into(), from: counted.from, to: known.then_some(counted.to) };
                Stmt::For(Loop { body: self.looped(axis, &mut counted.body, outermost), ..*counted })
            }
            Stmt::While { running, body } => {
                let axis = Axis { index: self.counters.turns[running].1.into(), from: Value::Int(0), to: None };
                Stmt::While { running: *running, body: self.looped(axis, body, outermost) }
            }
            _ => unreachable!("the statement has blocks"),
        }
    }

    fn looped(&mut self, axis: Axis, body: &mut Block, outermost: bool) -> Block {
        self.axes.push(axis);
        let run = self.block(body, outermost);
        self.axes.pop();
        run
    }

    fn block(&mut self, replay: &mut Block, outermost: bool) -> Block {
        let mut run = Vec::new();
        for mut stmt in std::mem::take(replay) {
            let copy = if stmt.blocks().next().is_some() { self.compound(&mut stmt, false) } else { stmt.clone() };
            run.push(copy);
            if let Stmt::Let(name, op) = &mut stmt {
                self.inside.insert((*name).into());
                let is_turn = self.axes.last().is_some_and(|axis| outermost && axis.index == (*name).into());
                if let Op::Load(place) = op
                    && (self.overwritten)(place.memory)
                    && !is_turn
                {
                    let taped = self.tape((*name).into(), &mut run, replay);
                    self.origins.insert(*name, std::mem::replace(place, taped));
                }
            }
            replay.push(stmt);
        }
        if outermost {
            self.start_cursors(&mut run, replay);
        }
        run
    }

    /// Has the run keep a value, and gives the place where the replay finds it.
    fn tape(&mut self, value: Value, run: &mut Block, replay: &mut Block) -> Place {
        let ty = self.before.program.type_of(value);
        if self.axes.iter().skip(1).all(|axis| axis.to.is_some()) {
            return self.boxed(value, run, replay);
        }
        let tape = self.before.declare("tape", ty, &[Value::Int(0)], None);
        let (writing, reading) =
            (self.before.counter(Type::Int), edit::local(self.before.program, "cursor", Type::Int, None));
        let [(at, end), (found_at, _)] =
            [(&mut *run, writing.clone()), (replay, Place::cell(reading))].map(|(block, cursor)| {
                let mut writer = Writer::new(self.before.program, block);
                let at = writer.load(cursor.clone());
                writer.add(cursor, Value::Int(1));
                (at, writer.binary(Binary::Add, at, Value::Int(1)))
            });
        run.extend([Stmt::Grow { memory: tape, size: end }, Stmt::Store(Place::new(tape, &[at]), value)]);
        self.cursors.push((writing, reading));
        Place::new(tape, &[found_at])
    }

    /// A tape with a dimension for each loop. The first grows if its length is not known.
    fn boxed(&mut self, value: Value, run: &mut Block, replay: &mut Block) -> Place {
        let sizes: Indexes =
            self.axes.iter().map(|axis| axis.to.map_or(Value::Int(0), |to| self.before.turns(axis.from, to))).collect();
        let memory = self.before.declare("tape", self.before.program.type_of(value), &sizes, None);
        let [kept, found] = [&mut *run, replay].map(|block| {
            let mut writer = Writer::new(self.before.program, block);
            Place {
                memory,
                indexes: self.axes.iter().map(|axis| writer.binary(Binary::Subtract, axis.index, axis.from)).collect(),
            }
        });
        let mut writer = Writer::new(self.before.program, run);
        if self.axes.first().is_some_and(|axis| axis.to.is_none()) {
            let size = writer.binary(Binary::Add, kept.indexes[0], Value::Int(1));
            writer.block.push(Stmt::Grow { memory, size });
        }
        writer.store(kept, value);
        found
    }

    /// Has each replayed turn start reading its lists where the run's turn started writing them.
    fn start_cursors(&mut self, run: &mut Block, replay: &mut Block) {
        let (mut run_start, mut replay_start) = (Vec::new(), Vec::new());
        for (writing, reading) in std::mem::take(&mut self.cursors) {
            let start = Writer::new(self.before.program, &mut run_start).load(writing);
            let kept = self.boxed(start, &mut run_start, &mut replay_start);
            let start = Writer::new(self.before.program, &mut replay_start).load(kept);
            replay_start.extend([
                Stmt::Declare { memory: reading, sizes: Indexes::new() },
                Stmt::Store(Place::cell(reading), start),
            ]);
        }
        // A `While` names its turn first.
        let named = |block: &Block| matches!((block.first(), self.axes.first()), (Some(Stmt::Let(name, _)), Some(axis)) if axis.index == (*name).into());
        for (block, start) in [(run, run_start), (replay, replay_start)] {
            let at = usize::from(named(block));
            block.splice(at..at, start);
        }
    }
}
