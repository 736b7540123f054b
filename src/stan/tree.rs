//! The typed tree: a Stan program with its names resolved and every expression's type known.
//!
//! Operators are calls of built-in functions, under the names of Stan's functions reference: `add`, `subtract`,
//! `multiply`, `divide` (`/`, on ints too), `int_divide` (`%/%`), `modulus`, `elt_multiply`, `elt_divide`,
//! `mdivide_left` (`\`), `mdivide_right` (`/` by a matrix), `pow` (`^` and `.^`), `minus`, `plus`, `transpose`,
//! `logical_negation`, `logical_eq`, `logical_neq`, `logical_lt`, `logical_lte`, `logical_gt` and `logical_gte`.
//!
//! Promotion from int to real is not written in the tree: whoever passes or stores a value promotes it to the type
//! that is wanted there.

use crate::error::Span;

/// A type without its sizes or constraints.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    Real,
    Vector,
    RowVector,
    Matrix,
    /// One more array dimension around the element type.
    Array(Box<Type>),
    Tuple(Vec<Type>),
    /// What a function that returns nothing gives.
    Void,
    /// A function passed to a higher-order function.
    Function,
}

/// A position in the `variables` of the enclosing [`Function`], or else of the [`Program`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub u32);

/// A position in [`Program::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

#[derive(Clone, Debug)]
pub struct Program {
    pub functions: Vec<Function>,
    /// Every variable declared outside a function, local and loop variables included.
    pub variables: Vec<Variable>,
    pub data: Vec<Declaration>,
    pub transformed_data: Vec<Stmt>,
    pub parameters: Vec<Declaration>,
    pub transformed_parameters: Vec<Stmt>,
    pub model: Vec<Stmt>,
    pub generated_quantities: Vec<Stmt>,
    /// Whether `target()` is called anywhere.
    pub reads_target: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub returns: Type,
    /// The arguments are the first `arity` of the `variables`.
    pub arity: usize,
    pub variables: Vec<Variable>,
    /// A user's function always has a body. In the library, one without is provided by the compiler.
    pub body: Option<Vec<Stmt>>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub span: Span,
    /// Whether any assignment, apart from the one in its declaration, writes to it or to a part of it.
    pub reassigned: bool,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub variable: VariableId,
    pub ty: SizedType,
    pub initial: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SizedType {
    /// Numbers of one kind. `sizes` has the array dimensions first, then a vector's length or a matrix's rows and
    /// columns; a square matrix declared with one size has it twice.
    Numbers { ty: Type, sizes: Vec<Expr>, constraint: Constraint },
    /// A tuple, inside as many array dimensions as there are `sizes`.
    Tuple { sizes: Vec<Expr>, members: Vec<SizedType> },
}

#[derive(Clone, Debug)]
pub enum Constraint {
    None,
    Bounds {
        lower: Option<Box<Expr>>,
        upper: Option<Box<Expr>>,
    },
    Affine {
        offset: Option<Box<Expr>>,
        multiplier: Option<Box<Expr>>,
    },
    Simplex,
    UnitVector,
    /// Of a vector or of a matrix.
    SumToZero,
    Ordered,
    PositiveOrdered,
    StochasticRow,
    StochasticColumn,
    CholeskyFactorCorr,
    CholeskyFactorCov,
    CorrMatrix,
    CovMatrix,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Declare(Declaration),
    /// `target` is a variable, an index or member of a target, or a tuple of targets. For `x += y` and its kin,
    /// `operator` names the built-in that takes `x` and `y`; what it gives has the type of `x`.
    Assign {
        target: Expr,
        operator: Option<&'static str>,
        value: Expr,
    },
    /// A call of a void function.
    Call(Expr),
    /// `target += value`.
    Target(Expr),
    /// `jacobian += value`.
    Jacobian(Expr),
    /// `y ~ d(...)`. `density` is the unnormalised call `d_lupdf(y | ...)` or `d_lupmf(y | ...)`.
    Tilde {
        density: Expr,
        truncation: Option<Truncation>,
    },
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    While {
        condition: Expr,
        body: Box<Stmt>,
    },
    For {
        variable: VariableId,
        from: Expr,
        to: Expr,
        body: Box<Stmt>,
    },
    ForEach {
        variable: VariableId,
        container: Expr,
        body: Box<Stmt>,
    },
    /// Braces, a `profile` block, or with nothing in it a lone semicolon.
    Block(Vec<Stmt>),
    Break,
    Continue,
    Return(Option<Expr>),
    Print(Vec<Printable>),
    Reject(Vec<Printable>),
    FatalError(Vec<Printable>),
}

/// `T[lower, upper]`, with the distribution functions that those bounds need.
#[derive(Clone, Debug)]
pub struct Truncation {
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
    /// Present with an upper bound.
    pub lcdf: Option<Callee>,
    /// Present with a lower bound alone.
    pub lccdf: Option<Callee>,
}

#[derive(Clone, Debug)]
pub enum Printable {
    Text(String),
    Value(Expr),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i32),
    Real(f64),
    Variable(VariableId),
    /// With `unnormalized`, the source says `_lupdf` or `_lupmf`, and the callee is the `_lpdf` or `_lpmf`.
    Call {
        callee: Callee,
        arguments: Vec<Expr>,
        unnormalized: bool,
    },
    /// The first argument of a higher-order function, with its overload resolved.
    Function(FunctionId),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Index {
        base: Box<Expr>,
        indexes: Vec<Index>,
    },
    /// `{a, b}` or `[a, b]`: the elements along a new first dimension. The type tells which.
    Stack(Vec<Expr>),
    Tuple(Vec<Expr>),
    /// A member of a tuple, counted from zero.
    Member(Box<Expr>, usize),
    /// `target()`.
    Target,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callee {
    User(FunctionId),
    /// One of Stan's functions or, from inside the library, any function of the library.
    Builtin(String),
}

#[derive(Clone, Debug)]
pub enum Index {
    Single(Expr),
    /// An array of ints.
    Multiple(Expr),
    /// `from:to`, with both ends included and either left out.
    Range {
        from: Option<Expr>,
        to: Option<Expr>,
    },
}

impl Expr {
    /// A call of one of Stan's functions or operators.
    pub fn builtin(name: &str, arguments: Vec<Self>, ty: Type, span: Span) -> Self {
        let callee = Callee::Builtin(name.to_owned());
        Self { kind: ExprKind::Call { callee, arguments, unnormalized: false }, ty, span }
    }

    pub fn int(number: i32, span: Span) -> Self {
        Self { kind: ExprKind::Int(number), ty: Type::Int, span }
    }

    /// The name and the arguments, if it calls one of Stan's functions or operators.
    pub fn as_builtin(&self) -> Option<(&str, &[Self])> {
        match &self.kind {
            ExprKind::Call { callee: Callee::Builtin(name), arguments, .. } => Some((name, arguments)),
            _ => None,
        }
    }

    pub fn as_variable(&self) -> Option<VariableId> {
        if let ExprKind::Variable(variable) = self.kind { Some(variable) } else { None }
    }
}

impl Type {
    /// The number of indexes down to a scalar or a tuple.
    pub fn rank(&self) -> usize {
        match self {
            Self::Vector | Self::RowVector => 1,
            Self::Matrix => 2,
            Self::Array(element) => 1 + element.rank(),
            _ => 0,
        }
    }

    /// The type inside all array dimensions.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(element) => element.element(),
            other => other,
        }
    }

    /// The type that one single index gives.
    pub fn indexed(&self) -> Self {
        match self {
            Self::Array(element) => (**element).clone(),
            Self::Matrix => Self::RowVector,
            _ => Self::Real,
        }
    }
}
