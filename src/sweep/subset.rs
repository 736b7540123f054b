//! Some of a finished sweep's variables and quantiles.

use rustc_hash::FxHashSet;

use super::Sweep;
use crate::api::Result;
use crate::error::Error;

impl Sweep {
    /// Keeps the summaries that go by these names: whole variables (`line`), parts (`line[2]`) or numbers.
    pub fn with_variables(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        let rows = self.settings.iter().flat_map(|setting| &setting.rows);
        let held: FxHashSet<&str> = rows.map(|(quantity, _)| quantity.name.as_str()).collect();
        let mut kept = FxHashSet::default();
        for name in names.iter().map(AsRef::as_ref) {
            let indexed = self.labels.indexed(name).replace(' ', "");
            let found: Vec<&str> = held.iter().copied().filter(|element| is_under(element, &indexed)).collect();
            if found.is_empty() {
                let variables = held.iter().filter_map(|element| element.split('[').next());
                return Err(Error::usage(format!("the sweep has no summaries of `{name}`"))
                    .suggest(name, variables)
                    .into());
            }
            kept.extend(found.into_iter().map(str::to_owned));
        }
        self.settings.iter_mut().for_each(|setting| setting.rows.retain(|(quantity, _)| kept.contains(&quantity.name)));
        Ok(self)
    }

    /// Keeps the quantiles of these probabilities. It has no draws to find others from.
    pub fn with_quantiles(mut self, probabilities: &[f64]) -> Result<Self> {
        if let Some(absent) = probabilities.iter().find(|probability| !self.probabilities.contains(probability)) {
            let error =
                Error::usage(format!("the sweep has no quantile at {absent}, but only at {:?}", self.probabilities));
            return Err(error.note("quantiles are chosen when the sweep is run").into());
        }
        self.probabilities.retain(|probability| probabilities.contains(probability));
        for (_, summary) in self.settings.iter_mut().flat_map(|setting| &mut setting.rows) {
            summary.quantiles.retain(|quantile| probabilities.contains(&quantile.probability));
        }
        Ok(self)
    }
}

fn is_under(element: &str, name: &str) -> bool {
    match name.strip_suffix(']') {
        Some(open) => element.strip_prefix(open).is_some_and(|rest| rest.starts_with([',', ']'])),
        None => element.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.'])),
    }
}
