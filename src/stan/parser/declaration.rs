//! The grammar of types and declarations.

use std::ops::RangeInclusive;

use super::Parser;
use crate::error::{Error, Result, Span};
use crate::stan::syntax::{Block, Constraint, Element, Expr, Name, Pair, SizedType, Stmt, StmtKind};
use crate::stan::tree::{Constraint as Implied, Type};
use crate::stan::{advice, limits};

/// A keyword's type, its constraint, and how many sizes it is declared with.
fn keyword_type(word: &str) -> Option<(Type, Implied, RangeInclusive<usize>)> {
    Some(match word {
        "simplex" => (Type::Vector, Implied::Simplex, 1..=1),
        "unit_vector" => (Type::Vector, Implied::UnitVector, 1..=1),
        "sum_to_zero_vector" => (Type::Vector, Implied::SumToZero, 1..=1),
        "ordered" => (Type::Vector, Implied::Ordered, 1..=1),
        "positive_ordered" => (Type::Vector, Implied::PositiveOrdered, 1..=1),
        "sum_to_zero_matrix" => (Type::Matrix, Implied::SumToZero, 2..=2),
        "row_stochastic_matrix" => (Type::Matrix, Implied::StochasticRow, 2..=2),
        "column_stochastic_matrix" => (Type::Matrix, Implied::StochasticColumn, 2..=2),
        "cholesky_factor_corr" => (Type::Matrix, Implied::CholeskyFactorCorr, 1..=1),
        "cholesky_factor_cov" => (Type::Matrix, Implied::CholeskyFactorCov, 1..=2),
        "corr_matrix" => (Type::Matrix, Implied::CorrMatrix, 1..=1),
        "cov_matrix" => (Type::Matrix, Implied::CovMatrix, 1..=1),
        _ => {
            let ty = Type::of_keyword(word)?;
            let rank = ty.rank();
            (ty, Implied::None, rank..=rank)
        }
    })
}

fn is_complex(word: &str) -> bool {
    matches!(word, "complex" | "complex_vector" | "complex_row_vector" | "complex_matrix")
}

pub(super) fn starts_type(word: &str) -> bool {
    matches!(word, "array" | "tuple") || is_complex(word) || keyword_type(word).is_some()
}

impl Parser<'_> {
    /// A declaration of data or of parameters.
    pub(super) fn input(&mut self, block: Block) -> Result<Stmt> {
        if self.text() == ";" {
            return self.statement(true);
        }
        let elsewhere = format!("move it to `transformed {}`", block.name());
        if !starts_type(self.text()) && !self.looks_like_declaration() {
            let note = format!("`{}` holds only declarations; if this is a statement, {elsewhere}", block.name());
            return Err(self.expected("a declaration").note(note));
        }
        let start = self.token().span;
        let kind = self.declaration(true)?;
        if let StmtKind::Declare { variables, .. } = &kind
            && let Some(value) = variables.iter().find_map(|(_, value)| value.as_ref())
        {
            let message = format!("a variable of `{}` cannot be given a value", block.name());
            return Err(Error::program(value.span, message).note(elsewhere));
        }
        Ok(Stmt { kind, span: self.since(start) })
    }

    /// Whether a declaration with an unknown type starts here.
    pub(super) fn looks_like_declaration(&self) -> bool {
        let is_name =
            |ahead| self.text_at(ahead).starts_with(char::is_alphabetic) && !super::is_reserved(self.text_at(ahead));
        is_name(0) && (is_name(1) || self.text_at(1) == "<" && matches!(self.text_at(2), "lower" | "upper"))
    }

    /// Only a `global` declaration, at the top level of a block other than `model`, may have constraints.
    pub(super) fn declaration(&mut self, global: bool) -> Result<StmtKind> {
        let start = self.token().span;
        let ty = self.sized_type(global)?;
        let written = self.since(start);
        let variables = self.variables(written)?;
        self.expect(";")?;
        Ok(StmtKind::Declare { ty, variables })
    }

    fn variables(&mut self, ty: Span) -> Result<Vec<(Name, Option<Expr>)>> {
        let mut variables = Vec::new();
        while variables.is_empty() || self.eat(",") {
            let name = self.name("the variable's name")?;
            if self.text() == "[" {
                return Err(self.old_array(ty, &name)?);
            }
            self.refuse_arrow()?;
            variables.push((name, if self.eat("=") { Some(self.expression()?) } else { None }));
        }
        Ok(variables)
    }

    /// The error for `real y[N]`.
    fn old_array(&mut self, ty: Span, name: &Name) -> Result<Error> {
        let start = self.token().span;
        self.sizes()?;
        let sizes = self.since(start);
        let modern = format!("array{} {} {}", self.sources.text(sizes), self.sources.text(ty), name.text);
        Ok(Error::program(sizes, "an array's sizes come before its type in today's Stan")
            .note(format!("write `{modern}`")))
    }

    fn sizes(&mut self) -> Result<Vec<Expr>> {
        let start = self.token().span;
        if !self.eat("[") {
            return Err(self.expected("sizes in `[` and `]`"));
        }
        let sizes = self.items("]", Self::expression)?;
        self.limit_dimensions(start, sizes.len())?;
        Ok(sizes)
    }

    fn limit_dimensions(&self, start: Span, count: usize) -> Result<()> {
        if count > limits::DIMENSIONS {
            return Err(limits::exceeded(self.since(start), limits::DIMENSIONS, "dimensions of an array"));
        }
        Ok(())
    }

    fn sized_type(&mut self, global: bool) -> Result<SizedType> {
        let dimensions = if self.eat("array") { self.sizes()? } else { Vec::new() };
        let element = if self.eat("tuple") {
            Element::Tuple(self.tuple_type(|parser| parser.sized_type(global))?)
        } else {
            self.sized_numbers(global)?
        };
        Ok(SizedType { dimensions, element })
    }

    fn tuple_type<T>(&mut self, member: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.nested(|parser| {
            parser.expect("(")?;
            let first = member(parser)?;
            parser.members(first, member)
        })
    }

    fn type_keyword(&mut self, what: &str) -> Result<(Type, Implied, RangeInclusive<usize>)> {
        let word = self.text();
        let Some(found) = keyword_type(word) else {
            return Err(match word {
                _ if is_complex(word) => advice::complex(self.token().span),
                "array" => self.expected(what).note("write all of an array's dimensions in one `array[..., ...]`"),
                "double" | "float" => self.expected(what).note("did you mean `real`?"),
                "integer" | "bool" => self.expected(what).note("did you mean `int`?"),
                "" => self.expected(what),
                _ => self.expected(what).suggest(word, ["int", "real", "vector", "row_vector", "matrix"]),
            });
        };
        self.position += 1;
        Ok(found)
    }

    fn sized_numbers(&mut self, global: bool) -> Result<Element> {
        let (start, word) = (self.token().span, self.text());
        let (ty, implied, counts) = self.type_keyword("a type")?;
        let constraint = match implied {
            Implied::None if self.eat("<") => self.angled_constraint(&ty)?,
            implied => Constraint::Implied(implied),
        };
        if !global && !matches!(constraint, Constraint::Implied(Implied::None)) {
            return Err(Error::program(self.since(start), "a local variable cannot be constrained")
                .note(format!("declare it as a plain `{ty}`")));
        }
        if ty.is_scalar() && self.text() == "[" {
            return Err(self.expected("the variable's name").note(format!("an array is declared as `array[N] {ty}`")));
        }
        let sizes = if ty.is_scalar() { Vec::new() } else { self.sizes()? };
        if !counts.contains(&sizes.len()) {
            let wanted = if *counts.end() == 1 { "one size" } else { "two sizes, its rows and its columns" };
            return Err(Error::program(self.since(start), format!("a `{word}` is declared with {wanted}")));
        }
        if self.text() == "<" && matches!(constraint, Constraint::Implied(Implied::None)) {
            let note = format!("bounds come before sizes, as in `{word}<lower=0>[...]`");
            return Err(self.expected("the variable's name").note(note));
        }
        Ok(Element::Numbers { ty, sizes, constraint })
    }

    /// What follows `<`.
    fn angled_constraint(&mut self, ty: &Type) -> Result<Constraint> {
        match self.text() {
            "lower" | "upper" => self.named_pair(["lower", "upper"]).map(Constraint::Bounds),
            _ if *ty == Type::Int => Err(self.expected("`lower` or `upper`")),
            "offset" | "multiplier" => self.named_pair(["offset", "multiplier"]).map(Constraint::Affine),
            _ => Err(self.expected("`lower`, `upper`, `offset` or `multiplier`")),
        }
    }

    /// One or both of `names`, each with a value, in either order, and then `>`.
    fn named_pair(&mut self, names: [&str; 2]) -> Result<Pair> {
        let first = usize::from(self.text() == names[1]);
        let mut pair = Pair::default();
        for slot in [first, 1 - first] {
            self.expect(names[slot])?;
            self.expect("=")?;
            pair[slot] = Some(self.arithmetic()?);
            if slot != first || !self.eat(",") {
                break;
            }
        }
        self.expect(">")?;
        Ok(pair)
    }

    /// The type of a function's argument or result.
    pub(super) fn unsized_type(&mut self, what: &str) -> Result<Type> {
        let dimensions = if self.eat("array") { self.unsized_dimensions()? } else { 0 };
        if self.eat("tuple") {
            return Ok(Type::Tuple(self.tuple_type(|parser| parser.unsized_type("a type"))?).in_arrays(dimensions));
        }
        let start = self.token().span;
        let (ty, implied, _) = self.type_keyword(what)?;
        if !matches!(implied, Implied::None) || self.text() == "<" {
            return Err(Error::program(start, "a function's arguments and result cannot be constrained")
                .note(format!("write a plain `{ty}`")));
        }
        if self.text() == "[" {
            let modern = ty.in_arrays(self.unsized_dimensions()?);
            return Err(Error::program(self.since(start), "an array's brackets come before its type in today's Stan")
                .note(format!("write `{modern}`")));
        }
        Ok(ty.in_arrays(dimensions))
    }

    fn unsized_dimensions(&mut self) -> Result<usize> {
        let start = self.token().span;
        self.expect("[")?;
        let mut count = 1;
        while self.eat(",") {
            count += 1;
        }
        self.expect("]").map_err(|error| error.note("a function's arguments and result are declared without sizes"))?;
        self.limit_dimensions(start, count)?;
        Ok(count)
    }
}
