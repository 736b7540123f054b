//! Sums, and the variables that only gather terms on their way to the log density, as brms's `lprior` does.

use rustc_hash::FxHashMap;

use super::flow::{Frame, Variables, written};
use crate::stan::tree::{Expr, ExprKind, Stmt, StmtKind, Type, Variable, VariableId};
use crate::stan::walk::statements;

/// The parts of a sum of scalars, each with whether it is subtracted.
pub fn addends(expr: &Expr) -> Vec<(&Expr, bool)> {
    let (mut pending, mut found) = (vec![(expr, false)], Vec::new());
    while let Some((expr, negated)) = pending.pop() {
        match expr.as_builtin().filter(|_| expr.ty == Type::Real) {
            Some(("add", [left, right])) => pending.extend([(right, negated), (left, negated)]),
            Some(("subtract", [left, right])) => pending.extend([(right, !negated), (left, negated)]),
            _ => found.push((expr, negated)),
        }
    }
    found
}

pub fn negated(expr: Expr) -> Expr {
    let (ty, span) = (expr.ty.clone(), expr.span);
    Expr::builtin("minus", vec![expr], ty, span)
}

/// The sum of at least one expression. If there are several, they are scalars.
pub fn sum(parts: impl IntoIterator<Item = Expr>) -> Expr {
    let add = |left: Expr, right: Expr| {
        let span = left.span;
        Expr::builtin("add", vec![left, right], Type::Real, span)
    };
    parts.into_iter().reduce(add).expect("a sum has a part")
}

/// Whether an expression is written with a minus sign, as `-x` and `-N * x` are.
pub fn is_negative(expr: &Expr) -> bool {
    match expr.as_builtin() {
        Some(("minus", [operand])) => !is_negative(operand),
        Some(("multiply", [left, right])) => is_negative(left) != is_negative(right),
        Some(("sum", [operand])) => is_negative(operand),
        _ => matches!(expr.kind, ExprKind::Int(..0)) || matches!(expr.kind, ExprKind::Real(number) if number < 0.0),
    }
}

/// Where the last of a statement's values goes, if it is added to or becomes the log density or a whole variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Sink {
    Target,
    Variable(VariableId),
}

/// With `returns_terms`, what the enclosing function returns is added to the log density.
pub fn sink(stmt: &Stmt, returns_terms: bool) -> Option<Sink> {
    match &stmt.kind {
        StmtKind::Target(_) => Some(Sink::Target),
        StmtKind::Return(Some(_)) if returns_terms => Some(Sink::Target),
        StmtKind::Declare(declaration) if declaration.initial.is_some() => Some(Sink::Variable(declaration.variable)),
        StmtKind::Assign { target, operator: None | Some("add" | "subtract"), .. } => {
            target.as_variable().map(Sink::Variable)
        }
        _ => None,
    }
}

pub fn subtracts(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Assign { operator: Some("subtract"), .. })
}

/// The reals that hold densities, and are only ever added to the log density or to one another.
pub fn accumulators(blocks: &[&[Stmt]], variables: &[Variable], frame: &Frame, returns_terms: bool) -> Variables {
    let mut sinks = FxHashMap::<VariableId, Vec<Sink>>::default();
    let (mut own, mut spoilt) = (Variables::new(), Variables::new());
    for stmt in statements(blocks.iter().copied().flatten()) {
        let mut values = stmt.operands();
        match (&stmt.kind, sink(stmt, returns_terms)) {
            (_, Some(sink)) => {
                let parts = values.pop().map(addends).unwrap_or_default();
                values.clear();
                for (part, negated) in parts {
                    match part.as_variable().filter(|_| negated == subtracts(stmt)) {
                        Some(variable) => sinks.entry(variable).or_default().push(sink),
                        None => values.push(part),
                    }
                }
            }
            (StmtKind::Assign { target, .. }, None) => spoilt.extend(written(target)),
            _ => {}
        }
        spoilt.extend(values.into_iter().flat_map(Expr::parts).filter_map(Expr::as_variable));
        own.extend(super::declared(std::slice::from_ref(stmt)));
    }
    let mut found: Variables = &own - &spoilt;
    found.retain(|it| variables[it.0 as usize].ty == Type::Real && !frame.values[it.0 as usize].variates.is_empty());
    loop {
        let is_sound = |variable: &VariableId| {
            let sinks = sinks.get(variable).map_or(&[][..], Vec::as_slice);
            sinks.iter().any(|sink| *sink != Sink::Variable(*variable))
                && sinks.iter().all(|sink| !matches!(sink, Sink::Variable(other) if !found.contains(other)))
        };
        let kept: Variables = found.iter().copied().filter(is_sound).collect();
        if std::mem::replace(&mut found, kept) == found {
            return found;
        }
    }
}
