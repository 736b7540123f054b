//! Compiles a program whose likelihood has become observations.
//!
//! Each observation has a *slot*. Those of a variable of the data are laid out as its elements are, and the others
//! take the next slot of their group as they are made.

use std::ops::Range;
use std::sync::Arc;

use super::known::Constant;
use super::observe::generator_of;
use super::statements::Flow;
use super::{Compiler, on_large_stack};
use crate::error::Result;
use crate::ir::{self, Table};
use crate::passes;
use crate::stan::tree::VariableId;
use crate::terms::{Flaw, Plan, Purpose};

/// What is done with the observations of a plan.
#[derive(Clone)]
pub struct Observer {
    pub plan: Arc<Plan>,
    /// For each group, its slots. A group that has none is passed over.
    pub slots: Vec<Range<usize>>,
    pub task: Task,
}

#[derive(Clone)]
pub enum Task {
    /// The output has, for each of the plan's observations, the number of slots that it takes.
    Count,
    /// The output has, for each slot, the number of observations in it and the observed value.
    Survey,
    /// The output has log likelihoods or replicates. The table has each slot's position there, or -1.
    Record { positions: Arc<Table>, size: usize },
    /// The densities of the slots whose entries are not zero are added to the log density.
    Keep(Arc<Table>),
}

impl Observer {
    pub(super) fn output_size(&self) -> Option<usize> {
        match self.task {
            Task::Count => Some(self.plan.observations.len()),
            Task::Survey => Some(2 * self.slots.last().map_or(0, |last| last.end)),
            Task::Record { size, .. } => Some(size),
            Task::Keep(_) => None,
        }
    }

    /// Marks the observations whose distributions the library cannot draw from.
    pub fn find_flaws(plan: &mut Plan) {
        let sound = plan.observations.iter_mut().filter(|it| plan.purpose == Purpose::Replicates && it.flaw.is_none());
        for observation in sound {
            if let Some((family, _)) = observation.value.as_builtin().filter(|(name, _)| generator_of(name).is_none()) {
                let reason = format!("uses `{family}`, which has no function to draw from it");
                observation.flaw = Some(Flaw { reason, spoils_all: false });
            }
        }
    }
}

impl Compiler {
    /// A compiler of the observer's program, with the data that this one has read.
    pub fn observed_by(&self, observer: Observer) -> Self {
        Self { program: Arc::clone(&observer.plan.program), observer: Some(observer), ..self.clone() }
    }

    /// The program that takes a position to the output of the observer's task.
    pub fn observations(&self) -> Result<ir::Program> {
        on_large_stack(|| {
            let mut lowerer = self.constrained(false)?;
            // A solver takes other steps when it has a derivative to give, and these are to be the fit's own densities.
            lowerer.differentiated = self.observer.as_ref().is_some_and(|it| it.plan.purpose == Purpose::LogLikelihood);
            if lowerer.block(&self.program.transformed_parameters)? == Flow::Continues {
                lowerer.block(&self.program.model)?;
            }
            Ok(passes::generator(lowerer.builder.finish(), passes::Effort::Full)?)
        })
    }

    /// The sizes of a variable of the data or the transformed data that is no tuple.
    pub fn sizes_of(&self, variable: VariableId) -> &[usize] {
        self.known.get(&variable).map_or(&[], Constant::sizes)
    }

    /// Each parameter's coordinates.
    pub fn coordinates(&self) -> impl Iterator<Item = Range<usize>> {
        self.layouts.iter().map(|layout| layout.coordinates.clone())
    }
}

impl Constant {
    pub(super) fn sizes(&self) -> &[usize] {
        if let Self::Numbers(_, table) = self { &table.sizes } else { &[] }
    }
}
