//! The host driver: one for both devices. The device integrates, and everything else is decided here, in `f64`.
//!
//! The default sampler, `ensemble`, runs these phases and tries harder if the last one fails:
//!
//! 1. `start` finds finite starting points, and `search` lets each chain find the posterior's mass by itself.
//! 2. `seed` copies sixteen of the chains into superchains.
//! 3. `adapt` tunes one metric (`geometry`), step size and trajectory length (`tuning`) for all of them.
//! 4. `collect` keeps `draws` until `stopping` says that they are enough, and `judge` and `verdict` say whether to
//!    believe them.
//!
//! Between phases, `audit` checks a GPU's arithmetic against the CPU's. No decision looks at a clock or at the number
//! of cores, so a seed repeats exactly on one device.

mod adapt;
mod audit;
mod auto;
mod budget;
mod chains;
mod collect;
mod crowd;
mod density;
mod device;
mod draws;
mod ensemble;
mod fit;
mod geometry;
mod hmc;
mod judge;
mod nuts;
mod options;
mod rate;
mod replace;
mod run;
mod search;
mod seed;
mod settling;
mod start;
mod stopping;
mod tuning;
mod twin;
mod verdict;
mod warmup;

pub use self::auto::Choice;
pub use self::budget::check_room;
pub use self::crowd::{Crowding, choose_for_sweep, sample_as};
pub use self::density::density;
use self::device::Hardware;
use self::fit::Fit;
pub use self::options::{Cancel, DEFAULT_ESS, Device, Options, Sampler};
pub use self::rate::step_seconds;
pub use self::run::{Densities, DeviceKind, DeviceUsed, Effort, Progress, Run, Transition, Work};
pub use self::twin::{MakeTwin, Twin};
pub use self::warmup::Warmup;
use crate::error::Result;
use crate::ir::Model;

/// Fits a model. A fit that ran but cannot be trusted is a [`Run`] with problems, not an error.
pub async fn sample(model: &Model, options: &Options, progress: &mut dyn FnMut(Progress<'_>)) -> Result<Run> {
    sample_with(model, &|| None, options, progress).await
}

/// The same for a model that may have a non-centred form to fall back on.
pub async fn sample_with(
    model: &Model,
    twin: MakeTwin<'_>,
    options: &Options,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Run> {
    let mut fit = Fit::new(model, options, progress)?;
    fit.twin = Some(twin);
    fit.run(Hardware::choose(model, options).await?).await
}
