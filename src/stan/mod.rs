//! Stan text to a typed tree, with spans and errors.

pub mod tree;

/// The files of a program: its own text first, then what it includes.
#[derive(Clone, Debug, Default)]
pub struct Sources {}
