//! Elementary and special functions in `f64`, written so that a loop over lanes vectorises.
//!
//! Nothing here branches on a number: each such `if` chooses between values that are already computed. `FMA` says
//! whether the processor has a fused multiply-add, without which `mul_add` is a slow call. The coefficients come
//! from `tools/coefficients.py`, highest power first.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// `log 2` in two parts. The first has 32 bits, so that its product with an exponent is exact.
const LN_2: (f64, f64) = (0.6931471803691238, 1.9082149292705877e-10);
const MANTISSA_BITS: u32 = 52;
const BIAS: u64 = 1023;
/// Doubles from here to twice this are one apart, so their low bits are an integer.
const TWO_TO_52: f64 = (1u64 << MANTISSA_BITS) as f64;
/// Beyond these, `exp` is zero or infinite.
const EXP_RANGE: (f64, f64) = (-746.0, 710.0);
/// Where the gamma functions change from a rational approximation to Stirling's series.
const ASYMPTOTIC: f64 = 8.0;
/// `(expm1(r) - r) / r^2`.
const EXP: &[f64] = &[
    2.5099037273481287e-8,
    2.762023006297631e-7,
    2.7557272027364493e-6,
    2.4801520997972658e-5,
    0.00019841269859925464,
    0.001388888891740564,
    0.00833333333333107,
    0.04166666666662374,
    0.16666666666666666,
    0.5000000000000001,
];
/// `(atanh(s) / s - 1) / s^2`, in `s^2`.
const ATANH: &[f64] = &[
    0.07309477024280256,
    0.07665760833158644,
    0.09091447517277486,
    0.11111105527847892,
    0.14285714313220707,
    0.19999999999949275,
    0.3333333333333335,
];

#[inline(always)]
fn multiply_add<const FMA: bool>(x: f64, y: f64, z: f64) -> f64 {
    if FMA { x.mul_add(y, z) } else { x * y + z }
}

/// Horner's rule on the even and the odd powers apart, which halves the chain of dependent instructions.
#[inline(always)]
pub fn polynomial<const FMA: bool>(x: f64, coefficients: &[f64]) -> f64 {
    let square = x * x;
    let (mut higher, mut lower) = (coefficients[0], coefficients[1]);
    for &coefficient in &coefficients[2..] {
        (higher, lower) = (lower, multiply_add::<FMA>(higher, square, coefficient));
    }
    multiply_add::<FMA>(higher, x, lower)
}

/// Two to the power of the low bits, less the bias.
#[inline(always)]
fn power_of_two(biased: u64) -> f64 {
    f64::from_bits(biased << MANTISSA_BITS)
}

/// The multiple `k` of `log 2` that is nearest to `x`, and an integer whose low bits are `k + offset`.
#[inline(always)]
fn nearest_doubling<const FMA: bool>(x: f64, offset: u64) -> (f64, u64) {
    let shift = 1.5 * TWO_TO_52 + offset as f64;
    let shifted = multiply_add::<FMA>(x, LOG2_E, shift);
    (shifted - shift, shifted.to_bits())
}

/// `x - k log 2`.
#[inline(always)]
fn reduced<const FMA: bool>(x: f64, k: f64) -> f64 {
    multiply_add::<FMA>(k, -LN_2.1, multiply_add::<FMA>(k, -LN_2.0, x))
}

/// `expm1(x - k log 2)`.
#[inline(always)]
fn reduced_expm1<const FMA: bool>(x: f64, k: f64) -> f64 {
    let r = reduced::<FMA>(x, k);
    multiply_add::<FMA>(r * r, polynomial::<FMA>(r, EXP), r)
}

/// `x 2^k`, from `k` plus twice the bias. Two factors reach the subnormal numbers and infinity, which one cannot.
#[inline(always)]
fn doubled(x: f64, exponent: u64) -> f64 {
    let half = exponent >> 1;
    x * power_of_two(half) * power_of_two(exponent - half)
}

#[inline(always)]
pub fn exp<const FMA: bool>(x: f64) -> f64 {
    let x = x.clamp(EXP_RANGE.0, EXP_RANGE.1);
    let (k, exponent) = nearest_doubling::<FMA>(x, 2 * BIAS);
    doubled(1.0 + reduced_expm1::<FMA>(x, k), exponent)
}

#[inline(always)]
pub fn expm1<const FMA: bool>(x: f64) -> f64 {
    let held = x.clamp(-40.0, EXP_RANGE.1);
    let (k, exponent) = nearest_doubling::<FMA>(held, BIAS - 1);
    let half_scale = power_of_two(exponent);
    let value = 2.0 * multiply_add::<FMA>(half_scale, reduced_expm1::<FMA>(held, k), half_scale - 0.5);
    if x.abs() < f64::EPSILON / 4.0 { x } else { value }
}

/// The biased exponent `k` that puts a normal `x / 2^k` between `sqrt(1/2)` and `sqrt(2)`.
#[inline(always)]
fn nearest_exponent(x: f64) -> u64 {
    x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> MANTISSA_BITS
}

#[inline(always)]
fn unbiased(exponent: u64, bias: f64) -> f64 {
    f64::from_bits(TWO_TO_52.to_bits() | exponent) - (TWO_TO_52 + bias)
}

/// The `k` and the small `f` for which a positive `x` is `2^k (1 + f)`.
#[inline(always)]
fn reduce_log(x: f64) -> (f64, f64) {
    let subnormal = x < f64::MIN_POSITIVE;
    let normal = x * if subnormal { TWO_TO_52 } else { 1.0 };
    let bias = if subnormal { BIAS as f64 + f64::from(MANTISSA_BITS) } else { BIAS as f64 };
    let exponent = nearest_exponent(normal);
    let mantissa = f64::from_bits(normal.to_bits().wrapping_sub(exponent.wrapping_sub(BIAS) << MANTISSA_BITS));
    (unbiased(exponent, bias), mantissa - 1.0)
}

/// `k log 2 + log1p(f)`, by `log1p(f) = 2 atanh(s)` for `s = f / (2 + f)`.
#[inline(always)]
fn assemble_log<const FMA: bool>(k: f64, f: f64) -> f64 {
    let s = f / (2.0 + f);
    let square = s * s;
    // 2 s = f - s f, which leaves the largest term free of the division's rounding.
    let correction = multiply_add::<FMA>(2.0 * square, polynomial::<FMA>(square, ATANH), -f);
    multiply_add::<FMA>(k, LN_2.0, f + multiply_add::<FMA>(s, correction, k * LN_2.1))
}

/// A logarithm's `value`, or what it should be where `x` is not positive and finite.
#[inline(always)]
fn with_log_edges(x: f64, value: f64) -> f64 {
    let edge = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let value = if x < f64::INFINITY { value } else { x };
    if x > 0.0 { value } else { edge }
}

#[inline(always)]
pub fn log<const FMA: bool>(x: f64) -> f64 {
    let (k, f) = reduce_log(x);
    with_log_edges(x, assemble_log::<FMA>(k, f))
}

#[inline(always)]
pub fn log1p<const FMA: bool>(x: f64) -> f64 {
    let exponent = nearest_exponent(1.0 + x);
    // 2^-k, by way of 2^(2-k), which is a normal number for every k.
    let scale = 0.25 * power_of_two((2 * BIAS + 2).wrapping_sub(exponent));
    let f = multiply_add::<FMA>(x, scale, scale - 1.0);
    with_log_edges(1.0 + x, assemble_log::<FMA>(unbiased(exponent, BIAS as f64), f))
}

/// The rounded sum and its error, where `large` is zero or no smaller than `small` (Dekker, 1971).
#[inline(always)]
fn ordered_two_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, small - (sum - large))
}

/// `log x` as the sum of two doubles, to about 59 bits.
#[inline(always)]
fn extended_log(x: f64) -> (f64, f64) {
    let (k, f) = reduce_log(x);
    let (divisor, divisor_error) = ordered_two_sum(2.0, f);
    let inverse = 1.0 / divisor;
    let s = f * inverse;
    let s_error = s.mul_add(-divisor_error, s.mul_add(-divisor, f)) * inverse;
    let square = s * s;
    let tail = square.mul_add(s.mul_add(polynomial::<true>(square, ATANH), s_error), s_error);
    let (high, low) = ordered_two_sum(k * LN_2.0, 2.0 * s);
    let (high, low) = ordered_two_sum(high, tail.mul_add(2.0, k.mul_add(LN_2.1, low)));
    (with_log_edges(x, high), low)
}

/// `exp(high + low)`, with so small an error before its last rounding that a result which a double holds is exact.
#[inline(always)]
fn extended_exp(high: f64, low: f64) -> f64 {
    let held = high.clamp(EXP_RANGE.0, EXP_RANGE.1);
    let low = if held == high { low } else { 0.0 };
    let (k, exponent) = nearest_doubling::<true>(held, 2 * BIAS);
    let (r, r_error) = ordered_two_sum(k.mul_add(-LN_2.0, held), k.mul_add(-LN_2.1, low));
    let (line, line_error) = ordered_two_sum(1.0, r);
    doubled(line + (r * r).mul_add(polynomial::<true>(r, EXP), r_error.mul_add(line, line_error)), exponent)
}

/// As C's `pow`. Its extra bits need the fused multiply-add, and without that it is C's.
#[inline(always)]
pub fn pow<const FMA: bool>(x: f64, y: f64) -> f64 {
    if !FMA {
        return x.powf(y);
    }
    let (high, low) = extended_log(x.abs());
    let product = y * high;
    let size = extended_exp(product, y.mul_add(low, y.mul_add(high, -product)));
    let size = if (y == 0.0) | (high == 0.0) { 1.0 } else { size };
    let whole = y.floor() == y;
    let signed = if whole & ((0.5 * y).floor() != 0.5 * y) { size.copysign(x) } else { size };
    if !whole & (x < 0.0) & x.is_finite() { f64::NAN } else { signed }
}

/// `exp(-|x|)` as a numerator and a denominator, for a caller that has to divide anyway.
///
/// Padé's approximant of order six has half the terms of a polynomial. Both parts are scaled up, so that one power of two
/// reaches the subnormal numbers.
#[inline(always)]
fn decay<const FMA: bool>(x: f64) -> (f64, f64) {
    const SCALE_BITS: u64 = 60;
    let x = (-x.abs()).clamp(EXP_RANGE.0, f64::INFINITY);
    let (k, exponent) = nearest_doubling::<FMA>(x, BIAS + SCALE_BITS);
    let r = reduced::<FMA>(x, k);
    let horner = |sum, coefficient| multiply_add::<FMA>(sum, r * r, coefficient);
    let even = horner(horner(horner(1.0 / 665_280.0, 1.0 / 792.0), 5.0 / 44.0), 1.0);
    let odd = horner(horner(1.0 / 15_840.0, 1.0 / 66.0), 0.5);
    let [above, below] = [multiply_add::<FMA>(r, odd, even), multiply_add::<FMA>(-r, odd, even)];
    (above * power_of_two(exponent), below * power_of_two(BIAS + SCALE_BITS))
}

/// `log(1 + exp(-|x|))`.
#[inline(always)]
fn log1p_decay<const FMA: bool>(x: f64) -> f64 {
    /// `(atanh(s) / s - 1) / s^2`, in `s^2`, up to `s = 1/3`.
    const ATANH_TO_THIRD: &[f64] = &[
        0.08081150684979935,
        0.04400804373171073,
        0.060004457397225465,
        0.06657082326475075,
        0.0769278435740582,
        0.0909089474446906,
        0.11111111358125861,
        0.14285714283561113,
        0.2000000000000726,
        0.3333333333333333,
    ];
    let (above, below) = decay::<FMA>(x);
    let twice_s = above / multiply_add::<FMA>(above, 0.5, below);
    let square = 0.25 * twice_s * twice_s;
    multiply_add::<FMA>(twice_s * square, polynomial::<FMA>(square, ATANH_TO_THIRD), twice_s)
}

#[inline(always)]
pub fn log1p_exp<const FMA: bool>(x: f64) -> f64 {
    log1p_decay::<FMA>(x) + if x > 0.0 { x } else { 0.0 }
}

#[inline(always)]
pub fn log_sum_exp<const FMA: bool>(x: f64, y: f64) -> f64 {
    // Equal infinities are no distance apart.
    let distance = if x == y { 0.0 } else { x - y };
    log1p_decay::<FMA>(distance) + if x > y { x } else { y }
}

#[inline(always)]
pub fn inv_logit<const FMA: bool>(x: f64) -> f64 {
    let (above, below) = decay::<FMA>(x);
    (if x > 0.0 { below } else { above }) / (above + below)
}

#[inline(always)]
pub fn tanh<const FMA: bool>(x: f64) -> f64 {
    let growth = expm1::<FMA>((2.0 * x.abs()).clamp(0.0, 40.0));
    (growth / (growth + 2.0)).copysign(x)
}

#[inline(always)]
fn nan_if_negative(x: f64, value: f64) -> f64 {
    if x >= 0.0 { value } else { f64::NAN }
}

/// After Shepherd and Laframboise (1981).
#[inline(always)]
pub fn erfcx<const FMA: bool>(x: f64) -> f64 {
    /// `(x + 1/2) erfcx(x)`, in `(x - 3) / (x + 3)`.
    const ERFCX: &[f64] = &[
        4.965700125800075e-10,
        -1.5847872307241672e-9,
        -6.676023998444647e-9,
        1.3889484215133759e-8,
        5.0966349280418354e-8,
        -6.019346337671428e-8,
        -3.083682482164236e-7,
        1.6824503348729466e-7,
        1.736244923185976e-6,
        -3.593073617334491e-7,
        -1.0050305074247452e-5,
        2.4720155527495804e-6,
        6.254968387790396e-5,
        -5.2579140409703645e-5,
        -0.00038991613783840066,
        0.0009443450454131373,
        0.0012646959082818821,
        -0.011885257445330734,
        0.034154013671970386,
        -0.059636831708408,
        0.06482257935138094,
        -0.023781147176709486,
        -0.0678105530622906,
        0.6265040291348648,
    ];
    nan_if_negative(x, polynomial::<FMA>(1.0 - 6.0 / (x + 3.0), ERFCX) / (x + 0.5))
}

#[inline(always)]
pub fn lgamma<const FMA: bool>(x: f64) -> f64 {
    /// The numerator and the denominator of `lgamma(1 + t) / (t (t - 1))`.
    const LGAMMA: [&[f64]; 2] = [
        &[
            1.7231756296159287e-9,
            2.67196744220155e-6,
            0.00024146260039008,
            0.006601060675830179,
            0.07675166619622005,
            0.4408405297559342,
            1.340314591009989,
            2.182001153834339,
            1.7880994000371917,
            0.5772156649015329,
        ],
        &[
            5.515475519504267e-7,
            7.465107711874914e-5,
            0.002836709644691706,
            0.04511819688841207,
            0.3567440536232799,
            1.5305260994099101,
            3.70061839458585,
            5.007679360370888,
            3.52268812542819,
            1.0,
        ],
    ];
    /// `x` times the error of Stirling's formula, in `1 / x^2`.
    const STIRLING: &[f64] = &[
        -0.0016526805241297386,
        0.0008372865855160811,
        -0.0005952026385896389,
        0.0007936506651999191,
        -0.002777777777606783,
        0.0833333333333333,
    ];
    /// `(log(2 pi) - 1) / 2`.
    const CONSTANT: f64 = 0.4189385332046727;
    let log_x = log::<FMA>(x);
    let (t, shift) = if x < 1.0 { (x, log_x) } else { (x - 1.0, 0.0) };
    let (above, below) = (polynomial::<FMA>(t, LGAMMA[0]), polynomial::<FMA>(t, LGAMMA[1]));
    // One division serves both ranges.
    let (above, below) = if x < ASYMPTOTIC { (above, below) } else { (1.0, x) };
    let ratio = above / below;
    let near = multiply_add::<FMA>(t * (t - 1.0), ratio, 0.0 - shift);
    let tail = multiply_add::<FMA>(ratio, polynomial::<FMA>(ratio * ratio, STIRLING), CONSTANT);
    let far = multiply_add::<FMA>(x - 0.5, log_x - 1.0, tail);
    if x < ASYMPTOTIC { near } else { far }
}

#[inline(always)]
pub fn digamma<const FMA: bool>(x: f64) -> f64 {
    /// The positive root, in two parts.
    const ROOT: (f64, f64) = (1.4616321449683622, 9.549995429965697e-17);
    /// The numerator and the denominator of `x digamma(x) / (x - root)`.
    const DIGAMMA: [&[f64]; 2] = [
        &[
            1.3399144487250064e-8,
            3.6593593181803457e-6,
            0.00023884791352003375,
            0.006117892862876337,
            0.0749528704168966,
            0.48073472391573646,
            1.659136163795035,
            2.9892756839874393,
            2.4994389321765245,
            0.6841666717870696,
        ],
        &[
            1.8641930925814515e-9,
            7.223802617554906e-7,
            6.018838862205868e-5,
            0.0018996982822118192,
            0.028300105987783743,
            0.22061784355940717,
            0.9363671589738242,
            2.13408714272987,
            2.391877950966004,
            1.0,
        ],
    ];
    /// `x^2 (log(x) - 1 / (2 x) - digamma(x))`, in `1 / x^2`.
    const DIGAMMA_TAIL: &[f64] = &[
        -0.017712166142862917,
        0.007519127607686861,
        -0.004166218196274411,
        0.003968252345999081,
        -0.008333333331175344,
        0.08333333333333287,
    ];
    let above = (x - ROOT.0 - ROOT.1) * polynomial::<FMA>(x, DIGAMMA[0]);
    let below = x.abs() * polynomial::<FMA>(x, DIGAMMA[1]);
    let (above, below) = if x < ASYMPTOTIC { (above, below) } else { (1.0, x) };
    let ratio = above / below;
    let tail = multiply_add::<FMA>(ratio, polynomial::<FMA>(ratio * ratio, DIGAMMA_TAIL), 0.5);
    let far = multiply_add::<FMA>(-ratio, tail, log::<FMA>(x));
    nan_if_negative(x, if x < ASYMPTOTIC { ratio } else { far })
}

#[inline(always)]
pub fn trigamma<const FMA: bool>(x: f64) -> f64 {
    /// `x^3 (trigamma(x) - 1 / x - 1 / (2 x^2))`, in `1 / x^2`.
    const TRIGAMMA_TAIL: &[f64] = &[
        0.858760127670707,
        -0.24700079930061297,
        0.0756948732812443,
        -0.033332997562471184,
        0.023809522945809732,
        -0.03333333333249574,
        0.16666666666666655,
    ];
    let inverse = 1.0 / (x + ASYMPTOTIC);
    let tail = multiply_add::<FMA>(inverse, polynomial::<FMA>(inverse * inverse, TRIGAMMA_TAIL), 0.5);
    let mut sum = multiply_add::<FMA>(inverse * inverse, tail, inverse);
    for step in (0..ASYMPTOTIC as u32).rev() {
        let shifted = x + f64::from(step);
        sum += 1.0 / (shifted * shifted);
    }
    nan_if_negative(x, sum)
}

#[cfg(test)]
mod tests;
