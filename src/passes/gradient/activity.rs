//! Which values and memories have a derivative with respect to the input.

use crate::ir::{MemoryId, Name, Op, Program, Role, Stmt, Type, Unary, Value, walk};

pub struct Activity {
    names: Vec<bool>,
    memories: Vec<bool>,
}

impl Activity {
    pub fn of(program: &Program) -> Self {
        let memories = program.memories.iter().map(|memory| matches!(memory.role, Role::Input { .. })).collect();
        let mut activity = Self { names: vec![false; program.names.len()], memories };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            walk(&program.body, &mut |stmt| match stmt {
                Stmt::Let(name, op) => {
                    activity.names[name.index()] = match op {
                        _ if program.type_of((*name).into()) == Type::Int => false,
                        Op::Load(place) => activity.of_memory(place.memory),
                        Op::Unary(Unary::ValueOf | Unary::Floor, _) => false,
                        _ => op.operands().into_iter().any(|value| activity.of_value(value)),
                    };
                }
                Stmt::Store(place, value) | Stmt::Add(place, value) if activity.of_value(*value) => {
                    changed |= !std::mem::replace(&mut activity.memories[place.memory.index()], true);
                }
                _ => {}
            });
        }
        activity
    }

    fn of_value(&self, value: Value) -> bool {
        value.name().is_some_and(|name| self.of_name(name))
    }

    /// What differentiating adds to the program has no derivative.
    pub fn of_name(&self, name: Name) -> bool {
        self.names.get(name.index()) == Some(&true)
    }

    pub fn of_memory(&self, memory: MemoryId) -> bool {
        self.memories.get(memory.index()) == Some(&true)
    }
}
