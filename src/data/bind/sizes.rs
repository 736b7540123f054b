//! The values of the sizes: given, or inferred from what has them.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Binder;
use super::declared::{Declared, Size};
use crate::data::array::Elements;
use crate::error::{Error, Result};

/// Each size that is known, with the fact that it is known from unless it was given.
#[derive(Default)]
pub struct Sizes<'a>(BTreeMap<&'a str, (usize, Option<String>)>);

impl<'a> Sizes<'a> {
    pub fn give(&mut self, name: &'a str, count: usize) {
        self.0.entry(name).or_insert((count, None));
    }

    pub fn get(&self, size: Size<'_>) -> Option<usize> {
        match size {
            Size::Named(name) => self.0.get(name).map(|&(count, _)| count),
            Size::Fixed(count) => Some(count),
            Size::Computed => None,
        }
    }

    /// Takes a size from a fact such as "data.csv has 3 rows", which must agree with what is known.
    pub fn learn(&mut self, name: &'a str, count: usize, fact: String) -> Result<()> {
        match self.0.entry(name).or_insert_with(|| (count, Some(fact.clone()))) {
            (known, _) if *known == count => Ok(()),
            (known, None) => Err(Error::data(format!("`{name}` is given as {known}, but {fact}"))),
            (known, Some(earlier)) => Err(Error::data(format!("`{name}` is {known} because {earlier}, but {fact}"))),
        }
    }

    pub fn inferred(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.0.iter().filter(|(_, (_, fact))| fact.is_some()).map(|(name, (count, _))| (*name, *count))
    }
}

impl<'a> Binder<'a> {
    /// Infers the sizes that are still unknown: from the lengths of lists, or failing that from the greatest indexes.
    pub(super) fn infer_sizes(&mut self) -> Result<()> {
        for declared in self.declared {
            let unknown = |size: &Size<'_>| size.name().is_some() && self.sizes.get(*size).is_none();
            if !declared.sizes.iter().any(unknown) {
                continue;
            }
            // What does not fit is reported when the program reads it.
            let Some(array) = self.result.array(declared.name).map_err(|error| error.at(declared.span))? else {
                continue;
            };
            for (&size, count) in declared.sizes.iter().zip(array.sizes) {
                if let (Size::Named(name), None) = (size, self.sizes.get(size)) {
                    self.sizes.learn(name, count, format!("`{}` has that size", declared.name))?;
                }
            }
        }
        for size in self.declared.iter().filter(|size| size.is_size) {
            if self.sizes.get(Size::Named(size.name)).is_none() && !self.result.contains(size.name) {
                self.infer_from_indexes(size).map_err(|error| error.at(size.span))?;
            }
        }
        Ok(())
    }

    fn infer_from_indexes(&mut self, size: &Declared<'a>) -> Result<()> {
        let (name, mut used) = (size.name, FxHashSet::default());
        let indexes: Vec<_> = self.declared.iter().filter(|it| it.is_index && it.range == Some(name)).collect();
        for declared in &indexes {
            if let Some(Elements::Numbers(values)) = self.result.array(declared.name)?.map(|array| array.elements) {
                used.extend(values.iter().map(|&value| value as usize));
            }
        }
        let Some(&greatest) = used.iter().max() else { return Ok(()) };
        let (first, count) = (indexes[0].name, used.len());
        if greatest > 2 * count {
            return Err(Error::data(format!("`{name}` is unclear: `{first}` has {count} values, up to {greatest}"))
                .note(format!("if they are names, code them 1 to {count} with --bind {first}=COLUMN:code"))
                .note(format!("if they are indexes, give --set {name}={greatest}")));
        }
        self.sizes.learn(name, greatest, format!("`{first}` goes up to {greatest}"))
    }
}
