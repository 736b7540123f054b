//! Priors that are given beside a program, such as `coef ~ normal(0, s)`.

use super::lexer::{self, Kind, Token};
use super::parser::Parser;
use super::syntax::{self, Name};
use super::{Sources, checker, parse, tree};
use crate::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub struct Priors {
    pub statements: Vec<syntax::Stmt>,
    /// The names in them that are given a value, whether or not the program declares them.
    pub inputs: Vec<Name>,
}

/// Checks a valid program again, with some priors in the scope of its model block. Those of the `inputs` that the
/// priors use and the program lacks become reals at the end of its data block.
pub fn check_with_priors(
    sources: &mut Sources,
    texts: &[String],
    inputs: &[String],
) -> Result<(tree::Program, Vec<tree::Stmt>)> {
    let (program, mut priors) = (parse(sources)?, Priors::default());
    for text in texts {
        let (statement, tokens) = parse_prior(sources, text)?;
        let name = |token: &Token| Name { text: sources.text(token.span).to_owned(), span: token.span };
        let names = tokens.iter().filter(|token| token.kind == Kind::Word).map(name);
        priors.inputs.extend(names.filter(|name| inputs.contains(&name.text)));
        priors.statements.push(statement);
    }
    checker::program(&program, &priors).map_err(|error| {
        let is_of_matrix = error.notes.first().is_some_and(|types| types.starts_with("given (matrix"));
        misused(if is_of_matrix {
            error.note("for a prior on each element, write `to_vector(NAME) ~ ...`")
        } else {
            error
        })
    })
}

/// What stands before a prior's `~`, without spaces.
pub fn left_of_prior(sources: &mut Sources, text: &str) -> Result<String> {
    let (_, tokens) = parse_prior(sources, text)?;
    Ok(tokens.iter().map(|token| sources.text(token.span)).take_while(|&word| word != "~").collect())
}

fn parse_prior(sources: &mut Sources, text: &str) -> Result<(syntax::Stmt, Vec<Token>)> {
    let span = sources.add_prior(text);
    let parsed = lexer::tokens(sources.text(span), span).and_then(|it| Ok((Parser::new(sources, &it).prior()?, it)));
    parsed.map_err(|error| misused(error).note("write a prior as Stan does, such as 'beta ~ normal(0, 2)'"))
}

fn misused(error: Error) -> Error {
    Error { kind: ErrorKind::Usage, ..error }
}
