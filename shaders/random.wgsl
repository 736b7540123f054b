// The momenta: the numbers of `src/backend/random.rs`, which explains them, in `f32`. It needs `math.wgsl`.

fn threefry_round(state: vec2<u32>, rotation: u32) -> vec2<u32> {
    let sum = state.x + state.y;
    return vec2(sum, ((state.y << rotation) | (state.y >> (32u - rotation))) ^ sum);
}

fn threefry_rounds(state: vec2<u32>, rotations: vec4<u32>) -> vec2<u32> {
    let halfway = threefry_round(threefry_round(state, rotations.x), rotations.y);
    return threefry_round(threefry_round(halfway, rotations.z), rotations.w);
}

fn threefry(key: vec2<u32>, counter: vec2<u32>) -> vec2<u32> {
    const ODD = vec4(13u, 15u, 26u, 6u);
    const EVEN = vec4(17u, 29u, 16u, 24u);
    let parity = key.x ^ key.y ^ 0x1bd11bdau;
    var state = counter + key;
    state = threefry_rounds(state, ODD) + vec2(key.y, parity + 1u);
    state = threefry_rounds(state, EVEN) + vec2(parity, key.x + 2u);
    state = threefry_rounds(state, ODD) + vec2(key.x, key.y + 3u);
    state = threefry_rounds(state, EVEN) + vec2(key.y, parity + 4u);
    return threefry_rounds(state, ODD) + vec2(parity, key.x + 5u);
}

// The uniform number that 40 bits stand for. Their complement gives one minus it.
fn random_fraction(bits: vec2<u32>) -> f32 {
    return f32(bits.x) * 0x1p-32f + (f32(bits.y & 0xffu) + 0.5) * 0x1p-40f;
}

fn box_muller(bits: vec2<u32>) -> vec2<f32> {
    let radius = sqrt(-2.0 * f32_log_with_excess(random_fraction(bits), -random_fraction(~bits)));
    let angle = (f32((bits.y >> 8u) & 0x1fffffu) + 0.5) * (0.7853982 * 0x1p-21f);
    let sizes = radius * f32_small_sine_cosine(angle);
    let ordered = select(sizes.yx, sizes, (bits.y & (1u << 29u)) != 0u);
    return bitcast<vec2<f32>>(bitcast<vec2<u32>>(ordered) | (vec2(bits.y << 1u, bits.y) & vec2(SIGN_BIT)));
}

// The momenta of coordinates `2 * pair` and `2 * pair + 1`. The key's low word is first.
fn random_normal_pair(key: vec2<u32>, chain: u32, pair: u32) -> vec2<f32> {
    return box_muller(threefry(key, vec2(chain, pair)));
}

fn random_normal(key: vec2<u32>, chain: u32, coordinate: u32) -> f32 {
    let pair = random_normal_pair(key, chain, coordinate / 2u);
    return select(pair.x, pair.y, (coordinate & 1u) == 1u);
}
