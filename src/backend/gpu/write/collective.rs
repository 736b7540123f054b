//! Statements that a chain's slices go through together, and the barriers between them.
//!
//! Here every slice has the same names and private memories. A statement is run in one of four ways:
//!
//! - *split*: each slice takes some turns of a loop, and then partial sums are added up;
//! - *solo*: the first slice runs it, and then shares the private memories that it changed;
//! - *replicated*: every slice runs it, which it can because it writes nothing shared;
//! - or it is a loop around split loops, whose body is treated in the same way.

use std::slice;

use super::Writer;
use super::hazards::{Access, Hazards};
use super::memory::Element;
use crate::backend::gpu::plan::{EXCHANGED, Home, Number, Partial, Space, Split, Turns, work};
use crate::ir::{Effects, Loop, MemoryId, Role, Stmt, walk};

/// Above this much work, the slices had better wait than all do the same.
const SOLO_WORK: f64 = 400.0;

/// An element in an exchange, and the first of its words there.
#[derive(Clone, Copy)]
struct Offer {
    memory: MemoryId,
    element: usize,
    number: Number,
    word: usize,
}

impl Offer {
    fn outcome(self) -> String {
        format!("exchanged_{}({}, SLICES)", self.number.prefix(), self.word)
    }
}

/// The word after some offers.
fn end(offers: &[Offer]) -> usize {
    offers.last().map_or(0, |offer| offer.word + offer.number.words())
}

impl Writer<'_> {
    pub(super) fn program(&mut self) {
        let body = &self.facts.program.body;
        if self.facts.tile.slices == 1 { self.block(body) } else { self.collective(body) }
    }

    fn collective(&mut self, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::For(counted) if let Some(split) = self.facts.splits.get(counted) => self.split(counted, split),
                Stmt::For(counted) if self.facts.splits.is_collective(stmt) => self.repeat(counted),
                _ => self.unsplit(stmt),
            }
        }
    }

    pub(super) fn barrier(&mut self, space: Space) {
        self.line(if space == Space::Workgroup { "workgroupBarrier();" } else { "storageBarrier();" });
        self.hazards.clear(space, self.plan);
    }

    /// Writes the barriers that must come before these accesses.
    fn separate(&mut self, later: &Hazards) {
        for space in [Space::Workgroup, Space::Chain] {
            if self.hazards.race(later, space, self.plan) {
                self.barrier(space);
            }
        }
    }

    fn access(&mut self, accesses: Hazards) {
        self.separate(&accesses);
        self.hazards.0.extend(accesses.0);
    }

    fn access_to_write(&mut self, memory: MemoryId, solo: bool) {
        self.access(Hazards([Access { memory, writes: true, solo }].into()));
    }

    /// Whether the slices must not all make a write: it would race, or count a term more than once.
    fn is_written_once(&self, memory: MemoryId) -> bool {
        self.plan.homes.is_shared(memory) || matches!(self.facts.program.memory(memory).role, Role::LogDensity)
    }

    fn unsplit(&mut self, stmt: &Stmt) {
        let block = slice::from_ref(stmt);
        let (once, private): (Vec<_>, Vec<_>) = Effects::of(block).written().partition(|&id| self.is_written_once(id));
        let words = private.iter().map(|&memory| self.facts.shapes.elements(memory)).sum();
        let solo = !once.is_empty()
            || Hazards::of(block, false, self.plan).0.iter().any(|access| access.writes)
            || work::serial(block) > SOLO_WORK + 4.0 * work::exchange(words, 1);
        self.access(Hazards::of(block, solo, self.plan));
        if !solo {
            return self.statement(stmt);
        }
        self.nest("if slice == 0", |writer| writer.statement(stmt));
        for round in self.rounds(private) {
            self.exchange(&round, |writer| put!(writer, "share_first_offers(0, {});", end(&round)));
            round.iter().for_each(|offer| self.store(offer.memory, &Element::fixed(offer.element), &offer.outcome()));
        }
    }

    /// A loop around split loops. No turn may race with what came before the loop or with the turn before it.
    fn repeat(&mut self, counted: &Loop) {
        let mut inside = Hazards::of(&counted.body, false, self.plan);
        walk(&counted.body, &mut |stmt| {
            let split = if let Stmt::For(inner) = stmt { self.facts.splits.get(inner) } else { None };
            let sums = split.iter().flat_map(|split| &split.partials).map(|partial| partial.section.memory);
            inside.0.extend(sums.map(|memory| Access { memory, writes: true, solo: false }));
        });
        self.separate(&inside);
        let before = self.hazards.clone();
        self.rolled(counted, |writer| {
            writer.collective(&counted.body);
            writer.separate(&inside);
        });
        // The loop may make no turn, and so pass no barrier.
        self.hazards.0.extend(before.0);
    }

    fn split(&mut self, counted: &Loop, split: &Split) {
        split.partials.iter().for_each(|partial| self.clear(partial.memory));
        self.access(Hazards::of(&counted.body, false, self.plan));
        match (split.turns, &self.facts.product) {
            (Turns::Summarised(scan), _) => self.summary(counted, scan),
            (Turns::Resumed(scan), _) => self.runs(counted, scan.run),
            (_, Some((product, multiplier))) if product.index == counted.index => {
                self.blocks(counted, product, *multiplier);
            }
            (Turns::Interleaved, _) => {
                let header = self.shared_turns(counted, &format!("v{}", counted.index.0), " + slice", "SLICES");
                self.nest(&header, |writer| writer.block(&counted.body));
            }
        }

        let is_small = |partial: &&Partial| self.facts.shapes.elements(partial.memory) <= EXCHANGED;
        let (small, large): (Vec<_>, Vec<_>) = split.partials.iter().partition(is_small);
        self.add_exchanged(&small);
        if !large.is_empty() {
            self.barrier(Space::Chain);
            large.iter().for_each(|partial| self.add_scattered(partial));
            // Until every slice has read them, none may reuse the words of its partial sums.
            self.barrier(Space::Chain);
        }
    }

    /// The header of a loop in which a workgroup takes a stride of turns at a time, by turns with its chain's other
    /// bands if it has any. Band zero takes none.
    pub(super) fn shared_turns(&mut self, counted: &Loop, index: &str, offset: &str, stride: &str) -> String {
        let [from, to] = self.enter(counted);
        let (first, stride) = if self.facts.banded.as_ref().is_some_and(|loops| loops.contains(&counted.index)) {
            (format!("select({from} + (band - 1) * {stride}, {to}, band == 0)"), format!("(job.bands - 1) * {stride}"))
        } else {
            (if counted.from.int().is_some() { from } else { format!("min({from}, {to})") }, stride.to_owned())
        };
        format!("for (var {index} = {first}{offset}; {index} < {to}; {index} += {stride})")
    }

    fn clear(&mut self, memory: MemoryId) {
        if self.is_cell(memory) {
            self.declare_cell(memory);
        } else if *self.plan.homes.get(memory) == Home::Private {
            put!(self, "m{} = {}();", memory.0, self.memory_type(memory));
        } else {
            let zero = format!("{}()", self.facts.numbers.memory(memory).type_name());
            let header = format!("for (var i = 0; i < {}; i++)", self.facts.shapes.elements(memory));
            self.nest(&header, |writer| writer.store(memory, &Element::at("i"), &zero));
        }
    }

    /// The element of its section's memory that an element of a partial sum belongs to.
    fn destination(&self, partial: &Partial, element: &Element) -> Element {
        let shapes = &self.facts.shapes;
        let (mut destination, mut stride) = (Element::default(), shapes.elements(partial.memory));
        for (fixed, &capacity) in partial.section.fixed.iter().zip(shapes.capacities(partial.section.memory)) {
            let index = if let Some(index) = *fixed {
                self.index(index, capacity)
            } else {
                stride /= capacity;
                element.index(stride, capacity)
            };
            destination = destination.then(capacity, index);
        }
        destination
    }

    /// Adds up small partial sums through workgroup memory.
    fn add_exchanged(&mut self, partials: &[&Partial]) {
        for round in self.rounds(partials.iter().map(|partial| partial.memory)) {
            self.exchange(&round, |writer| {
                for run in round.chunk_by(|first, second| first.number == second.number) {
                    put!(writer, "add_{}_offers({}, {});", run[0].number.prefix(), run[0].word, end(run));
                }
            });
            for partial in partials.iter().filter(|partial| round.iter().any(|offer| offer.memory == partial.memory)) {
                let target = partial.section.memory;
                let add = |writer: &mut Self| {
                    for offer in round.iter().filter(|offer| offer.memory == partial.memory) {
                        let element = writer.destination(partial, &Element::fixed(offer.element));
                        writer.add(target, &element, &offer.outcome(), offer.number);
                    }
                };
                if self.plan.homes.is_shared(target) {
                    self.access_to_write(target, true);
                    self.nest("if slice == 0", add);
                } else {
                    add(self);
                }
            }
        }
    }

    /// Adds up a large partial sum where it is, in the scratch buffer, each slice taking some of its elements.
    fn add_scattered(&mut self, partial: &Partial) {
        let (at, number) = (Element::at("i"), self.facts.numbers.memory(partial.memory));
        self.access_to_write(partial.section.memory, false);
        let header = format!("for (var i = slice; i < {}; i += SLICES)", self.facts.shapes.elements(partial.memory));
        self.nest(&header, |writer| {
            put!(writer, "var total = {}();", number.type_name());
            let sum = number.sum("total", &writer.load(partial.memory, &at), number);
            // This `slice` hides the thread's own, so that the load is of each slice's copy in turn.
            put!(writer, "for (var slice = 0; slice < SLICES; slice++) {{ total = {sum}; }}");
            writer.add(partial.section.memory, &writer.destination(partial, &at), "total", number);
        });
    }

    /// Packs the elements of some memories into as few exchanges as hold them.
    fn rounds(&self, memories: impl IntoIterator<Item = MemoryId>) -> Vec<Vec<Offer>> {
        let mut memories: Vec<_> = memories.into_iter().map(|id| (self.facts.numbers.memory(id), id)).collect();
        memories.sort();
        let mut rounds: Vec<Vec<Offer>> = Vec::new();
        for (number, memory) in memories {
            for element in 0..self.facts.shapes.elements(memory) {
                match rounds.last_mut() {
                    Some(round) if end(round) + number.words() <= self.plan.exchange_words => {
                        round.push(Offer { memory, element, number, word: end(round) });
                    }
                    _ => rounds.push(vec![Offer { memory, element, number, word: 0 }]),
                }
            }
        }
        rounds
    }

    /// One round of `shaders/exchange.wgsl`, up to where its outcomes can be read.
    fn exchange(&mut self, round: &[Offer], combine: impl FnOnce(&mut Self)) {
        for Offer { memory, element, number, word } in round {
            put!(self, "put_{}({word}, slice, {});", number.prefix(), self.load(*memory, &Element::fixed(*element)));
        }
        self.barrier(Space::Workgroup);
        combine(self);
        self.barrier(Space::Workgroup);
    }
}
