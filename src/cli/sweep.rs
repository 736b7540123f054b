//! `manychain sweep`: fits a model under many settings, and says which variables move.

use std::path::PathBuf;

use clap::Args;

use super::inputs::Inputs;
use super::priors::Roles;
use super::report::Places;
use super::shown::Shown;
use super::terminal::{Status, cancel_on_interrupt, say, show};
use super::tuning::Tuning;
use super::{Exit, Format};
use crate::output::SweepReport;
use crate::sweep::{Folder, Plan, Settings, Shard};
use crate::{ReportOptions, Result};

const VARIED: &str = "What to vary";

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Sweep {
    #[command(flatten)]
    inputs: Inputs,
    /// A data value's settings, as a,b,c or lin:FROM:TO:COUNT or log:FROM:TO:COUNT; several make a grid
    #[arg(long, value_name = "NAME=VALUES", help_heading = VARIED)]
    vary: Vec<String>,
    /// A table with a setting in each row, and the varied names as its header
    #[arg(long, value_name = "FILE.csv", help_heading = VARIED)]
    settings: Option<PathBuf>,
    /// Replace a prior, as in 'coef ~ normal(0, s)' with --vary s=...; several for one parameter are compared
    #[arg(long, value_name = "'NAME ~ DIST(...)'", help_heading = VARIED)]
    prior: Vec<String>,
    #[command(flatten)]
    roles: Roles,
    /// Run only the I-th of N parts, from 1; `summary` merges them
    #[arg(long, value_name = "I/N", help_heading = VARIED)]
    shard: Option<String>,
    #[command(flatten, next_help_heading = "Sampling (chosen automatically if left out)")]
    tuning: Tuning,
    #[command(flatten)]
    shown: Shown,
    /// Save each setting in this folder as it is finished, and resume from those that are there
    #[arg(long, value_name = "RUN", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Leave out the settings' draws, which --output saves in RUN/draws/NUMBER
    #[arg(long, requires = "output", help_heading = "Output")]
    summaries_only: bool,
    /// Let --output replace a different sweep
    #[arg(long, requires = "output", help_heading = "Output")]
    overwrite: bool,
    #[command(flatten)]
    places: Places,
}

impl Sweep {
    fn plan(&self, format: Format) -> Result<Plan> {
        let mut settings = Settings::new();
        if let Some(path) = &self.settings {
            settings = settings.with_table(&self.inputs.table(path)?)?;
        }
        let plan = Plan {
            settings: self.vary.iter().try_fold(settings, |settings, text| settings.vary_text(text))?,
            priors: self.prior.clone(),
            variables: self.shown.named.names().into_iter().cloned().collect(),
            brief: format == Format::Table && self.output.is_none(),
            quantiles: self.shown.probabilities(),
            shard: self.shard.as_deref().map(str::parse::<Shard>).transpose()?,
            init: self.tuning.init()?,
        };
        plan.count().map(|_| plan)
    }

    /// Resuming needs the seed that was saved, and shards need the same one with no word between them.
    fn implied_seed(&self) -> Option<u64> {
        let saved = || crate::Sweep::saved_seed(self.output.as_ref()?);
        self.inputs.seed.or_else(saved).or(self.shard.as_ref().map(|_| 0))
    }
}

pub fn run(arguments: &Sweep, format: Format) -> Result<Exit> {
    let Sweep { inputs, tuning, output, summaries_only, overwrite, .. } = arguments;
    let (plan, mut options) = (arguments.plan(format)?, tuning.options(inputs)?);
    options.seed = arguments.implied_seed().unwrap_or(options.seed);
    let (program, data) = (inputs.read()?.changed(&arguments.roles.changes())?, inputs.data()?);
    arguments.places.check()?;

    cancel_on_interrupt(&options.cancel);
    let status = Status::new("Compiling");
    let watch = |progress: crate::sweep::Progress<'_>| status.update_sweep(progress);
    let sweep = match output.clone().map(|path| Folder { path, summaries_only: *summaries_only, overwrite: *overwrite })
    {
        Some(folder) => program.sweep_saved(&data, &plan, &options, folder, watch),
        None => program.sweep_watched(&data, &plan, &options, watch),
    }?;
    drop(status);
    // From here on Ctrl-C ends the process.
    options.cancel.cancel();
    let exit = present(&sweep, &arguments.shown, format);
    // Settings that are all invalid have no summaries for the names to choose from.
    let has_rows = sweep.settings.iter().any(|setting| !setting.rows.is_empty());
    let asked = if has_rows { arguments.shown.report_options() } else { ReportOptions::default() };
    arguments.places.write(|| sweep.report(&asked)).and(exit)
}

/// The path of a saved fit, unless these are parts of a sweep.
pub fn single_fit(paths: &[PathBuf]) -> Option<&PathBuf> {
    paths.first().filter(|path| paths.len() == 1 && !crate::Sweep::is_saved(path))
}

/// The error for flags that a saved sweep cannot serve.
pub fn needs_draws(flags_need: &str) -> crate::Error {
    let error = crate::error::Error::usage(format!("{flags_need} draws, and a sweep as a whole has only summaries"));
    error.note("each setting is a run of its own, in RUN/draws/NUMBER, unless the sweep had --summaries-only").into()
}

/// Opens saved parts of a sweep as one, with only the named variables if any are.
pub fn open(paths: &[PathBuf], names: &[&String]) -> Result<crate::Sweep> {
    let parts = paths.iter().map(crate::Sweep::open).collect::<Result<Vec<_>>>()?;
    let sweep = crate::Sweep::merge(parts)?;
    if names.is_empty() { Ok(sweep) } else { sweep.with_variables(names) }
}

/// Prints a sweep's table and its verdict.
pub fn present(sweep: &crate::Sweep, shown: &Shown, format: Format) -> Result<Exit> {
    let report = SweepReport { sweep, abridged: shown.named.names().is_empty() };
    show(&report, format)?;
    if format == Format::Csv || (format == Format::Json && !sweep.converged()) {
        say(&report.account());
    }
    Ok(judged(sweep))
}

pub fn judged(sweep: &crate::Sweep) -> Exit {
    if sweep.converged() { Exit::Done } else { Exit::Untrusted }
}
