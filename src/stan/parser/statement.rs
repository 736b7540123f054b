//! The grammar of statements.

use super::Parser;
use super::declaration::starts_type;
use super::expression::{compound, old_assignment};
use crate::error::{Error, Result};
use crate::stan::lexer::Kind;
use crate::stan::syntax::{Call, Expr, ExprKind, Pair, Printable, Stmt, StmtKind};

impl Parser<'_> {
    /// A statement or a declaration, which is `global` at the top level of a block other than `model`.
    pub(super) fn statement(&mut self, global: bool) -> Result<Stmt> {
        let start = self.token().span;
        let kind = self.nested(|parser| match parser.text() {
            "{" if !parser.opens_array() => parser.block(),
            "if" => parser.branches(),
            "while" => parser.while_loop(),
            "for" => parser.for_loop(),
            "profile" => parser.profile(),
            word if starts_type(word) || parser.looks_like_declaration() => parser.declaration(global),
            _ => parser.simple_statement(),
        })?;
        Ok(Stmt { kind, span: self.since(start) })
    }

    /// A `~` statement that is all of the text. Its semicolon may be left out.
    pub fn prior(&mut self) -> Result<Stmt> {
        let (start, variate) = (self.token().span, self.expression()?);
        self.expect("~")?;
        let stmt = Stmt { kind: self.tilde(variate)?, span: self.since(start) };
        self.eat(";");
        if self.token().kind == Kind::End { Ok(stmt) } else { Err(self.expected("the end of the prior")) }
    }

    fn body(&mut self) -> Result<Box<Stmt>> {
        self.statement(false).map(Box::new)
    }

    fn block(&mut self) -> Result<StmtKind> {
        self.braced(|parser| parser.statement(false)).map(StmtKind::Block)
    }

    /// Whether this `{` starts an array, as in `{a, b} ~ normal(0, 1)`, and not a block.
    fn opens_array(&self) -> bool {
        let mut depth = 0;
        for ahead in 0.. {
            match self.text_at(ahead) {
                ";" | "" => break,
                "{" if self.text_at(ahead + 1) == "}" => break,
                "{" => depth += 1,
                "}" if depth == 1 => return matches!(self.text_at(ahead + 1), "~" | "["),
                "}" => depth -= 1,
                _ => {}
            }
        }
        false
    }

    /// Takes the keyword that stands here, and the `(` after it.
    fn open_keyword(&mut self) -> Result<()> {
        self.position += 1;
        self.expect("(")
    }

    fn condition(&mut self) -> Result<Expr> {
        self.open_keyword()?;
        let condition = self.expression()?;
        if self.text() == "=" {
            return Err(self.expected("`)`").note("`==` tests for equality"));
        }
        self.expect(")")?;
        Ok(condition)
    }

    fn branches(&mut self) -> Result<StmtKind> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition()?, self.statement(false)?));
            if !self.eat("else") {
                return Ok(StmtKind::If { branches, otherwise: None });
            }
            if self.text() != "if" {
                return Ok(StmtKind::If { branches, otherwise: Some(self.body()?) });
            }
        }
    }

    fn while_loop(&mut self) -> Result<StmtKind> {
        Ok(StmtKind::While { condition: Box::new(self.condition()?), body: self.body()? })
    }

    fn for_loop(&mut self) -> Result<StmtKind> {
        self.open_keyword()?;
        let variable = self.name("the loop variable's name")?;
        self.expect("in").map_err(|error| error.note("a loop is written `for (n in 1:N)` or `for (x in xs)`"))?;
        let from = Box::new(self.expression()?);
        let to = if self.eat(":") { Some(Box::new(self.expression()?)) } else { None };
        self.expect(")")?;
        Ok(StmtKind::For { variable, from, to, body: self.body()? })
    }

    fn profile(&mut self) -> Result<StmtKind> {
        self.open_keyword()?;
        self.string().ok_or_else(|| self.expected("the profile's name, in quotes"))?;
        self.expect(")")?;
        self.block()
    }

    fn string(&mut self) -> Option<String> {
        let text = (self.token().kind == Kind::Text).then(|| self.text().trim_matches('"').to_owned())?;
        self.position += 1;
        Some(text)
    }

    /// A statement that holds no other, and so ends with a semicolon.
    fn simple_statement(&mut self) -> Result<StmtKind> {
        let kind = match self.text() {
            ";" => StmtKind::Block(Vec::new()),
            "print" => StmtKind::Print(self.printables()?),
            "reject" => StmtKind::Reject(self.printables()?),
            "fatal_error" => StmtKind::FatalError(self.printables()?),
            "target" if self.text_at(1) != "(" => StmtKind::Target(self.increment()?),
            "jacobian" => StmtKind::Jacobian(self.increment()?),
            "else" => return Err(Error::program(self.token().span, "this `else` follows no `if`")),
            _ if self.eat("break") => StmtKind::Break,
            _ if self.eat("continue") => StmtKind::Continue,
            _ if self.eat("return") => {
                StmtKind::Return(if self.text() == ";" { None } else { Some(Box::new(self.expression()?)) })
            }
            _ => self.expression_statement()?,
        };
        self.expect(";")?;
        Ok(kind)
    }

    fn printables(&mut self) -> Result<Vec<Printable>> {
        self.open_keyword()?;
        self.items(")", |parser| match parser.string() {
            Some(text) => Ok(Printable::Text(text)),
            None => parser.expression().map(Printable::Value),
        })
    }

    fn increment(&mut self) -> Result<Box<Expr>> {
        self.position += 1;
        self.expect("+=")?;
        self.expression().map(Box::new)
    }

    fn expression_statement(&mut self) -> Result<StmtKind> {
        let start = self.position;
        let left = self.expression()?;
        if self.eat("~") {
            return self.tilde(left);
        }
        let operator = compound(self.text());
        if operator.is_some() || self.text() == "=" {
            self.position += 1;
            return Ok(StmtKind::Assign { target: Box::new(left), operator, value: Box::new(self.expression()?) });
        }
        if let ExprKind::Call(call) = left.kind {
            return Ok(StmtKind::Call(call));
        }
        let error = match self.text() {
            ";" => Error::program(left.span, "this expression is not a statement: its value is never used"),
            _ => self.expected("`=`, `+=` or `~`"),
        };
        let length = self.position - start;
        self.position = start;
        Err((0..length).find_map(|ahead| self.arrow_at(ahead)).map_or(error, old_assignment))
    }

    fn tilde(&mut self, variate: Expr) -> Result<StmtKind> {
        let name = self.name("a distribution")?;
        self.expect("(")?;
        let arguments = std::iter::once(variate).chain(self.list(")", Self::expression)?).collect();
        let mut truncation = Pair::default();
        if self.text_at(1) == "[" && self.eat("T") {
            self.position += 1;
            for (bound, after) in truncation.iter_mut().zip([",", "]"]) {
                *bound = self.optional_expression()?;
                self.expect(after)
                    .map_err(|error| error.note("truncation is written `T[a, b]`, `T[a, ]` or `T[ , b]`"))?;
            }
        }
        Ok(StmtKind::Tilde { distribution: Call { name, arguments, conditioned: true }, truncation })
    }
}
