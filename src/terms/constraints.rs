//! Other constraints for parameters: those that undo a funnel, and those that a prior needs without its likelihood.

use super::flow::Variables;
use super::{Role, Tagged, Terms, declared};
use crate::stan::tree::{Constraint, Declaration, Expr, Program, SizedType, Stmt, VariableId};

/// The densities whose last two arguments are a location and a scale.
const LOCATED: [&str; 5] = ["normal", "student_t", "cauchy", "double_exponential", "logistic"];
const POSITIVE: [&str; 7] = ["lognormal", "gamma", "inv_gamma", "exponential", "weibull", "frechet", "loglogistic"];
/// The most transformed parameters that are written out in one location or scale.
const MOST_WRITTEN_OUT: usize = 16;

impl Terms<'_> {
    /// The program with an offset and a multiplier on its group effects. Its variables have the same distribution.
    pub fn non_centred(&self) -> Program {
        self.constrained(|_| None)
    }

    /// The program with its censored values set free, and its group effects non-centred.
    ///
    /// The bound of a censored value is an observation, which the prior must not know of. And without a likelihood, a
    /// centred hierarchy is a funnel that no step size suits.
    pub fn constrained_for_prior(&self) -> Program {
        self.constrained(|tagged| self.support_if_censored(tagged))
    }

    /// `freed` may give other bounds to the bounded parameter that a prior is of.
    fn constrained(&self, freed: impl Fn(&Tagged) -> Option<Constraint>) -> Program {
        let mut program = self.program.clone();
        for tagged in self.tagged.iter().filter(|tagged| tagged.role.is_prior()) {
            let subject = tagged.term.subject.as_ref().filter(|subject| subject.is_plain);
            let variable = subject.and_then(|subject| Some(subject.root?.variable));
            let Some(position) = program.parameters.iter().position(|it| Some(it.variable) == variable) else {
                continue;
            };
            let affine = self.location_and_scale(tagged).filter(|parts| {
                parts.iter().all(|part| !depends_on(&program.parameters, part, program.parameters[position].variable))
            });
            let SizedType::Numbers { constraint, .. } = &mut program.parameters[position].ty else { continue };
            if let (Constraint::Bounds { .. }, Some(support)) = (&constraint, freed(tagged)) {
                *constraint = support;
            }
            if let (Constraint::None, Some(parts)) = (&constraint, affine) {
                let [offset, multiplier] = parts.map(|part| Some(Box::new(part)));
                *constraint = Constraint::Affine { offset, multiplier };
            }
        }
        program
    }

    /// The bounds of a prior's own distribution, if the data have that distribution with the same parameters.
    fn support_if_censored(&self, tagged: &Tagged) -> Option<Constraint> {
        let (term, arguments) = (&tagged.term, &tagged.term.made_of.parameters - &tagged.parameters);
        let is_twin = |it: &Tagged| it.term.family == term.family && it.term.made_of.parameters == arguments;
        if arguments.is_empty() || term.truncation.is_some() || !self.with_role(Role::Likelihood).any(is_twin) {
            return None;
        }
        let family = term.core.as_builtin()?.0.strip_suffix("_lpdf")?;
        let lower = Some(Box::new(Expr::int(0, term.span)));
        let positive = POSITIVE.contains(&family).then_some(Constraint::Bounds { lower, upper: None });
        LOCATED.contains(&family).then_some(Constraint::None).or(positive)
    }

    /// A prior's location and scale, if they are made of other parameters and could stand in a declaration.
    fn location_and_scale(&self, tagged: &Tagged) -> Option<[Expr; 2]> {
        let (term, path) = (&tagged.term, &tagged.term.subject.as_ref()?.path);
        let (family, [.., location, scale]) = term.core.as_builtin()? else { return None };
        let is_sure =
            term.calls.is_empty() && !term.conditional && term.effects.is_empty() && term.truncation.is_none();
        if !is_sure || !LOCATED.contains(&family.strip_suffix("_lpdf")?) || term.made_of.parameters == tagged.parameters
        {
            return None;
        }
        let declarations = self.program.data.iter().chain(&self.program.parameters).map(|it| it.variable);
        let known: Variables = declarations.chain(declared(&self.program.transformed_data)).collect();
        let fits = |part: &Expr| {
            (part.ty.rank() == 0 || part.ty == path.ty && path.as_variable().is_some())
                && part.parts().filter_map(Expr::as_variable).all(|variable| known.contains(&variable))
                && !part.parts().any(|part| super::split::has_effects(self.program, part))
        };
        let mut parts = [location.clone(), scale.clone()];
        parts.iter_mut().for_each(|part| self.write_out(part, &mut { MOST_WRITTEN_OUT }));
        parts.iter().all(fits).then_some(parts)
    }

    /// Puts their values in the place of the transformed parameters that are given one where they are declared.
    fn write_out(&self, expr: &mut Expr, allowed: &mut usize) {
        let mut declarations = self.program.transformed_parameters.iter().filter_map(Stmt::declaration);
        let is_fixed = |variable: &VariableId| !self.program.variables[variable.0 as usize].reassigned;
        let variable = expr.as_variable().filter(is_fixed).filter(|_| *allowed > 0);
        if let Some(value) = declarations.find(|it| Some(it.variable) == variable).and_then(|it| it.initial.as_ref()) {
            (*expr, *allowed) = (value.clone(), *allowed - 1);
        }
        expr.operands_mut().into_iter().for_each(|operand| self.write_out(operand, allowed));
    }
}

/// Whether an expression is made of a parameter, directly or through the constraints of others.
fn depends_on(parameters: &[Declaration], expr: &Expr, parameter: VariableId) -> bool {
    let (mut pending, mut seen) = (vec![expr], Variables::new());
    while let Some(expr) = pending.pop() {
        for variable in expr.parts().filter_map(Expr::as_variable).filter(|&variable| seen.insert(variable)) {
            pending.extend(parameters.iter().filter(|it| it.variable == variable).flat_map(|it| it.ty.bounds()));
        }
    }
    seen.contains(&parameter)
}
