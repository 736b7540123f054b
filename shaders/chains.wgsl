// What the leapfrog and energy kernels share: their buffers, a thread's place, and the metric.
//
// A workgroup is CHAINS chains by SLICES slices. The constants in capitals, `run`, `meet`, `set_input`, `take_output`
// and `log_density` are generated. Each slice owns every SLICES-th coordinate of its chain's vectors.

struct Job {
    key: vec2<u32>,
    // The dispatch's first workgroup in its batch, and the batch's first chain in the ensemble.
    first_group: i32,
    first_chain: i32,
    // The words of one vector of all the batch's chains.
    vector_words: i32,
    // The metric's directions, in eights.
    chunks: i32,
    // The range of steps to take now, of how many in all.
    first_step: u32,
    end_step: u32,
    steps: u32,
    // In a BANDED kernel: the workgroups that each chain has, and whether they are to SHARE its rows or GATHER.
    bands: i32,
    stage: u32,
    zero: u32,
}

// The host writes the first two fields and clears the rest.
struct Chain {
    step_size: f32,
    accepted: u32,
    work_done: u32,
    leapfrog_failure: u32,
    energy_failure: u32,
    kinetic_change: f32,
    log_density: vec2<f32>,
}

struct Report {
    needs: array<atomic<u32>, NEEDS>,
    // Those of a BANDED kernel's bands follow the chains' own.
    chains: array<Chain>,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read_write> report: Report;
// By vector, workgroup, coordinate and chain. After the VECTORS of the chains comes the WORK of each band.
@group(0) @binding(2) var<storage, read_write> state: array<f32>;
// By workgroup, word and chain; after the chains' words come their slices'.
@group(0) @binding(3) var<storage, read_write> scratch: array<u32>;
// For each coordinate, its wide centre and its scale. Then for each chunk of eight directions, their stretches less
// one, and their components along each coordinate. Coordinates are padded with zeros to a multiple of SLICES.
//
// In a CROWDED kernel the workgroups belong to different fits. The buffer then starts with two rows of whole numbers
// for each workgroup: its key, 16 bits at a time; and where its fit's metric starts, its first chain's number in its
// fit, the steps that its trajectory took in earlier rounds, and its steps in all. Each metric is followed by the
// wide numbers of its fit's setting.
@group(0) @binding(4) var<storage, read> metric: array<vec4<f32>>;

var<workgroup> nearby: array<u32, NEARBY_WORDS>;

var<private> lane: i32;
var<private> slice: i32;
// The chain's place in its batch.
var<private> chain: i32;
var<private> state_start: i32;
var<private> chain_scratch: i32;
var<private> slice_scratch: i32;
var<private> key: vec2<u32>;
// The chain's number in its fit.
var<private> chain_number: i32;
var<private> metric_start: i32;
var<private> band_vector: i32;

fn band_of(workgroup_number: u32) -> i32 {
    return select(0, i32(workgroup_number) % job.bands, BANDED);
}

// Where a band reports on its chain.
fn band_record(band: i32) -> i32 {
    return chain + (1 + band) * (job.vector_words / max(DIMENSION, 1));
}

// What a band reports as its work. It differs from one dispatch to the next, so a band that did not run is noticed.
fn receipt() -> u32 {
    return job.first_step + 1u;
}

fn orders_of(group: u32) -> i32 {
    return 2 * (job.first_chain / CHAINS + job.first_group + i32(group));
}

// The steps that a workgroup's trajectory took before this iteration began, and its steps in all.
fn steps_of(group: u32) -> vec2<u32> {
    if CROWDED {
        return vec2<u32>(metric[orders_of(group) + 1].zw);
    }
    return vec2(0u, job.steps);
}

// Where a chunk of the metric's directions starts.
fn chunk_start(chunk: i32) -> i32 {
    return metric_start + OWNED * SLICES + chunk * 2 * (OWNED * SLICES + 1);
}

fn setting(i: i32) -> Wide {
    return metric[chunk_start(job.chunks) + i].xy;
}

fn take_place(group: u32, thread: u32) {
    opaque_zero = job.zero;
    lane = i32(thread % CHAINS);
    slice = select(i32(thread / CHAINS), 0, SLICES == 1);
    let in_batch = job.first_group + select(i32(group), i32(group) / job.bands, BANDED);
    chain = in_batch * CHAINS + lane;
    state_start = in_batch * DIMENSION * CHAINS + lane;
    band_vector = VECTORS + band_of(group);
    chain_scratch = i32(group) * SCRATCH_WORDS + lane;
    slice_scratch = chain_scratch + CHAIN_SCRATCH_WORDS * CHAINS;
    key = job.key;
    chain_number = job.first_chain + chain;
    metric_start = 0;
    if CROWDED {
        let parts = vec4<u32>(metric[orders_of(group)]);
        let places = vec2<i32>(metric[orders_of(group) + 1].xy);
        key = parts.xz | (parts.yw << vec2(16u));
        chain_number = places.y + lane;
        metric_start = places.x;
    }
    if slice == 0 {
        atomicStore(&failures[lane], 0u);
    }
}

// The `k`th coordinate that this slice owns. The last may be past the end.
fn coordinate(k: i32) -> i32 {
    return k * SLICES + slice;
}

// OWNED, for loops that would only be slower to compile if the driver unrolled them.
fn owned() -> i32 {
    return OWNED + i32(job.zero);
}

fn exists(k: i32) -> bool {
    return k < DIMENSION / SLICES || coordinate(k) < DIMENSION;
}

fn stored(vector: i32, k: i32) -> f32 {
    if !exists(k) {
        return 0.0;
    }
    return state[vector * job.vector_words + state_start + coordinate(k) * CHAINS];
}

fn store(vector: i32, k: i32, value: f32) {
    if exists(k) {
        state[vector * job.vector_words + state_start + coordinate(k) * CHAINS] = value;
    }
}

// PROPOSAL, MOMENTUM and WORK change at every step. If they are short, a thread holds its part of them.
var<private> held: array<array<f32, HELD_LENGTH>, 3>;

fn own(vector: i32) -> i32 {
    return select(vector, band_vector, BANDED && vector == WORK);
}

fn moving(vector: i32, k: i32) -> f32 {
    if HELD {
        return held[vector][k];
    }
    return stored(own(vector), k);
}

fn set_moving(vector: i32, k: i32, value: f32) {
    if HELD {
        held[vector][k] = value;
    } else {
        store(own(vector), k, value);
    }
}

fn first_momentum(k: i32) -> f32 {
    return select(0.0, random_normal(key, u32(chain_number), u32(coordinate(k))), exists(k));
}

// Multiplies WORK by `I + V diag(stretch - 1) V'`. The directions are orthogonal, so chunks can go one after another.
fn stretch_work() {
    for (var chunk = 0; chunk < job.chunks; chunk++) {
        let start = chunk_start(chunk);
        var first = vec4(0.0);
        var second = vec4(0.0);
        for (var k = 0; k < OWNED; k++) {
            let row = start + 2 + 2 * coordinate(k);
            let component = moving(WORK, k);
            first += metric[row] * component;
            second += metric[row + 1] * component;
        }
        if SLICES > 1 {
            offer_four(0, first);
            offer_four(4, second);
            workgroupBarrier();
            add_f32_offers(0, 8);
            workgroupBarrier();
            first = four_outcomes(0);
            second = four_outcomes(4);
        }
        first *= metric[start];
        second *= metric[start + 1];
        for (var k = 0; k < OWNED; k++) {
            let row = start + 2 + 2 * coordinate(k);
            set_moving(WORK, k, moving(WORK, k) + (dot(metric[row], first) + dot(metric[row + 1], second)));
        }
    }
}

// Runs the program at the whitened position in WORK. Afterwards all slices know whether any of them failed.
fn evaluate(band: i32) {
    stretch_work();
    for (var k = 0; k < OWNED; k++) {
        if exists(k) {
            let axis = metric[metric_start + coordinate(k)];
            set_input(coordinate(k), axis.xy, axis.z * moving(WORK, k));
        }
    }
    meet();
    run(band);
    if CAN_FAIL && SLICES > 1 && failed != 0u {
        atomicOr(&failures[lane], failed);
    }
    meet();
    if CAN_FAIL && SLICES > 1 {
        failed = atomicLoad(&failures[lane]);
    }
}

fn whole_quad(quad: vec4<u32>) -> vec4<u32> {
    return quad;
}

fn int_value_of(x: i32) -> i32 {
    return x;
}

// A thread's first failure, and after `evaluate` the bits of all its chain's.
var<private> failed: u32;
var<workgroup> failures: array<atomic<u32>, CHAINS>;

fn insist(holds: bool, failure: u32) {
    failed = select(failed, failure, !holds & (failed == 0u));
}

// Tells the host of a size that does not fit. A chain that has failed in another way may ask for anything.
fn insist_on_room(size: i32, capacity: i32, need: i32) {
    if size > capacity && (failed == 0u || failed == OVERFLOWED) {
        failed = OVERFLOWED;
        atomicMax(&report.needs[need], u32(size));
    }
}

fn may_turn(turn: i32) -> bool {
    insist(turn < MOST_TURNS, RAN_AWAY);
    return failed == 0u;
}

// The bounds of a counted loop, made empty if the loop is too long or its chain has failed.
fn guarded_bounds(start: i32, end: i32, most: u32) -> vec2<i32> {
    insist(end <= start || (u32(end - start) <= most && end < 0x7fff0000), RAN_AWAY);
    return select(vec2(0), vec2(start, end), start < end && failed == 0u);
}
