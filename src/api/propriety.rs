//! Finds the parameters whose prior has no finite integral.
//!
//! Two things are looked for: a hyperparameter with no prior of its own, and a direction in which the density does
//! not fall fast enough. Any other impropriety shows when the chains run away.

use std::ops::Range;

use nalgebra::DMatrix;

use crate::backend::cpu::Evaluator;
use crate::error::{Error, Result};
use crate::ir;
use crate::lower::Compiler;
use crate::stan::tree::{Constraint, Declaration, Program, SizedType};
use crate::terms::Terms;

/// Two distances on the unconstrained scale that are both out in the tails of any proper prior.
const FAR: [f64; 2] = [1e12, 1e15];
/// The same for a logarithm, whose exponential and its square must not overflow.
const FAR_LOGARITHM: [f64; 2] = [75.0, 150.0];
/// The least fall between those two that is no rounding error.
const LEAST_FALL: f64 = 1e-7;
/// How many of a parameter's coordinates are tried one by one, of the suspect ones and of the rest.
const TRIED: usize = 16;

pub fn check(
    program: &Program,
    terms: &Terms<'_>,
    compiler: &Compiler,
    model: &ir::Model,
    positions: &DMatrix<f64>,
) -> Result<()> {
    let (bare, mut probe) = (terms.bare_hyperparameters(), Probe::new(model, positions));
    let mut improper = Vec::new();
    for (declaration, coordinates) in program.parameters.iter().zip(compiler.coordinates()) {
        let is_bare = bare.contains(&declaration.variable) && !is_bounded(&declaration.ty);
        let mut runs_away = || probe.as_mut().is_some_and(|probe| probe.runs_away(declaration, coordinates.clone()));
        if !coordinates.is_empty() && (is_bare || runs_away()) {
            improper.push(declaration);
        }
    }
    let Some(first) = improper.first() else { return Ok(()) };
    let name = |declaration: &Declaration| &program.variables[declaration.variable.0 as usize].name;
    let mut names: Vec<_> = improper.iter().map(|declaration| format!("`{}`", name(declaration))).collect();
    let last = names.pop().unwrap_or_default();
    let subject = if names.is_empty() {
        format!("prior of {last} is")
    } else {
        format!("priors of {} and {last} are", names.join(", "))
    };
    Err(Error::program(first.span, format!("the {subject} improper, so there are no prior draws"))
        .note("without the likelihood the density is flat there, or falls too slowly to have a finite integral")
        .note(format!("give a proper prior in the program, or with --prior '{} ~ normal(0, 1)'", name(first)))
        .note("if a prior was taken for likelihood, correct that with --as-prior"))
}

/// Whether a flat prior on a type is proper.
fn is_bounded(ty: &SizedType) -> bool {
    use Constraint::{Bounds, CholeskyFactorCorr, CorrMatrix, Simplex, StochasticColumn, StochasticRow, UnitVector};
    match ty {
        SizedType::Numbers { constraint, .. } => matches!(
            constraint,
            Bounds { lower: Some(_), upper: Some(_) }
                | Simplex
                | UnitVector
                | StochasticRow
                | StochasticColumn
                | CholeskyFactorCorr
                | CorrMatrix
        ),
        // Its members need not all be hyperparameters.
        SizedType::Tuple { .. } => true,
    }
}

/// Follows the log density outwards from a position where it is finite.
struct Probe {
    evaluator: Evaluator,
    position: Vec<f64>,
    gradient: Vec<f64>,
}

impl Probe {
    fn new(model: &ir::Model, positions: &DMatrix<f64>) -> Option<Self> {
        let (mut evaluator, mut gradient) = (Evaluator::new(&model.value_and_gradient), vec![0.0; model.dimension]);
        let mut positions = positions.column_iter().map(|position| position.as_slice().to_vec());
        let position = positions.find(|it| evaluator.evaluate(it, &mut gradient).is_ok_and(f64::is_finite))?;
        Some(Self { evaluator: Evaluator::new(&model.value), position, gradient })
    }

    /// Tries all of a parameter's coordinates at once, which finds a prior on differences alone, and some singly.
    fn runs_away(&mut self, declaration: &Declaration, coordinates: Range<usize>) -> bool {
        let may_be_logarithm = matches!(
            declaration.ty,
            SizedType::Numbers { constraint: Constraint::Bounds { .. } | Constraint::PositiveOrdered, .. }
        );
        // These are the slopes of a flat prior, on a number and on a logarithm.
        let suspects = coordinates.clone().filter(|&at| [0.0, 1.0].contains(&self.gradient[at])).take(TRIED);
        let singles = suspects.chain(coordinates.clone().step_by(coordinates.len().div_ceil(TRIED)));
        let directions: Vec<_> = singles.map(|at| at..at + 1).chain([coordinates]).collect();
        directions.into_iter().any(|direction| {
            [1.0, -1.0].into_iter().any(|sign| match self.fall(direction.clone(), FAR.map(|far| sign * far)) {
                // To have an integral it must fall faster than the reciprocal of the distance.
                Some(fall) => fall < (FAR[1] / FAR[0]).ln() + LEAST_FALL,
                None if may_be_logarithm => {
                    self.fall(direction.clone(), FAR_LOGARITHM.map(|far| sign * far)).is_some_and(|it| it < LEAST_FALL)
                }
                None => false,
            })
        })
    }

    /// How much lower the log density is at the second distance than at the first, if both are finite.
    fn fall(&mut self, direction: Range<usize>, distances: [f64; 2]) -> Option<f64> {
        let [near, far] = distances.map(|distance| {
            let mut position = self.position.clone();
            position[direction.clone()].iter_mut().for_each(|coordinate| *coordinate += distance);
            self.evaluator.evaluate(&position, &mut []).ok().filter(|density| density.is_finite())
        });
        Some(near? - far?)
    }
}
