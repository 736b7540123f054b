//! Whether the chains have forgotten their starts, from running sums over one window of warm-up.
//!
//! The *features* are each coordinate, the log density, and their distances from where they were on average when the
//! window began.

use super::chains::{Chains, spread};
use crate::diagnostics::{Layout, chi_square_ratio, mean_and_variance, normal_quantile};

/// The most chains of each superchain to watch.
const WATCHED: usize = 16;
/// The drift between the halves of a window, in sds, that is small enough.
const DRIFT: f64 = 0.1;
/// The variance between superchains, as a share of that within them, that is small enough.
const MEMORY: f64 = 0.02;
/// The most of a feature's variance that may lie between the chains' means. A window in which chains barely move
/// cannot show that they have settled, and slow chains will sample for long enough to repay a longer one.
const SLUGGISHNESS: f64 = 0.7;
/// Superchains are split when a chain's mean square change between the halves is below this share of their variance.
const BRISK: f64 = 0.6;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Settled,
    Unsettled,
    /// Superchains differ by more than they vary within.
    Apart,
    /// They are apart although each chain moves briskly about its own region.
    Split,
}

pub struct Settling {
    /// As many chains of each superchain, one superchain after another.
    watched: Vec<usize>,
    superchains: usize,
    origin: Vec<f64>,
    halves: [Sums; 2],
}

#[derive(Clone)]
struct Sums {
    iterations: usize,
    /// The features of each watched chain in turn.
    by_chain: Vec<f64>,
    /// Of each coordinate and the log density, over all watched chains.
    squares: Vec<f64>,
}

impl Settling {
    pub fn new(chains: &Chains, layout: Layout) -> Self {
        let each = (layout.chains / layout.superchains).min(WATCHED);
        let members = |superchain| {
            let members = layout.members(superchain);
            spread(members.len(), each).map(move |member| members.start + member)
        };
        let watched: Vec<usize> = (0..layout.superchains).flat_map(members).collect();
        let mut origin = vec![0.0; chains.positions.nrows() + 1];
        for &chain in &watched {
            origin.iter_mut().zip(state(chains, chain)).for_each(|(sum, value)| *sum += value / watched.len() as f64);
        }
        let (by_chain, squares) = (vec![0.0; 2 * origin.len() * watched.len()], vec![0.0; origin.len()]);
        let sums = Sums { iterations: 0, by_chain, squares };
        Self { watched, superchains: layout.superchains, origin, halves: [sums.clone(), sums] }
    }

    pub fn record(&mut self, chains: &Chains, second_half: bool) {
        let Sums { iterations, by_chain, squares } = &mut self.halves[usize::from(second_half)];
        *iterations += 1;
        for (sums, &chain) in by_chain.chunks_exact_mut(2 * self.origin.len()).zip(&self.watched) {
            let sums = sums.as_chunks_mut::<2>().0.iter_mut().zip(squares.iter_mut());
            for ((value, origin), ([sum, distance], square)) in
                state(chains, chain).into_iter().zip(&self.origin).zip(sums)
            {
                *sum += value - origin;
                *distance += (value - origin).abs();
                *square += (value - origin) * (value - origin);
            }
        }
    }

    /// That of the worst feature, allowing for what so many features would show by chance.
    pub fn standing(&self) -> Standing {
        let features = 2 * self.origin.len();
        let z = (-normal_quantile(0.02 / features as f64)).max(3.0);
        let within_freedom = self.watched.len() - self.superchains;
        let chance = chi_square_ratio(self.superchains - 1, 0.8 * z) / chi_square_ratio(within_freedom, -0.6 * z);
        (0..features).map(|feature| self.standing_of(feature, z, chance)).fold(Standing::Settled, Standing::max)
    }

    fn standing_of(&self, feature: usize, z: f64, chance: f64) -> Standing {
        let [first, second] = self.halves.each_ref().map(|half| {
            let sums = half.by_chain[feature..].iter().step_by(2 * self.origin.len());
            sums.map(|sum| sum / half.iterations as f64).collect::<Vec<f64>>()
        });
        let count = self.watched.len() as f64;
        let squares = self.halves[1].squares[feature / 2] / (count * self.halves[1].iterations as f64);
        let (mean, between_chains) = mean_and_variance(&second);
        let variance = squares - mean * mean;

        let changes: Vec<f64> = second.iter().zip(&first).map(|(second, first)| second - first).collect();
        let (change, change_variance) = mean_and_variance(&changes);
        let drift = change.abs() - z * (change_variance / count).sqrt();

        let each = self.watched.len() / self.superchains;
        let (centres, spreads): (Vec<f64>, Vec<f64>) = second.chunks(each).map(mean_and_variance).unzip();
        let (between, among_siblings) = (mean_and_variance(&centres).1, mean_and_variance(&spreads).0);
        let within = variance - between * (1.0 - 1.0 / self.superchains as f64);
        let memory = between - chance * among_siblings / each as f64;
        if memory > within {
            return if change * change + change_variance < BRISK * within { Standing::Split } else { Standing::Apart };
        }
        let moving = between_chains <= SLUGGISHNESS * variance;
        if drift <= DRIFT * variance.sqrt() && memory <= MEMORY * within && moving {
            Standing::Settled
        } else {
            Standing::Unsettled
        }
    }
}

fn state(chains: &Chains, chain: usize) -> Vec<f64> {
    [chains.positions.column(chain).as_slice(), &[chains.log_densities[chain]]].concat()
}
