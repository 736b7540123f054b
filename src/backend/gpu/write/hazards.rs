//! Tracks the accesses to shared memory since the last barrier, to tell where the next must go.

use std::collections::BTreeSet;

use crate::backend::gpu::plan::{Home, Plan, Space, overlap};
use crate::ir::{MemoryId, Stmt, walk};

/// A use of a memory that all of a chain's slices see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub memory: MemoryId,
    pub writes: bool,
    /// Whether the first slice alone makes it.
    pub solo: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Hazards(pub BTreeSet<Access>);

impl Hazards {
    /// The accesses that some statements make, to their own memories too, which may reuse another's words.
    pub fn of(block: &[Stmt], solo: bool, plan: &Plan) -> Self {
        let mut accesses = BTreeSet::new();
        walk(block, &mut |stmt| {
            let place = stmt.place().filter(|place| plan.homes.is_shared(place.memory));
            let writes = !matches!(stmt, Stmt::Let(..));
            accesses.extend(place.map(|place| Access { memory: place.memory, writes, solo }));
        });
        Self(accesses)
    }

    /// Whether some access in a space could race with one of the later ones.
    pub fn race(&self, later: &Self, space: Space, plan: &Plan) -> bool {
        let words = |access: &Access| match plan.homes.get(access.memory) {
            Home::Words(home, words) if *home == space => words.clone(),
            _ => 0..0,
        };
        let races = |first: &Access, second: &Access| {
            (first.writes || second.writes) && !(first.solo && second.solo) && overlap(&words(first), &words(second))
        };
        later.0.iter().any(|second| self.0.iter().any(|first| races(first, second)))
    }

    /// A barrier orders the accesses to one space only.
    pub fn clear(&mut self, space: Space, plan: &Plan) {
        self.0.retain(|access| !matches!(plan.homes.get(access.memory), Home::Words(home, _) if *home == space));
    }
}
