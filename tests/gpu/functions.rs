//! The function suite in `f32`.

#[path = "../functions/suite.rs"]
mod suite;

use manychain::backend::Precision;
use manychain::backend::gpu::{Device, Gpu};

use self::suite::{Accuracy, Batch, Case, assert_none, chosen_topics};

crate::tests![values_and_gradients_are_right];

const SINGLE: Accuracy = Accuracy { value: 1e-4, derivative: 1e-3 };
/// A shader has a fixed cost, but the time to compile one grows faster than its size.
const SHAPES_IN_A_SHADER: usize = 8;

/// If the program fails as a whole, each of its shapes is tried alone, to name the one at fault.
fn faults_of(device: &Device, shapes: &[&[&Case]], functions: &str) -> Vec<String> {
    let batch = Batch { cases: &shapes.concat(), functions };
    let faults = batch.compile().map_err(|refusal| refusal.to_string()).and_then(|model| {
        let gpu = pollster::block_on(Gpu::new(device, &model, Precision::Single));
        gpu.and_then(|mut gpu| batch.faults(&mut gpu, SINGLE)).map_err(|error| error.to_string())
    });
    faults.unwrap_or_else(|error| {
        let alone = shapes.chunks(1).filter(|_| shapes.len() > 1).flat_map(|shape| faults_of(device, shape, functions));
        let faults: Vec<_> = alone.collect();
        if faults.is_empty() { vec![batch.cases[0].fault(error)] } else { faults }
    })
}

fn values_and_gradients_are_right(device: &Device) {
    let mut faults = Vec::new();
    for topic in chosen_topics("cases") {
        let cases = topic.cases();
        let mut cases: Vec<_> = cases.iter().filter(|case| !case.cpu_only).collect();
        cases.sort_by_key(|case| &case.shape);
        let shapes: Vec<_> = cases.chunk_by(|a, b| a.shape == b.shape).collect();
        faults.extend(shapes.chunks(SHAPES_IN_A_SHADER).flat_map(|some| faults_of(device, some, &topic.functions)));
    }
    assert_none(&faults);
}
