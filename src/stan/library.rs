//! Stan's own functions, written in Stan: indexed by name at the start, and parsed and checked at first use.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::lexer::{self, Kind, Lexer};
use super::parser::Parser;
use super::signatures::Signature;
use super::{Sources, checker, syntax, tree};
use crate::error::{Error, FileId, Result, Span};

/// Files of bare function definitions, and of prototypes for what the compiler provides.
///
/// A function here may have the name of one of Stan's. Every call is of a [`tree::Callee::Builtin`], and is typed by
/// Stan's signature if that fits, or else by the declarations here. With those, containers of one dimension stand for
/// one another, and a function of scalars maps over containers.
pub struct Library {
    sources: Sources,
    /// A fault in the text that the index met is reported by every look-up.
    index: Result<FxHashMap<&'static str, Overloads>>,
}

#[derive(Default)]
struct Overloads {
    texts: Vec<Span>,
    parsed: OnceLock<Result<Parsed>>,
    checked: OnceLock<Result<Vec<tree::Function>>>,
}

struct Parsed {
    functions: Vec<syntax::Function>,
    signatures: Vec<Signature>,
}

impl Library {
    /// Takes each file's name and text.
    pub fn new(files: &'static [(&'static str, &'static str)]) -> Self {
        let mut index = FxHashMap::default();
        let indexed = (0..).zip(files).try_for_each(|(file, (_, text))| index_file(file, text, &mut index));
        Self { sources: Sources::embedded(files), index: indexed.map(|()| index) }
    }

    /// All overloads of a function, in the order of the text; none if there is no such function.
    pub fn definitions(&self, name: &str) -> Result<&[tree::Function]> {
        let Some(overloads) = self.overloads(name)? else { return Ok(&[]) };
        let check = || checker::library_functions(self, &self.parsed(overloads)?.functions);
        overloads.checked.get_or_init(check).as_deref().map_err(Error::clone)
    }

    /// The names of the functions, in order.
    pub fn names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.index.iter().flat_map(|index| index.keys().copied()).collect();
        names.sort_unstable();
        names
    }

    /// What the spans of the library's trees and errors point into.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub(super) fn signatures(&self, name: &str) -> Result<&[Signature]> {
        self.overloads(name)?.map_or(Ok(&[]), |overloads| Ok(&self.parsed(overloads)?.signatures))
    }

    fn overloads(&self, name: &str) -> Result<Option<&Overloads>> {
        Ok(self.index.as_ref().map_err(Error::clone)?.get(name))
    }

    fn parsed<'a>(&self, overloads: &'a Overloads) -> Result<&'a Parsed> {
        let parse = || {
            let mut functions = Vec::new();
            for &span in &overloads.texts {
                let tokens = lexer::tokens(self.sources.file_text(span.file), span)?;
                functions.extend(Parser::new(&self.sources, &tokens).bare_functions()?.functions);
            }
            Ok(Parsed { signatures: functions.iter().flat_map(Signature::in_library).collect(), functions })
        };
        overloads.parsed.get_or_init(parse).as_ref().map_err(Error::clone)
    }
}

/// Finds where each function of a file starts and ends, from its braces alone.
fn index_file(file: FileId, text: &'static str, index: &mut FxHashMap<&'static str, Overloads>) -> Result<()> {
    let mut lexer = Lexer::new(text, file);
    let (mut start, mut depth, mut name, mut previous) = (0, 0, None, "");
    loop {
        let token = lexer.token()?;
        let word = &text[token.span.start as usize..token.span.end as usize];
        match word {
            "(" if name.is_none() && previous != "tuple" => name = Some(previous),
            "{" => depth += 1,
            "}" => depth -= 1,
            _ => {}
        }
        let ends = if token.kind == Kind::End { name.is_some() } else { depth <= 0 && matches!(word, "}" | ";") };
        if ends {
            let name = name.take().ok_or_else(|| Error::program(token.span, "expected a function"))?;
            index.entry(name).or_default().texts.push(Span { start, ..token.span });
            start = token.span.end;
        }
        if token.kind == Kind::End {
            return Ok(());
        }
        previous = word;
    }
}
