//! Fitting some settings on one device, as many at a time as fill it and fit in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::engine::Engine;
use super::family::{Shared, Slack};
use super::workers::{self, Threads};
use super::{Course, Quantity, Setting};
use crate::api::{Error, Fit, Result, Selection};
use crate::backend::gpu::{self, Crowd};
use crate::diagnostics::Cause;
use crate::error::{self, ErrorKind};
use crate::sampler::{self, Crowding, Device, DeviceKind, DeviceUsed, Options, Run, Transition};

/// The bytes that the fits in progress may take.
const MEMORY: f64 = if cfg!(target_family = "wasm") { 1e9 } else { 4e9 };
/// A compilation takes the CPU as long as some hundreds of operations in each of a fit's gradients.
const CPU_SLACK: Slack = Slack { operations: 200.0, numbers: usize::MAX };
/// A shader takes far longer, and a GPU does far more meanwhile. A setting's numbers go to it in every round.
const GPU_SLACK: Slack = Slack { operations: 1e6, numbers: 4096 };

/// Where a pass runs, and why if the caller did not choose.
pub enum Venue {
    Cpu {
        reason: Option<String>,
    },
    /// It may have been lost for want of memory, so each of the `losses` makes its batches smaller.
    Gpu {
        device: gpu::Device,
        reason: Option<String>,
        losses: usize,
    },
}

/// What workers tell the thread that called.
pub enum Event {
    Iteration,
    Finished(Box<Setting>),
    /// The GPU could not fit the setting of this number.
    Failed(usize, Error),
    /// The host failed, as when it cannot save a setting's draws.
    Fatal(Error),
}

pub struct Pass<'a> {
    engine: &'a Engine<'a>,
    venue: Venue,
    /// The names that each family leaves open.
    open: Vec<Vec<bool>>,
    /// Those of each fit, but for its seed and its start.
    options: Options,
    /// The most fits to have in progress.
    at_once: usize,
    /// The chains that a GPU's kernels are tiled for.
    round: usize,
    cores: usize,
    /// The settings of a group are together, so that few compiled models are alive at once.
    queue: Mutex<VecDeque<Task>>,
}

struct Task {
    number: usize,
    /// The first of its settings to be valid compiles it.
    group: Arc<Mutex<Option<Arc<Group>>>>,
}

/// What the settings that differ only in open names share.
struct Group {
    shared: Shared,
    crowd: Option<Arc<Crowd>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Pass<'a> {
    pub fn new(engine: &'a Engine<'a>, venue: Venue, numbers: &[usize]) -> Self {
        let slack = if matches!(venue, Venue::Gpu { .. }) { GPU_SLACK } else { CPU_SLACK };
        let (open, compiled): (Vec<_>, _) = engine.families.iter().map(|family| family.open(slack)).unzip();
        let mut options = Options { adapter: None, gpu: None, device: Device::Cpu, ..engine.options.clone() };
        let (sharing, cores) = (engine.sharing(&open), rayon::current_num_threads());
        let room = (MEMORY / bytes_each(engine, sharing)).max(1.0) as usize;
        let (mut at_once, mut round) = (room, 0);
        if let Venue::Gpu { device, losses, .. } = &venue {
            let (model, kind) = (engine.families[0].probe.compiled(), device.adapter().kind);
            let crowding = Crowding::of(model, &options, sharing.min(room), kind);
            (options.device, options.chains) = (Device::Gpu, Some(crowding.chains));
            (at_once, round) = ((crowding.fits.min(room) >> (2 * losses)).max(1), crowding.round);
        }
        let mut pass = Self { engine, venue, open, options, at_once, round, cores, queue: Mutex::default() };
        pass.enqueue(numbers, compiled);
        pass
    }

    /// Each family has been `compiled` for its probe's group.
    fn enqueue(&mut self, numbers: &[usize], compiled: Vec<Shared>) {
        let families = &self.engine.families;
        let key = |family: usize, values: &[f64]| (family, families[family].draft.key(values, &self.open[family]));
        let mut groups = FxHashMap::default();
        for (family, shared) in compiled.into_iter().enumerate() {
            let group = Arc::new(Mutex::new(Some(self.group(shared))));
            groups.insert(key(family, &families[family].probe_values), (family, group));
        }
        let mut tasks = Vec::with_capacity(numbers.len());
        for &number in numbers {
            let (Setting { family, values, .. }, next) = (self.engine.setting(number), groups.len());
            let (order, group) = groups.entry(key(family, &values)).or_insert_with(|| (next, Arc::default()));
            tasks.push((*order, Task { number, group: Arc::clone(group) }));
        }
        tasks.sort_by_key(|&(order, _)| order);
        self.queue = Mutex::new(tasks.into_iter().map(|(_, task)| task).collect());
    }

    pub async fn run(&self, threads: Threads, handle: &mut dyn FnMut(Event)) -> Result<()> {
        let at_once = self.at_once.min(lock(&self.queue).len()).max(1);
        let workers = if threads == Threads::Own { self.cores.min(at_once) } else { 1 };
        // A fit on the CPU never waits, so there a worker has one at a time.
        let work = async |emit: &dyn Fn(Event)| {
            workers::at_once(at_once.div_ceil(workers), || self.next().map(|task| self.attend(task, emit))).await;
        };
        workers::run(workers, work, handle).await
    }

    /// Starts no more settings, and gives the numbers of those that were waiting.
    pub fn abandon(&self) -> Vec<usize> {
        lock(&self.queue).drain(..).map(|task| task.number).collect()
    }

    fn next(&self) -> Option<Task> {
        lock(&self.queue).pop_front().filter(|_| !self.options.cancel.is_cancelled())
    }

    fn group(&self, shared: Shared) -> Arc<Group> {
        let Venue::Gpu { device, .. } = &self.venue else { return Arc::new(Group { shared, crowd: None }) };
        let crowd = Crowd::new(device, &shared.model, self.round, self.options.cancel.flag());
        Arc::new(Group { shared, crowd: Some(Arc::new(crowd)) })
    }

    /// Fits one setting, and tells what became of it.
    async fn attend(&self, task: Task, emit: &dyn Fn(Event)) {
        let mut setting = self.engine.setting(task.number);
        let on_gpu = matches!(self.venue, Venue::Gpu { .. });
        let fit = match self.fit(&task, &setting, emit).await {
            // Whatever went wrong may have come from being cut short.
            fit if self.options.cancel.is_cancelled() && !fit.as_ref().is_ok_and(Fit::converged) => return,
            Err(error) if !on_gpu && error.kind() == ErrorKind::Device => return emit(Event::Fatal(error)),
            Err(error) if error.kind() == ErrorKind::Device => {
                let numbers = self.abandon().into_iter().chain([task.number]);
                return numbers.for_each(|number| emit(Event::Failed(number, error.clone())));
            }
            Err(error) if on_gpu && error.kind() == ErrorKind::Unsupported => {
                return emit(Event::Failed(task.number, error));
            }
            Ok(fit) if is_imprecise(&fit) && self.engine.options.device == Device::Auto => {
                return emit(Event::Failed(task.number, error::Error::usage("no precision was enough").into()));
            }
            other => other,
        };
        match fit.and_then(|fit| Ok((self.summarise(&fit, &mut setting)?, fit))) {
            Ok((selection, fit)) => {
                if let Some(Err(error)) = self.engine.keep_fit.map(|keep| keep(setting.number, &fit, &selection)) {
                    return emit(Event::Fatal(error));
                }
            }
            Err(error) => setting.problems.push(self.explain(&setting, error)),
        }
        emit(Event::Finished(Box::new(setting)));
    }

    async fn fit(&self, task: &Task, setting: &Setting, emit: &dyn Fn(Event)) -> Result<Fit> {
        let (draft, open) = (&self.engine.families[setting.family].draft, &self.open[setting.family]);
        let group = match &mut *lock(&task.group) {
            Some(group) => Arc::clone(group),
            absent => Arc::clone(absent.insert(self.group(draft.shared(&setting.values, open)?))),
        };
        let (model, numbers) = draft.model(&group.shared, &setting.values, open)?;
        let options = Options { seed: setting.seed, init: self.engine.plan.start(&model)?, ..self.options.clone() };
        let (compiled, progress) = (model.compiled(), &mut |_: sampler::Progress<'_>| emit(Event::Iteration));
        let run = match &group.crowd {
            Some(crowd) => sampler::sample_as(crowd.member(compiled, numbers), compiled, &options, progress).await,
            None => sampler::sample_with(compiled, &|| model.non_centred(), &options, progress).await,
        };
        let run = run.map_err(|cause| draft.program.error(cause))?;
        let (Venue::Cpu { reason } | Venue::Gpu { reason, .. }) = &self.venue;
        let name = if run.device.kind == DeviceKind::Cpu { DeviceUsed::cpu_name(self.cores) } else { run.device.name };
        let device = DeviceUsed { name, reason: reason.clone(), ..run.device };
        Ok(Fit::new(model, &options, Run { device, ..run }))
    }

    fn summarise(&self, fit: &Fit, setting: &mut Setting) -> Result<Selection> {
        let (selection, run) = (self.engine.select(fit.model()?)?, fit.run());
        let rows = fit.summarise(&selection, &self.engine.probabilities)?.rows.into_iter().map(|(element, summary)| {
            let (origin, integer) = (element.variable.origin, element.variable.integer);
            (Arc::new(Quantity { name: element.name(), origin, integer }), summary)
        });
        let mean = |figure: fn(&Transition) -> f64| {
            run.transitions.iter().map(figure).sum::<f64>() / run.transitions.len().max(1) as f64
        };
        setting.rows = rows.collect();
        setting.problems = run.problems.iter().map(ToString::to_string).collect();
        setting.notes.clone_from(&run.notices);
        setting.run = Some(Course {
            device: run.device.clone(),
            chains: run.layout.chains,
            warmup: run.effort.warmup.iterations,
            draws: run.layout.iterations,
            step_size: mean(|transition| transition.step_size),
            acceptance: mean(|transition| transition.acceptance),
            divergences: run.transitions.iter().filter(|transition| transition.divergent).count(),
            gradients: run.effort.warmup.gradients + run.effort.sampling.gradients,
        });
        Ok(selection)
    }

    /// A shared model meets a bad value only when chains run. Compiling the setting alone gives a plainer message.
    fn explain(&self, setting: &Setting, error: Error) -> String {
        let is_vague = error.kind() == ErrorKind::Program && self.open[setting.family].contains(&true);
        let plainer = is_vague.then(|| self.engine.families[setting.family].draft.alone(&setting.values).err());
        let error = plainer.flatten().unwrap_or(error);
        let place = error.location().map(|place| format!(" ({place})")).unwrap_or_default();
        format!("It cannot be fitted: {}{place}.", error.message())
    }
}

/// Roughly what a fit takes: its draws, its summarised variables, and its part of a model that `sharing` settings have.
fn bytes_each(engine: &Engine<'_>, sharing: usize) -> f64 {
    let (options, probe) = (engine.options, &engine.families[0].probe);
    let fixed = |draws: usize| draws as f64 * options.chains.unwrap_or(64) as f64;
    let draws = options.draws.map_or(3.0 * options.required_ess() as f64, fixed);
    let rows = engine.select(probe).map_or(0, |selection| selection.len());
    let data: usize = probe.data_variables().iter().map(|variable| variable.values.len()).sum();
    let numbers = draws * (2 * probe.dimension() + 8) as f64 + (draws * rows as f64).min(2f64.powi(28));
    8.0 * (numbers + 3.0 * data as f64 / sharing as f64)
}

fn is_imprecise(fit: &Fit) -> bool {
    fit.problems().iter().any(|problem| problem.cause == Cause::Precision)
}
