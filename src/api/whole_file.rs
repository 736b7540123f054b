//! A file that appears whole or not at all.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Result, unwritable};

/// A place that has been found fit for a file. What is there is replaced only once the new one is complete.
pub(crate) struct WholeFile {
    /// As it was given.
    shown: PathBuf,
    path: PathBuf,
    partial: NamedTempFile,
}

impl WholeFile {
    pub fn new(shown: &Path) -> Result<Self> {
        let failed = |cause: io::Error| unwritable(shown, cause.kind());
        if (shown.exists() && !shown.is_file()) || shown.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(unwritable(shown, "it is not a plain file"));
        }
        let path = shown.canonicalize().or_else(|_| std::path::absolute(shown)).map_err(failed)?;
        let mut builder = tempfile::Builder::new();
        let partial =
            builder.prefix("manychain-partial-").make_in(path.parent().unwrap_or(&path), |it| File::create_new(it));
        Ok(Self { shown: shown.to_owned(), partial: partial.map_err(failed)?, path })
    }

    /// `fill` is given the file, and its path for messages.
    pub fn write(self, fill: impl FnOnce(&File, &Path) -> Result<()>) -> Result<()> {
        fill(self.partial.as_file(), &self.shown)?;
        self.partial.persist(&self.path).map(drop).map_err(|failure| unwritable(&self.shown, failure.error.kind()))
    }
}
