//! A checked program, which pickles with the files that it includes.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::data::PyData;
use super::model::PyModel;
use super::work::{News, run, watched};
use crate::error::FileId;
use crate::stan::{Include, Sources};
use crate::{Changes, Program};

/// The name and text of each file, and each `#include` with the file that it is in and the one that it names.
type Packed = (Vec<(String, String)>, Vec<(FileId, String, FileId)>);

#[pyclass(name = "Program", module = "manychain._native", frozen)]
pub struct PyProgram(pub Program);

/// What is to be taken for prior, and what for likelihood.
#[derive(FromPyObject)]
pub struct Roles(Vec<String>, Vec<String>);

impl From<Roles> for Changes {
    fn from(Roles(as_prior, as_likelihood): Roles) -> Self {
        Self { as_prior, as_likelihood, ..Self::default() }
    }
}

impl PyProgram {
    fn check(py: Python<'_>, mut sources: Sources, include_paths: &[PathBuf]) -> PyResult<Self> {
        include_paths.iter().for_each(|directory| sources.add_include_directory(directory));
        run(py, || Program::check(sources)).map(Self)
    }
}

#[pymethods]
impl PyProgram {
    #[new]
    fn new(py: Python<'_>, packed: Packed) -> PyResult<Self> {
        let (files, includes) = packed;
        let includes = includes.into_iter().map(|(within, name, file)| Include { within, name, file });
        Self::check(py, Sources::restored(files, includes.collect()), &[])
    }

    fn __getnewargs__(&self) -> (Packed,) {
        let sources = self.0.sources();
        let files = sources.files().map(|(name, text)| (name.to_owned(), text.to_owned()));
        ((files.collect(), sources.includes().iter().map(|it| (it.within, it.name.clone(), it.file)).collect()),)
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, include_paths: Vec<PathBuf>) -> PyResult<Self> {
        Self::check(py, Sources::read(path)?, &include_paths)
    }

    #[staticmethod]
    fn of_text(py: Python<'_>, text: String, include_paths: Vec<PathBuf>) -> PyResult<Self> {
        Self::check(py, Sources::new("program", text), &include_paths)
    }

    fn compile(
        &self,
        data: &PyData,
        seed: u64,
        priors: Vec<String>,
        roles: Roles,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<PyModel> {
        let (program, data) = (self.0.clone(), data.0.clone());
        let inputs = data.names().filter(|_| !priors.is_empty()).map(str::to_owned).collect();
        let changes = Changes { priors, inputs, ..roles.into() };
        let compile = move |news: News| {
            news.stage("Compiling", 0, None);
            let program = program.changed(&changes)?;
            let data = program.bind(&data)?;
            data.notes().iter().for_each(|note| news.note(note));
            program.compile(&data, seed)
        };
        watched(watcher, None, compile).map(PyModel)
    }
}
