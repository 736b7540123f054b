//! `manychain bench`: one model on the CPU and on the GPU, side by side.

use clap::Args;

use super::inputs::Inputs;
use super::terminal::{Status, cancel_on_interrupt, show};
use super::{Exit, Format};
use crate::{BenchOptions, Options, Result};

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Bench {
    #[command(flatten)]
    inputs: Inputs,
    /// The effective draws that each timed fit aims for [default: 4000]
    #[arg(long, value_name = "N")]
    ess: Option<usize>,
    /// The numbers of chains at which gradients are timed
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_values_t = BenchOptions::default().chains)]
    chains: Vec<usize>,
    /// Stop each device's fit after this long
    #[arg(long, default_value_t = BenchOptions::default().seconds)]
    seconds: f64,
}

pub fn run(arguments: &Bench, format: Format) -> Result<Exit> {
    let Bench { inputs, ess, chains, seconds } = arguments;
    let fit = Options { seed: inputs.seed.unwrap_or_default(), ess: *ess, ..inputs.options() };
    let options = BenchOptions { fit, chains: chains.clone(), seconds: *seconds };
    options.validate()?;
    let program = inputs.read()?;
    let data = Inputs::bound(&program, &inputs.data()?)?;
    cancel_on_interrupt(&options.fit.cancel);
    let status = Status::new("Compiling");
    let bench = program.bench(&data, &options, |activity| status.spin(activity.to_owned()))?;
    drop(status);
    show(&bench, format)?;
    let is_trusted = bench.gpu.iter().chain([&bench.cpu]).all(|device| device.fit.problems.is_empty())
        && !bench.disagreement.is_some_and(|found| found.is_serious());
    Ok(if is_trusted { Exit::Done } else { Exit::Untrusted })
}
