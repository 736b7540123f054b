//! How one function of the draws varies along and between chains: its effective draws, R-hat and drift.

use super::{Layout, chi_square_ratio};
use crate::machine::vectorized;

/// Past this many lags it is cheaper to add neighbouring iterations together and start again.
const MOST_LAGS: usize = 16;
const BATCH: usize = 4;
const LANES: usize = 32;

/// Values of moderate size, less their mean, in the order of [`Layout::index`].
pub struct Series {
    values: Vec<f32>,
    layout: Layout,
    squares: f64,
    /// Each chain's sum over the first half of the iterations, and over the rest.
    halves: [Vec<f64>; 2],
}

impl Series {
    /// Gives nothing if the values are all alike, or if there are too few iterations to halve twice.
    pub fn new(mut values: Vec<f32>, layout: Layout) -> Option<Self> {
        if layout.iterations < 4 || values.iter().all(|&value| value == values[0]) {
            return None;
        }
        let (first, second) = values.split_at(layout.iterations / 2 * layout.chains);
        let mut halves = [first, second].map(|half| chain_sums(half, layout.chains));
        let mean = halves.iter().flatten().sum::<f64>() / values.len() as f64;
        values.iter_mut().for_each(|value| *value -= mean as f32);
        for (half, length) in halves.iter_mut().zip(half_lengths(layout)) {
            half.iter_mut().for_each(|sum| *sum -= mean * length);
        }
        Some(Self { squares: dot(&values, &values), values, layout, halves })
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The number of independent draws whose mean would be as precise.
    ///
    /// Autocovariances are taken about the mean of all chains. Summed over every lag they then give the spread of the
    /// chain means, which is right for many short chains, and cut short by Geyer's rule they give the usual estimate
    /// for a few long ones.
    pub fn ess(&self) -> f64 {
        let chains = self.layout.chains;
        let truncated = variance_of_sum(&self.values, chains, self.squares);
        // A faint but lasting difference between chains hides under the truncation, and shows here.
        let between: f64 = (0..chains).map(|chain| self.chain_sum(chain).powi(2)).sum();
        let variance = truncated.max(between / chi_square_ratio(chains - 1, 3.0));
        let count = self.values.len() as f64;
        (count * self.squares / variance).min(count * count.log10().max(1.0))
    }

    /// Nested R-hat (Margossian and others, 2024), or split R-hat where there are no superchains to compare.
    pub fn rhat(&self) -> f64 {
        if self.layout.is_nested() {
            return self.nested_rhat();
        }
        let length = self.layout.iterations as f64 / 2.0;
        let means: Vec<f64> = (0..self.layout.chains).flat_map(|chain| self.half_means(chain)).collect();
        ((length - 1.0) / length + mean_and_variance(&means).1 / self.variance_within_halves()).sqrt()
    }

    /// How far the chains moved together between their halves, in sds, less what `z` standard errors explain.
    pub fn drift(&self, z: f64) -> f64 {
        let (mean, variance) = mean_and_variance(&self.changes());
        let sd = (self.squares / self.values.len() as f64).sqrt();
        (mean.abs() - z * (variance / self.layout.chains as f64).sqrt()) / sd
    }

    /// The mean square of a chain's change between its halves, over the variance within a half.
    /// It is small when each chain has crossed its own region many times, whether or not the regions are one.
    pub fn wandering(&self) -> f64 {
        let changes = self.changes();
        changes.iter().map(|change| change * change).sum::<f64>() / changes.len() as f64 / self.variance_within_halves()
    }

    fn nested_rhat(&self) -> f64 {
        let Layout { chains, iterations, superchains } = self.layout;
        let means: Vec<f64> = (0..chains).map(|chain| self.chain_sum(chain) / iterations as f64).collect();
        let (centres, spreads): (Vec<f64>, Vec<f64>) =
            (0..superchains).map(|superchain| mean_and_variance(&means[self.layout.members(superchain)])).unzip();
        let explained = iterations as f64 * means.iter().map(|mean| mean * mean).sum::<f64>();
        let within_chains = (self.squares - explained).max(0.0) / (chains * (iterations - 1)) as f64;
        (1.0 + mean_and_variance(&centres).1 / (mean_and_variance(&spreads).0 + within_chains)).sqrt()
    }

    fn variance_within_halves(&self) -> f64 {
        let explained = |(half, length): (&Vec<f64>, f64)| half.iter().map(|sum| sum * sum / length).sum::<f64>();
        let explained: f64 = self.halves.iter().zip(half_lengths(self.layout)).map(explained).sum();
        (self.squares - explained).max(0.0) / (self.layout.chains * (self.layout.iterations - 2)) as f64
    }

    fn chain_sum(&self, chain: usize) -> f64 {
        self.halves[0][chain] + self.halves[1][chain]
    }

    fn half_means(&self, chain: usize) -> [f64; 2] {
        let lengths = half_lengths(self.layout);
        [0, 1].map(|half| self.halves[half][chain] / lengths[half])
    }

    fn changes(&self) -> Vec<f64> {
        (0..self.layout.chains).map(|chain| self.half_means(chain)).map(|[first, second]| second - first).collect()
    }
}

fn half_lengths(layout: Layout) -> [f64; 2] {
    [(layout.iterations / 2) as f64, layout.iterations.div_ceil(2) as f64]
}

/// The variance is zero for a single value.
pub fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, squares / (values.len().max(2) - 1) as f64)
}

/// Geyer's (1992) initial monotone sequence estimator.
fn variance_of_sum(values: &[f32], chains: usize, squares: f64) -> f64 {
    let at_lag = |lag: usize| match lag {
        0 => squares,
        _ => values.get(lag * chains..).map_or(0.0, |later| dot(&values[..later.len()], later)),
    };
    let (mut total, mut previous) = (-squares, f64::INFINITY);
    for lag in (0..MOST_LAGS).step_by(2) {
        previous = previous.min(at_lag(lag) + at_lag(lag + 1));
        if previous <= 0.0 {
            return total.max(0.0);
        }
        total += 2.0 * previous;
    }
    let batches = values.chunks(BATCH * chains).flat_map(|batch| chain_sums(batch, chains));
    let batched: Vec<f32> = batches.map(|sum| sum as f32).collect();
    variance_of_sum(&batched, chains, dot(&batched, &batched))
}

fn chain_sums(values: &[f32], chains: usize) -> Vec<f64> {
    let mut sums = vec![0.0; chains];
    vectorized(
        #[inline(always)]
        || {
            for iteration in values.chunks_exact(chains) {
                sums.iter_mut().zip(iteration).for_each(|(sum, &value)| *sum += f64::from(value));
            }
        },
    );
    sums
}

/// Sums in independent lanes, which the compiler can vectorise, and in blocks, which keep the rounding small.
fn dot(left: &[f32], right: &[f32]) -> f64 {
    let blocks = left.chunks(256 * LANES).zip(right.chunks(256 * LANES));
    blocks
        .map(|(left, right)| {
            vectorized(
                #[inline(always)]
                || block_dot(left, right),
            )
        })
        .sum()
}

#[inline(always)]
fn block_dot(left: &[f32], right: &[f32]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            lanes[lane] += left[lane] * right[lane];
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    lanes.into_iter().chain(rest).map(f64::from).sum()
}
