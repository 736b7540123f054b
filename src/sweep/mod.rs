//! Fits one program under many settings of its data and its priors, each with its own tuning and verdict.
//!
//! ```
//! use manychain::sweep::{Plan, Settings};
//! use manychain::{Data, Options, Program};
//!
//! let program = Program::new("parameters { real mu; } model { mu ~ normal(0, 1); 2 ~ normal(mu, 1); }")?;
//! let plan = Plan {
//!     settings: Settings::new().vary("s", [0.1, 10.0, 100.0])?,
//!     priors: vec!["mu ~ normal(0, s)".into()],
//!     ..Plan::default()
//! };
//! let sweep = program.sweep(&Data::new(), &plan, &Options::default())?;
//! assert!(sweep.converged());
//! assert!((sweep.settings[2].summary("mu").unwrap().mean.unwrap() - 2.0).abs() < 0.1);
//! assert_eq!(sweep.ranking()[0].stable, [manychain::sweep::Stable::Between(10.0, 100.0)]);
//! # Ok::<(), manychain::Error>(())
//! ```

// A `plan` of `settings` goes to the `engine`, which checks it against each `family` of priors and chooses a device.
// A `pass` then fits the settings in groups that share a compiled model, on its `workers`. The `result` has a
// `ranking`, and a `saved` form that a `folder` keeps.
mod digest;
mod engine;
mod family;
#[cfg(feature = "store")]
mod folder;
mod pass;
mod plan;
mod ranking;
mod result;
mod saved;
mod settings;
mod subset;
mod target;
mod workers;

use self::engine::Engine;
pub(crate) use self::engine::SHORT;
#[cfg(feature = "store")]
pub use self::folder::Folder;
pub use self::plan::{Init, Plan, Shard};
pub use self::ranking::{Movement, Stable, TOLERANCE};
pub use self::result::{Course, Quantity, Setting, Sweep};
pub use self::settings::{MOST_SETTINGS, Settings};
use self::workers::Threads;
use crate::api::{Program, Result};
use crate::data::Data;
use crate::sampler::Options;

/// What a running sweep tells its caller.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// How many of the settings that were asked for are finished. It may be told again with no change.
    Settings { finished: usize, asked: usize },
    /// Something that the user should know.
    Notice(&'a str),
}

impl Program {
    /// Fits each of a plan's settings. One that is invalid or cannot be trusted is no error: ask [`Sweep::converged`].
    ///
    /// If it is cancelled, it gives the settings that were finished.
    pub fn sweep(&self, data: &Data, plan: &Plan, options: &Options) -> Result<Sweep> {
        self.sweep_watched(data, plan, options, |_| {})
    }

    /// The same, and tells `watch` how it goes.
    pub fn sweep_watched(
        &self,
        data: &Data,
        plan: &Plan,
        options: &Options,
        watch: impl FnMut(Progress<'_>),
    ) -> Result<Sweep> {
        pollster::block_on(self.sweep_on(Threads::Own, data, plan, options, watch))
    }

    /// The same for a caller that can neither block nor start threads. `watch` is called in every iteration.
    pub async fn sweep_async(
        &self,
        data: &Data,
        plan: &Plan,
        options: &Options,
        watch: impl FnMut(Progress<'_>),
    ) -> Result<Sweep> {
        self.sweep_on(Threads::Callers, data, plan, options, watch).await
    }

    async fn sweep_on(
        &self,
        threads: Threads,
        data: &Data,
        plan: &Plan,
        options: &Options,
        mut watch: impl FnMut(Progress<'_>),
    ) -> Result<Sweep> {
        let engine = Engine::new(self, data, plan, options)?;
        engine.finish(engine.begin(), threads, &mut watch, &mut |_| Ok(())).await
    }
}
