//! A titled group of charts, in a page or as an SVG file of its own.

use maud::{Markup, html};

use super::draw::{Drawing, LINE, flow};
use super::{Chart, INK, Key, WHITE, text};

/// The widths of a chart, in pixels. The narrow one fits a phone, and three of it a desktop.
const NARROW: f64 = 340.0;
const WIDE: f64 = 720.0;
const COLUMNS: usize = 3;
const GAP: f64 = 16.0;
const FONTS: &str = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif";

/// One figure of a [`Page`](crate::Page).
pub struct Figure {
    name: String,
    title: String,
    /// How to read it.
    caption: String,
    legend: Vec<Key>,
    charts: Vec<Chart>,
    /// Whether each chart has a row to itself.
    wide: bool,
}

/// A figure's parts, each with its place in the SVG file.
struct Arrangement {
    size: [f64; 2],
    keys: Vec<Markup>,
    charts: Vec<Markup>,
}

impl Figure {
    /// A short name that is safe in a path, such as `traces` or `bands-line`. No two in a page are the same.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The figure as an SVG file. Its labels are text.
    pub fn svg(&self) -> String {
        let Arrangement { size, keys, charts } = self.arrange();
        self.frame(size, &html! { @for part in keys.iter().chain(&charts) { "\n" (part) } }).0 + "\n"
    }

    pub(in crate::output::report) fn new(name: &str, title: &str, charts: Vec<Chart>, caption: &str) -> Self {
        let words = name.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase();
        name.truncate(60);
        Self { name, title: text::legible(title), caption: caption.to_owned(), legend: Vec::new(), charts, wide: false }
    }

    pub(in crate::output::report) fn legend(self, legend: impl IntoIterator<Item = Key>) -> Self {
        Self { legend: legend.into_iter().collect(), ..self }
    }

    pub(in crate::output::report) fn wide(self, wide: bool) -> Self {
        Self { wide, ..self }
    }

    pub(in crate::output::report) fn is_empty(&self) -> bool {
        self.charts.is_empty()
    }

    /// Numbers the name if it is taken.
    pub(in crate::output::report) fn avoid(&mut self, taken: &[&str]) {
        let numbered = (2..).map(|number| format!("{}-{number}", self.name));
        let free = std::iter::once(self.name.clone()).chain(numbered).find(|name| !taken.contains(&name.as_str()));
        self.name = free.unwrap_or_default();
    }

    /// The page's script saves it by putting the `part`s into the `template`, which gives what [`svg`](Self::svg) does.
    pub(in crate::output::report) fn markup(&self) -> Markup {
        let Arrangement { size, keys, charts } = self.arrange();
        html! {
            figure id=(self.name) {
                header { h3 { (self.title) } button type="button" hidden { "Save as SVG" } }
                template { (self.frame(size, &html! {})) }
                div.legend.part { @for key in keys { (key) } }
                div.charts.part.wide[self.wide] { @for chart in charts { (chart) } }
                @if self.wide {
                    div.charts.narrow { @for chart in &self.charts { (chart.drawing(NARROW).at([0.0, 0.0])) } }
                }
                figcaption { (self.caption) }
            }
        }
    }

    fn arrange(&self) -> Arrangement {
        let (each, columns) = if self.wide { (WIDE, 1) } else { (NARROW, self.charts.len().clamp(1, COLUMNS)) };
        let width = columns as f64 * (each + GAP) - GAP;
        let keys: Vec<Drawing> = self.legend.iter().map(Key::drawing).collect();
        let charts: Vec<Drawing> = self.charts.iter().map(|chart| chart.drawing(each)).collect();
        let (keys, top) = flow(&keys, [GAP, GAP + 1.5 * LINE], width, 0.0);
        let (charts, bottom) = flow(&charts, [GAP, top + 6.0], width, GAP);
        Arrangement { size: [width + 2.0 * GAP, bottom + GAP], keys, charts }
    }

    fn frame(&self, [width, height]: [f64; 2], contents: &Markup) -> Markup {
        html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                font-family=(FONTS) font-size=(text::SIZE) {
                rect width="100%" height="100%" fill=(WHITE) {}
                text x=(GAP) y=(GAP + 12.0) font-size="14" font-weight="600" fill=(INK) {
                    (text::fitted(&self.title, 0.72 * (width - 2.0 * GAP)))
                }
                (contents)
            }
        }
    }
}
