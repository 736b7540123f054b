//! What the inner loop leaves aside: failing, printing, drawing, making memories, and indexing lane by lane.

use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Gamma, Open01, Poisson, StandardNormal};
use smallvec::SmallVec;

use super::code::{ALIVE, Argument, Chore, Code, Task};
use super::lanes::{LANES, LaneSet, Lanes, lanes_in};
use super::{MEMORY_LIMIT, Machine, PRINT_LIMIT};
use crate::error::Span;
use crate::ir::{Failure, MemoryId, Random, Site};

/// A failure whose message is not yet written, as most never need to be.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    site: Arc<Site>,
    values: SmallVec<[f64; 4]>,
}

impl Fault {
    pub fn failure(&self) -> Failure {
        self.site.failure(&self.values)
    }

    pub fn is_fatal(&self) -> bool {
        self.site.fatal
    }
}

pub(super) fn out_of_memory(what: &str) -> Failure {
    let limit = MEMORY_LIMIT >> 30;
    let message = format!("{what} needs more memory than there is, or than the limit of {limit} GiB for each thread");
    Failure { span: Span::default(), message, fatal: true }
}

impl Machine {
    /// Does a chore for the living chains in its mask. Gives the instruction to escape to, if none of them is left.
    pub(super) fn perform(&mut self, code: &Code, chore: &Chore) -> Option<usize> {
        let active = self.alive & self.truths(chore.mask);
        let arguments = &chore.arguments[..];
        match &chore.task {
            Task::Check(site) => self.fail(active & !self.truths(arguments[0]), site, &arguments[1..]),
            Task::Stop(site) => self.fail(active, site, &[]),
            Task::Print(site) => lanes_in(active).for_each(|lane| self.print(lane, site, arguments)),
            Task::Draw(distribution) => lanes_in(active).for_each(|lane| self.draw(lane, *distribution, arguments)),
            Task::Declare(memory) => {
                let sizes = arguments.iter().map(|&size| self.largest(size, active)).collect();
                self.resize(*memory, sizes, false, active);
            }
            Task::Grow(memory) => {
                let mut sizes = self.state.extents[memory.index()].sizes.clone();
                if let Some(rows) = sizes.first_mut() {
                    *rows = self.largest(arguments[0], active).max(*rows);
                }
                self.resize(*memory, sizes, true, active);
            }
            Task::Gather(memory) => self.gather(code, *memory, arguments),
            Task::Scatter { memory, adds } => self.scatter(*memory, *adds, arguments, active),
        }
        (active & self.alive == 0).then_some(chore.escape)
    }

    fn value(&self, argument: Argument, lane: usize) -> f64 {
        self.state.read(argument.varies, self.state.address(argument.slot), lane)
    }

    fn values(&self, arguments: &[Argument], lane: usize) -> SmallVec<[f64; 4]> {
        arguments.iter().map(|&argument| self.value(argument, lane)).collect()
    }

    fn row(&self, argument: Argument) -> Lanes {
        if argument.varies {
            self.state.lanes.get(self.state.address(argument.slot)).copied().unwrap_or(Lanes::ZERO)
        } else {
            Lanes([self.value(argument, 0); LANES])
        }
    }

    fn truths(&self, argument: Argument) -> LaneSet {
        if argument.varies && self.state.address(argument.slot) == ALIVE {
            self.alive
        } else if argument.varies {
            self.row(argument).truths()
        } else if self.value(argument, 0) != 0.0 {
            LaneSet::MAX
        } else {
            0
        }
    }

    fn fail(&mut self, chains: LaneSet, site: &Arc<Site>, values: &[Argument]) {
        for lane in lanes_in(chains) {
            self.faults[lane] = Some(Fault { site: Arc::clone(site), values: self.values(values, lane) });
            self.state.lanes[ALIVE].0[lane] = 0.0;
        }
        self.alive &= !chains;
    }

    fn print(&mut self, lane: usize, site: &Site, values: &[Argument]) {
        if self.printed[lane].len() < PRINT_LIMIT {
            let text = site.message(&self.values(values, lane));
            let printed = &mut self.printed[lane];
            printed.push_str(&text);
            if printed.len() >= PRINT_LIMIT {
                printed.push_str("\n[more was printed, and is left out]\n");
            }
        }
    }

    fn draw(&mut self, lane: usize, distribution: Random, arguments: &[Argument]) {
        let [to, parameters @ ..] = arguments else { return };
        let parameters = self.values(parameters, lane);
        let drawn = sample(distribution, &parameters, &mut self.generators[lane]).unwrap_or(f64::NAN);
        self.state.write(to.varies, self.state.address(to.slot), lane, drawn);
    }

    /// The largest size that any of the chains asks for. A negative one counts as zero.
    fn largest(&self, size: Argument, chains: LaneSet) -> usize {
        let chains = if size.varies { chains } else { 1 };
        lanes_in(chains).map(|lane| self.value(size, lane) as usize).max().unwrap_or(0)
    }

    /// Gives a memory new sizes, and moves it to the end of the storage if it no longer fits.
    fn resize(&mut self, memory: MemoryId, sizes: SmallVec<[usize; 2]>, keeps: bool, chains: LaneSet) {
        let length = sizes.iter().fold(1, |length: usize, &size| length.saturating_mul(size));
        let extent = &self.state.extents[memory.index()];
        let (varies, mut start, mut capacity) = (extent.varies, extent.start, extent.capacity);
        if length > capacity {
            let kept = start..start + if keeps { extent.length } else { 0 };
            // Doubling bounds what is left behind by what is in use.
            let mut tries = [length.max(2 * capacity), length].into_iter();
            let Some(room) = tries.find_map(|count| Some((self.state.allocate(varies, count)?, count))) else {
                let what = format!("`{}`, of sizes {sizes:?},", self.state.extents[memory.index()].label);
                let Failure { span, message, fatal } = out_of_memory(&what);
                return self.fail(chains, &Arc::new(Site { span, text: vec![message], fatal }), &[]);
            };
            (start, capacity) = room;
            if varies { self.state.lanes.copy_within(kept, start) } else { self.state.scalars.copy_within(kept, start) }
        }
        let extent = &mut self.state.extents[memory.index()];
        extent.longest = extent.peak();
        (extent.sizes, extent.length, extent.start, extent.capacity) = (sizes, length, start, capacity);
        extent.publish(&mut self.state.offsets);
    }

    /// Each lane's address for a memory's origin and some indexes, or `usize::MAX` where one is out of range.
    fn addresses(&self, memory: MemoryId, origin: Argument, indexes: &[Argument]) -> [usize; LANES] {
        let extent = &self.state.extents[memory.index()];
        let mut elements = Lanes::ZERO;
        for (&index, &size) in indexes.iter().zip(&extent.sizes) {
            let size = size as f64;
            for (element, index) in elements.0.iter_mut().zip(self.row(index).0) {
                *element = if (index >= 0.0) & (index < size) { *element * size + index } else { f64::NAN };
            }
        }
        let (start, length) = (self.state.address(origin.slot) + extent.start, extent.length as f64);
        elements.0.map(|element| if element < length { start + element as u32 as usize } else { usize::MAX })
    }

    fn gather(&mut self, code: &Code, memory: MemoryId, arguments: &[Argument]) {
        let [to, origin, indexes @ ..] = arguments else { return };
        let addresses = self.addresses(memory, *origin, indexes);
        let table = code.table(memory.index());
        let gathered = std::array::from_fn(|lane| match table {
            Some(values) => values.get(addresses[lane]).copied().unwrap_or(0.0),
            None => self.state.read(origin.varies, addresses[lane], lane),
        });
        let to = self.state.address(to.slot);
        self.state.lanes[to] = Lanes(gathered);
    }

    fn scatter(&mut self, memory: MemoryId, adds: bool, arguments: &[Argument], chains: LaneSet) {
        let [values, origin, indexes @ ..] = arguments else { return };
        let (addresses, values) = (self.addresses(memory, *origin, indexes), self.row(*values));
        for lane in lanes_in(chains) {
            if let Some(row) = self.state.lanes.get_mut(addresses[lane]) {
                row.0[lane] = if adds { row.0[lane] + values.0[lane] } else { values.0[lane] };
            }
        }
    }
}

/// One draw, or nothing if the parameters are bad.
fn sample(distribution: Random, parameters: &[f64], generator: &mut impl Rng) -> Option<f64> {
    const EXACT_INTS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    Some(match (distribution, parameters) {
        (Random::Uniform, _) => generator.sample(Open01),
        (Random::Normal, _) => generator.sample(StandardNormal),
        (Random::Gamma, &[shape]) if shape.is_finite() => Gamma::new(shape, 1.0).ok()?.sample(generator),
        (Random::Poisson, [0.0]) => 0.0,
        (Random::Poisson, &[rate]) => Poisson::new(rate).ok()?.sample(generator),
        (Random::Binomial, &[trials, chance]) if (0.0..=EXACT_INTS).contains(&trials) => {
            Binomial::new(trials as u64, chance).ok()?.sample(generator) as f64
        }
        _ => return None,
    })
}
