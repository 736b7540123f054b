//! Expressions that stand for some of the elements of one variable, such as `y[2:N]` or `to_vector(z)`.

use crate::stan::tree::{Expr, ExprKind, Index, Type, VariableId};

/// The variable behind a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Root {
    pub variable: VariableId,
    /// Whether the path's elements are the variable's own places, and not copies or conversions of them.
    pub in_place: bool,
}

/// Whether one of Stan's functions gives elements of its first argument, each at most once.
pub fn is_view(name: &str) -> bool {
    let names = "to_vector to_row_vector to_array_1d to_array_2d to_matrix transpose reverse head tail segment block \
        sub_col sub_row row col diagonal";
    names.split(' ').any(|view| view == name)
}

pub fn path_root(expr: &Expr) -> Option<Root> {
    match (&expr.kind, expr.as_builtin()) {
        (ExprKind::Variable(variable), _) => Some(Root { variable: *variable, in_place: true }),
        (ExprKind::Index { base, .. }, _) => path_root(base),
        (ExprKind::Member(tuple, _), _) => path_root(tuple).map(|root| Root { in_place: false, ..root }),
        (_, Some((name, [container, rest @ ..]))) if is_view(name) => {
            let is_copy = is_promoted(&container.ty, &expr.ty) || name == "to_matrix" && !rest.is_empty();
            path_root(container).map(|root| Root { in_place: root.in_place && !is_copy, ..root })
        }
        _ => None,
    }
}

pub fn is_promoted(from: &Type, to: &Type) -> bool {
    *from.element() == Type::Int && *to.element() != Type::Int
}

/// The paths that an expression works through element by element, such as `y` and `mu` in `(log(y) - mu) / 2`.
pub fn elementwise_paths(expr: &Expr) -> Vec<&Expr> {
    let names = "add subtract minus plus divide elt_divide elt_multiply log log1p log1m log2 log10 logit sqrt square";
    match expr.as_builtin() {
        _ if path_root(expr).is_some() => vec![expr],
        Some((name, operands))
            if names.split(' ').any(|known| known == name)
                || name == "multiply" && operands.iter().any(|operand| operand.ty.rank() == 0) =>
        {
            let alike = operands.iter().filter(|operand| operand.ty.rank() == expr.ty.rank());
            alike.flat_map(elementwise_paths).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether two expressions are written alike.
pub fn is_same(first: &Expr, second: &Expr) -> bool {
    let form = |index: &Index| match index {
        Index::Range { from, to } => Some([from.is_some(), to.is_some()]),
        _ => None,
    };
    let alike = match (&first.kind, &second.kind) {
        (ExprKind::Int(first), ExprKind::Int(second)) => first == second,
        (ExprKind::Variable(first), ExprKind::Variable(second)) => first == second,
        (ExprKind::Call { callee: first, .. }, ExprKind::Call { callee: second, .. }) => first == second,
        (ExprKind::Member(_, first), ExprKind::Member(_, second)) => first == second,
        (ExprKind::Index { indexes: first, .. }, ExprKind::Index { indexes: second, .. }) => {
            first.iter().map(form).eq(second.iter().map(form))
        }
        _ => false,
    };
    let (firsts, seconds) = (first.operands(), second.operands());
    alike && firsts.len() == seconds.len() && firsts.into_iter().zip(seconds).all(|(a, b)| is_same(a, b))
}
