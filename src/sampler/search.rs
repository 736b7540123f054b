//! From the starting points to the posterior's mass. Each chain has its own step size, since each is somewhere else.

use rand::RngExt;

use super::audit::{Audit, audit, rounding};
use super::chains::{Chains, Move, percentile};
use super::fit::{Fit, Stop};
use super::geometry::{Cloud, Effort, FIRST_RANK};
use super::tuning::{LARGEST_STEP, cautious_step};

pub const MOST_ITERATIONS: usize = 200;
const FEWEST_ITERATIONS: usize = 20;
const STEPS: u32 = 4;
/// The metric is fitted once in a round, to its last few iterations.
const ROUND: usize = 5;
const FITTED: usize = 3;

/// Where the search left the chains.
pub struct Arrival {
    /// The chains whose log density is near the best. There is at least one.
    pub alive: Vec<usize>,
    pub step_size: f64,
    /// The sd along the widest direction of the whitened coordinates.
    pub reach: f64,
}

/// How the best chains stand.
#[derive(Clone, Copy)]
struct Standing {
    /// The least log density that is near the best.
    floor: f64,
    alive: usize,
    median: f64,
    upper_quartile: f64,
}

struct Search {
    step_sizes: Vec<f64>,
    rounds: usize,
    reach: f64,
}

/// Searches for at most `limit` iterations at each precision that it needs.
pub async fn search(fit: &mut Fit<'_>, chains: &mut Chains, limit: usize) -> Result<Arrival, Stop> {
    let gradients = chains.gradients(fit).await?;
    let step_sizes = gradients.column_iter().map(|gradient| 0.5 / (1.0 + gradient.amax()).sqrt()).collect();
    let mut search = Search { step_sizes, rounds: 0, reach: 1.0 };
    loop {
        search.climb_density(fit, chains, limit).await?;
        let floor = Standing::of(fit, chains).floor;
        let alive: Vec<usize> = (0..chains.count()).filter(|&chain| chains.log_densities[chain] >= floor).collect();
        let step_size = percentile(alive.iter().map(|&chain| search.step_sizes[chain]), 0.5) / 2.0;
        // A search that rounding has stalled looks like one that has arrived.
        if limit < ROUND || audit(fit, chains, &alive, step_size, STEPS).await? != Audit::Climbed {
            return Ok(Arrival { alive, step_size, reach: search.reach });
        }
        search.reset_steps(fit);
    }
}

impl Search {
    async fn climb_density(&mut self, fit: &mut Fit<'_>, chains: &mut Chains, limit: usize) -> Result<(), Stop> {
        let mut before = Standing::of(fit, chains);
        for round in 1..=limit / ROUND {
            let cloud = self.round(fit, chains).await?;
            let now = Standing::of(fit, chains);
            self.refit(fit, chains, &cloud, now).await?;
            if round * ROUND >= FEWEST_ITERATIONS && now.has_arrived(before, fit, round * ROUND < limit / 2) {
                break;
            }
            before = now;
        }
        Ok(())
    }

    async fn round(&mut self, fit: &mut Fit<'_>, chains: &mut Chains) -> Result<Cloud, Stop> {
        let mut cloud = Cloud::new(fit.model.dimension);
        let wanted = Cloud::size(fit.model.dimension, FIRST_RANK) / FITTED;
        for iteration in 0..ROUND {
            let jittered: Vec<f64> =
                self.step_sizes.iter().map(|size| size * fit.random.random_range(0.7..1.3)).collect();
            let moves = chains.iterate_loosely(fit, &jittered, STEPS, rounding(chains.hardware.precision)).await?;
            for (step_size, judged) in self.step_sizes.iter_mut().zip(&moves) {
                *step_size = (*step_size * step_factor(judged)).min(LARGEST_STEP);
            }
            if iteration >= ROUND - FITTED {
                cloud.add(fit, chains, wanted).await?;
            }
            fit.report_warmup();
        }
        Ok(cloud)
    }

    async fn refit(
        &mut self,
        fit: &mut Fit<'_>,
        chains: &mut Chains,
        cloud: &Cloud,
        now: Standing,
    ) -> Result<(), Stop> {
        let least = now.floor.min(now.upper_quartile);
        let sample = cloud.select(|chain, _| chains.log_densities[chain] >= least);
        let rank = if self.rounds == 0 { 0 } else { FIRST_RANK };
        chains.metric = sample.fit_metric(&chains.metric, Effort { rank, step_work: fit.step_work });
        self.reach = sample.reach(&chains.metric);
        self.rounds += 1;
        if self.rounds <= 2 {
            self.reset_steps(fit);
        }
        Ok(chains.place(fit).await?)
    }

    fn reset_steps(&mut self, fit: &Fit<'_>) {
        self.step_sizes.fill(cautious_step(fit.model.dimension));
    }
}

fn step_factor(judged: &Move) -> f64 {
    match judged.acceptance() {
        acceptance if acceptance > 0.8 => 1.5,
        acceptance if acceptance > 0.3 => 1.0,
        _ if judged.energy_error < 100.0 || judged.outside => 0.5,
        _ => 0.2,
    }
}

impl Standing {
    fn of(fit: &Fit<'_>, chains: &Chains) -> Self {
        let all = || chains.log_densities.iter().copied();
        let best = percentile(all(), 0.98);
        let floor = best - fit.gap() - rounding(chains.hardware.precision) * best.abs();
        let alive = || all().filter(|&log_density| log_density >= floor);
        Self {
            floor,
            alive: alive().count(),
            median: percentile(alive(), 0.5),
            upper_quartile: percentile(all(), 0.75),
        }
    }

    /// Whether the best chains have stopped rising and are no longer being joined.
    /// While `patient`, it also waits for a quarter of all chains, so that the superchains start far apart.
    fn has_arrived(self, before: Self, fit: &Fit<'_>, patient: bool) -> bool {
        let noise = 0.5 * (fit.model.dimension as f64).sqrt();
        let others_coming =
            self.upper_quartile < self.floor && self.upper_quartile - before.upper_quartile > 2.0 * noise;
        self.median - before.median < noise
            && self.alive as f64 <= 1.1 * before.alive as f64
            && !(patient && others_coming)
    }
}
