//! A model's programs, with what is found out about them once for all tiles.

use super::bands;
use super::product::Product;
use crate::ir::{Model, Name, Program};

pub struct Subject {
    pub program: Program,
    /// The loops that can be shared between workgroups.
    pub bandable: Vec<Name>,
    /// The products that were taken out of the program.
    pub product: Option<Product>,
}

pub struct Subjects {
    pub gradient: Subject,
    pub value: Subject,
    /// The gradient again, with its dense products taken out.
    pub blocked: Option<Subject>,
}

impl Subject {
    fn new(program: Program, product: Option<Product>) -> Self {
        Self { bandable: bands::loops(&program), program, product }
    }
}

impl Subjects {
    /// Blocks are made only in `f32`, so only if the gradient `is_single`.
    pub fn of(model: &Model, is_single: bool) -> Self {
        let [gradient, value] = [&model.gradient, &model.value].map(|program| Subject::new(program.clone(), None));
        let extracted = is_single.then(|| Product::extract(&model.gradient)).flatten();
        Self { gradient, value, blocked: extracted.map(|(program, product)| Subject::new(program, Some(product))) }
    }

    pub fn product(&self) -> Option<&Product> {
        self.blocked.as_ref()?.product.as_ref()
    }

    /// The form of the gradient that suits this many slices.
    pub fn gradient_on(&self, slices: u32) -> &Subject {
        let is_blocked = self.product().is_some_and(|product| product.suits_threads(slices));
        self.blocked.as_ref().filter(|_| is_blocked).unwrap_or(&self.gradient)
    }

    /// Bands pay only if both kernels have them.
    pub fn are_bandable(&self) -> bool {
        !self.gradient.bandable.is_empty() && !self.value.bandable.is_empty()
    }
}
