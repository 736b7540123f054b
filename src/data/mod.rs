//! Stan JSON and Rust values to values that fit the data block.
//!
//! A file is only split into its variables when it is read. A variable's numbers are parsed when the program asks
//! for them, so what the program does not declare costs one scan and cannot be at fault.

mod array;
mod fit;
mod json;
mod labels;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use nalgebra::DMatrix;

use self::array::{Array, Builder, Elements};
pub use self::array::{Values, element_name};
pub use self::labels::{Dimension, Labels};
use crate::error::{Error, Result, nearest};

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

/// Named values: a program's data, or initial values for its parameters.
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
}

#[derive(Clone, Debug)]
enum Entry {
    Json(json::Member),
    Built(Result<Array>),
    /// From [`Data::set`].
    Override(Array),
}

impl Data {
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a file of Stan JSON.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let origin = path.display().to_string();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if ["csv", "tsv", "xlsx", "parquet"].iter().any(|table| extension == *table) {
            return Err(Error::data(format!("{origin} is a table, and only Stan JSON can be read")).note(json::FORMAT));
        }
        Self::parse(&origin, read_text(path)?)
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
    pub fn with(mut self, name: &str, values: impl Values) -> Self {
        let mut builder = Builder::new(name);
        let built = values.write(&mut builder).map(|()| builder.finish());
        self.entries.insert(name.to_owned(), vec![Entry::Built(built.map_err(Error::data))]);
        self
    }

    /// Overrides a variable with a number or a JSON value. Unlike a name in a file, it must be one that the program
    /// declares.
    pub fn set(mut self, name: &str, value: &str) -> Result<Self> {
        let array = value.trim().parse().map(Array::scalar).or_else(|_| json::value(name, value));
        let array =
            array.map_err(|error| error.note("a value is a number, or a JSON list such as [[1, 2], [3, 4]]"))?;
        self.entries.insert(name.to_owned(), vec![Entry::Override(array)]);
        Ok(self)
    }

    /// Adds the variables of other data. A variable that both have must have the same value in both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        for (name, entries) in other.entries {
            self.entries.entry(name).or_default().extend(entries);
        }
        self
    }

    pub fn contains(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The names that were given to [`set`](Self::set).
    pub(crate) fn overridden(&self) -> impl Iterator<Item = &str> {
        self.names().filter(|name| self.entries[*name].iter().any(|entry| matches!(entry, Entry::Override(_))))
    }

    /// The values of a variable, or what keeps them from fitting its shape. One with no elements may be absent.
    #[doc(hidden)]
    pub fn get(&self, name: &str, shape: &Shape) -> Result<Datum> {
        let Some((first, others)) = self.entries.get(name).and_then(|entries| entries.split_first()) else {
            return if shape.is_empty() { Ok(shape.no_values()) } else { Err(self.missing(name, shape)) };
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
        fit::fit(name, array, shape)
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
    let array = json::value("points", &read_text(path)?).map_err(located)?;
    match (&array.sizes[..], &array.elements) {
        ([0], _) => Ok(DMatrix::zeros(dimension, 0)),
        (&[count, length], Elements::Numbers(numbers)) if length == dimension => {
            Ok(DMatrix::from_column_slice(length, count, numbers))
        }
        _ => Err(located(Error::data(format!("the points are {array}")))),
    }
}

fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|error| Error::data(format!("cannot read {}: {error}", path.display())))
}

impl Entry {
    fn array(&self) -> Result<Array> {
        match self {
            Self::Json(member) => member.parse(),
            Self::Built(built) => built.clone(),
            Self::Override(array) => Ok(array.clone()),
        }
    }

    fn origin(&self) -> &str {
        match self {
            Self::Json(member) => member.origin(),
            Self::Built(_) | Self::Override(_) => "a value given directly",
        }
    }
}

#[cfg(test)]
mod tests;
