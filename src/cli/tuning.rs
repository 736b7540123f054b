//! The flags that override what the sampler would choose.

use std::path::PathBuf;

use clap::Args;

use super::inputs::Inputs;
use crate::sweep::Init;
use crate::{Data, Model, Options, Result, Sampler};

#[derive(Args)]
pub struct Tuning {
    /// Sample until every parameter has this many effective draws [default: 4000]
    #[arg(long, value_name = "N")]
    ess: Option<usize>,
    /// The number of chains
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// The iterations that each chain discards
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    /// The iterations that each chain keeps
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The mean acceptance probability that the step size is tuned for
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// Stan JSON with starting values for some or all of the parameters, or 0 to start them all at zero, unconstrained
    #[arg(long, value_name = "FILE")]
    init: Option<PathBuf>,
    /// How to draw
    #[arg(long, default_value = "ensemble", value_parser = ["ensemble", "hmc", "nuts"])]
    sampler: String,
    /// The step size of --sampler hmc
    #[arg(long, value_name = "SIZE")]
    step_size: Option<f64>,
    /// The leapfrog steps in each iteration of --sampler hmc
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
}

impl Tuning {
    pub fn options(&self, inputs: &Inputs) -> Result<Options> {
        let Tuning { ess, chains, warmup, draws, target_accept, ref sampler, step_size, steps, .. } = *self;
        let sampler = Sampler::named(sampler, step_size, steps)?;
        let seed = inputs.seed.unwrap_or_else(Options::random_seed);
        let options = Options { sampler, ess, chains, warmup, draws, target_accept, seed, ..inputs.options() };
        options.validate()?;
        Ok(options)
    }

    /// The start that `--init` gives.
    pub fn start(&self, model: &Model) -> Result<Vec<Option<f64>>> {
        self.init()?.map_or(Ok(Vec::new()), |init| init.start(model))
    }

    pub fn init(&self) -> Result<Option<Init>> {
        match &self.init {
            None => Ok(None),
            Some(zero) if zero == "0" => Ok(Some(Init::Zero)),
            Some(path) => Ok(Some(Init::Values(Data::read(path)?))),
        }
    }
}
