//! The benchmark's programs give short shaders and right answers.

#[path = "../../benches/suite.rs"]
mod suite;

use manychain::backend::Precision;
use manychain::backend::gpu::{self, AdapterKind, Device, Limits, Options, Tile};

use self::suite::CASES;
use crate::reference::{Setting, tiled};

crate::tests![
    shaders_do_not_grow_with_the_rows,
    trajectories_from_posterior_draws_match_the_cpu,
    the_portable_form_matches_the_cpu,
    a_regression_keeps_nothing_in_the_scratch_buffer_however_it_is_spelled,
];

fn shader(name: &str, rows: usize) -> String {
    let case = CASES.iter().find(|case| case.name == name).unwrap();
    gpu::wgsl(&case.model(rows).unwrap(), Precision::Single, 4096).unwrap()
}

/// The tile and the homes of memories may change with the rows, and move the length a little either way.
fn shaders_do_not_grow_with_the_rows(_: &Device) {
    for case in &CASES {
        let rows = case.rows.clamp(4000, 60_000);
        let [few, many] = [rows / 4, rows].map(|rows| {
            let shaders = shader(case.name, rows);
            shaders.lines().count() / shaders.matches("@compute").count()
        });
        assert!(many < 2000 && many < few + few / 5, "{}: {few} lines, and then {many}", case.name);
    }
}

fn trajectories_from_posterior_draws_match_the_cpu(device: &Device) {
    assert_all_match(&tiled(device, 8, 4));
}

/// The tile is as large as WebGPU promises, and wgpu holds the kernels to its limits.
fn the_portable_form_matches_the_cpu(device: &Device) {
    let (limits, tile) = (Some(Limits::WEB), Some(Tile { chains: 16, slices: 16 }));
    assert_all_match(&crate::reopen(device, &Options { limits, tile, ..Options::default() }));
}

fn assert_all_match(device: &Device) {
    for case in &CASES {
        let setting = Setting::at_posterior(case.model(case.rows.min(300)).unwrap());
        let (error, what) = setting.worst_error(&setting.on_gpu(device, Precision::Single));
        assert!(error < crate::reference::TOLERANCE, "{}: {what} is off by {error}", case.name);
    }
}

fn a_regression_keeps_nothing_in_the_scratch_buffer_however_it_is_spelled(_: &Device) {
    let [plain, looped] = ["logistic_1k", "logistic_loop_1k"].map(|name| {
        assert_eq!(shader(name, 1000).matches("const SCRATCH_WORDS = 0;").count(), 2, "{name}");
        let case = CASES.iter().find(|case| case.name == name).unwrap();
        gpu::step_seconds(&case.model(1000).unwrap(), 4096, AdapterKind::Discrete)
    });
    assert!(looped <= 1.3 * plain, "{looped} against {plain}");
}
