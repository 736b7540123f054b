// The energy kernel: the log density at the end of a trajectory, and the change in kinetic energy along it.

// Adds up what the bands found, as `bands.wgsl` does the gradients.
fn gather_energy() {
    var whole = report.chains[band_record(0)];
    let empty = whole.log_density;
    var are_done = whole.work_done == receipt();
    for (var band = 1; band < job.bands; band++) {
        let part = report.chains[band_record(band)];
        whole.log_density = wide_add(whole.log_density, wide_subtract(part.log_density, empty));
        whole.energy_failure |= part.energy_failure;
        are_done &= part.work_done == receipt();
    }
    tell(chain, whole.log_density, whole.kinetic_change, whole.energy_failure);
    report.chains[chain].work_done += u32(are_done);
}

fn tell(record: i32, total: Wide, kinetic_change: f32, failure: u32) {
    report.chains[record].log_density = total;
    report.chains[record].kinetic_change = kinetic_change;
    report.chains[record].energy_failure = failure;
}

@compute @workgroup_size(CHAINS * SLICES)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    take_place(group.x, thread);
    let band = band_of(group.x);
    if BANDED && job.stage == GATHER {
        if band == 0 && slice == 0 {
            gather_energy();
        }
        return;
    }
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
    evaluate(band);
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
        let record = select(chain, band_record(band), BANDED);
        tell(record, total, kinetic_change, failed);
        report.chains[record].work_done = select(report.chains[record].work_done + 1u, receipt(), BANDED);
    }
}
