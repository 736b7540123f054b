//! `manychain check`: checks a program and, with data, compiles it.

use std::io::Write;

use clap::Args;

use super::inputs::{DeviceName, Inputs};
use super::priors::Replaced;
use super::terminal::{show, write_out};
use super::{Exit, Format};
use crate::output::CheckReport;
use crate::{Model, Result};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,
    /// Print the compiled intermediate representation
    #[arg(long, help_heading = "Output")]
    ir: bool,
    /// Print the GPU's shader
    #[arg(long, help_heading = "Output")]
    wgsl: bool,
    /// List the statements that add to the log density, each as prior, likelihood or Jacobian
    #[arg(long, conflicts_with_all = ["ir", "wgsl"], help_heading = "Output")]
    terms: bool,
    #[command(flatten)]
    priors: Replaced,
}

pub fn run(arguments: &Check, format: Format) -> Result<Exit> {
    let Check { inputs, ir, wgsl, terms, priors } = arguments;
    let program = priors.read(inputs, false)?;
    let for_gpu = *wgsl || inputs.device == DeviceName::Gpu;
    let compiles = *ir || for_gpu || !inputs.data.is_empty() || !inputs.set.is_empty() || !inputs.bind.is_empty();
    let model = compiles.then(|| inputs.compile(&program, inputs.seed.unwrap_or_default())).transpose()?;
    let form = if inputs.portable { Model::portable_wgsl } else { Model::wgsl };
    let shader = model.as_ref().filter(|_| for_gpu).map(form).transpose()?;
    let listings = [model.as_ref().filter(|_| *ir).map(Model::ir), shader.filter(|_| *wgsl)];
    if *ir || *wgsl {
        write_out(|out| listings.iter().flatten().try_for_each(|listing| writeln!(out, "{}", listing.trim_end())))?;
    } else if *terms {
        show(&program.statements()?, format)?;
    } else {
        show(&CheckReport { path: &inputs.program, model: model.as_ref() }, format)?;
    }
    Ok(Exit::Done)
}
