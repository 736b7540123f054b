//! One round of a [`Crowd`](super::Crowd): some steps of many fits' trajectories, in the same dispatches.
//!
//! Nothing stays on the device between rounds, so fits come and go freely. Each fit has whole workgroups, and a chain's
//! numbers do not depend on which other fits are there.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::chains::{Chains, Report, metric_words, words_of};
use super::device::Device;
use super::ensemble::{Gpu, Placed};
use super::layout::{Chain, Job, Vector, widen};
use super::plan::{CHUNK, Tile};
use super::runner::Runner;
use crate::backend::{Metric, Precision};
use crate::error::Result;
use crate::ir::Model;

/// The most steps of a round. A longer trajectory goes on in the next, so that it holds no shorter one up.
pub const LEG_STEPS: u32 = 64;
/// The most words of metrics in a round. An `f32` holds the place of each of their rows exactly.
const MOST_METRIC_WORDS: usize = 1 << 24;

/// What one fit asks of a round. Its vectors are whitened, with a chain in each column.
pub struct Leg {
    pub metric: Arc<Metric>,
    pub setting: Arc<Vec<f64>>,
    pub key: u64,
    /// Those of the whole trajectory.
    pub steps: u32,
    /// The steps of its earlier legs.
    pub taken: u32,
    pub chains: Vec<Chain>,
    pub positions: DMatrix<f32>,
    /// The gradients at a trajectory's start, or else the momenta.
    pub pushes: DMatrix<f32>,
}

/// Where a leg left its chains.
pub struct Arrival {
    pub chains: Vec<Chain>,
    pub positions: DMatrix<f32>,
    /// The gradients at a trajectory's end, or else the momenta.
    pub pushes: DMatrix<f32>,
}

/// Some legs as the device's buffers hold them.
struct Packed {
    lanes: usize,
    /// The first chain of each leg.
    firsts: Vec<usize>,
    chains: Vec<Chain>,
    positions: Vec<u32>,
    pushes: Vec<u32>,
    chunks: usize,
    /// As `shaders/chains.wgsl` describes it.
    metrics: Vec<f32>,
}

impl Leg {
    fn is_last(&self) -> bool {
        self.steps - self.taken <= LEG_STEPS
    }

    fn chunks(&self) -> usize {
        self.metric.stretch.len().div_ceil(CHUNK)
    }
}

impl Gpu {
    /// Puts a model on the device, with kernels in which each workgroup has its own fit.
    pub(super) async fn for_crowd(device: &Device, model: &Model, precision: Precision, chains: usize) -> Result<Self> {
        let mut gpu = Self::new(device, model, precision).await?;
        gpu.resident.blueprint.is_crowded = true;
        gpu.prepare(chains).await?;
        Ok(gpu)
    }

    /// Runs some legs, in as few rounds as their metrics fit in.
    pub(super) async fn rounds(&mut self, legs: &[&Leg]) -> Result<Vec<Arrival>> {
        let (tile, dimension) = (self.crowd_tile(), self.resident.blueprint.model.dimension);
        let chunks = legs.iter().map(|leg| leg.chunks()).max().unwrap_or(0);
        let words = |leg: &&Leg| 4 * (metric_rows(tile, dimension, chunks) + leg.setting.len() + 2 * leg.chains.len());
        let room = self.resident.device.limits().binding_words().min(MOST_METRIC_WORDS);
        let mut arrivals = Vec::with_capacity(legs.len());
        for legs in legs.chunks((room / legs.iter().map(words).max().unwrap_or(1)).max(1)) {
            arrivals.extend(self.round(legs, &Packed::of(legs, tile, dimension, chunks)).await?);
        }
        Ok(arrivals)
    }

    fn crowd_tile(&self) -> Tile {
        self.tile().or(self.prepared.as_ref().map(|compiled| compiled.kernels.shape.tile)).expect("a crowd has kernels")
    }

    async fn round(&mut self, legs: &[&Leg], packed: &Packed) -> Result<Vec<Arrival>> {
        if packed.chains.is_empty() {
            return Ok(packed.arrivals(legs, &[], &[]));
        }
        self.make_room(packed).await?;
        let steps = legs.iter().map(|leg| (leg.steps - leg.taken).min(LEG_STEPS)).max().unwrap_or(1);
        let report: Report = loop {
            let (resident, Placed { compiled, runner, .. }) = self.parts()?;
            packed.upload(&resident.device, legs, &mut runner.chains);
            let job = Job { steps, ..Job::default() };
            let report = runner.iterate(resident, &compiled.kernels, &mut compiled.pace, job).await?;
            if !self.grow(&report).await? {
                break report;
            }
        };
        let chains = &self.parts()?.1.runner.chains;
        let vectors: Vec<_> = chains.proposals.chunks(chains.batches.len()).map(<[_]>::concat).collect();
        Ok(packed.arrivals(legs, &report.chains, &vectors))
    }

    /// Keeps the last round's buffers if they suit.
    async fn make_room(&mut self, packed: &Packed) -> Result<()> {
        let (count, words) = (packed.chains.len(), packed.metrics.len());
        let suits = |chains: &Chains| chains.count == count && chains.metric_buffer.size() >= 4 * words as u64;
        if self.placed.as_ref().is_some_and(|placed| suits(&placed.runner.chains)) {
            return Ok(());
        }
        let (tile, resident) = (self.crowd_tile(), &self.resident);
        self.prepared = self.placed.take().map(|placed| placed.compiled).or(self.prepared.take());
        let chains = Chains::empty(&resident.device, tile, 1, resident.blueprint.model.dimension, count, words).await?;
        if let Some(compiled) = &self.prepared {
            let runner = Runner::new(resident, &compiled.kernels, chains).await?;
            self.placed = self.prepared.take().map(|compiled| Placed { compiled, runner, verdicts: None });
        }
        Ok(())
    }
}

/// The rows of four words that a metric takes.
fn metric_rows(tile: Tile, dimension: usize, chunks: usize) -> usize {
    let padded = dimension.next_multiple_of(tile.slices as usize);
    padded + chunks * 2 * (padded + 1)
}

impl Packed {
    fn of(legs: &[&Leg], tile: Tile, dimension: usize, chunks: usize) -> Self {
        let lanes = tile.chains as usize;
        let groups: usize = legs.iter().map(|leg| leg.chains.len().div_ceil(lanes)).sum();
        let [positions, pushes] = [(); 2].map(|()| vec![0; groups * lanes * dimension]);
        let (firsts, chains, metrics) = (Vec::new(), Vec::new(), vec![0.0; 8 * groups]);
        let mut packed = Self { lanes, firsts, chains, positions, pushes, chunks, metrics };
        for leg in legs {
            let (first, start) = (packed.chains.len(), packed.metrics.len());
            packed.add_chains(leg);
            let key = [0, 16, 32, 48].map(|shift| f32::from((leg.key >> shift) as u16));
            for chain in (first..packed.chains.len()).step_by(lanes) {
                let counts = [start / 4, chain - first, leg.taken as usize, leg.steps as usize].map(|it| it as f32);
                packed.metrics[8 * chain / lanes..][..8].copy_from_slice([key, counts].as_flattened());
            }
            packed.metrics.extend(metric_words(&leg.metric, dimension.next_multiple_of(tile.slices as usize)));
            packed.metrics.resize(start + 4 * metric_rows(tile, dimension, chunks), 0.0);
            packed.metrics.extend(leg.setting.iter().flat_map(|&number| [widen(number), [0.0; 2]]).flatten());
        }
        packed
    }

    fn add_chains(&mut self, leg: &Leg) {
        let (first, dimension) = (self.chains.len(), leg.positions.nrows());
        self.firsts.push(first);
        self.chains.extend(leg.chains.iter().map(|chain| Chain { work_done: 0, ..*chain }));
        self.chains.resize(self.chains.len().next_multiple_of(self.lanes), Chain::default());
        for (words, vector) in [(&mut self.positions, &leg.positions), (&mut self.pushes, &leg.pushes)] {
            for (chain, column) in vector.as_slice().chunks(dimension).enumerate() {
                words_of(first + chain, self.lanes, dimension).zip(column).for_each(|(at, x)| words[at] = x.to_bits());
            }
        }
    }

    fn upload(&self, device: &Device, legs: &[&Leg], chains: &mut Chains) {
        const RETURNED: [Vector; 3] = [Vector::Proposal, Vector::ProposedGradient, Vector::Momentum];
        chains.returned = if legs.iter().all(|leg| leg.is_last()) { &RETURNED[..2] } else { &RETURNED };
        chains.chunks = self.chunks;
        device.write(&chains.metric_buffer, 0, &self.metrics);
        chains.order(device, |chain| self.chains[chain]);
        for (starting, position, push) in
            [(true, Vector::Position, Vector::Gradient), (false, Vector::Proposal, Vector::Momentum)]
        {
            if legs.iter().any(|leg| (leg.taken == 0) == starting) {
                chains.upload(device, position, &self.positions);
                chains.upload(device, push, &self.pushes);
            }
        }
    }

    /// The `vectors` are those that were returned.
    fn arrivals(&self, legs: &[&Leg], chains: &[Chain], vectors: &[Vec<u32>]) -> Vec<Arrival> {
        let arrival = |(leg, &first): (&&Leg, &usize)| {
            let (dimension, count) = leg.positions.shape();
            let vector = |returned: usize| {
                let words = (first..first + count).flat_map(|chain| words_of(chain, self.lanes, dimension));
                DMatrix::from_iterator(dimension, count, words.map(|word| f32::from_bits(vectors[returned][word])))
            };
            let pushes = vector(if leg.is_last() { 1 } else { 2 });
            Arrival { chains: chains[first..first + count].to_vec(), positions: vector(0), pushes }
        };
        legs.iter().zip(&self.firsts).map(arrival).collect()
    }
}
