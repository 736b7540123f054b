//! Works out what depends on data alone, once and in `f64`: checks pass or fail now, and values become constants or
//! tables. A kernel then neither repeats that work nor rounds it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependence::{Dependence, loop_at};
use super::edit::{self, Axis, Definitions, Writer};
use super::skeleton::{self, Context, Probe};
use crate::ir::{
    Binary, Effects, Failure, Indexes, Licence, Loop, MemoryId, Name, Op, Place, Program, Site, Stmt, Table, Trips,
    Type, Unary, Value, Variation,
};
use crate::machine::Outcome;

/// A new table may have this many elements, or as many as the largest table of data.
const TABLE_ELEMENTS: usize = 1 << 20;
/// The cost, in loads from tables, from which a table is cheaper than working a value out.
const WORTH_A_TABLE: u32 = 2;

pub fn specialise(mut program: Program) -> Result<Program, Failure> {
    // One round's constants can be the sizes that the next round's tables need.
    for _ in 0..3 {
        let variation = Variation::of(&program);
        let mut plan = Planner::plan(&program, &variation);
        if plan.is_empty() {
            break;
        }
        let outcome = skeleton::run(&program, &variation, &mut plan)?;
        let found_sizes = plan.values.values().any(|entry| entry.axes.is_empty()) || !plan.arrays.is_empty();
        plan.apply(&mut program, outcome);
        program = super::tidy(program, Licence::Exact);
        if !found_sizes {
            break;
        }
    }
    Ok(program)
}

/// A value to tabulate over the loops that it depends on.
struct Entry {
    axes: Vec<Axis>,
    result: Option<MemoryId>,
}

impl Entry {
    fn place(&self, writer: &mut Writer<'_>, memory: MemoryId) -> Place {
        Place { memory, indexes: self.axes.iter().map(|axis| axis.turn(writer)).collect() }
    }
}

struct Plan<'a> {
    variation: &'a Variation,
    values: FxHashMap<Name, Entry>,
    /// The outermost shared arrays, with their sizes and the position of the last statement that writes them.
    arrays: FxHashMap<MemoryId, (Vec<usize>, usize)>,
    /// For the condition of each check that the dry run makes, the indexes of the loops that it depends on.
    checks: FxHashMap<Value, Vec<Name>>,
    /// For each shared loop of varying length, a tally of its runs, their turns, and the runs with none.
    tallies: FxHashMap<Name, Option<MemoryId>>,
}

struct Planner<'a, 'p> {
    plan: Plan<'a>,
    program: &'p Program,
    definitions: Definitions,
    dependence: Dependence,
    most_elements: usize,
    /// The open loops; a `While` is `None`.
    nest: Vec<Option<&'p Loop>>,
    costs: Vec<u32>,
    wanted: FxHashSet<Name>,
    /// Values that follow from a tolerance, which only the back end knows.
    tolerant: FxHashSet<Name>,
}

/// Whether a dry run makes this check, so that no chain needs to.
fn is_settled(variation: &Variation, stmt: &Stmt, context: Context) -> bool {
    matches!(stmt, Stmt::Check { .. })
        && context.diverged == 0
        && !stmt.operands().iter().any(|&value| variation.varies(value))
}

impl<'a, 'p> Planner<'a, 'p> {
    fn plan(program: &'p Program, variation: &'a Variation) -> Plan<'a> {
        let tables = (0..program.memories.len() as u32).filter_map(|memory| program.table(MemoryId(memory)));
        let mut planner = Self {
            plan: Plan {
                variation,
                values: FxHashMap::default(),
                arrays: shared_arrays(program, variation),
                checks: FxHashMap::default(),
                tallies: FxHashMap::default(),
            },
            program,
            definitions: Definitions::of(program),
            dependence: Dependence::of(program),
            most_elements: tables.map(|table| table.values.len()).fold(TABLE_ELEMENTS, usize::max),
            nest: Vec::new(),
            costs: vec![0; program.names.len()],
            wanted: FxHashSet::default(),
            tolerant: FxHashSet::default(),
        };
        planner.block(&program.body, Context::default());
        planner.plan
    }

    /// Tells whether anything in the block will be left for the chains to do.
    fn block(&mut self, block: &'p [Stmt], context: Context) -> bool {
        let (variation, mut remains) = (self.plan.variation, false);
        for stmt in block {
            if let Stmt::Let(name, op) = stmt {
                self.costs[name.index()] = self.cost(op);
                let mut operands = op.operands().into_iter().filter_map(Value::name);
                if matches!(op, Op::Unary(Unary::Tolerance, _)) || operands.any(|name| self.tolerant.contains(&name)) {
                    self.tolerant.insert(*name);
                }
            }
            let diverges = variation.diverges(stmt);
            let stays = if is_settled(variation, stmt, context) {
                self.note_check(stmt);
                false
            } else if stmt.blocks().next().is_some() {
                self.compound(stmt, Context { diverged: context.diverged + usize::from(diverges) }) || diverges
            } else {
                !skeleton::is_shared(variation, stmt)
            };
            if stays {
                stmt.operands().into_iter().for_each(|value| self.want(value));
            }
            remains |= stays;
        }
        remains
    }

    fn compound(&mut self, stmt: &'p Stmt, context: Context) -> bool {
        self.nest.extend(stmt.is_loop().then_some(if let Stmt::For(counted) = stmt { Some(counted) } else { None }));
        let remains = stmt.blocks().fold(false, |remains, inner| self.block(inner, context) | remains);
        if stmt.is_loop() {
            self.nest.pop();
        }
        if let Stmt::For(counted) = stmt
            && remains
            && Axis::of(counted).is_none()
            && counted.trips == Trips::UNKNOWN
            && !self.plan.variation.diverges(stmt)
        {
            self.plan.tallies.insert(counted.index, None);
        }
        remains
    }

    /// The open loops that a value depends on.
    fn loops_of(&self, value: Value) -> impl Iterator<Item = Option<&'p Loop>> {
        let loops = self.dependence.of_value(value);
        self.nest.iter().enumerate().filter(move |(depth, _)| loops & loop_at(*depth) != 0).map(|(_, open)| *open)
    }

    fn note_check(&mut self, stmt: &Stmt) {
        let Stmt::Check { condition, values, .. } = stmt else { return };
        let is_told = |index: Name| {
            values
                .iter()
                .any(|&value| self.definitions.op(value) == Some(&Op::Binary(Binary::Add, index.into(), Value::Int(1))))
        };
        let untold = self.loops_of(*condition).flatten().map(|counted| counted.index).filter(|&index| !is_told(index));
        self.plan.checks.insert(*condition, untold.collect());
    }

    fn cost(&self, op: &Op) -> u32 {
        let own = match op {
            Op::Load(place) if self.program.table(place.memory).is_some() => 1,
            Op::Load(_) => WORTH_A_TABLE,
            Op::Unary(Unary::ToReal, int) => u32::from(matches!(self.definitions.op(*int), Some(Op::Binary(..)))),
            _ if op.operands().iter().any(|&value| self.program.type_of(value) == Type::Real) => WORTH_A_TABLE,
            _ => 0,
        };
        let operands = op.operands().into_iter().filter_map(Value::name).map(|name| self.costs[name.index()]);
        operands.fold(own, |cost, more| (cost + more).min(WORTH_A_TABLE))
    }

    /// Notes that chains use a value.
    fn want(&mut self, value: Value) {
        let Some(name) = value.name().filter(|_| !self.plan.variation.varies(value)) else { return };
        let Some(op) = self.definitions.op(value).filter(|_| self.wanted.insert(name)) else { return };
        let axes = self.loops_of(value).map(|counted| Axis::of(counted?));
        let elements =
            |axes: &Vec<Axis>| axes.iter().fold(1_usize, |count, axis| count.saturating_mul(axis.turns as usize));
        let axes = axes.collect::<Option<Vec<_>>>().filter(|axes| elements(axes) <= self.most_elements);
        match (axes.filter(|_| !self.tolerant.contains(&name)), op) {
            // A row of a table is not copied for each of the rows that refer to it.
            (Some(axes), Op::Load(place)) if axes.len() > 1 && self.program.table(place.memory).is_some() => {
                op.operands().into_iter().for_each(|operand| self.want(operand));
            }
            (Some(axes), _) if axes.is_empty() || self.costs[name.index()] >= WORTH_A_TABLE => {
                self.plan.values.insert(name, Entry { axes, result: None });
            }
            _ => op.operands().into_iter().for_each(|operand| self.want(operand)),
        }
    }
}

fn shared_arrays(program: &Program, variation: &Variation) -> FxHashMap<MemoryId, (Vec<usize>, usize)> {
    let mut arrays = FxHashMap::default();
    let mut read = FxHashSet::<MemoryId>::default();
    for (position, stmt) in program.body.iter().enumerate() {
        if let Stmt::Declare { memory, sizes } = stmt
            && !variation.memory_varies(*memory)
            && let Some(sizes) = edit::constant_sizes(sizes).filter(|sizes| sizes.iter().all(|&size| size > 0))
        {
            arrays.insert(*memory, (sizes, position));
        }
        let effects = Effects::of(std::slice::from_ref(stmt));
        read.extend(&effects.loaded);
        for memory in effects.written() {
            read.remove(&memory);
            arrays.entry(memory).and_modify(|(_, last)| *last = position);
        }
    }
    arrays.retain(|memory, (sizes, _)| !sizes.is_empty() && read.contains(memory));
    arrays
}

impl Probe for Plan<'_> {
    fn start(&mut self, writer: &mut Writer<'_>) {
        for (&name, entry) in &mut self.values {
            let sizes: Indexes = entry.axes.iter().map(|axis| Value::Int(axis.turns)).collect();
            entry.result = Some(writer.result(writer.program.type_of(name.into()), &sizes));
        }
        for memory in self.arrays.keys() {
            writer.program.memories[memory.index()].role = crate::ir::Role::Result;
        }
        self.tallies.values_mut().for_each(|tally| *tally = Some(writer.result(Type::Real, &[Value::Int(3)])));
    }

    fn after(&mut self, writer: &mut Writer<'_>, stmt: &Stmt, context: Context) {
        match stmt {
            Stmt::Let(name, _) => {
                if let Some(entry @ &Entry { result: Some(result), .. }) = self.values.get(name) {
                    let place = entry.place(writer, result);
                    writer.store(place, (*name).into());
                }
            }
            Stmt::For(counted) => {
                if let Some(&Some(tally)) = self.tallies.get(&counted.index) {
                    let turns = writer.turns(counted.from, counted.to);
                    let empty = writer.unary(Unary::Not, turns);
                    for (count, position) in [Value::Int(1), turns, empty].into_iter().zip(0..) {
                        let count = writer.unary(Unary::ToReal, count);
                        writer.add(Place::new(tally, &[Value::Int(position)]), count);
                    }
                }
            }
            Stmt::Check { condition, site, values } if is_settled(self.variation, stmt, context) => {
                // The message of a check on data says where in the data it failed.
                let (mut site, mut values) = (Site::clone(&writer.program.sites[site.index()]), values.clone());
                for (position, &index) in self.checks[condition].iter().enumerate() {
                    site.text[values.len()] += if position == 0 { ", at position " } else { "," };
                    site.text.push(String::new());
                    values.push(writer.binary(Binary::Add, index.into(), Value::Int(1)));
                }
                writer.check(*condition, site, values);
            }
            _ => {}
        }
    }
}

impl Plan<'_> {
    fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.values.is_empty() && self.arrays.is_empty() && self.tallies.is_empty()
    }

    fn apply(self, program: &mut Program, mut outcome: Outcome) {
        let mut take = |memory: MemoryId| Arc::new(outcome.results.remove(&memory).unwrap_or_default());
        drop_settled_checks(&mut program.body, self.variation, Context::default());
        for (&array, (sizes, last_write)) in &self.arrays {
            let original = program.memory(array).clone();
            let table = edit::table(program, &original.label, original.ty, Table::new(sizes.clone(), take(array)));
            edit::places_mut(&mut program.body[last_write + 1..], |place| {
                place.memory = if place.memory == array { table } else { place.memory };
            });
        }
        edit::rewrite(program, |writer, mut stmt| {
            if let Stmt::Let(name, op) = &mut stmt
                && let Some(entry @ &Entry { result: Some(result), .. }) = self.values.get(name)
            {
                let (values, ty) = (take(result), writer.program.type_of((*name).into()));
                *op = if values.iter().all(|value| value.to_bits() == values[0].to_bits()) {
                    edit::copy_of(Value::of(ty, values[0]))
                } else {
                    let sizes = entry.axes.iter().map(|axis| axis.turns as usize).collect();
                    let table = edit::table(writer.program, "derived", ty, Table::new(sizes, values));
                    Op::Load(entry.place(writer, table))
                };
            } else if let Stmt::For(counted) = &mut stmt
                && let Some(&Some(tally)) = self.tallies.get(&counted.index)
                && let [runs, turns, empty] = take(tally)[..]
            {
                counted.trips = Trips { never_zero: empty == 0.0, mean: turns / runs.max(1.0) };
            }
            writer.block.push(stmt);
        });
    }
}

fn drop_settled_checks(block: &mut Vec<Stmt>, variation: &Variation, context: Context) {
    block.retain(|stmt| !is_settled(variation, stmt, context));
    for stmt in block.iter_mut().filter(|stmt| !variation.diverges(stmt)) {
        stmt.blocks_mut().for_each(|inner| drop_settled_checks(inner, variation, context));
    }
}
