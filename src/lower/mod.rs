//! A typed tree and its data to IR.

use crate::data::Data;
use crate::error::Result;
use crate::ir::Model;
use crate::stan::tree::Program;

/// A program with its data read and checked, and its transformed data worked out.
pub struct Compiler<'a> {
    _program: &'a Program,
}

impl<'a> Compiler<'a> {
    /// The seed is for the random draws in transformed data.
    pub fn new(_program: &'a Program, _data: &Data, _seed: u64) -> Result<Self> {
        todo!()
    }

    /// What the transformed data block printed.
    pub fn printed(&self) -> &str {
        todo!()
    }

    pub fn model(&self) -> Result<Model> {
        todo!()
    }

    /// Unconstrains the parameters that `values` has. The other coordinates are `None`.
    pub fn unconstrain(&self, _values: &Data) -> Result<Vec<Option<f64>>> {
        todo!()
    }
}
