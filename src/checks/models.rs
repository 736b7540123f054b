//! The checks that run compiled models.

use nalgebra::DMatrix;

use super::Miss;
use super::trajectories::{CHAINS, Record, uniform};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{self, Device, Fault, Gpu, Tile};
use crate::backend::{Ensemble, Metric, Precision};
use crate::data::Data;
use crate::diagnostics::Summariser;
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Model;
use crate::lower::Compiler;
use crate::sampler::{self, Options};
use crate::stan::{Sources, check};

// Programs that make up their own data.
pub const REGRESSION: &str = include_str!("programs/regression.stan");
pub const SCATTERED: &str = include_str!("programs/scattered.stan");
pub const BRANCHING: &str = include_str!("programs/branching.stan");
pub const GROWING: &str = include_str!("programs/growing.stan");
pub const RAGGED: &str = include_str!("programs/ragged.stan");
pub const RECURRENCES: &str = include_str!("programs/recurrences.stan");
pub const SCANS: &str = include_str!("programs/scans.stan");

/// Its slices are far enough apart that a software adapter runs them one after another.
const SLICED: Tile = Tile { chains: 8, slices: 8 };
/// The Monte Carlo errors that a mean may be off by.
const STANDARD_ERRORS: f64 = 5.0;

/// A model, and chains scattered around the origin under a metric with a few directions.
struct Trial {
    model: Model,
    metric: Metric,
    starts: DMatrix<f64>,
}

impl Trial {
    fn new(program: &str) -> Result<Self> {
        let model = compile(program)?;
        let (dimension, stretch) = (model.dimension, vec![0.5, 1.5]);
        let directions = uniform(dimension, stretch.len()).qr().q();
        let metric = Metric { scale: vec![0.1; dimension], directions, stretch, ..Metric::identity(dimension) };
        Ok(Self { model, metric, starts: uniform(dimension, CHAINS) })
    }

    async fn record(&self, ensemble: &mut impl Ensemble) -> Result<Record> {
        Record::of(ensemble, &self.metric, &self.starts, 0.04).await
    }

    async fn on_gpu(&self, device: &Device, precision: Precision) -> Result<Record> {
        self.record(&mut Gpu::new(device, &self.model, precision).await?).await
    }
}

/// A regression with this many columns. More than 64 are multiplied in blocks.
pub fn wide(columns: usize) -> String {
    include_str!("programs/wide.stan").replace("int K = 71;", &format!("int K = {columns};"))
}

fn compile(program: &str) -> Result<Model> {
    Compiler::new(&check(&mut Sources::new("check.stan", program))?, &Data::new(), 1)?.model()
}

async fn reopen(device: &Device, change: impl FnOnce(&mut gpu::Options)) -> Result<Device> {
    let mut options = device.options().clone();
    change(&mut options);
    Device::on(device.adapter(), &options).await
}

/// On the tile that the adapter would get, and on one with slices.
pub async fn trajectories(device: &Device, program: &str, precision: Precision) -> Result<Miss> {
    let trial = Trial::new(program)?;
    let exact = trial.record(&mut Cpu::new(&trial.model)).await?;
    let sliced = reopen(device, |options| options.tile = Some(SLICED)).await?;
    let usual = trial.on_gpu(device, precision).await?.worst_miss(&exact, &trial.metric);
    Ok(usual.or_worse(trial.on_gpu(&sliced, precision).await?.worst_miss(&exact, &trial.metric)))
}

/// With the rows shared between workgroups, and then on cooperative matrices if the adapter has them. A fit would do
/// without matrices that are wrong, but their driver's maker should hear of it.
pub async fn dense_products(device: &Device) -> Result<Miss> {
    let mut worst = Miss::default();
    for matrices in std::iter::once(None).chain(device.limits().matrices.map(Some)) {
        let trial = Trial::new(&wide(if matrices.is_some() { 37 } else { 71 }))?;
        let exact = trial.record(&mut Cpu::new(&trial.model)).await?;
        let (tile, on_matrices) = (Some(matrices.map_or(SLICED, gpu::Matrices::tile)), matrices.is_some());
        let device =
            reopen(device, |options| (options.tile, options.bands, options.on_matrices) = (tile, Some(2), on_matrices));
        let mut gpu = Gpu::new(&device.await?, &trial.model, Precision::Single).await?;
        worst = worst.or_worse(trial.record(&mut gpu).await?.worst_miss(&exact, &trial.metric));
        require(
            gpu.uses_matrices() == on_matrices,
            "its cooperative matrices are not accurate, so fits do without them",
        )?;
    }
    Ok(worst)
}

/// A race between slices, or a compiler that treats a step's first turn differently, would show here.
pub async fn cut_work(device: &Device) -> Result<Miss> {
    let (trial, mut records) = (Trial::new(REGRESSION)?, Vec::new());
    for steps in [u32::MAX, 2] {
        let device = reopen(device, |options| (options.tile, options.submission_steps) = (Some(SLICED), Some(steps)));
        records.push(trial.on_gpu(&device.await?, Precision::Single).await?);
    }
    require(records[0] == records[1], "the bits of a trajectory depend on how it is cut")
}

pub async fn dropped_work(device: &Device) -> Result<Miss> {
    let (trial, mut noticed) = (Trial::new("parameters { vector[2] x; } model { x ~ std_normal(); }")?, true);
    for fault in [Fault::DroppedWork, Fault::DroppedSubmission] {
        let device = reopen(device, |_| {}).await?;
        let mut gpu = Gpu::new(&device, &trial.model, Precision::Single).await?;
        // The buffers then hold a true result, which must not be taken for the next.
        trial.record(&mut gpu).await?;
        device.inject(fault, 0);
        noticed &= trial.record(&mut gpu).await.is_err_and(|error| error.kind == ErrorKind::Device);
    }
    require(noticed, "the result of work that was not done was believed")
}

/// With flat priors, the means of a regression with a known sd are those of least squares: here, its true line.
pub async fn whole_fit(device: &Device) -> Result<Miss> {
    let model = compile(
        "transformed data { vector[50] x = linspaced_vector(50, 100, 110); }
         parameters { real a; real b; } model { 3 + 2 * x ~ normal(a + b * x, 0.5); }",
    )?;
    let options = Options { device: sampler::Device::Gpu, gpu: Some(device.clone()), seed: 1, ..Options::default() };
    let run = sampler::sample(&model, &options, &mut |_| {}).await?;
    if let Some(problem) = run.problems.first() {
        return Err(Error::device(problem.to_string()));
    }
    let (summariser, mut worst) = (Summariser::new(run.layout, &[]), Miss::default());
    for (draws, exact) in run.draws.row_iter().zip([3.0, 2.0]) {
        let summary = summariser.summarise(draws.transpose().as_slice());
        let [mean, error] = [summary.mean, summary.mcse_mean].map(|number| number.unwrap_or(f64::NAN));
        worst.raise((mean - exact).abs() / (STANDARD_ERRORS * error), || format!("a mean is {mean}, not {exact}"));
    }
    Ok(worst)
}

fn require(holds: bool, otherwise: &str) -> Result<Miss> {
    if holds { Ok(Miss::default()) } else { Err(Error::device(otherwise)) }
}
