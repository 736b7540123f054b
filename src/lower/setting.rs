//! Compiling once for many settings of some real data.
//!
//! The varied data, and the transformed data that follow from them, are left *open*: the programs read them from a
//! [`Role::Setting`] memory. For each setting the host checks the data and runs the transformed data block, in `f64`.

use super::declarations::outermost;
use super::known::Constant;
use super::value::{Array, plus};
use super::{Compiler, on_large_stack};
use crate::data::Data;
use crate::error::Result;
use crate::ir::{Builder, MemoryId, Role, Table, Type, Value};
use crate::stan::mentions::Mentions;
use crate::stan::tree::{self, Program, VariableId};

/// What follows from the values of some data variables before any chain runs.
#[derive(Clone, Debug)]
pub struct Influence {
    varied: Vec<VariableId>,
    /// Those, and the transformed data that may change with them.
    reached: Vec<VariableId>,
    /// Whether an int or a size may change, so that one compiled model cannot serve every value.
    pub is_structural: bool,
}

impl Influence {
    /// A statement of the transformed data block passes influence from anything that it reads to all that it writes.
    pub fn of(program: &Program, varied: &[VariableId]) -> Self {
        let lasting: Vec<_> = outermost(&program.transformed_data).map(|declaration| declaration.variable).collect();
        let (mut reached, mut shifted_draws) = (Vec::new(), false);
        varied.iter().for_each(|&variable| reached.extend((!reached.contains(&variable)).then_some(variable)));
        for mentions in program.transformed_data.iter().map(|stmt| Mentions::of_stmt(program, stmt)) {
            // How many random numbers one statement takes decides which the later ones get.
            if mentions.reads_any(&reached) || (mentions.draws && shifted_draws) {
                shifted_draws |= mentions.draws;
                let is_new =
                    |variable: &&VariableId| mentions.written.contains(variable) && !reached.contains(variable);
                reached.extend(lasting.iter().filter(is_new).copied().collect::<Vec<_>>());
            }
        }
        let is_real = |variable: &VariableId| {
            !matches!(program.variables[variable.0 as usize].ty.element(), tree::Type::Int | tree::Type::Tuple(_))
        };
        let blocks = [&program.transformed_data, &program.transformed_parameters, &program.generated_quantities];
        let mut declarations =
            program.data.iter().chain(&program.parameters).chain(blocks.into_iter().flat_map(|block| outermost(block)));
        let resizes = declarations.any(|declaration| Mentions::of_sizes(program, declaration).reads_any(&reached));
        Self { varied: varied.to_vec(), is_structural: resizes || !reached.iter().all(is_real), reached }
    }
}

/// Each method takes an influence that is not structural.
impl Compiler {
    /// The numbers that the influence reaches, as the programs of [`opened`](Self::opened) read them.
    pub fn setting(&self, influence: &Influence) -> Vec<f64> {
        self.reached(influence).flat_map(|(_, table)| table.values.iter().copied()).collect()
    }

    /// A compiler whose models serve any values of what the influence reaches.
    #[must_use]
    pub fn opened(&self, influence: &Influence) -> Self {
        let total = self.reached(influence).map(|(_, table)| table.values.len()).sum();
        let (mut opened, mut start) = (self.clone(), 0);
        for (variable, table) in self.reached(influence).filter(|(_, table)| !table.values.is_empty()) {
            opened.known.insert(variable, Constant::Open { start, sizes: table.sizes.clone(), total });
            start += table.values.len();
        }
        opened
    }

    /// The compiler for data that differ from this one's only in the varied variables. It reads no others again.
    pub fn changed(&self, influence: &Influence, data: &Data, seed: u64) -> Result<Self> {
        let (program, varied) = (&*self.program, &influence.varied);
        on_large_stack(|| {
            let mut compiler = self.clone();
            for declaration in &program.data {
                if varied.contains(&declaration.variable) {
                    compiler.take(declaration, data)?;
                } else if Mentions::of_bounds(program, declaration).reads_any(varied) {
                    compiler.check(declaration)?;
                }
            }
            if program.transformed_data.iter().any(|stmt| Mentions::of_stmt(program, stmt).reads_any(varied)) {
                compiler.transform_data(seed)?;
            }
            Ok(compiler)
        })
    }

    fn reached<'a>(&'a self, influence: &'a Influence) -> impl Iterator<Item = (VariableId, &'a Table)> {
        influence.reached.iter().filter_map(|&variable| match self.known.get(&variable)? {
            Constant::Numbers(_, table) => Some((variable, &**table)),
            Constant::Tuple(_) | Constant::Open { .. } => None,
        })
    }
}

/// An open variable's part of the program's one setting memory.
pub fn part(builder: &mut Builder, start: usize, sizes: &[usize], total: usize) -> Array {
    let program = builder.program();
    let memory = match program.memories.iter().position(|memory| matches!(memory.role, Role::Setting { .. })) {
        Some(position) => MemoryId(position as u32),
        None => program.add_memory("setting", Type::Real, Role::Setting { size: total }),
    };
    let int = |size: usize| Value::Int(size as i32);
    let flat = Array::of_memory(memory, Type::Real, &[])
        .view(&[int(sizes.iter().product())], move |builder, index| [plus(builder, index[0], start as i32)][..].into());
    flat.reshaped(&sizes.iter().copied().map(int).collect::<Vec<_>>())
}
