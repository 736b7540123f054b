//! Trajectories in WGSL, through wgpu.
