//! Models and chains on which to hold a GPU ensemble to the CPU's.

use manychain::backend::cpu::Cpu;
use manychain::backend::gpu::{Device, Gpu, Options, Tile};
use manychain::backend::{Ensemble, Metric, Precision};
pub use manychain::checks::trajectories::{CHAINS, Record, TOLERANCE, uniform};
use manychain::ir::Model;
use manychain::lower::Compiler;
use manychain::stan::{Sources, check};
use manychain::{DMatrix, Data};
use pollster::block_on;

/// A model, and chains for it.
pub struct Setting {
    pub model: Model,
    pub metric: Metric,
    pub positions: DMatrix<f64>,
    pub step_size: f64,
}

/// Compiles a program that makes up its own data.
pub fn compile(program: &str) -> Model {
    compile_with(program, &Data::new())
}

pub fn compile_with(program: &str, data: &Data) -> Model {
    let program = check(&mut Sources::new("test.stan", program)).unwrap();
    Compiler::new(&program, data, 1).unwrap().model().unwrap()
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

    pub fn record(&self, ensemble: &mut impl Ensemble) -> Record {
        block_on(Record::of(ensemble, &self.metric, &self.positions, self.step_size)).unwrap()
    }

    #[track_caller]
    pub fn assert_agrees(&self, device: &Device, precision: Precision) -> Record {
        let record = self.on_gpu(device, precision);
        let (error, what) = self.worst_error(&record);
        assert!(error < TOLERANCE, "{what} is off by {error}");
        record
    }

    /// The largest disagreement with the CPU, in the units of [`TOLERANCE`].
    pub fn worst_error(&self, gpu: &Record) -> (f64, String) {
        let miss = gpu.worst_miss(&self.record(&mut Cpu::new(&self.model)), &self.metric);
        (miss.share * TOLERANCE, miss.what)
    }
}
