//! What draws say about a variable, and whether to believe them.

mod layout;

pub use self::layout::Layout;

/// One variable's draws in a few numbers. A figure is absent where it has no meaning.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub character: Character,
    pub mean: Option<f64>,
    pub sd: Option<f64>,
    pub mcse_mean: Option<f64>,
    pub quantiles: Vec<Quantile>,
    pub ess_bulk: Option<f64>,
    pub ess_tail: Option<f64>,
    pub rhat: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantile {
    pub probability: f64,
    /// NaN if any draw is, or if there are none.
    pub value: f64,
    pub mcse: Option<f64>,
}

/// Which figures a variable has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Character {
    Ordinary,
    /// Every draw is the same, up to rounding. It has no ESS or R-hat.
    Constant,
    /// The tails are too heavy for a mean and an sd.
    HeavyTailed,
    /// Some draws are infinite or NaN, or there are none. It has no mean or sd.
    NotFinite,
}

/// Summarises the variables of one run. Threads may share it.
pub struct Summariser {}

impl Summariser {
    /// The `probabilities` are those of the quantiles, from 0 to 1.
    pub fn new(_layout: Layout, _probabilities: &[f64]) -> Self {
        Self {}
    }

    /// The draws are in the order of [`Layout::index`].
    pub fn summarise(&self, _draws: &[f64]) -> Summary {
        todo!()
    }
}

/// One reason not to trust a fit.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub cause: Cause,
    /// The parameters at fault, the worst first.
    pub parameters: Vec<String>,
    /// What was seen, and what it probably means.
    pub finding: String,
    /// What to try.
    pub advice: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Divergences,
    SeparateModes,
    Improper,
    StuckChains,
    NotMixed,
    TooFewDraws,
    Precision,
    Interrupted,
}

impl std::fmt::Display for Problem {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.finding, self.advice)
    }
}
