//! A benchmark of one model on both devices.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use web_time::Duration;

use super::digits::{grouped, significant};
use super::grid::{Line, grid, paragraph};
use super::{Report, csv_number, device_json, strings};
use crate::api::{Bench, Disagreement, Measured, Timing};

/// A phase's key in JSON and CSV, its name in the table, and its time.
type Phase = (&'static str, &'static str, fn(&Timing) -> Duration);

const PHASES: [Phase; 5] = [
    ("compile", "compiling", |fit| fit.compiling),
    ("start", "starting the device", |fit| fit.starting),
    ("warmup", "warm-up", |fit| fit.warmup),
    ("sampling", "sampling", |fit| fit.sampling),
    ("total", "in all", Timing::total),
];

fn devices(bench: &Bench) -> Vec<&Measured> {
    std::iter::once(&bench.cpu).chain(&bench.gpu).collect()
}

/// A software adapter is never called a GPU.
fn label(measured: &Measured) -> &'static str {
    if measured.is_software { "software" } else { measured.device.kind.name() }
}

fn title(measured: &Measured) -> String {
    if measured.is_software { "Software adapter".to_owned() } else { label(measured).to_uppercase() }
}

fn heading(bench: &Bench) -> String {
    let line = |measured: &Measured| {
        let caveat = if measured.is_software { " Its times say nothing of a GPU's." } else { "" };
        format!("{}: {}, in {}.{caveat}", title(measured), measured.device.name, measured.device.precision.name())
    };
    let absent = bench.gpu.as_ref().err().map(|reason| format!("GPU: not measured, because {reason}."));
    devices(bench).into_iter().map(line).chain(absent).collect::<Vec<_>>().join("\n")
}

fn figures(bench: &Bench) -> String {
    let devices = devices(bench);
    let row = |name: &str, cell: &dyn Fn(&Measured) -> String| {
        Line::Cells(std::iter::once(format!("  {name}")).chain(devices.iter().map(|device| cell(device))).collect())
    };
    let mut lines = vec![Line::Text("Gradients per second".to_owned())];
    for (at, rate) in bench.cpu.rates.iter().enumerate() {
        let cell = |device: &Measured| device.rates[at].gradients_per_second.map_or("-".to_owned(), rough_count);
        lines.push(row(&format!("{} chains", grouped(rate.chains)), &cell));
    }
    lines.push(Line::Text(format!("Seconds to {} effective draws", grouped(bench.target_ess))));
    lines.extend(PHASES.map(|(_, name, time)| row(name, &|device| format!("{:.3}", time(&device.fit).as_secs_f64()))));
    lines.push(Line::Text("That fit".to_owned()));
    lines.push(row("chains", &|device| {
        if device.fit.chains == 0 { "-".to_owned() } else { grouped(device.fit.chains) }
    }));
    lines.push(row("gradients", &|device| grouped(device.fit.gradients as usize)));
    lines.push(row("verdict", &|device| verdict(&device.fit).to_owned()));
    let header: Vec<String> =
        std::iter::once(String::new()).chain(devices.iter().map(|device| title(device))).collect();
    grid(&header, 1, &lines)
}

/// Three significant digits.
fn rough_count(number: f64) -> String {
    let digits = significant(number, 3);
    digits.parse().ok().filter(|&rounded: &f64| rounded >= 1e3).map_or(digits, |rounded| grouped(rounded as usize))
}

fn verdict(fit: &Timing) -> &'static str {
    match (fit.stopped, fit.converged()) {
        (true, _) => "stopped",
        (false, true) => "passes",
        (false, false) => "fails",
    }
}

fn notes(bench: &Bench) -> Vec<String> {
    let devices = devices(bench);
    let mut notes = Vec::new();
    if devices.iter().any(|device| device.fit.stopped) {
        notes.push("A fit was stopped before it reached its effective draws. --seconds allows it longer.".to_owned());
    }
    if devices.iter().flat_map(|device| &device.rates).any(|rate| rate.gradients_per_second.is_none()) {
        notes.push("A dash is a number of chains that could not be timed within the time and the memory.".to_owned());
    }
    for device in devices {
        notes.extend(device.fit.problems.iter().map(|problem| format!("{}: {problem}", title(device))));
    }
    notes
}

fn differences(found: &Disagreement) -> String {
    let line = |name: &str, figure: String| format!("\n  {name:<16}{figure}");
    let mut text = "Largest disagreement between the devices".to_owned();
    text.extend(found.log_density.map(|error| line("log density", format!("{error:.1e}"))));
    text.extend(found.gradient.map(|error| line("gradient", format!("{error:.1e} of its largest slope"))));
    let mean = match (&found.variable, found.mean_in_sds, found.mean_in_errors) {
        (Some(name), Some(sds), Some(errors)) => {
            let judged = if found.is_serious() { "more than" } else { "which" };
            format!("{sds:.3} sd, of {name}: {errors:.1} Monte Carlo errors, {judged} chance explains")
        }
        _ => "not compared, since that needs both fits to pass".to_owned(),
    };
    text + &line("posterior mean", mean)
}

fn measured_json(measured: &Measured) -> Value {
    let Measured { device, is_software, rates, fit } = measured;
    let rates =
        rates.iter().map(|rate| json!({"chains": rate.chains, "gradients_per_second": rate.gradients_per_second}));
    let seconds: Value = PHASES.iter().map(|&(key, _, time)| (key, time(fit).as_secs_f64())).collect();
    json!({
        "device": device_json(device), "software": is_software, "rates": rates.collect::<Value>(),
        "fit": {"converged": fit.converged(), "stopped": fit.stopped, "problems": strings(&fit.problems),
                "chains": fit.chains, "gradients": fit.gradients, "seconds": seconds},
    })
}

fn gaps(found: &Disagreement) -> [(&'static str, Option<f64>); 4] {
    let Disagreement { log_density, gradient, mean_in_sds, mean_in_errors, .. } = *found;
    [
        ("log_density", log_density),
        ("gradient", gradient),
        ("mean_in_sds", mean_in_sds),
        ("mean_in_errors", mean_in_errors),
    ]
}

impl Report for Bench {
    fn table(&self) -> String {
        let mut parts = vec![heading(self), figures(self)];
        parts.extend(notes(self).iter().map(|note| paragraph("", note)));
        parts.extend(self.disagreement.as_ref().map(differences));
        let advice = self.advice();
        parts.push(format!("Use --device {}: {}. Seed {}.", advice.device.name(), advice.reason, self.seed));
        parts.join("\n\n")
    }

    fn json(&self) -> impl Serialize {
        let disagreement = self.disagreement.as_ref().map(|found| {
            let mut figures: Value = gaps(found).into_iter().collect();
            figures["variable"] = json!(found.variable);
            figures
        });
        let advice = self.advice();
        json!({
            "seed": self.seed, "target_ess": self.target_ess, "cpu": measured_json(&self.cpu),
            "gpu": self.gpu.as_ref().ok().map(measured_json), "no_gpu": self.gpu.as_ref().err(),
            "disagreement": disagreement, "use": advice.device.name(), "reason": advice.reason,
        })
    }

    /// A row for each figure.
    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let mut rows = vec![strings(["device", "measure", "chains", "value"])];
        for device in devices(self) {
            let row = |measure: &str, chains: usize, value: &str| {
                strings([label(device), measure, &chains.to_string(), value])
            };
            let Measured { rates, fit, .. } = device;
            rows.extend(
                rates
                    .iter()
                    .map(|rate| row("gradients_per_second", rate.chains, &csv_number(rate.gradients_per_second))),
            );
            rows.extend(PHASES.map(|(key, _, time)| {
                row(&format!("{key}_seconds"), fit.chains, &csv_number(time(fit).as_secs_f64()))
            }));
            rows.extend([
                row("gradients", fit.chains, &fit.gradients.to_string()),
                row("verdict", fit.chains, verdict(fit)),
            ]);
        }
        let gaps = self.disagreement.iter().flat_map(gaps);
        rows.extend(gaps.map(|(key, gap)| strings(["both", &format!("disagreement_{key}"), "", &csv_number(gap)])));
        rows.push(strings(["both", "use", "", self.advice().device.name()]));
        rows.into_iter()
    }
}

impl fmt::Display for Bench {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.table())
    }
}
