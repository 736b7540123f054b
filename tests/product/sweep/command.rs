//! `manychain sweep`: its three formats, its tables of settings, and what it refuses.

use serde_json::json;

use super::NORMAL;
use crate::workspace::Workspace;

const SWEEP: &str = "sweep model.stan --set y=2 --device cpu --ess 400 --seed 1";

#[test]
fn each_format_has_every_setting_in_the_order_asked() {
    let workspace = Workspace::new(NORMAL);
    let run = |format| workspace.run(&format!("{SWEEP} --vary s=10,0.1,-1 --format {format}")).exits(3);
    let result = run("json").json();
    assert_eq!((&result["converged"], &result["device"]["kind"]), (&json!(false), &json!("cpu")));
    let field =
        |name: &str| result["settings"].as_array().unwrap().iter().map(|it| it[name].clone()).collect::<Vec<_>>();
    assert_eq!(field("values"), [json!({"s": 10.0}), json!({"s": 0.1}), json!({"s": -1.0})]);
    assert_eq!(field("converged"), [true, true, false]);
    assert_eq!(
        (&result["ranking"][0]["variable"], &result["ranking"][1]["stable"]["s"]),
        (&json!("mu"), &json!([0.1, 10.0]))
    );

    let csv = run("csv").out;
    let starts: Vec<_> = csv.lines().map(|line| line.split(',').take(4).collect::<Vec<_>>().join(",")).collect();
    let rows = ["1,10.0,true,mu", "1,10.0,true,other", "2,0.1,true,mu", "2,0.1,true,other", "3,-1.0,false,"];
    assert_eq!((&*starts[0], &starts[1..]), ("setting,s,converged,variable", &rows.map(String::from)[..]));

    let table = run("table").out;
    let phrases = [
        "3 settings",
        "The settings matter, for 1 of 2 variables",
        "stable for s",
        "Setting 3 (s = -1)",
        "must be at least 0",
    ];
    assert!(phrases.iter().all(|phrase| table.contains(phrase)), "{table}");
}

#[test]
fn a_table_of_settings_is_crossed_with_a_grid() {
    let program = "data { vector[2] m; real sd; } parameters { vector[2] x; } model { x ~ normal(m, sd); }";
    let workspace = Workspace::new(program).with("settings.csv", "\u{feff}m[1];m[2]\r\n1,5;-20\r\n3;40\r\n");
    let words = "sweep model.stan --set m=[0,0] --settings settings.csv --vary sd=0.01,0.02 --ess 400 --seed 1";
    let result = workspace.run(&format!("{words} --format json")).exits(0).json();
    assert_eq!(result["settings"][2]["values"], json!({"m[1]": 3.0, "m[2]": 40.0, "sd": 0.01}));
    assert!((result["settings"][1]["variables"]["x[1]"]["mean"].as_f64().unwrap() - 1.5).abs() < 0.005);
    let csv = workspace.run(&format!("{words} --format csv")).exits(0).out;
    assert!(csv.starts_with("setting,m[1],m[2],sd__,converged,variable,mean,sd,"), "{csv}");
}

#[test]
fn an_element_can_be_named_by_its_label() {
    let program = "data { int N; int G; array[N] int<lower=1, upper=G> arm; vector[N] y; vector[G] m; }
        parameters { vector[G] mu; } model { mu ~ normal(m, 0.01); y ~ normal(mu[arm], 1); }";
    let workspace = Workspace::new(program).with("data.csv", "arm,y\nControl,1\nDrug,2\n");
    let words = "sweep model.stan --data data.csv --set m=[0,0] --vary m[Drug]=0,7 --ess 400 --seed 1 --format json";
    let drug = &workspace.run(words).exits(0).json()["settings"][1]["variables"]["mu[2]"];
    assert!(drug["label"] == "mu[Drug]" && (drug["mean"].as_f64().unwrap() - 7.0).abs() < 0.01, "{drug}");
}

#[test]
fn bad_input_is_refused_and_nothing_is_written() {
    let program = "data { real s; real y; int n; vector[2] v; } parameters { real mu; } model { mu ~ normal(y, s); }";
    let workspace = Workspace::new(program).with("text.csv", "s\n1\nwide\n").with("gap.csv", "s,y\n1,2\n2,\n");
    let cases: [(&str, i32, &[&str]); 21] = [
        ("", 2, &["nothing to vary"]),
        ("--vary ss=1,2", 1, &["cannot vary `ss`", "did you mean `s`"]),
        ("--vary mu=1,2", 1, &["--prior 'mu ~"]),
        ("--vary s", 2, &["NAME=VALUES"]),
        ("--vary s=", 2, &["no values"]),
        ("--vary s=1,,2", 2, &["a value is empty"]),
        ("--vary s=1,nan", 2, &["`nan` is not a number"]),
        ("--vary s=lin:1:2:0", 2, &["the range is empty"]),
        ("--vary s=log:-1:1:5", 2, &["through zero"]),
        ("--vary s=log:1:2", 2, &["log:FROM:TO:COUNT"]),
        ("--vary s=lin:1:2:99999999999999999999999", 2, &["limit of 100000"]),
        ("--vary s=lin:1:2:400 --vary y=lin:1:2:400", 2, &["limit of 100000"]),
        ("--vary s=1 --vary s=2", 2, &["varied twice"]),
        ("--vary v=1 --vary v[2]=2", 2, &["the same element"]),
        ("--vary v[3]=1,2", 1, &["`v[3]`", "a list of 2 numbers"]),
        ("--vary n=1,1.5", 2, &["1.5 is not one"]),
        ("--vary s=1,2 --variables nu", 2, &["did you mean `mu`"]),
        ("--vary s=1,2 --shard 0/2", 2, &["from 1 to N"]),
        ("--vary s=-1,-2", 1, &["must be positive", "every other setting fails too"]),
        ("--settings text.csv", 1, &["row 2", "`wide`"]),
        ("--settings gap.csv", 1, &["row 2", "is missing"]),
    ];
    for (flags, status, phrases) in cases {
        workspace
            .run(&format!("{SWEEP} --set s=1 --set n=1 --set v=[1,2] --output run {flags}"))
            .fails(status, phrases);
    }
    workspace.run("summary run").fails(1, &["run"]);
}
