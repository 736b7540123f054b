//! Stan JSON and Rust values against declared shapes.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn reals(sizes: &[usize]) -> Shape {
    Shape::Numbers { integer: false, sizes: sizes.to_vec() }
}

fn ints(sizes: &[usize]) -> Shape {
    Shape::Numbers { integer: true, sizes: sizes.to_vec() }
}

fn numbers(values: &[f64]) -> Datum {
    Datum::Numbers(Arc::new(values.to_vec()))
}

fn get(value: &str, shape: &Shape) -> Result<Datum> {
    Data::from_json(format!(r#"{{"x": {value}}}"#))?.get("x", shape)
}

#[test]
fn nested_lists_are_read_with_the_last_index_fastest() {
    assert_eq!(get("[[1, 2, 3], [4, 5.5, 6e-1]]", &reals(&[2, 3])).unwrap(), numbers(&[1., 2., 3., 4., 5.5, 0.6]));
}

#[test]
fn non_finite_numbers_may_be_quoted_or_bare() {
    let text = r#"[Inf, "Inf", +inf, Infinity, "Infinity", -Inf, "-inf", -Infinity, NaN, "NaN", "nan"]"#;
    let Datum::Numbers(values) = get(text, &reals(&[11])).unwrap() else { panic!("not numbers") };
    assert_eq!(values[..5], [f64::INFINITY; 5]);
    assert_eq!(values[5..8], [f64::NEG_INFINITY; 3]);
    assert!(values[8..].iter().all(|value| value.is_nan()));
}

#[test]
fn whole_reals_fit_ints() {
    assert_eq!(get("[3.0, 1e3, -2147483648]", &ints(&[3])).unwrap(), numbers(&[3.0, 1000.0, -2147483648.0]));
    let Datum::Numbers(zero) = get("-0.0", &ints(&[])).unwrap() else { panic!("not numbers") };
    assert!(zero[0].is_sign_positive());
}

#[test]
fn an_empty_list_fits_any_shape_with_no_elements() {
    for (text, sizes) in [("[]", [0, 3]), ("[]", [3, 0]), ("[[], [], []]", [3, 0]), ("[[]]", [0, 0])] {
        assert_eq!(get(text, &reals(&sizes)).unwrap(), numbers(&[]));
    }
    assert_eq!(Data::new().get("x", &ints(&[2, 0])).unwrap(), numbers(&[]));
}

#[test]
fn an_array_of_tuples_becomes_a_tuple_of_arrays() {
    let inner = Shape::Tuple { sizes: vec![], members: vec![reals(&[2]), reals(&[])] };
    let shape = Shape::Tuple { sizes: vec![2], members: vec![ints(&[]), inner] };
    let text = r#"[{"1": 7, "2": {"1": [1, 2], "2": 3}}, {"2": {"1": [4, 5], "2": 6}, "1": 8}]"#;
    let inner = Datum::Tuple(vec![numbers(&[1., 2., 4., 5.]), numbers(&[3., 6.])]);
    assert_eq!(get(text, &shape).unwrap(), Datum::Tuple(vec![numbers(&[7., 8.]), inner]));
}

#[test]
fn undeclared_names_may_hold_anything() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let text =
        format!("\u{feff}{{\"a\": [null, \"Inf \\\" NaN\", {{}}, NA, [1]], \"a\": true, \"b\": {deep}, \"x\": 2}}");
    assert_eq!(Data::from_json(text).unwrap().get("x", &ints(&[])).unwrap(), numbers(&[2.0]));
}

#[test]
fn a_misfit_names_the_element_what_it_is_and_what_was_declared() {
    let pairs = Shape::Tuple { sizes: vec![2], members: vec![ints(&[]), reals(&[])] };
    let cases = [
        ("[1, 2]", reals(&[3]), "`x` is a list of 2 numbers, but is declared as a list of 3 reals"),
        ("[[1, 2]]", reals(&[2, 1]), "`x` is 1 x 2 numbers, but is declared as 2 x 1 reals"),
        ("[1]", ints(&[]), "`x` is a list of 1 number, but is declared as a single int"),
        ("[]", ints(&[1]), "`x` is a list of 0 numbers, but is declared as a list of 1 int"),
        ("[[1, 2], [3, 4.5]]", ints(&[2, 2]), "`x[2,2]` is 4.5, but is declared as an int"),
        ("NaN", ints(&[]), "`x` is NaN, but is declared as an int"),
        ("2147483648", ints(&[]), "`x` is 2147483648.0, but is declared as an int, which lies from"),
        ("[[1, 2], [3]]", reals(&[2, 2]), "`x[2]` has length 1, but `x[1]` has length 2"),
        ("[[], [[1]]]", reals(&[2, 1]), "`x[2]` has length 1, but `x[1]` has length 0"),
        ("[[1], 2]", reals(&[2, 1]), "`x[2]` is a number, but `x[1]` is a list"),
        ("[1, [2]]", reals(&[2]), "`x[2]` is a list, but `x[1]` is a number"),
        ("[1, null]", reals(&[2]), "`x[2]` is null, but Stan has no missing values"),
        ("[1, NA]", reals(&[2]), "`x[2]` is NA, but Stan has no missing values"),
        ("[1, true]", reals(&[2]), "`x[2]` is true, but Stan has no truth values: write 1"),
        (r#"[1, "1e999"]"#, reals(&[2]), r#"`x[2]` is the text "1e999", not a number"#),
        ("[1, 1e999]", reals(&[2]), "cannot read `x[2]`: number out of range"),
        ("[1, 2,]", reals(&[2]), "the JSON is not valid JSON at line 1"),
        (r#"1, "x": 1"#, reals(&[]), "`x` is given twice in the JSON"),
        (r#"[{"1": 1, "2": 2}, {"1": 1.5, "2": 2}]"#, pairs.clone(), "`x[2].1` is 1.5, but is declared as an int"),
        (r#"[{"1": 1, "2": 2}, {"1": 1}]"#, pairs.clone(), "`x[2]` is a tuple of 1, but is declared as a tuple of 2"),
        (r#"[{"1": 1, "1": 2}]"#, pairs.clone(), "`x[1]` has a key missing or repeated"),
        (r#"{"a": 1}"#, pairs, r#"`x` has the key "a""#),
    ];
    for (text, shape, message) in cases {
        let error = get(text, &shape).unwrap_err();
        assert!(error.message.starts_with(message), "{text}: {error}");
    }
}

#[test]
fn merged_data_must_agree_unless_overridden() {
    let file = |text: &str| Data::from_json(text).unwrap();
    let data = file(r#"{"x": [1, NaN], "y": 1}"#).merge(file(r#"{"x": [1.0, "nan"], "y": 2}"#));
    assert!(data.get("x", &reals(&[2])).is_ok());
    assert!(data.get("y", &reals(&[])).unwrap_err().message.contains("different values"));
    let data = data.set("y", ".5").unwrap();
    assert_eq!(data.get("y", &reals(&[])).unwrap(), numbers(&[0.5]));
    assert_eq!(data.overridden().collect::<Vec<_>>(), ["y"]);
}

#[test]
fn rust_values_are_held_to_the_same_shapes() {
    let data = Data::new().with("X", [[1, 2], [3, 4]]).with("n", 2usize).with("ragged", vec![vec![1.0], vec![]]);
    assert_eq!(data.get("X", &reals(&[2, 2])).unwrap(), numbers(&[1., 2., 3., 4.]));
    assert_eq!(data.get("n", &ints(&[])).unwrap(), numbers(&[2.]));
    assert!(data.get("ragged", &reals(&[2, 1])).unwrap_err().message.contains("`ragged[2]` has length 0"));
    assert_eq!(data.get("N", &ints(&[])).unwrap_err().notes, ["the data has `n`"]);
}

#[test]
fn damaged_json_gives_an_error_or_the_declared_number_of_values() {
    let sample: Vec<char> = r#"{"é": "a\"n", "x": [[1.5, -Inf], [NaN, 2e3]], "t": {"1": null}}"#.chars().collect();
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let mut text = sample.clone();
        for _ in 0..random.random_range(1..4) {
            let (at, other) = (random.random_range(0..text.len()), sample[random.random_range(0..sample.len())]);
            text.splice(at..at + random.random_range(0..2), random.random::<bool>().then_some(other));
        }
        match Data::from_json(String::from_iter(text)).and_then(|data| data.get("x", &reals(&[2, 2]))) {
            Ok(datum) => assert!(matches!(datum, Datum::Numbers(values) if values.len() == 4)),
            Err(error) => assert!(!error.message.is_empty()),
        }
    }
}
