//! Runs long recurrences through windows of their arrays that are held in registers.
//!
//! A load from the scratch buffer takes hundreds of cycles, and a thread that runs `a[t] = f(a[t - 1])` alone has
//! nothing to do meanwhile. So such a loop is cut into stretches. Each loads what it needs all at once, runs on
//! registers, and stores what it changed.

use std::mem;

use rustc_hash::FxHashSet;

use super::lines::{Body, Line};
use super::shapes::Shapes;
use super::split::Splits;
use crate::ir::{Binary, Block, Loop, MemoryId, Op, Place, Program, Role, Stmt, Trips, Type, Value, walk};

/// The turns in a stretch.
const STRETCH: i32 = 8;
/// A shorter loop gains little.
const FEWEST_TURNS: i32 = 128;
const MOST_WINDOWS: usize = 8;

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

impl Body {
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
