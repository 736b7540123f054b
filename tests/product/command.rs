//! The commands through the real binary: their answers, formats and exit statuses.

use serde_json::{Value, json};

use crate::workspace::{Outcome, Workspace, example_file};

const SAMPLE: &str = "sample model.stan --device cpu --seed 1";
const NORMAL: &str = "parameters { real x; } model { x ~ normal(1, 2); }\n";

fn sample(program: &str, flags: &str) -> Outcome {
    Workspace::new(program).run(&format!("{SAMPLE} {flags}"))
}

fn generating(statements: &str) -> String {
    format!("{NORMAL}generated quantities {{\n{statements}\n}}")
}

fn names(result: &Value) -> Vec<&String> {
    result["variables"].as_object().unwrap().keys().collect()
}

#[test]
fn the_examples_match_their_exact_posteriors() {
    for example in ["collinear", "parallel_lines"] {
        let outcome = Workspace::example(example).run(&format!("{SAMPLE} --data data.json --ess 20000 --format json"));
        let result = outcome.exits(0).json();
        assert_eq!((&result["converged"], &result["problems"]), (&json!(true), &json!([])));
        assert_eq!((&result["seed"], &result["device"]["kind"]), (&json!(1), &json!("cpu")));
        let exact: Value = serde_json::from_str(&example_file(example, "exact.json")).unwrap();
        for (name, exact) in exact.as_object().unwrap() {
            let got = &result["variables"][name];
            let figures = [("mean", "/mean", 0.03), ("sd", "/sd", 0.03)];
            let quantiles = [("q05", "/quantiles/0.05", 0.07), ("q95", "/quantiles/0.95", 0.07)];
            for (key, pointer, allowed_sds) in figures.into_iter().chain(quantiles) {
                let error = got.pointer(pointer).unwrap().as_f64().unwrap() - exact[key].as_f64().unwrap();
                assert!(error.abs() < allowed_sds * exact["sd"].as_f64().unwrap(), "{key} of {name}: {got}");
            }
        }
    }
}

#[test]
fn the_formats_tell_one_result() {
    let [table, json, csv] = ["table", "json", "csv"]
        .map(|format| sample(NORMAL, &format!("--quantiles 0.995,0.1 --format {format}")).exits(0));
    let x = &json.json()["variables"]["x"];
    let number = |pointer| x.pointer(pointer).unwrap().as_f64().unwrap();

    let lines: Vec<Vec<&str>> = csv.out.lines().map(|line| line.split(',').collect()).collect();
    let header = "variable,mean,sd,mcse_mean,ess_bulk,ess_tail,rhat,q0.1,q0.995,mcse_q0.1,mcse_q0.995";
    assert_eq!((lines.len(), lines[0].join(",").as_str(), lines[1][0]), (2, header, "x"));
    let pointers = ["/mean", "/sd", "/mcse_mean", "/ess_bulk", "/ess_tail", "/rhat", "/quantiles/0.1"];
    let pointers = pointers.into_iter().chain(["/quantiles/0.995", "/mcse_quantiles/0.1", "/mcse_quantiles/0.995"]);
    assert!(pointers.map(number).eq(lines[1][1..].iter().map(|cell| cell.parse::<f64>().unwrap())));
    assert!(csv.err.contains("Seed 1."));

    let row: Vec<&str> = table.out.lines().find(|line| line.starts_with("x ")).unwrap().split_whitespace().collect();
    assert_eq!(row[1], format!("{:.2}", number("/mean")), "an MCSE of a few hundredths allows two decimals");
    assert!(["Seed 1.", "CPU", "f64", "99.5%", "passes"].iter().all(|word| table.out.contains(word)), "{table:?}");
    assert_eq!(table.err, "", "there is no progress bar without a terminal");
}

#[test]
fn the_printed_seed_repeats_a_fit_on_any_number_of_threads() {
    let workspace = Workspace::new(&generating("real y = normal_rng(x, 1);"));
    let first = workspace.run("sample model.stan --device cpu --format json").json();
    let again = format!("sample model.stan --device cpu --format json --seed {}", first["seed"]);
    let again = Outcome::from(workspace.command(&again).env("RAYON_NUM_THREADS", "3").output().unwrap());
    assert_eq!(again.json()["variables"], first["variables"]);
}

#[test]
fn variables_go_by_stans_names() {
    let program = generating("matrix[2, 2] m = [[1, 2], [3, 4]]; tuple(real, int) t = (x, 7); vector[0] none;");
    let all = sample(&program, "--format json").exits(0).json();
    assert_eq!(names(&all), ["x", "m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]", "t.1", "t.2"]);
    assert_eq!(all["variables"]["m[1,2]"]["mean"], 2.0);
    let some = sample(&program, "--format json --variables m[1,2],t,m[2]").exits(0).json();
    assert_eq!(names(&some), ["m[1,2]", "m[2,1]", "m[2,2]", "t.1", "t.2"]);
    assert_eq!(some["variables"]["t.1"], all["variables"]["t.1"]);
    sample(&program, "--variables nnoe").fails(2, &["`nnoe`", "did you mean `none`"]);
    sample(&program, "--variables m[3,1]").fails(2, &["`m[3,1]`", "[2, 2]"]);
}

#[test]
fn a_table_of_thousands_is_short_unless_it_is_asked_for() {
    let program = generating("vector[2000] many = rep_vector(x, 2000); vector[100] some = rep_vector(x, 100);");
    let table = sample(&program, "").exits(0).out;
    assert!(table.lines().count() < 25 && table.contains("1,997 more"), "{table}");
    assert!(sample(&program, "--variables some").exits(0).out.contains("some[100]"));
}

#[test]
fn figures_with_no_meaning_are_null_and_do_not_fail_the_fit() {
    let program = generating("real heavy = cauchy_rng(0, 1); real endless = positive_infinity();");
    let result = sample(&program, "--format json").exits(0).json();
    let (heavy, endless) = (&result["variables"]["heavy"], &result["variables"]["endless"]);
    assert!(heavy["mean"].is_null() && heavy["sd"].is_null() && endless["quantiles"]["0.5"].is_null());
    assert!(heavy["quantiles"]["0.5"].as_f64().unwrap().abs() < 0.1);
    assert!(sample(&program, "").out.contains("no mean or sd for heavy"));
}

#[test]
fn an_untrusted_fit_is_printed_and_exits_3() {
    let crawl = "--sampler hmc --step-size 0.001 --steps 1 --chains 4 --warmup 10 --draws 100";
    let result = sample(NORMAL, &format!("{crawl} --format json")).exits(3).json();
    assert!(result["converged"] == false && result["problems"][0].is_string() && names(&result) == ["x"]);
    assert!(sample(NORMAL, crawl).exits(3).out.contains("Do not trust this fit."));
}

#[test]
fn a_faulty_program_exits_1_with_its_line() {
    let cases: [(&str, &[&str]); 6] = [
        ("x ~ normal(0, 1)) ;", &[]),
        ("x ~ normal(0, [[1]]);", &["normal", "matrix"]),
        ("x ~ nromal(0, 1);", &["`normal`"]),
        ("x[4] ~ normal(0, 1);", &["4", "3"]),
        ("target += log(-1 - square(x));", &["start"]),
        ("x ~ normal(0, -exp(x));", &["start", "positive"]),
    ];
    for (statement, phrases) in cases {
        let program = format!("parameters {{ vector[3] x; }}\nmodel {{\n  {statement}\n}}");
        sample(&program, "").fails(1, &[phrases, &["model.stan:3:", statement]].concat());
    }
    Workspace::new("").run("check absent.stan").fails(1, &["cannot read absent.stan"]);
}

#[test]
fn a_failure_in_generated_quantities_is_an_error_at_its_line() {
    let program = generating("real y = normal_rng(0, x);");
    sample(&program, "").fails(1, &["normal_rng", "model.stan:3:", "seed was 1"]);
    sample(&program, "--variables x").exits(0);
    sample(&generating("vector[0] none; reject(\"never\");"), "").fails(1, &["never"]);
    sample("generated quantities { reject(\"never\"); }", "").fails(1, &["never"]);
}

#[test]
fn wrong_usage_exits_2() {
    let flags =
        ["--ess 0", "--chains -1", "--quantiles 95", "--sampler hmc", "--steps 3", "--target-accept 1", "--what"];
    for flags in flags {
        sample(NORMAL, flags).fails(2, &[flags.split(' ').next().unwrap()]);
    }
    Workspace::new(NORMAL).run("density model.stan").fails(2, &["--at"]);
}

#[test]
fn initial_values_are_used_and_checked() {
    let program = "parameters { real x; real<lower=0> s; } model { x ~ uniform(100, 101); x ~ normal(100.5, 0.05); s ~ exponential(1); }";
    let run = |init| Workspace::new(program).with("init.json", init).run(&format!("{SAMPLE} --init init.json"));
    sample(program, "").fails(1, &["start"]);
    let still = "--sampler hmc --step-size 1e-9 --steps 1 --chains 2 --warmup 0 --draws 2 --format json";
    let from_zero = sample(NORMAL, &format!("--init 0 {still}")).exits(3).json();
    assert!(from_zero["variables"]["x"]["quantiles"]["0.95"].as_f64().unwrap().abs() < 1e-7);
    run(r#"{"x": 100.4}"#).exits(0);
    run(r#"{"x": 100.4, "s": -1}"#).fails(1, &["-1"]);
    run(r#"{"X": 100.4}"#).fails(1, &["no parameter", "did you mean `x`"]);
}

#[test]
fn what_a_program_prints_goes_to_standard_error_and_is_capped() {
    let program = r#"transformed data { print("n is ", 3); } parameters { real x; }
        model { x ~ std_normal(); print("in the model"); } generated quantities { print("x is ", x); }"#;
    let outcome = sample(program, "--format json").exits(0);
    assert_eq!(names(&outcome.json()), ["x"]);
    assert!(outcome.err.starts_with("n is 3\nin the model\nx is "), "{}", outcome.err);
    assert!(outcome.err.lines().count() < 110 && outcome.err.contains("printed more"));
}

#[test]
fn density_has_the_jacobian_and_explains_a_rejected_point() {
    let program = "parameters { real<lower=0> s; }\nmodel { target += -3 * s; if (s > 2) reject(\"s is too large\"); }";
    let workspace = Workspace::new(program).with("at.json", "[[0], [1]]").with("long.json", "[[0, 1]]");
    let density = |flags: &str| workspace.run(&format!("density model.stan --device cpu {flags}"));
    let outcome = density("--at at.json --format json").exits(0);
    let points = json!([{"log_density": -3.0, "gradient": [-2.0]}, {"log_density": null, "gradient": [null]}]);
    assert_eq!(outcome.json()["points"], points);
    assert!(outcome.err.contains("point 2 is rejected: s is too large") && outcome.err.contains("model.stan:2:"));
    assert_eq!(density("--at at.json --format csv").out, "log_density,gradient[1]\n-3.0,-2.0\n,\n");
    assert!(density("--at at.json").out.contains("-3.000000000"));
    density("--at long.json").fails(1, &["1 x 2", "long.json", "1 unconstrained"]);
}

#[test]
fn check_compiles_only_with_data_and_prints_the_compiled_forms() {
    let workspace = Workspace::example("parallel_lines");
    let check = |flags: &str| workspace.run(&format!("check model.stan {flags}"));
    assert_eq!(check("").exits(0).out, "model.stan is valid Stan.\n");
    assert_eq!(check("--data data.json --format json").exits(0).json()["dimension"], 5);
    assert!(check("--data data.json --ir").exits(0).out.contains("// Its gradient"));
    assert!(check("--data data.json --wgsl").exits(0).out.contains("@compute"));
    check("--ir").fails(1, &["no data was given"]);
}

#[test]
fn includes_are_found_on_the_include_path() {
    let workspace = Workspace::new("#include normal.stan\n").with("parts/normal.stan", NORMAL);
    workspace.run("check model.stan").fails(1, &["normal.stan"]);
    workspace.run("check model.stan --include-path parts").exits(0);
}

#[test]
fn devices_lists_the_cpu_first() {
    let workspace = Workspace::new("");
    assert_eq!(workspace.run("devices --format json").exits(0).json()["devices"][0]["kind"], "cpu");
    assert!(workspace.run("devices").exits(0).out.lines().nth(1).unwrap().starts_with("cpu"));
}

#[test]
fn asking_for_a_gpu_never_gives_the_cpu() {
    let workspace = Workspace::new(NORMAL);
    let without_adapters = |device: &str| {
        let mut command = workspace.command(&format!("sample model.stan --seed 1 --format json --device {device}"));
        // The crate is built without this back end.
        Outcome::from(command.env("WGPU_BACKEND", "gl").output().unwrap())
    };
    without_adapters("gpu").fails(1, &["GPU"]);
    assert_eq!(without_adapters("auto").exits(0).json()["device"]["kind"], "cpu");
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let workspace = Workspace::new(&generating("vector[200] many = rep_vector(x, 200);"));
    for format in ["table", "json", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = workspace.command(&format!("{SAMPLE} --variables many --format {format}"));
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{format}");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_gives_the_draws_so_far() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;
    use std::time::Duration;

    let workspace = Workspace::new(&format!("transformed data {{ print(\"compiled\"); }} {NORMAL}"));
    let endless = "--sampler hmc --step-size 0.001 --steps 3000 --chains 8 --warmup 0 --draws 1000000";
    let mut command = workspace.command(&format!("{SAMPLE} {endless} --format json"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    std::thread::sleep(Duration::from_secs(1));
    let signal = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    let result = Outcome::from(child.wait_with_output().unwrap()).exits(3).json();
    assert!((1..1_000_000).contains(&result["draws"].as_u64().unwrap()), "{result}");
    assert!(result["variables"]["x"]["quantiles"]["0.5"].is_number());
}
