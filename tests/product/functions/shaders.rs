//! The function suite's shaders hold on every graphics API.

use manychain::Precision;
use rayon::prelude::*;

use super::packing::{Shape, packed, runnable};
use super::suite::{Batch, Topic, assert_none, chosen_topics};
use crate::portable;

fn faults_in(topic: &Topic) -> Vec<String> {
    let (cases, functions) = (topic.cases(), &topic.functions);
    let faults = |(number, shapes): (usize, &Vec<Shape<'_>>)| {
        let model = Batch { cases: &shapes.concat(), functions }.compile().unwrap();
        portable::faults(&format!("function_{}_{number}", topic.name), &model, Precision::Single)
    };
    packed(&runnable(&cases, true), functions).par_iter().enumerate().flat_map_iter(faults).collect()
}

#[test]
fn portable_shaders_of_the_function_suite_translate() {
    assert_none(&chosen_topics("cases").par_iter().flat_map_iter(faults_in).collect::<Vec<_>>());
}
