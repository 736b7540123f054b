//! What a dimension's indexes stand for, and what Stan's functions make of that.

use std::slice::from_ref;

use super::Levels;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Meaning {
    #[default]
    Unknown,
    Labelled(Levels),
    /// It comes from a dimension with these labels, but has another order or other elements.
    Moved(Levels),
    /// No labels can be right for it.
    Mixed,
}

/// One for each dimension of a value.
pub type Meanings = Vec<Meaning>;

impl Meaning {
    /// The meaning of a dimension that is both.
    pub fn join(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Unknown, only) | (only, Self::Unknown) => only.clone(),
            (Self::Labelled(one), Self::Labelled(another)) if one == another => self.clone(),
            (Self::Labelled(one) | Self::Moved(one), Self::Labelled(another) | Self::Moved(another))
                if one == another =>
            {
                Self::Moved(Levels::clone(one))
            }
            _ => Self::Mixed,
        }
    }

    /// After some of its elements have been picked.
    pub fn moved(&self) -> Self {
        if let Self::Labelled(labels) = self { Self::Moved(Levels::clone(labels)) } else { self.clone() }
    }

    /// After a sort or a decomposition, whose order is never that of any labels.
    pub fn reordered(&self) -> Self {
        if *self == Self::Unknown { Self::Mixed } else { self.moved() }
    }
}

/// Whether a function of Stan's gives its elements an order of their own.
pub fn reorders(function: &str) -> bool {
    let starts = ["sort_", "reverse", "eigen", "singular_values", "svd", "qr", "quantile"];
    starts.iter().any(|start| function.starts_with(start))
}

/// The dimensions of a built-in's result, given those of its arguments.
pub fn of_builtin(function: &str, arguments: &[Meanings], rank: usize) -> Meanings {
    let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
    let pair = |one: &Meaning, other: &Meaning| vec![one.clone(), other.clone()];
    let meanings = match (function, &arguments[..]) {
        ("transpose" | "inverse" | "generalized_inverse", [[rows, columns]]) => pair(columns, rows),
        ("multiply", [[rows], [columns]] | [[rows, _], [_, columns]]) => pair(rows, columns),
        ("multiply", [[kept, _], [_]] | [[_], [_, kept]]) => vec![kept.clone()],
        (_, [[_, columns], [_, rest @ ..]]) if function.starts_with("mdivide_left") => {
            [from_ref(columns), rest].concat()
        }
        (_, [[rest @ .., _], [rows, _]]) if function.starts_with("mdivide_right") => [rest, from_ref(rows)].concat(),
        ("crossprod", [[_, kept]]) | ("quad_form" | "quad_form_sym", [_, [_, kept]]) => pair(kept, kept),
        ("tcrossprod" | "multiply_lower_tri_self_transpose", [[kept, _]]) | ("diag_matrix", [[kept]]) => {
            pair(kept, kept)
        }
        ("diagonal", [[rows, columns]]) => vec![rows.join(columns)],
        ("col" | "rows_dot_self" | "rows_dot_product", [[kept, _], ..]) => vec![kept.clone()],
        ("row" | "columns_dot_self" | "columns_dot_product", [[_, kept], ..]) => vec![kept.clone()],
        ("qr_Q" | "qr_thin_Q" | "svd_U" | "eigenvectors_sym", [[rows, columns]]) => pair(rows, &columns.reordered()),
        ("qr_R" | "qr_thin_R", [[_, columns]]) => pair(&columns.reordered(), columns),
        ("svd_V", [[_, columns]]) => pair(columns, &columns.reordered()),
        (_, [[.., last], ..]) if reorders(function) && rank == 1 => vec![last.reordered()],
        _ if reorders(function) => vec![Meaning::Mixed; rank],
        ("segment" | "tail" | "block" | "sub_col" | "sub_row", [whole, ..]) if whole.len() == rank => {
            whole.iter().map(Meaning::moved).collect()
        }
        ("append_row", [[top, one], [bottom, other]]) => pair(&top.join(bottom).moved(), &one.join(other)),
        ("append_col", [[one, left], [other, right]]) => pair(&one.join(other), &left.join(right).moved()),
        _ if function.starts_with("append_") => elementwise(&arguments, rank).iter().map(Meaning::moved).collect(),
        _ => elementwise(&arguments, rank),
    };
    if meanings.len() == rank { meanings } else { vec![Meaning::Unknown; rank] }
}

/// Joins the arguments that have as many dimensions as the result.
pub fn elementwise(arguments: &[impl AsRef<[Meaning]>], rank: usize) -> Meanings {
    let alike = arguments.iter().map(AsRef::as_ref).filter(|argument| argument.len() == rank);
    let join = |all: Meanings, argument: &[Meaning]| all.iter().zip(argument).map(|(all, it)| all.join(it)).collect();
    alike.fold(vec![Meaning::Unknown; rank], join)
}
