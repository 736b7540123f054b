//! The product through its public interfaces, on the CPU.

mod api;
mod calibration;
mod command;
mod data;
mod functions;
#[path = "../common/posteriors.rs"]
mod posteriors;
mod sampler;
mod session;
mod stan;
