//! What follows from telling the prior from the likelihood.

mod command;
mod pointwise;
mod roles;

use manychain::{DMatrix, Data, Device, ErrorKind, Model, Options, Program};

const DATA: &str = "data { int N; vector[N] x, y; array[N] int k; int off; }";

fn data() -> Data {
    let data = Data::new().with("N", 4).with("x", [0.5, -1.0, 2.0, 0.0]).with("y", [1.5, 0.25, 3.0, 2.0]);
    data.with("k", [2, 0, 1, 3]).with("off", 0)
}

fn program(functions: &str, rest: &str) -> Program {
    Program::new(&format!("functions {{ {functions} }} {DATA} {rest}")).unwrap()
}

fn options(ess: usize) -> Options {
    Options { device: Device::Cpu, seed: 1, ess: Some(ess), ..Options::default() }
}

/// Holds the gradients of two models to each other.
#[track_caller]
fn assert_same_density(found: &Model, expected: &Program) {
    let points = DMatrix::from_fn(found.dimension(), 3, |row, column| ((1 + row + 7 * column) as f64).sin());
    let expected = expected.compile(&data(), 1).unwrap();
    let [found, expected] = [found, &expected].map(|model| model.density(&points, Device::Cpu).unwrap().gradients);
    assert!((&found - &expected).iter().all(|error| error.abs() < 1e-10), "{found} against {expected}");
}

#[test]
fn the_prior_is_the_program_without_its_likelihood() {
    let functions = "real shifted_lp(real z) { z ~ normal(1, 2); return z + 1; }
        real joint(vector v, real m) { return normal_lpdf(v | m, 1) + cauchy_lpdf(m | 0, 3); }";
    let parameters = "parameters { real a, b; }";
    let cases = [
        ("b ~ normal(0, 1); y ~ normal(shifted_lp(a), exp(b));", "b ~ normal(0, 1); a ~ normal(1, 2);"),
        ("target += joint(y, a) + joint(x, b);", "a ~ cauchy(0, 3); b ~ cauchy(0, 3);"),
        (
            "real lp = normal_lpdf(a | 0, 2); lp -= -normal_lpdf(y | a, 1); lp += normal_lpdf(b | 1, 1); target += lp;",
            "a ~ normal(0, 2); b ~ normal(1, 1);",
        ),
        // A missing value keeps its density, which is its prior.
        (
            "vector[N] all = y; all[2] = b; a ~ normal(0, 1); all ~ normal(a * x, 2);",
            "a ~ normal(0, 1); b ~ normal(-a, 2);",
        ),
        (
            "vector[N + 1] all = append_row(y, b); a ~ normal(0, 1); for (n in 1:N + 1) all[n] ~ normal(a * n, 2);",
            "a ~ normal(0, 1); b ~ normal(5 * a, 2);",
        ),
    ];
    for (whole, prior) in cases {
        let [whole, prior] =
            [whole, prior].map(|model| program(functions, &format!("{parameters} model {{ {model} }}")));
        assert_same_density(&whole.compile(&data(), 1).unwrap().prior().unwrap(), &prior);
    }
}

#[test]
fn a_centred_hierarchy_has_the_right_prior_draws() {
    let rest = "parameters { vector[N] u; real mu; real<lower=0> tau; }
        model { mu ~ normal(3, 1); tau ~ normal(0, 2); u ~ normal(mu, tau); y ~ normal(u, 1); }";
    let fit = program("", rest).compile(&data(), 1).unwrap().prior().unwrap().sample(&options(4000)).unwrap();
    assert!(fit.converged() && fit.is_prior(), "{:?}", fit.problems());
    let (u, tau) = (fit.summary("u[2]").unwrap(), fit.summary("tau").unwrap());
    assert!((u.mean.unwrap() - 3.0).abs() < 0.15 && (u.sd.unwrap() - 5f64.sqrt()).abs() < 0.15, "{u:?}");
    assert!((tau.quantiles[0].value - 0.1254).abs() < 0.04, "{tau:?}");
    let replicates = fit.replicates().unwrap().draws.get("y[1]").unwrap();
    assert!((replicates.variance() - 6.0).abs() < 0.7);
}

#[test]
fn the_prior_does_not_know_that_values_were_censored() {
    let rest = "parameters { real mu; real<lower=0> variance; vector<lower=max(y)>[9] censored; }
        transformed parameters { real sigma = sqrt(variance); }
        model { mu ~ normal(0, 1); variance ~ exponential(1); y ~ normal(mu, sigma); censored ~ normal(mu, sigma); }";
    let fit = program("", rest).compile(&data(), 1).unwrap().prior().unwrap().sample(&options(2000)).unwrap();
    assert!(fit.converged(), "{:?}", fit.problems());
    for (name, mean) in [("mu", 0.0), ("variance", 1.0), ("censored[3]", 0.0)] {
        assert!((fit.summary(name).unwrap().mean.unwrap() - mean).abs() < 0.12, "{name}");
    }
}

#[test]
fn an_improper_prior_is_refused_by_name_and_a_proper_one_is_not() {
    let cases = [
        ("real a;", "", true),
        ("real<lower=0> a;", "", true),
        ("real<upper=0> a;", "target += -log(-a);", true),
        ("real<lower=0> a;", "target += -2 * log(a);", true),
        ("real a;", "target += -0.5 * log1p(square(a));", true),
        ("real a;", "if (off) a ~ normal(0, 1);", true),
        ("vector[99] a;", "a[:51] ~ normal(0, 1); a[53:] ~ normal(0, 1);", true),
        ("vector[3] a;", "a[2:] ~ normal(a[:2], 1);", true),
        ("real a; vector[3] u;", "u ~ normal(a, 1);", true),
        ("real<lower=0> a; vector[3] u;", "u ~ normal(0, a);", true),
        ("real a, gap;", "append_row(y, gap) ~ normal(a, 1);", true),
        ("ordered[2] a;", "", true),
        ("cov_matrix[2] a;", "", true),
        ("real<lower=0, upper=9> a; simplex[3] s; corr_matrix[3] c; unit_vector[2] v; vector[0] none;", "", false),
        ("real<lower=0, upper=9> a; vector[3] u;", "u ~ normal(0, a);", false),
        ("real a;", "a ~ uniform(-1000, 1000);", false),
        ("real a, c;", "a ~ normal(1e6, 1e9); c ~ student_t(0.1, 0, 1);", false),
        (
            "real<lower=0> a, c, d;",
            "a ~ gamma(0.001, 0.001); c ~ inv_gamma(0.001, 0.001); d ~ lognormal(20, 9);",
            false,
        ),
        ("ordered[2] a; cov_matrix[2] c;", "a ~ cauchy(0, 1); c ~ inv_wishart(2, identity_matrix(2));", false),
    ];
    for (parameters, model, is_improper) in cases {
        let program = program("", &format!("parameters {{ {parameters} }} model {{ {model} }}"));
        let refusal = program.compile(&data(), 1).unwrap().prior().err().map(|error| error.message().to_owned());
        let expected = is_improper.then_some("the prior of `a` is improper, so there are no prior draws");
        assert_eq!(refusal.as_deref(), expected, "{parameters} {model}");
    }
}

const PARAMETERS: &str = "parameters { real a; real<lower=0> s; vector[3] b; }";

#[test]
fn a_replaced_prior_gives_what_an_edited_program_does() {
    let cases: [(&str, &[&str], &str); 9] = [
        ("a ~ normal(0, 1); y ~ normal(a, s);", &["a ~ cauchy(x[1], w)"], "a ~ cauchy(0.5, 3); y ~ normal(a, s);"),
        ("y ~ normal(a, s);", &["s ~ normal(a, 1) T[0, ];"], "s ~ normal(a, 1) T[0, ]; y ~ normal(a, s);"),
        ("for (w in 1:3) b[w] ~ normal(a, s);", &["b ~ normal(0, w)"], "b ~ normal(0, 3);"),
        ("log(s) ~ normal(a, 1); target += -log(s);", &["s ~ exponential(1)"], "s ~ exponential(1);"),
        ("real lp = normal_lpdf(a | 0, 1); if (off) target += lp;", &["a ~ normal(2, 1)"], "a ~ normal(2, 1);"),
        ("add_lp(a); add_lp(s);", &["s ~ gamma(2, 1)"], "a ~ normal(0, 5); s ~ gamma(2, 1);"),
        (
            "target += normal_lpdf(s | a, 1) - normal_lccdf(0 | a, 1) + normal_lpdf(a | 0, 1);",
            &["s ~ gamma(2, 1)"],
            "a ~ normal(0, 1); s ~ gamma(2, 1);",
        ),
        (
            "b ~ normal(x[1:3], s);",
            &["b[3] ~ cauchy(0, 1)", "b[1] ~ normal(1, 1)"],
            "b[1] ~ normal(1, 1); b[2] ~ normal(-1, s); b[3] ~ cauchy(0, 1);",
        ),
        ("for (i in 1:3) b[i] ~ normal(i, 1);", &["b[2] ~ normal(0, 1)"], "b ~ normal([1, 0, 3]', 1);"),
    ];
    for (model, priors, edited) in cases {
        let functions = "void add_lp(real z) { z ~ normal(0, 5); }";
        let [written, edited] = [model, edited].map(|it| program(functions, &format!("{PARAMETERS} model {{ {it} }}")));
        let replaced = written.with_priors(priors, &["w"]).unwrap();
        assert_same_density(&replaced.compile(&data().with("w", 3.0), 1).unwrap(), &edited);
    }
}

#[test]
fn an_accumulator_holds_the_new_prior() {
    let rest = "parameters { real a; } transformed parameters { real lprior = 0; lprior += normal_lpdf(a | 0, 1); }
        model { target += lprior; }";
    let replaced = program("", rest).with_priors(&["a ~ double_exponential(0, 0.5)"], &[]).unwrap();
    let fit = replaced.sample(&data(), &options(400)).unwrap();
    assert!((fit.draws("lprior").unwrap() + 2.0 * fit.draws("a").unwrap().abs()).amax() < 1e-12);
}

#[test]
fn a_prior_that_cannot_be_replaced_is_refused() {
    let rest = "transformed parameters { real sum_of = a + s; }
        model { sum_of ~ normal(0, 1); b ~ multi_normal(x[1:3], identity_matrix(3)); }";
    let program = program("", &format!("{PARAMETERS} {rest}"));
    let cases: [(&[&str], ErrorKind, &str); 9] = [
        (&["a ~ normal(0, 1)"], ErrorKind::Unsupported, "not a separable statement: it is bound up with `s`"),
        (&["b[1] ~ normal(0, 1)"], ErrorKind::Unsupported, "covers other elements too"),
        (&["b ~ normal(0, 1)", "b[1] ~ normal(0, 2)"], ErrorKind::Usage, "`b` is given two priors"),
        (&["y ~ normal(0, 1)"], ErrorKind::Usage, "`y` is data"),
        (&["2 * b ~ normal(0, 1)"], ErrorKind::Usage, "a prior is of a whole parameter"),
        (&["b ~ normal(0, w)"], ErrorKind::Usage, "`w` is not declared"),
        (&["b ~ nromal(0, 1)"], ErrorKind::Usage, "nromal"),
        (&["b ~ normal(0, 1); reject(1)"], ErrorKind::Usage, "the end of the prior"),
        (&[""], ErrorKind::Usage, "expected"),
    ];
    for (priors, kind, phrase) in cases {
        let error = program.with_priors(priors, &[]).err().unwrap();
        assert!(error.kind() == kind && error.message().contains(phrase), "{error}");
    }
    assert_eq!(
        program.with_priors(&["sum_of ~ normal(0, 2)"], &[]).unwrap().replaced()[0].text,
        "sum_of ~ normal(0, 1);"
    );
    assert_eq!(manychain::prior_target(" b[ 2 ]~normal(0, 1)").unwrap(), "b[2]");
}
