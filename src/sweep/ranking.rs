//! Which variables move most over a sweep, and over which values they hold still.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Quantity, Setting, Sweep};
use crate::diagnostics::{Summary, normal_quantile};

/// Over a stable range, centres differ by no more than this many sds, and sds by no more than this share.
pub const TOLERANCE: f64 = 0.25;
/// The Monte Carlo standard errors by which a setting's estimates may be off, on top of that.
const NOISE: f64 = 2.0;

/// How one number's posterior changes over the settings that pass their checks.
#[derive(Clone, Debug, PartialEq)]
pub struct Movement {
    pub quantity: Arc<Quantity>,
    /// The distance from its least mean to its greatest, over its median sd.
    pub shift: f64,
    /// Its greatest sd over its least.
    pub spread: f64,
    /// Whether its mean or its sd changes by more than the [`TOLERANCE`], and more than chance explains.
    pub moves: bool,
    /// One for each of [`Sweep::names`].
    pub stable: Vec<Stable>,
}

/// The longest run of a name's values over which a posterior holds still, whatever the other names' values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stable {
    Throughout,
    /// From one value up to another.
    Between(f64, f64),
    /// Not even between neighbouring values.
    Nowhere,
}

/// A posterior in one setting.
#[derive(Clone, Copy)]
struct Shape {
    centre: f64,
    sd: f64,
    ess: f64,
}

/// The centres, and the logarithms of sds, that are near those of all of some posteriors.
#[derive(Clone, Copy)]
struct Near([(f64, f64); 2]);

/// The settings in the order of one name's values.
struct Axis {
    /// Ascending, and each once.
    values: Vec<f64>,
    /// Settings that differ in this name alone: each one's place among the values, and among the settings.
    lines: Vec<Vec<(usize, usize)>>,
}

impl Sweep {
    /// Each number that has a spread in two or more settings that pass their checks. Those that move come first,
    /// from the greatest shift down.
    ///
    /// Where tails are too heavy for a mean and an sd, those of the normal with the same outer quantiles stand in.
    pub fn ranking(&self) -> Vec<Movement> {
        let axes: Vec<Axis> = (0..self.names.len()).map(|name| Axis::of(&self.settings, name)).collect();
        let (mut places, mut found) = (FxHashMap::default(), Vec::new());
        for (position, setting) in self.settings.iter().enumerate().filter(|(_, setting)| setting.converged()) {
            for (quantity, summary) in &setting.rows {
                let place = *places.entry(&quantity.name).or_insert_with(|| {
                    found.push((quantity, Vec::new()));
                    found.len() - 1
                });
                found[place].1.push((position, summary));
            }
        }
        let movement = |(quantity, summaries): (&Arc<Quantity>, Vec<(usize, &Summary)>)| {
            let has_moments = summaries.iter().all(|(_, summary)| summary.sd.is_some());
            let mut shapes = vec![None; self.settings.len()];
            summaries.iter().for_each(|&(position, summary)| shapes[position] = Shape::of(summary, has_moments));
            Movement::of(quantity, &shapes, &axes)
        };
        let mut ranking: Vec<Movement> = found.into_par_iter().filter_map(movement).collect();
        ranking.sort_by(|a, b| b.moves.cmp(&a.moves).then(b.shift.total_cmp(&a.shift)));
        ranking
    }
}

impl Movement {
    fn of(quantity: &Arc<Quantity>, shapes: &[Option<Shape>], axes: &[Axis]) -> Option<Self> {
        let sorted = |figure: fn(&Shape) -> f64| {
            let mut figures: Vec<f64> = shapes.iter().flatten().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures
        };
        let (centres, sds) = (sorted(|shape| shape.centre), sorted(|shape| shape.sd));
        let last = sds.len().checked_sub(1).filter(|&last| last > 0)?;
        let typical = Some(sds[last / 2].midpoint(sds[last.div_ceil(2)])).filter(|&sd| sd > 0.0)?;
        Some(Self {
            quantity: Arc::clone(quantity),
            shift: (centres[last] - centres[0]) / typical,
            spread: sds[last] / sds[0],
            moves: !shapes.iter().flatten().copied().map(Near::of).fold(Near::ANY, Near::and).exists(),
            stable: axes.iter().map(|axis| axis.stable(shapes)).collect(),
        })
    }
}

impl Shape {
    fn of(summary: &Summary, from_moments: bool) -> Option<Self> {
        let ess = summary.ess_bulk.unwrap_or(f64::INFINITY).min(summary.ess_tail.unwrap_or(f64::INFINITY));
        if from_moments {
            return Some(Self { centre: summary.mean?, sd: summary.sd?, ess });
        }
        let mut inner = summary.quantiles.iter().filter(|quantile| quantile.probability.fract() != 0.0);
        let (low, high) = (inner.next()?, inner.next_back()?);
        let [low_score, high_score] = [low, high].map(|quantile| normal_quantile(quantile.probability));
        let sd = (high.value - low.value) / (high_score - low_score);
        let median = summary.quantiles.iter().find(|quantile| quantile.probability == 0.5);
        let centre = median.map_or(low.value - low_score * sd, |median| median.value);
        // Far quantiles of heavy tails are much noisier than their ESS suggests.
        let error = low.mcse.unwrap_or(0.0).hypot(high.mcse.unwrap_or(0.0)) / (high.value - low.value);
        sd.is_finite().then_some(Self { centre, sd, ess: ess.min(error.powi(-2)) })
    }
}

impl Near {
    const ANY: Self = Self([(f64::NEG_INFINITY, f64::INFINITY); 2]);
    const NONE: Self = Self([(f64::INFINITY, f64::NEG_INFINITY); 2]);

    fn of(Shape { centre, sd, ess }: Shape) -> Self {
        let noise = NOISE / ess.sqrt();
        let around = |middle: f64, reach: f64| (middle - reach, middle + reach);
        Self([around(centre, sd * (TOLERANCE / 2.0 + noise)), around(sd.ln(), TOLERANCE.ln_1p() / 2.0 + noise)])
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| (self.0[at].0.max(other.0[at].0), self.0[at].1.min(other.0[at].1))))
    }

    fn exists(self) -> bool {
        self.0.iter().all(|(least, most)| least <= most)
    }
}

impl Axis {
    fn of(settings: &[Setting], name: usize) -> Self {
        let mut values: Vec<f64> = settings.iter().map(|setting| setting.values[name]).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        let lines_by = |holding_others: bool| {
            let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for (position, setting) in settings.iter().enumerate() {
                let others = setting.values.iter().enumerate().filter(|&(other, _)| holding_others && other != name);
                let key = (setting.family, others.map(|(_, value)| value.to_bits()).collect::<Vec<_>>());
                lines.entry(key).or_default().push((values.partition_point(|&it| it < setting.values[name]), position));
            }
            lines.into_values().collect::<Vec<_>>()
        };
        // Where the settings are far from a grid, the others cannot be held fixed, and their effect counts too.
        let lines = lines_by(true);
        let lines = if lines.len() * values.len() < 2 * settings.len() { lines } else { lines_by(false) };
        Self { values, lines }
    }

    /// No run passes a value for which no setting can be trusted.
    fn stable(&self, shapes: &[Option<Shape>]) -> Stable {
        let count = self.values.len();
        let mut known = vec![false; count];
        self.lines.iter().flatten().for_each(|&(value, position)| known[value] |= shapes[position].is_some());
        let mut starts = vec![0; count];
        for line in &self.lines {
            let mut nears: Vec<Near> = known.iter().map(|&known| if known { Near::ANY } else { Near::NONE }).collect();
            for &(value, position) in line {
                nears[value] = nears[value].and(shapes[position].map_or(Near::ANY, Near::of));
            }
            starts.iter_mut().zip(earliest_starts(&nears)).for_each(|(start, own)| *start = own.max(*start));
        }
        let longest = starts.iter().enumerate().map(|(last, &start)| (last + 1 - start, last)).max();
        match longest {
            Some((length, _)) if length == count => Stable::Throughout,
            Some((length @ 2.., last)) => Stable::Between(self.values[last + 1 - length], self.values[last]),
            _ => Stable::Nowhere,
        }
    }
}

/// For each place, where the longest run that ends there and has something in common starts.
///
/// The run is a queue of two stacks, so that the whole takes linear time.
fn earliest_starts(nears: &[Near]) -> Vec<usize> {
    let (mut start, mut front, mut back) = (0, Vec::<Near>::new(), Near::ANY);
    let mut starts = Vec::with_capacity(nears.len());
    for (last, &near) in nears.iter().enumerate() {
        back = back.and(near);
        while !front.last().map_or(back, |&front| front.and(back)).exists() {
            if front.is_empty() {
                nears[start..=last].iter().rev().for_each(|&near| front.push(near.and(*front.last().unwrap_or(&near))));
                back = Near::ANY;
            }
            front.pop();
            start += 1;
        }
        starts.push(start);
    }
    starts
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn the_queue_finds_the_runs_that_trying_every_start_does() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut near = || match random.random_range(0..20) {
            0 => Near::NONE,
            1 => Near::ANY,
            _ => {
                Near::of(Shape { centre: random.random_range(0.0..0.35), sd: random.random_range(0.9..1.2), ess: 1e9 })
            }
        };
        let nears: Vec<Near> = (0..500).map(|_| near()).collect();
        let agree = |run: &[Near]| run.iter().fold(Near::ANY, |all, &near| all.and(near)).exists();
        let earliest = |last: usize| (0..=last).find(|&start| agree(&nears[start..=last])).unwrap_or(last + 1);
        assert_eq!(earliest_starts(&nears), (0..nears.len()).map(earliest).collect::<Vec<_>>());
    }
}
