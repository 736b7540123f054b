//! The rules of statements, apart from declarations and assignments.

use super::{Checker, Origin, must_be};
use crate::error::{Error, Result, Span};
use crate::stan::priors::Priors;
use crate::stan::signatures::Argument;
use crate::stan::syntax::{self, Block, Name, StmtKind as Syntax, Suffix};
use crate::stan::tree::{
    Callee, Constraint, Declaration, Expr, ExprKind, Printable, SizedType, Stmt, StmtKind, Truncation, Type,
};

impl<'a> Checker<'a> {
    /// Statements in the current scope. One declaration of several variables becomes several.
    pub(super) fn statements(&mut self, statements: &'a [syntax::Stmt]) -> Result<Vec<Stmt>> {
        let mut checked = Vec::with_capacity(statements.len());
        for statement @ &syntax::Stmt { span, .. } in statements {
            if let Syntax::Declare { ty, variables } = &statement.kind {
                variables.iter().try_for_each(|variable| self.declaration(ty, variable, span, &mut checked))?;
            } else {
                checked.push(self.statement(statement)?);
            }
        }
        Ok(checked)
    }

    /// Declares as data those inputs that the program lacks, and checks the priors.
    pub(super) fn priors(&mut self, priors: &'a Priors) -> Result<(Vec<Declaration>, Vec<Stmt>)> {
        let mut inputs = Vec::new();
        for name in &priors.inputs {
            if !self.visible.contains_key(name.text.as_str()) {
                let variable = self.declare(name, Type::Real, Origin::Global(Block::Data))?;
                let ty = SizedType::Numbers { ty: Type::Real, sizes: Vec::new(), constraint: Constraint::None };
                inputs.push(Declaration { variable, ty, initial: None, span: name.span });
            }
        }
        Ok((inputs, self.statements(&priors.statements)?))
    }

    /// A statement whose declarations, if any, are local to it.
    pub(super) fn statement(&mut self, statement: &'a syntax::Stmt) -> Result<Stmt> {
        let span = statement.span;
        let kind = self.node(span, |checker| match &statement.kind {
            Syntax::Declare { .. } => checker.block(std::slice::from_ref(statement)),
            Syntax::Block(statements) => checker.block(statements),
            Syntax::Assign { target, operator, value } => checker.assignment(target, *operator, value, span),
            Syntax::Call(call) => checker.void_call(call, span),
            Syntax::Target(value) => {
                checker.increment("`target +=`", value, span, Block::Model, Suffix::Lp).map(StmtKind::Target)
            }
            Syntax::Jacobian(value) => checker
                .increment("`jacobian +=`", value, span, Block::TransformedParameters, Suffix::Jacobian)
                .map(StmtKind::Jacobian),
            Syntax::Tilde { distribution, truncation } => checker.tilde(distribution, truncation, span),
            Syntax::If { branches, otherwise } => checker.branches(branches, otherwise.as_deref(), span),
            Syntax::While { condition, body } => checker.while_loop(condition, body),
            Syntax::For { variable, from, to: Some(to), body } => checker.range_loop(variable, from, to, body),
            Syntax::For { variable, from, to: None, body } => checker.element_loop(variable, from, body),
            Syntax::Break => checker.jump("break", span).map(|()| StmtKind::Break),
            Syntax::Continue => checker.jump("continue", span).map(|()| StmtKind::Continue),
            Syntax::Return(value) => checker.return_statement(value.as_deref(), span),
            Syntax::Print(parts) => checker.printables(parts).map(StmtKind::Print),
            Syntax::Reject(parts) => checker.printables(parts).map(StmtKind::Reject),
            Syntax::FatalError(parts) => checker.printables(parts).map(StmtKind::FatalError),
        })?;
        Ok(Stmt { kind, span })
    }

    fn block(&mut self, statements: &'a [syntax::Stmt]) -> Result<StmtKind> {
        self.scoped(|checker| checker.statements(statements)).map(StmtKind::Block)
    }

    fn void_call(&mut self, call: &'a syntax::Call, span: Span) -> Result<StmtKind> {
        let value = self.call(call, span)?;
        if value.ty == Type::Void {
            return Ok(StmtKind::Call(value));
        }
        let Name { text, span } = &call.name;
        let error = Error::program(*span, format!("`{text}` returns {}, which is never used", value.ty));
        Err(if Suffix::of(text).is_probability() { error.note("did you mean `target += ...`?") } else { error })
    }

    fn increment(
        &mut self,
        what: &str,
        value: &'a syntax::Expr,
        span: Span,
        block: Block,
        suffix: Suffix,
    ) -> Result<Expr> {
        self.allow(|| what.into(), span, &[block], suffix)?;
        let value = self.expression(value)?;
        if matches!(value.ty.element(), Type::Tuple(_)) {
            return Err(must_be(&format!("what {what} adds"), "a number or a container of numbers", &value));
        }
        Ok(value)
    }

    fn tilde(&mut self, call: &'a syntax::Call, bounds: &'a syntax::Pair, span: Span) -> Result<StmtKind> {
        self.allow(|| "`~`".into(), span, &[Block::Model], Suffix::Lp)?;
        let density = self.density(call, span)?;
        let [lower, upper] = self.pair(bounds, |checker, bound| match checker.expression(bound)? {
            bound if bound.ty.is_scalar() => Ok(bound),
            bound => Err(must_be("a truncation bound", "a scalar", &bound)),
        })?;
        // One overload serves both bounds, so it is chosen for a real one if there is one.
        let Some(widest) = lower.iter().chain(&upper).max_by_key(|bound| bound.ty == Type::Real) else {
            return Ok(StmtKind::Tilde { density, truncation: None });
        };
        let lcdf = self.cumulative(&call.name, "lcdf", widest, &density)?;
        let lccdf = self.cumulative(&call.name, "lccdf", widest, &density)?;
        let (lcdf, lccdf) = if upper.is_some() { (Some(lcdf), None) } else { (None, Some(lccdf)) };
        Ok(StmtKind::Tilde { density, truncation: Some(Truncation { lower, upper, lcdf, lccdf }) })
    }

    /// The distribution function that takes `bound` in place of the variate of `density`.
    fn cumulative(&self, family: &Name, suffix: &str, bound: &Expr, density: &Expr) -> Result<Callee> {
        let name = format!("{}_{suffix}", family.text);
        let (ExprKind::Call { arguments, .. }, true) = (&density.kind, self.exists(&name)?) else {
            let message = format!("`{}` cannot be truncated: there is no function `{name}`", family.text);
            return Err(Error::program(family.span, message));
        };
        let arguments: Vec<_> = std::iter::once(bound).chain(&arguments[1..]).map(Argument::from).collect();
        Ok(self
            .resolve(&name, &arguments, bound.span)
            .map_err(|error| error.note("truncation calls it on each bound"))?
            .callee)
    }

    fn branches(
        &mut self,
        branches: &'a [(syntax::Expr, syntax::Stmt)],
        otherwise: Option<&'a syntax::Stmt>,
        span: Span,
    ) -> Result<StmtKind> {
        let mut checked = Vec::with_capacity(branches.len());
        for (condition, then) in branches {
            checked.push((self.condition(condition)?, Box::new(self.statement(then)?)));
        }
        let last = otherwise.map(|otherwise| self.statement(otherwise)).transpose()?;
        self.rise(branches.len(), span)?;
        let nest = |otherwise: Option<Stmt>, (condition, then): (Expr, _)| {
            let span = syntax::join(condition.span, span);
            Some(Stmt { kind: StmtKind::If { condition, then, otherwise: otherwise.map(Box::new) }, span })
        };
        Ok(checked.into_iter().rev().fold(last, nest).map_or(StmtKind::Block(Vec::new()), |first| first.kind))
    }

    fn return_statement(&mut self, value: Option<&'a syntax::Expr>, span: Span) -> Result<StmtKind> {
        let Some(syntax::Function { name, returns, .. }) = self.function else {
            return Err(Error::program(span, "`return` is allowed only inside a function"));
        };
        let value = value.map(|value| self.expression(value)).transpose()?;
        let given = value.as_ref().map_or(&Type::Void, |value| &value.ty);
        if given.promotions_to(returns).is_none() {
            let message = format!("`{}` is declared to return {returns}, but this returns {given}", name.text);
            return Err(Error::program(value.as_ref().map_or(span, |value| value.span), message));
        }
        Ok(StmtKind::Return(value))
    }

    fn printables(&mut self, parts: &'a [syntax::Printable]) -> Result<Vec<Printable>> {
        let check = |part: &'a syntax::Printable| match part {
            syntax::Printable::Text(text) => Ok(Printable::Text(text.clone())),
            syntax::Printable::Value(value) => self.expression(value).map(Printable::Value),
        };
        parts.iter().map(check).collect()
    }
}
