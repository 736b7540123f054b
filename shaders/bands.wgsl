// The leapfrog kernel for chains whose rows are shared by several workgroups. `plan/bands.rs` says why that is right.
//
// Workgroups meet only between dispatches, so a step is two. In the first, each finds the gradient of its band of the
// rows, and band zero that of none. In the second they add those up, each for some of the coordinates.

fn share_step(band: i32, step_size: f32) {
    failed = report.chains[chain].leapfrog_failure;
    for (var k = 0; k < OWNED; k++) {
        let position = drift(stored(PROPOSAL, k), step_size * stored(MOMENTUM, k));
        set_moving(WORK, k, position);
        if band == 0 {
            store(WORK, k, position);
        }
    }
    find_gradient(band);
    for (var k = 0; k < OWNED; k++) {
        store(VECTORS + band, k, moving(WORK, k));
    }
    storageBarrier();
    if slice == 0 {
        report.chains[band_record(band)].leapfrog_failure = failed;
        report.chains[band_record(band)].work_done = receipt();
    }
}

fn gather_step(band: i32, kick: f32) {
    for (var k = band; k < OWNED; k += job.bands) {
        let empty = stored(VECTORS, k);
        var rest = 0.0;
        for (var other = 1; other < job.bands; other++) {
            rest += stored(VECTORS + other, k) - empty;
        }
        store(PROPOSAL, k, stored(WORK, k));
        store(PROPOSED_GRADIENT, k, empty + rest);
        store(MOMENTUM, k, stored(MOMENTUM, k) + kick * (empty + rest));
    }
    // The last band has the fewest coordinates.
    if band == job.bands - 1 && slice == 0 {
        var failure = 0u;
        var are_done = true;
        for (var other = 0; other < job.bands; other++) {
            failure |= report.chains[band_record(other)].leapfrog_failure;
            are_done &= report.chains[band_record(other)].work_done == receipt();
        }
        report.chains[chain].leapfrog_failure = failure;
        report.chains[chain].work_done += u32(are_done);
    }
}

@compute @workgroup_size(CHAINS * SLICES)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    take_place(group.x, thread);
    let band = band_of(group.x);
    let step_size = report.chains[chain].step_size;
    if job.stage == SHARE {
        share_step(band, step_size);
    } else if job.stage == GATHER {
        gather_step(band, kick_of(job.first_step, job.steps, step_size));
    } else if band == 0 {
        apply_verdict();
        if job.first_step < job.end_step {
            launch(step_size);
        }
        storageBarrier();
        if slice == 0 {
            report.chains[chain].work_done++;
        }
    }
}
