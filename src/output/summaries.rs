//! The table of summaries: which rows a person is shown, and to how many digits.

use std::fmt;

use super::digits::grouped;
use super::figures::{cells, header};
use super::grid::{Line, grid};
use super::strings;
use crate::api::{Element, Fit, Selection, Summaries};
use crate::diagnostics::Character;
use crate::ir::{Origin, Variable};

/// A model with no more elements than this is shown whole. Otherwise its parameters get about as many rows.
const ROWS: usize = 60;
/// A variable of no more elements than this is shown whole.
const SHORT: usize = 12;
/// The first elements of a long variable, which are always shown.
const GLIMPSE: usize = 3;
/// The most rows in all, however many variables there are.
const MOST_ROWS: usize = 100;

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
        [vec![String::new()], header(&self.probabilities, self.intervals.is_some())].concat()
    }

    pub(super) fn cells(&self, row: usize) -> Vec<String> {
        let ((element, summary), interval) = (&self.rows[row], self.intervals.as_ref().map(|it| it.bounds[row]));
        [vec![self.label(element)], cells(summary, element.variable.integer, interval)].concat()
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
