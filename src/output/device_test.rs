//! The result of holding an adapter to the CPU, in a form fit for a bug report.

use std::env::consts::{ARCH, OS};
use std::fmt;

use serde::Serialize;
use serde_json::json;

use super::grid::{Line, grid, paragraph};
use super::{Report, csv_number, strings};
use crate::api::Result;
use crate::backend::gpu::{self, Adapter};
use crate::checks::{self, Outcome};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How a GPU's answers compare with the CPU's. It displays as a table that names the adapter and its driver.
#[derive(Debug)]
pub struct DeviceTest {
    adapter: Adapter,
    outcomes: Vec<Outcome>,
}

impl DeviceTest {
    /// Tests the best adapter that goes by a name (see [`Options::adapter`](crate::Options::adapter)), or the best of
    /// all. `watch` is told the name of each check as it starts.
    pub async fn run(adapter: Option<&str>, watch: impl FnMut(&str)) -> Result<Self> {
        let adapter = gpu::adapters_named(adapter).await?.remove(0);
        Ok(Self { outcomes: checks::run(&adapter, watch).await, adapter })
    }

    pub fn passed(&self) -> bool {
        self.failures() == 0
    }

    fn failures(&self) -> usize {
        self.outcomes.iter().filter(|outcome| !outcome.miss.is_allowed()).count()
    }

    fn heading(&self) -> String {
        let Adapter { name, backend, driver, kind, limits, .. } = &self.adapter;
        let system = format!("{OS} {ARCH}");
        let lines = [
            format!("manychain {VERSION} on {}", system.trim()),
            format!("Adapter: {name} ({}, {backend})", kind.name()),
            format!("Driver: {}", if driver.is_empty() { "not told" } else { driver }),
            format!("Limits: {}", json!(limits)),
        ];
        lines.join("\n")
    }

    fn verdict(&self) -> String {
        let only_fastest = |outcome: &Outcome| outcome.miss.is_allowed() || outcome.form == Some("fastest");
        let advice = if self.outcomes.iter().all(only_fastest) { "--portable" } else { "--device cpu" };
        match (self.failures(), self.outcomes.len()) {
            (0, all) => format!("All {all} checks pass."),
            (failed, all) => format!("{failed} of {all} checks failed. Use {advice}, and please report all of this."),
        }
    }
}

impl Report for DeviceTest {
    fn table(&self) -> String {
        let mut lines = Vec::new();
        for Outcome { name, form, miss, time } in &self.outcomes {
            let result = if miss.is_allowed() { "ok" } else { "FAILED" };
            let error = if miss.share < 1e4 { format!("{:.2}", miss.share) } else { "-".to_owned() };
            let seconds = format!("{:.1}", time.as_secs_f64());
            lines.push(Line::Cells(strings([name, form.unwrap_or_default(), result, &error, &seconds])));
            lines.extend((!miss.is_allowed()).then(|| Line::Text(paragraph("    ", &miss.what))));
        }
        let table = grid(&strings(["check", "form", "result", "error", "seconds"]), 3, &lines);
        let legend = "error is the largest difference from the CPU's answer, as a share of what is allowed.";
        [&self.heading(), &table, legend, &self.verdict()].join("\n\n")
    }

    fn json(&self) -> impl Serialize {
        let Adapter { name, backend, driver, kind, limits, .. } = &self.adapter;
        let check = |Outcome { name, form, miss, time }: &Outcome| {
            json!({"check": name, "form": form, "passed": miss.is_allowed(), "error": miss.share, "worst": miss.what,
                   "seconds": time.as_secs_f64()})
        };
        json!({
            "passed": self.passed(), "version": VERSION, "os": OS, "arch": ARCH,
            "device": {"kind": "gpu", "name": name, "class": kind.name(), "backend": backend, "driver": driver,
                       "limits": limits},
            "checks": self.outcomes.iter().map(check).collect::<Vec<_>>(),
        })
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let row = |Outcome { name, form, miss, time }: &Outcome| {
            let (passed, [error, seconds]) =
                (miss.is_allowed().to_string(), [miss.share, time.as_secs_f64()].map(csv_number));
            strings([name, form.unwrap_or_default(), &passed, &error, &miss.what, &seconds])
        };
        let header = strings(["check", "form", "passed", "error", "worst", "seconds"]);
        std::iter::once(header).chain(self.outcomes.iter().map(row))
    }
}

impl fmt::Display for DeviceTest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.table())
    }
}
