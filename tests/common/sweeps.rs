//! Sweeps whose answers are known, and which every device must get right.

use manychain::sweep::{Plan, Setting, Settings, Shard};
use manychain::{Data, Options, Program, Sweep};

/// A normal mean with a normal prior, whose scale goes through transformed data, and a uniform with a varied bound.
const CONJUGATE: &str = "
data { vector[4] y; real<lower=0> variance; real top; }
transformed data { vector[2] scales = [sqrt(variance), 1]'; }
parameters { real mu; real<lower=0, upper=top> u; }
model { mu ~ normal(0, scales[1]); y ~ normal(mu, scales[2]); }
generated quantities { real scale = scales[1]; }";

pub fn plan(vary: &[&str]) -> Plan {
    let settings = vary.iter().try_fold(Settings::new(), |settings, text| settings.vary_text(text));
    Plan { settings: settings.unwrap(), ..Plan::default() }
}

#[track_caller]
pub fn sweep(program: &str, data: &Data, plan: &Plan, options: &Options) -> Sweep {
    Program::new(program).and_then(|program| program.sweep(data, plan, options)).unwrap()
}

#[track_caller]
pub fn assert_moments(setting: &Setting, name: &str, mean: f64, sd: f64) {
    assert!(setting.converged(), "{:?}: {:?}", setting.values, setting.problems);
    let summary = setting.summary(name).unwrap();
    let errors = (summary.mean.unwrap() - mean) / summary.mcse_mean.unwrap();
    assert!(errors.abs() < 4.5, "at {:?}, {name} should have mean {mean}: {summary:?}", setting.values);
    let is_close = (summary.sd.unwrap() / sd - 1.0).abs() < 5.0 / summary.ess_tail.unwrap().sqrt();
    assert!(is_close, "at {:?}, {name} should have sd {sd}: {summary:?}", setting.values);
}

fn conjugate_data() -> Data {
    Data::new().with("y", [1.0, 2.0, 3.0, 4.0]).with("variance", 1.0).with("top", 1.0)
}

pub fn transformed_data_bounds_and_elements_can_vary(options: &Options) {
    let plan = plan(&["variance=1e-6,100", "top=0.5,20", "y[2]=2,-30"]);
    let sweep = sweep(CONJUGATE, &conjugate_data(), &plan, options);
    assert_eq!(sweep.settings.len(), 8);
    for setting in &sweep.settings {
        let [variance, top, second] = setting.values[..] else { panic!("three names are varied") };
        let precision = 4.0 + 1.0 / variance;
        assert_moments(setting, "mu", (8.0 + second) / precision, precision.powf(-0.5));
        assert_moments(setting, "u", top / 2.0, top / 12f64.sqrt());
        assert_eq!(setting.summary("scale").unwrap().mean, Some(variance.sqrt()));
    }
}

pub fn shapes_and_control_flow_can_vary(options: &Options) {
    let program = "
    data { int K; real cut; real weight; }
    transformed data { int above = cut > 1; }
    parameters { vector[K + above] x; }
    model { if (weight > 0.5) x ~ normal(weight, 2); else x ~ logistic(-K, weight); }";
    let sweep = sweep(program, &Data::new(), &plan(&["K=1,2", "cut=0,2", "weight=0.25,3"]), options);
    for setting in &sweep.settings {
        let [size, cut, weight] = setting.values[..] else { panic!("three names are varied") };
        assert_eq!(setting.rows.len() as f64, size + cut / 2.0);
        let (mean, sd) =
            if weight > 0.5 { (weight, 2.0) } else { (-size, weight * std::f64::consts::PI / 3f64.sqrt()) };
        assert_moments(setting, "x[1]", mean, sd);
    }
}

/// Stan's `~` drops `-log(s)`, so each side's mass is in proportion to its scale.
pub fn a_varied_value_is_data_to_a_sampling_statement(options: &Options) {
    let program = "
    data { real s; }
    parameters { real x; }
    model { if (x > 0) x ~ normal(0, s); else x ~ normal(0, 1); }";
    for setting in &sweep(program, &Data::new(), &plan(&["s=0.7,2"]), options).settings {
        let scale = setting.values[0];
        let (mean, square) =
            ((scale - 1.0) * std::f64::consts::FRAC_2_PI.sqrt(), (scale.powi(3) + 1.0) / (scale + 1.0));
        assert_moments(setting, "x", mean, (square - mean * mean).sqrt());
    }
}

pub fn hard_and_invalid_settings_spoil_no_others(options: &Options) {
    let program = "
    data { real<upper=50> gap; real s; }
    parameters { real x; }
    model { target += log_mix(0.5, normal_lpdf(x | -gap, s), normal_lpdf(x | gap, s)); }";
    let sweep = sweep(program, &Data::new(), &plan(&["s=1,-1", "gap=0,20,99"]), options);
    assert_moments(&sweep.settings[0], "x", 0.0, 1.0);
    assert!(sweep.settings[1].run.is_some() && !sweep.settings[1].converged(), "{:?}", sweep.settings[1]);
    let is_invalid = |number: usize, cause| {
        let setting = &sweep.settings[number - 1];
        assert!(setting.run.is_none() && setting.problems[0].contains(cause), "{setting:?}");
    };
    is_invalid(3, "gap is 99, but must be at most 50");
    is_invalid(4, "is -1, but must be positive");
    assert!(!sweep.converged() && sweep.missing() == 0);
}

pub fn merged_shards_equal_the_whole(options: &Options) {
    let (plan, data) = (plan(&["variance=log:0.1:10:5"]), conjugate_data());
    let whole = sweep(CONJUGATE, &data, &plan, options);
    let shard = |number| sweep(CONJUGATE, &data, &Plan { shard: Shard::new(number, 3).ok(), ..plan.clone() }, options);
    let parts = [3, 1, 2].map(|number| Sweep::from_bytes(&shard(number).to_bytes()).unwrap());
    assert!(parts.iter().all(Sweep::converged));
    assert_eq!(Sweep::merge(parts[..2].to_vec()).unwrap().missing(), 2);
    assert_eq!(Sweep::merge(parts).unwrap(), whole);
}
