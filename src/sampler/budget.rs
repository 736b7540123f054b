//! How many chains to run, and how much work and memory a fit may take. All of it comes from counts, not clocks.

use super::fit::Fit;
use super::stopping::ESS_PER_CHAIN;
use super::{Options, Transition};
use crate::backend::gpu::AdapterKind;
use crate::error::{Error, Result};
use crate::machine::LANES;

pub const SUPERCHAINS: usize = 16;
/// Tuning pools over chains, so warm-up runs this many even when fewer will be kept.
pub const FEWEST_WARMUP_CHAINS: usize = 2 * SUPERCHAINS;

/// The gradients that a fit may spend on each effective draw asked for.
const GRADIENTS_PER_DRAW: f64 = 3000.0;
/// The leapfrog steps that each chain may always take.
const STEPS_PER_CHAIN: f64 = 20_000.0;
/// The operations that the CPU may always spend: some seconds' worth.
const CPU_OPERATIONS: f64 = 2e10;
/// The numbers that the draws may always fill (256 MiB), and the most that they ever do (2 GiB).
const DRAW_NUMBERS: usize = 1 << 25;
const MOST_DRAW_NUMBERS: usize = 1 << 28;
const TRANSITION_NUMBERS: usize = size_of::<Transition>() / size_of::<f64>();
/// The diagnostics need this many iterations of each chain, however many chains there are.
const FEWEST_KEPT: usize = 8;
/// The most numbers in one position of every chain, which the host reads in each iteration.
const GPU_STATE_NUMBERS: usize = 1 << 20;
/// The operations of one leapfrog step of all chains that keep a large GPU busy.
const GPU_STEP_OPERATIONS: f64 = 2e9;

/// The chains of the ensemble sampler on a kind of GPU, or on the CPU.
///
/// Every chain pays for warm-up, so the CPU wants few: just enough to pool over and to share among cores. A GPU takes
/// no longer for thousands, until it is full. But each chain must give some effective draws, so past a point more
/// chains save no iteration, and only leave the host more draws to judge and to summarise.
pub fn chains(options: &Options, dimension: usize, step_work: f64, gpu: Option<AdapterKind>) -> usize {
    let ess = options.required_ess();
    let automatic = match gpu {
        None => (ess / 128).next_power_of_two().clamp(2 * LANES, 16 * LANES),
        Some(AdapterKind::Software) => 64,
        Some(_) => {
            let room = ((GPU_STEP_OPERATIONS / step_work) as usize).min(GPU_STATE_NUMBERS / dimension.max(1));
            room.min(ess / ESS_PER_CHAIN).clamp(128, 8192).next_multiple_of(64)
        }
    };
    options.chains.unwrap_or(automatic)
}

/// The chains of the search. More starts find more modes, so a cheap model gets more than it will keep.
pub fn search_chains(kept: usize, step_work: f64, gpu: Option<AdapterKind>) -> usize {
    let affordable = if gpu == Some(AdapterKind::Software) { 0 } else { (5e5 / step_work) as usize / LANES * LANES };
    kept.max(affordable.min(256)).clamp(FEWEST_WARMUP_CHAINS, 512)
}

/// The gradients that an easy posterior takes: a warm-up, and then a trajectory or three for each effective draw.
pub fn typical_gradients(options: &Options, dimension: usize, chains: usize) -> f64 {
    let steps = 2.0 * (dimension as f64).powf(0.25);
    let draws = options.draws.map_or(3.0 * options.required_ess() as f64, |draws| draws as f64 * chains as f64);
    chains as f64 * (100.0 + options.warmup.unwrap_or(30) as f64 * steps) + draws * steps
}

/// The most gradients that one attempt at sampling may plan for.
pub fn gradients(fit: &Fit<'_>, chains: usize, on_cpu: bool) -> f64 {
    let cheap = if on_cpu { CPU_OPERATIONS / fit.step_work } else { 0.0 };
    (GRADIENTS_PER_DRAW * fit.options.required_ess() as f64).max(STEPS_PER_CHAIN * chains as f64).max(cheap)
}

/// The same for NUTS, which may always run as long as it does in Stan: 1,000 trajectories of at most 1,024 steps.
pub fn nuts_gradients(fit: &Fit<'_>, chains: usize) -> f64 {
    gradients(fit, chains, true).max(4e6)
}

/// Refuses a fit that could never pass within the memory for draws.
pub fn check_room(options: &Options, dimension: usize) -> Result<()> {
    let room = MOST_DRAW_NUMBERS / (dimension + TRANSITION_NUMBERS);
    let refuse = |flag: &str, most: usize| {
        let error = Error::usage(format!("with {dimension} parameters, {flag} can be at most {most}"));
        Err(error.note("the draws must fit in 2 GiB"))
    };
    let chains = options.chains.unwrap_or(1);
    match options.draws {
        _ if chains > room / FEWEST_KEPT => refuse("--chains", room / FEWEST_KEPT),
        // Thinning leaves the room half full.
        _ if options.required_ess() > room / 2 => refuse("--ess", room / 2),
        Some(draws) if dimension == 0 && draws > room / chains.max(4) => refuse("--draws", room / chains.max(4)),
        _ => Ok(()),
    }
}

/// The most iterations of all chains to hold.
pub fn kept_iterations(options: &Options, chains: usize, dimension: usize) -> usize {
    let [always, most] = [DRAW_NUMBERS, MOST_DRAW_NUMBERS].map(|numbers| numbers / (dimension + TRANSITION_NUMBERS));
    let wanted = options.draws.map_or(4 * options.required_ess().max(8 * chains), |draws| draws.saturating_mul(chains));
    (wanted.clamp(always.min(1 << 20), most) / chains).max(FEWEST_KEPT)
}
