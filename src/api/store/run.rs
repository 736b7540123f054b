//! The sampler's part of `run.json`: what was asked for, and how the run went. None of these names may change.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};
use web_time::Duration;

use crate::api::saved_names::PrecisionName;
use crate::backend::Precision;
use crate::diagnostics::{Cause, Layout, Problem};
use crate::sampler::{Device, DeviceKind, DeviceUsed, Effort, Options, Run, Sampler, Transition, Warmup, Work};

#[derive(Serialize, Deserialize)]
pub struct OptionsRecord {
    #[serde(with = "DeviceName")]
    device: Device,
    adapter: Option<String>,
    portable: bool,
    #[serde(with = "SamplerName")]
    sampler: Sampler,
    ess: Option<usize>,
    chains: Option<usize>,
    warmup: Option<usize>,
    draws: Option<usize>,
    target_accept: Option<f64>,
    init: Vec<Option<f64>>,
    seed: u64,
}

#[derive(Serialize, Deserialize)]
pub struct RunRecord {
    chains: usize,
    draws: usize,
    superchains: usize,
    thinning: usize,
    seed: u64,
    #[serde(with = "SamplerName")]
    sampler: Sampler,
    #[serde(with = "DeviceRecord")]
    device: DeviceUsed,
    setup_seconds: f64,
    warmup: WorkRecord,
    sampling: WorkRecord,
    notices: Vec<String>,
    problems: Vec<ProblemRecord>,
    /// The group of its transitions.
    pub statistics: String,
    /// The length of each saved position: the model's dimension, or zero.
    pub stored_coordinates: usize,
    followed: FollowedRecord,
}

#[derive(Serialize, Deserialize)]
struct WorkRecord {
    iterations: usize,
    gradients: u64,
    seconds: f64,
}

/// What the record of warm-up is of.
#[derive(Serialize, Deserialize)]
struct FollowedRecord {
    iterations: Vec<usize>,
    chains: usize,
    coordinates: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
struct ProblemRecord {
    #[serde(with = "CauseName")]
    cause: Cause,
    parameters: Vec<String>,
    finding: String,
    advice: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DeviceUsed")]
struct DeviceRecord {
    #[serde(with = "KindName")]
    kind: DeviceKind,
    name: String,
    reason: Option<String>,
    #[serde(with = "PrecisionName")]
    precision: Precision,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Device", rename_all = "snake_case")]
enum DeviceName {
    Auto,
    Cpu,
    Gpu,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "DeviceKind", rename_all = "snake_case")]
enum KindName {
    Cpu,
    Gpu,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Sampler", rename_all = "snake_case", tag = "name")]
enum SamplerName {
    Ensemble,
    Hmc { step_size: f64, steps: u32 },
    Nuts,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Cause", rename_all = "snake_case")]
enum CauseName {
    Divergences,
    SeparateModes,
    Improper,
    StuckChains,
    NotMixed,
    TooFewDraws,
    Precision,
    Interrupted,
}

impl OptionsRecord {
    pub fn of(options: &Options) -> Self {
        let Options {
            device, adapter, portable, sampler, ess, chains, warmup, draws, target_accept, init, seed, ..
        } = options.clone();
        Self { device, adapter, portable, sampler, ess, chains, warmup, draws, target_accept, init, seed }
    }

    pub fn restore(&self) -> Options {
        let Self { device, portable, sampler, ess, chains, warmup, draws, target_accept, seed, .. } = *self;
        let rest = Options { adapter: self.adapter.clone(), init: self.init.clone(), ..Options::default() };
        Options { device, portable, sampler, ess, chains, warmup, draws, target_accept, seed, ..rest }
    }
}

impl RunRecord {
    pub fn of(run: &Run, statistics: &str, has_positions: bool) -> Self {
        let work =
            |Work { iterations, gradients, time }| WorkRecord { iterations, gradients, seconds: time.as_secs_f64() };
        let problem =
            |Problem { cause, parameters, finding, advice }| ProblemRecord { cause, parameters, finding, advice };
        let Warmup { iterations, chains, coordinates, .. } = &run.warmup;
        Self {
            chains: run.layout.chains,
            draws: run.layout.iterations,
            superchains: run.layout.superchains,
            thinning: run.thinning,
            seed: run.seed,
            sampler: run.sampler,
            device: run.device.clone(),
            setup_seconds: run.effort.setup.as_secs_f64(),
            warmup: work(run.effort.warmup),
            sampling: work(run.effort.sampling),
            notices: run.notices.clone(),
            problems: run.problems.iter().cloned().map(problem).collect(),
            statistics: statistics.to_owned(),
            stored_coordinates: if has_positions { run.draws.nrows() } else { 0 },
            followed: FollowedRecord {
                iterations: iterations.clone(),
                chains: *chains,
                coordinates: coordinates.clone(),
            },
        }
    }

    pub fn is_consistent(&self) -> bool {
        (1..=self.chains).contains(&self.superchains) && self.chains.checked_mul(self.draws).is_some()
    }

    pub fn layout(&self) -> Layout {
        Layout { chains: self.chains, iterations: self.draws, superchains: self.superchains }
    }

    pub fn warmup_shape(&self) -> [usize; 3] {
        [self.followed.iterations.len(), self.followed.chains, 1 + self.followed.coordinates.len()]
    }

    pub fn restore(&self, positions: DMatrix<f64>, transitions: Vec<Transition>, warmup: Vec<f64>) -> Run {
        let time = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let work = |work: &WorkRecord| Work {
            iterations: work.iterations,
            gradients: work.gradients,
            time: time(work.seconds),
        };
        let problem = |problem: &ProblemRecord| Problem {
            cause: problem.cause,
            parameters: problem.parameters.clone(),
            finding: problem.finding.clone(),
            advice: problem.advice.clone(),
        };
        let FollowedRecord { iterations, chains, coordinates } = &self.followed;
        Run {
            layout: self.layout(),
            draws: positions,
            transitions,
            warmup: Warmup {
                chains: *chains,
                coordinates: coordinates.clone(),
                iterations: iterations.clone(),
                values: warmup,
            },
            thinning: self.thinning,
            sampler: self.sampler,
            device: self.device.clone(),
            seed: self.seed,
            effort: Effort {
                setup: time(self.setup_seconds),
                warmup: work(&self.warmup),
                sampling: work(&self.sampling),
            },
            notices: self.notices.clone(),
            problems: self.problems.iter().map(problem).collect(),
        }
    }
}
