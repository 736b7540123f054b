//! Runs whole trajectories on any GPU, through wgpu.
//!
//! 1. `plan` chooses a [`Tile`] of chains by slices, the loops to split between the slices and between workgroups,
//!    and a home for each memory.
//! 2. `write` turns the plan into WGSL, and puts barriers between accesses that could race.
//! 3. `kernels` compiles that with the trajectory and the energy of `shaders`.
//! 4. `runner` dispatches them over the buffers of `chains` and `tables`, in submissions whose length `pace` sets.
//! 5. [`Gpu`] is all that as an [`Ensemble`](super::Ensemble), on a [`Device`] that has passed its self-test.
//! 6. A [`Crowd`] runs the chains of many fits of a sweep together, a `round` at a time.

mod adapter;
mod chains;
mod copies;
mod crowd;
mod device;
mod ensemble;
mod halves;
mod kept;
mod kernels;
mod layout;
mod library;
mod pace;
mod plan;
mod platform;
mod round;
mod runner;
mod self_test;
mod tables;
#[cfg(test)]
mod tests;
mod write;

pub use self::adapter::{Adapter, AdapterKind, Limits, adapters, adapters_named};
pub use self::crowd::{Crowd, Member};
pub use self::device::{Device, Fault, Options};
pub use self::ensemble::Gpu;
pub use self::kept::keep_gpus_open;
use self::kernels::Blueprint;
use self::plan::{Costs, Subjects};
pub use self::plan::{Matrices, Tile};
use super::Precision;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Model;

/// The shaders that a large card would run for this many chains, one after the other.
pub fn wgsl(model: &Model, precision: Precision, chains: usize) -> Result<String> {
    Ok(shaders(model, precision, chains, AdapterKind::Discrete, Limits::LARGE_CARD)?.join("\n"))
}

/// The shaders that keep to WebGPU's default limits and use no optional feature, as a browser would run them.
pub fn portable_shaders(model: &Model, precision: Precision, chains: usize) -> Result<Vec<String>> {
    shaders(model, precision, chains, AdapterKind::Integrated, Limits::WEB)
}

fn shaders(
    model: &Model,
    precision: Precision,
    chains: usize,
    kind: AdapterKind,
    limits: Limits,
) -> Result<Vec<String>> {
    let blueprint = Blueprint::new(model, precision, limits)?;
    let plans = blueprint.choose(chains, kind, Default::default())?;
    Ok(blueprint.sources(&plans))
}

/// Roughly how many arithmetic operations one chain's gradient takes.
pub fn gradient_work(model: &Model) -> f64 {
    plan::work::serial(&model.gradient.body)
}

/// Roughly how long a leapfrog step of all the chains takes, in seconds, on a good adapter of a kind.
pub fn step_seconds(model: &Model, chains: usize, kind: AdapterKind) -> f64 {
    let estimates = Costs::of(&Subjects::of(model, true), model.dimension).estimates(chains, kind, Limits::LARGE_CARD);
    estimates.first().map_or(f64::INFINITY, |best| best.seconds)
}

/// A model is past one of the GPU's limits. Unlike a device's failure, that is not worth another try.
fn beyond(cause: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, cause).note("`--device cpu` has no such limit")
}
