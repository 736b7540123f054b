//! The statements that add to the log density.

use super::lowerer::Lowerer;
use super::messages::Message;
use super::value::{Typed, Val, plus, product, to_real};
use crate::error::Result;
use crate::ir::{Binary, TermKind, Value};
use crate::stan::tree::{Callee, Expr, ExprKind, Truncation, Type};

impl Lowerer<'_> {
    pub fn as_term<T>(&mut self, kind: TermKind, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.term_kind, kind);
        let result = body(self);
        self.term_kind = outer;
        result
    }

    pub fn add_to_target(&mut self, value: &Expr) -> Result<()> {
        self.as_term(TermKind::Density, |this| this.add_elements(value))
    }

    pub fn add_elements(&mut self, value: &Expr) -> Result<()> {
        let unnormalized = matches!(value.kind, ExprKind::Call { callee: Callee::Builtin(_), unnormalized: true, .. });
        let terms = self.expr(value)?.array(&self.builder);
        self.each(&terms.sizes, |this, indexes| {
            let term = terms.get(&mut this.builder, indexes);
            this.add_term(term, unnormalized)
        })
    }

    pub fn tilde(&mut self, density: &Expr, truncation: Option<&Truncation>) -> Result<()> {
        let (Some(truncation), ExprKind::Call { callee, arguments, .. }) = (truncation, &density.kind) else {
            return self.add_to_target(density);
        };
        self.as_term(TermKind::Density, |this| {
            let arguments = arguments.iter().map(|argument| this.typed(argument)).collect::<Result<Vec<_>>>()?;
            let untruncated = this.call(callee, &arguments, &Type::Real)?.scalar();
            this.add_term(untruncated, matches!(callee, Callee::Builtin(_)))?;
            let term = this.truncate(&arguments[0], &arguments[1..], truncation, callee)?;
            this.add_term(term, false)
        })
    }

    /// Checks a variate against its bounds, and gives what the truncation adds to its density.
    pub fn truncate(
        &mut self,
        variate: &Typed,
        arguments: &[Typed],
        truncation: &Truncation,
        density: &Callee,
    ) -> Result<Value> {
        let mut bound = |bound: &Option<Expr>| bound.as_ref().map(|bound| self.typed(bound)).transpose();
        let (mut lower, upper) = (bound(&truncation.lower)?, bound(&truncation.upper)?);
        let values = variate.val.array(&self.builder);
        self.each(&values.sizes, |this, indexes| {
            let value = values.get(&mut this.builder, indexes);
            for (bound, is_lower) in [(&lower, true), (&upper, false)] {
                if let Some(bound) = bound {
                    this.check_bound(Message::new("the truncated value"), value, bound.val.scalar(), is_lower);
                }
            }
            Ok(())
        })?;
        let (name, user) = match density {
            Callee::User(function) => (&self.program.functions[function.0 as usize].name, true),
            Callee::Builtin(name) => (name, false),
        };
        if let Some(lower) = lower.as_mut().filter(|lower| name.ends_with("_lpmf") && lower.ty == Type::Int) {
            // A discrete distribution keeps the mass at its lower bound.
            lower.val = Val::Scalar(plus(&mut self.builder, lower.val.scalar(), -1));
        }
        let log_mass = |this: &mut Self, arguments: &[Typed]| this.log_mass(truncation, [&lower, &upper], arguments);
        let total = if user || arguments.iter().all(|argument| argument.ty.rank() == 0) {
            let (each, count) = (log_mass(self, arguments)?, product(&mut self.builder, &values.sizes));
            let count = to_real(&mut self.builder, count);
            self.builder.binary(Binary::Scale, count, each)
        } else {
            let ranks = vec![0; arguments.len()];
            self.broadcast(arguments, &ranks, Some(Binary::Add), |this, row| log_mass(this, row).map(Val::Scalar))?
                .scalar()
        };
        Ok(self.builder.unary(crate::ir::Unary::Negate, total))
    }

    /// The log of a distribution's mass above one bound and up to the other.
    fn log_mass(&mut self, truncation: &Truncation, bounds: [&Option<Typed>; 2], arguments: &[Typed]) -> Result<Value> {
        let function = truncation.lcdf.as_ref().or(truncation.lccdf.as_ref());
        let Some(function) = function else { return Ok(Value::real(0.0)) };
        let mut tails = Vec::new();
        for bound in bounds.into_iter().rev().flatten() {
            let arguments = [std::slice::from_ref(bound), arguments].concat();
            tails.push(Typed { ty: Type::Real, val: self.call(function, &arguments, &Type::Real)? });
        }
        Ok(if tails.len() == 2 { self.builtin("log_diff_exp", &tails, &Type::Real)? } else { tails.remove(0).val }
            .scalar())
    }
}
