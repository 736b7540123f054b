//! The part of the metric that is not diagonal, on a block of chains.

use nalgebra::DMatrix;
use pulp::{Arch, Simd, WithSimd};

use crate::backend::Metric;
use crate::machine::{Lanes, Weights, add_product};

/// A power of `I + V diag(stretch - 1) Vᵀ`, in whichever form is the cheapest to apply.
pub(super) enum Stretch {
    None,
    /// `I + weighted directionsᵀ`.
    LowRank {
        directions: DMatrix<f64>,
        weighted: DMatrix<f64>,
    },
    Dense(DMatrix<f64>),
}

impl Stretch {
    pub fn new(metric: &Metric, power: i32) -> Self {
        let (dimension, rank) = metric.directions.shape();
        let mut weighted = metric.directions.clone();
        for (mut direction, stretch) in weighted.column_iter_mut().zip(&metric.stretch) {
            direction *= stretch.powi(power) - 1.0;
        }
        if rank == 0 {
            Self::None
        } else if 2 * rank < dimension {
            Self::LowRank { directions: metric.directions.clone(), weighted }
        } else {
            Self::Dense(DMatrix::identity(dimension, dimension) + weighted * metric.directions.transpose())
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// Changes the vectors in place.
    pub fn apply(&self, vectors: &mut [Lanes], scratch: &mut Vec<Lanes>) {
        scratch.clear();
        match self {
            Self::None => {}
            Self::LowRank { directions, weighted } => {
                scratch.resize(directions.ncols(), Lanes::ZERO);
                multiply(scratch, directions, [directions.nrows(), 1], vectors);
                multiply(vectors, weighted, [1, weighted.nrows()], scratch);
            }
            Self::Dense(symmetric) => {
                scratch.extend_from_slice(vectors);
                vectors.fill(Lanes::ZERO);
                multiply(vectors, symmetric, [symmetric.nrows(), 1], scratch);
            }
        }
    }
}

fn multiply(sums: &mut [Lanes], matrix: &DMatrix<f64>, strides: [usize; 2], terms: &[Lanes]) {
    struct Product<'a>(&'a mut [Lanes], Weights<'a>, &'a [Lanes]);

    impl WithSimd for Product<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            add_product(simd, self.0, self.1, self.2);
        }
    }

    Arch::new().dispatch(Product(sums, Weights { values: matrix.as_slice(), strides }, terms));
}
