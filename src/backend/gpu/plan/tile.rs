//! The shapes that the work can take.

use crate::backend::gpu::Limits;

/// The directions of the metric that are applied at once.
pub const CHUNK: usize = 8;
/// The most coordinates of a vector that a thread holds between steps.
pub const MOST_HELD: usize = 32;

/// The shape of a workgroup. Neighbouring threads are neighbouring chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub chains: u32,
    /// The threads that share one chain's work.
    pub slices: u32,
}

/// What a model's kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub tile: Tile,
    /// Whether several workgroups share a chain's rows. How many do is chosen when chains are placed.
    pub banded: bool,
    /// Whether there is a second leapfrog kernel, whose products run on cooperative matrices.
    pub on_matrices: bool,
}

impl Tile {
    pub(crate) fn threads(self) -> u32 {
        self.chains * self.slices
    }

    /// The words of a chain's workgroup memory that exchanging one word between its slices takes.
    pub(crate) fn exchange_stride(self) -> usize {
        if self.slices == 1 { 0 } else { self.slices as usize + 1 }
    }

    /// A chain's share of workgroup memory, less its word of failures. Past 48 KiB, too few workgroups run at once.
    pub(crate) fn workgroup_words(self, limits: Limits) -> usize {
        // Each of up to five workgroup variables may be padded to 16 bytes.
        (limits.workgroup_bytes.min(48 << 10).saturating_sub(80) / 4 / self.chains).saturating_sub(1) as usize
    }

    pub(super) fn fits(self, limits: Limits) -> bool {
        self.threads() <= limits.workgroup_threads && self.has_room(0, limits)
    }

    /// Whether a chain's share of workgroup memory holds this many words besides the least exchange.
    pub(crate) fn has_room(self, words: usize, limits: Limits) -> bool {
        words + CHUNK * self.exchange_stride() <= self.workgroup_words(limits)
    }
}

impl From<Tile> for Shape {
    fn from(tile: Tile) -> Self {
        Self { tile, banded: false, on_matrices: false }
    }
}
