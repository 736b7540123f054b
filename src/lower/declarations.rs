//! Declarations: sizes, storage, and the checks of declared constraints.

use super::lowerer::Lowerer;
use super::messages::{Message, Origin};
use super::statements::Flow;
use super::value::{Array, Typed, Val, scalar_type, to_real};
use crate::data::Shape;
use crate::error::Result;
use crate::ir::{self, Binary, Builder, Indexes, Value};
use crate::stan::tree::{Constraint, Declaration, SizedType, Stmt, StmtKind, Type};

/// A scalar or array in a declaration: the variable itself, or a member of its tuples.
pub struct Leaf<'a> {
    /// As in `pair.2`.
    pub name: String,
    /// With the dimensions of the arrays around its tuples.
    pub ty: Type,
    pub sizes: Indexes,
    /// See [`ir::Variable::members`].
    pub members: Vec<usize>,
    pub constraint: &'a Constraint,
}

/// The declarations in a block that are not local to a statement of it.
pub fn outermost(stmts: &[Stmt]) -> impl Iterator<Item = &Declaration> {
    stmts
        .iter()
        .filter_map(|stmt| if let StmtKind::Declare(declaration) = &stmt.kind { Some(declaration) } else { None })
}

/// The stem of the library's functions for a constraint on whole vectors or matrices.
pub fn structure(constraint: &Constraint) -> Option<&'static str> {
    Some(match constraint {
        Constraint::None | Constraint::Bounds { .. } | Constraint::Affine { .. } => return None,
        Constraint::Simplex => "simplex",
        Constraint::UnitVector => "unit_vector",
        Constraint::SumToZero => "sum_to_zero",
        Constraint::Ordered => "ordered",
        Constraint::PositiveOrdered => "positive_ordered",
        Constraint::StochasticRow => "stochastic_row",
        Constraint::StochasticColumn => "stochastic_column",
        Constraint::CholeskyFactorCorr => "cholesky_factor_corr",
        Constraint::CholeskyFactorCov => "cholesky_factor_cov",
        Constraint::CorrMatrix => "corr_matrix",
        Constraint::CovMatrix => "cov_matrix",
    })
}

/// A declaration's leaves, given its sizes in the order that they are written.
fn leaves<'a>(
    name: &str,
    ty: &'a SizedType,
    outer: &[Value],
    sizes: &mut impl Iterator<Item = Value>,
) -> Vec<Leaf<'a>> {
    let (SizedType::Numbers { sizes: own, .. } | SizedType::Tuple { sizes: own, .. }) = ty;
    let all: Indexes = outer.iter().copied().chain(sizes.by_ref().take(own.len())).collect();
    match ty {
        SizedType::Numbers { ty, constraint, .. } => {
            let ty = outer.iter().fold(ty.clone(), |ty, _| Type::Array(Box::new(ty)));
            vec![Leaf { name: name.to_owned(), ty, sizes: all, members: Vec::new(), constraint }]
        }
        SizedType::Tuple { members, .. } => {
            let inner =
                members.iter().zip(1..).flat_map(|(member, at)| leaves(&format!("{name}.{at}"), member, &all, sizes));
            inner.map(|leaf| Leaf { members: [&[all.len()], &leaf.members[..]].concat(), ..leaf }).collect()
        }
    }
}

/// Puts a declaration's leaves inside its tuples.
pub fn assemble(ty: &SizedType, leaves: &mut impl Iterator<Item = Val>) -> Val {
    match ty {
        SizedType::Numbers { .. } => leaves.next().expect("there is a value for each leaf"),
        SizedType::Tuple { members, .. } => Val::Tuple(members.iter().map(|member| assemble(member, leaves)).collect()),
    }
}

pub fn shape(ty: &SizedType, sizes: &mut impl Iterator<Item = usize>) -> Shape {
    match ty {
        SizedType::Numbers { ty, sizes: own, .. } => {
            Shape::Numbers { integer: *ty.element() == Type::Int, sizes: sizes.take(own.len()).collect() }
        }
        SizedType::Tuple { sizes: own, members } => Shape::Tuple {
            sizes: sizes.take(own.len()).collect(),
            members: members.iter().map(|member| shape(member, sizes)).collect(),
        },
    }
}

impl Lowerer<'_> {
    fn name_of(&mut self, declaration: &Declaration) -> String {
        self.frame().variables[declaration.variable.0 as usize].name.clone()
    }

    /// A declaration's sizes, in the order that they are written.
    pub fn sizes(&mut self, declaration: &Declaration) -> Result<Vec<Value>> {
        let what = format!("a size of `{}`", self.name_of(declaration));
        let (mut values, mut pending) = (Vec::new(), vec![&declaration.ty]);
        while let Some(ty) = pending.pop() {
            let (SizedType::Numbers { sizes, .. } | SizedType::Tuple { sizes, .. }) = ty;
            for size in sizes {
                let value = self.scalar(size)?;
                self.at(size.span, |this| {
                    this.check_size(&what, value);
                    Ok(())
                })?;
                values.push(value);
            }
            if let SizedType::Tuple { members, .. } = ty {
                pending.extend(members.iter().rev());
            }
        }
        Ok(values)
    }

    pub fn leaves<'d>(&mut self, declaration: &'d Declaration, sizes: &[Value]) -> Vec<Leaf<'d>> {
        leaves(&self.name_of(declaration), &declaration.ty, &[], &mut sizes.iter().copied())
    }

    pub fn declare(&mut self, declaration: &Declaration) -> Result<()> {
        let sizes = self.sizes(declaration)?;
        let leaves = self.leaves(declaration, &sizes);
        let variable = &self.frame().variables[declaration.variable.0 as usize];
        let initial = declaration.initial.as_ref().map(|initial| self.expr(initial)).transpose()?;
        let initial = initial.map(|val| val.promoted(&mut self.builder, &variable.ty).leaves(&self.builder));
        let mut arrays = Vec::new();
        for (position, leaf) in leaves.iter().enumerate() {
            let initial = initial.as_ref().map(|initial| &initial[position]);
            if let Some(initial) = initial {
                self.match_sizes(
                    &format!("the sizes of `{}` and of its value", leaf.name),
                    &leaf.sizes,
                    &initial.sizes,
                );
            }
            arrays.push(match initial {
                Some(initial) if !variable.reassigned && initial.changeable.is_empty() => {
                    let constant = leaf.sizes.iter().zip(&initial.sizes).map(|(&declared, &given)| declared.min(given));
                    Val::Array(Array { sizes: constant.collect(), ..initial.clone() }).read(&mut self.builder)
                }
                _ => Val::Array(self.storage(leaf, initial, variable.reassigned)?),
            });
        }
        self.bind(declaration.variable, assemble(&declaration.ty, &mut arrays.into_iter()));
        Ok(())
    }

    fn storage(&mut self, leaf: &Leaf<'_>, initial: Option<&Array>, reassigned: bool) -> Result<Array> {
        let ty = scalar_type(&leaf.ty);
        let undefined = if ty == ir::Type::Int { i32::MIN.into() } else { f64::NAN };
        let fill = initial.is_none().then_some(undefined);
        let memory = self.declare_at(self.builder.depth(), &leaf.name, ty, &leaf.sizes, fill);
        let changeable = if reassigned { vec![memory] } else { Vec::new() };
        let array = Array { changeable, ..Array::of_memory(memory, ty, &leaf.sizes) };
        initial.map_or(Ok(()), |initial| self.write_all(&array, initial, Builder::store))?;
        Ok(array)
    }

    /// The arrays that hold a declared variable, each with its leaf.
    pub fn stored<'d>(&mut self, declaration: &'d Declaration) -> Result<Vec<(Leaf<'d>, Array)>> {
        let arrays = self.variable(declaration.variable, declaration.span)?.leaves(&self.builder);
        let leaves = leaves(&self.name_of(declaration), &declaration.ty, &[], &mut std::iter::repeat(Value::Int(0)));
        Ok(leaves
            .into_iter()
            .zip(arrays)
            .map(|(leaf, array)| (Leaf { sizes: array.sizes.clone(), ..leaf }, array))
            .collect())
    }

    /// Lowers one of the program's blocks, then checks its variables' constraints. Tells whether its end is reached.
    pub fn checked_block(&mut self, stmts: &[Stmt]) -> Result<bool> {
        let reached = self.block(stmts)? == Flow::Continues;
        outermost(stmts).filter(|_| reached).try_for_each(|declaration| self.validate(declaration))?;
        Ok(reached)
    }

    /// Checks that a variable keeps its declared constraint.
    pub fn validate(&mut self, declaration: &Declaration) -> Result<()> {
        self.at(declaration.span, |this| {
            for (leaf, array) in this.stored(declaration)? {
                if let Constraint::Bounds { lower, upper } = leaf.constraint {
                    for (bound, is_lower) in [(lower, true), (upper, false)] {
                        if let Some(bound) = bound {
                            let bound = this.expr(bound)?.array(&this.builder);
                            this.validate_bound(&leaf.name, &array, &bound, is_lower)?;
                        }
                    }
                } else if let Some(structure) = structure(leaf.constraint) {
                    this.validate_structure(&leaf, &array, structure)?;
                }
            }
            Ok(())
        })
    }

    fn validate_bound(&mut self, name: &str, array: &Array, bound: &Array, is_lower: bool) -> Result<()> {
        let outer = array.sizes.len() - bound.sizes.len();
        self.match_sizes(&format!("the sizes of `{name}` and of its bound"), &array.sizes[outer..], &bound.sizes);
        self.each(&array.sizes, |this, indexes| {
            let (value, bound) =
                (array.get(&mut this.builder, indexes), bound.get(&mut this.builder, &indexes[outer..]));
            let subject = this.element_name(name, indexes);
            this.check_bound(subject, value, bound, is_lower);
            Ok(())
        })
    }

    pub fn check_bound(&mut self, subject: Message, value: Value, bound: Value, is_lower: bool) {
        let mut ordered = if is_lower { [bound, value] } else { [value, bound] };
        if self.builder.type_of(value) != self.builder.type_of(bound) {
            ordered = ordered.map(|value| to_real(&mut self.builder, value));
        }
        let within = self.builder.binary(Binary::LessOrEqual, ordered[0], ordered[1]);
        let must = if is_lower { ", but must be at least " } else { ", but must be at most " };
        self.require(within, || subject.text(" is ").value(value).text(must).value(bound));
    }

    fn validate_structure(&mut self, leaf: &Leaf<'_>, array: &Array, structure: &str) -> Result<()> {
        let element = leaf.ty.element();
        self.each(&array.sizes[..array.sizes.len() - element.rank()], |this, indexes| {
            let prefix = this.element_name(&leaf.name, indexes).text(" ");
            let origin = Origin { span: this.origin.span, prefix, in_library: true, names_subject: true };
            let argument = Typed { ty: element.clone(), val: Val::Array(array.part(indexes)) };
            this.blaming(origin, |this| this.builtin(&format!("check_{structure}"), &[argument], &Type::Void)).map(drop)
        })
    }
}
