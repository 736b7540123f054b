//! A fit: its draws, summaries, ArviZ's groups, and its saved forms.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::arrays::array;
use super::report::{PyPage, Wishes};
use super::work::run;
use crate::cli::priors::Extras;
use crate::error::Error;
use crate::{Cells, Destination, Draws, Fit, NamedArray, Result, Selection, Variable, View};

#[pyclass(name = "Fit", module = "manychain._native", frozen)]
pub struct PyFit(pub Fit);

/// Arrays by name, each with the names of its dimensions.
type Arrays<'py> = Vec<(String, (Vec<String>, Bound<'py, PyAny>))>;

pub fn shapes<'a>(variables: impl Iterator<Item = &'a Variable>) -> Vec<(&'a str, &'a [usize])> {
    variables.map(|variable| (variable.name.as_str(), variable.sizes.as_slice())).collect()
}

/// What one of the library's writers writes.
pub fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("memory takes any bytes");
    String::from_utf8(bytes).expect("the library writes UTF-8")
}

fn selected(fit: &Fit, names: Option<&[String]>) -> Result<Selection> {
    names.map_or_else(|| Ok(fit.posterior().held().clone()), |names| fit.posterior().select(names))
}

/// The draws of some elements of one variable, by chain, then by iteration, then by its last dimensions.
fn by_chain(draws: &Draws, selection: &Selection, variable: &Variable, indexes: usize) -> Result<(Cells, Vec<usize>)> {
    let layout = draws.layout();
    let numbers = draws.values_by_chain(0..layout.draws(), selection)?.transpose().data.into();
    Ok((
        Cells::of(numbers, variable.integer),
        [&[layout.chains, layout.iterations], &variable.sizes[indexes..]].concat(),
    ))
}

impl PyFit {
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(Fit) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let fit = self.0.clone();
        run(py, || work(fit))
    }
}

#[pymethods]
impl PyFit {
    #[new]
    fn new(py: Python<'_>, packed: PyBackedBytes) -> PyResult<Self> {
        run(py, move || Fit::from_bytes(&packed)).map(Self)
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
        self.with(py, |fit| Ok((fit.to_bytes()?,)))
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, || Fit::open(path)).map(Self)
    }

    fn save(&self, py: Python<'_>, path: PathBuf, names: Option<Vec<String>>, overwrite: bool) -> PyResult<()> {
        self.with(py, move |fit| Destination::claim(path, overwrite)?.save(&fit, &selected(&fit, names.as_deref())?))
    }

    #[getter]
    fn shapes(&self) -> Vec<(&str, &[usize])> {
        let is_held =
            |it: &&Variable| it.elements.is_empty() || !self.0.posterior().held().within(&it.elements).is_empty();
        shapes(self.0.variables().iter().filter(is_held))
    }

    #[getter]
    fn problems(&self) -> Vec<String> {
        self.0.problems().iter().map(ToString::to_string).collect()
    }

    fn labels(&self, name: &str) -> Vec<Option<Vec<String>>> {
        self.0.labels().dimensions(name).map(|dimension| dimension.labels.clone()).collect()
    }

    /// The command's JSON, with no variables.
    fn account(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |fit| {
            let overview = fit.overview(View { selection: Some(Selection::default()), ..View::default() })?;
            Ok(written(|out| overview.write_json(out)))
        })
    }

    /// What the command prints.
    fn table(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |fit| Ok(fit.overview(View { short: true, ..View::default() })?.to_string()))
    }

    fn draws<'py>(&self, py: Python<'py>, name: String) -> PyResult<Bound<'py, PyAny>> {
        let (cells, shape) = self.with(py, move |fit| {
            let name = fit.labels().indexed(&name);
            let selection = Selection::named(fit.variables(), &[&name])?;
            let parts = || name.split('.').map(|part| part.split_once('[').map_or((part, None), |(a, b)| (a, Some(b))));
            let bare = parts().map(|(part, _)| part.trim()).collect::<Vec<_>>().join(".");
            let variable = fit.variables().iter().find(|variable| variable.name == bare);
            let is_tuple = || Error::usage(format!("`{name}` is a tuple: name one member, as in `{name}.1`"));
            let indexes = parts().filter_map(|(_, indexes)| indexes).map(|indexes| indexes.split(',').count()).sum();
            by_chain(fit.posterior(), &selection, variable.ok_or_else(is_tuple)?, indexes)
        })?;
        array(py, &cells, &shape)
    }

    fn evaluate<'py>(&self, py: Python<'py>, expression: String) -> PyResult<Bound<'py, PyAny>> {
        let (cells, shape) = self.with(py, move |fit| {
            let draws = fit.evaluate(&expression)?;
            by_chain(&draws, draws.held(), &draws.variables()[0], 0)
        })?;
        array(py, &cells, &shape)
    }

    /// The command's CSV, each row's name with its labels, and what the program printed.
    fn summary(
        &self,
        py: Python<'_>,
        names: Option<Vec<String>>,
        expressions: Vec<String>,
        probabilities: Vec<f64>,
        hdi: Option<f64>,
    ) -> PyResult<(String, Vec<String>, String)> {
        self.with(py, move |fit| {
            let expressions = expressions.iter().map(|text| fit.evaluate(text)).collect::<Result<Vec<_>>>()?;
            let selection = Some(selected(&fit, names.as_deref())?);
            let overview =
                fit.overview(View { selection, expressions: &expressions, probabilities, hdi, short: false })?;
            let summaries = &overview.summaries;
            let names = summaries.rows.iter().map(|(element, _)| summaries.label(element)).collect();
            Ok((written(|out| overview.write_csv(out)), names, summaries.printed.clone()))
        })
    }

    /// Its rows as JSON, with labels in their names.
    fn sensitivity(&self, py: Python<'_>, names: Option<Vec<String>>) -> PyResult<String> {
        self.with(py, |fit| {
            let selection = names.map(|names| fit.posterior().select(&names)).transpose()?;
            let mut rows = fit.sensitivity(selection.as_ref())?.rows;
            rows.iter_mut().for_each(|row| row.name = fit.labels().labelled(&row.name));
            Ok(serde_json::json!(rows).to_string())
        })
    }

    /// The same fit, with more of ArviZ's groups.
    fn extended(&self, py: Python<'_>, log_lik: bool, replicates: bool) -> PyResult<Self> {
        self.with(py, move |mut fit| {
            if log_lik || replicates {
                Extras { log_lik, replicates, sensitivity: false }.add_to(&mut fit, None)?;
            }
            Ok(Self(fit))
        })
    }

    fn report(&self, py: Python<'_>, wishes: &Wishes) -> PyResult<PyPage> {
        let options = wishes.0.clone();
        self.with(py, move |fit| fit.report(&options)).map(PyPage)
    }

    /// For each of ArviZ's groups, its name, its attributes as JSON, its coordinates and its arrays.
    fn datasets<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, String, Arrays<'py>, Arrays<'py>)>> {
        let converted = |arrays: Vec<NamedArray>| -> PyResult<Arrays<'py>> {
            arrays.into_iter().map(|it| Ok((it.name, (it.dimensions, array(py, &it.cells, &it.shape)?)))).collect()
        };
        let datasets = self.with(py, |fit| fit.datasets())?.into_iter().map(|dataset| {
            let attributes = serde_json::Value::Object(dataset.attributes).to_string();
            Ok((dataset.name, attributes, converted(dataset.coordinates)?, converted(dataset.arrays)?))
        });
        datasets.collect()
    }
}
