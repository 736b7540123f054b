//! Tuning the metric, the step size and the trajectory length in windows, until they and the chains have settled.

use nalgebra::DVector;
use rand::seq::IndexedRandom;

use super::audit::{Audit, audit_all};
use super::chains::{Chains, percentile, stuck_streak};
use super::fit::{Fit, Stop};
use super::geometry::{Cloud, Effort, FIRST_RANK, LAST_RANK, Sample};
use super::settling::Settling;
use super::tuning::Tuning;
use crate::diagnostics::Layout;

const WINDOWS: [usize; 8] = [8, 8, 12, 18, 26, 38, 56, 64];
const LONGER_WINDOWS: [usize; 4] = [48, 64, 96, 128];
/// A refit is worth another window if it would shorten trajectories by this factor.
const WORTHWHILE_GAIN: f64 = 1.25;
/// The change in the logarithm of the step size, over half a window, at which it has settled.
const STEADY_STEP: f64 = 0.35;
/// Trajectories of more steps than this make it worth looking for a richer metric.
const LONG_TRAJECTORY: f64 = 24.0;
/// A coordinate is running away if its sd grows by this factor over the last three windows, or passes this size.
const RUNAWAY_GROWTH: f64 = 30.0;
const RUNAWAY_SIZE: f64 = 1e30;

/// The warm-up of superchains.
pub struct Adaptation {
    pub tuning: Tuning,
    layout: Layout,
    rank: usize,
    /// The sd of each coordinate in the last few windows.
    spreads: Vec<DVector<f64>>,
    windows: u32,
    settled: bool,
}

/// What one window showed.
struct Window {
    sample: Sample,
    /// The logarithm of the step size after each iteration of the second half.
    log_steps: Vec<f64>,
    settled: bool,
}

impl Adaptation {
    pub fn new(tuning: Tuning, layout: Layout) -> Self {
        Self { tuning, layout, rank: FIRST_RANK, spreads: Vec::new(), windows: 0, settled: false }
    }

    /// Ends as soon as everything has settled.
    pub async fn until_settled(&mut self, fit: &mut Fit<'_>, chains: &mut Chains) -> Result<(), Stop> {
        self.through(fit, chains, &WINDOWS, 0).await
    }

    /// A second try, with more points for each fit and longer trajectories.
    pub async fn longer(&mut self, fit: &mut Fit<'_>, chains: &mut Chains) -> Result<(), Stop> {
        self.tuning.allow_longer();
        self.through(fit, chains, &LONGER_WINDOWS, 1).await
    }

    /// Takes just as many iterations as the user asked for.
    pub async fn exactly(&mut self, fit: &mut Fit<'_>, chains: &mut Chains, mut iterations: usize) -> Result<(), Stop> {
        let mut lengths = Vec::new();
        while iterations > 0 {
            let usual = WINDOWS.get(lengths.len()).copied().unwrap_or(iterations / 2).max(WINDOWS[0]);
            lengths.push(if iterations < 2 * usual.max(lengths.last().copied().unwrap_or(0)) {
                iterations
            } else {
                usual
            });
            iterations -= lengths[lengths.len() - 1];
        }
        self.through(fit, chains, &lengths, lengths.len()).await
    }

    /// The coordinates that were still spreading fast when warm-up ended.
    pub fn runaways(&self) -> Vec<usize> {
        let (Some(first), Some(last)) = (self.spreads.first(), self.spreads.last()) else { return Vec::new() };
        let growing = |at: usize| self.windows as usize >= WINDOWS.len() && last[at] > RUNAWAY_GROWTH * first[at];
        (0..last.len()).filter(|&at| !self.settled && (growing(at) || last[at] > RUNAWAY_SIZE)).collect()
    }

    /// Whether some coordinate has run so far that no more warm-up could help.
    pub fn is_lost(&self) -> bool {
        self.spreads.last().is_some_and(|spreads| spreads.max() > RUNAWAY_SIZE)
    }

    /// Runs windows of these lengths. The first `required` of them do not end it even if all has settled.
    async fn through(
        &mut self,
        fit: &mut Fit<'_>,
        chains: &mut Chains,
        lengths: &[usize],
        required: usize,
    ) -> Result<(), Stop> {
        for (number, &length) in lengths.iter().enumerate() {
            self.windows += 1;
            self.replace_low(fit, chains).await?;
            let Window { sample, log_steps, settled } = self.window(fit, chains, length).await?;
            self.spreads.drain(..self.spreads.len().saturating_sub(3));
            self.spreads.push(sample.spreads());

            let refit = sample.fit_metric(&chains.metric, Effort { rank: self.rank, step_work: fit.step_work });
            let (reach, refit_reach) = (sample.reach(&chains.metric), sample.reach(&refit));
            let step_gain = sample.stiffness(&chains.metric) / sample.stiffness(&refit);
            let steady = (log_steps[log_steps.len() - 1] - log_steps[0]).abs() < STEADY_STEP;
            self.tuning.step_size = (log_steps.iter().sum::<f64>() / log_steps.len() as f64).exp();
            self.tuning.reach = reach;
            let richer = self.enrich(fit, refit.stretch.len());
            self.settled = settled && steady && !richer && reach < WORTHWHILE_GAIN * refit_reach;
            trace!(
                "window {length}: eps {:.3} reach {reach:.2} -> {refit_reach:.2} gain {step_gain:.2} rank {} settled {settled} steady {steady} grads {}",
                self.tuning.step_size,
                refit.stretch.len(),
                fit.spent.gradients
            );

            let last = number + 1 == lengths.len();
            let done = last || self.is_lost() || (self.settled && number >= required);
            let everyone = self.tuning.clone().next_trajectory();
            if (done || !steady) && audit_all(fit, chains, everyone.0, everyone.1).await? == Audit::Climbed && !last {
                self.tuning.step_size = 0.5 * (fit.model.dimension as f64).powf(-0.25);
            } else if done {
                break;
            } else if step_gain.is_finite() {
                self.tuning.scale_step(step_gain.clamp(0.5, 4.0));
            }
            (chains.metric, self.tuning.reach) = (refit, refit_reach);
            chains.place(fit).await?;
        }
        Ok(())
    }

    /// Looks at more directions from now on, if trajectories are long though the last fit used most that it could.
    fn enrich(&mut self, fit: &Fit<'_>, used: usize) -> bool {
        let saturated = used >= self.rank + self.rank / 2 && used <= 2 * self.rank && fit.model.dimension > 100;
        let richer =
            saturated && self.rank < LAST_RANK && self.windows > 2 && self.tuning.steps_wanted() > LONG_TRAJECTORY;
        if richer {
            self.rank *= 2;
        }
        richer
    }

    async fn window(&mut self, fit: &mut Fit<'_>, chains: &mut Chains, length: usize) -> Result<Window, Stop> {
        let half = length.div_ceil(2);
        let points = Cloud::size(fit.model.dimension, self.rank);
        let stride = (half / points.div_ceil(chains.count())).max(1);
        // Early trajectories are kept short, since the metric that they would be long for is about to change.
        let most_steps = 8 << self.windows.min(16);
        let (mut cloud, mut settling) = (Cloud::new(fit.model.dimension), Settling::new(chains, self.layout));
        let (mut streaks, mut log_steps) = (vec![0; chains.count()], Vec::new());
        for left in (0..length).rev() {
            let (step_size, steps) = self.tuning.next_trajectory();
            let moves = chains.iterate(fit, step_size, steps.min(most_steps)).await?;
            self.tuning.learn(&moves);
            moves.iter().zip(&mut streaks).for_each(|(judged, streak)| judged.extend(streak));
            self.replace_stuck(fit, chains, &mut streaks).await?;
            settling.record(chains, left < half);
            if left < half {
                log_steps.push(self.tuning.step_size.ln());
                if left % stride == 0 {
                    cloud.add(fit, chains, points).await?;
                }
            }
            fit.report_warmup();
        }
        let floor = self.floor(fit, chains);
        let settled = chains.log_densities.iter().all(|&log_density| log_density >= floor) && settling.is_settled();
        Ok(Window { sample: cloud.above(floor), log_steps, settled })
    }

    /// The log density below which a chain is *low*: it has been left behind.
    fn floor(&self, fit: &Fit<'_>, chains: &Chains) -> f64 {
        let median =
            |superchain| percentile(self.layout.members(superchain).map(|chain| chains.log_densities[chain]), 0.5);
        (0..self.layout.superchains).map(median).fold(f64::NEG_INFINITY, f64::max) - fit.gap()
    }

    async fn replace_stuck(&self, fit: &mut Fit<'_>, chains: &mut Chains, streaks: &mut [u32]) -> Result<(), Stop> {
        let limit = stuck_streak(self.tuning.target_acceptance);
        let sources = self.siblings(fit, |chain| streaks[chain] < limit);
        for (chain, _) in sources.iter().enumerate().filter(|&(chain, &source)| chain != source) {
            streaks[chain] = 0;
        }
        copy(fit, chains, &sources).await
    }

    async fn replace_low(&self, fit: &mut Fit<'_>, chains: &mut Chains) -> Result<(), Stop> {
        let floor = self.floor(fit, chains);
        let healthy = |chain: usize| chains.log_densities[chain] >= floor;
        let mut sources = self.siblings(fit, healthy);
        let all_healthy: Vec<usize> = (0..chains.count()).filter(|&chain| healthy(chain)).collect();
        for members in (0..self.layout.superchains).map(|superchain| self.layout.members(superchain)) {
            if self.windows > 1
                && !members.clone().any(healthy)
                && let Some(&source) = all_healthy.choose(&mut fit.random)
            {
                sources[members].fill(source);
                fit.notice(format!(
                    "Some chains stayed more than {:.0} below the best in log density, and were restarted from the \
                     others during warm-up.",
                    fit.gap()
                ));
            }
        }
        copy(fit, chains, &sources).await
    }

    /// For each chain, itself if it is healthy, or else a healthy member of its superchain if there is one.
    /// State never crosses between superchains, or nested R-hat could not tell that they disagree.
    fn siblings(&self, fit: &mut Fit<'_>, healthy: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut sources: Vec<usize> = (0..self.layout.chains).collect();
        for superchain in 0..self.layout.superchains {
            let (fine, ailing): (Vec<usize>, Vec<usize>) =
                self.layout.members(superchain).partition(|&chain| healthy(chain));
            for chain in ailing {
                sources[chain] = fine.choose(&mut fit.random).copied().unwrap_or(chain);
            }
        }
        sources
    }
}

async fn copy(fit: &mut Fit<'_>, chains: &mut Chains, sources: &[usize]) -> Result<(), Stop> {
    if sources.iter().enumerate().any(|(chain, &source)| chain != source) {
        chains.rearrange(fit, sources).await?;
    }
    Ok(())
}
