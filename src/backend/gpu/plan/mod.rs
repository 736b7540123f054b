//! Plans how one program runs on a tile: which loops are split, in what numbers, and where its memories live.

mod affine;
mod bands;
mod cost;
mod homes;
mod lines;
mod numbers;
mod product;
mod ranges;
mod registers;
mod scan;
mod schedule;
mod shapes;
mod split;
mod subject;
mod tile;
mod windows;
pub mod work;

pub use self::cost::{Costs, Estimate};
use self::homes::Homes;
pub use self::homes::{Home, Space, overlap};
use self::numbers::Numbers;
pub use self::numbers::{Arithmetic, Number};
pub use self::product::{Matrices, Multiplier, Product};
pub use self::ranges::Ranges;
pub use self::registers::TINY;
pub use self::scan::Scan;
pub use self::schedule::EXCHANGED;
use self::schedule::Scheduler;
use self::shapes::Shapes;
pub use self::shapes::{Capacities, NEEDS};
use self::split::Splits;
pub use self::split::{Partial, Split, Turns};
pub use self::subject::{Subject, Subjects};
pub use self::tile::{CHUNK, MOST_HELD, Shape, Tile};
use super::Limits;
use crate::ir::{MemoryId, Name, Program};

/// A program rewritten for a tile, and what is known of it.
pub struct Facts {
    pub program: Program,
    pub tile: Tile,
    pub arithmetic: Arithmetic,
    pub ranges: Ranges,
    pub shapes: Shapes,
    pub splits: Splits,
    pub numbers: Numbers,
    /// In a banded kernel, the loops that its workgroups share if they are split.
    pub banded: Option<Vec<Name>>,
    pub product: Option<(Product, Multiplier)>,
}

pub struct Plan {
    pub facts: Facts,
    pub homes: Homes,
    /// The words that slices exchange at once.
    pub exchange_words: usize,
}

impl Plan {
    /// The multiplier is for the subject's product, if it has one.
    pub fn new(
        subject: &Subject,
        multiplier: Multiplier,
        arithmetic: Arithmetic,
        Shape { tile, banded, .. }: Shape,
        limits: Limits,
        capacities: &Capacities,
    ) -> Self {
        let ranges = Ranges::of(&subject.program);
        let mut shapes = Shapes::of(&subject.program, &ranges, capacities);
        let schedule = Scheduler::new(subject, &ranges, &shapes).schedule(tile.slices);
        let mut program = subject.program.clone();
        let splits = Splits::make(&mut program, &mut shapes, &schedule.splits, tile.slices, subject.product.as_ref());
        if arithmetic != Arithmetic::Wide {
            windows::open(&mut program, &mut shapes, &splits);
        }
        let (ranges, numbers) = (Ranges::of(&program), Numbers::of(&program, &splits, arithmetic));
        let (banded, product) =
            (banded.then(|| subject.bandable.clone()), subject.product.clone().zip(Some(multiplier)));
        let block_words = product.as_ref().map_or(0, |_| multiplier.workgroup_words(tile.slices));
        let facts = Facts { program, tile, arithmetic, ranges, shapes, splits, numbers, banded, product };

        let (available, stride) = (tile.workgroup_words(limits).saturating_sub(block_words), tile.exchange_stride());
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
