//! What the host and the kernels agree on: bindings, records and flags. `shaders/chains.wgsl` has the other side.

use bytemuck::{Pod, Zeroable};

use super::device::Binding;

/// The job, the report, the state, the scratch buffer and the metric. The pages of tables follow.
pub const BINDINGS: [Binding; 5] = [
    Binding::Uniform { bytes: size_of::<Job>() as u64 },
    Binding::Write,
    Binding::Write,
    Binding::Write,
    Binding::Read,
];

/// What one dispatch is to do.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    pub key: [u32; 2],
    pub first_group: u32,
    pub first_chain: u32,
    pub vector_words: u32,
    pub chunks: u32,
    pub first_step: u32,
    pub end_step: u32,
    pub steps: u32,
    pub bands: u32,
    pub stage: u32,
    pub zero: u32,
}

/// What a dispatch of a banded kernel does. Any other kernel does all three.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// Applies the verdicts, and draws the momenta.
    Start,
    /// Runs the program on each band of the rows.
    Share,
    /// Adds the bands up.
    Gather,
}

/// One chain's orders for an iteration, and what came of them.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Chain {
    pub step_size: f32,
    pub accepted: u32,
    /// One for the verdict, one for each step, and one for the energy.
    pub work_done: u32,
    pub leapfrog_failure: u32,
    pub energy_failure: u32,
    pub kinetic_change: f32,
    pub log_density: [f32; 2],
}

pub const CHAIN_WORDS: usize = size_of::<Chain>() / 4;

/// The vectors that a chain keeps in the state buffer, all in whitened coordinates.
#[derive(Clone, Copy, Debug)]
pub enum Vector {
    Proposal,
    Momentum,
    Work,
    ProposedGradient,
    Position,
    Gradient,
}

/// Why a chain's results mean nothing, as one bit each.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Rejected = 1,
    Fatal = 2,
    /// A run-time size was above its capacity.
    Overflowed = 4,
    /// A loop made too many turns.
    RanAway = 8,
}

impl Vector {
    pub const ALL: [Self; 6] =
        [Self::Proposal, Self::Momentum, Self::Work, Self::ProposedGradient, Self::Position, Self::Gradient];
}

impl Failure {
    pub const ALL: [Self; 4] = [Self::Rejected, Self::Fatal, Self::Overflowed, Self::RanAway];
}

impl Chain {
    pub fn has(&self, failure: Failure) -> bool {
        (self.leapfrog_failure | self.energy_failure) & failure as u32 != 0
    }
}

/// A number as the nearest `f32` and the rest. Past the range of `f32` it is an infinity.
pub fn widen(number: f64) -> [f32; 2] {
    let high = number as f32;
    [high, if high.is_finite() { (number - f64::from(high)) as f32 } else { 0.0 }]
}
