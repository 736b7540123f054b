//! The last steps before a program runs.

use rustc_hash::FxHashMap;

use super::edit;
use crate::ir::{MemoryId, Place, Program, Role, Stmt, Value, walk};

pub fn finish(mut program: Program) -> Program {
    write_fills(&mut program);
    drop_unused_memories(&mut program);
    debug_assert_eq!(program.validate(), Ok(()));
    program
}

/// Fills each memory with statements of its own.
pub fn write_fills(program: &mut Program) {
    edit::rewrite(program, |writer, stmt| {
        let Stmt::Declare { memory, sizes } = &stmt else { return writer.block.push(stmt) };
        writer.block.push(stmt.clone());
        if let Some(number) = writer.program.memories[memory.index()].fill.take() {
            let value = Value::of(writer.program.memory(*memory).ty, number);
            writer.each_element(Place::cell(*memory), sizes, &mut |writer, place| writer.store(place, value));
        }
    });
}

/// A back end then uploads no table that the program does not read.
fn drop_unused_memories(program: &mut Program) {
    let is_port = |role: &Role| matches!(role, Role::Input { .. } | Role::Output { .. } | Role::LogDensity);
    let mut used: Vec<bool> = program.memories.iter().map(|memory| is_port(&memory.role)).collect();
    walk(&program.body, &mut |stmt| {
        if let Stmt::Declare { memory, .. } = stmt {
            used[memory.index()] = true;
        } else if let Some(place) = stmt.place() {
            used[place.memory.index()] = true;
        }
    });
    let kept = (0..used.len() as u32).map(MemoryId).filter(|memory| used[memory.index()]);
    let numbers: FxHashMap<MemoryId, MemoryId> = kept.zip((0..).map(MemoryId)).collect();
    let mut used = used.into_iter();
    program.memories.retain(|_| used.next() == Some(true));
    edit::places_mut(&mut program.body, |place| place.memory = numbers[&place.memory]);
    edit::walk_mut(&mut program.body, &mut |stmt| {
        if let Stmt::Declare { memory, .. } | Stmt::Grow { memory, .. } | Stmt::While { running: memory, .. } = stmt {
            *memory = numbers[memory];
        }
    });
}
