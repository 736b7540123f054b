//! Holds a given value against its declared shape.

use std::fmt;
use std::sync::Arc;

use super::array::{Array, Elements, element_name};
use super::{Datum, Shape};
use crate::error::{Error, Result};

pub fn fit(name: &str, array: Array, shape: &Shape) -> Result<Datum> {
    if array.sizes.contains(&0) && shape.is_empty() {
        return Ok(shape.no_values());
    }
    match (array.elements, shape) {
        (Elements::Numbers(numbers), Shape::Numbers { integer, sizes }) if *sizes == array.sizes => {
            Ok(Datum::Numbers(if *integer { integers(name, sizes, numbers)? } else { numbers }))
        }
        (Elements::Tuples(tuples), Shape::Tuple { sizes, members }) if *sizes == array.sizes => {
            let mut all = shape.no_values();
            for (position, tuple) in tuples.into_iter().enumerate() {
                append(&mut all, fit_tuple(&element_name(name, sizes, position), tuple, members)?);
            }
            Ok(all)
        }
        (elements, _) => Err(misfit(name, &Array { elements, ..array }, shape)),
    }
}

fn fit_tuple(name: &str, tuple: Vec<Array>, members: &[Shape]) -> Result<Datum> {
    if tuple.len() != members.len() {
        let (found, declared) = (tuple.len(), members.len());
        return Err(Error::data(format!("`{name}` is a tuple of {found}, but is declared as a tuple of {declared}")));
    }
    let fit_member = |((array, shape), number)| fit(&format!("{name}.{number}"), array, shape);
    tuple.into_iter().zip(members).zip(1..).map(fit_member).collect::<Result<_>>().map(Datum::Tuple)
}

fn append(all: &mut Datum, one: Datum) {
    match (all, one) {
        (Datum::Numbers(all), Datum::Numbers(one)) => Arc::make_mut(all).extend_from_slice(&one),
        (Datum::Tuple(all), Datum::Tuple(one)) => all.iter_mut().zip(one).for_each(|(all, one)| append(all, one)),
        _ => unreachable!("both fit one shape"),
    }
}

fn integers(name: &str, sizes: &[usize], mut numbers: Arc<Vec<f64>>) -> Result<Arc<Vec<f64>>> {
    for (position, number) in Arc::make_mut(&mut numbers).iter_mut().enumerate() {
        let int = f64::from(*number as i32);
        if int != *number {
            let (name, whole) = (element_name(name, sizes, position), number.fract() == 0.0);
            let limits = if whole { format!(", which lies from {} to {}", i32::MIN, i32::MAX) } else { String::new() };
            return Err(Error::data(format!("`{name}` is {number:?}, but is declared as an int{limits}")));
        }
        // An int has no negative zero.
        *number = int;
    }
    Ok(numbers)
}

fn misfit(name: &str, array: &Array, shape: &Shape) -> Error {
    let error = Error::data(format!("`{name}` is {array}, but is declared as {shape}"));
    let (sizes, declared) = (&array.sizes, shape.sizes());
    let count = |sizes: &[usize]| sizes.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    match (&array.elements, shape) {
        (Elements::Numbers(_), Shape::Tuple { .. }) => error.note(r#"a tuple is written as {"1": ..., "2": ...}"#),
        (Elements::Tuples(_), Shape::Numbers { .. }) => error,
        _ if sizes.len() > 1 && sizes.iter().rev().eq(declared) => {
            error.note("it seems to be transposed: a matrix is written as a list of its rows")
        }
        _ if count(sizes) == count(declared) && sizes.len() != declared.len() => {
            error.note("each declared dimension needs one level of brackets, even where its size is 1")
        }
        _ => error,
    }
}

fn describe(sizes: &[usize], noun: &str) -> String {
    match sizes {
        [] => format!("a single {noun}"),
        [1] => format!("a list of 1 {noun}"),
        [size] => format!("a list of {size} {noun}s"),
        _ => format!("{} {noun}s", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")),
    }
}

impl Shape {
    fn sizes(&self) -> &[usize] {
        let (Self::Numbers { sizes, .. } | Self::Tuple { sizes, .. }) = self;
        sizes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sizes().contains(&0) || matches!(self, Self::Tuple { members, .. } if members.iter().all(Self::is_empty))
    }

    pub(super) fn no_values(&self) -> Datum {
        match self {
            Self::Numbers { .. } => Datum::Numbers(Arc::default()),
            Self::Tuple { members, .. } => Datum::Tuple(members.iter().map(Self::no_values).collect()),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self {
            Self::Numbers { integer: true, .. } => "int",
            Self::Numbers { integer: false, .. } => "real",
            Self::Tuple { .. } => "tuple",
        };
        out.write_str(&describe(self.sizes(), noun))
    }
}

impl fmt::Display for Array {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&describe(
            &self.sizes,
            if matches!(self.elements, Elements::Tuples(_)) { "tuple" } else { "number" },
        ))
    }
}
