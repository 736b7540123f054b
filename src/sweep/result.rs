//! What a sweep gives: each setting's verdict and summaries.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Shard;
use crate::api::Result;
use crate::data::Labels;
use crate::diagnostics::Summary;
use crate::error::Error;
use crate::ir::Origin;
use crate::sampler::DeviceUsed;

/// The settings of a sweep that have been fitted. It displays as a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    /// What was varied.
    pub names: Vec<String>,
    /// Each choice of replaced priors. With none replaced there is one, which is empty.
    pub families: Vec<Vec<String>>,
    /// Those of each summary's quantiles.
    pub probabilities: Vec<f64>,
    pub seed: u64,
    pub labels: Labels,
    /// The name and the text of each of the program's files.
    pub program: Vec<(String, String)>,
    /// How many settings the whole sweep has.
    pub planned: usize,
    /// The part of it that this is.
    pub shard: Option<Shard>,
    /// Those that are finished, in the order that they were asked for.
    pub settings: Vec<Setting>,
    pub(super) identity: Identity,
}

/// One setting's fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// Its place in the whole sweep, from one.
    pub number: usize,
    /// One for each of [`Sweep::names`].
    pub values: Vec<f64>,
    /// Its place in [`Sweep::families`].
    pub family: usize,
    /// It follows from the sweep's seed, the values and the priors.
    pub seed: u64,
    /// Why the fit cannot be trusted, or why there is none.
    pub problems: Vec<String>,
    /// What the user should know, but that does not fail the fit.
    pub notes: Vec<String>,
    /// It is absent if the setting is invalid.
    pub run: Option<Course>,
    pub rows: Vec<(Arc<Quantity>, Summary)>,
}

/// How a setting's chains ran.
#[derive(Clone, Debug, PartialEq)]
pub struct Course {
    pub device: DeviceUsed,
    pub chains: usize,
    /// The iterations that each chain discarded.
    pub warmup: usize,
    /// The iterations that each chain kept.
    pub draws: usize,
    /// The mean, over the kept draws.
    pub step_size: f64,
    /// The mean probability that a proposal was accepted.
    pub acceptance: f64,
    pub divergences: usize,
    pub gradients: u64,
}

/// One number of a variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    /// Stan's, such as `coef[2]`.
    pub name: String,
    pub origin: Origin,
    pub integer: bool,
}

/// Digests of what the parts of one sweep have in common. The device is not among them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub program: u64,
    pub settings: u64,
    pub data: u64,
    pub sampling: u64,
    pub summaries: u64,
}

impl Setting {
    /// Whether it was fitted, and the diagnostics pass.
    pub fn converged(&self) -> bool {
        self.problems.is_empty()
    }

    /// The summary of one number, such as `sigma` or `coef[2]`.
    pub fn summary(&self, name: &str) -> Option<&Summary> {
        self.rows.iter().find(|(quantity, _)| quantity.name == name).map(|(_, summary)| summary)
    }
}

impl Sweep {
    /// Whether every setting that was asked for is finished, and passes its checks.
    pub fn converged(&self) -> bool {
        self.missing() == 0 && self.settings.iter().all(Setting::converged)
    }

    /// How many settings were asked for, and are not finished.
    pub fn missing(&self) -> usize {
        (1..=self.planned).filter(|&number| self.asks_for(number)).count().saturating_sub(self.settings.len())
    }

    /// Why it has not [converged](Self::converged): a sentence for each fault of each setting.
    pub fn problems(&self) -> Vec<String> {
        let missing = Some(self.missing()).filter(|&missing| missing > 0).map(|missing| {
            format!("Of the settings, {missing} did not finish. A saved sweep resumes when it is run again.")
        });
        let faults = self.settings.iter().flat_map(|setting| {
            let named = move |problem| format!("Setting {} ({}): {problem}", setting.number, self.describe(setting));
            setting.problems.iter().map(named)
        });
        missing.into_iter().chain(faults).collect()
    }

    /// A setting in words, such as `s = 0.1, coef ~ normal(0, s)`.
    pub fn describe(&self, setting: &Setting) -> String {
        let assignment =
            |(name, value): (&String, &f64)| format!("{name} = {}", format!("{value:?}").trim_end_matches(".0"));
        let priors = self.families[setting.family].iter().filter(|_| self.families.len() > 1).cloned();
        self.names.iter().zip(&setting.values).map(assignment).chain(priors).collect::<Vec<_>>().join(", ")
    }

    /// Where most of the settings ran.
    pub fn device(&self) -> Option<DeviceUsed> {
        let mut counts: Vec<(&DeviceUsed, usize)> = Vec::new();
        for device in self.settings.iter().filter_map(|setting| Some(&setting.run.as_ref()?.device)) {
            match counts.iter_mut().find(|(known, _)| *known == device) {
                Some((_, count)) => *count += 1,
                None => counts.push((device, 1)),
            }
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map(|(device, _)| device.clone())
    }

    /// Joins parts of one sweep, such as its shards. Of a setting that several have, it keeps the first.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().ok_or_else(|| Error::usage("there are no parts of a sweep to merge"))?;
        for part in parts {
            if let Some(difference) = whole.difference(&part) {
                return Err(
                    Error::data(format!("these are not parts of one sweep: they differ in {difference}")).into()
                );
            }
            whole.settings.extend(part.settings);
        }
        whole.shard = None;
        whole.put_in_order();
        Ok(whole)
    }

    pub(super) fn asks_for(&self, number: usize) -> bool {
        self.shard.is_none_or(|shard| shard.holds(number))
    }

    pub(super) fn put_in_order(&mut self) {
        self.settings.sort_by_key(|setting| setting.number);
        self.settings.dedup_by_key(|setting| setting.number);
    }

    /// What keeps another from being part of the same sweep.
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        let (mine, its) = (self.identity, other.identity);
        let shape = |sweep: &Self| (sweep.planned, sweep.names.len(), sweep.families.len());
        let aspects = [
            (mine.program != its.program, "the program".to_owned()),
            (mine.settings != its.settings || shape(self) != shape(other), "the settings or the priors".to_owned()),
            (mine.data != its.data, "the data".to_owned()),
            (self.seed != other.seed, format!("the seed ({} and {})", self.seed, other.seed)),
            (mine.sampling != its.sampling, "the sampler's options".to_owned()),
            (
                mine.summaries != its.summaries || self.probabilities != other.probabilities,
                "the variables or the quantiles".to_owned(),
            ),
        ];
        aspects.into_iter().find_map(|(differs, aspect)| differs.then_some(aspect))
    }
}

/// Lets settings share their quantities' names, which are nearly always the same.
#[derive(Default)]
pub(super) struct Quantities(Vec<Arc<Quantity>>);

impl Quantities {
    pub fn share(&mut self, setting: &mut Setting) {
        for (position, (quantity, _)) in setting.rows.iter_mut().enumerate() {
            match self.0.get_mut(position) {
                Some(known) if known == quantity => *quantity = Arc::clone(known),
                Some(known) => *known = Arc::clone(quantity),
                None => self.0.push(Arc::clone(quantity)),
            }
        }
    }
}
