//! Lays memories out, and compiles what reads and writes them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::draft::{Life, Node, Operand};
use super::index::{Index, UNBOUNDED};
use super::{Compiler, LANE_ORIGIN, SCALAR_ORIGIN};
use crate::ir::{MemoryId, Place, Role, Stmt, Value, walk};
use crate::machine::Lanes;
use crate::machine::code::{Dimension, Extent, Offset, Operation, Task};

/// Past this many bytes of fixed memories, the rest are placed when they are declared, which can fail by name.
const FIXED_BYTES: usize = 1 << 30;

/// Each machine has its own copy of a table this small, so that its elements can be operands. Larger ones are shared.
const COPIED_ELEMENTS: usize = 1 << 17;

const BOUNDED_ELEMENTS: usize = 256;

/// What the compiler knows of a memory.
#[derive(Clone, Debug)]
pub(super) struct Storage {
    pub id: MemoryId,
    pub origin: Operand,
    /// A table's copy among the scalars.
    copy: Option<Operand>,
    /// Whether the sizes and the place are known now. The elements then start at the origin.
    fixed: bool,
    grows: bool,
    /// How many regions were open at the declaration. Inside any other, writes obey the mask.
    regions: usize,
    /// It changes whenever the contents may have.
    version: u32,
}

/// An element that holds a name's value until the memory is next written.
#[derive(Clone, Copy, Debug)]
pub(super) struct Alias {
    element: Operand,
    memory: MemoryId,
    version: u32,
}

impl Compiler<'_> {
    /// Places the memories that are not declared, and makes the records of all.
    pub(super) fn place_memories(&mut self) {
        let mut grown = BTreeSet::new();
        walk(&self.program.body, &mut |stmt| {
            if let Stmt::Grow { memory, .. } = stmt {
                grown.insert(*memory);
            }
        });
        for (id, memory) in (0..).map(MemoryId).zip(&self.program.memories) {
            let varies = self.code.width > 1 && self.variation.memory_varies(id);
            let origin = if varies { LANE_ORIGIN } else { SCALAR_ORIGIN };
            self.storage.push(Storage {
                id,
                origin,
                copy: None,
                fixed: false,
                grows: grown.contains(&id),
                regions: 1,
                version: 0,
            });
            self.code.extents.push(Extent { label: memory.label.clone(), varies, ..Extent::default() });
            self.code.tables.push(self.program.table(id).map(|table| Arc::clone(&table.values)));
            match &memory.role {
                Role::Table(table) => {
                    self.fix(id, &table.sizes, None);
                    let is_copied = table.values.len() <= COPIED_ELEMENTS;
                    self.storage[id.index()].copy = is_copied.then(|| self.constant(Arc::clone(&table.values)));
                }
                Role::Input { size } | Role::Setting { size } | Role::Output { size } => {
                    self.fix(id, &[*size], Some(Life::Permanent));
                }
                Role::LogDensity => self.fix(id, &[], Some(Life::Permanent)),
                Role::Local | Role::Result => {}
            }
        }
    }

    /// Settles a memory's sizes, and gives it room if it has a life.
    fn fix(&mut self, memory: MemoryId, sizes: &[usize], life: Option<Life>) {
        let extent = &mut self.code.extents[memory.index()];
        (extent.sizes, extent.length) = (sizes.into(), product(sizes));
        let (varies, length) = (extent.varies, extent.length);
        self.storage[memory.index()].fixed = true;
        if let Some(life) = life {
            self.storage[memory.index()].origin = self.variable(varies, length, life);
        }
    }

    pub(super) fn declare(&mut self, memory: MemoryId, sizes: &[Value]) {
        self.storage[memory.index()].regions = self.regions.len();
        self.overwrite(memory);
        let is_result = matches!(self.program.memory(memory).role, Role::Result);
        let known: Option<Vec<usize>> = sizes.iter().map(|size| Some(size.int()?.max(0) as usize)).collect();
        let known = known.or_else(|| self.bounding_sizes(sizes).filter(|_| !is_result));
        let element = if self.code.extents[memory.index()].varies { size_of::<Lanes>() } else { size_of::<f64>() };
        if let Some(known) = known.filter(|_| !self.storage[memory.index()].grows)
            && let bytes = product(&known).saturating_mul(element)
            && (known.is_empty() || bytes <= FIXED_BYTES.saturating_sub(self.fixed_bytes))
        {
            self.fixed_bytes += bytes;
            let life = if known.is_empty() { Life::Cell } else { Life::Local };
            self.fix(memory, &known, Some(if is_result { Life::Permanent } else { life }));
        } else {
            let sizes = self.operands(sizes);
            self.chore(Task::Declare(memory), &sizes);
        }
    }

    /// The most that shared sizes can be, if that is so small that the memory may as well always have them.
    fn bounding_sizes(&self, sizes: &[Value]) -> Option<Vec<usize>> {
        let bound = |&size| (!self.varies(size)).then(|| self.index(size).bounds.1.max(0) as usize);
        sizes.iter().map(bound).collect::<Option<Vec<_>>>().filter(|sizes| product(sizes) <= BOUNDED_ELEMENTS)
    }

    pub(super) fn grow(&mut self, memory: MemoryId, size: Value) {
        let size = self.operand(size);
        self.chore(Task::Grow(memory), &[size]);
        self.overwrite(memory);
    }

    /// Ends the aliases of a memory's elements.
    pub(super) fn overwrite(&mut self, memory: MemoryId) {
        self.storage[memory.index()].version += 1;
    }

    fn alias(&self, memory: MemoryId, element: Operand) -> Alias {
        Alias { element, memory, version: self.storage[memory.index()].version }
    }

    pub(super) fn element_of(&self, alias: Alias) -> Option<Operand> {
        (alias.version == self.storage[alias.memory.index()].version).then_some(alias.element)
    }

    /// Loads a register. Gives the element too, or for a table of ints the index, where either can stand for it.
    pub(super) fn load(&mut self, to: Operand, place: &Place) -> (Option<Alias>, Option<Index>) {
        if self.indexes_vary(place) {
            self.lane_by_lane(Task::Gather(place.memory), to, place);
            return (None, None);
        }
        let fixed = self.storage[place.memory.index()].fixed;
        let element = if fixed { self.unchecked(place) } else { self.checked(place) };
        let Some(table) = self.program.table(place.memory) else {
            self.copy(to, element);
            return (Some(self.alias(place.memory, element)), None);
        };
        let (low, high) = table.range;
        let bounds = if low <= high { (low as i64, high as i64) } else { UNBOUNDED };
        if let Some(copy) = self.storage[place.memory.index()].copy.filter(|_| self.is_in_range(place)) {
            let element = Operand { variable: copy.variable, ..element };
            self.copy(to, element);
            let index = Index::offset(self.emit_offset(Operation::ScalarToOffset, &[element]), bounds);
            return (Some(self.alias(place.memory, element)), Some(index));
        }
        self.emit(Operation::Table(place.memory.0), &[to, element]);
        (None, Some(Index::offset(self.emit_offset(Operation::TableToOffset(place.memory.0), &[element]), bounds)))
    }

    pub(super) fn write(&mut self, place: &Place, value: Value, adds: bool) {
        let Storage { origin, regions, .. } = self.storage[place.memory.index()];
        if self.indexes_vary(place) {
            let value = self.operand(value);
            self.lane_by_lane(Task::Scatter { memory: place.memory, adds }, value, place);
        } else if self.in_lanes(origin) && self.regions.len() > regions {
            let element = self.destination(place);
            let written = if adds {
                let sum = self.temporary(true);
                self.accumulate(sum, element, false, value);
                sum
            } else {
                self.operand_like(element, value)
            };
            self.emit(Operation::Select, &[element, self.region().mask, written, element]);
        } else if adds {
            let element = self.destination(place);
            self.accumulate(element, element, false, value);
        } else if self.compute_in_place(place, value).is_some() {
            return;
        } else {
            let (element, value) = (self.destination(place), self.operand(value));
            self.copy(element, value);
        }
        self.overwrite(place.memory);
    }

    /// Stores a value that the last instruction computed, by making that instruction write the element.
    fn compute_in_place(&mut self, place: &Place, value: Value) -> Option<()> {
        let name = value.name()?;
        let (register, origin) = (self.register(value), self.storage[place.memory.index()].origin);
        if !self.is_in_range(place) || self.in_lanes(register) != self.in_lanes(origin) {
            return None;
        }
        // An instruction that only copies may yet be dropped, and the element that it reads is as good an alias.
        self.definitions[name.index()].alias.is_none().then_some(())?;
        let writes =
            |node: &mut Node| matches!(node, Node::Instruction(last) if last.pure && last.operands[0] == register);
        let Node::Instruction(mut last) = self.nodes().pop_if(writes)? else { return None };
        let element = self.unchecked(place);
        last.operands[0] = element;
        self.push(Node::Instruction(last));
        self.copy(register, element);
        self.overwrite(place.memory);
        self.definitions[name.index()].alias = Some(self.alias(place.memory, element));
        Some(())
    }

    fn indexes_vary(&self, place: &Place) -> bool {
        place.indexes.iter().any(|&index| self.varies(index))
    }

    fn lane_by_lane(&mut self, task: Task, value: Operand, place: &Place) {
        let arguments = [vec![value, self.storage[place.memory.index()].origin], self.operands(&place.indexes)];
        self.chore(task, &arguments.concat());
    }

    fn is_in_range(&self, place: &Place) -> bool {
        let sizes = &self.code.extents[place.memory.index()].sizes;
        self.storage[place.memory.index()].fixed
            && place.indexes.iter().zip(sizes).all(|(&index, &size)| self.index(index).is_within(size))
    }

    /// An element that is safe to write.
    fn destination(&mut self, place: &Place) -> Operand {
        if self.is_in_range(place) { self.unchecked(place) } else { self.checked(place) }
    }

    /// An element of a fixed memory, which may be anything if an index is out of range.
    fn unchecked(&mut self, place: &Place) -> Operand {
        let sizes = place.indexes.iter().zip(&self.code.extents[place.memory.index()].sizes);
        let flat = sizes.fold(Index::default(), |row, (&index, &size)| self.index(index).plus(size as i32, &row));
        Operand { variable: self.storage[place.memory.index()].origin.variable, ..self.int(flat) }
    }

    /// An element, or the sink if an index is out of range.
    fn checked(&mut self, place: &Place) -> Operand {
        let origin = self.storage[place.memory.index()].origin;
        let width = size_of::<Dimension>() / size_of::<i32>();
        let first = *self.code.extents[place.memory.index()].dimensions.get_or_insert_with(|| {
            let first = self.offset_depths.len();
            self.offset_depths.resize(first + width * place.indexes.len(), 0);
            first as Offset
        });
        // Each step checks its row too, so the first index needs a step only if it is the last.
        let (skipped, mut row) = match place.indexes[..] {
            [first, _, ..] => (1, self.int(self.index(first))),
            _ => (0, Operand::int(0)),
        };
        for (dimension, &index) in place.indexes.iter().enumerate().skip(skipped) {
            let column = self.int(self.index(index));
            let negated_miss = if dimension + 1 == place.indexes.len() { origin } else { Operand::int(1) };
            row = self
                .emit_offset(Operation::Locate(first + (width * dimension) as Offset), &[row, column, negated_miss]);
        }
        Operand { offset: row.offset, ..origin }
    }
}

fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}
