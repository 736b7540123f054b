//! A program compiled with its data.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Error, Fit, Program, Result, Selection, prior};
use crate::backend::{Precision, cpu, gpu};
use crate::data::{Data, Labels};
use crate::error;
use crate::ir::{self, Variable};
use crate::lower::Compiler;
use crate::sampler::{self, Densities, Device, Options, Progress};

/// The number of chains that printed shaders are tiled for.
const SHOWN_CHAINS: usize = 4096;

/// A [`Program`] compiled with its data. It is cheap to clone.
#[derive(Clone)]
pub struct Model {
    program: Program,
    data: Arc<Data>,
    seed: u64,
    pub(super) labels: Arc<Labels>,
    pub(super) compiler: Arc<Compiler>,
    pub(super) ir: Arc<ir::Model>,
}

/// What the program says at one point.
#[derive(Debug)]
pub struct Trace {
    /// The output of its `print` statements.
    pub printed: String,
    /// Why it rejects the point, if it does.
    pub rejection: Option<Error>,
}

impl Model {
    pub(super) fn new(program: &Program, data: Data, seed: u64, compiler: Compiler) -> Result<Self> {
        let ir =
            if program.changes().without_likelihood { prior::compile(program, &compiler) } else { compiler.model() };
        let ir = ir.map_err(|cause| program.error(cause))?;
        Self::of_parts(program, data, seed, compiler, ir)
    }

    pub(crate) fn of_parts(
        program: &Program,
        data: Data,
        seed: u64,
        compiler: Compiler,
        ir: ir::Model,
    ) -> Result<Self> {
        let (program, labels) = (program.clone(), Arc::new(compiler.labels(&data)?));
        Ok(Self { program, data: Arc::new(data), seed, labels, compiler: Arc::new(compiler), ir: Arc::new(ir) })
    }

    /// The model of the same program and sizes for other data.
    pub(crate) fn varied(&self, data: Data, compiler: Compiler, ir: ir::Model) -> Self {
        Self { data: Arc::new(data), compiler: Arc::new(compiler), ir: Arc::new(ir), ..self.clone() }
    }

    pub(crate) fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The data that it was compiled with.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The seed of the draws in its transformed data block.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The same model with the labels that it had when it was first compiled.
    #[must_use]
    pub fn with_labels(self, labels: Labels) -> Self {
        Self { labels: Arc::new(labels), ..self }
    }

    /// The names of its variables' dimensions, and their labels.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The number of unconstrained coordinates.
    pub fn dimension(&self) -> usize {
        self.ir.dimension
    }

    /// The parameters, transformed parameters and generated quantities, in the program's order.
    pub fn variables(&self) -> &[Variable] {
        &self.ir.variables
    }

    /// What the transformed data block printed.
    pub fn printed(&self) -> &str {
        self.compiler.printed()
    }

    /// The elements that go by these names: whole variables (`line`), parts (`line[2]`) or numbers (`line[2,3]`).
    pub fn select(&self, names: &[impl AsRef<str>]) -> Result<Selection> {
        let names: Vec<_> = names.iter().map(|name| self.labels.indexed(name.as_ref())).collect();
        Ok(Selection::named(self.variables(), &names)?)
    }

    /// Every element of every variable.
    pub fn select_all(&self) -> Selection {
        Selection::all(self.variables())
    }

    /// Turns values of some or all of the parameters into a start for [`Options::init`].
    pub fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>> {
        if values.has_tables() {
            return Err(error::Error::data("the initial values are a table, and must be Stan JSON").into());
        }
        if let Some(name) = values.names().next()
            && !self.program.parameter_names().any(|parameter| values.contains(parameter))
        {
            let cause = error::Error::data(format!("the initial values name no parameter; the first is `{name}`"));
            return Err(cause.suggest(name, self.program.parameter_names()).into());
        }
        self.compiler.unconstrain(values).map_err(|cause| self.program.error(cause))
    }

    /// Fits the model. A fit that ran but cannot be trusted is no error: ask [`Fit::converged`].
    pub fn sample(&self, options: &Options) -> Result<Fit> {
        self.sample_watched(options, |_| {})
    }

    /// Fits the model, and tells `watch` how that goes.
    pub fn sample_watched(&self, options: &Options, watch: impl FnMut(Progress<'_>)) -> Result<Fit> {
        pollster::block_on(self.sample_async(options, watch))
    }

    /// The same for a caller that cannot block, such as a browser. It yields only while it waits for a GPU.
    pub async fn sample_async(&self, options: &Options, mut watch: impl FnMut(Progress<'_>)) -> Result<Fit> {
        options.validate()?;
        let run = sampler::sample_with(&self.ir, &|| self.non_centred(), options, &mut watch).await;
        let run = run.map_err(|cause| self.program.error(cause))?;
        Ok(Fit::new(self.clone(), options, run))
    }

    /// The log density, with the Jacobian, and its gradient at unconstrained points, one in each column.
    pub fn density(&self, points: &DMatrix<f64>, device: Device) -> Result<Densities> {
        pollster::block_on(self.density_async(points, &Options { device, ..Options::default() }))
    }

    /// The same on the device and the adapter that the options name, for a caller that cannot block.
    pub async fn density_async(&self, points: &DMatrix<f64>, options: &Options) -> Result<Densities> {
        options.validate()?;
        self.check_length(points.nrows())?;
        sampler::density(&self.ir, options, points).await.map_err(|cause| self.program.error(cause))
    }

    /// Whether the transformed parameters or model blocks print. Chains run them in silence: see [`trace`](Self::trace).
    pub fn prints(&self) -> bool {
        let mut prints = false;
        ir::walk(&self.ir.value.body, &mut |stmt| prints |= matches!(stmt, ir::Stmt::Print { .. }));
        prints
    }

    /// Runs the transformed parameters and model blocks at an unconstrained point, on the CPU.
    pub fn trace(&self, point: &[f64]) -> Result<Trace> {
        self.check_length(point.len())?;
        let mut evaluator = cpu::Evaluator::new(&self.ir.value);
        let rejection = evaluator.evaluate(point, &mut []).err().map(|failure| self.program.error(failure));
        Ok(Trace { printed: evaluator.printed().to_owned(), rejection })
    }

    /// What the transformed parameters and model blocks print at one of a fit's draws.
    pub fn printed_at_a_draw(&self, fit: &Fit) -> Result<String> {
        let draw = fit.run().draws.column_iter().next().filter(|_| self.prints());
        draw.map_or(Ok(String::new()), |draw| Ok(self.trace(draw.as_slice())?.printed))
    }

    /// The compiled programs as text. Its form may change in any release.
    pub fn ir(&self) -> String {
        let ir::Model { value, gradient, generate, .. } = &*self.ir;
        format!("// The log density\n{value}\n// Its gradient\n{gradient}\n// The variables of a draw\n{generate}")
    }

    /// The shader that a large card would run, or what keeps the model off the GPU. It needs no device.
    pub fn wgsl(&self) -> Result<String> {
        gpu::wgsl(&self.ir, Precision::Single, SHOWN_CHAINS).map_err(|cause| self.program.error(cause))
    }

    /// The same in its portable form, which keeps to WebGPU's default limits and uses no optional feature.
    pub fn portable_wgsl(&self) -> Result<String> {
        let shaders = gpu::portable_shaders(&self.ir, Precision::Single, SHOWN_CHAINS);
        Ok(shaders.map_err(|cause| self.program.error(cause))?.join("\n"))
    }

    /// The same posterior with its group effects non-centred, if it has any that are not.
    pub(crate) fn non_centred(&self) -> Option<sampler::Twin> {
        let (written, tree) = (self.program.tree(), self.program.terms().ok()?.non_centred());
        let pairs = written.parameters.iter().zip(&tree.parameters);
        let shifted = pairs.filter(|(before, after)| before.ty.bounds().len() != after.ty.bounds().len());
        let shifted: Vec<_> = shifted.map(|(it, _)| tree.variables[it.variable.0 as usize].name.clone()).collect();
        let model = (!shifted.is_empty()).then(|| self.compiler.of_variant(tree).model().ok())??;
        Some(sampler::Twin { model, shifted })
    }

    pub(crate) fn compiled(&self) -> &Arc<ir::Model> {
        &self.ir
    }

    fn check_length(&self, length: usize) -> Result<()> {
        if length == self.dimension() {
            return Ok(());
        }
        let message = format!("a point has length {length}, but the model's dimension is {}", self.dimension());
        Err(error::Error::data(message).into())
    }
}
