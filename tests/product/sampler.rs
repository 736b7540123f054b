//! The samplers on the CPU: right answers, honest verdicts, and options that are obeyed.

use manychain::{Cause, Character, Data, Device, ErrorKind, Options, Program, Progress, Sampler};

use crate::posteriors::{self, CENTRED_SCHOOLS, assert_moments, causes, fit, schools};

const NORMAL: &str = "parameters { vector[3] x; } model { x ~ normal([1, 2, 3], [1, 2, 0.5]); }";

fn options() -> Options {
    Options { device: Device::Cpu, seed: 1, ..Options::default() }
}

fn failure(program: &str, options: &Options) -> manychain::Error {
    Program::new(program).unwrap().sample(&Data::new(), options).err().expect("the fit should fail")
}

macro_rules! on_the_cpu {
    ($($test:ident),* $(,)?) => {$(
        #[test]
        fn $test() {
            posteriors::$test(&options());
        }
    )*};
}

on_the_cpu![
    an_unscaled_regression_is_exact,
    constrained_parameters_are_exact,
    centred_eight_schools_is_right_or_flagged,
    neals_funnel_is_right_or_flagged,
    unequal_separate_modes_are_flagged,
    improper_posteriors_are_flagged,
];

#[test]
fn scales_a_trillion_apart_are_found() {
    let program = "parameters { real small; real large; } model { small ~ normal(1, 1e-6); large ~ normal(5e6, 1e6); }";
    let fit = fit(program, &Data::new(), &options());
    assert_moments(&fit, "small", 1.0, 1e-6);
    assert_moments(&fit, "large", 5e6, 1e6);
}

#[test]
fn a_long_random_walk_gets_a_metric_that_undoes_its_correlations() {
    let program = "parameters { vector[150] x; } model { x[1] ~ std_normal(); x[2:] ~ normal(x[:149], 1); }";
    let fit = fit(program, &Data::new(), &options());
    assert_moments(&fit, "x[150]", 0.0, 150f64.sqrt());
    let sampling = fit.run().effort.sampling;
    assert!(sampling.gradients < 100 * 4000, "{sampling:?}");
}

#[test]
fn a_bound_that_is_not_declared_costs_time_but_not_accuracy() {
    let program = r#"parameters { real x; } model { if (x < 0) reject("negative"); x ~ std_normal(); }"#;
    let fit = fit(program, &Data::new(), &options());
    let mean = std::f64::consts::FRAC_2_PI.sqrt();
    assert_moments(&fit, "x", mean, (1.0 - mean * mean).sqrt());
    assert!(fit.run().notices.iter().any(|notice| notice.contains("rejected")));
}

#[test]
fn a_lower_mode_is_dropped_if_it_has_no_mass_and_flagged_if_it_is_wide() {
    let mixture = |weight: &str, sd: &str| {
        let parts = format!("normal_lpdf(x | 1.5, 0.02), {weight} + normal_lpdf(x | -1.5, {sd})");
        fit(
            &format!("parameters {{ vector[8] x; }} model {{ target += log_sum_exp({parts}); }}"),
            &Data::new(),
            &options(),
        )
    };
    assert_moments(&mixture("-30", "0.02"), "x[1]", 1.5, 0.02);
    assert_eq!(causes(&mixture("0", "0.04"))[0], Cause::SeparateModes);
}

#[test]
fn heavy_tails_lose_their_mean_and_do_not_fail_the_fit() {
    let program = "parameters { real<lower=0> x; real y; } model { x ~ cauchy(0, 1); y ~ student_t(3, 0, 1); }";
    let fit = fit(program, &Data::new(), &options());
    let summary = fit.summary("x").unwrap();
    assert!(fit.converged(), "{:?}", fit.problems());
    assert_eq!((summary.character, summary.mean), (Character::HeavyTailed, None));
    assert_eq!(fit.summary("y").unwrap().character, Character::Ordinary);
    assert!((summary.quantiles[1].value - 1.0).abs() < 4.0 * summary.quantiles[1].mcse.unwrap());
}

#[test]
fn draws_of_the_non_centred_form_come_back_in_the_programs_own_coordinates() {
    let text = "parameters { matrix[2, 3] x; real v; real m; }
        model {
          v ~ normal(0, 2);
          m ~ normal(5, 1);
          for (i in 1:2) x[i] ~ normal(m, exp(v));
          x[1, 2] ~ student_t(3, 5, 10);
        }";
    let model = manychain::Program::new(text).unwrap().compile(&Data::new(), 1).unwrap();
    let fit = model.sample(&options()).unwrap();
    assert!(fit.run().notices.iter().any(|notice| notice.contains("`x` went through the non-centred form")));
    assert!(fit.converged(), "{:?}", fit.problems());

    let (run, second) = (fit.run(), fit.draws("x[1,2]").unwrap());
    assert_eq!(run.draws.row(2).transpose(), second.column(0));
    let densities = model.density(&run.draws, Device::Cpu).unwrap().log_densities;
    let kept = run.transitions.iter().map(|transition| transition.log_density);
    assert!(kept.zip(densities).all(|(kept, again)| (kept - again).abs() < 1e-9));
    let [tied, other] = ["x[1,2]", "x[2,1]"].map(|name| fit.summary(name).unwrap().quantiles[2].value - 5.0);
    assert!(tied < 0.8 * other, "the element with a second prior should be the narrower: {tied} and {other}");
}

#[test]
fn separated_data_are_called_improper_however_far_the_chains_get() {
    let program = "parameters { real b; } model { {0, 0, 1, 1} ~ bernoulli_logit(b * [-2, -1, 1, 2]'); }";
    for seed in 1..=16 {
        let fit = fit(program, &Data::new(), &Options { seed, ess: Some(1000), ..options() });
        assert_eq!(causes(&fit), [Cause::Improper], "seed {seed}");
    }
}

#[test]
fn nuts_and_the_ensemble_agree_on_a_hierarchical_model() {
    let program = CENTRED_SCHOOLS.replace("vector[8] theta", "vector<offset=mu, multiplier=tau>[8] theta");
    for sampler in [Sampler::Ensemble, Sampler::Nuts] {
        let fit = fit(&program, &schools(), &Options { sampler, target_accept: Some(0.95), ..options() });
        assert_eq!(fit.run().sampler, sampler);
        assert_moments(&fit, "mu", 4.397, 3.318);
        assert_moments(&fit, "tau", 3.598, 3.220);
    }
}

#[test]
fn plain_hmc_adapts_nothing_and_is_judged_like_the_rest() {
    let hmc = |step_size, steps| {
        let sampler = Sampler::Hmc { step_size, steps };
        fit(NORMAL, &Data::new(), &Options { sampler, chains: Some(3), draws: Some(1000), ..options() })
    };
    let sound = hmc(0.3, 7);
    assert_moments(&sound, "x[2]", 2.0, 2.0);
    assert!(sound.run().transitions.iter().all(|transition| (transition.step_size, transition.steps) == (0.3, 7)));
    assert!(causes(&hmc(0.02, 10)).contains(&Cause::TooFewDraws));
    assert_eq!(causes(&hmc(5.0, 10))[0], Cause::Divergences);
}

#[test]
fn chains_that_reject_without_diverging_are_called_stuck() {
    let program = "parameters { real x; } model { x ~ std_normal(); if (abs(x) < 0.01) target += 6; }";
    let sampler = Sampler::Hmc { step_size: 0.3, steps: 4 };
    let fit = fit(program, &Data::new(), &Options { sampler, draws: Some(400), ..options() });
    assert_eq!(causes(&fit).first(), Some(&Cause::StuckChains), "{:?}", fit.problems());
}

#[test]
fn lengths_and_acceptance_are_as_asked() {
    for (chains, warmup, draws) in [(1, 300, 2000), (5, 61, 500), (50, 100, 40)] {
        let asked = Options { chains: Some(chains), warmup: Some(warmup), draws: Some(draws), ..options() };
        let fit = fit(NORMAL, &Data::new(), &Options { target_accept: Some(0.95), ..asked });
        let run = fit.run();
        assert_eq!((run.layout.chains, run.effort.warmup.iterations, run.layout.iterations), (chains, warmup, draws));
        let acceptance = run.transitions.iter().map(|step| step.acceptance).sum::<f64>() / run.layout.draws() as f64;
        assert!((acceptance - 0.95).abs() < 0.025, "{acceptance}");
        assert_moments(&fit, "x[3]", 3.0, 0.5);
    }
}

#[test]
fn a_run_too_short_to_judge_does_not_pass() {
    for (warmup, draws) in [(0, 1), (1, 3), (0, 4)] {
        let options = Options { warmup: Some(warmup), draws: Some(draws), ..options() };
        assert!(!fit(NORMAL, &Data::new(), &options).converged());
    }
}

#[test]
fn a_seed_repeats_exactly_on_any_number_of_threads() {
    for sampler in [Sampler::Ensemble, Sampler::Nuts] {
        let draws = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| fit(NORMAL, &Data::new(), &Options { sampler, seed, ..options() }).run().draws.clone())
        };
        assert!(draws(1, 7) == draws(3, 7));
        assert!(draws(1, 7) != draws(1, 8));
    }
}

#[test]
fn partial_initial_values_choose_a_mode() {
    let program = "parameters { real x; real y; }
        model { y ~ std_normal(); target += log_sum_exp(normal_lpdf(x | 0, 1), normal_lpdf(x | 90, 1)); }";
    for sampler in [Sampler::Ensemble, Sampler::Nuts, Sampler::Hmc { step_size: 0.4, steps: 4 }] {
        let fit = fit(program, &Data::new(), &Options { sampler, init: vec![Some(89.0), None], ..options() });
        assert_moments(&fit, "x", 90.0, 1.0);
    }
}

#[test]
fn having_no_finite_start_names_the_fault() {
    let rejected = failure("parameters { real x; }\nmodel {\n0 ~ normal(0, -1 - x^2);\n}", &options());
    assert_eq!((rejected.kind(), rejected.line()), (ErrorKind::Program, Some(3)));
    assert!(rejected.message().contains("no starting point") && rejected.message().contains("normal"));

    let infinite = failure("parameters { real x; }\nmodel {\nx ~ std_normal();\ntarget += log(x - 50);\n}", &options());
    assert_eq!(infinite.line(), Some(4), "{infinite}");

    let at_zero = Options { init: vec![Some(1.0), Some(0.0)], ..options() };
    let steep = failure("parameters { vector[2] x; } model { target += 1e200 * sin(1e200 * x[2]); }", &at_zero);
    assert!(steep.message().contains("initial values") && steep.message().contains("x[2]"), "{steep}");
}

#[test]
fn a_fatal_error_ends_every_sampler_at_its_line() {
    let program = "parameters { real x; }\nmodel { x ~ normal(5, 1);\nif (x > 4) fatal_error(\"too large\"); }";
    for sampler in [Sampler::Ensemble, Sampler::Nuts] {
        let error = failure(program, &Options { sampler, ..options() });
        assert!(error.message().contains("too large") && error.line() == Some(3), "{error}");
    }
}

#[test]
fn options_that_make_no_sense_are_usage_errors() {
    let wrong = [
        Options { chains: Some(0), ..options() },
        Options { target_accept: Some(f64::NAN), ..options() },
        Options { sampler: Sampler::Hmc { step_size: 0.0, steps: 1 }, ..options() },
        Options { sampler: Sampler::Nuts, device: Device::Gpu, ..options() },
        Options { init: vec![None], ..options() },
        Options { ess: Some(100_000_000), ..options() },
    ];
    assert!(wrong.iter().all(|options| failure(NORMAL, options).kind() == ErrorKind::Usage));
}

#[test]
fn cancelling_keeps_the_draws_so_far() {
    let program = Program::new(NORMAL).unwrap();
    let model = program.compile(&Data::new(), 1).unwrap();
    for (sampler, after) in [(Sampler::Ensemble, 10), (Sampler::Nuts, 50)] {
        let options = Options { sampler, ..options() };
        let watch = |progress: Progress<'_>| {
            if matches!(progress, Progress::Sampling { iterations, .. } if iterations == after) {
                options.cancel.cancel();
            }
        };
        let fit = model.sample_watched(&options, watch).unwrap();
        assert_eq!((causes(&fit), fit.run().layout.iterations), (vec![Cause::Interrupted], after));
        assert_eq!(model.sample(&options).unwrap().run().layout.draws(), 0);
    }
}

#[test]
fn a_model_without_parameters_still_generates() {
    let fit = fit("generated quantities { real z = normal_rng(2, 3); }", &Data::new(), &options());
    assert_moments(&fit, "z", 2.0, 3.0);
}

#[test]
fn auto_leaves_a_solver_to_the_cpu_and_says_so() {
    let text = "functions { vector decay(real t, vector y, real rate) { return -rate * y; } }
        parameters { real<lower=0> rate; }
        model { rate ~ lognormal(0, 0.3); 0.4 ~ normal(ode_rk45(decay, [1]', 0, {1.0}, rate)[1, 1], 0.1); }";
    let options = Options { device: manychain::Device::Auto, ess: Some(500), ..options() };
    let fit = manychain::Program::new(text).unwrap().sample(&manychain::Data::new(), &options).unwrap();
    assert_eq!(fit.run().device.kind, manychain::DeviceKind::Cpu);
    assert!(fit.run().device.reason.as_ref().unwrap().contains("`ode_rk45`"));
}
