//! The rules of assignment: what may be written to, and with what.

use super::expression::{index_values, variables_in};
use super::{Checker, Origin};
use crate::error::{Error, Result, Span};
use crate::stan::syntax::{self, Operator};
use crate::stan::tree::{Expr, ExprKind, Index, StmtKind, Type, VariableId};

/// What one target writes to, whatever its indexes: a variable, and the members chosen inside it.
struct Place<'a> {
    variable: VariableId,
    members: Vec<usize>,
    indexes: Vec<&'a Index>,
    span: Span,
}

impl<'a> Checker<'a> {
    pub(super) fn assignment(
        &mut self,
        target: &'a syntax::Expr,
        operator: Option<Operator>,
        value: &'a syntax::Expr,
        span: Span,
    ) -> Result<StmtKind> {
        let target = self.expression(target)?;
        let mut places = Vec::new();
        collect_places(&target, &mut places)?;
        for place in &places {
            self.check_writable(place)?;
            self.variables[place.variable.0 as usize].reassigned = true;
            self.written.push(place.variable);
        }
        if self.library.is_none() {
            check_independent(&mut places)?;
        }
        let value = self.expression(value)?;
        match operator {
            Some(operator) => self.check_compound(&target, operator, &value, span)?,
            None => check_assignable(&target.ty, &value)?,
        }
        Ok(StmtKind::Assign { target, operator: operator.map(|operator| operator.function), value })
    }

    fn check_writable(&self, place: &Place<'_>) -> Result<()> {
        match self.origin(place.variable) {
            Origin::Local => Ok(()),
            Origin::Global(block) if block == self.block => Ok(()),
            _ => {
                let name = &self.variables[place.variable.0 as usize].name;
                let message = format!("`{name}` cannot be changed here: it is {}", self.describe(place.variable));
                Err(Error::program(place.span, message).note("copy it into a new variable, and change that"))
            }
        }
    }

    fn check_compound(&self, target: &Expr, operator: Operator, value: &Expr, span: Span) -> Result<()> {
        let (symbol, wanted) = (operator.symbol, &target.ty);
        let result = self.operator_type(operator, &[target.into(), value.into()], span)?;
        if result != *wanted {
            let message =
                format!("`{symbol}=` must leave the type {wanted}, but {wanted} {symbol} {} is {result}", value.ty);
            return Err(Error::program(span, message));
        }
        if symbol.starts_with('.') && wanted.is_scalar() {
            let error = Error::program(span, format!("`{symbol}=` is for vectors and matrices"));
            return Err(error.note(format!("write `{}=`", &symbol[1..])));
        }
        Ok(())
    }
}

pub(super) fn check_assignable(wanted: &Type, value: &Expr) -> Result<()> {
    if value.ty.promotions_to(wanted).is_some() {
        return Ok(());
    }
    let error = Error::program(value.span, format!("{} cannot be assigned to {wanted}", value.ty));
    Err(match (wanted, &value.ty) {
        (Type::Int, Type::Real) => error.note("`to_int` rounds a real that is data towards zero"),
        (Type::Vector, Type::RowVector) | (Type::RowVector, Type::Vector) => error.note("transpose it with `'`"),
        (Type::Vector | Type::RowVector | Type::Matrix, given) if given.is_scalar() => {
            error.note(format!("`rep_{wanted}` repeats a number"))
        }
        (Type::Vector | Type::RowVector | Type::Matrix, given) if given.rank() == wanted.rank() => {
            error.note(format!("convert it with `to_{wanted}`"))
        }
        _ => error,
    })
}

fn collect_places<'a>(target: &'a Expr, places: &mut Vec<Place<'a>>) -> Result<()> {
    match &target.kind {
        ExprKind::Tuple(targets) => targets.iter().try_for_each(|target| collect_places(target, places)),
        _ => place(target).map(|place| places.push(place)),
    }
}

fn place(target: &Expr) -> Result<Place<'_>> {
    let (mut members, mut all_indexes, mut part) = (Vec::new(), Vec::new(), target);
    loop {
        match &part.kind {
            ExprKind::Variable(variable) => {
                members.reverse();
                return Ok(Place { variable: *variable, members, indexes: all_indexes, span: target.span });
            }
            ExprKind::Member(tuple, member) => {
                members.push(*member);
                part = tuple;
            }
            ExprKind::Index { base, indexes } => {
                if !all_indexes.is_empty() && indexes.iter().any(|index| !matches!(index, Index::Single(_))) {
                    let message = "on the left of an assignment, only the last brackets can hold a range or an array";
                    return Err(Error::program(target.span, message).note("write `a[i, j]` for `a[i][j]`"));
                }
                all_indexes.extend(indexes);
                part = base;
            }
            _ => return Err(Error::program(target.span, "only a variable, or a part of one, can be assigned to")),
        }
    }
}

/// Targets are written as if all at once, so none may overlap another or be read by an index.
fn check_independent(places: &mut [Place<'_>]) -> Result<()> {
    places.sort_by(|left, right| (left.variable.0, &left.members).cmp(&(right.variable.0, &right.members)));
    for [before, place] in places.array_windows() {
        if before.variable == place.variable && place.members.starts_with(&before.members) {
            return Err(Error::program(place.span, "one unpacking cannot write twice to the same variable"));
        }
    }
    let is_written = |variable: VariableId| places.binary_search_by_key(&variable.0, |place| place.variable.0).is_ok();
    let mut indexes = places.iter().flat_map(|place| &place.indexes).flat_map(|index| index_values(index));
    match indexes.find(|value| variables_in(value, |_| true).any(is_written)) {
        Some(value) => Err(Error::program(value.span, "an index cannot read the variable that is being assigned to")
            .note("put the index in a variable of its own first")),
        None => Ok(()),
    }
}
