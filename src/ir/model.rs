//! A compiled model: the programs that back ends run, and the variables that a fit reports.

use std::sync::Arc;

use super::{Program, Role, Table};
use crate::error::Span;

/// A Stan program compiled with its data. The input of each program here is an unconstrained position.
#[derive(Clone, Debug)]
pub struct Model {
    /// The length of a position.
    pub dimension: usize,
    /// Gives the log density, makes every check in the source's order, and prints.
    pub value: Program,
    /// Gives the gradient as its output. It makes only the checks that keep it from running away.
    pub gradient: Program,
    /// Gives the log density and the gradient, and makes every check.
    pub value_and_gradient: Program,
    /// The density with its `Target`s still in place. It runs only after a pass such as
    /// [`blaming`](crate::passes::blaming).
    pub terms: Program,
    /// Gives the parameters' elements as its output: the start of what `generate` gives, with no draws or prints.
    pub constrain: Program,
    /// Gives the `variables`' elements as its output.
    pub generate: Program,
    /// The first solver, eigendecomposition or recursion in the density. These loop until they reach an accuracy
    /// that was chosen for `f64`, each chain for a different time.
    pub iterative_call: Option<String>,
    /// Parameters, transformed parameters and generated quantities, in the source's order.
    pub variables: Vec<Variable>,
}

/// A variable that a fit reports. Each member of a tuple is one, named as in `pair.1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub origin: Origin,
    pub span: Span,
    pub integer: bool,
    pub sizes: Vec<usize>,
    /// For each tuple around it, outermost first, how many of the sizes belong to the arrays around that tuple.
    pub members: Vec<usize>,
    /// Where its elements are in the output of [`Model::generate`], the last index running fastest.
    pub elements: std::ops::Range<usize>,
    /// Where a parameter is in a position. It is empty for the others.
    pub coordinates: std::ops::Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Parameter,
    TransformedParameter,
    GeneratedQuantity,
}

impl Model {
    /// The model of one of a sweep's settings: its [`Role::Setting`] memories hold these numbers. It copies no data.
    #[must_use]
    pub fn at_setting(&self, numbers: &Arc<Vec<f64>>) -> Self {
        let (mut model, table) = (self.clone(), Arc::new(Table::new(vec![numbers.len()], Arc::clone(numbers))));
        let Self { value, gradient, value_and_gradient, terms, constrain, generate, .. } = &mut model;
        let programs = [value, gradient, value_and_gradient, terms, constrain, generate];
        let memories = programs.into_iter().flat_map(|program| &mut program.memories);
        for memory in memories.filter(|memory| matches!(memory.role, Role::Setting { .. })) {
            memory.role = Role::Table(Arc::clone(&table));
        }
        model
    }
}

impl Variable {
    /// Stan's name for an element, such as `line[1,3]` or `pairs[2].1`. The offset counts from the variable's first element.
    pub fn element_name(&self, offset: usize) -> String {
        let ends = self.members.iter().copied().chain([self.sizes.len()]);
        let (mut start, mut parts) = (0, Vec::new());
        for (part, end) in self.name.splitn(self.members.len() + 1, '.').zip(ends) {
            let inner: usize = self.sizes[end..].iter().product();
            parts.push(crate::data::element_name(part, &self.sizes[start..end], offset / inner.max(1)));
            start = end;
        }
        parts.join(".")
    }
}
