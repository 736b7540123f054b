//! The library as a Rust user calls it.

use manychain::{Cause, DMatrix, Data, Device, ErrorKind, Fit, Options, Program};

/// The posterior of `bias` is beta(8, 4).
const COIN: &str = "data { int N; array[N] int<lower=0, upper=1> heads; }
parameters { real<lower=0, upper=1> bias; }
transformed parameters { real odds = bias / (1 - bias); }
model { heads ~ bernoulli(bias); }
generated quantities { array[2, 3] real noise = {normal_rng({1, 2, 3}, 1), normal_rng({4, 5, 6}, 1)}; }";

fn tosses() -> Data {
    Data::new().with("N", 10).with("heads", [1, 0, 0, 1, 1, 1, 0, 1, 1, 1])
}

fn options() -> Options {
    Options { device: Device::Cpu, seed: 1, ..Options::default() }
}

fn fit() -> Fit {
    Program::new(COIN).unwrap().sample(&tosses(), &options()).unwrap()
}

#[test]
fn a_conjugate_posterior_is_right_within_its_mcse() {
    let fit = fit();
    let bias = fit.summary("bias").unwrap();
    assert!(fit.converged() && bias.ess_bulk.unwrap() > 3500.0);
    assert!((bias.mean.unwrap() - 8.0 / 12.0).abs() < 4.0 * bias.mcse_mean.unwrap());
    assert!((bias.sd.unwrap() / (32.0f64 / (144.0 * 13.0)).sqrt() - 1.0).abs() < 0.05);
}

#[test]
fn draws_of_different_names_belong_together() {
    let fit = fit();
    let draws = |name| fit.draws(name).unwrap();
    assert!((draws("bias").map(|bias| bias / (1.0 - bias)) - draws("odds")).amax() < 1e-9);
    let noise = draws("noise");
    assert_eq!(noise.shape(), (fit.run().layout.draws(), 6));
    assert_eq!(draws("noise[2]"), noise.columns(3, 3));
    assert!((fit.summary("noise[2,1]").unwrap().mean.unwrap() - noise.column(3).mean()).abs() < 1e-12);
    for (column, mean) in noise.column_iter().zip(1..) {
        assert!((column.mean() - f64::from(mean)).abs() < 0.07 && (column.variance() - 1.0).abs() < 0.1);
    }
    let distinct: std::collections::HashSet<u64> = noise.iter().map(|draw| draw.to_bits()).collect();
    assert_eq!(distinct.len(), noise.len(), "each draw has its own random numbers");
}

#[test]
fn summaries_display_as_a_table() {
    let table = fit().summaries(&["bias", "noise[1]"], &[0.25]).unwrap().to_string();
    let starts: Vec<_> = table.lines().filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(starts, ["mean", "bias", "noise[1,1]", "noise[1,2]", "noise[1,3]"]);
    assert!(table.contains("25%"));
}

#[test]
fn misuse_is_an_error() {
    let fit = fit();
    assert!(fit.draws("bais").unwrap_err().to_string().contains("did you mean `bias`"));
    assert!(fit.summary("noise").unwrap_err().message().contains("6 elements"));
    assert_eq!(fit.summaries(&["bias"], &[f64::NAN]).unwrap_err().kind(), ErrorKind::Usage);
    let program = Program::new(COIN).unwrap();
    let model = program.compile(&tosses(), 1).unwrap();
    assert_eq!(model.density(&DMatrix::zeros(2, 1), Device::Cpu).unwrap_err().kind(), ErrorKind::Data);
}

#[test]
fn an_error_displays_its_source_line() {
    let error = Program::new(&COIN.replace("bernoulli(bias)", "bernoulli(bais)")).err().unwrap();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Program, Some(4)));
    assert!(error.to_string().contains("model { heads ~ bernoulli(bais); }"));
    let error = Program::new(COIN).unwrap().sample(&tosses().with("N", 9), &options()).err().unwrap();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Data, Some(1)));
}

#[test]
fn a_fit_cancelled_before_its_first_draw_has_empty_summaries() {
    let options = options();
    options.cancel.cancel();
    let fit = Program::new(COIN).unwrap().sample(&tosses(), &options).unwrap();
    assert_eq!(fit.problems()[0].cause, Cause::Interrupted);
    assert_eq!((fit.draws("noise").unwrap().shape(), fit.summary("bias").unwrap().mean), ((0, 6), None));
}

#[test]
fn a_program_with_no_parameters_is_simulated() {
    let program = Program::new("generated quantities { real y = normal_rng(3, 1); }").unwrap();
    let fit = program.sample(&Data::new(), &options()).unwrap();
    assert!(fit.converged() && (fit.summary("y").unwrap().mean.unwrap() - 3.0).abs() < 0.07);
}
