//! A fit in ArviZ's groups of named arrays: what a store holds, and what Python makes a `DataTree` of.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};

use super::{Draws, Element, Fit, Group, Result, Selection, batch_length, batches};
use crate::data::{DataVariable, Labels};
use crate::diagnostics::Layout;
use crate::ir::Variable;
use crate::sampler::Transition;

const CHAIN: &str = "chain";
const DRAW: &str = "draw";
/// Names that Windows gives to no folder.
const DEVICES: [&str; 4] = ["aux", "con", "nul", "prn"];

/// One of ArviZ's groups, such as `posterior` or `sample_stats`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    pub name: String,
    pub attributes: Map<String, Value>,
    /// One for each dimension, under its name.
    pub coordinates: Vec<NamedArray>,
    pub arrays: Vec<NamedArray>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedArray {
    pub name: String,
    pub dimensions: Vec<String>,
    pub shape: Vec<usize>,
    pub cells: Cells,
}

/// The elements of an array, with the last index running fastest.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    Real(Vec<f64>),
    Int(Vec<i64>),
    Bool(Vec<bool>),
    Text(Vec<String>),
}

impl Cells {
    pub(crate) fn of(numbers: Vec<f64>, integer: bool) -> Self {
        if integer { Self::Int(numbers.into_iter().map(|number| number as i64).collect()) } else { Self::Real(numbers) }
    }

    fn counting(numbers: impl IntoIterator<Item = usize>) -> Self {
        Self::Int(numbers.into_iter().map(|number| number as i64).collect())
    }
}

/// A dataset whose draws, which may not fit in memory, are still to be read.
pub(super) struct Outline<'a> {
    pub dataset: Dataset,
    pub drawn: Option<(&'a Draws, Vec<Drawn<'a>>)>,
    /// The array of each data variable.
    pub data: Vec<(&'a DataVariable, String)>,
    /// The size of each dimension.
    sizes: FxHashMap<String, usize>,
    /// The names of arrays so far, in lower case if case cannot tell them apart.
    taken: FxHashSet<String>,
    folds_case: bool,
}

/// The array of one variable's draws.
pub(super) struct Drawn<'a> {
    pub variable: &'a Variable,
    pub name: String,
    pub dimensions: Vec<String>,
    pub shape: Vec<usize>,
    /// Along each dimension, the indexes that it has. It is absent for a whole variable.
    pub indexes: Option<Vec<Vec<usize>>>,
    pub elements: Selection,
}

impl Fit {
    /// All of the fit, in memory, in the groups that a saved run has for ArviZ.
    pub fn datasets(&self) -> Result<Vec<Dataset>> {
        self.outlines(self.posterior.held(), false).into_iter().map(Outline::filled).collect()
    }

    /// The fit's own draws come first. With `folds_case`, no two arrays of a group have names that differ only in case.
    pub(super) fn outlines(&self, selection: &Selection, folds_case: bool) -> Vec<Outline<'_>> {
        let own = if self.is_prior() { "prior" } else { "posterior" };
        let mut outlines = vec![Outline::of_draws(own, &self.posterior, selection, folds_case)];
        let derived =
            |(&group, draws)| Outline::of_draws(self.group_name(group), draws, Draws::held(draws), folds_case);
        outlines.extend(self.groups.iter().map(derived));
        outlines.push(self.statistics());
        let names = self.observed();
        let (observed, constant) = self.data.iter().partition(|variable| names.contains(&variable.name));
        for (name, variables) in [("observed_data", observed), ("constant_data", constant)] {
            let variables: Vec<_> = variables;
            outlines
                .extend((!variables.is_empty()).then(|| Outline::of_data(name, &variables, self.labels(), folds_case)));
        }
        outlines
    }

    pub(super) fn group_name(&self, group: Group) -> &'static str {
        match group {
            Group::LogLikelihood => "log_likelihood",
            Group::Replicates if self.is_prior() => "prior_predictive",
            Group::Replicates => "posterior_predictive",
        }
    }

    pub(super) fn statistics_name(&self) -> &'static str {
        if self.is_prior() { "sample_stats_prior" } else { "sample_stats" }
    }

    fn statistics(&self) -> Outline<'_> {
        let layout = self.run.layout;
        let mut outline = Outline::new(self.statistics_name(), false);
        let sample = outline.sample_dimensions(layout);
        let transitions = || layout.by_chain(0..layout.draws()).map(|draw| &self.run.transitions[draw]);
        let reals = |figure: fn(&Transition) -> f64| Cells::Real(transitions().map(figure).collect());
        let statistics = [
            ("lp", reals(|transition| transition.log_density)),
            ("acceptance_rate", reals(|transition| transition.acceptance)),
            ("step_size", reals(|transition| transition.step_size)),
            ("n_steps", Cells::Int(transitions().map(|transition| transition.steps.into()).collect())),
            ("diverging", Cells::Bool(transitions().map(|transition| transition.divergent).collect())),
        ];
        for (name, cells) in statistics {
            outline.push(name.to_owned(), sample.to_vec(), cells);
        }
        let superchains = Cells::counting((0..layout.chains).map(|chain| layout.superchain_of(chain)));
        outline.push("superchain".to_owned(), sample[..1].to_vec(), superchains);
        outline
    }
}

impl<'a> Outline<'a> {
    fn new(name: &str, folds_case: bool) -> Self {
        let attributes =
            json!({"inference_library": "manychain", "inference_library_version": env!("CARGO_PKG_VERSION")});
        let attributes = attributes.as_object().cloned().unwrap_or_default();
        let dataset = Dataset { name: name.to_owned(), attributes, coordinates: Vec::new(), arrays: Vec::new() };
        let taken = DEVICES.into_iter().filter(|_| cfg!(windows)).map(str::to_owned).collect();
        Self { dataset, drawn: None, data: Vec::new(), sizes: FxHashMap::default(), taken, folds_case }
    }

    /// A variable that is selected in part gets the least box of elements around that part.
    pub fn of_draws(name: &str, draws: &'a Draws, selection: &Selection, folds_case: bool) -> Self {
        let mut outline = Self::new(name, folds_case);
        let sample = outline.sample_dimensions(draws.layout);
        let is_all = draws.variables().last().is_none_or(|last| selection.len() == last.elements.end);
        let chosen =
            draws.variables().iter().filter(|variable| is_all || !selection.within(&variable.elements).is_empty());
        let named: Vec<_> = chosen.map(|variable| (variable, outline.claim(&variable.name))).collect();
        let drawn = named.into_iter().map(|(variable, name)| {
            let indexes = box_around(variable, selection.within(&variable.elements));
            let own = outline.dimensions(&variable.name, &variable.sizes, indexes.as_deref(), &draws.labels);
            let dimensions = [&sample[..], &own].concat();
            let elements = box_elements(variable, indexes.as_deref());
            Drawn { variable, name, shape: outline.shape(&dimensions), dimensions, indexes, elements }
        });
        outline.drawn = Some((draws, drawn.collect()));
        outline
    }

    /// A size that names a dimension is that dimension's length, and no array.
    fn of_data(name: &str, variables: &[&'a DataVariable], labels: &Labels, folds_case: bool) -> Self {
        let mut outline = Self::new(name, folds_case);
        let dimensions = variables.iter().flat_map(|variable| labels.dimensions(&variable.name));
        let sizes: FxHashSet<&str> = dimensions.map(|dimension| dimension.name.as_str()).collect();
        let arrays = variables.iter().filter(|it| !(it.integer && it.sizes.is_empty() && sizes.contains(&*it.name)));
        outline.data = arrays.map(|&variable| (variable, outline.claim(&variable.name))).collect();
        for (variable, name) in outline.data.clone() {
            let dimensions = outline.dimensions(&variable.name, &variable.sizes, None, labels);
            outline.push(name, dimensions, Cells::of(variable.values.to_vec(), variable.integer));
        }
        outline
    }

    /// The name, or where another array has it, the name with underscores after it, which Stan allows to no variable.
    fn claim(&mut self, name: &str) -> String {
        let mut name = name.to_owned();
        while !self.taken.insert(if self.folds_case { name.to_lowercase() } else { name.clone() }) {
            name += "__";
        }
        name
    }

    fn sample_dimensions(&mut self, layout: Layout) -> [String; 2] {
        [(CHAIN, layout.chains), (DRAW, layout.iterations)]
            .map(|(name, size)| self.coordinate(name, size, Cells::counting(0..size)))
    }

    /// The names of a variable's dimensions. Their coordinates are labels, or else Stan's indexes.
    fn dimensions(
        &mut self,
        variable: &str,
        sizes: &[usize],
        indexes: Option<&[Vec<usize>]>,
        labels: &Labels,
    ) -> Vec<String> {
        let dimension = |(axis, &size): (usize, &usize)| {
            let part = indexes.map(|indexes| &indexes[axis]).filter(|part| part.len() < size);
            let shared = labels.dimensions(variable).nth(axis).filter(|_| part.is_none());
            let wanted = shared.map_or_else(|| format!("{variable}_dim_{axis}"), |shared| shared.name.clone());
            let is_known = |name: &String| {
                shared.is_some() && name != CHAIN && name != DRAW && self.sizes.get(name) == Some(&size)
            };
            if let Some(name) = [wanted.clone(), wanted.clone() + "__"].into_iter().find(is_known) {
                return name;
            }
            let along = part.cloned().unwrap_or_else(|| (0..size).collect());
            let cells = match labels.along(variable, axis).filter(|labels| labels.len() == size) {
                Some(labels) => Cells::Text(along.iter().map(|&index| labels[index].clone()).collect()),
                None => Cells::counting(along.iter().map(|index| index + 1)),
            };
            self.coordinate(&wanted, along.len(), cells)
        };
        sizes.iter().enumerate().map(dimension).collect()
    }

    fn coordinate(&mut self, name: &str, size: usize, cells: Cells) -> String {
        let name = self.claim(name);
        self.sizes.insert(name.clone(), size);
        self.dataset.coordinates.push(NamedArray {
            name: name.clone(),
            dimensions: vec![name.clone()],
            shape: vec![size],
            cells,
        });
        name
    }

    fn shape(&self, dimensions: &[String]) -> Vec<usize> {
        dimensions.iter().map(|name| self.sizes[name]).collect()
    }

    fn push(&mut self, name: String, dimensions: Vec<String>, cells: Cells) {
        self.dataset.arrays.push(NamedArray { name, shape: self.shape(&dimensions), dimensions, cells });
    }

    fn filled(mut self) -> Result<Dataset> {
        let Some((draws, drawn)) = self.drawn else { return Ok(self.dataset) };
        let (count, selection) = (draws.layout.draws(), all_elements(&drawn));
        let mut numbers: Vec<_> = drawn.iter().map(|array| Vec::with_capacity(count * array.elements.len())).collect();
        for stretch in batches(count, batch_length(selection.len())) {
            let (values, mut first) = (draws.values_by_chain(stretch, &selection)?, 0);
            for (array, numbers) in drawn.iter().zip(&mut numbers) {
                numbers.extend_from_slice(values.columns(first, array.elements.len()).transpose().as_slice());
                first += array.elements.len();
            }
        }
        for (Drawn { variable, name, dimensions, shape, .. }, numbers) in drawn.into_iter().zip(numbers) {
            self.dataset.arrays.push(NamedArray {
                name,
                dimensions,
                shape,
                cells: Cells::of(numbers, variable.integer),
            });
        }
        Ok(self.dataset)
    }
}

pub(super) fn all_elements(drawn: &[Drawn<'_>]) -> Selection {
    drawn.iter().map(|array| array.elements.clone()).collect()
}

/// Along each dimension, the indexes of the elements at some positions; or nothing if they are the whole variable.
fn box_around(variable: &Variable, positions: &[usize]) -> Option<Vec<Vec<usize>>> {
    if positions.len() == variable.elements.len() {
        return None;
    }
    let mut used: Vec<_> = variable.sizes.iter().map(|&size| vec![false; size]).collect();
    for position in positions {
        let indexes = Element { variable, offset: position - variable.elements.start }.indexes();
        used.iter_mut().zip(indexes).for_each(|(used, index)| used[index] = true);
    }
    Some(used.iter().map(|used| (0..used.len()).filter(|&index| used[index]).collect()).collect())
}

/// The elements of a variable that have these indexes along each dimension, or all of them.
pub(super) fn box_elements(variable: &Variable, indexes: Option<&[Vec<usize>]>) -> Selection {
    let Some(indexes) = indexes else { return Selection::of([variable.elements.clone()]) };
    let offsets = indexes.iter().zip(&variable.sizes).fold(vec![0], |outer, (along, size)| {
        outer.iter().flat_map(|outer| along.iter().map(move |index| outer * size + index)).collect()
    });
    offsets.into_iter().map(|offset| Element { variable, offset }).collect()
}

#[cfg(test)]
mod tests {
    use crate::{Data, Options, Program};

    #[test]
    fn names_differ_in_more_than_case_only_where_they_have_to() {
        let program = Program::new("generated quantities { real sigma = 1; real Sigma = 2; real Draw = 3; }").unwrap();
        let fit = program.sample(&Data::new(), &Options { draws: Some(1), ..Options::default() }).unwrap();
        let names = |folds_case| {
            let (_, drawn) = fit.outlines(fit.posterior().held(), folds_case).remove(0).drawn.unwrap();
            drawn.into_iter().map(|array| array.name).collect::<Vec<_>>()
        };
        assert_eq!(names(false), ["sigma", "Sigma", "Draw"]);
        assert_eq!(names(true), ["sigma", "Sigma__", "Draw__"]);
    }
}
