//! The chains' state, and one iteration of them all with its Metropolis test.

use nalgebra::DMatrix;
use rand::RngExt;

use super::device::Hardware;
use super::fit::{Fit, Stop};
use crate::backend::{Ensemble, Metric, Proposal, Trajectory};
use crate::error::{Error, Result};

/// An energy error that shows that the integrator broke down. It is Stan's.
const DIVERGENT: f64 = 1000.0;
/// An energy error that no step size fit for the place would give.
const VIOLENT: f64 = 10.0;

/// Chains on a device, with a copy on the host from which they resume if the device is lost.
pub struct Chains {
    pub hardware: Hardware,
    pub metric: Metric,
    /// One chain in each column.
    pub positions: DMatrix<f64>,
    pub log_densities: Vec<f64>,
}

/// What became of one chain's proposal.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// Infinite if the proposal was not valid.
    pub energy_error: f64,
    pub accepted: bool,
    /// Whether a sound trajectory ended outside the support. A smaller step would not have helped.
    pub outside: bool,
}

impl Move {
    /// The `noise` is the share of the log density that may be rounding, and is forgiven.
    fn judged(start: f64, proposal: Proposal, noise: f64, dimension: usize, uniform: f64) -> Self {
        let forgiven = if start.is_finite() { noise * start.abs() } else { 0.0 };
        let energy_error = energy_error(start, proposal) - forgiven;
        let sound = proposal.kinetic_change.abs() < VIOLENT * (2.0 + (dimension as f64).sqrt());
        let outside = sound && proposal.log_density == f64::NEG_INFINITY;
        Self { energy_error, accepted: uniform < (-energy_error).exp(), outside }
    }

    pub fn acceptance(&self) -> f64 {
        (-self.energy_error).exp().min(1.0)
    }

    pub fn is_violent(&self) -> bool {
        self.energy_error > VIOLENT && !self.outside
    }

    pub fn is_divergent(&self) -> bool {
        self.energy_error > DIVERGENT && !self.outside
    }

    /// Adds to a count of rejections in a row. A proposal outside the support says nothing either way.
    pub fn extend(&self, streak: &mut u32) {
        *streak = if self.accepted { 0 } else { *streak + u32::from(!self.outside) };
    }
}

pub fn energy_error(start: f64, proposal: Proposal) -> f64 {
    let error = (start - proposal.log_density) + proposal.kinetic_change;
    if error.is_nan() { f64::INFINITY } else { error }
}

/// The rejections in a row that mark a chain as stuck, where chains accept this often on the whole.
pub fn stuck_streak(acceptance: f64) -> u32 {
    (1e-5f64.ln() / (1.0 - acceptance.clamp(0.3, 0.9)).ln()).ceil().max(8.0) as u32
}

impl Chains {
    pub fn new(hardware: Hardware, dimension: usize) -> Self {
        let (metric, positions) = (Metric::identity(dimension), DMatrix::zeros(dimension, 0));
        Self { hardware, metric, positions, log_densities: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.positions.ncols()
    }

    /// Puts the host's copy of the metric and the positions on the device.
    pub async fn place(&mut self, fit: &mut Fit<'_>) -> Result<()> {
        fit.spent.gradients += self.count() as u64;
        self.log_densities = loop {
            match self.hardware.ensemble.place(&self.metric, &self.positions).await {
                Ok(log_densities) => break log_densities,
                Err(error) => fit.notice(self.hardware.replace(fit.model, error).await?),
            }
        };
        Ok(())
    }

    /// Replaces the chains by copies of some of them.
    pub async fn rearrange(&mut self, fit: &mut Fit<'_>, sources: &[usize]) -> Result<()> {
        self.positions = self.positions.select_columns(sources);
        self.place(fit).await
    }

    /// Carries on after a device's error, from the last positions read, or gives the error back.
    pub async fn recover(&mut self, fit: &mut Fit<'_>, error: Error) -> Result<()> {
        fit.notice(self.hardware.replace(fit.model, error).await?);
        self.place(fit).await
    }

    pub async fn gradients(&mut self, fit: &mut Fit<'_>) -> Result<DMatrix<f64>> {
        loop {
            match self.hardware.ensemble.gradients().await {
                Ok(gradients) => return Ok(gradients),
                Err(error) => self.recover(fit, error).await?,
            }
        }
    }

    /// An exact HMC transition of every chain.
    pub async fn iterate(&mut self, fit: &mut Fit<'_>, step_size: f64, steps: u32) -> Result<Vec<Move>, Stop> {
        self.iterate_loosely(fit, &vec![step_size; self.count()], steps, 0.0).await
    }

    /// A transition that forgives an energy error of `noise` times the log density.
    pub async fn iterate_loosely(
        &mut self,
        fit: &mut Fit<'_>,
        step_sizes: &[f64],
        steps: u32,
        noise: f64,
    ) -> Result<Vec<Move>, Stop> {
        let (positions, dimension) = (self.positions.as_slice(), self.positions.nrows());
        let state = |chain: usize| (self.log_densities[chain], &positions[chain * dimension..]);
        fit.warmup.record(fit.spent.iterations, self.count(), state);
        if self.hardware.reconsider(fit, step_sizes.len(), steps).await {
            fit.notice("The fit was taking long on the CPU, so its chains moved to the GPU.".to_owned());
            self.place(fit).await?;
        }
        loop {
            fit.check_cancel()?;
            let trajectory = Trajectory { step_sizes, steps, key: fit.random.random() };
            match self.transition(fit, &trajectory, noise).await {
                Ok(moves) => {
                    // Cancelling cuts trajectories short.
                    fit.check_cancel()?;
                    fit.spent.iterations += 1;
                    fit.spent.gradients += self.count() as u64 * u64::from(steps);
                    return Ok(moves);
                }
                Err(error) => self.recover(fit, error).await?,
            }
        }
    }

    /// The host's copy changes only if all of it succeeds.
    async fn transition(&mut self, fit: &mut Fit<'_>, trajectory: &Trajectory<'_>, noise: f64) -> Result<Vec<Move>> {
        let ensemble = &mut self.hardware.ensemble;
        let proposals = ensemble.propose(trajectory).await?;
        let judge =
            |(&start, &proposal)| Move::judged(start, proposal, noise, fit.model.dimension, fit.random.random());
        let moves: Vec<Move> = self.log_densities.iter().zip(&proposals).map(judge).collect();
        let accepted: Vec<bool> = moves.iter().map(|judged| judged.accepted).collect();
        ensemble.accept(&accepted);
        self.positions = ensemble.positions().await?;
        for ((log_density, proposal), accepted) in self.log_densities.iter_mut().zip(&proposals).zip(accepted) {
            if accepted {
                *log_density = proposal.log_density;
            }
        }
        Ok(moves)
    }
}

/// The value that this share of the values lie at or below. There is at least one.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = (share * (values.len() - 1) as f64).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// At most `wanted` of the numbers below `count`, evenly spread.
pub fn spread(count: usize, wanted: usize) -> impl Iterator<Item = usize> {
    let wanted = wanted.min(count);
    (0..wanted).map(move |choice| choice * count / wanted)
}
