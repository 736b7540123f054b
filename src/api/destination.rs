//! A folder that is written whole or not at all, and that replaces nothing but its own kind.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Error, Result, Scratch};
use crate::error;

/// A path that has been found fit to write a folder to. Nothing is there, or changed there, until that is complete.
#[derive(Clone, Debug)]
pub struct Destination {
    /// As it was given.
    shown: PathBuf,
    target: PathBuf,
    overwrite: bool,
    contents: Contents,
}

/// A kind of folder.
#[derive(Clone, Copy, Debug)]
pub struct Contents {
    /// Such as "a run".
    pub noun: &'static str,
    /// For a folder of this kind, whether an entry belongs to it, given the entry's path within it.
    pub recognise: fn(&Path) -> Option<Belongs>,
}

pub type Belongs = Box<dyn Fn(&Path) -> bool>;

impl Destination {
    /// Checks that a folder can be written at a path: that it is new or empty or, with `overwrite`, of the same kind.
    #[doc(hidden)]
    pub fn claim_for(contents: Contents, path: impl AsRef<Path>, overwrite: bool) -> Result<Self> {
        let shown = path.as_ref().to_owned();
        // What a link points at is replaced, not the link.
        let path =
            shown.canonicalize().or_else(|_| std::path::absolute(&shown)).map_err(|cause| unwritable(&shown, cause))?;
        let destination = Self { shown, target: path.components().collect(), overwrite, contents };
        destination.is_occupied()?;
        destination.scratch()?;
        Ok(destination)
    }

    pub fn path(&self) -> &Path {
        &self.shown
    }

    /// Has `fill` write into a new folder beside the path, and then moves that into place.
    #[doc(hidden)]
    pub fn write(&self, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let scratch = self.scratch()?;
        let [new, old] = ["new", "old"].map(|name| scratch.path().join(name));
        fs::create_dir(&new).map_err(|cause| self.failure(cause))?;
        fill(&new)?;
        let placed = scratch.finish(|| self.swap(&new, &old));
        placed.map_err(|error| error.note(format!("what was to be written there is in {}", new.display())))
    }

    pub(crate) fn failure(&self, cause: impl Display) -> Error {
        unwritable(&self.shown, cause)
    }

    fn swap(&self, new: &Path, old: &Path) -> Result<()> {
        // A private folder stays private.
        if let Some(existing) = fs::metadata(&self.target).ok().filter(fs::Metadata::is_dir) {
            fs::set_permissions(new, existing.permissions()).map_err(|cause| self.failure(cause))?;
        }
        if self.is_occupied()? {
            fs::rename(&self.target, old).map_err(|cause| self.failure(cause))?;
        } else if self.target.exists() {
            fs::remove_dir(&self.target).map_err(|cause| self.failure(cause))?;
        }
        fs::rename(new, &self.target).map_err(|cause| {
            let _ = fs::rename(old, &self.target);
            self.failure(cause)
        })
    }

    /// Whether there is a folder to replace. It is an error if what is there may not be replaced.
    fn is_occupied(&self) -> Result<bool> {
        let (shown, noun) = (self.shown.display(), self.contents.noun);
        let refuse = |message: String, note: &str| Err(error::Error::data(message).note(note).into());
        match fs::symlink_metadata(&self.target) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
            Err(cause) => return Err(self.failure(cause)),
            Ok(found) if !found.is_dir() => {
                return refuse(format!("{shown} is a file"), &format!("{noun} is a folder: choose another name"));
            }
            Ok(_) => {}
        }
        if std::env::current_dir().and_then(fs::canonicalize).is_ok_and(|current| current.starts_with(&self.target)) {
            return refuse(format!("{shown} is the current folder, or holds it"), "name a new folder");
        }
        if fs::read_dir(&self.target).map_err(|cause| self.failure(cause))?.next().is_none() {
            return Ok(false);
        }
        let Some(belongs) = (self.contents.recognise)(&self.target) else {
            return refuse(
                format!("{shown} already exists, and is not {noun}"),
                "it is never overwritten: choose another name",
            );
        };
        if !self.overwrite {
            return refuse(
                format!("{shown} already holds {noun}"),
                "add --overwrite to replace it, or choose another name",
            );
        }
        walk(&self.target, &mut |path| {
            let within = path.strip_prefix(&self.target).unwrap_or(path);
            let stranger = || {
                io::Error::other(format!("it holds {}, which is no part of {noun} and would be lost", within.display()))
            };
            if belongs(within) || within.ends_with(".DS_Store") { Ok(()) } else { Err(stranger()) }
        })
        .map_err(|cause| self.failure(cause))?;
        Ok(true)
    }

    /// A folder on the same file system, which goes when it is dropped.
    fn scratch(&self) -> Result<Scratch> {
        let parent = self.target.parent().filter(|parent| parent.is_dir());
        let parent = parent.ok_or_else(|| self.failure("the folder that it would be in does not exist"))?;
        Scratch::new(parent).map_err(|cause| self.failure(cause.kind()))
    }
}

pub(crate) fn unwritable(path: &Path, cause: impl Display) -> Error {
    error::Error::data(format!("cannot write {}: {cause}", path.display())).into()
}

/// Visits everything under a folder, and follows no links.
fn walk(folder: &Path, visit: &mut impl FnMut(&Path) -> io::Result<()>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        visit(&entry.path())?;
        if entry.file_type()?.is_dir() {
            walk(&entry.path(), visit)?;
        }
    }
    Ok(())
}
