//! Runs the IR on the CPU, in `f64`.
//!
//! A program is compiled to [`Code`], for one chain or for a block of [`LANES`] chains, and a [`Machine`] runs it.
//!
//! - What all chains share is a *scalar*, and what varies is a row of [`Lanes`], so one dispatch serves a whole block.
//!   Code for one chain has only scalars. Ints are held exactly in `f64`.
//! - Registers, cells and memories lie together in two arrays, one of scalars and one of lanes. So any operand can be
//!   an element of a memory, and few loads and stores need an instruction. Addresses are worked out in *offsets*.
//! - Where chains part, a *mask* tells which of them are on the path. Arithmetic ignores it; effects obey it.
//! - On x86-64 with AVX2 the bytecode is translated to native code. Elsewhere an interpreter runs it. Both leave what
//!   is rare to *chores*.
//!
//! No program can make a machine panic. A load that is out of range gives any number, and such a store is dropped.

mod batch;
mod chores;
mod code;
mod compile;
mod execute;
mod kernels;
mod lanes;
#[cfg_attr(not(target_arch = "x86_64"), path = "native/absent.rs")]
mod native;
mod primitives;
mod product;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use self::chores::Fault;
pub use self::code::Code;
use self::code::{ALIVE, Home};
use self::execute::State;
pub use self::lanes::{LANES, LaneSet, Lanes, first_lanes, has_fma, lanes_in, vectorized};
pub use self::product::{Weights, add_product};
use crate::ir::{Failure, MemoryId, Program};

/// The most bytes that a machine's scalars, or its lanes, may take.
pub const MEMORY_LIMIT: u64 = 8 << 30;
/// The most turns of a `while` loop that depends on the input or on a random draw.
pub const VARYING_TURN_LIMIT: i32 = 10_000_000;
/// The most turns of any other `while` loop.
pub const SHARED_TURN_LIMIT: i32 = 1_000_000_000;
/// The bytes that one run prints for one chain, after which its text is cut off.
pub const PRINT_LIMIT: usize = 64 << 10;

/// What one run of a program leaves.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The elements of each [`Role::Result`](crate::ir::Role::Result) memory.
    pub results: BTreeMap<MemoryId, Vec<f64>>,
    pub printed: String,
}

/// Runs a program that has no input, for one chain. It stops at the first check that fails.
pub fn run_once(program: &Program, seed: u64) -> Result<Outcome, Failure> {
    let mut machine = Machine::new(Arc::new(Code::for_one_chain(program)))?;
    machine.seed(0, seed);
    machine.run(1);
    if let Some(failure) = machine.failure(0) {
        return Err(failure);
    }
    let results = machine.code.results.iter().map(|(&memory, home)| {
        let extent = &machine.state.extents[memory.index()];
        let start = home.start + extent.start;
        (memory, (start..start + extent.length).map(|address| machine.state.read(home.varies, address, 0)).collect())
    });
    Ok(Outcome { results: results.collect(), printed: machine.printed(0).to_owned() })
}

/// Some code, and the storage to run it in again and again. A *lane* is a chain's place, below [`Code::width`].
pub struct Machine {
    code: Arc<Code>,
    state: State,
    alive: LaneSet,
    faults: Vec<Option<Fault>>,
    printed: Vec<String>,
    generators: Vec<Xoshiro256PlusPlus>,
}

impl Machine {
    /// Fails if the code's fixed storage is more than [`MEMORY_LIMIT`], or cannot be had.
    pub fn new(code: Arc<Code>) -> Result<Self, Failure> {
        let width = code.width();
        Ok(Self {
            state: State::new(&code).ok_or_else(|| chores::out_of_memory("the program"))?,
            alive: 0,
            faults: vec![None; width],
            printed: vec![String::new(); width],
            generators: vec![Xoshiro256PlusPlus::seed_from_u64(0); width],
            code,
        })
    }

    /// Restarts a lane's random numbers.
    pub fn seed(&mut self, lane: usize, seed: u64) {
        self.generators[lane] = Xoshiro256PlusPlus::seed_from_u64(seed);
    }

    /// The input stays from one run to the next.
    pub fn set_input(&mut self, lane: usize, values: impl IntoIterator<Item = f64>) {
        let home = self.code.input;
        for (address, value) in home.addresses().zip(values) {
            self.state.write(home.varies, address, lane, value);
        }
    }

    /// Runs the chains in the given lanes, and tells which of them failed no check.
    pub fn run(&mut self, chains: LaneSet) -> LaneSet {
        let code = Arc::clone(&self.code);
        self.reset(chains);
        let mut next = 0;
        while self.alive != 0
            && let Some((chore, after)) = self.state.execute(&code, next)
        {
            next = self.perform(&code, &code.chores[chore]).unwrap_or(after);
        }
        self.alive
    }

    fn reset(&mut self, chains: LaneSet) {
        self.alive = chains;
        self.state.lanes[ALIVE] = Lanes::indicating(chains);
        self.faults.fill(None);
        self.printed.iter_mut().for_each(String::clear);
        for home in [self.code.output, self.code.log_density] {
            if home.varies {
                self.state.lanes[home.addresses()].fill(Lanes::ZERO);
            } else {
                self.state.scalars[home.addresses()].fill(0.0);
            }
        }
    }

    pub fn log_density(&self, lane: usize) -> f64 {
        self.elements(self.code.log_density, lane).next().unwrap_or(0.0)
    }

    pub fn output(&self, lane: usize) -> impl ExactSizeIterator<Item = f64> {
        self.elements(self.code.output, lane)
    }

    /// An element of the output, in each lane.
    pub fn output_lanes(&self, element: usize) -> &[f64] {
        assert!(element < self.code.output.length, "the output has no element {element}");
        let address = self.code.output.start + element;
        if self.code.output.varies { &self.state.lanes[address].0 } else { &self.state.scalars[address..=address] }
    }

    fn elements(&self, home: Home, lane: usize) -> impl ExactSizeIterator<Item = f64> {
        home.addresses().map(move |address| self.state.read(home.varies, address, lane))
    }

    /// The input and the output of a whole block, in place.
    ///
    /// # Panics
    /// If the code is for one chain.
    pub fn input_and_output(&mut self) -> [&mut [Lanes]; 2] {
        let homes = [self.code.input, self.code.output];
        assert!(self.code.width() == LANES, "only a block's code has lanes");
        self.state.lanes.get_disjoint_mut(homes.map(Home::addresses)).expect("the input and the output lie apart")
    }

    /// The first check that a lane failed in the last run.
    pub fn failure(&self, lane: usize) -> Option<Failure> {
        self.faults[lane].as_ref().map(Fault::failure)
    }

    pub fn failed(&self, lane: usize) -> bool {
        self.faults[lane].is_some()
    }

    /// Whether [`failure`](Self::failure) is fatal, without the cost of its message.
    pub fn failed_fatally(&self, lane: usize) -> bool {
        self.faults[lane].as_ref().is_some_and(Fault::is_fatal)
    }

    pub fn printed(&self, lane: usize) -> &str {
        &self.printed[lane]
    }
}
