//! An expression over a fit's variables to IR, and the values of the data that it may use too.

use std::ops::Range;
use std::sync::Arc;

use super::declarations::{assemble, outermost};
use super::known::{Constant, Known};
use super::lowerer::Lowerer;
use super::value::{Array, Val, plus};
use super::{Compiler, on_large_stack};
use crate::data::DataVariable;
use crate::error::{Error, Result};
use crate::ir::{self, Builder, MemoryId, Origin, Role, Table, Type, Unary, Value, Variable};
use crate::passes;
use crate::stan::Expression;
use crate::stan::tree::SizedType;

/// A program that gives an expression's elements.
pub struct Derived {
    pub program: ir::Program,
    /// The positions of the fit's elements that make up its input, ascending.
    pub inputs: Vec<Range<usize>>,
    /// It has no name yet.
    pub result: Variable,
}

impl Compiler {
    /// The data, then the transformed data, with each member of a tuple by itself.
    pub fn values(&self) -> Vec<DataVariable> {
        let given = self.program.data.iter().map(|declaration| (declaration, false));
        let transformed = outermost(&self.program.transformed_data).map(|declaration| (declaration, true));
        let mut values = Vec::new();
        for (declaration, transformed) in given.chain(transformed) {
            let whole =
                DataVariable { name: self.name(declaration).to_owned(), transformed, ..DataVariable::default() };
            values.extend(
                self.known
                    .get(&declaration.variable)
                    .into_iter()
                    .flat_map(|value| leaves(&whole, &declaration.ty, value)),
            );
        }
        values
    }
}

fn leaves(whole: &DataVariable, ty: &SizedType, value: &Constant) -> Vec<DataVariable> {
    match (value, ty) {
        (Constant::Numbers(ty, table), _) => {
            let (sizes, values) = (table.sizes.clone(), Arc::clone(&table.values));
            vec![DataVariable { integer: *ty == Type::Int, sizes, values, ..whole.clone() }]
        }
        (Constant::Tuple(values), SizedType::Tuple { sizes, members: types }) => {
            let members = [&whole.members[..], &[whole.members.last().unwrap_or(&0) + sizes.len()]].concat();
            let member = |number| DataVariable {
                name: format!("{}.{number}", whole.name),
                members: members.clone(),
                ..whole.clone()
            };
            values
                .iter()
                .zip(types)
                .zip(1..)
                .flat_map(|((value, ty), number)| leaves(&member(number), ty, value))
                .collect()
        }
        _ => unreachable!("a value has its declared type"),
    }
}

/// Compiles an expression against the data and the variables of a fit of its program.
pub fn derive(expression: &Expression, data: &[DataVariable], variables: &[Variable]) -> Result<Derived> {
    on_large_stack(|| {
        let known = Known::default();
        let mut lowerer = Lowerer::new(&expression.program, &known);
        let inputs = bind(&mut lowerer, expression, data, variables)?;
        let span = expression.value.span;
        let value = lowerer.expr(&expression.value)?;
        if matches!(value, Val::Tuple(_)) {
            return Err(Error::program(span, "the expression is a tuple").note("ask for one member, as in `pair.1`"));
        }
        let array = value.array(&lowerer.builder);
        let sizes = array.sizes.iter().map(|size| usize::try_from(size.int()?).ok()).collect::<Option<Vec<_>>>();
        let sizes =
            sizes.ok_or_else(|| Error::program(span, "the expression's size must be the same in every draw"))?;
        let count = sizes.iter().try_fold(1_i32, |count, &size| count.checked_mul(size as i32));
        let count = count.ok_or_else(|| Error::program(span, "the expression has more than 2^31 numbers"))?;
        let output = lowerer.builder.program().add_memory("value", Type::Real, Role::Output { size: count as usize });
        lowerer.write_all(&stretch(output, 0, &sizes), &array, Builder::add)?;
        let result = Variable {
            name: String::new(),
            origin: Origin::GeneratedQuantity,
            span,
            integer: array.ty == Type::Int,
            sizes,
            members: Vec::new(),
            elements: 0..count as usize,
            coordinates: 0..0,
        };
        Ok(Derived { program: passes::generator(lowerer.builder.finish(), passes::Effort::Full)?, inputs, result })
    })
}

/// Gives each variable in the expression its value: a table for data, and a stretch of the input for the others.
fn bind(
    lowerer: &mut Lowerer<'_>,
    expression: &Expression,
    data: &[DataVariable],
    variables: &[Variable],
) -> Result<Vec<Range<usize>>> {
    let program = &expression.program;
    let blocks = [&program.transformed_data, &program.transformed_parameters, &program.generated_quantities];
    let declarations =
        program.data.iter().chain(&program.parameters).chain(blocks.into_iter().flat_map(|block| outermost(block)));
    let input = lowerer.builder.program().add_memory("draw", Type::Real, Role::Input { size: 0 });
    let (mut inputs, mut size) = (Vec::new(), 0);
    for declaration in declarations.filter(|declaration| expression.variables.contains(&declaration.variable)) {
        let name = &program.variables[declaration.variable.0 as usize].name;
        let is_leaf = |leaf: &str| leaf.split('.').next() == Some(name);
        let mut leaves = Vec::new();
        for leaf in data.iter().filter(|leaf| is_leaf(&leaf.name)) {
            let table = Arc::new(Table::new(leaf.sizes.clone(), Arc::clone(&leaf.values)));
            let ty = if leaf.integer { Type::Int } else { Type::Real };
            leaves.push(Constant::Numbers(ty, table).to_val(&mut lowerer.builder, name));
        }
        for leaf in variables.iter().filter(|leaf| is_leaf(&leaf.name)) {
            let reals = stretch(input, size, &leaf.sizes);
            let array = if leaf.integer { reals.converted(Unary::ToInt) } else { reals };
            leaves.push(Val::Array(array).read(&mut lowerer.builder));
            inputs.push(leaf.elements.clone());
            size += leaf.elements.len();
        }
        if leaves.len() != count_leaves(&declaration.ty) {
            return Err(Error::program(expression.value.span, format!("the fit has no values of `{name}`")));
        }
        lowerer.bind(declaration.variable, assemble(&declaration.ty, &mut leaves.into_iter()));
    }
    lowerer.builder.program().memories[input.index()].role = Role::Input { size };
    Ok(inputs)
}

fn count_leaves(ty: &SizedType) -> usize {
    if let SizedType::Tuple { members, .. } = ty { members.iter().map(count_leaves).sum() } else { 1 }
}

/// An array whose elements lie one after another in a flat memory.
fn stretch(memory: MemoryId, start: usize, sizes: &[usize]) -> Array {
    let count = Value::Int(sizes.iter().product::<usize>() as i32);
    let flat = Array::of_memory(memory, Type::Real, &[])
        .view(&[count], move |builder, index| [plus(builder, index[0], start as i32)][..].into());
    flat.reshaped(&sizes.iter().map(|&size| Value::Int(size as i32)).collect::<Vec<_>>())
}
