//! The host driver.

mod options;
mod run;

use nalgebra::DMatrix;

pub use self::options::{Cancel, DEFAULT_ESS, Device, Options, Sampler};
pub use self::run::{Densities, DeviceKind, DeviceUsed, Effort, Progress, Run, Transition, Work};
use crate::error::Result;
use crate::ir::Model;

/// Fits a model. A fit that ran but cannot be trusted is a [`Run`] with problems, not an error.
pub async fn sample(_model: &Model, _options: &Options, _progress: &mut dyn FnMut(Progress<'_>)) -> Result<Run> {
    todo!()
}

/// The log density and its gradient at unconstrained points, one in each column.
pub async fn density(_model: &Model, _device: Device, _points: &DMatrix<f64>) -> Result<Densities> {
    todo!()
}
