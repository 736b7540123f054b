//! The GPU's momenta are the CPU's, whose quality `src/backend/random.rs` tests.

use manychain::backend::gpu::Device;
use manychain::backend::random::normal;

use crate::compute;

crate::tests![momenta_match_the_cpu, extreme_bits_give_finite_mirrored_numbers];

/// Evaluates an expression in `index` and in the words of `input`, for each index below `count`.
fn evaluate(device: &Device, expression: &str, input: &[u32], count: u32) -> Vec<f32> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> input: array<u32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        @compute @workgroup_size(4)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            let index = id.x;
            opaque_zero = bitcast<u32>(output[index]);
            output[index] = {expression};
        }}"
    );
    bytemuck::cast_slice(&compute(device, &source, &[input, &vec![0; count as usize]], count / 4)[1]).to_vec()
}

fn momenta_match_the_cpu(device: &Device) {
    let expression = "random_normal(vec2(input[0], input[1]), index / 7u, index % 7u)";
    for key in [0, 0xfedc_ba98_7654_3210u64] {
        for (got, index) in evaluate(device, expression, &[key as u32, (key >> 32) as u32], 100_000).iter().zip(0..) {
            let expected = normal(key, index / 7, index % 7);
            assert!((f64::from(*got) / expected - 1.0).abs() < 2e-6, "number {index} is {got}, not {expected}");
        }
    }
}

fn extreme_bits_give_finite_mirrored_numbers(device: &Device) {
    let expression = "box_muller(vec2(input[2u * index], input[2u * index + 1u])).x";
    let got = evaluate(device, expression, &[0, 0, 0, 1 << 30, u32::MAX, 0xff, u32::MAX, 0xff | 1 << 30], 4);
    assert!((7.5..7.6).contains(&got[0]) && (9e-7..1e-6).contains(&got[2]), "{got:?}");
    assert_eq!([got[1], got[3]], [-got[0], -got[2]]);
}
