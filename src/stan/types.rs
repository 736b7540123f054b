//! How types are written, promoted and indexed.

use std::fmt;

use super::tree::Type;

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int => formatter.write_str("int"),
            Self::Real => formatter.write_str("real"),
            Self::Vector => formatter.write_str("vector"),
            Self::RowVector => formatter.write_str("row_vector"),
            Self::Matrix => formatter.write_str("matrix"),
            Self::Array(_) => write!(formatter, "array[{}] {}", ",".repeat(self.dimensions() - 1), self.element()),
            Self::Tuple(members) => write!(formatter, "tuple({})", listed(members)),
            Self::Void => formatter.write_str("void"),
            Self::Function => formatter.write_str("function"),
        }
    }
}

/// The items with commas between them.
pub(super) fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Type {
    pub(super) fn of_keyword(keyword: &str) -> Option<Self> {
        match keyword {
            "int" => Some(Self::Int),
            "real" => Some(Self::Real),
            "vector" => Some(Self::Vector),
            "row_vector" => Some(Self::RowVector),
            "matrix" => Some(Self::Matrix),
            _ => None,
        }
    }

    pub(super) fn is_scalar(&self) -> bool {
        matches!(self, Self::Int | Self::Real)
    }

    /// The number of array dimensions.
    pub(super) fn dimensions(&self) -> usize {
        self.rank() - self.element().rank()
    }

    pub(super) fn in_arrays(self, dimensions: usize) -> Self {
        (0..dimensions).fold(self, |element, _| Self::Array(Box::new(element)))
    }

    /// Whether it holds any real number.
    pub(super) fn has_reals(&self) -> bool {
        match self.element() {
            Self::Tuple(members) => members.iter().any(Self::has_reals),
            element => *element != Self::Int,
        }
    }

    pub(super) fn has_ints(&self) -> bool {
        match self.element() {
            Self::Tuple(members) => members.iter().any(Self::has_ints),
            element => *element == Self::Int,
        }
    }

    /// The number of nodes that spell it.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Array(element) => 1 + element.weight(),
            Self::Tuple(members) => 1 + members.iter().map(Self::weight).sum::<usize>(),
            _ => 1,
        }
    }

    /// The same shape, with reals for its ints.
    pub(super) fn promoted(&self) -> Self {
        match self.element() {
            Self::Int => Self::Real.in_arrays(self.dimensions()),
            _ => self.clone(),
        }
    }

    /// The number of promotions from int to real that make this type `wanted`, if any do.
    pub(super) fn promotions_to(&self, wanted: &Self) -> Option<usize> {
        match (self, wanted) {
            (Self::Int, Self::Real) => Some(1),
            (Self::Array(given), Self::Array(wanted)) => given.promotions_to(wanted),
            (Self::Tuple(given), Self::Tuple(wanted)) if given.len() == wanted.len() => {
                given.iter().zip(wanted).map(|(given, wanted)| given.promotions_to(wanted)).sum()
            }
            _ => (self == wanted).then_some(0),
        }
    }

    /// The least type that both promote to.
    pub(super) fn common(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Int, Self::Real) | (Self::Real, Self::Int) => Some(Self::Real),
            (Self::Array(left), Self::Array(right)) => Some(left.common(right)?.in_arrays(1)),
            (Self::Tuple(left), Self::Tuple(right)) if left.len() == right.len() => {
                left.iter().zip(right).map(|(left, right)| left.common(right)).collect::<Option<_>>().map(Self::Tuple)
            }
            _ => (self == other).then(|| self.clone()),
        }
    }

    /// The type after indexing. `kept` says of each index whether it keeps its dimension, as a range does.
    pub(super) fn after_indexes(&self, kept: &[bool]) -> Option<Self> {
        match (self, kept) {
            (_, []) | (Self::Vector | Self::RowVector | Self::Matrix, [true]) | (Self::Matrix, [true, true]) => {
                Some(self.clone())
            }
            (Self::Array(element), [first, rest @ ..]) => {
                Some(element.after_indexes(rest)?.in_arrays(usize::from(*first)))
            }
            (Self::Vector | Self::RowVector, [false]) | (Self::Matrix, [false, false]) => Some(Self::Real),
            (Self::Matrix, [false] | [false, true]) => Some(Self::RowVector),
            (Self::Matrix, [true, false]) => Some(Self::Vector),
            _ => None,
        }
    }
}
