//! Which values and memories differ between chains.

use super::{MemoryId, Op, Program, Role, Stmt, Value};

/// A value *varies* if it depends on the input or on a random draw. A memory varies if anything that is put in it,
/// or where, or whether, or the memory's size does. "Whether" counts only the branches and loops inside the memory's
/// own block: a counter declared in a branch that some chains take is still shared among those chains.
///
/// The index of a loop varies if one of its bounds does.
#[derive(Clone, Debug)]
pub struct Variation {
    names: Vec<bool>,
    memories: Vec<bool>,
}

impl Variation {
    /// Among the chains of all a sweep's settings. What does not vary can be worked out when compiling.
    pub fn of(program: &Program) -> Self {
        Self::among(program, true)
    }

    /// Among the chains of one setting. What does not vary is what Stan calls data.
    pub fn within_setting(program: &Program) -> Self {
        Self::among(program, false)
    }

    fn among(program: &Program, settings: bool) -> Self {
        let memories = program.memories.iter().map(|memory| match memory.role {
            Role::Input { .. } | Role::Output { .. } | Role::LogDensity => true,
            Role::Setting { .. } => settings,
            _ => false,
        });
        let mut variation = Self { names: vec![false; program.names.len()], memories: memories.collect() };
        let mut declared_under = vec![0; program.memories.len()];
        while variation.spread(&program.body, 0, &mut declared_under) {}
        variation
    }

    pub fn varies(&self, value: Value) -> bool {
        value.name().is_some_and(|name| self.names[name.index()])
    }

    pub fn memory_varies(&self, memory: MemoryId) -> bool {
        self.memories[memory.index()]
    }

    /// Whether chains can take different ways through this branch or loop.
    pub fn diverges(&self, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::If { condition, .. } => self.varies(*condition),
            Stmt::For(counted) => self.varies(counted.from) || self.varies(counted.to),
            Stmt::While { running, .. } => self.memory_varies(*running),
            _ => false,
        }
    }

    /// One pass over a block that stands inside `depth` diverging statements. Tells whether a memory began to vary.
    fn spread(&mut self, block: &[Stmt], depth: u32, declared_under: &mut [u32]) -> bool {
        let mut changed = false;
        for stmt in block {
            let operands = stmt.operands().iter().any(|&value| self.varies(value));
            let written = match stmt {
                Stmt::Let(name, op) => {
                    self.names[name.index()] = match op {
                        Op::Load(place) => operands || self.memory_varies(place.memory),
                        Op::Random(..) => true,
                        _ => operands,
                    };
                    None
                }
                Stmt::For(counted) => {
                    self.names[counted.index.index()] = operands;
                    None
                }
                Stmt::Declare { memory, .. } => {
                    declared_under[memory.index()] = depth;
                    Some(*memory)
                }
                Stmt::Grow { memory, .. } => Some(*memory),
                Stmt::Store(place, _) | Stmt::Add(place, _) => Some(place.memory),
                _ => None,
            };
            if let Some(memory) = written.map(MemoryId::index)
                && (operands || depth > declared_under[memory])
            {
                changed |= !std::mem::replace(&mut self.memories[memory], true);
            }
            let inner = depth + u32::from(self.diverges(stmt));
            for block in stmt.blocks() {
                changed |= self.spread(block, inner, declared_under);
            }
        }
        changed
    }
}
