//! A device runs kernels, and its failures are errors.

use std::process::Command;

use libtest_mimic::{Completion, Failed};
use manychain::backend::gpu::{Device, Fault, Options};
use manychain::error::ErrorKind;
use pollster::block_on;

use crate::{compute, reopen};

crate::tests![a_kernel_runs_over_its_buffers, a_bad_kernel_is_an_error, a_failed_device_gives_only_errors];

const DOUBLE: &str = "
@group(0) @binding(0) var<storage, read_write> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { output[id.x] = 2u * input[id.x]; }";

fn a_kernel_runs_over_its_buffers(device: &Device) {
    assert_eq!(compute(device, DOUBLE, &[&[1, 2, 3], &[0; 3]], 3), [[1, 2, 3], [2, 4, 6]]);
}

fn a_bad_kernel_is_an_error(device: &Device) {
    let error = block_on(device.compute("fn main() { missing(); }", &[&[0]], 1)).unwrap_err();
    assert!(error.kind == ErrorKind::Device && error.message.contains("missing"), "{error}");
    a_kernel_runs_over_its_buffers(device);
}

fn a_failed_device_gives_only_errors(device: &Device) {
    for fault in [Fault::Lost, Fault::Invalid] {
        let device = reopen(device, &Options::default());
        device.inject(fault, 1);
        a_kernel_runs_over_its_buffers(&device);
        for _ in 0..2 {
            assert_eq!(block_on(device.compute(DOUBLE, &[&[1], &[0]], 1)).unwrap_err().kind, ErrorKind::Device);
        }
    }
}

/// Mesa 22's software driver, which Debian 12 has, ends long loops early with no error.
pub fn an_old_driver_is_refused() -> Result<Completion, Failed> {
    let Some(driver) = std::env::var_os("MANYCHAIN_OLD_LAVAPIPE") else {
        return Ok(Completion::ignored_with("MANYCHAIN_OLD_LAVAPIPE does not name Mesa 22's lvp_icd.json"));
    };
    let output = Command::new(env!("CARGO_BIN_EXE_manychain"))
        .args(["sample", "src/checks/programs/branching.stan", "--device", "gpu"])
        .env("VK_DRIVER_FILES", driver)
        .output()?;
    let message = String::from_utf8(output.stderr)?;
    assert!(output.status.code() == Some(1) && message.contains("ends long loops early"), "{message}");
    Ok(Completion::Completed)
}
