//! `prior`, `--prior`, `--sensitivity` and `--log-lik`, through the command.

use crate::workspace::{Workspace, example_file};

const FIT: &str = "model.stan --data data.json --device cpu --seed 1";

fn with_prior(workspace: &Workspace, arguments: &str, prior: &str) -> crate::workspace::Outcome {
    workspace.command(arguments).args(["--prior", prior]).output().unwrap().into()
}

#[test]
fn prior_draws_are_those_of_the_closed_form() {
    let result = Workspace::example("collinear").run(&format!("prior {FIT} --format json")).exits(0).json();
    assert_eq!(result["likelihood"][0]["text"], "y ~ normal(intercept + X * coef, sigma);");
    for (name, mean, sd) in [("coef[3]", 0.0, 0.4), ("sigma2", 79.788, 60.281), ("y_rep[1]", 0.0, 8.951)] {
        let figure = |figure: &str| result["variables"][name][figure].as_f64().unwrap();
        assert!((figure("mean") - mean).abs() < 0.08 * sd && (figure("sd") / sd - 1.0).abs() < 0.06, "{name}");
    }
    // The prior predicts a spread like that of sigma, whose median is 8.21, and the data's is 0.31.
    let spread = &result["predictive"]["statistics"][1];
    assert!(
        (spread["quantiles"][1].as_f64().unwrap() - 8.21).abs() < 0.4 && spread["share_above"].as_f64() > Some(0.99)
    );
}

#[test]
fn a_flat_prior_is_refused_until_it_is_replaced() {
    let program = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
    let workspace = Workspace::new(program).with("data.json", r#"{"y": 2}"#);
    workspace.run(&format!("prior {FIT}")).fails(1, &["`mu` is improper", "--prior 'mu ~"]);
    let shown =
        with_prior(&workspace, &format!("prior {FIT} --set s=2 --output run"), "mu ~ normal(7, s)").exits(0).out;
    assert!(shown.contains("in place of a flat one") && shown.contains("model.stan:1  y ~ normal(mu, 1);"), "{shown}");
    assert_eq!(workspace.run("summary run").exits(0).out, shown);
    assert!(workspace.run(&format!("prior {FIT} --as-prior y")).exits(0).out.contains("No statement was taken"));
    with_prior(&workspace, &format!("sample {FIT} --set t=2"), "mu ~ normal(7, 1)").fails(1, &["`t`"]);
}

#[test]
fn sensitivities_are_those_of_arviz() {
    let result = Workspace::example("collinear")
        .run(&format!("sample {FIT} --ess 40000 --sensitivity --format json --variables intercept,coef,sigma2,sigma"))
        .exits(0)
        .json();
    let rows: Vec<Vec<_>> =
        include_str!("collinear_psense.csv").lines().skip(1).map(|it| it.split(',').collect()).collect();
    assert_eq!(rows.len(), 8);
    for row in rows {
        let found = &result["sensitivity"]["variables"][row[0]];
        for (part, expected) in [("prior", row[1]), ("likelihood", row[2])] {
            assert!(
                (found[part].as_f64().unwrap() - expected.parse::<f64>().unwrap()).abs() < 0.015,
                "{row:?} {found}"
            );
        }
        assert_eq!(found["diagnosis"], row[3]);
    }
}

#[test]
fn a_conflict_and_a_weak_likelihood_are_told_apart() {
    let program = "data { real y; } parameters { real far, unseen, clear; }
        model { [far, unseen, clear] ~ normal(0, 1); y ~ normal(far, 1); 0.1 ~ normal(clear, 0.05); }";
    let workspace = Workspace::new(program).with("data.json", r#"{"y": 6}"#);
    let table = workspace.run(&format!("sample {FIT} --sensitivity")).exits(0).out;
    assert!(table.contains("conflict with the data for far:") && table.contains("say little about unseen:"), "{table}");
    let csv = workspace.run(&format!("sample {FIT} --sensitivity --format csv")).exits(0).out;
    let diagnoses: Vec<_> = csv.lines().filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(diagnoses, ["diagnosis", "prior_data_conflict", "weak_likelihood", "none"]);
}

#[test]
fn log_likelihoods_are_saved_or_refused_before_sampling() {
    let workspace = Workspace::example("parallel_lines");
    workspace.run(&format!("sample {FIT} --log-lik")).fails(2, &["--output"]);
    workspace
        .run(&format!("sample {FIT} --ess 400 --log-lik --replicates --variables slope,intercepts,sigma --output run"))
        .exits(0);
    let fit = manychain::Fit::open(workspace.command("").get_current_dir().unwrap().join("run")).unwrap();
    let saved = fit.group(manychain::Group::LogLikelihood).unwrap().get("y").unwrap();
    assert!(saved.ncols() == 150 && (saved - fit.log_likelihood().unwrap().draws.get("y").unwrap()).amax() < 1e-9);
    assert_eq!(fit.group(manychain::Group::Replicates).unwrap().variables()[0].sizes, [150]);

    let joint =
        example_file("parallel_lines", "model.stan").replace("y ~ normal(", "target += sum(x) + normal_lpdf(y | ");
    workspace
        .with("model.stan", &joint)
        .run(&format!("sample {FIT} --log-lik --output other"))
        .fails(1, &["one joint density"]);
}
