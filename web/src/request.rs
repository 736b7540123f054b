//! What the page's form holds, as the library's types.

use manychain::sweep::{Plan, Settings};
use manychain::{Data, DecimalMark, Device, Options, ReportOptions, Sampler, Table};
use serde::Deserialize;

use crate::{Fault, Result};

/// Each list has the lines of a field, which are written as the command's flag of the same name is.
#[derive(Deserialize)]
pub struct Request {
    pub program: String,
    pub priors: Vec<String>,
    pub variables: Vec<String>,
    set: Vec<String>,
    bind: Vec<String>,
    labels: Vec<String>,
    vary: Vec<String>,
    bands: Vec<String>,
    missing_as_nan: bool,
    decimal: Option<String>,
    device: Place,
    ess: Option<usize>,
    target_accept: Option<f64>,
    seed: u64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Place {
    Gpu,
    Cpu,
    Nuts,
}

impl Request {
    /// Adds the form's values to the files', and says how to read their tables.
    pub fn complete(&self, mut data: Data) -> Result<Data> {
        for (name, value) in assignments(&self.set, "Values")? {
            data = data.set(name, value).map_err(manychain::Error::from)?;
        }
        for (name, columns) in assignments(&self.bind, "Columns")? {
            data = data.bind(name, &Table::split_list(columns));
        }
        for (name, labels) in assignments(&self.labels, "Labels")? {
            data = data.labelled(name, &Table::split_list(labels));
        }
        if let Some(mark) = &self.decimal {
            data = data.decimal_mark(if mark == "comma" { DecimalMark::Comma } else { DecimalMark::Point });
        }
        Ok(if self.missing_as_nan { data.missing_as_nan() } else { data })
    }

    /// The names that a replaced prior may use although the program does not declare them.
    pub fn set_names(&self) -> Result<Vec<&str>> {
        Ok(assignments(&self.set, "Values")?.into_iter().map(|(name, _)| name).collect())
    }

    /// A fit starts on the browser's one adapter, and moves to the CPU if that cannot give the right answer.
    pub fn options(&self) -> Options {
        let Self { ess, target_accept, seed, .. } = *self;
        let options = Options { ess, target_accept, seed, ..Options::default() };
        match self.device {
            Place::Gpu => Options { adapter: Some("0".to_owned()), ..options },
            Place::Cpu => Options { device: Device::Cpu, ..options },
            Place::Nuts => Options { device: Device::Cpu, sampler: Sampler::Nuts, ..options },
        }
    }

    pub fn plan(&self) -> Result<Plan> {
        let mut settings = Settings::new();
        for (name, values) in assignments(&self.vary, "What a sweep varies")? {
            settings = settings.vary_text(&format!("{name}={values}"))?;
        }
        let (priors, variables) = (self.priors.clone(), self.variables.clone());
        Ok(Plan { settings, priors, variables, brief: true, ..Plan::default() })
    }

    pub fn report_options(&self) -> Result<ReportOptions> {
        let bands = self.bands.iter().map(|line| line.parse()).collect::<manychain::Result<_>>()?;
        Ok(ReportOptions { variables: self.variables.clone(), bands, ..ReportOptions::default() })
    }
}

fn assignments<'a>(lines: &'a [String], field: &str) -> Result<Vec<(&'a str, &'a str)>> {
    let mut found: Vec<(&str, &str)> = Vec::new();
    for line in lines {
        let sides = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
        let Some((name, value)) = sides.filter(|(name, value)| !name.is_empty() && !value.is_empty()) else {
            return Err(Fault::new(format!("under \"{field}\", the line `{line}` is not of the form NAME = ...")));
        };
        if found.iter().any(|(other, _)| *other == name) {
            return Err(Fault::new(format!("under \"{field}\", `{name}` has two lines")));
        }
        found.push((name, value));
    }
    Ok(found)
}
