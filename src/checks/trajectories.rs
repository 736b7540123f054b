//! Holds a GPU ensemble to the CPU's, from the same positions and momenta.

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::Miss;
use crate::backend::{Ensemble, Metric, Proposal, Trajectory};
use crate::error::Result;

/// Errors are measured in the metric's scales, or in units of energy. The Metropolis test needs 0.02.
pub const TOLERANCE: f64 = 2e-3;
/// It fills no tile exactly.
pub const CHAINS: usize = 21;

/// All that an ensemble tells of two iterations.
#[derive(Debug, PartialEq)]
pub struct Record {
    pub log_densities: Vec<f64>,
    pub gradients: DMatrix<f64>,
    pub proposals: Vec<Proposal>,
    pub proposed: DMatrix<f64>,
    pub positions: DMatrix<f64>,
    pub last_gradients: DMatrix<f64>,
}

/// Numbers between minus one and one.
pub fn uniform(rows: usize, columns: usize) -> DMatrix<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    DMatrix::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0))
}

impl Record {
    /// Every chain has a step size of its own, and two thirds of those that can move do.
    pub async fn of(
        ensemble: &mut impl Ensemble,
        metric: &Metric,
        starts: &DMatrix<f64>,
        step_size: f64,
    ) -> Result<Self> {
        let chains: Vec<_> = (0..starts.ncols()).collect();
        let step_sizes: Vec<_> = chains.iter().map(|&chain| step_size * (1.0 + 0.1 * (chain % 7) as f64)).collect();
        let log_densities = ensemble.place(metric, starts).await?;
        let gradients = ensemble.gradients().await?;
        let (mut proposals, mut proposed) = (Vec::new(), DMatrix::zeros(0, 0));
        for (steps, key) in [(5, 1 << 40), (3, 7)] {
            let ends = ensemble.propose(&Trajectory { step_sizes: &step_sizes, steps, key }).await?;
            proposed = ensemble.proposed_positions(&chains).await?;
            let moves = |chain: usize| chain % 3 != steps as usize % 3 && ends[chain].log_density.is_finite();
            ensemble.accept(&chains.iter().map(|&chain| moves(chain)).collect::<Vec<_>>());
            proposals.extend(ends);
        }
        let positions = ensemble.positions().await?;
        let last_gradients = ensemble.gradients().await?;
        Ok(Self { log_densities, gradients, proposals, proposed, positions, last_gradients })
    }

    /// The largest disagreement with the CPU. Only chains that start at a valid point have more than a log density.
    pub fn worst_miss(&self, cpu: &Self, metric: &Metric) -> Miss {
        let mut worst = Miss::default();
        let mut compare = |what: &str, chain: usize, [got, wanted]: [f64; 2], unit: f64| {
            let error = if got == wanted { 0.0 } else { (got - wanted).abs() / unit };
            worst.raise(error / TOLERANCE, || format!("{what} of chain {chain} is {got:e}, not {wanted:e}"));
        };
        let count = cpu.log_densities.len();
        for chain in 0..count {
            let both = |field: &dyn Fn(&Self) -> f64| [field(self), field(cpu)];
            compare("the log density", chain, both(&|record| record.log_densities[chain]), 1.0);
            if !cpu.log_densities[chain].is_finite() {
                continue;
            }
            for end in [chain, count + chain] {
                let energy = |record: &Self| record.proposals[end].kinetic_change - record.proposals[end].log_density;
                compare("the energy change", chain, both(&|record| energy(record) + record.log_densities[chain]), 1.0);
            }
            for (i, &scale) in metric.scale.iter().enumerate() {
                compare("the position", chain, both(&|record| record.positions[(i, chain)]), scale);
                if cpu.proposals[count + chain].log_density.is_finite() {
                    compare("the proposal", chain, both(&|record| record.proposed[(i, chain)]), scale);
                }
                for slopes in
                    [both(&|record| record.gradients[(i, chain)]), both(&|record| record.last_gradients[(i, chain)])]
                {
                    compare(&format!("slope {i}"), chain, slopes, 1.0 / scale + 0.01 * slopes[1].abs());
                }
            }
        }
        worst
    }
}
