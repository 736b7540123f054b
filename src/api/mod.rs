//! The library's face: a program, its compiled model, and a fit that is read by Stan's names.

mod bench;
mod error;
mod fit;
mod model;
mod program;
mod selection;

pub use self::bench::{Advice, Bench, BenchOptions, Disagreement, Measured, Rate, Timing};
pub use self::error::{Error, Result};
pub use self::fit::{DEFAULT_QUANTILES, Fit, Summaries};
pub use self::model::{Model, Trace};
pub use self::program::Program;
pub use self::selection::{Element, Selection};
