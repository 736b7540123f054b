//! The syntax tree: a program as it is written, before names and types mean anything.
//!
//! Runs of operators and of `else if` are lists, so that the tree is no deeper than the program's brackets.

use super::tree::{self, Type};
use crate::error::Span;

#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    /// The other blocks that are present, in order.
    pub blocks: Vec<(Block, Vec<Stmt>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Block {
    Functions,
    Data,
    TransformedData,
    Parameters,
    TransformedParameters,
    Model,
    GeneratedQuantities,
}

impl Block {
    pub const ALL: [Self; 7] = [
        Self::Functions,
        Self::Data,
        Self::TransformedData,
        Self::Parameters,
        Self::TransformedParameters,
        Self::Model,
        Self::GeneratedQuantities,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Functions => "functions",
            Self::Data => "data",
            Self::TransformedData => "transformed data",
            Self::Parameters => "parameters",
            Self::TransformedParameters => "transformed parameters",
            Self::Model => "model",
            Self::GeneratedQuantities => "generated quantities",
        }
    }
}

#[derive(Clone)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

pub struct Function {
    pub name: Name,
    pub returns: Type,
    pub parameters: Vec<Parameter>,
    /// A forward declaration has none.
    pub body: Option<Vec<Stmt>>,
}

pub struct Parameter {
    pub name: Name,
    pub ty: Type,
    /// Whether it has the `data` qualifier.
    pub data: bool,
}

/// A declared type: `element` inside as many array dimensions as there are `dimensions`.
pub struct SizedType {
    pub dimensions: Vec<Expr>,
    pub element: Element,
}

pub enum Element {
    Numbers { ty: Type, sizes: Vec<Expr>, constraint: Constraint },
    Tuple(Vec<SizedType>),
}

pub enum Constraint {
    /// One that the type's keyword implies, or none.
    Implied(tree::Constraint),
    Bounds(Pair),
    Affine(Pair),
}

/// Two expressions, either of which may be left out: the ends of a range, or an offset and a multiplier.
pub type Pair = Box<[Option<Expr>; 2]>;

pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

pub enum StmtKind {
    Declare {
        ty: SizedType,
        variables: Vec<(Name, Option<Expr>)>,
    },
    Assign {
        target: Box<Expr>,
        operator: Option<Operator>,
        value: Box<Expr>,
    },
    Call(Call),
    Target(Box<Expr>),
    Jacobian(Box<Expr>),
    /// The variate is the first argument of `distribution`.
    Tilde {
        distribution: Call,
        truncation: Pair,
    },
    If {
        branches: Vec<(Expr, Stmt)>,
        otherwise: Option<Box<Stmt>>,
    },
    While {
        condition: Box<Expr>,
        body: Box<Stmt>,
    },
    /// Without `to`, a loop over the elements of `from`.
    For {
        variable: Name,
        from: Box<Expr>,
        to: Option<Box<Expr>>,
        body: Box<Stmt>,
    },
    Block(Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Box<Expr>>),
    Print(Vec<Printable>),
    Reject(Vec<Printable>),
    FatalError(Vec<Printable>),
}

pub enum Printable {
    Text(String),
    Value(Expr),
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    Int(i32),
    Real(f64),
    Variable(String),
    Call(Call),
    Prefix(Operator, Box<Expr>),
    /// An operand, and what is done to it from left to right. Each span runs from the operand to its step.
    Chain(Box<Expr>, Vec<(Step, Span)>),
    Conditional(Box<[Expr; 3]>),
    Array(Vec<Expr>),
    Row(Vec<Expr>),
    Tuple(Vec<Expr>),
    Target,
}

pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// Whether `|` follows the first argument.
    pub conditioned: bool,
}

pub enum Step {
    Infix(Operator, Expr),
    Postfix(Operator),
    Index(Vec<Index>),
    /// Counted from one.
    Member(usize),
}

pub enum Index {
    Value(Expr),
    Range(Pair),
}

#[derive(Clone, Copy)]
pub struct Operator {
    pub symbol: &'static str,
    /// The built-in function that it stands for.
    pub function: &'static str,
}

/// From the start of `first` to the end of `last`, or only `first` if an `#include` lies between them.
pub fn join(first: Span, last: Span) -> Span {
    if first.file == last.file && first.start <= last.end { Span { end: last.end, ..first } } else { first }
}

/// What the end of a function's name says about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suffix {
    Plain,
    Rng,
    Lp,
    Jacobian,
    /// `_lpdf` or `_lpmf`.
    Density,
    /// `_lupdf` or `_lupmf`.
    Unnormalized,
    /// `_cdf`, `_lcdf` or `_lccdf`.
    Cumulative,
}

impl Suffix {
    pub fn of(name: &str) -> Self {
        match name.rsplit_once('_').map(|(_, suffix)| suffix) {
            Some("rng") => Self::Rng,
            Some("lp") => Self::Lp,
            Some("jacobian") => Self::Jacobian,
            Some("lpdf" | "lpmf") => Self::Density,
            Some("lupdf" | "lupmf") => Self::Unnormalized,
            Some("cdf" | "lcdf" | "lccdf") => Self::Cumulative,
            _ => Self::Plain,
        }
    }

    /// Whether the function gives a probability, and so is called with `|`.
    pub fn is_probability(self) -> bool {
        matches!(self, Self::Density | Self::Unnormalized | Self::Cumulative)
    }
}

/// The name under which a function is defined: `_lupdf` and `_lupmf` come with `_lpdf` and `_lpmf`.
pub fn defined_name(name: &str) -> String {
    match name.rsplit_once("_lup") {
        Some((family, kind @ ("df" | "mf"))) => format!("{family}_lp{kind}"),
        _ => name.to_owned(),
    }
}
