//! Code whose operands have no addresses yet, and whose jumps go to labels.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::machine::code::{Offset, Operation};

/// A position among the [`Variable`]s.
pub(super) type VariableId = u32;
pub(super) type Label = u32;

/// A register, a cell or a memory of a fixed size: whatever needs room among the scalars or the lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variable {
    pub varies: bool,
    pub size: usize,
    pub life: Life,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Life {
    /// One instruction writes it, and that is dropped if nothing reads it.
    Temporary,
    /// It lasts from its [`Node::Birth`] to its last use.
    Local,
    /// The same, and it has no index.
    Cell,
    /// It outlasts the run.
    Permanent,
    /// It is filled before the first run, if anything reads it.
    Constant,
}

/// The element `shift + offsets[offset]` of a variable. The first variable lies at zero, so it also serves for ints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub variable: VariableId,
    pub shift: i32,
    pub offset: Offset,
}

impl Operand {
    pub const NONE: Self = Self::int(0);

    pub const fn variable(variable: VariableId) -> Self {
        Self { variable, shift: 0, offset: 0 }
    }

    pub const fn int(shift: i32) -> Self {
        Self { variable: 0, shift, offset: 0 }
    }

    pub const fn offset(offset: Offset) -> Self {
        Self { variable: 0, shift: 0, offset }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Draft {
    pub operation: Operation,
    /// The instruction's own four, then any chore's mask and arguments.
    pub operands: SmallVec<[Operand; 4]>,
    /// Whether it does nothing but write its first operand.
    pub pure: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Instruction(Draft),
    Label(Label),
    Birth(VariableId),
    /// What is born before this and used before the matching [`Node::LoopEnd`] must last until then.
    LoopStart,
    LoopEnd,
}

/// Drops the pure instructions of a whole block whose results nothing reads.
pub(super) fn drop_unused(nodes: Vec<Node>, variables: &[Variable]) -> Vec<Node> {
    let (mut read_variables, mut read_offsets) = (FxHashSet::default(), FxHashSet::default());
    let mut kept: Vec<Node> = (nodes.into_iter().rev())
        .filter(|node| {
            let Node::Instruction(draft) = node else { return true };
            let to = draft.operands[0];
            let used = match variables[to.variable as usize].life {
                Life::Temporary => read_variables.contains(&to.variable),
                _ if draft.operation.gives_offset() => read_offsets.contains(&to.offset),
                _ => true,
            };
            if used || !draft.pure {
                read_variables.extend(draft.operands.iter().map(|operand| operand.variable));
                read_offsets.extend(draft.operands.iter().map(|operand| operand.offset));
            }
            used || !draft.pure
        })
        .collect();
    kept.reverse();
    kept
}
