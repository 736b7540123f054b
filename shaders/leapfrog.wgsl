// The leapfrog kernel: a range of one trajectory's steps, in whitened coordinates.
//
// Everything that one step leaves for the next is an `f32` in `state`, so the result is the same wherever the range
// is cut. The range that starts a trajectory first applies the host's verdict on the last one.

fn apply_verdict() {
    if report.chains[chain].accepted != 0u {
        for (var k = 0; k < owned(); k++) {
            store(POSITION, k, stored(PROPOSAL, k));
            store(GRADIENT, k, stored(PROPOSED_GRADIENT, k));
        }
    }
}

// Draws the momentum, and gives it the first half kick.
fn launch(step_size: f32) {
    for (var k = 0; k < owned(); k++) {
        store(PROPOSAL, k, stored(POSITION, k));
        store(MOMENTUM, k, first_momentum(k) + 0.5 * step_size * stored(GRADIENT, k));
    }
}

// Leaves the whitened gradient in WORK. A chain that has failed stays where it failed, for the host to look at.
fn leap(step_size: f32, kick: f32) {
    for (var k = 0; k < OWNED; k++) {
        let position = moving(PROPOSAL, k);
        let next = select(position + step_size * moving(MOMENTUM, k), position, CAN_FAIL && failed != 0u);
        set_moving(PROPOSAL, k, next);
        set_moving(WORK, k, next);
    }
    evaluate();
    for (var k = 0; k < OWNED; k++) {
        var slope = 0.0;
        if exists(k) {
            slope = metric[metric_start + coordinate(k)].z * take_output(coordinate(k));
        }
        set_moving(WORK, k, slope);
    }
    stretch_work();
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
            leap(step_size, select(step_size, 0.5 * step_size, step + 1u == steps.y));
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
