//! A sweep's plan, and its result.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;

use super::data::{PyData, PyTable};
use super::lease::lease;
use super::model::Start;
use super::options::PyOptions;
use super::program::{PyProgram, Roles};
use super::report::{PyPage, Wishes};
use super::work::{News, run, watched};
use crate::sweep::{Folder, Plan, Progress, Settings, Shard};
use crate::{Result, Sweep};

#[pyclass(name = "Plan", module = "manychain._native", frozen)]
pub struct PyPlan(Plan);

#[pyclass(name = "Sweep", module = "manychain._native", frozen)]
pub struct PySweep(Arc<Sweep>);

#[derive(FromPyObject)]
enum Values {
    Text(String),
    List(Vec<f64>),
}

#[pymethods]
impl PyPlan {
    #[new]
    fn new(
        table: Option<&PyTable>,
        vary: Vec<(String, Values)>,
        priors: Vec<String>,
        variables: Vec<String>,
        quantiles: Vec<f64>,
        init: Start<'_>,
    ) -> PyResult<Self> {
        let rows = table.map_or(Ok(Settings::new()), |table| Settings::new().with_table(&table.0))?;
        let settings = vary.into_iter().try_fold(rows, |settings, (name, values)| match values {
            Values::Text(text) => settings.vary_text(&format!("{name}={text}")),
            Values::List(values) => settings.vary(&name, values),
        })?;
        Ok(Self(Plan { settings, priors, variables, quantiles, init: init.into(), ..Plan::default() }))
    }

    #[getter]
    fn count(&self) -> PyResult<usize> {
        Ok(self.0.count()?)
    }

    /// With a folder for `leases`, it runs on a GPU that no other worker has.
    #[expect(clippy::too_many_arguments, reason = "they are the parts of a job")]
    fn run(
        &self,
        program: &PyProgram,
        roles: Roles,
        data: &PyData,
        options: &PyOptions,
        shard: Option<(usize, usize)>,
        folder: Option<(PathBuf, bool, bool)>,
        leases: Option<PathBuf>,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<PySweep> {
        let shard = shard.map(|(number, count)| Shard::new(number, count)).transpose()?;
        let (program, data, plan) = (program.0.clone(), data.0.clone(), Plan { shard, ..self.0.clone() });
        let mut options = options.fresh();
        let cancel = options.cancel.clone();
        let sweep = move |news: News| {
            let program = program.changed(&roles.into())?;
            let _lease = leases.and_then(|folder| lease(&mut options, &folder));
            let watch = |progress: Progress<'_>| match progress {
                Progress::Settings { finished, asked } => news.stage("Settings", finished, Some(asked)),
                Progress::Notice(notice) => news.note(notice),
            };
            match folder.map(|(path, summaries_only, overwrite)| Folder { path, summaries_only, overwrite }) {
                Some(folder) => program.sweep_saved(&data, &plan, &options, folder, watch),
                None => program.sweep_watched(&data, &plan, &options, watch),
            }
        };
        watched(watcher, Some(cancel), sweep).map(PySweep::from)
    }
}

impl From<Sweep> for PySweep {
    fn from(sweep: Sweep) -> Self {
        Self(Arc::new(sweep))
    }
}

impl PySweep {
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Sweep) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let sweep = Arc::clone(&self.0);
        run(py, move || work(&sweep))
    }
}

#[pymethods]
impl PySweep {
    #[new]
    fn new(packed: &[u8]) -> PyResult<Self> {
        Ok(Sweep::from_bytes(packed)?.into())
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, || Sweep::open(path)).map(Self::from)
    }

    #[staticmethod]
    fn is_saved(path: PathBuf) -> bool {
        Sweep::is_saved(path)
    }

    #[staticmethod]
    fn saved_seed(path: PathBuf) -> Option<u64> {
        Sweep::saved_seed(path)
    }

    #[staticmethod]
    fn merge(parts: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        Ok(Sweep::merge(parts.iter().map(|part| Sweep::clone(&part.0)))?.into())
    }

    #[getter]
    fn finished(&self) -> usize {
        self.0.settings.len()
    }

    #[getter]
    fn problems(&self) -> Vec<String> {
        self.0.problems()
    }

    fn labelled(&self, name: &str) -> String {
        self.0.labels.labelled(name)
    }

    fn table(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |sweep| Ok(sweep.to_string()))
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |sweep| Ok(sweep.to_json()))
    }

    fn csv(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |sweep| Ok(sweep.to_csv()))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with(py, |sweep| sweep.save(path))
    }

    fn report(&self, py: Python<'_>, wishes: &Wishes) -> PyResult<PyPage> {
        let options = wishes.0.clone();
        self.with(py, move |sweep| sweep.report(&options)).map(PyPage)
    }
}
