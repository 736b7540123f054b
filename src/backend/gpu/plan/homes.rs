//! Decides where each memory lives: in a thread, in workgroup memory, or in the scratch buffer.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Facts;
use super::numbers::Arithmetic;
use super::registers::{self, CHAIN_REGISTERS, TINY};
use super::schedule::EXCHANGED;
use super::work;
use crate::ir::{MemoryId, Name, Role, Stmt};

/// The words of private arrays in a thread. WebGPU allows 2,048, and the trajectory needs some.
const PRIVATE_WORDS: usize = 1536;
/// The most elements of a private array.
const PRIVATE_ELEMENTS: usize = 256;

/// Memory that is shared out by the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A chain's part of workgroup memory.
    Workgroup,
    /// A chain's part of the scratch buffer.
    Chain,
    /// A slice's part of the scratch buffer.
    Slice,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Home {
    Unused,
    Table,
    /// A variable of the thread. Outside split loops, all of a chain's slices keep theirs equal.
    Private,
    Words(Space, Range<usize>),
}

#[derive(Clone, Debug)]
pub struct Homes {
    homes: Vec<Home>,
    /// The loops to unroll, by their indexes.
    pub unrolled: FxHashSet<Name>,
}

/// When a memory's contents matter, counted in statements from the program's start.
#[derive(Clone, Debug)]
struct Life {
    statements: Range<usize>,
    in_split: bool,
}

impl Homes {
    /// The memories that are used most for their size get the nearest homes.
    pub fn of(facts: &Facts, workgroup_words: usize) -> Self {
        let Facts { program, shapes, splits, numbers, .. } = facts;
        let (accesses, lives) = (work::accesses(program), Lives::of(facts));
        let mut candidates = registers::candidates(program, &facts.ranges, shapes, splits, &accesses);
        if facts.arithmetic == Arithmetic::Wide {
            candidates.clear();
        }
        let divided: FxHashSet<_> = splits.all().flat_map(|split| &split.disjoint).collect();
        let partials: FxHashSet<_> = splits.all().flat_map(|split| &split.partials).map(|sum| sum.memory).collect();
        let heat = |memory: MemoryId| accesses[memory.index()] / shapes.elements(memory) as f64;
        let mut living: Vec<_> = (0..).map(MemoryId).zip(lives).filter_map(|(id, life)| Some((id, life?))).collect();
        living.sort_by(|(first, _), (second, _)| heat(*second).total_cmp(&heat(*first)));

        let mut homes = Self { homes: vec![Home::Unused; program.memories.len()], unrolled: FxHashSet::default() };
        let (mut arena, mut private_words) = (Arena::default(), 0);
        for (memory, life) in living {
            let (role, elements) = (&program.memory(memory).role, shapes.elements(memory));
            let words = elements * numbers.memory(memory).words();
            let may_be_private = if partials.contains(&memory) {
                elements <= EXCHANGED
            } else if life.in_split || facts.tile.slices == 1 {
                elements <= PRIVATE_ELEMENTS
            } else {
                let is_quick = elements <= TINY || (elements <= CHAIN_REGISTERS && candidates.contains_key(&memory));
                is_quick && matches!(role, Role::Local) && !divided.contains(&memory)
            };
            homes.homes[memory.index()] = if matches!(role, Role::Table(_) | Role::Setting { .. }) {
                Home::Table
            } else if shapes.capacities(memory).is_empty() {
                Home::Private
            } else if may_be_private && private_words + words <= PRIVATE_WORDS {
                private_words += words;
                homes.unrolled.extend(candidates.get(&memory).into_iter().flatten());
                Home::Private
            } else {
                arena.allot(words, life, workgroup_words)
            };
        }
        homes
    }

    pub fn get(&self, memory: MemoryId) -> &Home {
        &self.homes[memory.index()]
    }

    /// Whether all of a chain's slices see one copy of a memory.
    pub fn is_shared(&self, memory: MemoryId) -> bool {
        matches!(self.get(memory), Home::Words(Space::Workgroup | Space::Chain, _))
    }

    /// How much of a space is used.
    pub fn words(&self, wanted: Space) -> usize {
        let end = |home: &Home| {
            if let Home::Words(space, words) = home
                && *space == wanted
            {
                words.end
            } else {
                0
            }
        };
        self.homes.iter().map(end).max().unwrap_or(0)
    }
}

/// The words given out so far. Memories whose lives do not overlap may have the same ones.
#[derive(Default)]
struct Arena {
    /// In the order of their first words.
    allotted: Vec<(Space, Range<usize>, Life)>,
}

impl Arena {
    fn allot(&mut self, words: usize, life: Life, workgroup_words: usize) -> Home {
        let space = if life.in_split {
            Space::Slice
        } else if self.first_gap(Space::Workgroup, words, &life) + words <= workgroup_words {
            Space::Workgroup
        } else {
            Space::Chain
        };
        let start = self.first_gap(space, words, &life);
        let position = self.allotted.partition_point(|(_, taken, _)| taken.start < start);
        self.allotted.insert(position, (space, start..start + words, life));
        Home::Words(space, start..start + words)
    }

    fn first_gap(&self, space: Space, words: usize, life: &Life) -> usize {
        let rivals =
            self.allotted.iter().filter(|rival| rival.0 == space && overlap(&rival.2.statements, &life.statements));
        rivals.fold(0, |start, (_, taken, _)| if overlap(taken, &(start..start + words)) { taken.end } else { start })
    }
}

pub fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}

/// A memory lives from the first statement of its own block that uses it to the end of the last.
struct Lives<'a> {
    facts: &'a Facts,
    lives: Vec<Option<Life>>,
    /// For each memory: how many statements its block is inside, and whether one is a split loop.
    declared: Vec<(usize, bool)>,
    /// For each statement being visited, outermost first: the memories of its block that it uses.
    used: Vec<Vec<MemoryId>>,
    statements: usize,
}

impl<'a> Lives<'a> {
    fn of(facts: &'a Facts) -> Vec<Option<Life>> {
        let memories = &facts.program.memories;
        let (lives, declared) = (vec![None; memories.len()], vec![(0, false); memories.len()]);
        let mut lives = Self { facts, lives, declared, used: Vec::new(), statements: 1 };
        // The trajectory fills the input and clears the output before the program runs, and reads the output after.
        let with = |wanted: fn(&Role) -> bool| (0..).zip(memories).filter(move |(_, memory)| wanted(&memory.role));
        with(|role| matches!(role, Role::Input { .. })).for_each(|(id, _)| lives.extend(MemoryId(id), 0..1));
        lives.block(&facts.program.body, false);
        with(|role| matches!(role, Role::Output { .. })).for_each(|(id, _)| lives.extend(MemoryId(id), 0..usize::MAX));
        lives.lives
    }

    fn block(&mut self, block: &[Stmt], in_split: bool) {
        for stmt in block {
            let (start, depth) = (self.statements, self.used.len());
            self.statements += 1;
            self.used.push(Vec::new());
            let split = if let Stmt::For(counted) = stmt { self.facts.splits.get(counted) } else { None };
            for partial in split.iter().flat_map(|split| &split.partials) {
                self.declared[partial.memory.index()] = (depth, true);
                self.touch(partial.section.memory);
            }
            match stmt {
                Stmt::Declare { memory, .. } => self.declared[memory.index()] = (depth, in_split),
                Stmt::While { running, .. } => self.touch(*running),
                _ => stmt.place().into_iter().for_each(|place| self.touch(place.memory)),
            }
            stmt.blocks().for_each(|inner| self.block(inner, in_split || split.is_some()));
            for memory in self.used.pop().unwrap_or_default() {
                self.extend(memory, start..self.statements);
            }
        }
    }

    fn touch(&mut self, memory: MemoryId) {
        self.used[self.declared[memory.index()].0].push(memory);
    }

    fn extend(&mut self, memory: MemoryId, statements: Range<usize>) {
        let in_split = self.declared[memory.index()].1;
        let life = self.lives[memory.index()].get_or_insert(Life { statements: statements.clone(), in_split });
        life.statements = life.statements.start.min(statements.start)..life.statements.end.max(statements.end);
    }
}
