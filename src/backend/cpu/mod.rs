//! Trajectories in `f64`, on blocks of chains, over all cores.
