//! Compiles branches, loops and checks: by jumps where all chains go one way, and by masks where they part.

use std::ops::Range;
use std::sync::Arc;

use super::draft::{self, Label, Life, Node, Operand};
use super::index::Index;
use super::values::Definition;
use super::{ALIVE, Compiler, Region, Scope, Turn};
use crate::error::Span;
use crate::ir::{Binary, Effects, Loop, MemoryId, Site, SiteId, Stmt, Value, walk};
use crate::machine::code::{Offset, Operation, Task};
use crate::machine::{SHARED_TURN_LIMIT, VARYING_TURN_LIMIT};

// A loop this short is written out, so that its turns join the code around them.
const UNROLLED_TURNS: usize = 12;
const UNROLLED_STATEMENTS: usize = 96;
/// A loop this long repays working out its products ahead.
const MANY_TURNS: f64 = 16.0;

impl<'a> Compiler<'a> {
    pub(super) fn check(&mut self, condition: Value, site: SiteId, values: &[Value]) {
        let guard = if self.varies(condition) { Operation::Check } else { Operation::ScalarCheck };
        let arguments = self.operands(&[&[condition], values].concat());
        let task = Task::Check(Arc::clone(&self.program.sites[site.index()]));
        self.guarded_chore(guard, &[Operand::NONE, arguments[0], self.region().mask], task, &arguments);
    }

    pub(super) fn branch(&mut self, condition: Value, then: &'a [Stmt], otherwise: &'a [Stmt]) {
        let condition = self.operand(condition);
        if self.in_lanes(condition) {
            return self.diverging_branch(condition, then, otherwise);
        }
        let (second, end) = (self.label(), self.label());
        let (then, otherwise) = (self.scoped(then), self.scoped(otherwise));
        self.emit_effect(Operation::JumpUnless(second), &[Operand::NONE, condition]);
        self.nodes().extend(then);
        if !otherwise.is_empty() {
            self.emit_effect(Operation::Jump(end), &[]);
        }
        self.nodes().extend([Node::Label(second)].into_iter().chain(otherwise).chain([Node::Label(end)]));
    }

    fn diverging_branch(&mut self, condition: Operand, then: &'a [Stmt], otherwise: &'a [Stmt]) {
        let (outer, none) = (self.region().mask, self.operand_like(ALIVE, Value::Int(0)));
        let masks = [self.temporary(true), self.temporary(true)];
        self.emit(Operation::Select, &[masks[0], condition, outer, none]);
        self.emit(Operation::Select, &[masks[1], condition, none, outer]);
        for (mask, block) in masks.into_iter().zip([then, otherwise]).filter(|(_, block)| !block.is_empty()) {
            let end = self.label();
            self.regions.push(Region { mask, end });
            let body = self.scoped(block);
            self.regions.pop();
            self.emit_effect(Operation::JumpIfNone(end), &[Operand::NONE, mask]);
            self.nodes().extend(body.into_iter().chain([Node::Label(end)]));
        }
    }

    pub(super) fn counted_loop(&mut self, counted: &'a Loop) {
        if self.varies(counted.index.into()) {
            return self.diverging_counted_loop(counted);
        }
        if let Some(indexes) = unrolled_indexes(counted) {
            return self.unroll(counted, indexes);
        }
        let (from, to) = (self.index(counted.from), self.index(counted.to));
        let bounds = (from.bounds.0, to.bounds.1 - 1);
        let index = self.new_offset(self.depth() + 1);
        self.open_turn(&counted.body, (!counted.reversed && counted.trips.mean >= MANY_TURNS).then_some(index.offset));
        let register = self.temporary(false);
        self.emit(Operation::OffsetToScalar, &[register, index]);
        self.definitions[counted.index.index()] =
            Definition { register, depth: self.depth(), index: Index::offset(index, bounds), ..Definition::default() };
        self.block(&counted.body);
        let mut body = self.close();
        body.nodes = draft::drop_unused(body.nodes, &self.variables);
        if self.fuse(index, &from, &to, &body.nodes).is_some() {
            return;
        }

        let (from, to) = (self.int(from), self.int(to));
        let before = |bound: Operand| Operand { shift: bound.shift.wrapping_sub(1), ..bound };
        let (first, step, past) = if counted.reversed { (before(to), -1, before(from)) } else { (from, 1, to) };
        let (start, end) = (self.label(), self.label());
        self.emit_effect(Operation::Enter(end), &[index, first, from, to]);
        self.repeat(start, body, end, Operation::Next(start), &[index, Operand::int(step), past]);
    }

    fn unroll(&mut self, counted: &'a Loop, indexes: Range<i32>) {
        for (up, down) in indexes.clone().zip(indexes.rev()) {
            let index = if counted.reversed { down } else { up };
            let register = self.register(Value::Int(index));
            self.definitions[counted.index.index()] =
                Definition { register, index: Index::constant(index), ..Definition::default() };
            let turn = self.scoped(&counted.body);
            self.nodes().extend(turn);
        }
    }

    fn diverging_counted_loop(&mut self, counted: &'a Loop) {
        let [from, to] = [counted.from, counted.to].map(|bound| self.register(bound));
        let (index, one) = (self.variable(true, 1, Life::Cell), self.register(Value::Int(1)));
        self.copy(index, if counted.reversed { to } else { from });
        self.definitions[counted.index.index()] = Definition { register: index, ..Definition::default() };
        self.conditional_loop(true, &counted.body, |compiler, end| {
            let running = compiler.temporary(true);
            let bound = compiler.operand_like(index, if counted.reversed { counted.from } else { counted.to });
            let (low, high) = if counted.reversed { (bound, index) } else { (index, bound) };
            compiler.arithmetic(Binary::Less, running, low, high);
            compiler.leave_unless(running, end);
            if counted.reversed {
                compiler.arithmetic(Binary::Subtract, index, index, one);
            }
            compiler.block(&counted.body);
            if !counted.reversed {
                compiler.arithmetic(Binary::Add, index, index, one);
            }
        });
    }

    pub(super) fn open_loop(&mut self, cell: MemoryId, body: &'a [Stmt]) {
        let running = self.storage[cell.index()].origin;
        let limit = if self.variation.memory_varies(cell) { VARYING_TURN_LIMIT } else { SHARED_TURN_LIMIT };
        let turns = self.new_offset(self.depth());
        let text = vec![format!("a while loop did not end within {limit} turns")];
        let site = Site { span: self.first_span(body), text, fatal: limit == SHARED_TURN_LIMIT };
        self.emit_effect(Operation::Offset, &[turns]);
        self.conditional_loop(self.in_lanes(running), body, |compiler, end| {
            compiler.leave_unless(running, end);
            let operands = [turns, Operand::int(limit)];
            compiler.guarded_chore(Operation::Turn, &operands, Task::Stop(Arc::new(site)), &[]);
            compiler.block(body);
        });
    }

    /// A loop has no span of its own, so the first message inside it stands in.
    fn first_span(&self, block: &[Stmt]) -> Span {
        let mut first = None;
        walk(block, &mut |stmt| {
            if let Stmt::Check { site, .. } | Stmt::Print { site, .. } = stmt {
                first.get_or_insert(self.program.sites[site.index()].span);
            }
        });
        first.unwrap_or_default()
    }

    /// Repeats what `turn` compiles, which is given the label that ends the loop.
    fn conditional_loop(&mut self, diverges: bool, body: &'a [Stmt], turn: impl FnOnce(&mut Self, Label)) {
        let (start, end, regions) = (self.label(), self.label(), self.regions.len());
        if diverges {
            let mask = self.variable(true, 1, Life::Cell);
            self.copy(mask, self.region().mask);
            self.regions.push(Region { mask, end });
        }
        self.open_turn(body, None);
        turn(self, end);
        let body = self.close();
        self.regions.truncate(regions);
        self.repeat(start, body, end, Operation::Jump(start), &[]);
    }

    /// Takes the chains for which `running` is false out of the innermost loop.
    fn leave_unless(&mut self, running: Operand, end: Label) {
        if self.in_lanes(running) {
            let (mask, none) = (self.region().mask, self.operand_like(ALIVE, Value::Int(0)));
            self.emit(Operation::Select, &[mask, running, mask, none]);
            self.emit_effect(Operation::JumpIfNone(end), &[Operand::NONE, mask]);
        } else {
            self.emit_effect(Operation::JumpUnless(end), &[Operand::NONE, running]);
        }
    }

    fn repeat(&mut self, start: Label, body: Scope, end: Label, jump_back: Operation, operands: &[Operand]) {
        self.nodes().extend([Node::LoopStart, Node::Label(start)].into_iter().chain(body.nodes));
        self.emit_effect(jump_back, operands);
        self.nodes().extend([Node::LoopEnd, Node::Label(end)]);
        self.nodes().extend(body.afterwards.into_iter().map(Node::Instruction));
    }

    /// Opens the scope of a loop's body. From the second turn, even its start comes after all that it writes.
    fn open_turn(&mut self, body: &'a [Stmt], rising: Option<Offset>) {
        let effects = Effects::of(body);
        effects.written().for_each(|memory| self.overwrite(memory));
        let variable = |memory: &MemoryId| self.storage[memory.index()].origin.variable;
        let only_added = effects.added.iter().filter(|&&memory| effects.only_adds_to(memory)).map(variable).collect();
        let only_read = effects.loaded.iter().filter(|&&memory| !effects.writes(memory)).map(variable).collect();
        self.scopes.push(Scope { turn: Some(Turn { only_added, only_read, rising }), ..Scope::default() });
    }

    /// A block's code. Add any jump around it afterwards, so that what it hoists comes before the jump.
    fn scoped(&mut self, block: &'a [Stmt]) -> Vec<Node> {
        self.scopes.push(Scope::default());
        self.block(block);
        self.close().nodes
    }
}

fn unrolled_indexes(counted: &Loop) -> Option<Range<i32>> {
    let indexes = counted.from.int()?..counted.to.int()?;
    let is_short =
        indexes.len() <= UNROLLED_TURNS && indexes.len() * written_length(&counted.body)? <= UNROLLED_STATEMENTS;
    is_short.then_some(indexes)
}

/// A block's statements once its loops are unrolled, if that is few and the block can be compiled more than once.
fn written_length(block: &[Stmt]) -> Option<usize> {
    block.iter().try_fold(0, |length, stmt| {
        let own = match stmt {
            Stmt::Declare { sizes, .. } if !sizes.is_empty() => return None,
            Stmt::For(Loop { from: Value::Int(from), to: Value::Int(to), body, .. }) => {
                (*from..*to).len().min(UNROLLED_TURNS) * written_length(body)?
            }
            _ => 1 + stmt.blocks().map(|inner| written_length(inner)).sum::<Option<usize>>()?,
        };
        Some(length + own).filter(|&length| length <= UNROLLED_STATEMENTS)
    })
}
