//! The types of expressions, and whether they are data.

use super::{Checker, Origin, must_be};
use crate::error::{Error, Result, Span};
use crate::stan::signatures::{Argument, is_builtin};
use crate::stan::syntax::{self, Block, Operator, Step, Suffix, defined_name};
use crate::stan::tree::{Callee, Expr, ExprKind, Index, Type, VariableId};

impl<'a> Checker<'a> {
    pub(super) fn expression(&mut self, expression: &'a syntax::Expr) -> Result<Expr> {
        let span = expression.span;
        let checked = self.node(span, |checker| match &expression.kind {
            syntax::ExprKind::Int(value) => Ok(Expr { kind: ExprKind::Int(*value), ty: Type::Int, span }),
            syntax::ExprKind::Real(value) => Ok(Expr { kind: ExprKind::Real(*value), ty: Type::Real, span }),
            syntax::ExprKind::Variable(name) => checker.variable(name, span),
            syntax::ExprKind::Call(call) => checker.returning_call(call, span),
            syntax::ExprKind::Prefix(operator, operand) => checker.prefix(*operator, operand, span),
            syntax::ExprKind::Chain(first, steps) => checker.chain(first, steps),
            syntax::ExprKind::Conditional(parts) => checker.conditional(parts, span),
            syntax::ExprKind::Array(elements) => checker.array(elements, span),
            syntax::ExprKind::Row(elements) => checker.row(elements, span),
            syntax::ExprKind::Tuple(members) => checker.tuple(members, span),
            syntax::ExprKind::Target => checker.target(span),
        })?;
        self.weigh(&checked.ty, span)?;
        Ok(checked)
    }

    fn expressions(&mut self, expressions: &'a [syntax::Expr]) -> Result<Vec<Expr>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn int(&mut self, expression: &'a syntax::Expr, role: &str) -> Result<Expr> {
        let value = self.expression(expression)?;
        if value.ty == Type::Int { Ok(value) } else { Err(must_be(role, Type::Int, &value)) }
    }

    pub(super) fn condition(&mut self, expression: &'a syntax::Expr) -> Result<Expr> {
        let value = self.expression(expression)?;
        match value.ty {
            Type::Int => Ok(value),
            Type::Real => Err(must_be("a condition", Type::Int, &value).note("compare it, as in `x != 0`")),
            _ => Err(must_be("a condition", Type::Int, &value)),
        }
    }

    /// Checks whichever of the two expressions are there.
    pub(super) fn pair(
        &mut self,
        pair: &'a syntax::Pair,
        mut check: impl FnMut(&mut Self, &'a syntax::Expr) -> Result<Expr>,
    ) -> Result<[Option<Expr>; 2]> {
        let mut side = |side: usize| pair[side].as_ref().map(|expression| check(self, expression)).transpose();
        Ok([side(0)?, side(1)?])
    }

    fn variable(&self, name: &str, span: Span) -> Result<Expr> {
        let Some(&id) = self.visible.get(name) else { return Err(self.unknown_variable(name, span)) };
        if self.in_global_size && matches!(self.origin(id), Origin::Global(block) if block >= Block::Parameters) {
            let message = format!("a size here must be data, but `{name}` is {}", self.describe(id));
            return Err(Error::program(span, message).note("only a local variable's size can depend on it"));
        }
        Ok(self.read(id, span))
    }

    pub(super) fn read(&self, id: VariableId, span: Span) -> Expr {
        Expr { kind: ExprKind::Variable(id), ty: self.variables[id.0 as usize].ty.clone(), span }
    }

    fn unknown_variable(&self, name: &str, span: Span) -> Error {
        let function = defined_name(name);
        if !self.user.named(&function).is_empty() {
            return Error::program(span, format!("`{name}` is a function, not a variable"));
        }
        let error = Error::program(span, format!("`{name}` is not declared"));
        if self.variables.iter().any(|variable| variable.name == name) {
            return error.note(format!("the `{name}` declared earlier is local to its own braces or loop"));
        }
        let error = error.suggest(name, self.visible.keys().copied());
        match name {
            "lp__" => error.note("`target()` reads the log density, and `target += ...` adds to it"),
            _ if !error.notes.is_empty() => error,
            _ if is_builtin(&function) => {
                error.note(format!("Stan has a function `{name}`, which is called with `(` and `)`"))
            }
            _ if self.function.is_some() => error.note("a function sees only its own arguments and local variables"),
            _ => error,
        }
    }

    fn returning_call(&mut self, call: &'a syntax::Call, span: Span) -> Result<Expr> {
        let value = self.call(call, span)?;
        if value.ty == Type::Void {
            return Err(Error::program(span, format!("`{}` returns nothing, so it has no value", call.name.text)));
        }
        Ok(value)
    }

    fn target(&mut self, span: Span) -> Result<Expr> {
        self.allow(|| "`target()`".into(), span, &[Block::TransformedParameters, Block::Model], Suffix::Lp)?;
        self.reads_target = true;
        Ok(Expr { kind: ExprKind::Target, ty: Type::Real, span })
    }

    fn prefix(&mut self, operator: Operator, operand: &'a syntax::Expr, span: Span) -> Result<Expr> {
        let operand = self.expression(operand)?;
        self.operate(operator, vec![operand], span)
    }

    fn chain(&mut self, first: &'a syntax::Expr, steps: &'a [(Step, Span)]) -> Result<Expr> {
        let mut value = self.expression(first)?;
        for (step, span) in steps {
            value = match step {
                Step::Infix(operator, right) => self.infix(value, *operator, right, *span),
                Step::Postfix(operator) => self.operate(*operator, vec![value], *span),
                Step::Index(indexes) => self.indexed(value, indexes, *span),
                Step::Member(number) => member(value, *number, *span),
            }?;
            self.rise(1, *span)?;
            self.weigh(&value.ty, *span)?;
        }
        Ok(value)
    }

    fn infix(&mut self, left: Expr, operator: Operator, right: &'a syntax::Expr, span: Span) -> Result<Expr> {
        let right = self.expression(right)?;
        let short_circuit = match operator.symbol {
            "&&" => ExprKind::And,
            "||" => ExprKind::Or,
            "/" if right.ty == Type::Matrix && !left.ty.is_scalar() => {
                return self.operate(Operator { function: "mdivide_right", ..operator }, vec![left, right], span);
            }
            _ => return self.operate(operator, vec![left, right], span),
        };
        let ty = self.operator_type(operator, &[(&left).into(), (&right).into()], span)?;
        Ok(Expr { kind: short_circuit(Box::new(left), Box::new(right)), ty, span })
    }

    fn operate(&self, operator: Operator, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        let ty = self.operator_type(operator, &arguments.iter().map(Argument::from).collect::<Vec<_>>(), span)?;
        let callee = Callee::Builtin(operator.function.to_owned());
        Ok(Expr { kind: ExprKind::Call { callee, arguments, unnormalized: false }, ty, span })
    }

    /// A user's overload of `add` does not change what `+` means.
    pub(super) fn operator_type(&self, operator: Operator, operands: &[Argument<'_>], span: Span) -> Result<Type> {
        // `%/%` has no function of its own in Stan, and takes what `%` takes.
        let function = if operator.symbol == "%/%" { "modulus" } else { operator.function };
        self.fit_builtin(function, operands).map(|fit| fit.result).ok_or_else(|| {
            let types: Vec<_> = operands.iter().map(|operand| operand.ty).collect();
            let written: Vec<_> = types.iter().map(ToString::to_string).collect();
            let error = Error::program(span, format!("`{}` cannot take {}", operator.symbol, written.join(" and ")));
            Error { notes: operator_advice(operator.symbol, &types).map(String::from).into_iter().collect(), ..error }
        })
    }

    fn indexed(&mut self, base: Expr, indexes: &'a [syntax::Index], span: Span) -> Result<Expr> {
        let indexes = indexes.iter().map(|index| self.index(index)).collect::<Result<Vec<_>>>()?;
        let kept: Vec<_> = indexes.iter().map(|index| !matches!(index, Index::Single(_))).collect();
        let Some(ty) = base.ty.after_indexes(&kept) else {
            let message = match base.ty.rank() {
                0 => format!("this is {}, which cannot be indexed", base.ty),
                rank => format!("too many indexes: {} takes at most {rank}, not {}", base.ty, kept.len()),
            };
            return Err(Error::program(span, message));
        };
        Ok(Expr { kind: ExprKind::Index { base: Box::new(base), indexes }, ty, span })
    }

    fn index(&mut self, index: &'a syntax::Index) -> Result<Index> {
        match index {
            syntax::Index::Range(ends) => {
                let [from, to] = self.pair(ends, |checker, end| checker.int(end, "the end of a range"))?;
                Ok(Index::Range { from, to })
            }
            syntax::Index::Value(value) => match self.expression(value)? {
                value if value.ty == Type::Int => Ok(Index::Single(value)),
                value if value.ty == Type::Int.in_arrays(1) => Ok(Index::Multiple(value)),
                value => Err(must_be("an index", "int, array[] int or a range", &value)),
            },
        }
    }

    fn conditional(&mut self, [condition, then, otherwise]: &'a [syntax::Expr; 3], span: Span) -> Result<Expr> {
        let condition = Box::new(self.condition(condition)?);
        let (then, otherwise) = (Box::new(self.expression(then)?), Box::new(self.expression(otherwise)?));
        let ty = then.ty.common(&otherwise.ty);
        let ty = ty.ok_or_else(|| must_be("the second branch, like the first,", &then.ty, &otherwise))?;
        Ok(Expr { kind: ExprKind::Conditional { condition, then, otherwise }, ty, span })
    }

    fn array(&mut self, elements: &'a [syntax::Expr], span: Span) -> Result<Expr> {
        let elements = self.expressions(elements)?;
        let widen = |ty: Type, element: &Expr| {
            ty.common(&element.ty).ok_or_else(|| must_be("each element, like those before it,", ty, element))
        };
        let ty = elements.iter().try_fold(elements[0].ty.clone(), widen)?.in_arrays(1);
        Ok(Expr { kind: ExprKind::Stack(elements), ty, span })
    }

    fn row(&mut self, elements: &'a [syntax::Expr], span: Span) -> Result<Expr> {
        let elements = self.expressions(elements)?;
        let ty = if elements.first().is_some_and(|first| first.ty == Type::RowVector) {
            Type::Matrix
        } else {
            Type::RowVector
        };
        let wanted = ty.indexed();
        if let Some(odd) = elements.iter().find(|element| element.ty.promotions_to(&wanted).is_none()) {
            return Err(must_be(&format!("each element of a {ty}"), wanted, odd)
                .note("`[...]` makes a row_vector of numbers or a matrix of row vectors, and `{...}` makes an array"));
        }
        Ok(Expr { kind: ExprKind::Stack(elements), ty, span })
    }

    fn tuple(&mut self, members: &'a [syntax::Expr], span: Span) -> Result<Expr> {
        let members = self.expressions(members)?;
        let ty = Type::Tuple(members.iter().map(|member| member.ty.clone()).collect());
        Ok(Expr { kind: ExprKind::Tuple(members), ty, span })
    }

    /// Stan's test, which goes by where variables are declared and not by what they hold. Ints always count as data.
    pub(super) fn may_depend_on_parameters(&self, value: &Expr) -> bool {
        if matches!(self.block, Block::Data | Block::TransformedData | Block::GeneratedQuantities) {
            return false;
        }
        parts(value, |part| part.ty.has_reals()).any(|part| match part.kind {
            ExprKind::Variable(id) => !matches!(
                self.origin(id),
                Origin::Global(Block::Data | Block::TransformedData) | Origin::Argument { data: true }
            ),
            ExprKind::Target => true,
            _ => false,
        })
    }
}

fn member(tuple: Expr, number: usize, span: Span) -> Result<Expr> {
    let Type::Tuple(members) = &tuple.ty else {
        return Err(Error::program(
            span,
            format!("only a tuple has members such as `.{number}`, but this is {}", tuple.ty),
        ));
    };
    let Some(ty) = members.get(number.wrapping_sub(1)).cloned() else {
        return Err(Error::program(span, format!("{} has no member {number}", tuple.ty)).note("members count from 1"));
    };
    Ok(Expr { kind: ExprKind::Member(Box::new(tuple), number - 1), ty, span })
}

fn operator_advice(symbol: &str, operands: &[&Type]) -> Option<&'static str> {
    let has_array = operands.iter().any(|ty| matches!(ty, Type::Array(_)));
    Some(match (symbol, operands) {
        ("&&" | "||" | "!", _) => "logical operators take ints; compare a real first, as in `x != 0`",
        ("<" | "<=" | ">" | ">=" | "==" | "!=", _) => "only scalars can be compared",
        ("%" | "%/%", _) => "it takes two ints; reals have `/` and `fmod`",
        _ if has_array => "arrays have no arithmetic; convert with `to_vector` or `to_matrix`",
        ("*", [left, right]) if left == right => "`.*` multiplies element by element, and `dot_product` also sums",
        ("/", [left, right]) if left == right => "`./` divides element by element",
        (_, [Type::Vector, Type::RowVector] | [Type::RowVector, Type::Vector]) => "transpose one of them with `'`",
        _ => return None,
    })
}

/// `root` and the expressions inside it, leaving out any that `wanted` refuses, with all that is inside those.
pub(super) fn parts(root: &Expr, wanted: impl Fn(&Expr) -> bool) -> impl Iterator<Item = &Expr> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let part = std::iter::from_fn(|| pending.pop()).find(|part| wanted(part))?;
        match &part.kind {
            ExprKind::Call { arguments: inner, .. } | ExprKind::Stack(inner) | ExprKind::Tuple(inner) => {
                pending.extend(inner)
            }
            ExprKind::And(left, right) | ExprKind::Or(left, right) => pending.extend([&**left, right]),
            ExprKind::Conditional { condition, then, otherwise } => pending.extend([&**condition, then, otherwise]),
            ExprKind::Index { base, indexes } => pending.extend(indexes.iter().flat_map(index_values).chain([&**base])),
            ExprKind::Member(tuple, _) => pending.push(tuple),
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Variable(_) | ExprKind::Function(_) | ExprKind::Target => {
            }
        }
        Some(part)
    })
}

pub(super) fn index_values(index: &Index) -> impl Iterator<Item = &Expr> {
    let values = match index {
        Index::Single(value) | Index::Multiple(value) => [Some(value), None],
        Index::Range { from, to } => [from.as_ref(), to.as_ref()],
    };
    values.into_iter().flatten()
}

/// The variables among the [`parts`] of `value`.
pub(super) fn variables_in(value: &Expr, wanted: impl Fn(&Expr) -> bool) -> impl Iterator<Item = VariableId> {
    parts(value, wanted).filter_map(|part| if let ExprKind::Variable(id) = part.kind { Some(id) } else { None })
}
