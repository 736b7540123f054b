//! `devices --test`, which covers the shader library and both forms of the kernels, and the choice of an adapter.

use std::process::{Command, Output};

use manychain::Precision;
use manychain::backend::gpu::{Device, Fault, Options};
use manychain::checks::models::{self, REGRESSION};
use pollster::block_on;
use serde_json::Value;

crate::tests![the_adapter_passes_every_check, a_check_fails_on_a_faulty_device, a_fit_runs_on_the_adapter_it_names];

fn run(words: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_manychain")).args(words).args(["--format", "json"]).output().unwrap()
}

#[track_caller]
fn json(output: &Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn the_adapter_passes_every_check(device: &Device) {
    let result = json(&run(&["devices", "--test", "--adapter", &device.adapter().name]));
    assert_eq!((&result["passed"], &result["device"]["name"]), (&true.into(), &device.adapter().name.as_str().into()));
    let checks = result["checks"].as_array().unwrap();
    let count = |form: &str| checks.iter().filter(|check| check["form"] == form && check["passed"] == true).count();
    assert!(count("portable") > 10 && count("portable") == count("fastest"), "{result}");
}

fn a_check_fails_on_a_faulty_device(device: &Device) {
    let device = crate::reopen(device, &Options::default());
    device.inject(Fault::DroppedWork, 1);
    let error = block_on(models::trajectories(&device, REGRESSION, Precision::Single)).unwrap_err();
    assert!(error.message.contains("undone"), "{error}");
}

fn a_fit_runs_on_the_adapter_it_names(device: &Device) {
    let sample = |adapter: &str| {
        let inputs = ["examples/parallel_lines/model.stan", "--data", "examples/parallel_lines/data.json"];
        run(&[&["sample"], &inputs[..], &["--variables", "slope", "--seed", "1", "--portable", "--adapter", adapter]]
            .concat())
    };
    let fit = json(&sample(&device.adapter().name.to_uppercase()));
    assert_eq!(fit["device"]["name"], device.adapter().name.as_str());
    assert!((fit["variables"]["slope"]["mean"].as_f64().unwrap() - 1.966_77).abs() < 0.002, "{fit}");

    let refused = sample("no such card");
    let message = String::from_utf8_lossy(&refused.stderr);
    assert!(refused.status.code() == Some(1) && message.contains(&device.adapter().name), "{message}");
}
