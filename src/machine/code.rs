//! The bytecode: instructions, their operands, and where a program's memories lie.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::compile::compile;
use super::lanes::{LANES, Lanes};
use super::native::Native;
use crate::ir::{Binary, MemoryId, Program, Random, Site, Unary};

/// The address, among scalars and among lanes, that takes the stores that are dropped.
pub(super) const SINK: usize = 0;
/// The row that is one for the chains that run and have not failed, and zero for the others.
pub(super) const ALIVE: usize = 1;

/// A position among the offsets. The first is always zero.
pub(super) type Offset = u32;

/// The number `base + offsets[offset]`: an operand's address, or an int operand itself.
///
/// All arithmetic on offsets wraps, which leaves every address that is in range exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub base: i32,
    pub offset: Offset,
}

/// The result, if there is one, is in the first slot. The others are called `x`, `y` and `z`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub operation: Operation,
    pub slots: [Slot; 4],
    /// The last instruction that needs the result's place, if nothing but this very slot can address it.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only native code holds values in registers"))]
    pub last_use: Option<u32>,
}

/// Which of two operands is a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shared {
    Neither,
    First,
    Second,
}

/// Whether `y` and `z` are scalars. `x` never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SharedTerms {
    pub y: bool,
    pub z: bool,
}

/// The `u32` of a jump is the position of its target; that of anything that can fail is a position among the chores.
///
/// The numbers lie far apart so that a `match` compiles to a tree of branches and not to a table of jumps. Cloud hosts
/// turn off the prediction of indirect jumps, and one such jump then costs more than a whole instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub(super) enum Operation {
    // These give an offset.
    /// `x y + z`, of ints.
    Offset = 100,
    /// The scalar `x`.
    ScalarToOffset = 200,
    /// Element `x` of a table.
    TableToOffset(u32) = 300,
    /// `start + x size + y` for the [`Dimension`] at this offset, or `-z` if `x` or `y` is out of range.
    Locate(Offset) = 400,

    // These give a scalar.
    OffsetToScalar = 500,
    /// Element `x` of a table.
    Table(u32) = 600,
    ScalarCopy = 700,
    ScalarAdd = 800,
    ScalarSubtract = 900,
    ScalarMultiply = 1000,
    ScalarDivide = 1100,
    ScalarMultiplyAdd = 1200,
    ScalarSubtractProduct = 1300,
    ScalarUnary(Unary) = 1400,
    ScalarBinary(Binary) = 1500,
    ScalarSelect = 1600,

    // These give lanes.
    Copy = 1700,
    Broadcast = 1800,
    Add(Shared) = 1900,
    Subtract(Shared) = 2000,
    Multiply(Shared) = 2100,
    Divide(Shared) = 2200,
    /// `x y + z`.
    MultiplyAdd(SharedTerms) = 2300,
    /// `x y - z`.
    MultiplySubtract(SharedTerms) = 2400,
    /// `z - x y`.
    SubtractProduct(SharedTerms) = 2500,
    Unary(Unary) = 2600,
    Binary(Binary) = 2700,
    Select = 2800,

    /// Names a kernel, whose loop has `z` turns and starts from the addresses in the other slots.
    Kernel(Action, u32) = 2900,

    Jump(u32) = 3000,
    /// Jumps if the scalar `x` is false.
    JumpUnless(u32) = 3100,
    /// Jumps if no living chain is in the mask `x`.
    JumpIfNone(u32) = 3200,
    /// Sets the index to `x`, and jumps unless `y < z`.
    Enter(u32) = 3300,
    /// Adds `x` to the index, and jumps unless that makes it `y`.
    Next(u32) = 3400,
    /// Counts a turn of a `While`, and does the chore if that is more than `x`.
    Turn(u32) = 3500,
    /// Does the chore if the scalar `x` is false.
    ScalarCheck(u32) = 3600,
    /// Does the chore if `x` is false for a living chain in the mask `y`.
    Check(u32) = 3700,
    Chore(u32) = 3800,
}

impl Operation {
    pub fn gives_offset(self) -> bool {
        matches!(self, Self::Offset | Self::ScalarToOffset | Self::TableToOffset(_) | Self::Locate(_))
    }

    /// Where a jump goes.
    pub fn target(&mut self) -> Option<&mut u32> {
        match self {
            Self::Jump(target) | Self::JumpUnless(target) | Self::JumpIfNone(target) => Some(target),
            Self::Enter(target) | Self::Next(target) => Some(target),
            _ => None,
        }
    }

    pub fn chore(self) -> Option<usize> {
        match self {
            Self::Turn(chore) | Self::ScalarCheck(chore) | Self::Check(chore) | Self::Chore(chore) => {
                Some(chore as usize)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Run,
    /// Runs it, but the additions may wait in the kernel's batch.
    Defer,
    /// Makes the additions that wait.
    Settle,
    /// Runs it, and may work out the sums of the runs to come and keep them in the batch.
    Foresee,
    /// Empties the batch, which may be left from other operands or from chains that failed.
    Discard,
}

/// A loop of `to += sign x y`, in which `to` or else `x` stands still.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    /// Of `x` and `y`. If `x` is lanes, so is `to`.
    pub sources: [Source; 2],
    /// How far `to`, `x` and `y` move in each turn.
    pub strides: [i32; 3],
    pub sign: f64,
    /// How far `y` moves from one run to the next, where they are foreseen.
    pub leap: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Lanes,
    Scalars,
    Table(u32),
}

/// An operand that may be a scalar or lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Argument {
    pub varies: bool,
    pub slot: Slot,
}

/// Work that is rare, or that goes lane by lane.
#[derive(Clone, Debug)]
pub(super) struct Chore {
    pub task: Task,
    pub mask: Argument,
    pub arguments: Vec<Argument>,
    /// Where to go on if every chain in the mask has failed.
    pub escape: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Task {
    /// Takes the condition, then the message's values.
    Check(Arc<Site>),
    /// Fails the chains of a loop that does not end.
    Stop(Arc<Site>),
    Print(Arc<Site>),
    /// Takes the result's place, then the distribution's arguments.
    Draw(Random),
    /// Takes the sizes.
    Declare(MemoryId),
    Grow(MemoryId),
    /// Takes the result's place, the memory's origin, then the indexes.
    Gather(MemoryId),
    /// Takes the value, the memory's origin, then the indexes.
    Scatter {
        memory: MemoryId,
        adds: bool,
    },
}

/// A memory's shape. Where the size is not known until run time, the elements lie after all that is fixed.
#[derive(Clone, Debug, Default)]
pub(super) struct Extent {
    pub label: Arc<str>,
    pub varies: bool,
    pub sizes: SmallVec<[usize; 2]>,
    pub length: usize,
    /// The address of the first element, from the memory's origin.
    pub start: usize,
    pub capacity: usize,
    /// Where the offsets have a [`Dimension`] for each size, if any instruction needs them.
    pub dimensions: Option<Offset>,
}

/// What an index is checked against: the size, the length up to this dimension, and what to add to the place.
pub(super) type Dimension = [i32; 3];

impl Extent {
    /// Brings the memory's [`Dimension`]s up to date.
    pub fn publish(&self, offsets: &mut [i32]) {
        let Some(first) = self.dimensions else { return };
        let dimensions: &mut [Dimension] = offsets[first as usize..].as_chunks_mut().0;
        let mut length: usize = 1;
        for (position, (dimension, &size)) in dimensions.iter_mut().zip(&self.sizes).enumerate() {
            length = length.saturating_mul(size);
            let start = if position + 1 == self.sizes.len() { self.start } else { 0 };
            *dimension = [size, length, start].map(|number| number.try_into().unwrap_or(i32::MAX));
        }
    }
}

/// Where a memory that the caller reads or writes lies.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Home {
    pub varies: bool,
    pub start: usize,
    pub length: usize,
}

impl Home {
    pub fn addresses(self) -> Range<usize> {
        self.start..self.start + self.length
    }
}

/// A compiled program. Many machines can share it.
#[derive(Debug, Default)]
pub struct Code {
    pub(super) width: usize,
    /// The same instructions in the processor's own code, where there is a translation.
    pub(super) native: Option<Native>,
    pub(super) instructions: Vec<Instruction>,
    pub(super) chores: Vec<Chore>,
    pub(super) kernels: Vec<Kernel>,
    /// One for each memory.
    pub(super) tables: Vec<Option<Arc<Vec<f64>>>>,
    /// One for each memory.
    pub(super) extents: Vec<Extent>,
    /// Addresses among the scalars, and the values that start there.
    pub(super) constants: Vec<(usize, Arc<Vec<f64>>)>,
    pub(super) offsets: usize,
    pub(super) scalars: usize,
    pub(super) rows: usize,
    pub(super) input: Home,
    pub(super) output: Home,
    pub(super) log_density: Home,
    pub(super) results: BTreeMap<MemoryId, Home>,
}

impl Code {
    pub fn for_one_chain(program: &Program) -> Self {
        compile(program, 1).translated()
    }

    pub fn for_block(program: &Program) -> Self {
        compile(program, LANES).translated()
    }

    fn translated(self) -> Self {
        Self { native: Native::new(&self), ..self }
    }

    /// The chains that one run serves.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The bytes that a machine takes, apart from memories whose sizes it finds at run time.
    pub fn fixed_bytes(&self) -> usize {
        self.scalars.saturating_mul(size_of::<f64>()).saturating_add(self.rows.saturating_mul(size_of::<Lanes>()))
    }

    /// A memory's values, if it is a table.
    #[inline(always)]
    pub(super) fn table(&self, memory: usize) -> Option<&[f64]> {
        self.tables[memory].as_ref().map(|values| &values[..])
    }
}
