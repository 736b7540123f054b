//! The product through its public interfaces, on the CPU.

mod api;
mod command;
mod data;
mod session;
mod stan;
