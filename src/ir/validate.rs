//! Checks that a program keeps the IR's rules. A program that does not is a fault of the compiler.

use super::{MemoryId, Name, Op, Place, Program, Role, Stmt, Type, Value};

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Unborn,
    /// With the number of dimensions, for a memory.
    Alive(usize),
    Over,
}

struct Validator<'a> {
    program: &'a Program,
    names: Vec<Life>,
    memories: Vec<Life>,
}

impl Program {
    /// Gives the first statement that breaks a rule, with the rule.
    pub fn validate(&self) -> Result<(), String> {
        let memories = self.memories.iter().map(|memory| match &memory.role {
            Role::Local | Role::Result => Life::Unborn,
            Role::Table(table) => Life::Alive(table.sizes.len()),
            Role::Input { .. } | Role::Setting { .. } | Role::Output { .. } => Life::Alive(1),
            Role::LogDensity => Life::Alive(0),
        });
        Validator { program: self, names: vec![Life::Unborn; self.names.len()], memories: memories.collect() }
            .block(&self.body)
    }
}

fn require(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

impl Validator<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        for stmt in block {
            self.stmt(stmt).map_err(|rule| format!("{rule}: {stmt:?}"))?;
            stmt.blocks().try_for_each(|inner| self.block(inner))?;
            if let Stmt::For(counted) = stmt {
                self.names[counted.index.index()] = Life::Over;
            }
        }
        for stmt in block {
            match stmt {
                Stmt::Let(name, _) => self.names[name.index()] = Life::Over,
                Stmt::Declare { memory, .. } => self.memories[memory.index()] = Life::Over,
                _ => {}
            }
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), &'static str> {
        let visible = |value: &Value| value.name().is_none_or(|name| self.names[name.index()] == Life::Alive(0));
        require(stmt.operands().iter().all(visible), "a name is used where it is not visible")?;
        if let Some(place) = stmt.place() {
            self.place(place)?;
        }
        match stmt {
            Stmt::Let(name, op) => {
                require(self.result(op)? == self.program.type_of((*name).into()), "a name has the wrong type")?;
                self.define(*name)
            }
            Stmt::Declare { memory, sizes } => {
                let before = std::mem::replace(&mut self.memories[memory.index()], Life::Alive(sizes.len()));
                require(before == Life::Unborn, "a memory is declared twice")?;
                self.ints(sizes)
            }
            Stmt::Grow { memory, size } => {
                require(matches!(self.memories[memory.index()], Life::Alive(1..)), "only a declared array grows")?;
                self.ints(&[*size])
            }
            Stmt::Store(place, value) | Stmt::Add(place, value) => {
                let allowed = match self.role(place.memory) {
                    Role::Local | Role::Result => true,
                    Role::LogDensity | Role::Output { .. } => matches!(stmt, Stmt::Add(..)),
                    Role::Table(_) | Role::Input { .. } | Role::Setting { .. } => false,
                };
                require(allowed, "a memory's role forbids this write")?;
                require(
                    self.program.memory(place.memory).ty == self.program.type_of(*value),
                    "a write has the wrong type",
                )
            }
            Stmt::Target(_, value) => require(self.program.type_of(*value) == Type::Real, "a term is not real"),
            Stmt::Check { condition, .. } | Stmt::If { condition, .. } => self.ints(&[*condition]),
            Stmt::For(counted) => self.define(counted.index).and_then(|()| self.ints(&[counted.from, counted.to])),
            Stmt::While { running, .. } => self.place(&Place::cell(*running)),
            Stmt::Print { .. } => Ok(()),
        }
    }

    fn role(&self, memory: MemoryId) -> &Role {
        &self.program.memory(memory).role
    }

    fn define(&mut self, name: Name) -> Result<(), &'static str> {
        require(
            std::mem::replace(&mut self.names[name.index()], Life::Alive(0)) == Life::Unborn,
            "a name is defined twice",
        )
    }

    fn ints(&self, values: &[Value]) -> Result<(), &'static str> {
        require(values.iter().all(|&value| self.program.type_of(value) == Type::Int), "an int is needed")
    }

    fn place(&self, place: &Place) -> Result<(), &'static str> {
        let fits = self.memories[place.memory.index()] == Life::Alive(place.indexes.len());
        require(fits, "a memory is not declared, or has other dimensions")?;
        self.ints(&place.indexes)
    }

    fn result(&self, op: &Op) -> Result<Type, &'static str> {
        let common = |x, y| {
            let ty = self.program.type_of(x);
            require(ty == self.program.type_of(y), "two operands differ in type").map(|()| ty)
        };
        match *op {
            Op::Unary(op, x) => Ok(op.result(self.program.type_of(x))),
            Op::Binary(op, x, y) => Ok(op.result(common(x, y)?)),
            Op::Select { condition, then, otherwise } => self.ints(&[condition]).and_then(|()| common(then, otherwise)),
            Op::Load(ref place) => Ok(self.program.memory(place.memory).ty),
            Op::Random(..) => Ok(Type::Real),
        }
    }
}
