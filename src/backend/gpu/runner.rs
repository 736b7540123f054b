//! Runs compiled kernels over an ensemble's buffers, in submissions that are neither too long nor believed blindly.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use web_time::Instant;

use super::chains::{Batch, Chains, Copied, Report};
use super::device::{Device, Dispatch, Readback};
use super::kernels::{Blueprint, Kernel, Kernels};
use super::layout::{Job, Stage, Vector};
use super::pace::{Pace, Piece, Progress};
use super::{AdapterKind, Tile};
use crate::error::Result;

/// The words between jobs in their buffer: the largest alignment that an adapter can ask of a uniform.
const JOB_STRIDE: usize = 64;
/// The most steps of banded kernels in one submission. Each is two dispatches, with a job for each.
const MOST_BANDED_STEPS: u32 = 128;

/// A model on a device: what stays the same for any chains.
pub struct Resident {
    pub device: Device,
    pub blueprint: Blueprint,
    pub layout: wgpu::BindGroupLayout,
    /// While it is set, trajectories are given up between submissions.
    pub stop: Arc<AtomicBool>,
    pages: Vec<wgpu::Buffer>,
}

/// Chains bound to the kernels that move them.
pub struct Runner {
    pub chains: Chains,
    bound: Bound,
    /// What every chain's count of work is, if the device has done all that it was given.
    work_done: u32,
}

struct Bound {
    /// One for each batch.
    groups: Vec<wgpu::BindGroup>,
    jobs: wgpu::Buffer,
    /// The workgroups that the scratch buffer has room for, and so that one dispatch may have.
    most_groups: usize,
}

impl Resident {
    pub async fn new(device: &Device, blueprint: Blueprint) -> Result<Self> {
        let mut pages = Vec::new();
        for words in blueprint.data() {
            pages.push(device.storage_with(&words).await?);
        }
        let layout = device.layout(&blueprint.bindings());
        Ok(Self { device: device.clone(), blueprint, layout, stop: Arc::default(), pages })
    }

    /// The pace before anything has been timed: that of a slow adapter of its kind.
    pub fn first_pace(&self, tile: Tile) -> Pace {
        let operations = if self.device.adapter().kind == AdapterKind::Software { 1e8 } else { 2e9 };
        Pace::new(Kernel::BOTH.map(|kernel| match self.device.options().submission_steps {
            Some(steps) => steps.into(),
            None => operations / (self.blueprint.work(kernel) * f64::from(tile.chains)),
        }))
    }

    async fn bind(&self, kernels: &Kernels, chains: &Chains) -> Result<Bound> {
        let Self { device, blueprint, layout, pages, .. } = self;
        let (scratch, most_groups) = self.scratch(kernels.scratch_words * chains.bands, chains).await?;
        // A submission has two pieces at most, and each is cut wherever a batch or the scratch buffer ends.
        let dispatches = if chains.bands > 1 { 3 + 2 * MOST_BANDED_STEPS as usize } else { 2 };
        let jobs =
            device.uniform(JOB_STRIDE * dispatches * (chains.groups() / most_groups + chains.batches.len())).await?;
        let groups = chains.batches.iter().map(|batch| {
            let buffers = [&jobs, &batch.report, &batch.state, &scratch, &chains.metric_buffer];
            device.bind(layout, &blueprint.bindings(), &buffers.into_iter().chain(pages).collect::<Vec<_>>())
        });
        Ok(Bound { groups: groups.collect(), jobs, most_groups })
    }

    /// As much of the scratch buffer as there is memory for, and the workgroups that it serves.
    async fn scratch(&self, group_words: usize, chains: &Chains) -> Result<(wgpu::Buffer, usize)> {
        let limits = self.device.limits();
        let most = (limits.workgroups as usize / chains.bands).min(limits.binding_words() / group_words.max(1));
        let mut groups = chains.groups().min(most).max(1);
        loop {
            match self.device.storage(groups * group_words).await {
                Err(_) if groups > 1 => groups = groups.div_ceil(2),
                made => return made.map(|buffer| (buffer, groups)),
            }
        }
    }
}

impl Runner {
    pub async fn new(resident: &Resident, kernels: &Kernels, chains: Chains) -> Result<Self> {
        Ok(Self { bound: resident.bind(kernels, &chains).await?, chains, work_done: 0 })
    }

    /// Gives the chains the scratch buffer that other kernels need.
    pub async fn bind(&mut self, resident: &Resident, kernels: &Kernels) -> Result<()> {
        self.bound.groups.clear();
        self.bound = resident.bind(kernels, &self.chains).await?;
        Ok(())
    }

    /// Runs a trajectory of every chain, which must have been given its orders, and its energy. The proposals come
    /// back with the report.
    pub async fn iterate(
        &mut self,
        resident: &Resident,
        kernels: &Kernels,
        pace: &mut Pace,
        job: Job,
    ) -> Result<Report> {
        let Resident { device, stop, .. } = resident;
        let longest = if self.chains.bands > 1 { MOST_BANDED_STEPS } else { u32::MAX };
        let mut progress = Progress::new(self.chains.groups(), job.steps, longest);
        self.work_done = job.steps + 2;
        loop {
            let (pieces, start) = (pace.next(&mut progress), Instant::now());
            let wanted =
                if progress.is_done() { self.chains.readbacks(self.chains.returned) } else { vec![self.token()] };
            let contents = device.submit(&self.dispatches(device, kernels, &pieces, job), &wanted).await?;
            if device.options().submission_steps.is_none() {
                pace.observe(&pieces, start.elapsed().as_secs_f64());
            }
            if progress.is_done() {
                return self.take_proposals(device, contents);
            } else if let Some(steps) = progress.level_steps().filter(|_| stop.load(Ordering::Relaxed)) {
                self.work_done = steps + 1;
                let contents = device.submit(&[], &self.chains.readbacks(self.chains.returned)).await?;
                let mut report = self.take_proposals(device, contents)?;
                report.chains.iter_mut().for_each(|chain| chain.kinetic_change = f32::INFINITY);
                return Ok(report);
            }
        }
    }

    /// Reads every chain's gradient. With `settle`, the chains first apply the verdicts in their orders.
    pub async fn gradients(&mut self, device: &Device, kernels: &Kernels, settle: bool) -> Result<Copied> {
        let pieces = settle.then(|| Piece { kernel: Kernel::Leapfrog, groups: 0..self.chains.groups(), steps: 0..0 });
        if settle {
            self.work_done = 1;
        }
        let dispatches = self.dispatches(device, kernels, pieces.as_slice(), Job::default());
        let contents = device.submit(&dispatches, &self.chains.readbacks(&[Vector::Gradient])).await?;
        self.checked(device, contents).map(|(_, gradients)| gradients)
    }

    fn take_proposals(&mut self, device: &Device, contents: Vec<Vec<u32>>) -> Result<Report> {
        let (report, proposals) = self.checked(device, contents)?;
        self.chains.proposals = proposals;
        Ok(report)
    }

    /// Something to wait for, where nothing is wanted.
    fn token(&self) -> Readback<'_> {
        Readback { buffer: &self.chains.batches[0].report, words: 0..1 }
    }

    /// The report and the vector that were read back, if the device did all its work.
    fn checked(&self, device: &Device, mut contents: Vec<Vec<u32>>) -> Result<(Report, Copied)> {
        let vector = contents.split_off(self.chains.batches.len());
        let report = self.chains.report(&contents);
        if report.chains.iter().any(|chain| chain.work_done != self.work_done) {
            return Err(device.undone());
        }
        Ok((report, vector))
    }

    /// Writes the jobs for some pieces, and gives the dispatches that do them.
    fn dispatches<'a>(
        &'a self,
        device: &Device,
        kernels: &'a Kernels,
        pieces: &[Piece],
        job: Job,
    ) -> Vec<Dispatch<'a>> {
        let (mut dispatches, mut jobs, bands) = (Vec::new(), Vec::<u32>::new(), self.chains.bands);
        for piece in pieces {
            for (batch, bindings, groups) in self.segments(&piece.groups) {
                for (stage, steps) in stages(piece, bands > 1) {
                    let job = Job {
                        first_group: (groups.start - batch.groups.start) as u32,
                        first_chain: batch.groups.start as u32 * kernels.shape.tile.chains,
                        vector_words: batch.vector_words as u32,
                        chunks: self.chains.chunks as u32,
                        first_step: steps.start,
                        end_step: steps.end,
                        bands: bands as u32,
                        stage: stage as u32,
                        ..job
                    };
                    dispatches.push(Dispatch {
                        pipeline: kernels.pipeline(piece.kernel),
                        bindings,
                        uniform_offset: Some(4 * jobs.len() as u32),
                        workgroups: (groups.len() * bands) as u32,
                    });
                    jobs.extend(bytemuck::cast_slice::<_, u32>(&[job]));
                    jobs.resize(jobs.len().next_multiple_of(JOB_STRIDE), 0);
                }
            }
        }
        device.write(&self.bound.jobs, 0, &jobs);
        dispatches
    }

    /// Cuts some groups of chains wherever a batch or the scratch buffer ends.
    fn segments(
        &self,
        groups: &Range<usize>,
    ) -> impl Iterator<Item = (&Batch, &wgpu::BindGroup, Range<usize>)> + use<'_> {
        let (Range { start, end }, most) = (groups.clone(), self.bound.most_groups);
        self.chains.batches.iter().zip(&self.bound.groups).flat_map(move |(batch, bindings)| {
            let end = end.min(batch.groups.end);
            let firsts = (start.max(batch.groups.start)..end).step_by(most);
            firsts.map(move |first| (batch, bindings, first..end.min(first + most)))
        })
    }
}

/// The dispatches that some chains need for a piece, and the steps of each.
fn stages(Piece { kernel, steps, .. }: &Piece, is_banded: bool) -> Vec<(Stage, Range<u32>)> {
    let starts = !is_banded || (*kernel == Kernel::Leapfrog && steps.start == 0);
    let each = steps
        .clone()
        .take_while(|_| is_banded)
        .flat_map(|step| [Stage::Share, Stage::Gather].map(|stage| (stage, step..step + 1)));
    starts.then(|| (Stage::Start, steps.clone())).into_iter().chain(each).collect()
}
