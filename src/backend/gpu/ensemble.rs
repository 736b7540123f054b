//! The GPU's side of the [`Ensemble`] trait.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use nalgebra::DMatrix;

use super::chains::{Chains, Report};
use super::device::Device;
use super::kernels::{Blueprint, Kernel, Kernels, too_large};
use super::layout::{Chain, Failure, Job};
use super::pace::Pace;
use super::plan::Tile;
use super::runner::{Resident, Runner};
use super::{Limits, beyond};
use crate::backend::cpu::Cpu;
use crate::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use crate::error::{Error, Result};
use crate::ir::Model;

/// How much quicker another tile must promise to be, to be worth compiling: as a ratio, and in seconds a step.
const RETILING_GAIN: (f64, f64) = (1.5, 5e-5);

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
        self.placed.as_ref().map(|placed| placed.compiled.kernels.tile)
    }

    pub(super) fn parts(&mut self) -> Result<(&Resident, &mut Placed)> {
        Ok((&self.resident, self.placed.as_mut().ok_or_else(|| Error::usage("no chains have been placed"))?))
    }

    /// Whether a tile is good enough for this many chains. Fewer chains are never slower.
    fn suits(&self, compiled: &Compiled, chains: usize) -> bool {
        let Resident { device, blueprint, .. } = &self.resident;
        chains <= compiled.most_chains || device.options().tile.is_some() || {
            let tiles = blueprint.paths.tiles(chains, device.adapter().kind, device.limits());
            let is_close = |seconds: f64| seconds < (RETILING_GAIN.0 * tiles[0].1).max(RETILING_GAIN.1 + tiles[0].1);
            tiles.iter().any(|&(tile, seconds)| tile == compiled.kernels.tile && is_close(seconds))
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
        let plans = match device.options().tile {
            Some(tile) => blueprint.plan(tile, capacities).ok_or_else(|| blueprint.too_large())?,
            None => blueprint.choose(chains, device.adapter().kind, capacities)?,
        };
        let kernels = blueprint.compile(&plans, device, layout).await?;
        Ok(Compiled { kernels, pace: self.resident.first_pace(plans.tile), most_chains: chains })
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
        let Some(plans) = wanted.and_then(|capacities| resident.blueprint.plan(kernels.tile, capacities)) else {
            return Ok(false);
        };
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
    /// A step of size zero gives the gradients and the log densities.
    async fn place(&mut self, metric: &Metric, positions: &DMatrix<f64>) -> Result<Vec<f64>> {
        let count = positions.ncols();
        let compiled = self.compiled_for(count).await?;
        let chains = Chains::new(&self.resident.device, compiled.kernels.tile, metric, positions).await?;
        let runner = Runner::new(&self.resident, &compiled.kernels, chains).await?;
        self.placed = Some(Placed { compiled, runner, verdicts: None });

        let report = self.iterate(&Trajectory { step_sizes: &vec![0.0; count], steps: 1, key: 0 }).await?;
        self.accept(&vec![true; count]);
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
        let (Resident { device, .. }, placed) = self.parts()?;
        let settle = placed.verdicts.is_some();
        if settle {
            placed.order(device, |_| 0.0);
        }
        let gradients = placed.runner.gradients(device, &placed.compiled.kernels, settle).await?;
        let chains = &placed.runner.chains;
        Ok(chains.columns(&gradients, &chains.all(), Metric::unwhiten_gradient))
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
