//! Whether fits are right on average: simulation-based calibration (Talts and others, 2018), and the MCSE's coverage.
//!
//! The long forms run with `cargo test --test product calibration -- --ignored`.

use manychain::{Data, Device, Fit, Options, Program};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::posteriors::normals;

const REGRESSION: &str = "
data { vector[20] x; vector[20] y; }
parameters { real a; real b; real<lower=0> sigma; }
model { a ~ std_normal(); b ~ normal(0, 2); sigma ~ lognormal(0, 0.5); y ~ normal(a + b * x, sigma); }";

const HIERARCHY: &str = "
data { vector[8] y; }
parameters { real mu; real<lower=0> tau; vector<offset=mu, multiplier=tau>[8] theta; }
model { mu ~ std_normal(); tau ~ std_normal(); theta ~ normal(mu, tau); y ~ normal(theta, 1); }";

/// Data from the prior, and the true values of three parameters.
type Simulation = (Data, [(&'static str, f64); 3]);

fn regression(random: &mut StdRng) -> Simulation {
    let (prior, x) = (normals(random, 3), normals(random, 20));
    let (a, b, sigma) = (prior[0], 2.0 * prior[1], (0.5 * prior[2]).exp());
    let y: Vec<f64> = x.iter().zip(normals(random, 20)).map(|(x, noise)| a + b * x + sigma * noise).collect();
    (Data::new().with("x", x).with("y", y), [("a", a), ("b", b), ("sigma", sigma)])
}

fn hierarchy(random: &mut StdRng) -> Simulation {
    let prior = normals(random, 2);
    let (mu, tau) = (prior[0], prior[1].abs());
    let theta: Vec<f64> = normals(random, 8).iter().map(|z| mu + tau * z).collect();
    let y: Vec<f64> = theta.iter().zip(normals(random, 8)).map(|(theta, noise)| theta + noise).collect();
    (Data::new().with("y", y), [("mu", mu), ("tau", tau), ("theta[1]", theta[0])])
}

fn fit(program: &Program, data: &Data, seed: u64, ess: usize) -> Fit {
    program.sample(data, &Options { device: Device::Cpu, seed, ess: Some(ess), ..Options::default() }).unwrap()
}

/// The share of the draws below the truth must be uniform: Kolmogorov's test, at one in a thousand.
fn calibrate(program: &str, simulate: fn(&mut StdRng) -> Simulation, runs: usize) {
    let (program, mut random) = (Program::new(program).unwrap(), StdRng::seed_from_u64(1));
    let (mut shares, mut flagged) = ([const { Vec::new() }; 3], 0);
    for seed in 0..runs as u64 {
        let (data, truths) = simulate(&mut random);
        let fit = fit(&program, &data, seed, 1000);
        flagged += usize::from(!fit.converged());
        for (shares, (name, truth)) in shares.iter_mut().zip(truths) {
            shares.push(fit.draws(name).unwrap().map(|draw| f64::from(draw < truth)).mean());
        }
    }
    assert!(flagged <= runs / 100, "{flagged} of {runs} fits were flagged");
    for mut shares in shares {
        shares.sort_by(f64::total_cmp);
        let gaps = shares.iter().enumerate().map(|(rank, share)| (share - (rank as f64 + 0.5) / runs as f64).abs());
        let distance = gaps.fold(0.0, f64::max) * (runs as f64).sqrt();
        assert!(distance < 1.95, "Kolmogorov's statistic is {distance}");
    }
}

/// Intervals of 1.645 MCSE about a mean and about a 5% point must each hold the truth nine times in ten.
fn cover(runs: u64) {
    let program = "parameters { real<lower=0> rate; real x; } model { rate ~ gamma(3, 2); x ~ normal(1, 2); }";
    let program = Program::new(program).unwrap();
    let truths = [("rate", 1.5, 0.408_845_7), ("x", 1.0, 1.0 - 2.0 * 1.644_853_6)];
    let mut covered = [[0.0; 2]; 2];
    for seed in 0..runs {
        let fit = fit(&program, &Data::new(), seed, 4000);
        assert!(fit.converged(), "seed {seed}: {:?}", fit.problems());
        for ((name, mean, point), [means, points]) in truths.into_iter().zip(&mut covered) {
            let summary = fit.summary(name).unwrap();
            *means += f64::from((summary.mean.unwrap() - mean).abs() < 1.645 * summary.mcse_mean.unwrap());
            *points +=
                f64::from((summary.quantiles[0].value - point).abs() < 1.645 * summary.quantiles[0].mcse.unwrap());
        }
    }
    let (expected, error) = (0.9 * runs as f64, (0.09 * runs as f64).sqrt());
    assert!(covered.as_flattened().iter().all(|count| (count - expected).abs() < 3.3 * error), "{covered:?} of {runs}");
}

#[test]
fn a_regression_is_calibrated() {
    calibrate(REGRESSION, regression, 100);
}

#[test]
fn a_hierarchical_model_is_calibrated() {
    calibrate(HIERARCHY, hierarchy, 100);
}

#[test]
fn the_mcse_covers_the_truth() {
    cover(200);
}

#[test]
#[ignore = "6,000 fits"]
fn calibration_and_coverage_hold_over_thousands_of_fits() {
    calibrate(REGRESSION, regression, 2000);
    calibrate(HIERARCHY, hierarchy, 2000);
    cover(2000);
}
