//! The flags that say what a summary shows.

use clap::Args;

use crate::data::outside_quotes;
use crate::{DEFAULT_QUANTILES, ReportOptions, Result, Selection};

#[derive(Args)]
pub struct Named {
    /// Only these, such as beta,line[1,3]; all parameters are still judged
    #[arg(long, value_name = "NAME,...", help_heading = "Output", value_parser = names)]
    variables: Vec<Names>,
}

#[derive(Args)]
pub struct Shown {
    #[command(flatten)]
    pub named: Named,
    /// The probabilities of the quantiles [default: 0.05,0.5,0.95]
    #[arg(long, value_name = "P,...", help_heading = "Output", value_delimiter = ',', value_parser = probability)]
    pub quantiles: Vec<f64>,
}

#[derive(Clone)]
struct Names(Vec<String>);

impl Named {
    pub fn names(&self) -> Vec<&String> {
        self.variables.iter().flat_map(|names| &names.0).collect()
    }

    /// The named elements, unless none are named.
    pub fn select(&self, select: impl FnOnce(&[&String]) -> Result<Selection>) -> Result<Option<Selection>> {
        (!self.variables.is_empty()).then(|| select(&self.names())).transpose()
    }
}

impl Shown {
    /// Ascending, and each once.
    pub fn probabilities(&self) -> Vec<f64> {
        let mut probabilities =
            if self.quantiles.is_empty() { DEFAULT_QUANTILES.into() } else { self.quantiles.clone() };
        probabilities.sort_by(f64::total_cmp);
        probabilities.dedup();
        probabilities
    }

    pub fn report_options(&self) -> ReportOptions {
        let variables = self.named.names().into_iter().cloned().collect();
        ReportOptions { variables, quantiles: self.quantiles.clone(), ..ReportOptions::default() }
    }
}

/// Splits at the commas outside brackets.
fn names(text: &str) -> Result<Names, &'static str> {
    let (mut inside, mut is_bare) = (false, outside_quotes());
    let names = text.split(|letter| {
        if is_bare(letter) {
            inside = (inside || letter == '[') && letter != ']';
        }
        letter == ',' && !inside
    });
    let names: Vec<String> = names.map(|name| name.trim().to_owned()).collect();
    if names.iter().any(String::is_empty) { Err("a name is empty") } else { Ok(Names(names)) }
}

fn probability(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("a probability is a number from 0 to 1, such as 0.975")
}
