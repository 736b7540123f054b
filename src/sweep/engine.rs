//! A sweep from start to finish: its checks, its device, and what becomes of settings that a GPU fails.

use rustc_hash::FxHashSet;

use super::digest::Digest;
use super::family::{Draft, Family};
use super::pass::{Event, Pass, Venue};
use super::result::{Identity, Quantities};
use super::workers::Threads;
use super::{Plan, Progress, Setting, Sweep};
use crate::api::{Changes, Fit, Model, Program, Result, Selection};
use crate::backend::gpu;
use crate::data::Data;
use crate::error::{Error, ErrorKind};
use crate::ir::{Origin, Variable};
use crate::sampler::{self, Choice, Device, Options, Sampler};

/// The most summaries that a sweep holds, over all its settings: about 2.5 GB.
const MOST_ROWS: usize = 10_000_000;
/// A [brief](Plan::brief) sweep leaves out the derived variables that have more elements than this.
pub const SHORT: usize = 12;
/// The times that a lost GPU is opened again.
const REOPENINGS: usize = 2;

/// Does something with a setting's whole fit, on the thread that made it.
pub type KeepFit<'a> = dyn Fn(usize, &Fit, &Selection) -> Result<()> + Sync + 'a;

/// A plan that has been checked against a program and its data.
pub struct Engine<'a> {
    pub plan: &'a Plan,
    pub options: &'a Options,
    pub families: Vec<Family>,
    pub probabilities: Vec<f64>,
    pub keep_fit: Option<&'a KeepFit<'a>>,
    program: &'a Program,
    priors: Vec<Vec<String>>,
    starts: Vec<Vec<Option<f64>>>,
}

/// A sweep as it fills, and those who want to hear of that.
struct Ledger<'a> {
    sweep: Sweep,
    asked: usize,
    quantities: Quantities,
    watch: &'a mut dyn FnMut(Progress<'_>),
    save: &'a mut dyn FnMut(&Setting) -> Result<()>,
}

impl<'a> Engine<'a> {
    /// Refuses all that is wrong with every setting alike.
    pub fn new(program: &'a Program, data: &Data, plan: &'a Plan, options: &'a Options) -> Result<Self> {
        options.validate()?;
        if !options.init.is_empty() {
            return Err(Error::usage("a sweep takes its initial values from its plan, not from its options").into());
        }
        let (priors, probabilities) = (plan.families()?, plan.probabilities()?);
        let drafts = Draft::all(program, data, &priors, &plan.settings, options.seed)?;
        let families = drafts.into_iter().map(|draft| draft.probe(&plan.settings)).collect::<Result<Vec<_>>>()?;
        let starts = families.iter().map(|family| plan.start(&family.probe)).collect::<Result<_>>()?;
        let engine = Self { plan, options, families, probabilities, keep_fit: None, program, priors, starts };
        let probe = &engine.families[0].probe;
        sampler::check_room(options, probe.dimension())?;
        let (rows, settings) = (engine.select(probe)?.len(), engine.planned());
        if rows.saturating_mul(settings) > MOST_ROWS {
            let message =
                format!("{settings} settings of {rows} summaries each are more than the limit of {MOST_ROWS}");
            return Err(Error::usage(message).note("name the variables that you need with --variables").into());
        }
        Ok(engine)
    }

    pub fn planned(&self) -> usize {
        self.families.len() * self.plan.settings.count()
    }

    /// The setting of a number, before it is fitted.
    pub fn setting(&self, number: usize) -> Setting {
        let settings = &self.plan.settings;
        let (family, values) = ((number - 1) / settings.count(), settings.values((number - 1) % settings.count()));
        let mut named: Vec<_> = settings.names().iter().zip(&values).collect();
        named.sort_by_key(|&(name, _)| name);
        let digest = Digest::EMPTY.word(self.options.seed).texts(&self.priors[family]);
        let seed = named.into_iter().fold(digest, |digest, (name, &value)| digest.text(name).numbers(&[value])).seed();
        Setting { number, values, family, seed, problems: Vec::new(), notes: Vec::new(), run: None, rows: Vec::new() }
    }

    /// What to summarise of a setting's model.
    pub fn select(&self, model: &Model) -> Result<Selection> {
        if !self.plan.variables.is_empty() {
            return model.select(&self.plan.variables);
        }
        let is_kept = |it: &&Variable| !self.plan.brief || it.origin == Origin::Parameter || it.elements.len() <= SHORT;
        Ok(Selection::of(model.variables().iter().filter(is_kept).map(|variable| variable.elements.clone())))
    }

    /// The settings of the whole sweep for each compiled model, given the names that each family leaves open.
    pub fn sharing(&self, open: &[Vec<bool>]) -> usize {
        let settings = &self.plan.settings;
        let models = |(family, open): (&Family, &Vec<bool>)| {
            let keys = (0..settings.count()).map(|position| family.draft.key(&settings.values(position), open));
            keys.collect::<FxHashSet<_>>().len()
        };
        self.planned().div_ceil(self.families.iter().zip(open).map(models).sum())
    }

    /// The sweep with no setting finished.
    pub fn begin(&self) -> Sweep {
        let files = self.program.sources().files();
        let program: Vec<_> = files.map(|(name, text)| (name.to_owned(), text.to_owned())).collect();
        Sweep {
            identity: self.identity(&program),
            names: self.plan.settings.names().to_vec(),
            families: self.priors.clone(),
            probabilities: self.probabilities.clone(),
            seed: self.options.seed,
            labels: self.families[0].probe.labels().clone(),
            program,
            planned: self.planned(),
            shard: self.plan.shard,
            settings: Vec::new(),
        }
    }

    /// Fits the settings that a sweep asks for and lacks, and gives each to `save` when it is finished.
    pub async fn finish(
        &self,
        sweep: Sweep,
        threads: Threads,
        watch: &mut dyn FnMut(Progress<'_>),
        save: &mut dyn FnMut(&Setting) -> Result<()>,
    ) -> Result<Sweep> {
        let is_left = |number: &usize| sweep.settings.binary_search_by_key(number, |setting| setting.number).is_err();
        let left: Vec<usize> = (1..=sweep.planned).filter(|&number| sweep.asks_for(number)).filter(is_left).collect();
        let asked = left.len() + sweep.settings.len();
        let mut ledger = Ledger { sweep, asked, quantities: Quantities::default(), watch, save };
        self.families[0].probe.data().notes().iter().for_each(|note| ledger.notice(note));
        ledger.tell();
        if !left.is_empty() {
            self.fit(left, threads, &mut ledger).await?;
        }
        let mut sweep = ledger.sweep;
        sweep.put_in_order();
        if sweep.settings.len() == sweep.planned && sweep.settings.iter().all(|setting| setting.run.is_none()) {
            let error = Error::new(ErrorKind::Program, "none of the settings can be fitted");
            return Err(error.note(sweep.problems().swap_remove(0)).into());
        }
        Ok(sweep)
    }

    async fn fit(&self, mut left: Vec<usize>, threads: Threads, ledger: &mut Ledger<'_>) -> Result<()> {
        let model = self.families[0].probe.compiled();
        let openable: Vec<_> = self.families.iter().map(|family| family.draft.openable()).collect();
        let choice = sampler::choose_for_sweep(model, self.options, self.sharing(&openable)).await?;
        let (mut device, reason) = match choice {
            Choice::Cpu { reason, .. } => {
                return self.pass(Venue::Cpu { reason }, &left, threads, ledger).await.map(drop);
            }
            Choice::Gpu { device, reason } => (device, reason),
        };
        let mut refused = Vec::new();
        for losses in 0..=REOPENINGS {
            let venue = Venue::Gpu { device: device.clone(), reason: reason.clone(), losses };
            let failed = self.pass(venue, &left, threads, ledger).await?;
            let (lost, others): (Vec<_>, Vec<_>) =
                failed.into_iter().partition(|(_, it)| it.kind() == ErrorKind::Device);
            refused.extend(others);
            let Some((_, error)) = lost.first() else { break };
            let reopened =
                if losses < REOPENINGS { gpu::Device::on(device.adapter(), device.options()).await.ok() } else { None };
            let Some(reopened) = reopened else {
                refused.extend(lost);
                break;
            };
            ledger.notice(&format!("The GPU failed ({}), so it was opened again.", error.message()));
            (device, left) = (reopened, lost.into_iter().map(|(number, _)| number).collect());
        }
        self.after_gpu(refused, threads, ledger).await
    }

    /// The settings that the GPU could not fit go to the CPU, or stay unfinished if that is not allowed.
    async fn after_gpu(&self, refused: Vec<Failed>, threads: Threads, ledger: &mut Ledger<'_>) -> Result<()> {
        let Some((_, error)) = refused.first().filter(|_| !self.options.cancel.is_cancelled()) else { return Ok(()) };
        let (count, cause) = (refused.len(), error.message());
        if self.options.device == Device::Gpu && ledger.sweep.settings.iter().all(|setting| setting.run.is_none()) {
            return Err(error.clone());
        } else if self.options.device == Device::Gpu {
            ledger.notice(&format!("The GPU could not fit {count} of the settings: {cause}."));
            return Ok(());
        }
        ledger.notice(&format!("The GPU could not fit {count} of the settings ({cause}), so they moved to the CPU."));
        let venue = Venue::Cpu { reason: Some(format!("the GPU could not fit it: {cause}")) };
        self.pass(venue, &refused.iter().map(|&(number, _)| number).collect::<Vec<_>>(), threads, ledger)
            .await
            .map(drop)
    }

    /// Fits some settings in one place, and gives those that the place failed.
    async fn pass(
        &self,
        venue: Venue,
        numbers: &[usize],
        threads: Threads,
        ledger: &mut Ledger<'_>,
    ) -> Result<Vec<Failed>> {
        let pass = Pass::new(self, venue, numbers);
        let (mut failed, mut fatal) = (Vec::new(), Ok(()));
        let mut handle = |event| {
            match event {
                Event::Iteration => ledger.tell(),
                Event::Finished(setting) if fatal.is_ok() => fatal = ledger.add(*setting),
                Event::Finished(_) => {}
                Event::Fatal(error) => fatal = Err(error),
                Event::Failed(number, error) => failed.push((number, error)),
            }
            if fatal.is_err() {
                pass.abandon();
            }
        };
        pass.run(threads, &mut handle).await?;
        failed.sort_by_key(|&(number, _)| number);
        fatal.map(|()| failed)
    }

    fn identity(&self, program: &[(String, String)]) -> Identity {
        let (Self { plan, options, .. }, empty) = (self, Digest::EMPTY);
        let settings = (0..plan.settings.count()).map(|position| plan.settings.values(position));
        let priors = self.priors.iter().fold(empty.texts(plan.settings.names()), |digest, it| digest.texts(it));
        let data = self.families.iter().flat_map(|family| family.probe.data_variables());
        let data = data.filter(|variable| !variable.transformed).map(|variable| variable.values);
        let sampler = match options.sampler {
            Sampler::Ensemble => [0.0; 3],
            Sampler::Hmc { step_size, steps } => [1.0, step_size, steps.into()],
            Sampler::Nuts => [2.0; 3],
        };
        let counts = [Some(options.required_ess()), options.chains, options.warmup, options.draws];
        let given = counts.map(|count| count.map(|count| count as f64)).into_iter().chain([options.target_accept]);
        // The last bits of a start differ between processors.
        let starts = self.starts.iter().flatten().map(|start| start.map(|start| f64::from(start as f32)));
        let sampling: Vec<f64> = given.chain(starts).map(|number| number.unwrap_or(f64::NAN)).chain(sampler).collect();
        let Changes { priors: replaced, as_prior, as_likelihood, without_likelihood, .. } = self.program.changes();
        let changes = empty.texts(replaced).texts(as_prior).texts(as_likelihood).word((*without_likelihood).into());
        Identity {
            program: program.iter().fold(changes, |digest, (_, text)| digest.text(&text.replace('\r', ""))).finish(),
            settings: settings.fold(priors, |digest, values| digest.numbers(&values)).finish(),
            data: data.fold(empty, |digest, values| digest.numbers(&values)).finish(),
            sampling: empty.numbers(&sampling).finish(),
            summaries: empty.texts(&plan.variables).word(u64::from(plan.brief && plan.variables.is_empty())).finish(),
        }
    }
}

/// A setting's number, and why a GPU did not fit it.
type Failed = (usize, crate::Error);

impl Ledger<'_> {
    fn add(&mut self, mut setting: Setting) -> Result<()> {
        (self.save)(&setting)?;
        self.quantities.share(&mut setting);
        self.sweep.settings.push(setting);
        self.tell();
        Ok(())
    }

    fn tell(&mut self) {
        (self.watch)(Progress::Settings { finished: self.sweep.settings.len(), asked: self.asked });
    }

    fn notice(&mut self, notice: &str) {
        (self.watch)(Progress::Notice(notice));
    }
}
