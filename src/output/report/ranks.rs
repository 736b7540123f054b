//! Rank plots (Vehtari and others, 2021): where each group of chains falls among all the draws.

use super::plot::{Axis, BLUE, Chart, Figure, Pen, Shape, Span, Symbol};
use super::sample::jitter;
use super::series::{Series, Shown};
use crate::diagnostics::Layout;

const ROWS: usize = 16;
const BINS: usize = 10;
const EXCESS: Pen = Pen::new(BLUE).opacity(0.85);

pub fn ranks(shown: &Shown) -> Figure {
    let layout = shown.layout;
    let groups =
        Layout { superchains: if layout.is_nested() { layout.superchains } else { layout.chains }.min(ROWS), ..layout };
    let (row, is) = match groups.superchains {
        rows if rows == layout.chains => ("chain", "one chain"),
        rows if rows == layout.superchains => ("superchain", "the chains that began at one point"),
        _ => ("group of chains", "some of the chains"),
    };
    let ranked = shown.watched().filter(|series| series.sample.varies() && groups.superchains > 1);
    let charts = ranked.map(|series| chart(series, groups, row)).collect();
    let caption = format!(
        "All draws are ranked together, and each row is the histogram of the ranks of {is}. If the chains agree, every \
         row is flat, apart from noise. A row that slopes or bulges has stayed in a region of its own."
    );
    Figure::new("ranks", "Ranks", charts, &caption).legend([EXCESS.key(Symbol::Area, "more than an even share")])
}

/// The share of each group's draws in each bin.
fn histograms(series: &Series, groups: Layout) -> Vec<[f64; BINS]> {
    let mut counts = vec![[0.0; BINS]; groups.superchains];
    for (index, &draw) in series.draws.iter().enumerate().filter(|(_, draw)| draw.is_finite()) {
        // Ties are dealt over their ranks, or a whole number's plot would be spiky however well the chains agreed.
        let tied = series.sample.ranks(draw);
        let rank = tied.start + (jitter(index) * tied.len() as f64) as usize;
        counts[groups.superchain_of(index % groups.chains)][rank * BINS / series.sample.finite().len()] += 1.0;
    }
    counts.iter().map(|row| row.map(|count| count / row.iter().sum::<f64>().max(1.0))).collect()
}

fn chart(series: &Series, groups: Layout, row: &str) -> Chart {
    let histograms = histograms(series, groups);
    let even = 1.0 / BINS as f64;
    let tallest = histograms.as_flattened().iter().copied().fold(1.6 * even, f64::max);
    let height = |row: usize, share: f64| -0.5 - row as f64 + 0.95 * share / tallest;
    let bars = |part: fn(f64, f64) -> Span| {
        let cells =
            histograms.iter().enumerate().flat_map(|(row, shares)| (0..BINS).map(move |bin| (row, bin, shares[bin])));
        let bar = |(row, bin, share): (usize, usize, f64)| {
            [Span::around((bin as f64 + 0.5) * even, 0.5 * even), part(share, even).map(|end| height(row, end))]
        };
        Shape::Boxes(cells.map(bar).collect())
    };
    let x = Axis::tight(Span::new(0.0, 1.0), false).named([(0.0, "lowest".to_owned()), (1.0, "highest".to_owned())]);
    let y = Axis::rows((1..=histograms.len()).map(|number| number.to_string())).titled(row).unruled();
    let mut chart = Chart::new(&series.name, x, y).height(176.0);
    chart.draw(bars(|share, even| Span::new(0.0, share.min(even))), Pen::new(BLUE).opacity(0.25));
    chart.draw(bars(|share, even| Span::new(even, share.max(even))), EXCESS);
    chart
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_are_flat_and_a_chain_apart_is_not() {
        let layout = Layout { chains: 4, iterations: 1000, superchains: 4 };
        let of = |draw: fn(usize) -> f64| histograms(&Series::new("x", (0..4000).map(draw).collect()), layout);
        let tied = of(|index| (index / 4 % 2) as f64);
        assert!(tied.as_flattened().iter().all(|share| (share - 0.1).abs() < 0.01), "{tied:?}");
        let apart = of(|index| jitter(index) + if index % 4 == 2 { 5.0 } else { 0.0 });
        assert_eq!(apart[2], [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.2, 0.4, 0.4]);
    }
}
