//! The sampler's options, from Python's keywords.

use pyo3::prelude::*;

use super::errors::choice;
use crate::{Cancel, Device, Options, Sampler};

#[pyclass(name = "Options", module = "manychain._native", frozen)]
pub struct PyOptions(Options);

/// An adapter's index, or words from its name.
#[derive(FromPyObject)]
enum Adapter {
    Index(usize),
    Name(String),
}

impl PyOptions {
    /// With a flag of their own to cancel them by. A GPU that they open stays open.
    pub fn fresh(&self) -> Options {
        crate::keep_gpus_open();
        Options { cancel: Cancel::default(), ..self.0.clone() }
    }
}

#[pymethods]
impl PyOptions {
    #[new]
    #[pyo3(signature = (
        *, device = "auto", adapter = None, portable = false, sampler = "ensemble", step_size = None, steps = None,
        ess = None, chains = None, warmup = None, draws = None, target_accept = None, seed = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        device: &str,
        adapter: Option<Adapter>,
        portable: bool,
        sampler: &str,
        step_size: Option<f64>,
        steps: Option<u32>,
        ess: Option<usize>,
        chains: Option<usize>,
        warmup: Option<usize>,
        draws: Option<usize>,
        target_accept: Option<f64>,
        seed: Option<u64>,
    ) -> PyResult<Self> {
        let device = choice("device", device, &[("auto", Device::Auto), ("cpu", Device::Cpu), ("gpu", Device::Gpu)])?;
        let adapter = adapter.map(|adapter| match adapter {
            Adapter::Index(index) => index.to_string(),
            Adapter::Name(name) => name,
        });
        let (sampler, seed) = (Sampler::named(sampler, step_size, steps)?, seed.unwrap_or_else(Options::random_seed));
        let placed = Options { device, adapter, portable, ..Options::default() };
        let options = Options { sampler, ess, chains, warmup, draws, target_accept, seed, ..placed };
        options.validate()?;
        Ok(Self(options))
    }

    #[getter]
    fn seed(&self) -> u64 {
        self.0.seed
    }
}
