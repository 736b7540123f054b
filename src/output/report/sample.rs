//! The distribution of some numbers, in the terms that charts need: quantiles, a window that shows it, a density.

use super::plot::{Point, Span};
use crate::diagnostics::mean_and_variance;

/// The points of a density's curve, and of the finer grid that the numbers are first gathered on.
const CURVE: usize = 128;
const GRID: usize = 1024;
/// A kernel is cut off at this many bandwidths.
const KERNEL_REACH: f64 = 4.0;
/// A bound has at least this many numbers within a bandwidth of it.
const PILE: f64 = 20.0;
const FEW: usize = 2000;
/// Things share an axis while none takes less than this share of it.
const LEAST_SHARE: f64 = 0.04;

/// Some numbers in order, without those that are not finite.
#[derive(Clone, Debug)]
pub struct Sample {
    sorted: Vec<f64>,
    /// With those that are not finite.
    count: usize,
}

impl Sample {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = values.into_iter().collect();
        let count = sorted.len();
        sorted.retain(|value| value.is_finite());
        sorted.sort_unstable_by(f64::total_cmp);
        Self { sorted, count }
    }

    pub fn finite(&self) -> &[f64] {
        &self.sorted
    }

    pub fn logarithms(&self) -> Self {
        Self { count: self.count, ..Self::new(self.sorted.iter().map(|value| value.log10())) }
    }

    /// Interpolates as the summary does. It is NaN if there are no numbers.
    pub fn quantile(&self, probability: f64) -> f64 {
        let Some(last) = self.sorted.len().checked_sub(1) else { return f64::NAN };
        let position = probability * last as f64;
        let (below, above) = (self.sorted[position.floor() as usize], self.sorted[position.ceil() as usize]);
        if below == above { below } else { (1.0 - position.fract()) * below + position.fract() * above }
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The central interval that holds this share of the numbers.
    pub fn interval(&self, share: f64) -> Span {
        Span::around(0.5, share / 2.0).map(|probability| self.quantile(probability))
    }

    /// Whether the numbers differ by more than rounding.
    pub fn varies(&self) -> bool {
        let all = self.interval(1.0);
        all.width() > 16.0 * f64::EPSILON * all.high.abs()
    }

    /// Nearly all of the numbers, but not so far into a heavy tail that the rest are squeezed together.
    pub fn window(&self) -> Span {
        let limits = Span::covering([self.interval(0.5).widened(4.0), self.interval(0.95)]);
        let window = self.interval(0.999).within(limits);
        if window.width() > 0.0 { window } else { self.interval(1.0) }
    }

    /// Whether the numbers are positive and so skewed that only a logarithmic axis shows them.
    pub fn is_lopsided(&self) -> bool {
        self.quantile(0.0) > 0.0
            && self.quantile(0.99) > 15.0 * self.median()
            && self.median() > 4.0 * self.quantile(0.01)
    }

    pub fn is_whole(&self) -> bool {
        self.sorted.iter().all(|value| value.fract() == 0.0 && value.abs() < 1e15)
    }

    /// The ranks, from zero, of the numbers that equal this one.
    pub fn ranks(&self, value: f64) -> std::ops::Range<usize> {
        self.sorted.partition_point(|&other| other < value)..self.sorted.partition_point(|&other| other <= value)
    }

    /// The share of the numbers from `low` up to, and without, `high`.
    pub fn share(&self, span: Span) -> f64 {
        (self.ranks(span.high).start - self.ranks(span.low).start) as f64 / self.count.max(1) as f64
    }

    /// The mean and the sd of the finite numbers.
    pub fn moments(&self) -> [f64; 2] {
        let (mean, variance) = mean_and_variance(&self.sorted);
        [mean, variance.sqrt()]
    }

    /// The least and the greatest number where the numbers pile up against them. Otherwise the bounds are
    /// infinite, or zero below numbers that are never negative.
    pub fn bounds(&self) -> Span {
        let (all, step) = (self.interval(1.0), self.bandwidth());
        let bound = |end: f64, none: f64| {
            let within = |steps: f64| self.share(Span::around(end, steps * step)) * self.count as f64;
            let (nearest, next) = (within(1.0), within(2.0) - within(1.0));
            if nearest >= PILE && nearest > 0.6 * next { end } else { none }
        };
        Span::new(bound(all.low, if all.low < 0.0 { f64::NEG_INFINITY } else { 0.0 }), bound(all.high, f64::INFINITY))
    }

    /// A Gaussian kernel estimate of the density, where the numbers reach into the window. It is reflected at the
    /// [`bounds`](Self::bounds), so that it neither leaks past one nor sags at it.
    pub fn density(&self, window: Span, bounds: Span, bandwidth: Option<f64>) -> Vec<Point> {
        let (all, bandwidth) = (self.interval(1.0), bandwidth.unwrap_or_else(|| self.bandwidth()));
        // The curve of a few numbers would end in the air at the last of them.
        let beyond = if self.sorted.len() < FEW { 2.5 * bandwidth } else { 0.0 };
        let reach = Span::new(all.low - beyond, all.high + beyond);
        let shown = window.within(reach).within(bounds).within(self.window().widened(3.0));
        if !(self.varies() && shown.width() > 0.0 && shown.width().is_finite()) {
            return Vec::new();
        }
        let bandwidth = bandwidth.max(shown.width() / CURVE as f64);
        let grid = shown.widened(KERNEL_REACH * bandwidth / shown.width());
        let step = grid.width() / GRID as f64;
        let mut counts = vec![0.0; GRID];
        for &value in &self.sorted {
            let images = [value, bounds.low - (value - bounds.low), bounds.high + (bounds.high - value)];
            for image in images.into_iter().filter(|&image| grid.contains(image)) {
                counts[((grid.share(image) * GRID as f64) as usize).min(GRID - 1)] += 1.0;
            }
        }
        let scale = self.count as f64 * bandwidth * std::f64::consts::TAU.sqrt();
        let height = |x: f64| {
            let cell = |x: f64| (((x - grid.low) / step) as usize).min(GRID);
            let near = cell(x - KERNEL_REACH * bandwidth)..cell(x + KERNEL_REACH * bandwidth);
            let distance = |cell: usize| ((grid.low - x) + (cell as f64 + 0.5) * step) / bandwidth;
            near.map(|cell| counts[cell] * (-0.5 * distance(cell).powi(2)).exp()).sum::<f64>() / scale
        };
        (0..=CURVE).map(|point| shown.at(point as f64 / CURVE as f64)).map(|x| [x, height(x)]).collect()
    }

    /// Silverman's rule. Its measure of spread also looks at the densest quarter, which separate modes do not inflate.
    pub fn bandwidth(&self) -> f64 {
        let quarter = self.sorted.len() / 4;
        let widths = self.sorted.iter().zip(&self.sorted[quarter..]).map(|(low, high)| high - low);
        let densest = widths.fold(f64::INFINITY, f64::min);
        let spreads = [self.moments()[1], self.interval(0.5).width() / 1.349, 2.5 * densest];
        let spread = spreads.into_iter().filter(|&spread| spread > 0.0).reduce(f64::min).unwrap_or(0.0);
        1.06 * spread * (self.sorted.len() as f64).powf(-0.2)
    }
}

/// Cuts a list into runs of things that can share an axis.
pub fn sharing_an_axis<T>(mut things: &[T], span: impl Fn(&T) -> Span) -> Vec<&[T]> {
    let can_share = |run: &[T]| {
        let whole = Span::covering(run.iter().map(&span)).width();
        run.iter().all(|thing| span(thing).width() >= LEAST_SHARE * whole)
    };
    let mut runs = Vec::new();
    while !things.is_empty() {
        let length = (2..=things.len()).take_while(|&length| can_share(&things[..length])).last().unwrap_or(1);
        runs.extend(things.split_off(..length));
    }
    runs
}

/// At most `most` of some things, evenly spread, with the first and the last.
pub fn thinned<T: Clone>(things: &[T], most: usize) -> Vec<T> {
    let count = most.min(things.len());
    (0..count).map(|choice| things[choice * (things.len() - 1) / (count - 1).max(1)].clone()).collect()
}

/// At most `most` of the numbers below `count`, in order, and in step with no period that their rows may have.
pub fn scattered(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let most = most.min(count);
    let start = move |choice: usize| (choice as u64 * count as u64 / most as u64) as usize;
    (0..most).map(move |choice| start(choice) + (jitter(choice) * (start(choice + 1) - start(choice)) as f64) as usize)
}

/// A number from zero to below one. Neighbouring indexes give numbers that are far apart.
pub fn jitter(index: usize) -> f64 {
    (index as f64 * 0.618_033_988_749_895).fract()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::normal_quantile;

    fn sample(quantile: impl Fn(f64) -> f64) -> Sample {
        Sample::new((0..8000).map(|rank| quantile((f64::from(rank) + 0.5) / 8000.0)))
    }

    fn worst_error(sample: &Sample, exact: impl Fn(f64) -> f64) -> f64 {
        let curve = sample.density(sample.window(), sample.bounds(), None);
        assert_eq!(curve.len(), CURVE + 1);
        curve.iter().map(|&[x, height]| (height - exact(x)).abs()).fold(0.0, f64::max)
    }

    #[test]
    fn densities_are_right_with_bounds_heavy_tails_and_separate_modes() {
        use std::f64::consts::{PI, TAU};
        let normal = |x: f64| (-0.5 * x * x).exp() / TAU.sqrt();
        assert!(worst_error(&sample(|p| 1e9 + normal_quantile(p)), |x| normal(x - 1e9)) < 0.01);
        assert!(worst_error(&sample(|p| p), |_| 1.0) < 0.01);
        assert!(worst_error(&sample(|p| (PI * (p - 0.5)).tan()), |x| 1.0 / (PI * (1.0 + x * x))) < 0.02);
        let modes = sample(|p| normal_quantile((2.0 * p).fract()) + if p < 0.5 { -10.0 } else { 10.0 });
        assert!(worst_error(&modes, |x| normal(x.abs() - 10.0) / 2.0) < 0.03);
    }

    #[test]
    fn a_wide_prior_has_its_true_height_inside_a_narrow_window() {
        let curve =
            sample(|p| 10.0 * normal_quantile(p)).density(Span::new(1.9, 2.0), Span::around(0.0, f64::INFINITY), None);
        assert!(curve.len() > CURVE && curve.iter().all(|[_, height]| (height - 0.0391).abs() < 0.002), "{curve:?}");
    }

    #[test]
    fn scattered_rows_fall_in_every_phase_of_a_period() {
        assert_eq!(scattered(3, 10).collect::<Vec<_>>(), [0, 1, 2]);
        let phases: std::collections::BTreeSet<_> = scattered(1_000_000, 1000).map(|row| row % 10).collect();
        assert_eq!(phases.len(), 10);
    }
}
