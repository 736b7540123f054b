//! The cells of one column: numbers, or text that has not been interpreted yet.

use std::borrow::Cow;
use std::sync::Arc;

use chrono::NaiveDate;

use super::composed;

/// What R, pandas, Stata, SAS, spreadsheets and databases write where there is no value.
const MISSING: [&str; 12] = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", ".", "?"];
/// These stand for no number, but are common as labels.
const NO_NUMBER: [&str; 2] = ["ND", "-"];

/// The cells of one of a [`Table`](super::Table)'s columns.
#[derive(Clone, Debug)]
pub struct Column(pub(super) Cells);

#[derive(Clone, Debug)]
pub(super) enum Cells {
    /// NaN is a missing cell.
    Numbers(Arc<Vec<f64>>),
    Text(Texts),
}

/// Many short strings in one allocation.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts {
    joined: String,
    ends: Vec<usize>,
    /// The values that the cells may have, where their order is known.
    order: Option<Vec<String>>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    /// Makes room for this many times as much as it holds.
    pub fn reserve(&mut self, times: usize) {
        self.joined.reserve(self.joined.len() * times);
        self.ends.reserve(self.ends.len() * times);
    }

    pub fn get(&self, row: usize) -> &str {
        &self.joined[row.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[row]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    fn of(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut texts = Self::default();
        cells.into_iter().for_each(|cell| texts.push(&composed(cell.as_ref().trim())));
        texts
    }
}

impl Column {
    /// Numbers, with NaN for a missing cell.
    pub fn numbers(cells: impl IntoIterator<Item = f64>) -> Self {
        Self(Cells::Numbers(Arc::new(cells.into_iter().collect())))
    }

    /// Text, which is read as a file's cells are: as labels, numbers or ISO dates. An empty one is missing.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Cells::Text(Texts::of(cells)))
    }

    /// Labels that are coded in the order of `levels`, in place of their sorted order.
    pub fn ordered(cells: impl IntoIterator<Item = impl AsRef<str>>, levels: &[impl AsRef<str>]) -> Self {
        let order = Some(tidied(levels));
        Self(Cells::Text(Texts { order, ..Texts::of(cells) }))
    }

    /// Dates, as days since 1970-01-01.
    pub fn dates(cells: impl IntoIterator<Item = Option<i32>>) -> Self {
        let written =
            |days| NaiveDate::from_epoch_days(days).map_or_else(|| format!("day {days}"), |it| it.to_string());
        Self::text(cells.into_iter().map(|days| days.map(written).unwrap_or_default()))
    }

    pub(super) fn len(&self) -> usize {
        match &self.0 {
            Cells::Numbers(numbers) => numbers.len(),
            Cells::Text(texts) => texts.ends.len(),
        }
    }

    pub(in crate::data) fn cell(&self, row: usize) -> Cow<'_, str> {
        match &self.0 {
            Cells::Numbers(numbers) if numbers[row].is_nan() => "".into(),
            Cells::Numbers(numbers) => numbers[row].to_string().into(),
            Cells::Text(texts) => texts.get(row).into(),
        }
    }

    pub(in crate::data) fn is_like(&self, other: &Self) -> bool {
        self.len() == other.len() && (0..self.len()).all(|row| self.cell(row) == other.cell(row))
    }

    pub(in crate::data) fn order(&self) -> Option<&[String]> {
        if let Cells::Text(texts) = &self.0 { texts.order.as_deref() } else { None }
    }
}

/// Names or labels in the form that a table's own have.
pub fn tidied(texts: &[impl AsRef<str>]) -> Vec<String> {
    texts.iter().map(|text| composed(text.as_ref().trim()).into_owned()).collect()
}

/// Case matters here: `Na` and `Null` are labels.
pub fn is_missing_label(cell: &str) -> bool {
    MISSING.contains(&cell)
}

/// Whether a cell among numbers or dates is missing.
pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().chain(&NO_NUMBER).any(|missing| missing.eq_ignore_ascii_case(cell))
}
