//! Writes a fit's groups and arrays, in one pass over its draws.

use std::fmt::Display;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::Path;

use nalgebra::DMatrixView;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use serde_json::{Map, Value, json};
use zarrs::array::{Array, ArrayBuilder, ArrayError, ChunkKeySeparator, CodecOptions, Element, FillValue, data_type};
use zarrs::storage::{StoreKey, WritableStorage, WritableStorageTraits};

use super::record::{DataRecord, GroupRecord, Record};
use super::slabs::Slabs;
use super::{METADATA, POSITIONS, RECORD, STAMP, WARMUP};
use crate::api::datasets::{Drawn, Outline, all_elements};
use crate::api::destination::unwritable;
use crate::api::{Cells, Draws, Error, Fit, NamedArray, Result, Selection, batch_length};
use crate::sampler::Run;

/// The most numbers in a chunk: 4 MiB.
const CHUNK_NUMBERS: usize = 1 << 19;
/// The most numbers in all the draws of one chunk's elements. A summary holds this many at once.
const COLUMN_NUMBERS: usize = crate::api::summaries::HELD_NUMBERS[0] / 2;

type Target = Array<dyn WritableStorageTraits>;

pub struct Writer<'a> {
    storage: WritableStorage,
    /// What errors call it.
    place: &'a Path,
    id: String,
    /// The metadata of every group and array so far, by path.
    nodes: Map<String, Value>,
}

impl<'a> Writer<'a> {
    pub fn new(storage: WritableStorage, place: &'a Path, run: &Run) -> Self {
        let times = [run.effort.setup, run.effort.warmup.time, run.effort.sampling.time];
        Self::with_id(storage, place, format!("{:016x}", FxBuildHasher.hash_one((run.seed, times))))
    }

    pub fn with_id(storage: WritableStorage, place: &'a Path, id: String) -> Self {
        Self { storage, place, id, nodes: Map::new() }
    }

    pub fn fit(mut self, fit: &Fit, selection: &Selection, folds_case: bool) -> Result<()> {
        fit.posterior.check(selection)?;
        let (mut groups, mut data) = (Vec::new(), Vec::new());
        for outline in fit.outlines(selection, folds_case) {
            groups.extend(self.outline(&outline)?);
            data.extend(
                outline
                    .data
                    .iter()
                    .map(|(variable, name)| (&variable.name, format!("{}/{name}", outline.dataset.name))),
            );
        }
        let data: rustc_hash::FxHashMap<_, _> = data.into_iter().collect();
        let data = fit.data.iter().map(|variable| DataRecord::of(variable, data.get(&variable.name))).collect();
        let parameters = Selection::parameters(fit.variables());
        let has_positions = fit.has_positions() && parameters.intersection(selection) == parameters;
        if has_positions {
            self.positions(&fit.run)?;
        }
        self.warmup(&fit.run)?;

        let record = Record::of(fit, self.id.clone(), groups, data, has_positions);
        self.file(RECORD, &record)?;
        let mut root = group(record.attributes(fit));
        root["consolidated_metadata"] = json!({"kind": "inline", "must_understand": false, "metadata": self.nodes});
        self.file(METADATA, &root)
    }

    /// Gives the record of its draws, if it has any.
    pub fn outline(&mut self, outline: &Outline<'_>) -> Result<Option<GroupRecord>> {
        let dataset = &outline.dataset;
        self.node(&dataset.name, group(dataset.attributes.clone().into()))?;
        dataset.coordinates.iter().chain(&dataset.arrays).try_for_each(|array| self.plain(&dataset.name, array))?;
        let Some((draws, drawn)) = &outline.drawn else { return Ok(None) };
        self.draws(&dataset.name, draws, drawn)?;
        Ok(Some(GroupRecord::of(&dataset.name, draws.variables(), drawn)))
    }

    fn draws(&mut self, group: &str, draws: &Draws, drawn: &[Drawn<'_>]) -> Result<()> {
        let (layout, selection) = (draws.layout(), all_elements(drawn));
        let rows = Slabs::cut(&[layout.chains, layout.iterations], batch_length(selection.len()).min(CHUNK_NUMBERS));
        let width = (CHUNK_NUMBERS / rows.length()).min(COLUMN_NUMBERS / layout.draws().max(1)).max(1);
        let (mut arrays, mut first) = (Vec::new(), 0);
        for Drawn { variable, name, dimensions, shape, elements, .. } in drawn {
            let (columns, path) = (Slabs::cut(&shape[2..], width), format!("{group}/{name}"));
            let stamp = Map::from_iter([(STAMP.to_owned(), format!("{}/{path}", self.id).into())]);
            let (kind, chunk) = (Cells::of(Vec::new(), variable.integer), [&rows.shape[..], &columns.shape].concat());
            arrays.push((
                self.array(&path, dimensions, shape, &chunk, &kind, stamp)?,
                columns,
                first,
                variable.integer,
            ));
            first += elements.len();
        }
        let jobs: Vec<_> = arrays.iter().flat_map(|array| array.1.all().map(move |slab| (array, slab))).collect();
        for stretch in rows.all() {
            let values = draws.values_by_chain(stretch.clone(), &selection)?;
            let stored = jobs.par_iter().try_for_each(|((array, columns, first, integer), slab)| {
                let chunk = [rows.chunk(stretch.start), columns.chunk(slab.start)].concat();
                let numbers = by_rows(values.columns(first + slab.start, slab.len()), rows.length(), columns.length());
                match Cells::of(numbers, *integer) {
                    Cells::Int(ints) => store(array, &chunk, ints),
                    Cells::Real(reals) => store(array, &chunk, reals),
                    _ => unreachable!("draws are numbers"),
                }
            });
            stored.map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }

    /// In the sampler's own order, so that nothing is rearranged.
    fn positions(&mut self, run: &Run) -> Result<()> {
        self.node(POSITIONS, group(json!({})))?;
        let shape = [run.layout.iterations, run.layout.chains, run.draws.nrows()];
        let dimensions = ["draw", "chain", "coordinate"].map(str::to_owned);
        self.whole(
            &format!("{POSITIONS}/position"),
            &dimensions,
            &shape,
            &Cells::Real(Vec::new()),
            run.draws.as_slice(),
        )
    }

    fn warmup(&mut self, run: &Run) -> Result<()> {
        let warmup = &run.warmup;
        self.node(WARMUP, group(json!({})))?;
        let shape = [warmup.iterations.len(), warmup.chains, 1 + warmup.coordinates.len()];
        let dimensions = ["snapshot", "followed_chain", "figure"].map(str::to_owned);
        self.whole(&format!("{WARMUP}/state"), &dimensions, &shape, &Cells::Real(Vec::new()), &warmup.values)
    }

    fn plain(&mut self, group: &str, NamedArray { name, dimensions, shape, cells }: &NamedArray) -> Result<()> {
        let path = format!("{group}/{name}");
        match cells {
            Cells::Real(reals) => self.whole(&path, dimensions, shape, cells, reals),
            Cells::Int(ints) => self.whole(&path, dimensions, shape, cells, ints),
            Cells::Bool(truths) => self.whole(&path, dimensions, shape, cells, truths),
            Cells::Text(texts) => self.whole(&path, dimensions, shape, cells, texts),
        }
    }

    /// An array that is all in memory.
    fn whole<T: Element + Default + Sync>(
        &mut self,
        path: &str,
        dimensions: &[String],
        shape: &[usize],
        kind: &Cells,
        elements: &[T],
    ) -> Result<()> {
        let slabs = Slabs::cut(shape, CHUNK_NUMBERS);
        let array = self.array(path, dimensions, shape, &slabs.shape, kind, Map::new())?;
        let store_slab = |slab: Range<usize>| {
            let mut padded = elements[slab.clone()].to_vec();
            padded.resize(slabs.length(), T::default());
            store(&array, &slabs.chunk(slab.start), padded)
        };
        slabs.all().collect::<Vec<_>>().into_par_iter().try_for_each(store_slab).map_err(|cause| self.failure(cause))
    }

    /// Starts an array of the same kind as some cells.
    fn array(
        &mut self,
        path: &str,
        dimensions: &[String],
        shape: &[usize],
        chunk: &[usize],
        kind: &Cells,
        attributes: Map<String, Value>,
    ) -> Result<Target> {
        let [shape, chunk] = [shape, chunk].map(|sizes| sizes.iter().map(|&size| size as u64).collect::<Vec<_>>());
        let mut builder = match kind {
            Cells::Real(_) => ArrayBuilder::new(shape, chunk, data_type::float64(), f64::NAN),
            Cells::Int(_) => ArrayBuilder::new(shape, chunk, data_type::int64(), 0_i64),
            Cells::Bool(_) => ArrayBuilder::new(shape, chunk, data_type::bool(), FillValue::from(false)),
            Cells::Text(_) => ArrayBuilder::new(shape, chunk, data_type::string(), ""),
        };
        builder.dimension_names(Some(dimensions.iter().map(String::as_str))).attributes(attributes);
        let array = builder
            .chunk_key_encoding_default_separator(ChunkKeySeparator::Dot)
            .build(self.storage.clone(), &format!("/{path}"));
        let array = array.map_err(|cause| self.failure(cause))?;
        self.node(path, json!(array.metadata()))?;
        Ok(array)
    }

    fn node(&mut self, path: &str, metadata: Value) -> Result<()> {
        self.file(&format!("{path}/{METADATA}"), &metadata)?;
        self.nodes.insert(path.to_owned(), metadata);
        Ok(())
    }

    fn file(&self, key: &str, contents: &impl serde::Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(contents).map_err(|cause| self.failure(cause))?;
        let key = StoreKey::new(key).map_err(|cause| self.failure(cause))?;
        self.storage.set(&key, bytes.into()).map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: impl Display) -> Error {
        unwritable(self.place, cause)
    }
}

fn group(attributes: Value) -> Value {
    json!({"zarr_format": 3, "node_type": "group", "attributes": attributes})
}

/// Every chunk is written, so that a reader knows a missing one for damage.
fn store<T: Element>(array: &Target, chunk: &[u64], elements: Vec<T>) -> Result<(), ArrayError> {
    array.store_chunk_opt(chunk, elements, &CodecOptions::default().with_store_empty_chunks(true))
}

/// A matrix's numbers one row after another, padded to a larger one.
fn by_rows(values: DMatrixView<'_, f64>, rows: usize, columns: usize) -> Vec<f64> {
    /// Turning this many rows at a time keeps them in the cache.
    const BAND: usize = 64;
    let mut numbers = vec![0.0; rows * columns];
    for (band, first) in numbers.chunks_mut(BAND * columns).zip((0..values.nrows()).step_by(BAND)) {
        for (index, column) in values.column_iter().enumerate() {
            band[index..]
                .iter_mut()
                .step_by(columns)
                .zip(&column.as_slice()[first..])
                .for_each(|(to, from)| *to = *from);
        }
    }
    numbers
}
