//! The product through its public interfaces, on the CPU.

mod api;
mod bench;
mod calibration;
mod command;
mod compiler;
mod cpu;
mod data;
#[cfg(unix)]
mod examples;
mod functions;
mod language;
mod portable;
#[path = "../common/posteriors.rs"]
mod posteriors;
mod priors;
#[path = "../common/random_programs.rs"]
mod random_programs;
mod report;
mod runs;
mod sampler;
mod stan;
mod sweep;
#[path = "../common/sweeps.rs"]
mod sweeps;
mod tables;
mod workspace;
