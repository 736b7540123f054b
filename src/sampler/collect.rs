//! Running HMC with its tuning frozen, and keeping the draws.

use web_time::Instant;

use super::Transition;
use super::chains::{Chains, Move};
use super::draws::Draws;
use super::fit::{Fit, Stop};
use super::stopping::Stopping;
use crate::diagnostics::Layout;
use crate::error::Result;

/// The iterations between looks at whether transitions are breaking down.
const GLANCE: usize = 24;

/// The chains whose draws are kept.
pub struct Kept {
    pub layout: Layout,
    /// In the order of the layout. It is absent if they all are.
    pub chains: Option<Vec<usize>>,
}

impl Kept {
    /// Takes one chain from each superchain before it takes a second from any.
    pub fn of(layout: Layout, count: usize) -> Self {
        if count >= layout.chains {
            return Self { layout, chains: None };
        }
        let mut chains: Vec<usize> = (0..layout.chains).collect();
        chains.sort_by_key(|&chain| chain - layout.members(layout.superchain_of(chain)).start);
        chains.truncate(count);
        Self { layout: Layout { chains: count, iterations: 0, superchains: count }, chains: Some(chains) }
    }
}

/// Samples until `stopping` is content or the fit is cancelled, or if `impatient` until transitions prove rough.
/// Each `trajectory` is a step size and a number of steps.
pub async fn collect(
    fit: &mut Fit<'_>,
    chains: &mut Chains,
    kept: &Kept,
    stopping: &mut Stopping<'_>,
    impatient: bool,
    mut trajectory: impl FnMut() -> (f64, u32),
) -> Result<Draws> {
    let started = Instant::now();
    let mut draws = Draws::new(fit, kept.layout);
    while draws.work.iterations < stopping.planned || stopping.extend(&draws)? {
        let (step_size, steps) = trajectory();
        match chains.iterate(fit, step_size, steps).await {
            Ok(moves) => record(&mut draws, chains, kept, &moves, step_size, steps),
            Err(Stop::Failed(error)) => return Err(error),
            Err(_) => break,
        }
        fit.report_sampling(draws.work.iterations, stopping.planned);
        if impatient && draws.work.iterations.is_multiple_of(GLANCE) && draws.tally.is_rough() {
            break;
        }
    }
    draws.work.time = started.elapsed();
    Ok(draws)
}

fn record(draws: &mut Draws, chains: &Chains, kept: &Kept, moves: &[Move], step_size: f64, steps: u32) {
    let transition = |chain: usize| Transition {
        log_density: chains.log_densities[chain],
        acceptance: moves[chain].acceptance(),
        step_size,
        steps,
        divergent: moves[chain].is_divergent(),
    };
    draws.work.gradients += moves.len() as u64 * u64::from(steps);
    draws.tally.count(moves);
    match &kept.chains {
        None => draws.push(chains.positions.as_slice(), (0..moves.len()).map(transition)),
        Some(some) => {
            draws.push(chains.positions.select_columns(some).as_slice(), some.iter().copied().map(transition))
        }
    }
}
