//! The estimators against processes whose answers are known.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Cauchy, Distribution, Exp1, LogNormal, Poisson, StandardNormal, StudentT};

use super::ranks::Ranks;
use super::*;

const MANY_SHORT: Layout = Layout { chains: 4096, iterations: 16, superchains: 16 };
const MIDDLING: Layout = Layout { chains: 64, iterations: 400, superchains: 16 };
const FEW_LONG: Layout = Layout { chains: 4, iterations: 10_000, superchains: 4 };

/// A stationary standard normal process with the given lag-one correlation.
fn autoregression(layout: Layout, correlation: f64, seed: u64) -> Vec<f64> {
    let mut draws = independent(StandardNormal, layout.draws(), seed);
    for index in layout.chains..draws.len() {
        draws[index] = correlation * draws[index - layout.chains] + (1.0 - correlation.powi(2)).sqrt() * draws[index];
    }
    draws
}

fn independent(distribution: impl Distribution<f64>, count: usize, seed: u64) -> Vec<f64> {
    distribution.sample_iter(StdRng::seed_from_u64(seed)).take(count).collect()
}

fn changed(layout: Layout, change: impl Fn(usize, usize, f64) -> f64) -> Mixing {
    let draws = autoregression(layout, 0.3, 1).into_iter().enumerate();
    let draws: Vec<f64> = draws.map(|(at, draw)| change(at % layout.chains, at / layout.chains, draw)).collect();
    Summariser::new(layout, &[]).mixing(&draws).unwrap()
}

fn summary(draws: &[f64]) -> Summary {
    let layout = Layout { chains: 4, iterations: draws.len() / 4, superchains: 4 };
    Summariser::new(layout, &[0.05, 0.5, 0.95]).summarise(draws)
}

#[test]
fn effective_draws_match_an_autoregression_in_every_layout() {
    for layout in [MANY_SHORT, MIDDLING, FEW_LONG] {
        for correlation in [-0.3f64, 0.0, 0.3, 0.9] {
            let length = layout.iterations as f64;
            let lags = (1..layout.iterations).map(|lag| (1.0 - lag as f64 / length) * correlation.powi(lag as i32));
            let exact = layout.draws() as f64 / (1.0 + 2.0 * lags.sum::<f64>());
            let summariser = Summariser::new(layout, &[]);
            let ess = |seed| summariser.mixing(&autoregression(layout, correlation, seed)).unwrap().ess_bulk;
            let ratio = (0..4).map(ess).sum::<f64>() / 4.0 / exact;
            assert!((0.9..1.1).contains(&ratio), "{layout:?} at {correlation}: {ratio}");
        }
    }
}

#[test]
fn standard_errors_cover_at_their_nominal_rate() {
    let layout = Layout { chains: 64, iterations: 100, superchains: 16 };
    let summariser = Summariser::new(layout, &[0.05]);
    let mut covered = [0, 0];
    for seed in 0..400 {
        let summary = summariser.summarise(&autoregression(layout, 0.5, seed));
        let quantile = summary.quantiles[0];
        covered[0] += usize::from(summary.mean.unwrap().abs() < 1.645 * summary.mcse_mean.unwrap());
        covered[1] += usize::from((quantile.value + 1.644_854).abs() < 1.645 * quantile.mcse.unwrap());
    }
    assert!(covered.iter().all(|count| (342..=378).contains(count)), "{covered:?} of 400, where 360 are expected");
}

#[test]
fn converged_chains_pass_however_short() {
    for layout in [MANY_SHORT, MIDDLING, FEW_LONG] {
        let mixing = changed(layout, |_, _, draw| draw);
        assert!(mixing.rhat < 1.003 && mixing.drift <= 0.0, "{layout:?}: {mixing:?}");
    }
}

#[test]
fn rhat_sees_a_shifted_or_a_narrow_superchain() {
    for layout in [MANY_SHORT, MIDDLING, FEW_LONG] {
        let odd = |chain| layout.superchain_of(chain) == 0;
        assert!(changed(layout, |chain, _, draw| if odd(chain) { draw + 1.0 } else { draw }).rhat > 1.02);
        assert!(changed(layout, |chain, _, draw| if odd(chain) { draw / 5.0 } else { draw }).rhat > 1.02);
    }
}

#[test]
fn a_trend_shared_by_all_chains_is_seen() {
    let trend = |layout: Layout| changed(layout, |_, time, draw| draw + time as f64 / layout.iterations as f64);
    assert!(trend(MANY_SHORT).drift > 0.3);
    assert!(trend(FEW_LONG).rhat > 1.02);
}

#[test]
fn chains_in_modes_wander_less_than_slow_ones() {
    let modes = changed(MIDDLING, |chain, _, draw| if chain < 32 { draw + 20.0 } else { draw });
    let slow = Summariser::new(MIDDLING, &[]).mixing(&autoregression(MIDDLING, 0.999, 1)).unwrap();
    assert!(modes.wandering < 0.1 && slow.wandering > 1.0, "{modes:?} {slow:?}");
}

#[test]
fn order_statistics_and_ranks_match_a_sort() {
    let mut random = StdRng::seed_from_u64(1);
    let kinds: [fn(f64) -> f64; 5] = [|x| x, |x| (300.0 * x).exp(), f64::round, |x| 1e8 + x * 1e-7, |x| x.max(1.0)];
    for (kind, count) in kinds.into_iter().flat_map(|kind| [1, 2, 7, 1000, 20_000].map(|count| (kind, count))) {
        let draws: Vec<f64> = independent(StandardNormal, count, random.random()).into_iter().map(kind).collect();
        let mut sorted = draws.clone();
        sorted.sort_by(f64::total_cmp);
        let mut ranks = Ranks::new(&draws);
        for rank in [0, count / 20, count / 2, count - 1] {
            assert_eq!(ranks.sorted(rank..rank + 1), [sorted[rank]]);
        }
        let identity: Vec<f32> = (0..count).map(|rank| rank as f32).collect();
        for (draw, rank) in draws.iter().zip(ranks.scored(&identity)) {
            let middle = (sorted.partition_point(|x| x < draw) + sorted.partition_point(|x| x <= draw)) / 2;
            assert!(middle.abs_diff(rank as usize) <= count / 128);
        }
    }
}

#[test]
fn quantiles_interpolate_and_moments_survive_a_large_mean() {
    let summary = summary(&(0..40).map(|step| 1e12 + f64::from(step)).collect::<Vec<_>>());
    assert_eq!(summary.mean, Some(1e12 + 19.5));
    assert!((summary.sd.unwrap() - (40.0f64 * 41.0 / 12.0).sqrt()).abs() < 1e-12);
    assert_eq!(summary.quantiles[0].value, 1e12 + 1.95);
}

#[test]
fn heavy_tails_lose_their_moments_and_light_ones_keep_them() {
    fn flagged(distribution: impl Distribution<f64> + Copy, change: fn(f64) -> f64) -> usize {
        let counts = (0..100).map(|seed| (seed, if seed < 90 { 6000 } else { 40_000 }));
        let draws = |(seed, count)| independent(distribution, count, seed).into_iter().map(change).collect::<Vec<_>>();
        counts.map(draws).filter(|draws| summary(draws).character == Character::HeavyTailed).count()
    }
    let cauchy = Cauchy::new(0.0, 1.0).unwrap();
    assert_eq!(flagged(cauchy, |x| x), 100);
    assert!(flagged(cauchy, f64::abs) >= 99);
    assert_eq!(flagged(StudentT::new(4.0).unwrap(), f64::exp), 100);
    assert_eq!(flagged(LogNormal::new(0.0, 1.0).unwrap(), |x| x), 0);
    assert_eq!(flagged(StudentT::new(4.0).unwrap(), |x| x), 0);
    assert_eq!(flagged(Exp1, |x| x), 0);
    assert_eq!(flagged(Poisson::new(0.01).unwrap(), |x| x), 0);
    assert_eq!(flagged(Beta::new(0.2, 5.0).unwrap(), |x| x), 0);
}

#[test]
fn constants_and_values_that_are_not_finite_are_told_apart() {
    let constant = summary(&[1.0, 1.0 + f64::EPSILON, 1.0, 1.0].repeat(10));
    assert_eq!((constant.character, constant.mean, constant.sd), (Character::Constant, Some(1.0), Some(0.0)));
    assert_eq!(constant.rhat, None);

    let mut draws = independent(StandardNormal, 400, 1);
    draws[7] = f64::INFINITY;
    let infinite = summary(&draws);
    assert_eq!((infinite.character, infinite.mean), (Character::NotFinite, None));
    assert!(infinite.quantiles[1].value.abs() < 0.2 && infinite.ess_bulk.is_some());

    draws[7] = f64::NAN;
    for unordered in [summary(&draws), summary(&[])] {
        assert_eq!(unordered.character, Character::NotFinite);
        assert!(unordered.quantiles[1].value.is_nan());
    }
}
