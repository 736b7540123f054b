//! Which statements are taken for prior, and which for likelihood.

use manychain::{Changes, Program, Role, Statement};

const FRAME: &str = "functions {
  void add_normal_lp(vector v, real centre) { v ~ normal(centre, 1); }
  real joint(vector v, real centre) { return normal_lpdf(centre | 0, 1) + normal_lpdf(v | centre, 1); }
  real partial_lpdf(array[] real v, int first, int last, real centre) { return normal_lupdf(v | centre, 1); }
  real by_effect_lpdf(array[] real u, int first, int last, vector v) { return normal_lpdf(v[first:last] | u, 1); }
  real tied_lpdf(vector u, vector v) { return std_normal_lpdf(u) + normal_lpdf(v | u, 1); }
  real own_lpdf(real v, real centre) { return -abs(v - centre); }
}
data {
  int N, trials, prior_only;
  real m0, s0;
  vector[N] x, y;
  matrix[N, 2] X;
  array[N] int k;
}
transformed data { vector[N] log_y = log(y); }
parameters { real mu; real<lower=0> sigma; real<lower=0, upper=1> p; vector[2] b; vector[N] u; }
";

fn framed(case: &str) -> String {
    let (transformed, model) = case.split_once("---").unwrap_or(("", case));
    format!("{FRAME}transformed parameters {{\n{transformed}\n}}\nmodel {{\n{model}\n}}")
}

fn word(statement: &Statement) -> String {
    serde_json::json!(statement.role).as_str().unwrap().to_owned() + if statement.guessed { "?" } else { "" }
}

#[test]
fn statements_have_the_roles_written_beside_them() {
    let lines: Vec<_> = include_str!("roles.txt").lines().filter(|line| !line.starts_with('#')).collect();
    let mut wrong = Vec::new();
    for case in lines.split(|line| line.is_empty()).filter(|case| !case.is_empty()) {
        let text = framed(&case.join("\n"));
        let statements = Program::new(&text).unwrap().statements().unwrap();
        for (line, number) in text.lines().zip(1..) {
            let found: Vec<_> = statements.iter().filter(|it| it.line == number).map(word).collect();
            if found.join(" ") != line.split_once("// ").map_or("", |(_, roles)| roles) {
                wrong.push(format!("{line}: {found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_user_corrects_a_role_by_variable_or_by_line() {
    let text = framed("m0 ~ normal(mu, 1);\nmu ~ normal(y[1],\n 1);\nadd_normal_lp(b, 0);");
    let program = Program::new(&text).unwrap();
    let first = program.statements().unwrap()[0].line;
    let roles = |as_prior: &[&str], as_likelihood: &[&str]| {
        let [as_prior, as_likelihood] = [as_prior, as_likelihood].map(|it| it.iter().map(|&it| it.into()).collect());
        let statements = program.changed(&Changes { as_prior, as_likelihood, ..Changes::default() })?.statements()?;
        Ok::<_, manychain::Error>(statements.iter().map(|statement| statement.role).collect::<Vec<_>>())
    };
    let (likelihood, prior) = (Role::Likelihood, Role::Prior);
    assert_eq!(roles(&[], &[]).unwrap(), [likelihood, prior, prior]);
    assert_eq!(roles(&["m0"], &[&(first + 2).to_string()]).unwrap(), [prior, likelihood, prior]);
    assert_eq!(roles(&[], &[&format!("program:{}", first + 3)]).unwrap(), [likelihood, prior, likelihood]);
    let refusals =
        [("nu", "no statement is a density of `nu`"), ("2000", "no line 2000"), ("1", "is on line 1"), ("mu", "both")];
    for (name, phrase) in refusals {
        assert!(roles(&[name], &["mu"]).unwrap_err().message().contains(phrase), "{name}");
    }
}

#[test]
fn a_density_that_is_no_sum_has_no_roles() {
    let error = Program::new(&framed("y ~ normal(mu, 1); target += -0.5 * target();")).unwrap().statements();
    assert!(error.unwrap_err().message().contains("`target()`"));
    let text = "functions { void down_lp(real x, int n) { x ~ normal(0, 1); if (n > 0) down_lp(x, n - 1); } }
        parameters { real x; } model { down_lp(x, 3); }";
    assert!(Program::new(text).unwrap().statements().unwrap_err().message().contains("recursion"));
}
