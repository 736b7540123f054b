//! Runs a Stan program as thousands of HMC chains on any GPU, or on the CPU where there is none.
//!
//! ```
//! use manychain::{Data, Options, Program};
//!
//! let program = Program::read("examples/parallel_lines/model.stan")?;
//! let data = Data::read("examples/parallel_lines/data.json")?;
//! let fit = program.sample(&data, &Options { seed: 1, ..Options::default() })?;
//! assert!(fit.converged(), "{:?}", fit.problems());
//!
//! let slope = fit.summary("slope")?;
//! assert!((slope.mean.unwrap() - 1.967).abs() < 0.003);
//! let gaps = fit.draws("gap")?; // a row for each draw, a column for each element
//! assert!(gaps.column(0).iter().all(|&gap| gap > 0.0));
//! # Ok::<(), manychain::Error>(())
//! ```
//!
//! A [`Program`] and its [`Data`] compile to a [`Model`], and sampling that gives a [`Fit`]. An [`Error`] displays
//! with the line of Stan that it points at.

#[cfg_attr(not(feature = "store"), allow(dead_code, reason = "the store is all that reads some of it"))]
mod api;
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "some results are only the command's"))]
mod output;
#[cfg(feature = "python")]
mod python;
pub mod sweep;

// These are public for the command, the tests and the benchmarks, and may change in any release.
#[doc(hidden)]
pub mod backend;
#[doc(hidden)]
pub mod checks;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod data;
#[doc(hidden)]
pub mod diagnostics;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod lower;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod sampler;
#[doc(hidden)]
pub mod stan;
mod terms;

pub use nalgebra::DMatrix;

pub use self::api::{Advice, Bench, BenchOptions, Disagreement, Measured, Rate, Timing};
pub use self::api::{Cells, Correlation, Dataset, Destination, Draws, Group, Intervals, NamedArray};
pub use self::api::{Changes, Pointwise, PredictiveCheck, Statement, Statistic, prior_target};
pub use self::api::{DEFAULT_QUANTILES, Element, Error, Fit, Model, Program, Result, Selection, Summaries, Trace};
pub use self::api::{Diagnosis, Sensitive, Sensitivity};
pub use self::output::{Bands, Figure, Page, ReportOptions};
pub use self::output::{DeviceTest, Overview, View};
pub use self::sweep::Sweep;
#[doc(inline)]
pub use self::{
    backend::{Precision, gpu::keep_gpus_open},
    data::{Column, Data, DataVariable, DecimalMark, Dimension, Labels, Table, Values},
    diagnostics::{Cause, Character, Layout, Problem, Quantile, Summary},
    error::ErrorKind,
    ir::{Origin, Variable},
    sampler::{Cancel, Densities, Device, DeviceKind, DeviceUsed, Options, Progress, Run, Sampler, Transition, Warmup},
    terms::Role,
};
