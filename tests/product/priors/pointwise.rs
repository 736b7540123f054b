//! Log likelihoods and replicates, held to what a program's own generated quantities give.

use manychain::{Fit, Options, Sampler};

use super::{data, options, program};

const FUNCTIONS: &str = "
  real partial_lpmf(array[] int k, int first, int last, vector x, real a) {
    real total = 0;
    for (n in 1:size(k)) total += poisson_log_lupmf(k[n] | a * x[first + n - 1]);
    return total;
  }
  void observe_lp(real v, real a) { v ~ normal(a, 1); }
  real flat_lpdf(real v, real a) { return -abs(v - a) - log(2); }
  real own_lpdf(real v, real a) { return -abs(v - a) - log(2); }
  vector decay(real t, vector v, real a) { return -a * v; }
  real own_rng(real a) { return double_exponential_rng(a, 1); }";

/// Chains that hardly leave their starts are enough to compare two functions of the parameters.
fn fit(likelihood: &str, generated: &str, draws: usize) -> Fit {
    let rest = format!(
        "parameters {{ real<lower=0.4, upper=0.6> a; }} model {{ a ~ beta(2, 3); {likelihood} }}
        generated quantities {{ {generated} }}"
    );
    let sampler = Sampler::Hmc { step_size: 0.1, steps: 1 };
    let options = Options { sampler, chains: Some(64), warmup: Some(0), draws: Some(draws), ..options(400) };
    program(FUNCTIONS, &rest).sample(&data(), &options).unwrap()
}

#[test]
fn log_likelihoods_are_those_written_by_hand() {
    let mixture = "log_mix(a, normal_lpdf(y[n] | 0, 1), normal_lpdf(y[n] | a, 2))";
    let cases = [
        ("y ~ normal(a * x, a);", "y", "1:N", "normal_lpdf(y[n] | a * x[n], a)"),
        ("y[2:] ~ normal(a * y[:3], 1);", "y", "2:N", "normal_lpdf(y[n] | a * y[n - 1], 1)"),
        ("k ~ poisson_log_glm(to_matrix(x), 1, [a]');", "k", "1:N", "poisson_log_lpmf(k[n] | 1 + a * x[n])"),
        ("y ~ normal(x, a) T[0, ];", "y", "1:N", "normal_lpdf(y[n] | x[n], a) - normal_lccdf(0 | x[n], a)"),
        ("target += reduce_sum(partial_lupmf, k, 1, x, a);", "k", "1:N", "poisson_log_lpmf(k[n] | a * x[n])"),
        ("for (v in y) observe_lp(v, a);", "y", "1:N", "normal_lpdf(y[n] | a, 1)"),
        ("for (n in 1:N) target += k[n] * flat_lpdf(y[n] | a);", "y", "1:N", "k[n] * flat_lpdf(y[n] | a)"),
        ("log(y) ~ normal(a, 1); target += -sum(log(y));", "y", "1:N", "lognormal_lpdf(y[n] | a, 1)"),
        ("vector[N] all = y; all[1] = a; all ~ normal(x, a);", "all", "2:N", "normal_lpdf(y[n] | x[n], a)"),
        ("target += -0.5 * square(y - a);", "line_11", "1:N", "-0.5 * square(y[n] - a)"),
        (
            "y[{4, 1}] ~ weibull(2, a); target += weibull_lccdf(y[2:3] | 2, a);",
            "y",
            "1:N",
            "n == 2 || n == 3 ? weibull_lccdf(y[n] | 2, a) : weibull_lpdf(y[n] | 2, a)",
        ),
        (
            "for (n in 1:N) { vector[2] ps = log([a, 1 - a]'); ps[1] += normal_lpdf(y[n] | 0, 1);
              ps[2] += normal_lpdf(y[n] | a, 2); target += log_sum_exp(ps); }",
            "y",
            "1:N",
            mixture,
        ),
        (
            "for (n in 1:N) if (k[n] == 0) target += log(a); else { target += log1m(a); k[n] ~ poisson(a) T[1, ]; }",
            "k",
            "1:N",
            "k[n] == 0 ? log(a) : log1m(a) + poisson_lpmf(k[n] | a) - log1m_exp(-a)",
        ),
        (
            "vector[N] each; for (n in 1:N) each[n] = cauchy_lpdf(y[n] | a, 1); target += sum(each);",
            "y",
            "1:N",
            "cauchy_lpdf(y[n] | a, 1)",
        ),
        (
            "{y[1:2], y[3:4]} ~ multi_normal([a, 0]', identity_matrix(2));",
            "y",
            "1:2",
            "normal_lpdf(y[2 * n - 1:2 * n] | [a, 0]', 1)",
        ),
    ];
    for (likelihood, name, range, by_hand) in cases {
        let fit = fit(likelihood, &format!("vector[N] log_lik; for (n in {range}) log_lik[n] = {by_hand};"), 2);
        let found =
            fit.log_likelihood().and_then(|it| it.draws.get(name)).unwrap_or_else(|it| panic!("{likelihood}: {it}"));
        let expected = fit.draws("log_lik").unwrap();
        let unset: Vec<_> = (0..4).filter(|&column| expected[(0, column)].is_nan()).collect();
        assert!((found - expected.remove_columns_at(&unset)).iter().all(|error| error.abs() < 1e-10), "{likelihood}");
    }
}

#[test]
fn log_likelihoods_through_a_loose_solver_still_add_up() {
    let likelihood = "y ~ normal(ode_rk45_tol(decay, [3]', 0, {1, 2, 3, 9}, 1e-2, 1e-2, 999, a)[:, 1], 0.1);";
    let fit = fit(likelihood, "real first = normal_lpdf(y[1] | 3 * exp(-a), 0.1);", 2);
    assert!((fit.log_likelihood().unwrap().draws.get("y[1]").unwrap() - fit.draws("first").unwrap()).amax() < 0.1);
}

#[test]
fn replicates_have_the_distribution_of_those_drawn_by_hand() {
    let cases = [
        ("y ~ normal_id_glm(to_matrix(x), 1, [a]', 2);", "y", "normal_rng(1 + a * x[n], 2)"),
        ("k ~ binomial_logit(5, a * x);", "k", "binomial_rng(5, inv_logit(a * x[n]))"),
        ("target += reduce_sum(partial_lupmf, k, 1, x, a);", "k", "poisson_log_rng(a * x[n])"),
        ("y ~ normal(0, 4 * a) T[0, ];", "y", "abs(normal_rng(0, 4 * a))"),
        ("for (n in 1:N) y[n] ~ own(a * x[n]);", "y", "own_rng(a * x[n])"),
        ("y ~ multi_normal(x, a * identity_matrix(N));", "y", "normal_rng(x[n], sqrt(a))"),
        ("k ~ multinomial([a, 1 - a, a, 1 - a]' / 2);", "k", "binomial_rng(6, (n % 2 ? a : 1 - a) / 2)"),
        (
            "for (n in 1:N) target += log_mix(a / 2, normal_lpdf(y[n] | 5, 1), normal_lpdf(y[n] | x[n], 1));",
            "y",
            "normal_rng(bernoulli_rng(a / 2) ? 5 : x[n], 1)",
        ),
    ];
    for (likelihood, name, by_hand) in cases {
        let fit = fit(likelihood, &format!("vector[N] again; for (n in 1:N) again[n] = {by_hand};"), 100);
        let replicates = fit.replicates().unwrap_or_else(|error| panic!("{likelihood}: {error}"));
        assert_eq!(replicates.observed, [fit.data(name).unwrap().values.to_vec()]);
        let (found, expected) = (replicates.draws.get(name).unwrap(), fit.draws("again").unwrap());
        for (found, expected) in found.column_iter().zip(expected.column_iter()) {
            let [shift, ratio] = [found.mean() - expected.mean(), found.variance() / expected.variance()];
            assert!(shift.abs() < 0.08 * expected.variance().sqrt() && ratio.ln().abs() < 0.16, "{likelihood}");
        }
    }
}

#[test]
fn what_cannot_be_derived_is_refused_with_the_reason() {
    let for_log_likelihood = [
        ("y ~ multi_normal(x, a * identity_matrix(N));", "one joint density"),
        ("y ~ normal(a, 1); target += -N * normal_lccdf(0 | a, 1);", "not of any one observation"),
        ("real lp; for (n in 1:N) lp = normal_lpdf(y[n] | a, 1); target += lp;", "not the sum"),
        ("if (off) y ~ normal(a, 1);", "has no likelihood"),
    ];
    for (likelihood, phrase) in for_log_likelihood {
        let error = fit(likelihood, "", 2).log_likelihood().err().expect(likelihood);
        assert!(error.message().contains(phrase), "{error}");
    }
    let for_replicates = [
        ("y[:2] ~ normal(a, 1); target += normal_lccdf(y[3:] | a, 1);", "is censored"),
        ("for (n in 1:N) y[n] ~ flat(a);", "no `flat_rng`"),
        ("log(y) ~ normal(a, 1);", "not the density of the data as they are"),
        ("y ~ normal(a, 1); y ~ cauchy(a, 1);", "several densities"),
        ("for (n in 1:N) if (k[n] > 0) k[n] ~ poisson(a);", "according to the observed value"),
        ("y ~ normal(a, 1); target += -N * normal_lccdf(0 | a, 1);", "not a call of one density"),
        ("y ~ wiener(1, 0.1, a, 1);", "`wiener_lpdf`"),
    ];
    for (likelihood, phrase) in for_replicates {
        let error = fit(likelihood, "", 2).replicates().err().expect(likelihood);
        assert!(error.message().contains(phrase), "{error}");
    }
    let some = fit("k ~ poisson(a); log(y) ~ normal(a, 1);", "", 2).replicates().unwrap();
    assert!(some.draws.variables().len() == 1 && some.left_out[0].starts_with("`y` is left out"));
}
