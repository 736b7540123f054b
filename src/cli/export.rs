//! `manychain export`: a saved run's draws as CSV, for other programs.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use clap::Args;

use super::shown::Named;
use super::terminal::{Status, exit_on_interrupt, say, show};
use super::{Exit, Format, judged, sweep};
use crate::api::{WholeFile, unwritable};
use crate::error::Error;
use crate::output::{Report, SweepReport};
use crate::{Fit, Result};

#[derive(Args)]
pub struct Export {
    /// A folder that --output wrote, or several with the shards of a sweep
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// Write the CSV to a new file, not to standard output
    #[arg(long, value_name = "FILE.csv", group = "place")]
    output: Option<PathBuf>,
    /// Write Stan CSV instead, in a new folder that CmdStanPy opens
    #[arg(long, value_name = "FOLDER", group = "place")]
    stan_csv: Option<PathBuf>,
    /// Let --output or --stan-csv replace an earlier export
    #[arg(long, requires = "place")]
    overwrite: bool,
    #[command(flatten)]
    named: Named,
}

pub fn run(arguments: &Export, format: Format) -> Result<Exit> {
    let Export { runs, output, stan_csv, overwrite, named } = arguments;
    if format == Format::Json {
        return Err(Error::usage("`export` writes CSV, so it cannot take --format json").into());
    }
    let Some(run) = sweep::single_fit(runs) else { return export_sweep(arguments) };
    let fit = Fit::open(run)?;
    let named = named.select(|names| fit.posterior().select(names))?;
    let selection = named.as_ref().unwrap_or(fit.posterior().held());
    exit_on_interrupt();
    let status = (output.is_some() || stan_csv.is_some()).then(|| Status::new("Exporting"));
    match (output, stan_csv) {
        (Some(path), _) => write_file(path, *overwrite, |file| fit.write_csv(selection, file))?,
        (_, Some(folder)) => fit.save_stan_csv(selection, folder, *overwrite)?,
        _ => fit.write_csv(selection, BufWriter::new(io::stdout().lock()))?,
    }
    drop(status);
    fit.problems().iter().for_each(|problem| say(&format!("Do not trust these draws. {problem}")));
    Ok(judged(fit.problems()))
}

/// A sweep has no draws of its own, so it gives its tidy table.
fn export_sweep(Export { runs, output, stan_csv, overwrite, named }: &Export) -> Result<Exit> {
    if stan_csv.is_some() {
        return Err(sweep::needs_draws("--stan-csv needs"));
    }
    let saved = sweep::open(runs, &named.names())?;
    let report = SweepReport { sweep: &saved, abridged: false };
    match output {
        Some(path) => write_file(path, *overwrite, |mut file| {
            report.write_csv(&mut file).map_err(|cause| unwritable(path, cause.kind()))
        }),
        None => show(&report, Format::Csv),
    }?;
    if !saved.converged() {
        say(&report.account());
    }
    Ok(sweep::judged(&saved))
}

/// The file appears whole or not at all.
fn write_file(path: &Path, overwrite: bool, write: impl FnOnce(BufWriter<&File>) -> Result<()>) -> Result<()> {
    if path.exists() && !(overwrite && path.is_file()) {
        let note = if path.is_file() { "add --overwrite to replace it" } else { "--output names a file" };
        return Err(Error::data(format!("{} already exists", path.display())).note(note).into());
    }
    WholeFile::new(path)?.write(|file, _| write(BufWriter::new(file)))
}
