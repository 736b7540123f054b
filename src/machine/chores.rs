//! What the inner loop leaves aside: failing, printing, drawing, making memories, and indexing lane by lane.

use std::borrow::Cow;
use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Gamma, Open01, Poisson, StandardNormal};
use smallvec::SmallVec;

use super::code::{ALIVE, Argument, Chore, Code, Task};
use super::lanes::{LANES, LaneSet, Lanes, lanes_in, vectorized};
use super::{MEMORY_LIMIT, Machine, PRINT_LIMIT};
use crate::error::Span;
use crate::ir::{Binary, Failure, MemoryId, Random, Site};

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
        vectorized(
            #[inline(always)]
            || self.perform_inline(code, chore),
        )
    }

    /// Whatever is inlined here is compiled for the processor's widest instructions.
    #[inline(always)]
    fn perform_inline(&mut self, code: &Code, chore: &Chore) -> Option<usize> {
        let active = self.alive & self.truths(chore.mask);
        let arguments = &chore.arguments[..];
        match &chore.task {
            Task::Check(site) => self.fail(active & !self.truths(arguments[0]), site, &arguments[1..]),
            Task::Stop(site) => self.fail(active, site, &[]),
            Task::Print(site) => lanes_in(active).for_each(|lane| self.print(lane, site, arguments)),
            Task::Draw(distribution) => self.draw(*distribution, arguments, active),
            Task::Declare(memory) => {
                let sizes = arguments.iter().map(|&size| self.largest(size, active)).collect();
                self.resize(*memory, sizes, false, active);
            }
            Task::Grow(memory) => {
                let (rows, sizes) = (self.largest(arguments[0], active), &self.state.extents[memory.index()].sizes);
                if let [known, others @ ..] = &sizes[..]
                    && rows > *known
                {
                    self.resize(*memory, [rows].into_iter().chain(others.iter().copied()).collect(), true, active);
                }
            }
            Task::Gather(memory) => self.gather(code, *memory, arguments, active),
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

    #[inline(always)]
    fn row(&self, argument: Argument) -> Cow<'_, Lanes> {
        if argument.varies {
            Cow::Borrowed(self.state.lanes.get(self.state.address(argument.slot)).unwrap_or(&Lanes::ZERO))
        } else {
            Cow::Owned(Lanes([self.value(argument, 0); LANES]))
        }
    }

    #[inline(always)]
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

    #[inline(always)]
    fn draw(&mut self, distribution: Random, arguments: &[Argument], chains: LaneSet) {
        let [to, parameters @ ..] = arguments else { return };
        let address = self.state.address(to.slot);
        for lane in lanes_in(chains) {
            let drawn = match distribution {
                Random::Uniform => self.generators[lane].sample(Open01),
                Random::Normal => self.generators[lane].sample(StandardNormal),
                _ => {
                    let parameters = self.values(parameters, lane);
                    sample(distribution, &parameters, &mut self.generators[lane]).unwrap_or(f64::NAN)
                }
            };
            self.state.write(to.varies, address, lane, drawn);
        }
    }

    /// The largest size that any of the chains asks for. A negative one counts as zero.
    fn largest(&self, size: Argument, chains: LaneSet) -> usize {
        if !size.varies {
            return self.value(size, 0) as usize;
        }
        let sizes = self.row(size);
        lanes_in(chains).fold(0.0, |largest, lane| Binary::Max.compute::<false>(sizes.0[lane], largest)) as usize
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
        (extent.sizes, extent.length, extent.start, extent.capacity) = (sizes, length, start, capacity);
        extent.publish(&mut self.state.offsets);
    }

    /// Each lane's address for a memory's origin and some indexes, or one that is nowhere if an index is out of range.
    #[inline(always)]
    fn addresses(&self, memory: MemoryId, origin: Argument, indexes: &[Argument]) -> [u64; LANES] {
        /// A whole number plus this has the number as its low bits, which vectorises where a cast does not.
        const SHIFT: f64 = (1_u64 << 52) as f64;
        let extent = &self.state.extents[memory.index()];
        let mut elements = [0.0; LANES];
        for (&index, &size) in indexes.iter().zip(&extent.sizes) {
            let size = size as f64;
            let nest = |element: f64, index: f64| {
                if (index >= 0.0) & (index < size) { element * size + index } else { f64::NAN }
            };
            for (element, &index) in elements.iter_mut().zip(&self.row(index).0) {
                *element = nest(*element, index);
            }
        }
        let (start, length) = ((self.state.address(origin.slot) + extent.start) as f64, extent.length as f64);
        let mut addresses = [0; LANES];
        for (address, &element) in addresses.iter_mut().zip(&elements) {
            let in_range = element <= length - 1.0;
            *address = if in_range { (element + start + SHIFT).to_bits() ^ SHIFT.to_bits() } else { u64::MAX };
        }
        addresses
    }

    #[inline(always)]
    fn gather(&mut self, code: &Code, memory: MemoryId, arguments: &[Argument], chains: LaneSet) {
        let [to, origin, indexes @ ..] = arguments else { return };
        let (addresses, to) = (self.addresses(memory, *origin, indexes), self.state.address(to.slot));
        let (rows, shared) = (&mut self.state.lanes[..], code.table(memory.index()).unwrap_or(&self.state.scalars));
        if let Some(row) = common(&addresses, chains).filter(|_| origin.varies).and_then(|address| rows.get(address)) {
            rows[to] = *row;
            return;
        }
        for (lane, &address) in addresses.iter().enumerate() {
            let address = address as usize;
            let found = if origin.varies { rows.get(address).map(|row| &row.0[lane]) } else { shared.get(address) };
            rows[to].0[lane] = found.copied().unwrap_or(0.0);
        }
    }

    #[inline(always)]
    fn scatter(&mut self, memory: MemoryId, adds: bool, arguments: &[Argument], chains: LaneSet) {
        let [values, origin, indexes @ ..] = arguments else { return };
        let (addresses, values) = (self.addresses(memory, *origin, indexes), *self.row(*values));
        let rows = &mut self.state.lanes[..];
        if let Some(row) = common(&addresses, chains).and_then(|address| rows.get_mut(address)) {
            for (lane, (element, &value)) in row.0.iter_mut().zip(&values.0).enumerate() {
                let written = if adds { *element + value } else { value };
                *element = if u64::from(chains) & 1 << lane != 0 { written } else { *element };
            }
            return;
        }
        for lane in lanes_in(chains) {
            if let Some(row) = rows.get_mut(addresses[lane] as usize) {
                row.0[lane] = if adds { row.0[lane] + values.0[lane] } else { values.0[lane] };
            }
        }
    }
}

/// The address that all the chains have, if they have one: an index often varies only in that some chains have left.
#[inline(always)]
fn common(addresses: &[u64; LANES], chains: LaneSet) -> Option<usize> {
    let first = *addresses.get(chains.trailing_zeros() as usize)?;
    let mut differing = 0_u64;
    for (lane, &address) in addresses.iter().enumerate() {
        differing |= if address != first { 1 << lane } else { 0 };
    }
    (differing & u64::from(chains) == 0).then_some(first as usize)
}

/// One draw from a distribution that has parameters, or nothing if they are bad.
fn sample(distribution: Random, parameters: &[f64], generator: &mut impl Rng) -> Option<f64> {
    const EXACT_INTS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    Some(match (distribution, parameters) {
        (Random::Gamma, &[shape]) if shape.is_finite() => Gamma::new(shape, 1.0).ok()?.sample(generator),
        (Random::Poisson, [0.0]) => 0.0,
        (Random::Poisson, &[rate]) => Poisson::new(rate).ok()?.sample(generator),
        (Random::Binomial, &[trials, chance]) if (0.0..=EXACT_INTS).contains(&trials) => {
            Binomial::new(trials as u64, chance).ok()?.sample(generator) as f64
        }
        _ => return None,
    })
}
