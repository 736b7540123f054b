//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::error::{Error, Result};
use crate::{DEFAULT_QUANTILES, Device, Options, Sampler};

const EXIT_STATUSES: &str = "Exit status:
  0  done, and the diagnostics pass
  1  the program, the data or the device is at fault
  2  wrong usage
  3  the fit ran but cannot be trusted";

/// Runs a Stan program as thousands of HMC chains on any GPU, or on the CPU.
#[derive(Parser)]
#[command(name = "manychain", version, after_help = EXIT_STATUSES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// The form of the result, which goes to standard output
    #[arg(long, global = true, default_value = "table", help_heading = "Output")]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum Command {
    /// Fit a model, and print a summary with a verdict
    #[command(after_help = EXIT_STATUSES)]
    Sample(Sample),
    /// Print the log density and its gradient at unconstrained points
    Density(Density),
    /// Parse and type-check a program; with data, compile it too
    Check(Check),
    /// List the devices that a fit can run on
    Devices,
}

/// What every command that compiles a model takes.
#[derive(Args)]
pub struct Inputs {
    /// The Stan program
    #[arg(value_name = "MODEL.stan")]
    pub program: PathBuf,
    /// Stan JSON; may repeat
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// One data value, as a number or JSON; overrides the files; may repeat
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Where #include looks before it looks beside the program; may repeat
    #[arg(long, value_name = "DIRECTORY")]
    pub include_path: Vec<PathBuf>,
    /// Where to run
    #[arg(long, default_value = "auto")]
    pub device: DeviceName,
    /// Makes the random draws repeat [default: random for `sample`, otherwise 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Sample {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten, next_help_heading = "Sampling (chosen automatically if left out)")]
    pub tuning: Tuning,
    /// Summarise only these, such as beta,line[1,3]; all parameters are still judged
    #[arg(long, value_name = "NAME,...", help_heading = "Output", value_parser = names)]
    variables: Vec<Names>,
    /// The probabilities of the quantiles [default: 0.05,0.5,0.95]
    #[arg(long, value_name = "P,...", help_heading = "Output", value_delimiter = ',', value_parser = probability)]
    quantiles: Vec<f64>,
}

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
    pub init: Option<PathBuf>,
    /// How to draw
    #[arg(long, default_value = "ensemble")]
    sampler: SamplerName,
    /// The step size of --sampler hmc
    #[arg(long, value_name = "SIZE")]
    step_size: Option<f64>,
    /// The leapfrog steps in each iteration of --sampler hmc
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
}

#[derive(Args)]
pub struct Density {
    #[command(flatten)]
    pub inputs: Inputs,
    /// A JSON list of points, each a list of unconstrained coordinates in Stan's order
    #[arg(long, value_name = "POINTS.json")]
    pub at: PathBuf,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Print the compiled intermediate representation
    #[arg(long, help_heading = "Output")]
    pub ir: bool,
    /// Print the GPU's shader
    #[arg(long, help_heading = "Output")]
    pub wgsl: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DeviceName {
    Auto,
    Cpu,
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum SamplerName {
    Ensemble,
    Hmc,
    Nuts,
}

#[derive(Clone)]
struct Names(Vec<String>);

impl From<DeviceName> for Device {
    fn from(name: DeviceName) -> Self {
        match name {
            DeviceName::Auto => Self::Auto,
            DeviceName::Cpu => Self::Cpu,
            DeviceName::Gpu => Self::Gpu,
        }
    }
}

impl Sample {
    pub fn options(&self) -> Result<Options> {
        let Tuning { ess, chains, warmup, draws, target_accept, sampler, step_size, steps, .. } = self.tuning;
        let sampler = match (sampler, step_size, steps) {
            (SamplerName::Ensemble, None, None) => Sampler::Ensemble,
            (SamplerName::Nuts, None, None) => Sampler::Nuts,
            (SamplerName::Hmc, Some(step_size), Some(steps)) => Sampler::Hmc { step_size, steps },
            (SamplerName::Hmc, ..) => return Err(Error::usage("--sampler hmc needs both --step-size and --steps")),
            _ => return Err(Error::usage("--step-size and --steps are only for --sampler hmc")),
        };
        // A short seed is easy to copy, and exact in every reader of JSON.
        let seed = self.inputs.seed.unwrap_or_else(|| rand::random::<u32>().into());
        let device = self.inputs.device.into();
        let options =
            Options { device, sampler, ess, chains, warmup, draws, target_accept, seed, ..Options::default() };
        options.validate()?;
        Ok(options)
    }

    pub fn variables(&self) -> Vec<&String> {
        self.variables.iter().flat_map(|names| &names.0).collect()
    }

    /// Ascending, and each once.
    pub fn probabilities(&self) -> Vec<f64> {
        let mut probabilities =
            if self.quantiles.is_empty() { DEFAULT_QUANTILES.into() } else { self.quantiles.clone() };
        probabilities.sort_by(f64::total_cmp);
        probabilities.dedup();
        probabilities
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as N=10")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

/// Splits at the commas outside brackets.
fn names(text: &str) -> Result<Names, &'static str> {
    let mut inside = false;
    let names = text.split(|letter| {
        inside = (inside || letter == '[') && letter != ']';
        letter == ',' && !inside
    });
    let names: Vec<String> = names.map(|name| name.trim().to_owned()).collect();
    if names.iter().any(String::is_empty) { Err("a name is empty") } else { Ok(Names(names)) }
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("a probability is a number from 0 to 1, such as 0.975")
}
