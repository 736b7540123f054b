//! Plain HMC: the user's step size and number of steps, a unit metric, and no adaptation.

use super::audit::{Audit, audit_all};
use super::chains::Chains;
use super::collect::{Kept, collect};
use super::fit::{Fit, Outcome, Stop};
use super::start::start;
use super::stopping::{Limits, Stopping};
use super::{Sampler, budget};
use crate::diagnostics::{Layout, Problem};

/// Stan's.
const WARMUP: usize = 1000;

pub async fn run(fit: &mut Fit<'_>, chains: &mut Chains, step_size: f64, steps: u32) -> Result<Outcome, Stop> {
    let count = budget::chains(fit.options, fit.model.dimension, fit.step_work, chains.hardware.gpu_kind());
    let superchains = if count >= budget::FEWEST_WARMUP_CHAINS { budget::SUPERCHAINS } else { count };
    let kept = Kept::of(Layout { chains: count, iterations: 0, superchains }, count);
    start(fit, chains, superchains).await?;
    let sources: Vec<usize> = (0..count).map(|chain| kept.layout.superchain_of(chain)).collect();
    chains.rearrange(fit, &sources).await?;

    loop {
        for _ in 0..fit.options.warmup.unwrap_or(WARMUP) {
            chains.iterate(fit, step_size, steps).await?;
            fit.report_warmup();
        }
        // A GPU resolves positions best near the centre. Moving it does not change the dynamics.
        chains.metric.centre = chains.positions.column_mean().as_slice().to_vec();
        chains.place(fit).await?;

        let gradients = budget::gradients(fit, count, chains.hardware.gpu_kind().is_none());
        let mut stopping = Stopping::new(fit, kept.layout, Limits { gradients, inefficiency: f64::INFINITY });
        let draws = collect(fit, chains, &kept, &mut stopping, false, || (step_size, steps)).await?;
        let mut outcome = stopping.conclude(fit, Sampler::Hmc { step_size, steps }, draws, &[])?;
        if fit.options.cancel.is_cancelled() {
            return Ok(outcome);
        }
        match audit_all(fit, chains, step_size, steps).await? {
            Audit::Passed => {}
            Audit::Climbed => continue,
            Audit::Failed(shortfall) => outcome.problems.insert(0, Problem::precision(&shortfall)),
        }
        return Ok(outcome);
    }
}
