//! Stan's functions, written in Stan.

use std::sync::LazyLock;

use super::{higher_order, operators, views};
use crate::error::{Error, Result};
use crate::stan::Library;
use crate::stan::tree::Function;

macro_rules! files {
    ($($name:literal,)*) => {
        &[$((concat!($name, ".stan"), include_str!(concat!("library/", $name, ".stan"))),)*]
    };
}

const FILES: &[(&str, &str)] = files![
    "bounded",
    "categories",
    "checks",
    "cholesky",
    "constraints",
    "constructors",
    "container_checks",
    "counts",
    "eigen",
    "gaussian_processes",
    "hidden_markov",
    "linear_systems",
    "matrix_constraints",
    "multinomial",
    "multivariate_normal",
    "ode",
    "ode_steps",
    "orthogonal",
    "positive",
    "primitives",
    "probability",
    "products",
    "quadrature",
    "random_matrices",
    "reductions",
    "regression",
    "replicates",
    "roots",
    "scalar",
    "sorting",
    "sparse",
    "special_bessel",
    "special_gamma",
    "special_hypergeometric",
    "special_incomplete",
    "special_lambert",
    "special_normal",
    "trials",
    "unbounded",
    "wiener",
];

static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::new(FILES));

/// The name of every function that the library declares, its helpers included.
pub fn names() -> Vec<&'static str> {
    LIBRARY.names()
}

/// Every overload of a function. An error is a fault in the library, and shows the library's own line.
pub fn definitions(name: &str) -> Result<&'static [Function]> {
    LIBRARY.definitions(name).map_err(|error| {
        Error::new(error.kind, format!("manychain's own `{name}` is at fault"))
            .note(LIBRARY.sources().render(&error, false))
    })
}

/// Whether programs can call one of Stan's functions.
pub fn supports(name: &str) -> bool {
    let defined = name.strip_suffix("_constrain").map_or_else(|| name.to_owned(), |stem| format!("{stem}_jacobian"));
    operators::provides(name)
        || views::provides(name)
        || higher_order::provides(name)
        || definitions(&defined).is_ok_and(|definitions| !definitions.is_empty())
}
