//! The command line: each command is a few calls of the library, and a report.

mod bench;
mod check;
mod density;
mod devices;
mod export;
mod inputs;
pub(crate) mod priors;
mod report;
mod sample;
mod saved;
mod shown;
mod summary;
mod sweep;
mod terminal;
mod tuning;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use self::terminal::complain;
use crate::{ErrorKind, Problem};

const EXIT_STATUSES: &str = "Exit status:
  0  done, and the diagnostics pass
  1  the program, the data or the device is at fault
  2  wrong usage
  3  the fit ran but cannot be trusted";

/// Runs a Stan program as thousands of HMC chains on any GPU, or on the CPU.
#[derive(Parser)]
#[command(name = "manychain", version, after_help = EXIT_STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The form of the result, which goes to standard output
    #[arg(long, global = true, default_value = "table", help_heading = "Output")]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model, and print a summary with a verdict
    #[command(after_help = EXIT_STATUSES)]
    Sample(sample::Sample),
    /// Draw from a model's prior, and compare the data with what that predicts
    #[command(after_help = EXIT_STATUSES)]
    Prior(sample::Prior),
    /// Summarise a saved run, or Stan expressions over its draws
    Summary(summary::Summary),
    /// Write a saved run's report, as one page of figures
    Report(report::Report),
    /// Write a saved run's draws as one tidy CSV, or as Stan CSV
    Export(export::Export),
    /// Fit a model under many settings of its data or its priors, and rank what moves
    #[command(after_help = EXIT_STATUSES)]
    Sweep(sweep::Sweep),
    /// Print the log density and its gradient at unconstrained points
    Density(density::Density),
    /// Parse and type-check a program; with data, compile it too
    Check(check::Check),
    /// List the devices that a fit can run on, or test a GPU
    Devices(devices::Devices),
    /// Time a model on the CPU and on the GPU, side by side
    Bench(bench::Bench),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
}

/// The exit status.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Fault = 1,
    Usage = 2,
    Untrusted = 3,
}

/// Runs the command that the process's arguments ask for.
pub fn main() -> ExitCode {
    ExitCode::from(run(std::env::args_os()))
}

/// Runs a command line that starts with the command's own name, and gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = std::ffi::OsString>) -> u8 {
    let Arguments { command, format } = Arguments::parse_from(arguments);
    let exit = match command {
        Command::Sample(arguments) => sample::run(&arguments, format),
        Command::Prior(arguments) => sample::run_prior(&arguments, format),
        Command::Summary(arguments) => summary::run(&arguments, format),
        Command::Report(arguments) => report::run(&arguments),
        Command::Export(arguments) => export::run(&arguments, format),
        Command::Sweep(arguments) => sweep::run(&arguments, format),
        Command::Density(arguments) => density::run(&arguments, format),
        Command::Bench(arguments) => bench::run(&arguments, format),
        Command::Check(arguments) => check::run(&arguments, format),
        Command::Devices(arguments) => devices::run(&arguments, format),
    };
    exit.unwrap_or_else(|error| {
        complain(&error);
        if error.kind() == ErrorKind::Usage { Exit::Usage } else { Exit::Fault }
    }) as u8
}

fn judged(problems: &[Problem]) -> Exit {
    if problems.is_empty() { Exit::Done } else { Exit::Untrusted }
}
