//! The grammar of expressions, by precedence climbing.

use super::Parser;
use crate::error::{Error, Result, Span};
use crate::stan::lexer::Kind;
use crate::stan::syntax::{Call, Expr, ExprKind, Index, Name, Operator, Step, join};

/// From the loosest binding to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Conditional,
    Or,
    And,
    Equality,
    Comparison,
    Sum,
    Product,
    LeftDivision,
    Prefix,
    Power,
}

/// Each infix operator, its function, its level, and the level of its right operand.
const INFIX: &[(&str, &str, Level, Level)] = &[
    ("+", "add", Level::Sum, Level::Product),
    ("-", "subtract", Level::Sum, Level::Product),
    ("*", "multiply", Level::Product, Level::LeftDivision),
    ("/", "divide", Level::Product, Level::LeftDivision),
    ("%", "modulus", Level::Product, Level::LeftDivision),
    (".*", "elt_multiply", Level::Product, Level::LeftDivision),
    ("./", "elt_divide", Level::Product, Level::LeftDivision),
    ("%/%", "int_divide", Level::LeftDivision, Level::Prefix),
    ("\\", "mdivide_left", Level::LeftDivision, Level::Prefix),
    ("^", "pow", Level::Power, Level::Power),
    (".^", "pow", Level::Power, Level::Power),
    ("<", "logical_lt", Level::Comparison, Level::Sum),
    ("<=", "logical_lte", Level::Comparison, Level::Sum),
    (">", "logical_gt", Level::Comparison, Level::Sum),
    (">=", "logical_gte", Level::Comparison, Level::Sum),
    ("==", "logical_eq", Level::Equality, Level::Comparison),
    ("!=", "logical_neq", Level::Equality, Level::Comparison),
    ("&&", "logical_and", Level::And, Level::Equality),
    ("||", "logical_or", Level::Or, Level::And),
];

const PREFIX: &[(&str, &str)] = &[("-", "minus"), ("+", "plus"), ("!", "logical_negation")];

/// The operator that `symbol` is between two operands, its level, and the level of its right operand.
fn infix(symbol: &str) -> Option<(Operator, Level, Level)> {
    let &(symbol, function, level, right) = INFIX.iter().find(|entry| entry.0 == symbol)?;
    Some((Operator { symbol, function }, level, right))
}

/// The operator inside `+=` and its kin.
pub(super) fn compound(symbol: &str) -> Option<Operator> {
    let (operator, level, _) = infix(symbol.strip_suffix('=')?)?;
    (level >= Level::Sum).then_some(operator)
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.binding(Level::Conditional)
    }

    /// An expression with no comparison outside brackets, which a constraint's `>` can therefore end.
    pub(super) fn arithmetic(&mut self) -> Result<Expr> {
        self.binding(Level::Sum)
    }

    /// An expression whose operators bind at least as tightly as `level`.
    fn binding(&mut self, level: Level) -> Result<Expr> {
        self.nested(|parser| {
            let chain = parser.chain(level)?;
            if level == Level::Conditional && parser.eat("?") { parser.conditional(chain) } else { Ok(chain) }
        })
    }

    fn conditional(&mut self, condition: Expr) -> Result<Expr> {
        let then = self.expression()?;
        self.expect(":")?;
        let otherwise = self.expression()?;
        Ok(Expr {
            span: self.since(condition.span),
            kind: ExprKind::Conditional(Box::new([condition, then, otherwise])),
        })
    }

    fn chain(&mut self, level: Level) -> Result<Expr> {
        let start = self.token().span;
        let first = Expr { kind: self.operand()?, span: self.since(start) };
        let mut steps = Vec::new();
        while let Some(step) = self.step(level)? {
            steps.push((step, self.since(start)));
        }
        Ok(if steps.is_empty() {
            first
        } else {
            Expr { kind: ExprKind::Chain(Box::new(first), steps), span: self.since(start) }
        })
    }

    fn step(&mut self, level: Level) -> Result<Option<Step>> {
        if self.eat("[") {
            return Ok(Some(Step::Index(self.items("]", Self::index)?)));
        }
        if self.eat("'") {
            return Ok(Some(Step::Postfix(Operator { symbol: "'", function: "transpose" })));
        }
        if let Some(member) = self.text().strip_prefix('.').and_then(|digits| digits.parse().ok()) {
            self.position += 1;
            return Ok(Some(Step::Member(member)));
        }
        let Some((operator, _, right)) = infix(self.text()).filter(|&(_, own, _)| own >= level) else {
            return Ok(None);
        };
        self.position += 1;
        Ok(Some(Step::Infix(operator, self.binding(right)?)))
    }

    /// An expression, unless a comma, a colon or a closing bracket shows that it is left out.
    pub(super) fn optional_expression(&mut self) -> Result<Option<Expr>> {
        if matches!(self.text(), "," | ":" | "]") { Ok(None) } else { self.expression().map(Some) }
    }

    fn index(&mut self) -> Result<Index> {
        Ok(match (self.optional_expression()?, self.eat(":")) {
            (Some(value), false) => Index::Value(value),
            (from, _) => Index::Range(Box::new([from, self.optional_expression()?])),
        })
    }

    fn operand(&mut self) -> Result<ExprKind> {
        if let Some(&(symbol, function)) = PREFIX.iter().find(|(symbol, _)| self.eat(symbol)) {
            return Ok(ExprKind::Prefix(Operator { symbol, function }, Box::new(self.binding(Level::Prefix)?)));
        }
        match self.token().kind {
            Kind::Int | Kind::Real => self.number(),
            Kind::Word => self.named(),
            _ if self.eat("(") => self.parenthesised(),
            _ if self.eat("{") => self.items("}", Self::expression).map(ExprKind::Array),
            _ if self.eat("[") => self.list("]", Self::expression).map(ExprKind::Row),
            _ => Err(self.expected("an expression")),
        }
    }

    fn number(&mut self) -> Result<ExprKind> {
        let (token, digits) = (self.token(), self.text().replace('_', ""));
        self.position += 1;
        let number = match token.kind {
            Kind::Int => digits.parse().ok().map(ExprKind::Int),
            _ => digits.parse().ok().map(ExprKind::Real),
        };
        number.ok_or_else(|| {
            Error::program(token.span, format!("an int is at most {}", i32::MAX)).note("add `.0` to make it a real")
        })
    }

    fn parenthesised(&mut self) -> Result<ExprKind> {
        let first = self.expression()?;
        if self.text() == "," {
            return self.members(first, Self::expression).map(ExprKind::Tuple);
        }
        self.expect(")")?;
        Ok(first.kind)
    }

    fn named(&mut self) -> Result<ExprKind> {
        if self.eat("target") {
            let called = self.expect("(").and_then(|()| self.expect(")"));
            called.map_err(|error| error.note("`target()` reads the log density, and `target += ...` adds to it"))?;
            return Ok(ExprKind::Target);
        }
        let name = self.name("an expression")?;
        if self.eat("(") { self.call(name).map(ExprKind::Call) } else { Ok(ExprKind::Variable(name.text)) }
    }

    /// What follows the `(` of a call.
    fn call(&mut self, name: Name) -> Result<Call> {
        let mut call = Call { name, arguments: Vec::new(), conditioned: false };
        if self.eat(")") {
            return Ok(call);
        }
        call.arguments.push(self.expression()?);
        call.conditioned = self.eat("|");
        if call.conditioned {
            call.arguments.extend(self.list(")", Self::expression)?);
        } else if self.eat(",") {
            call.arguments.extend(self.items(")", Self::expression)?);
        } else if !self.eat(")") {
            return Err(self.expected("`,` or `)`"));
        }
        Ok(call)
    }

    /// The span of a `<-` that starts `ahead` of here. The lexer reads it as two symbols, as in `x<-1`.
    pub(super) fn arrow_at(&self, ahead: usize) -> Option<Span> {
        let span = join(self.token_at(ahead).span, self.token_at(ahead + 1).span);
        (self.sources.text(span) == "<-").then_some(span)
    }

    pub(super) fn refuse_arrow(&self) -> Result<()> {
        self.arrow_at(0).map_or(Ok(()), |span| Err(old_assignment(span)))
    }
}

pub(super) fn old_assignment(span: Span) -> Error {
    Error::program(span, "`<-` has been removed from Stan").note("write `=`")
}
