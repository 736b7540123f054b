//! Stan JSON, tables and Rust values to values that fit the data block.
//!
//! A file is only split into its variables when it is read. A variable's numbers are parsed when the program asks
//! for them, so what the program does not declare costs one scan and cannot be at fault.

mod array;
mod bind;
mod edit;
mod fit;
mod json;
mod labels;
mod table;
mod variable;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use nalgebra::DMatrix;

use self::array::{Array, Builder, Elements};
pub use self::array::{Values, element_name};
pub(crate) use self::labels::outside_quotes;
pub use self::labels::{Dimension, Labels};
pub use self::table::{Column, DecimalMark, Table};
pub use self::variable::DataVariable;
use crate::error::{Error, Result, nearest};
use crate::stan::tree::Program;

/// What a declaration asks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A scalar has no `sizes`.
    Numbers { integer: bool, sizes: Vec<usize> },
    /// A tuple inside as many array dimensions as there are `sizes`.
    Tuple { sizes: Vec<usize>, members: Vec<Shape> },
}

/// Values of a [`Shape`], with the last index running fastest.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Numbers(Arc<Vec<f64>>),
    /// An array of tuples is held as a tuple of arrays: each member has the tuple's `sizes` before its own.
    Tuple(Vec<Datum>),
}

/// Named values and [`Table`]s: a program's data, or initial values for its parameters.
///
/// ```
/// let data = manychain::Data::from_json(r#"{"N": 2}"#)?.with("y", [0.5, 1.5]).with("X", vec![vec![1, 2]; 2]);
/// assert!(data.contains("N") && data.contains("X"));
/// # Ok::<(), manychain::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Everything that was given under each name.
    entries: BTreeMap<String, Vec<Entry>>,
    tables: Vec<Arc<Table>>,
    request: bind::Request,
    found: bind::Found,
}

#[derive(Clone, Debug)]
enum Entry {
    Json(json::Member),
    Built(Result<Array>),
    /// From [`Data::set`].
    Override(Array),
    /// From a table.
    Bound {
        origin: String,
        array: Array,
    },
}

impl From<Table> for Data {
    fn from(table: Table) -> Self {
        Arc::new(table).into()
    }
}

impl From<Arc<Table>> for Data {
    fn from(table: Arc<Table>) -> Self {
        Self { tables: vec![table], ..Self::default() }
    }
}

impl Data {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file of Stan JSON, or a table.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&path.as_ref().display().to_string(), &read_bytes(path.as_ref())?)
    }

    /// Reads the contents of a file. The end of its name tells Stan JSON from a table, or else its start does.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = decode(bytes);
        let extension = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str().unwrap_or_default() {
            "xlsx" | "xls" | "ods" | "numbers" | "parquet" | "feather" | "rds" | "rdata" | "sav" | "dta" | "gz"
            | "zip" => Err(Error::data(format!("{name} is not a text file")).note("save its table as CSV")),
            "json" | "r" => Self::parse(name, text.into_owned()),
            "csv" | "tsv" => table::read(name, &text).map(Self::from),
            _ if text.trim_start().starts_with(['{', '[']) => Self::parse(name, text.into_owned()),
            _ => table::read(name, &text).map(Self::from),
        }
    }

    /// Reads Stan JSON from text.
    pub fn from_json(text: impl Into<String>) -> Result<Self> {
        Self::parse("the JSON", text.into())
    }

    fn parse(origin: &str, text: String) -> Result<Self> {
        let mut data = Self::new();
        for (name, member) in json::members(origin, text)? {
            data.entries.entry(name).or_default().push(Entry::Json(member));
        }
        Ok(data)
    }

    /// Gives a variable a number, or nested slices, arrays or vectors of numbers, in place of any value that it had.
    /// A matrix is a list of its rows.
    #[must_use]
    pub fn with(self, name: &str, values: impl Values) -> Self {
        let mut builder = Builder::new(name);
        let built = values.write(&mut builder).map(|()| builder.finish());
        self.with_built(name, built)
    }

    /// The same for numbers that lie in one list, with the last index running fastest.
    #[must_use]
    pub fn with_array(self, name: &str, sizes: &[usize], numbers: Vec<f64>) -> Self {
        let fits = sizes.iter().try_fold(1, |count: usize, &size| count.checked_mul(size)) == Some(numbers.len());
        let misfit = format!("`{name}` has {} numbers, which do not fill the sizes {sizes:?}", numbers.len());
        let array = Array { sizes: sizes.to_vec(), elements: Elements::Numbers(Arc::new(numbers)) };
        self.with_built(name, if fits { Ok(array) } else { Err(misfit) })
    }

    fn with_built(mut self, name: &str, built: Result<Array, String>) -> Self {
        self.entries.insert(name.to_owned(), vec![Entry::Built(built.map_err(Error::data))]);
        self.found.columns.remove(name);
        self
    }

    /// Overrides a variable with a number or a JSON value. Unlike a name in a file, it must be one that the program
    /// declares.
    pub fn set(mut self, name: &str, value: &str) -> Result<Self> {
        let array = value.trim().parse().map(Array::scalar).or_else(|_| json::value(name, value));
        let array =
            array.map_err(|error| error.note("a value is a number, or a JSON list such as [[1, 2], [3, 4]]"))?;
        self.entries.insert(name.to_owned(), vec![Entry::Override(array)]);
        self.found.columns.remove(name);
        Ok(self)
    }

    /// Fills a variable from a table's columns, whatever its name and whatever a file gives it.
    ///
    /// Each is a column's name, a range such as `A..E`, a part of a date (`date:year`, `:month`, `:day` or
    /// `:serial`) or a column to be coded (`subject:code`), and may start with its table's name (`new.csv:x`).
    /// A size that is bound to a column takes the column's cells as its labels.
    #[must_use]
    pub fn bind(mut self, name: &str, columns: &[impl AsRef<str>]) -> Self {
        self.request.columns.insert(name.to_owned(), table::tidied(columns));
        self
    }

    /// Labels the indexes of a size, or the codes of a variable. Text is then coded in this order.
    #[must_use]
    pub fn labelled(mut self, name: &str, labels: &[impl AsRef<str>]) -> Self {
        self.request.labels.insert(name.to_owned(), table::tidied(labels));
        self
    }

    /// Infers the sizes that are not given, as data that has a table always does.
    #[must_use]
    pub fn inferring_sizes(mut self) -> Self {
        self.request.infers_sizes = true;
        self
    }

    /// Reads a table's missing cells as NaN, where they would otherwise be errors.
    #[must_use]
    pub fn missing_as_nan(mut self) -> Self {
        self.request.missing_as_nan = true;
        self
    }

    /// Says how the tables mark decimals, where their cells would otherwise decide it.
    #[must_use]
    pub fn decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.request.decimal = Some(mark);
        self
    }

    /// What [binding](crate::Program::bind) inferred, coded or read as NaN, a sentence each.
    pub fn notes(&self) -> &[String] {
        &self.found.notes
    }

    /// Adds the variables and tables of other data. A variable that both have must have the same value in both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        for (name, entries) in other.entries {
            self.entries.entry(name).or_default().extend(entries);
        }
        self.tables.extend(other.tables);
        self.request.merge(other.request);
        self.found.merge(other.found);
        self
    }

    /// Whether a variable has a value. A table's columns count only once they have been [bound](crate::Program::bind).
    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    fn infers_sizes(&self) -> bool {
        self.request.infers_sizes || self.has_tables()
    }

    pub(crate) fn has_tables(&self) -> bool {
        !self.tables.is_empty()
    }

    /// The same data, with the values of a program's data block in place of its tables.
    pub(crate) fn bound(&self, program: &Program) -> Result<Self> {
        bind::bind(program, self)
    }

    /// Whether a variable's value stands in place of any other.
    fn is_settled(&self, name: &str) -> bool {
        self.entries.get(name).into_iter().flatten().any(|entry| matches!(entry, Entry::Built(_) | Entry::Override(_)))
    }

    /// The value of a variable that can be a size.
    fn count(&self, name: &str) -> Option<usize> {
        let Ok(Datum::Numbers(count)) = self.get(name, &Shape::Numbers { integer: true, sizes: Vec::new() }) else {
            return None;
        };
        usize::try_from(count[0] as i32).ok()
    }

    /// The names that were given to [`set`](Self::set).
    pub(crate) fn overridden(&self) -> impl Iterator<Item = &str> {
        self.names().filter(|name| self.entries[*name].iter().any(|entry| matches!(entry, Entry::Override(_))))
    }

    /// The values of a variable, or what keeps them from fitting its shape. One with no elements may be absent.
    #[doc(hidden)]
    pub fn get(&self, name: &str, shape: &Shape) -> Result<Datum> {
        match self.array(name)? {
            Some(array) => fit::fit(name, array, shape),
            None if shape.is_empty() => Ok(shape.no_values()),
            None => Err(self.missing(name, shape)),
        }
    }

    /// The value that all of a variable's sources agree on.
    fn array(&self, name: &str) -> Result<Option<Array>> {
        let Some((first, others)) = self.entries.get(name).and_then(|entries| entries.split_first()) else {
            return Ok(None);
        };
        let array = first.array()?;
        for other in others {
            if matches!((first, other), (Entry::Json(first), Entry::Json(other)) if first.is_in_file_of(other)) {
                return Err(Error::data(format!("`{name}` is given twice in {}", first.origin())));
            }
            if other.array()? != array {
                let (first, other) = (first.origin(), other.origin());
                return Err(Error::data(format!("`{name}` has different values in {first} and in {other}"))
                    .note("remove one of them, or override both with --set"));
            }
        }
        Ok(Some(array))
    }

    fn missing(&self, name: &str, shape: &Shape) -> Error {
        let error = Error::data(format!("`{name}` is missing from the data; it is declared as {shape}"));
        match nearest(name, self.names()) {
            Some(near) => error.note(format!("the data has `{near}`")),
            None if self.entries.is_empty() => error.note("no data was given"),
            None => error,
        }
    }
}

/// Reads a JSON list of points that each have `dimension` numbers. Each becomes a column.
pub fn read_points(path: &Path, dimension: usize) -> Result<DMatrix<f64>> {
    let located = |error: Error| {
        let form = format!("each with the model's {dimension} unconstrained coordinates");
        error.note(format!("{} must hold a list of points, {form}", path.display()))
    };
    let array = json::value("points", &decode(&read_bytes(path)?)).map_err(located)?;
    match (&array.sizes[..], &array.elements) {
        ([0], _) => Ok(DMatrix::zeros(dimension, 0)),
        (&[count, length], Elements::Numbers(numbers)) if length == dimension => {
            Ok(DMatrix::from_column_slice(length, count, numbers))
        }
        _ => Err(located(Error::data(format!("the points are {array}")))),
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::data(format!("cannot read {}: {error}", path.display())))
}

/// UTF-8, or the UTF-16 that a byte-order mark declares.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The first few items with commas between them, and the number of the rest.
fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Entry {
    fn array(&self) -> Result<Array> {
        match self {
            Self::Json(member) => member.parse(),
            Self::Built(built) => built.clone(),
            Self::Override(array) | Self::Bound { array, .. } => Ok(array.clone()),
        }
    }

    fn origin(&self) -> &str {
        match self {
            Self::Json(member) => member.origin(),
            Self::Bound { origin, .. } => origin,
            Self::Built(_) | Self::Override(_) => "a value given directly",
        }
    }
}

#[cfg(test)]
mod tests;
