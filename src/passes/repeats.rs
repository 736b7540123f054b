//! Merges the rows of a loop that hold the same data, and weights each term by how often its row occurs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::edit::{self, Definitions};
use super::{collapse, group};
use crate::ir::{Binary, Effects, Loop, Op, Place, Program, Stmt, Table, Type, Value, walk};

/// Merging pays if it leaves at most this share of the rows.
const MOST_KEPT: f64 = 0.7;
/// After this many rows with hardly a repeat, the data are taken to be continuous.
const TRIAL_ROWS: usize = 5000;
const FEWEST_ROWS: f64 = 32.0;

pub fn merge_rows(mut program: Program) -> Program {
    let definitions = Definitions::of(&program);
    edit::rewrite(&mut program, |writer, mut stmt| {
        if let Stmt::For(counted) = &mut stmt
            && counted.trips.mean >= FEWEST_ROWS
            && let Some((rows, counts)) = distinct_rows(writer.program, &definitions, counted)
        {
            weigh(writer.program, counted, &rows, counts);
        }
        writer.block.push(stmt);
    });
    program
}

/// The first row of each kind, and the number of its kind, if the loop knows its rows only by their data.
fn distinct_rows(program: &Program, definitions: &Definitions, counted: &Loop) -> Option<(Vec<i32>, Vec<f64>)> {
    let (rows, effects) =
        (usize::try_from(counted.from.int()?).ok()?..counted.to.int()? as usize, Effects::of(&counted.body));
    let mut tables = Vec::new();
    walk(&counted.body, &mut |stmt| {
        let by_row = stmt.place().filter(|place| place.indexes.first() == Some(&counted.index.into()));
        tables.extend(by_row.and_then(|place| program.table(place.memory)).filter(|table| table.sizes[0] >= rows.end));
    });
    // A sum of squares has a better way out.
    if tables.len() != definitions.uses(counted.index) as usize
        || effects.ordered
        || effects.written().next().is_some()
        || collapse::has_square(definitions, counted)
    {
        return None;
    }
    tables.sort_by_key(|table| Arc::as_ptr(table));
    tables.dedup_by_key(|table| Arc::as_ptr(table));
    let (mut kinds, mut firsts, mut counts) = (FxHashMap::<Vec<u64>, usize>::default(), Vec::new(), Vec::new());
    for (seen, row) in rows.clone().enumerate() {
        let numbers = tables
            .iter()
            .flat_map(|table| table.values.chunks((table.values.len() / table.sizes[0]).max(1)).nth(row))
            .flatten();
        let kind =
            *kinds.entry(numbers.map(|number| number.to_bits().rotate_left(12)).collect()).or_insert_with(|| {
                firsts.push(row as i32);
                counts.push(0.0);
                counts.len() - 1
            });
        counts[kind] += 1.0;
        if counts.len() as f64 > MOST_KEPT * rows.len() as f64
            || (seen == TRIAL_ROWS && counts.len() > TRIAL_ROWS * 99 / 100)
        {
            return None;
        }
    }
    Some((firsts, counts))
}

fn weigh(program: &mut Program, counted: &mut Loop, rows: &[i32], counts: Vec<f64>) {
    let (position, weight) = (program.add_name(Type::Int), program.add_name(Type::Real));
    group::sort_tables(program, &mut counted.body, counted.index, position, rows);
    edit::rewrite_block(program, &mut counted.body, &mut |writer, stmt| {
        let Stmt::Target(term, value) = stmt else { return writer.block.push(stmt) };
        let weighted = writer.binary(Binary::Multiply, value, weight.into());
        writer.block.push(Stmt::Target(term, weighted));
    });
    let counts = edit::table(program, "repeats", Type::Real, Table::new(vec![rows.len()], Arc::new(counts)));
    counted.body.insert(0, Stmt::Let(weight, Op::Load(Place::new(counts, &[position.into()]))));
    (counted.index, counted.from, counted.to) = (position, Value::Int(0), Value::Int(rows.len() as i32));
}
