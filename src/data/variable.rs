//! Data as a program read it, which a fit keeps and a saved run gives back.

use std::sync::Arc;

use super::array::{Array, Elements};
use super::{Data, Entry};

/// The values of a variable of the data or transformed data blocks. Each member of a tuple is one, named as in `pair.1`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DataVariable {
    pub name: String,
    /// Whether it is of the transformed data block.
    pub transformed: bool,
    pub integer: bool,
    pub sizes: Vec<usize>,
    /// As [`Variable::members`](crate::Variable::members).
    pub members: Vec<usize>,
    /// The last index runs fastest.
    pub values: Arc<Vec<f64>>,
}

impl Data {
    /// The data that these values were read from. A tuple's members are together and in order.
    pub(crate) fn of_variables(variables: &[DataVariable]) -> Self {
        let mut data = Self::new();
        for leaves in by_member(variables, 0).filter(|leaves| !leaves[0].transformed) {
            let name = member(&leaves[0], 0).unwrap_or_default();
            data.entries.insert(name.to_owned(), vec![Entry::Built(Ok(gather(leaves, 0, 0)))]);
        }
        data
    }
}

fn member(leaf: &DataVariable, depth: usize) -> Option<&str> {
    leaf.name.split('.').nth(depth)
}

fn by_member(leaves: &[DataVariable], depth: usize) -> impl Iterator<Item = &[DataVariable]> {
    leaves.chunk_by(move |first, second| member(first, depth) == member(second, depth))
}

/// What lies inside this many tuples, at a position among the elements of the arrays around them.
fn gather(leaves: &[DataVariable], depth: usize, position: usize) -> Array {
    let DataVariable { sizes, members, values, .. } = &leaves[0];
    let start = depth.checked_sub(1).map_or(0, |outer| members[outer]);
    let sizes = sizes[start..members.get(depth).copied().unwrap_or(sizes.len())].to_vec();
    let count: usize = sizes.iter().product();
    let inner = position * count..(position + 1) * count;
    let elements = if members.is_empty() {
        Elements::Numbers(Arc::clone(values))
    } else if depth == members.len() || count == 0 {
        Elements::Numbers(Arc::new(values[inner].to_vec()))
    } else {
        let tuple = |at| by_member(leaves, depth + 1).map(|leaves| gather(leaves, depth + 1, at)).collect();
        Elements::Tuples(inner.map(tuple).collect())
    };
    Array { sizes, elements }
}
