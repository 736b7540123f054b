//! Which terms are prior, and which are likelihood.
//!
//! A density of data is likelihood, and a density of parameters is prior. What is written out by hand, or is the
//! density of a function of both, is judged by the company that it keeps.

use serde::{Deserialize, Serialize};

use super::flow::{Ingredients, Probability, Variables, Variate};
use super::sums::is_negative;
use super::{Tagged, Term, Terms};
use crate::error::{Error, Result, Span};
use crate::stan::tree::{Expr, ExprKind, Program, VariableId};

/// What a term of the log density is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Prior,
    /// The prior of group effects or latent states given their hyperparameters, centred or not. It is part of the
    /// prior, but power scaling leaves it alone.
    GroupLevel,
    Likelihood,
    /// From `jacobian +=`.
    Jacobian,
}

/// The user's word on the role of some terms.
#[derive(Clone, Debug)]
pub struct Correction {
    /// As the user wrote it: the variable that the terms are of, unless there is a `line`.
    pub name: String,
    /// A line of the terms' statements, or of those that call them.
    pub line: Option<Span>,
    pub role: Role,
}

impl Role {
    pub fn is_prior(self) -> bool {
        matches!(self, Self::Prior | Self::GroupLevel)
    }
}

impl Correction {
    fn covers(&self, program: &Program, term: &Term) -> bool {
        let Some(line) = self.line else {
            let is_named = |variable: &VariableId| program.variables[variable.0 as usize].name == self.name;
            let of_variates =
                densities(term).any(|it| it.made_of.parameters.iter().chain(&it.made_of.offsets).any(is_named));
            return !term.jacobian && (term.subject() == Some(&self.name) || of_variates);
        };
        let overlaps = |span: &Span| span.file == line.file && span.start < line.end && line.start < span.end;
        !term.jacobian && term.calls.iter().chain([&term.span]).any(overlaps)
    }
}

pub fn tag(program: &Program, terms: &[Term], scaled: &Variables, corrections: &[Correction]) -> Vec<Tagged> {
    let told = |term| corrections.iter().find(|correction| correction.covers(program, term)).map(|it| it.role);
    let told: Vec<_> = terms.iter().map(told).collect();
    let evident: Vec<_> = terms.iter().zip(&told).map(|(term, told)| told.or_else(|| evident_role(term))).collect();
    let mut judge = Judge { terms, roles: evident.clone() };
    judge.by_data();
    judge.by_company();
    let leaders: Vec<_> = (0..terms.len()).map(|at| judge.normalised_by(at).unwrap_or(at)).collect();
    let roles = judge.roles;
    let tagged = terms.iter().enumerate().map(|(at, term)| {
        let density = if told[at].is_some() { at } else { leaders[at] };
        let parameters = own_parameters(&terms[density]);
        let role = match roles[density].unwrap_or(Role::Prior) {
            Role::Prior if told[density].is_none() && is_group_level(program, &terms[density], scaled) => {
                Role::GroupLevel
            }
            role => role,
        };
        let is_prior = |variate: &Variate| !variate.made_of.parameters.is_empty() && variate.made_of.rows.is_empty();
        let holds_prior = role == Role::Likelihood && told[at].is_none() && densities(term).any(is_prior);
        let guessed = holds_prior || evident[density].is_none() && !term.made_of.parameters.is_empty();
        Tagged { term: term.clone(), role, guessed, parameters }
    });
    tagged.collect()
}

impl Terms<'_> {
    /// Makes sure that each correction is of some term, and that none goes against another.
    pub fn check(&self, corrections: &[Correction]) -> Result<()> {
        let terms = || self.tagged.iter().map(|tagged| &tagged.term);
        for correction @ Correction { name, .. } in corrections {
            let covered: Vec<_> = self.tagged.iter().filter(|it| correction.covers(self.program, &it.term)).collect();
            if let Some(tagged) = covered.iter().find(|tagged| tagged.role != correction.role) {
                return Err(Error::usage("this is said to be both prior and likelihood").at(tagged.term.span));
            }
            if covered.is_empty() && correction.line.is_some() {
                return Err(Error::usage(format!("no term of the log density is on line {name}")));
            }
            if covered.is_empty() {
                return Err(Error::usage(format!("no statement is a density of `{name}`"))
                    .suggest(name, terms().filter_map(Term::subject))
                    .note("give the variable on the left of `~` or `|`, or the statement's line number"));
            }
        }
        Ok(())
    }
}

fn densities(term: &Term) -> impl Iterator<Item = &Variate> + Clone {
    term.made_of.variates.iter().filter(|variate| variate.kind != Probability::Tail)
}

/// Whether a term only takes away the mass that a truncation leaves.
pub fn is_normaliser(term: &Term) -> bool {
    !term.made_of.variates.is_empty() && densities(term).next().is_none() && is_negative(&term.value)
}

fn evident_role(term: &Term) -> Option<Role> {
    let variates = || term.made_of.variates.iter().map(|variate| &variate.made_of);
    let of_parameters = || densities(term).map(|variate| &variate.made_of).filter(|it| !it.parameters.is_empty());
    // `0 ~ normal(sum(x), s)` is a way to write a constraint.
    let is_zero = |part: &Expr| matches!(part.kind, ExprKind::Int(0) | ExprKind::Real(0.0));
    let is_constraint = term.core.as_builtin().is_some_and(|(name, it)| name.ends_with("_lpdf") && is_zero(&it[0]));
    if term.jacobian {
        Some(Role::Jacobian)
    } else if is_normaliser(term) || is_constraint {
        None
    } else if densities(term).any(|variate| variate.made_of.is_observed()) {
        Some(Role::Likelihood)
    } else if of_parameters().next().is_some() {
        of_parameters().all(|made_of| made_of.rows.is_empty()).then_some(Role::Prior)
    } else {
        let varies = !term.made_of.parameters.is_empty();
        (varies && variates().any(|made_of| made_of.parameters.is_empty())).then_some(Role::Likelihood)
    }
}

/// What a term in doubt is a statement about: its variates if it has any, or else all of it.
fn matter(term: &Term) -> Ingredients {
    let variates = Ingredients::union(densities(term).map(|variate| &variate.made_of));
    if variates.parameters.is_empty() { Ingredients::union([&term.made_of, &term.guard]) } else { variates }
}

fn own_parameters(term: &Term) -> Variables {
    matter(term).parameters
}

fn is_group_level(program: &Program, term: &Term, scaled: &Variables) -> bool {
    let own = own_parameters(term);
    let is_number = |expr: &Expr, number: i32| {
        matches!(expr.kind, ExprKind::Int(it) if it == number)
            || matches!(expr.kind, ExprKind::Real(it) if it == f64::from(number))
    };
    let is_standard = match term.core.as_builtin() {
        Some(("std_normal_lpdf", _)) => true,
        Some(("normal_lpdf", [_, mean, sd])) => is_number(mean, 0) && is_number(sd, 1),
        _ => term.made_of.variates.is_empty(),
    };
    let is_free = |parameter: &VariableId| {
        program
            .parameters
            .iter()
            .any(|declaration| declaration.variable == *parameter && declaration.ty.bounds().is_empty())
    };
    !own.is_empty()
        && own.iter().all(|parameter| program.variables[parameter.0 as usize].ty.rank() > 0)
        && (term.made_of.parameters != own || is_standard && own.is_subset(scaled) && own.iter().all(is_free))
}

/// Finds the likelihoods among the terms in doubt. The rest are priors.
struct Judge<'a> {
    terms: &'a [Term],
    roles: Vec<Option<Role>>,
}

impl<'a> Judge<'a> {
    fn with_role(&self, role: Role) -> impl Iterator<Item = &'a Term> {
        self.terms.iter().zip(&self.roles).filter(move |(_, it)| **it == Some(role)).map(|(term, _)| term)
    }

    fn mark(&mut self, is_likelihood: impl Fn(&Term) -> bool) {
        for (term, role) in self.terms.iter().zip(&mut self.roles) {
            if role.is_none() && !is_normaliser(term) && is_likelihood(term) {
                *role = Some(Role::Likelihood);
            }
        }
    }

    fn lacks_likelihood(&self) -> bool {
        !self.roles.contains(&Some(Role::Likelihood))
    }

    fn by_data(&mut self) {
        let plain = self.with_role(Role::Prior).flat_map(densities).filter(|variate| !variate.made_of.computed);
        let with_priors: Variables = plain.flat_map(|variate| variate.made_of.parameters.iter().copied()).collect();
        let variates = self.with_role(Role::Likelihood).flat_map(|term| &term.made_of.variates);
        let observed: Variables = variates.flat_map(|variate| variate.made_of.offsets.iter().copied()).collect();
        let has_priors = |it: &Ingredients| !it.parameters.is_empty() && it.parameters.is_subset(&with_priors);
        self.mark(|term| {
            let matter = matter(term);
            let data = &matter.rows | &matter.selectors;
            if densities(term).any(|variate| !variate.made_of.parameters.is_empty()) {
                // A residual, and not a prior on standardised or rotated coefficients.
                let is_residual = matter.parameters.len() > 1 || has_priors(&matter);
                !matter.offsets.is_disjoint(&observed) || !matter.offsets.is_empty() && is_residual
            } else {
                !data.is_disjoint(&observed) || !data.is_empty() && has_priors(&matter)
            }
        });
        // A program with data has a likelihood somewhere: the weaker signs count only while none is found.
        let signs: [&dyn Fn(&Ingredients) -> bool; 4] = [
            &|matter| !matter.offsets.is_empty(),
            &|matter| {
                !matter.rows.is_empty() && (matter.parameters.len() > 1 || !matter.computed || has_priors(matter))
            },
            &|matter| !matter.rows.is_empty() || !matter.selectors.is_empty(),
            &|matter| matter.data && has_priors(matter),
        ];
        for sign in signs {
            if self.lacks_likelihood() {
                self.mark(|term| !term.made_of.parameters.is_empty() && sign(&matter(term)));
            }
        }
        // A count of observations, as in `k * log(theta)` or `-N * log(sigma)`.
        self.mark(|term| {
            term.made_of.variates.is_empty() && term.made_of.counts && !term.made_of.parameters.is_empty()
        });
    }

    /// A loop, branch or function that holds likelihoods and no evident prior holds nothing else.
    fn by_company(&mut self) {
        let groups = |role| self.with_role(role).filter_map(|term| term.group).collect::<Vec<_>>();
        let (likelihoods, priors) = (groups(Role::Likelihood), groups(Role::Prior));
        self.mark(|term| term.group.is_some_and(|group| likelihoods.contains(&group) && !priors.contains(&group)));
    }

    /// The density that a normaliser is written apart from: the nearest with the same parameters among its arguments.
    fn normalised_by(&self, at: usize) -> Option<usize> {
        let normaliser = Some(&self.terms[at]).filter(|term| is_normaliser(term))?;
        let wanted = &normaliser.made_of.parameters;
        let fits = |term: &Term| {
            let variates = Ingredients::union(densities(term).map(|variate| &variate.made_of));
            densities(term).next().is_some() && *wanted == &term.made_of.parameters - &variates.parameters
        };
        let fitting = (0..self.terms.len()).filter(|&other| fits(&self.terms[other]));
        fitting.min_by_key(|&other| (other.abs_diff(at), other))
    }
}
