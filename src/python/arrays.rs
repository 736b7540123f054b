//! NumPy arrays in and out, through Python's buffer protocol.

use bytemuck::Pod;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::Cells;

/// The elements of a flat array.
pub fn elements<T: Element>(array: &Bound<'_, PyAny>) -> PyResult<Vec<T>> {
    if array.is_empty()? { Ok(Vec::new()) } else { PyBuffer::get(array)?.to_vec(array.py()) }
}

pub fn reals<'py>(py: Python<'py>, numbers: &[f64], shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    plain(py, numbers, "float64")?.call_method1("reshape", (shape,))
}

pub fn array<'py>(py: Python<'py>, cells: &Cells, shape: &[usize]) -> PyResult<Bound<'py, PyAny>> {
    let flat = match cells {
        Cells::Real(numbers) => return reals(py, numbers, shape),
        Cells::Int(numbers) => plain(py, numbers, "int64"),
        Cells::Bool(truths) => plain(py, bytemuck::cast_slice::<bool, u8>(truths), "bool"),
        Cells::Text(texts) => py.import("numpy")?.call_method1("array", (texts, "str")),
    };
    flat?.call_method1("reshape", (shape,))
}

fn plain<'py>(py: Python<'py>, elements: &[impl Pod], kind: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("numpy")?.call_method1("frombuffer", (PyByteArray::new(py, bytemuck::cast_slice(elements)), kind))
}
