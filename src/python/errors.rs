//! The library's errors as the exceptions of `manychain.errors`.

use pyo3::prelude::*;

use crate::{Error, ErrorKind, error};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let class = match error.kind() {
            ErrorKind::Program => "ProgramError",
            ErrorKind::Unsupported => "UnsupportedError",
            ErrorKind::Data => "DataError",
            ErrorKind::Device => "DeviceError",
            ErrorKind::Usage => "UsageError",
        };
        let message = error.to_string().replacen("error: ", "", 1);
        Python::attach(|py| exception(py, class, (message, error.line())))
    }
}

impl From<error::Error> for PyErr {
    fn from(error: error::Error) -> Self {
        Error::from(error).into()
    }
}

pub fn exception<'py>(py: Python<'py>, class: &str, arguments: impl pyo3::call::PyCallArgs<'py>) -> PyErr {
    let made = py.import("manychain.errors").and_then(|errors| errors.call_method1(class, arguments));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// What one of some words stands for.
pub fn choice<T: Copy>(keyword: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let known = || choices.iter().map(|(name, _)| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    let unknown = || error::Error::usage(format!("`{keyword}` is {word:?}, but must be one of {}", known())).into();
    choices.iter().find(|(name, _)| *name == word).map(|&(_, meant)| meant).ok_or_else(unknown)
}
