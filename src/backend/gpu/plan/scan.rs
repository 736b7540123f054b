//! Runs a linear recurrence, `state = a * state + b`, on all of a chain's slices at once.
//!
//! Each slice gets a run of consecutive turns. It first *summarises* them as one affine map of the state. The slices
//! then compose their maps, which tells each the state that it starts from, and make their turns in earnest.
//! Autoregressions and cumulative sums are of this kind, and so is the adjoint of any recurrence in one number.

use rustc_hash::{FxHashMap, FxHashSet};

use super::affine;
use super::lines::{Body, Line};
use super::shapes::Shapes;
use crate::ir::{Binary, Block, Effects, Loop, MemoryId, Name, Op, Place, Program, Role, Stmt, Type, Value, walk};

/// Shorter loops are not worth looking at.
const FEWEST_TURNS: i32 = 32;

/// A loop's one dependence between turns.
#[derive(Clone, Debug)]
pub struct Recurrence {
    pub memory: MemoryId,
    /// It is absent if the state is a cell.
    track: Option<Track>,
    /// The positions in the body of the statements that the next state needs.
    needed: Vec<usize>,
}

/// A state that moves along an array. A turn uses two elements, at these distances from the loop's index.
#[derive(Clone, Debug)]
struct Track {
    line: Line,
    /// The element that the last turn handed on, and the one that this turn does.
    behind: i32,
    ahead: i32,
    /// Whether a turn only adds to the element ahead, as an adjoint does. Otherwise it only reads the one behind.
    adds_ahead: bool,
}

/// The cells in which each slice works, and the turns that it gets.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    pub state: MemoryId,
    /// Of the state, with respect to the one that the slice started from.
    pub slope: MemoryId,
    /// The state after all the turns.
    pub last: MemoryId,
    pub run: i32,
}

/// What replaces a loop: these, in order.
pub struct Scanned {
    pub scan: Scan,
    pub before: Block,
    pub summary: Loop,
    pub turns: Loop,
    pub after: Block,
}

impl Recurrence {
    /// `None` unless the memory, which the turns hand on, holds one real that each turn changes affinely.
    pub fn of(program: &Program, counted: &Loop, memory: MemoryId) -> Option<Self> {
        let turns = counted.to.int()?.checked_sub(counted.from.int()?)?;
        let body = Body::of(counted).filter(|_| (FEWEST_TURNS..1 << 30).contains(&turns))?;
        let mut accesses = Vec::new();
        walk(&counted.body, &mut |stmt| {
            accesses.extend(stmt.place().filter(|at| at.memory == memory).map(|at| (stmt, at)))
        });
        let is_cell = accesses.iter().all(|(_, place)| place.indexes.is_empty());
        let track = if is_cell { None } else { Some(Track::of(&body, &accesses, counted.reversed)?) };
        let is_written_in_a_branch = |stmt: &Stmt| stmt.blocks().any(|arm| Effects::of(arm).writes(memory));
        if program.memory(memory).ty != Type::Real || counted.body.iter().any(is_written_in_a_branch) {
            return None;
        }
        let recurrence = Self { memory, track, needed: needed(&counted.body, memory) };
        recurrence.is_affine(&counted.body).then_some(recurrence)
    }

    /// The statements that a summary repeats.
    pub fn needed<'a>(&self, body: &'a [Stmt]) -> impl Iterator<Item = &'a Stmt> {
        self.needed.iter().map(|&at| &body[at])
    }

    pub fn is_array(&self) -> bool {
        self.track.is_some()
    }

    /// A summary writes nothing, so it cannot depend on what the loop writes elsewhere.
    fn is_affine(&self, body: &[Stmt]) -> bool {
        let (mut written, mut moving) = (FxHashSet::default(), FxHashSet::<Value>::default());
        walk(body, &mut |stmt| written.extend(stmt.written()));
        self.needed(body).all(|stmt| {
            let Stmt::Let(name, op) = stmt else { return true };
            let source = stmt.place().map(|place| place.memory);
            let holds = affine::is_affine(op, |value| moving.contains(&value))
                && source.is_none_or(|source| source == self.memory || !written.contains(&source));
            if source == Some(self.memory) || op.operands().iter().any(|value| moving.contains(value)) {
                moving.insert((*name).into());
            }
            holds
        })
    }

    pub fn rewrite(&self, program: &mut Program, shapes: &mut Shapes, counted: Loop, slices: u32) -> Scanned {
        let [state, slope, last, element, element_slope] = [(); 5].map(|()| {
            shapes.push(Vec::new());
            program.add_memory("scan", Type::Real, Role::Local)
        });
        let (from, to) = counted.from.int().zip(counted.to.int()).expect("a recurrence's bounds are constants");
        // An odd distance between the slices spreads them over the banks of workgroup memory.
        let scan = Scan { state, slope, last, run: (to - from).unsigned_abs().div_ceil(slices).cast_signed() | 1 };
        let mut writer = Writer { program, block: Vec::new() };
        let ends = if counted.reversed { [to - 1, from] } else { [from, to - 1] };
        let (before, after) = self.edges(&mut writer, scan, ends);

        let mut body = counted.body.clone();
        let located = Body::of(&counted).expect("a recurrence's body is short");
        self.redirect(&mut body, &located, [state, element]);
        let turn = |writer: &mut Writer<'_>, body: Block, is_summary| match &self.track {
            Some(track) => track.turn(writer, counted.index, body, [state, element], is_summary),
            None => body,
        };
        let needed = turn(&mut writer, self.needed(&body).cloned().collect(), true);
        let index = writer.program.add_name(Type::Int);
        writer.block.push(Stmt::Let(counted.index, Op::Binary(Binary::Add, index.into(), Value::Int(0))));
        let summary = writer.with_slopes(needed, &[(state, slope), (element, element_slope)].into_iter().collect());
        let turns = Loop { body: turn(&mut writer, body, false), ..counted };
        Scanned { scan, before, summary: Loop { index, body: summary, ..counted }, turns, after }
    }

    /// What comes before the first turn and after the last, which have these indexes.
    fn edges(&self, writer: &mut Writer<'_>, scan: Scan, [first, last]: [i32; 2]) -> (Block, Block) {
        [scan.state, scan.slope, scan.last].into_iter().for_each(|cell| writer.declare(cell));
        let start = match &self.track {
            None => writer.load(Place::cell(self.memory)),
            Some(track) if track.adds_ahead => Value::real(0.0),
            Some(track) => writer.load(track.line.place(Value::Int(first + track.behind))),
        };
        writer.store(scan.state, start);
        writer.store(scan.slope, Value::real(1.0));
        let before = writer.take();
        let end = writer.load(Place::cell(scan.last));
        match &self.track {
            None => writer.store(self.memory, end),
            Some(track) if track.adds_ahead => {
                writer.block.push(Stmt::Add(track.line.place(Value::Int(last + track.ahead)), end));
            }
            Some(_) => {}
        }
        (before, writer.take())
    }

    /// Makes the statements use two cells in place of the memory: the state, and the element that a turn finishes.
    fn redirect(&self, block: &mut Block, located: &Body, cells @ [state, element]: [MemoryId; 2]) {
        for stmt in block {
            if let Stmt::Let(_, Op::Load(place)) | Stmt::Store(place, _) | Stmt::Add(place, _) = stmt
                && place.memory == self.memory
            {
                let distance = located.locate(place).map(|(_, distance)| distance);
                let is_element = self.track.as_ref().is_some_and(|track| distance == Some(track.finished()));
                *place = Place::cell(if is_element { element } else { state });
            }
            stmt.blocks_mut().for_each(|inner| self.redirect(inner, located, cells));
        }
    }
}

/// The positions of the writes to a memory, and of the definitions that they depend on.
fn needed(body: &[Stmt], memory: MemoryId) -> Vec<usize> {
    let (mut wanted, mut needed) = (FxHashSet::<Value>::default(), Vec::new());
    for (at, stmt) in body.iter().enumerate().rev() {
        if stmt.written() == Some(memory) || matches!(stmt, Stmt::Let(name, _) if wanted.contains(&(*name).into())) {
            wanted.extend(stmt.operands());
            needed.push(at);
        }
    }
    needed.reverse();
    needed
}

impl Track {
    fn of(body: &Body, accesses: &[(&Stmt, &Place)], reversed: bool) -> Option<Self> {
        let located: Vec<_> = accesses.iter().map(|(_, place)| body.locate(place)).collect::<Option<_>>()?;
        let distances = || located.iter().map(|&(_, distance)| distance);
        let (line, low, high) = (located.first()?.0.clone(), distances().min()?, distances().max()?);
        let (behind, ahead) = if reversed { (high, low) } else { (low, high) };
        let all_at = |wanted: i32, is_right: fn(&Stmt) -> bool| {
            accesses.iter().zip(distances()).all(|((stmt, _), distance)| distance != wanted || is_right(stmt))
        };
        let adds_ahead = all_at(ahead, |stmt| matches!(stmt, Stmt::Add(..)));
        let is_one_step = high - low == 1 && located.iter().all(|(other, _)| *other == line);
        (is_one_step && (adds_ahead || all_at(behind, |stmt| matches!(stmt, Stmt::Let(..))))).then_some(Self {
            line,
            behind,
            ahead,
            adds_ahead,
        })
    }

    /// The one element that a turn reads and writes, so that no two slices share any.
    fn finished(&self) -> i32 {
        if self.adds_ahead { self.behind } else { self.ahead }
    }

    /// A turn whose body has been redirected to the cells.
    fn turn(&self, writer: &mut Writer<'_>, index: Name, body: Block, cells: [MemoryId; 2], is_summary: bool) -> Block {
        let [state, element] = cells;
        let at = writer.define(Type::Int, Op::Binary(Binary::Add, index.into(), Value::Int(self.finished())));
        let old = writer.load(self.line.place(at));
        writer.declare(element);
        writer.store(element, old);
        if self.adds_ahead {
            let handed = writer.load(Place::cell(state));
            writer.block.push(Stmt::Add(Place::cell(element), handed));
            writer.store(state, Value::real(0.0));
        }
        writer.block.extend(body);
        let new = writer.load(Place::cell(element));
        if !self.adds_ahead {
            writer.store(state, new);
        }
        writer.block.extend((!is_summary).then(|| Stmt::Store(self.line.place(at), new)));
        writer.take()
    }
}

struct Writer<'a> {
    program: &'a mut Program,
    block: Block,
}

impl Writer<'_> {
    fn take(&mut self) -> Block {
        std::mem::take(&mut self.block)
    }

    fn define(&mut self, ty: Type, op: Op) -> Value {
        let name = self.program.add_name(ty);
        self.block.push(Stmt::Let(name, op));
        name.into()
    }

    fn load(&mut self, place: Place) -> Value {
        self.define(Type::Real, Op::Load(place))
    }

    fn declare(&mut self, cell: MemoryId) {
        self.block.push(Stmt::Declare { memory: cell, sizes: Default::default() });
    }

    fn store(&mut self, cell: MemoryId, value: Value) {
        self.block.push(Stmt::Store(Place::cell(cell), value));
    }

    /// Follows each statement with one for its slope, as forward differentiation does. Each cell has a slope's cell.
    fn with_slopes(&mut self, block: Block, cells: &FxHashMap<MemoryId, MemoryId>) -> Block {
        let mut slopes = FxHashMap::<Value, Value>::default();
        for stmt in block {
            self.block.push(stmt.clone());
            match &stmt {
                Stmt::Declare { memory, .. } => self.declare(cells[memory]),
                Stmt::Let(name, Op::Load(place)) if let Some(&cell) = cells.get(&place.memory) => {
                    slopes.insert((*name).into(), self.load(Place::cell(cell)));
                }
                Stmt::Let(name, op) if op.operands().iter().any(|value| slopes.contains_key(value)) => {
                    let slope = self.define(Type::Real, affine::slope(op, |value| slopes.get(&value).copied()));
                    slopes.insert((*name).into(), slope);
                }
                Stmt::Store(place, value) => {
                    self.store(cells[&place.memory], slopes.get(value).copied().unwrap_or(Value::real(0.0)));
                }
                Stmt::Add(place, value) if let Some(&slope) = slopes.get(value) => {
                    self.block.push(Stmt::Add(Place::cell(cells[&place.memory]), slope));
                }
                _ => {}
            }
        }
        self.take()
    }
}
