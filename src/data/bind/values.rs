//! A variable's columns as its values, in its shape.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;

use super::codes::{code, key};
use super::declared::{Declared, Size};
use super::sources::{Reading, Source};
use super::{Binder, Bound};
use crate::data::array::{Array, Elements};
use crate::data::labels::{Levels, spelling};
use crate::data::table::{Field, Numbers};
use crate::error::{Error, Result};

type Values = Arc<Vec<f64>>;

/// A column's values, and a remark on the NaN among them.
type Read = (Values, Option<String>);

impl<'a> Binder<'a> {
    /// The dimension of a variable that runs across its columns, if it has one.
    pub(super) fn across(&self, declared: &Declared<'_>, sources: &[Source<'_>], bound: &[Bound<'_>]) -> Option<usize> {
        let table = sources[0].field.table;
        let counts_rows = |size: Size<'_>| {
            let mut lists = bound.iter().filter(|(other, sources)| other.sizes == [size] && sources.len() == 1);
            size != Size::Computed && lists.any(|(_, sources)| sources[0].field.is_in(table))
        };
        match declared.sizes[..] {
            [_] => (sources.len() > 1).then_some(0),
            [first, second] => {
                let counts_columns = self.sizes.get(first) == Some(sources.len()) && sources.len() != table.rows();
                Some(usize::from(!(counts_columns || (counts_rows(second) && !counts_rows(first)))))
            }
            _ => None,
        }
    }

    /// Reads a variable, and learns its sizes.
    pub(super) fn values(&mut self, (declared, sources): &Bound<'a>, bound: &[Bound<'a>]) -> Result<Array> {
        let (name, first) = (declared.name, sources[0].field);
        let across = self.across(declared, sources, bound);
        let down = (0..declared.sizes.len()).find(|&dimension| Some(dimension) != across);
        if across.is_none() && sources.len() > 1 {
            return Err(Error::data(format!("`{name}` is a single number, but is bound to {} columns", sources.len())));
        }
        let read: Vec<_> = sources.par_iter().map(|source| self.read(declared, source)).collect();
        let (mut columns, remarks): (Vec<_>, Vec<_>) = read.into_iter().collect::<Result<_>>()?;
        remarks.into_iter().flatten().for_each(|remark| self.note(remark));

        let slots = match down {
            Some(down) => self.slots(declared.sizes[down], first, bound)?,
            None => Some(Slots { of_rows: vec![0; first.table.rows()], count: 1, key: None }),
        };
        if let Some(slots) = slots {
            for (column, source) in columns.iter_mut().zip(sources) {
                *column = Arc::new(slots.gather(name, source.field, column)?);
            }
        }
        let (rows, mut sizes) = (columns[0].len(), Vec::new());
        for (dimension, &size) in declared.sizes.iter().enumerate() {
            let (count, fact) = if Some(dimension) == across {
                (columns.len(), format!("`{name}` has {} columns", columns.len()))
            } else {
                (rows, format!("{first} gives {rows} values"))
            };
            size.name().map_or(Ok(()), |size| self.sizes.learn(size, count, fact))?;
            sizes.push(count);
        }
        let values = match &columns[..] {
            [only] => Arc::clone(only),
            _ if across == Some(0) => Arc::new(columns.iter().flat_map(|column| column.iter().copied()).collect()),
            _ => Arc::new(interleaved(&columns)),
        };
        Ok(Array { sizes, elements: Elements::Numbers(values) })
    }

    fn read(&self, declared: &Declared<'_>, &Source { field, reading }: &Source<'_>) -> Result<Read> {
        let name = declared.name;
        let Numbers { values, gap } = match reading {
            Reading::Codes => return Ok((Arc::new(code(field, &self.levels[declared.family()])?), None)),
            Reading::Date(part) => Numbers::of(Arc::new(field.date_parts(part)?)),
            Reading::Numbers => {
                field.numbers(self.data.request.decimal).map_err(|error| hinted(error, declared, field))?
            }
        };
        if declared.integer {
            return match values.iter().position(|&value| f64::from(value as i32) != value) {
                None => Ok((values, None)),
                Some(row) if Some(row) == gap => Err(field
                    .gap(row)
                    .note(format!("`{name}` is an int, which cannot be NaN: fill the cell or remove the row"))),
                Some(row) => Err(field.fault(row, &format!("which `{name}` cannot hold: it is declared as an int"))),
            };
        }
        let Some(first) = values.iter().position(|value| value.is_nan()) else { return Ok((values, None)) };
        let count = values.iter().filter(|value| value.is_nan()).count();
        let cells = format!("{count} of its {} cells", values.len());
        match gap.filter(|_| !self.data.request.missing_as_nan) {
            Some(row) => Err(field.gap(row).note(format!("the column has no value in {cells}")).note(
                "fill or remove those rows or, if the program handles NaN, read them as that with --missing nan",
            )),
            None => Ok((values, Some(format!("{field} is NaN in {cells}, from {}", field.table.row_name(first))))),
        }
    }

    /// Where a size counts groups, which group each row of a table is for. Otherwise the rows stay as they are.
    fn slots(&self, size: Size<'_>, beside: Field<'a>, bound: &[Bound<'a>]) -> Result<Option<Slots<'a>>> {
        let Some(family) = size.name() else { return Ok(None) };
        let members = bound.iter().filter(|(it, _)| it.family() == family && it.range.is_some());
        let fields = |reading: Reading| -> Vec<_> {
            let members = members.clone().filter(|(it, _)| it.is_index || reading == Reading::Codes);
            let sources = members.flat_map(|(_, sources)| sources).filter(|source| source.reading == reading);
            sources.map(|source| source.field).collect()
        };
        let (coded, numbered) = (fields(Reading::Codes), fields(Reading::Numbers));
        let (key, indexes) = if !coded.is_empty() {
            let levels = &self.levels[family];
            let labels = levels.iter().map(|label| Cow::from(label.as_str())).collect();
            let Some(key) = key(beside, &coded, Some(&labels)) else { return Ok(None) };
            (key, Arc::new(code(key, levels)?))
        } else if let Some(key) = key(beside, &numbered, None) {
            (key, key.numbers(self.data.request.decimal)?.values)
        } else {
            return Ok(None);
        };
        let slot = |(row, &index): (usize, &f64)| match index as usize {
            slot if slot >= 1 && index.fract() == 0.0 => Ok(slot - 1),
            _ => Err(key.fault(row, &format!("which is not an index from 1 to `{family}`"))),
        };
        let of_rows: Vec<_> = indexes.iter().enumerate().map(slot).collect::<Result<_>>()?;
        let count = self.sizes.get(size).unwrap_or(0).max(of_rows.iter().max().map_or(0, |last| last + 1));
        Ok(Some(Slots { of_rows, count, key: Some((key, self.levels.get(family).cloned())) }))
    }
}

/// For a variable with one value for each group of rows, the group of each row.
struct Slots<'a> {
    of_rows: Vec<usize>,
    count: usize,
    /// The column that tells the groups, and their labels. With none, all rows are one group.
    key: Option<(Field<'a>, Option<Levels>)>,
}

impl Slots<'_> {
    /// The rows of a group must agree.
    fn gather(&self, name: &str, field: Field<'_>, values: &[f64]) -> Result<Vec<f64>> {
        // There are too few rows for any more groups, and the first that has none is among these.
        let mut firsts = vec![None; self.count.min(values.len() + 1)];
        for (row, (&slot, value)) in self.of_rows.iter().zip(values).enumerate() {
            let first = firsts.get_mut(slot).map_or(row, |first| *first.get_or_insert(row));
            if values[first] != *value && !(value.is_nan() && values[first].is_nan()) {
                let each = self.key.as_ref().map(|(key, _)| format!(" for each `{}`", key.name())).unwrap_or_default();
                let other = field.table.row_name(first);
                return Err(field.fault(row, &format!("unlike {other}, but `{name}` has one value{each}")));
            }
        }
        let value = |(slot, first): (usize, Option<usize>)| {
            first.map(|row| values[row]).ok_or_else(|| {
                let labels = self.key.as_ref().and_then(|(_, labels)| labels.as_ref());
                let group =
                    labels.map_or_else(|| (slot + 1).to_string(), |labels| spelling(&labels[slot]).into_owned());
                Error::data(format!("{} has no row for `{name}[{group}]`", field.table.origin()))
            })
        };
        firsts.into_iter().enumerate().map(value).collect()
    }
}

/// The first value of each column, then the second of each, and so on.
fn interleaved(columns: &[Values]) -> Vec<f64> {
    let mut values = Vec::with_capacity(columns.len() * columns[0].len());
    for row in 0..columns[0].len() {
        values.extend(columns.iter().map(|column| column[row]));
    }
    values
}

/// Says how a column that is not of numbers could be read.
fn hinted(error: Error, declared: &Declared<'_>, field: Field<'_>) -> Error {
    let column = field.name();
    if field.has_dates() {
        error
            .note(format!("--bind takes a part of a date: {column}:year, :month, :day, or :serial for days since 1970"))
    } else if error.notes.is_empty() && (declared.is_index || !field.has_numbers()) {
        error.note(format!("to read its cells as labels, and code them 1, 2, ..., write {column}:code in --bind"))
    } else {
        error
    }
}
