//! The limits on a program's size, which bound the time, memory and stack that reading it takes.

use crate::error::{Error, Span};

/// Bytes of text, with a file counted each time that it is included.
pub const PROGRAM_BYTES: usize = 8 << 20;
/// `#include` directives, with those of a file counted each time that it is included.
pub const INCLUDES: usize = 1_000;
/// Brackets, blocks and prefix operators inside one another.
pub const NESTING: usize = 150;
/// Levels of the typed tree. Each operator of `a + b + c` is one, and so is each `else if`.
pub const TREE_HEIGHT: usize = 2_000;
/// Expressions in the typed tree, each weighted by the size of its type.
pub const TREE_SIZE: usize = 4_000_000;
/// Dimensions of one array.
pub const DIMENSIONS: usize = 32;
/// Functions of one name.
pub const OVERLOADS: usize = 250;

/// The error for a program that has more than `limit` of `what`.
pub(super) fn exceeded(span: Span, limit: usize, what: &str) -> Error {
    Error::unsupported(span, format!("the program is past the limit of {limit} {what}"))
}
