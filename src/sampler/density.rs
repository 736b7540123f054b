//! The log density and its gradient at given points, from the code that the sampler runs.

use nalgebra::DMatrix;

use super::auto::SOONER_ON_CPU;
use super::device::Hardware;
use super::{Densities, Device, Options};
use crate::backend::cpu::Cpu;
use crate::backend::{Ensemble, Metric, Precision};
use crate::diagnostics::Problem;
use crate::error::{Error, Result};
use crate::ir::Model;

/// The relative error that a GPU's numbers may have.
const TOLERANCE: f64 = 2e-4;

struct Values {
    log_densities: Vec<f64>,
    gradients: DMatrix<f64>,
}

/// The log density and its gradient at unconstrained points, one in each column.
///
/// A GPU is used only if the options ask for one. Its numbers are checked against the CPU's, and the points at which they fall short
/// are evaluated again at higher precisions.
pub async fn density(model: &Model, options: &Options, points: &DMatrix<f64>) -> Result<Densities> {
    if points.nrows() != model.dimension {
        let (given, needed) = (points.nrows(), model.dimension);
        return Err(Error::data(format!("a point has {given} coordinates, but the model has {needed}")));
    }
    let mut hardware = match options.device {
        Device::Auto if options.adapter.is_none() => {
            Hardware::cpu(model, Default::default(), Some(SOONER_ON_CPU.into()))
        }
        _ => Hardware::choose(model, &Options { chains: Some(points.ncols().max(1)), ..options.clone() }).await?,
    };
    let origin = Metric::identity(model.dimension);
    let mut values = Values::at(&mut hardware.ensemble, &origin, points).await?;
    let mut problems = Vec::new();
    if hardware.precision != Precision::Double {
        let exact = Values::at(&mut Cpu::new(model), &origin, points).await?;
        problems.extend(refine(model, &mut hardware, points, &mut values, &exact).await?);
    }
    let Values { log_densities, mut gradients } = values;
    for (mut gradient, _) in gradients.column_iter_mut().zip(&log_densities).filter(|(_, value)| !value.is_finite()) {
        gradient.fill(f64::NAN);
    }
    Ok(Densities { device: hardware.used(), log_densities, gradients, problems })
}

async fn refine(
    model: &Model,
    hardware: &mut Hardware,
    points: &DMatrix<f64>,
    values: &mut Values,
    exact: &Values,
) -> Result<Option<Problem>> {
    loop {
        let rough: Vec<usize> = (0..points.ncols()).filter(|&point| !values.agrees(exact, point)).collect();
        let Some(first) = rough.first() else { return Ok(None) };
        let good_gradients = rough.iter().all(|&point| values.gradient_agrees(exact, point));
        if !hardware.climb(model, if good_gradients { Precision::WideEnergy } else { Precision::Wide }).await? {
            return Ok(Some(Problem::precision(&format!("it disagrees with the CPU at point {}", first + 1))));
        }
        for point in rough {
            // The device holds a position as an `f32` offset from the centre, so only the centre itself is exact.
            let position = points.columns(point, 1).into_owned();
            let metric = Metric { centre: position.as_slice().to_vec(), ..Metric::identity(model.dimension) };
            let finer = Values::at(&mut hardware.ensemble, &metric, &position).await?;
            values.log_densities[point] = finer.log_densities[0];
            values.gradients.set_column(point, &finer.gradients.column(0));
        }
    }
}

impl Values {
    async fn at(ensemble: &mut impl Ensemble, metric: &Metric, points: &DMatrix<f64>) -> Result<Self> {
        if points.ncols() == 0 {
            return Ok(Self { log_densities: Vec::new(), gradients: points.clone() });
        }
        Ok(Self { log_densities: ensemble.place(metric, points).await?, gradients: ensemble.gradients().await? })
    }

    fn agrees(&self, exact: &Self, point: usize) -> bool {
        let (rough, fine) = (self.log_densities[point], exact.log_densities[point]);
        if fine.is_finite() {
            close(rough, fine, 1.0) && self.gradient_agrees(exact, point)
        } else {
            !rough.is_finite()
        }
    }

    /// Each slope answers for itself, with some room for cancellation against the largest.
    fn gradient_agrees(&self, exact: &Self, point: usize) -> bool {
        let (rough, fine) = (self.gradients.column(point), exact.gradients.column(point));
        let floor = 1.0 + 0.01 * fine.iter().fold(0.0, |largest, slope| slope.abs().max(largest));
        rough.iter().zip(&fine).all(|(&rough, &fine)| close(rough, fine, floor))
    }
}

fn close(rough: f64, fine: f64, floor: f64) -> bool {
    (rough - fine).abs() <= TOLERANCE * (floor + fine.abs())
}
