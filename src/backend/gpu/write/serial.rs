//! Statements that one thread runs on its own, with no barrier.

use super::memory::Element;
use super::{Writer, constant_name};
use crate::backend::gpu::layout::Failure;
use crate::ir::{Loop, MemoryId, Stmt, Value, walk};

impl Writer<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.statement(stmt));
    }

    pub(super) fn statement(&mut self, stmt: &Stmt) {
        let numbers = &self.facts.numbers;
        match stmt {
            Stmt::Let(name, op) => {
                self.ranges.define(&self.facts.program, *name, op);
                if self.ranges.get((*name).into()).constant().is_none() {
                    put!(self, "let v{} = {};", name.0, self.operation(op, numbers.value((*name).into())));
                }
            }
            Stmt::Declare { memory, sizes } if sizes.is_empty() => self.declare_cell(*memory),
            Stmt::Declare { memory, .. } | Stmt::Grow { memory, .. } => self.check_room(*memory, &stmt.operands()),
            Stmt::Store(place, value) => {
                self.store(place.memory, &self.element(place), &self.value(*value, numbers.memory(place.memory)));
            }
            Stmt::Add(place, value) => {
                let number = if value.name().is_some() { numbers.value(*value) } else { numbers.memory(place.memory) };
                self.add(place.memory, &self.element(place), &self.value(*value, number), number);
            }
            Stmt::Check { condition, site, .. } => {
                let fatal = self.facts.program.sites[site.index()].fatal;
                let failure = constant_name(if fatal { Failure::Fatal } else { Failure::Rejected });
                self.can_fail = true;
                put!(self, "insist({} != 0, {failure});", self.int(*condition));
            }
            Stmt::If { condition, then, otherwise } => self.branch(*condition, then, otherwise),
            Stmt::For(counted) => self.counted(counted),
            Stmt::While { running, body } => {
                self.can_fail = true;
                let running = self.load(*running, &Element::default());
                let header = format!("for (var turn = 0; {running} != 0 && may_turn(turn); turn++)");
                self.nest(&header, |writer| writer.block(body));
            }
            Stmt::Print { .. } => {}
            Stmt::Target(..) => unreachable!("terms are added to the log density before a program runs"),
        }
    }

    pub(super) fn declare_cell(&mut self, memory: MemoryId) {
        put!(self, "var m{} = {}();", memory.0, self.memory_type(memory));
    }

    fn check_room(&mut self, memory: MemoryId, sizes: &[Value]) {
        let shapes = &self.facts.shapes;
        for (dimension, (&size, &capacity)) in sizes.iter().zip(shapes.capacities(memory)).enumerate() {
            let may_overflow = self.ranges.get(size).high > capacity as i64;
            if let Some(need) = shapes.need(memory, dimension).filter(|_| may_overflow) {
                self.can_fail = true;
                put!(self, "insist_on_room({}, {capacity}, {need});", self.int(size));
            }
        }
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) {
        if let Some(known) = self.ranges.get(condition).constant() {
            return self.nest("", |writer| writer.block(if known == 0 { otherwise } else { then }));
        }
        self.nest(&format!("if {} != 0", self.int(condition)), |writer| writer.block(then));
        if !otherwise.is_empty() {
            self.nest("else", |writer| writer.block(otherwise));
        }
    }

    fn counted(&mut self, counted: &Loop) {
        let bounds = self.ranges.get(counted.from).constant().zip(self.ranges.get(counted.to).constant());
        let Some((from, to)) = bounds.filter(|_| self.plan.homes.unrolled.contains(&counted.index)) else {
            return self.rolled(counted, |writer| writer.block(&counted.body));
        };
        for turn in from..to {
            self.ranges.fix(counted.index, if counted.reversed { to - 1 - (turn - from) } else { turn });
            self.nest("", |writer| writer.block(&counted.body));
        }
    }

    /// Writes a loop that makes all its turns in order.
    pub(super) fn rolled(&mut self, counted: &Loop, body: impl FnOnce(&mut Self)) {
        let [from, mut to] = self.enter(counted);
        if self.ranges.get(counted.to).constant().is_some() && has_loop(&counted.body) {
            // Drivers unroll short loops of a known length. A nest of them then takes minutes to compile.
            to += " + i32(job.zero)";
        }
        self.in_order(counted, [from, to], body);
    }

    /// Writes a loop over some of its turns, in order.
    pub(super) fn in_order(&mut self, counted: &Loop, [from, to]: [String; 2], body: impl FnOnce(&mut Self)) {
        let v = counted.index.0;
        if counted.reversed {
            self.nest(&format!("for (var after{v} = {to}; after{v} > {from}; after{v}--)"), |writer| {
                put!(writer, "let v{v} = after{v} - 1;");
                body(writer);
            });
        } else {
            self.nest(&format!("for (var v{v} = {from}; v{v} < {to}; v{v}++)"), body);
        }
    }

    /// Gives a loop's bounds, with a guard if they could be so far apart that the loop would hang the device.
    pub(super) fn enter(&mut self, counted: &Loop) -> [String; 2] {
        self.ranges.enter(counted);
        let [from, to] = [counted.from, counted.to].map(|bound| self.int(bound));
        let most = self.most_turns.max((4.0 * counted.trips.mean).min(1e9) as usize);
        if self.ranges.has_steady_bounds(counted) || self.ranges.most_turns(counted) <= most as i64 {
            return [from, to];
        }
        self.can_fail = true;
        put!(self, "let bounds{} = guarded_bounds({from}, {to}, {most}u);", counted.index.0);
        ["x", "y"].map(|end| format!("bounds{}.{end}", counted.index.0))
    }
}

fn has_loop(block: &[Stmt]) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found |= matches!(stmt, Stmt::For(_) | Stmt::While { .. }));
    found
}
