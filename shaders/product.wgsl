// A regression's two products, a block of rows at a time, where the coefficients are too many for a thread's registers.
//
// A slice multiplies four rows at once, so that each load of a coefficient serves four. The slices then share their
// rows' weights, and each adds up some of the columns. `coefficient`, `data_quad` and `add_sum` are generated.

var<workgroup> weights: array<f32, BLOCK * CHAINS>;
var<private> products: vec4<f32>;
var<private> sums: array<vec4<f32>, OWNED_QUADS>;

fn clear_sums() {
    sums = array<vec4<f32>, OWNED_QUADS>();
}

fn multiply_block(first: i32) {
    let rows = min(vec4(first + slice) + vec4(0, 1, 2, 3) * SLICES, vec4(ROWS - 1));
    products = vec4(0.0);
    for (var quad = 0; quad < QUADS; quad++) {
        // Past the last column the data is zero.
        let at = min(vec4(4 * quad) + vec4(0, 1, 2, 3), vec4(COLUMNS - 1));
        let factors = vec4(coefficient(at.x), coefficient(at.y), coefficient(at.z), coefficient(at.w));
        for (var row = 0; row < 4; row++) {
            products[row] += dot(factors, data_quad(rows[row], quad));
        }
    }
}

fn row_product(row: i32) -> f32 {
    return products[row];
}

fn set_weight(place: i32, weight: f32) {
    weights[place * CHAINS + lane] = weight;
}

fn spread_block(first: i32) {
    for (var place = 0; place < BLOCK; place++) {
        let weight = weights[place * CHAINS + lane];
        for (var k = 0; k < OWNED_QUADS; k++) {
            sums[k] += weight * data_quad(min(first + place, ROWS - 1), min(k * SLICES + slice, QUADS - 1));
        }
    }
}

fn store_sums() {
    for (var k = 0; k < OWNED_QUADS; k++) {
        for (var part = 0; part < 4; part++) {
            let column = 4 * (k * SLICES + slice) + part;
            if column < COLUMNS {
                add_sum(column, sums[k][part]);
            }
        }
    }
}
