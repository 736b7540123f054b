//! Posteriors whose answers are known, and which every device must get right or flag.

use manychain::{Cause, Data, Fit, Options, Program};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_distr::{Distribution, StandardNormal};

pub const CENTRED_SCHOOLS: &str = "
data { vector[8] y; vector[8] s; }
parameters { real mu; real<lower=0> tau; vector[8] theta; }
model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau); y ~ normal(theta, s); }";

pub fn fit(program: &str, data: &Data, options: &Options) -> Fit {
    let fit = Program::new(program).and_then(|program| program.sample(data, options));
    fit.unwrap_or_else(|error| panic!("{error}"))
}

pub fn normals(random: &mut impl Rng, count: usize) -> Vec<f64> {
    StandardNormal.sample_iter(random).take(count).collect()
}

pub fn causes(fit: &Fit) -> Vec<Cause> {
    fit.problems().iter().map(|problem| problem.cause).collect()
}

/// Asserts that the fit passes, that the mean is within its Monte Carlo error, and that the sd is as close.
#[track_caller]
pub fn assert_moments(fit: &Fit, name: &str, mean: f64, sd: f64) {
    assert!(fit.converged(), "{:?}", fit.problems());
    let summary = fit.summary(name).unwrap();
    let errors = (summary.mean.unwrap() - mean) / summary.mcse_mean.unwrap();
    assert!(errors.abs() < 4.5, "{name} should have mean {mean}: {summary:?}");
    let allowed = 5.0 / summary.ess_tail.unwrap().sqrt();
    assert!((summary.sd.unwrap() / sd - 1.0).abs() < allowed, "{name} should have sd {sd}: {summary:?}");
}

/// Asserts that the first problem names the parameter first and points to a funnel, or else that the fit passes
/// with the right 5% point.
#[track_caller]
fn assert_right_or_flagged(fit: &Fit, name: &str, (point, allowed): (f64, f64)) {
    match fit.problems().first() {
        Some(problem) => assert!(
            problem.parameters[0] == name
                && (problem.cause == Cause::StuckChains || problem.advice.contains("non-centred")),
            "{problem:?}"
        ),
        None => {
            let found = fit.summary(name).unwrap().quantiles[0].value;
            assert!((found - point).abs() < allowed, "the fit passes, with {found} for the 5% point of {name}");
        }
    }
}

/// With a flat prior and a known sd, a regression's posterior is normal. The predictor is far from zero and unscaled.
pub fn an_unscaled_regression_is_exact(options: &Options) {
    let mut random = StdRng::seed_from_u64(1);
    let x: Vec<f64> = normals(&mut random, 40).iter().map(|z| 2000.0 + 10.0 * z).collect();
    let y: Vec<f64> = x.iter().zip(normals(&mut random, 40)).map(|(x, noise)| 30.0 - 0.02 * x + noise).collect();
    let [x_mean, y_mean] = [&x, &y].map(|values| values.iter().sum::<f64>() / 40.0);
    let squares: f64 = x.iter().map(|x| (x - x_mean).powi(2)).sum();
    let slope = x.iter().zip(&y).map(|(x, y)| (x - x_mean) * y).sum::<f64>() / squares;

    let program =
        "data { vector[40] x; vector[40] y; } parameters { real a; real b; } model { y ~ normal(a + b * x, 1); }";
    let fit = fit(program, &Data::new().with("x", x).with("y", y), options);
    assert_moments(&fit, "b", slope, squares.recip().sqrt());
    assert_moments(&fit, "a", y_mean - slope * x_mean, (1.0 / 40.0 + x_mean * x_mean / squares).sqrt());
}

pub fn constrained_parameters_are_exact(options: &Options) {
    let program = "parameters { simplex[3] share; real<lower=0> rate; }
                   model { share ~ dirichlet([1, 2, 5]'); rate ~ gamma(3, 2); }";
    let fit = fit(program, &Data::new(), options);
    assert_moments(&fit, "share[2]", 0.25, (0.25f64 * 0.75 / 9.0).sqrt());
    assert_moments(&fit, "rate", 1.5, 0.75f64.sqrt());
    for name in ["share[1]", "share[2]", "share[3]", "rate"] {
        let summary = fit.summary(name).unwrap();
        assert!(summary.ess_bulk.unwrap().min(summary.ess_tail.unwrap()) >= options.required_ess() as f64);
    }
}

pub fn schools() -> Data {
    Data::new().with("y", [28, 8, -3, 7, -1, 1, 18, 12]).with("s", [15, 10, 16, 11, 9, 11, 10, 18])
}

/// Its moments, and the 5% point of `tau`, are by quadrature.
pub fn centred_eight_schools_is_right_or_flagged(options: &Options) {
    let helped = fit(CENTRED_SCHOOLS, &schools(), options);
    assert_moments(&helped, "mu", 4.397, 3.318);
    assert_moments(&helped, "tau", 3.598, 3.220);
    assert_right_or_flagged(&helped, "tau", (0.246, 0.1));

    // A scale that is a local variable keeps the sampler to the form that was written.
    let program = CENTRED_SCHOOLS.replace("theta ~ normal(mu, tau);", "real sd = tau; theta ~ normal(mu, sd);");
    assert_right_or_flagged(&fit(&program, &schools(), options), "tau", (0.246, 0.1));
}

pub fn neals_funnel_is_right_or_flagged(options: &Options) {
    for prior in ["x ~ normal(0, exp(v / 2));", "target += -4.5 * v - dot_self(x) / exp(v) / 2;"] {
        let program = format!("parameters {{ real v; vector[9] x; }} model {{ v ~ normal(0, 3); {prior} }}");
        assert_right_or_flagged(&fit(&program, &Data::new(), options), "v", (-4.935, 0.5));
    }
}

pub fn unequal_separate_modes_are_flagged(options: &Options) {
    let program = "parameters { real other; real x; }
        model { other ~ std_normal(); target += log_mix(0.2, normal_lpdf(x | -6, 0.3), normal_lpdf(x | 5, 0.3)); }";
    let fit = fit(program, &Data::new(), options);
    assert_eq!(causes(&fit), [Cause::SeparateModes], "{:?}", fit.problems());
    assert_eq!(fit.problems()[0].parameters, ["x"]);
}

pub fn improper_posteriors_are_flagged(options: &Options) {
    let programs = [
        ("parameters { real a; real b; } model { a ~ std_normal(); }", vec!["b"]),
        ("parameters { real a; real b; real c; } model { 1 ~ normal(a + b, 1); c ~ std_normal(); }", vec!["a", "b"]),
        ("parameters { real b; } model { {0, 0, 1, 1} ~ bernoulli_logit(b * [-2, -1, 1, 2]'); }", vec!["b"]),
        ("parameters { real<lower=0> b; } model { 0 ~ normal(0, b); }", vec!["b"]),
    ];
    for (program, names) in programs {
        let fit = fit(program, &Data::new(), options);
        let improper = fit.problems().iter().find(|problem| problem.cause == Cause::Improper);
        assert_eq!(improper.unwrap_or_else(|| panic!("{program}: {:?}", fit.problems())).parameters, names);
    }
}
