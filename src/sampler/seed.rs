//! Starting each superchain from one chain of the search.

use rand::seq::SliceRandom;

use super::budget::SUPERCHAINS;
use super::chains::Chains;
use super::fit::Fit;
use crate::diagnostics::Layout;
use crate::error::Result;

/// The seeds that are chosen for being far from the others, so that a small mode is not left out by chance.
const OUTLYING: usize = 3;

/// Replaces the chains by `count` chains in superchains: the best of the `alive`, the outlying, and others at random.
pub async fn seed(fit: &mut Fit<'_>, chains: &mut Chains, alive: &[usize], count: usize) -> Result<Layout> {
    let mut order = alive.to_vec();
    order.shuffle(&mut fit.random);
    let mut points = chains.positions.select_columns(&order);
    chains.metric.whiten(&mut points);

    let mut merits: Vec<f64> = order.iter().map(|&chain| chains.log_densities[chain]).collect();
    for chosen in 0..order.len().min(1 + OUTLYING) {
        let best = (chosen..order.len()).max_by(|&a, &b| merits[a].total_cmp(&merits[b])).unwrap_or(chosen);
        order.swap(chosen, best);
        points.swap_columns(chosen, best);
        // From here on a chain's merit is its distance from the nearest seed.
        for (other, merit) in merits.iter_mut().enumerate().skip(chosen + 1) {
            let distance = |seed| points.column(other).metric_distance(&points.column(seed));
            *merit = (0..=chosen).map(distance).fold(f64::INFINITY, f64::min);
        }
    }

    let layout = Layout { chains: count, iterations: 0, superchains: SUPERCHAINS };
    let sources: Vec<usize> = (0..count).map(|chain| order[layout.superchain_of(chain) % order.len()]).collect();
    chains.rearrange(fit, &sources).await?;
    Ok(layout)
}
