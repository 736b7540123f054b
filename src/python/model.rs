//! A compiled model: its fits, and its log density.

use nalgebra::DMatrix;
use pyo3::prelude::*;

use super::arrays::{elements, reals};
use super::data::PyData;
use super::fit::{PyFit, shapes};
use super::options::PyOptions;
use super::work::{News, on_cores, run, watched};
use crate::cli::priors::Extras;
use crate::sweep::Init;
use crate::{Model, Progress};

#[pyclass(name = "Model", module = "manychain._native", frozen)]
pub struct PyModel(pub Model);

/// Initial values, or else whether to start at zero.
#[derive(FromPyObject)]
pub enum Start<'py> {
    Values(PyRef<'py, PyData>),
    Zero(bool),
}

impl From<Start<'_>> for Option<Init> {
    fn from(start: Start<'_>) -> Self {
        match start {
            Start::Values(values) => Some(Init::Values(values.0.clone())),
            Start::Zero(zero) => zero.then_some(Init::Zero),
        }
    }
}

#[pymethods]
impl PyModel {
    #[getter]
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    #[getter]
    fn shapes(&self) -> Vec<(&str, &[usize])> {
        shapes(self.0.variables().iter())
    }

    #[getter]
    fn printed(&self) -> &str {
        self.0.printed()
    }

    fn prior(&self, py: Python<'_>) -> PyResult<Self> {
        let model = self.0.clone();
        run(py, move || model.prior()).map(Self)
    }

    /// The fit, and what the model block prints.
    fn sample(&self, options: &PyOptions, init: Start<'_>, watcher: &Bound<'_, PyAny>) -> PyResult<(PyFit, String)> {
        let (model, mut options, init) = (self.0.clone(), options.fresh(), Option::<Init>::from(init));
        let cancel = options.cancel.clone();
        let sample = move |news: News| {
            options.init = init.map_or(Ok(Vec::new()), |init| init.start(&model))?;
            let fit = model.sample_watched(&options, |progress| match progress {
                Progress::Warmup { iterations } => news.stage("Warming up", iterations, None),
                Progress::Sampling { iterations, planned } => news.stage("Sampling", iterations, Some(planned)),
                Progress::Notice(notice) => news.note(notice),
            });
            let mut fit = fit.map_err(|error| error.note(format!("the seed was {}", options.seed)))?;
            if fit.is_prior()
                && let Err(error) = Extras::default().add_to(&mut fit, None)
            {
                news.note(&format!("there is no predictive check: {}", error.message()));
            }
            let printed = model.printed_at_a_draw(&fit)?;
            Ok((PyFit(fit), printed))
        };
        watched(watcher, Some(cancel), sample)
    }

    /// NaN for the coordinates of the parameters that have no value.
    fn unconstrain<'py>(&self, py: Python<'py>, values: &PyData) -> PyResult<Bound<'py, PyAny>> {
        let point = py.detach(|| self.0.unconstrain(&values.0))?;
        reals(py, &point.iter().map(|coordinate| coordinate.unwrap_or(f64::NAN)).collect::<Vec<_>>(), &[point.len()])
    }

    /// The log densities, the gradients, and any reasons to distrust them.
    fn density<'py>(
        &self,
        points: &Bound<'py, PyAny>,
        shape: (usize, usize),
        options: &PyOptions,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>, Vec<String>)> {
        let (count, length) = shape;
        let (py, points) = (points.py(), DMatrix::from_vec(length, count, elements(points)?));
        let found = py.detach(|| on_cores(|| pollster::block_on(self.0.density_async(&points, &options.fresh()))))?;
        let problems = found.problems.iter().map(ToString::to_string).collect();
        Ok((
            reals(py, &found.log_densities, &[count])?,
            reals(py, found.gradients.as_slice(), &[count, length])?,
            problems,
        ))
    }
}
