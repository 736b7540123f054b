//! The report: one self-contained page of a fit or a sweep, whose figures can be saved as SVG.
//!
//! `fit` and `sweep` choose a page's sections. Each kind of figure has a file, which describes its charts in the
//! data's own units; `plot` draws those, and `page` sets them in HTML. Every figure bounds what it draws, so a page's
//! size does not grow with the chains, the variables or the rows. All markup is made by `maud`, which escapes text.

mod bands;
mod columns;
mod densities;
mod files;
mod fit;
mod forest;
mod heat;
mod page;
mod pairs;
mod plot;
mod predictive;
mod prior;
mod ranks;
mod replicates;
mod sample;
mod series;
mod sweep;
mod traces;
mod warmup;

use std::path::Path;

pub use self::bands::Bands;
pub use self::page::Page;
pub use self::plot::Figure;

/// What a report is asked to show. The default suits any fit.
#[derive(Clone, Debug, Default)]
pub struct ReportOptions {
    /// By default the page is named after the program's file.
    pub title: Option<String>,
    /// The names of what is listed and drawn, as for `--variables`. With none, the report chooses.
    pub variables: Vec<String>,
    /// The probabilities of the summary's quantiles, and of the edges of bands. With none, each has its default.
    pub quantiles: Vec<f64>,
    /// Stan expressions to list and draw too, as [`Fit::evaluate`](crate::Fit::evaluate) takes them.
    pub expressions: Vec<String>,
    /// The probability of a highest-density interval in the summary.
    pub hdi: Option<f64>,
    /// Each is one figure.
    pub bands: Vec<Bands>,
}

impl ReportOptions {
    /// The page may be passed on, so its title has the file's name and its folder's, but not the whole path.
    fn title(&self, kind: &str, file: Option<&str>) -> String {
        self.title.clone().unwrap_or_else(|| format!("{kind} {}", short_path(file.unwrap_or("a program"))))
    }
}

/// A file's name. One as common as `model.stan` keeps its folder's.
fn short_path(file: &str) -> String {
    let parts: Vec<_> = Path::new(file).iter().map(|part| part.to_string_lossy()).collect();
    match &parts[..] {
        [.., folder, name] if name == "model.stan" && folder.contains(char::is_alphanumeric) => {
            format!("{folder}/{name}")
        }
        _ => parts.last().map(ToString::to_string).unwrap_or_default(),
    }
}
