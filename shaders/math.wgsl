// The primitives of `src/ir/primitive.rs` in `f32`, and on ints.
//
// WGSL lets a compiler reorder float algebra and assume that nothing is infinite or NaN, and promises little of its
// built-in functions. So infinities and NaN are made and tested as bits, and a built-in is used only where it is
// promised to be accurate. Subnormal numbers may count as zero. The coefficients come from `tools/coefficients.py`.

// Zero, which the kernel copies from a uniform so that the compiler cannot know it.
var<private> opaque_zero: u32;

const SIGN_BIT = 0x80000000u;
const INFINITY_BITS = 0x7f800000u;
const LEAST_NORMAL_BITS = 0x00800000u;
// `exp` overflows above the first, and is subnormal below the second.
const EXP_HIGHEST = 88.72283f;
const EXP_LOWEST = -87.33654f;
// Where the gamma functions change from a rational approximation to Stirling's series.
const ASYMPTOTIC = 8.0f;
// The whole powers that `pow` makes by multiplying, so that 10^2 is exactly 100.
const EXACT_POWERS = 32.0f;

fn opaque_bits(x: f32) -> u32 {
    return bitcast<u32>(x) ^ opaque_zero;
}

// The same number, of which the compiler then knows nothing.
fn opaque(x: f32) -> f32 {
    return bitcast<f32>(opaque_bits(x));
}

// Ordered as `abs(x)` is, with NaN above infinity.
fn magnitude_bits(x: f32) -> u32 {
    return opaque_bits(x) & ~SIGN_BIT;
}

// `x`, negated if the sign bit of `sign` is set.
fn flip_sign(x: f32, sign: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ (bitcast<u32>(sign) & SIGN_BIT));
}

fn f32_infinity() -> f32 {
    return bitcast<f32>(INFINITY_BITS | opaque_zero);
}

fn f32_negative_infinity() -> f32 {
    return bitcast<f32>(SIGN_BIT | INFINITY_BITS | opaque_zero);
}

fn f32_nan() -> f32 {
    return bitcast<f32>(0x7fc00000u | opaque_zero);
}

fn f32_is_nan(x: f32) -> bool {
    return magnitude_bits(x) > INFINITY_BITS;
}

fn f32_is_finite(x: f32) -> bool {
    return magnitude_bits(x) < INFINITY_BITS;
}

// Whether `x` is finite, above zero and not subnormal.
fn f32_is_ordinary_positive(x: f32) -> bool {
    return opaque_bits(x) - LEAST_NORMAL_BITS < INFINITY_BITS - LEAST_NORMAL_BITS;
}

fn f32_is_zero(x: f32) -> bool {
    return magnitude_bits(x) < LEAST_NORMAL_BITS;
}

fn neither_is_nan(x: f32, y: f32) -> bool {
    return max(magnitude_bits(x), magnitude_bits(y)) <= INFINITY_BITS;
}

fn f32_less(x: f32, y: f32) -> bool {
    return (x < y) & neither_is_nan(x, y);
}

fn f32_less_or_equal(x: f32, y: f32) -> bool {
    return (x <= y) & neither_is_nan(x, y);
}

fn f32_equal(x: f32, y: f32) -> bool {
    return (x == y) & neither_is_nan(x, y);
}

fn f32_not_equal(x: f32, y: f32) -> bool {
    return !f32_equal(x, y);
}

fn int_quotient(x: i32, y: i32) -> i32 {
    return select(x / y, 0, y == 0);
}

fn int_remainder(x: i32, y: i32) -> i32 {
    return select(x - y * (x / y), 0, y == 0);
}

fn f32_to_real(x: i32) -> f32 {
    return f32(x);
}

fn f32_to_int(x: f32) -> i32 {
    let saturated = select(i32(x), 0x7fffffff, x >= 0x1p31f);
    return select(saturated, 0, f32_is_nan(x));
}

fn f32_negate(x: f32) -> f32 {
    return -x;
}

fn f32_abs(x: f32) -> f32 {
    return abs(x);
}

fn f32_value_of(x: f32) -> f32 {
    return x;
}

fn f32_change_of(x: f32) -> f32 {
    return 0.0;
}

fn f32_tolerance(x: f32) -> f32 {
    return f32_max(1e-4, x);
}

fn f32_add(x: f32, y: f32) -> f32 {
    return x + y;
}

fn f32_subtract(x: f32, y: f32) -> f32 {
    return x - y;
}

fn f32_multiply(x: f32, y: f32) -> f32 {
    return x * y;
}

fn f32_divide(x: f32, y: f32) -> f32 {
    return x / y;
}

fn f32_min(x: f32, y: f32) -> f32 {
    return select(y, x, f32_less(x, y));
}

fn f32_max(x: f32, y: f32) -> f32 {
    return select(y, x, f32_less(y, x));
}

fn f32_scale(x: f32, y: f32) -> f32 {
    return select(x * y, 0.0, f32_is_zero(x));
}

fn f32_floor(x: f32) -> f32 {
    return select(x, floor(x), f32_is_finite(x));
}

// The value of a function on `x >= 0` where `x` is not an ordinary positive number.
fn edge_value(x: f32, at_zero: f32, at_infinity: f32) -> f32 {
    return select(select(f32_nan(), at_infinity, opaque_bits(x) == INFINITY_BITS), at_zero, f32_is_zero(x));
}

fn f32_sqrt(x: f32) -> f32 {
    return select(edge_value(x, 0.0, x), sqrt(x), f32_is_ordinary_positive(x));
}

// `exp(-abs(x))`.
fn f32_decay(x: f32) -> f32 {
    let beyond = magnitude_bits(x) > bitcast<u32>(-EXP_LOWEST);
    return select(exp(-abs(x)), select(0.0, x, f32_is_nan(x)), beyond);
}

fn f32_exp(x: f32) -> f32 {
    let value = select(select(exp(x), 0.0, x < EXP_LOWEST), f32_infinity(), x > EXP_HIGHEST);
    return select(value, x, f32_is_nan(x));
}

fn f32_expm1(x: f32) -> f32 {
    let leading = ((0.0001995966 * x + 0.0013997771) * x + 0.008333191) * x + 0.041665304;
    let series = ((leading * x + 0.16666667) * x + 0.50000006) * x + 1.0;
    return select(f32_exp(x) - 1.0, x * series, magnitude_bits(x) < bitcast<u32>(0.5f));
}

// `log(x)`, given also `x - 1`. Near one the built-in has only an absolute accuracy.
fn f32_log_with_excess(x: f32, excess: f32) -> f32 {
    let leading = ((-0.13675655 * excess + 0.15583579) * excess - 0.16628845) * excess + 0.19958644;
    let series = ((leading * excess - 0.25000304) * excess + 0.3333366) * excess - 0.5;
    let value = select(log(x), excess + excess * excess * series, abs(excess) < 0.25);
    return select(edge_value(x, f32_negative_infinity(), x), value, f32_is_ordinary_positive(x));
}

fn f32_log(x: f32) -> f32 {
    return f32_log_with_excess(x, opaque(x - 1.0));
}

fn f32_log1p(x: f32) -> f32 {
    return f32_log_with_excess(1.0 + x, x);
}

// `log(1 + exp(-abs(x)))`.
fn f32_log1p_decay(x: f32) -> f32 {
    let decay = f32_decay(x);
    let leading = ((-0.0044690534 * decay + 0.025235571) * decay - 0.06677679) * decay + 0.115635015;
    let middle = ((leading * decay - 0.15848371) * decay + 0.19854324) * decay - 0.24986556;
    let series = (middle * decay + 0.33332843) * decay - 0.49999997;
    return decay + decay * decay * series;
}

fn f32_log1p_exp(x: f32) -> f32 {
    return f32_log1p_decay(x) + select(0.0, x, x > 0.0);
}

fn f32_log_sum_exp(x: f32, y: f32) -> f32 {
    // Equal infinities are no distance apart.
    let gap = select(x - y, 0.0, opaque_bits(x) == bitcast<u32>(y));
    return select(y, x, x > y) + f32_log1p_decay(gap);
}

fn f32_inv_logit(x: f32) -> f32 {
    let decay = f32_decay(x);
    return select(decay, 1.0, x > 0.0) / (1.0 + decay);
}

fn f32_tanh(x: f32) -> f32 {
    let change = opaque(f32_expm1(-2.0 * abs(x)));
    return flip_sign(abs(change) / (2.0 + change), x);
}

// What `pow` multiplies `abs(x)^y` by: -1, 1 or NaN.
fn sign_of_power(x: f32, whole: bool, odd: bool) -> f32 {
    let undefined = f32_is_ordinary_positive(-x) & !whole;
    return select(select(1.0, flip_sign(1.0, x), odd), f32_nan(), undefined);
}

fn f32_pow(x: f32, y: f32) -> f32 {
    let whole = f32_equal(f32_floor(y), y);
    if whole & (abs(y) <= EXACT_POWERS) {
        var power = 1.0;
        var factor = select(x, 1.0 / x, y < 0.0);
        for (var bits = u32(abs(y)); bits != 0u; bits >>= 1u) {
            power = select(power, power * factor, (bits & 1u) == 1u);
            factor *= factor;
        }
        return power;
    }
    let odd = whole & f32_not_equal(f32_floor(0.5 * y), 0.5 * y);
    return sign_of_power(x, whole, odd) * f32_exp(f32_scale(f32_log(abs(x)), y));
}

// The sine and the cosine of an angle within an eighth of a turn of zero.
fn f32_small_sine_cosine(x: f32) -> vec2<f32> {
    let square = x * x;
    let sine = (-0.00019586782 * square + 0.008332743) * square - 0.16666664;
    let cosine = ((2.4462248e-5 * square - 0.0013887577) * square + 0.04166665) * square - 0.5;
    return vec2(x + x * square * sine, 1.0 + square * cosine);
}

// The sine of `x` plus some quarter turns. Past 1e4, the error grows like the spacing of the arguments.
fn f32_turned_sine(x: f32, quarters: i32) -> f32 {
    let turns = round(x * 0.63661977);
    // Cody and Waite's reduction, with pi / 2 in parts whose products with `turns` are exact.
    var rest = opaque(x - turns * 1.5703125);
    rest = opaque(rest - turns * 4.837512969970703e-4);
    rest = opaque(rest - turns * 7.549533620476723e-8);
    let pair = f32_small_sine_cosine(clamp(rest - turns * 2.563344e-12, -1.0, 1.0));
    let quadrant = i32(turns) + quarters;
    let value = select(pair.x, pair.y, (quadrant & 1) == 1);
    return select(f32_nan(), select(value, -value, (quadrant & 2) == 2), f32_is_finite(x));
}

fn f32_sin(x: f32) -> f32 {
    return f32_turned_sine(x, 0);
}

fn f32_cos(x: f32) -> f32 {
    return f32_turned_sine(x, 1);
}

// The multiple of pi / 4 that is nearest to `atan(size)`.
fn nearest_eighth_turn(size: f32) -> f32 {
    return f32(size > 0.41421357) + f32(size > 2.4142137);
}

fn f32_atan(x: f32) -> f32 {
    let size = select(1e30, abs(x), abs(x) < 1e30);
    let eighths = nearest_eighth_turn(size);
    let rest = select(select(size, (size - 1.0) / (size + 1.0), eighths == 1.0), -1.0 / size, eighths == 2.0);
    let square = rest * rest;
    let series = ((0.085163005 * square - 0.14023286) * square + 0.19991198) * square - 0.33333287;
    return select(flip_sign(0.7853982 * eighths + (rest + rest * square * series), x), x, f32_is_nan(x));
}

fn f32_erfcx(x: f32) -> f32 {
    let t = opaque(1.0 - 6.0 / (x + 3.0));
    let leading = ((-4.6834695e-5 * t - 0.00025658112) * t + 0.00093894) * t + 0.001142479;
    let middle = (((leading * t - 0.011883009) * t + 0.034205377) * t - 0.059637204) * t + 0.06481359;
    let series = ((middle * t - 0.023781132) * t - 0.0678101) * t + 0.626504;
    return select(edge_value(x, 1.0, 0.0), series / (x + 0.5), f32_is_ordinary_positive(x));
}

fn f32_lgamma(x: f32) -> f32 {
    let log_x = f32_log(x);
    let t = opaque(select(x - 1.0, x, x < 1.0));
    let above = (((5.469449e-5 * t + 0.014601418) * t + 0.21043813) * t + 0.6900116) * t + 0.5772157;
    let below = (((0.0043260925 * t + 0.121362984) * t + 0.7837586) * t + 1.6202989) * t + 1.0;
    let ratio = select(1.0, above, x < ASYMPTOTIC) / select(x, below, x < ASYMPTOTIC);
    let near = t * opaque(t - 1.0) * ratio - select(0.0, log_x, x < 1.0);
    let square = ratio * ratio;
    let series = -0.0027655154 * square + 0.083333306;
    let far = (x - 0.5) * (log_x - 1.0) + (0.41893855 + ratio * series);
    return select(edge_value(x, f32_infinity(), x), select(far, near, x < ASYMPTOTIC), f32_is_ordinary_positive(x));
}

fn f32_digamma(x: f32) -> f32 {
    let from_root = opaque(x - 1.4616321) - 1.243815e-8;
    let above = (((0.00536406 * x + 0.19119662) * x + 1.1886009) * x + 1.9080495) * x + 0.6841668;
    let below = (((0.000979503 * x + 0.060098488) * x + 0.5923622) * x + 1.5274948) * x + 1.0;
    let ratio = select(1.0, from_root * above, x < ASYMPTOTIC) / select(x, x * below, x < ASYMPTOTIC);
    let square = ratio * ratio;
    let series = -0.008272266 * square + 0.08333322;
    let value = select(f32_log(x) - 0.5 * ratio - square * series, ratio, x < ASYMPTOTIC);
    return select(edge_value(x, f32_negative_infinity(), x), value, f32_is_ordinary_positive(x));
}

fn f32_trigamma(x: f32) -> f32 {
    let inverse = 1.0 / (x + ASYMPTOTIC);
    let square = inverse * inverse;
    let series = -0.03296862 * square + 0.16666596;
    var sum = inverse + square * (0.5 + inverse * series);
    for (var shift = 0.0; shift < ASYMPTOTIC; shift += 1.0) {
        let term = 1.0 / (x + shift);
        sum += term * term;
    }
    return select(edge_value(x, f32_infinity(), 0.0), sum, f32_is_ordinary_positive(x));
}
