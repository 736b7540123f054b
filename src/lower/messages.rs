//! Checks, and the text of their failures and of `print`.

use super::lowerer::Lowerer;
use super::value::{Val, plus};
use crate::error::{Error, Result, Span};
use crate::ir::{Binary, Site, SiteId, Value};
use crate::stan::tree::{Printable, Type};

/// The most elements of a container that a failure's message spells out.
const SPELLED_ELEMENTS: i32 = 16;

/// What a failure is blamed on.
#[derive(Clone)]
pub struct Origin {
    /// The innermost statement or call that the user wrote.
    pub span: Span,
    /// What precedes a message: the built-in that the user called, then the variable that is being checked.
    pub prefix: Message,
    pub in_library: bool,
    pub names_subject: bool,
}

impl Origin {
    pub fn at(span: Span) -> Self {
        Self { span, prefix: Message::new(""), in_library: false, names_subject: false }
    }
}

/// Text with gaps for values.
#[derive(Clone)]
pub struct Message {
    text: Vec<String>,
    values: Vec<Value>,
}

impl Message {
    pub fn new(text: &str) -> Self {
        Self { text: vec![text.to_owned()], values: Vec::new() }
    }

    pub fn text(mut self, text: &str) -> Self {
        self.text[self.values.len()].push_str(text);
        self
    }

    pub fn value(mut self, value: Value) -> Self {
        self.values.push(value);
        self.text.push(String::new());
        self
    }

    pub fn then(self, rest: &Self) -> Self {
        let gaps = rest.values.iter().zip(&rest.text[1..]);
        gaps.fold(self.text(&rest.text[0]), |message, (&value, text)| message.value(value).text(text))
    }
}

impl Lowerer<'_> {
    pub fn unsupported(&self, message: impl Into<String>) -> Error {
        Error::unsupported(self.origin.span, message)
    }

    pub fn lacking(&self, call: &str) -> Error {
        self.unsupported(format!("{call} is valid Stan, but manychain does not support it yet"))
    }

    /// Lowers `body` with failures blamed on something else.
    pub fn blaming<T>(&mut self, origin: Origin, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.origin, origin);
        let result = body(self);
        self.origin = outer;
        result
    }

    /// Lowers `body` with failures blamed on a span, unless that is the library's.
    pub fn at<T>(&mut self, span: Span, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.origin.in_library { body(self) } else { self.blaming(Origin::at(span), body) }
    }

    /// `name[i, j]`, with Stan's indexes.
    pub fn element_name(&mut self, name: &str, indexes: &[Value]) -> Message {
        let mut message = Message::new(name);
        for (position, &index) in indexes.iter().enumerate() {
            message = message.text(if position == 0 { "[" } else { "," }).value(plus(&mut self.builder, index, 1));
        }
        message.text(if indexes.is_empty() { "" } else { "]" })
    }

    fn site(&mut self, message: Message, fatal: bool) -> (SiteId, Vec<Value>) {
        (self.builder.site(Site { span: self.origin.span, text: message.text, fatal }), message.values)
    }

    fn check(&mut self, condition: Value, fatal: bool, message: impl FnOnce() -> Message) {
        let condition = self.unless_provisional(condition);
        if self.builder.truth(condition) != Some(true) {
            let (site, values) = self.site(self.origin.prefix.clone().then(&message()), fatal);
            self.builder.check(condition, site, values);
        }
    }

    /// Rejects the proposal unless a condition holds.
    pub fn require(&mut self, condition: Value, message: impl FnOnce() -> Message) {
        self.check(condition, false, message);
    }

    /// Ends the run unless a condition holds.
    pub fn insist(&mut self, condition: Value, message: impl FnOnce() -> Message) {
        self.check(condition, true, message);
    }

    /// Checks that two lists of sizes agree, as far as the shorter goes.
    pub fn match_sizes(&mut self, what: &str, first: &[Value], second: &[Value]) {
        for (&first, &second) in first.iter().zip(second) {
            let equal = self.builder.binary(Binary::Equal, first, second);
            self.insist(equal, || Message::new(what).text(" do not match: ").value(first).text(" and ").value(second));
        }
    }

    pub fn check_size(&mut self, what: &str, size: Value) {
        let valid = self.builder.binary(Binary::LessOrEqual, Value::Int(0), size);
        self.insist(valid, || Message::new(what).text(" is ").value(size).text(", but must not be negative"));
    }

    /// The text of a `reject` or `fatal_error`.
    pub fn message(&mut self, items: &[Printable]) -> Result<Message> {
        items.iter().try_fold(Message::new(""), |message, item| match item {
            Printable::Text(text) => Ok(message.text(text)),
            Printable::Value(expr) => self.expr(expr).map(|val| self.spell(message, &val, &expr.ty)),
        })
    }

    fn spell(&mut self, message: Message, val: &Val, ty: &Type) -> Message {
        let count = val.sizes().iter().try_fold(1_i32, |count, size| count.checked_mul(size.int()?.max(1)));
        let (brackets, parts) = match (val, val.sizes().first().and_then(|size| size.int())) {
            (Val::Scalar(value), _) => return message.value(*value),
            (Val::Tuple(members), _) if ty.rank() == 0 => (["(", ")"], members.clone()),
            (_, Some(size)) if count.is_some_and(|count| count <= SPELLED_ELEMENTS) => {
                (["[", "]"], (0..size).map(|index| val.part(&mut self.builder, &[Value::Int(index)])).collect())
            }
            _ => return message.text("[...]"),
        };
        let spelled = parts.iter().enumerate().fold(message.text(brackets[0]), |message, (position, part)| {
            let ty = if let Type::Tuple(members) = ty { members[position].clone() } else { ty.indexed() };
            self.spell(message.text(if position == 0 { "" } else { "," }), part, &ty)
        });
        spelled.text(brackets[1])
    }

    pub fn print(&mut self, items: &[Printable]) -> Result<()> {
        for item in items {
            match item {
                Printable::Text(text) => self.write(Message::new(text))?,
                Printable::Value(expr) => self.expr(expr).and_then(|val| self.print_val(&val, &expr.ty))?,
            }
        }
        self.write(Message::new("\n"))
    }

    fn print_val(&mut self, val: &Val, ty: &Type) -> Result<()> {
        match ty {
            Type::Int | Type::Real => self.write(Message::new("").value(val.scalar())),
            Type::Tuple(types) => {
                for (position, (member, ty)) in val.members().iter().zip(types).enumerate() {
                    self.write(Message::new(if position == 0 { "(" } else { "," }))?;
                    self.print_val(member, ty)?;
                }
                self.write(Message::new(")"))
            }
            _ => {
                self.write(Message::new("["))?;
                self.each(&val.sizes()[..1], |this, index| {
                    this.when(index[0], |this| this.write(Message::new(",")))?;
                    let part = val.part(&mut this.builder, index);
                    this.print_val(&part, &ty.indexed())
                })?;
                self.write(Message::new("]"))
            }
        }
    }

    fn write(&mut self, message: Message) -> Result<()> {
        let (site, values) = self.site(message, false);
        self.once(|this| {
            this.builder.print(site, values);
            Ok(())
        })
    }
}
