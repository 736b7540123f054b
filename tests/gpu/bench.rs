//! A benchmark of both devices.

use manychain::backend::gpu::Device;
use manychain::{BenchOptions, Data, DeviceKind, Options, Program};

crate::tests![both_devices_are_timed_and_agree];

fn both_devices_are_timed_and_agree(device: &Device) {
    let program = Program::new("parameters { vector[2] x; } model { x ~ logistic([1, 2], [1, 3]); }").unwrap();
    let fit = Options { ess: Some(400), gpu: Some(device.clone()), ..Options::default() };
    let options = BenchOptions { fit, chains: vec![32], seconds: 60.0 };
    let bench = program.bench(&Data::new(), &options, |_| {}).unwrap();
    let (gpu, found) = (bench.gpu.as_ref().unwrap(), bench.disagreement.as_ref().unwrap());
    assert!(gpu.device.kind == DeviceKind::Gpu && gpu.fit.converged() && gpu.best_rate().is_some(), "{bench}");
    let is_rounding = |error: Option<f64>| error.is_some_and(|error| error > 0.0 && error < 1e-4);
    assert!(is_rounding(found.log_density) && is_rounding(found.gradient), "{bench}");
    assert!(found.mean_in_errors.is_some() && !found.is_serious(), "{bench}");
    assert_eq!(bench.to_string().contains("Software adapter"), device.adapter().is_software());
    assert!(!device.adapter().is_software() || bench.advice().device == DeviceKind::Cpu);
}
