//! Charts described in the data's own units, and drawn as SVG.
//!
//! A [`Chart`] is two axes and some marks, and a [`Figure`] is some charts with a title. A chart is drawn at whatever
//! width is asked for, so the page can set a figure's charts in as many columns as the screen has room for.

mod axis;
mod colour;
mod draw;
mod figure;
mod path;
mod text;

pub use self::axis::{Axis, Span};
pub use self::colour::{BLUE, Colour, GREY, INK, PALE, RED, SERIES, WHITE};
pub use self::figure::Figure;
pub use self::text::{legible, legible_within, typeset};

pub type Point = [f64; 2];

pub struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    /// Of the area inside the axes, in pixels.
    height: f64,
    /// From the back to the front.
    marks: Vec<(Shape, Pen)>,
    legend: Vec<Key>,
    remark: String,
}

/// A point that has no place on the axes, such as NaN, is left out, and breaks a line.
pub enum Shape {
    Lines(Vec<Vec<Point>>),
    /// The area between a low and a high value, at each of some positions along x.
    Band(Vec<(f64, Span)>),
    Dots(Vec<Point>),
    /// Each has its extent in x and in y.
    Boxes(Vec<[Span; 2]>),
    /// Centred on a point. It is left out where the given extent in x is too narrow for it.
    Label(String, Point, f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    colour: Colour,
    /// Of a line or a dot, in pixels.
    width: f64,
    opacity: f64,
    dashed: bool,
}

/// An entry of a legend.
#[derive(Clone, PartialEq)]
pub struct Key {
    label: String,
    symbol: Symbol,
    pen: Pen,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Line,
    Dot,
    Area,
}

impl Chart {
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, height: 140.0, marks: Vec::new(), legend: Vec::new(), remark: String::new() }
    }

    pub fn height(self, height: f64) -> Self {
        Self { height, ..self }
    }

    pub fn draw(&mut self, shape: Shape, pen: Pen) {
        self.marks.push((shape, pen));
    }

    pub fn line(&mut self, points: impl IntoIterator<Item = Point>, pen: Pen) {
        self.draw(Shape::Lines(vec![points.into_iter().collect()]), pen);
    }

    /// Sets a few words under the left end of the x axis, where it has no ticks.
    pub fn remark(&mut self, remark: String) {
        self.remark = remark;
    }

    /// The nearest point to this one where a dot shows whole. NaN goes to the low end.
    pub fn inside(&self, [x, y]: Point) -> Point {
        [self.x.inside(x), self.y.inside(y)]
    }

    pub fn vertical(&self) -> Span {
        self.y.span()
    }

    /// A line across the whole chart, at a value of x.
    pub fn upright(&mut self, x: f64, pen: Pen) {
        self.line([[x, self.y.span().low], [x, self.y.span().high]], pen);
    }

    pub fn key(&mut self, key: Key) {
        if !self.legend.contains(&key) {
            self.legend.push(key);
        }
    }
}

impl Pen {
    pub const fn new(colour: Colour) -> Self {
        Self { colour, width: 1.5, opacity: 1.0, dashed: false }
    }

    pub const fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    pub const fn opacity(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    pub const fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }

    pub fn key(self, symbol: Symbol, label: impl Into<String>) -> Key {
        Key { label: label.into(), symbol, pen: self }
    }
}
