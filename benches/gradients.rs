//! Gradients per second, as leapfrog steps of whole trajectories, on the CPU and on the GPU.
//!
//! `cargo bench` runs every case, and `cargo bench -- logistic garch` those whose names hold one of the words.

mod suite;

use std::collections::BTreeMap;
use std::time::Duration;

use manychain::backend::cpu::Cpu;
use manychain::backend::gpu::{Device, Gpu, Options};
use manychain::backend::random::normal;
use manychain::backend::{Ensemble, Metric, Precision};
use manychain::error::{Error, Result};
use manychain::ir::Model;
use manychain::machine::LANES;
use manychain::sampler;
use nalgebra::DMatrix;
use pollster::block_on;

use self::suite::CASES;

/// So long that its fixed costs do not count.
const TRAJECTORY: Duration = Duration::from_millis(200);

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let models = suite::chosen(&words).map(|case| Ok((case.name, case.model(case.rows)?)));
    let models: Vec<(&str, Model)> = models.collect::<Result<_>>()?;
    if models.is_empty() {
        return Err(Error::usage(format!("the cases are {}", CASES.map(|case| case.name).join(", "))));
    }

    let threads = rayon::current_num_threads();
    table(&format!("CPU, f64, {threads} threads"), 2 * LANES * threads, &models, |model| Ok(Cpu::new(model)))?;

    let device = match block_on(Device::open(&Options::default())) {
        Ok(device) => device,
        Err(reason) => {
            println!("\nno GPU: {reason}");
            return Ok(());
        }
    };
    let adapter = device.adapter();
    let (kind, chains) = if adapter.is_software() { ("software adapter, not a GPU", 32) } else { ("GPU", 4096) };
    let open = |model: &Model| block_on(Gpu::new(&device, model, Precision::Single));
    table(&format!("{} ({kind}), f32", adapter.name), chains, &models, open)
}

fn table<E: Ensemble>(
    device: &str,
    chains: usize,
    models: &[(&str, Model)],
    open: impl Fn(&Model) -> Result<E>,
) -> Result<()> {
    println!(
        "\n{device}, {chains} chains\n{:<20} {:>10} {:>14} {:>12}",
        "case", "parameters", "gradients/s", "µs/step"
    );
    let mut times = BTreeMap::new();
    for (name, model) in models {
        let seconds = block_on(step_seconds(open(model)?, model.dimension, chains))?;
        println!("{name:<20} {:>10} {:>14.0} {:>12.1}", model.dimension, chains as f64 / seconds, seconds * 1e6);
        times.insert(*name, seconds);
    }
    if let (Some(with_loops), Some(vectorized)) = (times.get("logistic_loop_1k"), times.get("logistic_1k")) {
        println!("logistic_loop costs {:.2} times logistic", with_loops / vectorized);
    }
    Ok(())
}

/// The least time that one leapfrog step of all chains takes.
async fn step_seconds(mut ensemble: impl Ensemble, dimension: usize, chains: usize) -> Result<f64> {
    let positions = DMatrix::from_fn(dimension, chains, |row, chain| 0.1 * normal(0, chain as u32, row as u32));
    let timed = sampler::step_seconds(&mut ensemble, &Metric::identity(dimension), &positions, TRAJECTORY).await?;
    timed.ok_or_else(|| Error::device("a trajectory was not valid"))
}
