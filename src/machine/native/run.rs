//! A run of instructions on lanes, as one loop over the vectors of a row.
//!
//! Lanes do not touch each other, so each vector can pass through the whole run with its values in registers.

use super::assembler::{Assembler, Condition, Location, RCX, Register, Vector};
use super::formula::{Formula, RESULT, Writer};
use super::translate::{ROW_BYTES, VECTOR_BYTES};

/// A row of lanes, or a scalar in every lane of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Row { base: Register, displacement: usize },
    Register(Register),
}

impl Value {
    /// The vector that is this many bytes on from the one that the loop is at.
    fn vector(self, ahead: usize) -> Location {
        match self {
            Self::Row { base, displacement } => {
                Location::Memory { base, index: Some((RCX, 0)), displacement: (displacement + ahead) as i32 }
            }
            Self::Register(register) => Location::Register(register),
        }
    }
}

pub(super) struct Step {
    /// The instruction's position.
    pub position: u32,
    pub last_use: Option<u32>,
    pub formula: Formula,
    pub to: Value,
    pub operands: [Value; 3],
}

/// Writes the loop. The vector registers from `free` on hold nothing yet.
pub(super) fn write(assembler: &mut Assembler, steps: &[Step], free: Register) {
    // A short loop is unrolled, as counting would be much of its work.
    let unrolled = match steps.len() {
        0 => return,
        1..=2 => ROW_BYTES,
        3..=16 => 2 * VECTOR_BYTES,
        _ => VECTOR_BYTES,
    };
    let start = assembler.label();
    assembler.set(RCX, 0);
    assembler.bind(start);
    for ahead in (0..unrolled).step_by(VECTOR_BYTES) {
        write_vector(assembler, steps, free, ahead);
    }
    if unrolled < ROW_BYTES {
        assembler.add(RCX, unrolled as i32);
        assembler.compare(RCX, ROW_BYTES as i32);
        assembler.jump(Some(Condition::NotEqual), start);
    }
}

fn write_vector(assembler: &mut Assembler, steps: &[Step], free: Register, ahead: usize) {
    let end = steps.last().map_or(0, |step| step.position);
    let mut vacant: Vec<Register> = (free..RESULT).collect();
    // The rows whose vector is in a register.
    let mut held: Vec<(Value, Register)> = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let later = &steps[at + 1..];
        let operands = step.operands.map(|operand| match held.iter().find(|(row, _)| *row == operand) {
            Some(&(_, register)) => Location::Register(register),
            None => operand.vector(ahead),
        });
        let kept = step.last_use.filter(|_| is_read(step.to, later)).and_then(|_| vacant.pop());
        let result = match (step.formula, operands[0], kept) {
            (Formula::Copy, Location::Register(register), None) => register,
            _ => {
                let to = kept.unwrap_or(RESULT);
                Writer { assembler, wide: true, to }.formula(step.formula, operands);
                to
            }
        };
        let ends_here =
            step.last_use.is_some_and(|last_use| last_use <= end || later.iter().any(|next| next.to == step.to));
        if kept.is_none() || !ends_here {
            assembler.vector(Vector::STORE, true, result, 0, step.to.vector(ahead));
        }
        let spent = held.extract_if(.., |&mut (row, _)| row == step.to || !is_read(row, later));
        vacant.extend(spent.map(|(_, register)| register));
        held.extend(kept.map(|register| (step.to, register)));
    }
}

/// Whether the steps read a row before they overwrite it.
fn is_read(row: Value, steps: &[Step]) -> bool {
    let first = steps.iter().find(|step| step.to == row || step.operands.contains(&row));
    first.is_some_and(|step| step.operands.contains(&row))
}
