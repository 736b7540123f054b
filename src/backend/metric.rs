//! The metric, as a change of coordinates.

use nalgebra::DMatrix;

/// Chains move in whitened coordinates `u`, and their position is `x = centre + A u`, where
/// `A = diag(scale) (I + V diag(stretch - 1) Vᵀ)` and the columns of `V` are the orthonormal `directions`.
///
/// With no directions the metric is diagonal, and with as many as there are coordinates it is dense.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub centre: Vec<f64>,
    pub scale: Vec<f64>,
    pub directions: DMatrix<f64>,
    pub stretch: Vec<f64>,
}

/// Each method changes a matrix that has one point in each column.
impl Metric {
    pub fn identity(dimension: usize) -> Self {
        let directions = DMatrix::zeros(dimension, 0);
        Self { centre: vec![0.0; dimension], scale: vec![1.0; dimension], directions, stretch: Vec::new() }
    }

    /// From `x` to `u`.
    pub fn whiten(&self, points: &mut DMatrix<f64>) {
        self.each_coordinate(points, |x, centre, scale| (x - centre) / scale);
        self.stretch_by(points, f64::recip);
    }

    /// From `u` to `x`.
    pub fn unwhiten(&self, points: &mut DMatrix<f64>) {
        self.stretch_by(points, |stretch| stretch);
        self.each_coordinate(points, |u, centre, scale| centre + scale * u);
    }

    /// From a gradient with respect to `x` to one with respect to `u`.
    pub fn whiten_gradient(&self, gradients: &mut DMatrix<f64>) {
        self.each_coordinate(gradients, |slope, _, scale| slope * scale);
        self.stretch_by(gradients, |stretch| stretch);
    }

    /// From a gradient with respect to `u` to one with respect to `x`.
    pub fn unwhiten_gradient(&self, gradients: &mut DMatrix<f64>) {
        self.stretch_by(gradients, f64::recip);
        self.each_coordinate(gradients, |slope, _, scale| slope / scale);
    }

    fn each_coordinate(&self, points: &mut DMatrix<f64>, change: impl Fn(f64, f64, f64) -> f64) {
        for mut point in points.column_iter_mut() {
            for ((value, &centre), &scale) in point.iter_mut().zip(&self.centre).zip(&self.scale) {
                *value = change(*value, centre, scale);
            }
        }
    }

    fn stretch_by(&self, points: &mut DMatrix<f64>, factor: impl Fn(f64) -> f64) {
        if self.stretch.is_empty() {
            return;
        }
        let mut along = self.directions.transpose() * &*points;
        for (mut row, &stretch) in along.row_iter_mut().zip(&self.stretch) {
            row *= factor(stretch) - 1.0;
        }
        points.gemm(1.0, &self.directions, &along, 1.0);
    }
}
