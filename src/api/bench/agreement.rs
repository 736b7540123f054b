//! How far the GPU's numbers are from the CPU's.

use nalgebra::DMatrix;

use super::rates::Points;
use crate::api::{Fit, Model, Result};
use crate::backend::Ensemble;
use crate::backend::cpu::Cpu;
use crate::error;
use crate::ir::Origin;

/// Of a hundred thousand means that truly agree, none is likely to differ by this many standard errors.
const CHANCE: f64 = 6.0;

/// The largest differences between the two devices. A figure is absent if there was nothing to compare.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Disagreement {
    /// In the log density at the same points, beyond a constant. The Metropolis test needs about 0.02.
    pub log_density: Option<f64>,
    /// In a slope at the same points, as a share of the gradient's largest. Slopes are taken per posterior sd.
    pub gradient: Option<f64>,
    /// The parameter whose posterior means differ by the most Monte Carlo standard errors, if both fits passed.
    pub variable: Option<String>,
    /// That difference, in posterior sds and in its own standard errors.
    pub mean_in_sds: Option<f64>,
    pub mean_in_errors: Option<f64>,
}

impl Disagreement {
    /// Whether the fits differ by more than chance explains.
    pub fn is_serious(&self) -> bool {
        self.mean_in_errors.is_some_and(|errors| errors > CHANCE)
    }

    pub(super) async fn between(
        model: &Model,
        gpu: &mut impl Ensemble,
        points: &Points,
        fits: [&Fit; 2],
    ) -> Result<Self> {
        let mut found = Self::default();
        if !points.positions.is_empty() {
            found.compare_points(model, gpu, points).await.map_err(|cause| model.program().error(cause))?;
        }
        if fits.iter().all(|fit| fit.converged()) {
            found.compare_means(model, fits)?;
        }
        Ok(found)
    }

    async fn compare_points(&mut self, model: &Model, gpu: &mut impl Ensemble, points: &Points) -> error::Result<()> {
        let (exact, exact_slopes) = evaluate(&mut Cpu::new(model.compiled()), points).await?;
        let (rough, rough_slopes) = evaluate(gpu, points).await?;
        let errors: Vec<f64> = rough.iter().zip(&exact).map(|(rough, exact)| rough - exact).collect();
        self.log_density = Some(largest(errors.iter().map(|error| error - errors[0])));
        let pairs = rough_slopes.column_iter().zip(exact_slopes.column_iter());
        let shares = pairs.map(|(rough, exact)| largest((rough - exact).iter().copied()) / exact.amax().max(1.0));
        self.gradient = Some(largest(shares));
        Ok(())
    }

    fn compare_means(&mut self, model: &Model, [cpu, gpu]: [&Fit; 2]) -> Result<()> {
        let parameters = model.variables().iter().filter(|variable| variable.origin == Origin::Parameter);
        let names: Vec<&str> = parameters.map(|variable| variable.name.as_str()).collect();
        let (exact, rough) = (cpu.summaries(&names, &[])?, gpu.summaries(&names, &[])?);
        let gaps = exact.rows.iter().zip(&rough.rows).filter_map(|((element, exact), (_, rough))| {
            let gap = (exact.mean? - rough.mean?).abs();
            Some((element, gap / exact.sd?, gap / exact.mcse_mean?.hypot(rough.mcse_mean?)))
        });
        let worst = gaps.filter(|gap| gap.1.is_finite()).max_by(|first, second| first.2.total_cmp(&second.2));
        if let Some((element, sds, errors)) = worst {
            (self.variable, self.mean_in_sds, self.mean_in_errors) = (Some(element.name()), Some(sds), Some(errors));
        }
        Ok(())
    }
}

/// The log densities, and the whitened gradients.
async fn evaluate(ensemble: &mut impl Ensemble, points: &Points) -> error::Result<(Vec<f64>, DMatrix<f64>)> {
    let log_densities = ensemble.place(&points.metric, &points.positions).await?;
    let mut gradients = ensemble.gradients().await?;
    points.metric.whiten_gradient(&mut gradients);
    Ok((log_densities, gradients))
}

/// The largest size, with NaN as infinite.
fn largest(numbers: impl Iterator<Item = f64>) -> f64 {
    numbers.map(|number| if number.is_nan() { f64::INFINITY } else { number.abs() }).fold(0.0, f64::max)
}
