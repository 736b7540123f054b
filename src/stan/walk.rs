//! Visits the statements and expressions of the typed tree, in the source's order and without recursion.

use super::tree::{Constraint, Declaration, Expr, ExprKind, Index, Program, SizedType, Stmt, StmtKind};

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
    preorder(stmts.into_iter().collect(), Stmt::inner)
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
}

/// Defines the parts of the nodes once for shared references, and once for mutable ones.
macro_rules! parts {
    ($operands:ident, $inner:ident $(, $mut:tt)?) => {
        impl Stmt {
            /// The expressions that it computes with. Sizes, bounds and what it prints are not among them.
            pub fn $operands(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                match &$($mut)? self.kind {
                    StmtKind::Assign { target: one, value: other, .. } | StmtKind::For { from: one, to: other, .. } => {
                        vec![one, other]
                    }
                    StmtKind::Declare(Declaration { initial: Some(expr), .. })
                    | StmtKind::Return(Some(expr))
                    | StmtKind::Call(expr)
                    | StmtKind::Target(expr)
                    | StmtKind::Jacobian(expr)
                    | StmtKind::Tilde { density: expr, .. }
                    | StmtKind::If { condition: expr, .. }
                    | StmtKind::While { condition: expr, .. }
                    | StmtKind::ForEach { container: expr, .. } => vec![expr],
                    _ => Vec::new(),
                }
            }

            /// The statements that are directly inside it.
            pub fn $inner(&$($mut)? self) -> Vec<&$($mut)? Self> {
                match &$($mut)? self.kind {
                    StmtKind::Block(stmts) => stmts.into_iter().collect(),
                    StmtKind::If { then, otherwise: Some(otherwise), .. } => vec![then, otherwise],
                    StmtKind::If { then: body, .. }
                    | StmtKind::While { body, .. }
                    | StmtKind::For { body, .. }
                    | StmtKind::ForEach { body, .. } => vec![body],
                    _ => Vec::new(),
                }
            }
        }

        impl Expr {
            /// The expressions that are directly inside it.
            pub fn $operands(&$($mut)? self) -> Vec<&$($mut)? Self> {
                match &$($mut)? self.kind {
                    ExprKind::Call { arguments: all, .. } | ExprKind::Stack(all) | ExprKind::Tuple(all) => {
                        all.into_iter().collect()
                    }
                    ExprKind::And(one, other) | ExprKind::Or(one, other) => vec![one, other],
                    ExprKind::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
                    ExprKind::Index { base, indexes } => {
                        let indexes = indexes.into_iter().flat_map(|index| match index {
                            Index::Single(index) | Index::Multiple(index) => [Some(index), None],
                            Index::Range { from, to } => [from.into(), to.into()],
                        });
                        std::iter::once(&$($mut)? **base).chain(indexes.flatten()).collect()
                    }
                    ExprKind::Member(tuple, _) => vec![tuple],
                    _ => Vec::new(),
                }
            }
        }
    };
}

parts!(operands, inner);
parts!(operands_mut, inner_mut, mut);

impl Expr {
    /// Itself, and every expression inside it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        preorder(vec![self], Self::operands)
    }
}

impl SizedType {
    /// The bounds, offsets and multipliers in it.
    pub fn bounds(&self) -> Vec<&Expr> {
        match self {
            Self::Numbers { constraint: Constraint::Bounds { lower: one, upper: other }, .. }
            | Self::Numbers { constraint: Constraint::Affine { offset: one, multiplier: other }, .. } => {
                one.iter().chain(other).map(|bound| &**bound).collect()
            }
            Self::Numbers { .. } => Vec::new(),
            Self::Tuple { members, .. } => members.iter().flat_map(Self::bounds).collect(),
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
