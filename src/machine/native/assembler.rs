//! Encodes the few x86-64 instructions that the translation uses, after volume 2 of Intel's manual.

/// A general register or a vector register, by its number.
pub(super) type Register = u8;

pub(super) const RAX: Register = 0;
pub(super) const RCX: Register = 1;
pub(super) const RDX: Register = 2;
pub(super) const RBX: Register = 3;
pub(super) const RBP: Register = 5;
pub(super) const RSI: Register = 6;
pub(super) const RDI: Register = 7;

/// What an instruction's last operand can be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Register(Register),
    /// `base + (index << shift) + displacement`.
    Memory {
        base: Register,
        index: Option<(Register, u8)>,
        displacement: i32,
    },
}

pub(super) fn at(base: Register, displacement: usize) -> Location {
    Location::Memory { base, index: None, displacement: displacement as i32 }
}

/// An instruction on general registers: its opcode, and whether it is of 64 bits and not 32.
#[derive(Clone, Copy)]
pub(super) struct General(&'static [u8], bool);

impl General {
    pub const LOAD: Self = Self(&[0x8b], false);
    pub const STORE: Self = Self(&[0x89], false);
    pub const ADD: Self = Self(&[0x03], false);
    pub const COMPARE: Self = Self(&[0x3b], false);
    pub const MULTIPLY: Self = Self(&[0x0f, 0xaf], false);
    pub const LOAD_IF_NOT_BELOW: Self = Self(&[0x0f, 0x43], false);
    pub const LOAD_ADDRESS: Self = Self(&[0x8d], true);

    pub const fn wide(self) -> Self {
        Self(self.0, true)
    }
}

/// A vector instruction: its opcode's map, prefix and byte, and its W bit.
#[derive(Clone, Copy)]
pub(super) struct Vector(u8, u8, u8, bool);

impl Vector {
    pub const LOAD: Self = Self::packed(0x10);
    pub const STORE: Self = Self::packed(0x11);
    pub const SQRT: Self = Self::packed(0x51);
    pub const AND: Self = Self::packed(0x54);
    pub const OR: Self = Self::packed(0x56);
    pub const XOR: Self = Self::packed(0x57);
    pub const ADD: Self = Self::packed(0x58);
    pub const MULTIPLY: Self = Self::packed(0x59);
    pub const SUBTRACT: Self = Self::packed(0x5c);
    pub const MIN: Self = Self::packed(0x5d);
    pub const DIVIDE: Self = Self::packed(0x5e);
    pub const MAX: Self = Self::packed(0x5f);
    pub const COMPARE: Self = Self::packed(0xc2);
    pub const LOAD_ONE: Self = Self(1, 3, 0x10, false);
    pub const STORE_ONE: Self = Self(1, 3, 0x11, false);
    pub const FROM_INT: Self = Self(1, 3, 0x2a, false);
    pub const TO_INT: Self = Self(1, 3, 0x2c, false);
    pub const TEST: Self = Self(2, 1, 0x17, false);
    pub const BROADCAST: Self = Self(2, 1, 0x19, false);
    // The result is also the addend.
    pub const MULTIPLY_ADD: Self = Self(2, 1, 0xb8, true);
    pub const MULTIPLY_SUBTRACT: Self = Self(2, 1, 0xba, true);
    pub const SUBTRACT_PRODUCT: Self = Self(2, 1, 0xbc, true);
    pub const ROUND: Self = Self(3, 1, 0x09, false);
    pub const BLEND: Self = Self(3, 1, 0x4b, false);

    const fn packed(opcode: u8) -> Self {
        Self(1, 1, opcode, false)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Equal = 0x4,
    NotEqual = 0x5,
    NotLess = 0xd,
    Greater = 0xf,
}

pub(super) type Label = usize;

#[derive(Default)]
pub(super) struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<usize>,
    /// Where each jump ends, and its target.
    jumps: Vec<(usize, Label)>,
}

impl Assembler {
    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        self.labels.len() - 1
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label] = self.bytes.len();
    }

    /// Gives the code and each label's place, unless the code is too long for its jumps.
    pub fn finish(mut self) -> Option<(Vec<u8>, Vec<usize>)> {
        i32::try_from(self.bytes.len()).ok()?;
        for (end, label) in self.jumps {
            self.bytes[end - 4..end].copy_from_slice(&(self.labels[label] as i32 - end as i32).to_le_bytes());
        }
        Some((self.bytes, self.labels))
    }

    /// Ends an instruction with the byte that it takes as an operand.
    pub fn immediate(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    pub fn general(&mut self, General(opcode, wide): General, register: Register, location: Location) {
        self.bytes.push(0x40 | u8::from(wide) << 3 | high_bits(register, location));
        self.bytes.extend(opcode);
        self.operands(register, location);
    }

    /// It is on four numbers if `wide`, and otherwise on two. The `source` is zero where the instruction has none.
    pub fn vector(&mut self, vector: Vector, wide: bool, register: Register, source: Register, location: Location) {
        let Vector(map, prefix, opcode, w) = vector;
        let third = u8::from(w) << 7 | (!source & 15) << 3 | u8::from(wide) << 2 | prefix;
        self.bytes.extend([0xc4, !high_bits(register, location) << 5 | map, third, opcode]);
        self.operands(register, location);
    }

    fn operands(&mut self, register: Register, location: Location) {
        const NO_INDEX: (Register, u8) = (4, 0);
        match location {
            Location::Register(other) => self.bytes.push(0xc0 | (register & 7) << 3 | other & 7),
            Location::Memory { base, index, displacement } => {
                let (mode, length) = if i8::try_from(displacement).is_ok() { (0x44, 1) } else { (0x84, 4) };
                let (index, shift) = index.unwrap_or(NO_INDEX);
                self.bytes.extend([mode | (register & 7) << 3, shift << 6 | (index & 7) << 3 | base & 7]);
                self.bytes.extend(&displacement.to_le_bytes()[..length]);
            }
        }
    }

    /// An instruction whose `extension` takes the place of a register.
    fn with_constant(&mut self, opcode: &'static [u8], extension: u8, register: Register, constant: i32) {
        self.general(General(opcode, false), extension, Location::Register(register));
        self.bytes.extend(constant.to_le_bytes());
    }

    pub fn set(&mut self, register: Register, constant: i32) {
        self.with_constant(&[0xc7], 0, register, constant);
    }

    pub fn set_wide(&mut self, register: Register, constant: usize) {
        self.bytes.extend([0x48 | register >> 3, 0xb8 | register & 7]);
        self.bytes.extend(constant.to_le_bytes());
    }

    pub fn add(&mut self, register: Register, constant: i32) {
        if constant != 0 {
            self.with_constant(&[0x81], 0, register, constant);
        }
    }

    pub fn compare(&mut self, register: Register, constant: i32) {
        self.with_constant(&[0x81], 7, register, constant);
    }

    pub fn shift_left_wide(&mut self, register: Register, bits: u8) {
        self.general(General(&[0xc1], true), 4, Location::Register(register));
        self.immediate(bits);
    }

    pub fn jump(&mut self, condition: Option<Condition>, label: Label) {
        match condition {
            Some(condition) => self.bytes.extend([0x0f, 0x80 | condition as u8]),
            None => self.bytes.push(0xe9),
        }
        self.bytes.extend([0; 4]);
        self.jumps.push((self.bytes.len(), label));
    }

    pub fn jump_to(&mut self, register: Register) {
        self.general(General(&[0xff], false), 4, Location::Register(register));
    }

    pub fn call(&mut self, function: usize) {
        self.clear_upper_halves();
        self.set_wide(RAX, function);
        self.general(General(&[0xff], false), 2, Location::Register(RAX));
    }

    pub fn push(&mut self, register: Register) {
        self.bytes.extend([0x40 | register >> 3, 0x50 | register & 7]);
    }

    pub fn pop(&mut self, register: Register) {
        self.bytes.extend([0x40 | register >> 3, 0x58 | register & 7]);
    }

    pub fn leave(&mut self) {
        self.clear_upper_halves();
        self.bytes.push(0xc3);
    }

    /// Code without AVX is slow until this is done.
    fn clear_upper_halves(&mut self) {
        self.bytes.extend([0xc5, 0xf8, 0x77]);
    }
}

/// The R, X and B bits: the fourth bit of each register's number.
fn high_bits(register: Register, location: Location) -> u8 {
    let (index, base) = match location {
        Location::Register(other) => (0, other),
        Location::Memory { base, index, .. } => (index.map_or(0, |(index, _)| index), base),
    };
    (register >> 3) << 2 | (index >> 3) << 1 | base >> 3
}
