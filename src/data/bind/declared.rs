//! What the data block says of each variable: its sizes, and the size whose indexes it holds.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Span;
use crate::stan::tree::{Constraint, Declaration, Expr, ExprKind, Index, Program, SizedType, Type, VariableId};

/// A size as it is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size<'a> {
    Named(&'a str),
    Fixed(usize),
    Computed,
}

impl<'a> Size<'a> {
    pub fn of(program: &'a Program, size: &Expr) -> Self {
        match size.kind {
            ExprKind::Variable(variable) => Self::Named(&program.variables[variable.0 as usize].name),
            ExprKind::Int(count) => usize::try_from(count).map_or(Self::Computed, Self::Fixed),
            _ => Self::Computed,
        }
    }

    /// The sizes of a variable that is no tuple.
    pub fn all(program: &'a Program, declaration: &Declaration) -> Vec<Self> {
        let (SizedType::Numbers { sizes, .. } | SizedType::Tuple { sizes, .. }) = &declaration.ty;
        sizes.iter().map(|size| Self::of(program, size)).collect()
    }

    pub fn name(self) -> Option<&'a str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

/// A variable of the data block.
pub struct Declared<'a> {
    pub name: &'a str,
    pub span: Span,
    pub integer: bool,
    pub is_tuple: bool,
    pub sizes: Vec<Size<'a>>,
    /// Its lower bound, if that is written as an int.
    pub lower: Option<i32>,
    /// The size whose indexes it holds: its upper bound, or else the size of all that it indexes.
    pub range: Option<&'a str>,
    /// Whether its values evidently count from one.
    pub is_index: bool,
    /// Whether any variable has it as a size.
    pub is_size: bool,
}

impl<'a> Declared<'a> {
    /// The name that its labels go by. The variables of one range share their codes.
    pub fn family(&self) -> &'a str {
        self.range.filter(|_| !self.indexes_itself()).unwrap_or(self.name)
    }

    /// Whether its values are among its own indexes, as in `array[N] int<upper=N> parent`.
    pub fn indexes_itself(&self) -> bool {
        self.range.is_some_and(|range| self.sizes.contains(&Size::Named(range)))
    }
}

pub fn data_block(program: &Program) -> Vec<Declared<'_>> {
    let sizes: BTreeMap<u32, Vec<Size<'_>>> =
        program.declarations().map(|declaration| (declaration.variable.0, Size::all(program, declaration))).collect();
    let size_names: BTreeSet<&str> = sizes.values().flatten().filter_map(|size| size.name()).collect();
    let name = |declaration: &Declaration| program.variables[declaration.variable.0 as usize].name.as_str();
    let is_int = |declaration: &&Declaration| program.variables[declaration.variable.0 as usize].ty == Type::Int;
    let counts: BTreeSet<&str> = program.data.iter().filter(is_int).map(name).collect();
    let indexed = indexed_sizes(program, &sizes);

    let declared = |declaration: &Declaration| {
        let variable = &program.variables[declaration.variable.0 as usize];
        let integer = *variable.ty.element() == Type::Int;
        let (lower, upper) = match &declaration.ty {
            SizedType::Numbers { constraint: Constraint::Bounds { lower, upper }, .. } => (lower, upper),
            _ => (&None, &None),
        };
        let lower = lower.as_ref().and_then(|lower| if let ExprKind::Int(int) = lower.kind { Some(int) } else { None });
        let indexed = indexed.get(&declaration.variable.0);
        let used = indexed.filter(|sizes| sizes.len() == 1).and_then(|sizes| sizes.first()?.name());
        let range = upper.as_ref().and_then(|upper| Size::of(program, upper).name()).or(used);
        Declared {
            name: &variable.name,
            span: declaration.span,
            integer,
            is_tuple: matches!(declaration.ty, SizedType::Tuple { .. }),
            sizes: sizes[&declaration.variable.0].clone(),
            lower,
            range: range.filter(|range| integer && variable.ty != Type::Int && counts.contains(range)),
            is_index: integer && (lower == Some(1) || indexed.is_some()),
            is_size: size_names.contains(variable.name.as_str()),
        }
    };
    program.data.iter().map(declared).collect()
}

/// For each variable that serves as an index, the sizes of the dimensions that it indexes.
fn indexed_sizes<'a>(program: &Program, sizes: &BTreeMap<u32, Vec<Size<'a>>>) -> BTreeMap<u32, BTreeSet<Size<'a>>> {
    let mut indexed = BTreeMap::<_, BTreeSet<_>>::new();
    for expr in program.expressions() {
        if let ExprKind::Index { base, indexes } = &expr.kind
            && let ExprKind::Variable(base) = base.kind
        {
            for (index, size) in indexes.iter().zip(sizes.get(&base.0).into_iter().flatten()) {
                if let Some(source) = source(index) {
                    indexed.entry(source.0).or_default().insert(*size);
                }
            }
        }
    }
    indexed
}

/// The variable whose values an index takes: `group` in `a[group]` and in `a[group[n]]`.
pub fn source(index: &Index) -> Option<VariableId> {
    let (Index::Single(index) | Index::Multiple(index)) = index else { return None };
    let mut whole = index;
    while let ExprKind::Index { base, .. } = &whole.kind {
        whole = base;
    }
    if let ExprKind::Variable(variable) = whole.kind { Some(variable) } else { None }
}
