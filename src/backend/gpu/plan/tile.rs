//! Chooses how many chains and slices a workgroup has, from a rough model of a card.

use super::ranges::Ranges;
use super::schedule::Scheduler;
use super::shapes::{Capacities, Shapes};
use super::work::{self, BARRIER};
use crate::backend::gpu::{AdapterKind, Limits};
use crate::ir::Model;

/// The directions of the metric that are applied at once.
pub const CHUNK: usize = 8;
/// With more threads in a workgroup, each has too few registers.
const MOST_THREADS: u32 = 256;
const MOST_CHAINS: u32 = 64;
/// The cycles that one thread waits for an instruction.
const LATENCY: f64 = 4.0;
const CYCLES_PER_SECOND: f64 = 1.5e9;
/// The rank that the metric is taken to have.
const RANK: usize = 16;

/// The shape of a workgroup. Neighbouring threads are neighbouring chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub chains: u32,
    /// The threads that share one chain's work.
    pub slices: u32,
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
        // Each of the three workgroup variables may be padded to 16 bytes.
        (limits.workgroup_bytes.min(48 << 10).saturating_sub(48) / 4 / self.chains).saturating_sub(1) as usize
    }

    fn fits(self, limits: Limits) -> bool {
        self.threads() <= limits.workgroup_threads && CHUNK * self.exchange_stride() <= self.workgroup_words(limits)
    }
}

/// The work of one leapfrog step on its busiest slice, for each number of slices.
#[derive(Clone, Debug)]
pub struct Paths(Vec<(u32, f64)>);

impl Paths {
    pub fn of(model: &Model) -> Self {
        let ranges = Ranges::of(&model.gradient);
        let shapes = Shapes::of(&model.gradient, &ranges, &Capacities::default());
        let scheduler = Scheduler::new(&model.gradient, &ranges, &shapes);
        let path = |slices| (slices, scheduler.schedule(slices).path + trajectory(model.dimension, slices));
        Self((0..=MOST_THREADS.ilog2()).map(|power| path(1 << power)).collect())
    }

    /// The tiles that fit, with the seconds that a step of all the chains takes on each, the quickest first.
    pub fn tiles(&self, chains: usize, kind: AdapterKind, limits: Limits) -> Vec<(Tile, f64)> {
        let mut tiles = Vec::new();
        // A software adapter has few lanes to fill, and makes coroutines of threads that meet at barriers.
        for &(slices, path) in self.0.iter().filter(|(slices, _)| *slices == 1 || kind != AdapterKind::Software) {
            let shapes = (0..=MOST_CHAINS.ilog2()).map(|power| Tile { chains: 1 << power, slices });
            let fitting = shapes.filter(|tile| tile.threads() <= MOST_THREADS && tile.fits(limits));
            tiles.extend(fitting.map(|tile| (tile, seconds(tile, path, chains, kind))));
        }
        tiles.sort_by(|(_, first), (_, second)| first.total_cmp(second));
        tiles
    }
}

/// The work of a step besides the gradient: the updates, and the metric in and out.
fn trajectory(dimension: usize, slices: u32) -> f64 {
    let chunks = dimension.min(RANK).div_ceil(CHUNK) as f64;
    let meetings = if slices == 1 { 0.0 } else { 2.0 * (BARRIER + chunks * work::exchange(CHUNK, slices)) };
    dimension.div_ceil(slices as usize) as f64 * (16.0 + chunks * 6.0 * CHUNK as f64) + meetings
}

/// A step takes as long as one thread's chain of instructions, or as all the threads' on the busiest core.
fn seconds(tile: Tile, path: f64, chains: usize, kind: AdapterKind) -> f64 {
    // The threads of a warp run in step, and share a load from a table if they are in one slice.
    let (cores, lanes, warp) = match kind {
        AdapterKind::Discrete => (128, 128.0, 32),
        AdapterKind::Integrated => (16, 64.0, 32),
        AdapterKind::Software => (4, 2.0, 8),
    };
    let workgroups = chains.div_ceil(tile.chains as usize).div_ceil(cores) as f64;
    let scattered_loads = 1.0 + 0.15 * f64::from((warp / tile.chains).clamp(1, tile.slices) - 1);
    let issue = workgroups * f64::from(tile.threads().max(warp)) * scattered_loads / lanes;
    path * LATENCY.hypot(issue) / CYCLES_PER_SECOND
}
