//! The function suite in `f32`.

#[path = "../functions/packing.rs"]
mod packing;
#[path = "../functions/suite.rs"]
mod suite;

use manychain::backend::Precision;
use manychain::backend::gpu::{Device, Gpu};
use rayon::prelude::*;

use self::packing::Shape;
use self::suite::{Accuracy, Batch, Topic, assert_none, choice, chosen_topics};

crate::tests![values_and_gradients_are_right];

const SINGLE: Accuracy = Accuracy { value: 1e-4, derivative: 1e-3 };

/// If the program fails as a whole, each of its shapes is tried alone, to name the one at fault.
fn faults_of(device: &Device, shapes: &[Shape<'_>], functions: &str) -> Vec<String> {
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

fn faults_in(device: &Device, topic: &Topic) -> Vec<String> {
    let cases = topic.cases();
    let cases = packing::runnable(&cases, choice().is_some());
    let shaders = packing::packed(&cases, &topic.functions);
    shaders.par_iter().flat_map_iter(|shapes| faults_of(device, shapes, &topic.functions)).collect()
}

fn values_and_gradients_are_right(device: &Device) {
    let topics = chosen_topics("cases");
    assert_none(&topics.par_iter().flat_map_iter(|topic| faults_in(device, topic)).collect::<Vec<_>>());
}
