//! Summaries of any number of variables, a group of them at a time.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Draws, Element, Result, Selection};
use crate::data::Labels;
use crate::diagnostics::{Summariser, Summary};
use crate::error::Error;

/// The probabilities of the quantiles that a summary has unless it is given others.
pub const DEFAULT_QUANTILES: [f64; 3] = [0.05, 0.5, 0.95];
/// Summarising holds from 512 MiB to 2 GiB of draws at once.
pub(super) const HELD_NUMBERS: [usize; 2] = [1 << 26, 1 << 28];
/// Each group of generated numbers costs a run of the whole program, so there are never more groups than this.
const GROUPS: usize = 8;

/// The summaries of some elements. They display as a table.
#[derive(Clone, Debug)]
pub struct Summaries<'a> {
    /// Those of each summary's quantiles.
    pub probabilities: Vec<f64>,
    pub rows: Vec<(Element<'a>, Summary)>,
    pub intervals: Option<Intervals>,
    /// What a table calls the elements.
    pub labels: &'a Labels,
    /// The start of what the program printed while it generated the draws' variables.
    pub printed: String,
}

/// Highest-density intervals: for each row of some summaries, the shortest interval with a share of the draws.
#[derive(Clone, Debug, PartialEq)]
pub struct Intervals {
    pub probability: f64,
    /// They are NaN where any draw is, or where there are none.
    pub bounds: Vec<[f64; 2]>,
}

impl<'a> Summaries<'a> {
    /// Adds the rows of other summaries that have the same columns.
    pub(crate) fn append(&mut self, other: Summaries<'a>) {
        self.rows.extend(other.rows);
        if let (Some(intervals), Some(more)) = (&mut self.intervals, other.intervals) {
            intervals.bounds.extend(more.bounds);
        }
    }
}

impl Draws {
    /// The summaries of some elements, with quantiles at these probabilities. At most 2 GiB of draws are held at once.
    pub fn summarise(&self, selection: &Selection, probabilities: &[f64]) -> Result<Summaries<'_>> {
        self.summarise_holding(HELD_NUMBERS, selection, probabilities, None)
    }

    /// The same, and with `hdi` the highest-density intervals of that probability.
    pub fn summarise_with(
        &self,
        selection: &Selection,
        probabilities: &[f64],
        hdi: Option<f64>,
    ) -> Result<Summaries<'_>> {
        self.summarise_holding(HELD_NUMBERS, selection, probabilities, hdi)
    }

    fn summarise_holding(
        &self,
        held: [usize; 2],
        selection: &Selection,
        probabilities: &[f64],
        hdi: Option<f64>,
    ) -> Result<Summaries<'_>> {
        if let Some(wrong) = probabilities.iter().find(|probability| !(0.0..=1.0).contains(*probability)) {
            return Err(Error::usage(format!("a quantile's probability is {wrong}, not from 0 to 1")).into());
        }
        if let Some(wrong) = hdi.filter(|&probability| !(probability > 0.0 && probability < 1.0)) {
            return Err(Error::usage(format!("an interval's probability is {wrong}, not between 0 and 1")).into());
        }
        let summariser = Summariser::new(self.layout, probabilities);
        let (mut summaries, mut bounds) = (Vec::with_capacity(selection.len()), Vec::new());
        let printed = self.in_groups(held, selection, &mut |values| {
            summaries.par_extend(columns(values).map(|draws| summariser.summarise(draws)));
            if let Some(probability) = hdi {
                bounds.par_extend(columns(values).map(|draws| shortest_interval(draws, probability)));
            }
        })?;
        Ok(Summaries {
            probabilities: probabilities.to_vec(),
            rows: selection.elements(&self.variables).zip(summaries).collect(),
            intervals: hdi.map(|probability| Intervals { probability, bounds }),
            labels: &self.labels,
            printed,
        })
    }

    /// Visits all the draws of one group of elements after another. Gives what the program printed.
    pub(super) fn in_groups(
        &self,
        held: [usize; 2],
        selection: &Selection,
        visit: &mut dyn FnMut(&DMatrix<f64>),
    ) -> Result<String> {
        self.check(selection)?;
        let draws: Vec<usize> = (0..self.layout.draws()).collect();
        let [least, most] = held.map(|numbers| (numbers / draws.len().max(1)).max(1));
        let wanted = if self.source.runs_a_program() { selection.len().div_ceil(GROUPS) } else { least };
        #[cfg(feature = "store")]
        if wanted > most {
            // Too many to generate again for each group: they are generated once, and read back from a file.
            let (_folder, spilled) = self.spill(selection)?;
            let first = &draws[..draws.len().min(super::batch_length(selection.len()))];
            let printed = self.source.read(first, selection.positions())?.printed;
            return spilled.in_groups(held, selection, visit).map(|_| printed);
        }
        let mut printed = String::new();
        // A program with no variables may still print or fail.
        for group in
            selection.positions().chunks(wanted.clamp(least, most)).chain(selection.is_empty().then_some(&[][..]))
        {
            let block = self.source.read(&draws, group)?;
            visit(&block.values);
            printed = block.printed;
        }
        Ok(printed)
    }
}

pub(super) fn columns(values: &DMatrix<f64>) -> impl IndexedParallelIterator<Item = &[f64]> {
    let count = values.nrows();
    (0..values.ncols()).into_par_iter().map(move |column| &values.as_slice()[column * count..][..count])
}

/// The first of the shortest intervals between two draws that are a share of the draws apart (Chen and Shao, 1999).
fn shortest_interval(draws: &[f64], probability: f64) -> [f64; 2] {
    if draws.is_empty() || draws.iter().any(|draw| draw.is_nan()) {
        return [f64::NAN; 2];
    }
    let mut sorted = draws.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let apart = ((probability * sorted.len() as f64) as usize).min(sorted.len() - 1);
    let width = |[low, high]: &[f64; 2]| if low == high { 0.0 } else { high - low };
    let intervals = sorted.iter().zip(&sorted[apart..]).map(|(&low, &high)| [low, high]);
    intervals.min_by(|a, b| width(a).total_cmp(&width(b))).expect("there is a draw")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Data, Device, Options, Program};

    #[test]
    fn summarising_in_groups_or_through_a_file_gives_what_summarising_at_once_does() {
        let text = "parameters { real x; } model { x ~ std_normal(); }
            generated quantities { array[4, 5] real y = to_array_2d(to_matrix(normal_rng(rep_vector(x, 20), 1), 4, 5)); }";
        let options = Options { device: Device::Cpu, seed: 1, ess: Some(400), ..Options::default() };
        let fit = Program::new(text).unwrap().sample(&Data::new(), &options).unwrap();
        let draws = fit.posterior();
        let selection = draws.select(&["x", "y[1]", "y[2,2]", "y[4]"]).unwrap();
        let summaries = |elements: usize| {
            let held = [elements * draws.layout().draws(); 2];
            let summaries = draws.summarise_holding(held, &selection, &[0.5], Some(0.9)).unwrap();
            let rows: Vec<_> = summaries.rows.into_iter().map(|(element, summary)| (element.name(), summary)).collect();
            (rows, summaries.intervals)
        };
        let at_once = summaries(100);
        assert_eq!(at_once.0.len(), 12);
        assert_eq!(summaries(3), at_once);
        assert_eq!(summaries(1), at_once);
    }

    #[test]
    fn the_shortest_interval_leaves_out_the_long_tail() {
        assert_eq!(shortest_interval(&[9.0, 0.0, 1.0, 1.5, 4.0], 0.5), [0.0, 1.5]);
        assert_eq!(shortest_interval(&[f64::INFINITY, 1.0, f64::INFINITY, 2.0, 3.0], 0.5), [1.0, 3.0]);
        assert_eq!(shortest_interval(&[7.0], 0.99), [7.0, 7.0]);
        assert!(shortest_interval(&[1.0, f64::NAN], 0.5)[0].is_nan());
    }
}
