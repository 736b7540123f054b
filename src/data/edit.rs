//! Changing a part of a variable, and leaving a variable out.

use std::sync::Arc;

use super::array::Elements;
use super::{Data, Entry};
use crate::error::{Error, Result};

impl Data {
    /// Gives one value to every element of a variable under some leading indexes, which count from one.
    pub(crate) fn with_part(mut self, name: &str, indexes: &[usize], value: f64) -> Result<Self> {
        let missing = || Error::data(format!("cannot vary the elements of `{name}`: it is missing from the data"));
        let mut array = self.array(name)?.ok_or_else(missing)?;
        let is_inside = indexes.len() <= array.sizes.len()
            && indexes.iter().zip(&array.sizes).all(|(index, &size)| (1..=size).contains(index));
        let (Elements::Numbers(numbers), true) = (&mut array.elements, is_inside) else {
            let indexes = indexes.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
            return Err(Error::data(format!("cannot vary `{name}[{indexes}]`: `{name}` is {array}")));
        };
        let whole = Arc::make_mut(numbers).as_mut_slice();
        let part = indexes.iter().zip(&array.sizes).fold(whole, |part, (index, size)| {
            let stride = part.len() / size;
            &mut part[(index - 1) * stride..][..stride]
        });
        part.fill(value);
        self.entries.insert(name.to_owned(), vec![Entry::Built(Ok(array))]);
        Ok(self)
    }

    #[must_use]
    pub(crate) fn without(mut self, name: &str) -> Self {
        self.entries.remove(name);
        self
    }
}
