//! Fits that share dispatches, and whole sweeps on the GPU.

use std::sync::Arc;
use std::task::{Context, Waker};

use manychain::backend::gpu::{self, Crowd, Device, Fault, Gpu, Limits, Tile};
use manychain::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use manychain::checks::models::REGRESSION;
use manychain::{DMatrix, Data, DeviceKind, ErrorKind, Options, Program};
use pollster::block_on;

use crate::reference::{Setting, uniform};
use crate::sweeps::{self, assert_moments, plan, sweep};

const NORMAL: &str = "data { real m; real s; } parameters { real x; } model { x ~ normal(m, s); }";

crate::tests![
    a_member_moves_as_it_would_alone,
    sweeps_are_right,
    a_hard_or_invalid_setting_is_reported,
    shards_merge_exactly,
    settings_share_their_submissions,
    each_setting_takes_the_precision_that_it_needs,
    a_sweep_outlives_a_lost_device,
];

fn options(device: &Device) -> Options {
    let gpu = Some(device.clone());
    Options { device: manychain::Device::Gpu, gpu, ess: Some(600), seed: 1, ..Options::default() }
}

/// Two trajectories, with every other proposal accepted.
async fn travel(
    ensemble: &mut impl Ensemble,
    dimension: usize,
    case: (usize, usize, u32),
) -> (Vec<Proposal>, [DMatrix<f64>; 2]) {
    let (chains, rank, steps) = case;
    let metric = Metric {
        scale: vec![0.05; dimension],
        directions: uniform(dimension, dimension).qr().q().columns(0, rank).into(),
        stretch: vec![0.5; rank],
        ..Metric::identity(dimension)
    };
    ensemble.place(&metric, &(uniform(dimension, chains) * 0.1)).await.unwrap();
    let mut proposals = Vec::new();
    for key in [u64::MAX / 3, 7 << 40] {
        proposals.extend(ensemble.propose(&Trajectory { step_sizes: &vec![0.002; chains], steps, key }).await.unwrap());
        ensemble.accept(&(0..chains).map(|chain| chain % 2 == 0).collect::<Vec<_>>());
    }
    (proposals, [ensemble.positions().await.unwrap(), ensemble.gradients().await.unwrap()])
}

/// The fits differ in their chains, their metrics' ranks and their steps, of which some take several rounds.
fn a_member_moves_as_it_would_alone(device: &Device) {
    let model = Arc::new(Setting::new(REGRESSION).model);
    let (cases, dimension) = ([(5, 0, 3), (19, model.dimension, 150), (8, 2, 64)], model.dimension);
    let cramped = Some(Limits { binding_bytes: 1 << 13, ..device.limits() });
    for (slices, limits, submission_steps) in [(1, None, None), (3, cramped, Some(50))] {
        let tile = Some(Tile { chains: 8, slices });
        let device = crate::reopen(device, &gpu::Options { tile, limits, submission_steps, ..Default::default() });
        let crowd = Arc::new(Crowd::new(&device, &model, 32, Arc::default()));
        let mut gpu = block_on(Gpu::new(&device, &model, Precision::Single)).unwrap();
        let alone = cases.map(|case| block_on(travel(&mut gpu, dimension, case)));
        let check = async |at: usize| {
            let (proposals, vectors) = travel(&mut crowd.member(&model, Arc::default()), dimension, cases[at]).await;
            assert!(proposals.iter().all(|proposal| proposal.log_density.is_finite()));
            assert_eq!(proposals, alone[at].0, "{:?} with {slices} slices", cases[at]);
            assert!(vectors.iter().zip(&alone[at].1).all(|(found, wanted)| (found - wanted).amax() < 1e-9));
        };
        let mut fits: Vec<_> = (0..cases.len()).map(|at| Box::pin(check(at))).collect();
        while !fits.is_empty() {
            fits.retain_mut(|fit| fit.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        }
    }
}

fn sweeps_are_right(device: &Device) {
    sweeps::transformed_data_bounds_and_elements_can_vary(&options(device));
    sweeps::shapes_and_control_flow_can_vary(&options(device));
    sweeps::a_varied_value_is_data_to_a_sampling_statement(&options(device));
}

fn a_hard_or_invalid_setting_is_reported(device: &Device) {
    sweeps::hard_and_invalid_settings_spoil_no_others(&options(device));
}

fn shards_merge_exactly(device: &Device) {
    sweeps::merged_shards_equal_the_whole(&options(device));
}

fn settings_share_their_submissions(device: &Device) {
    let submissions = |values: &str| {
        let device = crate::reopen(device, &gpu::Options::default());
        let (program, data, before) = (Program::new(NORMAL).unwrap(), Data::new().with("m", 0), device.submissions());
        let options = Options { chains: Some(64), ..options(&device) };
        assert!(block_on(program.sweep_async(&data, &plan(&[values]), &options, |_| {})).unwrap().converged());
        device.submissions() - before
    };
    let (one, twelve) = (submissions("s=1"), submissions("s=log:0.1:10:12"));
    assert!(twelve < 2 * one, "{twelve} submissions for twelve settings, and {one} for one");
}

fn each_setting_takes_the_precision_that_it_needs(device: &Device) {
    let sweep = sweep(NORMAL, &Data::new().with("m", 1234.5678), &plan(&["s=1,1.2e-5,2e-5"]), &options(device));
    for setting in &sweep.settings {
        assert_moments(setting, "x", 1234.5678, setting.values[0]);
        let used = &setting.run.as_ref().unwrap().device;
        assert_eq!((used.kind, used.precision > Precision::Single), (DeviceKind::Gpu, setting.values[0] < 1.0));
    }
}

fn a_sweep_outlives_a_lost_device(device: &Device) {
    let (program, data, plan) = (Program::new(NORMAL).unwrap(), Data::new().with("m", 2), plan(&["s=1,2,3"]));
    let assert_right_on = |options: &Options, kind| {
        let sweep = program.sweep(&data, &plan, options).unwrap();
        assert_eq!((sweep.settings.len(), sweep.device().unwrap().kind), (3, kind));
        sweep.settings.iter().for_each(|setting| assert_moments(setting, "x", 2.0, setting.values[0]));
    };
    let once = crate::reopen(device, &gpu::Options::default());
    once.inject(Fault::Lost, 20);
    assert_right_on(&options(&once), DeviceKind::Gpu);

    let doomed =
        || options(&crate::reopen(device, &gpu::Options { fault: Some((9, Fault::Lost)), ..Default::default() }));
    assert_right_on(&Options { device: manychain::Device::Auto, ..doomed() }, DeviceKind::Cpu);
    assert_eq!(program.sweep(&data, &plan, &doomed()).unwrap_err().kind(), ErrorKind::Device);
}
