//! A file that appears whole or not at all.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::{Result, Scratch, unwritable};

/// A place that has been found fit for a file. What is there is replaced only once the new one is complete.
pub(crate) struct WholeFile {
    /// As it was given.
    shown: PathBuf,
    path: PathBuf,
    scratch: Scratch,
}

impl WholeFile {
    pub fn new(shown: &Path) -> Result<Self> {
        let failed = |cause: io::Error| unwritable(shown, cause.kind());
        if (shown.exists() && !shown.is_file()) || shown.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(unwritable(shown, "it is not a plain file"));
        }
        let path = shown.canonicalize().or_else(|_| std::path::absolute(shown)).map_err(failed)?;
        let scratch = Scratch::new(path.parent().unwrap_or(&path)).map_err(failed)?;
        Ok(Self { shown: shown.to_owned(), path, scratch })
    }

    /// `fill` is given the file, and its path for messages.
    pub fn write(self, fill: impl FnOnce(&File, &Path) -> Result<()>) -> Result<()> {
        let (new, failed) = (self.scratch.path().join("new"), |cause: io::Error| unwritable(&self.shown, cause.kind()));
        fill(&File::create(&new).map_err(failed)?, &self.shown)?;
        std::fs::rename(new, &self.path).map_err(failed)
    }
}
