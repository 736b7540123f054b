//! The function suite on the CPU.

mod draws;
#[path = "../../functions/packing.rs"]
mod packing;
mod shaders;
#[path = "../../functions/suite.rs"]
mod suite;
mod support;

use std::sync::Arc;

use manychain::backend::cpu::Cpu;
use manychain::ir::{Failure, Model};
use manychain::machine::{Code, Machine};
use rayon::prelude::*;

use self::suite::{Accuracy, Batch, Case, Refusal, assert_none, chosen_topics};

const DOUBLE: Accuracy = Accuracy { value: 1e-9, derivative: 1e-9 };

/// The elements of a model's last variable.
fn generate(model: &Model, position: &[f64]) -> Result<Vec<f64>, Failure> {
    let mut machine = Machine::new(Arc::new(Code::for_one_chain(&model.generate)))?;
    machine.seed(0, 1);
    machine.set_input(0, position.iter().copied());
    machine.run(1);
    let start = model.variables.last().map_or(0, |variable| variable.elements.start);
    machine.failure(0).map_or_else(|| Ok(machine.output(0).skip(start).collect()), Err)
}

/// A case runs in a program of its own, as a user's would. Generated quantities tell a rejection from minus infinity.
fn faults_of(case: &Case, functions: &str) -> Vec<String> {
    let batch = Batch { cases: &[case], functions };
    let model = match batch.compile() {
        Ok(model) => model,
        Err(Refusal::Rejected(_)) if case.answer.is_empty() => return Vec::new(),
        Err(error) => return vec![case.fault(error)],
    };
    match generate(&model, batch.positions().as_slice()) {
        Err(_) if case.answer.is_empty() => {}
        Err(failure) => return vec![case.fault(failure.message)],
        Ok(value) if case.has_value(value[0], DOUBLE) || case.code.contains("_jacobian(") => {}
        Ok(value) => return vec![case.fault(format!("{value:?} in generated quantities"))],
    }
    batch.faults(&mut Cpu::new(&model), DOUBLE).unwrap_or_else(|error| vec![case.fault(error)])
}

#[test]
fn values_and_gradients_are_right() {
    let in_topic = |topic: &suite::Topic| -> Vec<_> {
        topic.cases().par_iter().flat_map_iter(|case| faults_of(case, &topic.functions)).collect()
    };
    assert_none(&chosen_topics("cases").iter().flat_map(in_topic).collect::<Vec<_>>());
}
