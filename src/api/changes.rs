//! What is done to a program without editing it: priors replaced, roles corrected, and the likelihood left out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Error, Program, Result};
use crate::error::{self, Span};
use crate::stan::{self, Sources, tree};
use crate::terms::{Correction, Role, Terms, replace_priors};

/// How a [`Program`] differs from its text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    /// Statements such as `coef ~ normal(0, s)`, each in the place of that parameter's prior.
    pub priors: Vec<String>,
    /// The names that the priors may use although the program does not declare them. They become real data.
    pub inputs: Vec<String>,
    /// The statements that are priors, whatever they look like. Each is given as the variable that it is the density
    /// of, as a line number, or as `FILE:LINE`.
    pub as_prior: Vec<String>,
    /// The statements that are likelihood, given in the same way.
    pub as_likelihood: Vec<String>,
    /// Whether the program compiles to its prior, as [`Model::prior`](super::Model::prior) has it.
    pub without_likelihood: bool,
}

impl Changes {
    /// What a fit's annotations keep the statements under that were left out, and that were replaced.
    pub(crate) const LEFT_OUT: &str = "likelihood";
    pub(crate) const REPLACED: &str = "priors";
}

/// A statement that adds to the log density, and what it was taken for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub role: Role,
    /// Whether the role is a guess: the statement is no plain density of data, or of parameters.
    pub guessed: bool,
    pub file: String,
    /// Where it starts, counted from one.
    pub line: usize,
    /// On one line.
    pub text: String,
}

/// A program's changes, and what came of them.
#[derive(Default)]
pub(super) struct Changed {
    changes: Changes,
    corrections: Vec<Correction>,
    replaced: Vec<Span>,
}

/// What a prior such as `beta[2] ~ normal(0, 1)` is of, written without spaces.
pub fn prior_target(prior: &str) -> Result<String> {
    let mut sources = Sources::new("", "");
    stan::left_of_prior(&mut sources, prior).map_err(|cause| Error::new(cause, &Arc::new(sources)))
}

impl Program {
    /// The program with other priors for some parameters. Those of the `inputs` that the priors use and the program
    /// does not declare become real variables of its data block.
    ///
    /// ```
    /// use manychain::{Data, Program};
    ///
    /// let program = Program::new("parameters { real x; } model { x ~ normal(0, 1); }")?;
    /// let wider = program.with_priors(&["x ~ normal(0, s)"], &["s"])?;
    /// wider.compile(&Data::new().with("s", 10.0), 1)?;
    /// # Ok::<(), manychain::Error>(())
    /// ```
    pub fn with_priors(&self, priors: &[impl AsRef<str>], inputs: &[&str]) -> Result<Self> {
        let mut changes = self.changes().clone();
        changes.priors.extend(priors.iter().map(|prior| prior.as_ref().to_owned()));
        changes.inputs.extend(inputs.iter().map(|&input| input.to_owned()));
        self.changed(&changes)
    }

    pub fn changes(&self) -> &Changes {
        &self.changed.changes
    }

    /// The program as it is written, with these changes and no others.
    pub fn changed(&self, changes: &Changes) -> Result<Self> {
        if changes == self.changes() {
            return Ok(self.clone());
        }
        let mut sources = Sources::clone(&self.sources);
        let outcome = apply(&mut sources, changes);
        let sources = Arc::new(sources);
        let (tree, changed) = outcome.map_err(|cause| Error::new(cause, &sources))?;
        Ok(Self { sources, tree: Arc::new(tree), changed: Arc::new(changed) })
    }

    /// The statements that add to the log density, in the order that they run. One that adds to both the prior and
    /// the likelihood is there for each.
    pub fn statements(&self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        for tagged in self.terms().map_err(|cause| self.error(cause))?.tagged {
            // Calls of one function differ only where they are made.
            let span = tagged.term.calls.first().copied().unwrap_or(tagged.term.span);
            let statement = self.statement(span, tagged.role, tagged.guessed);
            let is_same = |known: &&mut Statement| **known == Statement { guessed: known.guessed, ..statement.clone() };
            match statements.iter_mut().rev().find(is_same) {
                Some(known) => known.guessed |= statement.guessed,
                None => statements.push(statement),
            }
        }
        Ok(statements)
    }

    /// The statements of the text whose priors have been replaced.
    pub fn replaced(&self) -> Vec<Statement> {
        let mut spans = self.changed.replaced.clone();
        spans.dedup();
        spans.into_iter().map(|span| self.statement(span, Role::Prior, false)).collect()
    }

    /// The variables of the data and the transformed data that the likelihood is of.
    pub fn observed(&self) -> Vec<String> {
        let observed = self.terms().map(|terms| terms.observed()).unwrap_or_default();
        observed.iter().map(|variable| self.tree.variables[variable.0 as usize].name.clone()).collect()
    }

    /// What a fit of it says of its changes.
    pub(super) fn annotations(&self) -> Map<String, Value> {
        let Changes { priors, without_likelihood, .. } = self.changes();
        let left_out =
            || self.statements().into_iter().flatten().filter(|statement| statement.role == Role::Likelihood);
        let likelihood = without_likelihood.then(|| (Changes::LEFT_OUT, json!(left_out().collect::<Vec<_>>())));
        let priors =
            (!priors.is_empty()).then(|| (Changes::REPLACED, json!({"given": priors, "replaced": self.replaced()})));
        likelihood.into_iter().chain(priors).map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub(super) fn terms(&self) -> error::Result<Terms<'_>> {
        Terms::of(&self.tree, &self.changed.corrections)
    }

    fn statement(&self, span: Span, role: Role, guessed: bool) -> Statement {
        let (file, line) = self.sources.location(span).map_or(("", 0), |location| (location.file, location.line));
        let lines = self.sources.text(span).lines().map(|line| line.split("//").next().unwrap_or_default());
        let text = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
        Statement { role, guessed, file: file.to_owned(), line, text }
    }
}

fn apply(sources: &mut Sources, changes: &Changes) -> error::Result<(tree::Program, Changed)> {
    let (mut tree, priors) = stan::check_with_priors(sources, &changes.priors, &changes.inputs)?;
    let told = [(&changes.as_prior, Role::Prior), (&changes.as_likelihood, Role::Likelihood)];
    let corrections = told.iter().flat_map(|(names, role)| names.iter().map(|name| correction(sources, name, *role)));
    let (corrections, mut replaced) = (corrections.collect::<error::Result<Vec<_>>>()?, Vec::new());
    if !corrections.is_empty() {
        Terms::of(&tree, &corrections)?.check(&corrections)?;
    }
    if !priors.is_empty() {
        (tree, replaced) = replace_priors(&tree, &priors, &corrections)?;
    }
    if changes.without_likelihood {
        tree = Terms::of(&tree, &corrections)?.constrained_for_prior();
    }
    Ok((tree, Changed { changes: changes.clone(), corrections, replaced }))
}

fn correction(sources: &Sources, name: &str, role: Role) -> error::Result<Correction> {
    let name = name.trim();
    let (file, number) = name.rsplit_once(':').map_or((None, name), |(file, number)| (Some(file), number));
    let absent = || error::Error::usage(format!("the program has no line {name}"));
    let line = number.parse().ok().map(|number| sources.line(file, number).ok_or_else(absent)).transpose()?;
    Ok(Correction { name: name.to_owned(), line, role })
}
