//! A finished fit or sweep, and the files that can be made of it.

use std::io::{self, BufWriter, Write};

use js_sys::Uint8Array;
use manychain::{Fit, ReportOptions, Selection, Sweep, View};
use serde_json::json;
use wasm_bindgen::prelude::*;

use crate::{Fault, Result, object};

/// The name and the title of each file.
const DRAWS: [&str; 2] = ["draws.csv", "Draws"];
const SUMMARY: [[&str; 2]; 2] = [["summary.csv", "Summary"], ["summary.json", "JSON"]];
const PIECE_BYTES: usize = 1 << 20;

#[wasm_bindgen]
pub struct Finished {
    run: Run,
    options: ReportOptions,
}

enum Run {
    Fit(Box<Fit>),
    Sweep(Box<Sweep>),
}

/// A file in JavaScript's memory, which unlike WebAssembly's is not limited to 4 GiB and is given back.
#[derive(Default)]
struct Pieces(Vec<Uint8Array>);

impl Finished {
    pub(crate) fn fit(fit: Fit, options: ReportOptions) -> Self {
        Self { run: Run::Fit(Box::new(fit)), options }
    }

    pub(crate) fn sweep(sweep: Sweep, options: ReportOptions) -> Self {
        Self { run: Run::Sweep(Box::new(sweep)), options }
    }

    fn selection(&self, fit: &Fit) -> Result<Selection> {
        let names = &self.options.variables;
        Ok(if names.is_empty() { fit.posterior().held().clone() } else { fit.posterior().select(names)? })
    }

    fn write(&self, name: &str, out: &mut impl Write) -> Result<()> {
        let is_json = name.ends_with(".json");
        let written = match &self.run {
            Run::Fit(fit) if name == DRAWS[0] => return Ok(fit.write_csv(&self.selection(fit)?, out)?),
            Run::Fit(fit) => {
                let overview = fit.overview(View { selection: Some(self.selection(fit)?), ..View::default() })?;
                if is_json { overview.write_json(out) } else { overview.write_csv(out) }
            }
            Run::Sweep(sweep) => out.write_all(if is_json { sweep.to_json() } else { sweep.to_csv() }.as_bytes()),
        };
        written.map_err(Fault::new)
    }
}

#[wasm_bindgen]
impl Finished {
    /// The verdict, the kind of device that it ended on, and the files that `download` can make.
    pub fn outcome(&self) -> JsValue {
        let (noun, converged, device, has_draws) = match &self.run {
            Run::Fit(fit) => ("fit", fit.converged(), Some(fit.run().device.kind), fit.run().layout.draws() > 0),
            Run::Sweep(sweep) => ("sweep", sweep.converged(), sweep.device().map(|device| device.kind), false),
        };
        let verdict =
            if converged { format!("The {noun} passes its checks.") } else { format!("Do not trust this {noun}.") };
        let files = has_draws.then_some(DRAWS).into_iter().chain(SUMMARY);
        let files: Vec<_> = files.map(|[name, title]| json!({"name": name, "title": title})).collect();
        let device = device.map(|kind| kind.name());
        object(&json!({"converged": converged, "verdict": verdict, "device": device, "files": files}))
    }

    pub fn report(&self) -> Result<String> {
        let page = match &self.run {
            Run::Fit(fit) => fit.report(&self.options),
            Run::Sweep(sweep) => sweep.report(&self.options),
        };
        Ok(page?.html())
    }

    /// The contents of one of the outcome's files, in pieces.
    pub fn download(&self, name: &str) -> Result<Vec<Uint8Array>> {
        let mut out = BufWriter::with_capacity(PIECE_BYTES, Pieces::default());
        self.write(name, &mut out)?;
        Ok(out.into_inner().map_err(Fault::new)?.0)
    }
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(bytes.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
