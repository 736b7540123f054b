//! Which of a program's reals are one `f32`, and which are a pair.

use super::split::{Splits, Turns};
use super::work;
use crate::ir::{MemoryId, Program, Role, Stmt, Type, Value};

/// A sum of this many terms is kept wide in a [`Compensated`](Arithmetic::Compensated) program.
const LONG_SUM: f64 = 256.0;
/// From this much work on, the rounding of a scalar that every row uses can move the Metropolis test.
const MANY_ROWS: f64 = 50_000.0;
/// Wide functions are long, so more scalar work than this would take too long to compile.
const FEW_SCALARS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Single,
    /// Single, but with long sums wide, and with what is outside all loops wide if there are many rows.
    Compensated,
    Wide,
}

/// The type of a value or of a memory's elements in a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Number {
    Int,
    Single,
    Wide,
}

impl Arithmetic {
    /// The type of most of a program's values, and of all its tables.
    pub fn number(self, ty: Type) -> Number {
        match (ty, self) {
            (Type::Int, _) => Number::Int,
            (Type::Real, Self::Wide) => Number::Wide,
            (Type::Real, _) => Number::Single,
        }
    }
}

impl Number {
    pub fn words(self) -> usize {
        if self == Self::Wide { 2 } else { 1 }
    }
}

#[derive(Clone, Debug)]
pub struct Numbers {
    names: Vec<Number>,
    memories: Vec<Number>,
}

impl Numbers {
    pub fn of(program: &Program, splits: &Splits, arithmetic: Arithmetic) -> Self {
        let mut numbers = Self {
            names: program.names.iter().map(|&ty| arithmetic.number(ty)).collect(),
            memories: program.memories.iter().map(|memory| arithmetic.number(memory.ty)).collect(),
        };
        if arithmetic == Arithmetic::Compensated {
            numbers.widen_sums(program, splits);
            if work::serial(&program.body) >= MANY_ROWS && program.body.len() <= FEW_SCALARS {
                numbers.widen_scalars(program);
            }
        }
        for (number, memory) in numbers.memories.iter_mut().zip(&program.memories) {
            if matches!(memory.role, Role::LogDensity) {
                *number = Number::Wide;
            }
        }
        for split in splits.all() {
            if let Turns::Summarised(scan) = split.turns {
                let cells = [scan.state, scan.slope, scan.last].map(MemoryId::index);
                let widest = cells.iter().fold(Number::Single, |widest, &cell| widest.max(numbers.memories[cell]));
                cells.iter().for_each(|&cell| numbers.memories[cell] = widest);
            }
        }
        numbers
    }

    /// A real constant takes the type of whatever it meets, so it counts as the narrowest.
    pub fn value(&self, value: Value) -> Number {
        match value {
            Value::Int(_) => Number::Int,
            Value::Real(_) => Number::Single,
            Value::Name(name) => self.names[name.index()],
        }
    }

    pub fn memory(&self, memory: MemoryId) -> Number {
        self.memories[memory.index()]
    }

    fn widen_sums(&mut self, program: &Program, splits: &Splits) {
        let mut declared = vec![f64::INFINITY; program.memories.len()];
        work::count(&program.body, 1.0, &mut |stmt, times| match stmt {
            Stmt::Declare { memory, sizes } if sizes.is_empty() => declared[memory.index()] = times,
            Stmt::Add(place, _) if times >= LONG_SUM * declared[place.memory.index()] => {
                widen(&mut self.memories[place.memory.index()]);
            }
            _ => {}
        });
        for partial in splits.all().flat_map(|split| &split.partials).filter(|partial| partial.section.fixed.is_empty())
        {
            widen(&mut self.memories[partial.memory.index()]);
            widen(&mut self.memories[partial.section.memory.index()]);
        }
    }

    fn widen_scalars(&mut self, program: &Program) {
        for stmt in &program.body {
            match stmt {
                Stmt::Let(name, _) => widen(&mut self.names[name.index()]),
                Stmt::Declare { memory, sizes } if sizes.is_empty() => widen(&mut self.memories[memory.index()]),
                _ => {}
            }
        }
        for (number, memory) in self.memories.iter_mut().zip(&program.memories) {
            if matches!(memory.role, Role::Input { .. }) {
                widen(number);
            }
        }
    }
}

fn widen(number: &mut Number) {
    if *number == Number::Single {
        *number = Number::Wide;
    }
}
