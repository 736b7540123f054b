//! A Stan expression over a fit's draws, such as `coef[4] + coef[5]`.

use std::hash::BuildHasher;
use std::sync::Arc;

use nalgebra::DMatrix;
use rustc_hash::FxBuildHasher;

use super::draws::{Block, Source, whole};
use super::{Draws, Error, Fit, Model, Result, Selection, batch_length};
use crate::backend::cpu::Runner;
use crate::data::{DataVariable, Labels, outside_quotes};
use crate::error::{self, ErrorKind};
use crate::ir::Variable;
use crate::lower::{self, Derived};
use crate::stan::{self, Sources};

impl Fit {
    /// The draws of a Stan expression, such as `coef[4] + coef[5]`, `slope > 2` or `gap = line[2] - line[1]`.
    ///
    /// It may use whatever the end of the generated quantities block could, and labels in place of indexes.
    pub fn evaluate(&self, expression: &str) -> Result<Draws> {
        let base = self.posterior();
        let (derived, sources) = compile(expression, &self.sources, &base.labels, &self.data, base.variables())?;
        let inputs = Selection::of(derived.inputs);
        base.check(&inputs).map_err(|error| error.note("an expression needs the whole of each variable in it"))?;
        // Its random numbers are not those of the generated quantities, or of another expression.
        let seed = FxBuildHasher.hash_one((self.run().seed, expression));
        let source = Evaluation { runner: Runner::new(&derived.program), base: base.clone(), inputs, seed, sources };
        Ok(Draws::new([derived.result], &base.labels, base.layout, source))
    }
}

impl Model {
    /// The values of the data, then of the transformed data.
    pub fn data_variables(&self) -> Vec<DataVariable> {
        self.compiler.values()
    }

    /// Finds what [`Fit::evaluate`] would refuse, without a fit.
    pub fn check_expression(&self, expression: &str) -> Result<()> {
        self.expression_sizes(expression).map(drop)
    }

    pub(crate) fn expression_sizes(&self, expression: &str) -> Result<Vec<usize>> {
        let data = self.data_variables();
        Ok(compile(expression, self.program().sources(), self.labels(), &data, self.variables())?.0.result.sizes)
    }
}

fn compile(
    text: &str,
    sources: &Sources,
    labels: &Labels,
    data: &[DataVariable],
    variables: &[Variable],
) -> Result<(Derived, Arc<Sources>)> {
    let (name, formula) = named(text);
    let mut names = variables.iter().map(|variable| &variable.name).chain(data.iter().map(|variable| &variable.name));
    if let Some(name) = name.filter(|name| names.any(|taken| taken == name)) {
        return Err(error::Error::usage(format!("an expression cannot be named `{name}`: a variable is")).into());
    }
    let mut sources = sources.clone();
    let checked = stan::check_expression(&mut sources, &indexed(formula, labels));
    let derived = checked.and_then(|expression| lower::derive(&expression, data, variables));
    let sources = Arc::new(sources);
    let mut derived =
        derived.map_err(|cause| Error::new(error::Error { kind: ErrorKind::Usage, ..cause }, &sources))?;
    // Data by itself keeps its name, and so its labels.
    let name =
        name.or(data.iter().any(|variable| variable.name == formula && variable.members.is_empty()).then_some(formula));
    derived.result.name = name.map_or_else(|| unnamed(formula, &derived.result), str::to_owned);
    Ok((derived, sources))
}

/// Splits `NAME = FORMULA`.
fn named(text: &str) -> (Option<&str>, &str) {
    let is_name =
        |name: &str| name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(is_in_name);
    match text.split_once('=') {
        Some((name, formula)) if is_name(name.trim()) && !formula.starts_with('=') => {
            (Some(name.trim()), formula.trim())
        }
        _ => (None, text.trim()),
    }
}

/// Brackets keep indexes apart from the formula, a spreadsheet from running it, and its name from being an element's.
fn unnamed(formula: &str, result: &Variable) -> String {
    let formula = formula.split_whitespace().collect::<Vec<_>>().join(" ");
    let has_operator = formula.contains(|letter| "+-*/^<>=(?".contains(letter));
    let is_plain = result.sizes.is_empty() && has_operator && !formula.starts_with(['+', '-']);
    if is_plain { formula } else { format!("({formula})") }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The formula with indexes in place of labels.
fn indexed(formula: &str, labels: &Labels) -> String {
    let (mut indexed, mut start, mut is_bare) = (String::new(), None, outside_quotes());
    for letter in formula.chars() {
        let bare = is_bare(letter).then_some(letter);
        if bare == Some('[') {
            start = Some(indexed.trim_end_matches(is_in_name).len());
        }
        indexed.push(letter);
        if let Some(start) = start.take_if(|_| bare == Some(']')) {
            let element = indexed.split_off(start);
            indexed += &labels.indexed(&element);
        }
    }
    indexed
}

struct Evaluation {
    runner: Runner,
    base: Draws,
    inputs: Selection,
    seed: u64,
    sources: Arc<Sources>,
}

impl Source for Evaluation {
    fn read(&self, draws: &[usize], positions: &[usize]) -> Result<Block> {
        // Going chain by chain reads each part of a saved run once.
        let mut rows: Vec<usize> = (0..draws.len()).collect();
        rows.sort_by_key(|&row| (draws[row] % self.base.layout.chains, draws[row]));
        let mut values = DMatrix::zeros(draws.len(), positions.len());
        for rows in rows.chunks(batch_length(self.inputs.len().max(positions.len()))) {
            let inputs = self.base.values_at(rows.iter().map(|&row| draws[row]), &self.inputs)?.transpose();
            let generated =
                self.runner.generate_at(&inputs, |at| (at, draws[rows[at]]), rows.len(), self.seed, positions);
            for (mut all, some) in values.column_iter_mut().zip(whole(generated, &self.sources)?.values.column_iter()) {
                rows.iter().zip(&some).for_each(|(&row, &value)| all[row] = value);
            }
        }
        Ok(Block { values, printed: String::new() })
    }
}
