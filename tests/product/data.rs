//! Data through the real binary: what is read, and what each fault is told.

use serde_json::json;

use crate::workspace::Workspace;

/// At zero, the gradient is the sum of the data's rows, weighted.
const SUMS: &str = "data {
  int<lower=0> N;
  matrix[N, 2] X;
  array[N] int<lower=1, upper=3> weight;
}
parameters { vector[2] b; }
model { target += to_row_vector(weight) * X * b; }
";
const GOOD: &str = r#"{"N": 3, "X": [[1, 2], [3, 4], [5, 6]], "weight": [1, 1, 2]}"#;

fn sums(data: &str) -> Workspace {
    Workspace::new(SUMS).with("data.json", data).with("zero.json", "[[0, 0]]")
}

#[track_caller]
fn assert_sums(workspace: &Workspace, data_flags: &str, expected: [f64; 2]) {
    let outcome = workspace.run(&format!("density model.stan --at zero.json --device cpu --format json {data_flags}"));
    assert_eq!(outcome.exits(0).json()["points"][0]["gradient"], json!(expected));
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let untidy = "\u{feff}{\r\n\t\"about\": [null, \"x\", NaN],\r\n\"weight\": [1.0, 1e0, 2], \"N\": 3.0,\r\n\
        \"X\": [[1, 2], [3, 0.4E1], [5, 6]]}\r\n";
    for data in [GOOD, untidy] {
        assert_sums(&sums(data), "--data data.json", [14.0, 18.0]);
    }
    assert_sums(&sums(r#"{"N": 0, "X": []}"#), "--data data.json", [0.0, 0.0]);
}

#[test]
fn files_merge_and_set_overrides_them() {
    let workspace = sums(r#"{"N": 1, "X": [[1, 2]]}"#).with("more.json", r#"{"N": 1, "weight": [2]}"#);
    assert_sums(&workspace, "--data data.json --data more.json", [2.0, 4.0]);
    assert_sums(&workspace, "--data data.json --data more.json --set weight=[3]", [3.0, 6.0]);
    let workspace = workspace.with("other.json", r#"{"N": 2}"#);
    workspace.run("check model.stan --data data.json --data other.json").fails(1, &["`N`", "data.json", "other.json"]);
}

#[test]
fn set_takes_only_declared_names_and_values_that_fit() {
    let check = |set: &str| sums(GOOD).run(&format!("check model.stan --data data.json --set {set}"));
    check("wieght=[1,1,1]").fails(1, &["`wieght`", "did you mean `weight`"]);
    check("N=2.5").fails(1, &["`N` is 2.5"]);
    check("weight=1,1,1").fails(1, &["`weight`", "JSON list"]);
    check("N").fails(2, &["NAME=VALUE"]);
}

#[test]
fn faulty_data_is_named_with_its_index() {
    let cases: [(&str, &str, &[&str]); 11] = [
        ("weight", "weights", &["`weight` is missing", "the data has `weights`", "model.stan:4"]),
        ("[1, 1, 2]", "[1, 1]", &["`weight` is a list of 2 numbers", "a list of 3 ints"]),
        ("[1, 1, 2]", "[1, 4, 2]", &["weight[2]", "4", "3", "model.stan:4"]),
        ("[1, 1, 2]", "[1, 1.5, 2]", &["`weight[2]` is 1.5"]),
        ("\"N\": 3", "\"N\": -1", &["N", "-1", "model.stan:2"]),
        ("\"N\": 3", "\"N\": 2000000000", &["`X` is 3 x 2 numbers"]),
        ("\"N\": 3", "\"N\": 3, \"N\": 3", &["`N` is given twice in data.json"]),
        ("[3, 4]", "[3, null]", &["`X[2,2]` is null", "data.json"]),
        ("[3, 4]", "[3]", &["`X[2]` has length 1"]),
        ("[[1, 2], [3, 4], [5, 6]]", "[[1, 3, 5], [2, 4, 6]]", &["2 x 3 numbers", "3 x 2 reals", "transposed"]),
        ("[3, 4]", "[3 4]", &["data.json is not valid JSON at line 1", "[3 4]"]),
    ];
    for (good, bad, phrases) in cases {
        sums(&GOOD.replace(good, bad)).run("sample model.stan --data data.json").fails(1, phrases);
    }
}

#[test]
fn what_is_not_stan_json_is_refused_by_name() {
    let workspace = sums("").with("book.xlsx", "PK").with("dump.R", "N <- 3\n");
    workspace.run("sample model.stan --data data.json").fails(1, &["data.json is empty"]);
    workspace.run("sample model.stan --data book.xlsx").fails(1, &["book.xlsx is not a text file", "CSV"]);
    workspace.run("sample model.stan --data dump.R").fails(1, &["dump.R does not hold a JSON object"]);
    workspace.run("sample model.stan --data absent.json").fails(1, &["cannot read absent.json"]);
    workspace.run("sample model.stan").fails(1, &["`N` is missing", "no data was given"]);
}

#[test]
fn an_array_of_tuples_reaches_the_program() {
    let program = "data { array[2] tuple(int, vector[2]) t; } parameters { vector[2] b; }
        model { for (n in 1:2) target += t[n].1 * dot_product(t[n].2, b); }";
    let workspace = sums(r#"{"t": [{"1": 1, "2": [1, 2]}, {"1": 10, "2": [3, 4]}]}"#).with("model.stan", program);
    assert_sums(&workspace, "--data data.json", [31.0, 42.0]);
}
