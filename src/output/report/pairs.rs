//! Scatter plots of the most correlated parameters, and of those that divergences cling to.

use super::plot::{Axis, BLUE, Chart, Figure, Pen, RED, Shape, Symbol, typeset};
use super::sample::{Sample, scattered, thinned};
use super::series::{Series, Shown};
use crate::ir::Origin;
use crate::output::digits::{grouped, rounded};

pub const PAIRS: usize = 6;
/// The pairs that are added where there are divergences, or parameters at fault.
const SUSPECTS: usize = 3;
const DOTS: usize = 1000;
const DIVERGENT_DOTS: usize = 300;
const DOT: Pen = Pen::new(BLUE).width(3.2).opacity(0.3);
const DIVERGENT: Pen = Pen::new(RED).width(4.5).opacity(0.8);

/// A name, the values in their own order, and the same in a sample.
pub type Side<'a> = (&'a str, &'a [f64], &'a Sample);

pub fn pairs(shown: &Shown) -> Figure {
    let mut pairs: Vec<(String, [usize; 2])> =
        shown.correlated.iter().map(|&(pair, r)| (correlation(r), pair)).collect();
    let has_diverged = !shown.divergent.is_empty();
    if let Some((&worst, others)) = suspects(shown).split_first() {
        let title = if has_diverged { "where divergences gather" } else { "named by the verdict" };
        let is_new = |other: &&usize| !pairs.iter().any(|(_, pair)| pair.contains(&worst) && pair.contains(other));
        let added: Vec<_> =
            others.iter().filter(is_new).take(SUSPECTS).map(|&other| (title.to_owned(), [other, worst])).collect();
        pairs.splice(..0, added);
    }
    let charts = pairs.into_iter().map(|(title, pair)| chart(shown, title, pair)).collect();
    let ending = match has_diverged {
        true => {
            "A red dot is where a divergent transition left its chain: if they gather in a neck or a corner, the \
                 chains cannot explore it."
        }
        false => "None of these transitions diverged.",
    };
    let caption = format!(
        "The most correlated pairs of parameters, with a dot for each of up to {} draws. A thin cloud means that a \
         combination of the two is better known than either alone. {ending}",
        grouped(DOTS)
    );
    let legend = [DOT.opacity(0.6).key(Symbol::Dot, "draw"), DIVERGENT.key(Symbol::Dot, "divergence")];
    Figure::new("pairs", "Pairs", charts, &caption).legend(legend.into_iter().filter(|_| has_diverged))
}

/// The parameters, from the one whose divergent draws lie farthest to one side, or else from those at fault.
fn suspects(shown: &Shown) -> Vec<usize> {
    let blame = |at: usize| {
        let Series { draws, sample, .. } = &shown.series[at];
        let ranks = shown.divergent.iter().map(|&draw| sample.ranks(draws[draw]));
        let lean: f64 = ranks.map(|tied| (tied.start + tied.end) as f64 / draws.len() as f64 - 1.0).sum();
        (-lean.abs(), shown.at_fault.iter().position(|&named| named == at).unwrap_or(usize::MAX), at)
    };
    let is_candidate = |&at: &usize| shown.series[at].origin == Origin::Parameter && shown.series[at].sample.varies();
    let mut blamed: Vec<_> =
        (0..shown.series.len()).filter(is_candidate).filter(|_| shown.is_troubled()).map(blame).collect();
    blamed.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    blamed.into_iter().map(|(.., at)| at).collect()
}

fn chart(shown: &Shown, title: String, pair: [usize; 2]) -> Chart {
    let pair = pair.map(|at| &shown.series[at]);
    // A funnel's neck shows only on a logarithmic axis.
    let is_funnel = |sample: &Sample| shown.is_troubled() && sample.median() > 5.0 * sample.quantile(0.01);
    let logarithmic = pair.map(|series| series.sample.is_lopsided() || is_funnel(&series.sample));
    let mut chart = scatter(title, pair.map(|series| (&*series.name, &*series.draws, &series.sample)), logarithmic);
    // A divergence beyond the axes is drawn at their edge.
    let place = |draw: usize| chart.inside(pair.map(|series| series.draws[draw]));
    let dots = thinned(&shown.divergent, DIVERGENT_DOTS).into_iter().map(place).collect();
    chart.draw(Shape::Dots(dots), DIVERGENT);
    chart
}

pub fn correlation(r: f64) -> String {
    format!("correlation {}", typeset(&rounded(r, -2)))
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
