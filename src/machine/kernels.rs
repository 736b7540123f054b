//! Whole loops of `to[i] += x[i] y[i]`, run with what does not change from turn to turn held in registers.

use pulp::Simd;

use super::code::{Action, Code, Instruction, Operation, Source};
use super::execute::{State, int, within};
use super::lanes::{LANES, Lanes};

/// The most vectors that are held at a time: half of AVX2's registers.
const HELD: usize = 8;

/// The addresses that a loop visits.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Walk {
    pub start: i32,
    pub stride: i32,
}

impl Walk {
    #[inline(always)]
    pub fn at(self, turn: usize) -> usize {
        self.start.wrapping_add(self.stride.wrapping_mul(turn as i32)) as u32 as usize
    }

    /// The turn's element, or any other if that is out of range.
    #[inline(always)]
    pub fn read<T>(self, turn: usize, elements: &[T]) -> &T {
        &elements[within(self.at(turn) as i32, elements.len())]
    }

    #[inline(always)]
    pub fn contiguous<T>(self, turns: usize, elements: &[T]) -> Option<&[T]> {
        elements.get(self.at(0)..)?.get(..turns).filter(|_| self.stride == 1)
    }
}

/// One run of a kernel.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub to: Walk,
    pub x: Walk,
    pub y: Walk,
    pub turns: usize,
    pub sign: f64,
}

#[inline(always)]
fn numbers<'a>(source: Source, code: &'a Code, scalars: &'a [f64]) -> &'a [f64] {
    match source {
        Source::Table(table) => code.table(table as usize).unwrap_or_default(),
        Source::Scalars | Source::Lanes => scalars,
    }
}

/// Does one of the instructions that name a kernel.
#[inline(always)]
pub(super) fn execute<S: Simd>(
    simd: S,
    state: &mut State,
    code: &Code,
    Instruction { operation, slots, .. }: &Instruction,
) {
    let Operation::Kernel(action, id) = *operation else { return };
    let State { offsets, scalars, lanes, batches, .. } = state;
    let (kernel, batch) = (&code.kernels[id as usize], &mut batches[id as usize]);
    let walk = |operand: usize| Walk { start: int(offsets, slots[operand]), stride: kernel.strides[operand] };
    let turns = int(offsets, slots[3]).max(0) as usize;
    let run = Run { to: walk(0), x: walk(1), y: walk(2), turns, sign: kernel.sign };
    let shared = numbers(kernel.sources[1], code, scalars);
    match kernel.sources {
        _ if action == Action::Settle => batch.settle(simd, lanes),
        _ if action == Action::Discard => batch.clear(),
        _ if turns == 0 => {}
        _ if action == Action::Defer => batch.defer(simd, run, shared, lanes),
        _ if action == Action::Foresee && batch.foresee(simd, run, kernel.leap, shared, lanes).is_some() => {}
        [Source::Lanes, Source::Lanes] if run.to.stride == 0 => dot::<S, false>(simd, run, &[], lanes),
        [Source::Lanes, Source::Lanes] => spread::<S, false>(simd, run, &[], lanes),
        [Source::Lanes, _] if run.to.stride == 0 => dot::<S, true>(simd, run, shared, lanes),
        [Source::Lanes, _] => spread::<S, true>(simd, run, shared, lanes),
        _ => in_scalars(simd, code, kernel.sources, run, scalars),
    }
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
fn add_products<S: Simd>(simd: S, sums: &mut [S::f64s], x: [S::f64s; HELD], y: [S::f64s; HELD]) {
    for vector in 0..span::<S>() {
        sums[vector] = simd.mul_add_e_f64s(x[vector], y[vector], sums[vector]);
    }
}

#[inline(always)]
fn dot<S: Simd, const SHARED: bool>(simd: S, run: Run, numbers: &[f64], rows: &mut [Lanes]) {
    for first in (0..LANES / S::F64_LANES).step_by(HELD) {
        let mut sums = [simd.splat_f64s(0.0); HELD];
        let contiguous = run.x.contiguous(run.turns, rows).zip(run.y.contiguous(run.turns, numbers));
        if let Some((xs, ys)) = contiguous {
            for (x, &y) in xs.iter().zip(ys) {
                add_products(simd, &mut sums, held::<S>(x, first), [simd.splat_f64s(y); HELD]);
            }
        } else {
            for turn in 0..run.turns {
                let y = factor::<S, SHARED>(simd, run.y, turn, first, numbers, rows);
                add_products(simd, &mut sums, held::<S>(run.x.read(turn, rows), first), y);
            }
        }
        let to = &mut rows[run.to.at(0)].vectors_mut::<S>()[first..];
        add_products(simd, to, sums, [simd.splat_f64s(run.sign); HELD]);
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
            add_products(simd, &mut rows[run.to.at(turn)].vectors_mut::<S>()[first..], x, y);
        }
    }
}

#[inline(always)]
fn in_scalars<S: Simd>(simd: S, code: &Code, [x_source, y_source]: [Source; 2], run: Run, scalars: &mut [f64]) {
    let Run { to, x, y, turns, sign } = run;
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
    let apart = match y_source {
        _ if to.stride != 1 || y.stride != 1 => None,
        Source::Table(_) => y.contiguous(turns, numbers(y_source, code, &[])).map(|ys| (&mut scalars[to.at(0)..], ys)),
        _ => scalars.get_disjoint_mut([to, y].map(|walk| walk.at(0)..walk.at(turns))).ok().map(|[to, ys]| (to, &*ys)),
    };
    if let Some((to, ys)) = apart {
        to.iter_mut().zip(ys).for_each(|(to, y)| *to += factor * y);
    } else {
        for turn in 0..turns {
            scalars[to.at(turn)] += factor * y.read(turn, numbers(y_source, code, scalars));
        }
    }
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
