//! Runs a request as a fit or a sweep, with progress and a way to stop.

use js_sys::{Function, Uint8Array};
use manychain::{Cancel, Data, Options, Program, Progress, ReportOptions, sweep};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

use crate::finished::Finished;
use crate::request::Request;
use crate::{Fault, Result, tell};

#[wasm_bindgen]
pub struct Job {
    request: Request,
    program: Program,
    data: Data,
    options: Options,
    report: ReportOptions,
}

/// The worker's callback, and the flag to set when it has had enough.
struct Watcher<'a>(&'a Function, &'a Cancel);

#[wasm_bindgen]
impl Job {
    /// Reads a request's JSON, and the data files of these names and contents.
    #[wasm_bindgen(constructor)]
    pub fn new(request: &str, names: Vec<String>, contents: Vec<Uint8Array>) -> Result<Self> {
        let request: Request = serde_json::from_str(request).map_err(Fault::new)?;
        let program = Program::new(&request.program)?;
        let mut data = Data::new();
        for (name, bytes) in names.iter().zip(contents) {
            data = data.merge(Data::from_bytes(name, &bytes.to_vec()).map_err(manychain::Error::from)?);
        }
        let (data, options, report) = (request.complete(data)?, request.options(), request.report_options()?);
        Ok(Self { request, program, data, options, report })
    }

    pub async fn sample(self, watch: Function) -> Result<Finished> {
        let Self { request, program, data, options, report } = self;
        let watcher = Watcher(&watch, &options.cancel);
        let program = program.with_priors(&request.priors, &request.set_names()?)?;
        let data = watcher.bind(&program, &data)?;
        let model = program.compile(&data, options.seed)?;
        // A misspelt name should not wait for the draws.
        model.select(&request.variables)?;
        report.bands.iter().try_for_each(|bands| bands.check(&model))?;
        watcher.note(model.printed());
        watcher.tell(json!({"stage": "Starting"}));
        let fit = model.sample_async(&options, |progress| watcher.fit(progress)).await?;
        if let Some(draw) = fit.run().draws.column_iter().next().filter(|_| model.prints()) {
            watcher.note(&model.trace(draw.as_slice())?.printed);
        }
        Ok(Finished::fit(fit, ReportOptions { title: Some("Posterior".to_owned()), ..report }))
    }

    pub async fn sweep(self, watch: Function) -> Result<Finished> {
        let Self { request, program, data, options, report } = self;
        let (watcher, plan) = (Watcher(&watch, &options.cancel), request.plan()?);
        watcher.tell(json!({"stage": "Compiling"}));
        let sweep = program.sweep_async(&data, &plan, &options, |progress| watcher.sweep(progress)).await?;
        Ok(Finished::sweep(sweep, ReportOptions { title: Some("Sweep".to_owned()), bands: Vec::new(), ..report }))
    }
}

impl Watcher<'_> {
    fn tell(&self, progress: Value) {
        if !tell(self.0, &progress) {
            self.1.cancel();
        }
    }

    fn note(&self, note: &str) {
        if !note.is_empty() {
            self.tell(json!({"note": note.trim_end()}));
        }
    }

    fn bind(&self, program: &Program, data: &Data) -> Result<Data> {
        let data = program.bind(data)?;
        data.notes().iter().for_each(|note| self.note(note));
        self.tell(json!({"stage": "Compiling"}));
        Ok(data)
    }

    fn fit(&self, progress: Progress<'_>) {
        match progress {
            Progress::Notice(notice) => self.note(notice),
            Progress::Warmup { iterations } => {
                self.tell(json!({"step": format!("Warming up: iteration {iterations}")}))
            }
            Progress::Sampling { iterations, planned } => self.count("Sampling", iterations, planned, "iterations"),
        }
    }

    fn sweep(&self, progress: sweep::Progress<'_>) {
        match progress {
            sweep::Progress::Notice(notice) => self.note(notice),
            sweep::Progress::Settings { finished, asked } => self.count("Sweeping", finished, asked, "settings"),
        }
    }

    fn count(&self, doing: &str, done: usize, planned: usize, things: &str) {
        self.tell(json!({"step": format!("{doing}: {done} of {planned} {things}"), "done": done, "planned": planned}));
    }
}
