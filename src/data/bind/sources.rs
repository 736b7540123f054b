//! Which columns fill each variable: those that were asked for, or else those of its name.

use std::collections::BTreeMap;
use std::path::Path;

use super::Binder;
use super::declared::Declared;
use crate::data::table::{DatePart, Field, Table};
use crate::error::{Error, Result};

/// A column, and how it is read.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub field: Field<'a>,
    pub reading: Reading,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Numbers,
    Codes,
    Date(DatePart),
}

impl Source<'_> {
    pub fn name(&self) -> String {
        match self.reading {
            Reading::Date(part) => format!("{}:{}", self.field.name(), part.name()),
            _ => self.field.name().to_owned(),
        }
    }
}

fn same_ignoring_case(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// The columns of exactly this name or, if there are none, those that differ from it in case.
fn named<'a>(fields: impl Iterator<Item = Field<'a>>, name: &str) -> Vec<Field<'a>> {
    let (exact, others): (Vec<_>, Vec<_>) =
        fields.filter(|field| same_ignoring_case(field.name(), name)).partition(|field| field.name() == name);
    if exact.is_empty() { others } else { exact }
}

/// The number in a name such as `X2`, `X_2`, `X.2` or `X[2]`.
fn number_in(column: &str, name: &str) -> Option<usize> {
    let (stem, rest) = column.split_at_checked(name.len())?;
    let digits = rest.strip_prefix(['_', '.', '[']).unwrap_or(rest).trim_end_matches(']');
    digits.parse().ok().filter(|_| stem.eq_ignore_ascii_case(name))
}

impl<'a> Binder<'a> {
    /// Each variable that the tables fill, with its columns.
    pub(super) fn sources(&mut self) -> Result<Vec<(&'a Declared<'a>, Vec<Source<'a>>)>> {
        let (mut sources, mut shared) = (Vec::new(), Vec::new());
        for declared in self.declared.iter().filter(|declared| !self.data.is_settled(declared.name)) {
            let found = match self.data.request.columns.get(declared.name) {
                Some(columns) => self.requested(declared, columns),
                None if declared.is_tuple => continue,
                None if declared.sizes.len() == 2 => Ok(self.numbered(declared)),
                None => match self.namesakes(declared)[..] {
                    [] => self.dated(declared),
                    [field] => Ok(vec![self.source(declared, field, None)]),
                    ref fields => {
                        shared.push((declared, fields.to_vec()));
                        continue;
                    }
                },
            };
            sources.push((declared, found.map_err(|error| error.at(declared.span))?));
        }
        sources.retain(|(_, sources)| !sources.is_empty());
        // A column that several tables have is taken from the one that has the other variables of its size.
        for (declared, mut fields) in shared {
            let is_beside = |field: &Field<'_>| {
                let mut alike = sources.iter().filter(|(other, _)| other.sizes.first() == declared.sizes.first());
                alike.any(|(_, sources)| field.is_in(sources[0].field.table))
            };
            if fields.iter().any(is_beside) {
                fields.retain(is_beside);
            }
            let field = one_of(&fields, declared.name).map_err(|error| error.at(declared.span))?;
            sources.push((declared, vec![self.source(declared, field, None)]));
        }
        sources.sort_by_key(|(declared, _)| (declared.sizes.len(), declared.span.file, declared.span.start));
        Ok(sources)
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.data.tables.iter().flat_map(|table| table.fields())
    }

    /// The columns that go by a variable's name, and can be meant for it.
    fn namesakes(&self, declared: &Declared<'_>) -> Vec<Field<'a>> {
        let has_rival = |column: &str| {
            let is_like = |other: &&Declared<'_>| other.name != declared.name && same_ignoring_case(other.name, column);
            let mut others = self.declared.iter().filter(is_like);
            others.any(|other| other.name == column || other.sizes.len() == declared.sizes.len())
        };
        let is_meant = |field: &Field<'_>| {
            field.name() == declared.name || !(self.data.contains(declared.name) || has_rival(field.name()))
        };
        // A column `n` of trials or `K` of potassium is not a size, and nor does one contradict a file's scalar.
        let may_be_column = !declared.sizes.is_empty() || !(declared.is_size || self.data.contains(declared.name));
        let fits = |field: &Field<'_>| declared.sizes.len() < 2 && (may_be_column || field.table.rows() == 1);
        named(self.fields(), declared.name).into_iter().filter(is_meant).filter(fits).collect()
    }

    /// The columns `X1`, `X2`, ... of a matrix `X`.
    fn numbered(&mut self, declared: &Declared<'_>) -> Vec<Source<'a>> {
        let is_free = |field: &Field<'_>| self.declared.iter().all(|other| other.name != field.name());
        let number = |field: Field<'a>| Some((number_in(field.name(), declared.name)?, field));
        let numbered: Vec<_> = self.fields().filter_map(number).collect();
        let ordered: BTreeMap<_, _> = numbered.iter().copied().collect();
        let Some((&first, leader)) = ordered.first_key_value() else { return Vec::new() };
        let is_complete = first <= 1 && ordered.keys().copied().eq(first..first + numbered.len());
        let is_plain = ordered.values().all(|field| is_free(field) && field.is_in(leader.table));
        if !is_complete || !is_plain || self.data.contains(declared.name) {
            return Vec::new();
        }
        let names = crate::data::listed(ordered.values().map(|field| field.name()));
        self.note(format!("`{}` is made of the columns {names}", declared.name));
        ordered.into_values().map(|field| self.source(declared, field, None)).collect()
    }

    /// The one column of dates, for a variable called `year`, `month` or `day`.
    fn dated(&self, declared: &Declared<'_>) -> Result<Vec<Source<'a>>> {
        let part = DatePart::named(declared.name).filter(|&part| part != DatePart::Serial);
        let Some(part) = part.filter(|_| declared.sizes.len() == 1 && !self.data.contains(declared.name)) else {
            return Ok(Vec::new());
        };
        let dates: Vec<_> = self.fields().filter(|field| field.has_dates() || field.has_other_dates()).collect();
        if dates.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![Source { field: one_of(&dates, declared.name)?, reading: Reading::Date(part) }])
    }

    /// Text is coded for an int that may be an index, and a date gives the part that the variable is named for.
    fn source(&self, declared: &Declared<'_>, field: Field<'a>, asked: Option<Reading>) -> Source<'a> {
        let reading = asked.unwrap_or_else(|| {
            let part = DatePart::named(declared.name).filter(|_| declared.range.is_none());
            let is_text = || !field.has_numbers() && (declared.is_index || field.numbers(None).is_err());
            let may_be_coded = declared.integer && (declared.is_index || declared.lower.is_none());
            match part {
                Some(part) if field.has_dates() || field.has_other_dates() => Reading::Date(part),
                _ if may_be_coded && (field.column().order().is_some() || is_text()) => Reading::Codes,
                _ => Reading::Numbers,
            }
        });
        Source { field, reading }
    }

    fn requested(&self, declared: &Declared<'_>, columns: &[String]) -> Result<Vec<Source<'a>>> {
        if declared.is_tuple || declared.sizes.len() > 2 {
            let message = format!("columns cannot fill `{}`: they fill numbers with up to two indexes", declared.name);
            return Err(Error::data(message).note("give it in a JSON file"));
        }
        let mut sources = Vec::new();
        for text in columns {
            let (fields, reading) = self.resolve(declared.name, text)?;
            sources.extend(fields.into_iter().map(|field| self.source(declared, field, reading)));
        }
        match sources.iter().find(|source| source.field.table.rows() != sources[0].field.table.rows()) {
            Some(other) => Err(Error::data(format!("{} and {} differ in length", sources[0].field, other.field))),
            None => Ok(sources),
        }
    }

    /// Reads `[FILE:]COLUMN[..COLUMN][:READING]`. A column that has such marks in its name is found first.
    fn resolve(&self, variable: &str, text: &str) -> Result<(Vec<Field<'a>>, Option<Reading>)> {
        let suffix = text.rsplit_once(':').and_then(|(rest, word)| {
            Some((rest, if word == "code" { Reading::Codes } else { Reading::Date(DatePart::named(word)?) }))
        });
        for (text, reading) in [(text, None)].into_iter().chain(suffix.map(|(rest, reading)| (rest, Some(reading)))) {
            if let Some(fields) = self.find(variable, text, None)? {
                return Ok((fields, reading));
            }
            for table in &self.data.tables {
                if let Some(text) = after_origin(text, table)
                    && let Some(fields) = self.find(variable, text, Some(table))?
                {
                    return Ok((fields, reading));
                }
            }
        }
        let error = Error::data(format!("cannot bind `{variable}`: there is no column `{text}`"));
        Err(self.with_contents(error.suggest(text, self.fields().map(Field::name))))
    }

    fn find(&self, variable: &str, text: &str, within: Option<&Table>) -> Result<Option<Vec<Field<'a>>>> {
        let column = |name: &str| {
            let fields = self.fields().filter(|field| within.is_none_or(|table| field.is_in(table)));
            let fields = named(fields, name.trim());
            if fields.is_empty() { Ok(None) } else { one_of(&fields, variable).map(Some) }
        };
        if let Some(field) = column(text)? {
            return Ok(Some(vec![field]));
        }
        let Some((from, to)) = text.split_once("..") else { return Ok(None) };
        let (Some(from), Some(to)) = (column(from)?, column(to)?) else { return Ok(None) };
        if !to.is_in(from.table) || to.position < from.position {
            return Err(Error::data(format!("cannot bind `{variable}`: {to} does not come after {from}")));
        }
        Ok(Some(from.table.fields().take(to.position + 1).skip(from.position).collect()))
    }
}

/// What follows `FILE:`, where that is the table's path or its last part.
fn after_origin<'t>(text: &'t str, table: &Table) -> Option<&'t str> {
    let file = Path::new(table.origin()).file_name()?.to_str()?;
    [table.origin(), file].into_iter().find_map(|origin| text.strip_prefix(origin)?.strip_prefix(':'))
}

/// The first of some columns, if they hold the same cells.
fn one_of<'a>(fields: &[Field<'a>], variable: &str) -> Result<Field<'a>> {
    let first = fields[0];
    let Some(other) = fields[1..].iter().find(|other| !other.column().is_like(first.column())) else {
        return Ok(first);
    };
    if other.is_in(first.table) && other.name() == first.name() {
        return Err(Error::data(format!("{first} is there twice, with different values")).note("rename one of them"));
    }
    let file = if other.is_in(first.table) { String::new() } else { format!("{}:", first.table.origin()) };
    Err(Error::data(format!("`{variable}` could come from {first} or from {other}"))
        .note(format!("choose one, as in --bind {variable}={file}{}", first.name())))
}
