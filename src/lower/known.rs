//! The variables whose values are known before sampling: data, transformed data and initial values.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::lowerer::Lowerer;
use super::value::{Array, Val};
use crate::data::{Datum, Shape};
use crate::error::Result;
use crate::ir::{Builder, MemoryId, Role, Table, Type, Value};
use crate::machine::Outcome;
use crate::stan::tree::VariableId;

pub type Known = FxHashMap<VariableId, Constant>;

#[derive(Clone)]
pub enum Constant {
    Numbers(Type, Arc<Table>),
    Tuple(Vec<Constant>),
    /// Reals that a sweep gives at run time: part of a [`Role::Setting`] memory of `total` numbers.
    Open {
        start: usize,
        sizes: Vec<usize>,
        total: usize,
    },
}

impl Constant {
    /// `outer` has the sizes of the arrays around the enclosing tuples.
    pub fn of_datum(datum: Datum, shape: &Shape, outer: &[usize]) -> Self {
        match (datum, shape) {
            (Datum::Numbers(values), Shape::Numbers { integer, sizes }) => {
                let ty = if *integer { Type::Int } else { Type::Real };
                Self::Numbers(ty, Arc::new(Table::new([outer, sizes].concat(), values)))
            }
            (Datum::Tuple(data), Shape::Tuple { sizes, members }) => {
                let outer = [outer, sizes].concat();
                Self::Tuple(
                    data.into_iter().zip(members).map(|(datum, shape)| Self::of_datum(datum, shape, &outer)).collect(),
                )
            }
            _ => unreachable!("a datum has the shape that was asked for"),
        }
    }

    pub fn to_val(&self, builder: &mut Builder, name: &str) -> Val {
        match self {
            Self::Numbers(ty, table) if table.sizes.is_empty() => Val::Scalar(Value::of(*ty, table.values[0])),
            Self::Numbers(ty, table) => {
                let sizes: Vec<_> = table.sizes.iter().map(|&size| Value::Int(size as i32)).collect();
                let memory = builder.program().add_memory(name, *ty, Role::Table(table.clone()));
                Val::Array(Array::of_memory(memory, *ty, &sizes))
            }
            Self::Tuple(members) => Val::Tuple(members.iter().map(|member| member.to_val(builder, name)).collect()),
            Self::Open { start, sizes, total } => Val::Array(super::setting::part(builder, *start, sizes, *total)),
        }
    }
}

/// Where a run leaves a value.
pub enum Export {
    Numbers { ty: Type, elements: MemoryId, sizes: MemoryId },
    Tuple(Vec<Export>),
}

impl Export {
    pub fn collect(&self, outcome: &mut Outcome) -> Constant {
        match self {
            Self::Numbers { ty, elements, sizes } => {
                let mut take = |memory| outcome.results.remove(memory).unwrap_or_default();
                let sizes = take(sizes).iter().map(|&size| size as usize).collect();
                Constant::Numbers(*ty, Arc::new(Table::new(sizes, Arc::new(take(elements)))))
            }
            Self::Tuple(members) => Constant::Tuple(members.iter().map(|member| member.collect(outcome)).collect()),
        }
    }
}

impl Lowerer<'_> {
    /// Has the program leave a value for its caller.
    pub fn export(&mut self, val: &Val) -> Result<Export> {
        if let Val::Tuple(members) = val {
            return Ok(Export::Tuple(members.iter().map(|member| self.export(member)).collect::<Result<_>>()?));
        }
        let array = val.array(&self.builder);
        let sizes = self.ints(&array.sizes).array(&self.builder);
        Ok(Export::Numbers { ty: array.ty, elements: self.result(&array)?, sizes: self.result(&sizes)? })
    }

    pub fn result(&mut self, array: &Array) -> Result<MemoryId> {
        let memory = self.builder.program().add_memory("", array.ty, Role::Result);
        self.builder.declare_at(0, memory, array.sizes.clone());
        self.write_all(&Array::of_memory(memory, array.ty, &array.sizes), array, Builder::store)?;
        Ok(memory)
    }
}
