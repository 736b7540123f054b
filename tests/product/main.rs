//! The product through its public interfaces, on the CPU.
