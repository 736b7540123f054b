//! The default sampler: its phases in order, and what it tries when the draws fail their checks.

use super::adapt::Adaptation;
use super::audit::Audit;
use super::chains::Chains;
use super::collect::{Kept, collect};
use super::device::ONLY_ON_CPU;
use super::fit::{Fit, Outcome, Stop};
use super::search::{MOST_ITERATIONS, search};
use super::seed::seed;
use super::start::start;
use super::stopping::{Limits, Stopping};
use super::tuning::{DEFAULT_ACCEPTANCE, Tuning};
use super::{Device, Sampler, budget, nuts, twin};
use crate::diagnostics::{Cause, Problem};

/// The draws for each effective draw past which a first attempt is better spent on more warm-up.
const POOR_MIXING: f64 = 40.0;
/// The iterations that are discarded after the step size changes.
const SETTLING_ITERATIONS: usize = 16;

/// What to do about draws that failed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Remedy {
    SmallerSteps,
    LongerWarmup,
    /// The failed draws serve as more warm-up.
    Discard,
}

/// What a fit may still try.
pub struct Remedies {
    /// Whether the fit is itself a remedy, which is given up unless it goes well.
    is_trial: bool,
    may_go_non_centred: bool,
    left: Vec<Remedy>,
    used: Vec<Remedy>,
}

pub async fn run(fit: &mut Fit<'_>, chains: &mut Chains, mut remedies: Remedies) -> Result<Outcome, Stop> {
    let (mut adaptation, kept) = warm_up(fit, chains).await?;
    loop {
        let mut outcome = attempt(fit, chains, &mut adaptation, &kept, &remedies).await?;
        if fit.options.cancel.is_cancelled() {
            return Ok(outcome);
        }
        match adaptation.audit(fit, chains).await? {
            Audit::Passed => {}
            Audit::Climbed => {
                adaptation.until_settled(fit, chains).await?;
                continue;
            }
            Audit::Failed(shortfall) => {
                outcome.problems.insert(0, Problem::precision(&shortfall));
                return Ok(outcome);
            }
        }
        if !adaptation.is_lost()
            && remedies.take_non_centred(&outcome)
            && let Some(outcome) = twin::attempt(fit, chains).await?
        {
            return Ok(outcome);
        }
        match remedies.take(&outcome.problems).filter(|_| !adaptation.is_lost()) {
            Some(remedy) => {
                drop(outcome);
                apply(remedy, fit, chains, &mut adaptation).await?;
            }
            None if remedies.is_trial => return Ok(outcome),
            None if remedies.needed_smaller_steps() => {
                if let Some(first) = outcome.problems.first_mut() {
                    first.blame_small_steps();
                }
                return Ok(outcome);
            }
            None => return last_resort(fit, chains, outcome),
        }
    }
}

async fn warm_up(fit: &mut Fit<'_>, chains: &mut Chains) -> Result<(Adaptation, Kept), Stop> {
    let (options, dimension, step_work) = (fit.options, fit.model.dimension, fit.step_work);
    // The search may end on another device than it began on.
    let count = |chains: &Chains| budget::chains(options, dimension, step_work, chains.hardware.gpu_kind());
    start(fit, chains, budget::search_chains(count(chains), step_work, chains.hardware.gpu_kind())).await?;
    let limit = options.warmup.map_or(MOST_ITERATIONS, |warmup| MOST_ITERATIONS.min(warmup / 2));
    let arrival = search(fit, chains, limit).await?;

    let layout = seed(fit, chains, &arrival.alive, count(chains).max(budget::FEWEST_WARMUP_CHAINS)).await?;
    let tuning = Tuning::new(arrival.step_size, arrival.reach, options.target_accept.unwrap_or(DEFAULT_ACCEPTANCE));
    let mut adaptation = Adaptation::new(tuning, layout);
    match options.warmup {
        Some(warmup) => adaptation.exactly(fit, chains, warmup.saturating_sub(fit.spent.iterations)).await?,
        None => adaptation.until_settled(fit, chains).await?,
    }
    Ok((adaptation, Kept::of(layout, count(chains))))
}

async fn attempt(
    fit: &mut Fit<'_>,
    chains: &mut Chains,
    adaptation: &mut Adaptation,
    kept: &Kept,
    remedies: &Remedies,
) -> Result<Outcome, Stop> {
    let limits = Limits {
        gradients: budget::gradients(fit, chains.count(), chains.hardware.gpu_kind().is_none()),
        inefficiency: match remedies.is_trial || remedies.has(Remedy::LongerWarmup) {
            _ if adaptation.is_lost() => 0.0,
            true => POOR_MIXING,
            false => f64::INFINITY,
        },
    };
    let mut stopping = Stopping::new(fit, kept.layout, limits);
    let impatient = remedies.has(Remedy::SmallerSteps);
    let draws = collect(fit, chains, kept, &mut stopping, impatient, || adaptation.tuning.next_trajectory()).await?;
    Ok(stopping.conclude(fit, Sampler::Ensemble, draws, &adaptation.runaways())?)
}

async fn apply(
    remedy: Remedy,
    fit: &mut Fit<'_>,
    chains: &mut Chains,
    adaptation: &mut Adaptation,
) -> Result<(), Stop> {
    match remedy {
        Remedy::SmallerSteps => {
            fit.notice("Some trajectories broke down, so sampling began again with smaller steps.".to_owned());
            adaptation.tuning.halve_step();
            adaptation.exactly(fit, chains, SETTLING_ITERATIONS).await
        }
        Remedy::LongerWarmup => {
            fit.notice("The chains mixed slowly, so sampling began again after a longer warm-up.".to_owned());
            adaptation.longer(fit, chains).await
        }
        Remedy::Discard => Ok(()),
    }
}

/// NUTS fits the length of each trajectory to where it is, which can help chains that move slowly. It cannot cross
/// between modes or enter a funnel any better, and its fewer chains would only be less likely to notice.
fn last_resort(fit: &mut Fit<'_>, chains: &mut Chains, failed: Outcome) -> Result<Outcome, Stop> {
    let options = fit.options;
    let slow = |problem: &Problem| matches!(problem.cause, Cause::NotMixed | Cause::TooFewDraws);
    let automatic = [options.chains, options.warmup, options.draws].iter().all(Option::is_none);
    if failed.problems.is_empty() || !failed.problems.iter().all(slow) || !automatic || options.device == Device::Gpu {
        return Ok(failed);
    }
    fit.notice("The ensemble did not converge, so NUTS took over on the CPU, from each superchain.".to_owned());
    let firsts = (0..failed.draws.layout.superchains).map(|superchain| failed.draws.layout.members(superchain).start);
    let starts = chains.positions.select_columns(&firsts.collect::<Vec<_>>());
    match nuts::from_starts(fit, &starts, nuts::CAREFUL_ACCEPTANCE) {
        Ok(outcome) if outcome.problems.is_empty() && outcome.draws.tally.divergent == 0 => {
            chains.hardware.leave_gpu(fit.model, ONLY_ON_CPU.to_owned());
            Ok(outcome)
        }
        Err(Stop::Failed(error)) => Err(error.into()),
        _ if options.cancel.is_cancelled() => Ok(failed),
        Ok(_) | Err(_) => {
            fit.notice("NUTS did not converge either, so these are the ensemble's draws.".to_owned());
            Ok(failed)
        }
    }
}

impl Remedies {
    /// A user who fixes the length of warm-up gets no more of it, and one who gives a start keeps its coordinates.
    pub fn all(fit: &Fit<'_>) -> Self {
        use Remedy::{Discard, LongerWarmup, SmallerSteps};
        let is_free = fit.options.warmup.is_none();
        let left = if is_free { vec![SmallerSteps, SmallerSteps, LongerWarmup, Discard] } else { Vec::new() };
        Self { is_trial: false, may_go_non_centred: is_free && fit.options.init.is_empty(), left, used: Vec::new() }
    }

    pub fn few() -> Self {
        let left = vec![Remedy::SmallerSteps, Remedy::SmallerSteps, Remedy::Discard];
        Self { is_trial: true, may_go_non_centred: false, left, used: Vec::new() }
    }

    /// Whether to try the non-centred form now. It is tried once, at the first sign of a funnel.
    fn take_non_centred(&mut self, outcome: &Outcome) -> bool {
        use Cause::{Divergences, NotMixed, StuckChains, TooFewDraws};
        let is_sign = |problem: &Problem| matches!(problem.cause, Divergences | StuckChains | NotMixed | TooFewDraws);
        // Divergences that are too few to fail a fit still bias the neck of a funnel.
        outcome.problems.first().map_or(outcome.draws.tally.divergent > 0, is_sign)
            && std::mem::take(&mut self.may_go_non_centred)
    }

    fn needed_smaller_steps(&self) -> bool {
        self.used.contains(&Remedy::SmallerSteps)
    }

    fn has(&self, remedy: Remedy) -> bool {
        self.left.contains(&remedy)
    }

    /// Uses up the remedy that suits the problems, if one is left.
    fn take(&mut self, problems: &[Problem]) -> Option<Remedy> {
        let causes: Vec<Cause> = problems.iter().map(|problem| problem.cause).collect();
        let suitable: &[Remedy] = match causes[..] {
            [Cause::Divergences | Cause::StuckChains, ..] | [Cause::SeparateModes, _] => &[Remedy::SmallerSteps],
            [Cause::NotMixed] => &[Remedy::Discard, Remedy::LongerWarmup],
            [Cause::NotMixed | Cause::TooFewDraws | Cause::Improper, ..] => &[Remedy::LongerWarmup],
            _ => &[],
        };
        let found = suitable.iter().find_map(|remedy| self.left.iter().position(|left| left == remedy))?;
        self.used.push(self.left.remove(found));
        self.used.last().copied()
    }
}
