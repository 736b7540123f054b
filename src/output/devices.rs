//! The devices that a fit can run on.

use serde::Serialize;
use serde_json::json;

use super::grid::{Line, grid};
use super::{Report, strings};
use crate::backend::gpu;
use crate::sampler::DeviceUsed;

/// The CPU, then every GPU adapter, the best first.
pub struct Devices(Vec<Entry>);

#[derive(Serialize)]
struct Entry {
    kind: &'static str,
    name: String,
    class: &'static str,
    backend: String,
    driver: String,
    /// Why it cannot be used.
    fault: Option<String>,
    /// What `--adapter` calls it.
    adapter: Option<usize>,
}

const COLUMNS: [&str; 5] = ["kind", "name", "class", "backend", "driver"];

impl Devices {
    /// Opens each adapter, to put it through the self-test.
    pub async fn find() -> Self {
        let name = DeviceUsed::cpu_name(rayon::current_num_threads());
        let (backend, driver) = (std::env::consts::ARCH.to_owned(), String::new());
        let mut entries = vec![Entry { kind: "cpu", name, class: "host", backend, driver, fault: None, adapter: None }];
        for (index, adapter) in gpu::adapters().await.into_iter().enumerate() {
            let fault = gpu::Device::on(&adapter, &gpu::Options::default()).await.err().map(|error| error.message);
            let gpu::Adapter { name, backend, driver, kind, .. } = adapter;
            entries.push(Entry { kind: "gpu", name, class: kind.name(), backend, driver, fault, adapter: Some(index) });
        }
        Self(entries)
    }
}

impl Entry {
    fn cells(&self) -> Vec<String> {
        strings([self.kind, &self.name, self.class, &self.backend, &self.driver])
    }

    fn index(&self) -> String {
        self.adapter.map(|index| index.to_string()).unwrap_or_default()
    }
}

impl Report for Devices {
    fn table(&self) -> String {
        let mut lines = Vec::new();
        for entry in &self.0 {
            lines.push(Line::Cells([entry.cells(), vec![entry.index()]].concat()));
            lines.extend(entry.fault.iter().map(|fault| Line::Text(format!("      unusable: {fault}"))));
        }
        let usable = || self.0.iter().filter(|entry| entry.kind == "gpu" && entry.fault.is_none());
        let outlook = if usable().any(|entry| entry.class != "software") {
            "--device auto takes the CPU or the first usable GPU, whichever will answer sooner."
        } else if usable().next().is_some() {
            "Fits run on the CPU. A software adapter is only for testing, with --device gpu."
        } else {
            "No usable GPU was found, so fits run on the CPU."
        };
        format!("{}\n\n{outlook}", grid(&strings(COLUMNS.into_iter().chain(["adapter"])), COLUMNS.len(), &lines))
    }

    fn json(&self) -> impl Serialize {
        json!({"devices": self.0})
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let row =
            |entry: &Entry| [entry.cells(), vec![entry.fault.clone().unwrap_or_default(), entry.index()]].concat();
        std::iter::once(strings(COLUMNS.into_iter().chain(["fault", "adapter"]))).chain(self.0.iter().map(row))
    }
}
