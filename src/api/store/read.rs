//! Reads a saved run back. Whatever is missing, cut short or from another run is an error, never a number.

use std::fmt::Display;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use rayon::prelude::*;
use serde_json::Value;
use zarrs::array::{Array, ElementOwned, data_type};
use zarrs::filesystem::FilesystemStore;
use zarrs::storage::{ReadableStorage, ReadableStorageTraits, StoreKey};

use super::record::{DataRecord, FORMAT, GroupRecord, Record, VERSION};
use super::slabs::Slabs;
use super::{POSITIONS, RECORD, STAMP, WARMUP};
use crate::api::datasets::box_elements;
use crate::api::draws::{Block, Source};
use crate::api::{Draws, Error, Fit, Group, Result, Selection};
use crate::data::{DataVariable, Labels};
use crate::diagnostics::Layout;
use crate::error;
use crate::sampler::{Run, Transition};

#[derive(Clone)]
pub struct Reader {
    storage: ReadableStorage,
    /// What errors call it.
    place: String,
}

/// An array, with its chunks as slabs of its leading dimensions by slabs of the rest.
struct Opened {
    array: Array<dyn ReadableStorageTraits>,
    rows: Slabs,
    columns: Slabs,
}

impl Reader {
    pub fn new(storage: ReadableStorage, place: String) -> Self {
        Self { storage, place }
    }

    pub fn of_folder(path: &Path) -> Result<Self> {
        let unreadable = |cause: &dyn Display| error::Error::data(format!("cannot read {}: {cause}", path.display()));
        let folder = path.canonicalize().map_err(|cause| unreadable(&cause))?;
        if !folder.is_dir() {
            return Err(not_a_run(path.display()));
        }
        let storage = FilesystemStore::new(folder).map_err(|cause| unreadable(&cause))?;
        Ok(Self::new(Arc::new(storage), path.display().to_string()))
    }

    pub fn fit(&self) -> Result<Fit> {
        let record = self.record()?;
        let (own, derived) = record.groups.split_first().ok_or_else(|| self.damaged(RECORD, "it lists no draws"))?;
        let (layout, labels) = (record.run.layout(), Arc::new(record.labels.clone()));
        let mut fit = Fit {
            run: Arc::new(self.run(&record)?),
            posterior: self.draws(own, &record.id, layout, &labels)?,
            groups: Default::default(),
            annotations: record.annotations.clone(),
            options: record.options.restore(),
            sources: Arc::new(record.program.sources()),
            recipe: record.program.recipe(),
            data: record.data.iter().map(|variable| self.data(variable)).collect::<Result<_>>()?,
            model: OnceLock::new(),
        };
        for group in [Group::LogLikelihood, Group::Replicates] {
            if let Some(stored) = derived.iter().find(|stored| stored.name == fit.group_name(group)) {
                fit.attach(group, self.draws(stored, &record.id, layout, &labels)?);
            }
        }
        Ok(fit)
    }

    fn record(&self) -> Result<Record> {
        let key = StoreKey::new(RECORD).expect("the name is a key");
        let bytes = self
            .storage
            .get(&key)
            .map_err(|cause| self.damaged(RECORD, cause))?
            .ok_or_else(|| not_a_run(&self.place))?;
        let record: Value = serde_json::from_slice(&bytes).map_err(|cause| self.damaged(RECORD, cause))?;
        if record["format"] != FORMAT {
            return Err(not_a_run(&self.place));
        }
        if let Some(version) = record["format_version"].as_u64().filter(|&version| version > VERSION) {
            let message =
                format!("{} has format version {version}, and this release reads up to {VERSION}", self.place);
            return Err(error::Error::data(message)
                .note("a later release of manychain wrote it: upgrade to open it")
                .into());
        }
        let record: Record = serde_json::from_value(record).map_err(|cause| self.damaged(RECORD, cause))?;
        if record.is_consistent() { Ok(record) } else { Err(self.damaged(RECORD, "its sizes contradict each other")) }
    }

    fn run(&self, record: &Record) -> Result<Run> {
        let layout = record.run.layout();
        let dimension = record.run.stored_coordinates;
        let positions = self.whole(&format!("{POSITIONS}/position"), &[layout.iterations, layout.chains, dimension])?;
        let warmup = self.whole(&format!("{WARMUP}/state"), &record.run.warmup_shape())?;
        let transitions = self.transitions(&record.run.statistics, layout)?;
        Ok(record.run.restore(DMatrix::from_vec(dimension, layout.draws(), positions), transitions, warmup))
    }

    fn transitions(&self, group: &str, layout: Layout) -> Result<Vec<Transition>> {
        let shape = [layout.chains, layout.iterations];
        let reals = |name: &str| self.whole::<f64>(&format!("{group}/{name}"), &shape);
        let (log_density, acceptance, step_size) = (reals("lp")?, reals("acceptance_rate")?, reals("step_size")?);
        let steps: Vec<i64> = self.whole(&format!("{group}/n_steps"), &shape)?;
        let divergent: Vec<bool> = self.whole(&format!("{group}/diverging"), &shape)?;
        let mut transitions = vec![Transition::default(); layout.draws()];
        for (at, draw) in layout.by_chain(0..layout.draws()).enumerate() {
            transitions[draw] = Transition {
                log_density: log_density[at],
                acceptance: acceptance[at],
                step_size: step_size[at],
                steps: steps[at] as u32,
                divergent: divergent[at],
            };
        }
        Ok(transitions)
    }

    fn data(&self, record: &DataRecord) -> Result<DataVariable> {
        let values = match &record.array {
            None => record.value.map(|size| size as f64).into_iter().collect(),
            Some(path) if record.integer => {
                self.whole::<i64>(path, &record.sizes)?.into_iter().map(|int| int as f64).collect()
            }
            Some(path) => self.whole(path, &record.sizes)?,
        };
        Ok(record.restore(values))
    }

    /// The draws of a group, which stay where they are.
    pub fn draws(&self, group: &GroupRecord, id: &str, layout: Layout, labels: &Arc<Labels>) -> Result<Draws> {
        let variables = group.variables();
        let mut arrays = Vec::new();
        for (variable, record) in variables.iter().zip(&group.variables) {
            let Some(name) = &record.array else { continue };
            let indexes = &record.indexes;
            let sizes =
                indexes.as_ref().map_or(variable.sizes.clone(), |indexes| indexes.iter().map(Vec::len).collect());
            let (path, shape) =
                (format!("{}/{name}", group.name), [vec![layout.chains, layout.iterations], sizes].concat());
            self.open(&path, &shape, 2)?;
            arrays.push(StoredArray { path, shape, elements: box_elements(variable, indexes.as_deref()) });
        }
        let held = Arc::new(arrays.iter().map(|array| array.elements.clone()).collect());
        let source = Arc::new(Stored { reader: self.clone(), id: id.to_owned(), layout, arrays });
        Ok(Draws { variables: variables.into(), labels: Arc::clone(labels), held, layout, source })
    }

    fn whole<T: ElementOwned>(&self, path: &str, shape: &[usize]) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        if !shape.contains(&0) {
            let opened = self.open(path, shape, 0)?;
            for slab in opened.columns.all() {
                elements.extend(self.chunk(&opened, 0, slab.start)?.into_iter().take(slab.len()));
            }
        }
        Ok(elements)
    }

    /// Its first `leading` dimensions make its rows.
    fn open(&self, path: &str, shape: &[usize], leading: usize) -> Result<Opened> {
        let array =
            Array::open(self.storage.clone(), &format!("/{path}")).map_err(|cause| self.damaged(path, cause))?;
        if !array.shape().iter().copied().eq(shape.iter().map(|&size| size as u64)) {
            return Err(self.damaged(path, format!("its shape is {:?}, not {shape:?}", array.shape())));
        }
        let chunk =
            if shape.contains(&0) { Ok(vec![1; shape.len()]) } else { array.chunk_shape_usize(&vec![0; shape.len()]) };
        let chunk = chunk.map_err(|cause| self.damaged(path, cause))?;
        let slabs = Slabs::of_shape(&shape[..leading], &chunk[..leading])
            .zip(Slabs::of_shape(&shape[leading..], &chunk[leading..]));
        let (rows, columns) = slabs.ok_or_else(|| self.damaged(path, "its chunks have been cut anew"))?;
        Ok(Opened { array, rows, columns })
    }

    /// The chunk that has the element at a row and a column.
    fn chunk<T: ElementOwned>(&self, opened: &Opened, row: usize, column: usize) -> Result<Vec<T>> {
        let chunk = [opened.rows.chunk(row), opened.columns.chunk(column)].concat();
        let damaged = |cause: &dyn Display| self.damaged(opened.array.chunk_key(&chunk).as_str(), cause);
        opened
            .array
            .retrieve_chunk_if_exists(&chunk)
            .map_err(|cause| damaged(&cause))?
            .ok_or_else(|| damaged(&"it is missing"))
    }

    fn damaged(&self, part: &str, cause: impl Display) -> Error {
        error::Error::data(format!("cannot read {part} in {}: {cause}", self.place))
            .note("the run is damaged, or has been changed since it was saved")
            .into()
    }
}

fn not_a_run(place: impl Display) -> Error {
    error::Error::data(format!("{place} is not a saved run"))
        .note("a run is the folder that `sample --output` writes")
        .into()
}

struct Stored {
    reader: Reader,
    id: String,
    layout: Layout,
    arrays: Vec<StoredArray>,
}

struct StoredArray {
    path: String,
    shape: Vec<usize>,
    elements: Selection,
}

impl Source for Stored {
    fn read(&self, draws: &[usize], mut positions: &[usize]) -> Result<Block> {
        let Layout { chains, iterations, .. } = self.layout;
        // Each draw's row in the arrays, and in the result.
        let mut rows: Vec<_> = draws.iter().map(|draw| draw % chains * iterations + draw / chains).zip(0..).collect();
        rows.sort_unstable();
        let mut values = DMatrix::zeros(draws.len(), positions.len());
        let (mut jobs, mut rest) = (Vec::new(), values.as_mut_slice());
        for array in &self.arrays {
            let count = positions.partition_point(|position| Some(position) <= array.elements.positions().last());
            let wanted = positions.split_off(..count).expect("there are as many");
            let filled = rest.split_off_mut(..count * draws.len()).expect("there is a column for each");
            jobs.extend((!filled.is_empty()).then_some((array, wanted, filled)));
        }
        jobs.into_par_iter().try_for_each(|(array, wanted, filled)| self.fill(array, &rows, wanted, filled))?;
        Ok(Block { values, printed: String::new() })
    }

    fn runs_a_program(&self) -> bool {
        false
    }
}

impl Stored {
    fn fill(
        &self,
        array: &StoredArray,
        rows: &[(usize, usize)],
        wanted: &[usize],
        mut values: &mut [f64],
    ) -> Result<()> {
        let opened = self.reader.open(&array.path, &array.shape, 2)?;
        if opened.array.attributes().get(STAMP).is_none_or(|stamp| *stamp != format!("{}/{}", self.id, array.path)) {
            return Err(self.reader.damaged(&array.path, "another array has taken its place"));
        }
        let stored = array.elements.positions();
        let columns: Vec<_> = wanted.iter().map(|position| stored.partition_point(|at| at < position)).collect();
        let slabs = columns.chunk_by(|&first, second| opened.columns.around(first).contains(second));
        let jobs: Vec<_> =
            slabs.map(|slab| (slab, values.split_off_mut(..slab.len() * rows.len()).expect("there is room"))).collect();
        jobs.into_par_iter().try_for_each(|(columns, values)| self.fill_slab(&opened, rows, columns, values))
    }

    /// The columns are all in one slab.
    fn fill_slab(&self, opened: &Opened, rows: &[(usize, usize)], columns: &[usize], values: &mut [f64]) -> Result<()> {
        let (left, width) = (opened.columns.around(columns[0]).start, opened.columns.length());
        let mut rest = rows;
        while let Some(&(first, _)) = rest.first() {
            let slab = opened.rows.around(first);
            let within = rest.split_off(..rest.partition_point(|&(row, _)| row < slab.end)).expect("there are as many");
            let numbers: Vec<f64> = if *opened.array.data_type() == data_type::int64() {
                self.reader.chunk::<i64>(opened, first, left)?.into_iter().map(|int| int as f64).collect()
            } else {
                self.reader.chunk(opened, first, left)?
            };
            for (column, values) in columns.iter().zip(values.chunks_mut(rows.len())) {
                within.iter().for_each(|&(row, to)| values[to] = numbers[(row - slab.start) * width + column - left]);
            }
        }
        Ok(())
    }
}
