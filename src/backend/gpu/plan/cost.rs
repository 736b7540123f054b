//! Chooses the shape of the work, from a rough model of a card.
//!
//! The constants are fitted to hand-written kernels of the same design, as timed on an H200.

use super::ranges::Ranges;
use super::registers::{REUSE, THREAD_REGISTERS, TINY};
use super::schedule::Scheduler;
use super::shapes::{Capacities, Shapes};
use super::subject::{Subject, Subjects};
use super::tile::{CHUNK, MOST_HELD, Shape, Tile};
use super::work::{self, BARRIER};
use crate::backend::gpu::{AdapterKind, Limits};
use crate::ir::{LoopUses, MemoryId, Program, Stmt};

/// With more threads in a workgroup, each has too few registers.
const MOST_THREADS: u32 = 256;
const MOST_CHAINS: u32 = 64;
const MOST_BANDS: u32 = 256;
/// The rank that the metric is taken to have.
const RANK: usize = 16;

const CYCLES_PER_SECOND: f64 = 1.6e9;
/// The cycles that one thread waits for an instruction, and for a word of a buffer.
const LATENCY: f64 = 3.0;
const BUFFER_LATENCY: f64 = 200.0;
/// The cycles that a core takes to bring a word of a buffer, and of a matrix or the metric, which come four at a time.
const BUFFER_CYCLES: f64 = 0.25;
const QUAD_CYCLES: f64 = 0.1;
/// The threads that a core has registers for, and its workgroup memory in words.
const CORE_THREADS: u32 = 768;
const CORE_WORDS: usize = 25_600;
/// The time between one dispatch and the next. With bands, a step is two.
const DISPATCH_SECONDS: f64 = 7e-6;

/// What one leapfrog step of a model takes.
#[derive(Clone, Debug)]
pub struct Costs {
    dimension: usize,
    /// For each number of slices, from one up.
    paths: Vec<Path>,
    /// The words of each array that a chain keeps in memory, and how often it is used, the busiest first.
    arrays: Vec<(usize, f64)>,
    /// The cycles in which a workgroup loads the data.
    table_cycles: f64,
}

/// The instructions of the busiest slice.
#[derive(Clone, Copy, Debug)]
struct Path {
    slices: u32,
    whole: f64,
    /// The part that bands would share, and the most of them that would each get some.
    shared: f64,
    most_bands: u32,
}

/// A way to run some chains.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub shape: Shape,
    /// The workgroups that share each chain's rows.
    pub bands: u32,
    /// For one step of all the chains.
    pub seconds: f64,
}

impl Costs {
    pub fn of(subjects: &Subjects, dimension: usize) -> Self {
        let mut paths = Vec::new();
        for subject in std::iter::once(&subjects.gradient).chain(&subjects.blocked) {
            let ranges = Ranges::of(&subject.program);
            let shapes = Shapes::of(&subject.program, &ranges, &Capacities::default());
            let scheduler = Scheduler::new(subject, &ranges, &shapes);
            let all = (0..=MOST_THREADS.ilog2()).map(|power| 1 << power);
            for slices in all.filter(|&slices| std::ptr::eq(subjects.gradient_on(slices), subject)) {
                paths.push(Path::of(subject, &scheduler, slices, dimension, subjects.are_bandable()));
            }
        }
        paths.sort_by_key(|path| path.slices);
        let program = &subjects.gradient.program;
        Self { dimension, paths, arrays: arrays(program), table_cycles: table_cycles(program, &program.body, 0) }
    }

    /// The shapes that fit, each with its best number of bands, the quickest first.
    pub fn estimates(&self, chains: usize, kind: AdapterKind, limits: Limits) -> Vec<Estimate> {
        let mut estimates = Vec::new();
        // A software adapter has few lanes to fill, and makes coroutines of threads that meet at barriers.
        for path in self.paths.iter().filter(|path| path.slices == 1 || kind != AdapterKind::Software) {
            let tiles = (0..=MOST_CHAINS.ilog2()).map(|power| Tile { chains: 1 << power, slices: path.slices });
            for tile in tiles.filter(|tile| tile.threads() <= MOST_THREADS && tile.fits(limits)) {
                let estimate = |bands: u32| Estimate {
                    shape: Shape { banded: bands > 1, ..tile.into() },
                    bands,
                    seconds: self.seconds(path, tile, bands, chains, kind, limits),
                };
                let banded = (1..=path.most_bands.ilog2()).map(|power| estimate(1 << power));
                estimates.push(estimate(1));
                // Each band takes memory, so twice as many must gain a little.
                let burden = |estimate: &Estimate| estimate.seconds * f64::from(estimate.bands).powf(0.02);
                estimates.extend(banded.min_by(|first, second| burden(first).total_cmp(&burden(second))));
            }
        }
        estimates.sort_by(|first, second| first.seconds.total_cmp(&second.seconds));
        estimates
    }

    /// A core waits for one thread's chain of instructions, issues those of all its threads, and loads their words.
    fn seconds(&self, path: &Path, tile: Tile, bands: u32, chains: usize, kind: AdapterKind, limits: Limits) -> f64 {
        let (cores, lanes, warp) = match kind {
            AdapterKind::Discrete => (128, 128.0, 32),
            AdapterKind::Integrated => (16, 64.0, 32),
            AdapterKind::Software => (4, 2.0, 8),
        };
        let (near_words, far_accesses) = self.spill(tile, limits);
        let resident = (CORE_THREADS / tile.threads().max(warp)) as usize;
        let resident = resident.min(CORE_WORDS / (1 + near_words * tile.chains as usize)).max(1);
        let workgroups = (chains.div_ceil(tile.chains as usize) * bands as usize).div_ceil(cores);
        let instructions = path.whole - path.shared + path.shared / f64::from(bands);
        let own_accesses = far_accesses * instructions / self.paths[0].whole;
        let far_words = far_accesses.min(own_accesses * f64::from(tile.slices)) * f64::from(tile.chains);
        let metric_words = (4 * self.dimension * self.dimension.min(RANK)) as f64;

        let waiting = workgroups.div_ceil(resident) as f64 * (LATENCY * instructions + BUFFER_LATENCY * own_accesses);
        let issuing = instructions * f64::from(tile.threads().max(warp)) / lanes;
        let loading = self.table_cycles / f64::from(bands) + QUAD_CYCLES * metric_words + BUFFER_CYCLES * far_words;
        let cycles = waiting.hypot(workgroups as f64 * issuing.hypot(loading));
        if bands == 1 {
            return cycles / CYCLES_PER_SECOND;
        }
        let gathered = self.dimension.div_ceil((tile.slices * bands) as usize) * bands as usize;
        (cycles + BUFFER_LATENCY / 4.0 * gathered as f64) / CYCLES_PER_SECOND + 2.0 * DISPATCH_SECONDS
    }

    /// The words that a chain has in workgroup memory, and its accesses to what does not fit there or in registers.
    fn spill(&self, tile: Tile, limits: Limits) -> (usize, f64) {
        let (mut near, mut far) = (CHUNK * tile.exchange_stride(), 0.0);
        for &(words, accesses) in &self.arrays {
            if near + words <= tile.workgroup_words(limits) {
                near += words;
            } else {
                far += accesses;
            }
        }
        let is_held = self.dimension.div_ceil(tile.slices as usize) <= MOST_HELD;
        let moving = self.dimension as f64 * (12.0 + 6.0 * chunks(self.dimension));
        (near, if is_held { far } else { far + moving })
    }
}

impl Path {
    fn of(subject: &Subject, scheduler: &Scheduler<'_>, slices: u32, dimension: usize, may_band: bool) -> Self {
        let schedule = scheduler.schedule(slices);
        let mut path =
            Self { slices, whole: schedule.path + trajectory(dimension, slices), shared: 0.0, most_bands: 1 };
        for stmt in subject.program.body.iter().filter(|_| may_band) {
            if let Stmt::For(counted) = stmt
                && subject.bandable.contains(&counted.index)
                && schedule.splits.contains(&counted.index)
            {
                let turns = counted.trips.mean / f64::from(slices);
                path.shared += turns * scheduler.turn(counted);
                path.most_bands = path.most_bands.max(turns as u32).min(MOST_BANDS);
            }
        }
        path
    }
}

fn chunks(dimension: usize) -> f64 {
    dimension.min(RANK).div_ceil(CHUNK) as f64
}

/// The work of a step besides the gradient: the updates, and the metric in and out.
fn trajectory(dimension: usize, slices: u32) -> f64 {
    let chunks = chunks(dimension);
    let meetings = if slices == 1 { 0.0 } else { 2.0 * (BARRIER + chunks * work::exchange(CHUNK, slices)) };
    1.0 + dimension.div_ceil(slices as usize) as f64 * (16.0 + chunks * 6.0 * CHUNK as f64) + meetings
}

/// Those that are likely to be in a thread's registers are left out.
fn arrays(program: &Program) -> Vec<(usize, f64)> {
    let shapes = Shapes::of(program, &Ranges::of(program), &Capacities::default());
    let memories = (0..).map(MemoryId).zip(work::accesses(program)).filter(|&(id, _)| program.table(id).is_none());
    let mut arrays: Vec<_> = memories.map(|(id, accesses)| (shapes.elements(id), accesses)).collect();
    let heat = |&(words, accesses): &(usize, f64)| accesses / words as f64;
    arrays.retain(|array| array.0 > TINY && (array.0 > THREAD_REGISTERS || heat(array) < REUSE));
    arrays.sort_by(|first, second| heat(second).total_cmp(&heat(first)));
    arrays
}

/// Neighbouring slices load neighbouring words only in an outermost loop that is no scan. Elsewhere, each
/// load from a vector is one of its own.
fn table_cycles(program: &Program, block: &[Stmt], depth: usize) -> f64 {
    let cycles = |stmt: &Stmt| {
        if let Some(place) = stmt.place().filter(|place| program.table(place.memory).is_some()) {
            return if place.indexes.len() > 1 || depth < 2 { QUAD_CYCLES } else { 1.0 };
        }
        let is_serial =
            depth == 0 && matches!(stmt, Stmt::For(counted) if !LoopUses::of(program, counted).independent());
        let depth = depth + usize::from(stmt.is_loop()) + usize::from(is_serial);
        work::turns(stmt) * stmt.blocks().map(|inner| table_cycles(program, inner, depth)).sum::<f64>()
    };
    block.iter().map(cycles).sum()
}
