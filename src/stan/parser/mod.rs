//! Tokens to the syntax tree, by recursive descent. This file has the cursor, the blocks and the functions.

mod declaration;
mod expression;
mod statement;

use super::lexer::{Kind, Token};
use super::syntax::{Block, Expr, Function, Name, Parameter, Program, join};
use super::tree::Type;
use super::types::listed;
use super::{Sources, limits};
use crate::error::{Error, Result, Span};

pub struct Parser<'a> {
    sources: &'a Sources,
    /// The last one is [`Kind::End`].
    tokens: &'a [Token],
    position: usize,
    nesting: usize,
}

fn is_reserved(word: &str) -> bool {
    declaration::starts_type(word)
        || matches!(word, "functions" | "data" | "transformed" | "parameters" | "model" | "generated" | "quantities")
        || matches!(word, "return" | "if" | "else" | "while" | "for" | "in" | "break" | "continue" | "void")
        || matches!(word, "print" | "reject" | "fatal_error" | "profile" | "target" | "jacobian")
        || matches!(word, "lower" | "upper" | "offset" | "multiplier")
        || matches!(word, "repeat" | "until" | "then" | "true" | "false" | "typedef" | "struct" | "var")
        || matches!(word, "export" | "extern" | "static" | "auto")
}

impl<'a> Parser<'a> {
    pub fn new(sources: &'a Sources, tokens: &'a [Token]) -> Self {
        Self { sources, tokens, position: 0, nesting: 0 }
    }

    pub fn program(&mut self) -> Result<Program> {
        let mut program = Program::default();
        let mut previous = None;
        while self.token().kind != Kind::End {
            let start = self.token().span;
            let block = self.block_name()?;
            if let Some(previous) = previous.filter(|&previous| previous >= block) {
                return Err(misplaced_block(self.since(start), block, previous));
            }
            previous = Some(block);
            match block {
                Block::Functions => program.functions = self.braced(Self::function)?,
                Block::Data | Block::Parameters => {
                    program.blocks.push((block, self.braced(|parser| parser.input(block))?))
                }
                _ => program.blocks.push((block, self.braced(|parser| parser.statement(block != Block::Model))?)),
            }
        }
        Ok(program)
    }

    /// Function definitions with no block around them.
    pub fn bare_functions(&mut self) -> Result<Program> {
        let mut program = Program::default();
        while self.token().kind != Kind::End {
            program.functions.push(self.function()?);
        }
        Ok(program)
    }

    /// An expression with nothing after it.
    pub fn lone_expression(&mut self) -> Result<Expr> {
        let expression = self.expression()?;
        if self.token().kind == Kind::End { Ok(expression) } else { Err(self.expected("the end of the expression")) }
    }

    fn block_here(&self) -> Option<Block> {
        let is_here = |block: &Block| block.name().split(' ').enumerate().all(|(i, word)| self.text_at(i) == word);
        Block::ALL.into_iter().find(is_here)
    }

    fn block_name(&mut self) -> Result<Block> {
        if let Some(block) = self.block_here() {
            self.position += block.name().split(' ').count();
            return Ok(block);
        }
        let error = self.expected("a block").note(order_of_blocks());
        Err(match (self.token().kind, self.token_at(1).kind) {
            (Kind::Word, Kind::Word) => {
                error.suggest(&format!("{} {}", self.text(), self.text_at(1)), Block::ALL.map(Block::name))
            }
            (Kind::Word, _) => error.suggest(self.text(), Block::ALL.map(Block::name)),
            _ => error,
        })
    }

    fn function(&mut self) -> Result<Function> {
        let returns = if self.eat("void") { Type::Void } else { self.unsized_type("a function's result type")? };
        let name = self.name("the function's name")?;
        self.expect("(")?;
        let parameters = self.list(")", |parser| {
            let data = parser.eat("data");
            let ty = parser.unsized_type("an argument's type")?;
            Ok(Parameter { data, ty, name: parser.name("the argument's name")? })
        })?;
        let body = if self.eat(";") { None } else { Some(self.braced(|parser| parser.statement(false))?) };
        Ok(Function { name, returns, parameters, body })
    }

    fn token_at(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn token(&self) -> Token {
        self.token_at(0)
    }

    fn text_at(&self, ahead: usize) -> &'a str {
        self.sources.text(self.token_at(ahead).span)
    }

    fn text(&self) -> &'a str {
        self.text_at(0)
    }

    fn last_span(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        join(start, self.last_span())
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        let error = self.expected(&format!("`{text}`"));
        // A semicolon is missed at the end of its statement, often a line before the next token.
        Err(if text == ";" { error.at(self.just_after()) } else { error })
    }

    fn just_after(&self) -> Span {
        let last = self.last_span();
        Span { start: last.end, ..last }
    }

    fn expected(&self, what: &str) -> Error {
        match self.token().kind {
            Kind::End => Error::program(self.just_after(), format!("expected {what}, but the program ends")),
            Kind::Text => Error::program(self.token().span, format!("expected {what}, but found a string")),
            _ => Error::program(self.token().span, format!("expected {what}, but found `{}`", self.text())),
        }
    }

    fn name(&mut self, what: &str) -> Result<Name> {
        let (Token { kind, span }, text) = (self.token(), self.text());
        if kind != Kind::Word {
            return Err(self.expected(what));
        }
        if is_reserved(text) {
            return Err(self.expected(what).note(format!("`{text}` is a reserved word, and cannot be a name")));
        }
        self.position += 1;
        Ok(Name { text: text.to_owned(), span })
    }

    /// Items with commas between them, perhaps none, and then `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat(close) { Ok(Vec::new()) } else { self.items(close, &mut item) }
    }

    /// One or more items with commas between them, and then `close`.
    fn items<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if self.eat(close) {
                return Ok(items);
            }
            if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
    }

    /// What follows the `(` of a tuple or of its type, which needs a comma even if it has one member.
    fn members<T>(&mut self, first: T, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect(",")?;
        Ok(std::iter::once(first).chain(self.list(")", item)?).collect())
    }

    fn braced<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let open = self.token().span;
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            if self.token().kind == Kind::End || self.block_here().is_some() && self.opens_block() {
                return Err(Error::program(open, "this `{` is never closed"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn opens_block(&self) -> bool {
        self.text_at(1) == "{" || self.text_at(2) == "{"
    }

    /// Every cycle of the grammar passes through here, which bounds the stack.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == limits::NESTING {
            return Err(limits::exceeded(self.token().span, limits::NESTING, "levels of nesting"));
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }
}

fn order_of_blocks() -> String {
    format!("the blocks are, in order: {}", listed(Block::ALL.map(Block::name)))
}

fn misplaced_block(span: Span, block: Block, previous: Block) -> Error {
    if block == previous {
        return Error::program(span, format!("there is already a `{}` block", block.name()));
    }
    Error::program(span, format!("`{}` must come before `{}`", block.name(), previous.name())).note(order_of_blocks())
}
