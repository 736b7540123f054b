//! The bytecode: instructions, their operands, and where a program's memories lie.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::lanes::{LANES, Lanes};
use crate::ir::{Binary, MemoryId, Program, Random, Site, Table, Unary};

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
}

/// Which of two operands is a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shared {
    Neither,
    First,
    Second,
}

/// Which of the `y` and `z` of `x y ± z` are scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SharedTerms {
    Neither,
    Factor,
    Addend,
    Both,
}

/// The `u32` of a jump is the position of its target; that of anything that can fail is a position among the chores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    // These give an offset.
    /// `x y + z`, of ints.
    Offset,
    /// The scalar `x`.
    ScalarToOffset,
    /// Element `x` of a table.
    TableToOffset(u32),
    /// `x size + y` for one of a memory's sizes, or -1 if either is out of range.
    Nest(MemoryId, u16),
    /// The place of row `x` and column `y` from the memory's origin `z`, or that of the sink if it is out of range.
    Locate(MemoryId),

    // These give a scalar.
    OffsetToScalar,
    /// Element `x` of a table.
    Table(u32),
    ScalarCopy,
    ScalarAdd,
    ScalarSubtract,
    ScalarMultiply,
    ScalarMultiplyAdd,
    ScalarUnary(Unary),
    ScalarBinary(Binary),
    ScalarSelect,

    // These give lanes.
    Copy,
    Broadcast,
    Add(Shared),
    Subtract(Shared),
    Multiply(Shared),
    Divide(Shared),
    /// `x y + z`.
    MultiplyAdd(SharedTerms),
    /// `x y - z`.
    MultiplySubtract(SharedTerms),
    /// `z - x y`.
    SubtractProduct(SharedTerms),
    Unary(Unary),
    Binary(Binary),
    Select,

    // These name a kernel.
    /// Runs it for `z` turns, from the addresses in the other slots.
    Kernel(u32),
    /// The same, but the additions may wait in the kernel's batch.
    Defer(u32),
    /// Makes the additions that wait.
    Settle(u32),
    /// Forgets them, as they may be left from chains that failed.
    Discard(u32),

    Jump(u32),
    /// Jumps if the scalar `x` is false.
    JumpUnless(u32),
    /// Jumps if no living chain is in the mask `x`.
    JumpIfNone(u32),
    /// Sets the index to `x`, and jumps unless `y < z`.
    Enter(u32),
    /// Adds `x` to the index, and jumps unless that makes it `y`.
    Next(u32),
    /// Counts a turn of a `While`, keeps the highest count in the offset `x`, and does the chore if it is over `y`.
    Turn(u32),
    /// Does the chore if the scalar `x` is false.
    ScalarCheck(u32),
    /// Does the chore if `x` is false for a living chain in the mask `y`.
    Check(u32),
    Chore(u32),
}

/// A loop of `to += sign x y`, in which `to` or else `x` stands still.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    /// Of `x` and `y`. If `x` is lanes, so is `to`.
    pub sources: [Source; 2],
    /// How far `to`, `x` and `y` move in each turn.
    pub strides: [i32; 3],
    pub sign: f64,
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
    /// The longest that the memory has been before.
    pub longest: usize,
    /// The address of the first element, from the memory's origin.
    pub start: usize,
    pub capacity: usize,
}

impl Extent {
    pub fn peak(&self) -> usize {
        self.length.max(self.longest)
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
    pub(super) instructions: Vec<Instruction>,
    pub(super) chores: Vec<Chore>,
    pub(super) kernels: Vec<Kernel>,
    /// One for each memory.
    pub(super) tables: Vec<Option<Arc<Table>>>,
    /// One for each memory.
    pub(super) extents: Vec<Extent>,
    /// Addresses among the scalars, and their values.
    pub(super) constants: Vec<(usize, f64)>,
    pub(super) offsets: usize,
    pub(super) scalars: usize,
    pub(super) rows: usize,
    pub(super) input: Home,
    pub(super) output: Home,
    pub(super) log_density: Home,
    pub(super) results: BTreeMap<MemoryId, Home>,
    pub(super) peak_turns: BTreeMap<MemoryId, Offset>,
}

impl Code {
    pub fn for_one_chain(program: &Program) -> Self {
        super::compile::compile(program, 1)
    }

    pub fn for_block(program: &Program) -> Self {
        super::compile::compile(program, LANES)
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
        self.tables[memory].as_ref().map(|table| &table.values[..])
    }
}
