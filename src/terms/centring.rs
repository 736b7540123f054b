//! Makes group effects non-centred. Without a likelihood, a centred hierarchy is a funnel that no step size suits.

use super::flow::Variables;
use super::{Tagged, Terms};
use crate::stan::tree::{Constraint, Declaration, Expr, Program, SizedType, VariableId};

impl Terms<'_> {
    /// The program with an offset and a multiplier on each parameter whose prior's location or scale is made of other
    /// parameters. Its variables have the same distribution.
    pub fn non_centred(&self) -> Program {
        let mut program = self.program.clone();
        for tagged in self.tagged.iter().filter(|tagged| tagged.role.is_prior()) {
            if let Some((variable, [offset, multiplier])) = self.location_and_scale(tagged)
                && [offset, multiplier].iter().all(|part| !depends_on(&program.parameters, part, variable))
                && let Some(declaration) = program.parameters.iter_mut().find(|it| it.variable == variable)
                && let SizedType::Numbers { constraint: constraint @ Constraint::None, .. } = &mut declaration.ty
            {
                let [offset, multiplier] = [offset, multiplier].map(|part| Some(Box::new(part.clone())));
                *constraint = Constraint::Affine { offset, multiplier };
            }
        }
        program
    }

    /// The variable that a prior is of, if the prior's location and scale could stand in its declaration.
    fn location_and_scale<'t>(&self, tagged: &'t Tagged) -> Option<(VariableId, [&'t Expr; 2])> {
        let term = &tagged.term;
        let subject = term.subject.as_ref().filter(|subject| subject.is_plain)?;
        let (family, [.., location, scale]) = term.core.as_builtin()? else { return None };
        let is_family = ["normal", "student_t", "cauchy", "double_exponential", "logistic"]
            .iter()
            .any(|known| family.strip_suffix("_lpdf") == Some(known));
        let declarations = self.program.data.iter().chain(&self.program.parameters);
        let known: Variables =
            declarations.map(|it| it.variable).chain(super::declared(&self.program.transformed_data)).collect();
        let fits = |part: &Expr| {
            (part.ty.rank() == 0 || part.ty == subject.path.ty && subject.path.as_variable().is_some())
                && part.parts().filter_map(Expr::as_variable).all(|variable| known.contains(&variable))
        };
        let is_hierarchical = term.made_of.parameters != tagged.parameters;
        let is_sure =
            term.calls.is_empty() && !term.conditional && term.effects.is_empty() && term.truncation.is_none();
        (is_family && is_hierarchical && is_sure && fits(location) && fits(scale))
            .then_some((subject.root?.variable, [location, scale]))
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
