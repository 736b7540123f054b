//! The machines that run a gradient for one block: one, or one for each portion of its rows and one for the rest.

use std::sync::Arc;

use rayon::prelude::*;

use crate::error::Result;
use crate::ir::Program;
use crate::machine::{Code, LaneSet, Lanes, Machine, lanes_in};
use crate::passes::{self, Portions};

/// A crew's code.
pub(super) struct Orders {
    parts: Vec<Arc<Code>>,
    rest: Arc<Code>,
    dimension: usize,
}

pub(super) struct Crew {
    parts: Vec<Machine>,
    rest: Machine,
    dimension: usize,
}

impl Orders {
    pub fn new(program: &Program, dimension: usize) -> Self {
        let compile = |program: &Program| Arc::new(Code::for_block(program));
        match passes::portions(program) {
            Some(Portions { parts, rest }) => {
                Self { parts: parts.iter().map(compile).collect(), rest: compile(&rest), dimension }
            }
            None => Self { parts: Vec::new(), rest: compile(program), dimension },
        }
    }

    pub fn fixed_bytes(&self) -> usize {
        self.parts.iter().fold(self.rest.fixed_bytes(), |bytes, part| bytes.saturating_add(part.fixed_bytes()))
    }

    pub fn crew(&self) -> Result<Crew> {
        let machine = |code| Machine::new(Arc::clone(code));
        let parts = self.parts.iter().map(machine).collect::<Result<_, _>>()?;
        Ok(Crew { parts, rest: machine(&self.rest)?, dimension: self.dimension })
    }
}

impl Crew {
    pub fn positions_and_gradients(&mut self) -> [&mut [Lanes]; 2] {
        self.rest.input_and_output().map(|rows| &mut rows[..self.dimension])
    }

    /// Gives the chains that passed every check. What a chain does once it has left the real numbers is no error.
    pub fn run(&mut self, chains: LaneSet) -> Result<LaneSet> {
        let summed = if self.parts.is_empty() { chains } else { self.run_parts(chains) };
        let passed = self.rest.run(summed);
        for lane in lanes_in(chains & !passed) {
            let is_real = self.positions_and_gradients()[0].iter().all(|position| position.0[lane].is_finite());
            let first = self.machines().find(|machine| machine.failed(lane));
            if let Some(failure) = first.filter(|it| is_real && it.failed_fatally(lane)).and_then(|it| it.failure(lane))
            {
                return Err(failure.into());
            }
        }
        Ok(passed)
    }

    fn run_parts(&mut self, chains: LaneSet) -> LaneSet {
        let (positions, sums) = self.rest.input_and_output()[0].split_at_mut(self.dimension);
        let run = |part: &mut Machine| {
            part.input_and_output()[0].copy_from_slice(positions);
            part.run(chains)
        };
        let passed = self.parts.par_iter_mut().map(run).reduce(|| chains, |some, others| some & others);
        let sums: &mut [f64] = bytemuck::cast_slice_mut(sums);
        sums.fill(0.0);
        for part in &mut self.parts {
            let terms: &[f64] = bytemuck::cast_slice(part.input_and_output()[1]);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        passed
    }

    pub fn log_density(&self, lane: usize) -> f64 {
        self.rest.log_density(lane)
    }

    pub fn failed(&self, lane: usize) -> bool {
        self.machines().any(|machine| machine.failed(lane))
    }

    /// In the order of the program.
    fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.parts.iter().chain([&self.rest])
    }
}
