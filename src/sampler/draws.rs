//! The draws of one attempt, in bounded memory, with a tally of how its transitions went.

use nalgebra::DMatrix;

use super::chains::{Move, stuck_streak};
use super::fit::Fit;
use super::{Transition, Work, budget};
use crate::diagnostics::Layout;

/// The shares of transitions that may be divergent, violent or stuck.
const DIVERGENT_LIMIT: f64 = 0.001;
const VIOLENT_LIMIT: f64 = 0.005;
const STUCK_LIMIT: f64 = 0.003;

pub struct Draws {
    /// Of the iterations that are kept.
    pub layout: Layout,
    pub thinning: usize,
    /// Of all iterations, kept or not.
    pub work: Work,
    pub tally: Tally,
    /// The iterations of the fit that came before these.
    pub after: usize,
    dimension: usize,
    positions: Vec<f64>,
    transitions: Vec<Transition>,
    most_iterations: usize,
}

/// Counts of transitions, kept or not.
#[derive(Default)]
pub struct Tally {
    pub transitions: usize,
    pub divergent: usize,
    pub outside: usize,
    violent: usize,
    stuck: usize,
    accepted: usize,
    streaks: Vec<u32>,
}

impl Draws {
    pub fn new(fit: &Fit<'_>, layout: Layout) -> Self {
        let dimension = fit.model.dimension;
        let most_iterations = budget::kept_iterations(fit.options, layout.chains, dimension);
        Self { layout, most_iterations, after: fit.spent.iterations, ..Self::none(dimension) }
    }

    pub fn none(dimension: usize) -> Self {
        Self {
            layout: Layout { chains: 1, iterations: 0, superchains: 1 },
            thinning: 1,
            work: Work::default(),
            tally: Tally::default(),
            after: usize::MAX,
            dimension,
            positions: Vec::new(),
            transitions: Vec::new(),
            most_iterations: 0,
        }
    }

    /// The draws of a model that has no parameters.
    pub fn of_nothing(layout: Layout) -> Self {
        Self { layout, transitions: vec![Transition::default(); layout.draws()], ..Self::none(0) }
    }

    /// Takes one iteration: each chain's position in turn, and its transition.
    pub fn push(&mut self, positions: &[f64], transitions: impl IntoIterator<Item = Transition>) {
        self.work.iterations += 1;
        let due = |draws: &Self| draws.work.iterations.is_multiple_of(draws.thinning);
        if due(self) && self.layout.iterations == self.most_iterations {
            keep_alternate(&mut self.positions, self.layout.chains * self.dimension);
            keep_alternate(&mut self.transitions, self.layout.chains);
            self.layout.iterations /= 2;
            self.thinning *= 2;
        }
        if due(self) {
            self.positions.extend_from_slice(positions);
            self.transitions.extend(transitions);
            self.layout.iterations += 1;
        }
    }

    /// One draw after another.
    pub fn positions(&self) -> &[f64] {
        &self.positions
    }

    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    pub fn parts_mut(&mut self) -> (&mut [f64], &mut [Transition]) {
        (&mut self.positions, &mut self.transitions)
    }

    pub fn into_parts(mut self) -> (DMatrix<f64>, Vec<Transition>) {
        self.positions.shrink_to_fit();
        (DMatrix::from_vec(self.dimension, self.layout.draws(), self.positions), self.transitions)
    }
}

/// Keeps the second row, the fourth, and so on.
fn keep_alternate<T: Copy>(values: &mut Vec<T>, width: usize) {
    let kept = values.len() / width / 2;
    for row in 0..kept {
        values.copy_within((2 * row + 1) * width..(2 * row + 2) * width, row * width);
    }
    values.truncate(kept * width);
}

impl Tally {
    /// Takes one move of each chain.
    pub fn count(&mut self, moves: &[Move]) {
        self.streaks.resize(moves.len(), 0);
        self.transitions += moves.len();
        for (judged, streak) in moves.iter().zip(&mut self.streaks) {
            judged.extend(streak);
            self.divergent += usize::from(judged.is_divergent());
            self.violent += usize::from(judged.is_violent());
            self.outside += usize::from(judged.outside);
            self.accepted += usize::from(judged.accepted);
        }
        let limit = stuck_streak(self.accepted as f64 / (self.transitions - self.outside).max(1) as f64);
        self.stuck += self.streaks.iter().filter(|&&streak| streak >= limit).count();
    }

    /// The share of transitions that broke down, if there were too many.
    pub fn excess_divergences(&self) -> Option<f64> {
        let excessive = self.share(self.divergent) > DIVERGENT_LIMIT || self.share(self.violent) > VIOLENT_LIMIT;
        excessive.then(|| self.share(self.violent.max(self.divergent)))
    }

    /// The share of transitions in which a chain was stuck, if there were too many.
    pub fn excess_sticking(&self) -> Option<f64> {
        Some(self.share(self.stuck)).filter(|&share| share > STUCK_LIMIT)
    }

    /// Whether the step size is too large for some part of the posterior.
    pub fn is_rough(&self) -> bool {
        self.excess_divergences().or(self.excess_sticking()).is_some()
    }

    pub fn share(&self, count: usize) -> f64 {
        count as f64 / self.transitions.max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_evenly_spaced_iterations() {
        for most_iterations in [8, 9] {
            let layout = Layout { chains: 2, iterations: 0, superchains: 2 };
            let mut draws = Draws { layout, most_iterations, ..Draws::none(1) };
            for iteration in 1..=50 {
                draws.push(&[f64::from(iteration), -f64::from(iteration)], [Transition::default(); 2]);
                assert!(draws.layout.iterations <= most_iterations);
            }
            assert_eq!(draws.thinning, 8);
            assert_eq!(draws.positions(), [8.0, 16.0, 24.0, 32.0, 40.0, 48.0].map(|kept| [kept, -kept]).concat());
            assert_eq!(draws.transitions().len(), 12);
        }
    }
}
