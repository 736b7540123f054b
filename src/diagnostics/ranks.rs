//! Order statistics and ranks of many draws, from one counting pass instead of a sort.

use std::ops::Range;

use crate::machine::vectorized;

const MOST_BUCKETS: usize = 4096;
/// A bucket with more than one draw in this many is too coarse to give all of them one rank.
const CROWDED: usize = 128;

/// Draws dealt into ordered buckets, each of which is sorted only when it has to be.
pub struct Ranks<'a> {
    draws: &'a [f64],
    bucket_of: Vec<u16>,
    /// Where each bucket starts in `dealt`, and then where the last one ends.
    starts: Vec<u32>,
    dealt: Vec<f64>,
}

impl<'a> Ranks<'a> {
    /// There is at least one draw, and none is NaN.
    pub fn new(draws: &'a [f64]) -> Self {
        let buckets = (draws.len() / 8).clamp(1, MOST_BUCKETS);
        let bucket_of = buckets_of(draws, buckets);

        let mut starts = vec![0; buckets + 1];
        for &bucket in &bucket_of {
            starts[usize::from(bucket)] += 1;
        }
        for bucket in 1..=buckets {
            starts[bucket] += starts[bucket - 1];
        }
        let mut dealt = vec![0.0; draws.len()];
        for (&draw, &bucket) in draws.iter().zip(&bucket_of) {
            let start = &mut starts[usize::from(bucket)];
            *start -= 1;
            dealt[*start as usize] = draw;
        }
        Self { draws, bucket_of, starts, dealt }
    }

    /// The draws of these ranks, counted from zero, in increasing order.
    pub fn sorted(&mut self, ranks: Range<usize>) -> &[f64] {
        let first = self.starts.partition_point(|&start| start as usize <= ranks.start) - 1;
        let end = self.starts.partition_point(|&start| (start as usize) < ranks.end);
        let members = self.members(first..end);
        self.dealt[members].sort_unstable_by(f64::total_cmp);
        &self.dealt[ranks]
    }

    /// Interpolates linearly between order statistics, as R and NumPy do by default.
    pub fn quantile(&mut self, probability: f64) -> f64 {
        let last = self.draws.len() - 1;
        let position = probability.clamp(0.0, 1.0) * last as f64;
        let below = position as usize;
        let share = position - below as f64;
        match *self.sorted(below..below + if share > 0.0 { 2 } else { 1 }) {
            [low, high] if (high - low).is_finite() => low + share * (high - low),
            [low, high] => (1.0 - share) * low + share * high,
            ref only => only[0],
        }
    }

    /// Gives each draw the score of its rank. Ties, and close neighbours, share their middle rank.
    pub fn scored(&mut self, scores: &[f32]) -> Vec<f32> {
        let (crowded, buckets) = (self.draws.len() / CROWDED, self.starts.len() - 1);
        // A bucket whose draws need ranks of their own has no score.
        let score_of = |bucket: usize| {
            let ranks = self.members(bucket..bucket + 1);
            let (middle, members) = (ranks.start.midpoint(ranks.end), &mut self.dealt[ranks]);
            if members.len() > crowded && members.iter().any(|&member| member != members[0]) {
                members.sort_unstable_by(f64::total_cmp);
                return f32::NAN;
            }
            scores.get(middle).copied().unwrap_or(0.0)
        };
        let shared: Vec<f32> = (0..buckets).map(score_of).collect();
        let mut scored: Vec<f32> = self.bucket_of.iter().map(|&bucket| shared[usize::from(bucket)]).collect();
        if shared.iter().any(|score| score.is_nan()) {
            for (at, score) in scored.iter_mut().enumerate().filter(|(_, score)| score.is_nan()) {
                *score = scores[self.middle_rank(self.bucket_of[at].into(), self.draws[at])];
            }
        }
        scored
    }

    /// The ranks in some buckets.
    fn members(&self, buckets: Range<usize>) -> Range<usize> {
        self.starts[buckets.start] as usize..self.starts[buckets.end] as usize
    }

    /// The bucket must be sorted.
    fn middle_rank(&self, bucket: usize, draw: f64) -> usize {
        let members = &self.dealt[self.members(bucket..bucket + 1)];
        let below = members.partition_point(|&member| member < draw);
        let up_to = members.partition_point(|&member| member <= draw);
        self.starts[bucket] as usize + (below + up_to) / 2
    }
}

/// Every operation here is monotone after rounding too, so the buckets are in order.
fn buckets_of(draws: &[f64], buckets: usize) -> Vec<u16> {
    /// A small number plus this has the nearest integer as its low bits, which vectorises where a cast does not.
    const SHIFT: f64 = (1_u64 << 52) as f64;
    let ((centre, spread), half) = (rough_centre_and_spread(draws), (buckets - 1) as f64 / 2.0);
    let mut found = vec![0; draws.len()];
    vectorized(
        #[inline(always)]
        || {
            for (bucket, &draw) in found.iter_mut().zip(draws) {
                let squashed = (1.0 - spread / (spread + (draw - centre).abs())).copysign(draw - centre);
                *bucket = (half + half * squashed + SHIFT).to_bits() as u16;
            }
        },
    );
    found
}

/// Any finite centre and positive spread give right answers; good ones fill the buckets evenly.
fn rough_centre_and_spread(draws: &[f64]) -> (f64, f64) {
    let stride = (draws.len() / 64) | 1;
    let mut few: Vec<f64> = draws.iter().step_by(stride).copied().filter(|draw| draw.abs() < 1e300).collect();
    few.sort_unstable_by(f64::total_cmp);
    let at = |sixths: usize| few.get(few.len() * sixths / 6).copied().unwrap_or(0.0);
    let spread = (at(5) - at(1)) / 2.0;
    (at(3), if spread > 0.0 { spread } else { 1.0 })
}
