//! The compiler: optimised against unoptimised IR and finite differences, and what its rewrites promise.

use manychain::backend::cpu::{Evaluator, Runner};
use manychain::ir::{self, Model, Stmt};
use manychain::lower::{Compiler, Influence};
use manychain::passes::Effort;
use manychain::stan::tree::VariableId;
use manychain::stan::{self, Sources};
use manychain::{DMatrix, Data};
use rayon::prelude::*;

use crate::random_programs;

pub fn compile(text: &str, data: &Data, effort: Effort) -> Model {
    let mut sources = Sources::new("model.stan", text);
    let model = stan::check(&mut sources).and_then(|program| Compiler::new(&program, data, 1)?.model_with(effort));
    model.unwrap_or_else(|error| panic!("{}\n{text}", sources.render(&error, false)))
}

/// The log density and the gradient, or zero for whichever the program leaves out.
fn evaluate(program: &ir::Program, position: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![0.0; position.len()];
    (Evaluator::new(program).evaluate(position, &mut gradient).unwrap(), gradient)
}

pub fn agree(what: &str, got: &[f64], wanted: &[f64], tolerance: f64) -> Result<(), String> {
    let scale = wanted.iter().fold(1.0_f64, |scale, x| scale.max(x.abs()));
    let close = got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() <= tolerance * scale);
    if close { Ok(()) } else { Err(format!("{what}: {got:?} against {wanted:?}")) }
}

fn check_random_program(text: &str) -> Result<(), String> {
    let [plain, full] = [Effort::Least, Effort::Full].map(|effort| compile(text, &random_programs::data(), effort));
    let points: Vec<_> = (0..4).map(random_programs::position).collect();
    let lanes = DMatrix::from_column_slice(random_programs::DIMENSION, points.len(), &points.concat());
    let lanes = Runner::new(&full.value_and_gradient).evaluate(&lanes).unwrap();
    let [plain_origin, full_origin] = [&plain, &full].map(|model| evaluate(&model.value, &points[0]).0);
    for (point, lane) in points.iter().zip(lanes) {
        let (value, gradient) = (evaluate(&plain.value, point).0, evaluate(&plain.gradient, point).1);
        let value = value - plain_origin + full_origin;
        let (lane_value, lane_gradient) = (lane.log_density.unwrap(), lane.gradient);
        agree("log density", &[evaluate(&full.value, point).0, lane_value], &[value; 2], 1e-9)?;
        agree("gradient", &evaluate(&full.gradient, point).1, &gradient, 1e-9)?;
        agree("gradient in lanes", &lane_gradient, &gradient, 1e-9)?;

        let direction = random_programs::position(99);
        let along = |step: f64| {
            let moved: Vec<_> = point.iter().zip(&direction).map(|(x, by)| x + step * by).collect();
            evaluate(&plain.value, &moved).0
        };
        let slope = gradient.iter().zip(&direction).map(|(slope, by)| slope * by).sum();
        // A jump or a sharp bend spoils a long step, and rounding a short one.
        let by_step = [1e-5, 1e-7, 1e-9]
            .map(|step| agree("slope", &[(along(step) - along(-step)) / (2.0 * step)], &[slope], 1e-5));
        by_step.into_iter().reduce(Result::or).unwrap()?;
    }
    Ok(())
}

/// Set `PROGRAMS` for a longer search.
#[test]
fn optimising_and_differentiating_keep_the_meaning_of_random_programs() {
    let count = std::env::var("PROGRAMS").map_or(150, |count| count.parse().unwrap());
    let fails = |text: &str| check_random_program(text).is_err();
    if let Some(seed) = (0..count).into_par_iter().find_any(|&seed| fails(&random_programs::program(seed))) {
        let text = random_programs::shrunk(&random_programs::program(seed), fails);
        let gradient = compile(&text, &random_programs::data(), Effort::Full).gradient;
        panic!("seed {seed}\n{text}\n{:?}\n{gradient}", check_random_program(&text));
    }
}

/// The real data are compiled open, at other values than they then take.
#[test]
fn leaving_data_open_keeps_the_meaning_of_random_programs() {
    let count = std::env::var("PROGRAMS").map_or(40, |count| count.parse().unwrap());
    (0..count).into_par_iter().for_each(|seed| {
        let (text, data) = (random_programs::program(seed), random_programs::data());
        let program = stan::check(&mut Sources::new("model.stan", &text)).unwrap();
        let is_real = |variable: &VariableId| ["x", "X"].contains(&&*program.variables[variable.0 as usize].name);
        let reals: Vec<_> = program.data.iter().map(|declaration| declaration.variable).filter(is_real).collect();
        let influence = Influence::of(&program, &reals);
        let other = Compiler::new(&program, &data.clone().with("x", [0.0; 50]).with("X", [[1.0; 5]; 50]), 1).unwrap();
        let setting = other.changed(&influence, &data, 1).unwrap().setting(&influence);
        let open = other.opened(&influence).model().unwrap().at_setting(&setting.into());
        let (alone, point) = (compile(&text, &data, Effort::Full), random_programs::position(seed));
        let figures = |model: &Model| {
            let rise = evaluate(&model.value, &point).0 - evaluate(&model.value, &random_programs::position(99)).0;
            [vec![rise], evaluate(&model.gradient, &point).1].concat()
        };
        assert_eq!(agree("density and gradient", &figures(&open), &figures(&alone), 1e-9), Ok(()), "{text}");
    });
}

/// The most elements in any array that a chain keeps.
fn largest_array(program: &ir::Program) -> i32 {
    let mut largest = 0;
    ir::walk(&program.body, &mut |stmt| match stmt {
        Stmt::Declare { sizes, .. } => largest = largest.max(sizes.iter().map(|size| size.int().unwrap()).product()),
        Stmt::Grow { .. } => largest = i32::MAX,
        _ => {}
    });
    largest
}

fn model_on_rows(declarations: &str, body: &str) -> Model {
    let text = format!(
        "data {{ int N; int K; int J; vector[N] x; matrix[N, K] X; array[N] int g; array[N] int h; }}
         parameters {{ real a; real<lower=0> s; vector[K] b; vector[J] u; }}
         transformed parameters {{ {declarations} }} model {{ {body} }}"
    );
    compile(&text, &random_programs::data(), Effort::Full)
}

#[test]
fn a_regression_keeps_nothing_as_long_as_its_rows_however_it_is_written() {
    for (declarations, body) in [
        ("", "x ~ student_t(3, a + X * b + u[g], s);"),
        ("vector<lower=0>[N] scale = exp(X * b);", "x ~ normal(a, scale);"),
        (
            "",
            "vector[N] mu = rep_vector(0, N); mu += a + X * b; for (n in 1:N) mu[n] += u[g[n]] * x[n]; target += cauchy_lpdf(x | mu, s);",
        ),
        (
            "vector[N] mu; vector[N] scale; for (n in 1:N) { mu[n] = X[n] * b; scale[n] = exp(u[g[n]]); }",
            "for (n in 1:N) x[n] ~ normal(mu[n], scale[n]);",
        ),
        (
            "",
            "vector[K] parts; for (n in 1:N) { for (k in 1:K) parts[k] = normal_lpdf(x[n] | b[k], s); target += log_sum_exp(parts); }",
        ),
        (
            "",
            "real mu; for (n in 1:N) { if (a > x[n]) mu = exp(a * x[n]); else mu = b[h[n]]; h[n] ~ poisson_log(mu); }",
        ),
    ] {
        let model = model_on_rows(declarations, body);
        for program in [&model.value, &model.gradient, &model.value_and_gradient] {
            assert!(largest_array(program) <= 36, "{body}\n{program}");
        }
    }
}

fn longest_loop(program: &ir::Program) -> f64 {
    let mut longest = 0.0_f64;
    ir::walk(&program.body, &mut |stmt| {
        if let Stmt::For(counted) = stmt {
            longest = longest.max(counted.trips.mean);
        }
    });
    longest
}

#[test]
fn linear_normal_rows_collapse_and_identical_rows_merge() {
    let declarations = "
        transformed data {
          int N = 2000; int K = 20; int J = 40;
          vector[N] x; vector[N] y; matrix[N, K] X; array[N] int g; array[N] int h; array[N] int count;
          for (n in 1:N) {
            x[n] = normal_rng(0, 1); y[n] = normal_rng(1e3, 1); g[n] = 1 + n % J; h[n] = 1 + n % 3; count[n] = poisson_rng(1);
            for (k in 1:K) X[n, k] = k == 3 ? X[n, 2] : normal_rng(0, 1);
          }
        }
        parameters { real a; real<lower=0> s; vector[K] b; vector[J] u; }";
    for body in [
        "y ~ normal(a + X * b, s);",
        "y ~ normal(b[h] + a * x, exp(x));",
        "target += normal_id_glm_lpdf(y | X, a, b * s, s);",
        "y ~ normal(s * u[g] + u[g] .* x + a, exp(b[1] * u[g]));",
        "for (n in 4:N) { real mu = a; for (k in 1:3) mu += b[k] * y[n - k]; y[n] ~ normal(mu, s); }",
        "for (k in 1:K) X[:, k] ~ normal(b[k], exp(u[k]));",
        "count ~ neg_binomial_2_log(b[h] + a, s);",
    ] {
        let [plain, full] = [Effort::Least, Effort::Full]
            .map(|effort| compile(&format!("{declarations} model {{ {body} }}"), &Data::new(), effort));
        assert!(longest_loop(&full.gradient) <= 40.0, "{body}\n{}", full.gradient);
        let points = [0.3, -0.2].map(|step| (0..full.dimension).map(|at| (at as f64 * step).sin()).collect::<Vec<_>>());
        let rise = |model: &Model| evaluate(&model.value, &points[1]).0 - evaluate(&model.value, &points[0]).0;
        agree(body, &[rise(&full)], &[rise(&plain)], 1e-11).unwrap();
        agree(body, &evaluate(&full.gradient, &points[1]).1, &evaluate(&plain.gradient, &points[1]).1, 1e-11).unwrap();
    }
}

#[test]
fn what_is_the_same_in_every_turn_is_worked_out_once() {
    let model = model_on_rows("", "for (n in 1:N) X[n] ~ multi_normal(b, add_diag(b * b', s));");
    let rows =
        model.gradient.body.iter().filter(|stmt| matches!(stmt, Stmt::For(counted) if counted.trips.mean == 50.0));
    assert_eq!(rows.clone().count(), 1, "{}", model.gradient);
    ir::walk(&rows.cloned().collect::<Vec<_>>(), &mut |stmt| {
        assert!(!matches!(stmt, Stmt::Let(_, ir::Op::Unary(ir::Unary::Sqrt, _))), "{}", model.gradient);
    });
}

#[test]
fn an_array_that_is_written_once_needs_no_tape() {
    let model = model_on_rows(
        "vector[N] level; level[1] = a; for (n in 2:N) level[n] = tanh(level[n - 1] * s + x[n]);
         matrix[K, K] factor = cholesky_decompose(add_diag(b * b', s));",
        "x ~ normal(level, 1); target += sum(factor);",
    );
    assert!(model.gradient.memories.iter().all(|memory| &*memory.label != "tape"), "{}", model.gradient);
}

#[test]
fn indexes_from_data_are_checked_once_and_those_from_parameters_each_time() {
    assert!(model_on_rows("", "for (n in 1:N) x[n] ~ normal(b[h[g[n]]], s);").value.stays_in_bounds());
    let model = model_on_rows("", "target += b[a > 0 ? 1 : 6];");
    let failure = Evaluator::new(&model.value).evaluate(&[-1.0; random_programs::DIMENSION], &mut []).unwrap_err();
    assert!(failure.fatal);
    assert_eq!(failure.message, "index 6 is out of range for `b`: it must be from 1 to 5");
}

#[test]
fn a_check_that_the_data_fail_says_where_in_the_data() {
    for (statement, message) in [
        ("{1, 0, 2} ~ bernoulli_logit(a);", "bernoulli_logit_lpmf: n is 2, but must be between 0 and 1, at position 3"),
        ("target += v[{1, 4, 2}];", "index 4 is out of range for `v`: it must be from 1 to 3, at position 2"),
        (
            "for (n in 1:3) target += v[n + 1];",
            "index 4 is out of range for `v`: it must be from 1 to 3, at position 3",
        ),
        ("v[1] ~ normal(a, -1);", "normal_lpdf: sigma is -1, but must be positive"),
    ] {
        let text = format!("parameters {{ real a; vector[3] v; }} model {{ {statement} }}");
        let program = stan::check(&mut Sources::new("model.stan", text)).unwrap();
        assert_eq!(Compiler::new(&program, &Data::new(), 1).unwrap().model().unwrap_err().message, message);
    }
}

#[test]
fn an_array_of_tuples_is_named_and_printed_as_stan_writes_it() {
    let text =
        "transformed data { print({(1.5, {1, 2}), (2.5, {3, 4})}); } parameters { array[2] tuple(real, vector[3]) t; }";
    let program = stan::check(&mut Sources::new("model.stan", text)).unwrap();
    let compiler = Compiler::new(&program, &Data::new(), 1).unwrap();
    assert_eq!(compiler.printed(), "[(1.5,[1,2]),(2.5,[3,4])]\n");
    let variables = compiler.model().unwrap().variables;
    assert_eq!([variables[0].element_name(1), variables[1].element_name(3)], ["t[2].1", "t[2].2[1]"]);
}
