//! Stands in for native code on the processors that have no translation.

use super::code::Code;
use super::execute::State;

#[derive(Debug)]
pub(super) enum Native {}

impl Native {
    pub fn new(_: &Code) -> Option<Self> {
        None
    }

    pub fn execute(&self, _: &mut State, _: &Code, _: usize) -> Option<(usize, usize)> {
        match *self {}
    }
}
