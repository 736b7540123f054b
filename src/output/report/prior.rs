//! A short fit of the prior, to draw behind the posterior and to simulate data from.

use super::sample::Sample;
use super::series::Series;
use crate::ir::Origin;
use crate::{Device, Fit, Options, Selection};

/// Its length is fixed, so that a prior that is hard to sample costs a report little. A large model's is shorter.
const LARGE: usize = 1000;
const CHAINS: usize = 64;
/// Enough for a curve in the background.
const ESS: usize = 100;

/// The fit, or why there is none.
pub fn fit_prior(fit: &Fit) -> Result<Fit, String> {
    let (warmup, draws) = if fit.dimension() > LARGE { (60, 16) } else { (200, 64) };
    let (warmup, draws, chains, ess) = (Some(warmup), Some(draws), Some(CHAINS), Some(ESS));
    let options =
        Options { device: Device::Cpu, seed: fit.run().seed, chains, warmup, draws, ess, ..Options::default() };
    let prior =
        fit.model().and_then(|model| model.prior()?.sample(&options)).map_err(|error| error.message().to_owned())?;
    match prior.problems().first() {
        None => Ok(prior),
        Some(_) => Err("a short fit of the prior did not pass its checks. `manychain prior` tries harder".to_owned()),
    }
}

/// Gives each series its prior draws. If what is derived from those fails, only the parameters get theirs.
pub fn add_priors(prior: &Fit, series: &mut [Series]) {
    let mut add = |wanted: fn(&Series) -> bool| {
        let series: Vec<&mut Series> = series.iter_mut().filter(|it| it.position.is_some() && wanted(it)).collect();
        let positions = series.iter().filter_map(|series| series.position).map(|position| position..position + 1);
        let values = prior.posterior().values(&Selection::of(positions)).ok()?;
        for (series, draws) in series.into_iter().zip(values.column_iter()) {
            series.prior = Some(Sample::new(draws.iter().copied()));
        }
        Some(())
    };
    add(|_| true).or_else(|| add(|series| series.origin == Origin::Parameter));
}
