//! Predictive checks: a few statistics of the data, beside those of data sets that the model makes.

use serde::{Deserialize, Serialize};

use super::{Fit, Pointwise, Result, batch_length};
use crate::diagnostics::mean_and_variance;
use crate::error::ErrorKind;

/// The most data sets that are made, and the fewest.
const DATA_SETS: [usize; 2] = [4000, 200];
/// Between those, as many are made as have this many numbers in all.
const NUMBERS: usize = 1 << 25;
const STATISTICS: [&str; 4] = ["mean", "sd", "min", "max"];

/// How the data compare with their replicates. It displays as a table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PredictiveCheck {
    pub statistics: Vec<Statistic>,
    /// The number of replicated data sets.
    pub replicates: usize,
    /// Sentences on what could not be replicated.
    pub notes: Vec<String>,
}

/// One statistic of one observed variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistic {
    pub variable: String,
    /// `mean`, `sd`, `min` or `max`, or `value` for a variable of one number.
    pub statistic: String,
    pub observed: f64,
    /// Those at [`PredictiveCheck::PROBABILITIES`], among the replicates.
    pub quantiles: [f64; 3],
    /// The share of replicates in which it is greater than observed, with ties counted as half.
    pub share_above: f64,
}

impl PredictiveCheck {
    pub const PROBABILITIES: [f64; 3] = [0.05, 0.5, 0.95];
    /// What it is kept under among a fit's annotations.
    pub(crate) const KEY: &str = "predictive";
}

impl Fit {
    /// Compares the data with the [`replicates`](Self::replicates) of some evenly spread draws.
    pub fn predictive_check(&self, replicates: &Pointwise) -> Result<PredictiveCheck> {
        let (draws, [most, fewest]) = (&replicates.draws, DATA_SETS);
        let chosen: Vec<_> = self.spread((NUMBERS / draws.held().len().max(1)).clamp(fewest, most)).collect();
        let mut found = Vec::<Vec<[f64; 4]>>::new();
        for batch in chosen.chunks(batch_length(draws.held().len())) {
            for set in draws.values_at(batch.iter().copied(), draws.held())?.transpose().column_iter() {
                let of_each =
                    draws.variables().iter().map(|variable| statistics(&set.as_slice()[variable.elements.clone()]));
                found.extend(
                    Some(of_each.collect::<Vec<_>>()).filter(|all| all.iter().flatten().all(|it| it.is_finite())),
                );
            }
        }
        let mut check =
            PredictiveCheck { statistics: Vec::new(), replicates: found.len(), notes: replicates.left_out.clone() };
        if found.len() < chosen.len() {
            check.notes.push(format!(
                "{} of {} draws are left out: they are so extreme that no data can be drawn from them.",
                chosen.len() - found.len(),
                chosen.len()
            ));
        }
        for (position, (variable, values)) in draws.variables().iter().zip(&replicates.observed).enumerate() {
            let names = if values.len() == 1 { &["value"][..] } else { &STATISTICS };
            for (which, (name, observed)) in names.iter().zip(statistics(values)).enumerate() {
                let replicated = found.iter().map(|set| set[position][which]).collect();
                check.statistics.extend(Statistic::new(&variable.name, name, observed, replicated));
            }
        }
        Ok(check)
    }

    /// Has the fit carry a [`predictive_check`](Self::predictive_check), or the reason that the likelihood allows none.
    /// Its overview then shows that. Gives the replicates, to [`attach`](Self::attach) if they are to be saved.
    pub fn add_predictive_check(&mut self) -> Result<Option<Pointwise>> {
        let (check, replicates) = match self.replicates() {
            Ok(replicates) => (self.predictive_check(&replicates)?, Some(replicates)),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                let line = error.line().map(|line| format!(" (line {line})")).unwrap_or_default();
                let notes = vec![format!("The data are not compared with the model: {}{line}.", error.message())];
                (PredictiveCheck { notes, ..PredictiveCheck::default() }, None)
            }
            Err(error) => return Err(error),
        };
        self.annotate(PredictiveCheck::KEY, serde_json::json!(check));
        Ok(replicates)
    }
}

fn statistics(values: &[f64]) -> [f64; 4] {
    let (mean, variance) = mean_and_variance(values);
    let extreme = |choose: fn(f64, f64) -> f64| values.iter().copied().reduce(choose).unwrap_or(f64::NAN);
    [mean, variance.sqrt(), extreme(f64::min), extreme(f64::max)]
}

impl Statistic {
    fn new(variable: &str, statistic: &str, observed: f64, mut replicated: Vec<f64>) -> Option<Self> {
        let last = replicated.len().checked_sub(1).filter(|_| observed.is_finite())?;
        replicated.sort_unstable_by(f64::total_cmp);
        let halves: usize = replicated.iter().map(|&it| usize::from(it > observed) + usize::from(it >= observed)).sum();
        Some(Self {
            variable: variable.to_owned(),
            statistic: statistic.to_owned(),
            observed,
            quantiles: PredictiveCheck::PROBABILITIES.map(|at| replicated[(at * last as f64).round() as usize]),
            share_above: 0.5 * halves as f64 / replicated.len() as f64,
        })
    }
}
