//! Times an ensemble's leapfrog steps.

use nalgebra::DMatrix;
use web_time::{Duration, Instant};

use crate::backend::{Ensemble, Metric, Trajectory};
use crate::error::Result;

/// So short a step keeps every chain valid, and a chain that failed might cost nothing.
const STEP_SIZE: f64 = 1e-7;
const FEWEST_STEPS: u32 = 8;
const MOST_STEPS: u32 = 1 << 20;
const REPEATS: usize = 3;

/// The seconds that one leapfrog step of chains at these positions takes, or `None` if a trajectory was not valid.
///
/// Trajectories grow until one takes `length`, so that their fixed costs count for little, and the quickest of three
/// is taken. That is some five times `length` in all, or one step if a step is longer.
pub async fn step_seconds(
    ensemble: &mut impl Ensemble,
    metric: &Metric,
    positions: &DMatrix<f64>,
    length: Duration,
) -> Result<Option<f64>> {
    let chains = positions.ncols();
    ensemble.place(metric, positions).await?;
    let step_sizes = vec![STEP_SIZE; chains];
    let (mut steps, mut times, enough) = (1, Vec::new(), length * REPEATS as u32);
    while times.len() < REPEATS && times.iter().sum::<Duration>() <= enough {
        let start = Instant::now();
        let proposals = ensemble.propose(&Trajectory { step_sizes: &step_sizes, steps, key: 1 }).await?;
        let elapsed = start.elapsed();
        ensemble.accept(&vec![false; chains]);
        if proposals.iter().any(|proposal| !proposal.log_density.is_finite()) {
            return Ok(None);
        } else if (elapsed >= length && steps >= FEWEST_STEPS)
            || elapsed >= enough
            || !times.is_empty()
            || steps == MOST_STEPS
        {
            times.push(elapsed);
        } else {
            let growth = (1.1 * length.div_duration_f64(elapsed)).clamp(1.5, 16.0);
            steps = ((growth * f64::from(steps)).ceil() as u32).min(MOST_STEPS);
        }
    }
    Ok(times.into_iter().min().map(|least| least.as_secs_f64() / f64::from(steps)))
}
