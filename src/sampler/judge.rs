//! How well the draws explored the parameters, on the scale on which the summary reports them.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::draws::Draws;
use crate::backend::cpu::Runner;
use crate::diagnostics::{Layout, Mixing, Summariser, chi_square_ratio, normal_quantile};
use crate::error::Result;
use crate::ir::{Model, Origin, Variable};

/// The R-hat that always passes, and the one that never does.
const RHAT_LIMITS: [f64; 2] = [1.01, 1.05];
/// The chance that a converged run fails R-hat.
const FALSE_ALARMS: f64 = 0.001;
const DRIFT_LIMIT: f64 = 0.05;
/// Chains are in separate places when R-hat is above this.
pub const APART: f64 = 1.1;
/// A chain has crossed its own region many times when it wanders less than this.
const SETTLED_WANDERING: f64 = 0.15;
/// The numbers that are constrained at a time.
const BATCH: usize = 1 << 21;

/// Holds the *features* of one attempt's draws: the parameters' elements, and after them the log density.
pub struct Judge<'a> {
    model: &'a Model,
    constrain: Runner,
    features: Vec<Vec<f64>>,
    /// Of the draws that the features came from.
    thinning: usize,
    required_ess: f64,
}

/// The mixing of some features. Constants are left out.
pub struct Assessment {
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy)]
pub struct Finding {
    pub feature: usize,
    pub mixing: Mixing,
    /// The log density's effective draws are not the user's concern, so its are infinite here.
    pub ess: f64,
    rhat_limit: f64,
}

impl<'a> Judge<'a> {
    pub fn new(model: &'a Model, required_ess: usize) -> Self {
        let elements = parameters(model).map(|variable| variable.elements.end).max().unwrap_or(0);
        let (constrain, features) = (Runner::new(&model.constrain), vec![Vec::new(); elements + 1]);
        Self { model, constrain, features, thinning: 1, required_ess: required_ess as f64 }
    }

    pub fn count(&self) -> usize {
        self.features.len()
    }

    pub fn feature(&self, feature: usize) -> &[f64] {
        &self.features[feature]
    }

    /// The log density has none.
    pub fn name(&self, feature: usize) -> Option<String> {
        let variable = parameters(self.model).find(|variable| variable.elements.contains(&feature))?;
        Some(variable.element_name(feature - variable.elements.start))
    }

    pub fn assess(&mut self, draws: &Draws, features: &[usize]) -> Result<Assessment> {
        self.catch_up(draws)?;
        let summariser = Summariser::new(draws.layout, &[]);
        let z = -normal_quantile(FALSE_ALARMS / (2 * self.count()) as f64);
        let finding = |&feature: &usize| {
            let mixing = summariser.mixing(&self.features[feature])?;
            let (ess, expected) = match feature + 1 == self.count() {
                true => (f64::INFINITY, mixing.ess()),
                // R-hat also looks at the spread, whose effective draws can be fewer than either figure.
                false => (mixing.ess(), (mixing.ess() / 2.0).max(self.required_ess)),
            };
            Some(Finding { feature, mixing, ess, rhat_limit: rhat_limit(draws.layout, expected, z) })
        };
        Ok(Assessment { findings: features.par_iter().filter_map(finding).collect() })
    }

    /// Constrains the draws that are new.
    fn catch_up(&mut self, draws: &Draws) -> Result<()> {
        if std::mem::replace(&mut self.thinning, draws.thinning) != draws.thinning {
            self.features.iter_mut().for_each(Vec::clear);
        }
        let (dimension, last) = (self.model.dimension, self.count() - 1);
        let (known, elements): (usize, Vec<usize>) = (self.features[last].len(), (0..last).collect());
        self.features.iter_mut().for_each(|values| values.reserve_exact(draws.layout.draws() - known));
        self.features[last].extend(draws.transitions()[known..].iter().map(|transition| transition.log_density));
        for batch in draws.positions()[known * dimension..].chunks((BATCH / dimension).max(256) * dimension) {
            let positions = DMatrix::from_column_slice(dimension, batch.len() / dimension, batch);
            let constrained = self.constrain.generate(&positions, 0, 0, &elements)?.values;
            for (values, new) in self.features.iter_mut().zip(constrained.as_slice().chunks(positions.ncols())) {
                values.extend_from_slice(new);
            }
        }
        Ok(())
    }
}

/// In a converged run, `R-hat² - 1` is about the number of groups over the ESS, times a chi-square ratio.
fn rhat_limit(layout: Layout, ess: f64, z: f64) -> f64 {
    let groups = if layout.is_nested() { layout.superchains } else { 2 * layout.chains };
    (1.0 + groups as f64 / ess * chi_square_ratio(groups - 1, z)).sqrt().clamp(RHAT_LIMITS[0], RHAT_LIMITS[1])
}

impl Finding {
    pub fn is_drifting(&self) -> bool {
        self.mixing.drift > DRIFT_LIMIT
    }

    pub fn is_mixed(&self) -> bool {
        self.mixing.rhat <= self.rhat_limit && !self.is_drifting()
    }

    /// Whether the chains are apart although each has long since explored its own region.
    pub fn shows_modes(&self) -> bool {
        self.mixing.rhat > APART && self.mixing.wandering < SETTLED_WANDERING
    }
}

impl Assessment {
    /// The effective draws of the worst parameter.
    pub fn ess(&self) -> f64 {
        self.findings.iter().map(|finding| finding.ess).fold(f64::INFINITY, f64::min)
    }

    /// The findings that pass a test, from the greatest `badness` down.
    pub fn worst(&self, test: impl Fn(&Finding) -> bool, badness: impl Fn(&Finding) -> f64) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self.findings.iter().copied().filter(test).collect();
        findings.sort_by(|a, b| badness(b).total_cmp(&badness(a)));
        findings
    }
}

pub fn parameters(model: &Model) -> impl Iterator<Item = &Variable> {
    model.variables.iter().filter(|variable| variable.origin == Origin::Parameter)
}

/// The parameter that a coordinate belongs to, and the name of its element if it plainly stands for one.
pub fn coordinate_name(model: &Model, coordinate: usize) -> (&Variable, String) {
    let owns = |variable: &&Variable| variable.coordinates.contains(&coordinate);
    let variable = parameters(model).find(owns).expect("every coordinate belongs to a parameter");
    if variable.sizes.len() == 1 && variable.elements.len() == variable.coordinates.len() {
        return (variable, variable.element_name(coordinate - variable.coordinates.start));
    }
    (variable, variable.name.clone())
}
