//! A fit saved as a Zarr store that ArviZ opens. `docs/runs.md` describes the format.
//!
//! Every later release must open what this one writes. So the [`record`] has types of its own, a reader ignores what
//! it does not know, and a change that an older reader would misread takes a new version, with a stored run as its test.

mod files;
mod read;
mod record;
mod run;
mod slabs;
mod write;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::Value;
use zarrs::storage::store::MemoryStore;

use self::files::Folder;
use self::read::Reader;
use self::write::Writer;
use super::datasets::Outline;
use super::destination::{Belongs, unwritable};
use super::{Contents, Destination, Draws, Fit, Result, Scratch, Selection};

/// The file with all that is not an array.
const RECORD: &str = "run.json";
/// Zarr's own file, in every group and array.
const METADATA: &str = "zarr.json";
/// The groups of what only manychain reads back.
const POSITIONS: &str = "unconstrained";
const WARMUP: &str = "warmup_record";
/// The attribute that ties an array of draws to its run and its place, so that another is never read in its stead.
const STAMP: &str = "manychain_array";

impl Destination {
    /// Checks that a run can be saved at a path, before any work is spent on it.
    ///
    /// The path must be new or an empty folder. With `overwrite` it may hold a run, but nothing else is ever replaced.
    pub fn claim(path: impl AsRef<Path>, overwrite: bool) -> Result<Self> {
        Self::claim_for(Contents { noun: "a run", recognise }, path, overwrite)
    }

    /// Saves a fit with the draws of some elements: all of them are `fit.posterior().held()`.
    pub fn save(&self, fit: &Fit, selection: &Selection) -> Result<()> {
        self.write(|path| {
            let folder = Folder::new(path);
            let folds_case = folder.folds_case().map_err(|cause| self.failure(cause))?;
            Writer::new(Arc::new(folder), self.path(), &fit.run).fit(fit, selection, folds_case)
        })
    }
}

impl Fit {
    /// Saves the fit as a Zarr store, in a new folder. [`Destination`] can overwrite, or save a part.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Destination::claim(path, false)?.save(self, self.posterior.held())
    }

    /// Opens a saved run. Its draws stay on disk until they are asked for.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Reader::of_folder(path.as_ref())?.fit()
    }

    /// The files of the saved fit, packed for [`from_bytes`](Self::from_bytes).
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (memory, place) = (Arc::new(MemoryStore::new()), Path::new("the fit"));
        Writer::new(memory.clone(), place, &self.run).fit(self, self.posterior.held(), false)?;
        files::pack(&memory).map_err(|cause| unwritable(place, cause))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Reader::new(Arc::new(files::unpack(bytes).unwrap_or_default()), "the packed fit".to_owned()).fit()
    }
}

impl Draws {
    /// Some elements, read from a temporary store that lasts as long as its folder.
    pub(super) fn spill(&self, selection: &Selection) -> Result<(Scratch, Self)> {
        let advise = |error: super::Error| {
            let size = (selection.len() * self.layout.draws()) >> 27;
            error.note(format!("{size} GiB of draws pass through that folder: set TMPDIR, or name fewer --variables"))
        };
        let parent = std::env::temp_dir();
        let folder = Scratch::new(&parent).map_err(|cause| advise(unwritable(&parent, cause)))?;
        let mut writer = Writer::with_id(Arc::new(Folder::new(folder.path())), folder.path(), String::new());
        let group = writer.outline(&Outline::of_draws("draws", self, selection, true)).map_err(advise)?;
        let group = group.expect("the outline has draws");
        let spilled = Reader::of_folder(folder.path())?.draws(&group, "", self.layout, &self.labels)?;
        Ok((folder, spilled))
    }
}

/// A run holds its record, and the metadata and chunks of the groups and arrays that it lists.
fn recognise(folder: &Path) -> Option<Belongs> {
    let root: Value = serde_json::from_slice(&std::fs::read(folder.join(METADATA)).ok()?).ok()?;
    let nodes = root["consolidated_metadata"]["metadata"]
        .as_object()
        .filter(|_| root["attributes"]["format"] == record::FORMAT)?;
    let nodes: FxHashSet<_> = nodes.keys().map(std::path::PathBuf::from).collect();
    let is_chunk =
        |name: &str| name.starts_with('c') && name[1..].chars().all(|letter| letter == '.' || letter.is_ascii_digit());
    Some(Box::new(move |path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_in_node = path.parent().is_some_and(|parent| nodes.contains(parent));
        path == RECORD
            || path == METADATA
            || nodes.contains(path)
            || is_in_node && (name == METADATA || is_chunk(&name))
    }))
}
