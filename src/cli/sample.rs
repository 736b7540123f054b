//! `manychain sample`: fits a model, and prints a summary with a verdict.

use clap::Args;

use super::inputs::Inputs;
use super::shown::Shown;
use super::terminal::{Status, cancel_on_interrupt, echo, say, show};
use super::tuning::Tuning;
use super::{Exit, Format, judged};
use crate::output::{FitReport, abridged};
use crate::{Fit, Model, Result};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Sample {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten, next_help_heading = "Sampling (chosen automatically if left out)")]
    tuning: Tuning,
    #[command(flatten)]
    shown: Shown,
}

pub fn run(arguments: &Sample, format: Format) -> Result<Exit> {
    let mut options = arguments.tuning.options(&arguments.inputs)?;
    let program = arguments.inputs.read()?;
    let seed = options.seed;
    let model = options.opening_gpu(arguments.inputs.is_large(), || arguments.inputs.compile(&program, seed))?;
    let names = arguments.shown.variables();
    let named = if names.is_empty() { None } else { Some(model.select(&names)?) };
    options.init = arguments.tuning.start(&model)?;
    let seeded = |error: crate::Error| error.note(format!("the seed was {}", options.seed));

    cancel_on_interrupt(&options.cancel);
    let status = Status::new("Starting");
    let fit = model.sample_watched(&options, |progress| status.update(progress)).map_err(seeded)?;
    drop(status);
    // From here on there is nothing to keep, so Ctrl-C ends the process.
    options.cancel.cancel();

    let is_abridged = named.is_none() && format == Format::Table;
    let selection = named.unwrap_or_else(|| if is_abridged { abridged(&model, &fit) } else { model.select_all() });
    let status =
        Status::new(if names.is_empty() { "Summarising (--variables makes this quicker)" } else { "Summarising" });
    let summaries = fit.summarise(&selection, &arguments.shown.probabilities()).map_err(seeded)?;
    drop(status);
    echo_model_block(&model, &fit)?;
    echo(&summaries.printed);

    let report = FitReport { fit: &fit, summaries: &summaries, abridged: is_abridged };
    show(&report, format)?;
    if format == Format::Csv || (format == Format::Json && !fit.converged()) {
        say(&report.account());
    }
    Ok(judged(fit.problems()))
}

/// The chains run the model block in silence, so what it prints is shown for one draw.
fn echo_model_block(model: &Model, fit: &Fit) -> Result<()> {
    if let Some(draw) = fit.run().draws.column_iter().next().filter(|_| model.prints()) {
        echo(&model.trace(draw.as_slice())?.printed);
    }
    Ok(())
}
