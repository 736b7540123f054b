//! The interpreter's inner loop, which is compiled once for each instruction set.

use pulp::{Arch, Simd, WithSimd};

use super::MEMORY_LIMIT;
use super::batch::Batch;
use super::code::{ALIVE, Code, Extent, Instruction, Offset, Operation, SINK, Shared, SharedTerms, Slot};
use super::kernels;
use super::lanes::{LANES, Lanes};
use super::primitives;

/// The numbers that a program works on.
pub(super) struct State {
    pub offsets: Vec<i32>,
    pub scalars: Vec<f64>,
    pub lanes: Vec<Lanes>,
    pub extents: Vec<Extent>,
    /// One for each kernel.
    pub batches: Vec<Batch>,
}

impl State {
    pub fn new(code: &Code) -> Option<Self> {
        let (offsets, extents) = (vec![0; code.offsets], code.extents.clone());
        let batches = vec![Batch::default(); code.kernels.len()];
        let mut state = Self { offsets, scalars: Vec::new(), lanes: Vec::new(), extents, batches };
        state.allocate(false, code.scalars)?;
        state.allocate(true, code.rows)?;
        for (address, values) in &code.constants {
            state.scalars[*address..][..values.len()].copy_from_slice(values);
        }
        code.extents.iter().for_each(|extent| extent.publish(&mut state.offsets));
        Some(state)
    }

    /// Adds room at the end of the lanes or of the scalars, and gives its address.
    pub fn allocate(&mut self, varies: bool, count: usize) -> Option<usize> {
        fn extend<T: Copy>(storage: &mut Vec<T>, count: usize, zero: T) -> Option<usize> {
            let start = storage.len();
            let end = start.checked_add(count).filter(|&end| end as u64 <= MEMORY_LIMIT / size_of::<T>() as u64)?;
            storage.try_reserve(count).ok()?;
            storage.resize(end, zero);
            Some(start)
        }
        if varies { extend(&mut self.lanes, count, Lanes::ZERO) } else { extend(&mut self.scalars, count, 0.0) }
    }

    pub fn address(&self, slot: Slot) -> usize {
        int(&self.offsets, slot) as u32 as usize
    }

    pub fn read(&self, varies: bool, address: usize, lane: usize) -> f64 {
        let value = if varies { self.lanes.get(address).map(|row| &row.0[lane]) } else { self.scalars.get(address) };
        value.copied().unwrap_or(0.0)
    }

    pub fn write(&mut self, varies: bool, address: usize, lane: usize, value: f64) {
        *(if varies { &mut self.lanes[address].0[lane] } else { &mut self.scalars[address] }) = value;
    }

    /// Runs from an instruction to the end, or to a chore. Gives the chore and the instruction after it.
    pub fn execute(&mut self, code: &Code, from: usize) -> Option<(usize, usize)> {
        match &code.native {
            Some(native) => native.execute(self, code, from),
            None => Arch::new().dispatch(Execution { state: self, code, from }),
        }
    }
}

#[inline(always)]
pub(super) fn int(offsets: &[i32], slot: Slot) -> i32 {
    slot.base.wrapping_add(offsets[slot.offset as usize])
}

/// The address if it is below the length, and otherwise the first. A branch that is never taken is the cheapest test.
#[inline(always)]
pub(super) fn within(address: i32, length: usize) -> usize {
    let address = address as u32 as usize;
    if address < length {
        address
    } else {
        std::hint::cold_path();
        SINK
    }
}

/// Always one of the table's elements, as the compiler counts on their range.
#[inline(always)]
fn element(code: &Code, table: u32, index: i32) -> f64 {
    let values = code.table(table as usize).unwrap_or_default();
    values.get(within(index, values.len())).copied().unwrap_or(0.0)
}

struct Execution<'a> {
    state: &'a mut State,
    code: &'a Code,
    from: usize,
}

impl WithSimd for Execution<'_> {
    type Output = Option<(usize, usize)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { state, code, from: mut next } = self;
        loop {
            let State { offsets, scalars, lanes, .. } = state;
            assert!(scalars.len() > SINK && lanes.len() > ALIVE);
            let mut processor = Processor { simd, code, offsets, scalars, lanes };
            let (instruction, pause) = loop {
                let instruction = code.instructions.get(next)?;
                next += 1;
                if let Some(pause) = processor.step(instruction, &mut next) {
                    break (instruction, pause);
                }
            };
            match pause {
                Pause::Chore(chore) => return Some((chore as usize, next)),
                Pause::Kernel => kernels::execute(simd, state, code, instruction),
            }
        }
    }
}

/// What an instruction needs the whole state for.
enum Pause {
    Chore(u32),
    Kernel,
}

/// A [`State`] as slices, which stay in registers while the loop runs.
struct Processor<'a, S> {
    simd: S,
    code: &'a Code,
    offsets: &'a mut [i32],
    scalars: &'a mut [f64],
    lanes: &'a mut [Lanes],
}

/// Sets a row from its operands, vector by vector. Each is read as a `row` or as a `splat` of a scalar.
macro_rules! compute {
    ($self:ident, $to:ident, $($kind:ident $operand:ident),+ => $formula:expr) => {{
        let to = $self.row($to);
        $(let $operand = $self.$kind($operand);)+
        for vector in 0..LANES / S::F64_LANES {
            $(let $operand = compute!(@read $self, $kind, $operand, vector);)+
            $self.lanes[to].vectors_mut::<S>()[vector] = $formula;
        }
    }};
    (@read $self:ident, row, $row:ident, $vector:ident) => { $self.lanes[$row].vectors::<S>()[$vector] };
    (@read $self:ident, splat, $splat:ident, $vector:ident) => { $splat };
}

/// One [`compute`] for each way that two operands can be shared.
macro_rules! compute_two {
    ($self:ident, $shared:ident, $to:ident, $x:ident, $y:ident => $formula:expr) => {
        match $shared {
            Shared::Neither => compute!($self, $to, row $x, row $y => $formula),
            Shared::First => compute!($self, $to, splat $x, row $y => $formula),
            Shared::Second => compute!($self, $to, row $x, splat $y => $formula),
        }
    };
}

macro_rules! compute_three {
    ($self:ident, $shared:ident, $to:ident, $x:ident, $y:ident, $z:ident => $formula:expr) => {
        match $shared {
            SharedTerms { y: false, z: false } => compute!($self, $to, row $x, row $y, row $z => $formula),
            SharedTerms { y: true, z: false } => compute!($self, $to, row $x, splat $y, row $z => $formula),
            SharedTerms { y: false, z: true } => compute!($self, $to, row $x, row $y, splat $z => $formula),
            SharedTerms { y: true, z: true } => compute!($self, $to, row $x, splat $y, splat $z => $formula),
        }
    };
}

impl<S: Simd> Processor<'_, S> {
    /// Runs one instruction, or tells what is left of it to do.
    #[inline(always)]
    fn step(&mut self, instruction: &Instruction, next: &mut usize) -> Option<Pause> {
        let simd = self.simd;
        let [to, x, y, z] = &instruction.slots;
        let mut jump_if = |taken: bool, target: u32| {
            if taken {
                *next = target as usize;
            }
        };
        match instruction.operation {
            Operation::Offset => self.set_offset(to, self.int(x).wrapping_mul(self.int(y)).wrapping_add(self.int(z))),
            Operation::ScalarToOffset => self.set_offset(to, self.scalar(x) as i32),
            Operation::TableToOffset(table) => self.set_offset(to, element(self.code, table, self.int(x)) as i32),
            Operation::Locate(dimension) => self.set_offset(to, self.locate(dimension, x, y).unwrap_or(-z.base)),

            Operation::OffsetToScalar => self.set_scalar(to, self.int(x).into()),
            Operation::Table(table) => self.set_scalar(to, element(self.code, table, self.int(x))),
            Operation::ScalarCopy => self.set_scalar(to, self.scalar(x)),
            Operation::ScalarAdd => self.set_scalar(to, self.scalar(x) + self.scalar(y)),
            Operation::ScalarSubtract => self.set_scalar(to, self.scalar(x) - self.scalar(y)),
            Operation::ScalarMultiply => self.set_scalar(to, self.scalar(x) * self.scalar(y)),
            Operation::ScalarDivide => self.set_scalar(to, self.scalar(x) / self.scalar(y)),
            Operation::ScalarMultiplyAdd => self.set_scalar(to, self.scalar(x) * self.scalar(y) + self.scalar(z)),
            Operation::ScalarSubtractProduct => self.set_scalar(to, self.scalar(z) - self.scalar(x) * self.scalar(y)),
            Operation::ScalarUnary(unary) => self.set_scalar(to, primitives::scalar_unary(simd, unary, self.scalar(x))),
            Operation::ScalarBinary(binary) => {
                self.set_scalar(to, primitives::scalar_binary(simd, binary, self.scalar(x), self.scalar(y)))
            }
            Operation::ScalarSelect => self.set_scalar(to, self.scalar(if self.scalar(x) != 0.0 { y } else { z })),

            Operation::Copy => compute!(self, to, row x => x),
            Operation::Broadcast => compute!(self, to, splat x => x),
            Operation::Add(shared) => compute_two!(self, shared, to, x, y => simd.add_f64s(x, y)),
            Operation::Subtract(shared) => compute_two!(self, shared, to, x, y => simd.sub_f64s(x, y)),
            Operation::Multiply(shared) => compute_two!(self, shared, to, x, y => simd.mul_f64s(x, y)),
            Operation::Divide(shared) => compute_two!(self, shared, to, x, y => simd.div_f64s(x, y)),
            Operation::MultiplyAdd(shared) => compute_three!(self, shared, to, x, y, z => simd.mul_add_e_f64s(x, y, z)),
            Operation::MultiplySubtract(shared) => {
                compute_three!(self, shared, to, x, y, z => simd.mul_add_e_f64s(x, y, simd.neg_f64s(z)));
            }
            Operation::SubtractProduct(shared) => {
                compute_three!(self, shared, to, x, y, z => simd.negate_mul_add_e_f64s(x, y, z));
            }
            Operation::Unary(unary) => {
                let (to, x) = (self.row(to), self.row(x));
                primitives::unary(simd, unary, self.lanes, to, x);
            }
            Operation::Binary(binary) => {
                let (to, x, y) = (self.row(to), self.row(x), self.row(y));
                primitives::binary(simd, binary, self.lanes, to, x, y);
            }
            Operation::Select => compute!(self, to, row x, row y, row z => self.select(x, y, z)),

            Operation::Kernel(..) => return Some(Pause::Kernel),

            Operation::Jump(target) => jump_if(true, target),
            Operation::JumpUnless(target) => jump_if(self.scalar(x) == 0.0, target),
            Operation::JumpIfNone(target) => jump_if(!self.any_alive(x, None), target),
            Operation::Enter(target) => {
                self.set_offset(to, self.int(x));
                jump_if(self.int(y) >= self.int(z), target);
            }
            Operation::Next(target) => {
                let index = self.int(to).wrapping_add(x.base);
                self.set_offset(to, index);
                jump_if(index != self.int(y), target);
            }
            Operation::Turn(chore) => {
                let turns = self.int(to) + 1;
                self.set_offset(to, turns);
                return (turns > x.base).then_some(Pause::Chore(chore));
            }
            Operation::ScalarCheck(chore) => return (self.scalar(x) == 0.0).then_some(Pause::Chore(chore)),
            Operation::Check(chore) => return self.any_alive(y, Some(x)).then_some(Pause::Chore(chore)),
            Operation::Chore(chore) => return Some(Pause::Chore(chore)),
        }
        None
    }

    #[inline(always)]
    fn int(&self, slot: &Slot) -> i32 {
        int(self.offsets, *slot)
    }

    #[inline(always)]
    fn set_offset(&mut self, slot: &Slot, value: i32) {
        self.offsets[slot.offset as usize] = value;
    }

    #[inline(always)]
    fn scalar(&self, slot: &Slot) -> f64 {
        self.scalars[within(self.int(slot), self.scalars.len())]
    }

    #[inline(always)]
    fn set_scalar(&mut self, slot: &Slot, value: f64) {
        self.scalars[self.int(slot) as u32 as usize] = value;
    }

    #[inline(always)]
    fn splat(&self, slot: &Slot) -> S::f64s {
        self.simd.splat_f64s(self.scalar(slot))
    }

    #[inline(always)]
    fn row(&self, slot: &Slot) -> usize {
        within(self.int(slot), self.lanes.len())
    }

    #[inline(always)]
    fn locate(&self, dimension: Offset, row: &Slot, column: &Slot) -> Option<i32> {
        let &[size, length, start] = self.offsets[dimension as usize..].first_chunk()?;
        let [row, column] = [row, column].map(|slot| i64::from(self.int(slot) as u32));
        let place = row * i64::from(size) + column;
        (column < size.into() && place < length.into()).then(|| start + place as i32)
    }

    #[inline(always)]
    fn select(&self, condition: S::f64s, then: S::f64s, otherwise: S::f64s) -> S::f64s {
        self.simd.select_f64s(self.simd.equal_f64s(condition, self.simd.splat_f64s(0.0)), otherwise, then)
    }

    /// Whether any living chain is in the mask, leaving out those for which `unless` is true.
    #[inline(always)]
    fn any_alive(&self, mask: &Slot, unless: Option<&Slot>) -> bool {
        let zero = self.simd.splat_f64s(0.0);
        let (mask, alive) = (self.lanes[self.row(mask)].vectors::<S>(), self.lanes[ALIVE].vectors::<S>());
        let unless = unless.map(|unless| self.lanes[self.row(unless)].vectors::<S>());
        let mut any = zero;
        for vector in 0..LANES / S::F64_LANES {
            let mut found = self.simd.mul_f64s(mask[vector], alive[vector]);
            if let Some(unless) = unless {
                found = self.select(unless[vector], zero, found);
            }
            any = self.simd.or_f64s(any, found);
        }
        self.simd.reduce_sum_f64s(any) != 0.0
    }
}
