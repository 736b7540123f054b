//! The table of summaries: which rows a person is shown, and to how many digits.

use std::fmt;

use super::digits::{grouped, magnitude, plain, rounded, significant};
use super::grid::{Line, grid};
use super::strings;
use crate::api::{Element, Fit, Selection, Summaries};
use crate::diagnostics::{Character, Quantile};
use crate::ir::{Origin, Variable};

/// A model with no more elements than this is shown whole. Otherwise its parameters get about as many rows.
const ROWS: usize = 60;
/// A variable of no more elements than this is shown whole.
const SHORT: usize = 12;
/// The first elements of a long variable, which are always shown.
const GLIMPSE: usize = 3;
/// The most rows in all, however many variables there are.
const MOST_ROWS: usize = 100;
/// What stands for a figure that has no meaning.
const ABSENT: &str = "-";

/// The elements that a table shows unless it is asked for others: the start of each variable, and those at fault.
pub fn abridged(fit: &Fit) -> Selection {
    let held = fit.posterior().held();
    let parts = || fit.variables().iter().map(|it| (it.origin == Origin::Parameter, held.within(&it.elements)));
    let rows =
        |most| parts().filter(|(is_parameter, _)| *is_parameter).map(|(_, part)| part.len().min(most)).sum::<usize>();
    let share = (GLIMPSE..=ROWS).rev().find(|&most| rows(most) <= ROWS).unwrap_or(GLIMPSE);
    let starts = |short| {
        parts().flat_map(move |(is_parameter, part)| {
            let shown = match is_parameter {
                _ if held.len() <= ROWS || part.len() <= short => part.len(),
                true if part.len() <= share => part.len(),
                true => share.min(SHORT - 2),
                false => GLIMPSE,
            };
            part[..shown].iter().map(|&position| position..position + 1)
        })
    };
    let short = if starts(SHORT).count() <= MOST_ROWS { SHORT } else { GLIMPSE };
    let starts = Selection::of(starts(short).take(MOST_ROWS));
    let at_fault = fit.problems().iter().flat_map(|problem| problem.parameters.iter().take(GLIMPSE));
    let at_fault = at_fault.filter_map(|name| fit.posterior().select(&[name]).ok()).filter(|named| named.len() == 1);
    at_fault.chain([starts]).collect()
}

impl Summaries<'_> {
    /// What a table calls an element: Stan's name, with labels in place of the indexes that have them.
    pub fn label(&self, element: &Element<'_>) -> String {
        self.labels.labelled(&element.name())
    }

    /// Whether no row varies from draw to draw, so that one column says all.
    pub(super) fn are_constant(&self) -> bool {
        self.rows.iter().all(|(_, summary)| summary.character == Character::Constant)
    }

    pub(super) fn header(&self) -> Vec<String> {
        let mut header = strings(["", "mean", "mcse", "sd"]);
        header.extend(self.probabilities.iter().map(|probability| format!("{}%", plain(100.0 * probability))));
        header.push("mcse_q".to_owned());
        header.extend(self.intervals.iter().flat_map(|_| strings(["hdi_low", "hdi_high"])));
        header.extend(strings(["ess_bulk", "ess_tail", "R-hat"]));
        header
    }

    /// Each estimate ends at the leading digit of its Monte Carlo error.
    pub(super) fn cells(&self, row: usize) -> Vec<String> {
        let (element, summary) = &self.rows[row];
        let shown = |figure: Option<f64>, show: &dyn Fn(f64) -> String| figure.map_or(ABSENT.to_owned(), show);
        let last = summary.mcse_mean.and_then(magnitude).filter(|_| summary.character != Character::Constant);
        let estimate = |number| last.map_or_else(|| plain(number), |last| rounded(number, last));
        let error = |error| significant(error, 1);
        let quantile_error = summary.quantiles.iter().filter_map(|quantile| quantile.mcse).reduce(f64::max);
        let quantile = |quantile: &Quantile| quantile_cell(quantile, last, element.variable.integer);
        let ess = |ess: f64| grouped(ess.round() as usize);

        let mut cells = vec![self.label(element), shown(summary.mean, &estimate), shown(summary.mcse_mean, &error)];
        cells.push(shown(summary.sd, &estimate));
        cells.extend(summary.quantiles.iter().map(quantile));
        cells.push(shown(quantile_error, &error));
        // An interval's ends are at least as uncertain as the quantiles.
        let ends = self.intervals.iter().flat_map(|intervals| intervals.bounds[row]);
        cells.extend(ends.map(|value| quantile(&Quantile { probability: f64::NAN, value, mcse: quantile_error })));
        cells.extend([shown(summary.ess_bulk, &ess), shown(summary.ess_tail, &ess)]);
        cells.push(shown(summary.rhat, &|rhat| if rhat < 100.0 { rounded(rhat, -3) } else { significant(rhat, 3) }));
        cells
    }
}

/// A line after each variable counts the elements that `left_out` says are not shown.
pub fn table(summaries: &Summaries<'_>, left_out: impl Fn(&Variable, usize) -> usize) -> String {
    let are_constant = summaries.are_constant();
    let cells =
        |row| Line::Cells(summaries.cells(row).into_iter().take(if are_constant { 2 } else { usize::MAX }).collect());
    let mut next = 0..;
    let mut lines = Vec::new();
    for block in summaries.rows.chunk_by(|(a, _), (b, _)| a.variable.origin == b.variable.origin) {
        if !lines.is_empty() {
            lines.push(Line::Text(String::new()));
        }
        for rows in block.chunk_by(|(a, _), (b, _)| std::ptr::eq(a.variable, b.variable)) {
            lines.extend(next.by_ref().take(rows.len()).map(cells));
            let left_out = left_out(rows[0].0.variable, rows.len());
            if left_out > 0 {
                lines.push(Line::Text(format!("  ... {} more", grouped(left_out))));
            }
        }
    }
    grid(&if are_constant { strings(["", "value"]) } else { summaries.header() }, 1, &lines)
}

impl fmt::Display for Summaries<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&table(self, |_, _| 0))
    }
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
