//! A forest plot: each element's median and intervals, on a row of its own.

use super::plot::{Axis, BLUE, Chart, Figure, GREY, INK, Pen, Shape, Span, Symbol, WHITE, legible};
use super::sample::sharing_an_axis;
use super::series::{Series, Shown, cut_short};

const CHARTS: usize = 16;
/// In pixels.
pub const ROW_HEIGHT: f64 = 19.0;
const INTERVALS: [(f64, Pen); 2] = [(0.9, Pen::new(BLUE).width(1.5)), (0.5, Pen::new(BLUE).width(4.5))];

pub fn forest(shown: &Shown) -> Figure {
    let variables = shown.by_variable();
    // A vector has an axis to itself, and neighbouring scalars share one where they can.
    let alike = variables.chunk_by(|a, b| a.len() == 1 && b.len() == 1);
    let runs = alike.flat_map(|alike| sharing_an_axis(alike, |elements| extent(elements)));
    let runs: Vec<Vec<&Series>> = runs.take(CHARTS).map(<[_]>::concat).collect();
    let rows = runs.concat();
    let charts = runs.iter().map(|run| chart(run, &rows)).collect();
    let keys = INTERVALS.map(|(share, pen)| pen.key(Symbol::Line, format!("{:.0}%", 100.0 * share)));
    let mut caption = "Each row has a median, and the central intervals that hold 50% and 90% of the draws. Variables \
                       of different kinds or sizes have axes of their own, and a dashed line marks zero."
        .to_owned();
    caption += cut_short(rows.len() < variables.concat().len());
    if let Some(long) = rows.iter().find(|series| series.siblings > rows.len()) {
        caption += &format!(" --bands {} draws that variable from end to end.", legible(&long.variable));
    }
    let figure = Figure::new("forest", "Intervals", charts, &caption).wide(true);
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
