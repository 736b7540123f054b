//! Whether the prior matters, from one fit: the prior and the likelihood are each raised to a power near one.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::prior::without_likelihood;
use super::summaries::{HELD_NUMBERS, columns};
use super::{Fit, Result, Selection, Statement};
use crate::backend::cpu::Runner;
use crate::diagnostics::{PowerScaling, ascending};
use crate::error::{self, Error};
use crate::ir::{self, Origin};
use crate::terms::{Purpose, Role, log_densities};

/// A transformed parameter with more elements than this is left out unless it is asked for.
const LONGEST_DERIVED: usize = 1000;

/// How much some variables move when the prior or the likelihood is given a little more or less weight. It displays
/// as a table with a diagnosis in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensitivity {
    pub rows: Vec<Sensitive>,
    /// The Pareto shapes of the importance weights, for the prior and the likelihood. There is none for a part that is
    /// the same in every draw.
    pub pareto_k: [Option<f64>; 2],
    /// The priors of group effects, which are not scaled.
    pub unscaled: Vec<Statement>,
}

/// One number's cumulative Jensen-Shannon distances for each doubling of a power.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sensitive {
    /// Stan's, such as `coef[2]`.
    pub name: String,
    pub prior: f64,
    pub likelihood: f64,
    pub diagnosis: Diagnosis,
}

/// What a number's sensitivities suggest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Diagnosis {
    /// The prior hardly moves it.
    None,
    /// Both move it: they may pull it different ways.
    PriorDataConflict,
    /// The prior moves it, and the likelihood does not.
    WeakLikelihood,
    /// The importance weights cannot be relied on.
    Unreliable,
}

impl Sensitivity {
    /// The least sensitivity that counts.
    pub const THRESHOLD: f64 = 0.05;
    /// The greatest Pareto shape at which importance weights can be relied on.
    pub const GREATEST_K: f64 = 0.7;
    /// What it is kept under among a fit's annotations.
    pub(crate) const KEY: &str = "sensitivity";
}

impl Fit {
    /// The power-scaling sensitivity of some elements, or else of the parameters and the short transformed parameters.
    /// Those with a draw that is not finite are left out.
    pub fn sensitivity(&self, selection: Option<&Selection>) -> Result<Sensitivity> {
        let program = self.model()?.program();
        let [prior, likelihood] = self.log_prior_and_likelihood(0..self.run.layout.draws())?;
        let scalings = [prior, likelihood].map(|part| PowerScaling::new(&part));
        let pareto_k = scalings.each_ref().map(|scaling| scaling.pareto_k);
        let is_unreliable = pareto_k.map(|k| k.is_some_and(|k| k > Sensitivity::GREATEST_K));
        let densities = log_densities(&program.tree);
        let usual = self.variables().iter().filter(|variable| match variable.origin {
            Origin::Parameter => true,
            Origin::TransformedParameter => {
                variable.elements.len() <= LONGEST_DERIVED && !densities.contains(&&*variable.name)
            }
            Origin::GeneratedQuantity => false,
        });
        let usual = Selection::of(usual.map(|variable| variable.elements.clone())).intersection(self.posterior.held());
        let (selection, mut figures) = (selection.unwrap_or(&usual), Vec::new());
        self.posterior.in_groups(HELD_NUMBERS, selection, &mut |values| {
            figures.par_extend(columns(values).map(|draws| {
                let order = draws.iter().all(|draw| draw.is_finite()).then(|| ascending(draws))?;
                Some(scalings.each_ref().map(|scaling| scaling.sensitivity(draws, &order)))
            }));
        })?;
        let rows = selection.elements(self.variables()).zip(figures).filter_map(|(element, figures)| {
            let [prior, likelihood] = figures.filter(|figures| figures.iter().all(|figure| figure.is_finite()))?;
            let diagnosis = match [prior, likelihood].map(|figure| figure >= Sensitivity::THRESHOLD) {
                _ if is_unreliable[0] => Diagnosis::Unreliable,
                [false, _] => Diagnosis::None,
                _ if is_unreliable[1] => Diagnosis::Unreliable,
                [true, true] => Diagnosis::PriorDataConflict,
                [true, false] => Diagnosis::WeakLikelihood,
            };
            Some(Sensitive { name: element.name(), prior, likelihood, diagnosis })
        });
        let mut unscaled = program.statements()?;
        unscaled.retain(|statement| statement.role == Role::GroupLevel);
        Ok(Sensitivity { rows: rows.collect(), pareto_k, unscaled })
    }

    /// Has the fit carry its [`sensitivity`](Self::sensitivity), which its overview then shows and a saved run keeps.
    pub fn add_sensitivity(&mut self, selection: Option<&Selection>) -> Result<()> {
        self.annotate(Sensitivity::KEY, serde_json::json!(self.sensitivity(selection)?));
        Ok(())
    }

    /// The logarithms of the scaled priors and of the likelihood at some draws, each but for a constant.
    pub(super) fn log_prior_and_likelihood(&self, draws: impl IntoIterator<Item = usize>) -> Result<[Vec<f64>; 2]> {
        let model = self.model()?;
        if self.is_prior() {
            return Err(Error::usage("this needs a fit of the posterior, and the likelihood was left out").into());
        }
        let (spread, draws) = (self.spread_positions()?, draws.into_iter().collect::<Vec<_>>());
        let evaluate = |ir: &ir::Model| -> error::Result<Vec<f64>> {
            let (runner, mut densities) = (Runner::new(&ir.value), Vec::with_capacity(draws.len()));
            for batch in draws.chunks(super::batch_length(ir.dimension)) {
                for evaluation in runner.evaluate(&self.run.draws.select_columns(batch))? {
                    densities.push(evaluation.log_density?);
                }
            }
            Ok(densities)
        };
        let parts = || {
            let terms = model.program().terms()?;
            let part = |purpose| evaluate(&without_likelihood(&terms, &model.compiler, purpose, &spread)?);
            let (whole, prior, rest) = (evaluate(&model.ir)?, part(Purpose::Prior)?, part(Purpose::Unscaled)?);
            let less = |from: &[f64], taken: &[f64]| from.iter().zip(taken).map(|(from, taken)| from - taken).collect();
            Ok([less(&prior, &rest), less(&whole, &prior)])
        };
        parts().map_err(|cause: Error| model.program().error(cause))
    }
}
