//! A fit's draws as text: one tidy CSV for R's posterior package, and the rows that Stan CSV shares with it.

use std::io::{self, Write};

use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::api::{Fit, Result, Selection, batch_length, batches};
use crate::error;

/// How a format spells NaN, infinity and minus infinity.
pub(super) type Spellings = [&'static str; 3];

/// The numbers whose text is held at once, and those that one thread formats at a time.
const FORMATTED_NUMBERS: usize = 1 << 20;
const SHARED_NUMBERS: usize = 1 << 13;

/// The rows of a CSV file of draws.
pub(super) struct Rows<'a> {
    pub fit: &'a Fit,
    pub selection: &'a Selection,
    /// For each column of the file, its place in the selection and whether it is an int.
    pub columns: Vec<(usize, bool)>,
    pub spellings: Spellings,
    /// Writes the fields that a row starts with, given its chain and its iteration.
    pub start: &'a (dyn Fn(&mut Vec<u8>, usize, usize) + Sync),
}

impl Fit {
    /// Writes the draws of some elements as one CSV, with the columns `.chain`, `.iteration` and `.draw` first.
    ///
    /// All of them are `fit.posterior().held()`. A reader that closes the pipe early is no error.
    pub fn write_csv(&self, selection: &Selection, mut out: impl Write) -> Result<()> {
        self.posterior().check(selection)?;
        let elements = || selection.elements(self.variables());
        let mut header = ".chain,.iteration,.draw".to_owned();
        for name in elements().map(|element| element.name()) {
            header += &if name.contains(',') { format!(",\"{name}\"") } else { format!(",{name}") };
        }
        header.push('\n');
        let iterations = self.run().layout.iterations;
        let start = |text: &mut Vec<u8>, chain: usize, iteration: usize| {
            let _ = write!(text, "{},{},{}", chain + 1, iteration + 1, chain * iterations + iteration + 1);
        };
        let columns = elements().map(|element| element.variable.integer).enumerate().collect();
        let rows = Rows { fit: self, selection, columns, spellings: ["NaN", "Inf", "-Inf"], start: &start };
        let written = match out.write_all(header.as_bytes()) {
            Ok(()) => rows.write(|_, text| out.write_all(text))?.and_then(|()| out.flush()),
            failed => failed,
        };
        written.or_else(|cause| if cause.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(unwritten(&cause)) })
    }
}

pub(super) fn unwritten(cause: &io::Error) -> crate::Error {
    error::Error::data(format!("cannot write the draws: {cause}")).into()
}

impl Rows<'_> {
    /// Gives `take` some rows of one chain at a time, in order. The inner result is that of `take`.
    pub fn write(&self, mut take: impl FnMut(usize, &[u8]) -> io::Result<()>) -> Result<io::Result<()>> {
        let layout = self.fit.run().layout;
        let [formatted, shared] =
            [FORMATTED_NUMBERS, SHARED_NUMBERS].map(|numbers| numbers.div_ceil(self.columns.len() + 1));
        for batch in batches(layout.draws(), batch_length(self.selection.len())) {
            let values = self.fit.posterior().values_by_chain(batch.clone(), self.selection)?;
            for part in batches(batch.len(), formatted) {
                let draws: Vec<usize> = part.map(|row| batch.start + row).collect();
                let chains = draws.chunk_by(|first, second| first / layout.iterations == second / layout.iterations);
                let shares: Vec<_> = chains.flat_map(|chain| chain.chunks(shared)).collect();
                let texts: Vec<_> = shares.par_iter().map(|draws| self.text(&values, batch.start, draws)).collect();
                let taken =
                    shares.iter().zip(&texts).try_for_each(|(draws, text)| take(draws[0] / layout.iterations, text));
                if taken.is_err() {
                    return Ok(taken);
                }
            }
        }
        Ok(Ok(()))
    }

    /// The rows of some draws, which count along one chain after another. The values start at the draw `first`.
    fn text(&self, values: &DMatrix<f64>, first: usize, draws: &[usize]) -> Vec<u8> {
        let (mut text, iterations) = (Vec::new(), self.fit.run().layout.iterations);
        for draw in draws {
            (self.start)(&mut text, draw / iterations, draw % iterations);
            for &(column, integer) in &self.columns {
                text.push(b',');
                number(&mut text, values[(draw - first, column)], integer, self.spellings);
            }
            text.push(b'\n');
        }
        text
    }
}

/// The shortest text that reads back as the same number.
pub(super) fn number(text: &mut Vec<u8>, number: f64, integer: bool, [nan, infinity, minus_infinity]: Spellings) {
    match number {
        _ if number.is_nan() => text.extend(nan.bytes()),
        f64::INFINITY => text.extend(infinity.bytes()),
        f64::NEG_INFINITY => text.extend(minus_infinity.bytes()),
        _ if integer => serde_json::to_writer(text, &(number as i64)).expect("a vector takes any bytes"),
        _ => serde_json::to_writer(text, &number).expect("a vector takes any bytes"),
    }
}
