//! `manychain bench` on the CPU alone.

use serde_json::json;

use crate::workspace::Workspace;

const NORMAL: &str = "parameters { vector[2] x; } model { x ~ normal(1, 2); }";
const BENCH: &str = "bench model.stan --device cpu --ess 400 --chains 64,32";

#[test]
fn each_format_gives_the_rates_the_phases_and_the_advice() {
    let run = |format| Workspace::new(NORMAL).run(&format!("{BENCH} --seconds 5 --format {format}")).exits(0);
    let result = run("json").json();
    let (rates, fit) = (result["cpu"]["rates"].as_array().unwrap(), &result["cpu"]["fit"]);
    assert_eq!(rates.iter().map(|rate| &rate["chains"]).collect::<Vec<_>>(), [32, 64]);
    assert!(rates.iter().all(|rate| rate["gradients_per_second"].as_f64().unwrap() > 100.0), "{result}");
    let seconds = |phase: &str| fit["seconds"][phase].as_f64().unwrap();
    let phases = ["compile", "start", "warmup", "sampling"].map(seconds);
    assert!(phases.iter().all(|&phase| phase > 0.0) && (phases.iter().sum::<f64>() - seconds("total")).abs() < 1e-6);
    assert_eq!([&fit["converged"], &result["gpu"], &result["use"]], [&json!(true), &json!(null), &json!("cpu")]);

    let table = run("table").out;
    let phrases = ["64 chains", "Seconds to 400 effective draws", "warm-up", "not measured", "Use --device cpu"];
    assert!(phrases.iter().all(|phrase| table.contains(phrase)), "{table}");
    let csv = run("csv").out;
    assert!(
        csv.starts_with("device,measure,chains,value\ncpu,gradients_per_second,32,") && csv.ends_with("use,,cpu\n")
    );
}

#[test]
fn a_fit_that_runs_out_of_time_is_stopped_and_gradients_are_still_timed() {
    let result = Workspace::new(NORMAL).run(&format!("{BENCH} --seconds 1e-9 --format json")).exits(0).json();
    let (rates, fit) = (&result["cpu"]["rates"], &result["cpu"]["fit"]);
    assert!(fit["stopped"] == true && fit["converged"] == false, "{result}");
    assert!(rates[0]["gradients_per_second"].is_f64() && rates[1]["gradients_per_second"].is_null(), "{result}");
}

#[test]
fn wrong_requests_and_wrong_programs_are_named() {
    let normal = Workspace::new(NORMAL);
    normal.run("bench model.stan --seconds -1").fails(2, &["--seconds is -1"]);
    normal.run("bench model.stan --chains 0").fails(2, &["--chains is 0"]);
    Workspace::new("model {}").run(BENCH).fails(2, &["no parameters"]);
    Workspace::new("parameters { real x; } model { reject(\"never\"); }").run(BENCH).fails(1, &["never"]);
}
