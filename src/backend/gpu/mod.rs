//! Runs whole trajectories on any GPU, through wgpu.
#![allow(dead_code)]

mod adapter;
mod device;
mod library;

use nalgebra::DMatrix;

pub use self::adapter::{Adapter, AdapterKind, Limits, adapters};
pub use self::device::{Device, Fault, Options};
use super::{Ensemble, Metric, Precision, Proposal, Trajectory};
use crate::error::Result;
use crate::ir::Model;

/// The shape of a workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    pub chains: u32,
    /// The threads that share one chain's work.
    pub slices: u32,
}

/// The kernels that a large card would run for this many chains.
pub fn wgsl(_model: &Model, _precision: Precision, _chains: usize) -> Result<String> {
    todo!()
}

/// Roughly how many arithmetic operations one chain's gradient takes.
pub fn gradient_work(_model: &Model) -> f64 {
    todo!()
}

/// Roughly how long a leapfrog step of all the chains takes, in seconds, on a typical adapter of a kind.
pub fn step_seconds(_model: &Model, _chains: usize, _kind: AdapterKind) -> f64 {
    todo!()
}

/// Chains on a GPU.
pub struct Gpu {}

impl Gpu {
    pub async fn new(_device: &Device, _model: &Model, _precision: Precision) -> Result<Self> {
        todo!()
    }
}

impl Ensemble for Gpu {
    async fn place(&mut self, _metric: &Metric, _positions: &DMatrix<f64>) -> Result<Vec<f64>> {
        todo!()
    }

    async fn propose(&mut self, _trajectory: &Trajectory<'_>) -> Result<Vec<Proposal>> {
        todo!()
    }

    async fn proposed_positions(&mut self, _chains: &[usize]) -> Result<DMatrix<f64>> {
        todo!()
    }

    fn accept(&mut self, _accepted: &[bool]) {
        todo!()
    }

    async fn positions(&mut self) -> Result<DMatrix<f64>> {
        todo!()
    }

    async fn gradients(&mut self) -> Result<DMatrix<f64>> {
        todo!()
    }
}
