//! Results as tables for people, and as JSON and CSV for programs.

mod bench;
mod density;
mod device_test;
mod devices;
mod digits;
mod export;
mod figures;
mod fit;
mod grid;
mod priors;
mod program;
mod report;
mod sensitivity;
mod stan_csv;
mod summaries;
mod sweep;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

pub use self::device_test::DeviceTest;
pub use self::devices::Devices;
pub use self::fit::{Overview, View};
pub use self::program::CheckReport;
pub use self::report::{Bands, Figure, Page, ReportOptions};
pub use self::sweep::SweepReport;
use crate::sampler::DeviceUsed;

/// A command's result, in each of the three formats.
pub trait Report {
    fn table(&self) -> String;

    fn json(&self) -> impl Serialize;

    /// The header, then the rows.
    fn csv(&self) -> impl Iterator<Item = Vec<String>>;

    fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, &self.json())?;
        writeln!(out)
    }

    fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        for record in self.csv() {
            writer.write_record(record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => unreachable!("every record is as long as the header: {other:?}"),
            })?;
        }
        writer.flush()
    }
}

/// A number in a CSV file: every digit, or nothing where JSON has `null`.
fn csv_number(number: impl Into<Option<f64>>) -> String {
    number.into().filter(|number| number.is_finite()).map(|number| format!("{number:?}")).unwrap_or_default()
}

fn device_json(device: &DeviceUsed) -> Value {
    let DeviceUsed { kind, name, reason, precision } = device;
    json!({"kind": kind.name(), "name": name, "precision": precision.name(), "reason": reason})
}

fn device_line(device: &DeviceUsed) -> String {
    let DeviceUsed { kind, name, reason, precision } = device;
    let reason = reason.as_ref().map(|reason| format!(", because {reason}")).unwrap_or_default();
    format!("On the {} ({name}) in {}{reason}.", kind.name().to_uppercase(), precision.name())
}

fn strings(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
