//! `manychain summary`: summarises a saved run. `sample` ends in the same way.

use std::path::PathBuf;

use clap::Args;

use super::report::Pictures;
use super::shown::Shown;
use super::terminal::{Status, echo, say, show};
use super::{Exit, Format, judged, sweep};
use crate::{Fit, Model, Overview, ReportOptions, Result, Selection, View};

#[derive(Args)]
pub struct Summary {
    /// A folder that --output wrote, or several with the shards of a sweep
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    asked: Asked,
}

/// What the summary of one fit can be asked for.
#[derive(Args)]
pub struct Asked {
    #[command(flatten)]
    pub shown: Shown,
    /// Summarise a Stan expression, such as 'coef[4] + coef[5]' or 'steep = slope > 2'; may repeat
    #[arg(long, visible_alias = "expr", value_name = "STAN", allow_hyphen_values = true, help_heading = "Output")]
    expression: Vec<String>,
    /// Add the highest-density interval of this probability, such as 0.94
    #[arg(long, value_name = "P", help_heading = "Output", value_parser = inner_probability)]
    hdi: Option<f64>,
}

impl Asked {
    /// Refuses, before any sampling, what the model does not have. Gives the elements that `--variables` names.
    pub fn check(&self, model: &Model) -> Result<Option<Selection>> {
        self.expression.iter().try_for_each(|expression| model.check_expression(expression))?;
        self.shown.named.select(|names| model.select(names))
    }

    pub fn report_options(&self) -> ReportOptions {
        ReportOptions { expressions: self.expression.clone(), hdi: self.hdi, ..self.shown.report_options() }
    }
}

pub fn run(arguments: &Summary, format: Format) -> Result<Exit> {
    let Summary { runs, asked } = arguments;
    if let Some(run) = sweep::single_fit(runs) {
        return present(&Fit::open(run)?, asked, &Pictures::default(), format);
    } else if !asked.expression.is_empty() || asked.hdi.is_some() {
        return Err(sweep::needs_draws("--expression and --hdi need"));
    }
    let saved = sweep::open(runs, &asked.shown.named.names())?;
    let saved = if asked.shown.quantiles.is_empty() { saved } else { saved.with_quantiles(&asked.shown.quantiles)? };
    sweep::present(&saved, &asked.shown, format)
}

/// Prints a fit's summary and its verdict, and then writes any report.
pub fn present(fit: &Fit, asked: &Asked, pictures: &Pictures, format: Format) -> Result<Exit> {
    let named = asked.shown.named.select(|names| fit.posterior().select(names))?;
    let selection = named.or_else(|| (!asked.expression.is_empty()).then(Selection::default));
    let status =
        Status::new(if selection.is_none() { "Summarising (--variables makes this quicker)" } else { "Summarising" });
    let expressions = asked.expression.iter().map(|expression| fit.evaluate(expression)).collect::<Result<Vec<_>>>()?;
    let (probabilities, short) = (asked.shown.probabilities(), format == Format::Table);
    let has_variables = selection.as_ref().is_none_or(|selection| !selection.is_empty());
    let overview = fit.overview(View { selection, expressions: &expressions, probabilities, hdi: asked.hdi, short });
    drop(status);
    let printed = overview.as_ref().map_err(Clone::clone).and_then(|overview| print(overview, format));
    // A fit that cannot be summarised whole still has a report.
    let drawn = pictures.write(asked, |options| match &overview {
        Ok(overview) if has_variables => overview.page(options, None),
        _ => fit.report(options),
    });
    printed.and(drawn).map(|()| judged(fit.problems()))
}

fn print(overview: &Overview<'_>, format: Format) -> Result<()> {
    echo(&overview.summaries.printed);
    show(overview, format)?;
    if format == Format::Csv || (format == Format::Json && !overview.fit.converged()) {
        say(&overview.account());
    }
    Ok(())
}

fn inner_probability(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|&number| number > 0.0 && number < 1.0);
    number.ok_or("a probability is a number between 0 and 1, such as 0.94")
}
