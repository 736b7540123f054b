//! Runs the IR on the CPU, in `f64`.

use std::collections::BTreeMap;

use crate::ir::{Failure, MemoryId, Program};

/// What one run of a program leaves.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The elements of each [`Role::Result`](crate::ir::Role::Result) memory.
    pub results: BTreeMap<MemoryId, Vec<f64>>,
    pub printed: String,
}

/// Runs a program that has no input, for one chain. It stops at the first check that fails.
pub fn run_once(_program: &Program, _seed: u64) -> Result<Outcome, Failure> {
    todo!()
}
