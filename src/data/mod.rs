//! JSON and tables to values that fit the data block.

use std::sync::Arc;

use crate::error::Result;

/// What a declaration asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A scalar has no `sizes`.
    Numbers { integer: bool, sizes: Vec<usize> },
    /// A tuple inside as many array dimensions as there are `sizes`.
    Tuple { sizes: Vec<usize>, members: Vec<Shape> },
}

/// Values of a [`Shape`], with the last index running fastest.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Numbers(Arc<Vec<f64>>),
    /// An array of tuples is held as a tuple of arrays: each member has the tuple's `sizes` before its own.
    Tuple(Vec<Datum>),
}

/// Named values: a program's data, or initial values for its parameters.
#[derive(Clone, Debug, Default)]
pub struct Data {}

impl Data {
    pub fn contains(&self, _name: &str) -> bool {
        todo!()
    }

    /// The values of a variable, or what keeps them from fitting its shape. One with no elements may be absent.
    pub fn get(&self, _name: &str, _shape: &Shape) -> Result<Datum> {
        todo!()
    }
}
