//! Sampling a hierarchy in its non-centred form, where the form that was written is a funnel.
//!
//! The draws are carried back to the program's own coordinates, so nothing after the sampler knows of the change.

use nalgebra::DMatrix;

use super::chains::Chains;
use super::device::Hardware;
use super::draws::Draws;
use super::ensemble::{self, Remedies};
use super::fit::{Fit, Outcome, Stop};
use super::judge::parameters;
use crate::backend::cpu::Runner;
use crate::error::{Error, Result};
use crate::ir::Model;

/// The numbers that are carried back at a time.
const BATCH: usize = 1 << 21;

/// A model with the same variables and the same posterior as another.
pub struct Twin {
    pub model: Model,
    /// The parameters that have an offset and a multiplier here, and no constraint in the other.
    pub shifted: Vec<String>,
}

/// Compiles the twin, if the model has one.
pub type MakeTwin<'a> = &'a dyn Fn() -> Option<Twin>;

/// Gives the twin's draws if they pass, and then leaves the `chains` with the device that made them.
pub async fn attempt(fit: &mut Fit<'_>, chains: &mut Chains) -> Result<Option<Outcome>, Stop> {
    let Some(Twin { model, shifted }) = fit.twin.and_then(|make| make()) else { return Ok(None) };
    let Some(places) = places(fit.model, &shifted) else { return Ok(None) };
    let mut others = Chains::new(Hardware::choose(&model, fit.options).await?, model.dimension);
    let ended = fit.aside(&model, async |fit| Box::pin(ensemble::run(fit, &mut others, Remedies::few())).await).await;
    let (mut outcome, notices) = match ended {
        (Ok(outcome), notices) if outcome.problems.is_empty() || fit.options.cancel.is_cancelled() => {
            (outcome, notices)
        }
        // The form that was written may yet work.
        _ => return Ok(None),
    };
    carry_back(&mut outcome.draws, &model, fit.model, &places)?;
    let names = shifted.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    fit.notice(format!(
        "The hierarchy was hard to sample as it is written, so {names} went through the non-centred form."
    ));
    notices.into_iter().for_each(|notice| fit.notice(notice));
    chains.hardware = others.hardware;
    Ok(Some(outcome))
}

/// Each element of some parameters that have no constraint, and the coordinate that is its value.
///
/// Stan's order of coordinates is not that of the elements, so the model is asked at a point that numbers them.
fn places(model: &Model, names: &[String]) -> Option<(Vec<usize>, Vec<usize>)> {
    const UNIT: f64 = 1.0 / (1_u64 << 32) as f64;
    let named = parameters(model).filter(|variable| names.contains(&variable.name));
    let elements: Vec<usize> = named.flat_map(|variable| variable.elements.clone()).collect();
    let point = DMatrix::from_fn(model.dimension, 1, |coordinate, _| (coordinate + 1) as f64 * UNIT);
    let found = Runner::new(&model.constrain).generate(&point, 0, 0, &elements).ok()?;
    let coordinates = found.values.iter().map(|value| ((value / UNIT) as usize).checked_sub(1));
    Some((elements, coordinates.collect::<Option<_>>()?))
}

fn carry_back(draws: &mut Draws, twin: &Model, model: &Model, places: &(Vec<usize>, Vec<usize>)) -> Result<()> {
    let ((elements, coordinates), dimension) = (places, model.dimension);
    let (constrain, value, length) =
        (Runner::new(&twin.constrain), Runner::new(&model.value), BATCH.div_ceil(dimension));
    let (positions, transitions) = draws.parts_mut();
    for (positions, transitions) in positions.chunks_mut(length * dimension).zip(transitions.chunks_mut(length)) {
        let mut batch = DMatrix::from_column_slice(dimension, transitions.len(), positions);
        let values = constrain.generate(&batch, 0, 0, elements)?.values;
        for (&coordinate, values) in coordinates.iter().zip(values.column_iter()) {
            batch.set_row(coordinate, &values.transpose());
        }
        positions.copy_from_slice(batch.as_slice());
        for (transition, evaluation) in transitions.iter_mut().zip(value.evaluate(&batch)?) {
            transition.log_density = evaluation.log_density.map_err(Error::from)?;
        }
    }
    Ok(())
}
