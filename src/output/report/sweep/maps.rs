//! Heat maps of each quantity over two varied values.

use super::intervals::{UNTRUSTED, untrusted_key};
use super::{Quantity, centre, centre_name, section, values};
use crate::output::digits::{magnitude, plain, rounded, significant};
use crate::output::report::heat::{Cell, draw_cells};
use crate::output::report::plot::{Axis, Chart, Colour, Figure, Pen, Point, Shape, Span, Symbol, typeset};
use crate::output::report::sample::thinned;
use crate::sweep::{Setting, Sweep};

/// The most cells along a side, and the most that have their numbers written in.
const SIDE: usize = 24;
const LABELLED: usize = 8;
const CHARTS: usize = 12;

pub fn maps(sweep: &Sweep, names: [usize; 2], quantities: &[Quantity]) -> Figure {
    let (mut settings, mut held) = section(sweep, &names);
    let family = settings.first().map_or(0, |setting| setting.family);
    settings.retain(|setting| setting.family == family);
    if sweep.families.len() > 1 {
        held += &format!(" The prior is {}.", sweep.families[family].join(", "));
    }
    let all = names.map(|name| values(settings.iter().copied(), name));
    let grids = all.clone().map(|values| thinned(&values, SIDE));
    if grids != all {
        held += &format!(" At most {SIDE} values of each are shown.");
    }
    let place = |setting: &Setting| {
        let [x, y] = [0, 1].map(|side| grids[side].iter().position(|&value| value == setting.values[names[side]]));
        Some([x? as f64, y? as f64])
    };
    let cells: Vec<(Point, &Setting)> =
        settings.iter().filter_map(|&setting| Some((place(setting)?, setting))).collect();
    let axes = [0, 1].map(|side| Axis::categories(labels(&grids[side])).titled(&sweep.names[names[side]]).unruled());
    // Settings that are scattered, and no grid, would leave the map all but empty.
    let is_grid = grids.iter().all(|grid| grid.len() > 1) && 3 * cells.len() > grids[0].len() * grids[1].len();
    let mapped = quantities.iter().take(if is_grid { CHARTS } else { 0 });
    let charts = mapped.map(|quantity| chart(quantity, &cells, axes.clone(), grids[1].len() <= LABELLED)).collect();

    let [across, up] = names.map(|name| &sweep.names[name]);
    let caption = format!(
        "Each cell is one setting, coloured by the posterior {}. Stripes mean that only one of the two matters. Each map \
         has its own colours, which span at least the width of a posterior interval, so a map of one colour has hardly \
         moved.{held}",
        centre_name(sweep)
    );
    let figure =
        Figure::new(&format!("heat-{across}-{up}"), &format!("Heat maps over {across} and {up}"), charts, &caption);
    figure.legend(untrusted_key(&settings))
}

/// With as few digits as tell the values apart.
fn labels(values: &[f64]) -> Vec<String> {
    let short = |value: f64, digits| typeset(&plain(significant(value, digits).parse().unwrap_or(value)));
    let with = |digits| values.iter().map(|&value| short(value, digits)).collect::<Vec<_>>();
    let is_exact = values.iter().all(|value| value.fract() == 0.0);
    let distinct = (3..6).map(with).find(|labels| !is_exact && labels.windows(2).all(|pair| pair[0] != pair[1]));
    distinct.unwrap_or_else(|| with(15))
}

fn chart(quantity: &Quantity, cells: &[(Point, &Setting)], [x, y]: [Axis; 2], labelled: bool) -> Chart {
    let has_trusted = cells.iter().any(|(_, setting)| setting.converged());
    let sound = cells.iter().filter(|(_, setting)| setting.converged() || !has_trusted);
    let summaries = sound.filter_map(|(_, setting)| setting.summary(&quantity.name));
    let range = Span::of(summaries.clone().map(centre));
    // Stretching the colours over less than this would paint Monte Carlo noise as a pattern.
    let widths = summaries.map(|summary| Span::of(summary.quantiles.iter().map(|quantile| quantile.value)).width());
    let least = Span::of(widths).low;
    let range =
        if least.is_finite() && least > range.width() { Span::around(range.at(0.5), least / 2.0) } else { range };
    let number = |value: f64| {
        typeset(&magnitude(range.width() / 3.0).map_or_else(|| plain(value), |first| rounded(value, first - 1)))
    };

    let cell = |&(place, setting): &(Point, &Setting)| {
        let value = setting.summary(&quantity.name).map_or(f64::NAN, centre);
        let shade = if value == range.low && range.width() == 0.0 { 0.5 } else { range.share(value) };
        Cell { centre: place, shade, label: (labelled && setting.converged()).then(|| number(value)) }
    };
    let mut chart = Chart::new(&quantity.label, x, y).height(190.0);
    draw_cells(&mut chart, &cells.iter().map(cell).collect::<Vec<_>>(), Colour::sequential);
    let failed = cells.iter().filter(|(_, setting)| !setting.converged()).map(|cell| cell.0);
    chart.draw(Shape::Dots(failed.collect()), UNTRUSTED);
    let shades: &[f64] = if range.width() > 0.0 { &[0.0, 1.0 / 3.0, 2.0 / 3.0, 1.0] } else { &[0.5] };
    for &shade in shades.iter().filter(|_| range.width() >= 0.0) {
        chart.key(Pen::new(Colour::sequential(shade)).key(Symbol::Area, number(range.at(shade))));
    }
    chart
}
