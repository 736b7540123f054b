//! Visits the statements and expressions of the typed tree, in the source's order and without recursion.

use super::tree::{Declaration, Expr, ExprKind, Index, Program, Stmt, StmtKind};

/// Each node before those inside it.
fn preorder<'a, T>(roots: Vec<&'a T>, inner: impl Fn(&'a T) -> Vec<&'a T>) -> impl Iterator<Item = &'a T> {
    let mut pending: Vec<_> = roots.into_iter().rev().collect();
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(inner(node).into_iter().rev());
        Some(node)
    })
}

/// Some statements, and all that are inside them.
pub fn statements<'a>(stmts: impl IntoIterator<Item = &'a Stmt>) -> impl Iterator<Item = &'a Stmt> {
    preorder(stmts.into_iter().collect(), |stmt| match &stmt.kind {
        StmtKind::If { then, otherwise, .. } => {
            [Some(then), otherwise.as_ref()].into_iter().flatten().map(|it| &**it).collect()
        }
        StmtKind::While { body, .. } | StmtKind::For { body, .. } | StmtKind::ForEach { body, .. } => vec![body],
        StmtKind::Block(stmts) => stmts.iter().collect(),
        _ => Vec::new(),
    })
}

impl Program {
    /// Every statement outside the functions.
    pub fn statements(&self) -> impl Iterator<Item = &Stmt> {
        let blocks = [&self.transformed_data, &self.transformed_parameters, &self.model, &self.generated_quantities];
        statements(blocks.into_iter().flatten())
    }

    /// Every declaration outside the functions, those of local variables included.
    pub fn declarations(&self) -> impl Iterator<Item = &Declaration> {
        self.data.iter().chain(&self.parameters).chain(self.statements().filter_map(Stmt::declaration))
    }

    /// Every part of the [`operands`](Stmt::operands) of every statement outside the functions.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.statements().flat_map(Stmt::operands).flat_map(Expr::parts)
    }
}

impl Stmt {
    pub fn declaration(&self) -> Option<&Declaration> {
        if let StmtKind::Declare(declaration) = &self.kind { Some(declaration) } else { None }
    }

    /// The expressions that it computes with. Sizes, bounds and what it prints are not among them.
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Declare(Declaration { initial: value, .. }) | StmtKind::Return(value) => value.iter().collect(),
            StmtKind::Assign { target: one, value: other, .. } | StmtKind::For { from: one, to: other, .. } => {
                vec![one, other]
            }
            StmtKind::Call(expr)
            | StmtKind::Target(expr)
            | StmtKind::Jacobian(expr)
            | StmtKind::Tilde { density: expr, .. }
            | StmtKind::If { condition: expr, .. }
            | StmtKind::While { condition: expr, .. }
            | StmtKind::ForEach { container: expr, .. } => vec![expr],
            _ => Vec::new(),
        }
    }
}

impl Expr {
    /// Itself, and every expression inside it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        preorder(vec![self], Self::operands)
    }

    /// The expressions that are directly inside it.
    pub fn operands(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::Call { arguments: all, .. } | ExprKind::Stack(all) | ExprKind::Tuple(all) => all.iter().collect(),
            ExprKind::And(one, other) | ExprKind::Or(one, other) => vec![one, other],
            ExprKind::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            ExprKind::Index { base, indexes } => {
                std::iter::once(&**base).chain(indexes.iter().flat_map(Index::operands)).collect()
            }
            ExprKind::Member(tuple, _) => vec![tuple],
            _ => Vec::new(),
        }
    }
}

impl Index {
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        match self {
            Self::Single(index) | Self::Multiple(index) => [Some(index), None],
            Self::Range { from, to } => [from.as_ref(), to.as_ref()],
        }
        .into_iter()
        .flatten()
    }
}
