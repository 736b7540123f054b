//! What the clauses of a figure of bands name, and how each one's elements line up along its axis.

use std::sync::Arc;

use super::{Bands, Clause, Kind};
use crate::data::Labels;
use crate::error::Error;
use crate::output::report::sample::{Sample, scattered};
use crate::{Draws, Fit, Result, Selection};

/// An axis or a grouping that is not data is the median of at most this many draws, and of this many numbers in all.
const MEDIAN_DRAWS: usize = 200;
const MEDIAN_NUMBERS: usize = 1 << 24;
/// The most labels along an axis.
const NAMED_PLACES: usize = 1000;

/// One clause, with its values.
pub struct Layer {
    pub kind: Kind,
    pub name: String,
    pub along: Along,
    pub values: Values,
    pub strands: Vec<Strand>,
    /// Whether its clause names the groups.
    pub is_split: bool,
}

/// The horizontal axis.
pub struct Along {
    pub title: String,
    /// What some values stand for.
    pub names: Option<Vec<(f64, String)>>,
}

/// The elements of one group.
pub struct Strand {
    /// Its code, which is the same in every layer, and any name that it has.
    pub group: Option<(f64, Option<String>)>,
    /// Each one's x and its offset among the values, by ascending x.
    pub places: Vec<(f64, usize)>,
}

pub enum Values {
    Known(Arc<Vec<f64>>),
    /// The variable starts at this position.
    Drawn(Draws, usize),
}

/// How a clause's elements line up.
pub struct Alignment<'a> {
    x: Option<&'a str>,
    /// Of the clause's `y`. A scalar has the size of `x`.
    sizes: Vec<usize>,
    is_scalar: bool,
    /// The dimension that runs along the axis.
    along: usize,
}

/// Lines each clause up with its axis, which is the first clause's unless it has its own.
pub fn align<'a>(
    bands: &'a Bands,
    labels: &Labels,
    sizes_of: impl Fn(&str) -> Result<Vec<usize>>,
) -> Result<Vec<Alignment<'a>>> {
    let align = |clause: &'a Clause| {
        let Clause { y, group, .. } = clause;
        let x = clause.x.as_deref().or(bands.clauses[0].x.as_deref());
        let (own, x_sizes) = (sizes_of(y)?, x.map(&sizes_of).transpose()?);
        let sizes = match &x_sizes {
            Some(x_sizes) if own.is_empty() => x_sizes.clone(),
            None if own.is_empty() => sizes_of(&bands.clauses[0].y)?.into_iter().max().into_iter().collect(),
            _ => own.clone(),
        };
        let along = along(y, &sizes, x.zip(x_sizes.as_deref()), labels)?;
        if let Some(group) = group {
            let group_sizes = sizes_of(group)?;
            if sizes.len() > 1 {
                return Err(Error::usage(format!("`{y}` has sizes {sizes:?}, so its indexes are its groups"))
                    .note(format!("leave out `| {group}`"))
                    .into());
            } else if group_sizes != sizes {
                return Err(mismatch(y, &sizes, group, &group_sizes).into());
            }
        }
        Ok(Alignment { x, sizes, is_scalar: own.is_empty(), along })
    };
    let in_bands = |error: crate::Error| error.note(format!("in the bands `{bands}`"));
    bands.clauses.iter().map(|clause| align(clause).map_err(in_bands)).collect()
}

/// The dimension of `y` that has the size of `x`, by preference one of the same name. With no `x` it is the longest.
fn along(y: &str, sizes: &[usize], x: Option<(&str, &[usize])>, labels: &Labels) -> Result<usize, Error> {
    let name = |variable, dimension| labels.dimensions(variable).nth(dimension).map(|dimension| &dimension.name);
    match x {
        _ if sizes.is_empty() => Err(Error::usage(format!("`{y}` is one number, and bands are of a vector"))),
        Some((x, x_sizes)) if x_sizes != sizes => (0..sizes.len())
            .filter(|&dimension| x_sizes == [sizes[dimension]])
            .max_by_key(|&dimension| name(y, dimension) == name(x, 0))
            .ok_or_else(|| mismatch(y, sizes, x, x_sizes).note(format!("give its own axis, as in `{y} ~ NAME`"))),
        _ => Ok((0..sizes.len()).max_by_key(|&dimension| sizes[dimension]).unwrap_or(0)),
    }
}

fn mismatch(first: &str, first_sizes: &[usize], second: &str, second_sizes: &[usize]) -> Error {
    let has =
        |sizes: &[usize]| if sizes.is_empty() { "is one number".to_owned() } else { format!("has sizes {sizes:?}") };
    Error::usage(format!("`{first}` {}, but `{second}` {}", has(first_sizes), has(second_sizes)))
}

pub fn layers(bands: &Bands, fit: &Fit) -> Result<Vec<Layer>> {
    let alignments = align(bands, fit.labels(), |name| Ok(Values::of(fit, name)?.1))?;
    bands.clauses.iter().zip(alignments).map(|(clause, alignment)| Layer::new(fit, clause, &alignment)).collect()
}

impl Layer {
    fn new(fit: &Fit, clause: &Clause, alignment: &Alignment<'_>) -> Result<Self> {
        let (labels, &Alignment { x, ref sizes, is_scalar, along }) = (fit.labels(), alignment);
        let known =
            |name: &str| Values::of(fit, name).and_then(|(values, sizes)| values.medians(sizes.iter().product()));
        let (xs, groups) = (x.map(known).transpose()?, clause.group.as_deref().map(known).transpose()?);

        let (length, inner) = (sizes[along], sizes[along + 1..].iter().product::<usize>());
        let place = |offset: usize| {
            let index = offset / inner % length;
            let x = xs.as_ref().map_or((index + 1) as f64, |xs| xs[if xs.len() == length { index } else { offset }]);
            let rest = offset / (inner * length) * inner + offset % inner;
            (groups.as_ref().map_or((rest + 1) as f64, |groups| groups[offset]), x, offset)
        };
        let mut places: Vec<(f64, f64, usize)> = (0..sizes.iter().product()).map(place).collect();
        places.retain(|(code, x, _)| code.is_finite() && x.is_finite());
        places.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2)));

        let name_of = |code: f64, offset: usize| match &clause.group {
            Some(group) => labels.codes(group)?.get((code as usize).checked_sub(1)?).cloned(),
            None => other_indexes(&clause.y, alignment, offset, labels),
        };
        let strand = |places: &[(f64, f64, usize)]| Strand {
            group: (sizes.len() > 1 || groups.is_some()).then(|| (places[0].0, name_of(places[0].0, places[0].2))),
            places: places.iter().map(|&(_, x, offset)| (x, if is_scalar { 0 } else { offset })).collect(),
        };
        let strands = places.chunk_by(|a, b| a.0 == b.0).map(strand).collect();
        let (name, along) = (clause.y.clone(), Along::new(&clause.y, alignment, labels));
        Ok(Self {
            kind: clause.kind,
            values: Values::of(fit, &name)?.0,
            name,
            along,
            strands,
            is_split: groups.is_some(),
        })
    }
}

/// The labels of an element's indexes other than the one along the axis. A lone index with no label has no name.
fn other_indexes(variable: &str, alignment: &Alignment<'_>, offset: usize, labels: &Labels) -> Option<String> {
    let sizes = &alignment.sizes;
    let label = |dimension: usize| {
        let index = offset / sizes[dimension + 1..].iter().product::<usize>() % sizes[dimension];
        let label = labels.along(variable, dimension).and_then(|labels| labels.get(index).cloned());
        label.or_else(|| (sizes.len() > 2).then(|| (index + 1).to_string()))
    };
    let others: Option<Vec<String>> = (0..sizes.len()).filter(|&it| it != alignment.along).map(label).collect();
    Some(others?.join(", "))
}

impl Along {
    fn new(y: &str, alignment: &Alignment<'_>, labels: &Labels) -> Self {
        let names = alignment.x.map_or_else(|| labels.along(y, alignment.along), |x| labels.codes(x));
        let names =
            names.map(|names| names.iter().cloned().enumerate().step_by(names.len().div_ceil(NAMED_PLACES).max(1)));
        let names: Option<Vec<_>> = names.map(|names| names.map(|(index, name)| ((index + 1) as f64, name)).collect());
        Self { title: alignment.x.unwrap_or(if names.is_some() { "" } else { "index" }).to_owned(), names }
    }
}

impl Values {
    /// Those of data, of a variable or of an expression, with their sizes.
    fn of(fit: &Fit, name: &str) -> Result<(Self, Vec<usize>)> {
        if let Some(known) = fit.data(name) {
            return Ok((Self::Known(Arc::clone(&known.values)), known.sizes.clone()));
        }
        let position = fit.variables().iter().position(|variable| variable.name == name);
        let draws = position.map_or_else(|| fit.evaluate(name), |_| Ok(fit.posterior().clone()))?;
        let variable = draws.variables()[position.unwrap_or(0)].clone();
        Ok((Self::Drawn(draws, variable.elements.start), variable.sizes))
    }

    fn medians(&self, count: usize) -> Result<Arc<Vec<f64>>> {
        match self {
            Self::Known(values) => Ok(Arc::clone(values)),
            Self::Drawn(draws, start) => {
                let some = scattered(draws.layout().draws(), (MEDIAN_NUMBERS / count.max(1)).clamp(1, MEDIAN_DRAWS));
                let values = draws.values_at(some, &Selection::of(std::iter::once(*start..start + count)))?;
                Ok(Arc::new(values.column_iter().map(|draws| Sample::new(draws.iter().copied()).median()).collect()))
            }
        }
    }

    /// For each element, its quantiles as the summary has them, or else its one known value.
    pub fn quantiles(&self, offsets: &[usize], probabilities: &[f64]) -> Result<Vec<Vec<f64>>> {
        match self {
            Self::Known(values) => Ok(offsets.iter().map(|&offset| vec![values[offset]]).collect()),
            Self::Drawn(draws, start) => {
                let selection = Selection::of(offsets.iter().map(|offset| start + offset..start + offset + 1));
                let rows = draws.summarise(&selection, probabilities)?.rows;
                let row = |offset: usize| &rows[rows.partition_point(|(element, _)| element.offset < offset)].1;
                Ok(offsets.iter().map(|&offset| row(offset).quantiles.iter().map(|it| it.value).collect()).collect())
            }
        }
    }
}
