// The elementary and special functions in wide arithmetic, to about 1e-13. It needs `math.wgsl` and `wide.wgsl`.
//
// The methods are those of `src/ir/math.rs`. Drivers inline every call, so polynomials are loops over tables, and no
// function calls a costly one from two places. The tables come from `tools/coefficients.py`, highest power first.

// `log 2` in two parts. The first has 16 bits, so that its product with an exponent is exact.
const LN_2_HIGH = 0.693145751953125f;
const LN_2_REST = Wide(1.4286068e-6, 5.497923e-14);
const HALF_PI = Wide(1.5707964, -4.371139e-8);
const HALF_PI_REST = -1.7151245e-15f;

// `x 2^exponent`, for exponents from -252 to 254.
fn wide_ldexp(x: Wide, exponent: i32) -> Wide {
    let half_exponent = exponent >> 1u;
    let factors = bitcast<vec2<f32>>((vec2(half_exponent, exponent - half_exponent) + 127) << vec2(23u));
    return Wide(opaque(x.x * factors.x), opaque(x.y * factors.x)) * factors.y;
}

// `(expm1(r) - r) / r^2`.
const WIDE_EXP = array(
    Wide(2.7612185e-7, -1.4152769e-14), Wide(2.762527e-6, -1.0247912e-13), Wide(2.480154e-5, -1.5728529e-13),
    Wide(0.00019841209, -5.3891345e-12), Wide(0.0013888889, -3.220809e-11), Wide(0.008333334, -4.1408307e-10),
    Wide(0.041666668, -1.2417724e-9), Wide(0.16666667, -4.967239e-9), Wide(0.5, -2.2461964e-17),
);

// `exp(x) - less`, where `less` is zero or one.
fn wide_exp_less(x: Wide, less: f32) -> Wide {
    let k = round(x.x * 1.442695);
    let r = wide_multiply_add(Wide(-k, 0.0), LN_2_REST, two_sum(opaque(x.x - k * LN_2_HIGH), x.y));
    var series = WIDE_EXP[0];
    for (var term = 1; term < 9; term++) {
        series = wide_multiply_add(series, r, WIDE_EXP[term]);
    }
    let rest = wide_multiply(wide_multiply_add(series, r, WIDE_ONE), r);
    let scaled = wide_add_f32(wide_ldexp(wide_add_f32(rest, 1.0), i32(k)), -less);
    let value = select(scaled, rest, (k == 0.0) & (less == 1.0));
    let in_range = f32_less(EXP_LOWEST, x.x) & (x.x <= EXP_HIGHEST);
    return select(wide_from_f32(f32_exp(x.x) - less), value, in_range);
}

fn wide_exp(x: Wide) -> Wide {
    return wide_exp_less(x, 0.0);
}

fn wide_expm1(x: Wide) -> Wide {
    return wide_exp_less(x, 1.0);
}

// `(atanh(s) / s - 1) / s^2`, in `s^2`.
const WIDE_ATANH = array(
    Wide(0.083120756, -1.1492923e-9), Wide(0.09070021, 2.9072291e-9), Wide(0.11111433, -2.3610838e-9),
    Wide(0.14285712, 1.1027756e-9), Wide(0.2, -2.9237734e-9), Wide(0.33333334, -9.934131e-9),
);

// `log(x + more)`, where `more` is zero or one.
fn wide_log_plus(x: Wide, more: f32) -> Wide {
    let sum = wide_add_f32(x, more);
    // The exponent that leaves a mantissa between sqrt(1/2) and sqrt(2).
    let exponent = (bitcast<i32>(sum.x) - 0x3f3504f3) >> 23u;
    let f = select(wide_add_f32(wide_ldexp(sum, -exponent), -1.0), x, (exponent == 0) & (more == 1.0));
    let s = wide_divide(f, wide_add_f32(f, 2.0));
    let square = wide_multiply(s, s);
    var series = WIDE_ATANH[0];
    for (var term = 1; term < 6; term++) {
        series = wide_multiply_add(series, square, WIDE_ATANH[term]);
    }
    let k = f32(exponent);
    let whole = wide_multiply_add(Wide(k, 0.0), LN_2_REST, Wide(k * LN_2_HIGH, 0.0));
    let value = wide_multiply_add(2.0 * s, wide_multiply_add(series, square, WIDE_ONE), whole);
    return wide_with_edges(sum, value, f32_negative_infinity(), f32_infinity());
}

// The `value` of a function on `x >= 0`, or what it should be where `x` is not an ordinary positive number.
fn wide_with_edges(x: Wide, value: Wide, at_zero: f32, at_infinity: f32) -> Wide {
    return select(wide_from_f32(edge_value(x.x, at_zero, at_infinity)), value, f32_is_ordinary_positive(x.x));
}

fn wide_log(x: Wide) -> Wide {
    return wide_log_plus(x, 0.0);
}

fn wide_log1p(x: Wide) -> Wide {
    return wide_log_plus(x, 1.0);
}

fn wide_log_sum_exp(x: Wide, y: Wide) -> Wide {
    // Equal infinities are no distance apart.
    let gap = select(wide_abs(wide_subtract(x, y)), WIDE_ZERO, wide_equal(x, y));
    return wide_add(wide_max(x, y), wide_log1p(wide_exp(-gap)));
}

fn wide_log1p_exp(x: Wide) -> Wide {
    return wide_add(wide_max(x, WIDE_ZERO), wide_log1p(wide_exp(-wide_abs(x))));
}

fn wide_inv_logit(x: Wide) -> Wide {
    let decay = wide_exp(-wide_abs(x));
    return wide_divide(select(decay, WIDE_ONE, x.x > 0.0), wide_add_f32(decay, 1.0));
}

fn wide_tanh(x: Wide) -> Wide {
    let change = wide_expm1(-2.0 * wide_abs(x));
    return wide_flip_sign(wide_divide(wide_abs(change), wide_add_f32(change, 2.0)), x.x);
}

fn wide_pow(x: Wide, y: Wide) -> Wide {
    let whole = wide_equal(wide_floor(y), y);
    if whole & (abs(y.x) <= EXACT_POWERS) {
        var power = WIDE_ONE;
        var factor = select(x, wide_divide(WIDE_ONE, x), y.x < 0.0);
        for (var bits = u32(abs(y.x)); bits != 0u; bits >>= 1u) {
            power = select(power, wide_multiply(power, factor), (bits & 1u) == 1u);
            factor = wide_multiply(factor, factor);
        }
        return power;
    }
    let odd = whole & wide_not_equal(wide_floor(0.5 * y), 0.5 * y);
    let sign = wide_from_f32(sign_of_power(x.x, whole, odd));
    return wide_multiply(sign, wide_exp(wide_scale(wide_log(wide_abs(x)), y)));
}

// `(sin(x) / x - 1) / x^2` and `(cos(x) - 1) / x^2`, in `x^2`.
const WIDE_SIN = array(
    Wide(1.591746e-10, 8.7010767e-20), Wide(-2.5051122e-8, -5.468924e-16), Wide(2.7557317e-6, -5.1225673e-14),
    Wide(-0.0001984127, 2.771544e-12), Wide(0.008333334, -4.3461965e-10), Wide(-0.16666667, 4.967054e-9),
);
const WIDE_COS = array(
    Wide(2.0664503e-9, -7.4671374e-17), Wide(-2.7555842e-7, 3.736787e-15), Wide(2.4801582e-5, 3.7223162e-13),
    Wide(-0.0013888889, 3.431969e-11), Wide(0.041666668, -1.2418e-9), Wide(-0.5, 3.1359823e-16),
);

// The sine of `x` plus some quarter turns.
fn wide_turned_sine(x: Wide, quarters: i32) -> Wide {
    var rest = x;
    var quadrant = quarters;
    // An `f32` cannot count the turns of a large angle exactly, so a second pass takes what the first left.
    for (var sweep = 0; sweep < 2; sweep++) {
        let turns = round(rest.x * 0.63661977);
        rest = wide_subtract(wide_subtract(rest, two_product(turns, HALF_PI.x)), two_product(turns, HALF_PI.y));
        rest = wide_add_f32(rest, -turns * HALF_PI_REST);
        quadrant += i32(turns - opaque(4.0 * floor(0.25 * turns)));
    }
    rest = select(WIDE_ZERO, rest, abs(rest.x) < 1.0);
    let cosine = (quadrant & 1) == 1;
    let square = wide_multiply(rest, rest);
    var series = WIDE_ZERO;
    for (var term = 0; term < 6; term++) {
        series = wide_multiply_add(series, square, select(WIDE_SIN[term], WIDE_COS[term], cosine));
    }
    let value = wide_multiply(wide_multiply_add(series, square, WIDE_ONE), select(rest, WIDE_ONE, cosine));
    return select(wide_from_f32(f32_nan()), select(value, -value, (quadrant & 2) == 2), wide_is_finite(x));
}

fn wide_sin(x: Wide) -> Wide {
    return wide_turned_sine(x, 0);
}

fn wide_cos(x: Wide) -> Wide {
    return wide_turned_sine(x, 1);
}

// `(atan(x) / x - 1) / x^2`, in `x^2`.
const WIDE_ATAN = array(
    Wide(-0.027194649, 7.6251355e-10), Wide(0.05166383, 1.4389898e-9), Wide(-0.065502726, 3.3486203e-9),
    Wide(0.0768096, 1.1820254e-9), Wide(-0.0909025, 2.9389704e-9), Wide(0.111110896, -1.8534267e-9),
    Wide(-0.14285713, -4.9144298e-9), Wide(0.2, -3.0033147e-9), Wide(-0.33333334, 9.934132e-9),
);

fn wide_atan(x: Wide) -> Wide {
    let size = wide_min(Wide(1e30, 0.0), wide_abs(x));
    let eighths = nearest_eighth_turn(size.x);
    let above = select(select(size, wide_add_f32(size, -1.0), eighths == 1.0), -WIDE_ONE, eighths == 2.0);
    let below = select(select(WIDE_ONE, wide_add_f32(size, 1.0), eighths == 1.0), size, eighths == 2.0);
    let rest = wide_divide(above, below);
    let square = wide_multiply(rest, rest);
    var series = WIDE_ATAN[0];
    for (var term = 1; term < 9; term++) {
        series = wide_multiply_add(series, square, WIDE_ATAN[term]);
    }
    let angle = wide_multiply_add(wide_multiply_add(series, square, WIDE_ONE), rest, 0.5 * eighths * HALF_PI);
    return select(wide_flip_sign(angle, x.x), x, wide_is_nan(x));
}

// `(x + 1/2) erfcx(x)`, in `(x - 3) / (x + 3)`.
const WIDE_ERFCX = array(
    Wide(5.5786953e-9, 1.5914836e-16), Wide(2.3739547e-8, -3.594733e-16), Wide(-4.1525876e-8, 1.0732616e-15),
    Wide(-2.5292258e-7, 9.011609e-15), Wide(1.4479774e-7, 3.8910546e-15), Wide(1.6700274e-6, 4.382606e-14),
    Wide(-3.4127513e-7, -1.0366789e-15), Wide(-1.0000807e-5, -1.5608393e-13), Wide(2.4632782e-6, 6.4532484e-15),
    Wide(6.252606e-5, 3.2951727e-12), Wide(-5.2576495e-5, -1.5486033e-12), Wide(-0.00038990902, -1.5193364e-12),
    Wide(0.00094434456, 8.413442e-12), Wide(0.0012646946, 2.207923e-12), Wide(-0.011885257, 3.9129904e-11),
    Wide(0.034154013, 1.0024376e-9), Wide(-0.05963683, -4.2683818e-10), Wide(0.06482258, 2.4053397e-9),
    Wide(-0.023781147, -3.225271e-10), Wide(-0.06781055, -2.7301397e-9), Wide(0.626504, 2.5133247e-8),
);

fn wide_erfcx(x: Wide) -> Wide {
    let t = wide_add_f32(wide_divide(Wide(-6.0, 0.0), wide_add_f32(x, 3.0)), 1.0);
    var series = WIDE_ERFCX[0];
    for (var term = 1; term < 21; term++) {
        series = wide_multiply_add(series, t, WIDE_ERFCX[term]);
    }
    return wide_with_edges(x, wide_divide(series, wide_add_f32(x, 0.5)), 1.0, 0.0);
}

fn wide_rational(x: Wide, numerator: array<Wide, 9>, denominator: array<Wide, 9>) -> Wide {
    var above = numerator[0];
    var below = denominator[0];
    for (var term = 1; term < 9; term++) {
        above = wide_multiply_add(above, x, numerator[term]);
        below = wide_multiply_add(below, x, denominator[term]);
    }
    return wide_divide(above, below);
}

// `constant + inverse p(inverse^2)`, the form of each gamma function's asymptotic series.
fn wide_tail(constant: Wide, inverse: Wide, coefficients: array<Wide, 5>) -> Wide {
    let square = wide_multiply(inverse, inverse);
    var series = coefficients[0];
    for (var term = 1; term < 5; term++) {
        series = wide_multiply_add(series, square, coefficients[term]);
    }
    return wide_multiply_add(series, inverse, constant);
}

// The numerator and the denominator of `lgamma(1 + t) / (t (t - 1))`.
const WIDE_LGAMMA_ABOVE = array(
    Wide(1.3739856e-8, -4.2079654e-16), Wide(1.6409522e-5, 1.7670022e-13), Wide(0.0011430281, -2.628942e-11),
    Wide(0.023511129, -7.34806e-10), Wide(0.19974189, 4.037978e-9), Wide(0.8065708, 1.375017e-8),
    Wide(1.625045, 5.231365e-9), Wide(1.5700098, 3.858066e-8), Wide(0.5772157, -6.6377748e-9),
);
const WIDE_LGAMMA_BELOW = array(
    Wide(3.5503588e-6, -8.187977e-14), Wide(0.00038042697, 2.4759537e-12), Wide(0.011209859, -1.6170627e-10),
    Wide(0.13512553, -1.2421615e-9), Wide(0.7876907, -1.6453175e-8), Wide(2.3994915, -5.7164538e-8),
    Wide(3.882243, -7.971449e-8), Wide(3.144858, 8.635415e-10), Wide(1.0, 0.0),
);
// `x` times the error of Stirling's formula, in `1 / x^2`.
const WIDE_STIRLING = array(
    Wide(0.0007726777, -1.0343518e-11), Wide(-0.00059431844, 2.4137194e-11), Wide(0.00079364574, -1.6174995e-11),
    Wide(-0.0027777778, 7.709987e-11), Wide(0.083333336, -2.4835298e-9),
);

fn wide_lgamma(x: Wide) -> Wide {
    let log_x = wide_log(x);
    var factors: array<Wide, 2>;
    var addend: Wide;
    if x.x < ASYMPTOTIC {
        let small = x.x < 1.0;
        let t = wide_add_f32(x, select(-1.0, 0.0, small));
        factors[0] = wide_multiply(t, wide_add_f32(t, -1.0));
        factors[1] = wide_rational(t, WIDE_LGAMMA_ABOVE, WIDE_LGAMMA_BELOW);
        addend = select(WIDE_ZERO, -log_x, small);
    } else {
        factors = array(wide_add_f32(x, -0.5), wide_add_f32(log_x, -1.0));
        // The constant is `(log(2 pi) - 1) / 2`.
        addend = wide_tail(Wide(0.41893855, -1.4168145e-8), wide_divide(WIDE_ONE, x), WIDE_STIRLING);
    }
    let value = wide_add(wide_multiply(factors[0], factors[1]), addend);
    return wide_with_edges(x, value, f32_infinity(), f32_infinity());
}

// The numerator and the denominator of `x digamma(x) / (x - root)`.
const WIDE_DIGAMMA_ABOVE = array(
    Wide(2.3349342e-7, -6.480048e-15), Wide(4.724802e-5, 1.2914515e-12), Wide(0.0022247538, 3.1290425e-11),
    Wide(0.039833095, -1.2992825e-9), Wide(0.32792842, -5.975652e-10), Wide(1.337758, 2.9751053e-8),
    Wide(2.6931102, -8.320511e-8), Wide(2.4143803, 1.19047826e-7), Wide(0.68416667, 1.9414885e-9),
);
const WIDE_DIGAMMA_BELOW = array(
    Wide(3.373731e-8, 7.734699e-16), Wide(9.8846e-6, 1.4616818e-13), Wide(0.00060613477, -3.846831e-12),
    Wide(0.013664309, 5.325922e-11), Wide(0.14023899, -4.2308015e-9), Wide(0.7176397, -7.9261125e-10),
    Wide(1.8580225, 1.813626e-8), Wide(2.2675538, -9.484122e-8), Wide(1.0, 0.0),
);
// `x^2 (log(x) - 1 / (2 x) - digamma(x))`, in `1 / x^2`.
const WIDE_DIGAMMA_TAIL = array(
    Wide(0.0068265568, -1.3576694e-10), Wide(-0.004156737, -1.5320528e-10), Wide(0.0039681992, 1.00170816e-10),
    Wide(-0.008333333, -3.9080933e-10), Wide(0.083333336, -2.4835598e-9),
);

fn wide_digamma(x: Wide) -> Wide {
    let inverse = wide_divide(WIDE_ONE, x);
    var value: Wide;
    if x.x < ASYMPTOTIC {
        let from_root = wide_add_f32(wide_subtract(x, Wide(1.4616321, 1.243815e-8)), 1.2654464e-16);
        let ratio = wide_rational(x, WIDE_DIGAMMA_ABOVE, WIDE_DIGAMMA_BELOW);
        value = wide_multiply(wide_multiply(from_root, ratio), inverse);
    } else {
        value = wide_multiply_add(-inverse, wide_tail(Wide(0.5, 0.0), inverse, WIDE_DIGAMMA_TAIL), wide_log(x));
    }
    return wide_with_edges(x, value, f32_negative_infinity(), f32_infinity());
}

// `x^3 (trigamma(x) - 1 / x - 1 / (2 x^2))`, in `1 / x^2`.
const WIDE_TRIGAMMA_TAIL = array(
    Wide(0.066901416, 2.8248042e-9), Wide(-0.033216543, 1.1534617e-9), Wide(0.023808884, -7.0248063e-10),
    Wide(-0.03333333, -7.452619e-10), Wide(0.16666667, -4.96744e-9),
);

fn wide_trigamma(x: Wide) -> Wide {
    var sum = WIDE_ZERO;
    for (var shift = 0.0; shift <= ASYMPTOTIC; shift += 1.0) {
        let inverse = wide_divide(WIDE_ONE, wide_add_f32(x, shift));
        var factor = inverse;
        if shift == ASYMPTOTIC {
            factor = wide_multiply_add(inverse, wide_tail(Wide(0.5, 0.0), inverse, WIDE_TRIGAMMA_TAIL), WIDE_ONE);
        }
        sum = wide_add(sum, wide_multiply(inverse, factor));
    }
    return wide_with_edges(x, sum, f32_infinity(), 0.0);
}
