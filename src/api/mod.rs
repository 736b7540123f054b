//! The library's face: a program, its compiled model, and a fit that is read by Stan's names.

mod bench;
mod changes;
mod correlations;
mod datasets;
mod destination;
mod draws;
mod error;
mod expression;
mod fit;
mod model;
mod pointwise;
mod predictive;
mod prior;
mod program;
mod propriety;
pub(crate) mod saved_names;
mod scratch;
mod selection;
mod sensitivity;
#[cfg(feature = "store")]
mod store;
mod summaries;
mod survey;
mod whole_file;

pub use self::bench::{Advice, Bench, BenchOptions, Disagreement, Measured, Rate, Timing};
pub use self::changes::{Changes, Statement, prior_target};
pub use self::correlations::Correlation;
pub use self::datasets::{Cells, Dataset, NamedArray};
pub(crate) use self::destination::unwritable;
pub use self::destination::{Belongs, Contents, Destination};
pub use self::draws::Draws;
pub(crate) use self::draws::{batch_length, batches};
pub use self::error::{Error, Result};
pub use self::fit::{Fit, Group};
pub use self::model::{Model, Trace};
pub use self::pointwise::Pointwise;
pub use self::predictive::{PredictiveCheck, Statistic};
pub use self::program::Program;
pub(crate) use self::scratch::Scratch;
pub use self::selection::{Element, Selection};
pub use self::sensitivity::{Diagnosis, Sensitive, Sensitivity};
pub use self::summaries::{DEFAULT_QUANTILES, Intervals, Summaries};
pub(crate) use self::whole_file::WholeFile;
