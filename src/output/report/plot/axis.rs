//! Where a value falls along an axis, and which values get a tick.

use super::text;
use crate::output::digits::{magnitude, plain, rounded};

/// Differences between numbers no larger than this do not overflow.
const LARGEST: f64 = 1e300;
/// The least share of their size by which an axis's ends differ.
const FINEST: f64 = 1e-13;

/// The values from `low` to `high`. It is empty while `low` is the greater, or either is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

#[derive(Clone)]
pub struct Axis {
    pub(super) title: String,
    /// In logarithms if the axis is logarithmic. It is never empty or a single point.
    ends: Span,
    logarithmic: bool,
    ticks: Ticks,
    /// The least width kept for the labels of a y axis, so that charts under each other line up.
    pub(super) gutter: f64,
    /// Whether a line runs across the chart from each tick of a y axis.
    pub(super) ruled: bool,
}

#[derive(Clone)]
enum Ticks {
    Round,
    /// At whole numbers, and not below this one.
    Whole(f64),
    Named(Vec<(f64, String)>),
}

impl Span {
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// The least that holds all the finite values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        finite.fold(Self::new(f64::INFINITY, f64::NEG_INFINITY), |span, value| {
            Self::new(span.low.min(value), span.high.max(value))
        })
    }

    pub fn covering(spans: impl IntoIterator<Item = Self>) -> Self {
        Self::of(spans.into_iter().flat_map(|span| [span.low, span.high]))
    }

    pub fn around(centre: f64, reach: f64) -> Self {
        Self::new(centre - reach, centre + reach)
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// With this share of its width added at each end.
    pub fn widened(self, share: f64) -> Self {
        Self::new(self.low - share * self.width(), self.high + share * self.width())
    }

    pub fn within(self, limits: Self) -> Self {
        Self::new(self.low.max(limits.low), self.high.min(limits.high))
    }

    /// The value this share of the way from `low` to `high`.
    pub fn at(self, share: f64) -> f64 {
        self.low + share * self.width()
    }

    pub fn share(self, value: f64) -> f64 {
        (value - self.low) / self.width()
    }

    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self::new(change(self.low), change(self.high))
    }

    /// The nearest span that an axis can be.
    fn drawable(self) -> Self {
        let span = self.within(Self::around(0.0, LARGEST));
        let size = span.low.abs().max(span.high.abs());
        match span.width() {
            width if width < 0.0 || self.width().is_nan() => Self::new(0.0, 1.0),
            width if width > FINEST * size && width > 1.0 / LARGEST => span,
            _ => Self::around(span.low, if size > 1.0 / LARGEST { 0.1 * size } else { 1.0 }),
        }
    }
}

impl Axis {
    /// Ends exactly where the span does.
    pub fn tight(span: Span, logarithmic: bool) -> Self {
        let logarithmic = logarithmic && span.low > 0.0;
        let ends = if logarithmic { span.map(f64::log10) } else { span }.drawable();
        Self { title: String::new(), ends, logarithmic, ticks: Ticks::Round, gutter: 0.0, ruled: true }
    }

    /// Leaves a little room around the span.
    pub fn new(span: Span, logarithmic: bool) -> Self {
        let axis = Self::tight(span, logarithmic);
        Self { ends: axis.ends.widened(0.04), ..axis }
    }

    /// From zero to a little past `top`, with no ticks.
    pub fn unmarked(top: f64) -> Self {
        Self::tight(Span::new(0.0, 1.06 * top), false).named([])
    }

    /// A name at each of 0, 1, 2 and so on.
    pub fn categories(names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = names.into_iter().enumerate().map(|(at, name)| (at as f64, name)).collect();
        Self::tight(Span::new(-0.5, ticks.len() as f64 - 0.5), false).named(ticks)
    }

    /// A name at each of 0, -1, -2 and so on, so that a y axis reads downwards.
    pub fn rows(names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = names.into_iter().enumerate().map(|(at, name)| (-(at as f64), name)).collect();
        Self::tight(Span::new(0.5 - ticks.len() as f64, 0.5), false).named(ticks)
    }

    pub fn named(self, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { ticks: Ticks::Named(ticks.into_iter().collect()), ..self }
    }

    /// Has ticks only at whole numbers, if `whole`.
    pub fn whole(self, whole: bool) -> Self {
        if whole { Self { ticks: Ticks::Whole(f64::NEG_INFINITY), ..self } } else { self }
    }

    /// Has ticks only at 0, 1, 2 and so on.
    pub fn counting(self) -> Self {
        Self { ticks: Ticks::Whole(0.0), ..self }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    pub fn unruled(self) -> Self {
        Self { ruled: false, ..self }
    }

    /// Keeps room for each of these labels.
    pub fn aligned_with<'a>(self, labels: impl IntoIterator<Item = &'a str>) -> Self {
        Self { gutter: labels.into_iter().map(text::width).fold(0.0, f64::max), ..self }
    }

    pub fn span(&self) -> Span {
        self.values(self.ends)
    }

    pub(super) fn inside(&self, value: f64) -> f64 {
        let inner = self.values(self.ends.widened(-0.025));
        value.max(inner.low).min(inner.high)
    }

    fn values(&self, ends: Span) -> Span {
        if self.logarithmic { ends.map(|end| 10f64.powf(end)) } else { ends }
    }

    /// How far along a value is, from zero to one.
    pub(super) fn share(&self, value: f64) -> f64 {
        self.ends.share(if self.logarithmic { value.log10() } else { value })
    }

    pub(super) fn has_names(&self) -> bool {
        matches!(self.ticks, Ticks::Named(_))
    }

    /// All the named ticks, or at most about `most` round ones.
    pub(super) fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let ticks = match &self.ticks {
            Ticks::Named(ticks) => return ticks.clone(),
            _ if self.logarithmic && self.ends.width() > 0.8 => decades(self.ends, most),
            Ticks::Round => round_ticks(self.span(), most, 0.0),
            Ticks::Whole(least) => round_ticks(self.span().within(Span::new(*least, LARGEST)), most, 1.0),
        };
        let shown =
            ticks.into_iter().filter(|(value, _)| Span::new(0.0, 1.0).widened(1e-6).contains(self.share(*value)));
        shown.map(|(value, label)| (value, text::typeset(&label))).collect()
    }
}

/// Multiples of one, two or five times a power of ten.
fn round_ticks(span: Span, most: usize, least_step: f64) -> Vec<(f64, String)> {
    let rough = (span.width() / most as f64).max(least_step);
    let Some(power) = magnitude(rough) else { return Vec::new() };
    let steps = [(1.0, power), (2.0, power), (5.0, power), (1.0, power + 1)];
    let steps = steps.map(|(digit, power)| (digit * 10f64.powi(power), power));
    let (step, last) = steps.into_iter().find(|(step, _)| *step >= rough).unwrap_or(steps[3]);
    let first = (span.low / step - 1e-6).ceil();
    (0..=most + 1).map(|count| (first + count as f64) * step).map(|value| (value, rounded(value, last))).collect()
}

/// Powers of ten between two logarithms, and some multiples of them if there is room.
fn decades(ends: Span, most: usize) -> Vec<(f64, String)> {
    let digits: &[f64] = match most as f64 / ends.width() {
        2.5.. => &[1.0, 2.0, 5.0],
        1.7.. => &[1.0, 3.0],
        _ => &[1.0],
    };
    let stride = (ends.width() / most as f64).ceil().max(1.0) as i32;
    let powers = (ends.low.floor() as i32..=ends.high.ceil() as i32).filter(|power| power % stride == 0);
    let tick = |digit: f64, power: i32| {
        let value = digit * 10f64.powi(power);
        (value, if (-4..6).contains(&power) { plain(value) } else { format!("{digit}e{power}") })
    };
    powers.flat_map(|power| digits.iter().map(move |&digit| tick(digit, power))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<String> {
        axis.ticks(5).into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(&Axis::new(Span::new(-0.21, 0.43), false)), ["−0.2", "0.0", "0.2", "0.4"]);
        assert_eq!(labels(&Axis::new(Span::new(0.01, 10.0), true)), ["0.01", "0.1", "1", "10"]);
        assert_eq!(labels(&Axis::new(Span::new(0.0, 1.0), false).whole(true)), ["0", "1"]);
    }

    #[test]
    fn any_span_gives_distinct_ticks_inside_the_axis() {
        let ends =
            [f64::NAN, f64::NEG_INFINITY, -f64::MAX, -1.0, 0.0, 5e-324, 1e-300, 1.0, 1.0 + 1e-12, 1e18, f64::MAX];
        for (low, high) in ends.iter().flat_map(|&low| ends.map(|high| (low, high))) {
            for logarithmic in [false, true] {
                let labels = labels(&Axis::new(Span::new(low, high), logarithmic));
                let is_distinct = labels.windows(2).all(|pair| pair[0] != pair[1]);
                assert!((1..=8).contains(&labels.len()) && is_distinct, "{low} to {high}: {labels:?}");
            }
        }
    }
}
