//! The log likelihood of each observation, and replicates of the observations, from the program's own statements.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::draws::{Block, Source, whole};
use super::prior::trial_positions;
use super::survey::Survey;
use super::{Draws, Fit, Group, Model, Result};
use crate::backend::cpu::Runner;
use crate::error::{self, Error, ErrorKind};
use crate::ir::{Origin, Variable};
use crate::lower::Task;
use crate::sampler::Run;
use crate::stan::Sources;
use crate::terms::Purpose;

/// The number of draws at which the observations are surveyed, and their log likelihoods checked.
const SPREAD_DRAWS: usize = 8;
/// Keeps replicates from sharing their random numbers with the generated quantities.
const STREAM: u64 = 0x7265_706c_6963_6174;

/// A number for each observation in each draw.
#[derive(Clone)]
pub struct Pointwise {
    /// Each variable is named after an observed one. It has that one's shape if all its elements are observations, and
    /// otherwise lists those that are.
    pub draws: Draws,
    /// For each of those variables, the observed values. One is NaN if the observation is not one number of the data.
    pub observed: Vec<Vec<f64>>,
    /// A sentence for each observed variable that is not among them.
    pub left_out: Vec<String>,
}

/// Where the observations of a survey go.
#[derive(Default)]
struct Arrangement {
    variables: Vec<Variable>,
    observed: Vec<Vec<f64>>,
    left_out: Vec<String>,
    /// For each slot, its position among the variables' elements, or -1.
    positions: Vec<f64>,
}

impl Model {
    /// Finds what [`Fit::log_likelihood`] or [`Fit::replicates`] would refuse, as far as that is known without a fit.
    pub fn check_pointwise(&self, group: Group) -> Result<()> {
        match self.arrange(purpose(group), &trial_positions(&self.compiler)) {
            Err(cause) if cause.kind == ErrorKind::Unsupported => Err(self.program().error(cause)),
            _ => Ok(()),
        }
    }

    fn arrange(&self, purpose: Purpose, positions: &DMatrix<f64>) -> error::Result<(Survey, Arrangement)> {
        let survey = Survey::new(&self.compiler, self.program().terms()?.plan(purpose)?, positions)?;
        let is_replicate = purpose == Purpose::Replicates;
        let mut faults: Vec<_> = (survey.flawed.iter())
            .filter_map(|it| Some((it.group, it.span, it.flaw.as_ref()?.reason.clone(), it.flaw.as_ref()?.spoils_all)))
            .collect();
        let mut arrangement = Arrangement { positions: vec![-1.0; survey.slots.len()], ..Arrangement::default() };
        for (position, (group, range)) in survey.plan.groups.iter().zip(&survey.ranges).enumerate() {
            let kept: Vec<_> =
                range.clone().filter(|&at| survey.slots[at].terms > 0 && !survey.slots[at].is_gap).collect();
            if is_replicate && kept.iter().any(|&at| survey.slots[at].terms > 1) {
                faults.push((position, group.span, "gives one observation several densities".to_owned(), false));
            } else if group.joint && survey.slots.len() == 1 && !kept.is_empty() {
                faults.push((position, group.span, "is one joint density of all the observations".to_owned(), true));
            } else if !kept.is_empty() {
                let shape = group.variable.filter(|_| kept.len() == range.len()).map(|it| self.compiler.sizes_of(it));
                let start = arrangement.variables.last().map_or(0, |last| last.elements.end);
                kept.iter().zip(start..).for_each(|(&at, to)| arrangement.positions[at] = to as f64);
                arrangement.observed.push(kept.iter().map(|&at| survey.slots[at].value).collect());
                let name = self.name_of(group, &arrangement.variables);
                arrangement.variables.push(Variable {
                    name,
                    origin: Origin::GeneratedQuantity,
                    span: group.span,
                    // Under a wide prior some draws fail, and an int cannot show that.
                    integer: is_replicate && group.integer && !self.program().changes().without_likelihood,
                    sizes: shape.map_or_else(|| vec![kept.len()], <[usize]>::to_vec),
                    members: Vec::new(),
                    elements: start..start + kept.len(),
                    coordinates: 0..0,
                });
            }
        }
        let fatal = faults.iter().find(|(.., spoils_all)| *spoils_all || arrangement.variables.is_empty());
        if let Some((_, span, reason, _)) = fatal {
            return Err(refusal(purpose, &format!("this statement {reason}")).at(*span));
        }
        if arrangement.variables.is_empty() {
            return Err(refusal(purpose, "with this data the program has no likelihood"));
        }
        faults.sort_by_key(|(group, ..)| *group);
        faults.dedup_by_key(|(group, ..)| *group);
        arrangement.left_out.extend(faults.into_iter().map(|(group, span, reason, _)| {
            let (name, line) = (self.name_of(&survey.plan.groups[group], &[]), self.line_of(span));
            format!("`{name}` is left out: the statement on line {line} {reason}.")
        }));
        Ok((survey, arrangement))
    }

    fn line_of(&self, span: error::Span) -> usize {
        self.program().sources().location(span).map_or(0, |location| location.line)
    }

    /// A name that none of the other variables has.
    fn name_of(&self, group: &crate::terms::Group, others: &[Variable]) -> String {
        let stem = group.name.clone().unwrap_or_else(|| format!("line_{}", self.line_of(group.span)));
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        names.find(|name| others.iter().all(|other| other.name != *name)).unwrap_or_default()
    }
}

fn purpose(group: Group) -> Purpose {
    if group == Group::Replicates { Purpose::Replicates } else { Purpose::LogLikelihood }
}

fn refusal(purpose: Purpose, why: &str) -> Error {
    let (what, name) = match purpose {
        Purpose::Replicates => ("replicates of the data", "y_rep"),
        _ => ("pointwise log likelihoods", "log_lik"),
    };
    Error::new(ErrorKind::Unsupported, format!("there are no {what}: {why}"))
        .note(format!("a `{name}` in generated quantities can give them"))
}

impl Fit {
    /// The log likelihood of each observation in each draw, with all its constants, as cross-validation needs it.
    /// [`attach`](Self::attach) its draws as [`Group::LogLikelihood`] to save them for ArviZ.
    pub fn log_likelihood(&self) -> Result<Pointwise> {
        let [_, totals] = self.log_prior_and_likelihood(self.spread(SPREAD_DRAWS))?;
        let pointwise = self.pointwise(Purpose::LogLikelihood)?;
        // A term that is overwritten or counted twice on its way to the target would break this.
        let values = pointwise.draws.values_at(self.spread(SPREAD_DRAWS), pointwise.draws.held())?;
        let gaps: Vec<_> = values.row_iter().zip(&totals).map(|(row, total)| row.sum() - total).collect();
        let allowed = 1e-6 * (1.0 + values.abs().sum() / values.nrows() as f64);
        if gaps.iter().all(|gap| (gap - gaps[0]).abs() <= allowed) {
            return Ok(pointwise);
        }
        Err(refusal(Purpose::LogLikelihood, "the likelihood is not the sum of its statements' densities").into())
    }

    /// The observations, drawn anew from the likelihood at each draw: the posterior predictive distribution, or for a
    /// fit of the prior the prior predictive one. Where a draw's distribution cannot be drawn from, as when a wide
    /// prior makes a Poisson rate overflow, its replicates are NaN.
    pub fn replicates(&self) -> Result<Pointwise> {
        self.pointwise(Purpose::Replicates)
    }

    fn pointwise(&self, purpose: Purpose) -> Result<Pointwise> {
        let (model, positions) = (self.model()?, self.spread_positions()?);
        let located = |cause| model.program().error(cause);
        let (survey, Arrangement { variables, observed, left_out, positions }) =
            model.arrange(purpose, &positions).map_err(located)?;
        let size = variables.last().map_or(0, |last| last.elements.end);
        let task = Task::Record { positions: Survey::table(positions), size };
        let source = Recorder {
            runner: Runner::new(&survey.compiler(&model.compiler, task).observations().map_err(located)?),
            run: Arc::clone(&self.run),
            sources: Arc::clone(&self.sources),
            may_fail: purpose == Purpose::Replicates && variables.iter().all(|variable| !variable.integer),
        };
        let is_whole = |variable: &Variable| self.data(&variable.name).is_some_and(|data| data.sizes == variable.sizes);
        let labels = if variables.iter().all(is_whole) { Arc::clone(&self.posterior.labels) } else { Arc::default() };
        Ok(Pointwise { draws: Draws::new(variables, &labels, self.run.layout, source), observed, left_out })
    }

    pub(super) fn spread_positions(&self) -> Result<DMatrix<f64>> {
        if !self.has_positions() {
            let cause = Error::data("the run was saved without some of its parameters, and this needs them all");
            return Err(cause.note("fit it again, without --variables").into());
        }
        if self.run.layout.draws() == 0 {
            return Err(Error::data("the fit has no draws").into());
        }
        Ok(self.run.draws.select_columns(&self.spread(SPREAD_DRAWS).collect::<Vec<_>>()))
    }
}

struct Recorder {
    runner: Runner,
    run: Arc<Run>,
    sources: Arc<Sources>,
    /// Whether a draw that fails is NaN, and no error.
    may_fail: bool,
}

impl Source for Recorder {
    fn read(&self, draws: &[usize], positions: &[usize]) -> Result<Block> {
        let (locate, seed) = (|row| (draws[row], draws[row]), self.run.seed ^ STREAM);
        let mut generated = self.runner.generate_at(&self.run.draws, locate, draws.len(), seed, positions);
        if let Some(generated) = generated.as_mut().ok().filter(|_| self.may_fail) {
            generated.failures.retain(|(_, failure)| failure.fatal);
        }
        Ok(Block { printed: String::new(), ..whole(generated, &self.sources)? })
    }
}
