//! What a sweep is asked to do.

use std::fmt;
use std::str::FromStr;

use super::settings::{Settings, within_limit};
use crate::api::{DEFAULT_QUANTILES, Model, Result};
use crate::data::Data;
use crate::error::Error;
use crate::prior_target;

/// Which settings to fit, and what to keep of each.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub settings: Settings,
    /// Replacements such as `coef ~ normal(0, s)`. Those for one parameter are alternatives, and every choice among
    /// the alternatives is crossed with the settings.
    pub priors: Vec<String>,
    /// The variables, or parts of them, to summarise. With none, all are.
    pub variables: Vec<String>,
    /// Whether to leave out long transformed parameters and generated quantities, where no `variables` are named.
    pub brief: bool,
    /// The probabilities of the quantiles. With none, they are [`DEFAULT_QUANTILES`].
    pub quantiles: Vec<f64>,
    /// The part of the sweep to run. With none, all of it is.
    pub shard: Option<Shard>,
    /// It takes the place of [`Options::init`](crate::Options::init), since bounds and sizes may differ by setting.
    pub init: Option<Init>,
}

/// Where the chains of every setting start.
#[derive(Clone, Debug)]
pub enum Init {
    /// At zero, on the unconstrained scale.
    Zero,
    /// At values of some or all of the parameters.
    Values(Data),
}

/// One of several parts of a sweep. The settings are dealt to the parts in turn, so that each gets some hard ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Plan {
    /// The settings of the whole sweep, whatever the shard.
    pub fn count(&self) -> Result<usize> {
        Ok(self.families()?.len() * self.settings.count())
    }

    /// Each choice of one prior for each parameter that is given any.
    pub(super) fn families(&self) -> Result<Vec<Vec<String>>> {
        let mut alternatives: Vec<(String, Vec<String>)> = Vec::new();
        for prior in &self.priors {
            let (target, prior) = (prior_target(prior)?, prior.split_whitespace().collect::<Vec<_>>().join(" "));
            match alternatives.iter_mut().find(|(known, _)| *known == target) {
                Some((_, priors)) if priors.contains(&prior) => {
                    return Err(Error::usage(format!("the prior `{prior}` is given twice")).into());
                }
                Some((_, priors)) => priors.push(prior),
                None => alternatives.push((target, vec![prior])),
            }
        }
        let mut families = vec![Vec::new()];
        for (_, priors) in &alternatives {
            within_limit(families.len() * self.settings.count(), priors.len())?;
            let extend = |family: Vec<String>| {
                priors.iter().map(move |prior| [&family[..], std::slice::from_ref(prior)].concat())
            };
            families = families.into_iter().flat_map(extend).collect();
        }
        if families.len() == 1 && self.settings.names().is_empty() {
            let error = Error::usage("the sweep has nothing to vary");
            return Err(error
                .note("give --vary NAME=VALUES, --settings FILE, or two --prior for one parameter")
                .into());
        }
        Ok(families)
    }

    pub(super) fn start(&self, model: &Model) -> Result<Vec<Option<f64>>> {
        self.init.as_ref().map_or(Ok(Vec::new()), |init| init.start(model))
    }

    /// Ascending, and each once.
    pub(super) fn probabilities(&self) -> Result<Vec<f64>> {
        if let Some(wrong) = self.quantiles.iter().find(|probability| !(0.0..=1.0).contains(*probability)) {
            return Err(Error::usage(format!("a quantile's probability is {wrong}, not from 0 to 1")).into());
        }
        let mut probabilities =
            if self.quantiles.is_empty() { DEFAULT_QUANTILES.into() } else { self.quantiles.clone() };
        probabilities.sort_by(f64::total_cmp);
        probabilities.dedup();
        Ok(probabilities)
    }
}

impl Init {
    /// As [`Options::init`](crate::Options::init) has it.
    pub fn start(&self, model: &Model) -> Result<Vec<Option<f64>>> {
        match self {
            Self::Zero => Ok(vec![Some(0.0); model.dimension()]),
            Self::Values(values) => model.unconstrain(values),
        }
    }
}

impl Shard {
    /// The part of this `number`, from 1 to `count`.
    pub fn new(number: usize, count: usize) -> Result<Self> {
        if (1..=count).contains(&number) {
            return Ok(Self { number, count });
        }
        Err(Error::usage(format!("there is no shard {number}/{count}: I/N counts I from 1 to N")).into())
    }

    /// Whether it has the setting of this number, which counts from one.
    pub fn holds(self, setting: usize) -> bool {
        setting % self.count == self.number % self.count
    }
}

impl FromStr for Shard {
    type Err = crate::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |(number, count): (&str, &str)| Some((number.trim().parse().ok()?, count.trim().parse().ok()?));
        let unreadable = || Error::usage(format!("cannot read the shard `{text}`: write I/N, such as 2/8"));
        let (number, count) = text.split_once('/').and_then(parse).ok_or_else(unreadable)?;
        Self::new(number, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.number, self.count)
    }
}
