//! Tuning the metric, the step size and the trajectory length in windows, until they and the chains have settled.

use nalgebra::DVector;

use super::audit::{Audit, audit_all};
use super::chains::{Chains, stuck_streak};
use super::fit::{Fit, Stop};
use super::geometry::{Cloud, Effort, FIRST_RANK, LAST_RANK};
use super::replace::{floor, replace_low, replace_negligible, replace_stuck};
use super::settling::{Settling, Standing};
use super::tuning::{Tuning, cautious_step};
use crate::backend::Metric;
use crate::diagnostics::Layout;

const WINDOWS: [usize; 8] = [8, 8, 12, 18, 26, 38, 56, 64];
const LONGER_WINDOWS: [usize; 4] = [48, 64, 96, 128];
/// A refit is worth another window if it would shorten trajectories by this factor.
const WORTHWHILE_GAIN: f64 = 1.25;
/// The change in the logarithm of the step size, over half a window, at which it has settled.
const STEADY_STEP: f64 = 0.35;
/// Trajectories of more steps than this make it worth looking for a richer metric.
const LONG_TRAJECTORY: f64 = 24.0;
/// A coordinate may be running away if its sd has grown by this factor.
const RUNAWAY_GROWTH: f64 = 1e3;
/// It may also be if its sd is that large, and times its gradient's is below this. A proper posterior has at least one.
const FLAT: f64 = 0.1;
/// At this sd it surely is.
const RUNAWAY_SIZE: f64 = 1e30;

/// The warm-up of superchains.
pub struct Adaptation {
    pub tuning: Tuning,
    layout: Layout,
    rank: usize,
    /// The sd of each coordinate in the last window, and the least in any.
    spreads: DVector<f64>,
    least_spreads: DVector<f64>,
    /// The sd of its gradient in the last window.
    slopes: DVector<f64>,
    windows: u32,
}

/// What one window showed.
struct Window {
    cloud: Cloud,
    /// The logarithm of the step size after each iteration of the second half.
    log_steps: Vec<f64>,
    standing: Standing,
}

struct Review {
    /// Under the new metric.
    reach: f64,
    /// How many times larger a step the new metric should allow.
    step_gain: f64,
    /// Whether the step size has stopped moving.
    steady: bool,
    /// Whether the chains and the present tuning are ready to sample.
    settled: bool,
}

impl Adaptation {
    pub fn new(tuning: Tuning, layout: Layout) -> Self {
        let [spreads, least_spreads, slopes] = [0; 3].map(DVector::zeros);
        Self { tuning, layout, rank: FIRST_RANK, spreads, least_spreads, slopes, windows: 0 }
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

    /// The coordinates that have spread enormously, or far over a stretch where the density is flat.
    pub fn runaways(&self) -> Vec<usize> {
        let has_grown = |at: usize| self.spreads[at] > RUNAWAY_GROWTH * self.least_spreads[at];
        let is_flat = |at: usize| self.spreads[at] > RUNAWAY_GROWTH && self.spreads[at] * self.slopes[at] < FLAT;
        (0..self.spreads.len()).filter(|&at| has_grown(at) || is_flat(at)).collect()
    }

    /// Whether some coordinate has run so far that no more warm-up could help.
    pub fn is_lost(&self) -> bool {
        self.spreads.iter().any(|&spread| spread > RUNAWAY_SIZE)
    }

    pub async fn audit(&mut self, fit: &mut Fit<'_>, chains: &mut Chains) -> Result<Audit, Stop> {
        let (step_size, steps) = self.tuning.next_trajectory();
        audit_all(fit, chains, step_size, steps).await
    }

    /// Runs windows of these lengths. The first `required` of them do not end it even if all has settled.
    async fn through(
        &mut self,
        fit: &mut Fit<'_>,
        chains: &mut Chains,
        lengths: &[usize],
        required: usize,
    ) -> Result<(), Stop> {
        let mut was_split = false;
        for (number, &length) in lengths.iter().enumerate() {
            self.windows += 1;
            replace_low(fit, chains, self.layout, self.windows > 1).await?;
            let window = self.window(fit, chains, length).await?;
            let (refit, review) = self.review(fit, chains, &window);
            let last = number + 1 == lengths.len();
            let restarted = !last
                && window.standing >= Standing::Apart
                && self.windows > 1
                && replace_negligible(fit, chains, self.layout, &window.cloud).await?;
            // More warm-up will not join modes that have stayed separate for two windows.
            let split = window.standing == Standing::Split && !restarted;
            let finished = (review.settled || (split && was_split)) && number >= required;
            was_split = split;

            let done = last || finished || self.is_lost();
            // Rounding shows itself as a step size that keeps falling.
            if (done || !review.steady) && self.audit(fit, chains).await? == Audit::Climbed && !last {
                self.tuning.step_size = cautious_step(fit.model.dimension);
            } else if done {
                break;
            } else {
                self.tuning.transfer(review.step_gain);
            }
            (chains.metric, self.tuning.reach) = (refit, review.reach);
            chains.place(fit).await?;
        }
        Ok(())
    }

    /// Settles the tuning for the present metric, and fits a new one.
    fn review(&mut self, fit: &Fit<'_>, chains: &Chains, window: &Window) -> (Metric, Review) {
        let floor = floor(fit, chains, self.layout);
        let (sample, log_steps) = (window.cloud.above(floor), &window.log_steps);
        (self.spreads, self.slopes) = (sample.spreads(), sample.slopes());
        self.least_spreads =
            if self.windows == 1 { self.spreads.clone() } else { self.least_spreads.inf(&self.spreads) };
        self.tuning.step_size = (log_steps.iter().sum::<f64>() / log_steps.len() as f64).exp();
        self.tuning.reach = sample.reach(&chains.metric);

        let refit = sample.fit_metric(&chains.metric, Effort { rank: self.rank, step_work: fit.step_work });
        let (reach, step_gain) = (sample.reach(&refit), sample.stiffness(&chains.metric) / sample.stiffness(&refit));
        let improving = self.enrich(fit, refit.stretch.len()) || self.tuning.reach > WORTHWHILE_GAIN * reach;
        let steady = (log_steps[log_steps.len() - 1] - log_steps[0]).abs() < STEADY_STEP;
        let none_low = chains.log_densities.iter().all(|&log_density| log_density >= floor);
        let settled = window.standing == Standing::Settled && none_low && steady && !improving;
        (refit, Review { reach, step_gain, steady, settled })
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
        let stuck = stuck_streak(self.tuning.target_acceptance);
        for left in (0..length).rev() {
            let (step_size, steps) = self.tuning.next_trajectory();
            let moves = chains.iterate(fit, step_size, steps.min(most_steps)).await?;
            moves.iter().zip(&mut streaks).for_each(|(judged, streak)| judged.extend(streak));
            self.tuning.learn(&moves, streaks.iter().filter(|&&streak| streak + 1 >= stuck).count());
            replace_stuck(fit, chains, self.layout, &mut streaks, stuck).await?;
            settling.record(chains, left < half);
            if left < half {
                log_steps.push(self.tuning.step_size.ln());
                if left % stride == 0 {
                    cloud.add(fit, chains, points).await?;
                }
            }
            fit.report_warmup();
        }
        Ok(Window { cloud, log_steps, standing: settling.standing() })
    }
}
