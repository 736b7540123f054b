//! What checking a program found.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::digits::counted;
use super::{Report, strings};
use crate::api::Model;
use crate::ir::{Origin, Variable};

/// A valid program, with its model if it was given data.
pub struct CheckReport<'a> {
    pub path: &'a Path,
    pub model: Option<&'a Model>,
}

impl CheckReport<'_> {
    fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.model.into_iter().flat_map(Model::variables)
    }
}

fn block(variable: &Variable) -> &'static str {
    match variable.origin {
        Origin::Parameter => "parameters",
        Origin::TransformedParameter => "transformed parameters",
        Origin::GeneratedQuantity => "generated quantities",
    }
}

impl Report for CheckReport<'_> {
    fn table(&self) -> String {
        let path = self.path.display();
        let Some(model) = self.model else { return format!("{path} is valid Stan.") };
        let coordinates = counted(model.dimension(), "unconstrained parameter", "unconstrained parameters");
        let numbers = counted(self.variables().map(|variable| variable.elements.len()).sum(), "number", "numbers");
        format!("{path} compiles with its data: {coordinates}, and {numbers} in each draw.")
    }

    fn json(&self) -> impl Serialize {
        let Some(model) = self.model else { return json!({"valid": true}) };
        let entry = |it: &Variable| json!({"name": it.name, "block": block(it), "sizes": it.sizes});
        json!({"valid": true, "dimension": model.dimension(), "variables": self.variables().map(entry).collect::<Value>()})
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let row = |variable: &Variable| strings([&variable.name, block(variable), &strings(&variable.sizes).join("x")]);
        std::iter::once(strings(["variable", "block", "sizes"])).chain(self.variables().map(row))
    }
}
