//! A model's two kernels: planning them for a tile, and compiling them.

use super::device::{Binding, Device};
use super::layout::{BINDINGS, Vector};
use super::plan::{Arithmetic, Capacities, Paths, Plan, Tile, work};
use super::tables::Tables;
use super::{AdapterKind, Limits, beyond, write};
use crate::backend::Precision;
use crate::error::{Error, Result};
use crate::ir::{Model, Program};

/// Roughly how many times more work an operation is in wide arithmetic.
const WIDE_COST: f64 = 25.0;

/// The most operations in a kernel. A software adapter takes about a minute to compile so many.
const LARGEST_KERNEL: usize = 150_000;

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
    pub paths: Paths,
    /// Whether each workgroup has its own metric, setting and trajectory.
    pub is_crowded: bool,
    arithmetic: [Arithmetic; 2],
    limits: Limits,
}

/// Both kernels' plans, for one tile.
pub struct Plans {
    pub tile: Tile,
    pub capacities: [Capacities; 2],
    /// The words of the scratch buffer that one workgroup uses.
    pub scratch_words: usize,
    plans: [Plan; 2],
}

/// Both kernels, compiled.
pub struct Kernels {
    pub tile: Tile,
    pub capacities: [Capacities; 2],
    pub scratch_words: usize,
    pub pipelines: [wgpu::ComputePipeline; 2],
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
        Ok(Self { model: model.clone(), tables, paths: Paths::of(model), is_crowded: false, arithmetic, limits })
    }

    pub fn bindings(&self) -> Vec<Binding> {
        BINDINGS.into_iter().chain(self.tables.pages.iter().map(|_| Binding::Read)).collect()
    }

    /// The operations in one run of a kernel's program, and of what the kernel does around it.
    pub fn work(&self, kernel: Kernel) -> f64 {
        let factor = if self.arithmetic[kernel as usize] == Arithmetic::Wide { WIDE_COST } else { 1.0 };
        factor * work::serial(&kernel.program(&self.model).body) + 100.0 * (1 + self.model.dimension) as f64
    }

    /// Plans for the quickest tile whose memory fits.
    pub fn choose(&self, chains: usize, kind: AdapterKind, capacities: [Capacities; 2]) -> Result<Plans> {
        let mut tiles = self.paths.tiles(chains, kind, self.limits).into_iter();
        tiles.find_map(|(tile, _)| self.plan(tile, capacities)).ok_or_else(|| self.too_large())
    }

    /// `None` if one workgroup's memory is more than a binding holds.
    pub fn plan(&self, tile: Tile, capacities: [Capacities; 2]) -> Option<Plans> {
        let plans = Kernel::BOTH.map(|kernel| {
            let (program, k) = (kernel.program(&self.model), kernel as usize);
            Plan::new(program, self.arithmetic[k], tile, self.limits, &capacities[k])
        });
        let scratch_words = plans[0].scratch_words().max(plans[1].scratch_words());
        let state_words = Vector::ALL.len() * self.model.dimension * tile.chains as usize;
        let fits = scratch_words.max(state_words) <= self.limits.binding_words();
        fits.then_some(Plans { tile, capacities, scratch_words, plans })
    }

    pub fn too_large(&self) -> Error {
        too_large(self.limits)
    }

    pub fn source(&self, plans: &Plans, kernel: Kernel) -> String {
        let entry = if kernel == Kernel::Leapfrog { write::LEAPFROG } else { write::ENERGY };
        let entry = format!("{entry}const CROWDED = {};\n", self.is_crowded);
        write::kernel(&entry, &plans.plans[kernel as usize], &self.tables, self.model.dimension)
    }

    pub async fn compile(&self, plans: &Plans, device: &Device, layout: &wgpu::BindGroupLayout) -> Result<Kernels> {
        // SAFETY: the writer clamps every index that it cannot prove, and caps every loop that has no known bound.
        let start = |kernel| unsafe { device.trusted_pipeline(&self.source(plans, kernel), layout) };
        let (leapfrog, energy) = rayon::join(|| start(Kernel::Leapfrog), || start(Kernel::Energy));
        let Plans { tile, capacities, scratch_words, .. } = *plans;
        Ok(Kernels { tile, capacities, scratch_words, pipelines: [leapfrog.await?, energy.await?] })
    }
}

pub fn too_large(limits: Limits) -> Error {
    let megabytes = limits.binding_bytes as f64 / 1e6;
    beyond(format!("one chain of this model needs more than the {megabytes:.1} MB that this GPU can bind"))
}
