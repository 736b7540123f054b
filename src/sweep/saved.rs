//! A sweep as lines of JSON: one that says what it is, then one for each finished setting.
//!
//! These records are the saved format, which every later release must read. They change only by gaining fields.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::result::{Identity, Quantities};
use super::{Course, MOST_SETTINGS, Quantity, Setting, Shard, Sweep};
use crate::api::Result;
use crate::api::saved_names::{OriginName, PrecisionName};
use crate::backend::Precision;
use crate::data::Labels;
use crate::diagnostics::{Character, Quantile, Summary};
use crate::error::Error;
use crate::ir::Origin;
use crate::sampler::{DeviceKind, DeviceUsed};

const FORMAT: &str = "manychain sweep";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Format {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    format: Format,
    identity: Identity,
    seed: u64,
    planned: usize,
    shard: Option<(usize, usize)>,
    names: Vec<String>,
    families: Vec<Vec<String>>,
    probabilities: Vec<f64>,
    labels: Labels,
    program: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    number: usize,
    values: Vec<Number>,
    family: usize,
    seed: u64,
    problems: Vec<String>,
    notes: Vec<String>,
    run: Option<RunRecord>,
    rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct RunRecord {
    on_gpu: bool,
    device: String,
    reason: Option<String>,
    #[serde(with = "PrecisionName")]
    precision: Precision,
    chains: usize,
    warmup: usize,
    draws: usize,
    step_size: Number,
    acceptance: Number,
    divergences: usize,
    gradients: u64,
}

#[derive(Serialize, Deserialize)]
struct Row {
    name: String,
    #[serde(with = "OriginName")]
    origin: Origin,
    integer: bool,
    #[serde(with = "CharacterName")]
    character: Character,
    /// The mean, the sd, the mean's MCSE, the bulk and tail ESS, and R-hat.
    figures: [Option<Number>; 6],
    /// Each with its MCSE.
    quantiles: Vec<(Number, Option<Number>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Character", rename_all = "snake_case")]
enum CharacterName {
    Ordinary,
    Constant,
    HeavyTailed,
    NotFinite,
}

/// JSON has no infinity or NaN, so those are text.
#[derive(Clone, Copy)]
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() { serializer.serialize_f64(self.0) } else { serializer.collect_str(&self.0) }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&serde_json::value::RawValue>::deserialize(deserializer)?.get();
        text.trim_matches('"').parse().map(Self).map_err(serde::de::Error::custom)
    }
}

impl Sweep {
    /// The saved form, to send to another process.
    pub fn to_bytes(&self) -> Vec<u8> {
        std::iter::once(self.header()).chain(self.settings.iter().map(Setting::line)).collect::<Vec<_>>().concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. A last line that was cut short is a setting that did not finish.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let mut sweep = Self::of_header(lines.next().unwrap_or_default())?;
        let mut quantities = Quantities::default();
        for (line, number) in lines.zip(2..) {
            match serde_json::from_slice(line).ok().and_then(|line| sweep.setting(line)) {
                Some(mut setting) => {
                    quantities.share(&mut setting);
                    sweep.settings.push(setting);
                }
                None if !line.ends_with(b"\n") || line.trim_ascii().is_empty() => {}
                None => {
                    let error = Error::data(format!("line {number} of the saved sweep is damaged"));
                    return Err(error.note("remove that line, and run the sweep again to fit its setting anew").into());
                }
            }
        }
        sweep.put_in_order();
        Ok(sweep)
    }

    pub(super) fn header(&self) -> Vec<u8> {
        line(&Header {
            format: Format { format: FORMAT.to_owned(), version: VERSION },
            identity: self.identity,
            seed: self.seed,
            planned: self.planned,
            shard: self.shard.map(|shard| (shard.number, shard.count)),
            names: self.names.clone(),
            families: self.families.clone(),
            probabilities: self.probabilities.clone(),
            labels: self.labels.clone(),
            program: self.program.clone(),
        })
    }

    pub(super) fn of_header(line: &[u8]) -> Result<Self> {
        let foreign = || Error::data("this is not a saved sweep, or its first line is damaged");
        let format = serde_json::from_slice::<Format>(line).ok().filter(|format| format.format == FORMAT);
        if format.ok_or_else(foreign)?.version > VERSION {
            return Err(Error::data("the sweep was saved by a later release of manychain").into());
        }
        let header = serde_json::from_slice::<Header>(line).ok().filter(|header| header.planned <= MOST_SETTINGS);
        let Header { identity, seed, planned, shard, names, families, probabilities, labels, program, .. } =
            header.ok_or_else(foreign)?;
        let (shard, settings) = (shard.map(|(number, count)| Shard::new(number, count)).transpose()?, Vec::new());
        Ok(Self { names, families, probabilities, seed, labels, program, planned, shard, settings, identity })
    }

    /// Gives nothing for a line that does not fit the header.
    fn setting(&self, line: Line) -> Option<Setting> {
        let Line { number, values, family, seed, problems, notes, run, rows } = line;
        let fits = (1..=self.planned).contains(&number)
            && values.len() == self.names.len()
            && !values.iter().any(|value| value.0.is_nan())
            && family < self.families.len()
            && (run.is_some() || !problems.is_empty())
            && rows.iter().all(|row| row.quantiles.len() == self.probabilities.len());
        let (values, run) = (values.into_iter().map(|value| value.0).collect(), run.map(Course::from));
        let rows = rows.into_iter().map(|row| row.read(&self.probabilities)).collect();
        fits.then_some(Setting { number, values, family, seed, problems, notes, run, rows })
    }
}

impl Setting {
    pub(super) fn line(&self) -> Vec<u8> {
        line(&Line {
            number: self.number,
            values: self.values.iter().copied().map(Number).collect(),
            family: self.family,
            seed: self.seed,
            problems: self.problems.clone(),
            notes: self.notes.clone(),
            run: self.run.clone().map(RunRecord::from),
            rows: self.rows.iter().map(|(quantity, summary)| Row::of(quantity, summary)).collect(),
        })
    }
}

fn line(record: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(record).expect("a record's keys are text");
    line.push(b'\n');
    line
}

impl Row {
    fn of(quantity: &Quantity, summary: &Summary) -> Self {
        let Summary { character, mean, sd, mcse_mean, ref quantiles, ess_bulk, ess_tail, rhat } = *summary;
        let Quantity { name, origin, integer } = quantity.clone();
        let figures = [mean, sd, mcse_mean, ess_bulk, ess_tail, rhat].map(|figure| figure.map(Number));
        let quantiles = quantiles.iter().map(|quantile| (Number(quantile.value), quantile.mcse.map(Number))).collect();
        Self { name, origin, integer, character, figures, quantiles }
    }

    fn read(self, probabilities: &[f64]) -> (Arc<Quantity>, Summary) {
        let Self { name, origin, integer, character, figures, quantiles } = self;
        let [mean, sd, mcse_mean, ess_bulk, ess_tail, rhat] = figures.map(|figure| figure.map(|number| number.0));
        let quantile = |((value, mcse), &probability): ((Number, Option<Number>), &f64)| Quantile {
            probability,
            value: value.0,
            mcse: mcse.map(|mcse| mcse.0),
        };
        let quantiles = quantiles.into_iter().zip(probabilities).map(quantile).collect();
        let summary = Summary { character, mean, sd, mcse_mean, quantiles, ess_bulk, ess_tail, rhat };
        (Arc::new(Quantity { name, origin, integer }), summary)
    }
}

impl From<Course> for RunRecord {
    fn from(course: Course) -> Self {
        let Course { device, chains, warmup, draws, step_size, acceptance, divergences, gradients } = course;
        let DeviceUsed { kind, name: device, reason, precision } = device;
        let (on_gpu, step_size, acceptance) = (kind == DeviceKind::Gpu, Number(step_size), Number(acceptance));
        Self { on_gpu, device, reason, precision, chains, warmup, draws, step_size, acceptance, divergences, gradients }
    }
}

impl From<RunRecord> for Course {
    fn from(record: RunRecord) -> Self {
        let RunRecord { device: name, reason, precision, chains, warmup, draws, divergences, gradients, .. } = record;
        let kind = if record.on_gpu { DeviceKind::Gpu } else { DeviceKind::Cpu };
        let (device, step_size) = (DeviceUsed { kind, name, reason, precision }, record.step_size.0);
        Self { device, chains, warmup, draws, step_size, acceptance: record.acceptance.0, divergences, gradients }
    }
}
