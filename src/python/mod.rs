//! The Python package's native module. `python/manychain` gives it its keywords, types and documentation.

mod arrays;
mod data;
mod errors;
mod fit;
mod lease;
mod model;
mod options;
mod program;
mod report;
mod sweep;
mod work;

use std::ffi::OsString;

use pyo3::prelude::*;

/// As in the command. Python's own objects are not affected.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command, and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| crate::cli::run(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        data::{PyData, PyTable, split_list},
        fit::PyFit,
        model::PyModel,
        options::PyOptions,
        program::PyProgram,
        report::{PyPage, Wishes},
        sweep::{PyPlan, PySweep},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const QUANTILES: [f64; 3] = crate::DEFAULT_QUANTILES;
}
