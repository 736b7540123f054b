//! `manychain density`: the log density and its gradient at given points.

use std::path::PathBuf;

use clap::Args;

use super::inputs::Inputs;
use super::terminal::{echo, say, show};
use super::{Exit, Format, judged};
use crate::{Result, data};

#[derive(Args)]
pub struct Density {
    #[command(flatten)]
    inputs: Inputs,
    /// A JSON list of points, each a list of unconstrained coordinates in Stan's order
    #[arg(long, value_name = "POINTS.json")]
    at: PathBuf,
}

pub fn run(arguments: &Density, format: Format) -> Result<Exit> {
    const EXPLAINED_POINTS: usize = 20;
    let Density { inputs, at } = arguments;
    let program = inputs.read()?;
    let model = inputs.compile(&program, inputs.seed.unwrap_or_default())?;
    let points = data::read_points(at, model.dimension())?;
    let densities = pollster::block_on(model.density_async(&points, &inputs.options()))?;
    let rejected = |point: &usize| !densities.log_densities[*point].is_finite();
    for point in (0..points.ncols()).filter(|point| model.prints() || rejected(point)).take(EXPLAINED_POINTS) {
        let trace = model.trace(points.column(point).as_slice())?;
        echo(&trace.printed);
        if rejected(&point) {
            let unchecked = "the log density or its gradient is not finite".to_owned();
            let reason = trace.rejection.map_or(unchecked, |error| error.to_string().replacen("error: ", "", 1));
            say(&format!("point {} is rejected: {reason}", point + 1));
        }
    }
    show(&densities, format)?;
    densities.problems.iter().for_each(|problem| say(&problem.to_string()));
    Ok(judged(&densities.problems))
}
