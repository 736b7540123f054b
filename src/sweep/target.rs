//! What a varied name stands for in a program's data.

use crate::api::{Program, Result};
use crate::data::Data;
use crate::error::Error;
use crate::stan::tree::{self, Type, VariableId};

/// A data variable, or the part of one under some leading indexes.
#[derive(Clone, Debug)]
pub struct Target {
    pub variable: VariableId,
    name: String,
    /// They count from one.
    indexes: Vec<usize>,
    is_scalar: bool,
}

/// `scales` in `scales[2]`.
pub fn variable_name(name: &str) -> &str {
    name.split_once('[').map_or(name, |(variable, _)| variable).trim()
}

/// The names that a program's data block declares.
pub fn data_names(program: &tree::Program) -> impl Iterator<Item = &str> {
    program.data.iter().map(|declaration| program.variables[declaration.variable.0 as usize].name.as_str())
}

impl Target {
    /// Gives nothing if the data block does not declare the name. Its indexes are numbers, and not labels.
    pub fn find(program: &tree::Program, text: &str, values: &[f64]) -> Result<Option<Self>> {
        let name = variable_name(text);
        let Some(position) = data_names(program).position(|known| known == name) else { return Ok(None) };
        let variable = program.data[position].variable;
        let ty = &program.variables[variable.0 as usize].ty;
        let refuse = |why: String| Err(Error::usage(format!("cannot vary `{text}`: {why}")).into());
        let indexes = text.split_once('[').map_or(Some(Vec::new()), |(_, rest)| {
            rest.strip_suffix(']')?.split(',').map(|index| index.trim().parse().ok()).collect()
        });
        let Some(indexes) = indexes else {
            return refuse("an index is neither a number nor one of the dimension's labels".to_owned());
        };
        match (ty.element(), values.iter().find(|&&value| f64::from(value as i32) != value)) {
            (Type::Tuple(_), _) => refuse(format!("`{name}` is a tuple")),
            (Type::Int, Some(value)) => refuse(format!("`{name}` is declared as an int, and {value} is not one")),
            _ if ty.rank() == 0 && !indexes.is_empty() => refuse(format!("`{name}` is a scalar")),
            _ => Ok(Some(Self { variable, name: name.to_owned(), indexes, is_scalar: ty.rank() == 0 })),
        }
    }

    /// Whether they have an element in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.variable == other.variable && self.indexes.iter().zip(&other.indexes).all(|(mine, its)| mine == its)
    }
}

/// Some data with each target given its value. A scalar may be a size that binding a table needs, so those go first.
pub fn assigned<'a>(
    program: &Program,
    data: &Data,
    assignments: impl Iterator<Item = (&'a Target, f64)>,
) -> Result<Data> {
    let (scalars, parts): (Vec<_>, Vec<_>) = assignments.partition(|(target, _)| target.is_scalar);
    let data = scalars.into_iter().fold(data.clone(), |data, (target, value)| data.with(&target.name, value));
    let mut data = if data.has_tables() { program.bind(&data)? } else { data };
    for (Target { name, indexes, .. }, value) in parts {
        data = data.with_part(name, indexes, value)?;
    }
    Ok(data)
}
