//! The report's options and its page.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::{Page, ReportOptions};

#[pyclass(module = "manychain._native", frozen)]
pub struct Wishes(pub ReportOptions);

#[pyclass(name = "Page", module = "manychain._native", frozen)]
pub struct PyPage(pub Page);

#[pymethods]
impl Wishes {
    #[new]
    fn new(
        title: Option<String>,
        variables: Vec<String>,
        quantiles: Vec<f64>,
        expressions: Vec<String>,
        hdi: Option<f64>,
        bands: Vec<String>,
    ) -> PyResult<Self> {
        let bands = bands.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
        Ok(Self(ReportOptions { title, variables, quantiles, expressions, hdi, bands }))
    }
}

#[pymethods]
impl PyPage {
    fn html(&self) -> String {
        self.0.html()
    }

    fn figures(&self) -> Vec<(&str, String)> {
        self.0.figures().map(|figure| (figure.name(), figure.svg())).collect()
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        Ok(self.0.save(path)?)
    }
}
