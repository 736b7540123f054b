//! `manychain sample` and `manychain prior`: fit a model or its prior, and print a summary with a verdict.

use clap::Args;

use super::inputs::Inputs;
use super::priors::{Extras, Replaced};
use super::report::Pictures;
use super::saved::{Saved, save};
use super::summary::{Asked, present};
use super::terminal::{Status, cancel_on_interrupt, echo};
use super::tuning::Tuning;
use super::{Exit, Format};
use crate::Result;

#[derive(Args)]
pub struct Sample {
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    extras: Extras,
}

#[derive(Args)]
pub struct Prior {
    #[command(flatten)]
    fitting: Fitting,
    /// Save the prior predictive draws with --output, however many numbers they are
    #[arg(long, help_heading = "Output")]
    replicates: bool,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
struct Fitting {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Sampling (chosen automatically if left out)")]
    tuning: Tuning,
    #[command(flatten)]
    priors: Replaced,
    #[command(flatten)]
    asked: Asked,
    #[command(flatten)]
    saved: Saved,
    #[command(flatten)]
    pictures: Pictures,
}

pub fn run(arguments: &Sample, format: Format) -> Result<Exit> {
    fit(&arguments.fitting, &arguments.extras, false, format)
}

pub fn run_prior(arguments: &Prior, format: Format) -> Result<Exit> {
    fit(&arguments.fitting, &Extras::replicates(arguments.replicates), true, format)
}

fn fit(arguments: &Fitting, extras: &Extras, without_likelihood: bool, format: Format) -> Result<Exit> {
    let mut options = arguments.tuning.options(&arguments.inputs)?;
    let destination = arguments.saved.claim()?;
    let program = arguments.priors.read(&arguments.inputs, without_likelihood)?;
    let seed = options.seed;
    let model = options.opening_gpu(arguments.inputs.is_large(), || arguments.inputs.compile(&program, seed))?;
    let named = arguments.asked.check(&model)?;
    extras.check(&model)?;
    options.init = arguments.tuning.start(&model)?;
    arguments.pictures.check(&model)?;
    let seeded = |error: crate::Error| error.note(format!("the seed was {}", options.seed));

    cancel_on_interrupt(&options.cancel);
    let status = Status::new("Starting");
    let mut fit = model.sample_watched(&options, |progress| status.update(progress)).map_err(seeded)?;
    drop(status);
    // From here on Ctrl-C ends the process.
    options.cancel.cancel();

    // A fit that cannot be added to is still saved, and one that cannot be saved is still shown.
    let added = extras.add_to(&mut fit, named.as_ref());
    let saved = destination.map_or(Ok(()), |destination| save(&destination, &fit, named.as_ref()));
    echo(&model.printed_at_a_draw(&fit)?);
    let exit = present(&fit, &arguments.asked, &arguments.pictures, format);
    saved.and(added).and(exit).map_err(seeded)
}
