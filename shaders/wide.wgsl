// Wide arithmetic: about 48 bits in a pair of `f32`, with the range of `f32`. It needs `math.wgsl`.
//
// The algorithms are Dekker's (1971), as analysed by Joldes, Muller and Popescu (2017). They recover rounding errors
// that algebra says are zero, so every step that a compiler could simplify passes through `opaque`. They do not use
// `fma`, which need not be fused.

// The nearest `f32`, and the rest. The rest of an infinity or NaN is zero. Below 1e-23 the rest starts to underflow.
alias Wide = vec2<f32>;

const WIDE_ZERO = Wide(0.0, 0.0);
const WIDE_ONE = Wide(1.0, 0.0);

fn wide_from_f32(x: f32) -> Wide {
    return Wide(x, 0.0);
}

// The exact sum, if `abs(large) >= abs(small)`.
fn ordered_two_sum(large: f32, small: f32) -> Wide {
    let sum = opaque(opaque(large) + opaque(small));
    return Wide(sum, opaque(opaque(small) - opaque(sum - opaque(large))));
}

// The exact sum.
fn two_sum(x: f32, y: f32) -> Wide {
    let swap = abs(x) < abs(y);
    return ordered_two_sum(select(x, y, swap), select(y, x, swap));
}

// Two halves of 12 bits, whose products are exact.
fn halves(x: f32) -> vec2<f32> {
    let high = bitcast<f32>(opaque_bits(x) & 0xfffff000u);
    return vec2(high, opaque(opaque(x) - high));
}

// The exact product.
fn two_product(x: f32, y: f32) -> Wide {
    let product = opaque(opaque(x) * opaque(y));
    let a = halves(x);
    let b = halves(y);
    let error = opaque(opaque(opaque(a.x * b.x - product) + a.x * b.y) + a.y * b.x) + a.y * b.y;
    // The second half of a tiny number is subnormal, and may have been flushed to zero.
    return Wide(product, opaque(select(error, 0.0, min(abs(x), abs(y)) < 0x1p-102f)));
}

// An infinity or NaN turns the rounding errors into NaN. Then `plain`, the result in `f32`, is the whole answer.
fn finite_or(result: Wide, plain: f32) -> Wide {
    return select(wide_from_f32(plain), result, f32_is_finite(result.x));
}

fn wide_negate(x: Wide) -> Wide {
    return -x;
}

fn wide_flip_sign(x: Wide, sign: f32) -> Wide {
    return Wide(flip_sign(x.x, sign), flip_sign(x.y, sign));
}

fn wide_abs(x: Wide) -> Wide {
    return wide_flip_sign(x, x.x);
}

fn wide_add_f32(x: Wide, y: f32) -> Wide {
    let high = two_sum(x.x, y);
    return finite_or(ordered_two_sum(high.x, high.y + x.y), high.x);
}

fn wide_add(x: Wide, y: Wide) -> Wide {
    let high = two_sum(x.x, y.x);
    let low = two_sum(x.y, y.y);
    let sum = ordered_two_sum(high.x, high.y + low.x);
    return finite_or(ordered_two_sum(sum.x, sum.y + low.y), high.x);
}

fn wide_subtract(x: Wide, y: Wide) -> Wide {
    return wide_add(x, -y);
}

// The product, with a rest that may be a few times too large.
fn loose_product(x: Wide, y: Wide) -> Wide {
    let high = two_product(x.x, y.x);
    return Wide(high.x, high.y + (x.x * y.y + x.y * y.x));
}

fn wide_multiply(x: Wide, y: Wide) -> Wide {
    let product = loose_product(x, y);
    return finite_or(ordered_two_sum(product.x, product.y), product.x);
}

// `x y + z` for finite numbers that do not cancel, at about half the cost. It is a step of Horner's rule.
fn wide_multiply_add(x: Wide, y: Wide, z: Wide) -> Wide {
    let product = loose_product(x, y);
    let high = two_sum(product.x, z.x);
    return ordered_two_sum(high.x, high.y + (product.y + z.y));
}

// `x - y z` in `f32`, where the two nearly cancel.
fn residual(x: Wide, y: Wide, z: f32) -> f32 {
    let product = two_product(y.x, z);
    return opaque(opaque(x.x - product.x) - product.y) + (x.y - y.y * z);
}

fn wide_divide(x: Wide, y: Wide) -> Wide {
    let quotient = x.x / y.x;
    return finite_or(ordered_two_sum(quotient, residual(x, y, quotient) / y.x), quotient);
}

fn wide_sqrt(x: Wide) -> Wide {
    let root = f32_sqrt(x.x);
    let refined = ordered_two_sum(root, 0.5 * residual(x, wide_from_f32(root), root) / root);
    return select(wide_from_f32(root), refined, f32_is_ordinary_positive(x.x));
}

fn wide_scale(x: Wide, y: Wide) -> Wide {
    return select(wide_multiply(x, y), WIDE_ZERO, f32_is_zero(x.x));
}

fn wide_is_nan(x: Wide) -> bool {
    return f32_is_nan(x.x);
}

fn wide_is_finite(x: Wide) -> bool {
    return f32_is_finite(x.x);
}

fn wide_less(x: Wide, y: Wide) -> bool {
    return select(x.x < y.x, x.y < y.y, x.x == y.x) & neither_is_nan(x.x, y.x);
}

fn wide_less_or_equal(x: Wide, y: Wide) -> bool {
    return select(x.x < y.x, x.y <= y.y, x.x == y.x) & neither_is_nan(x.x, y.x);
}

fn wide_equal(x: Wide, y: Wide) -> bool {
    return all(x == y) & neither_is_nan(x.x, y.x);
}

fn wide_not_equal(x: Wide, y: Wide) -> bool {
    return !wide_equal(x, y);
}

fn wide_min(x: Wide, y: Wide) -> Wide {
    return select(y, x, wide_less(x, y));
}

fn wide_max(x: Wide, y: Wide) -> Wide {
    return select(y, x, wide_less(y, x));
}

fn wide_value_of(x: Wide) -> Wide {
    return x;
}

fn wide_change_of(x: Wide) -> Wide {
    return WIDE_ZERO;
}

fn wide_tolerance(x: Wide) -> Wide {
    return wide_max(Wide(1e-4, 2.5262125e-12), x);
}

fn wide_floor(x: Wide) -> Wide {
    let high = f32_floor(x.x);
    return finite_or(ordered_two_sum(high, select(0.0, floor(x.y), high == x.x)), high);
}

fn wide_to_real(x: i32) -> Wide {
    return ordered_two_sum(f32(x & ~0xff), f32(x & 0xff));
}

fn wide_to_int(x: Wide) -> i32 {
    let size = wide_floor(wide_abs(x));
    let whole = i32(u32(size.x)) + i32(size.y);
    return select(f32_to_int(x.x), select(whole, -whole, x.x < 0.0), wide_less(size, Wide(0x1p31f, 0.0)));
}
