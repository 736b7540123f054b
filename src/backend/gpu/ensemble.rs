//! The GPU's side of the [`Ensemble`] trait.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use nalgebra::DMatrix;

use super::chains::{Chains, Report};
use super::device::{Device, Options};
use super::kernels::{Blueprint, Kernel, Kernels, too_large};
use super::layout::{Chain, Failure, Job};
use super::pace::Pace;
use super::plan::{Estimate, Shape, Tile};
use super::runner::{Resident, Runner};
use super::{Limits, beyond};
use crate::backend::cpu::Cpu;
use crate::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use crate::error::{Error, Result};
use crate::ir::Model;

/// How much quicker another tile must promise to be, to be worth compiling: as a ratio, and in seconds a step.
const RETILING_GAIN: (f64, f64) = (1.5, 5e-5);

/// The error of a whitened gradient that would not disturb a trajectory, and the share of a steep one that would not.
const MATRICES_TOLERANCE: (f64, f64) = (0.1, 0.003);

/// Chains on a GPU. The kernels' tile depends on how many chains there are, so they are compiled once that is known.
pub struct Gpu {
    pub(super) resident: Resident,
    /// Kernels that wait for chains.
    pub(super) prepared: Option<Compiled>,
    pub(super) placed: Option<Placed>,
}

pub(super) struct Compiled {
    pub kernels: Kernels,
    pub pace: Pace,
    /// The most chains that the tile was weighed for.
    most_chains: usize,
}

pub(super) struct Placed {
    pub compiled: Compiled,
    pub runner: Runner,
    /// The verdicts that the device has yet to apply.
    pub verdicts: Option<Vec<bool>>,
}

impl Gpu {
    /// Puts a model's data on the device.
    pub async fn new(device: &Device, model: &Model, precision: Precision) -> Result<Self> {
        let blueprint = Blueprint::new(model, precision, device.limits())?;
        Ok(Self { resident: Resident::new(device, blueprint).await?, prepared: None, placed: None })
    }

    /// While the flag is set, a trajectory of several submissions is cut short, and its proposals are invalid.
    #[must_use]
    pub fn stopped_by(mut self, stop: Arc<AtomicBool>) -> Self {
        self.resident.stop = stop;
        self
    }

    /// Compiles the kernels for this many chains now. They serve for fewer too, so a fit that grows compiles once.
    pub async fn prepare(&mut self, chains: usize) -> Result<()> {
        self.prepared = Some(self.compiled_for(chains).await?);
        Ok(())
    }

    /// The shape of the workgroups, once chains have been placed.
    pub fn tile(&self) -> Option<Tile> {
        self.placed.as_ref().map(|placed| placed.compiled.kernels.shape.tile)
    }

    /// Whether the chains that are placed take their steps on cooperative matrices.
    pub fn uses_matrices(&self) -> bool {
        self.placed.as_ref().is_some_and(|placed| placed.compiled.kernels.uses_matrices)
    }

    pub(super) fn parts(&mut self) -> Result<(&Resident, &mut Placed)> {
        Ok((&self.resident, self.placed.as_mut().ok_or_else(|| Error::usage("no chains have been placed"))?))
    }

    /// Whether a tile is good enough for this many chains. Fewer chains are never slower.
    fn suits(&self, compiled: &Compiled, chains: usize) -> bool {
        let Resident { device, blueprint, .. } = &self.resident;
        chains <= compiled.most_chains || device.options().tile.is_some() || {
            let estimates = blueprint.estimates(chains, device.adapter().kind);
            let is_close = |&Estimate { shape, seconds, .. }: &Estimate| {
                let best = estimates[0].seconds;
                shape == compiled.kernels.shape && seconds < (RETILING_GAIN.0 * best).max(RETILING_GAIN.1 + best)
            };
            estimates.iter().any(is_close)
        }
    }

    /// Drops the chains, and gives the kernels that there are if they suit this many, or else new ones.
    async fn compiled_for(&mut self, chains: usize) -> Result<Compiled> {
        let old = self.placed.take().map(|placed| placed.compiled).or(self.prepared.take());
        let capacities = old.as_ref().map_or_else(Default::default, |old| old.kernels.capacities);
        if let Some(old) = old.filter(|old| self.suits(old, chains)) {
            return Ok(Compiled { most_chains: old.most_chains.max(chains), ..old });
        }
        let Resident { device, blueprint, layout, .. } = &self.resident;
        let Options { tile, bands, on_matrices, .. } = *device.options();
        let plans = match tile.map(|tile| Shape { tile, banded: bands.is_some(), on_matrices }) {
            Some(shape) => blueprint.plan(shape, capacities).ok_or_else(|| blueprint.too_large())?,
            None => blueprint.choose(chains, device.adapter().kind, capacities)?,
        };
        let kernels = blueprint.compile(&plans, device, layout).await?;
        Ok(Compiled { kernels, pace: self.resident.first_pace(plans.shape.tile), most_chains: chains })
    }

    /// A step of size zero gives the gradients and the log densities.
    async fn stand(&mut self, uses_matrices: bool) -> Result<Report> {
        let placed = self.parts()?.1;
        placed.compiled.kernels.uses_matrices = uses_matrices;
        let count = placed.runner.chains.count;
        let report = self.iterate(&Trajectory { step_sizes: &vec![0.0; count], steps: 1, key: 0 }).await?;
        self.accept(&vec![true; count]);
        Ok(report)
    }

    /// Moves to cooperative matrices if their gradients are close to those in `f32`, where the chains now stand. That
    /// guards against data that `f16` cannot hold, and against a wrong driver.
    async fn try_matrices(&mut self) -> Result<()> {
        let fine = self.read_gradients(|_, _| {}).await?;
        self.stand(true).await?;
        let rough = self.read_gradients(|_, _| {}).await?;
        let (absolute, relative) = MATRICES_TOLERANCE;
        let pairs = fine.column_iter().zip(rough.column_iter()).filter(|(fine, _)| fine.norm().is_finite());
        let are_close: Vec<bool> =
            pairs.map(|(fine, rough)| (rough - fine).norm() <= absolute + relative * fine.norm()).collect();
        if !are_close.contains(&true) || are_close.contains(&false) {
            self.stand(false).await?;
        }
        Ok(())
    }

    async fn read_gradients(&mut self, unwhiten: fn(&Metric, &mut DMatrix<f64>)) -> Result<DMatrix<f64>> {
        let (Resident { device, .. }, placed) = self.parts()?;
        let settle = placed.verdicts.is_some();
        if settle {
            placed.order(device, |_| 0.0);
        }
        let gradients = placed.runner.gradients(device, &placed.compiled.kernels, settle).await?;
        let chains = &placed.runner.chains;
        Ok(chains.columns(&gradients, &chains.all(), unwhiten))
    }

    /// Runs an iteration, and runs it again with more room for as long as chains overflow.
    async fn iterate(&mut self, trajectory: &Trajectory<'_>) -> Result<Report> {
        let key = [trajectory.key as u32, (trajectory.key >> 32) as u32];
        let job = Job { key, steps: trajectory.steps, ..Job::default() };
        loop {
            let (resident, placed) = self.parts()?;
            placed.order(&resident.device, |chain| trajectory.step_sizes[chain]);
            let report =
                placed.runner.iterate(resident, &placed.compiled.kernels, &mut placed.compiled.pace, job).await?;
            if !self.grow(&report).await? {
                let (resident, Placed { runner: Runner { chains, .. }, .. }) = self.parts()?;
                let ends = |failed: &[usize]| chains.columns(&chains.proposals, failed, Metric::unwhiten);
                explain_fatal_failures(&resident.blueprint.model, &report.chains, ends).await?;
                return Ok(report);
            }
        }
    }

    /// Compiles the kernels again with the capacities that chains asked for. Tells whether there was need and room.
    pub(super) async fn grow(&mut self, report: &Report) -> Result<bool> {
        let (resident, placed) = self.parts()?;
        let overflowed = |failure: fn(&Chain) -> u32| {
            report.chains.iter().any(|chain| failure(chain) & Failure::Overflowed as u32 != 0)
        };
        let kernels = &mut placed.compiled.kernels;
        let mut capacities = kernels.capacities;
        if overflowed(|chain| chain.leapfrog_failure) {
            capacities[Kernel::Leapfrog as usize].grow(&report.needs);
        }
        if overflowed(|chain| chain.energy_failure) {
            capacities[Kernel::Energy as usize].grow(&report.needs);
        }
        let wanted = (capacities != kernels.capacities).then_some(capacities);
        let plans = wanted.and_then(|capacities| resident.blueprint.plan(kernels.shape, capacities));
        let room = resident.device.limits().binding_words() / placed.runner.chains.bands;
        let Some(plans) = plans.filter(|plans| plans.scratch_words <= room) else { return Ok(false) };
        *kernels = resident.blueprint.compile(&plans, &resident.device, &resident.layout).await?;
        placed.runner.bind(resident, kernels).await?;
        Ok(true)
    }
}

impl Placed {
    /// Hands the device each chain's step size, and the verdicts that are waiting.
    fn order(&mut self, device: &Device, step_size: impl Fn(usize) -> f64) {
        let verdicts = self.verdicts.take();
        self.runner.chains.order(device, |chain| Chain {
            step_size: step_size(chain) as f32,
            accepted: verdicts.as_ref().is_some_and(|verdicts| verdicts[chain]).into(),
            ..Chain::default()
        });
    }
}

impl Ensemble for Gpu {
    async fn place(&mut self, metric: &Metric, positions: &DMatrix<f64>) -> Result<Vec<f64>> {
        let compiled = self.compiled_for(positions.ncols()).await?;
        let (Resident { device, blueprint, .. }, kernels) = (&self.resident, &compiled.kernels);
        let bands = blueprint.bands(kernels, positions.ncols(), device.adapter().kind, device.options().bands);
        let chains = Chains::new(device, kernels.shape.tile, bands, metric, positions).await?;
        let (runner, has_matrices) = (Runner::new(&self.resident, kernels, chains).await?, kernels.has_matrices());
        self.placed = Some(Placed { compiled, runner, verdicts: None });

        let report = self.stand(false).await?;
        if has_matrices {
            self.try_matrices().await?;
        }
        check_placed(&report.chains, self.resident.device.limits())
    }

    async fn propose(&mut self, trajectory: &Trajectory<'_>) -> Result<Vec<Proposal>> {
        Ok(self.iterate(trajectory).await?.chains.iter().map(proposal).collect())
    }

    async fn proposed_positions(&mut self, chains: &[usize]) -> Result<DMatrix<f64>> {
        let held = &self.parts()?.1.runner.chains;
        Ok(held.columns(&held.proposals, chains, Metric::unwhiten))
    }

    fn accept(&mut self, accepted: &[bool]) {
        if let Some(placed) = &mut self.placed {
            placed.runner.chains.accept(accepted);
            placed.verdicts = Some(accepted.to_vec());
        }
    }

    async fn positions(&mut self) -> Result<DMatrix<f64>> {
        let chains = &self.parts()?.1.runner.chains;
        Ok(chains.columns(&chains.positions, &chains.all(), Metric::unwhiten))
    }

    async fn gradients(&mut self) -> Result<DMatrix<f64>> {
        self.read_gradients(Metric::unwhiten_gradient).await
    }
}

/// A kernel knows only that a fatal check failed. The CPU, at the same place, gives the message; if it finds none,
/// the failure came from rounding or from an earlier rejection, and the proposal is merely invalid.
pub(super) async fn explain_fatal_failures(
    model: &Model,
    chains: &[Chain],
    ends: impl FnOnce(&[usize]) -> DMatrix<f64>,
) -> Result<()> {
    let failed: Vec<_> = (0..chains.len()).filter(|&chain| chains[chain].has(Failure::Fatal)).collect();
    if !failed.is_empty() {
        Cpu::new(model).place(&Metric::identity(model.dimension), &ends(&failed)).await?;
    }
    Ok(())
}

/// The log densities of chains that have just been placed, unless every one of them met one of a kernel's limits.
pub(super) fn check_placed(chains: &[Chain], limits: Limits) -> Result<Vec<f64>> {
    let all_have = |failure| !chains.is_empty() && chains.iter().all(|chain| chain.has(failure));
    if all_have(Failure::Overflowed) {
        return Err(too_large(limits));
    } else if all_have(Failure::RanAway) {
        return Err(beyond("a loop of this model makes more turns than a GPU kernel is allowed"));
    }
    Ok(chains.iter().map(|chain| proposal(chain).log_density).collect())
}

/// A chain that met one of a kernel's limits counts as a divergence, so that the diagnostics tell of it.
pub(super) fn proposal(chain: &Chain) -> Proposal {
    let is_limited = chain.has(Failure::Overflowed) || chain.has(Failure::RanAway);
    let arrived = chain.leapfrog_failure == 0 && !is_limited && chain.kinetic_change.is_finite();
    let log_density = f64::from(chain.log_density[0]) + f64::from(chain.log_density[1]);
    let is_valid = arrived && chain.energy_failure == 0 && log_density.is_finite();
    Proposal {
        log_density: if is_valid { log_density } else { f64::NEG_INFINITY },
        kinetic_change: if arrived { chain.kinetic_change.into() } else { f64::INFINITY },
    }
}
