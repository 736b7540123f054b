//! From what was measured to the likely cause, and the parameters at fault.

use rayon::prelude::*;

use super::draws::Draws;
use super::judge::{APART, Assessment, Finding, Judge, coordinate_name, parameters};
use super::stopping::FEWEST_ITERATIONS;
use super::{Options, Sampler};
use crate::diagnostics::{Layout, Problem, Summariser};
use crate::ir::{Model, Variable};

/// Past this, a constraint's transform has all but reached its bound, or infinity.
const SATURATED: f64 = 30.0;
/// Chains that are adrift, and this far apart, have run away.
const FAR: f64 = 1e6;
/// The mean normal score from which a parameter counts as extreme where transitions fail.
const EXTREME: f64 = 0.5;
/// The share of proposals outside the support that is worth a word.
const NOTABLE_OUTSIDE: f64 = 0.001;
const MOSTLY_STUCK: f64 = 0.2;

/// Everything known about one attempt's draws.
pub struct Evidence<'a> {
    pub model: &'a Model,
    pub options: &'a Options,
    pub sampler: Sampler,
    pub draws: &'a Draws,
    pub judge: &'a Judge<'a>,
    pub assessment: &'a Assessment,
    /// The coordinates that spread enormously during warm-up.
    pub runaways: &'a [usize],
}

impl Evidence<'_> {
    /// A cause that explains the other symptoms is given alone.
    pub fn problems(&self) -> Vec<Problem> {
        if self.draws.layout.iterations < 4 {
            return vec![Problem::too_short(self.draws.layout.iterations)];
        }
        if let Some(improper) = self.improper() {
            return vec![improper];
        }
        match self.separate_modes() {
            Some(modes) => [Some(modes), self.roughness()].into_iter().flatten().collect(),
            None => [self.roughness(), self.not_mixed(), self.too_few_draws()].into_iter().flatten().collect(),
        }
    }

    pub fn notices(&self) -> Vec<String> {
        let tally = &self.draws.tally;
        let mut notices = Vec::new();
        if tally.divergent > 0 && !tally.is_rough() {
            let (divergent, all) = (tally.divergent, tally.transitions);
            notices.push(format!(
                "{divergent} of {all} transitions diverged. That is too few to fail the fit, but far tails may be off."
            ));
        }
        if tally.share(tally.outside) > NOTABLE_OUTSIDE {
            notices.push(format!(
                "The program rejected {:.1}% of the proposals. Declaring its bounds on the parameters would be quicker.",
                100.0 * tally.share(tally.outside)
            ));
        }
        notices
    }

    fn improper(&self) -> Option<Problem> {
        let lost = parameters(self.model).flat_map(|variable| self.lost_coordinates(variable));
        let mut names: Vec<String> = lost.map(|coordinate| coordinate_name(self.model, coordinate).1).collect();
        names.dedup();
        (!names.is_empty()).then(|| Problem::improper(names))
    }

    /// Chains that run away end up adrift and far apart, or else against the limits of a transform's arithmetic.
    fn lost_coordinates(&self, variable: &Variable) -> Vec<usize> {
        let tally = &self.draws.tally;
        let (adrift, blocked) =
            (self.is_adrift(variable), tally.share(tally.outside + tally.divergent) > NOTABLE_OUTSIDE);
        let may_saturate = (adrift || blocked) && self.is_transformed(variable);
        let lost = |&coordinate: &usize| {
            let far = || {
                self.runaways.contains(&coordinate)
                    || self.is_often_beyond(coordinate, self.draws.positions()[coordinate], FAR)
            };
            (adrift && far()) || (may_saturate && self.is_often_beyond(coordinate, 0.0, SATURATED))
        };
        variable.coordinates.clone().filter(lost).collect()
    }

    /// Whether no chain gets across some element's range, though it has had time to; or the elements never change.
    fn is_adrift(&self, variable: &Variable) -> bool {
        let Layout { chains, iterations, .. } = self.draws.layout;
        let slow = |finding: &Finding| finding.ess < 3.0 * chains as f64 || finding.mixing.rhat > APART;
        let mut own = self.assessment.findings.iter().filter(|finding| variable.elements.contains(&finding.feature));
        iterations >= FEWEST_ITERATIONS
            && (own.clone().next().is_none() || own.any(|finding| slow(finding) && !finding.shows_modes()))
    }

    fn is_transformed(&self, variable: &Variable) -> bool {
        let first_draw = &self.draws.positions()[variable.coordinates.clone()];
        variable.elements.clone().next().is_some_and(|element| !first_draw.contains(&self.judge.feature(element)[0]))
    }

    /// Whether more than one draw in a hundred lies further than `distance` from the `origin`.
    fn is_often_beyond(&self, coordinate: usize, origin: f64, distance: f64) -> bool {
        let values = self.draws.positions()[coordinate..].iter().step_by(self.model.dimension);
        100 * values.filter(|&value| (value - origin).abs() > distance).count() > self.draws.layout.draws()
    }

    /// Chains that reject nearly everything also stay apart, wherever they are.
    fn separate_modes(&self) -> Option<Problem> {
        if self.draws.tally.excess_sticking().is_some_and(|share| share > MOSTLY_STUCK) {
            return None;
        }
        let split = self.assessment.worst(Finding::shows_modes, |finding| finding.mixing.rhat);
        Some(Problem::separate_modes(split.first()?.mixing.rhat, self.names(&split)))
    }

    fn roughness(&self) -> Option<Problem> {
        let (tally, fixed_step) = (&self.draws.tally, matches!(self.sampler, Sampler::Hmc { .. }));
        let divergences =
            tally.excess_divergences().map(|share| Problem::divergences(share, self.culprits(), fixed_step));
        divergences.or_else(|| Some(Problem::stuck(tally.excess_sticking()?, self.culprits(), fixed_step)))
    }

    /// The parameters that were most extreme where proposals had no chance.
    fn culprits(&self) -> Vec<String> {
        let transitions = self.draws.transitions();
        let failed = |&draw: &usize| transitions[draw].divergent || transitions[draw].acceptance < 1e-4;
        let failed: Vec<usize> = (0..transitions.len()).filter(failed).collect();
        let summariser = Summariser::new(self.draws.layout, &[]);
        let score = |feature| (summariser.mean_score(self.judge.feature(feature), &failed).abs(), feature);
        let mut scores: Vec<(f64, usize)> = (0..self.judge.count() - 1).into_par_iter().map(score).collect();
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = scores.first().map_or(EXTREME, |&(worst, _)| (0.7 * worst).max(EXTREME));
        scores.iter().take_while(|(score, _)| *score >= least).filter_map(|&(_, at)| self.judge.name(at)).collect()
    }

    fn not_mixed(&self) -> Option<Problem> {
        let unmixed = self.assessment.worst(|finding| !finding.is_mixed(), |finding| finding.mixing.rhat);
        let worst = unmixed.first()?;
        Some(Problem::not_mixed(worst.mixing.rhat, worst.is_drifting(), self.names(&unmixed)))
    }

    fn too_few_draws(&self) -> Option<Problem> {
        let (needed, fixed_length) = (self.options.required_ess() as f64, self.options.draws.is_some());
        let short = self.assessment.worst(|finding| finding.ess < needed, |finding| -finding.ess);
        Some(Problem::too_few_draws(short.first()?.ess, needed, self.names(&short), fixed_length))
    }

    fn names(&self, findings: &[Finding]) -> Vec<String> {
        findings.iter().filter_map(|finding| self.judge.name(finding.feature)).collect()
    }
}
