//! A short fit of the prior, to draw behind the posterior and to simulate data from.

use web_time::{Duration, Instant};

use super::sample::Sample;
use super::series::Series;
use crate::ir::Origin;
use crate::{Device, Fit, Options, Progress, Selection};

/// A model with more coordinates than this keeps fewer draws.
const LARGE: usize = 1000;
const CHAINS: usize = 64;
/// Enough for a curve in the background.
const ESS: usize = 100;
/// A prior can be far slower than its posterior, as when it makes an ODE stiff. It may take as long, or this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// The fit, or why there is none.
pub fn fit_prior(fit: &Fit) -> Result<Fit, String> {
    let (run, draws) = (fit.run(), Some(if fit.dimension() > LARGE { 16 } else { 64 }));
    let options = Options {
        device: Device::Cpu,
        seed: run.seed,
        chains: Some(CHAINS),
        draws,
        ess: Some(ESS),
        ..Options::default()
    };
    let patience = PATIENCE.max(run.effort.warmup.time + run.effort.sampling.time);
    let sample = || {
        let (model, started) = (fit.model()?.prior()?, Instant::now());
        model.sample_watched(&options, |_: Progress<'_>| {
            if started.elapsed() > patience {
                options.cancel.cancel();
            }
        })
    };
    let prior = sample().map_err(|error| error.message().to_owned())?;
    let failure = if options.cancel.is_cancelled() { "took too long" } else { "did not pass its checks" };
    if prior.converged() {
        Ok(prior)
    } else {
        Err(format!("a short fit of the prior {failure}. `manychain prior` tries harder"))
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
