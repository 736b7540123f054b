// What a regression's products need in order to run on cooperative matrices. The products themselves are generated.
//
// The data and the weights are rounded to `f16`. A coefficient is known far better than that, so it is the sum of two.
// What is past the range of `f16` is clamped. The gradient is then rough, but still a function of the position alone,
// which is all that HMC needs to be exact. A matrix's elements cannot be touched, so they pass through workgroup memory.
enable f16;
enable wgpu_cooperative_matrix;

const LARGEST_HALF = 65504.0;

// By row of the block, then chain.
var<workgroup> products: array<f32, BLOCK * STRIDE>;
var<workgroup> weights: array<f16, BLOCK * STRIDE>;

// The thread's subgroup.
fn team() -> i32 {
    return i32(u32(slice * CHAINS + lane) / TEAM);
}

// Where a matrix starts in `products` or `weights`.
fn tile_start(down: i32, across: i32) -> i32 {
    return (down * STRIDE + across) * SIDE;
}

// Where a matrix starts in the block of the data that begins at a row.
fn data_start(first: i32, down: i32, across: i32) -> i32 {
    return (first + down * SIDE) * WIDTH + across * SIDE;
}

// What a column of the data was divided by.
fn column_scale(column: i32) -> f32 {
    return ldexp(1.0f, i32(half_data[EXPONENTS + column]));
}

fn row_product(row: i32) -> f32 {
    return products[(row * SLICES + slice) * STRIDE + lane];
}

fn set_weight(place: i32, weight: f32) {
    weights[place * STRIDE + lane] = f16(clamp(weight, -LARGEST_HALF, LARGEST_HALF));
}

// Puts the high or the low halves of a block's worth of coefficients in `weights`, for every subgroup to load.
fn stage_coefficients(section: i32, is_low: bool) {
    workgroupBarrier();
    for (var place = slice; place < BLOCK; place += SLICES) {
        let column = section * BLOCK + place;
        let whole = select(0.0, coefficient(min(column, COLUMNS - 1)) * column_scale(column), column < COLUMNS);
        let high = bitcast<f32>(opaque_bits(whole) & 0xffffe000u);
        set_weight(place, select(high, whole - high, is_low));
    }
    workgroupBarrier();
}

// Takes a block's worth of sums, which the subgroups have stored in `products`.
fn collect_sums(section: i32) {
    workgroupBarrier();
    for (var row = 0; row < BLOCK / SLICES; row++) {
        let column = section * BLOCK + row * SLICES + slice;
        if column < COLUMNS {
            add_sum(column, row_product(row) * column_scale(column));
        }
    }
    workgroupBarrier();
}
