//! One variable's draws in a few numbers.

use super::ranks::Ranks;
use super::series::Series;
use super::{Layout, normal_quantile, tails};

/// The quantiles whose effective draws make the tail ESS.
const TAILS: [f64; 2] = [0.05, 0.95];
/// Draws that differ by less than this share of their size differ only by rounding.
const ROUNDING: f64 = 16.0 * f64::EPSILON;
/// The standard errors of a drift that are put down to chance.
const DRIFT_NOISE: f64 = 4.5;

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

/// How well the chains explored one variable. It depends on the draws' ranks alone (Vehtari and others, 2021).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mixing {
    pub ess_bulk: f64,
    pub ess_tail: f64,
    /// The worse of the R-hats of location and of spread.
    pub rhat: f64,
    /// How far location or spread moved between the halves of the run, in sds, beyond what chance explains.
    pub drift: f64,
    /// The mean square of a chain's own move between its halves, over its variance within them.
    pub wandering: f64,
}

/// Summarises the variables of one run. Threads may share it.
///
/// Each method takes one variable's draws in the order of [`Layout::index`].
pub struct Summariser {
    layout: Layout,
    probabilities: Vec<f64>,
    /// The normal score of each rank.
    scores: Vec<f32>,
}

/// Draws that have an order and are not all the same.
struct Varying<'a> {
    draws: &'a [f64],
    layout: Layout,
    ranks: Ranks<'a>,
    /// The effective draws of the quantiles looked at so far, by probability.
    known: Vec<(f64, Option<f64>)>,
}

/// Why draws are not [`Varying`].
enum Degenerate {
    Unordered,
    Constant(f64),
}

impl Mixing {
    /// The lesser of the bulk and tail ESS.
    pub fn ess(&self) -> f64 {
        self.ess_bulk.min(self.ess_tail)
    }
}

impl Summariser {
    /// The `probabilities` are those of the quantiles, from 0 to 1.
    pub fn new(layout: Layout, probabilities: &[f64]) -> Self {
        let count = layout.draws();
        let scores = (0..count).map(|rank| normal_quantile((rank as f64 + 0.625) / (count as f64 + 0.25)) as f32);
        Self { layout, probabilities: probabilities.to_vec(), scores: scores.collect() }
    }

    pub fn summarise(&self, draws: &[f64]) -> Summary {
        let mut varying = match Varying::new(draws, self.layout) {
            Ok(varying) => varying,
            Err(Degenerate::Unordered) => return self.point_mass(f64::NAN),
            Err(Degenerate::Constant(value)) => return self.point_mass(value),
        };
        let mixing = varying.mixing(&self.scores);
        let moments = varying.moments(mixing.map_or(f64::INFINITY, |mixing| mixing.ess()));
        Summary {
            character: moments.err().unwrap_or(Character::Ordinary),
            mean: moments.ok().map(|(mean, ..)| mean),
            sd: moments.ok().map(|(_, sd, _)| sd),
            mcse_mean: moments.ok().and_then(|(.., mcse)| mcse),
            quantiles: self.probabilities.iter().map(|&probability| varying.quantile(probability)).collect(),
            ess_bulk: mixing.map(|mixing| mixing.ess_bulk),
            ess_tail: mixing.map(|mixing| mixing.ess_tail),
            rhat: mixing.map(|mixing| mixing.rhat),
        }
    }

    /// Gives nothing for a constant, for draws with a NaN, and for chains of fewer than four draws.
    pub fn mixing(&self, draws: &[f64]) -> Option<Mixing> {
        Varying::new(draws, self.layout).ok()?.mixing(&self.scores)
    }

    /// The mean normal score of the draws at some indexes: how unusual the variable was there.
    pub fn mean_score(&self, draws: &[f64], indexes: &[usize]) -> f64 {
        let Ok(mut varying) = Varying::new(draws, self.layout) else { return 0.0 };
        let scores = varying.ranks.scored(&self.scores);
        indexes.iter().map(|&index| f64::from(scores[index])).sum::<f64>() / indexes.len().max(1) as f64
    }

    fn point_mass(&self, value: f64) -> Summary {
        let zero = value.is_finite().then_some(0.0);
        let quantile = |&probability: &f64| Quantile { probability, value, mcse: zero };
        Summary {
            character: if value.is_finite() { Character::Constant } else { Character::NotFinite },
            mean: value.is_finite().then_some(value),
            sd: zero,
            mcse_mean: zero,
            quantiles: self.probabilities.iter().map(quantile).collect(),
            ess_bulk: None,
            ess_tail: None,
            rhat: None,
        }
    }
}

impl<'a> Varying<'a> {
    fn new(draws: &'a [f64], layout: Layout) -> Result<Self, Degenerate> {
        assert_eq!(draws.len(), layout.draws(), "a variable has one value for each draw of the run");
        if draws.is_empty() || draws.iter().fold(false, |any, draw| any | draw.is_nan()) {
            return Err(Degenerate::Unordered);
        }
        let first = draws[0];
        if draws.iter().all(|&draw| draw == first || (draw - first).abs() < ROUNDING * first.abs()) {
            return Err(Degenerate::Constant(first));
        }
        Ok(Self { draws, layout, ranks: Ranks::new(draws), known: Vec::new() })
    }

    fn mixing(&mut self, scores: &[f32]) -> Option<Mixing> {
        let location = Series::new(self.ranks.scored(scores), self.layout)?;
        let spread = Series::new(location.values().iter().map(|score| score.abs()).collect(), self.layout);
        let worse = |figure: fn(&Series) -> f64| spread.iter().map(figure).fold(figure(&location), f64::max);
        let ess_bulk = location.ess();
        let tails = TAILS.into_iter().filter_map(|probability| self.quantile_ess(probability));
        Some(Mixing {
            ess_bulk,
            ess_tail: tails.reduce(f64::min).unwrap_or(ess_bulk),
            rhat: worse(Series::rhat),
            // With few chains the standard error is itself too uncertain, and split R-hat sees drift anyway.
            drift: if self.layout.is_nested() { worse(|series| series.drift(DRIFT_NOISE)) } else { 0.0 },
            wandering: worse(Series::wandering),
        })
    }

    /// The mean, the sd and the mean's MCSE, or why there are none.
    fn moments(&mut self, ess: f64) -> Result<(f64, f64, Option<f64>), Character> {
        let [least, median, greatest] = [0.0, 0.5, 1.0].map(|probability| self.ranks.quantile(probability));
        // Measuring from the median in units of the reach keeps huge draws from overflowing and close ones apart.
        let reach = (greatest - median).max(median - least).max(f64::MIN_POSITIVE);
        if !(least.is_finite() && greatest.is_finite() && reach.is_finite()) {
            return Err(Character::NotFinite);
        }
        let (count, unit) = (self.draws.len() as f64, reach.recip());
        let shift = sum_of(self.draws, |draw| (draw - median) * unit) / count;
        let deviation = |draw: f64| (draw - median) * unit - shift;
        let sd = reach * (sum_of(self.draws, |draw| deviation(draw) * deviation(draw)) / (count - 1.0)).sqrt();
        let deviations: Vec<f32> = self.draws.iter().map(|&draw| deviation(draw) as f32).collect();
        if tails::are_heavy(&deviations, &mut self.ranks, ess) {
            return Err(Character::HeavyTailed);
        }
        let mcse = Series::new(deviations, self.layout).map(|series| sd / series.ess().sqrt());
        Ok((median + reach * shift, sd, mcse))
    }

    /// The MCSE is half the distance between the quantiles one standard error of the probability away.
    fn quantile(&mut self, probability: f64) -> Quantile {
        let mcse = self.quantile_ess(probability).filter(|_| probability > 0.0).map(|ess| {
            let error = (probability * (1.0 - probability) / ess).sqrt();
            (self.ranks.quantile(probability + error) - self.ranks.quantile(probability - error)) / 2.0
        });
        Quantile { probability, value: self.ranks.quantile(probability), mcse: mcse.filter(|mcse| mcse.is_finite()) }
    }

    fn quantile_ess(&mut self, probability: f64) -> Option<f64> {
        if let Some(&(_, ess)) = self.known.iter().find(|(known, _)| *known == probability) {
            return ess;
        }
        let quantile = self.ranks.quantile(probability);
        let below = self.draws.iter().map(|&draw| if draw <= quantile { 1.0 } else { 0.0 }).collect();
        let ess = Series::new(below, self.layout).map(|series| series.ess());
        self.known.push((probability, ess));
        ess
    }
}

/// Sums in independent lanes, which the compiler can vectorise.
fn sum_of(draws: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = draws.as_chunks::<8>();
    let lanes = chunks.iter().fold([0.0; 8], |sums, chunk| std::array::from_fn(|lane| sums[lane] + term(chunk[lane])));
    lanes.into_iter().chain(rest.iter().map(|&draw| term(draw))).sum()
}
