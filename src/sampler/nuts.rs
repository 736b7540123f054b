//! The No-U-Turn sampler of nuts-rs, on the CPU's density for one chain.
//!
//! A chain of nuts-rs cannot move between threads, so each thread keeps its own, and runs them when it is asked.
//! The calling thread takes a share too, which in a browser is all of them.

use std::collections::HashMap;
use std::sync::mpsc::{Receiver, Sender, channel};

use nalgebra::DMatrix;
use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use web_time::Instant;

use super::chains::Chains;
use super::draws::Draws;
use super::fit::{Fit, Outcome, Stop};
use super::start::start;
use super::stopping::{Limits, Stopping};
use super::tuning::DEFAULT_ACCEPTANCE;
use super::{Cancel, Sampler, Transition, budget};
use crate::backend::cpu::Evaluator;
use crate::diagnostics::Layout;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Failure;

/// For a posterior that has already proved hard.
pub const CAREFUL_ACCEPTANCE: f64 = 0.95;
const CHAINS: usize = 4;
const WARMUP: usize = 1000;
/// The iterations between reports of progress.
const ROUND: usize = 50;

/// A position, and the transition that led to it.
type Draw = (Box<[f64]>, Transition);

/// The threads that run the chains, each with neighbouring ones.
struct Team<'a> {
    own: Share<'a>,
    others: Vec<Member>,
}

/// Runs some iterations of each of one thread's chains.
type Share<'a> = Box<dyn FnMut(usize) -> Result<Vec<Vec<Draw>>> + 'a>;

struct Member {
    /// Asks for some iterations of each of its chains.
    orders: Sender<usize>,
    results: Receiver<Result<Vec<Vec<Draw>>>>,
}

#[derive(Clone)]
struct Density {
    evaluator: Evaluator,
    dimension: usize,
    cancel: Cancel,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
struct Rejection(Failure);

pub async fn run(fit: &mut Fit<'_>, chains: &mut Chains) -> Result<Outcome, Stop> {
    start(fit, chains, fit.options.chains.unwrap_or(CHAINS)).await?;
    from_starts(fit, &chains.positions, DEFAULT_ACCEPTANCE)
}

/// Runs a chain from each column. The user's target acceptance, if any, replaces the one given.
pub fn from_starts(fit: &mut Fit<'_>, starts: &DMatrix<f64>, acceptance: f64) -> Result<Outcome, Stop> {
    let count = starts.ncols();
    let warmup = fit.options.warmup.unwrap_or((WARMUP * CHAINS / count).clamp(400, WARMUP));
    let mut settings = DiagNutsSettings { num_tune: warmup as u64, ..DiagNutsSettings::default() };
    settings.adapt_options.step_size_settings.target_accept = fit.options.target_accept.unwrap_or(acceptance);
    let evaluator = Evaluator::new(&fit.model.value_and_gradient);
    let density = Density { evaluator, dimension: fit.model.dimension, cancel: fit.options.cancel.clone() };
    let seeded: Vec<(&[f64], u64)> =
        starts.as_slice().chunks(starts.nrows()).map(|at| (at, fit.random.random())).collect();

    std::thread::scope(|scope| {
        let member = |starts| {
            let ((orders, ordered), (finished, results), density) = (channel(), channel(), density.clone());
            scope.spawn(move || {
                ordered.iter().map(share(&settings, &density, starts)).for_each(|draws| drop(finished.send(draws)));
            });
            Member { orders, results }
        };
        let each = count.div_ceil(rayon::current_num_threads());
        let others = seeded[each..].chunks(each).map(member).collect();
        let mut team = Team { own: share(&settings, &density, &seeded[..each]), others };
        for done in (0..warmup).step_by(ROUND) {
            team.advance(fit, ROUND.min(warmup - done))?;
            fit.check_cancel()?;
            fit.report_warmup();
        }
        Ok(team.sample(fit, Layout { chains: count, iterations: 0, superchains: count })?)
    })
}

impl Team<'_> {
    fn sample(&mut self, fit: &mut Fit<'_>, layout: Layout) -> Result<Outcome> {
        let started = Instant::now();
        let limits = Limits { gradients: budget::nuts_gradients(fit, layout.chains), inefficiency: f64::INFINITY };
        let (mut stopping, mut draws) = (Stopping::new(fit, layout, limits), Draws::new(fit, layout));
        while !fit.options.cancel.is_cancelled()
            && (draws.work.iterations < stopping.planned || stopping.extend(&draws)?)
        {
            let chains = self.advance(fit, ROUND.min(stopping.planned - draws.work.iterations))?;
            for iteration in 0..chains.iter().map(Vec::len).min().unwrap_or(0) {
                let positions: Vec<f64> = chains.iter().flat_map(|chain| &chain[iteration].0).copied().collect();
                let transitions: Vec<Transition> = chains.iter().map(|chain| chain[iteration].1).collect();
                draws.work.gradients += transitions.iter().map(|transition| u64::from(transition.steps)).sum::<u64>();
                draws.tally.transitions += transitions.len();
                draws.tally.divergent += transitions.iter().filter(|transition| transition.divergent).count();
                draws.push(&positions, transitions);
            }
            fit.report_sampling(draws.work.iterations, stopping.planned);
        }
        draws.work.time = started.elapsed();
        stopping.conclude(fit, Sampler::Nuts, draws, &[])
    }

    /// Gives each chain's new draws. There are fewer than were asked for only if the fit was cancelled.
    fn advance(&mut self, fit: &mut Fit<'_>, iterations: usize) -> Result<Vec<Vec<Draw>>> {
        for member in &self.others {
            // A thread that has ended has left its reason among the results.
            member.orders.send(iterations).ok();
        }
        let mut chains = (self.own)(iterations)?;
        for member in &self.others {
            chains.extend(member.results.recv().map_err(failed)??);
        }
        for done in 0..chains.iter().map(Vec::len).min().unwrap_or(0) {
            let state = |chain: usize| (chains[chain][done].1.log_density, &*chains[chain][done].0);
            fit.warmup.record(fit.spent.iterations + done + 1, chains.len(), state);
        }
        fit.spent.iterations += iterations;
        fit.spent.gradients += chains.iter().flatten().map(|(_, transition)| u64::from(transition.steps)).sum::<u64>();
        Ok(chains)
    }
}

fn share<'a>(settings: &DiagNutsSettings, density: &'a Density, starts: &[(&[f64], u64)]) -> Share<'a> {
    let begin = |&(start, seed): &(&[f64], u64)| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut chain = settings.new_chain(0, CpuMath::new(density.clone()), &mut random).map_err(failed)?;
        chain.set_position(start).map_err(|error| failure(&*error))?;
        Ok(chain)
    };
    let mut chains: Result<Vec<_>> = starts.iter().map(begin).collect();
    Box::new(move |iterations| {
        let advance = |chain: &mut <DiagNutsSettings as Settings>::Chain<CpuMath<Density>>| {
            let mut draws = Vec::with_capacity(iterations);
            while draws.len() < iterations && !density.cancel.is_cancelled() {
                let (position, _, statistics, progress) = chain.expanded_draw().map_err(|error| failure(&*error))?;
                let transition = Transition {
                    log_density: statistics.point.logp,
                    acceptance: statistics.adapt.step_size.mean_tree_accept,
                    step_size: progress.step_size,
                    steps: progress.num_steps as u32,
                    divergent: progress.diverging,
                };
                draws.push((position, transition));
            }
            Ok(draws)
        };
        chains.as_mut().map_err(|error| error.clone()).and_then(|all| all.iter_mut().map(advance).collect())
    })
}

/// The program's own failure, where one lies behind an error of nuts-rs.
fn failure(error: &(dyn std::error::Error + 'static)) -> Error {
    match error.downcast_ref::<nuts_rs::NutsError>() {
        Some(nuts_rs::NutsError::LogpFailure(cause)) if let Some(Rejection(failure)) = cause.downcast_ref() => {
            failure.clone().into()
        }
        _ => failed(error),
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Program, format!("NUTS failed: {error}"))
}

impl LogpError for Rejection {
    fn is_recoverable(&self) -> bool {
        !self.0.fatal
    }
}

impl HasDims for Density {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".to_owned(), self.dimension as u64)])
    }
}

impl CpuLogpFunc for Density {
    type LogpError = Rejection;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.dimension
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Rejection> {
        // A trajectory that has blown up may index anywhere, through no fault of the program.
        let sane = position.iter().all(|value| value.is_finite());
        let rejection = |failure: Failure| Rejection(Failure { fatal: failure.fatal && sane, ..failure });
        self.evaluator.evaluate(position, gradient).map_err(rejection)
    }

    fn expand_vector<R: rand::Rng + ?Sized>(&mut self, _: &mut R, _: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(Vec::new())
    }
}
