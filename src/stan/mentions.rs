//! Which variables a part of a program reads the values of, and which it writes.

use rustc_hash::FxHashSet;

use super::tree::{Callee, Declaration, Expr, ExprKind, Program, SizedType, Stmt, StmtKind, VariableId};
use super::walk::statements;

/// The functions that look at a container's sizes, and at none of its values.
const MEASURES: [&str; 5] = ["size", "rows", "cols", "dims", "num_elements"];

/// What a part of the data or transformed data blocks does, apart from printing. A function sees only its arguments,
/// so no function's body matters.
#[derive(Default)]
pub struct Mentions {
    read: FxHashSet<VariableId>,
    pub written: FxHashSet<VariableId>,
    /// Whether it draws random numbers.
    pub draws: bool,
}

impl Mentions {
    pub fn of_stmt(program: &Program, stmt: &Stmt) -> Self {
        let (mut exprs, mut written) = (Vec::new(), FxHashSet::default());
        for stmt in statements([stmt]) {
            exprs.extend(stmt.operands());
            if let StmtKind::Declare(Declaration { variable, ty, .. }) = &stmt.kind {
                exprs.extend(sizes(ty).into_iter().chain(ty.bounds()));
                written.insert(*variable);
            } else if let StmtKind::Assign { target, .. } = &stmt.kind {
                written.extend(assigned(target));
            }
        }
        Self { written, ..Self::of(program, exprs) }
    }

    pub fn of_bounds(program: &Program, declaration: &Declaration) -> Self {
        Self::of(program, declaration.ty.bounds())
    }

    pub fn of_sizes(program: &Program, declaration: &Declaration) -> Self {
        Self::of(program, sizes(&declaration.ty))
    }

    pub fn reads_any(&self, variables: &[VariableId]) -> bool {
        variables.iter().any(|variable| self.read.contains(variable))
    }

    fn of(program: &Program, mut pending: Vec<&Expr>) -> Self {
        let mut mentions = Self::default();
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                ExprKind::Variable(variable) => _ = mentions.read.insert(*variable),
                ExprKind::Call { callee: Callee::Builtin(name), arguments, .. } => match arguments[..] {
                    [Expr { kind: ExprKind::Variable(_), .. }] if MEASURES.contains(&name.as_str()) => continue,
                    _ => mentions.draws |= name.ends_with("_rng"),
                },
                ExprKind::Call { callee: Callee::User(function), .. } => {
                    mentions.draws |= program.functions[function.0 as usize].name.ends_with("_rng");
                }
                _ => {}
            }
            pending.extend(expr.operands());
        }
        mentions
    }
}

fn sizes(ty: &SizedType) -> Vec<&Expr> {
    match ty {
        SizedType::Numbers { sizes, .. } => sizes.iter().collect(),
        SizedType::Tuple { sizes: own, members } => own.iter().chain(members.iter().flat_map(sizes)).collect(),
    }
}

fn assigned(target: &Expr) -> Vec<VariableId> {
    match &target.kind {
        ExprKind::Variable(variable) => vec![*variable],
        ExprKind::Index { base, .. } | ExprKind::Member(base, _) => assigned(base),
        _ => target.operands().into_iter().flat_map(assigned).collect(),
    }
}
