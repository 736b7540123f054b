//! The examples' walk-throughs, run as they are written, against their exact answers.

use std::path::Path;
use std::process::Command;

use manychain::Fit;
use serde_json::Value;

use crate::workspace::{Outcome, Workspace, example_file};

/// Runs each command of an example's `sh` blocks in a copy of its folder. One may end with `# exits N`.
fn walk_through(example: &str) -> Workspace {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example);
    let names = ["model.stan", "functions.stan", "data.csv", "settings.json"];
    let files = names.into_iter().filter(|name| folder.join(name).exists());
    let workspace =
        files.fold(Workspace::new(""), |workspace, name| workspace.with(name, &example_file(example, name)));
    let text = example_file(example, "README.md").replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    for command in blocks.flat_map(str::lines) {
        let status = command.split_once("# exits ").map_or(0, |(_, status)| status.parse().unwrap());
        let line = format!(r#""$0" {}"#, command.strip_prefix("manychain ").unwrap());
        let output = Command::new("sh")
            .args(["-c", &line, env!("CARGO_BIN_EXE_manychain")])
            .current_dir(workspace.path("."))
            .output();
        let outcome = Outcome::from(output.unwrap());
        assert_eq!(outcome.status, status, "{command}\n{}{}", outcome.out, outcome.err);
    }
    workspace
}

fn exact(example: &str) -> Value {
    serde_json::from_str(&example_file(example, "exact.json")).unwrap()
}

fn open(workspace: &Workspace, run: &str) -> Fit {
    Fit::open(workspace.path(run)).unwrap()
}

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |values| values.iter().flat_map(numbers).collect())
}

#[track_caller]
fn assert_mean(fit: &Fit, expression: &str, exact: f64) {
    let draws = fit.evaluate(expression).unwrap();
    let summary = draws.summarise(draws.held(), &[]).unwrap().rows.remove(0).1;
    assert!((summary.mean.unwrap() - exact).abs() < 4.5 * summary.mcse_mean.unwrap(), "{expression}: {summary:?}");
}

fn assert_posterior(fit: &Fit, exact: &Value) {
    for (name, exact) in exact.as_object().unwrap() {
        assert_mean(fit, name, exact["mean"].as_f64().unwrap());
        assert!((fit.summary(name).unwrap().sd.unwrap() / exact["sd"].as_f64().unwrap() - 1.0).abs() < 0.06, "{name}");
    }
}

#[test]
fn parallel_lines() {
    let workspace = walk_through("parallel_lines");
    let fit = open(&workspace, "fit.zarr");
    assert_posterior(&fit, &exact("parallel_lines"));
    assert_mean(&fit, "intercepts[Drug] - intercepts[Control]", 5.125_942_363 - 0.940_507_722_7);
    assert!(std::fs::read_to_string(workspace.path("fit.html")).unwrap().contains("intercepts[Diet]"));
}

#[test]
fn collinear() {
    let workspace = walk_through("collinear");
    let fit = open(&workspace, "fit.zarr");
    assert_posterior(&fit, &exact("collinear"));
    assert_posterior(&open(&workspace, "nuts.zarr"), &exact("collinear"));
    assert_mean(&fit, "coef[D] + coef[E]", 0.751_497_927);
    assert!(workspace.run("summary fit.zarr").out.replace('\n', " ").contains("coef[D] with coef[E] (-0."));
    for (name, last) in [("ls_intercept", -0.093_245_893_6), ("ls_coef", 0.406_916_466_6), ("ls_se", 0.070_285_478_47)]
    {
        assert!((fit.data(name).unwrap().values.last().unwrap() - last).abs() < 1e-9, "{name}");
    }
}

#[test]
fn yield_pca() {
    let (workspace, exact) = (walk_through("yield_pca"), exact("yield_pca"));
    let flat = open(&workspace, "flat.zarr");
    for (name, exact) in exact["known"].as_object().unwrap() {
        let (found, exact) = (&flat.data(name).unwrap().values, numbers(exact));
        let is_near = |(found, exact): (&f64, &f64)| (found - exact).abs() <= 1e-6 * exact.abs();
        assert!(found.len() == exact.len() && found.iter().zip(&exact).all(is_near), "{name} is {found:?}");
    }
    for (name, exact) in exact["means"].as_object().unwrap() {
        assert_mean(&flat, name, exact.as_f64().unwrap());
    }
    for regime in ["flat", "same", "new"] {
        let fit = open(&workspace, &format!("{regime}.zarr"));
        for (name, exact) in exact[regime].as_object().unwrap() {
            for quantile in &fit.summaries(&[name], &[0.005, 0.5, 0.995]).unwrap().rows[0].1.quantiles {
                let error = quantile.value - exact[quantile.probability.to_string()].as_f64().unwrap();
                assert!(error.abs() < 4.5 * quantile.mcse.unwrap(), "{name} in {regime}: {quantile:?}");
            }
        }
    }
}
