//! Trajectories in `f64`, on blocks of chains, over all cores.
//!
//! A chain's block and lane follow from its number alone, so no result depends on the number of threads.

mod leapfrog;
mod pool;
mod runner;
mod stretch;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use nalgebra::DMatrix;
use rayon::prelude::*;

use self::leapfrog::{Block, Geometry, Integrator, Points, copy_lanes};
use self::pool::Pool;
pub use self::runner::{Evaluation, Evaluator, Generated, Runner};
use super::{Ensemble, Metric, Proposal, Trajectory};
use crate::error::Result;
use crate::ir::Model;
use crate::machine::{Code, LANES, LaneSet, Lanes, first_lanes};

/// An [`Ensemble`] on the CPU. It wastes no work when the number of chains is a multiple of [`LANES`].
pub struct Cpu {
    workers: Workers,
    geometry: Geometry,
    blocks: Vec<Block>,
    stop: Arc<AtomicBool>,
}

struct Workers {
    dimension: usize,
    gradient: Arc<Code>,
    value_and_gradient: Arc<Code>,
    integrators: Pool<Integrator>,
}

impl Cpu {
    pub fn new(model: &Model) -> Self {
        let [gradient, value_and_gradient] =
            [&model.gradient, &model.value_and_gradient].map(|program| Arc::new(Code::for_block(program)));
        let integrators = Pool::new(gradient.fixed_bytes().saturating_add(value_and_gradient.fixed_bytes()));
        Self {
            workers: Workers { dimension: model.dimension, gradient, value_and_gradient, integrators },
            geometry: Geometry::new(&Metric::identity(model.dimension)),
            blocks: Vec::new(),
            stop: Arc::default(),
        }
    }

    /// While the flag is set, trajectories are cut short and their proposals are invalid.
    #[must_use]
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    fn columns(&self, chains: &[usize], rows: impl Fn(&Block) -> &[Lanes]) -> DMatrix<f64> {
        let values = chains
            .iter()
            .flat_map(|&chain| rows(&self.blocks[chain / LANES]).iter().map(move |row| row.0[chain % LANES]));
        let mut columns = Vec::with_capacity(self.workers.dimension * chains.len());
        values.for_each(|value| columns.push(value));
        DMatrix::from_vec(self.workers.dimension, chains.len(), columns)
    }

    fn all_chains(&self) -> Vec<usize> {
        self.blocks.iter().flat_map(|block| block.first..block.first + block.count).collect()
    }
}

impl Workers {
    /// Works on each block, and joins what that gives for each chain.
    fn each<T: Send>(
        &self,
        blocks: &mut [Block],
        work: impl Fn(&mut Integrator, &mut Block) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let make = || Integrator::new(&self.gradient, &self.value_and_gradient, self.dimension);
        Ok(self.integrators.map(blocks.par_iter_mut(), make, work)?.into_iter().flatten().collect())
    }
}

impl Ensemble for Cpu {
    async fn place(&mut self, metric: &Metric, positions: &DMatrix<f64>) -> Result<Vec<f64>> {
        let (dimension, chains) = positions.shape();
        let empty = Points { positions: vec![Lanes::ZERO; dimension], gradients: vec![Lanes::ZERO; dimension] };
        let block =
            |first| Block { first, count: LANES.min(chains - first), current: empty.clone(), proposed: empty.clone() };
        self.blocks = (0..chains).step_by(LANES).map(block).collect();
        self.geometry = Geometry::new(metric);
        self.workers.each(&mut self.blocks, |integrator, block| {
            for (coordinate, row) in block.current.positions.iter_mut().enumerate() {
                row.0 = std::array::from_fn(|lane| positions[(coordinate, block.first + lane % block.count)]);
            }
            Ok(integrator.evaluate(&mut block.current, first_lanes(block.count))?.0[..block.count].to_vec())
        })
    }

    async fn propose(&mut self, trajectory: &Trajectory<'_>) -> Result<Vec<Proposal>> {
        let Self { workers, geometry, blocks, stop } = self;
        workers.each(blocks, |integrator, block| integrator.propose(block, geometry, trajectory, stop))
    }

    async fn proposed_positions(&mut self, chains: &[usize]) -> Result<DMatrix<f64>> {
        Ok(self.columns(chains, |block| &block.proposed.positions))
    }

    fn accept(&mut self, accepted: &[bool]) {
        for (block, accepted) in self.blocks.iter_mut().zip(accepted.chunks(LANES)) {
            let lanes = accepted.iter().rev().fold(0, |lanes, &accepted| lanes << 1 | LaneSet::from(accepted));
            copy_lanes(&mut block.current.positions, &block.proposed.positions, lanes);
            copy_lanes(&mut block.current.gradients, &block.proposed.gradients, lanes);
        }
    }

    async fn positions(&mut self) -> Result<DMatrix<f64>> {
        Ok(self.columns(&self.all_chains(), |block| &block.current.positions))
    }

    async fn gradients(&mut self) -> Result<DMatrix<f64>> {
        Ok(self.columns(&self.all_chains(), |block| &block.current.gradients))
    }
}
