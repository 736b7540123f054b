//! The bytecode as x86-64 code with AVX2, because two thirds of an interpreted instruction is decoding it.
//!
//! The translation means what the interpreter means, and the tests hold both to one reference. Its safety does not rest
//! on what the compiler has proved: an address is checked here when it is constant, and otherwise clamped as it is used.

mod assembler;
mod formula;
mod run;
mod translate;

use std::mem::offset_of;

use memmap2::{Mmap, MmapMut};
use pulp::x86::V3;

use super::code::Code;
use super::execute::State;
use super::kernels;
use super::lanes::Lanes;
use super::primitives::specialize;
use crate::ir::{Binary, Unary};

#[derive(Debug)]
pub(super) struct Native {
    simd: V3,
    text: Mmap,
    /// Where each instruction starts in the text, if a run can start there. The last is the end of the program.
    entries: Vec<usize>,
}

/// All that native code reaches, apart from tables.
#[repr(C)]
struct Context<'a> {
    zeros: [f64; 4],
    ones: [f64; 4],
    /// Every bit but the sign.
    magnitudes: [u64; 4],
    offsets: *mut i32,
    scalars: *mut f64,
    lanes: *mut Lanes,
    scalar_count: u32,
    row_count: u32,
    simd: V3,
    state: &'a mut State,
    code: &'a Code,
}

/// Where the fields of a [`Context`] are.
mod field {
    use super::{Context, offset_of};

    pub const ZEROS: usize = offset_of!(Context, zeros);
    pub const ONES: usize = offset_of!(Context, ones);
    pub const MAGNITUDES: usize = offset_of!(Context, magnitudes);
    pub const OFFSETS: usize = offset_of!(Context, offsets);
    pub const SCALARS: usize = offset_of!(Context, scalars);
    pub const LANES: usize = offset_of!(Context, lanes);
    pub const SCALAR_COUNT: usize = offset_of!(Context, scalar_count);
    pub const ROW_COUNT: usize = offset_of!(Context, row_count);
}

/// The text starts with this function. It gives a chore in its high half and the next instruction in its low, or zero.
type Run = unsafe extern "sysv64" fn(context: *mut Context<'_>, entry: *const u8) -> u64;

impl Native {
    /// Gives nothing if the processor lacks the instructions, or the system will not run generated code.
    pub fn new(code: &Code) -> Option<Self> {
        let simd = V3::try_new()?;
        let (bytes, entries) = translate::translate(code)?;
        let mut text = MmapMut::map_anon(bytes.len()).ok()?;
        text.copy_from_slice(&bytes);
        Some(Self { simd, text: text.make_exec().ok()?, entries })
    }

    /// As [`State::execute`], for the code that this is the translation of.
    pub fn execute(&self, state: &mut State, code: &Code, from: usize) -> Option<(usize, usize)> {
        assert!(state.offsets.len() >= code.offsets);
        assert!(state.scalars.len() >= code.scalars && state.lanes.len() >= code.rows);
        let mut context = Context {
            zeros: [0.0; 4],
            ones: [1.0; 4],
            magnitudes: [u64::MAX >> 1; 4],
            offsets: state.offsets.as_mut_ptr(),
            scalars: state.scalars.as_mut_ptr(),
            lanes: state.lanes.as_mut_ptr(),
            scalar_count: state.scalars.len() as u32,
            row_count: state.lanes.len() as u32,
            simd: self.simd,
            state,
            code,
        };
        // SAFETY: the text is a `Run`, in instructions that the processor has. It touches only the code's tables and the
        // state's storage, which is as long as it expects, and which nothing moves before it returns.
        let exit = unsafe {
            let run = std::mem::transmute::<*const u8, Run>(self.text.as_ptr());
            run(&raw mut context, self.text[self.entries[from]..].as_ptr())
        };
        (exit != 0).then_some(((exit >> 32) as usize, exit as u32 as usize))
    }
}

// What native code calls. It has checked for AVX2, and passes addresses inside the state.

#[target_feature(enable = "avx2,fma")]
extern "sysv64" fn kernel(context: &mut Context<'_>, position: usize) {
    kernels::execute(context.simd, context.state, context.code, &context.code.instructions[position]);
}

/// Sets the first from the others, any of which may be the same. A unary primitive ignores the third.
type Primitive<T> = unsafe extern "sysv64" fn(*mut T, *const T, *const T);

/// A primitive's functions for a scalar and for lanes.
macro_rules! primitives {
    (|$x:ident, $y:pat_param| $formula:expr) => {{
        #[target_feature(enable = "avx2,fma")]
        unsafe extern "sysv64" fn each<const COUNT: usize>(
            to: *mut [f64; COUNT],
            x: *const [f64; COUNT],
            y: *const [f64; COUNT],
        ) {
            let mut result = [0.0; COUNT];
            // SAFETY: the operands are valid, and are no longer borrowed when the result is written.
            unsafe {
                for (result, (&$x, &$y)) in result.iter_mut().zip((*x).iter().zip(&*y)) {
                    *result = $formula;
                }
                *to = result;
            }
        }
        [each::<1> as Primitive<_> as usize, each::<{ super::LANES }> as Primitive<_> as usize]
    }};
}

fn unary_function(operation: Unary, in_lanes: bool) -> usize {
    (specialize!(Unary, operation as KNOWN => primitives!(|x, _| KNOWN.compute::<true>(x))))[usize::from(in_lanes)]
}

fn binary_function(operation: Binary, in_lanes: bool) -> usize {
    (specialize!(Binary, operation as KNOWN => primitives!(|x, y| KNOWN.compute::<true>(x, y))))[usize::from(in_lanes)]
}
