//! A table of named columns, as a spreadsheet or a data frame holds it.
//!
//! A file is only split into cells when it is read. They become numbers, codes or dates when a variable asks for
//! them, so a column that the program does not use cannot be at fault.

mod column;
mod dates;
mod layout;
mod numbers;
mod read;

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

pub use self::column::Column;
use self::column::is_missing;
pub(super) use self::column::{is_missing_label, tidied};
pub(super) use self::dates::DatePart;
pub use self::numbers::DecimalMark;
pub(super) use self::numbers::Numbers;
pub(super) use self::read::read;
use crate::error::{Error, Result};

/// Named columns of one length, whose values fill a program's data by name.
///
/// ```
/// use manychain::{Column, Data, Program, Table};
///
/// let table = Table::new("the trial")
///     .with("arm", Column::text(["Treated", "Control", "Treated"]))?
///     .with("y", Column::numbers([1.5, 0.5, 2.0]))?;
/// let program = Program::new(
///     "data { int N, G; array[N] int<lower=1, upper=G> arm; vector[N] y; }
///      parameters { vector[G] mu; }
///      model { y ~ normal(mu[arm], 1); }",
/// )?;
/// let model = program.compile(&Data::from(table), 0)?;
/// assert_eq!(model.labels().labelled("mu[1]"), "mu[Control]");
/// # Ok::<(), manychain::Error>(())
/// ```
#[derive(Clone)]
pub struct Table {
    origin: String,
    columns: Vec<(String, Column)>,
    /// How it lay in its file, if it came from one.
    file: Option<File>,
    /// The decimal mark that its columns agree on.
    mark: OnceLock<Option<DecimalMark>>,
}

#[derive(Clone)]
struct File {
    separator: u8,
    header_line: usize,
    /// Where each row starts.
    lines: Vec<usize>,
}

impl Table {
    /// A table with no columns yet. Messages call it by its `origin`.
    pub fn new(origin: &str) -> Self {
        Self { origin: origin.to_owned(), columns: Vec::new(), file: None, mark: OnceLock::new() }
    }

    /// Reads the contents of a CSV file or of one of its kin, finding the separator and the header.
    pub fn parse(origin: &str, bytes: &[u8]) -> Result<Self> {
        read(origin, &super::decode(bytes))
    }

    /// Reads a CSV file, or one of its kin.
    pub fn read(path: impl AsRef<std::path::Path>) -> Result<Self> {
        Self::parse(&path.as_ref().display().to_string(), &super::read_bytes(path.as_ref())?)
    }

    /// Says how it marks decimals, where a column's cells do not show that.
    #[must_use]
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { mark: Some(mark).into(), ..self }
    }

    /// Each column's name and numbers. One with no name, such as the row numbers that pandas and R add, is left out.
    pub(crate) fn number_columns(&self) -> Result<Vec<(String, Vec<f64>)>> {
        let column = |field: Field<'_>| match field.numbers(None)? {
            numbers::Numbers { gap: Some(row), .. } => Err(field.gap(row)),
            numbers => Ok((field.name().to_owned(), numbers.values.to_vec())),
        };
        self.fields().filter(|field| !field.name().is_empty()).map(column).collect()
    }

    /// Adds a column, which must be as long as the others.
    pub fn with(mut self, name: &str, column: Column) -> Result<Self> {
        if !self.columns.is_empty() && column.len() != self.rows() {
            let (origin, length, rows) = (&self.origin, column.len(), self.rows());
            return Err(Error::data(format!("column `{name}` has {length} cells, but {origin} has {rows} rows")));
        }
        self.mark.take();
        self.columns.push((composed(name.trim()).into_owned(), column));
        Ok(self)
    }

    /// Splits a list of columns or labels as a person types it, such as `A, B, "weight, kg"`.
    pub fn split_list(text: &str) -> Vec<String> {
        let mut records = read::Records::new(text, b',');
        records.next().into_iter().flat_map(|(_, record)| record).map(|cell| read::trimmed(cell).to_owned()).collect()
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |(_, column)| column.len())
    }

    /// The columns' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields().map(Field::name)
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        (0..self.columns.len()).map(|position| Field { table: self, position })
    }

    /// A hint for whoever did not find the column that they were looking for.
    pub(super) fn contents(&self) -> String {
        let header = self.file.as_ref().map(|file| format!(", named on line {},", file.header_line));
        let names =
            super::listed(self.names().filter(|name| !name.is_empty()).map(|name| format!("`{}`", shown(name))));
        format!("the columns of {}{} are {names}", self.origin, header.unwrap_or_default())
    }

    /// A row as a person finds it, such as `row 3 (line 4)`.
    pub(super) fn row_name(&self, row: usize) -> String {
        let line = self.file.as_ref().map(|file| format!(" (line {})", file.lines[row]));
        format!("row {}{}", row + 1, line.unwrap_or_default())
    }

    /// The first empty line among the rows of a file of one column, where it may stand for an empty cell.
    pub(super) fn doubtful_gap(&self) -> Option<usize> {
        let lines = &self.file.as_ref().filter(|_| self.columns.len() == 1)?.lines;
        lines.windows(2).find(|pair| pair[1] > pair[0] + 1).map(|pair| pair[0] + 1)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {} rows of {:?}", self.origin, self.rows(), self.names().collect::<Vec<_>>())
    }
}

/// A column in its table.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub table: &'a Table,
    pub position: usize,
}

impl<'a> Field<'a> {
    pub fn name(self) -> &'a str {
        &self.table.columns[self.position].0
    }

    pub fn column(self) -> &'a Column {
        &self.table.columns[self.position].1
    }

    pub fn is_in(self, table: &Table) -> bool {
        std::ptr::eq(self.table, table)
    }

    /// Where a cell is, for a message.
    pub fn place(self, row: usize) -> String {
        format!("{}, {self},", self.table.row_name(row))
    }

    /// The error for a cell that holds the wrong thing, with `fault` going on from its text.
    pub fn fault(self, row: usize, fault: &str) -> Error {
        Error::data(format!("{} is `{}`, {fault}", self.place(row), shown(&self.column().cell(row))))
    }

    /// The error for a cell that holds nothing.
    pub fn gap(self, row: usize) -> Error {
        let cell = self.column().cell(row);
        let holds = if cell.is_empty() { String::new() } else { format!(": it holds `{cell}`") };
        Error::data(format!("{} is missing{holds}", self.place(row)))
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "column `{}` of {}", shown(self.name()), self.table.origin)
    }
}

/// Text with each accented letter in one piece, as most systems write it but macOS may not.
fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// The start of a user's text, with nothing in it that a terminal would obey.
pub(super) fn shown(text: &str) -> String {
    const LONGEST: usize = 40;
    let mut start = String::new();
    for letter in text.chars().take(LONGEST) {
        if letter.is_control() { start.extend(letter.escape_debug()) } else { start.push(letter) }
    }
    if text.chars().nth(LONGEST).is_some() { start + "..." } else { start }
}
