//! Saved runs: `--output`, `summary` and `export`.

mod library;

use std::fs;

use manychain::{Fit, Group};
use serde_json::{Value, json};

use crate::workspace::Workspace;

const SAMPLE: &str = "sample model.stan --data data.csv --device cpu --seed 1 --ess 400";
const LINES: &str = "functions {\n#include twice.stan\n}
data { int N, G; array[N] int<lower=1, upper=G> group; vector[N] x, y; }
transformed data { real centre = mean(x); }
parameters { real slope; vector[G] a; }
model { y ~ normal(a[group] + slope * x, 1); }
generated quantities {
  matrix[G, 3] line = rep_matrix(a, 3) + rep_matrix(slope * [0, 1, 2], G);
  int steep = slope > 1;
  real noise = normal_rng(0, 1);
  array[2] tuple(int, vector[2]) pairs = {(1, a), (2, twice(a))};
  vector[0] none;
}";
const TABLE: &str = "group,x,y\nControl,5,5\nControl,6,6.5\nControl,7,7\nDrug,5,7\nDrug,6,8\nDrug,7,9.5\n";

fn lines() -> Workspace {
    Workspace::new(LINES).with("twice.stan", "vector twice(vector v) { return 2 * v; }").with("data.csv", TABLE)
}

/// A workspace with a run in `run`, and neither the program nor its data.
fn saved(flags: &str) -> (Workspace, Value) {
    let workspace = lines();
    let result = workspace.run(&format!("{SAMPLE} --output run --format json {flags}")).exits(0).json();
    ["model.stan", "twice.stan", "data.csv"].iter().for_each(|file| fs::remove_file(workspace.path(file)).unwrap());
    (workspace, result)
}

fn entries(workspace: &Workspace, folder: &str) -> Vec<String> {
    let names = fs::read_dir(workspace.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

fn mean(result: &Value, name: &str) -> f64 {
    result["variables"][name]["mean"].as_f64().unwrap_or_else(|| panic!("{name} is not in {result}"))
}

#[test]
fn a_saved_run_is_summarised_as_it_was_when_fresh() {
    let (workspace, fresh) = saved("--hdi 0.9");
    assert_eq!(workspace.run("summary run --hdi 0.9 --format json").exits(0).json(), fresh);
    assert_eq!(entries(&workspace, "."), ["run"]);
    assert_eq!(fresh["variables"]["a[2]"]["label"], "a[Drug]");

    let table = workspace.run("summary run --variables slope,a,line[Drug]").exits(0).out;
    assert!(
        table.contains("\na[Control] ") && table.contains("\nline[Drug,3] ") && !table.contains("noise"),
        "{table}"
    );
    assert!(table.contains("Strong posterior correlations: slope with a["), "{table}");
    let draws = Fit::open(workspace.path("run")).unwrap();
    let [slope, a] =
        ["slope", "a[1]"].map(|name| draws.draws(name).unwrap()).map(|x| x.add_scalar(-x.mean()).normalize());
    let pair =
        fresh["correlations"].as_array().unwrap().iter().find(|pair| pair["variables"] == json!(["slope", "a[1]"]));
    assert!((pair.unwrap()["correlation"].as_f64().unwrap() - slope.dot(&a)).abs() < 1e-12);
}

#[test]
fn an_expression_is_evaluated_at_each_draw() {
    let (workspace, fresh) = saved("");
    let expressions = [
        "gap=a[Drug]-a[Control]",
        "slope>1.0",
        "twice(a)",
        "at=a[group[N]]+slope*centre",
        "-pairs[steep+1].1",
        "same=noise-noise",
        "fresh=noise-normal_rng(0,1)",
    ];
    let flags = expressions.map(|expression| format!("--expression {expression}")).join(" ");
    let result = workspace.run(&format!("summary run --format json {flags}")).exits(0).json();
    let expected = [
        ("gap", mean(&fresh, "a[2]") - mean(&fresh, "a[1]")),
        ("slope>1.0", mean(&fresh, "steep")),
        ("(twice(a))[2]", 2.0 * mean(&fresh, "a[2]")),
        ("at", mean(&fresh, "a[2]") + 6.0 * mean(&fresh, "slope")),
        ("(-pairs[steep+1].1)", -1.0 - mean(&fresh, "steep")),
        ("same", 0.0),
    ];
    for (name, expected) in expected {
        assert!((mean(&result, name) - expected).abs() < 1e-9, "{name}: {result}");
    }
    assert!((result["variables"]["fresh"]["sd"].as_f64().unwrap() - 2f64.sqrt()).abs() < 0.15);
    assert_eq!(result["variables"].as_object().unwrap().len(), 8);

    for (expression, cause) in [
        ("slop+1", "did you mean `slope`"),
        ("a[3]", "3"),
        ("a+", "expected"),
        ("slope;1", "the end of the expression"),
        ("pairs[1]", "tuple"),
        ("head(a,steep)", "size"),
        ("slope=1", "cannot be named"),
    ] {
        let outcome = workspace.run(&format!("summary run --expression {expression}"));
        assert!([1, 2].contains(&outcome.status) && outcome.err.contains(cause), "{outcome:?}");
    }
    lines().run(&format!("{SAMPLE} --expression slop")).fails(2, &["did you mean `slope`"]);
}

#[test]
fn a_label_with_brackets_and_commas_can_be_named() {
    let workspace = lines().with("data.csv", &TABLE.replace("Control", r#""(0,10]""#).replace("Drug", r#""[10,20)""#));
    let flags = r#"--variables a["(0,10]"],a["[10,20)"] --expression gap=a["[10,20)"]-a["(0,10]"] --format json"#;
    let result = workspace.run(&format!("{SAMPLE} {flags}")).exits(0).json();
    assert!((mean(&result, "gap") - mean(&result, "a[2]") + mean(&result, "a[1]")).abs() < 1e-9);
    workspace.run(&format!("{SAMPLE} --expression b=1 --expression b=2")).fails(2, &["two expressions"]);
}

#[test]
fn a_highest_density_interval_hugs_the_mode() {
    let program = "generated quantities { real x = exponential_rng(1); }";
    let result = Workspace::new(program).run("sample model.stan --seed 1 --ess 20000 --hdi 0.9 --format json").json();
    let [low, high] = ["low", "high"].map(|end| result["variables"]["x"]["hdi"][end].as_f64().unwrap());
    assert!(low < 0.005 && (high - 10f64.ln()).abs() < 0.07, "{low} to {high}");
}

#[test]
fn a_run_saved_in_part_has_only_that_part() {
    let (workspace, fresh) = saved("--variables slope,line[2,1],line[2,3]");
    assert_eq!(workspace.run("summary run --format json").exits(0).json(), fresh);
    assert_eq!(
        workspace.run("export run --variables line").out.lines().next(),
        Some(r#".chain,.iteration,.draw,"line[2,1]","line[2,3]""#)
    );
    workspace.run("summary run --variables a").fails(1, &["`a` was not saved"]);
    workspace.run("summary run --expression sum(line)").fails(1, &["`line[1,1]` was not saved"]);
    workspace.run("export run --stan-csv stan").fails(2, &["part of `line`"]);
    assert_eq!(entries(&workspace, "."), ["run"]);
    assert!(!entries(&workspace, "run").contains(&"unconstrained".to_owned()));
}

#[test]
fn nothing_is_replaced_but_a_run_and_that_only_when_asked() {
    let workspace = lines().with("notes/thesis.txt", "years of work").with("other/zarr.json", "{}");
    let sample = |flags: &str| workspace.run(&format!("{SAMPLE} {flags}"));
    fs::create_dir(workspace.path("run")).unwrap();
    sample("--output run/").exits(0);
    sample("--output run").fails(1, &["already holds a run", "--overwrite"]);
    sample("--output run --overwrite --variables slope").exits(0);
    assert_eq!(entries(&workspace, "run/posterior"), ["chain", "draw", "slope", "zarr.json"]);

    for (path, cause) in [
        ("notes", "is not a run"),
        ("other", "is not a run"),
        ("run/posterior", "is not a run"),
        ("model.stan", "is a file"),
        (".", "current folder"),
        ("absent/run", "does not exist"),
        ("model.stan/run", "cannot write"),
    ] {
        // So many draws would take hours.
        sample(&format!("--output {path} --overwrite --draws 1000000000")).fails(1, &[cause]);
    }
    let workspace = workspace.with("run/posterior/plot.svg", "mine");
    workspace.run(&format!("{SAMPLE} --output run --overwrite")).fails(1, &["plot.svg", "would be lost"]);
    assert_eq!(entries(&workspace, "."), ["data.csv", "model.stan", "notes", "other", "run", "twice.stan"]);
    assert_eq!(entries(&workspace, "notes"), ["thesis.txt"]);
}

#[test]
fn a_fit_that_fails_its_checks_or_its_generated_quantities_is_still_saved() {
    let workspace = lines();
    let fresh = workspace.run(&format!("{SAMPLE} --chains 4 --draws 10 --output run")).exits(3).out;
    assert_eq!(workspace.run("summary run").exits(3).out, fresh);
    assert!(workspace.run("export run").exits(3).err.contains("Do not trust"));

    let program = "parameters { real x; } model { x ~ std_normal(); } generated quantities { real<lower=0> y = x; }";
    let workspace = Workspace::new(program);
    workspace.run("sample model.stan --seed 1 --ess 400 --output run").fails(1, &["only the parameters were saved"]);
    assert!(mean(&workspace.run("summary run --format json").exits(0).json(), "x").abs() < 0.2);
}

#[test]
fn a_damaged_run_is_an_error_and_never_a_number() {
    type Damage = fn(&Workspace);
    let damages: [(Damage, &str); 6] = [
        (|at| fs::remove_file(at.path("run/posterior/slope/c.0.0")).unwrap(), "posterior/slope/c.0.0"),
        (|at| fs::write(at.path("run/posterior/a/c.0.0.0"), [0; 16]).unwrap(), "posterior/a/c.0.0.0"),
        (|at| fs::remove_dir_all(at.path("run/posterior/noise")).unwrap(), "posterior/noise"),
        (
            |at| drop(fs::copy(at.path("run/posterior/noise/zarr.json"), at.path("run/posterior/slope/zarr.json"))),
            "taken its place",
        ),
        (
            |at| fs::write(at.path("run/run.json"), r#"{"format": "manychain run", "format_version": 99}"#).unwrap(),
            "upgrade",
        ),
        (|at| fs::remove_file(at.path("run/run.json")).unwrap(), "not a saved run"),
    ];
    for (damage, cause) in damages {
        let (workspace, _) = saved("");
        damage(&workspace);
        workspace.run("summary run").fails(1, &[cause]);
    }
    lines().run("summary model.stan").fails(1, &["not a saved run"]);
    lines().run("export absent").fails(1, &["cannot read absent"]);
}

#[test]
fn the_tidy_csv_has_every_draw_chain_by_chain() {
    let (workspace, _) = saved("");
    let fit = Fit::open(workspace.path("run")).unwrap();
    let (layout, values) = (fit.run().layout, fit.posterior().values(fit.posterior().held()).unwrap());
    let text = workspace.run("export run").exits(0).out;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    assert!(reader.headers().unwrap().iter().take(7).eq([
        ".chain",
        ".iteration",
        ".draw",
        "slope",
        "a[1]",
        "a[2]",
        "line[1,1]"
    ]));
    let rows: Vec<Vec<f64>> = reader.deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), layout.draws());
    for (at, row) in rows.iter().enumerate() {
        let (chain, iteration) = (at / layout.iterations, at % layout.iterations);
        assert_eq!(row[..3], [chain, iteration, at].map(|index| index as f64 + 1.0));
        assert!(row[3..].iter().eq(&values.row(layout.index(chain, iteration))));
    }

    workspace.run("export run --output draws.csv").exits(0);
    assert_eq!(fs::read_to_string(workspace.path("draws.csv")).unwrap(), text);
    workspace.run("export run --output draws.csv").fails(1, &["--overwrite"]);
    workspace.run("export run --stan-csv stan").exits(0);
    workspace.run("export run --stan-csv stan --overwrite").exits(0);
    workspace.run("export run --stan-csv run --overwrite").fails(1, &["is not an export"]);
}

#[test]
fn a_table_of_thousands_of_variables_is_short() {
    let declarations: String = (0..2000).map(|number| format!("real v{number} = x + {number};\n")).collect();
    let program =
        format!("parameters {{ real x; }} model {{ x ~ std_normal(); }} generated quantities {{ {declarations} }}");
    let table = Workspace::new(&program).run("sample model.stan --seed 1 --ess 400").exits(0).out;
    assert!(table.lines().count() < 115 && table.contains("100 of 2,001 rows"), "{table}");
}

#[test]
fn what_a_constraint_ties_together_is_not_pointed_out() {
    let program = "parameters { simplex[2] p; corr_matrix[2] R; real x; } model { x ~ std_normal(); }";
    let result = Workspace::new(program).run("sample model.stan --seed 1 --ess 1000 --format json").exits(0).json();
    assert_eq!(result["correlations"], json!([]));
}

#[cfg(unix)]
#[test]
fn an_interrupted_save_leaves_the_earlier_run_and_nothing_else() {
    let program = "data { int N; } parameters { real x; } model { x ~ std_normal(); }
        generated quantities { real y = 0; for (n in 1:N) y += normal_rng(x, 1); }";
    let workspace = Workspace::new(program);
    let sample = "sample model.stan --device cpu --seed 1 --ess 400 --output run --overwrite --set";
    let earlier = workspace.run(&format!("{sample} N=1")).exits(0).out;
    let mut slow = workspace.command(&format!("{sample} N=100000000")).spawn().unwrap();
    let is_saving = |name: &String| workspace.path(name).join("new/posterior/y").exists();
    while !entries(&workspace, ".").iter().any(is_saving) {
        assert!(slow.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(std::process::Command::new("kill").args(["-INT", &slow.id().to_string()]).status().unwrap().success());
    assert_eq!(slow.wait().unwrap().code(), Some(130));
    assert_eq!(entries(&workspace, "."), ["model.stan", "run"]);
    assert_eq!(workspace.run("summary run").exits(0).out, earlier);
}

#[test]
fn a_saved_prior_is_a_prior_when_opened() {
    let workspace = Workspace::example("parallel_lines");
    let flags = "model.stan --data data.json --device cpu --seed 1 --ess 400 --variables slope,intercepts,sigma";
    let fresh = workspace.run(&format!("prior {flags} --replicates --output run")).exits(0).out;
    assert_eq!(workspace.run("summary run").exits(0).out, fresh);
    let groups = entries(&workspace, "run");
    assert!(
        ["prior", "prior_predictive", "sample_stats_prior"].iter().all(|group| groups.contains(&group.to_string()))
    );
    assert!(Fit::open(workspace.path("run")).unwrap().group(Group::Replicates).is_some());
}
