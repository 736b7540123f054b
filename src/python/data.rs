//! Builds the library's data from files, arrays and the columns of data frames.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::arrays::elements;
use super::errors::choice;
use super::work::run;
use crate::{Column, Data, DecimalMark, Table};

#[pyclass(name = "Data", module = "manychain._native")]
#[derive(Default)]
pub struct PyData(pub Data);

#[pyclass(name = "Table", module = "manychain._native", frozen)]
pub struct PyTable(pub Arc<Table>);

/// An array of numbers; or for text, an array of codes, the text of each code, and whether those are in order.
#[derive(FromPyObject)]
enum Cells<'py> {
    Coded(Bound<'py, PyAny>, Vec<String>, bool),
    Numbers(Bound<'py, PyAny>),
}

/// A code that has no text, such as -1, is a missing cell.
fn table(origin: &str, columns: Vec<(String, Cells<'_>)>) -> PyResult<Table> {
    columns.into_iter().try_fold(Table::new(origin), |table, (name, cells)| {
        let column = match cells {
            Cells::Numbers(numbers) => Column::numbers(elements(&numbers)?),
            Cells::Coded(codes, levels, ordered) => {
                let text = |code: i64| usize::try_from(code).ok().and_then(|code| levels.get(code));
                let cells = elements(&codes)?.into_iter().map(|code| text(code).map_or("", String::as_str));
                if ordered { Column::ordered(cells, &levels) } else { Column::text(cells) }
            }
        };
        Ok(table.with(&name, column)?)
    })
}

#[pymethods]
impl PyTable {
    #[new]
    fn new(origin: &str, columns: Vec<(String, Cells<'_>)>) -> PyResult<Self> {
        Ok(Self(table(origin, columns)?.into()))
    }

    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<Self> {
        Ok(Self(Table::read(path)?.into()))
    }

    #[staticmethod]
    fn parse(name: &str, contents: &[u8]) -> PyResult<Self> {
        Ok(Self(Table::parse(name, contents)?.into()))
    }
}

impl PyData {
    fn change(&mut self, change: impl FnOnce(Data) -> Data) {
        self.0 = change(std::mem::take(&mut self.0));
    }

    fn merge(&mut self, other: Data) {
        self.change(|data| data.merge(other));
    }
}

#[pymethods]
impl PyData {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn read(&mut self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, || Ok(Data::read(path)?)).map(|data| self.merge(data))
    }

    fn parse(&mut self, py: Python<'_>, name: String, contents: PyBackedBytes) -> PyResult<()> {
        run(py, move || Ok(Data::from_bytes(&name, &contents)?)).map(|data| self.merge(data))
    }

    fn add_table(&mut self, table: &PyTable) {
        self.merge(Arc::clone(&table.0).into());
    }

    fn add_array(&mut self, name: &str, sizes: Vec<usize>, numbers: &Bound<'_, PyAny>) -> PyResult<()> {
        elements(numbers).map(|numbers| self.change(|data| data.with_array(name, &sizes, numbers).inferring_sizes()))
    }

    #[pyo3(signature = (*, bind = BTreeMap::new(), labels = BTreeMap::new(), missing = "error", decimal = None))]
    fn request(
        &mut self,
        bind: BTreeMap<String, Vec<String>>,
        labels: BTreeMap<String, Vec<String>>,
        missing: &str,
        decimal: Option<&str>,
    ) -> PyResult<()> {
        self.change(|data| bind.iter().fold(data, |data, (name, columns)| data.bind(name, columns)));
        self.change(|data| labels.iter().fold(data, |data, (name, labels)| data.labelled(name, labels)));
        if choice("missing", missing, &[("error", false), ("nan", true)])? {
            self.change(Data::missing_as_nan);
        }
        if let Some(mark) = decimal {
            let mark = choice("decimal", mark, &[("point", DecimalMark::Point), ("comma", DecimalMark::Comma)])?;
            self.change(|data| data.decimal_mark(mark));
        }
        Ok(())
    }
}

/// Splits a list of names as `--bind` does.
#[pyfunction]
pub fn split_list(text: &str) -> Vec<String> {
    Table::split_list(text)
}
