//! A sweep in a folder, saved a setting at a time.
//!
//! Each run of a sweep appends to a file of its own, which is a whole [saved sweep](Sweep::to_bytes) at every moment.
//! So shards can share a folder with no locks, and copying their files together merges them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::engine::Engine;
use super::workers::Threads;
use super::{Plan, Progress, Setting, Sweep};
use crate::api::{Destination, Fit, Program, Result, Selection, unwritable};
use crate::data::Data;
use crate::error::Error;
use crate::sampler::Options;

const PREFIX: &str = "sweep-";
const SUFFIX: &str = ".jsonl";
/// The folder within, for the settings' draws.
const DRAWS: &str = "draws";

/// Where and how to save a sweep.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    pub path: PathBuf,
    /// Whether to leave out the settings' draws. Each is otherwise saved as a run in `draws/NUMBER`.
    pub summaries_only: bool,
    /// Whether to replace a different sweep that is there. The same sweep is always resumed.
    pub overwrite: bool,
}

impl Program {
    /// Runs a sweep, and saves each setting as it is finished. Those that the folder already has are not fitted again.
    pub fn sweep_saved(
        &self,
        data: &Data,
        plan: &Plan,
        options: &Options,
        folder: impl Into<Folder>,
        mut watch: impl FnMut(Progress<'_>),
    ) -> Result<Sweep> {
        let folder = folder.into();
        let keep = |number, fit: &Fit, selection: &Selection| {
            Destination::claim(folder.draws_of(number), true)?.save(fit, selection)
        };
        let mut engine = Engine::new(self, data, plan, options)?;
        engine.keep_fit = (!folder.summaries_only).then_some(&keep);
        let sweep = folder.resume(engine.begin())?;
        if let finished @ 1.. = sweep.settings.len() {
            let (asked, path) = (finished + sweep.missing(), folder.path.display());
            watch(Progress::Notice(&format!("{path} already has {finished} of the {asked} settings.")));
        }
        let failed = |cause: io::Error| unwritable(&folder.path, cause.kind());
        let mut part = (sweep.missing() > 0).then(|| folder.start_part(&sweep)).transpose().map_err(failed)?;
        let mut save =
            |setting: &Setting| part.iter_mut().try_for_each(|part| part.write_all(&setting.line())).map_err(failed);
        let sweep = pollster::block_on(engine.finish(sweep, Threads::Own, &mut watch, &mut save))?;
        part.iter().try_for_each(File::sync_all).map_err(failed)?;
        Ok(sweep)
    }
}

impl Sweep {
    /// Whether a path is a folder that a sweep was saved in, or one of its files.
    pub fn is_saved(path: impl AsRef<Path>) -> bool {
        parts(path.as_ref()).is_ok_and(|parts| !parts.is_empty())
    }

    /// Opens a saved sweep, with the settings of all the shards and the resumed runs that are there.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let parts = parts(path).map_err(|cause| unreadable(path, &cause))?;
        if parts.is_empty() {
            return Err(Error::data(format!("{} holds no saved sweep", path.display())).into());
        }
        let parts = parts.iter().map(|part| read(part)).collect::<Result<Vec<_>>>()?;
        Self::merge(parts).map_err(|error| error.note(format!("they are the files in {}", path.display())))
    }

    /// The seed of the sweep that is saved at a path, if one is. Resuming needs the same.
    pub fn saved_seed(path: impl AsRef<Path>) -> Option<u64> {
        let mut header = Vec::new();
        BufReader::new(File::open(parts(path.as_ref()).ok()?.first()?).ok()?).read_until(b'\n', &mut header).ok()?;
        Some(Self::of_header(&header).ok()?.seed)
    }

    /// Saves it in a new or empty folder, or adds it to the parts of the same sweep that are there.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let folder = Folder { summaries_only: true, ..Folder::from(path) };
        let found = folder.resume(Self { settings: Vec::new(), ..self.clone() })?.settings;
        let is_new = |setting: &&Setting| found.binary_search_by_key(&setting.number, |known| known.number).is_err();
        let write = |mut part: File| {
            self.settings.iter().filter(is_new).try_for_each(|setting| part.write_all(&setting.line()))?;
            part.sync_all()
        };
        folder.start_part(self).and_then(write).map_err(|cause| unwritable(&folder.path, cause.kind()))
    }
}

impl<P: AsRef<Path>> From<P> for Folder {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().to_owned(), ..Self::default() }
    }
}

impl Folder {
    fn draws_of(&self, number: usize) -> PathBuf {
        self.path.join(DRAWS).join(number.to_string())
    }

    /// Makes the folder ready, and adds to a sweep the settings of it that are there.
    fn resume(&self, mut sweep: Sweep) -> Result<Sweep> {
        let failed = |cause: io::Error| unwritable(&self.path, cause.kind());
        let refuse =
            |what: &str, note: &str| Err(Error::data(format!("{} {what}", self.path.display())).note(note).into());
        match fs::create_dir(&self.path) {
            Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => return Err(failed(cause)),
            _ if !self.path.is_dir() => return refuse("is a file", "a sweep is a folder: choose another name"),
            _ => {}
        }
        // Another shard may be starting at this moment, and its file is hidden until it is whole.
        let is_visible = |entry: &fs::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_occupied = fs::read_dir(&self.path).map_err(failed)?.flatten().any(|entry| is_visible(&entry));
        let parts = parts(&self.path).map_err(failed)?;
        if is_occupied && parts.is_empty() {
            return refuse("already exists, and is not a sweep", "it is never overwritten: choose another name");
        }
        for path in parts {
            let part = read(&path)?;
            match sweep.difference(&part) {
                None => sweep.settings.extend(part.settings),
                Some(_) if self.overwrite => self.discard(&path, &part).map_err(failed)?,
                Some(difference) => {
                    let what = format!("holds another sweep, which differs in {difference}");
                    return refuse(&what, "add --overwrite to replace it, or choose another name");
                }
            }
        }
        let (shard, lacks_draws) = (sweep.shard, |it: &Setting| it.run.is_some() && !self.draws_of(it.number).exists());
        sweep
            .settings
            .retain(|it| shard.is_none_or(|shard| shard.holds(it.number)) && (self.summaries_only || !lacks_draws(it)));
        sweep.put_in_order();
        Ok(sweep)
    }

    /// Removes a file of another sweep, and the draws of its settings.
    fn discard(&self, path: &Path, part: &Sweep) -> io::Result<()> {
        let numbers = (1..=part.planned).filter(|&number| part.asks_for(number));
        let draws = numbers.map(|number| fs::remove_dir_all(self.draws_of(number)));
        let is_fault =
            |removal: &io::Result<()>| removal.as_ref().is_err_and(|it| it.kind() != io::ErrorKind::NotFound);
        draws.chain(std::iter::once_with(|| fs::remove_file(path))).find(is_fault).unwrap_or(Ok(()))
    }

    /// A new file, which appears with its first line whole.
    fn start_part(&self, sweep: &Sweep) -> io::Result<File> {
        let mut hidden = tempfile::Builder::new().prefix(".").make_in(&self.path, |path| File::create_new(path))?;
        hidden.write_all(&sweep.header())?;
        hidden.as_file().sync_all()?;
        let shard = sweep.shard.map(|shard| format!("{}-of-{}-", shard.number, shard.count)).unwrap_or_default();
        let part = hidden.persist(self.path.join(format!("{PREFIX}{shard}{:016x}{SUFFIX}", rand::random::<u64>())))?;
        if !self.summaries_only {
            fs::create_dir_all(self.path.join(DRAWS))?;
        }
        Ok(part)
    }
}

/// The files of the sweep at a path, in order.
fn parts(path: &Path) -> io::Result<Vec<PathBuf>> {
    let is_part = |path: &PathBuf| {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        name.starts_with(PREFIX) && name.ends_with(SUFFIX)
    };
    let mut parts = match path.is_file() {
        true => vec![path.to_owned()],
        false => fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
    };
    parts.retain(is_part);
    parts.sort();
    Ok(parts)
}

fn read(path: &Path) -> Result<Sweep> {
    let bytes = fs::read(path).map_err(|cause| unreadable(path, &cause))?;
    Sweep::from_bytes(&bytes).map_err(|error| error.note(format!("the file is {}", path.display())))
}

fn unreadable(path: &Path, cause: &io::Error) -> crate::Error {
    Error::data(format!("cannot read {}: {cause}", path.display())).into()
}
