//! Fills a program's data block from tables.
//!
//! ```text
//! declared -> sources (which columns) -> codes (labels of text) -> values (in their shapes) -> sizes (the rest)
//! ```

mod codes;
pub(super) mod declared;
mod sizes;
mod sources;
mod values;

use std::collections::BTreeMap;

use self::declared::{Declared, Size};
use self::sizes::Sizes;
use self::sources::Source;
use super::array::Array;
use super::labels::Levels;
use super::table::{DecimalMark, Field, is_missing_label};
use super::{Data, Entry, listed};
use crate::error::{Error, Result};
use crate::stan::tree::Program;

/// What was asked for beyond binding by name.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub columns: BTreeMap<String, Vec<String>>,
    pub labels: BTreeMap<String, Vec<String>>,
    /// Sizes are inferred wherever there is a table, and otherwise only with this.
    pub infers_sizes: bool,
    pub missing_as_nan: bool,
    pub decimal: Option<DecimalMark>,
}

/// What binding found besides values.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// The labels of a size's indexes, or of a variable's codes.
    pub levels: BTreeMap<String, Levels>,
    /// The columns that filled each variable, and its dimension that runs across them.
    pub columns: BTreeMap<String, (Levels, Option<usize>)>,
    pub notes: Vec<String>,
}

impl Request {
    pub fn merge(&mut self, other: Self) {
        self.columns.extend(other.columns);
        self.labels.extend(other.labels);
        self.infers_sizes |= other.infers_sizes;
        self.missing_as_nan |= other.missing_as_nan;
        self.decimal = other.decimal.or(self.decimal);
    }
}

impl Found {
    pub fn merge(&mut self, other: Self) {
        self.levels.extend(other.levels);
        self.columns.extend(other.columns);
        self.notes.extend(other.notes);
    }
}

/// A variable, and the columns that fill it. There is at least one.
type Bound<'a> = (&'a Declared<'a>, Vec<Source<'a>>);

struct Binder<'a> {
    data: &'a Data,
    declared: &'a [Declared<'a>],
    sizes: Sizes<'a>,
    /// By [`Declared::family`].
    levels: BTreeMap<&'a str, Levels>,
    result: Data,
}

/// The same data with values in place of tables.
pub fn bind(program: &Program, data: &Data) -> Result<Data> {
    let declared = declared::data_block(program);
    let result = Data { entries: data.entries.clone(), found: data.found.clone(), ..Data::default() };
    let mut binder = Binder { data, declared: &declared, sizes: Sizes::default(), levels: BTreeMap::new(), result };
    binder.check_names()?;
    if data.infers_sizes() || !data.request.labels.is_empty() {
        binder.bind()?;
    }
    Ok(binder.result)
}

impl<'a> Binder<'a> {
    fn check_names(&self) -> Result<()> {
        let Request { columns, labels, .. } = &self.data.request;
        let asked = (self.data.overridden().map(|name| ("set", name)))
            .chain(columns.keys().map(|name| ("bind", name.as_str())))
            .chain(labels.keys().map(|name| ("label", name.as_str())));
        for (verb, name) in asked {
            if self.declared.iter().all(|declared| declared.name != name) {
                let error = Error::data(format!("cannot {verb} `{name}`: the data block does not declare it"));
                return Err(error.suggest(name, self.declared.iter().map(|declared| declared.name)));
            }
        }
        match columns.iter().find(|(_, columns)| columns.is_empty() || self.data.tables.is_empty()) {
            Some((name, columns)) if columns.is_empty() => {
                Err(Error::usage(format!("`{name}` is bound to no columns")))
            }
            Some((name, _)) => Err(Error::data(format!("cannot bind `{name}`: the data has no table"))),
            None => Ok(()),
        }
    }

    fn bind(&mut self) -> Result<()> {
        let (scalars, bound): (Vec<_>, Vec<_>) = self.sources()?.into_iter().partition(|(it, _)| it.sizes.is_empty());
        let (labelling, scalars): (Vec<_>, Vec<_>) = scalars.into_iter().partition(names_rows);
        self.fill(&scalars)?;
        for declared in self.declared.iter().filter(|declared| declared.integer && declared.sizes.is_empty()) {
            if let Some(count) = self.result.count(declared.name) {
                self.sizes.give(declared.name, count);
            }
        }
        for (name, labels) in &self.data.request.labels {
            let declared = self.declared(name);
            self.take_labels(declared, labels.clone(), "the list").map_err(|error| error.at(declared.span))?;
        }
        for (declared, sources) in &labelling {
            let field = sources[0].field;
            let taken = row_labels(field).and_then(|labels| self.take_labels(declared, labels, &field.to_string()));
            taken.map_err(|error| error.at(declared.span))?;
        }
        self.find_levels(&bound)?;
        self.fill(&bound)?;
        if self.data.infers_sizes() {
            self.infer_sizes()?;
        }
        self.record();
        self.check_complete()
    }

    fn fill(&mut self, bound: &[Bound<'a>]) -> Result<()> {
        for variable @ (declared, sources) in bound {
            let array = self.values(variable, bound).map_err(|error| error.at(declared.span))?;
            let (name, field) = (declared.name.to_owned(), sources[0].field);
            if let Some(line) = field.table.doubtful_gap() {
                self.note(format!(
                    "line {line} of {} is empty, and is skipped: a missing value is NA",
                    field.table.origin()
                ));
            }
            let columns = (sources.iter().map(Source::name).collect(), self.across(declared, sources, bound));
            self.check_order(declared, &columns).map_err(|error| error.at(declared.span))?;
            self.result.found.columns.insert(name.clone(), columns);
            let entries = self.result.entries.entry(name).or_default();
            if self.data.request.columns.contains_key(declared.name) {
                entries.clear();
            }
            entries.push(Entry::Bound { origin: field.to_string(), array });
        }
        Ok(())
    }

    /// Gives the result its inferred sizes and its labels.
    fn record(&mut self) {
        let inferred: Vec<_> = self.sizes.inferred().filter(|(name, _)| !self.result.contains(name)).collect();
        for &(name, count) in &inferred {
            let entry = Entry::Bound { origin: "the inferred sizes".to_owned(), array: Array::scalar(count as f64) };
            self.result.entries.insert(name.to_owned(), vec![entry]);
        }
        if !inferred.is_empty() {
            let sizes = listed(inferred.iter().map(|(name, count)| format!("{name} = {count}")));
            self.result.found.notes.insert(0, format!("the data gives {sizes}"));
        }
        for declared in self.declared {
            if let Some(levels) = self.levels.get(declared.family()) {
                self.result.found.levels.insert(declared.name.to_owned(), Levels::clone(levels));
            }
        }
    }

    /// Names what is missing, ahead of any size that would follow from it.
    fn check_complete(&self) -> Result<()> {
        let may_be_empty = |size: &Size<'_>| *size == Size::Computed || self.sizes.get(*size) == Some(0);
        let is_missing = |it: &&Declared<'_>| !self.result.contains(it.name) && !it.sizes.iter().any(may_be_empty);
        let mut missing: Vec<_> = self.declared.iter().filter(is_missing).filter(|it| !it.is_tuple).collect();
        if missing.iter().any(|declared| !declared.is_size) {
            missing.retain(|declared| !declared.is_size);
        }
        let Some((first, others)) = missing.split_first().filter(|_| self.data.infers_sizes()) else {
            return Ok(());
        };
        let name = first.name;
        let mut error = Error::data(format!("`{name}` is missing from the data")).at(first.span);
        error = match first.sizes.len() {
            _ if self.data.tables.is_empty() => error.suggest(name, self.data.names()),
            0 => error.note(format!("give it with --set {name}=VALUE, or in a JSON file beside the table")),
            1 => self
                .with_contents(error.suggest(name, self.fields().map(Field::name)))
                .note(format!("name its column with --bind {name}=COLUMN, or give it with --set or in a JSON file")),
            2 => self
                .with_contents(error)
                .note(format!("name its columns with --bind {name}=A,B,C or --bind {name}=A..C")),
            _ => error.note("give it in a JSON file beside the table"),
        };
        if !others.is_empty() {
            error = error.note(format!("also missing: {}", listed(others.iter().map(|it| format!("`{}`", it.name)))));
        }
        Err(error)
    }

    /// The name must be one of the data block's.
    fn declared(&self, name: &str) -> &'a Declared<'a> {
        self.declared.iter().find(|declared| declared.name == name).expect("the name has been checked")
    }

    fn with_contents(&self, error: Error) -> Error {
        self.data.tables.iter().fold(error, |error, table| error.note(table.contents()))
    }

    fn note(&mut self, note: String) {
        if !self.result.found.notes.contains(&note) {
            self.result.found.notes.push(note);
        }
    }
}

/// Whether a size is bound to a column that labels the rows, and not to one that holds its value.
fn names_rows((declared, sources): &Bound<'_>) -> bool {
    let field = sources[0].field;
    declared.is_size && sources.len() == 1 && !(field.table.rows() == 1 && field.has_numbers())
}

fn row_labels(field: Field<'_>) -> Result<Vec<String>> {
    let label = |row| match field.column().cell(row) {
        cell if is_missing_label(&cell) => Err(field.gap(row)),
        cell => Ok(cell.into_owned()),
    };
    (0..field.table.rows()).map(label).collect()
}
