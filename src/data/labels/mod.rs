//! The names of a model's dimensions, and the labels that they have from the data.

mod flow;
mod meaning;
mod names;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The labels of the indexes 1, 2, ...
pub(super) type Levels = Arc<[String]>;

/// What each index of each variable stands for: `intercepts[Control]` where Stan says `intercepts[1]`.
///
/// It covers data, transformed data, parameters, transformed parameters and generated quantities. A tuple's members
/// go by names such as `pair.1`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Labels {
    dimensions: Vec<Dimension>,
    /// Positions in `dimensions`, one for each index.
    variables: BTreeMap<String, Vec<usize>>,
    /// The columns that filled each variable.
    columns: BTreeMap<String, Vec<String>>,
    /// What the codes 1, 2, ... in each variable stand for.
    codes: BTreeMap<String, Vec<String>>,
}

/// One index of a variable. Those of one name have the same size and labels, and no variable has one twice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dimension {
    /// The variable that is its declared size, such as `G`, or else a name such as `gap_dim_0`.
    pub name: String,
    /// One for each index, and no two alike.
    pub labels: Option<Vec<String>>,
}

impl Labels {
    /// A variable's dimensions, in the order of its indexes. A scalar has none, and nor has an unknown name.
    pub fn dimensions(&self, variable: &str) -> impl Iterator<Item = &Dimension> {
        self.variables.get(variable).into_iter().flatten().filter_map(|&position| self.dimensions.get(position))
    }

    /// The labels along a variable's dimension, which counts from zero.
    pub fn along(&self, variable: &str, dimension: usize) -> Option<&[String]> {
        self.dimensions(variable).nth(dimension)?.labels.as_deref()
    }

    /// What the codes 1, 2, ... stand for, in a data variable that was filled from text.
    pub fn codes(&self, variable: &str) -> Option<&[String]> {
        self.codes.get(variable).map(Vec::as_slice)
    }

    /// Each data variable that a table filled, with the names of its columns. Several are a matrix's, in order.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.columns.iter().map(|(variable, columns)| (variable.as_str(), columns.as_slice()))
    }

    /// Stan's name for an element or a part, with labels in place of indexes: `line[1,3]` becomes `line[Control,3]`.
    ///
    /// A label that could be taken for an index, or for more than one label, is quoted.
    pub fn labelled(&self, name: &str) -> String {
        self.respelled(name, |labels, index| {
            let label = labels.get(index.parse::<usize>().ok()?.checked_sub(1)?)?;
            Some(spelling(label).into_owned())
        })
    }

    /// The reverse of [`labelled`](Self::labelled). Indexes, and whatever is not a label, stay as they are.
    pub fn indexed(&self, name: &str) -> String {
        self.respelled(name, |labels, text| {
            let is_meant = |label: &String| spelling(label) == text || format!("{label:?}") == text;
            Some((labels.iter().position(is_meant)? + 1).to_string())
        })
    }

    fn respelled(&self, name: &str, respell: impl Fn(&[String], &str) -> Option<String>) -> String {
        let parts = name.trim().strip_suffix(']').and_then(|rest| rest.split_once('['));
        let Some((variable, indexes)) = parts else { return name.to_owned() };
        let mut is_bare = outside_quotes();
        let indexes = indexes.split(|letter| is_bare(letter) && letter == ',');
        let indexes = indexes.enumerate().map(|(dimension, index)| {
            let labels = self.along(variable, dimension);
            labels.and_then(|labels| respell(labels, index.trim())).unwrap_or_else(|| index.to_owned())
        });
        format!("{variable}[{}]", indexes.collect::<Vec<_>>().join(","))
    }
}

/// Given each letter of a text in turn, tells whether it stands outside the quotes around labels.
pub(crate) fn outside_quotes() -> impl FnMut(char) -> bool {
    let (mut quoted, mut escaped) = (false, false);
    move |letter| {
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        !quoted
    }
}

/// A label as it is written between brackets. Quoting also spells out what a terminal would obey.
pub(super) fn spelling(label: &str) -> Cow<'_, str> {
    let is_special = |letter: char| letter.is_control() || matches!(letter, ',' | '[' | ']' | '"');
    if label.contains(is_special) || label.parse::<i64>().is_ok() || label.is_empty() || label != label.trim() {
        Cow::Owned(format!("{label:?}"))
    } else {
        Cow::Borrowed(label)
    }
}
