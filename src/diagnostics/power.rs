//! Power scaling: how far a variable's distribution moves when a part of the density is raised to a power near one
//! (Kallioinen, Paananen, Bürkner and Vehtari, 2024).

use std::f64::consts::LN_2;

use super::tails::pareto;

/// The powers that the derivative is taken between.
const POWERS: [f64; 2] = [0.99, 1.01];
/// Log densities that differ by less than this are taken to be the same, and rounded differently.
const LEAST_RANGE: f64 = 1e-7;
const SHORTEST_TAIL: usize = 5;

/// The importance weights of some draws under each power of one part of their density.
pub struct PowerScaling {
    /// Each adds up to one. There are none if that part is the same in every draw.
    weights: Vec<(f64, Vec<f64>)>,
    /// The larger generalised Pareto shape of the weights' tails. Above 0.7 they cannot be relied on.
    pub pareto_k: Option<f64>,
}

impl PowerScaling {
    /// Takes the logarithm of that part at each draw.
    pub fn new(log_densities: &[f64]) -> Self {
        let (least, most) =
            log_densities.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        let mut scaling = Self { weights: Vec::new(), pareto_k: None };
        for power in POWERS.into_iter().filter(|_| most - least > LEAST_RANGE) {
            let largest = if power < 1.0 { least } else { most };
            let mut weights: Vec<_> = log_densities.iter().map(|x| ((power - 1.0) * (x - largest)).exp()).collect();
            scaling.pareto_k = smooth(&mut weights).into_iter().chain(scaling.pareto_k).reduce(f64::max);
            let total: f64 = weights.iter().sum();
            weights.iter_mut().for_each(|weight| *weight /= total);
            scaling.weights.push((power, weights));
        }
        scaling
    }

    /// The cumulative Jensen-Shannon distance that a variable moves, for each doubling of the power. `order` sorts its
    /// draws, which are finite.
    pub fn sensitivity(&self, draws: &[f64], order: &[usize]) -> f64 {
        let slope = |(power, weights): &(f64, Vec<f64>)| {
            let from_below = distance(order.iter().map(|&at| (draws[at], weights[at])));
            let from_above = distance(order.iter().rev().map(|&at| (draws[at], weights[at])));
            from_below.max(from_above) / power.log2().abs()
        };
        self.weights.iter().map(slope).fold(0.0, |mean, slope| mean + slope / POWERS.len() as f64)
    }
}

/// Puts the quantiles of a generalised Pareto distribution in the place of the largest weights, and gives its shape
/// (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).
fn smooth(weights: &mut [f64]) -> Option<f64> {
    let count = weights.len();
    let length = Some((count / 5).min((3.0 * (count as f64).sqrt()) as usize)).filter(|&it| it >= SHORTEST_TAIL)?;
    let order = &ascending(weights)[count - length - 1..];
    let tail: Vec<_> = order.iter().map(|&at| weights[at]).collect();
    let (shape, scale) = pareto(&tail).filter(|(shape, _)| shape.is_normal())?;
    for (rank, &at) in order[1..].iter().enumerate() {
        let probability = (rank as f64 + 0.5) / length as f64;
        weights[at] = (tail[0] + scale * (-shape * (-probability).ln_1p()).exp_m1() / shape).min(tail[length]);
    }
    Some(shape)
}

/// The positions of some numbers, from that of the least to that of the greatest.
pub fn ascending(numbers: &[f64]) -> Vec<usize> {
    let mut order: Vec<_> = (0..numbers.len()).collect();
    order.sort_unstable_by(|&a, &b| numbers[a].total_cmp(&numbers[b]));
    order
}

/// The distance between the plain and the weighted distribution functions of sorted draws (Nguyen and Vreeken, 2015),
/// as a share of its upper bound.
fn distance(sorted: impl ExactSizeIterator<Item = (f64, f64)> + Clone) -> f64 {
    let step = 1.0 / sorted.len() as f64;
    let (mut plain, mut weighted, mut divergence, mut bound) = (0.0, 0.0, 0.0, 0.0);
    for ((draw, weight), (next, _)) in sorted.clone().zip(sorted.skip(1)) {
        (plain, weighted) = (plain + step, weighted + weight);
        let area = (next - draw).abs() * (plain + weighted);
        divergence += area * half_divergence((plain - weighted) / (plain + weighted));
        bound += area;
    }
    if bound > 0.0 { (divergence / LN_2 / bound).sqrt() } else { 0.0 }
}

/// `((1 + d) ln(1 + d) + (1 - d) ln(1 - d)) / 2`, whose terms cancel for a small `d`.
fn half_divergence(d: f64) -> f64 {
    let square = d * d;
    if square < 1e-3 {
        return square * (0.5 + square * (1.0 / 12.0 + square / 30.0));
    }
    [1.0 + d, 1.0 - d].into_iter().filter(|&x| x > 0.0).map(|x| 0.5 * x * x.ln()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::normal_quantile;

    fn normal_scores(count: usize) -> Vec<f64> {
        (0..count).map(|rank| normal_quantile((rank as f64 + 0.5) / count as f64)).collect()
    }

    /// The expected values are those of `psense` in arviz-stats 1.3 for the same draws.
    #[test]
    fn sensitivities_are_those_of_arviz() {
        let draws = normal_scores(4000);
        for (centre, expected) in [(0.0, 0.0806), (3.0, 0.4917)] {
            let log_densities: Vec<_> = draws.iter().map(|x| -0.5 * (x - centre).powi(2)).collect();
            let found = PowerScaling::new(&log_densities).sensitivity(&draws, &ascending(&draws));
            assert!((found / expected - 1.0).abs() < 0.01, "{found} against {expected}");
        }
    }

    #[test]
    fn a_few_draws_with_most_of_the_weight_show_in_k() {
        let k = |sd: f64| PowerScaling::new(&normal_scores(4000).iter().map(|x| sd * x).collect::<Vec<_>>()).pareto_k;
        assert!(k(10.0).unwrap() < 0.3 && k(400.0).unwrap() > 0.7);
        assert_eq!(k(0.0), None);
    }
}
