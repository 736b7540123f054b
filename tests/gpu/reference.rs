//! Holds a GPU ensemble to the CPU's, from the same positions and momenta.

use manychain::backend::cpu::Cpu;
use manychain::backend::gpu::{Device, Gpu, Options, Tile};
use manychain::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use manychain::ir::Model;
use manychain::lower::Compiler;
use manychain::stan::{Sources, check};
use manychain::{DMatrix, Data};
use pollster::block_on;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// Errors are measured in the metric's scales, or in units of energy. The Metropolis test needs 0.02.
pub const TOLERANCE: f64 = 2e-3;
/// It fills no tile exactly.
pub const CHAINS: usize = 21;

/// A model, and chains for it.
pub struct Setting {
    pub model: Model,
    pub metric: Metric,
    pub positions: DMatrix<f64>,
    pub step_size: f64,
}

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

/// Compiles a program that makes up its own data.
pub fn compile(program: &str) -> Model {
    compile_with(program, &Data::new())
}

pub fn compile_with(program: &str, data: &Data) -> Model {
    let program = check(&mut Sources::new("test.stan", program)).unwrap();
    Compiler::new(&program, data, 1).unwrap().model().unwrap()
}

/// Numbers between minus one and one.
pub fn uniform(rows: usize, columns: usize) -> DMatrix<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    DMatrix::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0))
}

pub fn tiled(device: &Device, chains: u32, slices: u32) -> Device {
    crate::reopen(device, &Options { tile: Some(Tile { chains, slices }), ..Options::default() })
}

impl Setting {
    /// Chains scattered around the origin.
    pub fn new(program: &str) -> Self {
        let model = compile(program);
        let metric = Metric { scale: vec![0.1; model.dimension], ..Metric::identity(model.dimension) };
        Self { positions: uniform(model.dimension, CHAINS), metric, model, step_size: 0.05 }
    }

    /// Chains at posterior draws, with the diagonal metric that the sampler would fit to them.
    pub fn at_posterior(model: Model) -> Self {
        let (device, chains) = (manychain::Device::Cpu, Some(32));
        let options = manychain::Options { device, chains, warmup: Some(60), draws: Some(4), ..Default::default() };
        let draws = block_on(manychain::sampler::sample(&model, &options, &mut |_| {})).unwrap().draws;
        let centre = draws.column_mean().iter().copied().collect();
        let mut cpu = Cpu::new(&model);
        block_on(cpu.place(&Metric::identity(model.dimension), &draws)).unwrap();
        let ratios = draws.column_variance().component_div(&block_on(cpu.gradients()).unwrap().column_variance());
        let scale = ratios.iter().map(|ratio| ratio.powf(0.25)).collect();
        let metric = Metric { centre, scale, ..Metric::identity(model.dimension) };
        Self { positions: draws.columns(0, CHAINS).into(), metric, model, step_size: 0.01 }
    }

    pub fn on_gpu(&self, device: &Device, precision: Precision) -> Record {
        self.record(&mut block_on(Gpu::new(device, &self.model, precision)).unwrap())
    }

    /// Every chain has a step size of its own, and two thirds of those that can move do.
    pub fn record(&self, ensemble: &mut impl Ensemble) -> Record {
        let chains: Vec<_> = (0..self.positions.ncols()).collect();
        let step_sizes: Vec<_> =
            chains.iter().map(|&chain| self.step_size * (1.0 + 0.1 * (chain % 7) as f64)).collect();
        let log_densities = block_on(ensemble.place(&self.metric, &self.positions)).unwrap();
        let gradients = block_on(ensemble.gradients()).unwrap();
        let (mut proposals, mut proposed) = (Vec::new(), DMatrix::zeros(0, 0));
        for (steps, key) in [(5, 1 << 40), (3, 7)] {
            let ends = block_on(ensemble.propose(&Trajectory { step_sizes: &step_sizes, steps, key })).unwrap();
            proposed = block_on(ensemble.proposed_positions(&chains)).unwrap();
            let moves = |chain: usize| chain % 3 != steps as usize % 3 && ends[chain].log_density.is_finite();
            ensemble.accept(&chains.iter().map(|&chain| moves(chain)).collect::<Vec<_>>());
            proposals.extend(ends);
        }
        let positions = block_on(ensemble.positions()).unwrap();
        let last_gradients = block_on(ensemble.gradients()).unwrap();
        Record { log_densities, gradients, proposals, proposed, positions, last_gradients }
    }

    #[track_caller]
    pub fn assert_agrees(&self, device: &Device, precision: Precision) -> Record {
        let record = self.on_gpu(device, precision);
        let (error, what) = self.worst_error(&record);
        assert!(error < TOLERANCE, "{what} is off by {error}");
        record
    }

    /// The largest disagreement with the CPU. Only chains that start at a valid point have more than a log density.
    pub fn worst_error(&self, gpu: &Record) -> (f64, String) {
        let cpu = self.record(&mut Cpu::new(&self.model));
        let mut worst = (0.0, String::new());
        let mut compare = |what: &str, chain: usize, [got, wanted]: [f64; 2], unit: f64| {
            let error = if got == wanted { 0.0 } else { (got - wanted).abs() / unit };
            if error.is_nan() || error > worst.0 {
                worst = (
                    if error.is_nan() { f64::INFINITY } else { error },
                    format!("{what} of chain {chain} ({got} for {wanted})"),
                );
            }
        };
        let count = cpu.log_densities.len();
        for chain in 0..count {
            let both = |field: &dyn Fn(&Record) -> f64| [field(gpu), field(&cpu)];
            compare("the log density", chain, both(&|record| record.log_densities[chain]), 1.0);
            if !cpu.log_densities[chain].is_finite() {
                continue;
            }
            for end in [chain, count + chain] {
                let energy = |record: &Record| record.proposals[end].kinetic_change - record.proposals[end].log_density;
                compare("the energy change", chain, both(&|record| energy(record) + record.log_densities[chain]), 1.0);
            }
            for (i, &scale) in self.metric.scale.iter().enumerate() {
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
