//! What the comparison with peers takes from manychain itself: the suite's data, and its estimators for their draws.
//!
//! - `simulate FOLDER SEED WORD...` writes `CASE.stan` and `CASE.json` for the cases whose names hold a word.
//! - `summarise CHAINS ITERATIONS` reads each variable's `f64` draws in turn, and prints a line of JSON for each.
//! - `scale ROWS CHAINS` prints, as JSON, what a logistic regression of 50 columns costs on the best adapter.

#[expect(dead_code, reason = "the peers compile the programs themselves")]
#[path = "../suite.rs"]
mod suite;

use std::error::Error;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use manychain::backend::gpu::{Device, Gpu, Options};
use manychain::backend::random::normal;
use manychain::backend::{Metric, Precision};
use manychain::diagnostics::{Layout, Summariser, Summary};
use manychain::lower::Compiler;
use manychain::stan::{Sources, check};
use manychain::{DMatrix, Data, sampler};
use serde_json::json;

const COLUMNS: usize = 50;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [verb, folder, seed, words @ ..] if verb == "simulate" => simulate(Path::new(folder), seed.parse()?, words),
        [verb, chains, iterations] if verb == "summarise" => summarise(chains.parse()?, iterations.parse()?),
        [verb, rows, chains] if verb == "scale" => pollster::block_on(scale(rows.parse()?, chains.parse()?)),
        _ => Err("give `simulate FOLDER SEED WORD...`, `summarise CHAINS ITERATIONS` or `scale ROWS CHAINS`".into()),
    }
}

fn simulate(folder: &Path, seed: u64, words: &[String]) -> Result<(), Box<dyn Error>> {
    for case in suite::chosen(words) {
        let path = folder.join(case.name);
        std::fs::write(path.with_extension("stan"), case.program)?;
        std::fs::write(path.with_extension("json"), case.data(case.rows, seed))?;
        println!("{}", case.name);
    }
    Ok(())
}

fn summarise(chains: usize, iterations: usize) -> Result<(), Box<dyn Error>> {
    let layout = Layout { chains, iterations, superchains: chains };
    let summariser = Summariser::new(layout, &[]);
    let (mut draws, mut input) = (vec![0.0; layout.draws()], std::io::stdin().lock());
    while input.read_exact(bytemuck::cast_slice_mut(&mut draws)).is_ok() {
        let Summary { mean, mcse_mean, ess_bulk, ess_tail, rhat, .. } = summariser.summarise(&draws);
        println!(
            "{}",
            json!({"mean": mean, "mcse_mean": mcse_mean, "ess_bulk": ess_bulk, "ess_tail": ess_tail, "rhat": rhat})
        );
    }
    Ok(())
}

/// The data is made in memory, since the targets leave reading it out. Times are in seconds.
async fn scale(rows: usize, chains: usize) -> Result<(), Box<dyn Error>> {
    let row = |row| (0..COLUMNS).map(|column| normal(1, row as u32, column as u32)).collect::<Vec<_>>();
    let x: Vec<_> = (0..rows).map(row).collect();
    let y: Vec<i32> = (0..rows).map(|row| (x[row][0] + normal(2, row as u32, 0) > 0.0).into()).collect();
    let data = Data::new().with("N", rows).with("K", COLUMNS).with("X", x).with("y", y);
    let device = Device::open(&Options::default()).await?;

    let mut last = Instant::now();
    let mut lap = || std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
    let program = check(&mut Sources::new("logistic.stan", include_str!("../models/logistic.stan")))?;
    let (model, compiling) = (Compiler::new(&program, &data, 0)?.model()?, lap());
    let (mut gpu, copying) = (Gpu::new(&device, &model, Precision::Single).await?, lap());
    gpu.prepare(chains).await?;
    let kernels = lap();

    let metric = Metric { scale: vec![2.0 / (rows as f64).sqrt(); COLUMNS], ..Metric::identity(COLUMNS) };
    let positions = DMatrix::from_fn(COLUMNS, chains, |row, chain| 0.1 * normal(3, chain as u32, row as u32));
    let step = sampler::step_seconds(&mut gpu, &metric, &positions, Duration::from_secs(1)).await?;
    let bytes = device.reserved_bytes();
    println!(
        "{}",
        json!({"compiling": compiling, "copying": copying, "kernels": kernels, "step": step, "bytes": bytes})
    );
    Ok(())
}
