//! Whole loops of `to[i] += x[i] y[i]`, run with what does not change from turn to turn held in registers.

use pulp::Simd;

use super::code::{Code, Kernel, Source};
use super::execute::within;
use super::lanes::{LANES, Lanes};
use super::product::add_product;

/// The most vectors that are held at a time: half of AVX2's registers.
const HELD: usize = 8;
/// The most outer products that wait to be added together.
const BATCH: usize = 16;

/// The addresses that a loop visits.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Walk {
    pub start: i32,
    pub stride: i32,
}

impl Walk {
    #[inline(always)]
    fn at(self, turn: usize) -> usize {
        self.start.wrapping_add(self.stride.wrapping_mul(turn as i32)) as u32 as usize
    }

    /// The turn's element, or any other if that is out of range.
    #[inline(always)]
    fn read<T>(self, turn: usize, elements: &[T]) -> &T {
        &elements[within(self.at(turn) as i32, elements.len())]
    }

    #[inline(always)]
    fn contiguous(self, turns: usize, elements: &[f64]) -> Option<&[f64]> {
        elements.get(self.at(0)..)?.get(..turns).filter(|_| self.stride == 1)
    }
}

/// One run of a [`Kernel`].
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub to: Walk,
    pub x: Walk,
    pub y: Walk,
    pub turns: usize,
    pub sign: f64,
}

/// Runs of `to[i] += x y[i]`, for shared `y`, that have the same `to`. Together they are a matrix product, which loads
/// and stores each `to[i]` once and not once for each run.
#[derive(Clone, Default)]
pub(super) struct Batch {
    to: Walk,
    /// Each run's `x`.
    factors: Vec<Lanes>,
    /// For each turn, each run's `y`.
    weights: Vec<[f64; BATCH]>,
}

#[inline(always)]
pub(super) fn numbers<'a>(source: Source, code: &'a Code, scalars: &'a [f64]) -> &'a [f64] {
    match source {
        Source::Table(table) => code.table(table as usize).unwrap_or_default(),
        Source::Scalars | Source::Lanes => scalars,
    }
}

/// Runs a kernel whose `to` and `x` are lanes.
#[inline(never)]
pub(super) fn in_lanes<S: Simd>(simd: S, code: &Code, kernel: &Kernel, run: &Run, scalars: &[f64], rows: &mut [Lanes]) {
    let numbers = (kernel.sources[1] != Source::Lanes).then(|| numbers(kernel.sources[1], code, scalars));
    simd.vectorize(
        #[inline(always)]
        move || match (run.to.stride, numbers) {
            (0, Some(numbers)) => dot::<S, true>(simd, *run, numbers, rows),
            (0, None) => dot::<S, false>(simd, *run, &[], rows),
            (_, Some(numbers)) => spread::<S, true>(simd, *run, numbers, rows),
            (_, None) => spread::<S, false>(simd, *run, &[], rows),
        },
    );
}

/// The vectors of a turn's `y` that start at `first`.
#[inline(always)]
fn factor<S: Simd, const SHARED: bool>(
    simd: S,
    y: Walk,
    turn: usize,
    first: usize,
    numbers: &[f64],
    rows: &[Lanes],
) -> [S::f64s; HELD] {
    if SHARED { [simd.splat_f64s(*y.read(turn, numbers)); HELD] } else { held::<S>(y.read(turn, rows), first) }
}

#[inline(always)]
fn held<S: Simd>(row: &Lanes, first: usize) -> [S::f64s; HELD] {
    let mut held = [row.vectors::<S>()[0]; HELD];
    held[..span::<S>()].copy_from_slice(&row.vectors::<S>()[first..first + span::<S>()]);
    held
}

/// How many vectors are really held, as a row may have fewer.
#[inline(always)]
fn span<S: Simd>() -> usize {
    HELD.min(LANES / S::F64_LANES)
}

#[inline(always)]
fn dot<S: Simd, const SHARED: bool>(simd: S, run: Run, numbers: &[f64], rows: &mut [Lanes]) {
    for first in (0..LANES / S::F64_LANES).step_by(HELD) {
        let mut sums = [simd.splat_f64s(0.0); HELD];
        for turn in 0..run.turns {
            let x = held::<S>(run.x.read(turn, rows), first);
            let y = factor::<S, SHARED>(simd, run.y, turn, first, numbers, rows);
            for vector in 0..span::<S>() {
                sums[vector] = simd.mul_add_e_f64s(x[vector], y[vector], sums[vector]);
            }
        }
        let to = &mut rows[run.to.at(0)].vectors_mut::<S>()[first..];
        for vector in 0..span::<S>() {
            to[vector] = simd.mul_add_e_f64s(simd.splat_f64s(run.sign), sums[vector], to[vector]);
        }
    }
}

#[inline(always)]
fn spread<S: Simd, const SHARED: bool>(simd: S, run: Run, numbers: &[f64], rows: &mut [Lanes]) {
    for first in (0..LANES / S::F64_LANES).step_by(HELD) {
        let mut x = held::<S>(run.x.read(0, rows), first);
        for x in &mut x {
            *x = simd.mul_f64s(*x, simd.splat_f64s(run.sign));
        }
        for turn in 0..run.turns {
            let y = factor::<S, SHARED>(simd, run.y, turn, first, numbers, rows);
            let to = &mut rows[run.to.at(turn)].vectors_mut::<S>()[first..];
            for vector in 0..span::<S>() {
                to[vector] = simd.mul_add_e_f64s(x[vector], y[vector], to[vector]);
            }
        }
    }
}

impl Batch {
    pub fn clear(&mut self) {
        self.factors.clear();
    }

    /// Adds a run, after settling those before if there is no room or they are of another shape.
    #[inline(always)]
    pub fn defer<S: Simd>(&mut self, simd: S, run: &Run, numbers: &[f64], rows: &mut [Lanes]) {
        if self.factors.len() == BATCH || (self.to, self.weights.len()) != (run.to, run.turns) {
            self.settle(simd, rows);
            self.to = run.to;
            self.weights.resize(run.turns, [0.0; BATCH]);
        }
        let place = self.factors.len();
        for (turn, weights) in self.weights.iter_mut().enumerate() {
            weights[place] = run.sign * run.y.read(turn, numbers);
        }
        self.factors.push(*run.x.read(0, rows));
    }

    #[inline(never)]
    pub fn settle<S: Simd>(&mut self, simd: S, rows: &mut [Lanes]) {
        let (to, weights, factors) = (self.to, &self.weights[..], &self.factors[..self.factors.len().min(BATCH)]);
        if !factors.is_empty() {
            simd.vectorize(
                #[inline(always)]
                move || add_product(simd, rows, weights.len(), |turn| to.at(turn), |turn| &weights[turn], factors),
            );
        }
        self.clear();
    }
}

/// Runs a kernel that has only scalars.
#[inline(never)]
pub(super) fn in_scalars<S: Simd>(simd: S, code: &Code, kernel: &Kernel, run: &Run, scalars: &mut [f64]) {
    let ([x_source, y_source], Run { to, x, y, turns, sign }) = (kernel.sources, *run);
    simd.vectorize(
        #[inline(always)]
        move || {
            let (xs, ys) = (numbers(x_source, code, scalars), numbers(y_source, code, scalars));
            if to.stride == 0 {
                let sum = match (x.contiguous(turns, xs), y.contiguous(turns, ys)) {
                    (Some(xs), Some(ys)) => contiguous_dot(simd, xs, ys),
                    _ => (0..turns).map(|turn| x.read(turn, xs) * y.read(turn, ys)).sum(),
                };
                scalars[to.at(0)] += sign * sum;
                return;
            }
            let factor = sign * x.read(0, xs);
            if let (1, Some(ys)) = (to.stride, y.contiguous(turns, numbers(y_source, code, &[]))) {
                scalars[to.at(0)..].iter_mut().zip(ys).for_each(|(to, y)| *to += factor * y);
            } else {
                for turn in 0..turns {
                    scalars[to.at(turn)] += factor * y.read(turn, numbers(y_source, code, scalars));
                }
            }
        },
    );
}

#[inline(always)]
fn contiguous_dot<S: Simd>(simd: S, x: &[f64], y: &[f64]) -> f64 {
    let ((x_vectors, x_rest), (y_vectors, y_rest)) = (S::as_simd_f64s(x), S::as_simd_f64s(y));
    let mut sums = simd.splat_f64s(0.0);
    for (&x, &y) in x_vectors.iter().zip(y_vectors) {
        sums = simd.mul_add_e_f64s(x, y, sums);
    }
    x_rest.iter().zip(y_rest).fold(simd.reduce_sum_f64s(sums), |sum, (x, y)| sum + x * y)
}
