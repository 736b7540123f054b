//! What a fit gives back, and what it reports on the way.

use nalgebra::DMatrix;
use web_time::Duration;

use super::{Sampler, Warmup};
use crate::backend::Precision;
use crate::diagnostics::{Layout, Problem};

/// A finished fit.
#[derive(Clone, Debug)]
pub struct Run {
    /// It has no iterations if the fit was cancelled during warm-up.
    pub layout: Layout,
    /// One unconstrained position in each column, in the order of [`Layout::index`].
    pub draws: DMatrix<f64>,
    /// The transition that led to each draw.
    pub transitions: Vec<Transition>,
    /// One iteration in this many was kept.
    pub thinning: usize,
    /// Where some chains were before the draws.
    pub warmup: Warmup,
    /// What made the draws. It is NUTS if the ensemble gave way to it.
    pub sampler: Sampler,
    pub device: DeviceUsed,
    pub seed: u64,
    pub effort: Effort,
    /// What the user should know, but that does not fail the fit.
    pub notices: Vec<String>,
    /// Why the fit cannot be trusted.
    pub problems: Vec<Problem>,
}

/// One iteration of one chain.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transition {
    /// At the position that the chain was left in.
    pub log_density: f64,
    /// The probability of acceptance.
    pub acceptance: f64,
    pub step_size: f64,
    /// Leapfrog steps.
    pub steps: u32,
    pub divergent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
}

/// Where a result was computed.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceUsed {
    pub kind: DeviceKind,
    pub name: String,
    /// Why it was chosen, as a clause such as "no GPU was found". It is absent if the caller chose.
    pub reason: Option<String>,
    pub precision: Precision,
}

/// What a fit cost. Discarded attempts count as warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Effort {
    /// The time taken to open the device and build its code.
    pub setup: Duration,
    pub warmup: Work,
    pub sampling: Work,
}

/// The cost of one phase.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// Of each chain.
    pub iterations: usize,
    /// Of all chains together.
    pub gradients: u64,
    pub time: Duration,
}

/// What a running fit tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The chains are looking for the posterior's mass, or are being tuned. How long that takes is not known.
    Warmup { iterations: usize },
    /// `planned` grows when the draws so far turn out to be too few.
    Sampling { iterations: usize, planned: usize },
    /// One of the run's notices, as it arises.
    Notice(&'a str),
}

/// The log density at some points.
#[derive(Clone, Debug)]
pub struct Densities {
    pub device: DeviceUsed,
    /// Minus infinity where the program rejects the point.
    pub log_densities: Vec<f64>,
    /// One in each column. It is NaN where the program rejects the point.
    pub gradients: DMatrix<f64>,
    /// Why the numbers cannot be trusted: no precision of the GPU was enough.
    pub problems: Vec<Problem>,
}

impl Run {
    /// Whether the diagnostics pass.
    pub fn converged(&self) -> bool {
        self.problems.is_empty()
    }
}

impl DeviceUsed {
    /// What results call a CPU that has this many threads.
    pub(crate) fn cpu_name(threads: usize) -> String {
        if threads == 1 { "1 thread".to_owned() } else { format!("{threads} threads") }
    }
}

impl DeviceKind {
    /// `cpu` or `gpu`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
        }
    }
}
