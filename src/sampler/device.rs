//! Choosing a device, and moving up the ladder of precisions or away from a GPU that fails.

use nalgebra::DMatrix;

use super::auto::{self, Choice, Patience, unusable};
use super::fit::{Fit, step_work};
use super::{Cancel, Device, DeviceKind, DeviceUsed, Options, budget};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{self, AdapterKind, Gpu, Member};
use crate::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::Model;

pub const ONLY_ON_CPU: &str = "NUTS runs only there";

/// The times that a lost GPU is opened again.
const REOPENINGS: usize = 2;

/// An ensemble, and what is needed to replace it with a better one.
pub struct Hardware {
    pub ensemble: Backend,
    pub precision: Precision,
    /// It is absent on the CPU.
    gpu: Option<gpu::Device>,
    must_stay: bool,
    reason: Option<String>,
    losses: usize,
    /// It is there while `auto` may yet move the fit to a GPU.
    patience: Option<Patience>,
    cancel: Cancel,
}

pub enum Backend {
    Cpu(Box<Cpu>),
    Gpu(Box<Gpu>),
    Crowded(Box<Member>),
}

impl Hardware {
    pub async fn choose(model: &Model, options: &Options) -> Result<Self> {
        let on_cpu = |reason| Self::cpu(model, options.cancel.clone(), reason);
        match auto::choice(model, options).await? {
            Choice::Cpu { reason, patience } => Ok(Self { patience, ..on_cpu(reason) }),
            Choice::Gpu { device, reason } => match Self::on(device, model, options).await {
                Err(error) if options.device == Device::Auto => Ok(on_cpu(Some(unusable(error)))),
                chosen => Ok(Self { reason, ..chosen? }),
            },
        }
    }

    pub fn cpu(model: &Model, cancel: Cancel, reason: Option<String>) -> Self {
        let ensemble = Backend::Cpu(Box::new(Cpu::new(model).stopped_by(cancel.flag())));
        Self {
            ensemble,
            precision: Precision::Double,
            gpu: None,
            must_stay: false,
            reason,
            losses: 0,
            patience: None,
            cancel,
        }
    }

    pub async fn on(gpu: gpu::Device, model: &Model, options: &Options) -> Result<Self> {
        let (precision, must_stay, cancel) = (Precision::Single, options.device == Device::Gpu, options.cancel.clone());
        let mut ensemble = Gpu::new(&gpu, model, precision).await?.stopped_by(cancel.flag());
        ensemble.prepare(budget::chains(options, model.dimension, step_work(model), Some(gpu.adapter().kind))).await?;
        let ensemble = Backend::Gpu(Box::new(ensemble));
        Ok(Self { ensemble, precision, gpu: Some(gpu), must_stay, reason: None, losses: 0, patience: None, cancel })
    }

    /// A fit that stays in its crowd. Whoever runs the crowd deals with the device's failures.
    pub fn as_member(member: Member, cancel: Cancel) -> Self {
        let (gpu, ensemble) = (Some(member.device().clone()), Backend::Crowded(Box::new(member)));
        let (precision, losses) = (Precision::Single, REOPENINGS);
        Self { ensemble, precision, gpu, must_stay: true, reason: None, losses, patience: None, cancel }
    }

    /// Moves a fit that has outlasted its estimate to a GPU, if that would be quicker for these chains and this many
    /// steps, and tells whether it did. The new ensemble has no chains.
    pub async fn reconsider(&mut self, fit: &Fit<'_>, chains: usize, steps: u32) -> bool {
        let Some(patience) = &mut self.patience else { return false };
        let Some(gpu) = patience.second_choice(fit, chains, steps).await else { return false };
        let Ok(hardware) = Self::on(gpu, fit.model, &Options { chains: Some(chains), ..fit.options.clone() }).await
        else {
            return false;
        };
        *self = Self { reason: Some("the CPU proved too slow".into()), ..hardware };
        true
    }

    /// The kind of GPU, or nothing on the CPU.
    pub fn gpu_kind(&self) -> Option<AdapterKind> {
        self.gpu.as_ref().map(|gpu| gpu.adapter().kind)
    }

    pub fn used(&self) -> DeviceUsed {
        let (kind, name) = match &self.gpu {
            Some(gpu) => (DeviceKind::Gpu, gpu.adapter().name.clone()),
            None => (DeviceKind::Cpu, DeviceUsed::cpu_name(rayon::current_num_threads())),
        };
        DeviceUsed { kind, name, reason: self.reason.clone(), precision: self.precision }
    }

    /// Takes the next rung of the ladder, or `least` if that is higher, and tells whether there was one.
    /// The new ensemble has no chains.
    pub async fn climb(&mut self, model: &Model, least: Precision) -> Result<bool> {
        let Some(gpu) = &self.gpu else { return Ok(false) };
        let mut rungs = [Precision::WideEnergy, Precision::Wide].into_iter();
        if let Some(rung) = rungs.find(|&rung| rung > self.precision && rung >= least) {
            let built = match &self.ensemble {
                Backend::Crowded(member) => member.at(rung).await.map(Box::new).map(Backend::Crowded),
                _ => {
                    Gpu::new(gpu, model, rung).await.map(|it| Backend::Gpu(Box::new(it.stopped_by(self.cancel.flag()))))
                }
            };
            match built {
                Err(error) if error.kind == ErrorKind::Unsupported => {}
                built => {
                    self.ensemble = built?;
                    self.precision = rung;
                    return Ok(true);
                }
            }
        }
        if !self.must_stay {
            self.leave_gpu(model, "no precision of the GPU was enough".into());
        }
        Ok(!self.must_stay)
    }

    /// Replaces an ensemble that failed, and says how; or gives the error back. The new ensemble has no chains.
    pub async fn replace(&mut self, model: &Model, error: Error) -> Result<String> {
        let Some(gpu) = self.gpu.clone().filter(|_| matches!(error.kind, ErrorKind::Device | ErrorKind::Unsupported))
        else {
            return Err(error);
        };
        self.losses += 1;
        if error.kind == ErrorKind::Device && self.losses <= REOPENINGS && self.reopen(&gpu, model).await.is_ok() {
            return Ok(format!("The GPU failed ({error}), so it was opened again and the chains resumed."));
        }
        if self.must_stay {
            return Err(error);
        }
        self.leave_gpu(model, format!("the GPU failed: {error}"));
        Ok(format!("The GPU failed ({error}), so the chains moved to the CPU."))
    }

    pub fn leave_gpu(&mut self, model: &Model, reason: String) {
        if self.gpu.is_some() {
            *self = Self::cpu(model, self.cancel.clone(), Some(reason));
        }
    }

    async fn reopen(&mut self, lost: &gpu::Device, model: &Model) -> Result<()> {
        let gpu = gpu::Device::on(lost.adapter(), lost.options()).await?;
        self.ensemble =
            Backend::Gpu(Box::new(Gpu::new(&gpu, model, self.precision).await?.stopped_by(self.cancel.flag())));
        self.gpu = Some(gpu);
        Ok(())
    }
}

macro_rules! either {
    ($backend:expr, $ensemble:ident => $call:expr) => {
        match $backend {
            Backend::Cpu($ensemble) => $call,
            Backend::Gpu($ensemble) => $call,
            Backend::Crowded($ensemble) => $call,
        }
    };
}

impl Ensemble for Backend {
    async fn place(&mut self, metric: &Metric, positions: &DMatrix<f64>) -> Result<Vec<f64>> {
        either!(self, ensemble => ensemble.place(metric, positions).await)
    }

    async fn propose(&mut self, trajectory: &Trajectory<'_>) -> Result<Vec<Proposal>> {
        either!(self, ensemble => ensemble.propose(trajectory).await)
    }

    async fn proposed_positions(&mut self, chains: &[usize]) -> Result<DMatrix<f64>> {
        either!(self, ensemble => ensemble.proposed_positions(chains).await)
    }

    fn accept(&mut self, accepted: &[bool]) {
        either!(self, ensemble => ensemble.accept(accepted));
    }

    async fn positions(&mut self) -> Result<DMatrix<f64>> {
        either!(self, ensemble => ensemble.positions().await)
    }

    async fn gradients(&mut self) -> Result<DMatrix<f64>> {
        either!(self, ensemble => ensemble.gradients().await)
    }
}
