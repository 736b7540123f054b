//! The IR's primitives, on lanes and on scalars. They are kept out of the machine's loop, whose registers they would
//! crowd.

use pulp::Simd;

use super::lanes::{Lanes, has_fma, vectorized_for};
use crate::ir::{Binary, Unary};

/// Repeats an expression for each operation of a kind, as a constant of the given name, so that it folds and
/// vectorises. The operation is found by branches, for the reason given at [`Operation`](super::code::Operation).
macro_rules! specialize {
    (Unary, $($rest:tt)+) => {
        specialize!([Unary: Negate Abs Not ToReal ToInt IsNan IsFinite ValueOf ChangeOf Tolerance Floor Sqrt Exp Expm1
            Log Log1p Sin Cos Atan Tanh InvLogit Log1pExp Erfcx Lgamma Digamma Trigamma], $($rest)+)
    };
    (Binary, $($rest:tt)+) => {
        specialize!([Binary: Add Subtract Multiply Divide Quotient Remainder Pow Min Max Scale LogSumExp Less
            LessOrEqual Equal NotEqual And Or], $($rest)+)
    };
    ([$kind:ident: $($name:ident)+], $operation:ident as $constant:ident => $expression:expr) => {{
        let ($($kind::$name)|+) = $operation;
        let number = std::hint::black_box($operation as u32 * 100);
        $(if number == $kind::$name as u32 * 100 {
            const $constant: $kind = $kind::$name;
            $expression
        } else)+ {
            unreachable!("the pattern above shows that the list is whole")
        }
    }};
}

macro_rules! compute {
    ($operation:ident($($operand:expr),+)) => {
        if const { has_fma::<S>() } { $operation.compute::<true>($($operand),+) } else { $operation.compute::<false>($($operand),+) }
    };
}

/// Computes a row apart and then stores it, which shows the compiler that it overwrites no operand.
macro_rules! each_lane {
    ($rows:ident[$to:ident] = $operation:ident($($operand:ident),+)) => {{
        let mut result = Lanes::ZERO;
        for (lane, result) in result.0.iter_mut().enumerate() {
            *result = compute!($operation($($rows[$operand].0[lane]),+));
        }
        $rows[$to] = result;
    }};
}

#[cfg(target_arch = "x86_64")]
pub(super) use specialize;

#[inline(never)]
pub(super) fn unary<S: Simd>(simd: S, operation: Unary, rows: &mut [Lanes], to: usize, x: usize) {
    vectorized_for(
        simd,
        #[inline(always)]
        move || specialize!(Unary, operation as KNOWN => each_lane!(rows[to] = KNOWN(x))),
    );
}

#[inline(never)]
pub(super) fn binary<S: Simd>(simd: S, operation: Binary, rows: &mut [Lanes], to: usize, x: usize, y: usize) {
    vectorized_for(
        simd,
        #[inline(always)]
        move || specialize!(Binary, operation as KNOWN => each_lane!(rows[to] = KNOWN(x, y))),
    );
}

#[inline(never)]
pub(super) fn scalar_unary<S: Simd>(simd: S, operation: Unary, x: f64) -> f64 {
    vectorized_for(
        simd,
        #[inline(always)]
        move || specialize!(Unary, operation as KNOWN => compute!(KNOWN(x))),
    )
}

#[inline(never)]
pub(super) fn scalar_binary<S: Simd>(simd: S, operation: Binary, x: f64, y: f64) -> f64 {
    vectorized_for(
        simd,
        #[inline(always)]
        move || specialize!(Binary, operation as KNOWN => compute!(KNOWN(x, y))),
    )
}
