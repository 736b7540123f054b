//! The intermediate representation: what one chain computes, as structured loops over scalars.
//!
//! A [`Program`] is a tree of statements with no jumps and no calls.
//!
//! - A [`Value`] is a constant or a [`Name`]. A name is given its scalar once, by a `Let` or as a loop's index, and
//!   is visible in the rest of its block. Truth values are ints; any int but zero is true.
//! - Whatever changes, or has more than one element, lives in a [`Memory`]. Indexes count from zero, one for each
//!   dimension, and the last runs fastest. A memory with no dimensions is a *cell*.
//! - Data is part of the program, as [`Table`]s. A value that depends on constants and tables alone is *shared*
//!   by all chains; the others *vary* (see [`Variation`]).
//! - Operations are total: they give NaN, an infinity or zero where they are undefined. A chain fails only at a
//!   `Check`. A failed chain may run on, with indexes out of range, and its results mean nothing.
//!
//! [`Stmt::Target`] and [`Memory::fill`] are gone by the time that a program runs.

mod access;
mod builder;
pub(crate) mod math;
mod model;
mod primitive;
mod print;
mod validate;
mod variation;
pub mod work;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::access::{Effects, Footprints, LoopUse, LoopUses};
pub use self::builder::{Builder, Licence};
pub use self::model::{Model, Origin, Variable};
pub use self::primitive::{Binary, Random, Unary};
pub use self::variation::Variation;
use crate::error::{Error, ErrorKind, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// 32 bits, signed.
    Int,
    /// The back end chooses the precision.
    Real,
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

handles! {
    /// A position in [`Program::names`].
    Name,
    /// A position in [`Program::memories`].
    MemoryId,
    /// A position in [`Program::sites`].
    SiteId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Int(i32),
    /// The bits of an `f64`, so that values can be compared and hashed.
    Real(u64),
    Name(Name),
}

/// One value for each dimension of a memory.
pub type Indexes = SmallVec<[Value; 2]>;

/// One element of a memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub memory: MemoryId,
    pub indexes: Indexes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(Unary, Value),
    /// Both operands have one type.
    Binary(Binary, Value, Value),
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    Load(Place),
    /// A real drawn afresh each time. Only transformed data and generated quantities draw.
    Random(Random, SmallVec<[Value; 2]>),
}

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    Let(Name, Op),
    /// Starts the life of a local memory, which lasts to the end of the block. Its contents are undefined.
    Declare {
        memory: MemoryId,
        sizes: Indexes,
    },
    /// Makes the first dimension of a local memory at least `size` long, and keeps its contents.
    Grow {
        memory: MemoryId,
        size: Value,
    },
    Store(Place, Value),
    /// Adds to a place. Additions to a memory that is not read meanwhile may be made in any order.
    Add(Place, Value),
    /// Adds a term to the log density.
    Target(Term, Value),
    /// Fails the chain unless the condition holds. The `values` fill the site's message.
    Check {
        condition: Value,
        site: SiteId,
        values: Vec<Value>,
    },
    /// Appends the site's text, filled with the `values`, to what the program prints.
    Print {
        site: SiteId,
        values: Vec<Value>,
    },
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    For(Loop),
    /// Repeats the body for as long as the int cell `running` is true before it.
    While {
        running: MemoryId,
        body: Block,
    },
}

/// A counted loop over `from..to`, which does nothing unless `from < to`.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    pub index: Name,
    pub from: Value,
    pub to: Value,
    /// Whether the index runs down from `to - 1`.
    pub reversed: bool,
    pub trips: Trips,
    pub body: Block,
}

/// What is known of the number of times that a loop's body runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trips {
    pub never_zero: bool,
    /// Exact for constant bounds; otherwise an estimate, for weighing costs.
    pub mean: f64,
}

#[derive(Clone, Debug)]
pub struct Memory {
    /// The Stan variable that it holds, if any. It is for people to read, and not unique.
    pub label: Arc<str>,
    pub ty: Type,
    pub role: Role,
    /// What every element holds after a `Declare`.
    pub fill: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Role {
    /// Made by one `Declare`.
    Local,
    /// Made by one `Declare` in the program's outermost block, and read by the caller after the run.
    Result,
    Table(Arc<Table>),
    /// The one-dimensional input, such as a chain's unconstrained position. It is never written.
    Input {
        size: usize,
    },
    /// The reals that differ between the settings of a sweep, in one dimension. They are never written, and have no
    /// derivative. A GPU reads them as they are, and the CPU after [`Model::at_setting`] has made them a table.
    Setting {
        size: usize,
    },
    /// The cell that a density adds to. It is zero on entry, and is only added to.
    LogDensity,
    /// The one-dimensional output, such as the gradient. It is zero on entry, and is only added to.
    Output {
        size: usize,
    },
}

/// Constant numbers, ints too being held as `f64`.
#[derive(Debug, PartialEq)]
pub struct Table {
    pub sizes: Vec<usize>,
    pub values: Arc<Vec<f64>>,
    /// The least and the greatest of the values, NaN aside.
    pub range: (f64, f64),
    /// Whether the values are known to differ from each other, as a permutation's do.
    pub distinct: bool,
}

/// Where a part of the log density comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    pub kind: TermKind,
    pub span: Span,
    /// Whether Stan leaves out the parts of it that hold no parameter.
    pub unnormalized: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    /// From `~` or `target +=`.
    Density,
    /// From a constraint or `jacobian +=`.
    Jacobian,
}

/// A message, and the place in the user's program that it belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub span: Span,
    /// The text before, between and after the values.
    pub text: Vec<String>,
    /// A fatal failure, such as an index out of range, ends the run. Any other rejects one proposal.
    pub fatal: bool,
}

/// A check that did not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub span: Span,
    pub message: String,
    pub fatal: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub names: Vec<Type>,
    pub memories: Vec<Memory>,
    pub sites: Vec<Arc<Site>>,
    pub body: Block,
}

impl Value {
    pub fn real(number: f64) -> Self {
        Self::Real(number.to_bits())
    }

    /// A constant of the given type.
    pub fn of(ty: Type, number: f64) -> Self {
        match ty {
            Type::Int => Self::Int(number as i32),
            Type::Real => Self::real(number),
        }
    }

    /// The number, if this is a constant.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number.into()),
            Self::Real(bits) => Some(f64::from_bits(bits)),
            Self::Name(_) => None,
        }
    }

    pub fn int(self) -> Option<i32> {
        if let Self::Int(number) = self { Some(number) } else { None }
    }

    pub fn name(self) -> Option<Name> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl From<Name> for Value {
    fn from(name: Name) -> Self {
        Self::Name(name)
    }
}

impl Place {
    pub fn new(memory: MemoryId, indexes: &[Value]) -> Self {
        Self { memory, indexes: indexes.into() }
    }

    pub fn cell(memory: MemoryId) -> Self {
        Self::new(memory, &[])
    }
}

impl Op {
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        match self {
            Self::Unary(_, x) => [*x].into_iter().collect(),
            Self::Binary(_, x, y) => [*x, *y].into_iter().collect(),
            Self::Select { condition, then, otherwise } => [*condition, *then, *otherwise].into_iter().collect(),
            Self::Load(place) => place.indexes.iter().copied().collect(),
            Self::Random(_, arguments) => arguments.iter().copied().collect(),
        }
    }
}

impl Stmt {
    /// The values that the statement itself uses, leaving out those in its blocks.
    pub fn operands(&self) -> SmallVec<[Value; 4]> {
        match self {
            Self::Let(_, op) => op.operands(),
            Self::Declare { sizes, .. } => sizes.iter().copied().collect(),
            Self::Store(place, value) | Self::Add(place, value) => {
                place.indexes.iter().copied().chain([*value]).collect()
            }
            Self::Grow { size: value, .. } | Self::Target(_, value) | Self::If { condition: value, .. } => {
                [*value].into_iter().collect()
            }
            Self::Check { condition, values, .. } => values.iter().copied().chain([*condition]).collect(),
            Self::Print { values, .. } => values.iter().copied().collect(),
            Self::For(counted) => [counted.from, counted.to].into_iter().collect(),
            Self::While { .. } => SmallVec::new(),
        }
    }

    /// The element that the statement itself reads or writes.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Let(_, Op::Load(place)) | Self::Store(place, _) | Self::Add(place, _) => Some(place),
            _ => None,
        }
    }

    /// The memory that the statement itself declares or changes.
    pub fn written(&self) -> Option<MemoryId> {
        match self {
            Self::Declare { memory, .. } | Self::Grow { memory, .. } => Some(*memory),
            Self::Store(place, _) | Self::Add(place, _) => Some(place.memory),
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::For(_) | Self::While { .. })
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::For(Loop { body, .. }) | Self::While { body, .. } => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        match self {
            Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Self::For(Loop { body, .. }) | Self::While { body, .. } => [Some(body), None],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

/// Visits every statement of a block, each before those inside it.
pub fn walk<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks().for_each(|inner| walk(inner, visit));
    }
}

impl Trips {
    /// A guess, for a loop that nothing is known of.
    pub const UNKNOWN: Self = Self { never_zero: false, mean: 8.0 };
}

impl Table {
    /// An element, if each index is known and in range.
    pub fn element(&self, indexes: impl Iterator<Item = Option<i32>>) -> Option<f64> {
        let mut offset = 0;
        for (index, &size) in indexes.zip(&self.sizes) {
            offset = offset * size + usize::try_from(index?).ok().filter(|&index| index < size)?;
        }
        Some(self.values[offset])
    }

    pub fn new(sizes: Vec<usize>, values: Arc<Vec<f64>>) -> Self {
        let range = values.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| (low.min(x), high.max(x)));
        Self { sizes, values, range, distinct: false }
    }
}

impl Site {
    /// The text, with the values in its gaps.
    pub fn message(&self, values: &[f64]) -> String {
        let mut message = String::new();
        for (position, text) in self.text.iter().enumerate() {
            message.push_str(text);
            match values.get(position) {
                Some(value) if value.is_finite() && *value != 0.0 && !(1e-5..1e15).contains(&value.abs()) => {
                    message.push_str(&format!("{value:e}"));
                }
                Some(value) => message.push_str(&value.to_string()),
                None => {}
            }
        }
        message
    }

    pub fn failure(&self, values: &[f64]) -> Failure {
        Failure { span: self.span, message: self.message(values), fatal: self.fatal }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let span = Some(failure.span).filter(|&span| span != Span::default());
        Self { span, ..Self::new(ErrorKind::Program, failure.message) }
    }
}

impl Program {
    pub fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Int(_) => Type::Int,
            Value::Real(_) => Type::Real,
            Value::Name(name) => self.names[name.index()],
        }
    }

    pub fn memory(&self, memory: MemoryId) -> &Memory {
        &self.memories[memory.index()]
    }

    pub fn table(&self, memory: MemoryId) -> Option<&Arc<Table>> {
        if let Role::Table(table) = &self.memory(memory).role { Some(table) } else { None }
    }

    pub fn add_name(&mut self, ty: Type) -> Name {
        self.names.push(ty);
        Name(self.names.len() as u32 - 1)
    }

    pub fn add_memory(&mut self, label: &str, ty: Type, role: Role) -> MemoryId {
        self.memories.push(Memory { label: label.into(), ty, role, fill: None });
        MemoryId(self.memories.len() as u32 - 1)
    }

    /// Whether no chain can index out of range. Every index that the compiler could not prove has a fatal check.
    pub fn stays_in_bounds(&self) -> bool {
        let mut proven = true;
        walk(&self.body, &mut |stmt| {
            proven &= !matches!(stmt, Stmt::Check { site, .. } if self.sites[site.index()].fatal);
        });
        proven
    }
}
