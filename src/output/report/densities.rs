//! Each variable's distribution, with a vector's elements overlaid and the prior behind them.

use super::plot::{Axis, Chart, Figure, GREY, Pen, Point, SERIES, Shape, Span, Symbol};
use super::sample::{Sample, sharing_an_axis};
use super::series::{Series, Shown, cut_short};
use crate::output::digits::grouped;

const CHARTS: usize = 24;
/// Whole numbers are shown one by one if they span no more than this.
const FEW_VALUES: f64 = 40.0;
const PRIOR: Pen = Pen::new(GREY).width(1.2).dashed();

/// How numbers are laid along an axis.
#[derive(Clone, Copy)]
pub struct Scale {
    /// In logarithms, if the axis is logarithmic.
    window: Span,
    form: Form,
    /// Those of every density, likewise. By default each has its own.
    bounds: Option<Span>,
    bandwidth: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Logarithmic,
    Discrete,
}

impl Scale {
    /// One that shows all of these.
    pub fn of(samples: &[&Sample]) -> Self {
        let window = |window: fn(&Sample) -> Span| Span::covering(samples.iter().map(|sample| window(sample)));
        let plain = window(Sample::window);
        if (0.0..=FEW_VALUES).contains(&plain.width()) && samples.iter().all(|sample| sample.is_whole()) {
            Self {
                window: Span::new(plain.low.floor(), plain.high.ceil()),
                form: Form::Discrete,
                bounds: None,
                bandwidth: None,
            }
        } else if samples.iter().all(|sample| sample.quantile(0.0) > 0.0)
            && samples.iter().any(|sample| sample.is_lopsided())
        {
            Self {
                window: window(|sample| sample.logarithms().window()),
                form: Form::Logarithmic,
                bounds: None,
                bandwidth: None,
            }
        } else {
            Self { window: plain, form: Form::Plain, bounds: None, bandwidth: None }
        }
    }

    /// With room for the ends of the density of a few numbers.
    pub fn roomy(self) -> Self {
        if self.is_discrete() { self } else { Self { window: self.window.widened(0.15), ..self } }
    }

    /// For densities that are to be compared, and so must be estimated alike.
    pub fn bounded_as(self, all: &Sample) -> Self {
        let bounds = if self.form == Form::Logarithmic { all.logarithms().bounds() } else { all.bounds() };
        Self { bounds: Some(bounds), ..self }
    }

    /// Gives every density the median of these samples' bandwidths. One that was smoother would look like a misfit.
    pub fn smoothed_as(self, samples: &[&Sample]) -> Self {
        let is_logarithmic = self.form == Form::Logarithmic;
        let bandwidths =
            samples.iter().map(|it| if is_logarithmic { it.logarithms().bandwidth() } else { it.bandwidth() });
        Self { bandwidth: Some(Sample::new(bandwidths).median()), ..self }
    }

    pub fn is_discrete(self) -> bool {
        self.form == Form::Discrete
    }

    pub fn axis(self) -> Axis {
        match self.form {
            Form::Plain => Axis::new(self.window, false),
            Form::Logarithmic => Axis::new(self.window.map(|end| 10f64.powf(end)), true),
            Form::Discrete => Axis::tight(Span::new(self.window.low - 0.6, self.window.high + 0.6), false).whole(true),
        }
    }

    /// The density along this scale, or the share of the numbers at each whole value.
    pub fn curve(self, sample: &Sample) -> Vec<Point> {
        let density = |sample: &Sample| {
            sample.density(self.window.widened(0.04), self.bounds.unwrap_or_else(|| sample.bounds()), self.bandwidth)
        };
        match self.form {
            Form::Plain => density(sample),
            Form::Logarithmic => density(&sample.logarithms()).iter().map(|&[x, y]| [10f64.powf(x), y]).collect(),
            Form::Discrete => {
                let values = (0..=self.window.width() as usize).map(|step| self.window.low + step as f64);
                values.map(|value| [value, sample.share(Span::around(value, 0.5))]).collect()
            }
        }
    }
}

pub fn peak<'a>(curves: impl IntoIterator<Item = &'a Vec<Point>>) -> f64 {
    Span::of(curves.into_iter().flatten().map(|point| point[1])).high
}

/// The area under a curve.
pub fn under(curve: &[Point]) -> Shape {
    Shape::Band(curve.iter().map(|&[x, y]| (x, Span::new(0.0, y))).collect())
}

/// Bars for some whole numbers' shares. `place` says which of how many bars beside each other these are.
pub fn bars(curve: &[Point], (place, count): (usize, usize)) -> Shape {
    let slot = |x: f64| Span::new(place as f64, place as f64 + 1.0).map(|end| x - 0.4 + 0.8 * end / count as f64);
    Shape::Boxes(curve.iter().map(|&[x, y]| [slot(x), Span::new(0.0, y)]).collect())
}

pub fn densities(shown: &Shown, is_prior: bool) -> Figure {
    let variables = shown.by_variable();
    let overlaid = variables.iter().flat_map(|elements| elements.chunks(SERIES.len()));
    let runs = overlaid.flat_map(|elements| sharing_an_axis(elements, |series| series.sample.window()));
    let runs: Vec<&[&Series]> = runs.take(CHARTS).collect();
    let charts = runs.iter().copied().map(chart).collect();
    let has_prior = shown.series.iter().any(|series| series.prior.is_some());
    let mut caption = "The higher a curve, the more probable the values under it. A vector's elements share a chart \
                       where their scales allow. On a logarithmic axis the density is the logarithm's."
        .to_owned();
    if has_prior {
        caption += " The prior is on the same scale: where it lies low and flat the data decided, and where the \
                    posterior follows it the data said little.";
    }
    caption += cut_short(runs.concat().len() < variables.concat().len());
    let title = if is_prior { "Prior densities" } else { "Posterior densities" };
    Figure::new("densities", title, charts, &caption).legend(has_prior.then(|| PRIOR.key(Symbol::Line, "prior")))
}

fn chart(elements: &[&Series]) -> Chart {
    let scale = Scale::of(&elements.iter().map(|series| &series.sample).collect::<Vec<_>>());
    let curves: Vec<Vec<Point>> = elements.iter().map(|series| scale.curve(&series.sample)).collect();
    let priors: Vec<Vec<Point>> =
        elements.iter().filter_map(|series| Some(scale.curve(series.prior.as_ref()?))).collect();
    let title = match elements {
        [only] => only.name.clone(),
        [first, ..] if elements.len() < first.siblings => {
            format!("{} ({} of {})", first.variable, elements.len(), grouped(first.siblings))
        }
        _ => elements[0].variable.clone(),
    };
    let top = peak(&curves).max(peak(&priors).min(2.0 * peak(&curves)));
    let mut chart = Chart::new(title, scale.axis(), Axis::unmarked(top)).height(155.0);
    for prior in &priors {
        chart.draw(under(prior), Pen::new(GREY).opacity(0.16 / priors.len() as f64));
        chart.line(prior.iter().copied(), PRIOR);
    }
    for (place, (series, curve)) in elements.iter().zip(curves).enumerate() {
        let pen = Pen::new(SERIES[place]).width(1.7);
        if scale.is_discrete() {
            chart.draw(bars(&curve, (place, elements.len())), pen.opacity(0.8));
        } else {
            chart.draw(under(&curve), pen.opacity((0.28 / elements.len() as f64).min(0.14)));
            chart.line(curve, pen);
        }
        if elements.len() > 1 {
            chart.key(pen.key(Symbol::Line, series.indexes()));
        }
    }
    chart
}
