//! Order statistics and ranks of many draws, from one counting pass instead of a sort.

use std::ops::Range;

const MOST_BUCKETS: usize = 4096;
/// A bucket with more than one draw in this many is too coarse to give all of them one rank.
const CROWDED: usize = 128;

/// Draws dealt into ordered buckets, each of which is sorted only when it has to be.
pub struct Ranks<'a> {
    draws: &'a [f64],
    bucket_of: Vec<u16>,
    /// Where each bucket starts in `dealt`, and then where the last one ends.
    starts: Vec<usize>,
    dealt: Vec<f64>,
}

impl<'a> Ranks<'a> {
    /// There is at least one draw, and none is NaN.
    pub fn new(draws: &'a [f64]) -> Self {
        let buckets = (draws.len() / 4).clamp(1, MOST_BUCKETS);
        let (centre, spread) = rough_centre_and_spread(draws);
        let half = buckets as f64 / 2.0;
        // Every operation here is monotone after rounding too, so the buckets are in order.
        let bucket = |&draw: &f64| {
            let squashed = (1.0 - spread / (spread + (draw - centre).abs())).copysign(draw - centre);
            (half + half * squashed).min(buckets as f64 - 1.0) as u16
        };
        let bucket_of: Vec<u16> = draws.iter().map(bucket).collect();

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
            dealt[*start] = draw;
        }
        Self { draws, bucket_of, starts, dealt }
    }

    /// The draws of these ranks, counted from zero, in increasing order.
    pub fn sorted(&mut self, ranks: Range<usize>) -> &[f64] {
        let first = self.starts.partition_point(|&start| start <= ranks.start) - 1;
        let end = self.starts.partition_point(|&start| start < ranks.end);
        self.dealt[self.starts[first]..self.starts[end]].sort_unstable_by(f64::total_cmp);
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
        let crowded = self.draws.len() / CROWDED;
        let score_of = |bounds: &[usize]| {
            let members = &mut self.dealt[bounds[0]..bounds[1]];
            if members.len() > crowded && members.iter().any(|&member| member != members[0]) {
                members.sort_unstable_by(f64::total_cmp);
                return None;
            }
            scores.get((bounds[0] + bounds[1]) / 2).copied()
        };
        let shared: Vec<Option<f32>> = self.starts.windows(2).map(score_of).collect();
        let score = |(&draw, &bucket): (&f64, &u16)| {
            let bucket = usize::from(bucket);
            shared[bucket].unwrap_or_else(|| scores[self.middle_rank(bucket, draw)])
        };
        self.draws.iter().zip(&self.bucket_of).map(score).collect()
    }

    /// The bucket must be sorted.
    fn middle_rank(&self, bucket: usize, draw: f64) -> usize {
        let members = &self.dealt[self.starts[bucket]..self.starts[bucket + 1]];
        let below = members.partition_point(|&member| member < draw);
        let up_to = members.partition_point(|&member| member <= draw);
        self.starts[bucket] + (below + up_to) / 2
    }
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
