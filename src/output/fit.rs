//! The result of a fit: how it ran, its summaries, and the verdict.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::digits::{counted, grouped};
use super::grid::paragraph;
use super::{Report, csv_number, device_json, device_line, strings, summaries};
use crate::api::{Fit, Summaries};
use crate::diagnostics::{Character, Quantile, Summary};
use crate::sampler::{Run, Sampler};

pub struct FitReport<'a> {
    pub fit: &'a Fit,
    pub summaries: &'a Summaries<'a>,
    /// Whether the summaries are those of [`abridged`](super::abridged).
    pub abridged: bool,
}

impl FitReport<'_> {
    /// Everything but the summaries.
    pub fn account(&self) -> String {
        format!("{}\n{}", self.heading(), self.verdict())
    }

    fn heading(&self) -> String {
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
        if self.fit.run().draws.nrows() == 0 && self.fit.converged() {
            lines.push("The program has no parameters, so there was nothing to converge.".to_owned());
        } else if self.fit.converged() {
            lines.push("The fit passes its checks: the chains agree, and give enough effective draws.".to_owned());
        } else {
            lines.push("Do not trust this fit.".to_owned());
            lines.extend(self.fit.problems().iter().map(|problem| paragraph("- ", &problem.to_string())));
        }
        lines.join("\n")
    }

    /// Why some figures are missing.
    fn notes(&self) -> Vec<String> {
        let reasons = [
            (Character::HeavyTailed, "the tails are too heavy for them. The quantiles hold."),
            (Character::NotFinite, "some draws are infinite or NaN."),
        ];
        let note = |(character, reason)| {
            let rows = self.summaries.rows.iter().filter(|(_, summary)| summary.character == character);
            let names: Vec<String> = rows.clone().take(3).map(|(element, _)| element.name()).collect();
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

    fn legend(&self) -> String {
        let rhat = if self.fit.run().layout.is_nested() { "nested" } else { "split" };
        let mut legend = format!(
            "mcse is the Monte Carlo error of the mean, and mcse_q the largest of the quantiles'. R-hat is {rhat}."
        );
        let elements: usize = self.fit.variables().iter().map(|variable| variable.elements.len()).sum();
        if self.abridged && self.summaries.rows.len() < elements {
            legend += &format!(
                "\n{} of {} rows are shown. --variables NAME shows all of one variable, and --format csv of all.",
                grouped(self.summaries.rows.len()),
                grouped(elements),
            );
        }
        legend
    }
}

impl Report for FitReport<'_> {
    fn table(&self) -> String {
        if !self.has_draws() || self.summaries.rows.is_empty() {
            return self.account();
        }
        let table = summaries::table(self.summaries, self.abridged);
        [self.heading(), table, self.legend(), self.verdict()].join("\n\n")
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
            variables: self.summaries,
        }
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let probabilities = &self.summaries.probabilities;
        let mut header = strings(["variable", "mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "rhat"]);
        header.extend(probabilities.iter().map(|probability| format!("q{probability}")));
        header.extend(probabilities.iter().map(|probability| format!("mcse_q{probability}")));
        std::iter::once(header).chain(self.summaries.rows.iter().map(|(element, summary)| {
            let Summary { mean, sd, mcse_mean, ess_bulk, ess_tail, rhat, ref quantiles, .. } = *summary;
            let figures = [mean, sd, mcse_mean, ess_bulk, ess_tail, rhat].into_iter();
            let figures = figures.chain(quantiles.iter().map(|quantile| Some(quantile.value)));
            let figures = figures.chain(quantiles.iter().map(|quantile| quantile.mcse));
            std::iter::once(element.name()).chain(figures.map(csv_number)).collect()
        }))
    }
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
    #[serde(serialize_with = "variables_json")]
    variables: &'a Summaries<'a>,
}

/// Streams the variables, since there may be millions.
fn variables_json<S: Serializer>(summaries: &Summaries<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(summaries.rows.iter().map(|(element, summary)| {
        let Summary { mean, sd, mcse_mean, ess_bulk, ess_tail, rhat, quantiles, .. } = summary;
        let by_probability = |figure: fn(&Quantile) -> Value| -> Map<_, _> {
            quantiles.iter().map(|quantile| (quantile.probability.to_string(), figure(quantile))).collect()
        };
        let figures = json!({
            "mean": mean, "sd": sd, "mcse_mean": mcse_mean, "ess_bulk": ess_bulk, "ess_tail": ess_tail, "rhat": rhat,
            "quantiles": by_probability(|quantile| quantile.value.into()),
            "mcse_quantiles": by_probability(|quantile| quantile.mcse.into()),
        });
        (element.name(), figures)
    }))
}
