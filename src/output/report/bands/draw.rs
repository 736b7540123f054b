//! The layers of a figure of bands, as charts that share their axes.

use super::layer::{Layer, Strand, layers};
use super::{Bands, Kind};
use crate::output::digits::{grouped, plain};
use crate::output::report::plot::{
    Axis, BLUE, Chart, Figure, GREY, INK, Key, Pen, SERIES, Shape, Span, Symbol, legible,
};
use crate::output::report::sample::{Sample, scattered, thinned};
use crate::{Fit, Result};

/// More groups than this get a chart each.
const OVERLAID: usize = 6;
const CHARTS: usize = 24;
/// The most places along the curves, and the most dots, of one layer.
const PLACES: usize = 1200;
const DOTS: usize = 3000;
/// A line of known values has a dot at each if they are no more than this.
const DOTTED: usize = 20;
const DEFAULT_EDGES: [f64; 4] = [0.05, 0.25, 0.75, 0.95];

/// One group of one layer, ready to draw.
struct Piece {
    layer: usize,
    kind: Kind,
    /// Its place among the figure's groups.
    group: Option<usize>,
    /// Each x, with the median there and then any edges of the bands.
    rows: Vec<(f64, Vec<f64>)>,
}

/// What the charts of one figure have in common.
struct Scene<'a> {
    layers: &'a [Layer],
    pieces: Vec<Piece>,
    /// The names of the groups that are shown.
    groups: Vec<String>,
    /// The probabilities at the edges of each band, from the widest.
    edges: Vec<Span>,
}

/// `quantiles` are the edges of the bands, unless the figure has its own.
pub fn bands(fit: &Fit, bands: &Bands, quantiles: &[f64]) -> Result<Figure> {
    let layers = layers(bands, fit)?;
    let asked = [&bands.quantiles[..], quantiles].into_iter().find(|asked| !asked.is_empty());
    let edges = paired(asked.unwrap_or(&DEFAULT_EDGES));
    let main: Vec<Option<usize>> = (0..layers.len()).filter(|&at| layers[at].kind == Kind::Bands).map(Some).collect();
    let main = if main.is_empty() { vec![None] } else { main };

    let all = groups(&layers);
    let shown = &all[..all.len().min(OVERLAID.max(CHARTS / main.len()))];
    let pieces = layers.iter().enumerate().map(|(at, layer)| {
        // The rows of a reference, such as a low and a high curve, need have nothing to do with the groups.
        let is_grouped = layer.kind != Kind::Curve || layer.is_split || layer.strands.len() == all.len();
        pieces(at, layer, if is_grouped { shown } else { &[] }, &edges)
    });
    let pieces = pieces.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let scene = Scene { layers: &layers, pieces, groups: shown.iter().map(|group| group.1.clone()).collect(), edges };

    let facets: Vec<Option<usize>> = if scene.is_faceted() { (0..shown.len()).map(Some).collect() } else { vec![None] };
    let views: Vec<_> = facets.iter().flat_map(|&facet| main.iter().map(move |&layer| (layer, facet))).collect();
    let height = if views.len() == 1 {
        320.0
    } else if scene.is_faceted() {
        140.0
    } else {
        250.0
    };
    let charts = views.iter().map(|&(layer, facet)| scene.chart(layer, facet, main.len() > 1).height(height)).collect();

    let mut caption = scene.caption();
    if shown.len() < all.len() {
        caption += &format!(" The first {} of {} groups are shown.", shown.len(), grouped(all.len()));
    }
    let names: Vec<&str> = main.iter().map(|layer| layers[layer.unwrap_or(0)].name.as_str()).collect();
    let against = bands.clauses[0].x.as_ref().map(|x| format!(" against {x}")).unwrap_or_default();
    let title = names.join(" and ") + &against;
    let figure = Figure::new(&format!("bands-{}", layers[0].name), &title, charts, &caption);
    Ok(figure.wide(views.len() == 1).legend(scene.legend()))
}

/// Pairs probabilities from the outside in. One with no partner is paired with the median.
fn paired(probabilities: &[f64]) -> Vec<Span> {
    let mut sorted = Sample::new(probabilities.iter().copied()).finite().to_vec();
    sorted.dedup();
    let mut lows = sorted.iter().copied().filter(|&probability| probability < 0.5);
    let mut highs = sorted.iter().rev().copied().filter(|&probability| probability > 0.5);
    let next = || match (lows.next(), highs.next()) {
        (None, None) => None,
        (low, high) => Some(Span::new(low.unwrap_or(0.5), high.unwrap_or(0.5))),
    };
    std::iter::from_fn(next).take(OVERLAID).collect()
}

/// The code and the name of each group. Reference curves bring none of their own.
fn groups(layers: &[Layer]) -> Vec<(f64, String)> {
    let leading = layers.iter().enumerate().filter(|(at, layer)| *at == 0 || layer.kind != Kind::Curve);
    let mut groups: Vec<_> = leading.flat_map(|(_, layer)| &layer.strands).filter_map(|it| it.group.as_ref()).collect();
    groups.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.is_some().cmp(&a.1.is_some())));
    groups.dedup_by_key(|group| group.0);
    groups.into_iter().map(|(code, name)| (*code, name.clone().unwrap_or_else(|| plain(*code)))).collect()
}

fn pieces(at: usize, layer: &Layer, groups: &[(f64, String)], edges: &[Span]) -> Result<Vec<Piece>> {
    let place = |strand: &Strand| match &strand.group {
        Some((code, _)) if !groups.is_empty() => groups.iter().position(|group| group.0 == *code).map(Some),
        _ => Some(None),
    };
    let strands: Vec<_> = layer.strands.iter().filter_map(|it| Some((place(it)?, it))).take(CHARTS).collect();
    let cut = |strand: &Strand| match layer.kind {
        Kind::Points => scattered(strand.places.len(), DOTS / strands.len()).map(|row| strand.places[row]).collect(),
        _ => thinned(&strand.places, (PLACES / strands.len()).min(PLACES / 2)),
    };
    let places: Vec<Vec<(f64, usize)>> = strands.iter().map(|(_, strand)| cut(strand)).collect();
    let edges = edges.iter().filter(|_| layer.kind == Kind::Bands).flat_map(|edge| [edge.low, edge.high]);
    let probabilities: Vec<f64> = std::iter::once(0.5).chain(edges).collect();
    let offsets: Vec<usize> = places.iter().flatten().map(|place| place.1).collect();
    let mut values = layer.values.quantiles(&offsets, &probabilities)?.into_iter();
    let piece = |((group, _), places): (&(Option<usize>, _), Vec<(f64, usize)>)| {
        let rows = places.iter().map(|place| place.0).zip(&mut values).collect();
        Piece { layer: at, kind: layer.kind, group: *group, rows }
    };
    Ok(strands.iter().zip(places).map(piece).collect())
}

impl Scene<'_> {
    fn is_faceted(&self) -> bool {
        self.groups.len() > OVERLAID
    }

    fn has_bands(&self) -> bool {
        self.pieces.iter().flat_map(|piece| &piece.rows).any(|row| Span::of(row.1.iter().copied()).width() > 0.0)
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (usize, &Layer)> {
        self.layers.iter().enumerate().filter(move |(_, layer)| layer.kind == kind)
    }

    fn pen(&self, layer: usize, group: Option<usize>) -> Pen {
        let kind = self.layers[layer].kind;
        let rank = self.of_kind(kind).take_while(|(at, _)| *at < layer).count();
        let is_coloured = !self.groups.is_empty() && !self.is_faceted();
        let colour = match group.filter(|_| is_coloured) {
            Some(group) => SERIES[group],
            None if kind == Kind::Bands => BLUE,
            None if is_coloured && self.pieces.iter().any(|it| it.layer == layer && it.group.is_some()) => GREY,
            None if rank == 0 => INK,
            None if is_coloured => SERIES[OVERLAID + (rank - 1) % (SERIES.len() - OVERLAID)],
            None => SERIES[1 + (rank - 1) % (SERIES.len() - 1)],
        };
        let dots = self.pieces.iter().filter(|piece| piece.layer == layer).map(|piece| piece.rows.len()).sum::<usize>();
        match kind {
            Kind::Bands => Pen::new(colour).width(1.4),
            Kind::Curve => Pen::new(colour).width(1.4).dashed(),
            Kind::Points if dots > DOTS / 5 && !self.is_faceted() => Pen::new(colour).width(3.0).opacity(0.35),
            Kind::Points => Pen::new(colour).width(if self.is_faceted() { 3.5 } else { 5.0 }).opacity(0.65),
        }
    }

    /// The chart of one layer of bands and one group, or of all groups.
    fn chart(&self, main: Option<usize>, facet: Option<usize>, is_named: bool) -> Chart {
        let rows = || self.pieces.iter().flat_map(|piece| &piece.rows);
        let along = &self.layers[0].along;
        let x = Axis::new(Span::of(rows().map(|row| row.0)), false).whole(rows().all(|row| row.0.fract() == 0.0));
        let x = along.names.clone().map_or(x.clone(), |names| x.named(names));
        let y = Axis::new(Span::of(rows().flat_map(|row| &row.1).copied()), false);
        let name = &self.layers[main.unwrap_or(0)].name;
        let title = [is_named.then_some(name), facet.map(|group| &self.groups[group])];
        let title = title.into_iter().flatten().cloned().collect::<Vec<_>>().join(", ");
        // Where there are observations, they are what the axis measures.
        let measured = self.of_kind(Kind::Points).next().map_or(name, |(_, points)| &points.name);
        let y = if title.is_empty() { y.titled(measured) } else { y };
        let mut chart = Chart::new(title, x.titled(&along.title), y);

        let pieces = self.pieces.iter().filter(|piece| piece.kind != Kind::Bands || Some(piece.layer) == main);
        let pieces: Vec<&Piece> =
            pieces.filter(|piece| facet.is_none() || piece.group.is_none() || piece.group == facet).collect();
        for piece in &pieces {
            for band in 0..piece.rows.first().map_or(0, |row| row.1.len() / 2) {
                let spans = piece.rows.iter().map(|(x, at)| (*x, Span::new(at[1 + 2 * band], at[2 + 2 * band])));
                chart.draw(Shape::Band(spans.collect()), self.pen(piece.layer, piece.group).opacity(0.24));
            }
        }
        for kind in [Kind::Points, Kind::Bands, Kind::Curve] {
            for piece in pieces.iter().filter(|piece| piece.kind == kind) {
                let points = piece.rows.iter().map(|(x, at)| [*x, at[0]]).collect();
                let shape = if kind == Kind::Points { Shape::Dots(points) } else { Shape::Lines(vec![points]) };
                let pen = self.pen(piece.layer, piece.group);
                chart.draw(shape, pen);
                if kind == Kind::Bands && piece.rows.len() <= DOTTED && piece.rows.iter().all(|row| row.1.len() == 1) {
                    chart.draw(Shape::Dots(piece.rows.iter().map(|(x, at)| [*x, at[0]]).collect()), pen.width(5.0));
                }
            }
        }
        chart
    }

    fn legend(&self) -> Vec<Key> {
        let coloured = if self.is_faceted() { &[][..] } else { &self.groups };
        let mut keys: Vec<Key> =
            coloured.iter().zip(SERIES).map(|(name, it)| Pen::new(it).width(3.0).key(Symbol::Line, name)).collect();
        if self.has_bands() {
            let pen = Pen::new(if coloured.is_empty() { BLUE } else { GREY });
            keys.push(pen.key(Symbol::Line, "median"));
            for (depth, edge) in (1..).zip(&self.edges) {
                let label = format!("{}% to {}%", plain(100.0 * edge.low), plain(100.0 * edge.high));
                keys.push(pen.opacity(1.0 - 0.76f64.powi(depth)).key(Symbol::Area, label));
            }
        }
        for (kind, symbol) in [(Kind::Points, Symbol::Dot), (Kind::Curve, Symbol::Line)] {
            keys.extend(self.of_kind(kind).map(|(at, layer)| self.pen(at, None).key(symbol, &layer.name)));
        }
        keys
    }

    fn caption(&self) -> String {
        let mut sentences = Vec::new();
        if self.has_bands() {
            sentences.push(
                "The solid line is the median at each point. A band runs between two quantiles at each point \
                            by itself, so a whole curve need not stay inside it."
                    .to_owned(),
            );
        } else if self.of_kind(Kind::Bands).next().is_some() {
            sentences.push("The solid lines join values that are known, so they have no bands.".to_owned());
        }
        for (at, layer) in self.layers.iter().enumerate() {
            let all: usize = layer.strands.iter().map(|strand| strand.places.len()).sum();
            let shown: usize = self.pieces.iter().filter(|piece| piece.layer == at).map(|piece| piece.rows.len()).sum();
            let (name, some) = (legible(&layer.name), format!("{} of the {} values", grouped(shown), grouped(all)));
            sentences.extend(match layer.kind {
                Kind::Points if shown < all => Some(format!("The dots are {some} of {name}.")),
                Kind::Points => Some(format!("The dots are the values of {name}.")),
                Kind::Bands if shown < all => Some(format!("It draws {some} of {name}.")),
                _ => None,
            });
        }
        if self.of_kind(Kind::Curve).next().is_some() {
            sentences.push("The dashed lines are for comparison.".to_owned());
        }
        sentences.join(" ")
    }
}
