// The energy kernel: the log density at the end of a trajectory, and the change in kinetic energy along it.

@compute @workgroup_size(CHAINS * SLICES)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    take_place(group.x, thread);
    var kinetic_change = 0.0;
    for (var k = 0; k < owned(); k++) {
        // A difference of squares for each coordinate keeps the sum small, and so its rounding.
        let before = first_momentum(k);
        let after = stored(MOMENTUM, k);
        kinetic_change += 0.5 * (after - before) * (after + before);
    }
    for (var k = 0; k < OWNED; k++) {
        set_moving(WORK, k, stored(PROPOSAL, k));
    }
    evaluate();
    var total = log_density();
    if SLICES > 1 {
        put_wide(0, slice, total);
        put_f32(2, slice, kinetic_change);
        workgroupBarrier();
        add_wide_offers(0, 2);
        add_f32_offers(2, 3);
        workgroupBarrier();
        total = exchanged_wide(0, SLICES);
        kinetic_change = exchanged_f32(2, SLICES);
    }
    if slice == 0 {
        report.chains[chain].log_density = total;
        report.chains[chain].kinetic_change = kinetic_change;
        report.chains[chain].energy_failure = failed;
        report.chains[chain].work_done++;
    }
}
