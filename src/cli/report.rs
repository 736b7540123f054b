//! `manychain report`: the page of a saved run. Its flags serve the commands that fit, too.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;

use super::summary::Asked;
use super::terminal::{Status, say, write_out};
use super::{Exit, judged, sweep};
use crate::error::Error;
use crate::{Bands, Fit, Model, Page, ReportOptions, Result};

#[derive(Args)]
#[command(mut_arg("report", |flag| flag.visible_alias("output").help("Write the page to a file, not to standard output")))]
pub struct Report {
    /// A folder that --output wrote, or several with the shards of a sweep
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    pictures: Pictures,
    #[command(flatten)]
    asked: Asked,
}

/// Where a page goes.
#[derive(Args, Default)]
pub struct Places {
    /// Write a page of the verdict, the summary and the figures, which needs no network
    #[arg(long, value_name = "FILE.html", help_heading = "Report")]
    report: Option<PathBuf>,
    /// Write each figure of the report as an SVG file in this folder
    #[arg(long, value_name = "FOLDER", help_heading = "Report")]
    figures: Option<PathBuf>,
}

/// The flags of one fit's report.
#[derive(Args, Default)]
pub struct Pictures {
    #[command(flatten)]
    places: Places,
    /// Add a figure of bands, such as 'line ~ x_grid, points y ~ x | group, curve truth'; may repeat
    #[arg(long, value_name = "Y ~ X,...", allow_hyphen_values = true, help_heading = "Report")]
    bands: Vec<String>,
}

impl Places {
    pub fn is_asked(&self) -> bool {
        self.report.is_some() || self.figures.is_some()
    }

    /// Fails now, not after sampling, if the page could not be written.
    pub fn check(&self) -> Result<()> {
        self.report.iter().try_for_each(Page::check_path)?;
        self.figures.iter().try_for_each(Page::check_folder)
    }

    /// Makes a page and writes it, if that was asked for.
    pub fn write(&self, make: impl FnOnce() -> Result<Page>) -> Result<()> {
        if !self.is_asked() {
            return Ok(());
        }
        let page = drawn(make)?;
        if let Some(path) = &self.report {
            page.save(path)?;
            say(&format!("The report is in {}", path.display()));
        }
        if let Some(folder) = &self.figures {
            page.save_figures(folder)?;
            say(&format!("The figures are in {}", folder.display()));
        }
        Ok(())
    }
}

impl Pictures {
    /// Refuses, before any sampling, what could not be drawn or written.
    pub fn check(&self, model: &Model) -> Result<()> {
        if !self.bands.is_empty() && !self.places.is_asked() {
            return Err(Error::usage("--bands adds a figure to a report")
                .note("add --report FILE.html or --figures FOLDER")
                .into());
        }
        self.bands.iter().try_for_each(|text| text.parse::<Bands>()?.check(model))?;
        self.places.check()
    }

    pub fn write(&self, asked: &Asked, make: impl FnOnce(&ReportOptions) -> Result<Page>) -> Result<()> {
        self.places.write(|| make(&self.options(asked)?))
    }

    fn options(&self, asked: &Asked) -> Result<ReportOptions> {
        let bands = self.bands.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        Ok(ReportOptions { bands, ..asked.report_options() })
    }
}

pub fn run(arguments: &Report) -> Result<Exit> {
    let Report { runs, pictures, asked } = arguments;
    let (options, places) = (pictures.options(asked)?, &pictures.places);
    if !places.is_asked() && io::stdout().is_terminal() {
        return Err(Error::usage("the report is a page for a browser")
            .note("add --report FILE.html, or > FILE.html")
            .into());
    }
    let Some(run) = sweep::single_fit(runs) else {
        let saved = sweep::open(runs, &[])?;
        return deliver(places, || saved.report(&options)).map(|()| sweep::judged(&saved));
    };
    let fit = Fit::open(run)?;
    deliver(places, || fit.report(&options))?;
    fit.problems().iter().for_each(|problem| say(&format!("Do not trust this fit. {problem}")));
    Ok(judged(fit.problems()))
}

/// To its files, or with none to standard output.
fn deliver(places: &Places, make: impl FnOnce() -> Result<Page>) -> Result<()> {
    if places.is_asked() {
        return places.check().and_then(|()| places.write(make));
    }
    let html = drawn(make)?.html();
    write_out(|out| out.write_all(html.as_bytes()))
}

fn drawn(make: impl FnOnce() -> Result<Page>) -> Result<Page> {
    let _status = Status::new("Drawing the report");
    make()
}
