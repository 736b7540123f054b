//! The faster shapes of the work: scans, bands of rows, products in blocks, and cooperative matrices.

use manychain::backend::gpu::{Device, Fault, Gpu, Limits, Matrices, Options, Tile};
use manychain::backend::{Ensemble, Precision};
use manychain::checks::models::{REGRESSION, SCANS, SCATTERED, wide};
use manychain::error::ErrorKind;
use pollster::block_on;

use crate::reference::{Setting, tiled};
use crate::reopen;

crate::tests![
    scans_on_few_slices_and_on_more_than_have_turns,
    scans_in_place_and_inside_a_loop,
    bands_add_up_in_each_precision,
    bands_give_the_same_bits_however_their_work_is_cut,
    a_check_in_any_band_rejects_its_chain_alone,
    bands_of_a_long_vector_keep_their_own_work,
    dropped_bands_are_noticed,
    wide_products_in_blocks,
    matrices_are_used_only_where_they_are_accurate,
];

fn banded(bands: u32) -> Options {
    Options { tile: Some(Tile { chains: 8, slices: 4 }), bands: Some(bands), ..Options::default() }
}

fn scans_on_few_slices_and_on_more_than_have_turns(device: &Device) {
    let setting = Setting::new(SCANS);
    setting.assert_agrees(&tiled(device, 8, 11), Precision::WideEnergy);
    setting.assert_agrees(&tiled(device, 2, 128), Precision::Single);
}

/// An autoregression that overwrites its innovations, and then a moving average's errors in each of two series.
fn scans_in_place_and_inside_a_loop(device: &Device) {
    let program = "
        transformed data { array[2] vector[150] y; for (t in 1:150) y[:, t] = normal_rng([0, 0], 1); }
        parameters { vector[3] x; }
        model {
          vector[150] h = x[1] * y[1];
          for (t in 2:150) h[t] += 0.7 * x[2] * (h[t - 1] - x[3]);
          y[2] ~ logistic(h, 6);
          for (series in 1:2) {
            real error = x[series];
            for (t in 2:150) {
              error = y[series, t] - x[3] * y[series, t - 1] - 0.6 * x[1] * error;
              error ~ normal(0, 5);
            }
          }
        }";
    Setting::new(program).assert_agrees(&tiled(device, 8, 16), Precision::Single);
}

fn bands_add_up_in_each_precision(device: &Device) {
    Setting::new(REGRESSION).assert_agrees(&reopen(device, &banded(3)), Precision::Wide);
    Setting::new(SCATTERED).assert_agrees(&reopen(device, &banded(5)), Precision::Single);
}

fn bands_give_the_same_bits_however_their_work_is_cut(device: &Device) {
    let (setting, plain) = (Setting::new(REGRESSION), Options { submission_steps: Some(u32::MAX), ..banded(3) });
    let whole = setting.assert_agrees(&reopen(device, &plain), Precision::Single);
    let narrow = Some(Limits { workgroups: 4, ..device.limits() });
    for cut in [Options { submission_steps: Some(2), ..plain.clone() }, Options { limits: narrow, ..plain }] {
        assert!(setting.on_gpu(&reopen(device, &cut), Precision::Single) == whole, "{cut:?}");
    }
}

fn a_check_in_any_band_rejects_its_chain_alone(device: &Device) {
    let program = "parameters { real x; } model { for (n in 1:300) {
                   if (abs(x - 0.5 - n / 1000.0) < 0.001) reject(\"too close\"); target += sin(n * x / 300) / 30; } }";
    let record = Setting::new(program).assert_agrees(&reopen(device, &banded(4)), Precision::Single);
    let valid = record.log_densities.iter().filter(|density| density.is_finite()).count();
    assert!((5..record.log_densities.len()).contains(&valid), "{valid} chains are valid");
}

/// Its threads cannot hold their coordinates.
fn bands_of_a_long_vector_keep_their_own_work(device: &Device) {
    let program = "parameters { vector[150] x; } model { x ~ student_t(5, 0, 1); }";
    Setting::new(program).assert_agrees(&reopen(device, &banded(3)), Precision::Single);
}

fn dropped_bands_are_noticed(device: &Device) {
    let (setting, device) = (Setting::new(REGRESSION), reopen(device, &banded(3)));
    let mut gpu = block_on(Gpu::new(&device, &setting.model, Precision::Single)).unwrap();
    setting.record(&mut gpu);
    device.inject(Fault::DroppedWork, 0);
    assert_eq!(block_on(gpu.place(&setting.metric, &setting.positions)).unwrap_err().kind, ErrorKind::Device);
}

/// With the small bindings, the matrix spans three.
fn wide_products_in_blocks(device: &Device) {
    let limits = Some(Limits { binding_bytes: 20_000, ..Limits::WEB });
    for options in [banded(3), Options { limits, bands: None, ..banded(0) }] {
        Setting::new(&wide(71)).assert_agrees(&reopen(device, &options), Precision::Single);
    }
}

/// The weights of the second model are far below the range of `f16`.
fn matrices_are_used_only_where_they_are_accurate(device: &Device) {
    let matrices = device.limits().matrices;
    let tile = matrices.map(Matrices::tile).or(banded(2).tile);
    let device = reopen(device, &Options { tile, on_matrices: true, ..banded(2) });
    let faint = "transformed data { matrix[200, 20] X; for (n in 1:200) for (k in 1:20) X[n, k] = normal_rng(0, 1e9); }
                 parameters { vector[20] b; } model { b ~ std_normal(); X[:, 1] ~ logistic(X * b, 2e9); }";
    for (program, is_accurate) in [(wide(37).as_str(), true), (faint, false)] {
        let setting = Setting::new(program);
        let mut gpu = block_on(Gpu::new(&device, &setting.model, Precision::Single)).unwrap();
        let (error, what) = setting.worst_error(&setting.record(&mut gpu));
        assert!(error < crate::reference::TOLERANCE, "{what} is off by {error}");
        assert_eq!(gpu.uses_matrices(), is_accurate && matrices.is_some());
    }
}
