//! Tests that run real shaders. With no usable adapter they show as ignored, with the reason; in CI they fail.

mod bench;
mod benchmarks;
mod checks;
mod crowd;
mod device;
mod fits;
mod functions;
mod general;
#[path = "../common/posteriors.rs"]
mod posteriors;
mod random;
#[path = "../common/random_programs.rs"]
mod random_programs;
mod reference;
mod shapes;
#[path = "../common/sweeps.rs"]
mod sweeps;
mod trajectories;

use libtest_mimic::{Arguments, Completion, Trial};
use manychain::backend::gpu::{Device, Options, adapters};

/// A test's name, and its body, which panics to fail.
type Test = (&'static str, fn(&Device));

/// Lists the functions of a module as its tests.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[$crate::Test] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}

const MODULES: &[&[Test]] = &[
    bench::TESTS,
    benchmarks::TESTS,
    checks::TESTS,
    crowd::TESTS,
    device::TESTS,
    general::TESTS,
    shapes::TESTS,
    trajectories::TESTS,
    fits::TESTS,
    functions::TESTS,
    random::TESTS,
];

fn main() {
    // A software adapter that is refused, as Debian 12's is, counts as none. A card that is refused is a failure.
    let no_card = pollster::block_on(adapters()).iter().all(|adapter| adapter.is_software());
    let optional = no_card && std::env::var_os("CI").is_none();
    let device = pollster::block_on(Device::open(&Options::default()));
    let trials = MODULES.iter().copied().flatten().map(|&(name, test)| {
        let device = device.clone();
        Trial::ignorable_test(name.trim_start_matches("gpu::"), move || {
            if let (Err(reason), true) = (&device, optional) {
                return Ok(Completion::ignored_with(reason.to_string()));
            }
            test(&device?);
            Ok(Completion::Completed)
        })
    });
    let old_driver = Trial::ignorable_test("device::an_old_driver_is_refused", device::an_old_driver_is_refused);
    libtest_mimic::run(&Arguments::from_args(), trials.chain([old_driver]).collect()).exit();
}

/// Runs `main` of a kernel that may call the shader library, and gives what its buffers then hold.
/// They are bound in order in group 0, each as `var<storage, read_write>`.
fn compute(device: &Device, source: &str, buffers: &[&[u32]], workgroups: u32) -> Vec<Vec<u32>> {
    pollster::block_on(device.compute(source, buffers, workgroups)).unwrap_or_else(|error| panic!("{error}"))
}

/// Opens the same adapter again, with other options.
fn reopen(device: &Device, options: &Options) -> Device {
    pollster::block_on(Device::on(device.adapter(), options)).expect("the adapter opened before")
}
