//! The product through its public interfaces, on the CPU.

mod api;
mod command;
mod data;
mod functions;
mod session;
mod stan;
