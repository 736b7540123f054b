//! Which variables a part of a program reads the values of, and which it writes.

use rustc_hash::FxHashSet;

use super::tree::{
    Callee, Constraint, Declaration, Expr, ExprKind, Index, Printable, Program, SizedType, Stmt, StmtKind, VariableId,
};

/// The functions that look at a container's sizes, and at none of its values.
const MEASURES: [&str; 5] = ["size", "rows", "cols", "dims", "num_elements"];

/// What some parts of a program's blocks do. A function sees only its arguments, so no function's body matters.
pub struct Mentions<'a> {
    program: &'a Program,
    pub read: FxHashSet<VariableId>,
    pub written: FxHashSet<VariableId>,
    /// Whether they draw random numbers.
    pub draws: bool,
}

impl<'a> Mentions<'a> {
    pub fn of_stmt(program: &'a Program, stmt: &Stmt) -> Self {
        Self::of(program, |mentions| mentions.stmt(stmt))
    }

    pub fn of_declaration(program: &'a Program, declaration: &Declaration) -> Self {
        Self::of(program, |mentions| mentions.declaration(declaration))
    }

    pub fn of_sizes(program: &'a Program, declaration: &Declaration) -> Self {
        Self::of(program, |mentions| mentions.sized(&declaration.ty, false))
    }

    pub fn reads_any(&self, variables: &[VariableId]) -> bool {
        variables.iter().any(|variable| self.read.contains(variable))
    }

    fn of(program: &'a Program, visit: impl FnOnce(&mut Self)) -> Self {
        let mut mentions = Self { program, read: FxHashSet::default(), written: FxHashSet::default(), draws: false };
        visit(&mut mentions);
        mentions
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Declare(declaration) => self.declaration(declaration),
            StmtKind::Assign { target, value, .. } => {
                self.assigned(target);
                self.exprs([target, value]);
            }
            StmtKind::Call(expr) | StmtKind::Target(expr) | StmtKind::Jacobian(expr) => self.expr(expr),
            StmtKind::Tilde { density, truncation } => {
                self.expr(density);
                self.exprs(truncation.iter().flat_map(|bounds| bounds.lower.iter().chain(&bounds.upper)));
            }
            StmtKind::If { condition, then, otherwise } => {
                self.expr(condition);
                [then].into_iter().chain(otherwise).for_each(|branch| self.stmt(branch));
            }
            StmtKind::While { condition: expr, body } | StmtKind::ForEach { container: expr, body, .. } => {
                self.expr(expr);
                self.stmt(body);
            }
            StmtKind::For { from, to, body, .. } => {
                self.exprs([from, to]);
                self.stmt(body);
            }
            StmtKind::Block(stmts) => stmts.iter().for_each(|stmt| self.stmt(stmt)),
            StmtKind::Break | StmtKind::Continue => {}
            StmtKind::Return(value) => self.exprs(value),
            StmtKind::Print(parts) | StmtKind::Reject(parts) | StmtKind::FatalError(parts) => {
                self.exprs(
                    parts.iter().filter_map(|part| if let Printable::Value(it) = part { Some(it) } else { None }),
                );
            }
        }
    }

    fn declaration(&mut self, declaration: &Declaration) {
        self.written.insert(declaration.variable);
        self.sized(&declaration.ty, true);
        self.exprs(&declaration.initial);
    }

    fn sized(&mut self, ty: &SizedType, with_constraints: bool) {
        let (SizedType::Numbers { sizes, .. } | SizedType::Tuple { sizes, .. }) = ty;
        self.exprs(sizes);
        match ty {
            SizedType::Tuple { members, .. } => members.iter().for_each(|member| self.sized(member, with_constraints)),
            SizedType::Numbers {
                constraint:
                    Constraint::Bounds { lower: first, upper: second }
                    | Constraint::Affine { offset: first, multiplier: second },
                ..
            } if with_constraints => self.exprs(first.as_deref().into_iter().chain(second.as_deref())),
            SizedType::Numbers { .. } => {}
        }
    }

    fn assigned(&mut self, target: &Expr) {
        match &target.kind {
            ExprKind::Variable(variable) => _ = self.written.insert(*variable),
            ExprKind::Index { base, .. } | ExprKind::Member(base, _) => self.assigned(base),
            ExprKind::Tuple(members) => members.iter().for_each(|member| self.assigned(member)),
            _ => {}
        }
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Function(_) | ExprKind::Target => {}
            ExprKind::Variable(variable) => _ = self.read.insert(*variable),
            ExprKind::Call { callee, arguments, .. } => self.call(callee, arguments),
            ExprKind::And(first, second) | ExprKind::Or(first, second) => self.exprs([&**first, second]),
            ExprKind::Conditional { condition, then, otherwise } => self.exprs([&**condition, then, otherwise]),
            ExprKind::Index { base, indexes } => {
                self.expr(base);
                indexes.iter().for_each(|index| match index {
                    Index::Single(expr) | Index::Multiple(expr) => self.expr(expr),
                    Index::Range { from, to } => self.exprs(from.iter().chain(to)),
                });
            }
            ExprKind::Stack(parts) | ExprKind::Tuple(parts) => self.exprs(parts),
            ExprKind::Member(tuple, _) => self.expr(tuple),
        }
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr]) {
        let name = match (callee, arguments) {
            (Callee::Builtin(name), [Expr { kind: ExprKind::Variable(_), .. }]) if MEASURES.contains(&&**name) => {
                return;
            }
            (Callee::Builtin(name), _) => name,
            (Callee::User(function), _) => &self.program.functions[function.0 as usize].name,
        };
        self.draws |= name.ends_with("_rng");
        self.exprs(arguments);
    }
}
