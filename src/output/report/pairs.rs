//! Scatter plots of the most correlated parameters, and of those that divergences cling to.

use super::plot::{Axis, BLUE, Chart, Figure, Pen, RED, Shape, Symbol};
use super::sample::{Sample, scattered, thinned};
use super::series::{Series, Shown};
use crate::ir::Origin;
use crate::output::digits::counted;

pub const PAIRS: usize = 6;
/// The pairs that are added where there are divergences.
const SUSPECTS: usize = 3;
const DOTS: usize = 1000;
const DIVERGENT_DOTS: usize = 300;
const DOT: Pen = Pen::new(BLUE).width(3.2).opacity(0.3);
const DIVERGENT: Pen = Pen::new(RED).width(4.5).opacity(0.8);

/// A name, the values in their own order, and the same in a sample.
pub type Side<'a> = (&'a str, &'a [f64], &'a Sample);

pub fn pairs(shown: &Shown) -> Figure {
    let suspects = suspects(shown);
    let correlated = shown.correlated.iter().map(|&([a, b], r)| ([&shown.series[a], &shown.series[b]], Some(r)));
    let mut pairs: Vec<([&Series; 2], Option<f64>)> = correlated.collect();
    if let Some((&worst, others)) = suspects.split_first() {
        let is_new = |other: &&Series| {
            !pairs
                .iter()
                .any(|(pair, _)| [worst, other].iter().all(|it| pair.iter().any(|has| std::ptr::eq(*has, *it))))
        };
        let added: Vec<_> =
            others.iter().copied().filter(is_new).take(SUSPECTS).map(|other| ([other, worst], None)).collect();
        pairs.splice(..0, added);
    }
    let charts = pairs.iter().map(|&(pair, r)| chart(shown, pair, r)).collect();
    let mut caption = "Each dot is a draw, and the most correlated pairs come first. A thin cloud means that the data \
                       fixes a combination of the two better than either alone."
        .to_owned();
    let mut legend = Vec::new();
    if shown.divergent.is_empty() {
        caption += " No kept transition diverged.";
    } else {
        caption = caption.replace("come first", "are shown, after those where divergences gather");
        caption += " Red dots are where the divergent transitions began or ended: if they gather in a neck or a corner, \
                    the chains cannot explore it.";
        let label = counted(shown.divergent.len(), "divergence", "divergences");
        legend = vec![DOT.opacity(0.6).key(Symbol::Dot, "draw"), DIVERGENT.key(Symbol::Dot, label)];
    }
    Figure::new("pairs", "Pairs", charts, &caption).legend(legend)
}

/// The parameters, from the one whose divergent draws lie farthest to one side.
fn suspects(shown: &Shown) -> Vec<&Series> {
    let lean = |series: &Series| {
        let shares = shown.divergent.iter().map(|&draw| series.sample.ranks(series.draws[draw]).start);
        shares.map(|rank| rank as f64 / series.draws.len() as f64 - 0.5).sum::<f64>().abs()
    };
    let candidates = shown.series.iter().filter(|series| series.origin == Origin::Parameter && series.sample.varies());
    let mut leans: Vec<(f64, &Series)> = candidates.map(|series| (lean(series), series)).collect();
    leans.retain(|_| !shown.divergent.is_empty());
    leans.sort_by(|a, b| b.0.total_cmp(&a.0));
    leans.into_iter().map(|(_, series)| series).collect()
}

fn chart(shown: &Shown, pair: [&Series; 2], r: Option<f64>) -> Chart {
    let title = r.map_or_else(|| "where divergences gather".to_owned(), correlation);
    // A funnel's neck shows only on a logarithmic axis.
    let is_funnel =
        |series: &Series| !shown.divergent.is_empty() && series.sample.median() > 8.0 * series.sample.quantile(0.01);
    let logarithmic = pair.map(|series| series.sample.is_lopsided() || is_funnel(series));
    let mut chart = scatter(title, pair.map(|series| (&*series.name, &*series.draws, &series.sample)), logarithmic);
    let divergent = thinned(&shown.divergent, DIVERGENT_DOTS).into_iter();
    let [x, y] = [chart.horizontal(), chart.vertical()];
    // A divergence beyond the axes is drawn at their edge.
    let place = |draw: usize| [pair[0].draws[draw].clamp(x.low, x.high), pair[1].draws[draw].clamp(y.low, y.high)];
    chart.draw(Shape::Dots(divergent.map(place).collect()), DIVERGENT);
    chart
}

pub fn correlation(r: f64) -> String {
    format!("correlation {r:.2}").replace('-', "−")
}

/// Some of the pairs of values, with the first along x.
pub fn scatter(title: String, sides: [Side<'_>; 2], logarithmic: [bool; 2]) -> Chart {
    let [x, y] = [0, 1].map(|side| {
        let (name, _, sample) = sides[side];
        let logarithmic = logarithmic[side] && sample.quantile(0.0) > 0.0;
        let span =
            if logarithmic { sample.interval(1.0) } else { sample.interval(1.0).within(sample.window().widened(0.15)) };
        Axis::new(span, logarithmic).whole(sample.is_whole()).titled(name)
    });
    let [(_, across, _), (_, up, _)] = sides;
    let mut chart = Chart::new(title, x, y).height(210.0);
    let pen = if across.len() < DOTS / 2 { DOT.width(4.5).opacity(0.5) } else { DOT };
    chart.draw(Shape::Dots(scattered(across.len(), DOTS).map(|row| [across[row], up[row]]).collect()), pen);
    chart
}
