//! The draws that a fit's figures are made of: a bounded number of elements, at a bounded number of iterations.

use super::plot::legible;
use super::sample::Sample;
use super::warmup::Replay;
use super::{ReportOptions, pairs};
use crate::diagnostics::Layout;
use crate::ir::Origin;
use crate::output::digits::grouped;
use crate::{Draws, Element, Fit, Result, Selection};

const DRAWS: usize = 1 << 16;
/// The most series that have traces and rank plots, the log density among them.
pub const WATCHED: usize = 15;
/// A derived variable is drawn unasked if it has no more elements than this.
const SHORT: usize = 12;
/// Any derived element costs a run of the whole program at each draw. Unasked, that may make this many numbers.
const DERIVED_NUMBERS: usize = 100_000_000;
/// The parameters that each problem adds.
const AT_FAULT: usize = 2;

/// The draws of one number.
pub struct Series {
    /// With labels in place of indexes.
    pub name: String,
    pub variable: String,
    /// The elements of its variable.
    pub siblings: usize,
    pub origin: Origin,
    /// Among the fit's elements. The log density and an expression have none.
    pub position: Option<usize>,
    /// In the order of [`Shown::layout`].
    pub draws: Vec<f64>,
    pub sample: Sample,
    /// Each recorded chain at each recorded iteration of warm-up, or nothing.
    pub warmup: Vec<f64>,
    pub prior: Option<Sample>,
    /// Whether it is here only as one of a correlated pair.
    is_extra: bool,
}

pub struct Shown {
    /// Of the iterations that are drawn.
    pub layout: Layout,
    /// The iterations of the run for each one that is drawn.
    pub stride: usize,
    /// In the program's order.
    pub series: Vec<Series>,
    log_density: Option<Series>,
    /// Which series the verdict names.
    pub at_fault: Vec<usize>,
    /// Which series are the most correlated, and how much.
    pub correlated: Vec<([usize; 2], f64)>,
    /// The draws that a divergent transition led to.
    pub divergent: Vec<usize>,
    pub warmup: Replay,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Series {
    pub fn new(name: &str, draws: Vec<f64>) -> Self {
        Self {
            name: name.to_owned(),
            variable: name.to_owned(),
            siblings: 1,
            origin: Origin::GeneratedQuantity,
            position: None,
            sample: Sample::new(draws.iter().copied()),
            draws,
            warmup: Vec::new(),
            prior: None,
            is_extra: false,
        }
    }

    /// What tells it from the other elements of its variable.
    pub fn indexes(&self) -> &str {
        let indexes = self.name.strip_prefix(&self.variable).and_then(|rest| rest.strip_prefix('[')?.strip_suffix(']'));
        indexes.unwrap_or(&self.name)
    }
}

impl Shown {
    /// Of the elements that the summary lists, with the pairs most correlated among those `selected`.
    pub fn new(fit: &Fit, listed: &Selection, selected: &Selection, options: &ReportOptions) -> Result<Self> {
        let run = fit.run();
        let every = run.layout.draws().div_ceil(DRAWS).clamp(1, run.layout.iterations.max(1));
        let layout = Layout { iterations: run.layout.iterations / every, ..run.layout };
        let rows: Vec<usize> = (0..layout.draws())
            .map(|draw| run.layout.index(draw % layout.chains, (draw / layout.chains + 1) * every - 1))
            .collect();

        let mut correlations = fit.correlations(selected)?;
        correlations.truncate(pairs::PAIRS);
        let (drawn, mut notes) = drawn(fit, listed, !options.variables.is_empty(), rows.len());
        let drawn = drawn.union(&correlations.iter().flat_map(|correlation| correlation.elements).collect());
        let index = |position: usize| drawn.positions().binary_search(&position).ok();
        let correlated = correlations.iter().filter_map(|correlation| {
            let [first, second] = correlation.elements.map(|element| index(element.position()));
            Some(([first?, second?], correlation.coefficient))
        });
        let named = fit.problems().iter().flat_map(|problem| problem.parameters.iter().take(AT_FAULT));
        let at_fault = named.filter_map(|name| index(*fit.posterior().select(&[name]).ok()?.positions().first()?));

        let mut series = read(fit, fit.posterior(), &drawn, &rows)?;
        for (series, &position) in series.iter_mut().zip(drawn.positions()) {
            (series.position, series.is_extra) = (Some(position), listed.positions().binary_search(&position).is_err());
        }
        for expression in &options.expressions {
            let draws = fit.evaluate(expression)?;
            let start = draws.held().elements(draws.variables()).take(SHORT).collect();
            series.extend(read(fit, &draws, &start, &rows)?);
        }
        let mut log_density =
            Series::new("log density", rows.iter().map(|&row| run.transitions[row].log_density).collect());
        let warmup = Replay::new(fit, &mut series, &mut log_density);
        notes.extend(undrawable(&series).filter(|_| !rows.is_empty()));
        Ok(Self {
            layout,
            stride: every * run.thinning,
            series,
            log_density: (fit.dimension() > 0).then_some(log_density),
            at_fault: at_fault.collect(),
            correlated: correlated.collect(),
            divergent: (0..rows.len()).filter(|&draw| run.transitions[rows[draw]].divergent).collect(),
            warmup,
            notes,
        })
    }

    pub fn is_troubled(&self) -> bool {
        !self.divergent.is_empty() || !self.at_fault.is_empty()
    }

    /// The series that vary, one variable at a time.
    pub fn by_variable(&self) -> Vec<Vec<&Series>> {
        let varying: Vec<&Series> = self.series.iter().filter(|it| !it.is_extra && it.sample.varies()).collect();
        varying.chunk_by(|a, b| a.variable == b.variable).map(<[_]>::to_vec).collect()
    }

    /// Those whose mixing is shown: the log density, the parameters at fault, and the start of each parameter.
    pub fn watched(&self) -> impl Iterator<Item = &Series> {
        let moves = |series: &Series| series.sample.varies() || Sample::new(series.warmup.iter().copied()).varies();
        let mut watched: Vec<usize> = (0..self.series.len()).filter(|&at| moves(&self.series[at])).collect();
        let is_parameter = |&at: &usize| self.series[at].origin == Origin::Parameter;
        if watched.iter().any(is_parameter) {
            watched.retain(is_parameter);
        }
        let earlier = |at: usize| {
            let is_sibling = |other: &&Series| other.variable == self.series[at].variable && moves(other);
            self.series[..at].iter().filter(is_sibling).count()
        };
        watched.sort_by_cached_key(|&at| (!self.at_fault.contains(&at), earlier(at)));
        watched.truncate(WATCHED - 1);
        watched.sort_unstable();
        let log_density = self.log_density.iter().filter(move |series| moves(series));
        watched.into_iter().map(|at| &self.series[at]).chain(log_density)
    }
}

/// The end of the caption of a figure that may have no room for all.
pub fn cut_short(is_cut: bool) -> &'static str {
    if is_cut { " There is no room for every element: --variables chooses others." } else { "" }
}

/// The listed elements that are worth drawing, and any note on the others.
fn drawn(fit: &Fit, listed: &Selection, is_asked: bool, draws: usize) -> (Selection, Vec<String>) {
    let is_parameter = |element: &Element<'_>| element.variable.origin == Origin::Parameter;
    let is_short =
        |element: &Element<'_>| is_asked || is_parameter(element) || element.variable.elements.len() <= SHORT;
    let short = || listed.elements(fit.variables()).filter(is_short);
    let derived = fit.variables().iter().filter(|variable| variable.origin != Origin::Parameter);
    let derived: usize = derived.map(|variable| variable.elements.len()).sum();
    if is_asked || derived.saturating_mul(draws) <= DERIVED_NUMBERS || short().all(|element| is_parameter(&element)) {
        return (short().collect(), Vec::new());
    }
    let note = format!(
        "The program derives {} numbers from each draw, so only its parameters are drawn. --variables draws others.",
        grouped(derived)
    );
    (short().filter(is_parameter).collect(), vec![note])
}

fn read(fit: &Fit, draws: &Draws, selection: &Selection, rows: &[usize]) -> Result<Vec<Series>> {
    let values = draws.values_at(rows.iter().copied(), selection)?;
    let series = |(column, element): (usize, Element<'_>)| Series {
        variable: element.variable.name.clone(),
        siblings: element.variable.elements.len(),
        origin: element.variable.origin,
        ..Series::new(&fit.labels().labelled(&element.name()), values.column(column).iter().copied().collect())
    };
    Ok(selection.elements(draws.variables()).enumerate().map(series).collect())
}

/// Sentences on what the figures cannot show.
fn undrawable(series: &[Series]) -> impl Iterator<Item = String> {
    let is_finite = |series: &Series| series.sample.finite().len() == series.draws.len();
    let note = |(is_so, finding): (&dyn Fn(&Series) -> bool, &str)| {
        let names: Vec<String> = series.iter().filter(|it| is_so(it)).map(|series| legible(&series.name)).collect();
        let (first, more) = names.split_at(names.len().min(4));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        (!names.is_empty()).then(|| format!("{finding}: {}{more}.", first.join(", ")))
    };
    let constant =
        note((&|it| is_finite(it) && !it.sample.varies(), "Not drawn, since they are the same in every draw"));
    constant.into_iter().chain(note((&|it| !is_finite(it), "Drawn without their infinite or NaN draws")))
}
