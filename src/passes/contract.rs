//! Makes arrays smaller: one that each turn of a loop uses a part of keeps only that part, and one that has only
//! constant indexes becomes cells.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit;
use crate::ir::{Block, Effects, Footprints, Indexes, MemoryId, Place, Program, Role, Stmt, walk};

/// Tells whether anything changed.
pub fn contract(program: &mut Program) -> bool {
    edit::with_body(program, |program, body| sink(program, body)) | scatter_into_cells(program)
}

/// Moves each declaration into the only branch or loop that uses it.
fn sink(program: &Program, block: &mut Block) -> bool {
    let is_array = |stmt: &Stmt| matches!(stmt, Stmt::Declare { memory, sizes } if !sizes.is_empty() && matches!(program.memory(*memory).role, Role::Local));
    let mut moved = FxHashSet::default();
    if block.iter().any(is_array) {
        let users = edit::sole_users(block);
        let mut footprints = FxHashMap::default();
        for position in (0..block.len()).filter(|&position| is_array(&block[position])).collect::<Vec<_>>() {
            let Stmt::Declare { memory, mut sizes } = block[position].clone() else { continue };
            let Some(&user) = users.get(&memory) else { continue };
            let home = match &mut block[user] {
                Stmt::If { then, otherwise, .. } => {
                    match [&*then, &*otherwise].map(|branch| Effects::of(branch).touches(memory)) {
                        [true, false] => then,
                        [false, true] => otherwise,
                        _ => continue,
                    }
                }
                Stmt::For(counted) => {
                    let found = footprints.entry(user).or_insert_with(|| Footprints::of(program, counted));
                    let Some(dimension) = found.separating_dimension(memory) else { continue };
                    sizes.remove(dimension);
                    edit::places_mut(&mut counted.body, |place| {
                        if place.memory == memory {
                            place.indexes.remove(dimension);
                        }
                    });
                    &mut counted.body
                }
                _ => continue,
            };
            home.insert(0, Stmt::Declare { memory, sizes });
            moved.insert(memory);
        }
        block.retain(|stmt| !matches!(stmt, Stmt::Declare { memory, .. } if moved.contains(memory)));
    }
    block.iter_mut().flat_map(Stmt::blocks_mut).fold(!moved.is_empty(), |changed, inner| sink(program, inner) | changed)
}

fn scatter_into_cells(program: &mut Program) -> bool {
    let mut elements = FxHashMap::<MemoryId, Vec<Indexes>>::default();
    walk(&program.body, &mut |stmt| match (stmt, stmt.place()) {
        (Stmt::Declare { memory, sizes }, _)
            if !sizes.is_empty() && matches!(program.memory(*memory).role, Role::Local) =>
        {
            elements.insert(*memory, Vec::new());
        }
        (Stmt::Grow { memory, .. }, _) => drop(elements.remove(memory)),
        (_, Some(place)) if place.indexes.iter().any(|index| index.name().is_some()) => {
            drop(elements.remove(&place.memory))
        }
        (_, Some(place)) => drop(elements.entry(place.memory).and_modify(|found| found.push(place.indexes.clone()))),
        _ => {}
    });
    let mut cells = FxHashMap::<Place, MemoryId>::default();
    edit::rewrite(program, |writer, stmt| {
        let Some((&memory, found)) = (match &stmt {
            Stmt::Declare { memory, .. } => elements.get_key_value(memory),
            _ => None,
        }) else {
            return writer.block.push(stmt);
        };
        let array = writer.program.memory(memory).clone();
        for indexes in found {
            cells
                .entry(Place::new(memory, indexes))
                .or_insert_with(|| writer.declare(&array.label, array.ty, &[], array.fill));
        }
    });
    edit::places_mut(&mut program.body, |place| {
        if let Some(&cell) = cells.get(place) {
            *place = Place::cell(cell);
        }
    });
    !cells.is_empty()
}
