//! The result of a fit: how it ran, its summaries, and the verdict.

use std::fmt;
use std::io::{self, Write};

use rustc_hash::FxHashSet;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::digits::{counted, grouped, plain};
use super::figures::{csv_figures, csv_header, figures_json};
use super::grid::paragraph;
use super::priors::Findings;
use super::{Report, csv_number, device_json, device_line, strings, summaries};
use crate::api::{Correlation, DEFAULT_QUANTILES, Draws, Fit, Result, Selection, Sensitivity, Summaries};
use crate::diagnostics::Character;
use crate::error::Error;
use crate::ir::Variable;
use crate::sampler::{Run, Sampler};

/// A correlation of this size is pointed out, if it is also this many standard errors from none.
const STRONG_CORRELATION: f64 = 0.45;
const CORRELATION_NOISE: f64 = 4.0;
const NAMED_CORRELATIONS: usize = 5;

/// What an [`Overview`] shows.
#[derive(Clone)]
pub struct View<'a> {
    /// By default, all that the fit holds.
    pub selection: Option<Selection>,
    /// What [`Fit::evaluate`] gave. Their rows come last.
    pub expressions: &'a [Draws],
    /// Those of the quantiles.
    pub probabilities: Vec<f64>,
    /// The probability of a highest-density interval.
    pub hdi: Option<f64>,
    /// With no selection, whether to keep only the start of each long variable, as the command's table does.
    pub short: bool,
}

impl Default for View<'_> {
    fn default() -> Self {
        Self { selection: None, expressions: &[], probabilities: DEFAULT_QUANTILES.into(), hdi: None, short: false }
    }
}

/// What the command says of a fit. It displays as the command's table.
pub struct Overview<'a> {
    pub fit: &'a Fit,
    pub summaries: Summaries<'a>,
    /// The strong ones among the selected parameters, the strongest first.
    pub correlations: Vec<Correlation<'a>>,
    /// Whether elements were left out to keep it short.
    abridged: bool,
    pub(super) findings: Findings,
}

impl Fit {
    /// How the fit ran, its summaries, its strong correlations and its verdict.
    pub fn overview<'a>(&'a self, view: View<'a>) -> Result<Overview<'a>> {
        let View { selection, expressions, probabilities, hdi, short } = view;
        let mut names = FxHashSet::default();
        if let Some(repeated) = expressions.iter().flat_map(Draws::variables).find(|it| !names.insert(&it.name)) {
            return Err(Error::usage(format!("two expressions are named `{}`", repeated.name)).into());
        }
        let abridged = (short && selection.is_none()).then(|| summaries::abridged(self));
        let selection = selection.as_ref().unwrap_or(self.posterior().held());
        let mut summaries =
            self.posterior().summarise_with(abridged.as_ref().unwrap_or(selection), &probabilities, hdi)?;
        let parameters = summaries.rows.iter().filter(|(element, _)| !element.variable.coordinates.is_empty());
        let ess = parameters.filter_map(|(_, summary)| summary.ess_bulk).reduce(f64::min).unwrap_or(0.0);
        let least = STRONG_CORRELATION.max((CORRELATION_NOISE / ess.sqrt()).tanh());
        let mut correlations = self.correlations(selection)?;
        correlations.retain(|correlation| correlation.coefficient.abs() > least);
        for draws in expressions {
            summaries.append(draws.summarise_with(draws.held(), &probabilities, hdi)?);
        }
        let abridged = abridged.is_some_and(|shown| shown.len() < selection.len());
        Ok(Overview { fit: self, summaries, correlations, abridged, findings: Findings::of(self) })
    }
}

impl fmt::Display for Overview<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.table())
    }
}

impl Overview<'_> {
    /// Writes the command's JSON.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        Report::write_json(self, &mut out)
    }

    /// Writes the command's CSV, which has a row for each summary.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        Report::write_csv(self, &mut out)
    }

    /// Everything but the summaries.
    pub fn account(&self) -> String {
        let advice = self.findings.sensitivity.iter().flat_map(|it| it.advice(self.fit.labels()));
        let parts = self.findings.changes().chain([self.heading()]).chain(advice.map(|it| paragraph("", &it)));
        parts.chain([self.verdict()]).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn heading(&self) -> String {
        let Run { layout, effort, seed, thinning, sampler, device, .. } = self.fit.run();
        let chains = counted(layout.chains, "chain", "chains");
        let draws = counted(layout.iterations, "draw", "draws");
        let thinned = if *thinning > 1 { format!(" (one iteration in {})", grouped(*thinning)) } else { String::new() };
        let warmup = counted(effort.warmup.iterations, "warm-up iteration", "warm-up iterations");
        let by = match sampler {
            Sampler::Ensemble => "",
            Sampler::Hmc { .. } => " by fixed-step HMC",
            Sampler::Nuts => " by NUTS",
        };
        let kept = if self.has_draws() { format!("{chains} of {draws}{thinned}") } else { "No draws".to_owned() };
        let mut run = format!("{kept}{by}, after {warmup}.");
        if !self.fit.run().draws.is_empty() {
            let divergences = counted(self.divergences(), "divergence", "divergences");
            run += &format!(" Acceptance {:.2}, {divergences}.", self.acceptance());
        }
        [run, format!("Seed {seed}. {}", device_line(device))].map(|text| paragraph("", &text)).join("\n")
    }

    fn verdict(&self) -> String {
        let mut lines: Vec<String> = self.notes().iter().map(|note| paragraph("Note: ", note)).collect();
        lines.push(self.conclusion().to_owned());
        lines.extend(self.problems().map(|problem| paragraph("- ", &problem)));
        lines.join("\n")
    }

    /// Why the fit cannot be trusted, with parameters named as the table names them.
    pub(super) fn problems(&self) -> impl Iterator<Item = String> {
        let labelled = |word: &str| {
            let (name, rest) = word.split_at(word.rfind(']').map_or(0, |bracket| bracket + 1));
            self.fit.labels().labelled(name) + rest
        };
        self.fit.problems().iter().map(move |problem| problem.to_string().split_inclusive(' ').map(labelled).collect())
    }

    pub(super) fn conclusion(&self) -> &'static str {
        match self.fit.dimension() {
            _ if !self.fit.converged() => "Do not trust this fit.",
            0 => "The program has no parameters, so there was nothing to converge.",
            _ => "The fit passes its checks: the chains agree, and give enough effective draws.",
        }
    }

    /// Why some figures are missing.
    pub(super) fn notes(&self) -> Vec<String> {
        let reasons = [
            (Character::HeavyTailed, "the tails are too heavy for them. The quantiles hold."),
            (Character::NotFinite, "some draws are infinite or NaN."),
        ];
        let note = |(character, reason)| {
            let rows = self.summaries.rows.iter().filter(|(_, summary)| summary.character == character);
            let names: Vec<String> = rows.clone().take(3).map(|(element, _)| self.summaries.label(element)).collect();
            let others = match rows.count() - names.len() {
                0 => String::new(),
                more => format!(" and {} more", grouped(more)),
            };
            (!names.is_empty()).then(|| format!("There is no mean or sd for {}{others}: {reason}", names.join(", ")))
        };
        reasons.into_iter().filter(|_| self.has_draws()).filter_map(note).collect()
    }

    /// The mean probability that a proposal was accepted.
    fn acceptance(&self) -> f64 {
        let transitions = &self.fit.run().transitions;
        transitions.iter().map(|transition| transition.acceptance).sum::<f64>() / transitions.len() as f64
    }

    fn divergences(&self) -> usize {
        self.fit.run().transitions.iter().filter(|transition| transition.divergent).count()
    }

    fn has_draws(&self) -> bool {
        self.fit.run().layout.draws() > 0
    }

    /// What the columns are.
    pub(super) fn key(&self) -> String {
        let rhat = if self.fit.run().layout.is_nested() { "nested" } else { "split" };
        let mut legend = format!(
            "mcse is the Monte Carlo error of the mean, and mcse_q the largest of the quantiles'. R-hat is {rhat}."
        );
        if let Some(intervals) = &self.summaries.intervals {
            legend += &format!(
                "\nhdi_low to hdi_high is the shortest interval with {}% of the draws.",
                plain(100.0 * intervals.probability)
            );
        }
        legend
    }

    fn legend(&self) -> String {
        let mut legend = self.key();
        if self.abridged {
            legend += &format!(
                "\n{} of {} rows are shown. --variables NAME shows all of one variable, and --format csv of all.",
                grouped(self.summaries.rows.len()),
                grouped(self.fit.posterior().held().len()),
            );
        }
        legend
    }

    /// A sentence on the strongest correlations, if any are strong.
    pub(super) fn correlated(&self) -> Option<String> {
        let pair = |Correlation { elements, coefficient }: &Correlation<'_>| {
            let [first, second] = elements.map(|element| self.summaries.label(&element));
            format!("{first} with {second} ({coefficient:+.2})")
        };
        let pairs: Vec<_> = self.correlations.iter().take(NAMED_CORRELATIONS).map(pair).collect();
        let others = if self.correlations.len() > pairs.len() { ", and others" } else { "" };
        let advice = "Read these together: a sum or a difference may be better known than its parts suggest, and \
                      --expression summarises one.";
        let kind = if self.fit.is_prior() { "prior" } else { "posterior" };
        (!pairs.is_empty()).then(|| format!("Strong {kind} correlations: {}{others}. {advice}", pairs.join(", ")))
    }

    /// How many elements of a variable a short table leaves out.
    fn left_out(&self, variable: &Variable, shown: usize) -> usize {
        let held = self.fit.posterior().held();
        if self.abridged && self.is_own(variable) { held.within(&variable.elements).len() - shown } else { 0 }
    }

    /// Whether a variable is the program's, and not an expression.
    pub(super) fn is_own(&self, variable: &Variable) -> bool {
        self.fit.variables().as_ptr_range().contains(&std::ptr::from_ref(variable))
    }
}

impl Report for Overview<'_> {
    fn table(&self) -> String {
        if !self.has_draws() || self.summaries.rows.is_empty() {
            return self.account();
        }
        let table = summaries::table(&self.summaries, |variable, shown| self.left_out(variable, shown));
        let legend = (self.abridged || !self.summaries.are_constant()).then(|| self.legend());
        let correlated = self.correlated().map(|sentence| paragraph("", &sentence));
        let parts = self.findings.changes().chain([self.heading(), table]).chain(legend).chain(correlated);
        let parts = parts.chain(self.findings.checks(self.fit.labels())).chain([self.verdict()]);
        parts.collect::<Vec<_>>().join("\n\n")
    }

    fn json(&self) -> impl Serialize {
        let run = self.fit.run();
        FitJson {
            converged: run.converged(),
            problems: strings(&run.problems),
            notes: run.notices.iter().cloned().chain(self.notes()).collect(),
            seed: run.seed,
            device: device_json(&run.device),
            sampler: match run.sampler {
                Sampler::Ensemble => "ensemble",
                Sampler::Hmc { .. } => "hmc",
                Sampler::Nuts => "nuts",
            },
            chains: run.layout.chains,
            warmup: run.effort.warmup.iterations,
            draws: run.layout.iterations,
            thinning: run.thinning,
            acceptance: self.acceptance(),
            divergences: self.divergences(),
            gradients: run.effort.warmup.gradients + run.effort.sampling.gradients,
            correlations: self.correlations.iter().map(correlation_json).collect(),
            findings: &self.findings,
            variables: &self.summaries,
        }
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let mut header = csv_header(&self.summaries.probabilities);
        let intervals = self.summaries.intervals.as_ref();
        header.extend(intervals.iter().flat_map(|_| strings(["hdi_low", "hdi_high"])));
        let sensitivity = self.findings.sensitivity.as_ref().map(Sensitivity::cells);
        header.extend(sensitivity.iter().flat_map(|_| strings(Sensitivity::COLUMNS)));
        std::iter::once(header).chain(self.summaries.rows.iter().enumerate().map(move |(row, (element, summary))| {
            let ends = intervals.iter().flat_map(|intervals| intervals.bounds[row]).map(csv_number);
            let more = sensitivity.iter().flat_map(|cells| cells(&element.name()));
            csv_figures(element.name(), summary).into_iter().chain(ends).chain(more).collect()
        }))
    }
}

fn correlation_json(correlation: &Correlation<'_>) -> Value {
    json!({"variables": correlation.elements.map(|element| element.name()), "correlation": correlation.coefficient})
}

#[derive(Serialize)]
struct FitJson<'a> {
    converged: bool,
    problems: Vec<String>,
    notes: Vec<String>,
    seed: u64,
    device: Value,
    sampler: &'static str,
    chains: usize,
    warmup: usize,
    draws: usize,
    thinning: usize,
    acceptance: f64,
    divergences: usize,
    gradients: u64,
    correlations: Vec<Value>,
    #[serde(flatten)]
    findings: &'a Findings,
    #[serde(serialize_with = "variables_json")]
    variables: &'a Summaries<'a>,
}

/// Streams the variables, since there may be millions.
fn variables_json<S: Serializer>(summaries: &Summaries<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(summaries.rows.iter().enumerate().map(|(row, (element, summary))| {
        let name = element.name();
        let mut figures = figures_json(summary, &name, summaries.label(element));
        if let Some(intervals) = &summaries.intervals {
            let [low, high] = intervals.bounds[row];
            figures["hdi"] = json!({"probability": intervals.probability, "low": low, "high": high});
        }
        (name, figures)
    }))
}
