//! The values that a sweep tries: lists, ranges and tables, crossed with each other.

use crate::api::Result;
use crate::data::Table;
use crate::error::Error;

/// The most settings that a sweep may have.
pub const MOST_SETTINGS: usize = 100_000;

const FORMS: &str = "write a list such as 0.1,1,10, or a range such as lin:0:1:11 or log:0.01:10:16";

/// The values of some data, for each setting. Each call crosses its values with those so far, and runs fastest.
///
/// A name is that of a data variable (`scale`), of a part of one (`scales[2]`), or of an argument of a replaced prior.
/// Every element under the name gets the value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    names: Vec<String>,
    /// Each has columns of one length, for some of the names in turn.
    factors: Vec<Vec<Vec<f64>>>,
}

impl Settings {
    pub fn new() -> Self {
        Self::default()
    }

    /// Tries each of these values for a name.
    pub fn vary(self, name: &str, values: impl IntoIterator<Item = f64>) -> Result<Self> {
        self.crossed(vec![(name.to_owned(), values.into_iter().take(MOST_SETTINGS + 1).collect())])
    }

    /// The same from `NAME=a,b,c`, `NAME=lin:FROM:TO:COUNT` or `NAME=log:FROM:TO:COUNT`. A range has both its ends.
    pub fn vary_text(self, text: &str) -> Result<Self> {
        let unreadable = |why: String| Error::usage(format!("cannot vary `{}`: {why}", text.trim())).note(FORMS);
        let (name, values) = text.split_once('=').ok_or_else(|| unreadable("it is not NAME=VALUES".to_owned()))?;
        self.vary(name, parse(values).map_err(unreadable)?)
    }

    /// Tries each row of a table, whose columns have the names of what they vary.
    pub fn with_table(self, table: &Table) -> Result<Self> {
        let columns = table.number_columns().map_err(|error| error.note("a table of settings holds only numbers"))?;
        if table.rows() == 0 || columns.is_empty() {
            return Err(Error::data(format!("{} has no settings under a header of names", table.origin())).into());
        }
        self.crossed(columns)
    }

    /// In the order that they were given.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// It is one if nothing is varied.
    pub(super) fn count(&self) -> usize {
        self.factors.iter().map(|columns| columns[0].len()).product()
    }

    /// One for each name, in the setting at a position that counts from zero.
    pub(super) fn values(&self, mut position: usize) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.names.len());
        for columns in self.factors.iter().rev() {
            let rows = columns[0].len();
            values.extend(columns.iter().rev().map(|column| column[position % rows]));
            position /= rows;
        }
        values.reverse();
        values
    }

    /// What each name is given.
    pub(super) fn columns(&self) -> impl Iterator<Item = &[f64]> {
        self.factors.iter().flatten().map(Vec::as_slice)
    }

    fn crossed(mut self, columns: Vec<(String, Vec<f64>)>) -> Result<Self> {
        let mut factor = Vec::new();
        for (name, values) in columns {
            let name = name.split(',').map(str::trim).collect::<Vec<_>>().join(",");
            let fault = match () {
                () if name.is_empty() => "a name to vary is empty".to_owned(),
                () if self.names.contains(&name) => format!("`{name}` is varied twice"),
                () if values.is_empty() => format!("`{name}` is given no values"),
                () if values.iter().any(|value| value.is_nan()) => format!("a value of `{name}` is not a number"),
                () => String::new(),
            };
            if !fault.is_empty() {
                return Err(Error::usage(fault).into());
            }
            self.names.push(name);
            // Adding zero turns minus zero into zero, so that equal values have equal bits.
            factor.push(values.into_iter().map(|value| value + 0.0).collect::<Vec<_>>());
        }
        within_limit(self.count(), factor[0].len())?;
        self.factors.push(factor);
        Ok(self)
    }
}

/// The product of two numbers of settings, unless it is past the limit.
pub(super) fn within_limit(count: usize, factor: usize) -> Result<usize> {
    count.checked_mul(factor).filter(|&product| product <= MOST_SETTINGS).ok_or_else(|| {
        let error = Error::usage(format!("the sweep has more than the limit of {MOST_SETTINGS} settings"));
        error.note("every --vary multiplies their number; a table of settings can spread fewer over many names").into()
    })
}

fn parse(text: &str) -> Result<Vec<f64>, String> {
    match text.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        [""] => Err("it has no values".to_owned()),
        [list] => list.split(',').map(number).collect(),
        [scale @ ("lin" | "log"), from, to, count] => {
            let count: u128 = count.parse().map_err(|_| format!("the count `{count}` is not a whole number"))?;
            if count > MOST_SETTINGS as u128 {
                return Err(format!("{count} is more than the limit of {MOST_SETTINGS} settings"));
            }
            range(scale == "log", number(from)?, number(to)?, count as usize)
        }
        _ => Err("a range is lin:FROM:TO:COUNT or log:FROM:TO:COUNT".to_owned()),
    }
}

fn number(text: &str) -> Result<f64, String> {
    let text = text.trim();
    let fault = || if text.is_empty() { "a value is empty".to_owned() } else { format!("`{text}` is not a number") };
    text.parse().ok().filter(|number: &f64| !number.is_nan()).ok_or_else(fault)
}

fn range(logarithmic: bool, from: f64, to: f64, count: usize) -> Result<Vec<f64>, String> {
    let fault = match count {
        _ if !(from.is_finite() && to.is_finite()) => "a range needs finite ends",
        _ if logarithmic && (from == 0.0 || to == 0.0 || from.signum() != to.signum()) => {
            "a log range cannot reach or pass through zero"
        }
        0 => "the range is empty, since its count is 0",
        1 if from != to => "a range has both its ends, so its count is at least 2",
        2.. if from == to => "the range is empty, since its ends are the same",
        _ => {
            let value = |step: usize| match step {
                0 => from,
                _ if step + 1 == count => to,
                _ => between(logarithmic, from, to, step as f64 / (count - 1) as f64),
            };
            return Ok((0..count).map(value).collect());
        }
    };
    Err(fault.to_owned())
}

/// Rounding off the last digits makes a tenth `0.1`. With `libm`, the shards of a sweep agree on any machines.
fn between(logarithmic: bool, from: f64, to: f64, share: f64) -> f64 {
    let mix = |from: f64, to: f64| from * (1.0 - share) + to * share;
    let (value, size) = if logarithmic {
        let value = libm::exp10(mix(libm::log10(from.abs()), libm::log10(to.abs()))).copysign(from);
        (value, 10.0 * value.abs())
    } else {
        (mix(from, to), from.abs().max(to.abs()))
    };
    let digits = 14.0 + libm::log10(value.abs()).floor() - libm::log10(size).floor();
    if digits < 0.0 { 0.0 } else { format!("{value:.*e}", digits as usize).parse().unwrap_or(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_have_both_ends_and_round_values() {
        assert_eq!(parse("lin:-0.3:0.3:7").unwrap(), [-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3]);
        assert_eq!(parse("lin:10:1:4").unwrap(), [10.0, 7.0, 4.0, 1.0]);
        assert_eq!(parse("log:0.001:100:6").unwrap(), [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]);
        assert_eq!(parse("log:-1:-64:7").unwrap(), [-1.0, -2.0, -4.0, -8.0, -16.0, -32.0, -64.0]);
        assert_eq!(parse("lin:1:1000:1000").unwrap(), (1..=1000).map(f64::from).collect::<Vec<_>>());
        assert_eq!(parse(" 1, 2.5e3 ,inf").unwrap(), [1.0, 2500.0, f64::INFINITY]);
    }

    #[test]
    fn the_last_name_runs_fastest() {
        let settings = Settings::new().vary("a", [1.0, 2.0]).unwrap().vary_text("b[1, 2]=3,4,5").unwrap();
        assert_eq!(settings.names(), ["a", "b[1,2]"]);
        let all: Vec<_> = (0..settings.count()).map(|position| settings.values(position)).collect();
        assert_eq!(all, [[1.0, 3.0], [1.0, 4.0], [1.0, 5.0], [2.0, 3.0], [2.0, 4.0], [2.0, 5.0]]);
    }
}
