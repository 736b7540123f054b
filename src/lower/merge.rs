//! Carries a value out of the branches or loops that it is worked out in, as `return` and `?:` do.

use super::lowerer::Lowerer;
use super::value::{Array, Val, product};
use crate::error::Result;
use crate::ir::{Builder, Indexes, Place, Type, Value};

/// The places that a value may be left in, all declared at one depth.
pub struct Merge {
    depth: usize,
    /// The value's tuples, and a slot for each of its leaves.
    slots: Option<(Val, Vec<Slot>)>,
}

#[derive(Default)]
struct Slot {
    /// For a value whose sizes are known before the branch.
    shaped: Option<Array>,
    loose: Option<Loose>,
}

/// A memory that grows to hold a value of any sizes.
struct Loose {
    elements: Array,
    sizes: Vec<Place>,
    used: Place,
}

impl Merge {
    pub fn at(depth: usize) -> Self {
        Self { depth, slots: None }
    }

    pub fn offer(&mut self, lowerer: &mut Lowerer<'_>, val: &Val) -> Result<()> {
        let leaves = val.leaves(&lowerer.builder);
        let (_, slots) =
            self.slots.get_or_insert_with(|| (val.clone(), leaves.iter().map(|_| Slot::default()).collect()));
        for (slot, leaf) in slots.iter_mut().zip(&leaves) {
            if slot.shaped.is_none() && lowerer.builder.depth_of(&leaf.sizes) <= self.depth {
                let memory = lowerer.declare_at(self.depth, "", leaf.ty, &leaf.sizes, None);
                slot.shaped = Some(Array::of_memory(memory, leaf.ty, &leaf.sizes));
            }
            match &slot.shaped {
                Some(shaped) if shaped.sizes == leaf.sizes => lowerer.write_all(shaped, leaf, Builder::store)?,
                _ => slot.loose.get_or_insert_with(|| Loose::new(lowerer, self.depth, leaf)).hold(lowerer, leaf)?,
            }
        }
        Ok(())
    }

    /// The value that was left, once the branches are closed. There is none if none was offered.
    pub fn finish(self, lowerer: &mut Lowerer<'_>) -> Result<Option<Val>> {
        let Some((tuples, slots)) = self.slots else { return Ok(None) };
        let leaves = slots.into_iter().map(|slot| match (slot.shaped, slot.loose) {
            (shaped, Some(loose)) => loose.finish(lowerer, shaped),
            (shaped, None) => Ok(shaped.expect("a value was offered")),
        });
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        Ok(Some(tuples.with_leaves(&mut leaves.into_iter()).read(&mut lowerer.builder)))
    }
}

impl Loose {
    fn new(lowerer: &mut Lowerer<'_>, depth: usize, like: &Array) -> Self {
        let none = [Value::Int(0)];
        let elements = Array::of_memory(lowerer.declare_at(depth, "", like.ty, &none, None), like.ty, &none);
        let mut cell = || Place::cell(lowerer.declare_at(depth, "", Type::Int, &[], Some(0.0)));
        Self { elements, sizes: like.sizes.iter().map(|_| cell()).collect(), used: cell() }
    }

    fn hold(&self, lowerer: &mut Lowerer<'_>, array: &Array) -> Result<()> {
        let builder = &mut lowerer.builder;
        let (count, memory) = (product(builder, &array.sizes), self.elements.place(builder, &[Value::Int(0)]).memory);
        builder.grow(memory, count);
        builder.store(self.used.clone(), Value::Int(1));
        self.sizes.iter().zip(&array.sizes).for_each(|(cell, &size)| builder.store(cell.clone(), size));
        lowerer.write_all(&self.elements.reshaped(&array.sizes), array, Builder::store)
    }

    fn finish(self, lowerer: &mut Lowerer<'_>, shaped: Option<Array>) -> Result<Array> {
        if let Some(shaped) = shaped {
            let used = lowerer.builder.load(self.used.clone());
            let unused = lowerer.builder.unary(crate::ir::Unary::Not, used);
            lowerer.when(unused, |lowerer| self.hold(lowerer, &shaped))?;
        }
        let sizes: Indexes = self.sizes.into_iter().map(|cell| lowerer.builder.load(cell)).collect();
        Ok(self.elements.reshaped(&sizes))
    }
}
