//! Whether a variable's tails are too heavy for a mean and an sd.

use super::ranks::Ranks;

/// A tail whose generalised Pareto shape is above this has no variance.
const CRITICAL_SHAPE: f64 = 0.5;
/// The standard errors by which an estimate must pass the critical shape.
const MARGIN: f64 = 1.5;
const SHORTEST_TAIL: f64 = 20.0;
/// The variance is well estimated, whatever the shape, while the kurtosis is below this share of the effective draws.
const SETTLED_VARIANCE: f64 = 0.005;

/// `deviations` are the draws less their mean, on a scale at which none exceeds two. They are worth `ess` independent
/// ones, and that sets how far out the tail can be trusted to have been explored.
pub fn are_heavy(deviations: &[f32], ranks: &mut Ranks<'_>, ess: f64) -> bool {
    let count = deviations.len();
    let ess = ess.min(count as f64);
    let effective_length = (ess / 5.0).min(4.0 * ess.sqrt());
    if effective_length < SHORTEST_TAIL || kurtosis(deviations) < SETTLED_VARIANCE * ess {
        return false;
    }
    let length = (effective_length / ess * count as f64) as usize;
    let limit = CRITICAL_SHAPE + MARGIN * (1.0 + CRITICAL_SHAPE) / effective_length.sqrt();
    let lower: Vec<f64> = ranks.sorted(0..length + 1).iter().rev().map(|draw| -draw).collect();
    let upper = ranks.sorted(count - length - 1..count);
    // A tail can have a heavy shape and still be too short to matter, as where draws pile up against a bound.
    let reach = |tail: &[f64]| tail[length] - tail[0];
    let longest = reach(upper).max(reach(&lower));
    [upper, &lower].into_iter().any(|tail| reach(tail) > longest / 4.0 && pareto(tail).is_some_and(|(k, _)| k > limit))
}

fn kurtosis(deviations: &[f32]) -> f64 {
    let (mut squares, mut fourths) = ([0.0f32; 8], [0.0f32; 8]);
    for chunk in deviations.chunks(8) {
        for ((square, fourth), deviation) in squares.iter_mut().zip(&mut fourths).zip(chunk) {
            *square += deviation * deviation;
            *fourth += (deviation * deviation) * (deviation * deviation);
        }
    }
    deviations.len() as f64 * f64::from(fourths.iter().sum::<f32>() / squares.iter().sum::<f32>().powi(2))
}

/// The generalised Pareto shape and scale of a sorted tail's excesses over its first value (Zhang and Stephens, 2009).
/// A tail that is mostly ties has none.
pub fn pareto(tail: &[f64]) -> Option<(f64, f64)> {
    let excesses: Vec<f64> = tail[1..].iter().map(|draw| draw - tail[0]).collect();
    let count = excesses.len() as f64;
    let (quartile, largest) = (excesses[excesses.len() / 4], excesses[excesses.len() - 1]);
    if quartile <= 0.0 {
        return None;
    }
    let shape_at = |theta: f64| excesses.iter().map(|excess| (-theta * excess).ln_1p()).sum::<f64>() / count;
    let points = 20 + (count.sqrt() as usize).min(20);
    let profile = |point: usize| {
        let theta = 1.0 / largest + (1.0 - (points as f64 / (point as f64 + 0.5)).sqrt()) / (3.0 * quartile);
        let shape = shape_at(theta);
        (theta, count * ((-theta / shape).ln() - shape - 1.0))
    };
    let profile: Vec<(f64, f64)> = (0..points).map(profile).collect();
    let best = profile.iter().map(|&(_, likelihood)| likelihood).fold(f64::NEG_INFINITY, f64::max);
    let weighted = profile.iter().map(|&(theta, likelihood)| (theta, (likelihood - best).exp()));
    let (sum, total) =
        weighted.fold((0.0, 0.0), |(sum, total), (theta, weight)| (sum + theta * weight, total + weight));
    let shape = shape_at(sum / total);
    Some((shape, -shape * total / sum))
}
