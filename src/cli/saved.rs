//! The flags that save a fit.

use std::path::PathBuf;

use clap::Args;

use super::terminal::{Status, say};
use crate::{Cause, Destination, ErrorKind, Fit, Result, Selection};

#[derive(Args)]
pub struct Saved {
    /// Save the draws in a new folder, as a Zarr store that ArviZ opens
    #[arg(long, value_name = "RUN", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Let --output replace an earlier run
    #[arg(long, requires = "output", help_heading = "Output")]
    overwrite: bool,
}

impl Saved {
    /// Fails now, not after sampling, if the run could not be saved.
    pub fn claim(&self) -> Result<Option<Destination>> {
        self.output.as_ref().map(|path| Destination::claim(path, self.overwrite)).transpose()
    }
}

/// Saves the named elements, or all. If the program cannot generate them, the parameters are still not lost.
pub fn save(destination: &Destination, fit: &Fit, named: Option<&Selection>) -> Result<()> {
    let path = destination.path().display();
    if fit.run().layout.draws() == 0 && fit.problems().iter().any(|problem| problem.cause == Cause::Interrupted) {
        say(&format!("note: there are no draws, so nothing was saved in {path}"));
        return Ok(());
    }
    let _status = Status::new("Saving");
    match destination.save(fit, named.unwrap_or(fit.posterior().held())) {
        Err(error) if error.kind() == ErrorKind::Program && destination.save(fit, &fit.parameters()).is_ok() => {
            Err(error.note(format!("only the parameters were saved in {path}")))
        }
        saved => saved,
    }
}
