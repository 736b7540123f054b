//! Collapses a sum of squares over rows, where what is squared is linear in things that the rows share.
//!
//! If row `n` adds a multiple of `(A[n] · φ)²`, with `A` data and `φ` the same in every row, the rows add up to
//! `|A φ|² = |R φ|²`, where `R` is the small triangular factor of `A = Q R`. That takes the rows out of both the cost
//! and the rounding error of every linear model with normal errors. A loop inside other loops, such as one over the
//! rows of a group, gets a factor for each of its runs.

mod linear;

use std::sync::Arc;

use nalgebra::DMatrix;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::linear::{Feature, Rows, Square};
use super::edit::{self, Axis, Definitions, Writer};
use super::skeleton::{self, Context, Probe};
use crate::ir::{Binary, Block, Loop, MemoryId, Place, Program, Stmt, Table, Term, Trips, Type, Value, Variation};

/// Up to this many features the product is written out, and its zeros cost nothing.
const WRITTEN_OUT: usize = 12;
/// The most numbers in `A`, and the most multiplications in factoring it.
const LIMITS: (f64, f64) = (2e8, 2e10);
/// The rows that are factored together, which should fit in a cache.
const CHUNK_ROWS: usize = 512;

/// One term that may collapse.
struct Candidate {
    square: Square,
    rows: Rows,
    /// The loops around the loop over rows.
    axes: Vec<Axis>,
    most_rows: i32,
}

/// By the value that the term adds.
struct Candidates(FxHashMap<Value, Candidate>);

/// Whether a loop adds a square to the log density in each turn.
pub fn has_square(definitions: &Definitions, counted: &Loop) -> bool {
    counted
        .body
        .iter()
        .any(|stmt| matches!(stmt, Stmt::Target(_, value) if linear::squared(definitions, *value).is_some()))
}

pub fn collapse(mut program: Program) -> Program {
    let (variation, definitions) = (Variation::of(&program), Definitions::of(&program));
    let mut candidates = Candidates(FxHashMap::default());
    edit::with_body(&mut program, |program, body| {
        candidates.find(program, body, &mut Vec::new(), &variation, &definitions)
    });
    if candidates.0.is_empty() {
        return program;
    }
    let Ok(mut outcome) = skeleton::run(&program, &variation, &mut candidates) else { return program };
    edit::rewrite(&mut program, |writer, mut stmt| {
        if let Stmt::For(counted) = &mut stmt {
            counted.body.retain(|stmt| {
                let &Stmt::Target(term, value) = stmt else { return true };
                let Some(candidate) = candidates.0.get(&value) else { return true };
                let numbers = outcome.results.remove(&candidate.rows.table).unwrap_or_default();
                candidate.factors(&numbers).map(|factors| candidate.write(writer, term, factors)).is_none()
            });
        }
        writer.block.push(stmt);
    });
    program
}

/// The statements that one run of a block takes.
fn work(block: &[Stmt]) -> f64 {
    let turns = |stmt: &Stmt| if let Stmt::For(counted) = stmt { counted.trips.mean } else { 1.0 };
    block.iter().map(|stmt| 1.0 + turns(stmt) * stmt.blocks().map(|inner| work(inner)).sum::<f64>()).sum()
}

impl Candidates {
    fn find(
        &mut self,
        program: &mut Program,
        block: &Block,
        axes: &mut Vec<Axis>,
        variation: &Variation,
        definitions: &Definitions,
    ) {
        for stmt in block.iter().filter(|stmt| !variation.diverges(stmt)) {
            match stmt {
                Stmt::If { .. } => {
                    stmt.blocks().for_each(|inner| self.find(program, inner, axes, variation, definitions))
                }
                Stmt::For(counted) if counted.trips != Trips::UNKNOWN => {
                    let runs: f64 = axes.iter().map(|axis| f64::from(axis.turns)).product();
                    let most_rows = (runs * counted.trips.mean).ceil() + 1.0;
                    for (value, square, rows) in linear::squares(program, counted, variation, definitions) {
                        let width = rows.features.len() as f64 + 1.0;
                        let pays = 3.0 * width * width < counted.trips.mean * work(&counted.body)
                            && 2.0 * width < counted.trips.mean;
                        if pays && most_rows * width < LIMITS.0 && most_rows * width * width < LIMITS.1 {
                            self.0.insert(
                                value,
                                Candidate { square, rows, axes: axes.clone(), most_rows: most_rows as i32 },
                            );
                        }
                    }
                    if let Some(axis) = Axis::of(counted) {
                        axes.push(axis);
                        self.find(program, &counted.body, axes, variation, definitions);
                        axes.pop();
                    }
                }
                _ => {}
            }
        }
    }
}

impl Probe for Candidates {
    fn start(&mut self, writer: &mut Writer<'_>) {
        self.0.values().for_each(|candidate| candidate.rows.declare(writer, candidate.most_rows));
    }

    fn after(&mut self, writer: &mut Writer<'_>, stmt: &Stmt, _: Context) {
        if let Stmt::Target(_, value) = stmt
            && let Some(candidate) = self.0.get(value)
        {
            let run = candidate.run(writer);
            candidate.rows.record(writer, run);
        }
    }
}

/// The square triangular factor of some columns of some rows.
fn triangle(rows: &[f64], stride: usize, columns: &[usize]) -> Vec<f64> {
    let width = columns.len();
    let chunk = CHUNK_ROWS.max(2 * width) * stride;
    if rows.len() > chunk {
        let parts: Vec<_> = rows.par_chunks(chunk).map(|rows| triangle(rows, stride, columns)).collect();
        return triangle(&parts.concat(), width, &(0..width).collect::<Vec<_>>());
    }
    let element = |row, column| rows.get(row * stride + columns[column]).copied().unwrap_or(0.0);
    DMatrix::from_fn((rows.len() / stride).max(width), width, element).qr().unpack_r().transpose().data.into()
}

impl Candidate {
    /// Which run of the loop over rows this is.
    fn run(&self, writer: &mut Writer<'_>) -> Value {
        self.axes.iter().fold(Value::Int(0), |outer, axis| {
            let (start, turn) = (writer.binary(Binary::Multiply, outer, Value::Int(axis.turns)), axis.turn(writer));
            writer.binary(Binary::Add, start, turn)
        })
    }

    /// The features that some row uses, and one factor for each run, unless a number is not finite.
    fn factors(&self, numbers: &[f64]) -> Option<(Vec<&Feature>, Table)> {
        let stride = self.rows.stride();
        let mut rest = &numbers[..numbers.chunks(stride).take_while(|row| row[0] > 0.0).count() * stride];
        // An element that no row reads may never have been given a value, so even zero times it could be NaN.
        let is_used = |&(_, column): &(_, usize)| rest.chunks(stride).any(|row| row[column] != 0.0);
        let (features, mut columns): (Vec<_>, Vec<_>) = self.rows.features.iter().zip(1..).filter(is_used).unzip();
        columns.push(stride - 1);
        let (width, runs) = (columns.len(), self.axes.iter().map(|axis| axis.turns as usize).product());
        let mut values = vec![0.0; runs * width * width];
        while let Some(&run) = rest.first() {
            let (own, later) = rest.split_at(rest.chunks(stride).take_while(|row| row[0] == run).count() * stride);
            values[(run as usize - 1) * width * width..][..width * width]
                .copy_from_slice(&triangle(own, stride, &columns));
            rest = later;
        }
        let finite = values.iter().chain(numbers).all(|value| value.is_finite());
        finite.then(|| (features, Table::new(vec![runs, width, width], Arc::new(values))))
    }

    /// Writes the terms that replace the rows'. The factor's last column multiplies one.
    fn write(&self, writer: &mut Writer<'_>, term: Term, (features, factors): (Vec<&Feature>, Table)) {
        let (last, values) = (factors.sizes[1] - 1, factors.values.clone());
        let (table, run) = (edit::table(writer.program, "factor", Type::Real, factors), self.run(writer));
        let entry = |writer: &mut Writer<'_>, row, column| writer.load(Place::new(table, &[run, row, column]));
        let features: Vec<_> = features.iter().map(|feature| feature.value(writer)).collect();
        let int = |number: usize| Value::Int(number as i32);
        let first_written_out = if last > WRITTEN_OUT { last } else { 0 };
        if first_written_out > 0 {
            let array = writer.declare("features", Type::Real, &[int(last)], None);
            features.iter().enumerate().for_each(|(at, &value)| writer.store(Place::new(array, &[int(at)]), value));
            self.write_loops(writer, term, array, int(last), entry);
        }
        for row in first_written_out..=last {
            let mut sum = entry(writer, int(row), int(last));
            for (column, &feature) in features.iter().enumerate().skip(row) {
                if values.iter().skip(row * (last + 1) + column).step_by((last + 1).pow(2)).any(|&value| value != 0.0) {
                    let coefficient = entry(writer, int(row), int(column));
                    let product = writer.binary(Binary::Multiply, coefficient, feature);
                    sum = writer.binary(Binary::Add, sum, product);
                }
            }
            self.square.write(writer, term, sum);
        }
    }

    fn write_loops(
        &self,
        writer: &mut Writer<'_>,
        term: Term,
        features: MemoryId,
        count: Value,
        entry: impl Fn(&mut Writer<'_>, Value, Value) -> Value,
    ) {
        writer.counting(count, |writer, row| {
            let (sum, constant) = (writer.counter(Type::Real), entry(writer, row, count));
            writer.store(sum.clone(), constant);
            writer.counting(count, |writer, column| {
                let (coefficient, feature) = (entry(writer, row, column), writer.load(Place::new(features, &[column])));
                let product = writer.binary(Binary::Multiply, coefficient, feature);
                writer.add(sum.clone(), product);
            });
            let sum = writer.load(sum);
            self.square.write(writer, term, sum);
        });
    }
}
