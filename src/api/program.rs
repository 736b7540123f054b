//! A Stan program that has been parsed and type-checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::Changed;
use super::{Error, Fit, Model, Result};
use crate::data::Data;
use crate::error;
use crate::lower::Compiler;
use crate::sampler::Options;
use crate::stan::{self, Sources, tree};

/// A valid Stan program. It can be compiled with any number of data sets.
#[derive(Clone)]
pub struct Program {
    pub(super) sources: Arc<Sources>,
    pub(super) tree: Arc<tree::Program>,
    pub(super) changed: Arc<Changed>,
}

impl Program {
    /// Reads a `.stan` file. `#include` looks beside it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_including(path, &[])
    }

    /// Reads a `.stan` file. `#include` looks in these directories first.
    pub fn read_including(path: impl AsRef<Path>, directories: &[PathBuf]) -> Result<Self> {
        let mut sources = Sources::read(path)?;
        directories.iter().for_each(|directory| sources.add_include_directory(directory));
        Self::check(sources)
    }

    /// Takes the program's text.
    pub fn new(text: &str) -> Result<Self> {
        Self::check(Sources::new("program", text))
    }

    pub(crate) fn check(mut sources: Sources) -> Result<Self> {
        let tree = stan::check(&mut sources);
        let sources = Arc::new(sources);
        Ok(Self {
            tree: Arc::new(tree.map_err(|cause| Error::new(cause, &sources))?),
            sources,
            changed: Arc::default(),
        })
    }

    /// Compiles and fits in one step.
    pub fn sample(&self, data: &Data, options: &Options) -> Result<Fit> {
        self.compile(data, options.seed)?.sample(options)
    }

    /// Checks the data, runs the transformed data block, and compiles the rest. The seed is for that block's draws.
    pub fn compile(&self, data: &Data, seed: u64) -> Result<Model> {
        let data = self.bind(data)?;
        let compiler = Compiler::new(&self.tree, &data, seed).map_err(|cause| self.error(cause))?;
        Model::new(self, data, seed, compiler)
    }

    /// Fills the data block from the data's tables, and infers the sizes. [`compile`](Self::compile) starts with this.
    pub fn bind(&self, data: &Data) -> Result<Data> {
        data.bound(&self.tree).map_err(|cause| self.error(cause))
    }

    pub(crate) fn sources(&self) -> &Arc<Sources> {
        &self.sources
    }

    pub(crate) fn tree(&self) -> &tree::Program {
        &self.tree
    }

    pub(crate) fn error(&self, cause: impl Into<error::Error>) -> Error {
        Error::new(cause, &self.sources)
    }

    pub(crate) fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.names(&self.tree.parameters)
    }

    fn names<'a>(&'a self, block: &'a [tree::Declaration]) -> impl Iterator<Item = &'a str> {
        block.iter().map(|declaration| self.tree.variables[declaration.variable.0 as usize].name.as_str())
    }
}
