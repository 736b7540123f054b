//! Shares the function suite's cases out among shaders.

use super::suite::{Batch, Case};

/// A shader has a fixed cost, but the time to compile one grows faster than its size.
const OPERATIONS_IN_A_SHADER: usize = 1200;

/// Cases that share their code.
pub type Shape<'a> = &'a [&'a Case];

/// The cases that a GPU can run, with those of one shape together.
pub fn runnable(cases: &[Case], slow_too: bool) -> Vec<&Case> {
    let runs = |case: &&Case| !case.has_tag("cpu") && (slow_too || !case.has_tag("slow"));
    let mut cases: Vec<_> = cases.iter().filter(runs).collect();
    cases.sort_by_key(|case| &case.shape);
    cases
}

/// Puts each shape in the first shader that has room for it.
pub fn packed<'a>(cases: &'a [&'a Case], functions: &str) -> Vec<Vec<Shape<'a>>> {
    let mut shaders: Vec<(usize, Vec<_>)> = Vec::new();
    for cases in cases.chunk_by(|a, b| a.shape == b.shape) {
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
