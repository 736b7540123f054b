//! The general path: scratch memory, tapes, run-time sizes, chains that disagree, and chains that fail.

use manychain::DMatrix;
use manychain::backend::cpu::Cpu;
use manychain::backend::gpu::{Device, Gpu, Options, Tile};
use manychain::backend::{Ensemble, Metric, Precision, Trajectory};
use manychain::checks::models;
use manychain::error::{ErrorKind, Result};
use pollster::block_on;

use crate::random_programs;
use crate::reference::{Setting, compile, compile_with, tiled};

crate::tests![
    scattered_additions,
    chains_that_disagree,
    memories_that_outgrow_their_capacity,
    ragged_segments_and_a_cholesky_factor,
    long_recurrences,
    a_check_in_any_slice_rejects_its_chain_alone,
    a_fatal_check_gives_the_message_of_the_cpu,
    a_loop_that_never_ends_rejects_its_chain,
    a_model_may_have_no_parameters,
    random_programs_have_the_gradients_of_the_cpu,
];

/// With no slices, and with slices far enough apart that a software adapter runs them one after another.
fn assert_agrees_on_tiles(device: &Device, program: &str) {
    let setting = Setting::new(program);
    for (chains, slices) in [(16, 1), (8, 8)] {
        setting.assert_agrees(&tiled(device, chains, slices), Precision::Single);
    }
}

fn scattered_additions(device: &Device) {
    assert_agrees_on_tiles(device, models::SCATTERED);
}

fn chains_that_disagree(device: &Device) {
    assert_agrees_on_tiles(device, models::BRANCHING);
}

fn memories_that_outgrow_their_capacity(device: &Device) {
    assert_agrees_on_tiles(device, models::GROWING);
}

fn ragged_segments_and_a_cholesky_factor(device: &Device) {
    assert_agrees_on_tiles(device, models::RAGGED);
}

fn long_recurrences(device: &Device) {
    assert_agrees_on_tiles(device, models::RECURRENCES);
}

fn a_check_in_any_slice_rejects_its_chain_alone(device: &Device) {
    let program =
        "parameters { vector[60] x; } model { x ~ std_normal(); if (x[1] > 0.8) target += negative_infinity();
                   for (n in 1:60) if (sin(x[n]) > 0.835) reject(\"too large\"); }";
    let record = Setting::new(program).assert_agrees(&tiled(device, 8, 8), Precision::Single);
    let valid = record.log_densities.iter().filter(|density| density.is_finite()).count();
    assert!((5..record.log_densities.len() - 2).contains(&valid), "{valid} chains are valid");
    assert!(record.proposals.iter().all(|end| end.kinetic_change.is_finite()));
}

/// Places chains of a model that has one parameter.
fn place(device: &Device, program: &str, positions: &[f64]) -> Result<(Gpu, Vec<f64>)> {
    let mut gpu = block_on(Gpu::new(device, &compile(program), Precision::Single))?;
    let densities = block_on(gpu.place(&Metric::identity(1), &DMatrix::from_row_slice(1, positions.len(), positions)))?;
    Ok((gpu, densities))
}

fn a_fatal_check_gives_the_message_of_the_cpu(device: &Device) {
    let program = "parameters { real x; } model { vector[2] v = [1, 2]'; if (x < -5) reject(\"too small\");
                   target += x * v[x > 1 || x < -5 ? 3 : 1]; }";
    let (mut gpu, densities) = place(device, program, &[0.5, -6.0]).unwrap();
    assert_eq!(densities, [0.5, f64::NEG_INFINITY]);
    let error = block_on(gpu.propose(&Trajectory { step_sizes: &[0.5, 0.0], steps: 20, key: 1 })).unwrap_err();
    assert!(error.kind == ErrorKind::Program && error.span.is_some() && error.message.contains('3'), "{error}");
}

fn a_loop_that_never_ends_rejects_its_chain(device: &Device) {
    let program = "parameters { real x; } model { int n = 0; while (x > 0) n = 1 - n; target += x + n; }";
    assert_eq!(place(device, program, &[-1.0, 1.0]).unwrap().1, [-1.0, f64::NEG_INFINITY]);
    assert_eq!(place(device, program, &[1.0]).err().unwrap().kind, ErrorKind::Unsupported);
}

fn a_model_may_have_no_parameters(device: &Device) {
    Setting::new("parameters { vector[0] x; } model { x ~ std_normal(); }").assert_agrees(device, Precision::Single);
}

/// Each chain's log density, and under it the gradient.
fn densities(ensemble: &mut impl Ensemble, points: &DMatrix<f64>) -> DMatrix<f64> {
    let densities = block_on(ensemble.place(&Metric::identity(points.nrows()), points)).unwrap();
    let mut table = block_on(ensemble.gradients()).unwrap().insert_row(0, 0.0);
    table.row_mut(0).copy_from_slice(&densities);
    table
}

/// Set `PROGRAMS` for a longer search.
fn random_programs_have_the_gradients_of_the_cpu(device: &Device) {
    let banded = Options { tile: Some(Tile { chains: 4, slices: 22 }), bands: Some(2), ..Options::default() };
    let devices = [tiled(device, 8, 1), tiled(device, 8, 16), crate::reopen(device, &banded)];
    let points: Vec<_> = (0..8).flat_map(random_programs::position).collect();
    let points = DMatrix::from_vec(random_programs::DIMENSION, 8, points);
    let count = std::env::var("PROGRAMS").map_or(3, |count| count.parse().unwrap());
    for (seed, device) in (0..count).zip(devices.iter().cycle()) {
        let differs = |program: &str| {
            let model = compile_with(program, &random_programs::data());
            let got = densities(&mut block_on(Gpu::new(device, &model, Precision::Single)).unwrap(), &points);
            let wanted = densities(&mut Cpu::new(&model), &points);
            let agrees =
                |chain| (got.column(chain) - wanted.column(chain)).norm() < 2e-4 * (1.0 + wanted.column(chain).norm());
            !(0..points.ncols()).all(agrees)
        };
        let program = random_programs::program(seed);
        assert!(!differs(&program), "seed {seed}\n{}", random_programs::shrunk(&program, differs));
    }
}
