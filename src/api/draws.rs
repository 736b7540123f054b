//! The draws of some variables, wherever they come from, read in bounded memory.
//!
//! A fresh fit holds only unconstrained positions. Everything that has a name is generated from them when it is asked
//! for, and each draw has its own random stream, so a value is the same however often it is generated.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use nalgebra::DMatrix;

use super::{Error, Result, Selection};
use crate::backend::cpu::{Generated, Runner};
use crate::data::Labels;
use crate::diagnostics::Layout;
use crate::error;
use crate::ir::{self, Origin, Variable};
use crate::sampler::Run;
use crate::stan::Sources;

/// A batch of draws holds 64 MiB, or up to 512 MiB where it would otherwise have too few to keep the cores busy.
const BATCH_NUMBERS: [usize; 2] = [1 << 23, 1 << 26];
const BUSY_DRAWS: usize = 64;

/// The draws of some variables: a fit's own, or those of something derived from it. It is cheap to clone.
///
/// A matrix of draws has one in each row, in the order of [`Layout::index`], and an element in each column, with the
/// last index running fastest.
#[derive(Clone)]
pub struct Draws {
    pub(super) variables: Arc<[Variable]>,
    pub(super) labels: Arc<Labels>,
    pub(super) held: Arc<Selection>,
    pub(super) layout: Layout,
    pub(super) source: Arc<dyn Source>,
}

/// Where draws come from.
pub(super) trait Source: Send + Sync {
    /// The elements at some ascending positions, in some draws.
    fn read(&self, draws: &[usize], positions: &[usize]) -> Result<Block>;

    /// Whether reading a few elements costs about as much as reading all.
    fn runs_a_program(&self) -> bool {
        true
    }
}

pub(super) struct Block {
    pub values: DMatrix<f64>,
    /// The start of what a program printed on the way.
    pub printed: String,
}

impl Draws {
    pub(super) fn new(
        variables: impl Into<Arc<[Variable]>>,
        labels: &Arc<Labels>,
        layout: Layout,
        source: impl Source + 'static,
    ) -> Self {
        let variables = variables.into();
        let held = Arc::new(Selection::all(&variables));
        Self { variables, labels: Arc::clone(labels), held, layout, source: Arc::new(source) }
    }

    /// The variables of a model, at the positions of its run.
    pub(super) fn of_model(
        model: &Arc<ir::Model>,
        run: &Arc<Run>,
        sources: &Arc<Sources>,
        labels: &Arc<Labels>,
    ) -> Self {
        let derived = model.variables.iter().filter(|variable| variable.origin != Origin::Parameter);
        let first_derived = derived.flat_map(|variable| variable.elements.clone()).next();
        let runner = |program: fn(&ir::Model) -> &ir::Program| {
            let model = Arc::clone(model);
            lazily(move || Runner::new(program(&model)))
        };
        let generator = Generator {
            runner: runner(|model| &model.generate),
            parameters: first_derived.map(|end| (end, runner(|model| &model.constrain))),
            run: Arc::clone(run),
            seed: run.seed,
            sources: Arc::clone(sources),
        };
        Self::new(&model.variables[..], labels, run.layout, generator)
    }

    /// In the program's order. A run that was saved in part lists them all, and [`held`](Self::held) says which it has.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The elements that it has draws of.
    pub fn held(&self) -> &Selection {
        &self.held
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The elements that go by these names: whole variables (`line`), parts (`line[2]`, `line[Control]`) or numbers.
    ///
    /// Of a variable that was saved in part, a name stands for what there is.
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Selection> {
        let select = |name: &str| {
            let named = Selection::named(&self.variables, &[self.labels.indexed(name)])?;
            let held = named.intersection(&self.held);
            if held.is_empty() && !named.is_empty() { Err(not_saved(name)) } else { Ok(held) }
        };
        names.iter().map(|name| select(name.as_ref())).collect()
    }

    /// The draws of a variable (`beta`) or of a part of one (`beta[2]`).
    pub fn get(&self, name: &str) -> Result<DMatrix<f64>> {
        self.values(&Selection::named(&self.variables, &[self.labels.indexed(name)])?)
    }

    /// The draws of some elements. It may run the whole program, so ask for all that are needed at once.
    pub fn values(&self, selection: &Selection) -> Result<DMatrix<f64>> {
        self.values_at(0..self.layout.draws(), selection)
    }

    /// The same for some of the draws, which are given by their [`Layout::index`].
    pub fn values_at(&self, draws: impl IntoIterator<Item = usize>, selection: &Selection) -> Result<DMatrix<f64>> {
        self.check(selection)?;
        let draws: Vec<usize> = draws.into_iter().collect();
        if let Some(draw) = draws.iter().find(|&&draw| draw >= self.layout.draws()) {
            return Err(error::Error::usage(format!("there is no draw {draw} among {}", self.layout.draws())).into());
        }
        Ok(self.source.read(&draws, selection.positions())?.values)
    }

    /// The same for a stretch of the draws when one whole chain follows another, as they do in files.
    pub(crate) fn values_by_chain(&self, stretch: Range<usize>, selection: &Selection) -> Result<DMatrix<f64>> {
        self.values_at(self.layout.by_chain(stretch), selection)
    }

    /// Refuses a selection that it does not hold.
    pub(crate) fn check(&self, selection: &Selection) -> Result<()> {
        if !selection.fits(&self.variables) {
            return Err(error::Error::usage("the selection is from another model").into());
        }
        let absent = selection.retaining(|position| !self.held.contains(position));
        absent.elements(&self.variables).next().map_or(Ok(()), |element| Err(not_saved(&element.name())))
    }
}

/// How many draws of this many elements to hold at once.
pub(crate) fn batch_length(elements: usize) -> usize {
    let [usual, most] = BATCH_NUMBERS.map(|numbers| numbers / elements.max(1));
    usual.max(most.min(BUSY_DRAWS)).max(1)
}

/// Stretches of at most a length that cover a count.
pub(crate) fn batches(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(length).map(move |start| start..count.min(start + length))
}

fn not_saved(name: &str) -> Error {
    error::Error::data(format!("`{name}` was not saved with the run"))
        .note("it holds only what --variables named when it was fitted")
        .into()
}

type LazyRunner = LazyLock<Runner, Box<dyn FnOnce() -> Runner + Send>>;

fn lazily(make: impl FnOnce() -> Runner + Send + 'static) -> LazyRunner {
    LazyLock::new(Box::new(make))
}

/// Runs a program at a run's unconstrained positions.
struct Generator {
    runner: LazyRunner,
    /// A shorter program for the elements before a position: whoever wants only parameters does not wait for the rest.
    parameters: Option<(usize, LazyRunner)>,
    run: Arc<Run>,
    seed: u64,
    sources: Arc<Sources>,
}

impl Source for Generator {
    fn read(&self, draws: &[usize], positions: &[usize]) -> Result<Block> {
        let shorter = self.parameters.as_ref().filter(|(end, _)| positions.last() < Some(end));
        let runner = shorter.map_or(&self.runner, |(_, runner)| runner);
        let generated =
            runner.generate_at(&self.run.draws, |row| (draws[row], draws[row]), draws.len(), self.seed, positions);
        whole(generated, &self.sources).map_err(|mut error| {
            if self.parameters.is_some() {
                error = error.note("the parameters alone can still be summarised, by naming only them");
            }
            self.run
                .problems
                .iter()
                .fold(error, |error, problem| error.note(format!("the fit is at fault too: {problem}")))
        })
    }
}

/// What a program generated, unless it failed in any draw.
pub(super) fn whole(generated: error::Result<Generated>, sources: &Arc<Sources>) -> Result<Block> {
    let Generated { values, failures, printed } = generated.map_err(|cause| Error::new(cause, sources))?;
    let Some((_, failure)) = failures.first() else { return Ok(Block { values, printed }) };
    Err(Error::new(failure.clone(), sources).note(format!("{} of {} draws failed", failures.len(), values.nrows())))
}
