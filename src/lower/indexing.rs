//! Indexes, slices and multiple indexes, as views with their ranges checked.

use super::lowerer::Lowerer;
use super::messages::Message;
use super::value::{Array, Val, plus};
use crate::error::Result;
use crate::ir::{Binary, Builder, Indexes, Unary, Value};
use crate::stan::tree::{Expr, ExprKind, Index};

/// What is taken from one dimension.
#[derive(Clone)]
pub enum Selection {
    /// One position, counted from zero. The dimension disappears.
    One(Value),
    Run {
        start: Value,
        count: Value,
    },
    /// Positions counted from one.
    Listed(Array),
}

impl Selection {
    pub fn all(count: Value) -> Self {
        Self::Run { start: Value::Int(0), count }
    }
}

/// Applies one selection to each of a value's first dimensions.
pub fn select(builder: &mut Builder, val: &Val, selections: &[Selection]) -> Val {
    val.map(builder, |_, leaf| {
        let kept = selections.iter().filter_map(|selection| match selection {
            Selection::One(_) => None,
            Selection::Run { count, .. } => Some(*count),
            Selection::Listed(list) => Some(list.sizes[0]),
        });
        let sizes: Indexes = kept.chain(leaf.sizes[selections.len()..].iter().copied()).collect();
        let selections = selections.to_vec();
        leaf.view(&sizes, move |builder, indexes| {
            let mut indexes = indexes.iter().copied();
            let mut next = || indexes.next().expect("there is an index for each dimension");
            let mut located: Indexes = (selections.iter())
                .map(|selection| match selection {
                    Selection::One(index) => *index,
                    Selection::Run { start, .. } => builder.binary(Binary::Add, *start, next()),
                    Selection::Listed(list) => {
                        let listed = list.get(builder, &[next()]);
                        plus(builder, listed, -1)
                    }
                })
                .collect();
            located.extend(indexes);
            located
        })
    })
}

impl Lowerer<'_> {
    pub fn index(&mut self, base: &Expr, indexes: &[Index]) -> Result<Val> {
        let (val, name) = (self.locate(base)?, self.describe(base));
        let mut selections = Vec::new();
        for (index, &size) in indexes.iter().zip(val.sizes()) {
            selections.push(match index {
                Index::Single(position) => self.scalar(position).map(|position| self.one(&name, position, size))?,
                Index::Multiple(list) => self.listed(&name, list, size)?,
                Index::Range { from, to } => {
                    let from = from.as_ref().map_or(Ok(Value::Int(1)), |from| self.scalar(from))?;
                    let to = to.as_ref().map_or(Ok(size), |to| self.scalar(to))?;
                    let span = self.builder.binary(Binary::Subtract, to, from);
                    let count = plus(&mut self.builder, span, 1);
                    let count = self.builder.binary(Binary::Max, count, Value::Int(0));
                    self.run(&name, from, count, size)
                }
            });
        }
        Ok(select(&mut self.builder, &val, &selections))
    }

    /// What a message calls the container.
    fn describe(&mut self, base: &Expr) -> String {
        match &base.kind {
            ExprKind::Variable(variable) => format!("`{}`", self.frame().variables[variable.0 as usize].name),
            ExprKind::Index { base, .. } | ExprKind::Member(base, _) => self.describe(base),
            _ => "the container".to_owned(),
        }
    }

    /// Checks an index that counts from one, unless `excused`.
    fn check_index(&mut self, name: &str, position: Value, size: Value, excused: Value) -> Value {
        let index = plus(&mut self.builder, position, -1);
        let above = self.builder.binary(Binary::LessOrEqual, Value::Int(0), index);
        let below = self.builder.binary(Binary::Less, index, size);
        let within = self.builder.binary(Binary::And, above, below);
        let valid = self.builder.binary(Binary::Or, within, excused);
        self.insist(valid, || {
            let message = Message::new("index ").value(position).text(" is out of range for ").text(name);
            message.text(": it must be from 1 to ").value(size)
        });
        index
    }

    /// The element at a position that counts from one.
    pub fn one(&mut self, name: &str, position: Value, size: Value) -> Selection {
        Selection::One(self.check_index(name, position, size, Value::Int(0)))
    }

    /// `count` elements, from a position that counts from one.
    pub fn run(&mut self, name: &str, first: Value, count: Value, size: Value) -> Selection {
        self.check_size("the length", count);
        let empty = self.builder.unary(Unary::Not, count);
        let start = self.check_index(name, first, size, empty);
        let last = self.builder.binary(Binary::Add, start, count);
        self.check_index(name, last, size, empty);
        Selection::Run { start, count }
    }

    fn listed(&mut self, name: &str, list: &Expr, size: Value) -> Result<Selection> {
        // The list is read again for each element, and must not change meanwhile.
        let list = self.expr(list)?;
        let list = self.snapshot(list, |_| true)?.array(&self.builder);
        self.each(&list.sizes, |this, index| {
            let position = list.get(&mut this.builder, index);
            Ok(this.one(name, position, size))
        })?;
        Ok(Selection::Listed(list))
    }
}
