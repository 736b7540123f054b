//! Finds out which observations a likelihood makes, by running it at a few positions.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use crate::backend::cpu::Runner;
use crate::error::{Error, Result};
use crate::ir::Table;
use crate::lower::{Compiler, Observer, Task};
use crate::terms::{Group, Observation, Plan};

pub struct Survey {
    pub plan: Arc<Plan>,
    /// For each group. One that is not reached, or has a flaw, has none.
    pub ranges: Vec<Range<usize>>,
    pub slots: Vec<Slot>,
    /// The observations that have a flaw and are reached.
    pub flawed: Vec<Observation>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    /// How many terms it has.
    pub terms: usize,
    /// The observed value, or NaN if there is no one such number.
    pub value: f64,
    /// Whether it is of a parameter that stands for a missing value.
    pub is_gap: bool,
}

impl Survey {
    /// Two of the `positions` must differ in every coordinate, and be valid.
    pub fn new(compiler: &Compiler, mut plan: Plan, positions: &DMatrix<f64>) -> Result<Self> {
        Observer::find_flaws(&mut plan);
        let ranges = vec![0..0; plan.groups.len()];
        let mut survey = Self { plan: Arc::new(plan), ranges, slots: Vec::new(), flawed: Vec::new() };
        if !survey.ranges.is_empty() {
            let [counts, _] = survey.run(compiler, Task::Count, positions)?;
            survey.lay_out(compiler, &counts)?;
            let [first, second] = survey.run(compiler, Task::Survey, positions)?;
            for (group, range) in survey.plan.groups.iter().zip(&survey.ranges) {
                let slot = |at: usize| Slot::new(group, &first[2 * at..], &second[2 * at..]);
                survey.slots.extend(range.clone().map(slot));
            }
        }
        Ok(survey)
    }

    /// A compiler that does a task with these observations.
    pub fn compiler(&self, compiler: &Compiler, task: Task) -> Compiler {
        compiler.observed_by(Observer { plan: Arc::clone(&self.plan), slots: self.ranges.clone(), task })
    }

    /// A table with an entry for each slot.
    pub fn table(entries: Vec<f64>) -> Arc<Table> {
        Arc::new(Table::new(vec![entries.len()], Arc::new(entries)))
    }

    fn lay_out(&mut self, compiler: &Compiler, counts: &[f64]) -> Result<()> {
        let reached = || self.plan.observations.iter().zip(counts).filter(|(_, count)| **count > 0.0);
        self.flawed = reached().filter(|(it, _)| it.flaw.is_some()).map(|(it, _)| it.clone()).collect();
        let mut end = 0_usize;
        for (position, group) in self.plan.groups.iter().enumerate() {
            let made: f64 = reached().filter(|(it, _)| it.group == position).map(|(_, count)| count).sum();
            let length = match group.variable {
                _ if made == 0.0 || self.flawed.iter().any(|flawed| flawed.group == position) => 0,
                Some(variable) => compiler.sizes_of(variable).iter().product(),
                None => made as usize,
            };
            self.ranges[position] = end..end.saturating_add(length);
            end = self.ranges[position].end;
            if end > i32::MAX as usize / 2 {
                return Err(Error::unsupported(group.span, "the likelihood is past the limit of 2^30 observations"));
            }
        }
        Ok(())
    }

    /// A task's output at two positions that differ, or at one twice if there are no such two.
    fn run(&self, compiler: &Compiler, task: Task, positions: &DMatrix<f64>) -> Result<[Vec<f64>; 2]> {
        let size = if matches!(task, Task::Count) { self.plan.observations.len() } else { 2 * self.length() };
        let runner = Runner::new(&self.compiler(compiler, task).observations()?);
        let (all, mut failure, mut found) = ((0..size).collect::<Vec<_>>(), None, Vec::new());
        for position in positions.column_iter() {
            let position = DMatrix::from_column_slice(position.len(), 1, position.as_slice());
            let mut generated = runner.generate(&position, 0, 0, &all)?;
            match generated.failures.pop() {
                Some((_, cause)) => failure = Some(cause),
                None => found.push((position, generated.values.as_slice().to_vec())),
            }
            match &found[..] {
                [(first, _), (second, _)] if first == second => drop(found.pop()),
                [(_, first), (_, second)] => return Ok([first.clone(), second.clone()]),
                _ => {}
            }
        }
        let failed = || failure.map_or_else(|| Error::usage("the fit has no draws"), Error::from);
        found.pop().map(|(_, only)| [only.clone(), only]).ok_or_else(failed)
    }

    fn length(&self) -> usize {
        self.ranges.last().map_or(0, |last| last.end)
    }
}

impl Slot {
    /// Each of the two runs has the number of terms, then the sum of their observed values.
    fn new(group: &Group, first: &[f64], second: &[f64]) -> Self {
        let varies = (first[1] / first[0] - second[1] / second[0]).abs() > 0.0;
        let value = if varies { f64::NAN } else { first[1] / first[0] };
        Self { terms: first[0].max(second[0]) as usize, value, is_gap: varies && group.has_gaps }
    }
}
