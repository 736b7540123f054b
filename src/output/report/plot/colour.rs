//! The report's colours.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(u32);

pub const INK: Colour = Colour(0x1f2933);
pub const GREY: Colour = Colour(0x66707c);
pub const PALE: Colour = Colour(0xe6e9ed);
pub const WHITE: Colour = Colour(0xffffff);
pub const BLUE: Colour = Colour(0x2a6db5);
/// Kept for what is wrong.
pub const RED: Colour = Colour(0xd7263d);

/// For things that have no order. The first five follow Okabe and Ito's hues, which the colour-blind can tell apart.
pub const SERIES: [Colour; 10] = [
    BLUE,
    Colour(0xe08214),
    Colour(0x12936f),
    Colour(0xc2589b),
    Colour(0x56b4e9),
    Colour(0x6f4fb8),
    Colour(0x8c5a3c),
    Colour(0xa3a516),
    Colour(0x14405f),
    Colour(0xf08f86),
];

impl Colour {
    /// From pale at zero to dark at one.
    pub fn sequential(share: f64) -> Self {
        Self::along(&[0xf4f9e4, 0xb5e0b8, 0x56b9c3, 0x2673b2, 0x172f70], share)
    }

    /// From orange at minus one, through white, to blue at one.
    pub fn diverging(value: f64) -> Self {
        Self::along(&[0xb35806, 0xf5b86b, 0xf7f7f7, 0x8db9dd, 0x1c5698], (value + 1.0) / 2.0)
    }

    /// The colour of text that stands on this one.
    pub fn contrasting(self) -> Self {
        let [_, red, green, blue] = self.0.to_be_bytes().map(f64::from);
        if 0.299 * red + 0.587 * green + 0.114 * blue > 140.0 { INK } else { WHITE }
    }

    fn along(stops: &[u32], share: f64) -> Self {
        let position = share.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
        let below = (position as usize).min(stops.len() - 2);
        let [from, to] = [stops[below], stops[below + 1]].map(|stop| stop.to_be_bytes().map(f64::from));
        let mixed = |at: usize| (from[at] + (position - below as f64) * (to[at] - from[at])).round() as u8;
        Self(u32::from_be_bytes(std::array::from_fn(mixed)))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "#{:06x}", self.0)
    }
}
