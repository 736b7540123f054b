//! Translates instructions one by one, gathering those on lanes into runs.
//!
//! Nothing that is shared depends on lanes, so a shared instruction is written at once, ahead of the run that waits.
//! A waiting instruction has therefore already taken its addresses and its scalars into registers.

use super::assembler::{
    Assembler, Condition, General, Label, Location, RAX, RBP, RBX, RCX, RDI, RDX, RSI, Register, Vector, at,
};
use super::field;
use super::formula::{self, EQUAL, Formula, RESULT, SPARE, Writer};
use super::run::{self, Step, Value};
use crate::machine::Lanes;
use crate::machine::code::{ALIVE, Code, Instruction, Offset, Operation, Slot};

pub(super) const ROW_BYTES: usize = size_of::<Lanes>();
pub(super) const VECTOR_BYTES: usize = 32;

// What the general registers hold. RAX, RCX and RDX hold nothing for long.
const OFFSETS: Register = RBX;
const SCALARS: Register = RBP;
const ROWS: Register = 12;
pub(super) const CONTEXT: Register = 13;
const POINTERS: [Register; 8] = [RSI, RDI, 8, 9, 10, 11, 14, 15];
/// Those that a function must keep, and one more to align the stack.
const SAVED: [Register; 7] = [RBX, RBP, 12, 13, 14, 15, RCX];

/// The vector registers that a run may fill with scalars.
const MOST_SPLATS: usize = 8;
/// A longer run would leave the processor too little of the next vector to overlap with.
const LONGEST_RUN: usize = 32;

/// Gives the text, and where each instruction starts in it.
pub(super) fn translate(code: &Code) -> Option<(Vec<u8>, Vec<usize>)> {
    i32::try_from(code.offsets.checked_mul(size_of::<i32>())?).ok()?;
    let mut translator =
        Translator { code, assembler: Assembler::default(), waiting: Waiting::default(), exits: Vec::new() };
    // The first labels are the instructions' own, and the program's end.
    let labels: Vec<Label> = (0..=code.instructions.len()).map(|_| translator.assembler.label()).collect();
    let mut is_target = vec![false; labels.len()];
    let jumps = code.instructions.iter().filter_map(|instruction| target(instruction.operation));
    jumps.chain(code.chores.iter().map(|chore| chore.escape)).for_each(|target| is_target[target] = true);

    translator.enter();
    for (position, instruction) in code.instructions.iter().enumerate() {
        if is_target[position] {
            translator.flush();
        }
        translator.assembler.bind(position);
        translator.instruction(position, instruction);
    }
    translator.leave();
    let (text, mut entries) = translator.assembler.finish()?;
    entries.truncate(labels.len());
    Some((text, entries))
}

fn target(mut operation: Operation) -> Option<Label> {
    operation.target().map(|target| *target as Label)
}

struct Translator<'a> {
    code: &'a Code,
    assembler: Assembler,
    waiting: Waiting,
    /// The labels that leave for a chore, and what each returns.
    exits: Vec<(Label, usize)>,
}

#[derive(Default)]
struct Waiting {
    steps: Vec<Step>,
    /// What each of the [`POINTERS`] points at, while the slot is sure to mean the same.
    pointers: Vec<Option<Slot>>,
    /// Likewise the scalar in each vector register.
    splats: Vec<Option<Slot>>,
}

impl Translator<'_> {
    fn enter(&mut self) {
        SAVED.into_iter().for_each(|register| self.assembler.push(register));
        self.assembler.general(General::LOAD.wide(), CONTEXT, Location::Register(RDI));
        for (register, field) in [(OFFSETS, field::OFFSETS), (SCALARS, field::SCALARS), (ROWS, field::LANES)] {
            self.assembler.general(General::LOAD.wide(), register, at(CONTEXT, field));
        }
        self.assembler.jump_to(RSI);
    }

    fn leave(&mut self) {
        self.flush();
        let (assembler, end) = (&mut self.assembler, self.code.instructions.len());
        let done = assembler.label();
        for &(label, returned) in self.exits.iter().chain(&[(end, 0)]).rev() {
            assembler.bind(label);
            assembler.set_wide(RAX, returned);
            assembler.jump(None, done);
        }
        assembler.bind(done);
        SAVED.into_iter().rev().for_each(|register| assembler.pop(register));
        assembler.leave();
    }

    fn flush(&mut self) {
        let Waiting { steps, splats, .. } = std::mem::take(&mut self.waiting);
        run::write(&mut self.assembler, &steps, splats.len() as Register);
    }

    fn instruction(&mut self, position: usize, instruction: &Instruction) {
        let Instruction { operation, slots, .. } = *instruction;
        match formula::decode(operation) {
            Some((formula, shared)) => match formula.function(!shared[0]) {
                Some(function) => self.call(function, shared[0], [slots[0], slots[1], slots[formula.operands()]]),
                None if shared[0] => self.scalar_formula(formula, slots),
                None => self.wait(position, instruction, formula, shared),
            },
            None if self.shared(operation, slots).is_some() => {}
            None => {
                self.flush();
                self.control(position, operation, slots);
            }
        }
    }

    fn wait(&mut self, position: usize, instruction: &Instruction, formula: Formula, shared: [bool; 4]) {
        let slots = || instruction.slots.into_iter().zip(shared).take(1 + formula.operands());
        let Waiting { steps, pointers, splats } = &self.waiting;
        let new_splats = slots().filter(|&(slot, shared)| shared && !splats.contains(&Some(slot))).count();
        let is_new_pointer = |slot| self.fixed(slot, false).is_none() && !pointers.contains(&Some(slot));
        let new_pointers = slots().filter(|&(slot, shared)| !shared && is_new_pointer(slot)).count();
        if steps.len() == LONGEST_RUN
            || splats.len() + new_splats > MOST_SPLATS
            || pointers.len() + new_pointers > POINTERS.len()
        {
            self.flush();
        }
        let values: Vec<Value> =
            slots().map(|(slot, shared)| if shared { self.splat(slot) } else { self.row(slot) }).collect();
        let operands = std::array::from_fn(|operand| values[formula.operands().min(operand + 1)]);
        let (position, last_use) = (position as u32, instruction.last_use);
        self.waiting.steps.push(Step { position, last_use, formula, to: values[0], operands });
    }

    fn splat(&mut self, slot: Slot) -> Value {
        let known = self.waiting.splats.iter().position(|&splat| splat == Some(slot));
        let register = known.unwrap_or(self.waiting.splats.len()) as Register;
        if known.is_none() {
            let scalar = self.scalar(slot);
            self.assembler.vector(Vector::BROADCAST, true, register, 0, scalar);
            self.waiting.splats.push(Some(slot));
        }
        Value::Register(register)
    }

    fn row(&mut self, slot: Slot) -> Value {
        if let Some(displacement) = self.fixed(slot, false) {
            return Value::Row { base: ROWS, displacement };
        }
        let known = self.waiting.pointers.iter().position(|&pointer| pointer == Some(slot));
        let base = POINTERS[known.unwrap_or(self.waiting.pointers.len())];
        if known.is_none() {
            self.pointer(base, slot, false);
            self.waiting.pointers.push(Some(slot));
        }
        Value::Row { base, displacement: 0 }
    }

    /// How many bytes into its storage a slot is, if that is constant, in range, and fits in an instruction.
    fn fixed(&self, slot: Slot, shared: bool) -> Option<usize> {
        let (count, bytes) = if shared { (self.code.scalars, size_of::<f64>()) } else { (self.code.rows, ROW_BYTES) };
        let address = usize::try_from(slot.base).ok().filter(|&address| slot.offset == 0 && address < count)?;
        i32::try_from((address + 1) * bytes).is_ok().then_some(address * bytes)
    }

    fn offset(&self, offset: Offset) -> Location {
        assert!((offset as usize) < self.code.offsets);
        at(OFFSETS, offset as usize * size_of::<i32>())
    }

    fn int(&mut self, to: Register, slot: Slot) {
        if slot.offset == 0 {
            return self.assembler.set(to, slot.base);
        }
        self.assembler.general(General::LOAD, to, self.offset(slot.offset));
        self.assembler.add(to, slot.base);
    }

    /// Zeroes a register if the last comparison found it not below its limit.
    fn clamp(&mut self, register: Register) {
        self.assembler.general(General::LOAD_IF_NOT_BELOW, register, at(CONTEXT, field::ZEROS));
    }

    fn address(&mut self, to: Register, slot: Slot, shared: bool) {
        self.int(to, slot);
        let count = if shared { field::SCALAR_COUNT } else { field::ROW_COUNT };
        self.assembler.general(General::COMPARE, to, at(CONTEXT, count));
        self.clamp(to);
    }

    fn pointer(&mut self, to: Register, slot: Slot, shared: bool) {
        let (storage, bytes) = if shared { (SCALARS, size_of::<f64>()) } else { (ROWS, ROW_BYTES) };
        if let Some(displacement) = self.fixed(slot, shared) {
            return self.assembler.general(General::LOAD_ADDRESS, to, at(storage, displacement));
        }
        self.address(to, slot, shared);
        self.assembler.shift_left_wide(to, bytes.ilog2() as u8);
        self.assembler.general(General::ADD.wide(), to, Location::Register(storage));
    }

    /// It holds until RAX changes.
    fn scalar(&mut self, slot: Slot) -> Location {
        self.fixed(slot, true).map(|displacement| at(SCALARS, displacement)).unwrap_or_else(|| {
            self.address(RAX, slot, true);
            Location::Memory { base: SCALARS, index: Some((RAX, 3)), displacement: 0 }
        })
    }

    /// It holds until RAX or RDX changes.
    fn element(&mut self, table: u32, index: Slot) -> Location {
        let values = self.code.table(table as usize).unwrap_or_default();
        if values.is_empty() {
            return at(CONTEXT, field::ZEROS);
        }
        self.int(RAX, index);
        self.assembler.compare(RAX, u32::try_from(values.len()).unwrap_or(u32::MAX) as i32);
        self.clamp(RAX);
        self.assembler.set_wide(RDX, values.as_ptr().expose_provenance());
        Location::Memory { base: RDX, index: Some((RAX, 3)), displacement: 0 }
    }

    fn set_offset(&mut self, slot: Slot, from: Register) {
        self.assembler.general(General::STORE, from, self.offset(slot.offset));
        for known in self.waiting.pointers.iter_mut().chain(&mut self.waiting.splats) {
            *known = known.filter(|known| known.offset != slot.offset);
        }
    }

    fn set_scalar(&mut self, slot: Slot) {
        let location = self.scalar(slot);
        self.assembler.vector(Vector::STORE_ONE, false, RESULT, 0, location);
        for known in &mut self.waiting.splats {
            *known = known.filter(|known| known.offset == 0 && slot.offset == 0 && known.base != slot.base);
        }
    }

    fn scalar_formula(&mut self, formula: Formula, slots: [Slot; 4]) {
        for (register, &slot) in SPARE.into_iter().zip(&slots[1..=formula.operands()]) {
            let scalar = self.scalar(slot);
            self.assembler.vector(Vector::LOAD_ONE, false, register, 0, scalar);
        }
        self.writer(false).formula(formula, SPARE.map(Location::Register));
        self.set_scalar(slots[0]);
    }

    fn writer(&mut self, wide: bool) -> Writer<'_> {
        Writer { assembler: &mut self.assembler, wide, to: RESULT }
    }

    fn call(&mut self, function: usize, shared: bool, slots: [Slot; 3]) {
        self.flush();
        for (register, slot) in [RDI, RSI, RDX].into_iter().zip(slots) {
            self.pointer(register, slot, shared);
        }
        self.assembler.call(function);
    }

    /// Writes an instruction if it gives an offset, or a scalar by no formula.
    fn shared(&mut self, operation: Operation, [to, x, y, z]: [Slot; 4]) -> Option<()> {
        match operation {
            Operation::Offset => {
                self.int(RAX, x);
                for (general, slot) in [(General::MULTIPLY, y), (General::ADD, z)] {
                    self.int(RDX, slot);
                    self.assembler.general(general, RAX, Location::Register(RDX));
                }
            }
            Operation::ScalarToOffset => {
                let scalar = self.scalar(x);
                self.assembler.vector(Vector::TO_INT, false, RAX, 0, scalar);
            }
            Operation::TableToOffset(table) => {
                let element = self.element(table, x);
                self.assembler.vector(Vector::TO_INT, false, RAX, 0, element);
            }
            Operation::Locate(dimension) => self.locate(dimension, x, y, -z.base),
            Operation::OffsetToScalar => {
                self.int(RAX, x);
                // The conversion merges with a register, and must not wait for what was there.
                self.assembler.vector(Vector::XOR, false, RESULT, RESULT, Location::Register(RESULT));
                self.assembler.vector(Vector::FROM_INT, false, RESULT, RESULT, Location::Register(RAX));
            }
            Operation::Table(table) => {
                let element = self.element(table, x);
                self.assembler.vector(Vector::LOAD_ONE, false, RESULT, 0, element);
            }
            _ => return None,
        }
        if operation.gives_offset() {
            self.set_offset(to, RAX)
        } else {
            self.set_scalar(to)
        }
        Some(())
    }

    fn locate(&mut self, dimension: Offset, row: Slot, column: Slot, miss: i32) {
        let [size, length, start] = [0, 1, 2].map(|field| self.offset(dimension + field));
        self.int(RAX, row);
        self.int(RDX, column);
        let (assembler, rcx) = (&mut self.assembler, Location::Register(RCX));
        assembler.general(General::LOAD, RCX, size);
        assembler.general(General::MULTIPLY.wide(), RAX, rcx);
        assembler.general(General::ADD.wide(), RAX, Location::Register(RDX));
        // A column that is out of range makes the place the length, which is too.
        assembler.general(General::COMPARE, RDX, rcx);
        assembler.general(General::LOAD, RCX, length);
        assembler.general(General::LOAD_IF_NOT_BELOW.wide(), RAX, rcx);
        assembler.general(General::LOAD, RDX, Location::Register(RAX));
        assembler.general(General::ADD, RDX, start);
        assembler.general(General::COMPARE.wide(), RAX, rcx);
        assembler.set(RCX, miss);
        assembler.general(General::LOAD_IF_NOT_BELOW, RDX, rcx);
        assembler.general(General::LOAD, RAX, Location::Register(RDX));
    }

    fn control(&mut self, position: usize, operation: Operation, [to, x, y, z]: [Slot; 4]) {
        let condition = match operation {
            Operation::Jump(_) | Operation::Chore(_) => None,
            Operation::JumpUnless(_) | Operation::ScalarCheck(_) => Some(self.is_false(x)),
            Operation::JumpIfNone(_) => Some(self.test_alive(x, None, Condition::Equal)),
            Operation::Check(_) => Some(self.test_alive(y, Some(x), Condition::NotEqual)),
            Operation::Enter(_) => {
                self.int(RAX, x);
                self.set_offset(to, RAX);
                self.int(RAX, y);
                Some(self.compare(z, Condition::NotLess))
            }
            Operation::Next(_) => {
                self.count(to, x.base);
                Some(self.compare(y, Condition::NotEqual))
            }
            Operation::Turn(_) => {
                self.count(to, 1);
                Some(self.compare(x, Condition::Greater))
            }
            Operation::Kernel(..) => {
                self.assembler.general(General::LOAD.wide(), RDI, Location::Register(CONTEXT));
                self.assembler.set_wide(RSI, position);
                return self.assembler.call(super::kernel as *const () as usize);
            }
            _ => unreachable!("{operation:?} is arithmetic"),
        };
        let label = target(operation).unwrap_or_else(|| self.assembler.label());
        self.exits.extend(operation.chore().map(|chore| (label, chore << 32 | (position + 1))));
        self.assembler.jump(condition, label);
    }

    /// Adds to an offset, and leaves it in RAX.
    fn count(&mut self, slot: Slot, step: i32) {
        self.int(RAX, Slot { base: step, ..slot });
        self.set_offset(slot, RAX);
    }

    fn compare(&mut self, with: Slot, condition: Condition) -> Condition {
        self.int(RDX, with);
        self.assembler.general(General::COMPARE, RAX, Location::Register(RDX));
        condition
    }

    fn is_false(&mut self, slot: Slot) -> Condition {
        // Doubling the bits drops the sign, and so leaves zero for both zeros alone.
        let scalar = self.scalar(slot);
        self.assembler.general(General::LOAD.wide(), RAX, scalar);
        self.assembler.general(General::ADD.wide(), RAX, Location::Register(RAX));
        Condition::Equal
    }

    /// Compares with zero the living chains in a mask, leaving out those for which `unless` is true.
    fn test_alive(&mut self, mask: Slot, unless: Option<Slot>, condition: Condition) -> Condition {
        self.pointer(RSI, mask, false);
        if let Some(unless) = unless {
            self.pointer(RDI, unless, false);
        }
        let (any, [_, found, failing]) = (Location::Register(RESULT), SPARE);
        let mut writer = self.writer(true);
        writer.combine(Vector::XOR, RESULT, any, any);
        for bytes in (0..ROW_BYTES).step_by(VECTOR_BYTES) {
            writer.combine(Vector::AND, found, at(RSI, bytes), at(ROWS, ALIVE * ROW_BYTES + bytes));
            if unless.is_some() {
                writer.compare(EQUAL, failing, at(RDI, bytes), at(CONTEXT, field::ZEROS));
                writer.combine(Vector::AND, found, Location::Register(found), Location::Register(failing));
            }
            writer.combine(Vector::OR, RESULT, any, Location::Register(found));
        }
        self.assembler.vector(Vector::TEST, true, RESULT, 0, any);
        condition
    }
}
