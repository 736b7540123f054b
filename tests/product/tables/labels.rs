//! Labels follow from the data to the variables that they are right for, and to no others.

use manychain::{Data, Labels, Program};

use super::table;

const DATA: &str = "int N, K, G; matrix[N, K] X; array[N] int<lower=1, upper=G> group;";

fn data() -> Data {
    table("group,A,B,C,D\nlow,1,2,5,1\nhigh,3,1,2,2\nlow,0,4,1,7\n").bind("X", &["A", "B"])
}

fn labels(program: &str, data: &Data) -> Labels {
    Program::new(program).unwrap().compile(data, 0).unwrap().labels().clone()
}

#[track_caller]
fn assert_names(labels: &Labels, names: &[(&str, &str)]) {
    let labelled: Vec<_> = names.iter().map(|(name, _)| (*name, labels.labelled(name))).collect();
    assert_eq!(labelled, names.iter().map(|&(name, labelled)| (name, labelled.to_owned())).collect::<Vec<_>>());
    names.iter().for_each(|(name, labelled)| assert_eq!(labels.indexed(labelled), *name));
}

#[test]
fn a_dimension_has_the_labels_and_the_name_of_its_size() {
    let program = format!(
        "data {{ {DATA} }} parameters {{ vector[G] a; array[G] vector[K] b; corr_matrix[K] R; vector[2] other; }}
        generated quantities {{ vector[G - 1] gap = a[2:] - a[:G - 1]; vector[K] b1 = b[1]; }}"
    );
    let labels = labels(&program, &data());
    let names = [("a[1]", "a[high]"), ("b[2,1]", "b[low,A]"), ("b[2]", "b[low]"), ("R[1,2]", "R[A,B]")];
    assert_names(&labels, &names);
    assert_names(&labels, &[("b1[2]", "b1[B]"), ("other[1]", "other[1]"), ("gap[1]", "gap[1]"), ("X[3,2]", "X[3,B]")]);
    let dimensions = |variable| labels.dimensions(variable).map(|it| it.name.as_str()).collect::<Vec<_>>();
    assert_eq!(["b", "R", "X"].map(dimensions), [["G", "K"], ["K", "K_2"], ["N", "K"]]);
    assert_eq!(dimensions("gap"), ["gap_dim_0"]);
    assert_eq!(labels.codes("group").unwrap(), ["high", "low"]);
    assert_eq!(
        labels.columns().map(|(name, columns)| (name, columns.len())).collect::<Vec<_>>(),
        [("X", 2), ("group", 1)]
    );
}

#[test]
fn what_has_another_order_has_no_labels() {
    let program = format!(
        "functions {{ vector ranked(vector x) {{ return sort_desc(x); }} }}
        data {{ {DATA} }}
        transformed data {{
          matrix[N, K] Q = qr_thin_Q(X);
          matrix[K, K] R_inverse = inverse(qr_thin_R(X));
          matrix[K, K] V = eigenvectors_sym(X' * X);
          vector[K] lambda = eigenvalues_sym(crossprod(X));
        }}
        parameters {{ vector[K] theta; }}
        model {{ target += Q * theta; }}
        generated quantities {{
          vector[K] beta = R_inverse * theta, own = ranked(beta), picked = beta[sort_indices_asc(beta)];
          vector[K] share, twice, backwards, scattered;
          for (k in 1:K) {{
            share[k] = lambda[k] / sum(lambda);
            twice[k] = 2 * beta[k];
            backwards[k] = beta[K + 1 - k];
            scattered[K + 1 - k] = beta[k];
          }}
        }}"
    );
    let labels = labels(&program, &data());
    assert_names(&labels, &[("beta[1]", "beta[A]"), ("twice[2]", "twice[B]"), ("V[1,1]", "V[A,1]")]);
    for name in ["theta", "lambda", "own", "picked", "share", "backwards", "scattered"] {
        assert_eq!(labels.along(name, 0), None, "{name}");
    }
}

#[test]
fn two_matrices_of_one_size_each_name_their_own_coefficients() {
    let program = format!(
        "data {{ {DATA} matrix[N, K] Z; }} parameters {{ vector[K] beta, gamma, loose; }}
        model {{ for (n in 1:N) target += X[n] * beta + dot_product(gamma, Z[n]); }}"
    );
    let names = [("beta[1]", "beta[A]"), ("gamma[1]", "gamma[C]"), ("loose[1]", "loose[1]")];
    assert_names(&labels(&program, &data().bind("Z", &["C", "D"])), &names);
    let names = [("beta[1]", "beta[A]"), ("gamma[1]", "gamma[1]")];
    assert_names(&labels(&program, &data().with("Z", [[0, 1]; 3])), &names);
}

#[test]
fn use_labels_a_size_that_is_written_as_a_number() {
    let program = "data { matrix[3, 2] X; array[3] int group; } parameters { vector[2] b, a, other; }
        model { {1, 0, 1} ~ bernoulli_logit_glm(X, a[group], b); }";
    assert_names(&labels(program, &data()), &[("b[2]", "b[B]"), ("a[2]", "a[low]"), ("other[2]", "other[2]")]);
}

#[test]
fn rows_and_lists_give_labels_which_are_quoted_where_they_could_mislead() {
    let program = "data { int J, K; vector[J] y; } parameters { matrix[J, K] m; }";
    let data = table("school,y\n\"x, \"\"y\"\"\",1\nb\u{1b},2\n").bind("J", &["school"]).labelled("K", &["10", "1"]);
    let names = [("m[1,2]", r#"m["x, \"y\"","1"]"#), ("m[2,1]", r#"m["b\u{1b}","10"]"#)];
    assert_names(&labels(program, &data), &names);
}
