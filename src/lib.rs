//! Runs a Stan program as thousands of HMC chains on any GPU.

pub mod backend;
pub mod cli;
pub mod data;
pub mod diagnostics;
pub mod error;
pub mod ir;
pub mod lower;
pub mod machine;
pub mod output;
pub mod passes;
pub mod sampler;
pub mod stan;
