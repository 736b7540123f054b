//! Tables as data: how they are read, bound and labelled, and what each fault is told.

mod binding;
mod command;
mod files;
mod labels;

use manychain::data::{Datum, Shape};
use manychain::{Data, Program, Result};

fn table(text: &str) -> Data {
    named_table("t.csv", text)
}

fn named_table(name: &str, text: &str) -> Data {
    Data::from_bytes(name, text.as_bytes()).unwrap()
}

/// Binds data to a program of just these declarations.
fn bind(declarations: &str, data: &Data) -> Result<Data> {
    Program::new(&format!("data {{ {declarations} }}")).unwrap().bind(data)
}

#[track_caller]
fn values(data: &Data, name: &str, sizes: &[usize]) -> Vec<f64> {
    match data.get(name, &Shape::Numbers { integer: false, sizes: sizes.to_vec() }).unwrap() {
        Datum::Numbers(values) => values.to_vec(),
        Datum::Tuple(_) => panic!("numbers were asked for"),
    }
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, phrases: &[&str]) {
    let message = result.err().unwrap_or_else(|| panic!("no error with {phrases:?}")).to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} are not all in:\n{message}");
}
