//! A finished run, read by Stan's names.
//!
//! A fit holds only unconstrained positions. Everything that has a name is generated from them when it is asked
//! for, and each draw has its own random stream, so a value is the same however often it is generated.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Element, Error, Result, Selection};
use crate::backend::cpu::{Generated, Runner};
use crate::diagnostics::{Problem, Summariser, Summary};
use crate::error;
use crate::ir::{self, Origin, Variable};
use crate::sampler::Run;
use crate::stan::Sources;

/// The probabilities of the quantiles that a summary has unless it is given others.
pub const DEFAULT_QUANTILES: [f64; 3] = [0.05, 0.5, 0.95];
/// Summarising holds from 512 MiB to 2 GiB of generated numbers at once.
const HELD_NUMBERS: [usize; 2] = [1 << 26, 1 << 28];
/// Each group of numbers costs a run of the whole program, so more are held rather than make more groups than this.
const GROUPS: usize = 8;

/// The draws of a model, and whether to trust them.
pub struct Fit {
    model: Arc<ir::Model>,
    sources: Arc<Sources>,
    /// The runners of the model's `constrain` and `generate` programs.
    constrainer: OnceLock<Runner>,
    generator: OnceLock<Runner>,
    run: Run,
}

/// The summaries of some elements. They display as a table.
#[derive(Clone, Debug)]
pub struct Summaries<'a> {
    /// Those of each summary's quantiles.
    pub probabilities: Vec<f64>,
    pub rows: Vec<(Element<'a>, Summary)>,
    /// The start of what the program printed while it generated the draws' variables.
    pub printed: String,
}

impl Fit {
    pub(super) fn new(model: Arc<ir::Model>, sources: Arc<Sources>, run: Run) -> Self {
        Self { model, sources, constrainer: OnceLock::new(), generator: OnceLock::new(), run }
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
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The parameters, transformed parameters and generated quantities, in the program's order.
    pub fn variables(&self) -> &[Variable] {
        &self.model.variables
    }

    /// The draws of a variable (`beta`) or of a part of one (`beta[2]`).
    ///
    /// Each row is a draw, in the order of [`Layout::index`](crate::Layout::index). Each column is an element, with
    /// the last index running fastest.
    pub fn draws(&self, name: &str) -> Result<DMatrix<f64>> {
        let selection = Selection::named(self.variables(), &[name])?;
        Ok(self.generate(selection.positions())?.values)
    }

    /// The summary of one number, such as `sigma` or `beta[2]`. For many, [`summaries`](Self::summaries) is quicker.
    pub fn summary(&self, name: &str) -> Result<Summary> {
        let selection = Selection::named(self.variables(), &[name])?;
        if selection.len() != 1 {
            let cause =
                error::Error::usage(format!("`{name}` has {} elements, and a summary is of one", selection.len()));
            return Err(cause.note("give its indexes, or call `summaries`").into());
        }
        Ok(self.summarise(&selection, &DEFAULT_QUANTILES)?.rows.remove(0).1)
    }

    /// The summaries of all the elements that go by these names, with quantiles at these probabilities.
    pub fn summaries(&self, names: &[impl AsRef<str>], probabilities: &[f64]) -> Result<Summaries<'_>> {
        self.summarise(&Selection::named(self.variables(), names)?, probabilities)
    }

    /// The summaries of a selection from this fit's model. However large it is, at most 2 GiB of its draws are held.
    pub fn summarise(&self, selection: &Selection, probabilities: &[f64]) -> Result<Summaries<'_>> {
        let [least, most] = HELD_NUMBERS;
        let group = selection.len().div_ceil(GROUPS).saturating_mul(self.run.layout.draws());
        self.summarise_holding(group.clamp(least, most), selection, probabilities)
    }

    fn summarise_holding(&self, numbers: usize, selection: &Selection, probabilities: &[f64]) -> Result<Summaries<'_>> {
        if let Some(wrong) = probabilities.iter().find(|probability| !(0.0..=1.0).contains(*probability)) {
            return Err(error::Error::usage(format!("a quantile's probability is {wrong}, not from 0 to 1")).into());
        }
        if !selection.fits(self.variables()) {
            return Err(error::Error::usage("the selection is from another model").into());
        }
        let summariser = Summariser::new(self.run.layout, probabilities);
        let count = self.run.layout.draws();
        let (mut summaries, mut printed) = (Vec::with_capacity(selection.len()), String::new());
        let groups = selection.positions().chunks((numbers / count.max(1)).max(1));
        // A program with no variables may still print or fail.
        for group in groups.chain(selection.is_empty().then_some(&[][..])) {
            let generated = self.generate(group)?;
            printed = generated.printed;
            let summarise = |column| summariser.summarise(&generated.values.as_slice()[column * count..][..count]);
            summaries.par_extend((0..group.len()).into_par_iter().map(summarise));
        }
        let rows = selection.elements(self.variables()).zip(summaries).collect();
        Ok(Summaries { probabilities: probabilities.to_vec(), rows, printed })
    }

    /// Runs every draw through the program, and keeps the elements at some positions of its output.
    fn generate(&self, positions: &[usize]) -> Result<Generated> {
        let located = |cause| Error::new(cause, &self.sources);
        let generated =
            self.runner(positions).generate(&self.run.draws, 0, self.run.seed, positions).map_err(located)?;
        let Some((_, failure)) = generated.failures.first() else { return Ok(generated) };
        let (failed, draws) = (generated.failures.len(), self.run.layout.draws());
        let error = located(failure.clone().into()).note(format!("{failed} of the fit's {draws} draws failed"));
        let error = error.note("the parameters alone can still be summarised, by naming only them");
        Err(self
            .problems()
            .iter()
            .fold(error, |error, problem| error.note(format!("the fit is at fault too: {problem}"))))
    }

    /// Whoever leaves out all that is derived from the parameters does not wait for it.
    fn runner(&self, positions: &[usize]) -> &Runner {
        let derived = self.variables().iter().filter(|variable| variable.origin != Origin::Parameter);
        let first_derived = derived.flat_map(|variable| variable.elements.clone()).next();
        if first_derived.is_none_or(|first| positions.last() >= Some(&first)) {
            self.generator.get_or_init(|| Runner::new(&self.model.generate))
        } else {
            self.constrainer.get_or_init(|| Runner::new(&self.model.constrain))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Data, Device, Options, Program};

    #[test]
    fn summarising_in_groups_gives_what_summarising_at_once_does() {
        let text = "parameters { real x; } model { x ~ std_normal(); }
            generated quantities { array[7] real y = normal_rng(rep_vector(x, 7), 1); }";
        let program = Program::new(text).unwrap();
        let model = program.compile(&Data::new(), 1).unwrap();
        let fit = model.sample(&Options { device: Device::Cpu, seed: 1, ..Options::default() }).unwrap();
        let summaries = |numbers| {
            let rows = fit.summarise_holding(numbers, &model.select_all(), &[0.5]).unwrap().rows;
            rows.into_iter().map(|(element, summary)| (element.name(), summary)).collect::<Vec<_>>()
        };
        let at_once = summaries(usize::MAX);
        assert_eq!(at_once.len(), 8);
        assert_eq!(summaries(3 * fit.run.layout.draws()), at_once);
        assert_eq!(summaries(1), at_once);
    }
}
