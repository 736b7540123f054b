//! The CPU's short cuts for many rows, against one chain run plainly.

use manychain::backend::cpu::{Cpu, Evaluator};
use manychain::backend::random::normal;
use manychain::backend::{Ensemble, Metric, Trajectory};
use manychain::ir::Model;
use manychain::passes::{Effort, portions};
use manychain::{DMatrix, Data};
use pollster::block_on;

use crate::compiler::{agree, compile};

const CHAINS: usize = 37;

fn model(rows: usize, statements: &str) -> Model {
    let text = format!(
        "transformed data {{
           int N = {rows}, K = 71;
           matrix[N, K] X; array[N] int y, group;
           for (n in 1:N) {{
             for (k in 1:K) X[n, k] = normal_rng(0, 0.2);
             y[n] = bernoulli_rng(0.4);
             group[n] = categorical_rng(rep_vector(1.0 / 3, 3));
           }}
           matrix[K, N] W = X';
         }}
         parameters {{ vector[K] b; array[3] vector[K] c; real s; }}
         model {{ b ~ std_normal(); for (g in 1:3) c[g] ~ normal(s, 1); {statements} }}"
    );
    compile(&text, &Data::new(), Effort::Full)
}

fn positions(model: &Model) -> DMatrix<f64> {
    DMatrix::from_fn(model.dimension, CHAINS, |row, chain| normal(1, chain as u32, row as u32))
}

fn placed(model: &Model) -> (Cpu, Vec<f64>) {
    let mut cpu = Cpu::new(model);
    let log_densities = block_on(cpu.place(&Metric::identity(model.dimension), &positions(model))).unwrap();
    (cpu, log_densities)
}

/// Tells how many chains the program rejects.
fn check(model: &Model, what: &str) -> usize {
    let (mut cpu, log_densities) = placed(model);
    let (gradients, mut plain) = (block_on(cpu.gradients()).unwrap(), Evaluator::new(&model.value_and_gradient));
    for (chain, position) in positions(model).column_iter().enumerate() {
        let mut gradient = vec![0.0; model.dimension];
        match plain.evaluate(position.as_slice(), &mut gradient) {
            Ok(value) => {
                agree(what, &[log_densities[chain]], &[value], 1e-12).unwrap();
                agree(what, gradients.column(chain).as_slice(), &gradient, 1e-11).unwrap();
            }
            Err(_) => assert_eq!(log_densities[chain], f64::NEG_INFINITY, "{what}"),
        }
    }
    log_densities.iter().filter(|log_density| log_density.is_infinite()).count()
}

#[test]
fn products_that_are_done_ahead_are_right_whatever_comes_next() {
    for statements in [
        "y ~ bernoulli_logit(X * b);",
        "y ~ bernoulli_logit(s - b' * W);",
        "y ~ bernoulli_logit(X * b .* (X[, 2:20] * c[2, 1:19]));",
        "for (g in 1:3) y ~ bernoulli_logit(X * c[g]);",
        "for (g in 1:3) { vector[K] d = b + g * c[g]; y ~ bernoulli_logit(X * d); }",
        "for (n in 1:N) y[n] ~ bernoulli_logit(X[n] * c[group[n]]);",
        "for (n in 1:N) if (group[n] != 2) y[n] ~ bernoulli_logit(X[n] * b);",
        "for (n in 1:N %/% 2) y[n] ~ bernoulli_logit(X[2 * n] * b);",
        "vector[K] d = b; for (n in 1:N) { y[n] ~ bernoulli_logit(X[n] * d); d[1 + n % K] *= 0.5; }",
    ] {
        // A machine copies a small table, and shares a large one.
        for rows in [101, 1900] {
            assert_eq!(check(&model(rows, statements), statements), 0);
        }
    }
}

#[test]
fn portions_of_the_rows_add_up_to_the_whole() {
    for statements in [
        "y ~ bernoulli_logit(X * b + s);",
        "for (n in 1:N) y[n] ~ bernoulli_logit(X[n] * c[group[n]] / exp(s));",
        "for (n in 1:N) y[n] ~ student_t(4, X[n] * b, 11 + 5 * s + X[n] * c[1]);",
    ] {
        let model = model(1999, statements);
        assert!(portions(&model.gradient).is_some() && portions(&model.value_and_gradient).is_some(), "{statements}");
        let rejected = check(&model, statements);
        assert!(rejected < CHAINS / 2 && (rejected > 0) == statements.contains("student_t"));
    }
}

#[test]
fn portions_give_the_same_bits_on_any_number_of_threads() {
    let model = model(1999, "y ~ bernoulli_logit(X * b + s);");
    let proposals = |threads| {
        let trajectory = Trajectory { step_sizes: &[0.01; CHAINS], steps: 3, key: 1 };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| block_on(placed(&model).0.propose(&trajectory)).unwrap())
    };
    assert!(proposals(1).iter().all(|proposal| proposal.kinetic_change.is_finite()));
    assert_eq!(proposals(1), proposals(7));
}
