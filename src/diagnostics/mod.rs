//! What draws say about a variable, and whether to believe them.
//!
//! A [`Summariser`] gives a variable's [`Summary`] for people and its [`Mixing`] for the sampler. Both come from the
//! same estimators, so the effective draws that end a run are the ones that its summary shows. A [`Problem`] puts a
//! failed check into words.

mod layout;
mod power;
mod problem;
mod quantiles;
mod ranks;
mod series;
mod summary;
mod tails;
#[cfg(test)]
mod tests;

pub use self::layout::Layout;
pub(crate) use self::power::{PowerScaling, ascending};
pub use self::problem::{Cause, Problem};
pub(crate) use self::quantiles::{chi_square_ratio, normal_quantile};
pub(crate) use self::series::mean_and_variance;
pub use self::summary::{Character, Mixing, Quantile, Summariser, Summary};
