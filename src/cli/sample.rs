//! `manychain sample`: fits a model, and prints a summary with a verdict.

use clap::Args;

use super::inputs::Inputs;
use super::report::Pictures;
use super::saved::{Saved, save};
use super::summary::{Asked, present};
use super::terminal::{Status, cancel_on_interrupt, echo};
use super::tuning::Tuning;
use super::{Exit, Format};
use crate::{Fit, Model, Result};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Sample {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Sampling (chosen automatically if left out)")]
    tuning: Tuning,
    #[command(flatten)]
    asked: Asked,
    #[command(flatten)]
    saved: Saved,
    #[command(flatten)]
    pictures: Pictures,
}

pub fn run(arguments: &Sample, format: Format) -> Result<Exit> {
    let mut options = arguments.tuning.options(&arguments.inputs)?;
    let destination = arguments.saved.claim()?;
    let program = arguments.inputs.read()?;
    let seed = options.seed;
    let model = options.opening_gpu(arguments.inputs.is_large(), || arguments.inputs.compile(&program, seed))?;
    let named = arguments.asked.check(&model)?;
    options.init = arguments.tuning.start(&model)?;
    arguments.pictures.check(&model)?;
    let seeded = |error: crate::Error| error.note(format!("the seed was {}", options.seed));

    cancel_on_interrupt(&options.cancel);
    let status = Status::new("Starting");
    let fit = model.sample_watched(&options, |progress| status.update(progress)).map_err(seeded)?;
    drop(status);
    // From here on Ctrl-C ends the process.
    options.cancel.cancel();

    // A fit that cannot be saved is still shown.
    let saved = destination.map_or(Ok(()), |destination| save(&destination, &fit, named.as_ref()));
    echo_model_block(&model, &fit)?;
    let exit = present(&fit, &arguments.asked, &arguments.pictures, format);
    saved.and(exit).map_err(seeded)
}

/// The chains run the model block in silence, so what it prints is shown for one draw.
fn echo_model_block(model: &Model, fit: &Fit) -> Result<()> {
    if let Some(draw) = fit.run().draws.column_iter().next().filter(|_| model.prints()) {
        echo(&model.trace(draw.as_slice())?.printed);
    }
    Ok(())
}
