//! When the draws are enough, or when more would not help.

use super::Sampler;
use super::draws::Draws;
use super::fit::{Fit, Outcome};
use super::judge::{Assessment, Finding, Judge};
use super::verdict::Evidence;
use crate::diagnostics::{Layout, Problem};
use crate::error::Result;

/// The effective draws that each chain should give. Short of that, an ESS only counts the chains.
pub const ESS_PER_CHAIN: usize = 8;
pub const FEWEST_ITERATIONS: usize = 24;
/// The iterations below which a poor ESS or R-hat says too little to give up on.
const TELLING_ITERATIONS: usize = 60;
/// The features that are looked at first, in the hope of not having to look at all.
const WATCHED: usize = 32;

/// The plan for one attempt at sampling.
pub struct Stopping<'a> {
    /// The iterations to have run before the next review.
    pub planned: usize,
    judge: Judge<'a>,
    aim: f64,
    fixed: bool,
    limits: Limits,
    watched: Vec<usize>,
    /// Of every feature, and how many iterations had run then.
    assessed: Option<(Assessment, usize)>,
}

/// What an attempt may plan to spend.
#[derive(Clone, Copy)]
pub struct Limits {
    pub gradients: f64,
    /// The draws for each effective draw.
    pub inefficiency: f64,
}

impl<'a> Stopping<'a> {
    pub fn new(fit: &Fit<'a>, layout: Layout, limits: Limits) -> Self {
        let required = fit.options.required_ess();
        let aim = required.max(ESS_PER_CHAIN * layout.chains);
        let planned = fit.options.draws.unwrap_or(aim.div_ceil(layout.chains).max(FEWEST_ITERATIONS));
        let (judge, fixed) = (Judge::new(fit.model, required), fit.options.draws.is_some());
        Self { planned, judge, aim: aim as f64, fixed, limits, watched: Vec::new(), assessed: None }
    }

    /// Looks at the draws once the planned iterations have run, and tells whether it has planned more.
    pub fn extend(&mut self, draws: &Draws) -> Result<bool> {
        if self.fixed || (draws.tally.is_rough() && draws.work.iterations >= TELLING_ITERATIONS) {
            return Ok(false);
        }
        let watched = self.judge.assess(draws, &self.watched)?;
        let next = match self.next_length(draws, &watched) {
            Some(next) => Some(next),
            None => {
                let all = self.assess_all(draws)?;
                let next = self.next_length(draws, &all);
                self.watched = all.worst(|_| true, |at| -at.ess).iter().take(WATCHED).map(|at| at.feature).collect();
                self.assessed = Some((all, draws.work.iterations));
                next
            }
        };
        self.planned = next.unwrap_or(self.planned);
        Ok(next.is_some())
    }

    fn next_length(&self, draws: &Draws, assessment: &Assessment) -> Option<usize> {
        let done = draws.work.iterations;
        let shortfall = self.aim / assessment.ess();
        if shortfall <= 1.0 {
            return None;
        }
        let inefficiency = (done * draws.layout.chains) as f64 / assessment.ess();
        // Once a good part of the work is done, it is cheaper to finish than to begin again.
        let unaffordable = shortfall * draws.work.gradients as f64 > self.limits.gradients
            || (shortfall > 4.0 && inefficiency > self.limits.inefficiency);
        let hopeless = unaffordable || assessment.findings.iter().any(Finding::shows_modes);
        if hopeless && done >= TELLING_ITERATIONS {
            return None;
        }
        // The worst of many noisy estimates errs low, so a long way off it is better to stop short and look again.
        let growth = if shortfall > 1.5 { (0.9 * shortfall).min(3.0) } else { 1.03 * shortfall };
        Some((growth * done as f64).ceil() as usize)
    }

    fn assess_all(&mut self, draws: &Draws) -> Result<Assessment> {
        match self.assessed.take() {
            Some((assessment, iterations)) if iterations == draws.work.iterations => Ok(assessment),
            _ => self.judge.assess(draws, &(0..self.judge.count()).collect::<Vec<_>>()),
        }
    }

    /// Gives the verdict on the draws. The `runaways` are the coordinates that spread enormously in warm-up.
    pub fn conclude(mut self, fit: &Fit<'a>, sampler: Sampler, draws: Draws, runaways: &[usize]) -> Result<Outcome> {
        if fit.options.cancel.is_cancelled() {
            let problems = vec![Problem::interrupted(draws.layout.draws())];
            return Ok(Outcome { sampler, draws, problems, notices: Vec::new() });
        }
        let assessment = self.assess_all(&draws)?;
        let (model, options) = (fit.model, fit.options);
        let evidence =
            Evidence { model, options, sampler, draws: &draws, judge: &self.judge, assessment: &assessment, runaways };
        let (problems, notices) = (evidence.problems(), evidence.notices());
        Ok(Outcome { sampler, draws, problems, notices })
    }
}
