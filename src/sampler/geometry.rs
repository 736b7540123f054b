//! Fitting the metric to positions and gradients.
//!
//! The fit minimises the Fisher divergence from a standard normal (Seyboldt, Carlson and Carpenter): with `Cx` and `Cg`
//! the covariances of the positions and of the gradients, it solves `S Cg S = Cx`. For a normal posterior that is its
//! covariance from any points at all, so it can be used long before the chains have mixed.

use nalgebra::{DMatrix, DVector};

use super::chains::{Chains, percentile, spread};
use super::fit::Fit;
use crate::backend::Metric;
use crate::error::Result;

/// The principal directions, of the positions and of the gradients each, that a fit looks at to begin with.
pub const FIRST_RANK: usize = 16;
pub const LAST_RANK: usize = 256;
/// Up to this dimension, a fit looks at every direction if it has the points.
const SMALL: usize = 100;
/// A scale may be this many times the points' sd, so that a flat stretch cannot make it infinite.
const BOLDEST: f64 = 1e3;
const RIDGE: f64 = 1e-10;
/// Among directions that were picked for being extreme, variances within this factor of one are noise.
const NOISE_BAND: f64 = 2.0;

/// Points that chains have visited.
pub struct Cloud {
    dimension: usize,
    positions: Vec<f64>,
    gradients: Vec<f64>,
    /// Each point's chain and log density.
    origins: Vec<(usize, f64)>,
}

/// Some of a cloud's points, one in each column, less their means.
pub struct Sample {
    mean_log_density: f64,
    centre: DVector<f64>,
    positions: DMatrix<f64>,
    gradients: DMatrix<f64>,
}

/// How rich a metric to look for.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Zero gives a diagonal metric.
    pub rank: usize,
    /// The cost of a step without the metric, against which the cost of each direction is weighed.
    pub step_work: f64,
}

impl Cloud {
    pub fn new(dimension: usize) -> Self {
        Self { dimension, positions: Vec::new(), gradients: Vec::new(), origins: Vec::new() }
    }

    /// The points that are worth the host's time, for a fit of some rank.
    pub fn size(dimension: usize, rank: usize) -> usize {
        ((1 << 19) / dimension).clamp(24 * rank, 2048.max(24 * rank))
    }

    /// Adds the positions of at most `wanted` chains.
    pub async fn add(&mut self, fit: &mut Fit<'_>, chains: &mut Chains, wanted: usize) -> Result<()> {
        let gradients = chains.gradients(fit).await?;
        for chain in spread(chains.count(), wanted).filter(|&chain| chains.log_densities[chain].is_finite()) {
            self.positions.extend_from_slice(chains.positions.column(chain).as_slice());
            self.gradients.extend_from_slice(gradients.column(chain).as_slice());
            self.origins.push((chain, chains.log_densities[chain]));
        }
        Ok(())
    }

    /// The points whose log density reaches `floor`, and at least the top quarter.
    pub fn above(&self, floor: f64) -> Sample {
        let all = self.origins.iter().map(|&(_, log_density)| log_density);
        let floor = floor.min(percentile(all.chain([floor]), 0.75));
        self.select(|_, log_density| log_density >= floor)
    }

    /// The points whose chain and log density pass a test. Each chain's points end up side by side.
    pub fn select(&self, keep: impl Fn(usize, f64) -> bool) -> Sample {
        let mut kept: Vec<usize> =
            (0..self.origins.len()).filter(|&at| keep(self.origins[at].0, self.origins[at].1)).collect();
        kept.sort_by_key(|&point| self.origins[point].0);
        let centred = |values: &[f64]| {
            let columns: Vec<&[f64]> =
                kept.iter().map(|&at| &values[at * self.dimension..][..self.dimension]).collect();
            let mut matrix = DMatrix::from_vec(self.dimension, kept.len(), columns.concat());
            (subtract_mean(&mut matrix), matrix)
        };
        let ((centre, positions), (_, gradients)) = (centred(&self.positions), centred(&self.gradients));
        let mean_log_density = kept.iter().map(|&at| self.origins[at].1).sum::<f64>() / kept.len() as f64;
        Sample { mean_log_density, centre, positions, gradients }
    }
}

impl Sample {
    pub fn count(&self) -> usize {
        self.positions.ncols()
    }

    /// The least and the most that the logarithm of the mass around these points can be, less a constant.
    ///
    /// The entropy is at most that of a normal with the positions' variances, and at least that of one whose
    /// precisions are the gradients' variances (Stam's inequality).
    pub fn log_mass(&self, metric: &Metric) -> [f64; 2] {
        let mut gradients = self.gradients.clone();
        metric.whiten_gradient(&mut gradients);
        let narrowest = row_variances(&gradients).map(f64::recip);
        let widest = row_variances(&self.whitened(metric)).sup(&narrowest);
        [narrowest, widest].map(|variances| self.mean_log_density + variances.map(f64::ln).sum() / 2.0)
    }

    fn whitened(&self, metric: &Metric) -> DMatrix<f64> {
        let mut points = self.positions.clone();
        Metric { centre: vec![0.0; self.centre.len()], ..metric.clone() }.whiten(&mut points);
        points
    }

    /// The sd of each coordinate.
    pub fn spreads(&self) -> DVector<f64> {
        row_variances(&self.positions).map(f64::sqrt)
    }

    /// The sd of the gradient along each coordinate.
    pub fn slopes(&self) -> DVector<f64> {
        row_variances(&self.gradients).map(f64::sqrt)
    }

    /// It keeps what the points say nothing about from the `old` metric.
    pub fn fit_metric(&self, old: &Metric, effort: Effort) -> Metric {
        if self.positions.ncols() < 2 || !self.centre.iter().all(|value| value.is_finite()) {
            return old.clone();
        }
        let mut metric = Metric::identity(self.centre.len());
        let slopes = self.slopes();
        let scale = |((&spread, &slope), &old): ((&f64, &f64), &f64)| {
            let scale = if slope > 0.0 { (spread / slope).sqrt().min(BOLDEST * spread) } else { spread };
            if scale.is_normal() { scale } else { old }
        };
        metric.scale = self.spreads().iter().zip(&slopes).zip(&old.scale).map(scale).collect();
        if effort.rank > 0 && metric.scale.len() > 1 {
            let (mut positions, mut gradients) = (self.positions.clone(), self.gradients.clone());
            metric.whiten(&mut positions);
            metric.whiten_gradient(&mut gradients);
            if let Some((directions, stretch)) = fit_directions(&positions, &gradients, effort) {
                (metric.directions, metric.stretch) = (directions, stretch);
            }
        }
        metric.centre = self.centre.as_slice().to_vec();
        metric
    }

    /// The sd along the widest direction of the whitened positions, and at least one.
    ///
    /// Few points in many dimensions look wide along some direction by chance. So the direction comes from half of
    /// the chains, and its variance from the others.
    pub fn reach(&self, metric: &Metric) -> f64 {
        let count = self.positions.ncols() / 2;
        if count < 2 {
            return 1.0;
        }
        let points = self.whitened(metric);
        let (widest, marginal) = row_variances(&points).argmax();
        let crossed = |(found, measured): (usize, usize)| {
            let half = points.columns(found, count);
            let mut direction = half * half.row(widest).transpose();
            for _ in 0..8 {
                direction = half * half.tr_mul(&direction.normalize());
            }
            points.columns(measured, count).tr_mul(&direction.normalize()).norm_squared() / count as f64
        };
        let (one, other) = rayon::join(|| crossed((0, count)), || crossed((count, 0)));
        f64::midpoint(one, other).max(marginal).max(1.0).sqrt()
    }

    /// The fourth root of the trace of the squared whitened Hessian. The step size goes as its inverse.
    pub fn stiffness(&self, metric: &Metric) -> f64 {
        let chosen: Vec<usize> = spread(self.gradients.ncols(), 64).collect();
        let mut gradients = self.gradients.select_columns(&chosen);
        metric.whiten_gradient(&mut gradients);
        let mut products = gradients.transpose() * gradients;
        products.fill_diagonal(0.0);
        (products.norm() / chosen.len() as f64).sqrt()
    }
}

/// The directions that pay for themselves, and the stretch along each.
fn fit_directions(
    positions: &DMatrix<f64>,
    gradients: &DMatrix<f64>,
    effort: Effort,
) -> Option<(DMatrix<f64>, Vec<f64>)> {
    let (dimension, count) = positions.shape();
    let dense = dimension <= SMALL.max(3 * effort.rank) && count >= 3 * dimension;
    let (vectors, variances) = if dense {
        solve(positions, gradients)?
    } else {
        let rank = effort.rank.min(dimension / 2).min(count / 12);
        if rank == 0 {
            return None;
        }
        let (wide, steep) = rayon::join(|| principal(positions, rank), || principal(gradients, rank));
        let basis = DMatrix::from_vec(dimension, 2 * rank, [wide.as_slice(), steep.as_slice()].concat()).qr().q();
        let onto = basis.transpose();
        let (vectors, variances) = solve(&(&onto * positions), &(&onto * gradients))?;
        (basis * vectors, variances)
    };
    let kept = worthwhile(&variances, if dense { 1.0 } else { NOISE_BAND }, dimension, effort.step_work);
    Some((vectors.select_columns(&kept), kept.iter().map(|&direction| variances[direction].sqrt()).collect()))
}

/// The eigenvectors and eigenvalues of `S = L⁻ᵀ (Lᵀ Cx L)^½ L⁻¹`, where `Cg = L Lᵀ`.
fn solve(positions: &DMatrix<f64>, gradients: &DMatrix<f64>) -> Option<(DMatrix<f64>, DVector<f64>)> {
    let size = positions.nrows();
    let scatter = |points: &DMatrix<f64>| {
        let scatter = points * points.transpose();
        DMatrix::from_diagonal_element(size, size, RIDGE * scatter.trace() / size as f64) + scatter
    };
    let eigen =
        |matrix: DMatrix<f64>| matrix.sum().is_finite().then(|| matrix.try_symmetric_eigen(1e-14, 100 * size))?;
    let (wide, steep) = rayon::join(|| scatter(positions), || scatter(gradients));
    let factor = steep.cholesky()?.unpack();
    let inner = eigen(factor.transpose() * wide * &factor)?;
    let mut half = factor.tr_solve_lower_triangular(&inner.eigenvectors)?;
    for (mut column, value) in half.column_iter_mut().zip(&inner.eigenvalues) {
        column *= value.abs().powf(0.25);
    }
    let solution = eigen(&half * half.transpose())?;
    let variances = solution.eigenvalues.map(|variance| variance.clamp(RIDGE, BOLDEST * BOLDEST));
    Some((solution.eigenvectors, variances))
}

/// An orthonormal basis of about the `rank` directions in which the points vary most, by block power iteration.
fn principal(points: &DMatrix<f64>, rank: usize) -> DMatrix<f64> {
    let mut basis = points.select_columns(&spread(points.ncols(), rank).collect::<Vec<_>>());
    for _ in 0..4 {
        basis = points * (basis.transpose() * points).transpose().qr().q();
    }
    basis.qr().q()
}

/// Each direction of a metric makes a step dearer, and each one left out makes a trajectory take more steps.
fn worthwhile(variances: &DVector<f64>, band: f64, dimension: usize, step_work: f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..variances.len()).collect();
    order.sort_by(|&a, &b| variances[b].ln().abs().total_cmp(&variances[a].ln().abs()));
    let cost = |kept: usize| {
        let left = order[kept..].iter().map(|&direction| variances[direction]);
        let condition = left.clone().fold(band, f64::max) / left.fold(band.recip(), f64::min);
        (step_work + 3.0 * (dimension * kept) as f64) * condition.powf(0.35)
    };
    let kept = (0..=order.len()).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(0);
    order.truncate(kept);
    order
}

fn subtract_mean(points: &mut DMatrix<f64>) -> DVector<f64> {
    let mean = &*points * DVector::from_element(points.ncols(), 1.0) / points.ncols() as f64;
    points.column_iter_mut().for_each(|mut point| point -= &mean);
    mean
}

/// Of points whose mean is zero.
fn row_variances(points: &DMatrix<f64>) -> DVector<f64> {
    let mut sums = vec![0.0; points.nrows()];
    for point in points.as_slice().chunks_exact(points.nrows()) {
        sums.iter_mut().zip(point).for_each(|(sum, value)| *sum += value * value);
    }
    DVector::from_vec(sums) / points.ncols() as f64
}
