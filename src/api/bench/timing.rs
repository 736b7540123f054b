//! The time that a fit takes, phase by phase.

use web_time::{Duration, Instant};

use super::Benchmark;
use crate::api::{Fit, Result};
use crate::diagnostics::Problem;
use crate::sampler::{Cancel, Effort, Options};

/// What one fit took, from a program and its data to draws that have been judged.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// From the program and its data to the model. It is the same on each device.
    pub compiling: Duration,
    /// Opening the device, and building its code.
    pub starting: Duration,
    pub warmup: Duration,
    pub sampling: Duration,
    /// It is zero if the fit was stopped before it had draws.
    pub chains: usize,
    /// Of all chains, in warm-up and sampling.
    pub gradients: u64,
    /// Whether time ran out before the fit ended.
    pub stopped: bool,
    /// Why a fit that ended cannot be trusted.
    pub problems: Vec<Problem>,
}

impl Timing {
    pub fn total(&self) -> Duration {
        self.compiling + self.starting + self.warmup + self.sampling
    }

    /// Whether the fit reached its effective draws, and passed its diagnostics.
    pub fn converged(&self) -> bool {
        !self.stopped && self.problems.is_empty()
    }
}

impl<W> Benchmark<'_, W> {
    /// Fits the model on a device that took `opening` to open, until the time runs out or the caller cancels.
    pub(super) async fn fit(&self, options: Options, opening: Duration) -> Result<(Fit, Timing)> {
        let (started, limit, caller) = (Instant::now(), self.options.limit(), &self.options.fit.cancel);
        let options = Options { cancel: Cancel::default(), ..options };
        let fit = self.model.sample_async(&options, |_| {
            if started.elapsed() > limit || caller.is_cancelled() {
                options.cancel.cancel();
            }
        });
        let fit = fit.await?;
        let (Effort { setup, warmup, sampling }, stopped) = (fit.run().effort, options.cancel.is_cancelled());
        let timing = Timing {
            compiling: self.compiling,
            starting: opening + setup,
            warmup: warmup.time,
            sampling: sampling.time,
            chains: if fit.run().layout.draws() == 0 { 0 } else { fit.run().layout.chains },
            gradients: warmup.gradients + sampling.gradients,
            stopped,
            problems: if stopped { Vec::new() } else { fit.problems().to_vec() },
        };
        Ok((fit, timing))
    }
}
