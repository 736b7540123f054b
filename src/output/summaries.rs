//! The table of summaries: which rows a person is shown, and to how many digits.

use std::fmt;

use super::digits::{grouped, magnitude, plain, rounded, significant};
use super::grid::{Line, grid};
use super::strings;
use crate::api::{Element, Fit, Model, Selection, Summaries};
use crate::diagnostics::{Character, Quantile, Summary};
use crate::ir::{Origin, Variable};

/// A model with no more elements than this is shown whole. Otherwise its parameters get about as many rows.
const ROWS: usize = 60;
/// A variable of no more elements than this is shown whole.
const SHORT: usize = 12;
/// The first elements of a long variable, which are always shown.
const GLIMPSE: usize = 3;
/// What stands for a figure that has no meaning.
const ABSENT: &str = "-";

/// The elements that a table shows unless it is asked for others: the start of each variable, and those at fault.
pub fn abridged(model: &Model, fit: &Fit) -> Selection {
    let variables = model.variables();
    let is_parameter = |variable: &&Variable| variable.origin == Origin::Parameter;
    let rows = |most| variables.iter().filter(is_parameter).map(|it| it.elements.len().min(most)).sum::<usize>();
    let share = (GLIMPSE..=ROWS).rev().find(|&most| rows(most) <= ROWS).unwrap_or(GLIMPSE);
    let whole = variables.iter().map(|variable| variable.elements.len()).sum::<usize>() <= ROWS;
    let starts = Selection::of(variables.iter().map(|variable| {
        let (start, length) = (variable.elements.start, variable.elements.len());
        let shown = match is_parameter(&variable) {
            _ if whole || length <= SHORT => length,
            true if length <= share => length,
            true => share.min(SHORT - 2),
            false => GLIMPSE,
        };
        start..start + shown
    }));
    let at_fault = fit.problems().iter().flat_map(|problem| problem.parameters.iter().take(GLIMPSE));
    let at_fault = at_fault.filter_map(|name| model.select(&[name]).ok()).filter(|named| named.len() == 1);
    at_fault.fold(starts, |shown, named| shown.union(&named))
}

/// With `abridged`, a line after each variable counts the elements that were left out.
pub fn table(summaries: &Summaries<'_>, abridged: bool) -> String {
    let mut header = strings(["", "mean", "mcse", "sd"]);
    header.extend(summaries.probabilities.iter().map(|probability| format!("{}%", plain(100.0 * probability))));
    header.extend(strings(["mcse_q", "ess_bulk", "ess_tail", "R-hat"]));
    let mut lines = Vec::new();
    for block in summaries.rows.chunk_by(|(a, _), (b, _)| a.variable.origin == b.variable.origin) {
        if !lines.is_empty() {
            lines.push(Line::Text(String::new()));
        }
        for rows in block.chunk_by(|(a, _), (b, _)| std::ptr::eq(a.variable, b.variable)) {
            lines.extend(rows.iter().map(|(element, summary)| Line::Cells(cells(element, summary))));
            let left_out = rows[0].0.variable.elements.len() - rows.len();
            if abridged && left_out > 0 {
                lines.push(Line::Text(format!("  ... {} more", grouped(left_out))));
            }
        }
    }
    grid(&header, 1, &lines)
}

impl fmt::Display for Summaries<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&table(self, false))
    }
}

/// Each estimate ends at the leading digit of its Monte Carlo error.
fn cells(element: &Element<'_>, summary: &Summary) -> Vec<String> {
    let shown = |figure: Option<f64>, show: &dyn Fn(f64) -> String| figure.map_or(ABSENT.to_owned(), show);
    let last = summary.mcse_mean.and_then(magnitude).filter(|_| summary.character != Character::Constant);
    let estimate = |number| last.map_or_else(|| plain(number), |last| rounded(number, last));
    let error = |error| significant(error, 1);
    let quantile_error = summary.quantiles.iter().filter_map(|quantile| quantile.mcse).reduce(f64::max);
    let ess = |ess: f64| grouped(ess.round() as usize);

    let mut cells = vec![element.name(), shown(summary.mean, &estimate), shown(summary.mcse_mean, &error)];
    cells.push(shown(summary.sd, &estimate));
    cells.extend(summary.quantiles.iter().map(|quantile| quantile_cell(quantile, last, element.variable.integer)));
    cells.extend([shown(quantile_error, &error), shown(summary.ess_bulk, &ess), shown(summary.ess_tail, &ess)]);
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
