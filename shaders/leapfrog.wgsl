// The leapfrog kernel: a range of one trajectory's steps, in whitened coordinates.

// Leaves the whitened gradient in WORK.
fn leap(step_size: f32, kick: f32) {
    for (var k = 0; k < OWNED; k++) {
        let position = drift(moving(PROPOSAL, k), step_size * moving(MOMENTUM, k));
        set_moving(PROPOSAL, k, position);
        set_moving(WORK, k, position);
    }
    find_gradient(0);
    for (var k = 0; k < OWNED; k++) {
        set_moving(MOMENTUM, k, moving(MOMENTUM, k) + kick * moving(WORK, k));
    }
}

@compute @workgroup_size(CHAINS * SLICES)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    take_place(group.x, thread);
    let step_size = report.chains[chain].step_size;
    failed = report.chains[chain].leapfrog_failure;
    if SLICES > 1 {
        // The first slice must not write the report until the others have read it.
        storageBarrier();
    }
    var work_done = 0u;
    if job.first_step == 0u {
        apply_verdict();
        work_done++;
    }
    let steps = steps_of(group.x);
    let first_step = steps.x + job.first_step;
    let end_step = max(first_step, min(steps.x + job.end_step, steps.y));
    // A trajectory that is shorter than its neighbours' has nothing to do in their last steps.
    work_done += steps.x + job.end_step - end_step;
    if first_step < end_step {
        if first_step == 0u {
            launch(step_size);
        }
        for (var k = 0; k < OWNED; k++) {
            set_moving(PROPOSAL, k, stored(PROPOSAL, k));
            set_moving(MOMENTUM, k, stored(MOMENTUM, k));
        }
        for (var step = first_step; step < end_step; step++) {
            leap(step_size, kick_of(step, steps.y, step_size));
            work_done++;
        }
        for (var k = 0; k < OWNED; k++) {
            store(PROPOSAL, k, moving(PROPOSAL, k));
            store(MOMENTUM, k, moving(MOMENTUM, k));
            store(PROPOSED_GRADIENT, k, moving(WORK, k));
        }
    }
    if SLICES > 1 {
        // The work counts as done only once every slice has stored its part.
        storageBarrier();
    }
    if slice == 0 {
        report.chains[chain].leapfrog_failure = failed;
        report.chains[chain].work_done += work_done;
    }
}
