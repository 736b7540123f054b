//! Power-scaling sensitivities as a table, and what they suggest in words.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use serde_json::{Map, json};

use super::digits::{grouped, rounded};
use super::grid::{Line, grid, paragraph};
use super::priors::listed;
use super::{csv_number, strings};
use crate::api::{Diagnosis, Sensitive, Sensitivity};
use crate::data::Labels;

/// A table of more rows than this keeps those that the prior moves most.
const ROWS: usize = 30;
/// The most variables that a sentence names.
const NAMED: usize = 4;

impl Sensitivity {
    pub(super) const COLUMNS: [&str; 3] = ["prior_sensitivity", "likelihood_sensitivity", "diagnosis"];

    /// What the figures suggest, in a few sentences.
    pub fn advice(&self, labels: &Labels) -> Vec<String> {
        let named = |diagnosis| {
            let rows: Vec<_> = self.most_moved().filter(|row| row.diagnosis == diagnosis).collect();
            let names: Vec<_> = rows.iter().take(NAMED).map(|row| labels.labelled(&row.name)).collect();
            let more =
                if rows.len() > NAMED { format!(" and {} more", grouped(rows.len() - NAMED)) } else { String::new() };
            (!rows.is_empty()).then(|| names.join(", ") + &more)
        };
        let conflict = named(Diagnosis::PriorDataConflict).map(|names| {
            format!(
                "The prior may conflict with the data for {names}: both move the posterior, so it is a compromise \
                 between them. Check that the prior says what you mean, or give it heavier tails."
            )
        });
        let weak = named(Diagnosis::WeakLikelihood).map(|names| {
            format!(
                "The data say little about {names}: the posterior there is mostly the prior, so choose that with care."
            )
        });
        let unreliable = ["prior", "likelihood"].into_iter().zip(self.pareto_k).filter_map(|(part, k)| {
            Some(format!(
                "The {part}'s figures cannot be relied on: a few draws carry most of the weight (Pareto k is {:.2}). \
                 Refit under other priors with `manychain sweep`.",
                k.filter(|&k| k > Self::GREATEST_K)?
            ))
        });
        let mut sentences: Vec<_> = conflict.into_iter().chain(weak).chain(unreliable).collect();
        if sentences.is_empty() {
            let flat = "The priors are flat, so there is nothing to scale.";
            let firm =
                "A small change in the prior's strength hardly moves any of these. `manychain sweep` tries large ones.";
            let is_flat = self.pareto_k[0].is_none() && self.rows.iter().all(|row| row.prior == 0.0);
            sentences.push(if is_flat { flat } else { firm }.to_owned());
        }
        sentences
    }

    fn most_moved(&self) -> impl Iterator<Item = &Sensitive> {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by(|a, b| b.prior.total_cmp(&a.prior));
        rows.into_iter()
    }

    pub(super) fn table(&self, labels: &Labels) -> String {
        let is_long = self.rows.len() > ROWS;
        let rows: Vec<_> = if is_long { self.most_moved().take(ROWS).collect() } else { self.rows.iter().collect() };
        let cells = |row: &&Sensitive| {
            let words = match row.diagnosis {
                Diagnosis::None => "",
                Diagnosis::PriorDataConflict => "prior-data conflict",
                Diagnosis::WeakLikelihood => "weak likelihood",
                Diagnosis::Unreliable => "unreliable",
            };
            Line::Cells(vec![
                labels.labelled(&row.name),
                rounded(row.prior, -3),
                rounded(row.likelihood, -3),
                words.to_owned(),
            ])
        };
        let mut lines: Vec<_> = rows.iter().map(cells).collect();
        if is_long {
            lines.push(Line::Text(format!(
                "  ... {} more, which the prior moves less",
                grouped(self.rows.len() - ROWS)
            )));
        }
        let [prior, likelihood] = self.pareto_k.map(|k| k.map_or("-".to_owned(), |k| format!("{k:.2}")));
        let heading = format!(
            "Sensitivity to the strength of the prior and of the likelihood; {} or more counts. Pareto k is \
             {prior} and {likelihood}.",
            Self::THRESHOLD
        );
        let mut parts = vec![paragraph("", &heading), grid(&strings(["", "prior", "likelihood", ""]), 1, &lines)];
        if !self.unscaled.is_empty() {
            parts.push(format!(
                "These group-level priors were not scaled (--as-prior includes one):\n{}",
                listed(&self.unscaled)
            ));
        }
        parts.push(self.advice(labels).iter().map(|sentence| paragraph("", sentence)).collect::<Vec<_>>().join("\n"));
        parts.join("\n\n")
    }

    /// What gives a variable's cells in a fit's CSV.
    pub(super) fn cells(&self) -> impl Fn(&str) -> [String; 3] {
        let rows: FxHashMap<_, _> = self.rows.iter().map(|row| (row.name.as_str(), row)).collect();
        let cells = |row: &&Sensitive| {
            [
                csv_number(row.prior),
                csv_number(row.likelihood),
                json!(row.diagnosis).as_str().unwrap_or_default().to_owned(),
            ]
        };
        move |name: &str| rows.get(name).map(cells).unwrap_or_default()
    }
}

impl fmt::Display for Sensitivity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.table(&Labels::default()))
    }
}

pub fn json<S: Serializer>(sensitivity: &Option<Sensitivity>, serializer: S) -> Result<S::Ok, S::Error> {
    let json = sensitivity.as_ref().map(|sensitivity| {
        let row = |Sensitive { name, prior, likelihood, diagnosis }: &Sensitive| {
            (name.clone(), json!({"prior": prior, "likelihood": likelihood, "diagnosis": diagnosis}))
        };
        json!({
            "pareto_k": {"prior": sensitivity.pareto_k[0], "likelihood": sensitivity.pareto_k[1]},
            "advice": sensitivity.advice(&Labels::default()),
            "unscaled": sensitivity.unscaled,
            "variables": sensitivity.rows.iter().map(row).collect::<Map<_, _>>(),
        })
    });
    json.serialize(serializer)
}
