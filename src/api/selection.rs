//! Elements of a model's variables, chosen by Stan's names.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::ir::{Origin, Variable};

/// Some of the elements of a model's variables, in the program's order. [`Model::select`](super::Model::select)
/// makes one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// Positions in the output of [`Model::generate`](crate::ir::Model::generate), ascending.
    positions: Vec<usize>,
}

/// One number of a variable, such as `line[1,3]`.
#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    pub variable: &'a Variable,
    /// Counts from zero, with the last index running fastest.
    pub offset: usize,
}

impl Element<'_> {
    /// Stan's name, with indexes that count from one.
    pub fn name(&self) -> String {
        self.variable.element_name(self.offset)
    }

    /// Its indexes, which count from zero.
    pub fn indexes(&self) -> Vec<usize> {
        let (mut indexes, mut rest) = (self.variable.sizes.clone(), self.offset);
        for index in indexes.iter_mut().rev() {
            (*index, rest) = (rest % *index, rest / *index);
        }
        indexes
    }

    pub(crate) fn position(&self) -> usize {
        self.variable.elements.start + self.offset
    }
}

impl<'a> FromIterator<Element<'a>> for Selection {
    fn from_iter<I: IntoIterator<Item = Element<'a>>>(elements: I) -> Self {
        Self::of(elements.into_iter().map(|element| element.position()..element.position() + 1))
    }
}

/// Their union.
impl FromIterator<Selection> for Selection {
    fn from_iter<I: IntoIterator<Item = Selection>>(parts: I) -> Self {
        Self::of(parts.into_iter().flat_map(|part| part.positions).map(|position| position..position + 1))
    }
}

impl Selection {
    pub(crate) fn of(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut positions: Vec<usize> = ranges.into_iter().flatten().collect();
        positions.sort_unstable();
        positions.dedup();
        Self { positions }
    }

    pub(crate) fn all(variables: &[Variable]) -> Self {
        Self::of(variables.iter().map(|variable| variable.elements.clone()))
    }

    pub(crate) fn parameters(variables: &[Variable]) -> Self {
        let parameters = variables.iter().filter(|variable| variable.origin == Origin::Parameter);
        Self::of(parameters.map(|variable| variable.elements.clone()))
    }

    pub(crate) fn named(variables: &[Variable], names: &[impl AsRef<str>]) -> Result<Self> {
        let ranges = names.iter().map(|name| ranges(variables, name.as_ref())).collect::<Result<Vec<_>>>()?;
        Ok(Self::of(ranges.into_iter().flatten()))
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// The elements that are in either.
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self::of(self.positions.iter().chain(&other.positions).map(|&position| position..position + 1))
    }

    /// The elements that are in both.
    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        self.retaining(|position| other.contains(position))
    }

    pub(super) fn retaining(&self, keep: impl Fn(usize) -> bool) -> Self {
        Self { positions: self.positions.iter().copied().filter(|&position| keep(position)).collect() }
    }

    pub(super) fn contains(&self, position: usize) -> bool {
        self.positions.get(position) == Some(&position) || self.positions.binary_search(&position).is_ok()
    }

    /// Its positions in a range.
    pub(crate) fn within(&self, range: &Range<usize>) -> &[usize] {
        let [start, end] = [range.start, range.end].map(|limit| self.positions.partition_point(|&at| at < limit));
        &self.positions[start..end]
    }

    pub(super) fn fits(&self, variables: &[Variable]) -> bool {
        self.positions.last().is_none_or(|&last| variables.iter().any(|variable| variable.elements.contains(&last)))
    }

    pub(crate) fn positions(&self) -> &[usize] {
        &self.positions
    }

    /// Its elements, given the variables that it was chosen from.
    pub fn elements<'a>(&self, variables: &'a [Variable]) -> impl Iterator<Item = Element<'a>> {
        self.positions.iter().map(|&position| {
            let variable = &variables[variables.partition_point(|variable| variable.elements.end <= position)];
            Element { variable, offset: position - variable.elements.start }
        })
    }
}

/// The elements that a name stands for. A tuple's name stands for all of its members.
fn ranges(variables: &[Variable], text: &str) -> Result<Vec<Range<usize>>> {
    if let Some(whole) = variables.iter().find(|variable| variable.name == text) {
        return Ok(vec![whole.elements.clone()]);
    }
    let (name, indexes) = split(text.trim()).ok_or_else(|| {
        Error::usage(format!("cannot read the name `{text}`"))
            .note("write a name such as `beta` or `line[1,3]`; a label is spelt as the table shows it")
    })?;
    let is_named = |variable: &&Variable| {
        variable.name.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let found = variables.iter().filter(is_named).map(|variable| part(variable, &indexes, text));
    let found = found.collect::<Result<Vec<_>>>()?;
    if found.is_empty() {
        let message = format!("`{name}` is not a parameter, a transformed parameter or a generated quantity");
        return Err(Error::usage(message).suggest(&name, variables.iter().map(|variable| variable.name.as_str())));
    }
    Ok(found)
}

/// `pairs[2].1[3]` is the elements of `pairs.1` under the indexes 2 and 3.
fn split(text: &str) -> Option<(String, Vec<usize>)> {
    let (mut names, mut indexes) = (Vec::new(), Vec::new());
    for part in text.split('.') {
        let (name, rest) = part.split_once('[').map_or((part, None), |(name, rest)| (name, Some(rest)));
        names.push(name);
        if let Some(rest) = rest {
            for index in rest.strip_suffix(']')?.split(',') {
                indexes.push(index.trim().parse().ok()?);
            }
        }
    }
    Some((names.join("."), indexes))
}

/// The elements under some leading indexes.
fn part(variable: &Variable, indexes: &[usize], text: &str) -> Result<Range<usize>> {
    let Variable { name, sizes, elements, .. } = variable;
    if indexes.len() > sizes.len() || indexes.iter().zip(sizes).any(|(index, &size)| !(1..=size).contains(index)) {
        let has = if sizes.is_empty() { "is a scalar".to_owned() } else { format!("has sizes {sizes:?}") };
        return Err(Error::usage(format!("there is no `{text}`: `{name}` {has}")));
    }
    Ok(indexes.iter().zip(sizes).fold(elements.clone(), |range, (index, size)| {
        let stride = range.len() / size;
        range.start + (index - 1) * stride..range.start + index * stride
    }))
}
