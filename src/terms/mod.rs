//! The terms of a program's log density, each tagged as prior, likelihood or Jacobian.
//!
//! ```text
//! typed tree -> flow (what each value is made of) -> split (the terms) -> roles (their tags)
//! ```
//!
//! All that is done with the tags is a rewrite of the typed tree, which then compiles like any other program: one
//! without its likelihood, one with a prior [replaced](replace_priors), or one whose terms have become
//! [observations](Observation).

mod constraints;
mod flow;
mod observations;
mod paths;
mod replace;
mod roles;
mod split;
mod sums;

use self::flow::{Flow, Ingredients, Probability, Variables, Variate};
pub use self::observations::{Flaw, Form, Group, OBSERVE, Observation, Plan, Purpose};
use self::paths::Root;
pub use self::replace::replace_priors;
pub use self::roles::{Correction, Role};
use crate::error::{Error, Result, Span};
use crate::stan::tree::{Expr, ExprKind, Program, Stmt, Truncation, Type, VariableId};

/// One part of the log density, such as a `~` statement or a density in a sum with its normalising constant.
#[derive(Clone, Debug)]
pub struct Term {
    /// Its statement.
    pub span: Span,
    /// The statements that call the function that it is in, the outermost first.
    pub calls: Vec<Span>,
    value: Expr,
    truncation: Option<Truncation>,
    /// The value is the product of the `weights` and the sum of the `core`.
    weights: Vec<Expr>,
    core: Expr,
    /// The name of the density or distribution function that the core calls.
    family: Option<String>,
    jacobian: bool,
    made_of: Ingredients,
    /// What decides whether it is added.
    guard: Ingredients,
    /// What its densities are all of.
    subject: Option<Subject>,
    /// The variables that its core works through element by element.
    mentions: Vec<Subject>,
    /// The calls in it that add terms of their own.
    effects: Vec<Expr>,
    visible: Vec<VariableId>,
    /// Numbers the innermost loop, or else branch or call, that it stands in.
    group: Option<usize>,
    /// Numbers the innermost loop of its own function.
    turn: Option<usize>,
    /// Whether it is in any loop.
    repeated: bool,
    /// Whether it is in any branch.
    conditional: bool,
}

/// What a density is of.
#[derive(Clone, Debug)]
struct Subject {
    /// The variate, or the data that it is an elementwise function of.
    path: Expr,
    /// The variable of the program's blocks that the path is a part of.
    root: Option<Root>,
    name: Option<String>,
    /// Whether the variate is the path itself, and no function of parameters.
    is_plain: bool,
    is_data: bool,
    is_merged: bool,
}

/// A term with its role.
#[derive(Clone, Debug)]
pub struct Tagged {
    pub term: Term,
    pub role: Role,
    /// Whether the role rests on circumstances, because the term is no density of data or of parameters.
    pub guessed: bool,
    /// The parameters whose prior it is, or would be.
    parameters: Variables,
}

/// The terms of a program, in the order of its statements.
pub struct Terms<'a> {
    program: &'a Program,
    pub tagged: Vec<Tagged>,
}

impl<'a> Terms<'a> {
    /// The `corrections` overrule what the program suggests.
    pub fn of(program: &'a Program, corrections: &[Correction]) -> Result<Self> {
        let mut terms = Vec::new();
        let (_, scaled) = split::split(program, &mut |term| {
            terms.push(term);
            None
        })?;
        if let Some(term) = terms.iter().find(|term| term.made_of.target || term.guard.target) {
            let message = "this term depends on `target()`, so the log density is not a prior plus a likelihood";
            return Err(Error::unsupported(term.span, message));
        }
        Ok(Self { program, tagged: roles::tag(program, &terms, &scaled, corrections) })
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Tagged> + Clone {
        self.tagged.iter().filter(move |tagged| tagged.role == role)
    }

    /// The variables of the data and the transformed data that the likelihood is of.
    pub fn observed(&self) -> Variables {
        let variates = self.with_role(Role::Likelihood).flat_map(|tagged| &tagged.term.made_of.variates);
        let roots = self.with_role(Role::Likelihood).filter_map(|tagged| tagged.term.subject.as_ref());
        let roots = roots.filter(|subject| subject.is_data).filter_map(|subject| Some(subject.root?.variable));
        variates.flat_map(|variate| variate.made_of.offsets.iter().copied()).chain(roots).collect()
    }

    /// The parameters that other priors depend on, but that have none of their own.
    pub fn bare_hyperparameters(&self) -> Variables {
        let priors = self.tagged.iter().filter(|tagged| tagged.role.is_prior() || tagged.term.has_gaps());
        let used: Variables = priors.clone().flat_map(|tagged| tagged.term.made_of.parameters.clone()).collect();
        &used - &priors.flat_map(|tagged| tagged.parameters.clone()).collect()
    }

    /// The program with what `replace` gives in the place of each term. It is told the term's position.
    fn rewritten(&self, mut replace: impl FnMut(usize, &Tagged) -> Option<Expr>) -> Result<Program> {
        let mut terms = self.tagged.iter().enumerate();
        let (program, _) = split::split(self.program, &mut |_| {
            let (position, tagged) = terms.next().expect("a program is always split in the same way");
            replace(position, tagged)
        })?;
        Ok(program)
    }
}

impl Term {
    /// The name of the variable that it is the density of.
    pub fn subject(&self) -> Option<&str> {
        self.subject.as_ref()?.name.as_deref()
    }

    /// Whether it is the density of data whose gaps are parameters.
    fn has_gaps(&self) -> bool {
        self.subject.as_ref().is_some_and(|subject| subject.is_merged)
    }

    /// Zero, after the calls in the term that add other terms.
    fn nothing(&self) -> Expr {
        let zero = Expr { kind: ExprKind::Real(0.0), ty: Type::Real, span: self.value.span };
        if self.effects.is_empty() {
            return zero;
        }
        let members: Vec<_> = std::iter::once(zero.clone()).chain(self.effects.iter().cloned()).collect();
        let ty = Type::Tuple(members.iter().map(|member| member.ty.clone()).collect());
        Expr {
            kind: ExprKind::Member(Box::new(Expr { kind: ExprKind::Tuple(members), ty, span: zero.span }), 0),
            ..zero
        }
    }
}

/// The names of the transformed parameters that are made of densities, as an `lprior` or a `log_lik` is.
pub fn log_densities(program: &Program) -> Vec<&str> {
    let frame = Flow::new(program).blocks();
    let is_density = |variate: &Variate| variate.kind != Probability::Tail;
    let found = declared(&program.transformed_parameters).map(|variable| variable.0 as usize);
    found
        .filter(|&at| frame.values[at].variates.iter().any(is_density))
        .map(|at| &*program.variables[at].name)
        .collect()
}

/// The variables that some statements declare, apart from those in their inner blocks.
fn declared(stmts: &[Stmt]) -> impl Iterator<Item = VariableId> {
    stmts.iter().filter_map(Stmt::declaration).map(|declaration| declaration.variable)
}

fn contains(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
}
