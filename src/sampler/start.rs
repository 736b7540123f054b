//! Starting points with a finite log density, or the reason that there are none.

use nalgebra::DMatrix;
use rand::RngExt;

use super::audit::climb;
use super::chains::Chains;
use super::fit::{Fit, Stop};
use super::judge::coordinate_name;
use crate::backend::Precision;
use crate::backend::cpu::Evaluator;
use crate::diagnostics::Problem;
use crate::error::{Error, ErrorKind};
use crate::ir::Model;
use crate::passes;

/// Stan's: starts are uniform within this of zero.
const RADIUS: f64 = 2.0;
const ROUNDS: usize = 100;
/// After this many rounds, chains that still have no start copy one that has.
const PATIENT_ROUNDS: usize = 20;

/// Places `count` chains at the user's initial values, filled out at random.
pub async fn start(fit: &mut Fit<'_>, chains: &mut Chains, count: usize) -> Result<(), Stop> {
    for (centre, given) in chains.metric.centre.iter_mut().zip(&fit.options.init) {
        *centre = given.unwrap_or(0.0);
    }
    loop {
        let finite = draw_starts(fit, chains, count).await?;
        if finite.len() == count {
            return Ok(());
        }
        if !finite.is_empty() {
            let sources: Vec<usize> = finite.into_iter().cycle().take(count).collect();
            return Ok(chains.rearrange(fit, &sources).await?);
        }
        if let Some(error) = fault(fit.model, chains.positions.column(0).as_slice()) {
            return Err(no_start(fit, error).into());
        }
        let shortfall = "its log density is not finite at any starting point";
        if !climb(fit, chains, Precision::WideEnergy, shortfall).await? {
            return Err(Stop::Hopeless(Problem::precision(shortfall)));
        }
    }
}

/// Gives the chains whose start is finite.
async fn draw_starts(fit: &mut Fit<'_>, chains: &mut Chains, count: usize) -> Result<Vec<usize>, Stop> {
    chains.positions = DMatrix::zeros(fit.model.dimension, count);
    chains.log_densities = vec![f64::NEG_INFINITY; count];
    let mut finite = Vec::new();
    for round in 0..if all_given(fit) { 1 } else { ROUNDS } {
        fit.check_cancel()?;
        // Nearer to zero, fewer things overflow.
        let radius = if round < PATIENT_ROUNDS { RADIUS } else { RADIUS / f64::from(1 << (round % 8)) };
        for (mut position, log_density) in chains.positions.column_iter_mut().zip(&chains.log_densities) {
            for (coordinate, value) in position.iter_mut().enumerate().filter(|_| !log_density.is_finite()) {
                let given = fit.options.init.get(coordinate).copied().flatten();
                *value = given.unwrap_or_else(|| fit.random.random_range(-radius..radius));
            }
        }
        chains.place(fit).await?;
        finite = (0..count).filter(|&chain| chains.log_densities[chain].is_finite()).collect();
        if finite.len() == count || (round + 1 >= PATIENT_ROUNDS && !finite.is_empty()) {
            break;
        }
    }
    Ok(finite)
}

fn all_given(fit: &Fit<'_>) -> bool {
    !fit.options.init.is_empty() && fit.options.init.iter().all(Option::is_some)
}

/// What is wrong at a position, in `f64`.
fn fault(model: &Model, position: &[f64]) -> Option<Error> {
    let mut gradient = vec![0.0; model.dimension];
    let log_density = match Evaluator::new(&model.value_and_gradient).evaluate(position, &mut gradient) {
        Ok(log_density) => log_density,
        Err(failure) => return Some(failure.into()),
    };
    if !log_density.is_finite() {
        let blamed = Evaluator::new(&passes::blaming(model.terms.clone())).evaluate(position, &mut []).err();
        let whole = || Error::new(ErrorKind::Program, format!("the log density is {log_density}"));
        return Some(blamed.map_or_else(whole, Error::from));
    }
    gradient.iter().position(|slope| !slope.is_finite()).map(|coordinate| {
        let (variable, name) = coordinate_name(model, coordinate);
        Error::program(variable.span, format!("the gradient with respect to {name} is {}", gradient[coordinate]))
    })
}

fn no_start(fit: &Fit<'_>, mut error: Error) -> Error {
    if all_given(fit) {
        error.message = format!("the initial values are not a valid start: {}", error.message);
        return error;
    }
    error.message = format!("no starting point has a finite log density and gradient: {}", error.message);
    error
        .note(format!("that is one of {ROUNDS} random tries for each chain, and all of them failed"))
        .note("declare the bounds that the model needs on its parameters, or give starting values with --init")
}
