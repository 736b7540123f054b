//! Runs long recurrences through windows of their arrays that are held in registers.
//!
//! A load from the scratch buffer takes hundreds of cycles, and a thread that runs `a[t] = f(a[t - 1])` alone has
//! nothing to do meanwhile. So such a loop is cut into stretches. Each loads what it needs all at once, runs on
//! registers, and stores what it changed.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::Shapes;
use super::split::Splits;
use crate::ir::{
    Binary, Block, Indexes, Loop, MemoryId, Name, Op, Place, Program, Role, Stmt, Trips, Type, Value, walk,
};

/// The turns in a stretch.
const STRETCH: i32 = 8;
/// A shorter loop gains little.
const FEWEST_TURNS: i32 = 128;
/// A longer body hides its loads behind its arithmetic.
const MOST_STATEMENTS: usize = 100;
const MOST_WINDOWS: usize = 8;

/// The elements of a memory along one dimension.
#[derive(Clone, Debug, PartialEq)]
struct Line {
    memory: MemoryId,
    dimension: usize,
    /// The indexes in the other dimensions.
    others: Indexes,
}

/// A line that a loop uses only at these distances from its index.
struct Window {
    line: Line,
    low: i32,
    high: i32,
    written: bool,
}

/// Rewrites the loops that one thread runs alone, in a program whose other loops have been split.
pub fn open(program: &mut Program, shapes: &mut Shapes, splits: &Splits) {
    let mut body = mem::take(&mut program.body);
    Opener { program, shapes, splits }.block(&mut body);
    program.body = body;
}

/// What the names of a loop's body are.
struct Body {
    /// The ints that are the loop's index plus a constant.
    distances: FxHashMap<Name, i32>,
    defined: FxHashSet<Name>,
}

impl Body {
    /// `None` unless the loop is innermost and short.
    fn of(counted: &Loop) -> Option<Self> {
        let mut body = Self { distances: [(counted.index, 0)].into_iter().collect(), defined: FxHashSet::default() };
        let (mut statements, mut is_plain) = (0, true);
        walk(&counted.body, &mut |stmt| {
            statements += 1;
            is_plain &= match stmt {
                Stmt::For(_) | Stmt::While { .. } | Stmt::Grow { .. } => false,
                Stmt::Declare { sizes, .. } => sizes.is_empty(),
                _ => true,
            };
            let Stmt::Let(name, op) = stmt else { return };
            body.defined.insert(*name);
            if let Op::Binary(Binary::Add, Value::Name(x), Value::Int(step)) = op {
                let distance = body.distances.get(x).and_then(|distance| distance.checked_add(*step));
                body.distances
                    .extend(distance.filter(|distance| distance.unsigned_abs() < 1 << 30).map(|at| (*name, at)));
            }
        });
        (is_plain && statements <= MOST_STATEMENTS).then_some(body)
    }

    /// The line that a place moves along, and its distance from the loop's index.
    fn locate(&self, place: &Place) -> Option<(Line, i32)> {
        let distance = |index: &Value| self.distances.get(&index.name()?).copied();
        let dimension = place.indexes.iter().position(|index| distance(index).is_some())?;
        let mut others = place.indexes.clone();
        let distance = distance(&others.remove(dimension))?;
        let moves = |name: Name| self.defined.contains(&name) || self.distances.contains_key(&name);
        let line = Line { memory: place.memory, dimension, others };
        (!line.others.iter().filter_map(|index| index.name()).any(moves)).then_some((line, distance))
    }

    /// The windows of the real memories that the loop uses in no other way.
    fn windows(&self, counted: &Loop, program: &Program) -> Vec<Window> {
        let (mut windows, mut closed) = (Vec::<Window>::new(), FxHashSet::default());
        walk(&counted.body, &mut |stmt| {
            let Some(place) = stmt.place() else { return };
            let located = self.locate(place).filter(|_| program.memory(place.memory).ty == Type::Real);
            let Some((line, at)) = located else { return closed.extend([place.memory]) };
            let written = !matches!(stmt, Stmt::Let(..));
            closed.extend(windows.iter().any(|window| window.line.may_cross(&line)).then_some(line.memory));
            match windows.iter_mut().find(|window| window.line == line) {
                Some(old) => {
                    (old.low, old.high, old.written) = (old.low.min(at), old.high.max(at), old.written | written)
                }
                None => windows.push(Window { line, low: at, high: at, written }),
            }
        });
        closed.extend(
            windows.iter().filter(|window| window.high - window.low > STRETCH).map(|window| window.line.memory),
        );
        windows.retain(|window| !closed.contains(&window.line.memory));
        windows
    }
}

impl Line {
    /// Whether another line could have an element of this one.
    fn may_cross(&self, other: &Self) -> bool {
        let differs = |(x, y): (&Value, &Value)| x.int().zip(y.int()).is_some_and(|(x, y)| x != y);
        let is_parallel = self.dimension == other.dimension && self.others.iter().zip(&other.others).any(differs);
        self.memory == other.memory && self != other && !is_parallel
    }

    fn place(&self, index: Value) -> Place {
        let mut indexes = self.others.clone();
        indexes.insert(self.dimension, index);
        Place { memory: self.memory, indexes }
    }
}

struct Opener<'a> {
    program: &'a mut Program,
    shapes: &'a mut Shapes,
    splits: &'a Splits,
}

impl Opener<'_> {
    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            match stmt {
                Stmt::For(counted) if self.splits.get(counted).is_some() => {}
                Stmt::For(counted) if let Some(stretched) = self.stretches(counted) => *counted = stretched,
                _ => stmt.blocks_mut().for_each(|inner| self.block(inner)),
            }
        }
    }

    fn define(&mut self, ty: Type, op: Op, block: &mut Block) -> Value {
        let name = self.program.add_name(ty);
        block.push(Stmt::Let(name, op));
        name.into()
    }

    fn int(&mut self, op: Binary, x: Value, y: i32, block: &mut Block) -> Value {
        self.define(Type::Int, Op::Binary(op, x, Value::Int(y)), block)
    }

    /// The loop over stretches that does what this loop does, if that is worth having.
    fn stretches(&mut self, counted: &Loop) -> Option<Loop> {
        let (from, to) = (counted.from.int()?, counted.to.int()?);
        let turns = to.checked_sub(from).filter(|turns| (FEWEST_TURNS..1 << 30).contains(turns))?;
        let body = Body::of(counted)?;
        let windows = body.windows(counted, self.program);
        if windows.len() > MOST_WINDOWS || windows.iter().all(|window| self.program.table(window.line.memory).is_some())
        {
            return None;
        }
        let [stretch, turn] = [(); 2].map(|()| self.program.add_name(Type::Int));
        let (mut outer, mut stores) = (Vec::new(), Vec::new());
        let skipped = self.int(Binary::Multiply, stretch.into(), STRETCH, &mut outer);
        let first = self.int(Binary::Add, skipped, from, &mut outer);
        let held: Vec<_> =
            windows.iter().map(|window| (window, self.hold(window, first, &mut outer, &mut stores))).collect();

        let mut inner = vec![Stmt::Let(counted.index, Op::Binary(Binary::Add, first, turn.into()))];
        let condition = self.int(Binary::Less, counted.index.into(), to, &mut inner);
        let mut then = counted.body.clone();
        self.redirect(&mut then, &mut |opener, place| {
            let (line, distance) = body.locate(place)?;
            let (window, memory) = held.iter().find(|(window, _)| window.line == line)?;
            Some(Place::new(*memory, &[opener.int(Binary::Add, turn.into(), distance - window.low, &mut inner)]))
        });
        inner.push(Stmt::If { condition, then, otherwise: Vec::new() });

        let repeat = |index, turns: i32, body| {
            let trips = Trips { never_zero: true, mean: turns.into() };
            Loop { index, from: Value::Int(0), to: Value::Int(turns), reversed: counted.reversed, trips, body }
        };
        outer.push(Stmt::For(repeat(turn, STRETCH, inner)));
        outer.append(&mut stores);
        Some(repeat(stretch, (turns + STRETCH - 1) / STRETCH, outer))
    }

    /// Makes the memory that holds a window during the stretch that starts at `first`.
    fn hold(&mut self, window: &Window, first: Value, loads: &mut Block, stores: &mut Block) -> MemoryId {
        let length = STRETCH + window.high - window.low;
        let capacity = self.shapes.capacities(window.line.memory)[window.line.dimension].min(i32::MAX as usize) as i32;
        let memory = self.program.add_memory("window", Type::Real, Role::Local);
        self.shapes.push(vec![length as usize]);
        loads.push(Stmt::Declare { memory, sizes: [Value::Int(length)].into_iter().collect() });
        for position in 0..length {
            let index = self.int(Binary::Add, first, window.low + position, loads);
            let (place, held) = (window.line.place(index), Place::new(memory, &[Value::Int(position)]));
            let value = self.define(Type::Real, Op::Load(place.clone()), loads);
            loads.push(Stmt::Store(held.clone(), value));
            if window.written {
                // A window may hang over an end of its line. What it loaded there is junk, and is not stored.
                let above = self.define(Type::Int, Op::Binary(Binary::LessOrEqual, Value::Int(0), index), stores);
                let below = self.int(Binary::Less, index, capacity, stores);
                let condition = self.define(Type::Int, Op::Binary(Binary::And, above, below), stores);
                let value = self.define(Type::Real, Op::Load(held), stores);
                stores.push(Stmt::If { condition, then: vec![Stmt::Store(place, value)], otherwise: Vec::new() });
            }
        }
        memory
    }

    fn redirect(&mut self, block: &mut Block, moved: &mut impl FnMut(&mut Self, &Place) -> Option<Place>) {
        for stmt in block {
            if let Stmt::Let(_, Op::Load(place)) | Stmt::Store(place, _) | Stmt::Add(place, _) = stmt
                && let Some(new) = moved(self, place)
            {
                *place = new;
            }
            stmt.blocks_mut().for_each(|inner| self.redirect(inner, moved));
        }
    }
}
