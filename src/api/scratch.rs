//! Folders of unfinished files, which go when they are dropped or when the command is interrupted.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn new(parent: &Path) -> io::Result<Self> {
        let mut unfinished = unfinished();
        let path = tempfile::Builder::new().prefix("manychain-partial-").tempdir_in(parent)?.keep();
        unfinished.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Moves its contents into place, with no interruption. If that fails, what it holds is kept.
    pub fn finish<E>(self, place: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        let mut unfinished = unfinished();
        place().inspect_err(|_| unfinished.retain(|path| *path != self.0))
    }

    /// Removes every such folder, and ends the process.
    #[cfg(feature = "cli")]
    pub fn abandon_all(status: i32) -> ! {
        /// Other threads may add a file while a folder is being emptied.
        const TRIES: usize = 10;
        let unfinished = unfinished();
        for path in unfinished.iter() {
            (0..TRIES).find(|_| fs::remove_dir_all(path).is_ok());
        }
        std::process::exit(status)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for path in unfinished().extract_if(.., |path| *path == self.0) {
            let _ = fs::remove_dir_all(path);
        }
    }
}

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}
