//! One number for each chain of a block.

use bytemuck::{Pod, Zeroable};
use pulp::{Arch, Simd};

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

/// Runs a closure with the widest instructions that the processor has. They apply only to what is inlined, so the
/// closure must be `#[inline(always)]`, and only one that is called as an `FnOnce` is sure to be.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// The same, for an instruction set that is already chosen.
#[inline(always)]
pub(super) fn vectorized_for<T>(simd: impl Simd, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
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
    #[inline(always)]
    pub fn truths(&self) -> LaneSet {
        let mut set = 0_u64;
        for (lane, &x) in self.0.iter().enumerate() {
            set |= if x != 0.0 { 1 << lane } else { 0 };
        }
        set as LaneSet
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
