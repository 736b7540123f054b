//! `run.json`: all of a saved run that is not an array. These types are the format, so none of their names may change.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::run::{OptionsRecord, RunRecord};
use crate::api::Changes;
use crate::api::Fit;
use crate::api::datasets::Drawn;
use crate::api::fit::Recipe;
use crate::api::saved_names::OriginName;
use crate::data::{DataVariable, Labels};
use crate::error::Span;
use crate::ir::{Origin, Variable};
use crate::stan::{Include, Sources};

pub const FORMAT: &str = "manychain run";
pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    format: String,
    format_version: u64,
    manychain_version: String,
    /// What the stamps of its arrays start with.
    pub id: String,
    pub options: OptionsRecord,
    pub run: RunRecord,
    pub program: ProgramRecord,
    /// The fit's own draws, then those derived from it.
    pub groups: Vec<GroupRecord>,
    pub data: Vec<DataRecord>,
    pub labels: Labels,
    pub annotations: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub struct ProgramRecord {
    /// Its own first.
    files: Vec<FileRecord>,
    includes: Vec<IncludeRecord>,
    /// That of the transformed data block.
    seed: u64,
    changes: Changes,
    observed: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct FileRecord {
    name: String,
    text: String,
}

/// In one of the files, `#include NAME` stands for another.
#[derive(Serialize, Deserialize)]
struct IncludeRecord {
    within: u32,
    name: String,
    file: u32,
}

#[derive(Serialize, Deserialize)]
pub struct GroupRecord {
    pub name: String,
    /// All of them, saved or not.
    pub variables: Vec<VariableRecord>,
}

#[derive(Serialize, Deserialize)]
pub struct VariableRecord {
    name: String,
    #[serde(with = "OriginName")]
    block: Origin,
    integer: bool,
    sizes: Vec<usize>,
    members: Vec<usize>,
    /// The start and the end of a parameter's unconstrained coordinates.
    coordinates: [usize; 2],
    /// The file, the first byte and the end of its declaration.
    span: [u32; 3],
    /// The name of its array, if it was saved.
    pub array: Option<String>,
    /// If only a part was saved, the indexes along each dimension, counted from zero.
    pub indexes: Option<Vec<Vec<usize>>>,
}

#[derive(Serialize, Deserialize)]
pub struct DataRecord {
    name: String,
    transformed: bool,
    pub integer: bool,
    pub sizes: Vec<usize>,
    members: Vec<usize>,
    /// The path of its array or, for a size that names a dimension, its value.
    pub array: Option<String>,
    pub value: Option<i64>,
}

impl Record {
    pub fn of(fit: &Fit, id: String, groups: Vec<GroupRecord>, data: Vec<DataRecord>, has_positions: bool) -> Self {
        Self {
            format: FORMAT.to_owned(),
            format_version: VERSION,
            manychain_version: env!("CARGO_PKG_VERSION").to_owned(),
            id,
            options: OptionsRecord::of(&fit.options),
            run: RunRecord::of(&fit.run, fit.statistics_name(), has_positions),
            program: ProgramRecord::of(&fit.sources, &fit.recipe, fit.observed()),
            groups,
            data,
            labels: fit.labels().clone(),
            annotations: fit.annotations.clone(),
        }
    }

    /// What ArviZ shows of it. Each is a number or a string, so that it can be saved as netCDF too.
    pub fn attributes(&self, fit: &Fit) -> Value {
        let run = fit.run();
        let problems: Vec<_> = run.problems.iter().map(ToString::to_string).collect();
        json!({
            "format": self.format, "format_version": self.format_version,
            "inference_library": "manychain", "inference_library_version": self.manychain_version,
            "program": self.program.files[0].text, "settings": json!(self.options).to_string(), "seed": run.seed,
            "device": format!("{}: {}", run.device.kind.name(), run.device.name), "precision": run.device.precision.name(),
            "converged": u8::from(run.converged()), "problems": problems.join("\n"),
        })
    }

    /// Whether what is read later can rely on its sizes and indexes.
    pub fn is_consistent(&self) -> bool {
        let files = self.program.files.len();
        let mut variables = self.groups.iter().flat_map(|group| &group.variables);
        let is_whole = |data: &DataRecord| data.array.is_some() || data.value.is_some() && data.sizes.is_empty();
        files > 0
            && self.program.includes.iter().all(|include| (include.file as usize) < files)
            && self.run.is_consistent()
            && variables.all(VariableRecord::is_consistent)
            && self.data.iter().all(|data| is_whole(data) && is_shape(&data.name, &data.sizes, &data.members))
    }
}

/// Whether sizes have a product that Stan allows, and the tuples of a name start within them.
fn is_shape(name: &str, sizes: &[usize], members: &[usize]) -> bool {
    let count = sizes.iter().try_fold(1_i32, |count, &size| count.checked_mul(size.try_into().ok()?));
    count.is_some() && members.iter().chain([&sizes.len()]).is_sorted() && name.split('.').count() > members.len()
}

impl ProgramRecord {
    fn of(sources: &Sources, recipe: &Recipe, observed: Vec<String>) -> Self {
        let file = |(name, text): (&str, &str)| FileRecord { name: name.to_owned(), text: text.to_owned() };
        let include = |Include { within, name, file }| IncludeRecord { within, name, file };
        let Recipe { seed, changes, .. } = recipe.clone();
        let includes = sources.includes().iter().cloned().map(include).collect();
        Self { files: sources.files().map(file).collect(), includes, seed, changes, observed }
    }

    pub fn sources(&self) -> Sources {
        let include = |it: &IncludeRecord| Include { within: it.within, name: it.name.clone(), file: it.file };
        let files = self.files.iter().map(|file| (file.name.clone(), file.text.clone()));
        Sources::restored(files, self.includes.iter().map(include).collect())
    }

    pub fn recipe(&self) -> Recipe {
        Recipe { seed: self.seed, changes: self.changes.clone(), observed: Some(self.observed.clone()) }
    }
}

impl GroupRecord {
    /// Those that were drawn are some of the variables, in their order.
    pub fn of(name: &str, variables: &[Variable], drawn: &[Drawn<'_>]) -> Self {
        let mut drawn = drawn.iter().peekable();
        let record = |variable: &Variable| {
            let saved = drawn.next_if(|drawn| std::ptr::eq(drawn.variable, variable));
            let Variable { name, origin, span, integer, sizes, members, coordinates, .. } = variable.clone();
            let (coordinates, span) = ([coordinates.start, coordinates.end], [span.file, span.start, span.end]);
            let (array, indexes) =
                (saved.map(|saved| saved.name.clone()), saved.and_then(|saved| saved.indexes.clone()));
            VariableRecord { name, block: origin, integer, sizes, members, coordinates, span, array, indexes }
        };
        Self { name: name.to_owned(), variables: variables.iter().map(record).collect() }
    }

    pub fn variables(&self) -> Vec<Variable> {
        let mut end = 0;
        let restore = |record: &VariableRecord| {
            let elements = end..end + record.sizes.iter().product::<usize>();
            end = elements.end;
            Variable {
                name: record.name.clone(),
                origin: record.block,
                span: Span { file: record.span[0], start: record.span[1], end: record.span[2] },
                integer: record.integer,
                sizes: record.sizes.clone(),
                members: record.members.clone(),
                elements,
                coordinates: record.coordinates[0]..record.coordinates[1],
            }
        };
        self.variables.iter().map(restore).collect()
    }
}

impl VariableRecord {
    fn is_consistent(&self) -> bool {
        let ascends = |(along, size): (&Vec<usize>, &usize)| along.iter().chain([size]).is_sorted_by(|a, b| a < b);
        let fits = |indexes: &Vec<Vec<usize>>| {
            indexes.len() == self.sizes.len() && indexes.iter().zip(&self.sizes).all(ascends)
        };
        is_shape(&self.name, &self.sizes, &self.members) && self.indexes.as_ref().is_none_or(fits)
    }
}

impl DataRecord {
    pub fn of(variable: &DataVariable, array: Option<&String>) -> Self {
        let DataVariable { name, transformed, integer, sizes, members, values } = variable.clone();
        let value = array.is_none().then(|| values[0] as i64);
        Self { name, transformed, integer, sizes, members, array: array.cloned(), value }
    }

    pub fn restore(&self, values: Vec<f64>) -> DataVariable {
        let (name, sizes, members) = (self.name.clone(), self.sizes.clone(), self.members.clone());
        DataVariable {
            name,
            transformed: self.transformed,
            integer: self.integer,
            sizes,
            members,
            values: values.into(),
        }
    }
}
