//! The rules that are special to the library's functions.

use manychain::stan::Library;
use manychain::stan::tree::{Callee, ExprKind, StmtKind};

const HELPERS: &str = r#"
// A prototype, and a comment with a { in it.
real primitive(real x, real y);
int is_small(real x) { return x < 1; }
void check_small(real x) { if (!is_small(x)) reject("is not small }"); }
real scalar_lpdf(real y, real mean) { return -square(y - mean); }
real length(vector v) { return sqrt(dot_self(v)); }
real exp(real x) { return 1 + x; }
"#;

const USES: &str = "
tuple(real, real) exp(matrix m) { return (1, 2); }
vector mapped(vector v, array[] int ns) { check_small(v); return primitive(ns, v); }
array[,] int tested(matrix m) { return is_small(m); }
real summed(vector v, row_vector r) { return scalar_lpdf(v | r) + length(r) + length({1, 2}); }
matrix typed_by_stan(matrix m__) { return exp(m__); }
int not_data(real x) { return to_int(x); }
real mismatched(vector v, matrix m) { return sum(primitive(v, m)); }
real twice(real x) { return x; }
real twice(real y) { return y; }
real unparsed(real x) { return x +; }
";

fn library() -> Library {
    Library::new(&[("helpers.stan", HELPERS), ("uses.stan", USES)])
}

#[test]
fn overloads_are_gathered_across_files() {
    let library = library();
    assert_eq!(library.names()[..3], ["check_small", "exp", "is_small"]);
    assert_eq!(library.definitions("exp").unwrap().len(), 2);
    assert!(library.definitions("primitive").unwrap()[0].body.is_none());
    assert!(library.definitions("absent").unwrap().is_empty());
}

#[test]
fn helpers_map_over_containers_and_take_any_container_of_one_dimension() {
    let library = library();
    for name in ["mapped", "tested", "summed", "typed_by_stan", "not_data"] {
        library.definitions(name).unwrap_or_else(|error| panic!("{}", library.sources().render(&error, false)));
    }
    let body = library.definitions("mapped").unwrap()[0].body.as_ref().unwrap();
    let StmtKind::Call(call) = &body[0].kind else { panic!("not a call") };
    assert!(matches!(&call.kind, ExprKind::Call { callee: Callee::Builtin(name), .. } if name == "check_small"));
}

#[test]
fn a_fault_is_reported_only_for_the_function_that_has_it() {
    let library = library();
    for (name, line) in [("mismatched", 8), ("twice", 10), ("unparsed", 11)] {
        let span = library.definitions(name).unwrap_err().span.unwrap();
        let location = library.sources().location(span).unwrap();
        assert_eq!((location.file, location.line), ("uses.stan", line));
    }
}
