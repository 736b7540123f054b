//! One chart as SVG: its title, legend and axes around its marks.

use maud::{Markup, html};

use super::path::{Area, UNITS, fill, stroke};
use super::{Chart, GREY, INK, Key, PALE, Symbol, text};

/// The height of a line of text, in pixels.
pub const LINE: f64 = 17.0;
const SYMBOL_WIDTH: f64 = 23.0;
const LONGEST_KEY: f64 = 240.0;
const RIGHT_MARGIN: f64 = 12.0;
/// The most room for a slanted label.
const LONGEST_SLANTED: f64 = 90.0;
/// Names that do not fit along an axis are slanted if there are no more than this, and otherwise thinned.
const MOST_SLANTED: usize = 24;

/// Some SVG, and its size in pixels.
pub struct Drawing {
    pub width: f64,
    pub height: f64,
    /// What a screen reader says.
    pub label: String,
    pub contents: Markup,
}

/// The labels under the x axis.
struct Captions {
    ticks: Vec<(f64, String)>,
    slanted: bool,
}

impl Drawing {
    /// Inside another `svg` it stands at `x` and `y`. In HTML they have no effect, and it flows with the page.
    pub fn at(&self, [x, y]: [f64; 2]) -> Markup {
        let Self { width, height, label, contents } = self;
        html! {
            svg x=(x) y=(y) width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } role="img"
                aria-label=(text::legible(label)) { (contents) }
        }
    }
}

/// Sets drawings in rows no wider than `width`, from `top` down. Gives each its place, and where the last row ends.
pub fn flow(drawings: &[Drawing], [left, top]: [f64; 2], width: f64, gap: f64) -> (Vec<Markup>, f64) {
    let (mut x, mut y, mut bottom) = (0.0, top, top);
    let place = |drawing: &Drawing| {
        if x > 0.0 && x + drawing.width > width {
            (x, y) = (0.0, bottom + gap);
        }
        let placed = drawing.at([left + x, y]);
        (x, bottom) = (x + drawing.width + gap, bottom.max(y + drawing.height));
        placed
    };
    (drawings.iter().map(place).collect(), bottom)
}

impl Key {
    pub(super) fn drawing(&self) -> Drawing {
        let room = text::width(&self.label).min(LONGEST_KEY);
        let symbol = match self.symbol {
            Symbol::Line => stroke(self.pen, &["M30 85H160".to_owned()]),
            Symbol::Dot => stroke(self.pen.width(self.pen.width.max(6.0)), &["M120 85h.1".to_owned()]),
            Symbol::Area => fill(self.pen, "M10 35H180V135H10"),
        };
        let contents = html! {
            g transform={ "scale(" (1.0 / UNITS) ")" } { (symbol) }
            text x=(SYMBOL_WIDTH) y="12.5" fill=(INK) { (text::fitted(&self.label, room)) }
        };
        Drawing { width: (SYMBOL_WIDTH + room).ceil() + 10.0, height: LINE, label: self.label.clone(), contents }
    }
}

impl Chart {
    pub(super) fn drawing(&self, width: f64) -> Drawing {
        let keys: Vec<Drawing> = self.legend.iter().map(Key::drawing).collect();
        let under_title = if self.title.is_empty() { 0.0 } else { LINE + 1.0 };
        let (keys, under_keys) = flow(&keys, [0.0, under_title], width, 0.0);
        // A short legend takes its room from the area, so that neighbouring charts' axes stay level.
        let (top, height) = (under_keys + 7.0, self.height - (under_keys - under_title).min(2.0 * LINE));

        let rows = self.y.ticks((height / 27.0).clamp(4.0, 8.0) as usize);
        let widest = rows.iter().map(|(_, label)| text::width(label)).fold(self.y.gutter, f64::max);
        let gutter = if rows.is_empty() { 4.0 } else { widest.clamp(28.0, 0.4 * width).ceil() };
        let left = gutter + 8.0 + if self.y.title.is_empty() { 0.0 } else { LINE };
        let area = Area { x: &self.x, y: &self.y, width: width - left - RIGHT_MARGIN, height };
        let captions = Captions::of(&area);
        let bottom = top + height + captions.height();
        let contents = html! {
            @if !self.title.is_empty() {
                text y="13" font-weight="600" fill=(INK) { (text::fitted(&self.title, 0.88 * width)) }
            }
            @for key in keys { (key) }
            @if !self.remark.is_empty() { text x="4" y=(top + height + LINE) fill=(GREY) { (self.remark) } }
            g transform={ "translate(" (left) " " (top) ")" } {
                (self.rows(&area, &rows, gutter))
                (captions.draw(&area, left))
                svg width=(area.width) height=(area.height)
                    viewBox={ "0 0 " (area.width * UNITS) " " (area.height * UNITS) } {
                    @for (shape, pen) in &self.marks { (area.mark(shape, *pen)) }
                }
            }
            g text-anchor="middle" fill=(INK) {
                @if !self.x.title.is_empty() {
                    text x=(left + area.width / 2.0) y=(bottom + 12.0) { (text::fitted(&self.x.title, area.width)) }
                }
                @if !self.y.title.is_empty() {
                    text transform={ "translate(11 " (top + area.height / 2.0) ")rotate(-90)" } {
                        (text::fitted(&self.y.title, area.height + LINE))
                    }
                }
            }
        };
        let height = bottom + if self.x.title.is_empty() { 0.0 } else { LINE };
        let named = [&self.title, &self.y.title, &self.x.title].into_iter().filter(|title| !title.is_empty());
        Drawing { width, height, label: named.cloned().collect::<Vec<_>>().join(", "), contents }
    }

    /// The labels of the y axis, each with a line across the chart.
    fn rows(&self, area: &Area<'_>, rows: &[(f64, String)], gutter: f64) -> Markup {
        let stride = (rows.len() as f64 * 13.0 / area.height).ceil().max(1.0) as usize;
        let rows = rows.iter().step_by(stride);
        let down = |value: f64| tenths((1.0 - self.y.share(value)) * area.height);
        let lines: String = rows.clone().map(|(value, _)| format!("M0 {}h{}", down(*value), area.width)).collect();
        html! {
            @if self.y.ruled { path stroke=(PALE) d=(lines) {} }
            g text-anchor="end" fill=(if self.y.has_names() { INK } else { GREY }) {
                @for (value, label) in rows {
                    text x="-6" y=(tenths(down(*value) + 4.0)) { (text::fitted(label, gutter)) }
                }
            }
        }
    }
}

impl Captions {
    fn of(area: &Area<'_>) -> Self {
        let fit = |ticks: &[(f64, String)]| {
            ticks.windows(2).all(|pair| {
                let apart = (area.x.share(pair[1].0) - area.x.share(pair[0].0)) * area.width;
                apart >= (text::width(&pair[0].1) + text::width(&pair[1].1)) / 2.0 + 8.0
            })
        };
        let ticks = area.x.ticks((area.width / 48.0).min(9.0) as usize);
        if area.x.has_names() && ticks.len() <= MOST_SLANTED && !fit(&ticks) {
            let stride = (ticks.len() as f64 * 15.0 / area.width).ceil() as usize;
            return Self { ticks: ticks.into_iter().step_by(stride).collect(), slanted: true };
        }
        let thinned = |stride| ticks.iter().step_by(stride).cloned().collect::<Vec<_>>();
        let ticks = (1..=ticks.len()).map(thinned).find(|ticks| fit(ticks)).unwrap_or_default();
        Self { ticks, slanted: false }
    }

    fn height(&self) -> f64 {
        let longest = self.ticks.iter().map(|(_, label)| text::width(label)).fold(0.0, f64::max);
        if self.slanted { (0.72 * longest.min(LONGEST_SLANTED)).ceil() + LINE } else { LINE + 4.0 }
    }

    /// `left` is the room to the left of the area.
    fn draw(&self, area: &Area<'_>, left: f64) -> Markup {
        let across = |value: f64| tenths(area.x.share(value) * area.width);
        let notches: String = self.ticks.iter().map(|(value, _)| format!("M{} 0v4", across(*value))).collect();
        // A label at either end moves in rather than be cut off.
        let centre = |value: f64, label: &str| {
            let half = text::width(label).min(area.width) / 2.0;
            tenths(across(value).max(half - left).min(area.width + RIGHT_MARGIN - half))
        };
        html! {
            g transform={ "translate(0 " (area.height) ")" } fill=(if area.x.has_names() { INK } else { GREY })
                text-anchor=(if self.slanted { "end" } else { "middle" }) {
                path stroke=(GREY) stroke-opacity="0.6" d={ "M0 0h" (area.width) (notches) } {}
                @for (value, label) in &self.ticks {
                    @if self.slanted {
                        text transform={ "translate(" (tenths(across(*value) + 3.0)) " 12)rotate(-45)" } {
                            (text::fitted(label, LONGEST_SLANTED.min(1.4 * (left + across(*value)))))
                        }
                    } @else {
                        text x=(centre(*value, label)) y="17" { (text::fitted(label, area.width)) }
                    }
                }
            }
        }
    }
}

fn tenths(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}
