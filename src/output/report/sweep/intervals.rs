//! Each quantity's interval against one varied value, or setting by setting.

use super::{Quantity, centre, centre_name, section, values};
use crate::output::digits::plain;
use crate::output::report::forest::ROW_HEIGHT;
use crate::output::report::plot::{Axis, BLUE, Chart, Figure, Key, Pen, RED, SERIES, Shape, Span, Symbol};
use crate::output::report::sample::thinned;
use crate::sweep::{Setting, Sweep};

/// The most settings along a line, and the most that get a dot each.
const SETTINGS: usize = 150;
const DOTTED: usize = 30;
const ROWS: usize = 20;
pub const UNTRUSTED: Pen = Pen::new(RED).width(7.0);

/// What one setting says of one quantity.
#[derive(Clone, Copy)]
struct Estimate {
    /// Along the other axis.
    place: f64,
    centre: f64,
    interval: Span,
    trusted: bool,
}

impl Estimate {
    fn of(setting: &Setting, quantity: &Quantity, place: f64) -> Self {
        let summary = setting.summary(&quantity.name);
        let quantiles = summary.map_or(&[][..], |summary| &summary.quantiles);
        let ends = [quantiles.first(), quantiles.last()].map(|end| end.map_or(f64::NAN, |quantile| quantile.value));
        let interval = Span::new(ends[0], ends[1]);
        Self { place, centre: summary.map_or(f64::NAN, centre), interval, trusted: setting.converged() }
    }
}

pub fn against(sweep: &Sweep, name: usize, quantities: &[Quantity]) -> Figure {
    let (mut settings, mut held) = section(sweep, &[name]);
    // Settings that are no grid have no line that only this name moves along.
    let is_line = values(settings.iter().copied(), name).len() > 1;
    if !is_line {
        (settings, held) =
            (sweep.settings.iter().collect(), " The other values differ from one setting to the next too.".to_owned());
    }
    settings.sort_by(|a, b| a.family.cmp(&b.family).then(a.values[name].total_cmp(&b.values[name])));
    let families = settings.chunk_by(|a, b| a.family == b.family).take(SERIES.len());
    let families: Vec<Vec<&Setting>> = families.map(|family| thinned(family, SETTINGS)).collect();
    let grid = values(settings.iter().copied(), name);
    let x = Axis::new(Span::of(grid.iter().copied()), is_geometric(&grid)).titled(&sweep.names[name]);
    let x = x.whole(grid.iter().all(|value| value.fract() == 0.0));

    let chart = |quantity: &Quantity| {
        let line =
            |family: &Vec<&Setting>| family.iter().map(|it| Estimate::of(it, quantity, it.values[name])).collect();
        let lines: Vec<Vec<Estimate>> = families.iter().map(line).collect();
        let mut chart = Chart::new(&quantity.label, x.clone(), value_axis(&lines.concat()));
        for (line, colour) in lines.iter().zip(SERIES) {
            if is_line {
                join(&mut chart, line, Pen::new(colour))
            } else {
                whiskers(&mut chart, line, Pen::new(colour), false)
            }
        }
        chart
    };
    let priors = families.iter().zip(SERIES).filter(|_| families.len() > 1);
    let priors = priors.map(|(family, colour)| {
        Pen::new(colour).width(3.0).key(Symbol::Line, sweep.families[family[0].family].join(", "))
    });
    let name = &sweep.names[name];
    let caption =
        format!("Where a quantity stays level within its interval, the conclusion does not depend on {name}.{held}");
    let figure = Figure::new(
        &format!("sweep-{name}"),
        &format!("Intervals against {name}"),
        quantities.iter().map(chart).collect(),
        &caption,
    );
    figure.legend(priors.chain(legend(sweep, &settings, if is_line { Symbol::Area } else { Symbol::Line })))
}

/// For a sweep that varies no number, such as one that compares priors.
pub fn by_setting(sweep: &Sweep, quantities: &[Quantity]) -> Figure {
    let settings: Vec<&Setting> = sweep.settings.iter().take(ROWS).collect();
    let chart = |quantity: &Quantity| {
        let estimates: Vec<Estimate> =
            (0..).zip(&settings).map(|(row, it)| Estimate::of(it, quantity, -f64::from(row))).collect();
        let rows = Axis::rows(settings.iter().map(|setting| sweep.describe(setting)));
        let mut chart =
            Chart::new(&quantity.label, value_axis(&estimates), rows).height(ROW_HEIGHT * settings.len() as f64);
        whiskers(&mut chart, &estimates, Pen::new(BLUE), true);
        chart
    };
    let caption =
        "Each row is one setting. Where a quantity's intervals nearly coincide, the choice does not matter to it.";
    let figure = Figure::new("sweep", "Intervals by setting", quantities.iter().map(chart).collect(), caption);
    figure.wide(true).legend(legend(sweep, &settings, Symbol::Line))
}

/// Whether ascending values are more evenly spaced in their logarithms than in themselves.
fn is_geometric(grid: &[f64]) -> bool {
    let widest = |change: fn(f64) -> f64| {
        let gaps = grid.windows(2).map(|pair| change(pair[1]) - change(pair[0]));
        gaps.fold(0.0, f64::max) / (change(grid[grid.len() - 1]) - change(grid[0]))
    };
    grid[0] > 0.0 && widest(f64::ln) < widest(|value| value)
}

/// A failed setting may be anywhere, so the axis goes only so far from the others to show it.
fn value_axis(estimates: &[Estimate]) -> Axis {
    let extent = |trusted| {
        let some = estimates.iter().filter(|estimate| estimate.trusted == trusted);
        Span::of(some.flat_map(|estimate| [estimate.interval.low, estimate.centre, estimate.interval.high]))
    };
    let (trusted, failed) = (extent(true), extent(false));
    let span = if trusted.width() > 0.0 {
        Span::covering([trusted, failed]).within(trusted.widened(1.0))
    } else {
        Span::covering([trusted, failed])
    };
    Axis::new(
        span,
        span.high > 100.0 * span.low && Span::of(estimates.iter().map(|it| it.centre)).map(f64::log10).width() > 1.5,
    )
}

fn join(chart: &mut Chart, line: &[Estimate], pen: Pen) {
    chart.draw(Shape::Band(line.iter().map(|it| (it.place, it.interval)).collect()), pen.opacity(0.18));
    chart.line(line.iter().map(|it| [it.place, it.centre]), pen.width(1.7));
    if line.len() <= DOTTED {
        chart.draw(Shape::Dots(line.iter().map(|it| [it.place, it.centre]).collect()), pen.width(4.5));
    }
    mark_untrusted(chart, line, false);
}

fn whiskers(chart: &mut Chart, estimates: &[Estimate], pen: Pen, sideways: bool) {
    let point = |place, value| if sideways { [value, place] } else { [place, value] };
    let lines = estimates.iter().map(|it| vec![point(it.place, it.interval.low), point(it.place, it.interval.high)]);
    chart.draw(Shape::Lines(lines.collect()), pen.opacity(0.6));
    chart.draw(Shape::Dots(estimates.iter().map(|it| point(it.place, it.centre)).collect()), pen.width(6.0));
    mark_untrusted(chart, estimates, sideways);
}

/// One that is beyond the axis, or has no value, is marked at its edge.
fn mark_untrusted(chart: &mut Chart, estimates: &[Estimate], sideways: bool) {
    let point = |it: &Estimate| chart.inside(if sideways { [it.centre, it.place] } else { [it.place, it.centre] });
    let dots = estimates.iter().filter(|it| !it.trusted).map(point).collect();
    chart.draw(Shape::Dots(dots), UNTRUSTED);
}

fn legend(sweep: &Sweep, settings: &[&Setting], interval: Symbol) -> Vec<Key> {
    let mut keys = vec![Pen::new(BLUE).key(Symbol::Dot, centre_name(sweep))];
    if let [low, .., high] = sweep.probabilities[..] {
        let pen = Pen::new(BLUE).opacity(if interval == Symbol::Area { 0.18 } else { 0.6 });
        keys.push(pen.key(interval, format!("{}% to {}%", plain(100.0 * low), plain(100.0 * high))));
    }
    keys.extend(untrusted_key(settings));
    keys
}

pub fn untrusted_key(settings: &[&Setting]) -> Option<Key> {
    settings.iter().any(|setting| !setting.converged()).then(|| UNTRUSTED.key(Symbol::Dot, "not to be trusted"))
}
