//! Gradients per second at several numbers of chains, and the points at which they are timed.

use nalgebra::DMatrix;
use web_time::{Duration, Instant};

use super::Benchmark;
use crate::api::{Fit, Model, Result};
use crate::backend::cpu::Cpu;
use crate::backend::random::normal;
use crate::backend::{Ensemble, Metric};
use crate::error;
use crate::machine::LANES;
use crate::sampler::step_seconds;

/// How long a timed trajectory is, if there is the time.
const TRAJECTORY: Duration = Duration::from_millis(250);
/// Timing one number of chains takes up to this many trajectories, or steps if a step is longer.
const TRAJECTORIES: u32 = 5;
/// The most numbers in one position of every chain: 256 MiB.
const MOST_NUMBERS: usize = 1 << 25;
/// Without draws, points are sought around the origin with each of these spreads.
const SPREADS: [f64; 3] = [0.1, 1.0, 2.0];

/// A device's speed with some number of chains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub chains: usize,
    /// The leapfrog steps of all chains together. It is absent if so many chains would take too long to time, or too
    /// much memory, or if they were not all valid.
    pub gradients_per_second: Option<f64>,
}

/// Some valid positions, one in each column, and a diagonal metric that suits them.
pub struct Points {
    pub positions: DMatrix<f64>,
    pub metric: Metric,
}

impl Points {
    /// A fit's last draws or, if it was stopped before it had any, valid points near the origin.
    pub async fn of(model: &Model, fit: &Fit) -> Result<Self> {
        let (draws, mut metric) = (&fit.run().draws, Metric::identity(model.dimension()));
        if draws.ncols() >= LANES {
            let positions = draws.columns(draws.ncols() - LANES, LANES).into_owned();
            metric.centre = positions.column_mean().iter().copied().collect();
            let scale = |variance: &f64| if variance.is_normal() { variance.sqrt() } else { 1.0 };
            metric.scale = positions.column_variance().iter().map(scale).collect();
            return Ok(Self { positions, metric });
        }
        let coordinate = |row, point| SPREADS[point % SPREADS.len()] * normal(0, point as u32, row as u32);
        let tried = DMatrix::from_fn(model.dimension(), LANES, coordinate);
        let densities =
            Cpu::new(model.compiled()).place(&metric, &tried).await.map_err(|cause| model.program().error(cause))?;
        let valid: Vec<usize> = (0..LANES).filter(|&point| densities[point].is_finite()).collect();
        Ok(Self { positions: tried.select_columns(&valid), metric })
    }

    fn repeated(&self, chains: usize) -> DMatrix<f64> {
        self.positions.select_columns(&(0..self.positions.ncols()).cycle().take(chains).collect::<Vec<_>>())
    }
}

impl<W: FnMut(&str)> Benchmark<'_, W> {
    /// Each number of chains gets an ensemble of its own, since a GPU's kernels are shaped for it.
    pub(super) async fn rates<E: Ensemble>(
        &mut self,
        points: &Points,
        device: &str,
        make: impl AsyncFn() -> error::Result<E>,
    ) -> Result<Vec<Rate>> {
        let mut counts = self.options.chains.clone();
        counts.sort_unstable();
        counts.dedup();
        let (started, limit) = (Instant::now(), self.options.limit() / 2);
        let length = TRAJECTORY.min(limit / (2 * TRAJECTORIES * counts.len().max(1) as u32));
        let mut rates: Vec<Rate> = Vec::new();
        for chains in counts {
            // More chains are no slower for each.
            let last = rates.iter().rev().find_map(|rate| rate.gradients_per_second);
            let foreseen =
                last.map(|last| started.elapsed().as_secs_f64() + (TRAJECTORIES as usize * chains) as f64 / last);
            let is_affordable = foreseen.is_none_or(|seconds| seconds < limit.as_secs_f64())
                && chains.saturating_mul(self.model.dimension()) <= MOST_NUMBERS;
            let mut seconds = None;
            if is_affordable && !points.positions.is_empty() && !self.options.fit.cancel.is_cancelled() {
                (self.watch)(&format!("Timing {chains} chains on the {device}"));
                let timed = step_seconds(&mut make().await?, &points.metric, &points.repeated(chains), length).await;
                seconds = timed.map_err(|cause| self.model.program().error(cause))?;
            }
            rates.push(Rate { chains, gradients_per_second: seconds.map(|seconds| chains as f64 / seconds) });
        }
        Ok(rates)
    }
}
