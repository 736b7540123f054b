//! A small record of where the chains were during warm-up, for trace plots.

use crate::ir::Model;

const CHAINS: usize = 64;
const COORDINATES: usize = 32;
/// The gap between recorded iterations grows by one after each this many, so the record grows as their logarithm.
const STRETCH: usize = 32;

/// Some coordinates of some chains, at some iterations of warm-up. Discarded attempts count as warm-up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Warmup {
    /// How many chains are followed. They are spread evenly over those that were running.
    pub chains: usize,
    /// The unconstrained coordinates that are followed, ascending: the first few of each parameter.
    pub coordinates: Vec<usize>,
    /// How many iterations came before each snapshot, ascending.
    pub iterations: Vec<usize>,
    /// For each snapshot, for each chain: the log density, and then the coordinates.
    pub values: Vec<f64>,
}

impl Warmup {
    pub(super) fn new(model: &Model) -> Self {
        let ranges = || model.variables.iter().map(|variable| variable.coordinates.clone());
        let taken = |most: usize| ranges().map(|range| range.len().min(most)).sum::<usize>();
        let share = (1..=COORDINATES).rfind(|&most| taken(most) <= COORDINATES).unwrap_or(1);
        let mut coordinates: Vec<usize> = ranges().flat_map(|range| range.take(share)).take(COORDINATES).collect();
        coordinates.sort_unstable();
        Self { coordinates, ..Self::default() }
    }

    /// Each chain's log density and coordinates, one chain after another and one snapshot after another.
    pub fn states(&self) -> impl Iterator<Item = (f64, &[f64])> {
        self.values.chunks_exact(1 + self.coordinates.len()).map(|state| (state[0], &state[1..]))
    }

    /// Takes a snapshot of `count` chains if one is due. `state` gives a chain's log density and position.
    pub(super) fn record<'a>(&mut self, iteration: usize, count: usize, state: impl Fn(usize) -> (f64, &'a [f64])) {
        match self.iterations.last() {
            None => self.chains = count.min(CHAINS),
            Some(last) if iteration <= last + last / STRETCH => return,
            Some(_) => {}
        }
        self.iterations.push(iteration);
        for (log_density, position) in (0..self.chains).map(|chain| state(chain * count / self.chains)) {
            self.values.push(log_density);
            self.values.extend(self.coordinates.iter().map(|&coordinate| position[coordinate]));
        }
    }

    /// Drops what came after this many iterations.
    pub(super) fn until(mut self, iterations: usize) -> Self {
        self.iterations.retain(|&iteration| iteration <= iterations);
        self.values.truncate(self.iterations.len() * self.chains * (1 + self.coordinates.len()));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_record_stays_small_and_keeps_its_shape_when_the_chains_change() {
        let mut warmup = Warmup { coordinates: vec![0, 2], ..Warmup::default() };
        for iteration in 0..1_000_000 {
            let count = if iteration < 10 { 8192 } else { 16 };
            warmup.record(iteration, count, |chain| (chain as f64, &[1.0, 2.0, 3.0][..]));
        }
        assert!(warmup.iterations.len() < 400);
        assert_eq!(warmup.states().count(), warmup.iterations.len() * CHAINS);

        let warmup = warmup.until(20);
        assert_eq!(warmup.iterations, (0..=20).collect::<Vec<_>>());
        assert_eq!(warmup.states().nth(1), Some((128.0, &[1.0, 3.0][..])));
        assert_eq!(warmup.states().count(), 21 * CHAINS);
    }
}
