//! A column's cells as numbers, however their decimals and thousands are marked.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::column::{Cells, Texts, is_missing};
use super::{Field, Table};
use crate::error::{Error, Result};

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// A column as numbers, with NaN in its missing cells.
pub struct Numbers {
    pub values: Arc<Vec<f64>>,
    /// The first missing cell. One that says `NaN` has been given a value.
    pub gap: Option<usize>,
}

impl Numbers {
    /// Each NaN is a missing cell.
    pub fn of(values: Arc<Vec<f64>>) -> Self {
        Self { gap: values.iter().position(|value| value.is_nan()), values }
    }
}

impl DecimalMark {
    fn read(self, cell: &str) -> Option<f64> {
        if (self == Self::Point || !cell.contains('.'))
            && let Ok(number) = cell.parse::<f64>()
        {
            // Digits that overflow are a mistake, where `Inf` is meant.
            return (number.is_finite() || !has_digit(cell)).then_some(number);
        }
        truth(cell).or_else(|| self.plain(cell)?.parse().ok().filter(|number: &f64| number.is_finite()))
    }

    /// The cell with a decimal point, and without the marks between its thousands.
    fn plain(self, cell: &str) -> Option<String> {
        let (decimal, thousands) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, digits) = cell.strip_prefix(['-', '\u{2212}']).map_or(("", cell), |digits| ("-", digits));
        let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
        let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']);
        let first = groups.next().filter(|_| has_digit(cell))?;
        let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
        let mut plain = [sign, first].concat();
        for group in groups {
            plain += (leads && group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit())).then_some(group)?;
        }
        if !fraction.is_empty() {
            plain.extend([".", fraction]);
        }
        Some(plain)
    }

    /// The numbers, or the first row that is not one.
    fn read_all(self, texts: &Texts) -> Result<Numbers, usize> {
        let mut gap = None;
        let read = |(row, cell)| {
            let missing = || is_missing(cell).then(|| gap.get_or_insert(row)).map(|_| f64::NAN);
            self.read(cell).or_else(missing).ok_or(row)
        };
        let values = Arc::new(texts.iter().enumerate().map(read).collect::<Result<_, _>>()?);
        Ok(Numbers { values, gap })
    }
}

fn has_digit(cell: &str) -> bool {
    cell.bytes().any(|byte| byte.is_ascii_digit())
}

fn truth(cell: &str) -> Option<f64> {
    let words = [("true", 1.0), ("false", 0.0), ("yes", 1.0), ("no", 0.0)];
    words.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(cell)).map(|(_, number)| number)
}

/// Whether a cell is a number in figures, under either mark.
pub(super) fn is_number(cell: &str) -> bool {
    has_digit(cell) && [DecimalMark::Point, DecimalMark::Comma].iter().any(|mark| mark.read(cell).is_some())
}

/// The mark that the first cell to allow only one of them has.
fn evident_mark(texts: &Texts) -> Option<DecimalMark> {
    texts.iter().filter(|cell| cell.contains(['.', ','])).find_map(|cell| {
        match (DecimalMark::Point.read(cell), DecimalMark::Comma.read(cell)) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    })
}

impl Table {
    /// The mark that the columns of numbers agree on.
    fn evident_mark(&self) -> Option<DecimalMark> {
        let mut marks = self.columns.iter().filter_map(|(_, column)| match &column.0 {
            Cells::Text(texts) => evident_mark(texts).filter(|mark| mark.read_all(texts).is_ok()),
            Cells::Numbers(_) => None,
        });
        let first = marks.next()?;
        marks.all(|mark| mark == first).then_some(first)
    }
}

impl Field<'_> {
    /// With no `mark` given, the column decides it, then the other columns, and then the separator.
    pub fn numbers(self, mark: Option<DecimalMark>) -> Result<Numbers> {
        let texts = match &self.column().0 {
            Cells::Text(texts) => texts,
            Cells::Numbers(values) => return Ok(Numbers::of(Arc::clone(values))),
        };
        let mark = mark.or_else(|| evident_mark(texts)).map_or_else(|| self.presumed_mark(texts), Ok)?;
        mark.read_all(texts).map_err(|row| {
            let name = if mark == DecimalMark::Point { "point" } else { "comma" };
            let manner = if is_number(texts.get(row)) { format!(" with a decimal {name}") } else { String::new() };
            self.fault(row, &format!("which is not a number{manner}"))
        })
    }

    fn presumed_mark(self, texts: &Texts) -> Result<DecimalMark, Error> {
        let doubtful = texts.iter().enumerate().find(|(_, cell)| cell.contains(['.', ',']) && is_number(cell));
        let Some((row, cell)) = doubtful else { return Ok(DecimalMark::Point) };
        // Spreadsheets separate with semicolons where commas mark decimals.
        let has_semicolons = self.table.file.as_ref().is_some_and(|file| file.separator == b';');
        let usual = (cell.contains('.') && !has_semicolons).then_some(DecimalMark::Point);
        self.table.mark.get_or_init(|| self.table.evident_mark()).or(usual).ok_or_else(|| {
            self.fault(row, "and nothing shows whether that marks decimals or thousands")
                .note("say which mark the decimals have, with --decimal point or --decimal comma")
        })
    }

    /// Whether any cell is a number in figures.
    pub fn has_numbers(self) -> bool {
        let Cells::Text(texts) = &self.column().0 else { return true };
        let mut seen = FxHashSet::default();
        texts.iter().any(|cell| seen.insert(cell) && is_number(cell))
    }
}
