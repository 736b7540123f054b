//! Predictive checks: the observed data among data sets that the model makes up.

use super::densities::{Scale, bars, peak, under};
use super::plot::{Axis, BLUE, Chart, Figure, INK, Pen, Point, Shape, Span, Symbol};
use super::replicates::Check;
use super::sample::{Sample, thinned};
use crate::output::digits::grouped;

/// The replicates whose densities are drawn.
const CURVES: usize = 30;
const OBSERVED: Pen = Pen::new(INK).width(2.0);
const REPLICATED: Pen = Pen::new(BLUE).width(0.8).opacity(0.35);

type Statistic = (&'static str, fn(&Sample) -> f64);

const MEAN: Statistic = ("Mean", |sample| sample.moments()[0]);
const SD: Statistic = ("Standard deviation", |sample| sample.moments()[1]);
const LEAST: Statistic = ("Least value", |sample| sample.quantile(0.0));
const GREATEST: Statistic = ("Greatest value", |sample| sample.quantile(1.0));
const MEDIAN: Statistic = ("Median", Sample::median);
const ZEROS: Statistic = ("Share of zeros", |sample| sample.ranks(0.0).len() as f64 / sample.finite().len() as f64);

pub fn predictive(check: &Check, is_prior: bool) -> Figure {
    let values = check.observed.finite().len();
    let is_count = check.observed.is_whole() && check.replicates.iter().all(Sample::is_whole);
    let statistics: &[Statistic] = match values {
        0 | 1 => &[("Value", MEDIAN.1)],
        _ if is_count && check.observed.interval(1.0) == Span::new(0.0, 1.0) => &[MEAN],
        _ if is_prior => &[MEAN, SD],
        _ if check.observed.ranks(0.0).len() > 1 => &[MEAN, SD, ZEROS, GREATEST],
        _ if is_count => &[MEAN, SD, LEAST, GREATEST],
        _ => &[MEAN, SD, LEAST, MEDIAN, GREATEST],
    };
    let whole = (values > 1).then(|| distribution(check, is_prior));
    let charts = whole.into_iter().chain(statistics.iter().map(|&it| statistic(check, it))).collect();

    let (source, reading) = match is_prior {
        true => (
            "Prior",
            "They should cover the observed data, and be no wilder than you could have believed before you saw it.",
        ),
        false => (
            "Posterior",
            "The observed data should look like one of them: a black line far out in a tail is something that the model cannot reproduce.",
        ),
    };
    let mut caption = format!(
        "Blue is {} data sets, each simulated from one draw of the {}. {reading}",
        grouped(check.replicates.len()),
        source.to_lowercase()
    );
    if is_count {
        caption += " Where values are counted one by one, a whisker holds the middle 90% of the simulations.";
    }
    if let Some(rows) = check.out_of {
        caption +=
            &format!(" The check uses {} of the {} values, spread over all of them.", grouped(values), grouped(rows));
    }
    let (name, title) =
        (format!("{source}-predictive-{}", check.name), format!("{source} predictive check of {}", check.name));
    let legend =
        [OBSERVED.key(Symbol::Line, "observed"), REPLICATED.width(2.0).opacity(0.6).key(Symbol::Line, "simulated")];
    Figure::new(&name, &title, charts, &caption).legend(legend)
}

fn distribution(check: &Check, is_prior: bool) -> Chart {
    let drawn: Vec<&Sample> = thinned(&check.replicates.iter().collect::<Vec<_>>(), CURVES);
    let pooled = Sample::new(drawn.iter().chain([&&check.observed]).flat_map(|sample| sample.finite()).copied());
    let scale = Scale::of(&[&check.observed, &pooled]).bounded_as(&pooled);
    // A prior's data sets differ too much in scale to share a bandwidth.
    let scale = if is_prior { scale } else { scale.smoothed_as(&drawn) };
    let observed = scale.curve(&check.observed);
    let title = format!("Values of {}", check.name);
    if scale.is_discrete() {
        return counts(title, scale, &observed, check);
    }
    let curves: Vec<Vec<Point>> = drawn.iter().map(|sample| scale.curve(sample)).collect();
    // A few narrow replicates, or narrow data under a wide prior, must not flatten the rest.
    let usual = Sample::new(curves.iter().map(|curve| peak([curve]))).quantile(0.85);
    let top = Span::of([usual, peak([&observed]).min(4.0 * usual)]).high;
    let mut chart = Chart::new(title, scale.axis(), Axis::unmarked(top));
    for curve in &curves {
        chart.line(thinned(curve, 65), REPLICATED);
    }
    if observed.is_empty() {
        chart.upright(check.observed.median(), OBSERVED);
    }
    chart.draw(under(&observed), OBSERVED.opacity(0.06));
    chart.line(observed, OBSERVED);
    chart
}

/// The observed share of each value as a bar, with the median and the middle 90% of the replicates' shares.
fn counts(title: String, scale: Scale, observed: &[Point], check: &Check) -> Chart {
    let curves: Vec<Vec<Point>> = check.replicates.iter().map(|sample| scale.curve(sample)).collect();
    let shares = |at: usize| (observed[at][0], Sample::new(curves.iter().map(|curve| curve[at][1])));
    let shares: Vec<(f64, Sample)> = (0..observed.len()).map(shares).collect();
    let lines = shares.iter().map(|(x, shares)| vec![[*x, shares.quantile(0.05)], [*x, shares.quantile(0.95)]]);
    let lines: Vec<Vec<Point>> = lines.collect();
    let top = peak(lines.iter().chain([&observed.to_vec()]));
    let mut chart = Chart::new(title, scale.axis(), Axis::tight(Span::new(0.0, 1.06 * top), false).titled("share"));
    chart.draw(bars(observed, (0, 1)), OBSERVED.opacity(0.13));
    chart.draw(Shape::Lines(observed.iter().map(|&[x, y]| vec![[x - 0.36, y], [x + 0.36, y]]).collect()), OBSERVED);
    chart.draw(Shape::Lines(lines), Pen::new(BLUE));
    chart
        .draw(Shape::Dots(shares.iter().map(|(x, shares)| [*x, shares.median()]).collect()), Pen::new(BLUE).width(5.0));
    chart
}

fn statistic(check: &Check, (title, measure): Statistic) -> Chart {
    let observed = measure(&check.observed);
    let replicated = Sample::new(check.replicates.iter().map(measure));
    let scale = Scale::of(&[&replicated, &Sample::new([observed])]).roomy();
    let curve = scale.curve(&replicated);
    let mut chart = Chart::new(title, scale.axis(), Axis::unmarked(peak([&curve])));
    if scale.is_discrete() {
        chart.draw(bars(&curve, (0, 1)), Pen::new(BLUE).opacity(0.45));
    } else if curve.is_empty() {
        chart.upright(replicated.median(), Pen::new(BLUE).width(6.0).opacity(0.45));
    } else {
        chart.draw(under(&curve), Pen::new(BLUE).opacity(0.25));
        chart.line(curve, Pen::new(BLUE).width(1.2));
    }
    chart.upright(observed, OBSERVED);
    chart
}
