//! The rules of loops.

use rustc_hash::FxHashSet;

use super::expression::{parts, variables_in};
use super::{Checker, Origin, must_be};
use crate::error::{Error, Result, Span};
use crate::stan::syntax::{self, Name};
use crate::stan::tree::{
    Callee, Constraint, Declaration, Expr, ExprKind, Index, SizedType, Stmt, StmtKind, Type, Variable, VariableId,
};

impl<'a> Checker<'a> {
    fn loop_body(&mut self, body: &'a syntax::Stmt) -> Result<Box<Stmt>> {
        let outer = std::mem::replace(&mut self.in_loop, true);
        let body = self.statement(body)?;
        self.in_loop = outer;
        Ok(Box::new(body))
    }

    pub(super) fn while_loop(&mut self, condition: &'a syntax::Expr, body: &'a syntax::Stmt) -> Result<StmtKind> {
        Ok(StmtKind::While { condition: self.condition(condition)?, body: self.loop_body(body)? })
    }

    pub(super) fn range_loop(
        &mut self,
        name: &'a Name,
        from: &'a syntax::Expr,
        to: &'a syntax::Expr,
        body: &'a syntax::Stmt,
    ) -> Result<StmtKind> {
        let (from, to) = (self.int(from, "the start of a loop")?, self.int(to, "the end of a loop")?);
        self.scoped(|checker| {
            let variable = checker.declare(name, Type::Int, Origin::Loop)?;
            let earlier = checker.written.len();
            let body = checker.loop_body(body)?;
            let read: FxHashSet<_> = values_read(&to).collect();
            if checker.written[earlier..].iter().any(|variable| read.contains(variable)) {
                return Ok(checker.as_while_loop(variable, from, to, *body));
            }
            Ok(StmtKind::For { variable, from, to, body })
        })
    }

    pub(super) fn element_loop(
        &mut self,
        name: &'a Name,
        container: &'a syntax::Expr,
        body: &'a syntax::Stmt,
    ) -> Result<StmtKind> {
        let container = self.expression(container)?;
        let ty = match &container.ty {
            Type::Array(element) => (**element).clone(),
            Type::Vector | Type::RowVector | Type::Matrix => Type::Real,
            _ => return Err(must_be("what a loop goes over", "a range such as `1:N`, or a container", &container)),
        };
        self.scoped(|checker| {
            let variable = checker.declare(name, ty, Origin::Loop)?;
            Ok(StmtKind::ForEach { variable, container, body: checker.loop_body(body)? })
        })
    }

    pub(super) fn jump(&self, keyword: &str, span: Span) -> Result<()> {
        if self.in_loop {
            Ok(())
        } else {
            Err(Error::program(span, format!("`{keyword}` is allowed only inside a loop")))
        }
    }

    /// Stan works out a loop's end afresh at each turn, which matters if the body changes it. Such a loop becomes
    /// `{ int next = from; while (next <= to) { int variable = next; next += 1; body } }`.
    fn as_while_loop(&mut self, variable: VariableId, from: Expr, to: Expr, body: Stmt) -> StmtKind {
        let (next, span) = (VariableId(self.variables.len() as u32), to.span);
        self.variables.push(Variable { reassigned: true, ..self.variables[variable.0 as usize].clone() });
        self.origins.push(Origin::Local);
        let int = |kind| Expr { kind, ty: Type::Int, span };
        let statement = |kind| Stmt { kind, span };
        let declare = |variable, initial| {
            let ty = SizedType::Numbers { ty: Type::Int, sizes: Vec::new(), constraint: Constraint::None };
            statement(StmtKind::Declare(Declaration { variable, ty, initial: Some(initial), span }))
        };
        let (callee, arguments) = (Callee::Builtin("logical_lte".into()), vec![self.read(next, span), to]);
        let condition = int(ExprKind::Call { callee, arguments, unnormalized: false });
        let advance =
            StmtKind::Assign { target: self.read(next, span), operator: Some("add"), value: int(ExprKind::Int(1)) };
        let turn = StmtKind::Block(vec![declare(variable, self.read(next, span)), statement(advance), body]);
        StmtKind::Block(vec![
            declare(next, from),
            statement(StmtKind::While { condition, body: Box::new(statement(turn)) }),
        ])
    }
}

/// The variables whose contents `value` may depend on. No assignment changes a size.
fn values_read(value: &Expr) -> impl Iterator<Item = VariableId> {
    let is_size = |part: &Expr| match &part.kind {
        ExprKind::Call { callee: Callee::Builtin(name), arguments, .. } => {
            matches!(name.as_str(), "size" | "num_elements" | "rows" | "cols" | "dims") && is_fixed_part(&arguments[0])
        }
        _ => false,
    };
    variables_in(value, move |part| !is_size(part))
}

/// Whether it is a variable, or is picked out of one by single indexes, so that its sizes are the declared ones.
fn is_fixed_part(value: &Expr) -> bool {
    parts(value, |part| part.ty != Type::Int).all(|part| match &part.kind {
        ExprKind::Index { indexes, .. } => indexes.iter().all(|index| matches!(index, Index::Single(_))),
        kind => matches!(kind, ExprKind::Variable(_) | ExprKind::Member(..)),
    })
}
