//! What to tell someone whose program uses a name that does not exist.

use super::signatures::is_builtin;
use super::syntax::{Name, Suffix};
use super::types::listed;
use crate::error::{Error, Span};

/// Functions that Stan once had, and what has replaced each.
const REMOVED: &[(&str, &str)] = &[
    ("binomial_coefficient_log", "lchoose(n, k)"),
    ("cov_exp_quad", "gp_exp_quad_cov(...)"),
    ("fabs", "abs(x)"),
    ("get_lp", "target()"),
    ("if_else", "condition ? a : b"),
    ("increment_log_prob", "target += ...;"),
    ("multiply_log", "lmultiply(x, y)"),
];

/// Stan's functions that take or give only complex numbers.
const COMPLEX: &str = "arg complex_schur_decompose complex_schur_decompose_t complex_schur_decompose_u conj \
    eigendecompose eigenvalues eigenvectors fft fft2 get_imag get_real inv_fft inv_fft2 norm polar proj to_complex";

const FAMILY_SUFFIXES: [&str; 6] = ["lpdf", "lpmf", "cdf", "lcdf", "lccdf", "rng"];

pub fn complex(span: Span) -> Error {
    Error::unsupported(span, "complex numbers are not supported")
}

/// The error for a call of `name`, which is none of the `known` functions.
pub fn unknown_function(name: &Name, known: &[&str]) -> Error {
    let Name { text, span } = name;
    if COMPLEX.split(' ').any(|function| function == text) {
        return complex(*span).note(format!("`{text}` is a function of complex numbers"));
    }
    if let Some(modern) = modern_spelling(text, known) {
        return Error::program(*span, format!("`{text}` has been removed from Stan")).note(format!("write `{modern}`"));
    }
    let error = Error::program(*span, format!("there is no function `{text}`"));
    let family = match text.rsplit_once('_') {
        Some((family, suffix)) if FAMILY_SUFFIXES.contains(&suffix.replace("lup", "lp").as_str()) => family,
        _ => text,
    };
    let members = FAMILY_SUFFIXES.iter().map(|suffix| format!("{family}_{suffix}"));
    let members: Vec<_> = members.filter(|member| known.contains(&member.as_str())).collect();
    if members.is_empty() {
        return error.suggest(text, known.iter().copied());
    }
    error.note(format!("the distribution `{family}` has {}", listed(members)))
}

fn modern_spelling(name: &str, known: &[&str]) -> Option<String> {
    if let Some((_, modern)) = REMOVED.iter().find(|(old, _)| *old == name) {
        return Some((*modern).to_owned());
    }
    let renamed = [("_ccdf_log", "lccdf"), ("_cdf_log", "lcdf"), ("_log", "lpdf"), ("_log", "lpmf")];
    let mut candidates = renamed.iter().filter_map(|(old, new)| Some(format!("{}_{new}", name.strip_suffix(old)?)));
    candidates.find(|modern| known.contains(&modern.as_str())).map(|modern| format!("{modern}(y | ...)"))
}

/// The error for `y ~ name(...)`, where none of the `known` functions is that distribution's density.
pub fn unknown_distribution(name: &Name, known: &[&str]) -> Error {
    let Name { text, span } = name;
    let error = Error::program(*span, format!("there is no distribution `{text}`"));
    let old = format!("{text}_log");
    if known.contains(&old.as_str()) && !is_builtin(&old) {
        return error.note(format!("rename `{old}` to `{text}_lpdf`, or to `{text}_lpmf` if it is discrete"));
    }
    let families = known.iter().filter_map(|name| name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf")));
    match text.rsplit_once('_') {
        Some((family, _)) if Suffix::of(text).is_probability() => {
            error.note(format!("after `~` a distribution has no suffix: write `{family}`"))
        }
        _ => error.suggest(text, families),
    }
}
