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

/// Chooses as for one fit with the chains and the draws of all the settings that share one of the `models`.
pub async fn choose_for_sweep(model: &Model, options: &Options, settings: usize, models: usize) -> Result<Choice> {
    let (sharing, chains) =
        (settings.div_ceil(models), budget::chains(options, model.dimension, step_work(model), None));
    let [ess, chains] = [options.required_ess(), chains].map(|each| Some(each.saturating_mul(sharing)));
    auto::choice(model, &Options { ess, chains, ..options.clone() }).await
}

/// The chains of each of a sweep's settings on a GPU, and of all the settings that run at once.
///
/// Many settings fill a card between them, so each takes only as many chains as on the CPU. That spares the host,
/// which judges and summarises every draw.
pub fn sweep_chains(model: &Model, options: &Options, settings: usize, kind: AdapterKind) -> [usize; 2] {
    let [fewest, alone] = [None, Some(kind)].map(|gpu| budget::chains(options, model.dimension, step_work(model), gpu));
    let each = options.chains.unwrap_or((alone / settings).next_power_of_two().max(fewest.min(alone)));
    let filling = if kind == AdapterKind::Software { 1 << 10 } else { 1 << 14 };
    [each, each * (filling / each).clamp(1, settings)]
}
