//! What the comparison with peers takes from manychain itself: the suite's data, and its estimators for their draws.
//!
//! - `simulate FOLDER SEED WORD...` writes `CASE.stan` and `CASE.json` for the cases whose names hold a word.
//! - `summarise CHAINS ITERATIONS` reads each variable's `f64` draws in turn, and prints a line of JSON for each.

#[expect(dead_code, reason = "the peers compile the programs themselves")]
#[path = "../suite.rs"]
mod suite;

use std::error::Error;
use std::io::Read;
use std::path::Path;

use manychain::diagnostics::{Layout, Summariser, Summary};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [verb, folder, seed, words @ ..] if verb == "simulate" => simulate(Path::new(folder), seed.parse()?, words),
        [verb, chains, iterations] if verb == "summarise" => summarise(chains.parse()?, iterations.parse()?),
        _ => Err("give `simulate FOLDER SEED WORD...` or `summarise CHAINS ITERATIONS`".into()),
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
