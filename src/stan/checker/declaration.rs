//! The rules of declarations: sizes, constraints and initial values.

use super::assignment::check_assignable;
use super::expression::variables_in;
use super::{Checker, Origin, must_be};
use crate::error::{Error, Result, Span};
use crate::stan::syntax::{self, Block, Element, Name};
use crate::stan::tree::{Constraint, Declaration, Expr, SizedType, Stmt, StmtKind, Type};

impl<'a> Checker<'a> {
    /// Adds the declaration of one variable to `statements`.
    pub(super) fn declaration(
        &mut self,
        declared: &'a syntax::SizedType,
        (name, initial): &'a (Name, Option<syntax::Expr>),
        span: Span,
        statements: &mut Vec<Stmt>,
    ) -> Result<()> {
        let origin = if self.scopes.is_empty() { Origin::Global(self.block) } else { Origin::Local };
        let ty = unsized_type(declared);
        let sized = self.sized_type(declared)?;
        check_int_bounds(&sized)?;
        if matches!(origin, Origin::Global(Block::Parameters | Block::TransformedParameters)) && ty.has_ints() {
            return Err(int_parameter(name, self.block));
        }
        let variable = self.declare(name, ty.clone(), origin)?;
        let mut initial = initial.as_ref().map(|value| self.expression(value)).transpose()?;
        initial.iter().try_for_each(|value| check_assignable(&ty, value))?;
        // Stan lets an initial value mention its own variable, as in `vector[3] v = rep_vector(0, rows(v))`.
        let later = initial.take_if(|value| variables_in(value, |_| true).any(|read| read == variable));
        statements.push(Stmt { kind: StmtKind::Declare(Declaration { variable, ty: sized, initial, span }), span });
        if let Some(value) = later {
            self.variables[variable.0 as usize].reassigned = true;
            let target = self.read(variable, name.span);
            statements.push(Stmt { kind: StmtKind::Assign { target, operator: None, value }, span });
        }
        Ok(())
    }

    fn sized_type(&mut self, declared: &'a syntax::SizedType) -> Result<SizedType> {
        match &declared.element {
            Element::Tuple(members) => Ok(SizedType::Tuple {
                sizes: self.sizes(declared.dimensions.iter())?,
                members: members.iter().map(|member| self.sized_type(member)).collect::<Result<_>>()?,
            }),
            Element::Numbers { ty, sizes, constraint } => {
                // A square matrix's one size stands for both.
                let sizes = self.sizes(declared.dimensions.iter().chain(sizes.iter().cycle().take(ty.rank())))?;
                let ty = unsized_type(declared);
                self.weigh(&ty, Span::default())?;
                Ok(SizedType::Numbers { sizes, constraint: self.constraint(constraint, &ty)?, ty })
            }
        }
    }

    fn sizes(&mut self, sizes: impl Iterator<Item = &'a syntax::Expr>) -> Result<Vec<Expr>> {
        self.in_global_size = self.scopes.is_empty();
        let sizes = sizes.map(|size| self.int(size, "a size")).collect();
        self.in_global_size = false;
        sizes
    }

    fn constraint(&mut self, constraint: &'a syntax::Constraint, ty: &Type) -> Result<Constraint> {
        let mut checked = |pair, role| {
            let sides = self.pair(pair, |checker, value| check_bound(checker.expression(value)?, ty, role))?;
            Ok(sides.map(|side| side.map(Box::new)))
        };
        match constraint {
            syntax::Constraint::Implied(implied) => Ok(implied.clone()),
            syntax::Constraint::Bounds(pair) => {
                checked(pair, "a bound").map(|[lower, upper]| Constraint::Bounds { lower, upper })
            }
            syntax::Constraint::Affine(pair) => checked(pair, "an offset or multiplier")
                .map(|[offset, multiplier]| Constraint::Affine { offset, multiplier }),
        }
    }
}

fn unsized_type(declared: &syntax::SizedType) -> Type {
    let element = match &declared.element {
        Element::Numbers { ty, .. } => ty.clone(),
        Element::Tuple(members) => Type::Tuple(members.iter().map(unsized_type).collect()),
    };
    element.in_arrays(declared.dimensions.len())
}

fn check_bound(value: Expr, ty: &Type, role: &str) -> Result<Expr> {
    match ty {
        _ if value.ty.is_scalar() || value.ty == *ty => Ok(value),
        Type::Int | Type::Real => Err(must_be(role, "a scalar", &value)),
        _ => Err(must_be(role, format!("a scalar or, like the variable, {ty}"), &value)),
    }
}

/// Stan asks this only of a lone int, and not of those in an array or a tuple.
fn check_int_bounds(sized: &SizedType) -> Result<()> {
    if let SizedType::Numbers { ty: Type::Int, constraint: Constraint::Bounds { lower, upper }, .. } = sized
        && let Some(bound) = lower.iter().chain(upper).find(|bound| bound.ty != Type::Int)
    {
        return Err(must_be("the bound of an int", Type::Int, bound));
    }
    Ok(())
}

fn int_parameter(name: &Name, block: Block) -> Error {
    let error = Error::program(name.span, format!("`{}` is in `{}`, so it cannot hold ints", name.text, block.name()));
    error.note(match block {
        Block::Parameters => "HMC needs continuous parameters; sum a discrete one out, for example with `log_sum_exp`",
        _ => "declare it inside braces to make it local, or move it to `generated quantities`",
    })
}
