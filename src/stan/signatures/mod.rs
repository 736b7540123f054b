//! Signatures: the types that a function takes and gives. Those of Stan's own functions are in `table.txt`.

mod fit;
mod table;

use std::fmt;

pub(super) use fit::{Argument, Cause, Fit, Misfit, Scope};
pub(super) use table::builtin;
pub use table::{builtin_names, is_builtin};

use super::syntax::{self, Suffix};
use super::tree::Type;
use super::types::listed;

#[derive(Clone)]
pub(super) struct Signature {
    mapping: Mapping,
    slots: Vec<Slot>,
    result: Pattern,
    /// Whether it came after Stan 2.39, and so gives way to a program's own definition.
    later: bool,
}

/// Whether a function of scalars also takes containers.
#[derive(Clone, Copy, PartialEq)]
enum Mapping {
    None,
    /// Those of one type, as Stan's own functions do.
    SameType,
    /// Those of one rank, as the library's helpers do. Probabilities are combined into one number.
    SameRank {
        combines: bool,
    },
}

#[derive(Clone)]
struct Slot {
    pattern: Pattern,
    data: bool,
}

/// A set of types. The head of `table.txt` explains each.
#[derive(Clone)]
enum Pattern {
    Exactly(Type),
    /// The type, with a vector, a row vector and an array of reals standing for one another.
    Alike(Type),
    Either(Vec<Pattern>),
    /// A pattern that the table has given a name.
    Named(&'static str, Box<Pattern>),
    Array(Box<Pattern>),
    /// `array[...]`.
    Arrays(Box<Pattern>),
    /// `T` or, if promoted, `R`.
    Generic {
        promoted: bool,
    },
    Function {
        signature: Box<Signature>,
        density: bool,
    },
    /// `...`.
    Rest,
    /// `tuple(...)`.
    RestInTuple,
}

impl Signature {
    /// Of a user's function.
    pub fn of(function: &syntax::Function) -> Self {
        Self::declared(function, Pattern::Exactly)
    }

    /// Of a function of the library, as the library itself may call it.
    pub fn in_library(function: &syntax::Function) -> Vec<Self> {
        let mut signatures = vec![Self::declared(function, Pattern::Alike)];
        let combines = function.returns == Type::Void || Suffix::of(&function.name.text).is_probability();
        if function.parameters.iter().all(|parameter| parameter.ty.is_scalar())
            && (combines || function.returns.is_scalar())
        {
            signatures.push(Self { mapping: Mapping::SameRank { combines }, ..Self::of(function) });
        }
        signatures
    }

    fn declared(function: &syntax::Function, pattern: fn(Type) -> Pattern) -> Self {
        let slot =
            |parameter: &syntax::Parameter| Slot { pattern: pattern(parameter.ty.clone()), data: parameter.data };
        let slots = function.parameters.iter().map(slot).collect();
        Self { mapping: Mapping::None, slots, result: Pattern::Exactly(function.returns.clone()), later: false }
    }

    /// Whether it ends with `...`.
    fn is_variadic(&self) -> bool {
        matches!(self.slots.last(), Some(Slot { pattern: Pattern::Rest, .. }))
    }

    /// The slots before any `...`.
    fn fixed(&self) -> &[Slot] {
        &self.slots[..self.slots.len() - usize::from(self.is_variadic())]
    }

    fn takes(&self, count: usize) -> bool {
        count == self.fixed().len() || self.is_variadic() && count > self.fixed().len()
    }

    /// Whether a program may not define a function of the same name that takes `arguments`. A function that passes
    /// arguments on to another cannot be overloaded at all.
    pub fn clashes(&self, arguments: &[Argument<'_>], scope: &dyn Scope) -> bool {
        let forwards = self.slots.iter().any(|slot| matches!(slot.pattern, Pattern::Rest | Pattern::RestInTuple));
        !self.later && (forwards || self.fit(arguments, scope).is_ok_and(|fit| fit.cost == 0))
    }

    /// What each name in it, such as `reals`, stands for.
    pub fn legend(&self) -> Vec<String> {
        let explain = |slot: &Slot| match &slot.pattern {
            Pattern::Named(name, meaning) => Some(format!("`{name}` is {meaning}")),
            _ => None,
        };
        self.slots.iter().filter_map(explain).collect()
    }
}

impl Pattern {
    fn meaning(&self) -> &Self {
        if let Self::Named(_, meaning) = self { meaning } else { self }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mapping = if self.mapping == Mapping::None { "" } else { ", element by element" };
        write!(formatter, "({}) -> {}{mapping}", listed(&self.slots), self.result)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", if self.data { "data " } else { "" }, self.pattern)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exactly(ty) | Self::Alike(ty) => ty.fmt(formatter),
            Self::Either(options) => {
                let options: Vec<_> = options.iter().map(|option| option.meaning().to_string()).collect();
                formatter.write_str(&options.join(" | "))
            }
            Self::Named(name, _) => formatter.write_str(name),
            Self::Array(element) => write!(formatter, "array[] {element}"),
            Self::Arrays(element) => write!(formatter, "array[...] {element}"),
            Self::Generic { .. } => formatter.write_str("T"),
            Self::Function { signature, .. } => write!(formatter, "function{signature}"),
            Self::Rest => formatter.write_str("..."),
            Self::RestInTuple => formatter.write_str("tuple(...)"),
        }
    }
}
