//! What every phase of one fit shares: the model, the options, the random numbers and the record of the work.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use web_time::Instant;

use super::chains::Chains;
use super::device::Hardware;
use super::draws::Draws;
use super::ensemble::Remedies;
use super::twin::MakeTwin;
use super::{Effort, Options, Progress, Run, Sampler, Warmup, Work, budget, ensemble, hmc, nuts};
use crate::backend::gpu;
use crate::diagnostics::{Layout, Problem};
use crate::error::{Error, Result};
use crate::ir::Model;

pub struct Fit<'a> {
    pub model: &'a Model,
    pub options: &'a Options,
    pub twin: Option<MakeTwin<'a>>,
    pub random: Xoshiro256PlusPlus,
    /// Roughly the arithmetic operations of one leapfrog step of one chain.
    pub step_work: f64,
    /// Everything done so far, kept or not.
    pub spent: Work,
    pub warmup: Warmup,
    started: Instant,
    notices: Vec<String>,
    progress: &'a mut dyn FnMut(Progress<'_>),
}

/// Why a phase ended before its time.
pub enum Stop {
    Cancelled,
    /// There can be no draws, though nothing is wrong with the program.
    Hopeless(Problem),
    Failed(Error),
}

/// What a sampler leaves.
pub struct Outcome {
    pub sampler: Sampler,
    pub draws: Draws,
    pub problems: Vec<Problem>,
    pub notices: Vec<String>,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl<'a> Fit<'a> {
    pub fn new(model: &'a Model, options: &'a Options, progress: &'a mut dyn FnMut(Progress<'_>)) -> Result<Self> {
        options.validate()?;
        let (given, needed) = (options.init.len(), model.dimension);
        if given != 0 && given != needed {
            return Err(Error::usage(format!("init has {given} coordinates, but the model has {needed}")));
        }
        budget::check_room(options, model.dimension)?;
        Ok(Self {
            model,
            options,
            twin: None,
            random: Xoshiro256PlusPlus::seed_from_u64(options.seed),
            step_work: step_work(model),
            spent: Work::default(),
            warmup: Warmup::new(model),
            started: Instant::now(),
            notices: Vec::new(),
            progress,
        })
    }

    pub async fn run(mut self, hardware: Hardware) -> Result<Run> {
        let setup = self.started.elapsed();
        let mut chains = Chains::new(hardware, self.model.dimension);
        let ended = match self.options.sampler {
            _ if self.model.dimension == 0 => Ok(self.without_parameters()),
            Sampler::Ensemble => {
                let remedies = Remedies::all(&self);
                ensemble::run(&mut self, &mut chains, remedies).await
            }
            Sampler::Hmc { step_size, steps } => hmc::run(&mut self, &mut chains, step_size, steps).await,
            Sampler::Nuts => nuts::run(&mut self, &mut chains).await,
        };
        let Outcome { sampler, draws, problems, notices } = match ended {
            Ok(outcome) => outcome,
            Err(Stop::Cancelled) => self.without_draws(Problem::interrupted(0)),
            Err(Stop::Hopeless(problem)) => self.without_draws(problem),
            Err(Stop::Failed(error)) => return Err(error),
        };
        notices.into_iter().for_each(|notice| self.notice(notice));
        let (layout, thinning, sampling) = (draws.layout, draws.thinning, draws.work);
        if thinning > 1 {
            self.notice(format!("One iteration in {thinning} was kept, to bound the memory that the draws take."));
        }
        let warmup = Work {
            iterations: self.spent.iterations.saturating_sub(sampling.iterations),
            gradients: self.spent.gradients - sampling.gradients,
            time: self.started.elapsed().saturating_sub(setup + sampling.time),
        };
        let (device, effort) = (chains.hardware.used(), Effort { setup, warmup, sampling });
        let warmup = self.warmup.until(draws.after);
        let (draws, transitions) = draws.into_parts();
        let (seed, notices) = (self.options.seed, self.notices);
        Ok(Run { layout, draws, transitions, thinning, warmup, sampler, device, seed, effort, notices, problems })
    }

    /// Works on another model as a part of this fit. Its notices are given back, and not shown.
    pub async fn aside<T>(&mut self, model: &Model, work: impl AsyncFnOnce(&mut Fit<'_>) -> T) -> (T, Vec<String>) {
        let mut progress = |progress: Progress<'_>| {
            if !matches!(progress, Progress::Notice(_)) {
                (self.progress)(progress);
            }
        };
        let mut other = Fit {
            model,
            options: self.options,
            twin: None,
            random: Xoshiro256PlusPlus::from_rng(&mut self.random),
            step_work: step_work(model),
            spent: self.spent,
            warmup: Warmup::new(model),
            started: self.started,
            notices: Vec::new(),
            progress: &mut progress,
        };
        let done = work(&mut other).await;
        self.spent = other.spent;
        (done, other.notices)
    }

    pub fn notice(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            (self.progress)(Progress::Notice(&notice));
            self.notices.push(notice);
        }
    }

    pub fn report_warmup(&mut self) {
        (self.progress)(Progress::Warmup { iterations: self.spent.iterations });
    }

    pub fn report_sampling(&mut self, iterations: usize, planned: usize) {
        (self.progress)(Progress::Sampling { iterations, planned });
    }

    pub fn check_cancel(&self) -> Result<(), Stop> {
        if self.options.cancel.is_cancelled() { Err(Stop::Cancelled) } else { Ok(()) }
    }

    /// How far below the best a log density can be and still belong to the posterior's mass.
    pub fn gap(&self) -> f64 {
        20.0 + 3.0 * self.model.dimension as f64
    }

    /// With nothing to sample, the draws only say how often to run the generated quantities.
    fn without_parameters(&self) -> Outcome {
        let chains = self.options.chains.unwrap_or(4);
        let iterations = self.options.draws.unwrap_or(self.options.required_ess().div_ceil(chains));
        let draws = Draws::of_nothing(Layout { chains, iterations, superchains: chains });
        Outcome { sampler: self.options.sampler, draws, problems: Vec::new(), notices: Vec::new() }
    }

    fn without_draws(&self, problem: Problem) -> Outcome {
        let draws = Draws::none(self.model.dimension);
        Outcome { sampler: self.options.sampler, draws, problems: vec![problem], notices: Vec::new() }
    }
}

/// The gradient, and the integrator's own arithmetic.
pub fn step_work(model: &Model) -> f64 {
    gpu::gradient_work(model) + 10.0 * model.dimension as f64 + 100.0
}
