//! Puts other priors in the place of a program's own.

use super::flow::Variables;
use super::observations::is_multivariate;
use super::paths::{is_view, path_root};
use super::sums::{addends, sum};
use super::{Correction, Role, Tagged, Term, Terms, declared};
use crate::error::{Error, Result, Span};
use crate::stan::tree::{Expr, ExprKind, Index, Program, Stmt, StmtKind, Type, VariableId};
use crate::stan::walk::statements;

/// A `~` statement that is to be a variable's prior.
struct Prior<'a> {
    stmt: &'a Stmt,
    density: &'a Expr,
    variable: VariableId,
    name: &'a str,
    /// The index, if it is the prior of one element along the first dimension.
    element: Option<i32>,
}

/// The program with these `~` statements as priors, and the statements whose terms they replace.
pub fn replace_priors(program: &Program, priors: &[Stmt], corrections: &[Correction]) -> Result<(Program, Vec<Span>)> {
    let terms = Terms::of(program, corrections)?;
    let priors = priors.iter().map(|stmt| Prior::new(program, stmt)).collect::<Result<Vec<_>>>()?;
    for (position, prior) in priors.iter().enumerate() {
        let overlaps = |other: &Prior<'_>| prior.element.zip(other.element).is_none_or(|(own, other)| own == other);
        if priors[..position].iter().any(|other| other.variable == prior.variable && overlaps(other)) {
            let error = Error::usage(format!("`{}` is given two priors", prior.name)).at(prior.stmt.span);
            return Err(error.note("`manychain sweep` compares several priors of one parameter"));
        }
    }
    let (mut replacements, mut appended) = (vec![None; terms.tagged.len()], Vec::new());
    for prior in &priors {
        let found = prior.own_terms(&terms)?;
        let elements = priors.iter().filter(|other| other.variable == prior.variable).filter_map(|other| other.element);
        let elements: Vec<_> = elements.collect();
        for &at in &found {
            let term = &terms.tagged[at].term;
            replacements[at] =
                if elements.is_empty() { Some(term.nothing()) } else { prior.without(term, &elements)? };
        }
        match found[..] {
            // In its old place, it also goes into any accumulator that the fit reports.
            [at] if elements.is_empty() && prior.fits_place(program, &terms.tagged[at].term) => {
                replacements[at] = Some(prior.density.clone());
            }
            _ => appended.push(prior.stmt.clone()),
        }
    }
    let replaced = terms.tagged.iter().zip(&replacements).filter(|(_, replacement)| replacement.is_some());
    let replaced = replaced.map(|(tagged, _)| tagged.term.span).collect();
    let mut program = terms.rewritten(|at, _| replacements[at].take())?;
    program.model.extend(appended);
    Ok((program, replaced))
}

impl<'a> Prior<'a> {
    fn new(program: &'a Program, stmt: &'a Stmt) -> Result<Self> {
        let StmtKind::Tilde { density, .. } = &stmt.kind else { unreachable!("a prior is checked to be a `~`") };
        let left = density.operands()[0];
        let refuse = |message: String| Error::usage(message).at(left.span);
        let element = match whole(left) {
            Some(_) => None,
            None => Some(first_index(left).and_then(literal).ok_or_else(|| {
                refuse("a prior is of a whole parameter, such as `beta`, or of one element, such as `beta[2]`".into())
            })?),
        };
        let variable = path_root(left).expect("a whole variable or its element is a path").variable;
        let name = &program.variables[variable.0 as usize].name;
        if !is_parameter(program, variable) && !declared(&program.transformed_parameters).any(|it| it == variable) {
            return Err(refuse(format!("`{name}` is data, and only a parameter has a prior")));
        }
        Ok(Self { stmt, density, variable, name, element })
    }

    /// The positions of the terms that are the variable's prior now.
    fn own_terms(&self, terms: &Terms<'_>) -> Result<Vec<usize>> {
        let positions = |wanted: &dyn Fn(&Tagged) -> bool| -> Vec<usize> {
            (0..terms.tagged.len()).filter(|&at| wanted(&terms.tagged[at])).collect()
        };
        let is_direct = |tagged: &Tagged| tagged.role.is_prior() && self.path_in(&tagged.term).is_some();
        if !is_parameter(terms.program, self.variable) {
            let message = format!("`{}` is a transformed parameter, and has no prior of its own to replace", self.name);
            let error = Error::usage(message).at(self.stmt.span).note("give a prior to a parameter that it is made of");
            return Some(positions(&is_direct)).filter(|found| !found.is_empty()).ok_or(error);
        }
        let is_involved = |tagged: &Tagged| match tagged.role {
            Role::Likelihood => {
                let mut variates = tagged.term.made_of.variates.iter().map(|variate| &variate.made_of);
                variates.any(|it| !it.computed && it.parameters.contains(&self.variable))
            }
            _ => tagged.parameters.contains(&self.variable),
        };
        let found = positions(&is_involved);
        for tagged in found.iter().map(|&at| &terms.tagged[at]) {
            let others: Variables = &tagged.parameters - &[self.variable].into();
            let why = match (tagged.role, others.first()) {
                (Role::Likelihood, _) => "it is part of the likelihood here".to_owned(),
                (Role::Jacobian, _) => "it comes through this change of variables".to_owned(),
                (_, Some(other)) => {
                    format!("it is bound up with `{}` here", terms.program.variables[other.0 as usize].name)
                }
                (_, None) => continue,
            };
            let error = self.inseparable(&tagged.term, &why);
            return Err(match tagged.term.subject().filter(|name| *name != self.name && tagged.role.is_prior()) {
                Some(subject) => error.note(format!("this is the prior of `{subject}`")),
                None => error,
            });
        }
        Ok(found)
    }

    fn inseparable(&self, term: &Term, why: &str) -> Error {
        let message = format!("the prior of `{}` is not a separable statement: {why}", self.name);
        Error::unsupported(term.span, message).note("to change it, edit the program, or make its constants data")
    }

    /// The part of the variable that a term is the density of.
    fn path_in<'t>(&self, term: &'t Term) -> Option<&'t Expr> {
        let subject = term.subject.as_ref()?;
        (subject.root?.variable == self.variable).then_some(&subject.path)
    }

    /// Whether the new density means the same where a term is, as it does at the end of the model block.
    fn fits_place(&self, program: &Program, term: &Term) -> bool {
        let mut arguments = self.density.operands().into_iter().skip(1).flat_map(Expr::parts);
        let is_derived = |variable| declared(&program.transformed_parameters).any(|it| it == variable);
        let nested = statements(program.model.iter().flat_map(Stmt::inner));
        let mut added = nested.filter_map(|stmt| if let StmtKind::Target(it) = &stmt.kind { Some(it) } else { None });
        matches!(self.stmt.kind, StmtKind::Tilde { truncation: None, .. })
            // An accumulator that is added in a branch or a loop may not be added once.
            && !added.any(|value| addends(value).iter().any(|(addend, _)| addend.as_variable().is_some()))
            && term.group.is_none()
            && term.effects.is_empty()
            && term.weights.is_empty()
            && !arguments.any(|part| part.as_variable().is_some_and(is_derived))
    }

    /// A term with the density of some elements taken out, if it has any of them.
    fn without(&self, term: &Term, elements: &[i32]) -> Result<Option<Expr>> {
        let refusal = || self.inseparable(term, "this covers other elements too; give a prior to the whole of it");
        let path = self.path_in(term).filter(|_| term.calls.is_empty()).ok_or_else(refusal)?;
        let (span, index) = (path.span, first_index(path));
        if let Some(number) = index.and_then(literal) {
            return Ok(elements.contains(&number).then(|| term.nothing()));
        }
        if term.truncation.is_some() || !term.effects.is_empty() {
            return Err(refusal());
        }
        if let Some(index) = index {
            let guarded = elements.iter().fold(term.value.clone(), |value, &element| {
                let condition =
                    Expr::builtin("logical_eq", vec![index.clone(), Expr::int(element, span)], Type::Int, span);
                let [condition, then, otherwise] = [condition, term.nothing(), value].map(Box::new);
                Expr { kind: ExprKind::Conditional { condition, then, otherwise }, ty: Type::Real, span }
            });
            return (term.value.ty == Type::Real).then_some(Some(guarded)).ok_or_else(refusal);
        }
        let is_elementwise = |(name, arguments): &(&str, &[Expr])| {
            term.family.is_some()
                && !is_multivariate(name)
                && arguments[0].as_variable().is_some()
                && path.ty.rank() == 1
        };
        let (family, arguments) = term.value.as_builtin().filter(is_elementwise).ok_or_else(refusal)?;
        let mut cuts = elements.to_vec();
        cuts.sort_unstable();
        let starts = std::iter::once(1).chain(cuts.iter().map(|cut| cut.saturating_add(1)));
        let ends = cuts.iter().map(|cut| Some(cut.saturating_sub(1))).chain([None]);
        Ok(Some(sum(starts.zip(ends).map(|(from, to)| {
            let sliced = |argument: &Expr| {
                let range = Index::Range { from: Some(Expr::int(from, span)), to: to.map(|to| Expr::int(to, span)) };
                let kind = ExprKind::Index { base: Box::new(argument.clone()), indexes: vec![range] };
                if argument.ty.rank() == 0 { argument.clone() } else { Expr { kind, ty: argument.ty.clone(), span } }
            };
            Expr::builtin(family, arguments.iter().map(sliced).collect(), Type::Real, term.value.span)
        }))))
    }
}

fn is_parameter(program: &Program, variable: VariableId) -> bool {
    program.parameters.iter().any(|declaration| declaration.variable == variable)
}

/// The variable, if an expression has all its elements, as `z` and `to_vector(z)` do.
fn whole(expr: &Expr) -> Option<VariableId> {
    match expr.as_builtin() {
        Some((name, [container])) if is_view(name) && name != "diagonal" => whole(container),
        _ => expr.as_variable(),
    }
}

/// The `i` of `x[i]`.
fn first_index(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Index { base, indexes } if base.as_variable().is_some() => match &indexes[..] {
            [Index::Single(index)] => Some(index),
            _ => None,
        },
        _ => None,
    }
}

fn literal(expr: &Expr) -> Option<i32> {
    if let ExprKind::Int(number) = expr.kind { Some(number) } else { None }
}
