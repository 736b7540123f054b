//! The flags that go with tables.

use serde_json::json;

use crate::workspace::Workspace;

/// At zero, the gradient holds the sums of the columns of `X`, and the sizes of the groups.
const SUMS: &str = "data { int N, K, G; matrix[N, K] X; array[N] int<lower=1, upper=G> group; real scale; }
parameters { vector[K] b; vector[G] a; }
model { for (n in 1:N) if (!is_nan(sum(X[n]))) target += scale * (X[n] * b + a[group[n]]); }";

#[test]
fn flags_bind_label_and_fill_a_table() {
    let workspace = Workspace::new(SUMS)
        .with("t.csv", "Group;A;B,C\nz;1,500;2\ny;;4\nz;3;6\ny;1;1\n")
        .with("scale.json", r#"{"scale": 2}"#)
        .with("zero.json", "[[0, 0, 0, 0]]");
    let run = |flags: &str| {
        let fixed = "--at zero.json --device cpu --format json --data t.csv --data scale.json";
        workspace.run(&format!("density model.stan {fixed} {flags}"))
    };
    let outcome = run(r#"--bind X=A,"B,C" --decimal comma --missing nan --labels G=z,y"#).exits(0);
    assert_eq!(outcome.json()["points"][0]["gradient"], json!([11.0, 18.0, 4.0, 2.0]));
    assert!(outcome.err.contains("G = 2, K = 2, N = 4") && outcome.err.contains("NaN in 1 of its 4 cells"));
    run("--bind X=A --decimal comma").fails(1, &["row 2 (line 3), column `A` of t.csv", "model.stan:1"]);
    run("--bind x=A").fails(1, &["cannot bind `x`", "did you mean `X`"]);
    run("--bind X=A --bind X=A").fails(2, &["bound twice"]);
    run("--bind X=A,").fails(2, &["X=A,B,C"]);
}
