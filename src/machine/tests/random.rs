//! Seeded random programs, with branches, loops, sizes and indexes that differ between chains.
//!
//! Their reals are whole and small, so that neither fusing nor the order of a sum can change a result.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::Writer;
use crate::ir::{Binary, MemoryId, Op, Program, Stmt, Type, Unary, Value};

pub const INPUTS: usize = 4;
/// A size whose loops are too long to be unrolled.
const LONG: usize = 13;
const OUTPUTS: usize = LONG;

pub fn program(seed: u64) -> Program {
    let mut writer = Writer::new(INPUTS, OUTPUTS);
    let mut generator = Generator { random: Xoshiro256PlusPlus::seed_from_u64(seed), visible: Visible::default() };
    for (ty, sizes) in [(Type::Int, vec![9]), (Type::Real, vec![4, LONG]), (Type::Real, vec![LONG, LONG])] {
        let values = (0..sizes.iter().product()).map(|_| f64::from(generator.random.random_range(0..4))).collect();
        let memory = writer.table(ty, &sizes, values);
        let sizes = sizes.iter().map(|&size| Value::Int(size as i32)).collect();
        generator.visible.arrays.push(Array { memory, sizes, writable: false });
    }
    generator.visible.arrays.push(Array {
        memory: writer.input,
        sizes: vec![Value::Int(INPUTS as i32)],
        writable: false,
    });
    generator.visible.reals.push(writer.read(0));
    (0..3).for_each(|_| generator.declare(&mut writer));
    generator.block(&mut writer, 3);
    writer.program
}

#[derive(Clone)]
struct Array {
    memory: MemoryId,
    /// Each is at least one.
    sizes: Vec<Value>,
    writable: bool,
}

#[derive(Clone, Default)]
struct Visible {
    reals: Vec<Value>,
    ints: Vec<Value>,
    /// Loop indexes, each with a size that it is below.
    indexes: Vec<(Value, Value)>,
    arrays: Vec<Array>,
}

struct Generator {
    random: Xoshiro256PlusPlus,
    visible: Visible,
}

impl Generator {
    fn chance(&mut self, chance: f64) -> bool {
        self.random.random_bool(chance)
    }

    fn small(&mut self, range: std::ops::Range<i32>) -> Value {
        Value::Int(self.random.random_range(range))
    }

    fn value(&mut self, ty: Type) -> Value {
        let constant = Value::of(ty, self.random.random_range(-2..5).into());
        let is_constant = self.chance(0.25);
        let pool = if ty == Type::Int { &self.visible.ints } else { &self.visible.reals };
        pool.choose(&mut self.random).copied().filter(|_| !is_constant).unwrap_or(constant)
    }

    fn any_type(&mut self) -> Type {
        if self.chance(0.7) { Type::Real } else { Type::Int }
    }

    fn keep(&mut self, writer: &Writer, value: Value) {
        let is_int = writer.program.type_of(value) == Type::Int;
        if is_int { self.visible.ints.push(value) } else { self.visible.reals.push(value) }
    }

    fn below(&mut self, writer: &mut Writer, size: Value) -> Value {
        let fitting: Vec<_> = self.visible.indexes.iter().filter(|(_, bound)| *bound == size).collect();
        match (fitting.choose(&mut self.random).map(|(index, _)| *index), size.int()) {
            (Some(index), _) if self.chance(0.6) => index,
            (Some(index), Some(size)) if self.chance(0.7) => {
                writer.binary(Binary::Subtract, Value::Int(size - 1), index)
            }
            (_, Some(size)) if self.chance(0.6) => self.small(0..size),
            _ => {
                let magnitude = writer.unary(Unary::Abs, self.value(Type::Int));
                writer.binary(Binary::Remainder, magnitude, size)
            }
        }
    }

    fn array(&mut self, writable: bool) -> Array {
        let arrays: Vec<_> = self.visible.arrays.iter().filter(|array| array.writable || !writable).collect();
        (*arrays.choose(&mut self.random).unwrap()).clone()
    }

    fn indexes(&mut self, writer: &mut Writer, array: &Array) -> Vec<Value> {
        array.sizes.iter().map(|&size| self.below(writer, size)).collect()
    }

    fn load(&mut self, writer: &mut Writer, array: &Array) -> Value {
        let indexes = self.indexes(writer, array);
        writer.load(array.memory, &indexes)
    }

    /// Clamps a value. Only clamped values are multiplied or stored, so that nothing grows without bound.
    fn clamp(writer: &mut Writer, value: Value) -> Value {
        let ty = writer.program.type_of(value);
        let capped = writer.binary(Binary::Min, value, Value::of(ty, 9.0));
        writer.binary(Binary::Max, capped, Value::of(ty, -9.0))
    }

    fn condition(&mut self, writer: &mut Writer) -> Value {
        let ty = self.any_type();
        let comparison = *[Binary::Less, Binary::LessOrEqual, Binary::NotEqual].choose(&mut self.random).unwrap();
        writer.binary(comparison, self.value(ty), self.value(ty))
    }

    fn compute(&mut self, writer: &mut Writer, ty: Type) -> Value {
        let [x, y, z] = [(); 3].map(|()| self.value(ty));
        let sum = if self.chance(0.5) { Binary::Add } else { Binary::Subtract };
        let value = match self.random.random_range(0..7) {
            0 => writer.binary(sum, x, y),
            1 | 2 => {
                let product = writer.binary(Binary::Multiply, x, y);
                if self.chance(0.5) { writer.binary(sum, product, z) } else { writer.binary(sum, z, product) }
            }
            3 => {
                let condition = self.condition(writer);
                return writer.define(ty, Op::Select { condition, then: x, otherwise: y });
            }
            4 if ty == Type::Int => return writer.unary(Unary::ToInt, self.value(Type::Real)),
            4 => return writer.unary(Unary::ToReal, self.value(Type::Int)),
            5 => return writer.unary(Unary::Negate, x),
            _ => return x,
        };
        Self::clamp(writer, value)
    }

    fn declare(&mut self, writer: &mut Writer) {
        let sizes: Vec<Value> = (0..self.random.random_range(0..4))
            .map(|dimension| {
                if dimension == 0 && self.chance(0.4) {
                    return Value::Int(LONG as i32);
                }
                if self.chance(0.7) {
                    return self.small(3..6);
                }
                let table = self.visible.arrays[0].clone();
                let less_one =
                    if self.chance(0.5) { self.load(writer, &table) } else { self.below(writer, Value::Int(3)) };
                writer.binary(Binary::Add, less_one, Value::Int(1))
            })
            .collect();
        let ty = self.any_type();
        let (memory, value) = (writer.declare(ty, &sizes), self.value(ty));
        each_element(writer, &sizes, &[], &mut |writer, indexes| writer.store(memory, indexes, value));
        self.visible.arrays.push(Array { memory, sizes, writable: true });
    }

    fn write(&mut self, writer: &mut Writer) {
        let array = self.array(true);
        let mut indexes = self.indexes(writer, &array);
        // Below zero, a store must be dropped. Beyond a size that varies, it may land in room that no chain reads.
        if let Some(index) = indexes.last_mut().filter(|_| self.chance(0.2)) {
            *index = writer.binary(Binary::Add, *index, self.small(-2..3));
        }
        let value = self.compute(writer, writer.program.memory(array.memory).ty);
        if self.chance(0.5) {
            writer.store(array.memory, &indexes, value);
        } else {
            writer.add(array.memory, &indexes, value);
        }
        self.keep(writer, value);
    }

    /// A loop or two of the kinds that matrix products are made of.
    fn kernel(&mut self, writer: &mut Writer, depth: u32) {
        let (array, outer) = (self.array(false), self.visible.clone());
        let size = array.sizes.last().copied().unwrap_or(Value::Int(OUTPUTS as i32));
        let reals: Vec<Array> =
            outer.arrays.iter().filter(|array| writer.program.memory(array.memory).ty == Type::Real).cloned().collect();
        writer.count(self.small(0..2), size, self.chance(0.3), |writer, index| {
            self.visible.indexes.push((index, size));
            if depth > 0 {
                self.kernel(writer, depth - 1);
            }
            for _ in 0..self.random.random_range(u32::from(depth == 0)..3) {
                self.multiply_and_add(writer, &reals);
            }
        });
        self.visible = outer;
    }

    fn multiply_and_add(&mut self, writer: &mut Writer, reals: &[Array]) {
        let factors: Vec<&Array> = reals.iter().filter(|array| !array.writable).collect();
        let [x, y] = [(); 2].map(|()| match factors.choose(&mut self.random) {
            Some(array) if self.chance(0.7) => self.load(writer, array),
            _ => self.value(Type::Real),
        });
        let product = if self.chance(0.8) { writer.binary(Binary::Multiply, x, y) } else { x };
        let product = if self.chance(0.3) { writer.unary(Unary::Negate, product) } else { product };
        match reals.choose(&mut self.random).filter(|array| array.writable) {
            Some(array) => {
                let indexes = self.indexes(writer, array);
                writer.add(array.memory, &indexes, product);
            }
            None => {
                let index = self.visible.indexes.last().unwrap().0;
                writer.add(writer.output, &[index], product);
            }
        }
    }

    /// A `While` that pushes onto a growing memory, and a loop that reads it back.
    fn taped_loop(&mut self, writer: &mut Writer, depth: u32) {
        let (limit, first) = (self.below(writer, Value::Int(4)), self.condition(writer));
        let (running, turns) = (writer.cell(first), writer.cell(Value::Int(0)));
        let tape = writer.declare(Type::Real, &[Value::Int(0), Value::Int(2)]);
        let body = writer.block(|writer| {
            let turn = writer.load(turns, &[]);
            let next = writer.binary(Binary::Add, turn, Value::Int(1));
            writer.push(Stmt::Grow { memory: tape, size: next });
            writer.store(turns, &[], next);
            self.block(writer, depth);
            writer.store(tape, &[turn, Value::Int(1)], self.value(Type::Real));
            let again = writer.binary(Binary::Less, turn, limit);
            writer.store(running, &[], again);
        });
        writer.push(Stmt::While { running, body });
        let turns = writer.load(turns, &[]);
        writer.count(Value::Int(0), turns, true, |writer, turn| {
            let taped = writer.load(tape, &[turn, Value::Int(1)]);
            writer.add(writer.output, &[turn], taped);
        });
    }

    fn statement(&mut self, writer: &mut Writer, depth: u32) {
        match self.random.random_range(0..if depth == 0 { 12 } else { 18 }) {
            0..3 => {
                let ty = self.any_type();
                let value = self.compute(writer, ty);
                self.keep(writer, value);
            }
            3..6 => {
                let array = self.array(false);
                let loaded = self.load(writer, &array);
                let loaded = if array.writable && self.chance(0.7) { Self::clamp(writer, loaded) } else { loaded };
                self.keep(writer, loaded);
            }
            6..9 => self.write(writer),
            9 => self.declare(writer),
            10 if self.chance(0.7) => writer.print(" ", self.value(Type::Int)),
            10 => {
                let value = self.value(Type::Int);
                let holds = writer.binary(Binary::NotEqual, value, self.small(-3..0));
                writer.check(holds, "rejected ", false, value);
            }
            11 => {
                let depth = self.random.random_range(0..2);
                self.kernel(writer, depth);
            }
            12..15 => {
                let condition = self.condition(writer);
                let [then, otherwise] = [(); 2].map(|()| writer.block(|writer| self.block(writer, depth - 1)));
                writer.push(Stmt::If { condition, then, otherwise });
            }
            15 | 16 => {
                let to = self.array(false).sizes.first().copied().unwrap_or(Value::Int(2));
                let from = self.below(writer, Value::Int(2));
                writer.count(from, to, self.chance(0.5), |writer, index| {
                    self.visible.indexes.push((index, to));
                    self.visible.ints.push(index);
                    self.block(writer, depth - 1);
                    self.visible.indexes.pop();
                    self.visible.ints.pop();
                });
            }
            _ => self.taped_loop(writer, depth - 1),
        }
    }

    /// Some statements, and then additions to the output of all that they declared.
    fn block(&mut self, writer: &mut Writer, depth: u32) {
        let outer = self.visible.clone();
        for _ in 0..self.random.random_range(1..5 + 3 * depth) {
            self.statement(writer, depth);
        }
        let (at, value) = (self.below(writer, Value::Int(OUTPUTS as i32)), self.value(Type::Real));
        writer.add(writer.output, &[at], value);
        for array in &self.visible.arrays[if depth == 3 { 0 } else { outer.arrays.len() }..] {
            each_element(writer, &array.sizes, &[], &mut |writer, indexes| {
                let element = writer.load(array.memory, indexes);
                let element = writer.unary(Unary::ToReal, element);
                writer.add(writer.output, &[indexes.last().copied().unwrap_or(at)], element);
            });
        }
        self.visible = outer;
    }
}

fn each_element(writer: &mut Writer, sizes: &[Value], at: &[Value], visit: &mut dyn FnMut(&mut Writer, &[Value])) {
    match sizes.get(at.len()) {
        None => visit(writer, at),
        Some(&size) => writer.count(Value::Int(0), size, false, |writer, index| {
            each_element(writer, sizes, &[at, &[index]].concat(), visit);
        }),
    }
}
