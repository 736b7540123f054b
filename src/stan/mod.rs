//! Stan text to a typed tree, with spans and errors.
//!
//! ```text
//! Sources -> lexer, include -> tokens -> parser -> syntax -> checker (+ signatures) -> tree
//! ```
//!
//! The [`Library`] takes the same path, one function at a time.

mod advice;
mod checker;
mod include;
mod lexer;
mod library;
pub mod limits;
pub mod mentions;
mod parser;
mod priors;
mod signatures;
mod sources;
mod syntax;
pub mod tree;
mod types;
pub mod walk;

pub use library::Library;
pub use priors::{check_with_priors, left_of_prior};
pub use signatures::{builtin_names, is_builtin};
pub use sources::{Include, Location, Sources};

use crate::error::Result;

/// Parses and type-checks a program. The files that it includes are added to `sources`.
///
/// ```
/// use manychain::stan::{Sources, check};
///
/// let mut sources = Sources::new("coin.stan", "parameters { real p; } model { q ~ beta(2, 2); }");
/// let error = check(&mut sources).unwrap_err();
/// assert!(sources.render(&error, false).contains("coin.stan:1:32"));
/// ```
pub fn check(sources: &mut Sources) -> Result<tree::Program> {
    checker::program(&parse(sources)?, &priors::Priors::default()).map(|(program, _)| program)
}

fn parse(sources: &mut Sources) -> Result<syntax::Program> {
    let tokens = include::tokens(sources)?;
    let mut parser = parser::Parser::new(sources, &tokens);
    if sources.holds_only_functions() { parser.bare_functions() } else { parser.program() }
}

/// An expression, and the program at whose end it stands.
pub struct Expression {
    pub program: tree::Program,
    pub value: tree::Expr,
    /// Those that it reads.
    pub variables: Vec<tree::VariableId>,
}

/// Parses and type-checks an expression as if it ended a program's generated quantities. It is added to `sources`.
pub fn check_expression(sources: &mut Sources, text: &str) -> Result<Expression> {
    let program = parse(sources)?;
    let span = sources.append("expression", text);
    let value = parser::Parser::new(sources, &lexer::tokens(sources.text(span), span)?).lone_expression()?;
    checker::expression_after(&program, &value)
}
