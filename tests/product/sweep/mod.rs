//! Sweeps: the library, the command, and the saved form.

mod command;
mod saved;

use manychain::sweep::{Plan, Progress, Stable};
use manychain::{Data, Device, Options, Program};

use crate::sweeps::{self, assert_moments, plan, sweep};

/// With a wide prior, the posterior of `mu` is about normal(2, 1). The other parameter is never moved.
const NORMAL: &str = "
data { real<lower=0> s; real y; }
parameters { real mu; real other; }
model { mu ~ normal(0, s); other ~ std_normal(); y ~ normal(mu, 1); }";

fn options() -> Options {
    Options { device: Device::Cpu, ess: Some(1000), seed: 1, ..Options::default() }
}

#[test]
fn transformed_data_bounds_and_elements_can_vary() {
    sweeps::transformed_data_bounds_and_elements_can_vary(&options());
}

#[test]
fn shapes_and_control_flow_can_vary() {
    sweeps::shapes_and_control_flow_can_vary(&options());
}

#[test]
fn a_varied_value_is_data_to_a_sampling_statement() {
    sweeps::a_varied_value_is_data_to_a_sampling_statement(&options());
}

#[test]
fn hard_and_invalid_settings_spoil_no_others() {
    sweeps::hard_and_invalid_settings_spoil_no_others(&options());
}

#[test]
fn merged_shards_equal_the_whole() {
    sweeps::merged_shards_equal_the_whole(&options());
}

/// Each is checked against the model that is compiled for that value alone, through what it generates.
#[test]
fn a_value_reaches_all_the_transformed_data_that_depend_on_it() {
    let blocks = [
        "real a = 0; real b; if (s > 1) a = 5; b = a + 1;",
        "real b = 0; for (n in 1:5) { if (n > s) break; b += n; }",
        "real a; real b; (a, b) = (1, s);",
        "tuple(real, real) pair = (1, 2); pair.2 = s; real b = pair.2;",
        "array[2] real a = {3, 4}; a[1 + (s > 1)] = 9; real b = a[1];",
        "real a = s > 1 ? normal_rng(0, 1) : 0; real b = normal_rng(0, 1);",
        "vector[1 + (s > 1)] a; real b = size(a);",
        "real b = 1; { vector[2] local = [s, 1]'; for (each in local) b *= each; }",
    ];
    for block in blocks {
        let text = format!("data {{ real s; }} transformed data {{ {block} }} generated quantities {{ real c = b; }}");
        let (program, options) = (Program::new(&text).unwrap(), Options { ess: Some(8), ..options() });
        let found = program.sweep(&Data::new(), &plan(&["s=0.5,3"]), &options).unwrap().settings;
        let means = [0, 1].map(|at| found[at].summary("c").unwrap().mean);
        let alone = |s: f64| program.sample(&Data::new().with("s", s), &options).unwrap().summary("c").unwrap().mean;
        assert_eq!(means, [0.5, 3.0].map(alone), "{block}");
        assert_ne!(means[0], means[1], "{block}");
    }
}

#[test]
fn a_setting_is_checked_against_the_bounds_that_depend_on_it() {
    let program = "data { real least; vector<lower=least>[2] y; } parameters { real x; } model { y ~ normal(x, 1); }";
    let sweep = sweep(program, &Data::new().with("y", [1, 3]), &plan(&["least=2,0"]), &options());
    assert!(sweep.settings[0].problems[0].contains("y[1] is 1, but must be at least 2"), "{:?}", sweep.problems());
    assert_moments(&sweep.settings[1], "x", 2.0, 0.5f64.sqrt());
}

/// Left open, `y` would keep the rows from collapsing, so each of its values is compiled, with `s` open.
#[test]
fn an_observation_of_a_long_linear_model_can_vary() {
    let program =
        "data { vector[2000] y; real s; } parameters { real x; } model { x ~ normal(0, s); y ~ normal(x, 1); }";
    let data = Data::new().with("y", vec![1.0; 2000]);
    for setting in &sweep(program, &data, &plan(&["y[7]=1,2001", "s=0.01,5"]), &options()).settings {
        let precision = 2000.0 + setting.values[1].powi(-2);
        assert_moments(setting, "x", (1999.0 + setting.values[0]) / precision, precision.powf(-0.5));
    }
}

#[test]
fn families_of_priors_are_crossed_with_the_settings() {
    let priors = ["mu ~ normal(m, 1)", "other ~ normal(5, 2)", "mu ~ normal(-m, 1)"].map(String::from).into();
    let data = Data::new().with("s", 1).with("y", 2);
    let sweep = sweep(NORMAL, &data, &Plan { priors, ..plan(&["m=1,4"]) }, &options());
    assert_eq!(sweep.families[1], ["mu ~ normal(-m, 1)", "other ~ normal(5, 2)"]);
    for (setting, mean) in sweep.settings.iter().zip([1.5, 3.0, 0.5, -1.0]) {
        assert_moments(setting, "mu", mean, 0.5f64.sqrt());
        assert_moments(setting, "other", 5.0, 2.0);
    }
}

#[test]
fn a_setting_has_the_same_draws_wherever_it_stands_and_on_any_threads() {
    let (program, data) = (Program::new(NORMAL).unwrap(), Data::new());
    let first = program.sweep(&data, &plan(&["s=1,2", "y=3"]), &options()).unwrap();
    let second =
        pollster::block_on(program.sweep_async(&data, &plan(&["y=3", "s=7,5,2"]), &options(), |_| {})).unwrap();
    assert_eq!(first.settings[1].rows, second.settings[2].rows);
    assert_ne!(first.settings[0].summary("other"), first.settings[1].summary("other"));
    let reseeded = program.sweep(&data, &plan(&["s=1,2", "y=3"]), &Options { seed: 2, ..options() }).unwrap();
    assert_ne!(first.settings[1].rows, reseeded.settings[1].rows);
}

#[test]
fn the_ranking_finds_what_moves_and_where_it_holds_still() {
    let sweep = sweep(NORMAL, &Data::new(), &plan(&["s=0.01,0.1,1,10,100,1000", "y=2,2.01"]), &options());
    let [moved, still] = &sweep.ranking()[..] else { panic!("there are two parameters") };
    assert_eq!(
        (&*moved.quantity.name, &*moved.stable),
        ("mu", &[Stable::Between(10.0, 1000.0), Stable::Throughout][..])
    );
    // The means run from 0 to 2, and the median sd is midway between those at 1 and at 10.
    assert!((moved.shift / (2.0 / 0.851) - 1.0).abs() < 0.1 && (moved.spread / 100.0 - 1.0).abs() < 0.15, "{moved:?}");
    assert!(moved.moves && !still.moves && still.shift < 0.2 && still.stable == [Stable::Throughout; 2], "{still:?}");
}

#[test]
fn a_variable_with_no_mean_is_ranked_by_its_quantiles() {
    let program = "data { real m; } parameters { real<lower=0, upper=1> u; }
        generated quantities { real x = m + tan(pi() * (u - 0.5)); }";
    let sweep = sweep(program, &Data::new(), &plan(&["m=0,0.01,100"]), &Options { ess: Some(4000), ..options() });
    let moved = &sweep.ranking()[0];
    assert_eq!(sweep.settings[0].summary("x").unwrap().sd, None);
    assert_eq!((&*moved.quantity.name, moved.stable[0]), ("x", Stable::Between(0.0, 0.01)));
}

#[test]
fn a_cancelled_sweep_gives_the_settings_that_finished() {
    let (program, options) = (Program::new(NORMAL).unwrap(), options());
    let watch = |progress: Progress<'_>| {
        if let Progress::Settings { finished: 2, .. } = progress {
            options.cancel.cancel();
        }
    };
    let (data, plan) = (Data::new().with("y", 2), plan(&["s=lin:1:5:5"]));
    let sweep = pollster::block_on(program.sweep_async(&data, &plan, &options, watch)).unwrap();
    assert_eq!((sweep.settings.len(), sweep.missing(), sweep.converged()), (2, 3, false));
}

#[test]
fn each_setting_of_a_funnel_goes_through_its_own_non_centred_form() {
    let program = "data { real s; } parameters { real v; vector[9] x; }
        model { v ~ normal(0, s); x ~ normal(0, exp(v / 2)); }";
    let options = Options { device: Device::Cpu, seed: 1, ..Options::default() };
    let sweep = crate::sweeps::sweep(program, &Data::new(), &crate::sweeps::plan(&["s=2,4"]), &options);
    for (setting, sd) in sweep.settings.iter().zip([2.0, 4.0]) {
        crate::sweeps::assert_moments(setting, "v", 0.0, sd);
    }
}
