//! The fits of a sweep: the device that suits them all, and how they share a GPU.

use super::auto::{self, Choice};
use super::device::Hardware;
use super::fit::{Fit, step_work};
use super::{Options, Progress, Run, budget};
use crate::backend::gpu::{AdapterKind, Member};
use crate::error::Result;
use crate::ir::Model;

/// Fits a model with its chains in a crowd. The fit never leaves it, so a failure of the device is an error.
pub async fn sample_as(
    member: Member,
    model: &Model,
    options: &Options,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Run> {
    Fit::new(model, options, progress)?.run(Hardware::as_member(member, options.cancel.clone())).await
}

/// Chooses as for one fit with the chains and the draws of all the settings that are `sharing` a compiled model.
pub async fn choose_for_sweep(model: &Model, options: &Options, sharing: usize) -> Result<Choice> {
    let chains = budget::chains(options, model.dimension, step_work(model), None);
    let [ess, chains] = [options.required_ess(), chains].map(|each| Some(each.saturating_mul(sharing)));
    auto::choice(model, &Options { ess, chains, ..options.clone() }).await
}

/// How a sweep fills a GPU.
pub struct Crowding {
    /// Those of each fit.
    pub chains: usize,
    /// How many fits fill the device.
    pub fits: usize,
    /// The chains of a typical round. While it runs, the other fits are at work on the host.
    pub round: usize,
}

impl Crowding {
    /// Where many fits are `sharing` the dispatches, each takes only as many chains as on the CPU. That spares the
    /// host, which judges and summarises every draw.
    pub fn of(model: &Model, options: &Options, sharing: usize, kind: AdapterKind) -> Self {
        let [fewest, alone] =
            [None, Some(kind)].map(|it| budget::chains(options, model.dimension, step_work(model), it));
        let chains = options.chains.unwrap_or((alone / sharing).next_power_of_two().max(fewest.min(alone)));
        let filling = if kind == AdapterKind::Software { 1 << 10 } else { 1 << 14 };
        let fits = (filling / chains).max(1);
        Self { chains, fits, round: chains * fits.min(sharing).div_ceil(2) }
    }
}
