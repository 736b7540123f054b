//! What is said about priors beside a fit's summary: the statements left out or replaced, and predictive checks.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::digits::{grouped, plain, rounded, significant};
use super::grid::{Line, grid, paragraph};
use super::{Report, strings};
use crate::api::{Changes, Fit, PredictiveCheck, Sensitivity, Statement};
use crate::data::Labels;
use crate::terms::Role;

/// The most characters of a statement that are shown.
const STATEMENT_WIDTH: usize = 88;

/// Those of a fit's annotations that are about its priors. They become members of its JSON.
#[derive(Default, Serialize)]
pub struct Findings {
    /// Those that a fit of the prior left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    likelihood: Option<Vec<Statement>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priors: Option<Replacement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    predictive: Option<PredictiveCheck>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "super::sensitivity::json")]
    pub sensitivity: Option<Sensitivity>,
}

#[derive(Serialize, Deserialize)]
struct Replacement {
    given: Vec<String>,
    replaced: Vec<Statement>,
}

impl Findings {
    pub fn of(fit: &Fit) -> Self {
        fn read<T: for<'a> Deserialize<'a>>(fit: &Fit, key: &str) -> Option<T> {
            T::deserialize(fit.annotation(key)?).ok()
        }
        Self {
            likelihood: read(fit, Changes::LEFT_OUT),
            priors: read(fit, Changes::REPLACED),
            predictive: read(fit, PredictiveCheck::KEY),
            sensitivity: read(fit, Sensitivity::KEY),
        }
    }

    /// How the program was changed.
    pub fn changes(&self) -> impl Iterator<Item = String> {
        let priors = self.priors.iter().map(|Replacement { given, replaced }| {
            let old = if replaced.is_empty() { " a flat one.".to_owned() } else { format!("\n{}", listed(replaced)) };
            format!("With the prior\n  {}\nin place of{old}", given.join("\n  "))
        });
        let likelihood = self.likelihood.iter().map(|statements| {
            if statements.is_empty() {
                return "No statement was taken for likelihood. --as-likelihood VARIABLE|LINE names one.".to_owned();
            }
            let heading = "Draws from the prior. Left out as likelihood (--as-prior and --as-likelihood correct this):";
            format!("{heading}\n{}", listed(statements))
        });
        priors.chain(likelihood)
    }

    pub fn checks(&self, labels: &Labels) -> impl Iterator<Item = String> {
        self.predictive.iter().map(PredictiveCheck::to_string).chain(self.sensitivity.iter().map(|it| it.table(labels)))
    }
}

fn shortened(statement: &Statement) -> String {
    let cut = statement.text.char_indices().nth(STATEMENT_WIDTH).map(|(cut, _)| cut);
    let text = cut.map_or_else(|| statement.text.clone(), |cut| format!("{} ...", &statement.text[..cut]));
    text + if statement.guessed { "  (a guess)" } else { "" }
}

fn place(statement: &Statement) -> String {
    let file = std::path::Path::new(&statement.file).file_name().unwrap_or_default();
    format!("{}:{}", file.display(), statement.line)
}

/// An indented line for each.
pub(super) fn listed(statements: &[Statement]) -> String {
    let width = statements.iter().map(|statement| place(statement).chars().count()).max().unwrap_or(0);
    let line = |statement| format!("  {:width$}  {}", place(statement), shortened(statement));
    statements.iter().map(line).collect::<Vec<_>>().join("\n")
}

impl Role {
    fn words(self) -> &'static str {
        match self {
            Self::Prior => "prior",
            Self::GroupLevel => "group_level",
            Self::Likelihood => "likelihood",
            Self::Jacobian => "jacobian",
        }
    }
}

impl Report for Vec<Statement> {
    fn table(&self) -> String {
        let row = |statement: &Statement| {
            Line::Cells(vec![statement.role.words().to_owned(), place(statement), shortened(statement)])
        };
        grid(&strings(["role", "place", "statement"]), 3, &self.iter().map(row).collect::<Vec<_>>())
    }

    fn json(&self) -> impl Serialize {
        serde_json::json!({"statements": self})
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let rows = self.iter().map(|Statement { role, guessed, file, line, text }| {
            // A spreadsheet would run a statement that starts with a sign.
            let quote = if text.starts_with(['+', '-']) { "'" } else { "" };
            vec![role.words().to_owned(), guessed.to_string(), file.clone(), line.to_string(), format!("{quote}{text}")]
        });
        std::iter::once(strings(["role", "guessed", "file", "line", "text"])).chain(rows)
    }
}

impl fmt::Display for PredictiveCheck {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        if !self.statistics.is_empty() {
            let figure = |number: f64| {
                if number.fract() == 0.0 && number.abs() < 1e9 { plain(number) } else { significant(number, 3) }
            };
            let rows = self.statistics.iter().map(|row| {
                let name = if row.statistic == "value" {
                    row.variable.clone()
                } else {
                    format!("{}({})", row.statistic, row.variable)
                };
                let figures = [row.observed].into_iter().chain(row.quantiles).map(figure);
                Line::Cells([name].into_iter().chain(figures).chain([rounded(row.share_above, -2)]).collect())
            });
            let mut header = strings(["", "observed"]);
            header.extend(Self::PROBABILITIES.map(|probability| format!("{}%", plain(100.0 * probability))));
            header.push("above".to_owned());
            parts.push(paragraph(
                "",
                &format!(
                    "The data, beside {} data sets that were drawn from the model. `above` is the share of those that \
                 exceed the data.",
                    grouped(self.replicates)
                ),
            ));
            parts.push(format!("\n{}", grid(&header, 1, &rows.collect::<Vec<_>>())));
        }
        parts.extend(self.notes.iter().map(|note| paragraph("Note: ", note)));
        out.write_str(&parts.join("\n"))
    }
}
