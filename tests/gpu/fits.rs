//! Whole fits on the GPU: right or flagged, precise enough, and proof against a lost device.

use manychain::backend::gpu::{self, Device, Fault};
use manychain::{Cause, DMatrix, Data, DeviceKind, Fit, Options, Precision, Program, Progress};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::posteriors::{self, assert_moments, causes, fit, normals};

const NORMAL: &str = "parameters { vector[2] x; } model { x ~ normal([1, 2], [1, 3]); }";

crate::tests![
    exact_posteriors_are_right,
    funnels_are_right_or_flagged,
    separate_modes_are_flagged,
    improper_posteriors_are_flagged,
    a_seed_repeats_and_an_easy_model_stays_in_single_precision,
    a_regression_on_a_million_rows_is_right,
    counts_in_the_millions_are_right,
    a_nearly_singular_covariance_is_right,
    an_sd_of_a_hundred_millionth_of_the_mean_is_right,
    beyond_every_precision_the_fit_is_flagged_or_moves_to_the_cpu,
    densities_climb_to_the_precision_that_they_need,
    chains_resume_after_the_device_is_lost,
    after_repeated_losses_auto_moves_to_the_cpu_and_gpu_gives_up,
    auto_never_takes_a_software_adapter,
];

fn options(device: &Device) -> Options {
    let gpu = Some(device.clone());
    Options { device: manychain::Device::Gpu, gpu, ess: Some(1000), seed: 1, ..Options::default() }
}

#[track_caller]
fn assert_climbed(fit: &Fit) {
    let run = fit.run();
    assert!(run.device.kind == DeviceKind::Gpu && run.device.precision > Precision::Single, "{:?}", run.device);
    assert!(run.notices.iter().any(|notice| notice.contains(run.device.precision.name())), "{:?}", run.notices);
}

fn exact_posteriors_are_right(device: &Device) {
    posteriors::an_unscaled_regression_is_exact(&options(device));
    posteriors::constrained_parameters_are_exact(&options(device));
}

fn funnels_are_right_or_flagged(device: &Device) {
    posteriors::centred_eight_schools_is_right_or_flagged(&options(device));
    posteriors::neals_funnel_is_right_or_flagged(&options(device));
}

fn separate_modes_are_flagged(device: &Device) {
    posteriors::unequal_separate_modes_are_flagged(&options(device));
}

fn improper_posteriors_are_flagged(device: &Device) {
    posteriors::improper_posteriors_are_flagged(&options(device));
}

fn a_seed_repeats_and_an_easy_model_stays_in_single_precision(device: &Device) {
    let [first, second] = [(); 2].map(|()| fit(NORMAL, &Data::new(), &options(device)));
    assert!(first.run().draws == second.run().draws);
    assert_eq!((first.run().device.kind, first.run().device.precision), (DeviceKind::Gpu, Precision::Single));
}

/// The likelihood is written as a Student-t too if `MANYCHAIN_SLOW_TESTS` is set, so that its rows cannot collapse.
fn a_regression_on_a_million_rows_is_right(device: &Device) {
    regression(device, "normal(b * x, sigma)");
    if std::env::var_os("MANYCHAIN_SLOW_TESTS").is_some() {
        regression(device, "student_t(1e5, b * x, sigma)");
    }
}

fn regression(device: &Device, distribution: &str) {
    let rows = 1_000_000;
    let mut random = StdRng::seed_from_u64(1);
    let x = normals(&mut random, rows);
    let y: Vec<f64> = x.iter().zip(normals(&mut random, rows)).map(|(x, noise)| 3.0 * x + 2.0 * noise).collect();
    let squares: f64 = x.iter().map(|x| x * x).sum();
    let slope = x.iter().zip(&y).map(|(x, y)| x * y).sum::<f64>() / squares;
    let sd = (x.iter().zip(&y).map(|(x, y)| (y - slope * x).powi(2)).sum::<f64>() / rows as f64).sqrt();

    let program = "data { int N; vector[N] x; vector[N] y; } parameters { real b; real<lower=0> sigma; }";
    let program = &format!("{program} model {{ y ~ {distribution}; }}");
    let data = Data::new().with("N", rows as i32).with("x", x).with("y", y);
    let fit = fit(program, &data, &Options { ess: Some(400), ..options(device) });
    assert_moments(&fit, "b", slope, sd / squares.sqrt());
    assert_moments(&fit, "sigma", sd, sd / (2.0 * rows as f64).sqrt());
}

/// A flat prior on the logarithm of the rate gives a gamma posterior.
fn counts_in_the_millions_are_right(device: &Device) {
    let counts = [5_001_200, 4_998_100, 5_003_900, 4_997_300, 5_000_400];
    let total = f64::from(counts.iter().sum::<i32>());
    let program = "data { array[5] int y; } parameters { real a; } transformed parameters { real rate = exp(a); }
                   model { y ~ poisson_log(a); }";
    let fit = fit(program, &Data::new().with("y", counts), &options(device));
    assert_moments(&fit, "rate", total / 5.0, total.sqrt() / 5.0);
    assert_climbed(&fit);
}

fn a_nearly_singular_covariance_is_right(device: &Device) {
    let program = "
        transformed data { array[4] real x = linspaced_array(4, 0, 0.1); vector[4] y = sin(3 * to_vector(x)); }
        parameters { real<lower=0> rho; }
        model {
          rho ~ lognormal(0, 0.3);
          y ~ multi_normal_cholesky(rep_vector(0, 4), cholesky_decompose(add_diag(gp_exp_quad_cov(x, 1.0, rho), 1e-10)));
        }";
    let on_cpu = Options { device: manychain::Device::Cpu, ess: Some(100_000), ..options(device) };
    let exact = fit(program, &Data::new(), &on_cpu).summary("rho").unwrap();
    let fit = fit(program, &Data::new(), &options(device));
    assert_moments(&fit, "rho", exact.mean.unwrap(), exact.sd.unwrap());
    assert_climbed(&fit);
}

fn an_sd_of_a_hundred_millionth_of_the_mean_is_right(device: &Device) {
    let fit = fit("parameters { real x; } model { x ~ normal(1234.5678, 1.2e-5); }", &Data::new(), &options(device));
    assert_moments(&fit, "x", 1234.5678, 1.2e-5);
    assert_climbed(&fit);
}

/// Pairs of `f32` have no more range than one.
fn beyond_every_precision_the_fit_is_flagged_or_moves_to_the_cpu(device: &Device) {
    let program = "parameters { real x; } model { 2 * log(sqrt(exp(x + 200) + 1)) ~ normal(200, 1); }";
    assert_eq!(causes(&fit(program, &Data::new(), &options(device))), [Cause::Precision]);
    let moved = fit(program, &Data::new(), &Options { device: manychain::Device::Auto, ..options(device) });
    assert_moments(&moved, "x", 0.0, 1.0);
    assert_eq!((moved.run().device.kind, moved.run().device.precision), (DeviceKind::Cpu, Precision::Double));
}

fn densities_climb_to_the_precision_that_they_need(_: &Device) {
    let program = Program::new("parameters { real x; } model { x ~ normal(1000, 1e-5); }").unwrap();
    let model = program.compile(&Data::new(), 1).unwrap();
    let at = |point| model.density(&DMatrix::from_element(1, 1, point), manychain::Device::Gpu).unwrap();
    assert_eq!(at(3.0).device.precision, Precision::Single);
    let close = at(1000.00002);
    assert!(close.problems.is_empty() && close.device.precision == Precision::Wide, "{close:?}");
    assert!((close.gradients[0] / -2e5 - 1.0).abs() < 1e-4, "{close:?}");
}

fn chains_resume_after_the_device_is_lost(device: &Device) {
    let program = Program::new(NORMAL).unwrap();
    let model = program.compile(&Data::new(), 1).unwrap();
    for (fault, while_sampling) in [(Fault::Lost, false), (Fault::Lost, true), (Fault::DroppedWork, true)] {
        let doomed = crate::reopen(device, &gpu::Options::default());
        let watch = |progress: Progress<'_>| match progress {
            Progress::Warmup { iterations: 7 } if !while_sampling => doomed.inject(fault, 0),
            Progress::Sampling { iterations: 7, .. } if while_sampling => doomed.inject(fault, 0),
            _ => {}
        };
        let fit = model.sample_watched(&options(&doomed), watch).unwrap();
        assert_moments(&fit, "x[2]", 2.0, 3.0);
        assert_eq!(fit.run().device.kind, DeviceKind::Gpu);
        assert!(fit.run().notices.iter().any(|notice| notice.contains("resumed")), "{:?}", fit.run().notices);
    }
}

/// The device is lost again soon after each time that it is opened.
fn after_repeated_losses_auto_moves_to_the_cpu_and_gpu_gives_up(device: &Device) {
    let doomed =
        || options(&crate::reopen(device, &gpu::Options { fault: Some((9, Fault::Lost)), ..Default::default() }));
    let fit = fit(NORMAL, &Data::new(), &Options { device: manychain::Device::Auto, ..doomed() });
    assert_moments(&fit, "x[2]", 2.0, 3.0);
    let (run, told) = (fit.run(), |words| fit.run().notices.iter().any(|notice| notice.contains(words)));
    assert_eq!((run.device.kind, run.device.precision), (DeviceKind::Cpu, Precision::Double));
    assert!(told("opened again") && told("moved to the CPU"), "{:?}", run.notices);
    assert!(run.device.reason.as_ref().is_some_and(|reason| reason.contains("the GPU failed")), "{:?}", run.device);

    let error = Program::new(NORMAL).unwrap().sample(&Data::new(), &doomed()).err().unwrap();
    assert_eq!(error.kind(), manychain::ErrorKind::Device);
}

fn auto_never_takes_a_software_adapter(device: &Device) {
    let program = "parameters { vector[3000] x; } model { x ~ student_t(4, 0, 1); }";
    let options = Options { ess: Some(40_000), ..Options::default() };
    options.cancel.cancel();
    let used = fit(program, &Data::new(), &options).run().device.clone();
    assert_eq!(used.kind == DeviceKind::Cpu, device.adapter().is_software(), "{used:?}");
    assert!(used.reason.is_some());
}
