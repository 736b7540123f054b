//! What the caller may choose. Whatever is left out is chosen automatically.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::backend::gpu;
use crate::error::{Error, Result};

/// The effective draws that a fit aims for unless it is told otherwise.
pub const DEFAULT_ESS: usize = 4000;
/// The effective draws below which a run of a fixed length is not trusted (Vehtari and others, 2021).
const LEAST_ESS: usize = 400;
const MOST_CHAINS: usize = 1 << 20;
const MOST_ESS: usize = 100_000_000;
const MOST_ITERATIONS: usize = 1_000_000_000;

/// Where to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// Whichever will answer soonest and correctly. It is never a software adapter.
    #[default]
    Auto,
    Cpu,
    /// Any wgpu adapter. The run never moves to the CPU.
    Gpu,
}

/// How to draw.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sampler {
    /// Many chains of HMC that tune themselves together.
    #[default]
    Ensemble,
    /// Plain HMC with a unit metric. It adapts nothing.
    Hmc { step_size: f64, steps: u32 },
    /// The No-U-Turn sampler of nuts-rs, on the CPU.
    Nuts,
}

/// A flag that stops a fit from another thread. Its clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

/// The settings of one fit.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub device: Device,
    /// The GPU to start on: its index in `manychain devices`, or words from its name.
    pub adapter: Option<String>,
    /// Whether a GPU's kernels keep to WebGPU's default limits, and use no optional feature.
    pub portable: bool,
    pub sampler: Sampler,
    /// The bulk and tail effective draws that every parameter must reach: [`DEFAULT_ESS`], or 400 if `draws` is set.
    pub ess: Option<usize>,
    pub chains: Option<usize>,
    /// The iterations that each chain discards.
    pub warmup: Option<usize>,
    /// The iterations that each chain keeps.
    pub draws: Option<usize>,
    /// The mean acceptance probability that the step size is tuned for, 0.8 by default.
    pub target_accept: Option<f64>,
    /// Where every chain starts, on the unconstrained scale. It is empty, or has an entry for each coordinate.
    pub init: Vec<Option<f64>>,
    pub seed: u64,
    pub cancel: Cancel,
    /// A GPU that is already open, to start on unless `device` is [`Device::Cpu`].
    pub gpu: Option<gpu::Device>,
    /// A GPU that is already open, to use if one is chosen. [`Options::opening_gpu`] sets it.
    #[doc(hidden)]
    pub spare_gpu: Option<gpu::Device>,
}

impl Sampler {
    /// The sampler that `--sampler`, `--step-size` and `--steps` ask for.
    pub fn named(name: &str, step_size: Option<f64>, steps: Option<u32>) -> Result<Self> {
        match (name, step_size, steps) {
            ("ensemble", None, None) => Ok(Self::Ensemble),
            ("nuts", None, None) => Ok(Self::Nuts),
            ("hmc", Some(step_size), Some(steps)) => Ok(Self::Hmc { step_size, steps }),
            ("hmc", ..) => Err(Error::usage("--sampler hmc needs both --step-size and --steps")),
            ("ensemble" | "nuts", ..) => Err(Error::usage("--step-size and --steps are only for --sampler hmc")),
            _ => Err(Error::usage(format!("--sampler is `{name}`, but must be ensemble, hmc or nuts"))),
        }
    }
}

impl Cancel {
    /// Asks the fit to stop and to give the draws that it has.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }
}

impl Options {
    /// A short seed is easy to copy, and exact in every reader of JSON.
    pub fn random_seed() -> u64 {
        rand::random::<u32>().into()
    }

    /// Refuses values that make no sense, whatever the model.
    pub fn validate(&self) -> Result<()> {
        within("--ess", self.ess, 1, MOST_ESS)?;
        within("--chains", self.chains, 1, MOST_CHAINS)?;
        within("--warmup", self.warmup, 0, MOST_ITERATIONS)?;
        within("--draws", self.draws, 1, MOST_ITERATIONS)?;
        if let Some(target) = self.target_accept.filter(|&target| !(target > 0.0 && target < 1.0)) {
            return Err(Error::usage(format!("--target-accept is {target}, but must lie between 0 and 1")));
        }
        if self.adapter.is_some() && (self.device == Device::Cpu || self.sampler == Sampler::Nuts) {
            return Err(Error::usage("--adapter names a GPU, so it cannot go with --device cpu or --sampler nuts"));
        }
        match self.sampler {
            Sampler::Hmc { step_size, .. } if !(step_size > 0.0 && step_size.is_finite()) => {
                Err(Error::usage(format!("--step-size is {step_size}, but must be positive")))
            }
            Sampler::Hmc { .. } if self.target_accept.is_some() => {
                Err(Error::usage("--sampler hmc adapts nothing, so it cannot take --target-accept"))
            }
            Sampler::Hmc { steps, .. } => within("--steps", Some(steps as usize), 1, 1_000_000),
            Sampler::Nuts if self.device == Device::Gpu => {
                Err(Error::usage("--sampler nuts runs on the CPU, so it cannot take --device gpu"))
            }
            Sampler::Ensemble | Sampler::Nuts => Ok(()),
        }
    }

    /// The effective draws that every parameter needs for the fit to pass.
    pub fn required_ess(&self) -> usize {
        self.ess.unwrap_or(if self.draws.is_some() { LEAST_ESS } else { DEFAULT_ESS })
    }

    /// How to open the GPU that these ask for.
    pub(crate) fn gpu_options(&self) -> gpu::Options {
        let limits = self.portable.then_some(gpu::Limits::WEB);
        gpu::Options { adapter: self.adapter.clone(), limits, ..gpu::Options::default() }
    }
}

fn within(flag: &str, value: Option<usize>, least: usize, most: usize) -> Result<()> {
    match value {
        Some(value) if !(least..=most).contains(&value) => {
            Err(Error::usage(format!("{flag} is {value}, but must be from {least} to {most}")))
        }
        _ => Ok(()),
    }
}
