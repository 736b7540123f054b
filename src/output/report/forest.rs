//! A forest plot: each element's median and intervals, on a row of its own.

use super::plot::{Axis, BLUE, Chart, Figure, GREY, INK, Pen, Shape, Span, Symbol, WHITE};
use super::sample::sharing_an_axis;
use super::series::{Series, Shown};

const ROWS: usize = 80;
const CHARTS: usize = 10;
/// In pixels.
pub const ROW_HEIGHT: f64 = 19.0;
const INTERVALS: [(f64, Pen); 2] = [(0.9, Pen::new(BLUE).width(1.5)), (0.5, Pen::new(BLUE).width(4.5))];

pub fn forest(shown: &Shown) -> Figure {
    let mut rows = shown.by_variable().concat();
    rows.truncate(ROWS);
    let variables: Vec<&[&Series]> = rows.chunk_by(|a, b| a.variable == b.variable).collect();
    // A variable's elements stay together, however they differ.
    let runs = sharing_an_axis(&variables, |elements| extent(elements));
    let charts = runs.iter().take(CHARTS).map(|run| chart(&run.concat(), &rows)).collect();
    let keys = INTERVALS.map(|(share, pen)| pen.key(Symbol::Line, format!("{:.0}%", 100.0 * share)));
    let caption = "Each row has a median, and the central intervals that hold 50% and 90% of the draws. Variables of very \
                   different sizes get axes of their own, and a dashed line marks zero.";
    let figure = Figure::new("forest", "Intervals", charts, caption).wide(true);
    figure.legend([Pen::new(INK).key(Symbol::Dot, "median")].into_iter().chain(keys))
}

fn extent(rows: &[&Series]) -> Span {
    Span::covering(rows.iter().map(|series| series.sample.interval(INTERVALS[0].0)))
}

fn chart(rows: &[&Series], all: &[&Series]) -> Chart {
    let y = Axis::rows(rows.iter().map(|series| series.name.clone()));
    let y = y.aligned_with(all.iter().map(|series| series.name.as_str()));
    let mut chart = Chart::new("", Axis::new(extent(rows), false), y).height(ROW_HEIGHT * rows.len() as f64);
    chart.upright(0.0, Pen::new(GREY).width(0.8).dashed());
    let rows = || rows.iter().enumerate().map(|(row, series)| (-(row as f64), &series.sample));
    for (share, pen) in INTERVALS {
        let lines =
            rows().map(|(y, sample)| (y, sample.interval(share))).map(|(y, it)| vec![[it.low, y], [it.high, y]]);
        chart.draw(Shape::Lines(lines.collect()), pen);
    }
    for pen in [Pen::new(WHITE).width(9.0), Pen::new(INK).width(6.0)] {
        chart.draw(Shape::Dots(rows().map(|(y, sample)| [sample.median(), y]).collect()), pen);
    }
    chart
}
