//! Where trajectories run: one small trait, with the CPU and the GPU behind it.

pub mod cpu;
pub mod gpu;
mod metric;
pub mod random;

use nalgebra::DMatrix;

pub use self::metric::Metric;
use crate::error::Result;

/// Chains on a device. The device integrates; the host decides everything else.
///
/// A matrix here has one chain in each column. A log density is minus infinity where a check failed, or where it or
/// the gradient is not finite. A failed *fatal* check is an error.
#[expect(async_fn_in_trait, reason = "a browser's futures are not `Send`")]
pub trait Ensemble {
    /// Replaces the chains, however many there were, by chains at these positions. Gives their log densities.
    async fn place(&mut self, metric: &Metric, positions: &DMatrix<f64>) -> Result<Vec<f64>>;

    /// Runs one leapfrog trajectory from each chain's position, and holds its end as the chain's proposal.
    async fn propose(&mut self, trajectory: &Trajectory<'_>) -> Result<Vec<Proposal>>;

    /// The ends of the last trajectories of the given chains, valid or not. Call it before [`accept`](Self::accept).
    async fn proposed_positions(&mut self, chains: &[usize]) -> Result<DMatrix<f64>>;

    /// Moves each accepted chain to its proposal. The device may put that off until it next runs.
    fn accept(&mut self, accepted: &[bool]);

    async fn positions(&mut self) -> Result<DMatrix<f64>>;

    /// The gradients of the log density at the positions, with respect to the unconstrained coordinates.
    async fn gradients(&mut self) -> Result<DMatrix<f64>>;
}

/// What one iteration asks of every chain.
#[derive(Clone, Copy, Debug)]
pub struct Trajectory<'a> {
    /// One for each chain.
    pub step_sizes: &'a [f64],
    /// At least one.
    pub steps: u32,
    /// A chain's standard normal momentum is a function of this key and the chain's number, the same on every device.
    pub key: u64,
}

/// The end of one chain's trajectory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Proposal {
    pub log_density: f64,
    /// The kinetic energy at the end less that at the start. It is infinite if anything was not finite.
    pub kinetic_change: f64,
}

/// The arithmetic of a device, from the fastest to the most exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// `f32`, with the log density's terms summed in wide arithmetic.
    Single,
    /// Gradients in `f32`, and the log density in pairs of `f32`.
    WideEnergy,
    /// Gradients too in pairs of `f32`.
    Wide,
    /// `f64`, on the CPU.
    Double,
}

impl Precision {
    /// How results name it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "f32",
            Self::WideEnergy => "f32 with wide energies",
            Self::Wide => "wide (pairs of f32)",
            Self::Double => "f64",
        }
    }
}
