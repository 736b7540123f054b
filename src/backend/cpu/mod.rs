//! Trajectories in `f64`, on blocks of chains, over all cores.
//!
//! A chain's block and lane follow from its number alone, so no result depends on the number of threads.

mod crew;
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

use self::crew::Orders;
use self::leapfrog::{Block, Geometry, Integrator, Points, copy_lanes};
use self::pool::Pool;
pub use self::runner::{Evaluation, Evaluator, Generated, Runner};
use super::{Ensemble, Metric, Proposal, Trajectory};
use crate::error::Result;
use crate::ir::Model;
use crate::machine::{LANES, LaneSet, Lanes, first_lanes};

/// The rows of lanes that repay handing their copying to another thread.
const SHARED_ROWS: usize = 256;

/// An [`Ensemble`] on the CPU. It wastes no work when the number of chains is a multiple of [`LANES`].
pub struct Cpu {
    workers: Workers,
    geometry: Geometry,
    blocks: Vec<Block>,
    stop: Arc<AtomicBool>,
}

struct Workers {
    dimension: usize,
    gradient: Orders,
    value_and_gradient: Orders,
    integrators: Pool<Integrator>,
}

impl Cpu {
    pub fn new(model: &Model) -> Self {
        let [gradient, value_and_gradient] =
            [&model.gradient, &model.value_and_gradient].map(|program| Orders::new(program, model.dimension));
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

    /// Some of every block's rows, with one chain in each column.
    fn columns(&self, rows: fn(&Block) -> &[Lanes]) -> DMatrix<f64> {
        let (dimension, chains) = (self.workers.dimension, self.blocks.iter().map(|block| block.count).sum());
        let mut columns = DMatrix::zeros(dimension, chains);
        let blocks = columns.as_mut_slice().par_chunks_mut((dimension * LANES).max(1)).zip(&self.blocks);
        blocks.with_min_len(SHARED_ROWS / dimension.max(1) + 1).for_each(|(columns, block)| {
            // A cache line of each column is filled at a time.
            for (first, rows) in (0..).step_by(8).zip(rows(block).chunks(8)) {
                for (lane, column) in columns.chunks_exact_mut(dimension).enumerate() {
                    column[first..].iter_mut().zip(rows).for_each(|(value, row)| *value = row.0[lane]);
                }
            }
        });
        columns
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
        Ok(self.columns(|block| &block.proposed.positions).select_columns(chains))
    }

    fn accept(&mut self, accepted: &[bool]) {
        let blocks = self.blocks.par_iter_mut().zip(accepted.par_chunks(LANES));
        blocks.with_min_len(SHARED_ROWS / self.workers.dimension.max(1) + 1).for_each(|(block, accepted)| {
            let lanes = accepted.iter().rev().fold(0, |lanes, &accepted| lanes << 1 | LaneSet::from(accepted));
            copy_lanes(&mut block.current.positions, &block.proposed.positions, lanes);
            copy_lanes(&mut block.current.gradients, &block.proposed.gradients, lanes);
        });
    }

    async fn positions(&mut self) -> Result<DMatrix<f64>> {
        Ok(self.columns(|block| &block.current.positions))
    }

    async fn gradients(&mut self) -> Result<DMatrix<f64>> {
        Ok(self.columns(|block| &block.current.gradients))
    }
}
