//! One number for each chain of a block.

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

/// The chains in a block: enough to pay for a dispatch, and few enough for a row to fit in the vector registers.
pub const LANES: usize = 32;

/// Some of a block's lanes, one to a bit.
pub type LaneSet = u32;

/// The set of the first lanes.
pub fn first_lanes(count: usize) -> LaneSet {
    !LaneSet::MAX.unbounded_shl(count as u32)
}

/// The members of a set, in order.
pub fn lanes_in(mut set: LaneSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lane)
    })
}

/// Whether an instruction set has a fused multiply-add, without which `f64::mul_add` is very slow.
pub const fn has_fma<S: Simd>() -> bool {
    cfg!(target_arch = "aarch64") || (cfg!(target_arch = "x86_64") && S::F64_LANES >= 4)
}

/// One number for each chain of a block.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    /// One in the set's lanes, and zero in the others.
    pub fn indicating(set: LaneSet) -> Self {
        Self(std::array::from_fn(|lane| f64::from(set >> lane & 1)))
    }

    /// The lanes that are not zero.
    pub fn truths(&self) -> LaneSet {
        self.0.iter().enumerate().fold(0, |set, (lane, &x)| set | LaneSet::from(x != 0.0) << lane)
    }

    #[inline(always)]
    pub fn vectors<S: Simd>(&self) -> &[S::f64s] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    pub fn vectors_mut<S: Simd>(&mut self) -> &mut [S::f64s] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }
}
