//! Which of the loops around it each value depends on.

use crate::ir::{Effects, MemoryId, Op, Program, Stmt, Value};

/// A set of the loops around a statement: bit zero is the outermost. The last bit stands for all deeper loops.
pub type Loops = u64;

pub fn loop_at(depth: usize) -> Loops {
    1 << depth.min(63)
}

fn loops_outside(depth: usize) -> Loops {
    if depth > 63 { Loops::MAX } else { loop_at(depth) - 1 }
}

pub struct Dependence {
    names: Vec<Loops>,
    /// Of the loops around a memory's declaration, those that its contents depend on.
    memories: Vec<Loops>,
    /// For each memory, the numbers of loops and of conditions around its declaration.
    homes: Vec<(usize, usize)>,
}

/// The open loops and conditions.
#[derive(Default)]
struct Nest {
    loops: Vec<Effects>,
    conditions: Vec<Loops>,
}

impl Dependence {
    pub fn of(program: &Program) -> Self {
        let memories = program.memories.len();
        let mut found =
            Self { names: vec![0; program.names.len()], memories: vec![0; memories], homes: vec![(0, 0); memories] };
        while found.spread(&program.body, &mut Nest::default()) {}
        found
    }

    pub fn of_value(&self, value: Value) -> Loops {
        value.name().map_or(0, |name| self.names[name.index()])
    }

    pub fn of_memory(&self, memory: MemoryId) -> Loops {
        self.memories[memory.index()]
    }

    fn of_load(&self, memory: MemoryId, nest: &Nest) -> Loops {
        let writing = nest.loops.iter().enumerate().filter(|(_, effects)| effects.writes(memory));
        writing.fold(self.of_memory(memory), |loops, (depth, _)| loops | loop_at(depth))
    }

    /// Tells whether a memory's dependence grew.
    fn spread(&mut self, block: &[Stmt], nest: &mut Nest) -> bool {
        let mut changed = false;
        for stmt in block {
            let mut loops = stmt.operands().iter().fold(0, |loops, &value| loops | self.of_value(value));
            if let Stmt::For(crate::ir::Loop { body, .. }) | Stmt::While { body, .. } = stmt {
                nest.loops.push(Effects::of(body));
            }
            match stmt {
                Stmt::Let(name, Op::Load(place)) => self.names[name.index()] = loops | self.of_load(place.memory, nest),
                Stmt::Let(name, Op::Random(..)) => self.names[name.index()] = loops_outside(nest.loops.len()),
                Stmt::Let(name, _) => self.names[name.index()] = loops,
                Stmt::For(counted) => self.names[counted.index.index()] = loops | loop_at(nest.loops.len() - 1),
                Stmt::While { running, .. } => loops = self.of_load(*running, nest),
                Stmt::Declare { memory, .. } => self.homes[memory.index()] = (nest.loops.len(), nest.conditions.len()),
                _ => {}
            }
            if let Some(memory) = stmt.written() {
                let (depth, conditions) = self.homes[memory.index()];
                let loops =
                    nest.conditions[conditions..].iter().fold(loops, |loops, more| loops | more) & loops_outside(depth);
                changed |= loops & !self.of_memory(memory) != 0;
                self.memories[memory.index()] |= loops;
            }
            nest.conditions.push(loops);
            stmt.blocks().for_each(|inner| changed |= self.spread(inner, nest));
            nest.conditions.pop();
            if stmt.is_loop() {
                nest.loops.pop();
            }
        }
        changed
    }
}
