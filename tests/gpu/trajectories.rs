//! Trajectories under each metric, tile and precision, and however their work is cut.

use std::sync::Arc;

use manychain::backend::gpu::{Device, Fault, Gpu, Limits, Options, Tile};
use manychain::backend::{Ensemble, Precision, Trajectory};
use manychain::checks::models::{RECURRENCES, REGRESSION};
use manychain::error::ErrorKind;
use pollster::block_on;

use crate::reference::{Setting, TOLERANCE, compile, tiled, uniform};
use crate::reopen;

crate::tests![
    each_kind_of_metric_on_several_tiles,
    each_precision_reaches_further,
    the_energy_of_many_rows_is_accurate_in_single_precision,
    results_repeat_exactly_however_the_work_is_cut,
    tiny_limits_split_the_data_and_the_chains,
    what_cannot_fit_is_refused,
    an_iteration_is_one_submission,
    a_long_trajectory_can_be_stopped,
    faults_are_errors,
];

/// Gives a setting a metric of this rank.
fn stretch(setting: &mut Setting, rank: usize) {
    let dimension = setting.model.dimension;
    setting.metric.centre = uniform(dimension, 1).iter().copied().collect();
    setting.metric.scale = (0..dimension).map(|i| 0.05 + 0.02 * (i % 5) as f64).collect();
    setting.metric.directions = uniform(dimension, dimension).qr().q().columns(0, rank).into();
    setting.metric.stretch = (0..rank).map(|r| 0.3 + 0.4 * (r % 6) as f64).collect();
}

/// Puts eight chains within a scale of a centre.
fn around(mut setting: Setting, centre: &[f64], scale: &[f64]) -> Setting {
    (setting.metric.centre, setting.metric.scale) = (centre.to_vec(), scale.to_vec());
    setting.positions = uniform(centre.len(), 8);
    setting.metric.unwhiten(&mut setting.positions);
    setting
}

/// One compiled kernel takes every rank. The long vector does not fit in its threads.
fn each_kind_of_metric_on_several_tiles(device: &Device) {
    let long = "parameters { vector[150] x; } model { x ~ student_t(5, 0, 1); }";
    for (program, chains, slices) in [(REGRESSION, 32, 1), (REGRESSION, 8, 3), (REGRESSION, 2, 64), (long, 8, 4)] {
        let mut setting = Setting::new(program);
        let mut gpu = block_on(Gpu::new(&tiled(device, chains, slices), &setting.model, Precision::Single)).unwrap();
        for rank in [0, 3, setting.model.dimension] {
            stretch(&mut setting, rank);
            let (error, what) = setting.worst_error(&setting.record(&mut gpu));
            assert!(error < TOLERANCE, "{chains} by {slices}, rank {rank}: {what} is off by {error}");
        }
        assert_eq!(gpu.tile(), Some(Tile { chains, slices }));
    }
}

/// The posterior is a few steps of `f32` wide, and the data has more digits than `f32` holds.
fn each_precision_reaches_further(device: &Device) {
    let setting = Setting::new(
        "transformed data { array[100] real y = normal_rng(rep_vector(1234.5678, 100), 0.002); }
         parameters { real x; } model { y ~ student_t(4, x, 0.002); }",
    );
    let setting = around(setting, &[1234.5678], &[2e-4]);
    let device = tiled(device, 8, 4);
    let wide = setting.assert_agrees(&device, Precision::Wide);
    let [single, wide_energy] =
        [Precision::Single, Precision::WideEnergy].map(|precision| setting.on_gpu(&device, precision));
    let gap =
        |densities: &[f64]| densities.iter().zip(&wide.log_densities).map(|(x, y)| (x - y).abs()).fold(0.0, f64::max);
    assert!(gap(&single.log_densities) > 0.02 && gap(&wide_energy.log_densities) < 1e-6);
    assert!(wide_energy.gradients != wide.gradients);
}

fn the_energy_of_many_rows_is_accurate_in_single_precision(device: &Device) {
    let setting = Setting::new(
        "transformed data { array[60000] real y = normal_rng(rep_vector(1, 60000), 20); }
         parameters { real mu; real<lower=0> sigma; } model { y ~ student_t(1000, mu, sigma); }",
    );
    let setting = around(setting, &[1.0, 20f64.ln()], &[0.08, 0.003]);
    let (error, what) = setting.worst_error(&setting.on_gpu(&tiled(device, 8, 4), Precision::Single));
    assert!(error < 0.01, "{what} is off by {error}");
}

fn results_repeat_exactly_however_the_work_is_cut(device: &Device) {
    let mut setting = Setting::new(RECURRENCES);
    stretch(&mut setting, 2);
    let plain = Options { tile: Some(Tile { chains: 4, slices: 4 }), ..Options::default() };
    let run = |options: &Options| {
        let device = reopen(device, options);
        (setting.on_gpu(&device, Precision::Single), device.submissions())
    };
    let (whole, submissions) = run(&Options { submission_steps: Some(u32::MAX), ..plain.clone() });
    assert_eq!(run(&plain).0, whole);
    // There are six workgroups: these cut by steps, and by chains too.
    for steps in [13, 4] {
        let (cut, more) = run(&Options { submission_steps: Some(steps), ..plain.clone() });
        assert!(cut == whole && more > submissions, "{steps}");
    }
    assert_eq!(run(&Options { memory_bytes: Some(50_000), ..plain.clone() }).0, whole);
    assert_eq!(run(&Options { limits: Some(Limits { workgroups: 1, ..device.limits() }), ..plain }).0, whole);
}

const TINY: Limits =
    Limits { binding_bytes: 4096, workgroup_bytes: 1024, workgroup_threads: 16, workgroups: 2, ..Limits::WEB };

/// The matrix spans two bindings, and the chains' state three.
fn tiny_limits_split_the_data_and_the_chains(device: &Device) {
    let mut setting = Setting::new(REGRESSION);
    setting.positions = uniform(setting.model.dimension, 35);
    stretch(&mut setting, 3);
    let sliced = |chains, slices| Some(Tile { chains, slices });
    for (limits, tile) in [(TINY, None), (TINY, sliced(4, 4)), (Limits::WEB, sliced(16, 16))] {
        setting.assert_agrees(
            &reopen(device, &Options { limits: Some(limits), tile, ..Options::default() }),
            Precision::Single,
        );
    }
}

fn what_cannot_fit_is_refused(device: &Device) {
    let device = reopen(device, &Options { limits: Some(TINY), ..Options::default() });
    let error =
        block_on(Gpu::new(&device, &compile(&REGRESSION.replace("200", "2000")), Precision::Single)).err().unwrap();
    assert!(error.kind == ErrorKind::Unsupported && error.message.contains("the data takes"), "{error}");
    let setting = Setting::new("parameters { vector[2000] x; } model { x ~ std_normal(); }");
    let mut gpu = block_on(Gpu::new(&device, &setting.model, Precision::Single)).unwrap();
    let error = block_on(gpu.place(&setting.metric, &setting.positions)).unwrap_err();
    assert!(error.kind == ErrorKind::Unsupported && error.message.contains("one chain"), "{error}");
}

/// Chains that are placed, on a device of their own whose submissions are never cut.
fn placed(device: &Device) -> (Device, Gpu) {
    let device = reopen(device, &Options { submission_steps: Some(u32::MAX), ..Options::default() });
    let setting = Setting::new("parameters { real x; } model { x ~ std_normal(); }");
    let mut gpu = block_on(Gpu::new(&device, &setting.model, Precision::Single)).unwrap();
    block_on(gpu.place(&setting.metric, &uniform(1, 2))).unwrap();
    (device, gpu)
}

const SHORT: Trajectory = Trajectory { step_sizes: &[0.1; 2], steps: 4, key: 1 };

fn an_iteration_is_one_submission(device: &Device) {
    let (device, mut gpu) = placed(device);
    let before = device.submissions();
    for _ in 0..3 {
        block_on(gpu.propose(&SHORT)).unwrap();
        gpu.accept(&[true, false]);
        block_on(gpu.positions()).unwrap();
    }
    assert_eq!(device.submissions() - before, 3);
}

fn a_long_trajectory_can_be_stopped(device: &Device) {
    let device = reopen(device, &Options { submission_steps: Some(2), ..Options::default() });
    let setting = Setting::new("parameters { real x; } model { x ~ std_normal(); }");
    let gpu = block_on(Gpu::new(&device, &setting.model, Precision::Single)).unwrap();
    let mut gpu = gpu.stopped_by(Arc::new(true.into()));
    assert!(block_on(gpu.place(&setting.metric, &uniform(1, 2))).unwrap().iter().all(|density| density.is_finite()));
    let ends = block_on(gpu.propose(&Trajectory { steps: 1000, ..SHORT })).unwrap();
    assert!(ends.iter().all(|end| end.log_density == f64::NEG_INFINITY) && device.submissions() < 10);
    gpu.accept(&[false; 2]);
    assert!((block_on(gpu.positions()).unwrap() - uniform(1, 2)).amax() < 1e-6);
}

fn faults_are_errors(device: &Device) {
    for fault in [Fault::Lost, Fault::DroppedWork, Fault::DroppedSubmission, Fault::Invalid] {
        let (first, mut proposing) = placed(device);
        first.inject(fault, 0);
        assert_eq!(block_on(proposing.propose(&SHORT)).unwrap_err().kind, ErrorKind::Device, "{fault:?}");
        let (second, mut reading) = placed(device);
        second.inject(fault, 0);
        assert_eq!(block_on(reading.gradients()).unwrap_err().kind, ErrorKind::Device, "{fault:?}");
    }
}
