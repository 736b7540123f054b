//! Parameters: their place in a position, in Stan's order, and their transforms in both directions.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::declarations::{Leaf, assemble, structure};
use super::lowerer::Lowerer;
use super::messages::{Message, Origin};
use super::value::{Array, Typed, Val, plus};
use crate::error::{Error, Result};
use crate::ir::{self, Binary, Builder, Indexes, MemoryId, Value};
use crate::stan::tree::{Constraint, Declaration, Expr, SizedType, Type};

/// The most coordinates that a position may have.
const MOST_COORDINATES: i64 = 1 << 24;

/// Where a declared parameter's unconstrained numbers are.
#[derive(Clone)]
pub struct Layout {
    /// The declaration's sizes, as they are written.
    pub sizes: Vec<Value>,
    pub coordinates: Range<usize>,
    leaves: Vec<Strided>,
}

/// An array of unconstrained numbers within a position.
#[derive(Clone)]
struct Strided {
    start: i64,
    /// A size and a stride for each dimension.
    dimensions: Vec<(i64, i64)>,
}

/// The sizes of the unconstrained numbers of one scalar, vector or matrix.
fn free_sizes(constraint: &Constraint, sizes: &[i64]) -> Result<Vec<i64>, &'static str> {
    let triangle = |size: i64| size * (size - 1) / 2;
    let free = match (constraint, sizes) {
        (Constraint::Simplex | Constraint::SumToZero, _) => sizes.iter().map(|size| size - 1).collect(),
        (Constraint::StochasticRow, &[rows, columns]) => vec![rows, columns - 1],
        (Constraint::StochasticColumn, &[rows, columns]) => vec![rows - 1, columns],
        (Constraint::CholeskyFactorCorr | Constraint::CorrMatrix, &[size, _]) => vec![triangle(size)],
        (Constraint::CholeskyFactorCov, &[rows, columns]) if rows < columns => {
            return Err("it has fewer rows than columns");
        }
        (Constraint::CholeskyFactorCov | Constraint::CovMatrix, &[rows, columns]) => {
            vec![rows * columns - triangle(columns)]
        }
        _ => sizes.to_vec(),
    };
    if free.iter().any(|&size| size < 0) { Err("its constraint needs at least one element") } else { Ok(free) }
}

/// The leaves of a type that starts at zero, and its length. Arrays go element by element, and matrices by columns.
fn arrange(ty: &SizedType, sizes: &mut impl Iterator<Item = i64>) -> Result<(Vec<Strided>, i64), &'static str> {
    let (SizedType::Numbers { sizes: own, .. } | SizedType::Tuple { sizes: own, .. }) = ty;
    let mut outer: Vec<i64> = sizes.take(own.len()).collect();
    let (mut leaves, mut length) = (Vec::new(), 0_i64);
    match ty {
        SizedType::Numbers { ty, constraint, .. } => {
            let inner = outer.split_off(outer.len() - ty.element().rank());
            let mut dimensions = Vec::new();
            length = 1;
            for size in free_sizes(constraint, &inner)? {
                dimensions.push((size, length));
                length = length.saturating_mul(size);
            }
            leaves.push(Strided { start: 0, dimensions });
        }
        SizedType::Tuple { members, .. } => {
            for member in members {
                let (inner, inner_length) = arrange(member, sizes)?;
                leaves
                    .extend(inner.into_iter().map(|leaf| Strided { start: leaf.start.saturating_add(length), ..leaf }));
                length = length.saturating_add(inner_length);
            }
        }
    }
    for &size in outer.iter().rev() {
        leaves.iter_mut().for_each(|leaf| leaf.dimensions.insert(0, (size, length)));
        length = length.saturating_mul(size);
    }
    Ok((leaves, length))
}

/// The parameters, each after those that its offset and multiplier are made of. Stan's own order is such a one, but a
/// program that has been made non-centred may look ahead.
pub fn in_order_of_need<'a>(
    parameters: &'a [Declaration],
    layouts: &'a [Layout],
) -> Vec<(&'a Declaration, &'a Layout)> {
    let mut pending: VecDeque<_> = parameters.iter().zip(layouts).collect();
    let mut unknown: FxHashSet<_> = parameters.iter().map(|declaration| declaration.variable).collect();
    let is_ready = |declaration: &Declaration, unknown: &FxHashSet<_>| {
        let mut parts = declaration.ty.bounds().into_iter().flat_map(Expr::parts);
        !parts.any(|part| part.as_variable().is_some_and(|variable| unknown.contains(&variable)))
    };
    let mut ordered = Vec::new();
    while let Some(next) = pending.iter().position(|(declaration, _)| is_ready(declaration, &unknown)) {
        unknown.remove(&pending[next].0.variable);
        ordered.extend(pending.remove(next));
    }
    ordered
}

impl Layout {
    pub fn new(name: &str, declaration: &Declaration, sizes: &[usize], start: usize) -> Result<Self> {
        let (mut leaves, length) = arrange(&declaration.ty, &mut sizes.iter().map(|&size| size as i64))
            .map_err(|why| Error::program(declaration.span, format!("`{name}` cannot have these sizes: {why}")))?;
        if length > MOST_COORDINATES - start as i64 {
            let message = format!("with `{name}`, the model has more than the limit of {MOST_COORDINATES} parameters");
            return Err(Error::unsupported(declaration.span, message));
        }
        leaves.iter_mut().for_each(|leaf| leaf.start += start as i64);
        let sizes = sizes.iter().map(|&size| Value::Int(size as i32)).collect();
        Ok(Self { sizes, coordinates: start..start + length as usize, leaves })
    }
}

impl Strided {
    fn within(&self, position: MemoryId) -> Array {
        let sizes: Indexes = self.dimensions.iter().map(|&(size, _)| Value::Int(size as i32)).collect();
        let (start, dimensions) = (self.start as i32, self.dimensions.clone());
        Array::of_memory(position, ir::Type::Real, &[]).view(&sizes, move |builder, indexes| {
            let offset = indexes.iter().zip(&dimensions).fold(Value::Int(0), |offset, (&index, &(_, stride))| {
                let step = builder.binary(Binary::Multiply, index, Value::Int(stride as i32));
                builder.binary(Binary::Add, offset, step)
            });
            [plus(builder, offset, start)][..].into()
        })
    }

    /// The Stan type of these numbers, for a leaf of the given type.
    fn ty(&self, leaf: &Type) -> Type {
        match leaf {
            _ if leaf.rank() == self.dimensions.len() => leaf.clone(),
            _ => (1..self.dimensions.len()).fold(Type::Vector, |ty, _| Type::Array(Box::new(ty))),
        }
    }
}

impl Lowerer<'_> {
    /// The stem of a leaf's transforms in the library, and what they take after the value.
    fn transform(&mut self, leaf: &Leaf<'_>) -> Result<Option<(&'static str, Vec<Typed>)>> {
        let mut given = |expr: &Option<Box<Expr>>| expr.as_ref().map(|expr| self.typed(expr)).transpose();
        Ok(match leaf.constraint {
            Constraint::Bounds { lower, upper } => match (given(lower)?, given(upper)?) {
                (Some(lower), Some(upper)) => Some(("lower_upper_bound", vec![lower, upper])),
                (Some(lower), None) => Some(("lower_bound", vec![lower])),
                (None, upper) => upper.map(|upper| ("upper_bound", vec![upper])),
            },
            Constraint::Affine { offset, multiplier } => {
                let or = |given: Option<Typed>, default| given.unwrap_or(Typed::int(Value::Int(default)));
                Some(("offset_multiplier", vec![or(given(offset)?, 0), or(given(multiplier)?, 1)]))
            }
            other => structure(other).map(|stem| (stem, Vec::new())),
        })
    }

    fn transform_call(&mut self, leaf: &Leaf<'_>, function: &str, arguments: &[Typed], ty: &Type) -> Result<Val> {
        let prefix = Message::new(&format!("the constraint on `{}`: ", leaf.name));
        let origin = Origin { span: self.origin.span, prefix, in_library: true, names_subject: false };
        self.blaming(origin, |this| this.builtin(function, arguments, ty))
    }

    /// Gives a parameter its value at a position, and adds the Jacobian of its transform.
    pub fn constrain(&mut self, declaration: &Declaration, layout: &Layout, position: MemoryId) -> Result<()> {
        let mut values = Vec::new();
        for (leaf, free) in self.leaves(declaration, &layout.sizes).iter().zip(&layout.leaves) {
            let numbers = free.within(position);
            let val = if let Some((stem, mut arguments)) = self.transform(leaf)? {
                arguments.insert(0, Typed { ty: free.ty(&leaf.ty), val: Val::Array(numbers).read(&mut self.builder) });
                // A matrix made from a vector is told its size, or both its sizes if they can differ.
                let told = usize::from(free.ty(&leaf.ty) != leaf.ty) + usize::from(stem == "cholesky_factor_cov");
                arguments.extend(leaf.sizes[leaf.sizes.len() - told..].iter().map(|&size| Typed::int(size)));
                self.transform_call(leaf, &format!("{stem}_jacobian"), &arguments, &leaf.ty)?
            } else {
                Val::Array(numbers)
            };
            // A memory of its own lets a back end keep a small parameter, and its gradient, close at hand.
            let memory = self.declare_at(0, &leaf.name, ir::Type::Real, &leaf.sizes, None);
            let own = Array::of_memory(memory, ir::Type::Real, &leaf.sizes);
            self.write_all(&own, &val.array(&self.builder), Builder::store)?;
            values.push(Val::Array(own).read(&mut self.builder));
        }
        self.bind(declaration.variable, assemble(&declaration.ty, &mut values.into_iter()));
        Ok(())
    }

    /// Writes the unconstrained numbers of a parameter that has a value into a position.
    pub fn unconstrain(&mut self, declaration: &Declaration, layout: &Layout, position: MemoryId) -> Result<()> {
        self.validate(declaration)?;
        for ((leaf, array), free) in self.stored(declaration)?.into_iter().zip(&layout.leaves) {
            let mut val = Val::Array(array).read(&mut self.builder);
            if let Some((stem, mut arguments)) = self.transform(&leaf)? {
                arguments.insert(0, Typed { ty: leaf.ty.clone(), val });
                val = self.transform_call(&leaf, &format!("{stem}_unconstrain"), &arguments, &free.ty(&leaf.ty))?;
            }
            self.write_all(&free.within(position), &val.array(&self.builder), Builder::store)?;
        }
        Ok(())
    }
}
