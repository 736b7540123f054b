//! Reading Stan: what is accepted, how it is typed, and what is said about the rest.

mod files;
mod library;
mod robustness;

use manychain::error::{ErrorKind, Result};
use manychain::stan::tree::{Callee, Expr, ExprKind, Printable, Program, StmtKind};
use manychain::stan::{self, Sources};

const TOUR: &str = include_str!("tour.stan");

fn check(text: &str) -> Result<Program> {
    stan::check(&mut Sources::new("model.stan", text))
}

/// The typed tree of `expression`, in a program that has a variable of each common type.
fn typed(functions: &str, expression: &str) -> Expr {
    let data = "int n; real x; vector[2] v; row_vector[2] r; matrix[2, 2] m; array[2] int ns; array[2] real xs;
                array[2, 2] int table; array[2] vector[2] vs; array[2] tuple(int, matrix[2, 2]) ts;";
    let text = format!("functions {{ {functions} }} data {{ {data} }} generated quantities {{ print({expression}); }}");
    let mut program = check(&text).unwrap_or_else(|error| panic!("{expression}: {error}"));
    let StmtKind::Print(mut parts) = program.generated_quantities.remove(0).kind else { panic!("not a print") };
    let Printable::Value(value) = parts.remove(0) else { panic!("not a value") };
    value
}

/// The cases of `errors.txt`: a program on one line, and what is said about it.
fn error_cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let paragraphs = include_str!("errors.txt").trim_end().split("\n\n").filter(|text| !text.starts_with('#'));
    paragraphs.map(|case| case.split_once('\n').expect("a program and its error"))
}

#[test]
fn each_fault_is_named_at_its_place() {
    for (program, expected) in error_cases() {
        let error = check(program).expect_err(program);
        let span = error.span.expect(program);
        let caret = "^".repeat(program[span.start as usize..span.end as usize].chars().count().max(1));
        let indent = " ".repeat(program[..span.start as usize].chars().count());
        let kind = if error.kind == ErrorKind::Unsupported { "unsupported" } else { "error" };
        let notes: String = error.notes.iter().map(|note| format!("\n  {note}")).collect();
        let said = format!("{indent}{caret}\n{kind}: {error}{notes}");
        assert!(said == expected, "expected\n{program}\n{expected}\n\nbut got\n{program}\n{said}");
    }
}

#[test]
fn the_whole_grammar_is_accepted() {
    let program = check(TOUR).unwrap();
    assert_eq!(program.functions.len(), 12, "a forward declaration and its definition are one function");
    assert_eq!(program.data.len(), 5, "`int N, K` is two declarations");
    assert!(program.reads_target);
    let reassigned = |name| program.variables.iter().find(|variable| variable.name == name).unwrap().reassigned;
    assert_eq!(["M", "a", "r"].map(reassigned), [true, true, false]);
}

#[test]
fn odd_but_valid_programs_are_accepted() {
    for program in [
        "",
        "// only a comment",
        "data { ; } model { ; {} {{}} }",
        "model { real T = 1; real normal = pi(); real pi = e(); T ~ normal(normal, pi) T[T, ]; }",
        "model { real x = 1; if (x<-1) real y; for (i in 1:2) { real y; } real i; }",
        "model { tuple(real,) one = (1,); 1 ~ normal(0, 1) T[ , ]; }",
        "functions { real f() { return g(); } real g() { reject(\"never\"); } }",
        "functions { real max(real a, real b) { return fmax(a, b); } } model { int n = max(1, 2); }",
        "functions { void f(data real x) { } } parameters { real p; } generated quantities { f(p); }",
        "functions { void f(data real x) { } } parameters { vector[2] p; } model { f(rows(p) * 0.5); }",
        "parameters { vector[2] p; } model { vector[rows(p)] v = rep_vector(0, rows(v)); }",
    ] {
        check(program).unwrap_or_else(|error| panic!("{program}: {error}"));
    }
}

#[test]
fn expressions_have_stan_s_types() {
    for (ty, expressions) in [
        ("int", "n / 2; -n; abs(n); x < 1; sum(ns); max(n, 2); table[1][2]; ts[1].1; poisson_rng(x); size(m)"),
        ("real", "n ^ 2; n / 2.; r * v; 1 ? n : x; m[1, 2]; vs[1, 2]; ts[1].2[1, 1]; normal_lpdf(v | xs, n); log2()"),
        (
            "vector",
            "m * v; m \\ v; r'; m[:, 1]; m[ns, 1]; v[ns]; vs[1]; 1 ./ v; bessel_first_kind(ns, v); fma(x, v, 1)",
        ),
        ("row_vector", "r / m; m[1]; m[1, :]; [1, x]; []; append_col(1, r); x ^ r"),
        ("matrix", "v * r; m / m; 1 / m; m[ns]; m[2:, :1]; m[ , ]; [r, r]; ldexp(m, table)"),
        ("array[] int", "{1, n}; abs(ns); table[:, 1]; to_int(xs); poisson_rng(v); dims(ts[1].2); choose(ns, 2)"),
        ("array[] real", "{1, x}; exp(ns); vs[:, 1]; append_array(ns, xs); normal_rng(0, v); to_array_1d(m)"),
        ("array[,] real", "{ns, xs}; sqrt(table); rep_array(xs, 2); lower_bound_constrain(table, 0)"),
        ("array[] vector", "vs[ns]; vs[:, 1:1]; simplex_constrain(vs); multi_normal_rng(vs, m); pow(vs, 2)"),
        ("array[] tuple(real, int)", "{(1, 2), (x, n)}"),
        ("tuple(matrix, vector)", "eigendecompose_sym(m)"),
    ] {
        for expression in expressions.split("; ") {
            assert_eq!(typed("", expression).ty.to_string(), ty, "{expression}");
        }
    }
}

/// An expression of literals, with every operation written as a call.
fn spelled_out(expression: &Expr) -> String {
    let call = |name: &str, parts: Vec<&Expr>| {
        format!("{name}({})", parts.into_iter().map(spelled_out).collect::<Vec<_>>().join(" "))
    };
    match &expression.kind {
        ExprKind::Int(value) => value.to_string(),
        ExprKind::Real(value) => format!("{value:?}"),
        ExprKind::Call { callee: Callee::Builtin(name), arguments, .. } => call(name, arguments.iter().collect()),
        ExprKind::And(left, right) => call("and", vec![left, right]),
        ExprKind::Or(left, right) => call("or", vec![left, right]),
        ExprKind::Conditional { condition, then, otherwise } => call("if", vec![condition, then, otherwise]),
        _ => expression.ty.to_string(),
    }
}

#[test]
fn operators_bind_as_in_stan() {
    for (expression, meaning) in [
        ("1 - 2 - 3 * 4", "subtract(subtract(1 2) multiply(3 4))"),
        ("-1 ^ 2 ^ -3 * 4", "multiply(minus(pow(1 pow(2 minus(3)))) 4)"),
        ("1 * 2 %/% 3 % 4", "modulus(multiply(1 int_divide(2 3)) 4)"),
        ("1 || 2 && !3 == 4 < 5", "or(1 and(2 logical_eq(logical_negation(3) logical_lt(4 5))))"),
        ("1 ? 2 : 3 ? 4 : 5 + 6", "if(1 2 if(3 4 add(5 6)))"),
        ("-v' * m \\ v", "multiply(minus(transpose(vector)) mdivide_left(matrix vector))"),
        ("r / m / 2", "divide(mdivide_right(row_vector matrix) 2)"),
        ("1_000 + 1. + .5 + 2e-1 + 1.5E+1", "add(add(add(add(1000 1.0) 0.5) 0.2) 15.0)"),
    ] {
        assert_eq!(spelled_out(&typed("", expression)), meaning);
    }
}

#[test]
fn the_overload_with_the_fewest_promotions_is_called() {
    let functions = "real f(real a, real b) { return 0; } int f(int a, real b) { return 0; }
                     matrix exp(tuple(real, real) t) { return [[t.1]]; } int softmax(row_vector r) { return 0; }";
    for (call, ty) in [("f(1, 2)", "int"), ("f(x, 2)", "real"), ("exp((1, 2))", "matrix"), ("exp(1)", "real")] {
        assert_eq!(typed(functions, call).ty.to_string(), ty, "{call}");
    }
    assert_eq!(typed(functions, "softmax(r)").ty.to_string(), "int", "Stan 2.39 has no softmax of a row vector");
}

#[test]
fn a_solver_is_given_the_overload_that_fits_its_extra_arguments() {
    let functions = "vector f(vector y, real a) { return y; } vector f(vector y, int a) { return y; }";
    for (extra, overload) in [("x", 0), ("n", 1)] {
        let ExprKind::Call { arguments, .. } = typed(functions, &format!("solve_newton(f, v, {extra})")).kind else {
            panic!("not a call")
        };
        assert!(matches!(arguments[0].kind, ExprKind::Function(id) if id.0 == overload));
    }
}

#[test]
fn a_loop_stays_counted_unless_its_body_can_change_its_end() {
    for (end, counted) in [("size(a)", true), ("dims(a[1])[1]", true), ("a[1, 1]", false), ("size(a[:a[1, 1]])", false)]
    {
        let program = check(&format!("model {{ array[2, 2] int a; for (i in 1:{end}) a[i, 1] = 0; }}")).unwrap();
        assert_eq!(matches!(program.model[1].kind, StmtKind::For { .. }), counted, "{end}");
    }
}
