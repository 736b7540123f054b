//! The likelihood as observations: which elements of which variable each term is about.

use std::sync::Arc;

use super::flow::{Probability, Variables};
use super::roles::is_normaliser;
use super::{Role, Subject, Term, Terms};
use crate::error::{Result, Span};
use crate::stan::tree::{Callee, Expr, ExprKind, FunctionId, Program, Truncation, Type, VariableId};

/// The function that stands in a plan's program for the observation whose position it is given. No name in a Stan
/// program can be this.
pub const OBSERVE: &str = "#observe";

/// What a program is rewritten for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The likelihood is left out, apart from the densities of data with gaps, which are the priors of those gaps.
    Prior,
    /// The same, and the priors that power scaling raises are left out too.
    Unscaled,
    /// Only the likelihood is left, with a number for each observation.
    LogLikelihood,
    /// The same, with a number for each element of each observation.
    Replicates,
}

/// A program in which terms have become observations.
#[derive(Clone, Debug)]
pub struct Plan {
    pub purpose: Purpose,
    pub program: Arc<Program>,
    pub observations: Vec<Observation>,
    pub groups: Vec<Group>,
}

/// The observations of one variable.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: Option<String>,
    /// The first of its statements.
    pub span: Span,
    /// The data in whose shape the observations are kept. Without it they are listed in the order that they are made.
    pub variable: Option<VariableId>,
    pub integer: bool,
    /// Whether an observation may be many numbers.
    pub joint: bool,
    /// Whether some of its elements are parameters, which stand for missing data.
    pub has_gaps: bool,
}

#[derive(Clone, Debug)]
pub struct Observation {
    pub group: usize,
    pub span: Span,
    pub form: Form,
    pub value: Expr,
    pub truncation: Option<Truncation>,
    /// Scalars that the value is multiplied by.
    pub weights: Vec<Expr>,
    /// What is observed, if each observation is one number. In a group with a variable, it is a part of that.
    pub subject: Option<Expr>,
    /// The user's function that draws from the user's density.
    pub generator: Option<FunctionId>,
    /// Why it does not serve the purpose, as a clause about "this statement".
    pub flaw: Option<Flaw>,
}

/// It matters only if the statement is reached.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub reason: String,
    /// Whether it may be a part of any variable's likelihood, and so spoils them all.
    pub spoils_all: bool,
}

/// How a value falls into observations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It is one.
    Whole,
    /// Each of its elements is one.
    Elements,
    /// It calls a density, which is vectorised over them if it is one of Stan's.
    Density,
}

/// Whether one of Stan's densities takes a vector or a matrix as one observation.
pub fn is_multivariate(family: &str) -> bool {
    ["multi", "dirichlet", "lkj", "wishart", "inv_wishart", "gaussian_dlm"].iter().any(|stem| family.starts_with(stem))
}

impl Terms<'_> {
    pub fn plan(&self, purpose: Purpose) -> Result<Plan> {
        let mut planner =
            Planner { terms: self, purpose, observed: self.observed(), made: Vec::new(), groups: Vec::new() };
        let mut program = self.rewritten(|_, tagged| match (purpose, tagged.role) {
            (Purpose::Prior | Purpose::Unscaled, Role::Likelihood) if has_plain_gaps(&tagged.term) => {
                Some(planner.observe(&tagged.term))
            }
            (Purpose::LogLikelihood, Role::Likelihood) => Some(planner.observe(&tagged.term)),
            (Purpose::Replicates, Role::Likelihood) => Some(planner.replicate(&tagged.term)),
            (_, Role::Jacobian)
            | (Purpose::Prior, Role::Prior)
            | (Purpose::Prior | Purpose::Unscaled, Role::GroupLevel) => None,
            _ => Some(tagged.term.nothing()),
        })?;
        if purpose != Purpose::Prior {
            program.generated_quantities.clear();
        }
        Ok(Plan { purpose, program: Arc::new(program), observations: planner.made, groups: planner.groups })
    }
}

/// Whether a term has one density for each element of data with gaps, so that the gaps' own can be kept.
fn has_plain_gaps(term: &Term) -> bool {
    term.has_gaps() && form(term) != Form::Elements && !is_joint(term, term.subject.as_ref())
}

fn form(term: &Term) -> Form {
    match &term.family {
        Some(family) if !family.ends_with("_cdf") => Form::Density,
        _ if term.core.ty.rank() > 0 => Form::Elements,
        _ => Form::Whole,
    }
}

/// Whether an observation of a term is anything but one number.
fn is_joint(term: &Term, subject: Option<&Subject>) -> bool {
    match (form(term), term.core.as_builtin()) {
        (Form::Density, Some((family, _))) => is_multivariate(family),
        (Form::Elements, _) => false,
        _ => subject.is_none_or(|subject| subject.path.ty.rank() > 0),
    }
}

struct Planner<'a> {
    terms: &'a Terms<'a>,
    purpose: Purpose,
    observed: Variables,
    made: Vec<Observation>,
    groups: Vec<Group>,
}

impl<'a> Planner<'a> {
    fn likelihoods(&self) -> impl Iterator<Item = &'a Term> + use<'a> {
        self.terms.with_role(Role::Likelihood).map(|tagged| &tagged.term)
    }

    /// What a term is about: what its densities are of, or else the observation that its turn of a loop is about.
    fn subject<'t>(&self, term: &'t Term) -> Option<&'t Subject>
    where
        'a: 't,
    {
        let is_observed = |subject: &&Subject| subject.root.is_some_and(|root| self.observed.contains(&root.variable));
        let own = term.subject.as_ref().filter(|_| !is_normaliser(term) && form(term) != Form::Elements);
        let mentioned = || term.mentions.iter().find(is_observed);
        let of_turn = || {
            let is_one = term.turn.is_some() && term.core.ty.rank() == 0;
            let others = self.likelihoods().filter(|other| is_one && other.turn == term.turn && !is_normaliser(other));
            let is_here = |subject: &&Subject| {
                let mut variables = subject.path.parts().filter_map(Expr::as_variable);
                subject.path.ty.rank() == 0 && is_addressed(subject) && variables.all(|it| term.visible.contains(&it))
            };
            let subjects: Vec<_> = others.filter_map(|other| other.subject.as_ref()).collect();
            let is_alike = subjects.windows(2).all(|pair| super::paths::is_same(&pair[0].path, &pair[1].path));
            subjects.first().copied().filter(|_| is_alike).filter(is_here)
        };
        own.or_else(mentioned).or_else(of_turn)
    }

    fn observe(&mut self, term: &Term) -> Expr {
        let subject = self.subject(term);
        let has_data = !is_normaliser(term) && term.made_of.variates.iter().any(|variate| variate.made_of.data);
        let is_alone = self.likelihoods().nth(1).is_none();
        let is_fixed = term.family.is_some() && !is_normaliser(term) && !term.repeated;
        let flaw = (subject.is_none() && !has_data && !is_alone && !is_fixed).then(|| Flaw {
            reason: "is part of the likelihood, but not of any one observation".to_owned(),
            spoils_all: true,
        });
        self.add(term, subject, term.core.clone(), None, flaw)
    }

    fn replicate(&mut self, term: &Term) -> Expr {
        let subject = self.subject(term);
        let unfit = |reason: &str| Flaw { reason: reason.to_owned(), spoils_all: subject.is_none() };
        let chooses = |subject: &Subject| subject.root.is_some_and(|it| term.guard.selectors.contains(&it.variable));
        let flaw = match (subject, term.subject.as_ref()) {
            (Some(subject), Some(own)) if own.is_plain && own.name.is_some() && !is_normaliser(term) => {
                chooses(subject).then(|| unfit("is run or not according to the observed value"))
            }
            (_, Some(_)) if term.family.is_some() && !is_normaliser(term) => {
                Some(unfit("is not the density of the data as they are"))
            }
            _ => Some(unfit("is not a call of one density")),
        };
        match flaw.map_or_else(|| self.check_drawable(&term.core).map_err(|reason| unfit(&reason)), Err) {
            Ok(()) => self.draw(term, subject, &term.core),
            Err(flaw) => self.add(term, subject, term.core.clone(), None, Some(flaw)),
        }
    }

    /// Whether a term is one density or a mixture of them. The lowering knows which of Stan's it can draw from.
    fn check_drawable(&self, core: &Expr) -> Result<(), String> {
        let is_density = |name: &str| matches!(Probability::of(name), Some(Probability::Density | Probability::Mass));
        match (&core.kind, core.as_builtin()) {
            (_, Some(("log_mix", [_, first, second]))) => [first, second].into_iter().try_for_each(|part| {
                let is_scalar = part.operands().first().is_some_and(|first| first.ty.rank() == 0);
                if is_scalar || part.as_builtin().is_some_and(|(name, _)| is_multivariate(name)) {
                    self.check_drawable(part)
                } else {
                    Err("mixes more than densities of one observation".to_owned())
                }
            }),
            (_, Some((name, [variate, ..]))) if is_density(name) && super::paths::path_root(variate).is_some() => {
                Ok(())
            }
            (_, Some((name, _))) if Probability::of(name).is_some() => Err("is censored".to_owned()),
            (ExprKind::Call { callee: Callee::User(id), .. }, _) if self.generator(core).is_none() => {
                let name = &self.terms.program.functions.get(id.0 as usize).map_or("", |function| &function.name);
                Err(match name.rsplit_once('_').filter(|_| is_density(name)) {
                    Some((family, _)) => format!("uses `{name}`, and the program has no `{family}_rng` to match"),
                    None => "is not a call of one density".to_owned(),
                })
            }
            (ExprKind::Call { callee: Callee::User(_), .. }, _) => Ok(()),
            _ => Err("is not a call of one density".to_owned()),
        }
    }

    /// The user's `NAME_rng` that takes what their `NAME_lpdf` takes after its variate, and returns such a variate.
    fn generator(&self, core: &Expr) -> Option<FunctionId> {
        let ExprKind::Call { callee: Callee::User(id), .. } = &core.kind else { return None };
        let functions = &self.terms.program.functions;
        let density = functions.get(id.0 as usize)?;
        let family = density.name.strip_suffix("_lpdf").or(density.name.strip_suffix("_lpmf"))?;
        let types =
            |function: &'a crate::stan::tree::Function| function.variables[..function.arity].iter().map(|it| &it.ty);
        let found = functions.iter().position(|function| {
            function.name.strip_suffix("_rng") == Some(family)
                && types(density).eq(std::iter::once(&function.returns).chain(types(function)))
        });
        found.map(|position| FunctionId(position as u32))
    }

    /// A mixture draws its component first.
    fn draw(&mut self, term: &Term, subject: Option<&Subject>, core: &Expr) -> Expr {
        let Some(("log_mix", [share, first, second])) = core.as_builtin() else {
            return self.add(term, subject, core.clone(), self.generator(core), None);
        };
        let condition = Expr::builtin("bernoulli_rng", vec![share.clone()], Type::Int, core.span);
        let [condition, then, otherwise] =
            [condition, self.draw(term, subject, first), self.draw(term, subject, second)].map(Box::new);
        Expr { kind: ExprKind::Conditional { condition, then, otherwise }, ty: Type::Real, span: core.span }
    }

    fn add(
        &mut self,
        term: &Term,
        subject: Option<&Subject>,
        value: Expr,
        generator: Option<FunctionId>,
        flaw: Option<Flaw>,
    ) -> Expr {
        let draws = self.purpose == Purpose::Replicates;
        let form = match form(term) {
            _ if draws && flaw.is_none() => Form::Density,
            // A density that borrows its subject is one observation, whatever it is of.
            Form::Density if term.subject.is_none() && subject.is_some() => Form::Whole,
            form => form,
        };
        let joint = !draws && is_joint(term, subject);
        let variable = subject.filter(|it| is_addressed(it) && !joint).and_then(|it| Some(it.root?.variable));
        let name = subject.and_then(|subject| subject.name.clone()).or_else(|| self.only_variate(term));
        let integer = subject.is_some_and(|subject| *subject.path.ty.element() == Type::Int);
        let is_own = |group: &Group| name.is_some() && group.name == name && group.variable == variable;
        let group = self.groups.iter().position(is_own).unwrap_or(self.groups.len());
        if group == self.groups.len() {
            self.groups.push(Group { name, span: term.span, variable, integer, joint, has_gaps: term.has_gaps() });
        }
        self.made.push(Observation {
            group,
            span: term.span,
            form,
            value,
            truncation: term.truncation.clone(),
            weights: if draws { Vec::new() } else { term.weights.clone() },
            subject: subject.filter(|_| !joint).map(|subject| subject.path.clone()),
            generator,
            flaw,
        });
        Expr::builtin(OBSERVE, vec![Expr::int(self.made.len() as i32 - 1, term.span)], Type::Real, term.value.span)
    }

    /// The name of the data that all of a term's densities are of.
    fn only_variate(&self, term: &Term) -> Option<String> {
        let roots: Variables = term.made_of.variates.iter().flat_map(|it| it.made_of.offsets.iter().copied()).collect();
        let only = roots.first().filter(|_| roots.len() == 1)?;
        Some(self.terms.program.variables[only.0 as usize].name.clone())
    }
}

/// Whether a subject's elements are known by their places in a variable of the data.
fn is_addressed(subject: &Subject) -> bool {
    subject.is_data && subject.root.is_some_and(|root| root.in_place)
}
