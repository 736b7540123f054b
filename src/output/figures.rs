//! One summary's figures, as a table, CSV and JSON show them.

use serde_json::{Map, Value, json};

use super::digits::{grouped, magnitude, plain, rounded, significant};
use super::{csv_number, strings};
use crate::diagnostics::{Character, Quantile, Summary};

/// What stands for a figure that has no meaning.
const ABSENT: &str = "-";

/// The headings of [`cells`].
pub fn header(probabilities: &[f64], has_interval: bool) -> Vec<String> {
    let mut header = strings(["mean", "mcse", "sd"]);
    header.extend(probabilities.iter().map(|probability| format!("{}%", plain(100.0 * probability))));
    header.push("mcse_q".to_owned());
    header.extend(strings(["hdi_low", "hdi_high"]).into_iter().filter(|_| has_interval));
    header.extend(strings(["ess_bulk", "ess_tail", "R-hat"]));
    header
}

/// Each estimate ends at the leading digit of its Monte Carlo error.
pub fn cells(summary: &Summary, integer: bool, interval: Option<[f64; 2]>) -> Vec<String> {
    let shown = |figure: Option<f64>, show: &dyn Fn(f64) -> String| figure.map_or(ABSENT.to_owned(), show);
    let last = summary.mcse_mean.and_then(magnitude).filter(|_| summary.character != Character::Constant);
    let estimate = |number| last.map_or_else(|| plain(number), |last| rounded(number, last));
    let error = |error| significant(error, 1);
    let quantile_error = summary.quantiles.iter().filter_map(|quantile| quantile.mcse).reduce(f64::max);
    let quantile = |quantile: &Quantile| quantile_cell(quantile, last, integer);
    let ess = |ess: f64| grouped(ess.round() as usize);

    let mut cells = vec![shown(summary.mean, &estimate), shown(summary.mcse_mean, &error)];
    cells.push(shown(summary.sd, &estimate));
    cells.extend(summary.quantiles.iter().map(quantile));
    cells.push(shown(quantile_error, &error));
    // An interval's ends are at least as uncertain as the quantiles.
    let ends = interval.into_iter().flatten();
    cells.extend(ends.map(|value| quantile(&Quantile { probability: f64::NAN, value, mcse: quantile_error })));
    cells.extend([shown(summary.ess_bulk, &ess), shown(summary.ess_tail, &ess)]);
    cells.push(shown(summary.rhat, &|rhat| if rhat < 100.0 { rounded(rhat, -3) } else { significant(rhat, 3) }));
    cells
}

/// A quantile keeps its row's digits, unless its own error is of quite another size than the mean's.
fn quantile_cell(quantile: &Quantile, row_last: Option<i32>, integer: bool) -> String {
    match (quantile.mcse.and_then(magnitude), row_last) {
        _ if integer || quantile.value.fract() == 0.0 && quantile.value.abs() < 1e15 => plain(quantile.value),
        (Some(own), Some(row)) if (row..=row + 1).contains(&own) => rounded(quantile.value, row),
        (Some(own), _) => rounded(quantile.value, own),
        (None, _) => plain(quantile.value),
    }
}

/// The headings of [`csv_figures`].
pub fn csv_header(probabilities: &[f64]) -> Vec<String> {
    let mut header = strings(["variable", "mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "rhat"]);
    header.extend(probabilities.iter().map(|probability| format!("q{probability}")));
    header.extend(probabilities.iter().map(|probability| format!("mcse_q{probability}")));
    header
}

pub fn csv_figures(name: String, summary: &Summary) -> Vec<String> {
    let Summary { mean, sd, mcse_mean, ess_bulk, ess_tail, rhat, ref quantiles, .. } = *summary;
    let figures = [mean, sd, mcse_mean, ess_bulk, ess_tail, rhat].into_iter();
    let figures = figures.chain(quantiles.iter().map(|quantile| Some(quantile.value)));
    let figures = figures.chain(quantiles.iter().map(|quantile| quantile.mcse));
    std::iter::once(name).chain(figures.map(csv_number)).collect()
}

/// It has the element's `label` if that is not its `name`.
pub fn figures_json(summary: &Summary, name: &str, label: String) -> Value {
    let Summary { mean, sd, mcse_mean, ess_bulk, ess_tail, rhat, quantiles, .. } = summary;
    let by_probability = |figure: fn(&Quantile) -> Value| -> Map<_, _> {
        quantiles.iter().map(|quantile| (quantile.probability.to_string(), figure(quantile))).collect()
    };
    let mut figures = json!({
        "mean": mean, "sd": sd, "mcse_mean": mcse_mean, "ess_bulk": ess_bulk, "ess_tail": ess_tail, "rhat": rhat,
        "quantiles": by_probability(|quantile| quantile.value.into()),
        "mcse_quantiles": by_probability(|quantile| quantile.mcse.into()),
    });
    if label != name {
        figures["label"] = label.into();
    }
    figures
}
