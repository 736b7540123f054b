//! Which device `auto` takes: estimates of each one's time, from counts of operations and never from a clock.
//!
//! The first estimate is for an easy posterior. A hard one takes many times longer, so a fit that began on the CPU is
//! weighed again once it has cost more than a GPU's start would.

use super::device::ONLY_ON_CPU;
use super::fit::{Fit, step_work};
use super::{Device, Options, Sampler, budget};
use crate::backend::gpu::{self, AdapterKind};
use crate::error::Error;
use crate::ir::Model;
use crate::machine::LANES;

pub const SOONER_ON_CPU: &str = "it should finish before a GPU could start";

/// About how long a GPU takes to open and to compile its kernels.
const GPU_START_SECONDS: f64 = 0.5;
/// About how long an iteration's orders and results take to get to a GPU and back.
const ROUND_TRIP_SECONDS: f64 = 5e-4;
/// The iterations of an easy posterior.
const TYPICAL_ITERATIONS: f64 = 150.0;
/// About how many of a gradient's operations one core does in a second, in machine code or interpreted.
const CORE_SPEED: f64 = if cfg!(target_arch = "x86_64") { 3e10 } else { 6e9 };
/// How many times quicker a GPU's iteration must promise to be, for a fit to move there.
const WORTHWHILE_GAIN: f64 = 3.0;

/// Where a fit begins, and why if the caller did not choose.
pub enum Choice {
    Gpu { device: gpu::Device, reason: Option<String> },
    Cpu { reason: Option<String>, patience: Option<Patience> },
}

/// The seconds that the CPU may spend before a GPU is thought of again.
pub struct Patience(f64);

pub async fn choice(model: &Model, options: &Options) -> Result<Choice, Error> {
    let on_cpu = |reason| Ok(Choice::Cpu { reason, patience: None });
    let device = match (options.device, &options.gpu) {
        (Device::Cpu, _) => return on_cpu(None),
        _ if options.sampler == Sampler::Nuts => return on_cpu(Some(ONLY_ON_CPU.into())),
        (Device::Auto, _) if let Some(call) = &model.iterative_call => {
            return on_cpu(Some(format!("the program calls `{call}`, whose iterations are safest in f64")));
        }
        (_, Some(gpu)) => gpu.clone(),
        (Device::Auto, None) if options.adapter.is_none() => return Ok(quicker(model, options).await),
        (_, None) => match &options.spare_gpu {
            Some(gpu) => gpu.clone(),
            None => gpu::Device::open(&options.gpu_options()).await?,
        },
    };
    Ok(Choice::Gpu { device, reason: None })
}

/// The CPU, or a GPU if that should answer sooner.
async fn quicker(model: &Model, options: &Options) -> Choice {
    let for_now = |reason| Choice::Cpu { reason: Some(reason), patience: Some(Patience(2.0 * GPU_START_SECONDS)) };
    let for_good = |reason| Choice::Cpu { reason: Some(reason), patience: None };
    let on_cpu = expected_seconds(model, options, None);
    if on_cpu < GPU_START_SECONDS {
        return for_now(SOONER_ON_CPU.into());
    }
    match best_card(options).await {
        None => for_good("no GPU was found".into()),
        Some(card) if on_cpu < expected_seconds(model, options, Some(card.kind)) => {
            for_now(format!("it should finish before {} would", card.name))
        }
        Some(card) => match open(&card, options).await {
            Ok(device) => Choice::Gpu { device, reason: Some("it should finish before the CPU would".into()) },
            Err(error) => for_good(unusable(error)),
        },
    }
}

impl Patience {
    /// A GPU to move to, at most once.
    pub async fn second_choice(&mut self, fit: &Fit<'_>, chains: usize, steps: u32) -> Option<gpu::Device> {
        if !self.runs_out(cpu_seconds(fit.step_work, chains, fit.spent.gradients as f64)) {
            return None;
        }
        // Finding the adapters takes time, so first see whether the best of cards would do.
        if !is_worth_moving(fit.model, chains, steps, AdapterKind::Discrete) {
            return None;
        }
        self.0 = f64::INFINITY;
        let card = best_card(fit.options).await.filter(|card| is_worth_moving(fit.model, chains, steps, card.kind))?;
        open(&card, fit.options).await.ok()
    }

    /// It runs out again each time that the time spent has doubled.
    fn runs_out(&mut self, spent: f64) -> bool {
        let is_out = spent > self.0;
        if is_out {
            self.0 = 2.0 * spent;
        }
        is_out
    }
}

impl Options {
    /// Does some work, such as reading data and compiling, while another thread opens the GPU that the fit may want.
    ///
    /// Opening one takes a few tenths of a second. [`Device::Auto`] may not want it, so there it is opened only if the
    /// work `is_long`.
    pub fn opening_gpu<T>(&mut self, is_long: bool, work: impl FnOnce() -> T) -> T {
        let is_named = self.device == Device::Gpu || self.adapter.is_some();
        let may_want = is_named || (self.device == Device::Auto && is_long && self.sampler != Sampler::Nuts);
        if !may_want || self.gpu.is_some() || cfg!(target_family = "wasm") {
            return work();
        }
        // A GPU that cannot be opened is tried again by the fit, which reports it.
        let opened = async |options: &Self| match is_named {
            true => gpu::Device::open(&options.gpu_options()).await.ok(),
            false => open(&best_card(options).await?, options).await.ok(),
        };
        let (done, gpu) = std::thread::scope(|scope| {
            let opening = scope.spawn(|| pollster::block_on(opened(self)));
            (work(), opening.join().ok().flatten())
        });
        self.spare_gpu = gpu;
        done
    }
}

pub fn unusable(error: Error) -> String {
    format!("the GPU cannot be used: {error}")
}

async fn best_card(options: &Options) -> Option<gpu::Adapter> {
    let adapters = match &options.spare_gpu {
        Some(gpu) => vec![gpu.adapter().clone()],
        None => gpu::adapters().await,
    };
    adapters.into_iter().find(|adapter| !adapter.is_software())
}

async fn open(card: &gpu::Adapter, options: &Options) -> Result<gpu::Device, Error> {
    match &options.spare_gpu {
        Some(gpu) => Ok(gpu.clone()),
        None => gpu::Device::on(card, &options.gpu_options()).await,
    }
}

fn is_worth_moving(model: &Model, chains: usize, steps: u32, kind: AdapterKind) -> bool {
    let on_gpu = ROUND_TRIP_SECONDS + f64::from(steps) * gpu::step_seconds(model, chains, kind);
    cpu_seconds(step_work(model), chains, chains as f64 * f64::from(steps)) > WORTHWHILE_GAIN * on_gpu
}

/// For an easy posterior, on a kind of GPU or on the CPU.
fn expected_seconds(model: &Model, options: &Options, gpu: Option<AdapterKind>) -> f64 {
    let work = step_work(model);
    let chains = budget::chains(options, model.dimension, work, gpu);
    let gradients = budget::typical_gradients(options, model.dimension, chains);
    match gpu {
        Some(kind) => {
            let steps = gradients / chains as f64 * gpu::step_seconds(model, chains, kind);
            GPU_START_SECONDS + TYPICAL_ITERATIONS * ROUND_TRIP_SECONDS + steps
        }
        None => cpu_seconds(work, chains, gradients),
    }
}

fn cpu_seconds(step_work: f64, chains: usize, gradients: f64) -> f64 {
    let cores = rayon::current_num_threads().min(chains.div_ceil(LANES));
    gradients * step_work / (CORE_SPEED * cores as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Data, Program};

    fn model(rows: usize) -> crate::Model {
        let text = format!("parameters {{ real x; }} model {{ linspaced_vector({rows}, 0, 1) ~ logistic(x, 1); }}");
        Program::new(&text).unwrap().compile(&Data::new(), 1).unwrap()
    }

    #[test]
    fn a_small_model_begins_on_the_cpu_and_a_large_one_on_a_card() {
        let prefers_a_card = |rows| {
            let seconds = |kind| expected_seconds(model(rows).compiled(), &Options::default(), kind);
            seconds(Some(AdapterKind::Discrete)) < seconds(None)
        };
        assert!(!prefers_a_card(500) && prefers_a_card(100_000));
    }

    #[test]
    fn a_fit_moves_only_if_its_iterations_outweigh_their_round_trips() {
        let is_worth = |rows, steps| is_worth_moving(model(rows).compiled(), 64, steps, AdapterKind::Discrete);
        assert!(is_worth(5000, 100) && !is_worth(5000, 1) && !is_worth(10, 100));
    }

    #[test]
    fn patience_runs_out_at_each_doubling() {
        let mut patience = Patience(1.0);
        assert_eq!([0.5, 1.5, 2.9, 3.1].map(|spent| patience.runs_out(spent)), [false, true, false, true]);
    }
}
