//! Marks as short SVG paths.

use std::fmt::Write;

use maud::{Markup, html};

use super::{Axis, Pen, Point, Shape, Span, text};

/// Paths are in whole units of this many to a pixel, which is short to write and finer than a screen.
pub const UNITS: f64 = 10.0;
/// How many times its own size outside the area a point may be. Those farther away are brought in to there.
const REACH: f64 = 20.0;
/// Dots in one path do not darken each other, so a cloud is drawn as several.
const DOTS_IN_PATH: usize = 50;

/// The area inside a chart's axes.
pub struct Area<'a> {
    pub x: &'a Axis,
    pub y: &'a Axis,
    /// In pixels.
    pub width: f64,
    pub height: f64,
}

type Place = [i32; 2];

impl Area<'_> {
    pub fn mark(&self, shape: &Shape, pen: Pen) -> Markup {
        match shape {
            Shape::Lines(lines) => stroke(pen, &[lines.iter().map(|line| self.line(line)).collect()]),
            Shape::Band(band) => fill(pen, &self.band(band)),
            Shape::Dots(dots) => {
                let places: Vec<Place> = dots.iter().filter_map(|&dot| self.place(dot)).collect();
                let path = |places: &[Place]| places.iter().map(|[x, y]| format!("M{x} {y}h.1")).collect();
                stroke(pen, &places.chunks(DOTS_IN_PATH).map(path).collect::<Vec<_>>())
            }
            Shape::Boxes(boxes) => {
                fill(pen, &boxes.iter().filter_map(|&[x, y]| self.rectangle(x, y)).collect::<String>())
            }
            Shape::Label(label, point, extent) => {
                let room = self.width * (self.x.share(point[0] + extent) - self.x.share(point[0]));
                html! {
                    @if let Some([x, y]) = self.place(*point).filter(|_| text::width(label) * 0.9 <= room) {
                        text x=(x) y=(y + 36) font-size=(0.9 * text::SIZE * UNITS) text-anchor="middle"
                            fill=(pen.colour) { (text::legible(label)) }
                    }
                }
            }
        }
    }

    fn place(&self, [x, y]: Point) -> Option<Place> {
        let (across, down) = (self.x.share(x), 1.0 - self.y.share(y));
        let units = |share: f64, size: f64| (share.clamp(-REACH, REACH) * size * UNITS).round() as i32;
        (!across.is_nan() && !down.is_nan()).then(|| [units(across, self.width), units(down, self.height)])
    }

    fn line(&self, points: &[Point]) -> String {
        let places: Vec<Option<Place>> = points.iter().map(|&point| self.place(point)).collect();
        places.split(Option::is_none).map(|run| joined(run.iter().flatten().copied())).collect()
    }

    fn band(&self, band: &[(f64, Span)]) -> String {
        let edges = |&(x, span): &(f64, Span)| self.place([x, span.low]).zip(self.place([x, span.high]));
        let edges: Vec<Option<(Place, Place)>> = band.iter().map(edges).collect();
        let outline = |run: &[Option<(Place, Place)>]| {
            let run = run.iter().flatten();
            joined(run.clone().map(|edge| edge.0).chain(run.rev().map(|edge| edge.1)))
        };
        edges.split(Option::is_none).map(outline).collect()
    }

    fn rectangle(&self, x: Span, y: Span) -> Option<String> {
        let ([left, bottom], [right, top]) = (self.place([x.low, y.low])?, self.place([x.high, y.high])?);
        (bottom != top).then(|| format!("M{left} {bottom}V{top}H{right}V{bottom}"))
    }
}

fn joined(mut places: impl Iterator<Item = Place>) -> String {
    let Some(mut last) = places.next() else { return String::new() };
    // The first step, of no length, makes a lone point show.
    let mut path = format!("M{} {}l0 0", last[0], last[1]);
    for place in places {
        for step in [place[0] - last[0], place[1] - last[1]] {
            let _ = if step < 0 { write!(path, "{step}") } else { write!(path, " {step}") };
        }
        last = place;
    }
    path
}

pub fn stroke(pen: Pen, paths: &[String]) -> Markup {
    html! {
        g fill="none" stroke=(pen.colour) stroke-width=(pen.width * UNITS) stroke-linecap="round"
            stroke-linejoin="round" stroke-opacity=[(pen.opacity < 1.0).then_some(pen.opacity)]
            stroke-dasharray=[pen.dashed.then_some("45 40")] {
            @for path in paths { path d=(path) {} }
        }
    }
}

pub fn fill(pen: Pen, path: &str) -> Markup {
    html! { path fill=(pen.colour) fill-opacity=[(pen.opacity < 1.0).then_some(pen.opacity)] d=(path) {} }
}
