//! Traces that stay readable with thousands of chains: a few chains, over bands of all of them.

use super::plot::{Axis, BLUE, Chart, Figure, PALE, Pen, SERIES, Shape, Span, Symbol};
use super::sample::{Sample, thinned};
use super::series::{Series, Shown, WATCHED, cut_short};
use crate::output::digits::{counted, grouped};

const CHAINS: usize = 3;
/// The most iterations that are drawn, of warm-up and of sampling each.
const ITERATIONS: usize = 120;
/// With few chains, a band pools neighbouring iterations to have this many values.
const POOLED: usize = 48;
/// The width that warm-up takes, as a share of sampling's.
const WARMUP_WIDTH: f64 = 0.4;
const BANDS: [(f64, Pen); 2] = [(0.9, Pen::new(BLUE).opacity(0.15)), (0.5, Pen::new(BLUE).opacity(0.2))];

/// The chains' values at one iteration, and where that is along the axis.
type Slice<'a> = (f64, &'a [f64]);

pub fn traces(shown: &Shown) -> Figure {
    let charts = shown.watched().map(|series| chart(shown, series)).collect::<Vec<_>>();
    let chains = shown.layout.chains.max(shown.warmup.chains * usize::from(shown.layout.iterations == 0));
    let followed =
        (0..CHAINS.min(chains)).map(|line| pen(line).key(Symbol::Line, format!("chain {}", 1 + chain(line, chains))));
    let bands = [BANDS[0].1.opacity(0.32).key(Symbol::Area, "middle 50%"), BANDS[0].1.key(Symbol::Area, "middle 90%")];
    let mut caption = format!(
        "The bands are of {}, and the lines follow up to three of them. After the shaded warm-up, which has its own scale of \
         iterations, the bands should be level and each line should wander across all of them.",
        counted(chains, "chain", "chains")
    );
    if shown.warmup.chains < chains {
        caption += &format!(" Warm-up's bands are of {} of the chains.", shown.warmup.chains);
    }
    caption += cut_short(shown.watched().count() == WATCHED);
    Figure::new("traces", "Traces", charts, &caption).legend(followed.chain(bands))
}

fn pen(line: usize) -> Pen {
    Pen::new([SERIES[8], SERIES[1], SERIES[2]][line]).width(0.9).opacity(0.9)
}

/// The lines follow chains that are far apart, and so from different superchains.
fn chain(line: usize, chains: usize) -> usize {
    if chains < 16 { line } else { line * chains / 4 }
}

fn chart(shown: &Shown, series: &Series) -> Chart {
    let length = (shown.layout.iterations.saturating_sub(1) * shown.stride) as f64;
    let start = if shown.warmup.length == 0 { 0.0 } else { -(WARMUP_WIDTH * length).max(1.0) };
    let recorded = shown.warmup.iterations.last().map_or(1, |&last| last.max(1));
    let early = |iteration: usize| start * (1.0 - iteration as f64 / recorded as f64);
    let warmup: Vec<Slice<'_>> = shown
        .warmup
        .iterations
        .iter()
        .map(|&at| early(at))
        .zip(series.warmup.chunks(shown.warmup.chains.max(1)))
        .collect();
    let sampling: Vec<Slice<'_>> =
        (0..).map(|at| (at * shown.stride) as f64).zip(series.draws.chunks(shown.layout.chains)).collect();

    let x = Axis::tight(Span::new(start, length), false).counting();
    let x = if sampling.is_empty() { x.named([]) } else { x };
    let mut chart = Chart::new(&series.name, x, vertical(series, &warmup));
    let all = chart.vertical();
    chart.draw(Shape::Boxes(vec![[Span::new(start, 0.0), all]]), Pen::new(PALE).opacity(0.55));
    for slices in [&warmup, &sampling] {
        draw(&mut chart, slices);
    }
    if start < 0.0 {
        let length = grouped(shown.warmup.length);
        chart.remark(if warmup.is_empty() { "not recorded".to_owned() } else { format!("warm-up: {length}") });
    }
    chart
}

/// It shows where the chains came from, as far as that leaves room to see where they ended.
fn vertical(series: &Series, warmup: &[Slice<'_>]) -> Axis {
    let values = |slices: &[Slice<'_>]| Sample::new(slices.iter().flat_map(|slice| slice.1).copied());
    let late = values(&warmup[warmup.len() / 2..]);
    let settled = if series.draws.is_empty() { &late } else { &series.sample };
    if settled.is_lopsided() {
        return Axis::new(settled.interval(0.999), true);
    }
    let window = settled.window();
    Axis::new(Span::covering([window, values(warmup).interval(0.9)]).within(window.widened(0.25)), false)
}

fn draw(chart: &mut Chart, slices: &[Slice<'_>]) {
    let (Some(first), Some(last)) = (slices.first(), slices.last()) else { return };
    let chains = first.1.len();
    let pool = |slices: &[Slice<'_>]| {
        let middle = (slices[0].0 + slices[slices.len() - 1].0) / 2.0;
        (middle, Sample::new(slices.iter().flat_map(|slice| slice.1).copied()))
    };
    let size = POOLED.div_ceil(chains).max(slices.len().div_ceil(ITERATIONS / 2));
    let pools: Vec<(f64, Sample)> = slices.chunks(size).map(pool).collect();
    for (share, pen) in BANDS {
        let mut band: Vec<(f64, Span)> = pools.iter().map(|(x, sample)| (*x, sample.interval(share))).collect();
        band.insert(0, (first.0, band[0].1));
        band.push((last.0, band[band.len() - 1].1));
        chart.draw(Shape::Band(band), pen);
    }
    for line in 0..CHAINS.min(chains) {
        let points = thinned(slices, ITERATIONS).into_iter().map(|(x, values)| [x, values[chain(line, chains)]]);
        chart.line(points, pen(line));
    }
}
