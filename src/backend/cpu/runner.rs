//! Runs one of a model's programs at given positions: one at a time, or many on all cores.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::pool::Pool;
use crate::error::Result;
use crate::ir::{Failure, Program};
use crate::machine::{Code, Machine, PRINT_LIMIT, first_lanes};

/// A program whose block would take more bytes than this runs one position at a time on each core.
const LARGEST_BLOCK: usize = 512 << 20;

/// Runs a program for one chain. A clone shares the compiled code, and serves another thread.
pub struct Evaluator {
    code: Arc<Code>,
    machine: Option<Machine>,
}

impl Clone for Evaluator {
    fn clone(&self) -> Self {
        Self { code: Arc::clone(&self.code), machine: None }
    }
}

impl Evaluator {
    pub fn new(program: &Program) -> Self {
        Self { code: Arc::new(Code::for_one_chain(program)), machine: None }
    }

    /// Gives the log density, which need not be finite, and fills in the gradient if the program has one.
    pub fn evaluate(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        let machine = match &mut self.machine {
            Some(machine) => machine,
            empty => empty.insert(Machine::new(Arc::clone(&self.code))?),
        };
        machine.set_input(0, position.iter().copied());
        machine.run(1);
        gradient.iter_mut().zip(machine.output(0)).for_each(|(slope, found)| *slope = found);
        machine.failure(0).map_or_else(|| Ok(machine.log_density(0)), Err)
    }

    /// What the last evaluation printed.
    pub fn printed(&self) -> &str {
        self.machine.as_ref().map_or("", |machine| machine.printed(0))
    }
}

/// A density at one position.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// It need not be finite.
    pub log_density: Result<f64, Failure>,
    /// It is empty if the program gives none.
    pub gradient: Vec<f64>,
    pub printed: String,
}

/// Some elements of a program's output, for many draws.
#[derive(Clone, Debug)]
pub struct Generated {
    /// One draw in each row, and one element in each column. A draw that failed is all NaN.
    pub values: DMatrix<f64>,
    /// The rows of the draws that failed, in order.
    pub failures: Vec<(usize, Failure)>,
    /// What the first draws printed, up to about [`PRINT_LIMIT`] bytes.
    pub printed: String,
}

/// Runs a program at many positions, one in each column, on all cores.
pub struct Runner {
    code: Arc<Code>,
    machines: Pool<Machine>,
}

impl Runner {
    pub fn new(program: &Program) -> Self {
        let block = Code::for_block(program);
        let code = if block.fixed_bytes() <= LARGEST_BLOCK { block } else { Code::for_one_chain(program) };
        Self { machines: Pool::new(code.fixed_bytes()), code: Arc::new(code) }
    }

    pub fn evaluate(&self, positions: &DMatrix<f64>) -> Result<Vec<Evaluation>> {
        let blocks: Vec<_> = cut(0..positions.ncols(), self.code.width()).collect();
        let evaluations = self.in_parallel(blocks, |machine, columns| {
            run(machine, positions, columns.clone());
            let evaluation = |lane| Evaluation {
                log_density: machine.failure(lane).map_or_else(|| Ok(machine.log_density(lane)), Err),
                gradient: machine.output(lane).collect(),
                printed: machine.printed(lane).to_owned(),
            };
            (0..columns.len()).map(evaluation).collect::<Vec<_>>()
        })?;
        Ok(evaluations.into_iter().flatten().collect())
    }

    /// Keeps the given elements of the output. A draw's random numbers depend only on the seed and on its number, which
    /// is `first_draw` plus its column. So a job too large for memory can be cut by draws or by elements.
    pub fn generate(
        &self,
        positions: &DMatrix<f64>,
        first_draw: usize,
        seed: u64,
        kept: &[usize],
    ) -> Result<Generated> {
        self.generate_at(positions, |row| (row, first_draw + row), positions.ncols(), seed, kept)
    }

    /// The same for any draws in any order: `locate` gives each one's column and number.
    pub fn generate_at(
        &self,
        positions: &DMatrix<f64>,
        locate: impl Fn(usize) -> (usize, usize) + Sync,
        draws: usize,
        seed: u64,
        kept: &[usize],
    ) -> Result<Generated> {
        let width = self.code.width();
        let share = draws.div_ceil(4 * rayon::current_num_threads()).max(1).next_multiple_of(width);
        let mut values = DMatrix::zeros(draws, kept.len());
        let mut jobs: Vec<_> = cut(0..draws, share).map(|rows| (rows, Vec::with_capacity(kept.len()))).collect();
        for element in values.as_mut_slice().chunks_mut(draws.max(1)) {
            jobs.iter_mut().zip(element.chunks_mut(share)).for_each(|((_, parts), part)| parts.push(part));
        }
        // Mixing the seed keeps the draws of neighbouring seeds from sharing their numbers.
        let first_seed = Xoshiro256PlusPlus::seed_from_u64(seed).next_u64();
        let remarks = self.in_parallel(jobs, |machine, (rows, mut parts)| {
            let mut remarks = Remarks::default();
            for block in cut(rows.clone(), width) {
                for (lane, row) in block.clone().enumerate() {
                    machine.seed(lane, first_seed.wrapping_add(locate(row).1 as u64));
                }
                run(machine, positions, block.clone().map(|row| locate(row).0));
                remarks.collect(machine, block.clone());
                keep(machine, kept, &mut parts, block.start - rows.start..block.end - rows.start);
            }
            remarks
        })?;
        let mut all = Remarks::default();
        for remarks in remarks {
            all.failures.extend(remarks.failures);
            remarks.printed.into_iter().for_each(|text| all.print(text));
        }
        all.failures.iter().for_each(|(row, _)| values.row_mut(*row).fill(f64::NAN));
        Ok(Generated { values, failures: all.failures, printed: all.printed.concat() })
    }

    fn in_parallel<Job: Send, Done: Send>(
        &self,
        jobs: Vec<Job>,
        work: impl Fn(&mut Machine, Job) -> Done + Sync,
    ) -> Result<Vec<Done>> {
        let make = || Ok(Machine::new(Arc::clone(&self.code))?);
        self.machines.map(jobs.into_par_iter(), make, |machine, job| Ok(work(machine, job)))
    }
}

/// What some draws gave besides numbers.
#[derive(Default)]
struct Remarks {
    failures: Vec<(usize, Failure)>,
    /// Each draw's text, so that where it is cut off does not depend on how draws are shared among threads.
    printed: Vec<String>,
    printed_bytes: usize,
}

impl Remarks {
    fn collect(&mut self, machine: &Machine, rows: Range<usize>) {
        for (lane, row) in rows.enumerate() {
            self.failures.extend(machine.failure(lane).map(|failure| (row, failure)));
            self.print(machine.printed(lane).to_owned());
        }
    }

    fn print(&mut self, text: String) {
        if self.printed_bytes < PRINT_LIMIT && !text.is_empty() {
            self.printed_bytes += text.len();
            self.printed.push(text);
        }
    }
}

fn cut(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

fn run(machine: &mut Machine, positions: &DMatrix<f64>, columns: impl ExactSizeIterator<Item = usize>) {
    let lanes = first_lanes(columns.len());
    for (lane, column) in columns.enumerate() {
        machine.set_input(lane, positions.column(column).iter().copied());
    }
    machine.run(lanes);
}

fn keep(machine: &Machine, elements: &[usize], parts: &mut [&mut [f64]], rows: Range<usize>) {
    for (&element, part) in elements.iter().zip(parts) {
        part[rows.clone()].copy_from_slice(&machine.output_lanes(element)[..rows.len()]);
    }
}
