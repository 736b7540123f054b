// How the slices of a chain add up and share numbers, always in the same order.
//
// A round is: offer, barrier, add or share, barrier, read the outcomes. Offers and outcomes have words of their own,
// so one round can follow another with no barrier between them.

// By word, then slice with the outcome last, then chain.
var<workgroup> exchange: array<u32, EXCHANGE_WORDS>;

fn exchange_place(word: i32, whose: i32) -> i32 {
    return (word * (SLICES + 1) + whose) * CHAINS + lane;
}

fn exchanged_int(word: i32, whose: i32) -> i32 {
    return bitcast<i32>(exchange[exchange_place(word, whose)]);
}

fn exchanged_f32(word: i32, whose: i32) -> f32 {
    return bitcast<f32>(exchange[exchange_place(word, whose)]);
}

fn exchanged_wide(word: i32, whose: i32) -> Wide {
    return Wide(exchanged_f32(word, whose), exchanged_f32(word + 1, whose));
}

fn put_int(word: i32, whose: i32, value: i32) {
    exchange[exchange_place(word, whose)] = bitcast<u32>(value);
}

fn put_f32(word: i32, whose: i32, value: f32) {
    exchange[exchange_place(word, whose)] = bitcast<u32>(value);
}

fn put_wide(word: i32, whose: i32, value: Wide) {
    put_f32(word, whose, value.x);
    put_f32(word + 1, whose, value.y);
}

fn add_int_offers(start: i32, end: i32) {
    for (var word = start + slice; word < end; word += SLICES) {
        var total = 0;
        for (var whose = 0; whose < SLICES; whose++) {
            total += exchanged_int(word, whose);
        }
        put_int(word, SLICES, total);
    }
}

// The sum of every `stride`th offer from `first` to `end`.
fn sum_f32(word: i32, first: i32, end: i32, stride: i32) -> f32 {
    var total = 0.0;
    for (var whose = first; whose < end; whose += stride) {
        total += exchanged_f32(word, whose);
    }
    return total;
}

fn sum_wide(word: i32, first: i32, end: i32, stride: i32) -> Wide {
    var total = WIDE_ZERO;
    for (var whose = first; whose < end; whose += stride) {
        total = wide_add(total, exchanged_wide(word, whose));
    }
    return total;
}

// Many slices would wait for the few that add, so they first fold the offers into those of the first FOLDED.
fn add_f32_offers(start: i32, end: i32) {
    if FOLDED < SLICES {
        for (var task = start * FOLDED + slice; task < end * FOLDED; task += SLICES) {
            put_f32(task / FOLDED, task % FOLDED, sum_f32(task / FOLDED, task % FOLDED, SLICES, FOLDED));
        }
        workgroupBarrier();
    }
    for (var word = start + slice; word < end; word += SLICES) {
        put_f32(word, SLICES, sum_f32(word, 0, FOLDED, 1));
    }
}

fn add_wide_offers(start: i32, end: i32) {
    if FOLDED < SLICES {
        for (var task = slice; 2 * task < (end - start) * FOLDED; task += SLICES) {
            let word = start + task / FOLDED * 2;
            put_wide(word, task % FOLDED, sum_wide(word, task % FOLDED, SLICES, FOLDED));
        }
        workgroupBarrier();
    }
    for (var word = start + 2 * slice; word < end; word += 2 * SLICES) {
        put_wide(word, SLICES, sum_wide(word, 0, FOLDED, 1));
    }
}

// Makes the first slice's offers the outcomes.
fn share_first_offers(start: i32, end: i32) {
    for (var word = start + slice; word < end; word += SLICES) {
        put_int(word, SLICES, exchanged_int(word, 0));
    }
}

fn offer_four(word: i32, values: vec4<f32>) {
    put_f32(word, slice, values.x);
    put_f32(word + 1, slice, values.y);
    put_f32(word + 2, slice, values.z);
    put_f32(word + 3, slice, values.w);
}

fn four_outcomes(word: i32) -> vec4<f32> {
    return vec4(exchanged_wide(word, SLICES), exchanged_wide(word + 2, SLICES));
}
