//! The pairs of parameters that move together most.
//!
//! All pairs are screened on a few draws, and only the strongest are measured on many, so the cost stays a small part
//! of a fit's.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::summaries::columns;
use super::{Element, Fit, Result, Selection};
use crate::ir::Origin;

/// Past this many parameters, the long variables are represented by their first elements.
const MOST_ELEMENTS: usize = 1024;
const SCREENED_DRAWS: usize = 512;
const MEASURED_DRAWS: usize = 1 << 16;
const MEASURED_PAIRS: usize = 32;

/// How two parameters vary together in the draws.
#[derive(Clone, Copy, Debug)]
pub struct Correlation<'a> {
    pub elements: [Element<'a>; 2],
    /// Pearson's, from -1 to 1.
    pub coefficient: f64,
}

impl Fit {
    /// The most correlated pairs among the selection's parameters: at most 32, the strongest first.
    ///
    /// Elements that a constraint ties together, as a simplex's or a covariance matrix's, are not paired.
    pub fn correlations(&self, selection: &Selection) -> Result<Vec<Correlation<'_>>> {
        let draws = self.posterior();
        let screened = self.screened(selection);
        let elements: Vec<_> = screened.elements(draws.variables()).collect();
        if elements.len() < 2 || draws.layout().draws() < 3 {
            return Ok(Vec::new());
        }
        let scores = standardised(&draws.values_at(self.spread(SCREENED_DRAWS), &screened)?).cast::<f32>();
        let rough = scores.transpose() * &scores;
        let pairs = (0..elements.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let mut pairs: Vec<_> =
            pairs.filter(|&(a, b)| rough[(a, b)] != 0.0 && !are_tied(elements[a], elements[b])).collect();
        if pairs.len() > MEASURED_PAIRS {
            pairs.select_nth_unstable_by(MEASURED_PAIRS, |&a, &b| rough[b].abs().total_cmp(&rough[a].abs()));
            pairs.truncate(MEASURED_PAIRS);
            pairs.sort_unstable();
        }

        let pairs: Vec<_> = pairs.into_iter().map(|(first, second)| [elements[first], elements[second]]).collect();
        let paired: Selection = pairs.iter().flatten().copied().collect();
        let scores = standardised(&draws.values_at(self.spread(MEASURED_DRAWS), &paired)?);
        let column =
            |element: Element<'_>| scores.column(paired.positions().partition_point(|&at| at < element.position()));
        let measure = |elements: [_; 2]| Correlation {
            elements,
            coefficient: column(elements[0]).dot(&column(elements[1])).clamp(-1.0, 1.0),
        };
        let mut correlations: Vec<_> = pairs.into_iter().map(measure).collect();
        correlations.sort_by(|a, b| b.coefficient.abs().total_cmp(&a.coefficient.abs()));
        Ok(correlations)
    }

    /// The selection's parameters, or an equal share of each variable's.
    fn screened(&self, selection: &Selection) -> Selection {
        let parameters = self.variables().iter().filter(|variable| variable.origin == Origin::Parameter);
        let parts: Vec<&[usize]> = parameters.map(|variable| selection.within(&variable.elements)).collect();
        let taken = |most: usize| parts.iter().map(|part| part.len().min(most)).sum::<usize>();
        let share = (1..=MOST_ELEMENTS).rfind(|&most| taken(most) <= MOST_ELEMENTS).unwrap_or(1);
        let positions = parts.iter().flat_map(|part| part.iter().take(share)).take(MOST_ELEMENTS);
        Selection::of(positions.map(|&position| position..position + 1))
    }

    /// At most this many draws, evenly spaced along one chain after another.
    pub(super) fn spread(&self, most: usize) -> impl Iterator<Item = usize> {
        let layout = self.run().layout;
        layout.by_chain((0..layout.draws()).step_by(layout.draws().div_ceil(most)))
    }
}

fn are_tied(first: Element<'_>, second: Element<'_>) -> bool {
    let variable = first.variable;
    std::ptr::eq(variable, second.variable) && variable.coordinates.len() < variable.elements.len()
}

/// Each column with mean zero and length one. One that is constant up to rounding, or not finite, is all zeros.
fn standardised(values: &DMatrix<f64>) -> DMatrix<f64> {
    let standardise = |draws: &[f64]| {
        let mean = draws.iter().sum::<f64>() / draws.len() as f64;
        let length = draws.iter().map(|draw| (draw - mean).powi(2)).sum::<f64>().sqrt();
        let varies = length.is_finite() && length > 1e-12 * mean.abs() * (draws.len() as f64).sqrt();
        draws.iter().map(|draw| if varies { (draw - mean) / length } else { 0.0 }).collect::<Vec<_>>()
    };
    DMatrix::from_vec(values.nrows(), values.ncols(), columns(values).flat_map_iter(standardise).collect())
}
