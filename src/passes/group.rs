//! Sorts the rows of a loop that reads `a[group[n]]` by their group.
//!
//! The loop becomes one over groups around one over a group's rows. The element is then read once for each group and
//! its gradient is summed in a cell, and since no two groups share an element, a GPU can give them to different threads.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::edit::{self, Definitions, Writer};
use crate::ir::{
    Binary, Effects, Loop, LoopUses, MemoryId, Name, Op, Place, Program, Stmt, Table, Trips, Type, Value, Variation,
    walk,
};

/// The gradient of an array up to this long is cheap to keep a copy of in each thread.
const SMALL_ARRAY: i32 = 32;

struct Sorter {
    definitions: Definitions,
    variation: Variation,
}

pub fn sort_rows(mut program: Program) -> Program {
    let sorter = Sorter { definitions: Definitions::of(&program), variation: Variation::of(&program) };
    edit::with_body(&mut program, |program, body| sorter.block(program, body));
    program
}

impl Sorter {
    fn block(&self, program: &mut Program, block: &mut [Stmt]) {
        for stmt in block {
            if let Stmt::For(counted) = stmt
                && let Some((key, groups)) = self.groups(program, counted)
            {
                regroup(program, counted, key, &groups);
            } else {
                stmt.blocks_mut().for_each(|inner| self.block(program, inner));
            }
        }
    }

    /// A value in one turn of a loop, if it depends on that turn and on tables alone.
    fn evaluate(&self, program: &Program, value: Value, index: Name, turn: i32) -> Option<f64> {
        let evaluate = |value| self.evaluate(program, value, index, turn);
        match self.definitions.op(value) {
            Some(&Op::Binary(op, x, y)) => Some(op.apply(evaluate(x)?, evaluate(y)?)),
            Some(Op::Load(place)) => {
                let indexes = place.indexes.iter().map(|&index| evaluate(index).map(|index| index as i32));
                program.table(place.memory)?.element(indexes)
            }
            _ if value == index.into() => Some(turn.into()),
            _ => value.number(),
        }
    }

    /// The index into the largest array that a loop gathers from, and each row's value of it.
    fn groups(&self, program: &Program, counted: &Loop) -> Option<(Name, Vec<i32>)> {
        let (from, to, effects) = (counted.from.int()?, counted.to.int()?, Effects::of(&counted.body));
        let is_array = |memory| self.definitions.sizes(memory).is_some_and(|sizes| !sizes.is_empty());
        if effects.ordered || effects.written().any(is_array) {
            return None;
        }
        let mut gathers = Vec::new();
        walk(&counted.body, &mut |stmt| {
            let place = stmt.place().filter(|place| effects.loaded.contains(&place.memory) && is_array(place.memory));
            if let Some(place) = place.filter(|place| self.variation.memory_varies(place.memory)) {
                gathers.extend(
                    place
                        .indexes
                        .iter()
                        .zip(self.definitions.sizes(place.memory).into_iter().flatten())
                        .map(|(&index, size)| (size.int(), index)),
                );
            }
        });
        // An array with an element for each row wants the rows in order.
        let follows_rows = |index: Value| {
            let row = Value::from(counted.index);
            index == row
                || matches!(self.definitions.op(index), Some(&Op::Binary(Binary::Add, x, y)) if x == row || y == row)
        };
        if gathers.iter().any(|&(_, index)| follows_rows(index)) || !LoopUses::of(program, counted).independent() {
            return None;
        }
        gathers.retain(|&(size, index)| {
            size > Some(SMALL_ARRAY)
                && counted.body.iter().any(|stmt| matches!(stmt, Stmt::Let(name, _) if index == (*name).into()))
        });
        gathers.sort_unstable_by(|a, b| b.cmp(a));
        gathers.into_iter().find_map(|(_, key)| {
            let groups =
                (from..to).map(|row| self.evaluate(program, key, counted.index, row).map(|group| group as i32));
            Some((key.name()?, groups.collect::<Option<_>>()?))
        })
    }
}

fn int_table(program: &mut Program, label: &str, values: impl Iterator<Item = i32>, distinct: bool) -> MemoryId {
    let values: Vec<f64> = values.map(f64::from).collect();
    edit::table(program, label, Type::Int, Table { distinct, ..Table::new(vec![values.len()], Arc::new(values)) })
}

fn regroup(program: &mut Program, counted: &mut Loop, key: Name, groups: &[i32]) {
    let first = counted.from.int().expect("the bounds are constants");
    let group_of = |row: &i32| groups[(row - first) as usize];
    let mut rows: Vec<i32> = (first..).take(groups.len()).collect();
    rows.sort_by_key(group_of);
    // With the largest first, threads that take groups in turn get about the same work.
    let mut members: Vec<&[i32]> = rows.chunk_by(|a, b| group_of(a) == group_of(b)).collect();
    members.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    let rows = members.concat();
    let starts = members.iter().scan(0, |end, rows| Some(std::mem::replace(end, *end + rows.len() as i32)));
    let starts = int_table(program, "starts", starts.chain([rows.len() as i32]), false);
    let keys = int_table(program, "groups", members.iter().map(|rows| group_of(&rows[0])), true);
    let order = int_table(program, "rows", rows.iter().copied(), true);

    let (group, position) = (program.add_name(Type::Int), program.add_name(Type::Int));
    let mut inner = std::mem::take(&mut counted.body);
    sort_tables(program, &mut inner, counted.index, position, &rows);
    inner.retain(|stmt| !matches!(stmt, Stmt::Let(name, _) if *name == key));
    inner.insert(0, Stmt::Let(counted.index, Op::Load(Place::new(order, &[position.into()]))));

    let mut body = vec![Stmt::Let(key, Op::Load(Place::new(keys, &[group.into()])))];
    let mut writer = Writer::new(program, &mut body);
    if members.len() == rows.len() {
        body.push(Stmt::Let(position, edit::copy_of(group.into())));
        body.extend(inner);
    } else {
        let next = writer.binary(Binary::Add, group.into(), Value::Int(1));
        let [from, to] = [group.into(), next].map(|group| writer.load(Place::new(starts, &[group])));
        let trips = Trips { never_zero: true, mean: rows.len() as f64 / members.len() as f64 };
        body.push(Stmt::For(Loop { index: position, from, to, reversed: false, trips, body: inner }));
    }
    *counted = Loop { index: group, from: Value::Int(0), to: Value::Int(members.len() as i32), body, ..*counted };
}

/// Gives the tables that a loop reads by row the new order of the rows.
pub fn sort_tables(program: &mut Program, body: &mut [Stmt], row: Name, position: Name, rows: &[i32]) {
    let mut sorted = FxHashMap::default();
    edit::places_mut(body, |place| {
        let Some(table) = program.table(place.memory).filter(|_| place.indexes.first() == Some(&row.into())).cloned()
        else {
            return;
        };
        if rows.iter().any(|&row| !(0..table.sizes[0] as i32).contains(&row)) {
            return;
        }
        place.indexes[0] = position.into();
        place.memory = *sorted.entry(place.memory).or_insert_with(|| {
            let (width, original) = (table.values.len() / table.sizes[0], program.memory(place.memory).clone());
            let values = rows.iter().flat_map(|&row| &table.values[row as usize * width..][..width]).copied().collect();
            let sizes = [&[rows.len()], &table.sizes[1..]].concat();
            edit::table(program, &original.label, original.ty, Table::new(sizes, Arc::new(values)))
        });
    });
}
