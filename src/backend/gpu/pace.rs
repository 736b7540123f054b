//! Cuts an iteration into submissions of about 100 ms, because a desktop resets a GPU that is busy for long.

use std::ops::Range;

use super::kernels::Kernel;

const SECONDS: f64 = 0.1;
/// The most that one measurement can lengthen submissions by.
const GROWTH: f64 = 8.0;

/// Some workgroups' share of an iteration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub kernel: Kernel,
    pub groups: Range<usize>,
    /// The energy counts as one more step, after the last.
    pub steps: Range<u32>,
}

/// How far an iteration has got. Every workgroup takes a step before any takes the next.
#[derive(Clone, Debug)]
pub struct Progress {
    groups: usize,
    steps: u32,
    /// The most steps in one piece.
    longest: u32,
    step: u32,
    group: usize,
}

/// How much of each kernel fits in one submission, in workgroups times steps.
#[derive(Clone, Debug)]
pub struct Pace {
    allowances: [f64; 2],
    /// The least time that a kernel takes, once it has been run for one workgroup. Nothing can be cut shorter.
    floors: [Option<f64>; 2],
}

impl Progress {
    pub fn new(groups: usize, steps: u32, longest: u32) -> Self {
        Self { groups, steps, longest, step: 0, group: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.step > self.steps
    }

    /// The steps that all workgroups have taken, if none has taken more and some steps remain.
    pub fn level_steps(&self) -> Option<u32> {
        (self.group == 0 && self.step < self.steps).then_some(self.step)
    }

    fn kernel(&self) -> Kernel {
        if self.step < self.steps { Kernel::Leapfrog } else { Kernel::Energy }
    }

    /// Takes the longest piece of no more than this size. It cuts by steps if it can, so that the whole card works.
    fn take(&mut self, size: usize) -> Piece {
        let (kernel, first_group, first_step) = (self.kernel(), self.group, self.step);
        let whole_steps = if self.group == 0 { size / self.groups } else { 0 };
        let count = whole_steps.min(self.longest.min(self.steps - self.step) as usize).max(1) as u32;
        let end_group = self.groups.min(self.group.saturating_add(size));
        (self.step, self.group) =
            if end_group == self.groups { (self.step + count, 0) } else { (self.step, end_group) };
        Piece { kernel, groups: first_group..end_group, steps: first_step..first_step + count }
    }
}

impl Piece {
    fn size(&self) -> f64 {
        (self.groups.len() * self.steps.len()) as f64
    }
}

impl Pace {
    pub fn new(allowances: [f64; 2]) -> Self {
        Self { allowances: allowances.map(|allowance| allowance.max(1.0)), floors: [None; 2] }
    }

    /// The pieces of the next submission: one, or the last of the steps and all of the energy.
    pub fn next(&self, progress: &mut Progress) -> Vec<Piece> {
        let mut pieces = vec![progress.take(self.allowances[progress.kernel() as usize] as usize)];
        if pieces[0].kernel == Kernel::Leapfrog && progress.kernel() == Kernel::Energy {
            let energy = progress.groups as f64 / self.allowances[Kernel::Energy as usize];
            pieces.extend((self.fill(&pieces) + energy <= 1.0).then(|| progress.take(usize::MAX)));
        }
        pieces
    }

    /// Learns from the time that a submission took.
    pub fn observe(&mut self, pieces: &[Piece], seconds: f64) {
        let fill = self.fill(pieces);
        for piece in pieces {
            let (allowance, floor) =
                (&mut self.allowances[piece.kernel as usize], &mut self.floors[piece.kernel as usize]);
            if floor.is_some() || (pieces.len() == 1 && piece.size() == 1.0) {
                *floor = Some(floor.map_or(seconds, |floor| floor.min(seconds)));
            }
            // Where one workgroup is already slow, more of them cost nothing until the card is full.
            let spare = SECONDS.max(2.5 * floor.unwrap_or(0.0)) / seconds;
            let fitting = (*allowance * fill * spare.min(GROWTH)).max(1.0);
            *allowance = if spare < 1.0 { fitting } else { allowance.max(fitting) };
        }
    }

    fn fill(&self, pieces: &[Piece]) -> f64 {
        pieces.iter().map(|piece| piece.size() / self.allowances[piece.kernel as usize]).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROUPS: usize = 256;
    const STEPS: u32 = 20;

    /// Runs iterations on a card that takes `latency` for a step of up to 64 workgroups, and ten times as long for an
    /// energy. Gives the times of the last iteration's submissions.
    fn simulate(first_allowance: f64, latency: f64) -> Vec<f64> {
        let (mut pace, mut times) = (Pace::new([first_allowance; 2]), Vec::new());
        for _ in 0..4 {
            let (mut progress, mut done) = (Progress::new(GROUPS, STEPS, u32::MAX), [0; GROUPS]);
            times.clear();
            while !progress.is_done() {
                let (pieces, mut seconds) = (pace.next(&mut progress), 0.0);
                for Piece { kernel, groups, steps } in &pieces {
                    assert_eq!(*kernel == Kernel::Energy, steps.end > STEPS);
                    assert!(done[groups.clone()].iter().all(|&step| step == steps.start));
                    done[groups.clone()].fill(steps.end);
                    let cost = if *kernel == Kernel::Energy { 10 } else { steps.len() };
                    seconds += latency * (groups.len().div_ceil(64) * cost) as f64;
                }
                pace.observe(&pieces, seconds);
                times.push(seconds);
            }
            assert_eq!(done, [STEPS + 1; GROUPS]);
        }
        times
    }

    #[test]
    fn a_quick_iteration_comes_to_be_one_submission() {
        assert_eq!(simulate(1.0, 1e-5).len(), 1);
    }

    #[test]
    fn submissions_settle_near_the_limit_from_either_side() {
        for first_allowance in [1.0, 1e6] {
            let times = simulate(first_allowance, 0.004);
            assert!(times.iter().all(|&seconds| seconds < 1.3 * SECONDS) && times.len() <= 8, "{times:?}");
        }
    }

    #[test]
    fn a_slow_workgroup_does_not_leave_the_card_idle() {
        let least = 0.3 * f64::from(4 * (STEPS + 10));
        assert!(simulate(1.0, 0.3).iter().sum::<f64>() < 1.6 * least);
    }
}
