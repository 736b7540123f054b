//! The function suite in `f32`.

#[path = "../functions/suite.rs"]
mod suite;

use manychain::backend::Precision;
use manychain::backend::gpu::{Device, Gpu};
use rayon::prelude::*;

use self::suite::{Accuracy, Batch, Case, Topic, assert_none, choice, chosen_topics};

crate::tests![values_and_gradients_are_right];

const SINGLE: Accuracy = Accuracy { value: 1e-4, derivative: 1e-3 };
/// A shader has a fixed cost, but the time to compile one grows faster than its size.
const OPERATIONS_IN_A_SHADER: usize = 1200;

/// Cases that share their code.
type Shape<'a> = &'a [&'a Case];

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

/// Puts each shape in the first shader that has room for it.
fn packed<'a>(shapes: impl Iterator<Item = Shape<'a>>, functions: &str) -> Vec<Vec<Shape<'a>>> {
    let mut shaders: Vec<(usize, Vec<_>)> = Vec::new();
    for cases in shapes {
        let size = Batch { cases, functions }.compile().map_or(0, |model| model.gradient.names.len());
        match shaders.iter_mut().find(|(used, _)| used + size <= OPERATIONS_IN_A_SHADER) {
            Some((used, shapes)) => {
                *used += size;
                shapes.push(cases);
            }
            None => shaders.push((size, vec![cases])),
        }
    }
    shaders.into_iter().map(|(_, shapes)| shapes).collect()
}

fn faults_in(device: &Device, topic: &Topic) -> Vec<String> {
    let cases = topic.cases();
    let runs = |case: &&Case| !case.has_tag("cpu") && (choice().is_some() || !case.has_tag("slow"));
    let mut cases: Vec<_> = cases.iter().filter(runs).collect();
    cases.sort_by_key(|case| &case.shape);
    let shaders = packed(cases.chunk_by(|a, b| a.shape == b.shape), &topic.functions);
    shaders.par_iter().flat_map_iter(|shapes| faults_of(device, shapes, &topic.functions)).collect()
}

fn values_and_gradients_are_right(device: &Device) {
    let topics = chosen_topics("cases");
    assert_none(&topics.par_iter().flat_map_iter(|topic| faults_in(device, topic)).collect::<Vec<_>>());
}
