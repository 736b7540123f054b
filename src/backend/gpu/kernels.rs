//! A model's kernels: planning them for a shape, and compiling them.

use super::device::{Binding, Device};
use super::layout::{BINDINGS, CHAIN_WORDS, Vector};
use super::plan::{
    Arithmetic, Capacities, Costs, Estimate, Matrices, Multiplier, NEEDS, Plan, Product, Shape, Subjects, work,
};
use super::tables::Tables;
use super::{AdapterKind, Limits, beyond, halves, write};
use crate::backend::Precision;
use crate::error::{Error, Result};
use crate::ir::{Model, Program};

/// Roughly how many times more work an operation is in wide arithmetic.
const WIDE_COST: f64 = 25.0;

/// The most operations in a kernel. A software adapter takes about a minute to compile so many.
const LARGEST_KERNEL: usize = 150_000;

/// The empty band, and one with the rows.
const FEWEST_BANDS: usize = 2;
/// A kernel on cooperative matrices takes most of a second to compile. It repays that if a step is longer than this.
const MATRICES_SECONDS: f64 = 1e-3;

/// The two kernels. What is kept for each is an array in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// Takes leapfrog steps with the model's `gradient`.
    Leapfrog,
    /// Runs the model's `value` at the end of a trajectory.
    Energy,
}

/// What kernels are made from. It needs no device.
pub struct Blueprint {
    pub model: Model,
    pub tables: Tables,
    /// Whether each workgroup has its own metric, setting and trajectory.
    pub is_crowded: bool,
    subjects: Subjects,
    costs: Costs,
    arithmetic: [Arithmetic; 2],
    limits: Limits,
}

/// The kernels' plans, for one shape.
pub struct Plans {
    pub shape: Shape,
    pub capacities: [Capacities; 2],
    /// The words of the scratch buffer that one workgroup uses.
    pub scratch_words: usize,
    /// For both kernels, and then for the leapfrog on cooperative matrices if the shape has it.
    plans: Vec<(Kernel, Plan)>,
}

/// The kernels, compiled.
pub struct Kernels {
    pub shape: Shape,
    pub capacities: [Capacities; 2],
    pub scratch_words: usize,
    /// Whether leapfrog steps run on cooperative matrices. It is set only where they have been seen to be accurate.
    pub uses_matrices: bool,
    pipelines: [wgpu::ComputePipeline; 2],
    on_matrices: Option<wgpu::ComputePipeline>,
}

impl Kernels {
    pub fn has_matrices(&self) -> bool {
        self.on_matrices.is_some()
    }

    pub fn pipeline(&self, kernel: Kernel) -> &wgpu::ComputePipeline {
        let on_matrices = self.on_matrices.as_ref().filter(|_| self.uses_matrices && kernel == Kernel::Leapfrog);
        on_matrices.unwrap_or(&self.pipelines[kernel as usize])
    }
}

impl Kernel {
    pub const BOTH: [Self; 2] = [Self::Leapfrog, Self::Energy];

    fn program(self, model: &Model) -> &Program {
        match self {
            Self::Leapfrog => &model.gradient,
            Self::Energy => &model.value,
        }
    }
}

impl Blueprint {
    pub fn new(model: &Model, precision: Precision, limits: Limits) -> Result<Self> {
        let arithmetic = match precision {
            Precision::Single => [Arithmetic::Single, Arithmetic::Compensated],
            Precision::WideEnergy => [Arithmetic::Single, Arithmetic::Wide],
            Precision::Wide => [Arithmetic::Wide; 2],
            Precision::Double => return Err(Error::usage("a GPU does not compute in f64")),
        };
        let programs = Kernel::BOTH.map(|kernel| (kernel.program(model), arithmetic[kernel as usize]));
        let size = programs.iter().map(|&(program, arithmetic)| write::inlined_size(program, arithmetic)).max();
        if size > Some(LARGEST_KERNEL) {
            return Err(beyond(format!(
                "in {}, this model is too long for a GPU's driver to compile",
                precision.name()
            )));
        }
        let tables = Tables::of(&programs, limits)?;
        let subjects = Subjects::of(model, arithmetic[Kernel::Leapfrog as usize] == Arithmetic::Single);
        let costs = Costs::of(&subjects, model.dimension);
        Ok(Self { model: model.clone(), tables, is_crowded: false, subjects, costs, arithmetic, limits })
    }

    /// The product that can run on the adapter's cooperative matrices, and those.
    fn matrix_product(&self) -> Option<(&Product, Matrices)> {
        let (product, matrices, limits) = (self.subjects.product()?, self.limits.matrices?, self.limits);
        let (tile, multiplier) = (matrices.tile(), Multiplier::Matrices(matrices));
        let fits = tile.threads() <= limits.workgroup_threads
            && tile.has_room(multiplier.workgroup_words(tile.slices), limits)
            && halves::words(product, matrices) <= limits.binding_words()
            && self.tables.leave_a_binding(limits);
        (fits && product.suits_matrices(matrices)).then_some((product, matrices))
    }

    /// The words of each read-only buffer, in the order of their bindings.
    pub fn data(&self) -> impl Iterator<Item = Vec<u32>> {
        let halves = self.matrix_product().into_iter().filter_map(|(product, matrices)| {
            Some(halves::convert(self.model.gradient.table(product.data)?, product, matrices))
        });
        (0..self.tables.pages.len()).map(|page| self.tables.page(page)).chain(halves)
    }

    pub fn bindings(&self) -> Vec<Binding> {
        let buffers = self.tables.pages.len() + usize::from(self.matrix_product().is_some());
        BINDINGS.into_iter().chain((0..buffers).map(|_| Binding::Read)).collect()
    }

    /// The operations in one run of a kernel's program, and of what the kernel does around it.
    pub fn work(&self, kernel: Kernel) -> f64 {
        let factor = if self.arithmetic[kernel as usize] == Arithmetic::Wide { WIDE_COST } else { 1.0 };
        factor * work::serial(&kernel.program(&self.model).body) + 100.0 * (1 + self.model.dimension) as f64
    }

    /// The ways to run this many chains, the quickest first.
    pub fn estimates(&self, chains: usize, kind: AdapterKind) -> Vec<Estimate> {
        let mut estimates = self.costs.estimates(chains, kind, self.limits);
        estimates.retain(|estimate| !(self.is_crowded && estimate.shape.banded));
        let Some((product, matrices)) = self.matrix_product() else { return estimates };
        // So few threads fill a card only in bands.
        let plain = Shape { banded: true, ..matrices.tile().into() };
        let share = product.rows as f64 * product.row_work() / work::issued(&self.model.gradient.body);
        let is_worth = share > 0.5 && estimates.first().is_some_and(|best| best.seconds > MATRICES_SECONDS);
        if let Some(&on_threads) = estimates.iter().find(|estimate| estimate.shape == plain).filter(|_| is_worth) {
            let (shape, seconds) = (Shape { on_matrices: true, ..plain }, estimates[0].seconds / 2.5);
            estimates.insert(0, Estimate { shape, seconds, ..on_threads });
        }
        estimates
    }

    /// Plans for the quickest shape whose memory fits.
    pub fn choose(&self, chains: usize, kind: AdapterKind, capacities: [Capacities; 2]) -> Result<Plans> {
        let mut estimates = self.estimates(chains, kind).into_iter();
        estimates.find_map(|estimate| self.plan(estimate.shape, capacities)).ok_or_else(|| self.too_large())
    }

    /// `None` if one workgroup's memory is more than a binding holds.
    pub fn plan(&self, shape: Shape, capacities: [Capacities; 2]) -> Option<Plans> {
        let (Subjects { gradient, value, blocked }, tile) = (&self.subjects, shape.tile);
        let has_room = tile.has_room(Multiplier::Threads.workgroup_words(tile.slices), self.limits);
        let leapfrog = if has_room { self.subjects.gradient_on(tile.slices) } else { gradient };
        let mut wanted =
            vec![(Kernel::Leapfrog, leapfrog, Multiplier::Threads), (Kernel::Energy, value, Multiplier::Threads)];
        let matrices = self.matrix_product().filter(|(_, matrices)| shape.on_matrices && matrices.tile() == tile);
        if let Some((subject, (_, matrices))) = blocked.as_ref().zip(matrices) {
            wanted.push((Kernel::Leapfrog, subject, Multiplier::Matrices(matrices)));
        }
        let plan = |(kernel, subject, multiplier)| {
            let k = kernel as usize;
            (kernel, Plan::new(subject, multiplier, self.arithmetic[k], shape, self.limits, &capacities[k]))
        };
        let plans: Vec<(Kernel, Plan)> = wanted.into_iter().map(plan).collect();
        let scratch_words = plans.iter().map(|(_, plan)| plan.scratch_words()).max().unwrap_or(0);
        let least = if shape.banded { FEWEST_BANDS } else { 1 };
        (self.most_bands(shape, scratch_words) >= least).then_some(Plans { shape, capacities, scratch_words, plans })
    }

    /// The most workgroups that one chain can have in the bindings and in a dispatch, the empty band among them.
    fn most_bands(&self, shape: Shape, scratch_words: usize) -> usize {
        let (words, lanes) = (self.limits.binding_words(), shape.tile.chains as usize);
        let room = |each: usize, own: usize| (words / each.max(1)).saturating_sub(own);
        // A chain with no bands has none of their vectors or records.
        let spare = usize::from(!shape.banded);
        let in_state = room(self.model.dimension * lanes, Vector::ALL.len() - spare);
        let in_report = room(CHAIN_WORDS * lanes, 1 + NEEDS / CHAIN_WORDS - spare);
        in_state.min(in_report).min(room(scratch_words, 0)).min(self.limits.workgroups as usize)
    }

    /// The workgroups that each of this many chains gets, or that fit if some number is `wanted` for the rows.
    pub fn bands(&self, kernels: &Kernels, chains: usize, kind: AdapterKind, wanted: Option<u32>) -> usize {
        if !kernels.shape.banded {
            return 1;
        }
        let plain = Shape { on_matrices: false, ..kernels.shape };
        let best =
            || self.estimates(chains, kind).into_iter().find(|estimate| estimate.shape == plain).map(|best| best.bands);
        let bands = 1 + wanted.or_else(best).unwrap_or(1) as usize;
        bands.min(self.most_bands(kernels.shape, kernels.scratch_words)).max(FEWEST_BANDS)
    }

    pub fn too_large(&self) -> Error {
        too_large(self.limits)
    }

    /// The shader of each plan.
    pub fn sources(&self, plans: &Plans) -> Vec<String> {
        let source = |(kernel, plan): &(Kernel, Plan)| {
            write::kernel(*kernel, plan, &self.tables, self.model.dimension, self.is_crowded)
        };
        plans.plans.iter().map(source).collect()
    }

    /// Cooperative matrices are new to drivers, so a kernel of them that does not compile is simply left out.
    pub async fn compile(&self, plans: &Plans, device: &Device, layout: &wgpu::BindGroupLayout) -> Result<Kernels> {
        let sources = self.sources(plans);
        // SAFETY: the writer clamps every index that it cannot prove, and caps every loop that has no known bound.
        let start = |source: &String| unsafe { device.trusted_pipeline(source, layout) };
        let ((leapfrog, energy), third) =
            rayon::join(|| rayon::join(|| start(&sources[0]), || start(&sources[1])), || sources.get(2).map(start));
        let (pipelines, mut on_matrices) = ([leapfrog.await?, energy.await?], None);
        if let Some(third) = third {
            on_matrices = third.await.ok();
        }
        let Plans { shape, capacities, scratch_words, .. } = *plans;
        Ok(Kernels { shape, capacities, scratch_words, uses_matrices: false, pipelines, on_matrices })
    }
}

pub fn too_large(limits: Limits) -> Error {
    let megabytes = limits.binding_bytes as f64 / 1e6;
    beyond(format!("one chain of this model needs more than the {megabytes:.1} MB that this GPU can bind"))
}
