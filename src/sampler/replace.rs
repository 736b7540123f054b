//! Replacing chains that would hold warm-up back: the stuck, the left behind, and those in modes of no weight.
//!
//! A chain is replaced from its own superchain if it can be, or nested R-hat could not tell that superchains disagree.
//! When a whole superchain has to start again from another, the user is told.

use rand::seq::IndexedRandom;

use super::chains::{Chains, percentile};
use super::fit::Fit;
use super::geometry::Cloud;
use crate::diagnostics::Layout;
use crate::error::Result;

/// A mode is given up if the logarithm of its mass is certainly this far below another's.
const NEGLIGIBLE: f64 = 10.0;
/// The points that it takes to bound a superchain's mass.
const FEWEST_POINTS: usize = 8;

/// The log density below which a chain is *low*: it has been left behind.
pub fn floor(fit: &Fit<'_>, chains: &Chains, layout: Layout) -> f64 {
    let median = |superchain| percentile(layout.members(superchain).map(|chain| chains.log_densities[chain]), 0.5);
    (0..layout.superchains).map(median).fold(f64::NEG_INFINITY, f64::max) - fit.gap()
}

/// The `streaks` are each chain's rejections in a row.
pub async fn replace_stuck(
    fit: &mut Fit<'_>,
    chains: &mut Chains,
    layout: Layout,
    streaks: &mut [u32],
    limit: u32,
) -> Result<()> {
    let sources = siblings(fit, layout, |chain| streaks[chain] < limit);
    for (chain, _) in sources.iter().enumerate().filter(|&(chain, &source)| chain != source) {
        streaks[chain] = 0;
    }
    copy(fit, chains, &sources).await
}

/// A superchain that is low throughout is replaced only `across` superchains.
pub async fn replace_low(fit: &mut Fit<'_>, chains: &mut Chains, layout: Layout, across: bool) -> Result<()> {
    let floor = floor(fit, chains, layout);
    let healthy = |chain: usize| chains.log_densities[chain] >= floor;
    let mut sources = siblings(fit, layout, healthy);
    if across {
        restart(fit, layout, &mut sources, healthy);
    }
    copy(fit, chains, &sources).await
}

/// Restarts the superchains whose region holds next to none of the posterior, and tells whether there were any.
///
/// The logarithm of a region's mass is its mean log density plus its entropy. So this keeps a low mode if it is wide.
pub async fn replace_negligible(fit: &mut Fit<'_>, chains: &mut Chains, layout: Layout, cloud: &Cloud) -> Result<bool> {
    let bounds = |superchain| {
        let sample = cloud.select(|chain, _| layout.superchain_of(chain) == superchain);
        (sample.count() >= FEWEST_POINTS).then(|| sample.log_mass(&chains.metric))
    };
    let bounds: Vec<Option<[f64; 2]>> = (0..layout.superchains).map(bounds).collect();
    let certain = bounds.iter().flatten().map(|&[least, _]| least).filter(|least| least.is_finite());
    let bar = certain.fold(f64::NEG_INFINITY, f64::max) - NEGLIGIBLE - (fit.model.dimension as f64).sqrt();
    let negligible = |chain| bounds[layout.superchain_of(chain)].is_some_and(|[_, most]| most < bar);
    let mut sources: Vec<usize> = (0..layout.chains).collect();
    restart(fit, layout, &mut sources, |chain| !negligible(chain));
    copy(fit, chains, &sources).await?;
    Ok((0..layout.chains).any(negligible))
}

/// For each chain, itself if it is healthy, or else a healthy member of its superchain if there is one.
fn siblings(fit: &mut Fit<'_>, layout: Layout, healthy: impl Fn(usize) -> bool) -> Vec<usize> {
    let mut sources: Vec<usize> = (0..layout.chains).collect();
    for superchain in 0..layout.superchains {
        let (fine, ailing): (Vec<usize>, Vec<usize>) = layout.members(superchain).partition(|&chain| healthy(chain));
        for chain in ailing {
            sources[chain] = fine.choose(&mut fit.random).copied().unwrap_or(chain);
        }
    }
    sources
}

/// Gives each superchain that has no healthy chain one source, from any other.
fn restart(fit: &mut Fit<'_>, layout: Layout, sources: &mut [usize], healthy: impl Fn(usize) -> bool) {
    let fine: Vec<usize> = (0..layout.chains).filter(|&chain| healthy(chain)).collect();
    for members in (0..layout.superchains).map(|superchain| layout.members(superchain)) {
        if !members.clone().any(&healthy)
            && let Some(&source) = fine.choose(&mut fit.random)
        {
            sources[members].fill(source);
            fit.notice(
                "Some chains were in a region of negligible probability, and were restarted during warm-up.".into(),
            );
        }
    }
}

async fn copy(fit: &mut Fit<'_>, chains: &mut Chains, sources: &[usize]) -> Result<()> {
    if sources.iter().enumerate().any(|(chain, &source)| chain != source) {
        chains.rearrange(fit, sources).await?;
    }
    Ok(())
}
