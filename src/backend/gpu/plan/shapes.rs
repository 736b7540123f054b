//! The room that each memory gets. A size known only at run time gets a capacity, which the kernel checks.

use rustc_hash::FxHashMap;

use super::ranges::Ranges;
use crate::backend::gpu::tables::padded_sizes;
use crate::ir::{MemoryId, Program, Role, Stmt, walk};

/// How many run-time sizes a kernel reports apart. Further ones share their places.
pub const NEEDS: usize = 64;
/// The capacity of a dimension until a chain needs more.
const FIRST_CAPACITY: u32 = 64;
/// A memory that can be no larger than this gets all that it could need.
const AFFORDABLE: usize = 4096;

/// The capacities of a program's run-time sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacities([u32; NEEDS]);

impl Default for Capacities {
    fn default() -> Self {
        Self([FIRST_CAPACITY; NEEDS])
    }
}

impl Capacities {
    /// Makes room for the sizes that chains asked for. A chain stops at its first overflow, and may have gone on to
    /// ask for more, so capacities grow in long strides.
    pub fn grow(&mut self, needs: &[u32]) {
        for (capacity, &need) in self.0.iter_mut().zip(needs).filter(|(capacity, need)| **need > **capacity) {
            *capacity = need.max(capacity.saturating_mul(4));
        }
    }
}

#[derive(Clone, Debug)]
pub struct Shapes {
    capacities: Vec<Vec<usize>>,
    /// For each memory and dimension that may overflow, its place among the [`Capacities`].
    open: FxHashMap<(MemoryId, usize), usize>,
}

impl Shapes {
    pub fn of(program: &Program, ranges: &Ranges, open: &Capacities) -> Self {
        let fixed = |role: &Role| match role {
            Role::Table(table) => padded_sizes(table),
            Role::Input { size } | Role::Setting { size } | Role::Output { size } => vec![*size],
            _ => Vec::new(),
        };
        let mut capacities: Vec<_> = program.memories.iter().map(|memory| fixed(&memory.role)).collect();
        let mut varying = Vec::new();
        walk(&program.body, &mut |stmt| {
            let (Stmt::Declare { memory, .. } | Stmt::Grow { memory, .. }) = stmt else { return };
            let (bounds, sizes) = (&mut capacities[memory.index()], stmt.operands());
            bounds.resize(bounds.len().max(sizes.len()), 0);
            for (dimension, range) in sizes.iter().map(|&size| ranges.get(size)).enumerate() {
                bounds[dimension] = bounds[dimension].max(range.high.max(0) as usize);
                varying.extend(range.constant().is_none().then_some((*memory, dimension)));
            }
        });
        capacities.iter_mut().flatten().for_each(|capacity| *capacity = (*capacity).max(1));
        let mut shapes = Self { capacities, open: FxHashMap::default() };
        varying.retain(|&(memory, _)| shapes.elements(memory) > AFFORDABLE);
        for (memory, dimension) in varying {
            let next = shapes.open.len() % NEEDS;
            let place = *shapes.open.entry((memory, dimension)).or_insert(next);
            let capacity = &mut shapes.capacities[memory.index()][dimension];
            *capacity = (*capacity).min(open.0[place] as usize);
        }
        shapes
    }

    pub fn capacities(&self, memory: MemoryId) -> &[usize] {
        &self.capacities[memory.index()]
    }

    /// It saturates far above any device's memory, and far below where sums of such counts overflow.
    pub fn elements(&self, memory: MemoryId) -> usize {
        let product = self.capacities(memory).iter().map(|&capacity| capacity as f64).product::<f64>();
        product.min((usize::MAX >> 20).max(1 << 28) as f64) as usize
    }

    /// Where a dimension reports that it has overflowed, if it can.
    pub fn need(&self, memory: MemoryId, dimension: usize) -> Option<usize> {
        self.open.get(&(memory, dimension)).copied()
    }

    /// Gives room to the memory that was last added to the program.
    pub fn push(&mut self, capacities: Vec<usize>) {
        self.capacities.push(capacities);
    }
}
