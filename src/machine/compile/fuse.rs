//! Turns a loop that only adds up products into kernels, one for each of its sums.

use rustc_hash::FxHashMap;

use super::draft::{Draft, Life, Node, Operand, VariableId};
use super::index::{Index, UNBOUNDED};
use super::{Compiler, Turn, effect};
use crate::ir::Value;
use crate::machine::code::{Action, Kernel, Offset, Operation, Shared, SharedTerms, Source};

/// An operand as the loop's index runs: it is `stride` times the index on from `origin`.
#[derive(Clone, Copy)]
struct Stream {
    source: Source,
    origin: Operand,
    stride: i32,
}

/// `to += sign x y`, where `to` or else `x` stands still.
struct Sum {
    to: Stream,
    x: Stream,
    y: Stream,
    sign: f64,
}

/// What a loop's body has computed so far.
struct Body {
    /// The stride and the invariant part of each offset that follows the index.
    offsets: FxHashMap<Offset, (i32, Offset)>,
    /// The registers that hold an element of a table.
    loaded: FxHashMap<VariableId, Stream>,
    one: Stream,
}

impl Compiler<'_> {
    /// Adds the kernels for a loop over `from..to`, or nothing if it has any other work.
    pub(super) fn fuse(&mut self, index: Operand, from: &Index, to: &Index, body: &[Node]) -> Option<()> {
        let turns = to.clone().plus(-1, from);
        let sums = self.sums(index, body).filter(|_| turns.bounds != UNBOUNDED)?;
        let is_written = |read: Stream| sums.iter().any(|sum| sum.to.origin.variable == read.origin.variable);
        if sums.iter().any(|sum| is_written(sum.x) || is_written(sum.y)) {
            return None;
        }
        let turns = self.int(turns);
        for sum in sums {
            let streams = [sum.to, sum.x, sum.y];
            let [to, x, y] = streams.map(|stream| self.start(stream, from));
            let (id, strides) = (self.code.kernels.len() as u32, streams.map(|stream| stream.stride));
            let (mut action, mut leap) = (Action::Run, 0);
            if let Some(depth) = self.deferring_depth(&sum, [to, turns]) {
                action = Action::Defer;
                self.discard_before(depth, id);
                let settle = effect(Operation::Kernel(Action::Settle, id), &[Operand::variable(to.variable)]);
                self.scopes[depth].afterwards.push(settle);
            } else if let Some(found) = self.leap(&sum, y)
                && let Some(depth) = self.outermost(|turn| turn.only_read.contains(&x.variable), [x, turns])
            {
                (action, leap) = (Action::Foresee, found);
                self.discard_before(depth, id);
            }
            self.code.kernels.push(Kernel { sources: [sum.x.source, sum.y.source], strides, sign: sum.sign, leap });
            self.emit_effect(Operation::Kernel(action, id), &[to, x, y, turns]);
        }
        Some(())
    }

    fn start(&mut self, stream: Stream, from: &Index) -> Operand {
        let start = Index::of(stream.origin).plus(stream.stride, from);
        Operand { variable: stream.origin.variable, ..self.int(start) }
    }

    /// The body of the outermost loop to whose end a sum can be put off, if its runs would then share their `to`.
    fn deferring_depth(&self, sum: &Sum, shape: [Operand; 2]) -> Option<usize> {
        if sum.to.source != Source::Lanes || sum.to.stride == 0 || sum.y.source == Source::Lanes {
            return None;
        }
        self.outermost(|turn| turn.only_added.contains(&sum.to.origin.variable), shape)
    }

    /// How far the start of `y` moves in each turn of the loop around, if the sum is a table's row times some lanes.
    fn leap(&self, sum: &Sum, start: Operand) -> Option<i32> {
        let is_constant = matches!(sum.y.source, Source::Table(_)) || self.life(start) == Life::Constant;
        let is_row_product = is_constant && (sum.to.stride, sum.x.stride, sum.x.source) == (0, 1, Source::Lanes);
        let scope = &self.scopes[self.depth()];
        let index = scope.turn.as_ref()?.rising.filter(|_| is_row_product)?;
        let term = scope.offsets.iter().find(|&(&(term, ..), &offset)| term == index && offset == start.offset);
        term.map(|(&(_, factor, _), _)| factor).or((start.offset == index).then_some(1)).filter(|&leap| leap > 0)
    }

    /// The body of the outermost of the open loops that all pass a test, if the innermost leaves the `shape` the same.
    fn outermost(&self, test: impl Fn(&Turn) -> bool, shape: [Operand; 2]) -> Option<usize> {
        let loops = (1..self.scopes.len()).rev().filter_map(|depth| Some((depth, self.scopes[depth].turn.as_ref()?)));
        let depths: Vec<usize> = loops.take_while(|(_, turn)| test(turn)).map(|(depth, _)| depth).collect();
        let innermost = *depths.first()?;
        let repeats = shape.iter().all(|operand| self.offset_depths[operand.offset as usize] < innermost);
        depths.last().copied().filter(|_| repeats)
    }

    fn discard_before(&mut self, depth: usize, kernel: u32) {
        self.scopes[depth - 1].nodes.push(Node::Instruction(effect(Operation::Kernel(Action::Discard, kernel), &[])));
    }

    fn sums(&mut self, index: Operand, nodes: &[Node]) -> Option<Vec<Sum>> {
        let one = Stream { source: Source::Scalars, origin: self.register(Value::real(1.0)), stride: 0 };
        let mut body =
            Body { offsets: [(index.offset, (1, 0))].into_iter().collect(), loaded: FxHashMap::default(), one };
        let mut sums = Vec::new();
        for node in nodes {
            let Node::Instruction(draft) = node else { return None };
            let [to, x, y, z] = [0, 1, 2, 3].map(|at| draft.operands[at]);
            match draft.operation {
                Operation::Offset if x == index && draft.pure => {
                    _ = body.offsets.insert(to.offset, (y.shift, z.offset))
                }
                Operation::Table(table) if to.offset == 0 && self.life(to) == Life::Temporary => {
                    let element = self.stream(&body, x);
                    let has_elements = self.code.table(table as usize).is_some_and(|values| !values.is_empty());
                    body.loaded.insert(
                        to.variable,
                        has_elements.then_some(Stream { source: Source::Table(table), ..element })?,
                    );
                }
                _ => sums.push(self.sum(&body, draft)?),
            }
        }
        Some(sums)
    }

    fn sum(&self, body: &Body, draft: &Draft) -> Option<Sum> {
        let [to, x, y, z] = [0, 1, 2, 3].map(|at| draft.operands[at]);
        let stream = |operand| self.stream(body, operand);
        let (mut x, mut y, sign) = match draft.operation {
            Operation::MultiplyAdd(SharedTerms { z: false, .. }) | Operation::ScalarMultiplyAdd if z == to => {
                (stream(x), stream(y), 1.0)
            }
            Operation::SubtractProduct(SharedTerms { z: false, .. }) | Operation::ScalarSubtractProduct if z == to => {
                (stream(x), stream(y), -1.0)
            }
            Operation::Add(Shared::Neither) | Operation::ScalarAdd if x == to => (stream(y), body.one, 1.0),
            Operation::Subtract(Shared::Neither) | Operation::ScalarSubtract if x == to => (stream(y), body.one, -1.0),
            _ => return None,
        };
        let to = stream(to);
        if x.stride != 0 && to.stride != 0 && (y.source == Source::Lanes) == (x.source == Source::Lanes) {
            (x, y) = (y, x);
        }
        (to.stride == 0 || x.stride == 0).then_some(Sum { to, x, y, sign })
    }

    fn stream(&self, body: &Body, operand: Operand) -> Stream {
        body.loaded.get(&operand.variable).copied().unwrap_or_else(|| {
            let (stride, offset) = body.offsets.get(&operand.offset).copied().unwrap_or((0, operand.offset));
            let source = if self.in_lanes(operand) { Source::Lanes } else { Source::Scalars };
            Stream { source, origin: Operand { offset, ..operand }, stride }
        })
    }
}
