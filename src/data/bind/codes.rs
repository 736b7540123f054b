//! The labels of each family of indexes, and the codes that they give to text.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::declared::{Declared, Size};
use super::sources::{Reading, Source};
use super::{Binder, Bound};
use crate::data::labels::{Levels, spelling};
use crate::data::listed;
use crate::data::table::{Field, is_missing_label};
use crate::error::{Error, Result};

/// The different values in a column, in no order. Missing cells are reported when it is coded.
fn distinct(field: Field<'_>) -> FxHashSet<Cow<'_, str>> {
    let mut values: FxHashSet<_> = (0..field.table.rows()).map(|row| field.column().cell(row)).collect();
    values.retain(|value| !is_missing_label(value));
    values
}

/// Numbers by their size, and text by its characters' code points.
fn sorted<'a>(values: impl IntoIterator<Item = Cow<'a, str>>) -> Vec<String> {
    let mut values: Vec<_> = values.into_iter().map(|value| (value.parse::<f64>().ok(), value.into_owned())).collect();
    let are_numbers = values.iter().all(|(number, _)| number.is_some());
    values.sort_unstable_by(|(number, text), (other, other_text)| {
        let by_size = number.zip(*other).filter(|_| are_numbers).map(|(number, other)| number.total_cmp(&other));
        by_size.unwrap_or(std::cmp::Ordering::Equal).then_with(|| text.cmp(other_text))
    });
    values.into_iter().map(|(_, text)| text).collect()
}

/// A column's cells as codes that count from one.
pub fn code(field: Field<'_>, levels: &[String]) -> Result<Vec<f64>> {
    let codes: FxHashMap<&str, u32> = levels.iter().map(String::as_str).zip(1..).collect();
    let code = |row| {
        let cell = field.column().cell(row);
        match codes.get(&*cell) {
            _ if cell.contains(char::REPLACEMENT_CHARACTER) => {
                Err(field.fault(row, "which is not UTF-8 text").note("save the file as \"CSV UTF-8\""))
            }
            Some(&code) => Ok(code.into()),
            None if is_missing_label(&cell) => Err(field.gap(row).note(
                "a code cannot be missing: fill the cell or remove the row, or list it with --labels if it is a label",
            )),
            None => Err(field.fault(row, &format!("which is not among the labels {}", listed(spelled(levels))))),
        }
    };
    (0..field.table.rows()).map(code).collect()
}

/// What is left of a label without its case, its width, its spacing and a closing full stop.
fn gist(label: &str) -> String {
    let visible = label.trim_end_matches('.').nfkc().filter(|letter| !letter.is_whitespace() && !letter.is_control());
    visible.flat_map(char::to_lowercase).collect()
}

fn spelled(levels: &[String]) -> impl Iterator<Item = Cow<'_, str>> {
    levels.iter().map(|level| spelling(level))
}

impl<'a> Binder<'a> {
    /// Takes labels that were listed, or that a column has, for a size or for a variable of codes.
    pub(super) fn take_labels(&mut self, declared: &Declared<'a>, labels: Vec<String>, origin: &str) -> Result<()> {
        if !declared.integer {
            let message = format!("cannot label `{}`: labels are for a size, or for an array of ints", declared.name);
            return Err(Error::data(message));
        }
        let mut seen = FxHashSet::default();
        if let Some(twice) = labels.iter().find(|label| !seen.insert(*label)) {
            let (name, twice) = (declared.name, spelling(twice));
            return Err(Error::data(format!("cannot label `{name}` from {origin}, which has {twice} twice")));
        }
        self.take_levels(declared.family(), labels.into(), origin)
    }

    fn take_levels(&mut self, family: &'a str, levels: Levels, origin: &str) -> Result<()> {
        if self.declared(family).sizes.is_empty() {
            let count = levels.len();
            self.sizes.learn(family, count, format!("{origin} has {count} labels")).map_err(|error| {
                error.note(format!("labels that no row has can be listed, with --labels {family}=A,B,..."))
            })?;
        }
        if self.levels.insert(family, Levels::clone(&levels)).is_some_and(|earlier| earlier != levels) {
            return Err(Error::data(format!("`{family}` has been given two different lists of labels")));
        }
        Ok(())
    }

    /// Settles the labels of every family that has a coded column.
    pub(super) fn find_levels(&mut self, bound: &[Bound<'a>]) -> Result<()> {
        let mut families = BTreeMap::<_, Vec<_>>::new();
        for (declared, sources) in bound {
            for source in sources.iter().filter(|source| source.reading == Reading::Codes) {
                self.check_codable(declared, source).map_err(|error| error.at(declared.span))?;
                families.entry(declared.family()).or_default().push(source.field);
            }
        }
        let mut loose = Vec::new();
        for (family, fields) in families {
            if self.levels.contains_key(family) {
                continue;
            }
            let declared = self.declared(family);
            let levels = self.levels_of(family, &fields, bound).map_err(|error| error.at(declared.span))?;
            self.describe(&fields, &levels);
            self.take_levels(family, levels.into(), &fields[0].to_string()).map_err(|error| error.at(declared.span))?;
            loose.extend((!declared.sizes.is_empty()).then_some(declared));
        }
        loose.iter().try_for_each(|declared| self.check_apart(declared).map_err(|error| error.at(declared.span)))
    }

    fn check_codable(&self, declared: &Declared<'_>, source: &Source<'_>) -> Result<()> {
        let (name, field) = (declared.name, source.field);
        if self.levels.contains_key(declared.family()) {
            return Ok(());
        }
        if declared.indexes_itself() {
            return Err(Error::data(format!("`{name}` may hold numbers of rows, but {field} holds text"))
                .note(format!("give it an upper bound of its own, or list its labels with --labels {name}=A,B,...")));
        }
        field.check_sortable()
    }

    /// In the order that a matrix's columns or a data frame's categories have, or else sorted.
    fn levels_of(&self, family: &str, fields: &[Field<'a>], bound: &[Bound<'a>]) -> Result<Vec<String>> {
        let mut values: FxHashSet<_> = fields.iter().flat_map(|&field| distinct(field)).collect();
        let sized = |at: usize| bound.iter().filter(move |(it, _)| it.sizes.get(at) == Some(&Size::Named(family)));
        let mut orders: BTreeSet<_> =
            fields.iter().filter_map(|field| Some(field.column().order()?.to_vec())).collect();
        for (declared, sources) in sized(0).chain(sized(1)) {
            if self.across(declared, sources, bound).map(|at| declared.sizes[at]) == Some(Size::Named(family)) {
                let names: Vec<_> = sources.iter().map(Source::name).collect();
                if !values.iter().all(|value| names.iter().any(|name| name == value)) {
                    return Err(unmatched(family, declared.name, fields[0], "columns"));
                }
                orders.insert(names);
            } else {
                let key = key(sources[0].field, fields, Some(&values));
                values.extend(distinct(key.ok_or_else(|| unmatched(family, declared.name, fields[0], "rows"))?));
            }
        }
        if orders.len() > 1 {
            return Err(Error::data(format!("the labels of `{family}` come in different orders"))
                .note(format!("put them in one order, or list them with --labels {family}=A,B,...")));
        }
        Ok(orders.pop_first().unwrap_or_else(|| sorted(values)))
    }

    fn describe(&mut self, fields: &[Field<'_>], levels: &[String]) {
        let names: BTreeSet<_> = fields.iter().map(|field| format!("`{}`", field.name())).collect();
        let codes = listed(spelled(levels).zip(1..).map(|(label, code)| format!("{code} = {label}")));
        self.note(format!("the codes of {} are {codes}", listed(names)));
        let mut folded = FxHashMap::default();
        let twins = levels.iter().find_map(|label| Some([folded.insert(gist(label), label)?, label]));
        if let Some([one, other]) = twins.map(|twins| twins.map(|label| spelling(label))) {
            self.note(format!("{one} and {other} look alike, but have different codes"));
        }
    }

    /// Columns that are named by their size's labels must come in the order of those.
    pub(super) fn check_order(
        &self,
        declared: &Declared<'_>,
        (columns, across): &(Levels, Option<usize>),
    ) -> Result<()> {
        let levels = across.and_then(|across| self.levels.get(declared.sizes[across].name()?));
        match levels.filter(|levels| *levels != columns && columns.iter().all(|column| levels.contains(column))) {
            Some(levels) => {
                Err(Error::data(format!("the columns of `{}` are not in the order of their labels", declared.name))
                    .note(format!("that order is {}", listed(spelled(levels)))))
            }
            None => Ok(()),
        }
    }

    /// Two columns that are coded apart may still index one thing, and must not give one label two codes.
    fn check_apart(&self, declared: &Declared<'_>) -> Result<()> {
        let name = declared.name;
        let codes: FxHashMap<_, usize> = self.levels[name].iter().zip(1..).collect();
        for (other, levels) in &self.levels {
            let differs = |(label, code): &(&String, usize)| codes.get(label).is_some_and(|own| own != code);
            if let Some((label, code)) = levels.iter().zip(1..).find(differs) {
                let (own, label) = (codes[label], spelling(label));
                return Err(Error::data(format!("{label} would be {own} in `{name}`, but {code} in `{other}`"))
                    .note("declare both with one upper bound, as in int<lower=1, upper=G>, to code them alike")
                    .note(format!("or list the labels in the order of their codes, with --labels {name}=A,B,...")));
            }
        }
        Ok(())
    }
}

/// The column that says which label each row of `beside`'s table is for, given the columns that index by them.
pub fn key<'a>(beside: Field<'a>, coded: &[Field<'a>], labels: Option<&FxHashSet<Cow<'_, str>>>) -> Option<Field<'a>> {
    let table = beside.table;
    let own: Vec<_> = coded.iter().filter(|field| field.is_in(table)).collect();
    if let Some(&&first) = own.first() {
        return own.iter().all(|field| field.position == first.position).then_some(first);
    }
    let is_namesake = |field: &Field<'_>| coded.iter().any(|other| other.name().eq_ignore_ascii_case(field.name()));
    let has_labels = |field: &Field<'_>| labels.is_some_and(|labels| distinct(*field).is_superset(labels));
    table.fields().find(is_namesake).or_else(|| table.fields().find(has_labels))
}

fn unmatched(family: &str, variable: &str, field: Field<'_>, parts: &str) -> Error {
    let fix = if parts == "rows" { "add a column of those labels to its table" } else { "name them by those labels" };
    Error::data(format!("the {parts} of `{variable}` are for the labels in {field}, but do not say for which"))
        .note(format!("{fix}, or list the labels in the order of the {parts} with --labels {family}=A,B,..."))
}
