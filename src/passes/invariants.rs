//! Moves out of a loop the inner loops and arrays that come out the same in every turn, such as a Cholesky factor or a
//! softmax of parameters. The builder does the same for single operations.

use rustc_hash::FxHashSet;

use super::edit;
use crate::ir::{Effects, Loop, MemoryId, Name, Program, Stmt, Value};

pub fn hoist(mut program: Program) -> Program {
    edit::rewrite(&mut program, |writer, mut stmt| {
        if let Stmt::For(counted) = &mut stmt
            && counted.trips.never_zero
            && counted.body.iter().any(|inner| inner.blocks().next().is_some())
        {
            let mut stays = staying(counted).into_iter();
            writer.block.extend(counted.body.extract_if(.., |_| stays.next() == Some(false)));
        }
        writer.block.push(stmt);
    });
    program
}

/// Whether each statement of a loop's body must stay in it.
fn staying(counted: &Loop) -> Vec<bool> {
    let body = &counted.body;
    let effects: Vec<_> = body.iter().map(|stmt| Effects::of(std::slice::from_ref(stmt))).collect();
    let last_writes = edit::last_writes(&effects);
    let mut changing_memories: FxHashSet<MemoryId> = Effects::of(body).written().collect();
    let mut changing_names: FxHashSet<Name> = [counted.index].into_iter().collect();
    let mut stays = vec![false; body.len()];
    let mut settled = false;
    while !std::mem::replace(&mut settled, true) {
        for (position, (stmt, effects)) in body.iter().zip(&effects).enumerate() {
            let changes = |memory: MemoryId| changing_memories.contains(&memory);
            let mut touched = effects.loaded.iter().copied().chain(effects.written()).chain(stmt.written());
            if stays[position] || !(effects.ordered || touched.any(changes) || repeats(stmt, &changing_names)) {
                continue;
            }
            (stays[position], settled) = (true, false);
            changing_names.extend(if let Stmt::Let(name, _) = stmt { Some(*name) } else { None });
            // What it reads part-way through being made must be made anew in each turn too.
            let unfinished =
                effects.loaded.iter().filter(|memory| last_writes.get(memory).is_some_and(|&last| last > position));
            changing_memories.extend(unfinished.copied().chain(effects.written()).chain(stmt.written()));
        }
    }
    stays
}

/// Whether a statement adds a term, or uses a name that changes from turn to turn.
fn repeats(stmt: &Stmt, changing: &FxHashSet<Name>) -> bool {
    let changes = |value: &Value| value.name().is_some_and(|name| changing.contains(&name));
    edit::any(std::slice::from_ref(stmt), |inner| {
        matches!(inner, Stmt::Target(..)) || inner.operands().iter().any(changes)
    })
}
