//! The IR's meaning, as a plain walk of its tree for one chain.

use crate::ir::{Failure, Op, Place, Program, Role, Stmt, Value};

/// What a chain leaves.
#[derive(Debug, PartialEq)]
pub struct Answer {
    pub output: Result<Vec<f64>, Failure>,
    pub printed: String,
}

pub fn interpret(program: &Program, input: &[f64]) -> Answer {
    let memories = program.memories.iter().map(|memory| match &memory.role {
        Role::Table(table) => (table.sizes.clone(), table.values.to_vec()),
        Role::Input { size } => (vec![*size], input.to_vec()),
        Role::Output { size } => (vec![*size], vec![0.0; *size]),
        _ => (Vec::new(), vec![0.0]),
    });
    let names = vec![0.0; program.names.len()];
    let mut walker = Walker { program, names, memories: memories.collect(), printed: String::new() };
    let output = program.memories.iter().position(|memory| matches!(memory.role, Role::Output { .. })).unwrap();
    let output = walker.block(&program.body).map(|()| walker.memories[output].1.clone());
    Answer { output, printed: walker.printed }
}

struct Walker<'a> {
    program: &'a Program,
    names: Vec<f64>,
    /// Sizes and elements.
    memories: Vec<(Vec<usize>, Vec<f64>)>,
    printed: String,
}

impl Walker<'_> {
    fn value(&self, value: Value) -> f64 {
        value.number().unwrap_or_else(|| self.names[value.name().unwrap().index()])
    }

    fn values(&self, values: &[Value]) -> Vec<f64> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn element(&mut self, place: &Place) -> Option<&mut f64> {
        let indexes = self.values(&place.indexes);
        let (sizes, elements) = &mut self.memories[place.memory.index()];
        let flat = indexes.iter().zip(sizes).try_fold(0, |flat, (&index, &mut size)| {
            (0.0..size as f64).contains(&index).then(|| flat * size + index as usize)
        });
        elements.get_mut(flat?)
    }

    fn evaluate(&mut self, op: &Op) -> f64 {
        match *op {
            Op::Unary(unary, x) => unary.apply(self.value(x)),
            Op::Binary(binary, x, y) => binary.apply(self.value(x), self.value(y)),
            Op::Select { condition, then, otherwise } => {
                self.value(if self.value(condition) != 0.0 { then } else { otherwise })
            }
            Op::Load(ref place) => *self.element(place).expect("test programs load in range"),
            Op::Random(..) => unreachable!("test programs do not draw"),
        }
    }

    fn block(&mut self, block: &[Stmt]) -> Result<(), Failure> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<(), Failure> {
        match stmt {
            Stmt::Let(name, op) => self.names[name.index()] = self.evaluate(op),
            Stmt::Declare { memory, sizes } => {
                let sizes: Vec<usize> = self.values(sizes).into_iter().map(|size| size as usize).collect();
                self.memories[memory.index()] = (sizes.clone(), vec![f64::NAN; sizes.iter().product()]);
            }
            Stmt::Grow { memory, size } => {
                let size = self.value(*size) as usize;
                let (sizes, elements) = &mut self.memories[memory.index()];
                sizes[0] = sizes[0].max(size);
                elements.resize(sizes.iter().product(), f64::NAN);
            }
            Stmt::Store(place, value) | Stmt::Add(place, value) => {
                let value = self.value(*value);
                if let Some(element) = self.element(place) {
                    *element = if matches!(stmt, Stmt::Add(..)) { *element + value } else { value };
                }
            }
            Stmt::Check { condition, site, values } if self.value(*condition) == 0.0 => {
                return Err(self.program.sites[site.index()].failure(&self.values(values)));
            }
            Stmt::Check { .. } | Stmt::Target(..) => {}
            Stmt::Print { site, values } => {
                self.printed += &self.program.sites[site.index()].message(&self.values(values));
            }
            Stmt::If { condition, then, otherwise } => {
                self.block(if self.value(*condition) != 0.0 { then } else { otherwise })?;
            }
            Stmt::For(counted) => {
                let (from, to) = (self.value(counted.from) as i32, self.value(counted.to) as i32);
                for index in from..to {
                    let index = if counted.reversed { from + to - 1 - index } else { index };
                    self.names[counted.index.index()] = index.into();
                    self.block(&counted.body)?;
                }
            }
            Stmt::While { running, body } => {
                while self.memories[running.index()].1[0] != 0.0 {
                    self.block(body)?;
                }
            }
        }
        Ok(())
    }
}
