//! Runs of one kernel that are done together, as a matrix product. That loads each row of lanes once for many runs.

use pulp::Simd;

use super::kernels::{Run, Walk};
use super::lanes::{Lanes, vectorized_for};
use super::product::{Weights, add_product};

/// The most runs that are done together.
const RUNS: usize = 24;

/// Runs that wait to be done, or that were done ahead of their time. Their `y` is shared.
#[derive(Clone, Default)]
pub(super) struct Batch {
    /// Of the operand that the runs have in common.
    common: Walk,
    turns: usize,
    /// For each run that waits, its `x`. For each that was foreseen, its sum.
    rows: Vec<Lanes>,
    /// The `y` of the runs that wait, one after another.
    weights: Vec<f64>,
    /// The foreseen runs that have come, and where the next one's `y` should start.
    come: usize,
    expected: i32,
}

impl Batch {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.weights.clear();
    }

    /// Takes a run of `to[i] += x y[i]`, after settling those before if there is no room or their `to` differs.
    #[inline(always)]
    pub fn defer<S: Simd>(&mut self, simd: S, run: Run, numbers: &[f64], rows: &mut [Lanes]) {
        if self.rows.len() == RUNS || (self.common, self.turns) != (run.to, run.turns) {
            self.settle(simd, rows);
            (self.common, self.turns) = (run.to, run.turns);
        }
        match run.y.contiguous(run.turns, numbers) {
            Some(weights) => self.weights.extend(weights.iter().map(|weight| run.sign * weight)),
            None => self.weights.extend((0..run.turns).map(|turn| run.sign * run.y.read(turn, numbers))),
        }
        self.rows.push(*run.x.read(0, rows));
    }

    #[inline(never)]
    pub fn settle<S: Simd>(&mut self, simd: S, rows: &mut [Lanes]) {
        let (to, weights, factors) = (self.common, Weights::by_columns(&self.weights, self.turns), &self.rows[..]);
        vectorized_for(
            simd,
            #[inline(always)]
            move || add_product(simd, rows, |turn| to.at(turn), weights, factors),
        );
        self.clear();
    }

    /// Does a run of `to += x[i] y[i]`, in the hope that the next have the same `x`, and each a `y` that is `leap` on.
    /// Gives nothing, and does nothing, if an operand is out of range.
    #[inline(always)]
    pub fn foresee<S: Simd>(
        &mut self,
        simd: S,
        run: Run,
        leap: i32,
        numbers: &[f64],
        rows: &mut [Lanes],
    ) -> Option<()> {
        if self.come >= self.rows.len() || (self.common, self.turns, self.expected) != (run.x, run.turns, run.y.start) {
            self.look_ahead(simd, run, leap as usize, numbers, rows)?;
        }
        let (to, sums) = (rows[run.to.at(0)].vectors_mut::<S>(), self.rows[self.come].vectors::<S>());
        for (to, &sum) in to.iter_mut().zip(sums) {
            *to = simd.mul_add_e_f64s(sum, simd.splat_f64s(run.sign), *to);
        }
        (self.come, self.expected) = (self.come + 1, run.y.start.wrapping_add(leap));
        Some(())
    }

    #[inline(never)]
    fn look_ahead<S: Simd>(&mut self, simd: S, run: Run, leap: usize, numbers: &[f64], rows: &[Lanes]) -> Option<()> {
        let (terms, numbers) = (run.x.contiguous(run.turns, rows)?, numbers.get(run.y.at(0)..)?);
        let column_stride = usize::try_from(run.y.stride).ok()?;
        let runs = RUNS.min(1 + numbers.len().checked_sub((run.turns - 1).checked_mul(column_stride)? + 1)? / leap);
        (self.common, self.turns, self.come) = (run.x, run.turns, 0);
        self.rows.clear();
        self.rows.resize(runs, Lanes::ZERO);
        let (sums, weights) = (&mut self.rows[..], Weights { numbers, rows: runs, row_stride: leap, column_stride });
        vectorized_for(
            simd,
            #[inline(always)]
            move || add_product(simd, sums, |row| row, weights, terms),
        );
        Some(())
    }
}
