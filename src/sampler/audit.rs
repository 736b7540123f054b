//! Checking a GPU's arithmetic against the CPU's, and climbing to a higher precision when it falls short.
//!
//! HMC stays exact with a rough gradient, but not with a rough energy, nor if the device finds a point invalid that is
//! not. A gradient can still be too rough for the chains to move.

use nalgebra::DMatrix;
use rand::RngExt;

use super::chains::{Chains, energy_error, percentile, spread};
use super::fit::{Fit, Stop};
use crate::backend::cpu::Cpu;
use crate::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use crate::diagnostics::mean_and_variance;
use crate::error::Result;
use crate::machine::LANES;

/// Their starts and their ends fill one block of the CPU.
const AUDITED: usize = LANES / 2;
/// The error of a change in log density that would move the Metropolis test.
const ENERGY_TOLERANCE: f64 = 0.02;
/// The error of a whitened gradient that would spoil trajectories, and the share of a steep one that would not.
const GRADIENT_TOLERANCE: (f64, f64) = (0.5, 0.03);
/// A proposal with a greater energy error is rejected at any precision.
const HOPELESS: f64 = 10.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Audit {
    Passed,
    /// The chains are where they were, at a higher precision.
    Climbed,
    /// There is no higher precision. It holds a clause that says what is wrong.
    Failed(String),
}

/// The least precision that might do, and a clause that says what is wrong with this one.
type Shortfall = (Precision, String);

/// The share of a log density that may be rounding.
pub fn rounding(precision: Precision) -> f64 {
    match precision {
        Precision::Single => 1e-6,
        Precision::WideEnergy | Precision::Wide => 1e-12,
        Precision::Double => 1e-14,
    }
}

pub async fn audit_all(fit: &mut Fit<'_>, chains: &mut Chains, step_size: f64, steps: u32) -> Result<Audit, Stop> {
    audit(fit, chains, &(0..chains.count()).collect::<Vec<_>>(), step_size, steps).await
}

/// Looks at one trajectory from some of the `candidates`, and moves no chain.
pub async fn audit(
    fit: &mut Fit<'_>,
    chains: &mut Chains,
    candidates: &[usize],
    step_size: f64,
    steps: u32,
) -> Result<Audit, Stop> {
    while chains.hardware.precision != Precision::Double {
        fit.check_cancel()?;
        let trajectory = Trajectory { step_sizes: &vec![step_size; chains.count()], steps, key: fit.random.random() };
        fit.spent.gradients += chains.count() as u64 * u64::from(steps);
        match inspect(fit, chains, candidates, &trajectory).await {
            Ok(None) => break,
            Ok(Some((least, clause))) if climb(fit, chains, least, &clause).await? => return Ok(Audit::Climbed),
            Ok(Some((_, clause))) => return Ok(Audit::Failed(clause)),
            Err(error) => chains.recover(fit, error).await?,
        }
    }
    Ok(Audit::Passed)
}

/// Moves the chains to a higher precision, and tells whether there was one.
pub async fn climb(fit: &mut Fit<'_>, chains: &mut Chains, least: Precision, clause: &str) -> Result<bool> {
    let from = chains.hardware.precision.name();
    if !chains.hardware.climb(fit.model, least).await? {
        return Ok(false);
    }
    let to = match chains.hardware.precision {
        Precision::Double => "the CPU",
        precision => precision.name(),
    };
    fit.notice(format!("The GPU was not precise enough in {from}: {clause}. The run moved to {to}."));
    chains.place(fit).await?;
    Ok(true)
}

async fn inspect(
    fit: &mut Fit<'_>,
    chains: &mut Chains,
    candidates: &[usize],
    trajectory: &Trajectory<'_>,
) -> Result<Option<Shortfall>> {
    let device = &mut chains.hardware.ensemble;
    let gradients = device.gradients().await?;
    let proposals = device.propose(trajectory).await?;
    let invalid = |chain: usize| energy_error(chains.log_densities[chain], proposals[chain]) == f64::INFINITY;
    let audited = choose(candidates, invalid);
    let (starts, ends) = (chains.positions.select_columns(&audited), device.proposed_positions(&audited).await?);
    device.accept(&vec![false; proposals.len()]);

    let mut cpu = Cpu::new(fit.model);
    // An end that the device found invalid may be anywhere, even where the program fails for good.
    let valid_end = |at: usize| if invalid(audited[at]) { starts.column(at) } else { ends.column(at) };
    let points: Vec<_> = starts.column_iter().chain((0..audited.len()).map(valid_end)).collect();
    let exact = cpu.place(&chains.metric, &DMatrix::from_columns(&points)).await?;
    let exact_gradients = cpu.gradients().await?.columns(0, audited.len()).into_owned();
    if let Some(shortfall) = compare_gradients(chains, gradients.select_columns(&audited), exact_gradients) {
        return Ok(Some(shortfall));
    }
    if let Some(shortfall) = compare_energies(chains, &audited, &proposals, &exact) {
        return Ok(Some(shortfall));
    }
    let suspects: Vec<usize> = audited.iter().copied().filter(|&chain| invalid(chain)).cycle().take(LANES).collect();
    if suspects.is_empty() { Ok(None) } else { compare_validity(chains, &mut cpu, &suspects, trajectory).await }
}

/// Up to half are chains whose proposal was invalid.
fn choose(candidates: &[usize], invalid: impl Fn(usize) -> bool) -> Vec<usize> {
    let (failed, others): (Vec<usize>, Vec<usize>) = candidates.iter().partition(|&&chain| invalid(chain));
    let mut chosen: Vec<usize> = spread(failed.len(), AUDITED / 2).map(|at| failed[at]).collect();
    chosen.extend(spread(others.len(), AUDITED - chosen.len()).map(|at| others[at]));
    chosen
}

fn compare_gradients(chains: &Chains, rough: DMatrix<f64>, mut exact: DMatrix<f64>) -> Option<Shortfall> {
    let mut errors = rough - &exact;
    chains.metric.whiten_gradient(&mut errors);
    chains.metric.whiten_gradient(&mut exact);
    let (absolute, relative) = GRADIENT_TOLERANCE;
    let pairs = errors.column_iter().zip(exact.column_iter());
    let excess = percentile(pairs.map(|(error, exact)| error.norm() / (absolute + relative * exact.norm())), 0.5);
    (excess > 1.0).then(|| (Precision::Wide, "its gradient is too rough to steer by".to_owned()))
}

/// `exact` holds the log densities of the audited chains' starts, and then of their ends.
///
/// The errors of different chains are compared as well as those along a trajectory, which are small if it is short.
fn compare_energies(chains: &Chains, audited: &[usize], proposals: &[Proposal], exact: &[f64]) -> Option<Shortfall> {
    let mut errors = Vec::new();
    for (at, &chain) in audited.iter().enumerate() {
        let (start, proposal) = (chains.log_densities[chain], proposals[chain]);
        let exact_end = Proposal { log_density: exact[audited.len() + at], ..proposal };
        errors.push(start - exact[at]);
        let [rough, fine] = [energy_error(start, proposal), energy_error(exact[at], exact_end)];
        if rough.is_finite() && rough.min(fine) < HOPELESS {
            errors.push(proposal.log_density - exact_end.log_density);
        }
    }
    if !errors.iter().all(|error| error.is_finite()) {
        return Some((Precision::WideEnergy, "it disagrees with the CPU about which points are valid".to_owned()));
    }
    let error = (2.0 * mean_and_variance(&errors).1).sqrt();
    let size = if error < 1e3 { format!("{error:.2}") } else { format!("{error:.0e}") };
    (error > ENERGY_TOLERANCE).then(|| (Precision::WideEnergy, format!("its energies are off by about {size}")))
}

/// Runs the same trajectories on both devices, from chains whose proposals were invalid, and puts the chains back.
async fn compare_validity(
    chains: &mut Chains,
    cpu: &mut Cpu,
    suspects: &[usize],
    trajectory: &Trajectory<'_>,
) -> Result<Option<Shortfall>> {
    let starts = chains.positions.select_columns(suspects);
    let replay = Trajectory { step_sizes: &vec![trajectory.step_sizes[0]; suspects.len()], ..*trajectory };
    let device = &mut chains.hardware.ensemble;
    let exact = energy_errors(cpu, &chains.metric, &starts, &replay).await?;
    let rough = energy_errors(device, &chains.metric, &starts, &replay).await?;
    chains.log_densities = device.place(&chains.metric, &chains.positions).await?;
    // One alone may be a trajectory that rounding carried just over a true edge.
    let cut_off = rough.iter().zip(exact).filter(|&(&rough, exact)| rough == f64::INFINITY && exact < HOPELESS).count();
    Ok((cut_off > 1).then(|| (Precision::WideEnergy, "it fails at points where the CPU does not".to_owned())))
}

async fn energy_errors(
    ensemble: &mut impl Ensemble,
    metric: &Metric,
    starts: &DMatrix<f64>,
    trajectory: &Trajectory<'_>,
) -> Result<Vec<f64>> {
    let log_densities = ensemble.place(metric, starts).await?;
    let proposals = ensemble.propose(trajectory).await?;
    Ok(log_densities.into_iter().zip(proposals).map(|(start, proposal)| energy_error(start, proposal)).collect())
}
