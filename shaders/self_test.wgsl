// Finds the ways in which drivers are known to give wrong answers in silence. `self_test.rs` knows the right ones.
//
// The arguments come from a buffer, so that the compiler has to translate the arithmetic and cannot just work it out.

struct Trial {
    zero: u32,
    turns: u32,
    one: f32,
    tiny: f32,
    huge: f32,
    walk: u32,
    sum_rest: f32,
    product_rest: f32,
    quotient_rest: f32,
    long_sum: f32,
    edges: u32,
}

@group(0) @binding(0) var<storage, read_write> trial: Trial;

@compute @workgroup_size(1)
fn main() {
    opaque_zero = trial.zero;
    let one = trial.one;
    trial.sum_rest = wide_add(wide_from_f32(one), wide_from_f32(trial.tiny * trial.tiny)).y;
    trial.product_rest = wide_multiply(wide_from_f32(one + trial.tiny), wide_from_f32(one + trial.tiny)).y;
    // Fast math divides by multiplying with a rough reciprocal, which the rest must make up for.
    let third = wide_divide(wide_from_f32(one), wide_from_f32(3.0 * one));
    trial.quotient_rest = wide_add_f32(third, -0.33333334).x;

    let infinity = trial.huge * trial.huge;
    let nothing = f32_log(f32(trial.zero));
    let overflows = !f32_is_finite(infinity) && f32_less(trial.huge, infinity);
    let spreads = f32_is_nan(infinity + nothing) && f32_is_nan(f32_nan() * one) && !f32_less(f32_nan(), one);
    let vanishes = f32_equal(f32_log_sum_exp(nothing, nothing), nothing) && f32_is_zero(f32_exp(nothing + one));
    trial.edges = u32(overflows && spreads && vanishes);

    // Fast math may also regroup a sum across the turns of a loop, which is how the energy is summed.
    var sum = wide_from_f32(one);
    for (var term = 0u; term < trial.turns / 1000u; term++) {
        sum = wide_add_f32(sum, trial.tiny * trial.tiny);
    }
    trial.long_sum = wide_add_f32(sum, -one).x;

    var walk = 1u;
    for (var turn = 0u; turn < trial.turns; turn++) {
        walk = walk * walk + turn;
    }
    trial.walk = walk;
}
