//! The state of one lowering, and the loops and memories that every part of it uses.

use super::calls::Frame;
use super::known::Known;
use super::messages::Origin;
use super::observe::Observing;
use super::recursion::Machine;
use super::value::{Array, Val, to_real};
use crate::error::{Result, Span};
use crate::ir::{Builder, Indexes, Licence, MemoryId, Place, Role, Term, TermKind, Type, Value};
use crate::stan::tree::{FunctionId, Program};

/// Lowers parts of a Stan program into one IR program. Every call is inlined.
pub struct Lowerer<'a> {
    pub program: &'a Program,
    pub known: &'a Known,
    pub builder: Builder,
    /// The program's own variables, then one frame for each call that is being inlined.
    pub frames: Vec<Frame<'a>>,
    pub origin: Origin,
    pub density: Density,
    /// Whether the program will have a gradient.
    pub differentiated: bool,
    /// What the statement that is being lowered adds to the density.
    pub term_kind: TermKind,
    /// The user's functions that the enclosing solvers call, with their extra arguments.
    pub callbacks: Vec<(FunctionId, Vec<Val>)>,
    /// The enclosing recursions that run on a stack.
    pub machines: Vec<Machine>,
    /// How many recursive calls have been inlined.
    pub unfolded: usize,
    /// See [`Model::iterative_call`](crate::ir::Model::iterative_call).
    pub iterative_call: Option<String>,
    /// Present if the program is a plan of observations.
    pub observing: Option<Observing<'a>>,
}

/// What becomes of the terms of the log density.
#[derive(Clone, Copy, PartialEq)]
pub enum Density {
    Dropped,
    Terms,
    /// They are added up in a cell, because the program reads `target()`.
    Running(MemoryId),
}

impl<'a> Lowerer<'a> {
    pub fn new(program: &'a Program, known: &'a Known) -> Self {
        Self {
            program,
            known,
            builder: Builder::new(Licence::Exact),
            frames: vec![Frame::new(&program.variables, 0)],
            origin: Origin::at(Span::default()),
            density: Density::Dropped,
            differentiated: false,
            term_kind: TermKind::Jacobian,
            callbacks: Vec::new(),
            machines: Vec::new(),
            unfolded: 0,
            iterative_call: None,
            observing: None,
        }
    }

    /// Declares a local memory just before the open branch or loop at a depth.
    pub fn declare_at(&mut self, depth: usize, label: &str, ty: Type, sizes: &[Value], fill: Option<f64>) -> MemoryId {
        let program = self.builder.program();
        let memory = program.add_memory(label, ty, Role::Local);
        program.memories[memory.index()].fill = fill;
        self.builder.declare_at(depth, memory, sizes.into());
        memory
    }

    pub fn temporary(&mut self, ty: Type, sizes: &[Value]) -> Array {
        Array::of_memory(self.declare_at(self.builder.depth(), "", ty, sizes, None), ty, sizes)
    }

    pub fn cell(&mut self, initial: Value) -> Place {
        let cell = Place::cell(self.declare_at(self.builder.depth(), "", self.builder.type_of(initial), &[], None));
        self.builder.store(cell.clone(), initial);
        cell
    }

    /// Lowers `body` inside a loop over each dimension.
    pub fn each<T>(&mut self, sizes: &[Value], body: impl FnOnce(&mut Self, &[Value]) -> Result<T>) -> Result<T> {
        let indexes: Indexes = sizes.iter().map(|&size| self.builder.begin_for(Value::Int(0), size)).collect();
        let result = body(self, &indexes)?;
        sizes.iter().for_each(|_| self.builder.end());
        Ok(result)
    }

    /// Lowers `body` under a condition, unless that is known to be false.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if let Some(holds) = self.builder.truth(condition) {
            return if holds { body(self) } else { Ok(()) };
        }
        self.builder.begin_if(condition);
        body(self)?;
        self.builder.end();
        Ok(())
    }

    /// A new array, with each element worked out once.
    pub fn tabulate(
        &mut self,
        ty: Type,
        sizes: &[Value],
        element: impl FnOnce(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Val> {
        if sizes.is_empty() {
            return element(self, &[]).map(Val::Scalar);
        }
        let array = self.temporary(ty, sizes);
        self.each(sizes, |this, indexes| {
            let (value, place) = (element(this, indexes)?, array.place(&mut this.builder, indexes));
            this.builder.store(place, value);
            Ok(())
        })?;
        Ok(Val::Array(array))
    }

    /// The sum of a term over some dimensions.
    pub fn sum_over(
        &mut self,
        ty: Type,
        sizes: &[Value],
        term: impl FnOnce(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let total = self.cell(Value::of(ty, 0.0));
        self.each(sizes, |this, indexes| term(this, indexes).map(|term| this.builder.add(total.clone(), term)))?;
        Ok(self.builder.load(total))
    }

    pub fn sum(&mut self, array: &Array) -> Result<Value> {
        self.sum_over(array.ty, &array.sizes, |this, indexes| Ok(array.get(&mut this.builder, indexes)))
    }

    /// Stores each element of one array in another of the same sizes, or with `write` does something else to it.
    pub fn write_all(&mut self, to: &Array, from: &Array, write: fn(&mut Builder, Place, Value)) -> Result<()> {
        self.each(&to.sizes, |this, indexes| {
            let value = from.get(&mut this.builder, indexes);
            let value = if to.ty == Type::Real { to_real(&mut this.builder, value) } else { value };
            let place = to.place(&mut this.builder, indexes);
            write(&mut this.builder, place, value);
            Ok(())
        })
    }

    /// A copy of each array in a value that reads a memory which is about to change.
    pub fn snapshot(&mut self, val: Val, changes: impl Fn(MemoryId) -> bool) -> Result<Val> {
        let mut leaves = val.leaves(&self.builder);
        for leaf in leaves.iter_mut().filter(|leaf| leaf.changeable.iter().any(|&memory| changes(memory))) {
            let copy = self.temporary(leaf.ty, &leaf.sizes);
            self.write_all(&copy, leaf, Builder::store)?;
            *leaf = copy;
        }
        Ok(val.with_leaves(&mut leaves.into_iter()).read(&mut self.builder))
    }

    pub fn add_term(&mut self, value: Value, unnormalized: bool) -> Result<()> {
        let term = Term { kind: self.term_kind, span: self.origin.span, unnormalized };
        let (value, density) = (to_real(&mut self.builder, value), self.density);
        self.once(|this| {
            match density {
                Density::Dropped => {}
                Density::Terms => this.builder.target(term, value),
                Density::Running(total) => this.builder.add(Place::cell(total), value),
            }
            Ok(())
        })
    }
}
