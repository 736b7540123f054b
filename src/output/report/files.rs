//! Writing a page and its figures to files.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use super::Page;
use crate::Result;
use crate::api::{WholeFile, unwritable};
use crate::error::Error;

impl Page {
    /// Writes the page, whole or not at all. It replaces an HTML file, and no other.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write(claim(path.as_ref())?, &self.html())
    }

    /// Writes each figure as `NAME.svg` in a folder, which is made if need be.
    pub fn save_figures(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        fs::create_dir_all(folder).map_err(|cause| unwritable(folder, cause.kind()))?;
        let save = |name: &str, svg: &str| write(WholeFile::new(&folder.join(format!("{name}.svg")))?, svg);
        self.figures().try_for_each(|figure| save(figure.name(), &figure.svg()))
    }

    /// Fails as [`save`](Self::save) would, before there is a page to lose.
    pub fn check_path(path: impl AsRef<Path>) -> Result<()> {
        claim(path.as_ref()).map(drop)
    }

    /// Fails as [`save_figures`](Self::save_figures) would. It makes no folder, which might be in the way of a run.
    pub fn check_folder(folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map(drop).map_err(|cause| unwritable(folder, cause.kind()))
    }
}

fn claim(path: &Path) -> Result<WholeFile> {
    if path.is_file() && !is_html(path) {
        let cause =
            Error::data(format!("{} already exists, and is not a page that a report may replace", path.display()));
        return Err(cause.note("name a new file, such as report.html").into());
    }
    WholeFile::new(path)
}

/// An empty file has nothing to lose, so it counts too.
fn is_html(path: &Path) -> bool {
    let (doctype, mut start) = (maud::DOCTYPE.0.as_bytes(), Vec::new());
    let is_read = File::open(path).and_then(|file| file.take(doctype.len() as u64).read_to_end(&mut start)).is_ok();
    let is_named = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
    is_named || (is_read && (start.is_empty() || start == doctype))
}

fn write(file: WholeFile, text: &str) -> Result<()> {
    file.write(|mut out, path| out.write_all(text.as_bytes()).map_err(|cause| unwritable(path, cause.kind())))
}
