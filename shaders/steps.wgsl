// The parts of a trajectory, for `leapfrog.wgsl` and `bands.wgsl`.
//
// Everything that one step leaves for the next is an `f32` in `state`, so the result is the same wherever a trajectory
// is cut. The dispatch that starts one first applies the host's verdict on the last.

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

// A chain that has failed stays where it failed, for the host to look at.
fn drift(position: f32, distance: f32) -> f32 {
    return select(position + distance, position, CAN_FAIL && failed != 0u);
}

// The last kick is a half.
fn kick_of(step: u32, steps: u32, step_size: f32) -> f32 {
    return select(step_size, 0.5 * step_size, step + 1u == steps);
}

// Replaces the whitened position in WORK by the whitened gradient there.
fn find_gradient(band: i32) {
    evaluate(band);
    for (var k = 0; k < OWNED; k++) {
        var slope = 0.0;
        if exists(k) {
            slope = metric[metric_start + coordinate(k)].z * take_output(coordinate(k));
        }
        set_moving(WORK, k, slope);
    }
    stretch_work();
}
