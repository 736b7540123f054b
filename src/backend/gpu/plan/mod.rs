//! Plans how one program runs on a tile: which loops are split, in what numbers, and where its memories live.

mod homes;
mod numbers;
mod ranges;
mod registers;
mod schedule;
mod shapes;
mod split;
mod tile;
mod windows;
pub mod work;

use self::homes::Homes;
pub use self::homes::{Home, Space, overlap};
use self::numbers::Numbers;
pub use self::numbers::{Arithmetic, Number};
pub use self::ranges::Ranges;
pub use self::registers::TINY;
pub use self::schedule::EXCHANGED;
use self::schedule::Scheduler;
use self::shapes::Shapes;
pub use self::shapes::{Capacities, NEEDS};
use self::split::Splits;
pub use self::split::{Partial, Split};
pub use self::tile::{CHUNK, Paths, Tile};
use super::Limits;
use crate::ir::{MemoryId, Program};

/// A program rewritten for a tile, and what is known of it.
pub struct Facts {
    pub program: Program,
    pub tile: Tile,
    pub arithmetic: Arithmetic,
    pub ranges: Ranges,
    pub shapes: Shapes,
    pub splits: Splits,
    pub numbers: Numbers,
}

pub struct Plan {
    pub facts: Facts,
    pub homes: Homes,
    /// The words that slices exchange at once.
    pub exchange_words: usize,
}

impl Plan {
    pub fn new(program: &Program, arithmetic: Arithmetic, tile: Tile, limits: Limits, capacities: &Capacities) -> Self {
        let ranges = Ranges::of(program);
        let mut shapes = Shapes::of(program, &ranges, capacities);
        let schedule = Scheduler::new(program, &ranges, &shapes).schedule(tile.slices);
        let mut program = program.clone();
        let splits = Splits::make(&mut program, &mut shapes, &schedule.splits);
        if arithmetic != Arithmetic::Wide {
            windows::open(&mut program, &mut shapes, &splits);
        }
        let (ranges, numbers) = (Ranges::of(&program), Numbers::of(&program, &splits, arithmetic));
        let facts = Facts { program, tile, arithmetic, ranges, shapes, splits, numbers };

        let (available, stride) = (tile.workgroup_words(limits), tile.exchange_stride());
        let exchange_words = facts.largest_exchange().min(available / 2 / stride.max(1)).max(CHUNK);
        let homes = Homes::of(&facts, available.saturating_sub(exchange_words * stride));
        Self { facts, homes, exchange_words }
    }

    /// The words of the scratch buffer that one workgroup uses.
    pub fn scratch_words(&self) -> usize {
        let Tile { chains, slices } = self.facts.tile;
        let words = self.homes.words(Space::Slice).saturating_mul(slices as usize);
        words.saturating_add(self.homes.words(Space::Chain)).saturating_mul(chains as usize)
    }
}

impl Facts {
    pub fn memories(&self) -> impl Iterator<Item = MemoryId> + use<> {
        (0..self.program.memories.len() as u32).map(MemoryId)
    }

    fn largest_exchange(&self) -> usize {
        let words = |partial: &Partial| match self.shapes.elements(partial.memory) {
            elements @ ..=EXCHANGED => elements * self.numbers.memory(partial.memory).words(),
            _ => 0,
        };
        self.splits.all().map(|split| split.partials.iter().map(words).sum()).max().unwrap_or(0)
    }
}
