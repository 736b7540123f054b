//! A finished run, fresh or opened from a store, read by Stan's names.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use serde_json::{Map, Value};

use super::{Changes, DEFAULT_QUANTILES, Draws, Model, Program, Result, Selection, Summaries};
use crate::data::{Data, DataVariable, Labels};
use crate::diagnostics::{Problem, Summary};
use crate::error::Error;
use crate::ir::{Origin, Variable};
use crate::sampler::{Cancel, Options, Run};
use crate::stan::Sources;

/// The draws of a model, whether to trust them, and all that they were made from. It is cheap to clone.
#[derive(Clone)]
pub struct Fit {
    pub(super) run: Arc<Run>,
    pub(super) posterior: Draws,
    pub(super) groups: BTreeMap<Group, Draws>,
    pub(super) annotations: Map<String, Value>,
    pub(super) options: Options,
    pub(super) sources: Arc<Sources>,
    pub(super) recipe: Recipe,
    pub(super) data: Arc<[DataVariable]>,
    /// An opened fit compiles its program only if that is asked for.
    pub(super) model: OnceLock<Model>,
}

/// What it takes to compile a fit's model again, besides its sources and data.
#[derive(Clone)]
pub(super) struct Recipe {
    /// That of the transformed data block.
    pub seed: u64,
    pub changes: Changes,
    /// The data variables that the likelihood is of. A fresh fit asks its program, and only when it needs them.
    pub observed: Option<Vec<String>>,
}

/// Draws that a fit can carry besides its own. Each of their variables is named after an observed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Group {
    /// The log likelihood of each observation.
    LogLikelihood,
    /// The observations, simulated anew from each draw.
    Replicates,
}

impl Fit {
    pub(crate) fn new(model: Model, options: &Options, run: Run) -> Self {
        let (run, sources) = (Arc::new(run), Arc::clone(model.program().sources()));
        Self {
            posterior: Draws::of_model(&model.ir, &run, &sources, &model.labels),
            run,
            groups: BTreeMap::new(),
            annotations: model.program().annotations(),
            options: Options { cancel: Cancel::default(), gpu: None, ..options.clone() },
            sources,
            recipe: Recipe { seed: model.seed(), changes: model.program().changes().clone(), observed: None },
            data: model.data_variables().into(),
            model: model.into(),
        }
    }

    /// Whether the diagnostics pass.
    pub fn converged(&self) -> bool {
        self.run.converged()
    }

    /// Why the fit cannot be trusted, and what to try.
    pub fn problems(&self) -> &[Problem] {
        &self.run.problems
    }

    /// The sampler's own record: the device, the chains, their unconstrained positions and their transitions.
    ///
    /// The positions have no coordinates in a run that was saved without some of its parameters.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// What the fit was asked for.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether the likelihood was left out.
    pub fn is_prior(&self) -> bool {
        self.recipe.changes.without_likelihood
    }

    /// The parameters, transformed parameters and generated quantities, in the program's order.
    pub fn variables(&self) -> &[Variable] {
        self.posterior.variables()
    }

    /// The names of the variables' dimensions, and their labels.
    pub fn labels(&self) -> &Labels {
        &self.posterior.labels
    }

    /// The name and text of each of the program's files, its own first.
    pub fn program_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.files()
    }

    /// The values of a variable of the data or transformed data blocks.
    pub fn data(&self, name: &str) -> Option<&DataVariable> {
        self.data.iter().find(|variable| variable.name == name)
    }

    /// The data, then the transformed data.
    pub fn data_variables(&self) -> &[DataVariable] {
        &self.data
    }

    /// The model that was fitted. An opened fit compiles it at the first call.
    pub fn model(&self) -> Result<&Model> {
        if let Some(model) = self.model.get() {
            return Ok(model);
        }
        let program = Program::check(Sources::clone(&self.sources))?.changed(&self.recipe.changes)?;
        let model = program.compile(&Data::of_variables(&self.data), self.recipe.seed)?;
        Ok(self.model.get_or_init(|| model.with_labels(self.labels().clone())))
    }

    /// The draws of the program's variables.
    pub fn posterior(&self) -> &Draws {
        &self.posterior
    }

    /// The elements of the parameters that it holds.
    pub fn parameters(&self) -> Selection {
        Selection::parameters(self.variables()).intersection(self.posterior.held())
    }

    /// The draws of a variable (`beta`) or of a part of one (`beta[2]`).
    ///
    /// Each row is a draw, in the order of [`Layout::index`](crate::Layout::index). Each column is an element, with
    /// the last index running fastest.
    pub fn draws(&self, name: &str) -> Result<DMatrix<f64>> {
        self.posterior.get(name)
    }

    /// The summary of one number, such as `sigma` or `beta[2]`. For many, [`summaries`](Self::summaries) is quicker.
    pub fn summary(&self, name: &str) -> Result<Summary> {
        let selection = self.posterior.select(&[name])?;
        if selection.len() != 1 {
            let cause = Error::usage(format!("`{name}` has {} elements, and a summary is of one", selection.len()));
            return Err(cause.note("give its indexes, or call `summaries`").into());
        }
        Ok(self.summarise(&selection, &DEFAULT_QUANTILES)?.rows.remove(0).1)
    }

    /// The summaries of all the elements that go by these names, with quantiles at these probabilities.
    pub fn summaries(&self, names: &[impl AsRef<str>], probabilities: &[f64]) -> Result<Summaries<'_>> {
        self.summarise(&self.posterior.select(names)?, probabilities)
    }

    /// The summaries of a selection from this fit's model. However large it is, at most 2 GiB of its draws are held.
    pub fn summarise(&self, selection: &Selection, probabilities: &[f64]) -> Result<Summaries<'_>> {
        self.posterior.summarise(selection, probabilities)
    }

    /// Has the fit carry draws that were derived from it, and save them with its own.
    ///
    /// # Panics
    /// If their chains are not the fit's.
    pub fn attach(&mut self, group: Group, draws: Draws) {
        assert_eq!(draws.layout(), self.run.layout, "a group has a draw for each of the fit's");
        self.groups.insert(group, draws);
    }

    /// What was given to [`attach`](Self::attach).
    pub fn group(&self, group: Group) -> Option<&Draws> {
        self.groups.get(&group)
    }

    /// Has the fit carry a result or a remark, and save it.
    pub fn annotate(&mut self, key: &str, value: Value) {
        self.annotations.insert(key.to_owned(), value);
    }

    /// What was given to [`annotate`](Self::annotate).
    pub fn annotation(&self, key: &str) -> Option<&Value> {
        self.annotations.get(key)
    }

    /// The data variables that the likelihood is of.
    pub(super) fn observed(&self) -> Vec<String> {
        self.recipe.observed.clone().or_else(|| Some(self.model.get()?.program().observed())).unwrap_or_default()
    }

    /// Whether the run has its unconstrained positions.
    pub(crate) fn has_positions(&self) -> bool {
        self.run.draws.nrows() == self.dimension()
    }

    /// The number of unconstrained coordinates.
    pub(crate) fn dimension(&self) -> usize {
        let parameters = self.variables().iter().filter(|variable| variable.origin == Origin::Parameter);
        parameters.map(|variable| variable.coordinates.end).max().unwrap_or(0)
    }
}
