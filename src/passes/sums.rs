//! Moves out of a sum what is the same in every turn: `N log(sigma)` is one product, and `1 / sigma^2` one factor.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{self, Definitions, Writer};
use crate::ir::{Binary, Block, Effects, Loop, Op, Place, Program, Stmt, Type, Unary, Value};

/// Without `factoring`, only whole addends move, and no sum gets a cell of its own. The log density then stays one
/// sum, which a back end can make with care.
pub fn hoist(mut program: Program, factoring: bool) -> Program {
    // Each round moves things out by one loop.
    for _ in 0..3 {
        let (definitions, mut changed) = (Definitions::of(&program), false);
        edit::rewrite(&mut program, |writer, stmt| match stmt {
            Stmt::For(counted) if counted.trips.never_zero => {
                changed |= Hoister::run(writer, counted, &definitions, factoring)
            }
            other => writer.block.push(other),
        });
        if !changed {
            break;
        }
        program = super::tidy(program, crate::ir::Licence::Speculation);
    }
    program
}

struct Hoister<'a> {
    definitions: &'a Definitions,
    /// The values that the loop defines.
    inside: FxHashSet<Value>,
}

impl Hoister<'_> {
    /// Writes a loop again, and tells whether anything moved.
    fn run(writer: &mut Writer<'_>, mut counted: Loop, definitions: &Definitions, factoring: bool) -> bool {
        let defined =
            counted.body.iter().filter_map(|stmt| if let Stmt::Let(name, _) = stmt { Some(*name) } else { None });
        let hoister = Hoister { definitions, inside: defined.chain([counted.index]).map(Value::from).collect() };
        let effects = Effects::of(&counted.body);
        let is_sum = |place: &Place, program: &Program| {
            effects.added.contains(&place.memory)
                && effects.only_adds_to(place.memory)
                && program.memory(place.memory).ty == Type::Real
                && !place.indexes.iter().any(|index| hoister.inside.contains(index))
        };
        let mut cells = FxHashMap::<Value, Place>::default();
        let mut later = Vec::new();
        for stmt in std::mem::take(&mut counted.body) {
            let mut factors = Vec::new();
            match stmt {
                Stmt::Add(place, value) if is_sum(&place, writer.program) && !hoister.inside.contains(&value) => {
                    later.push((place, None, vec![value]));
                }
                Stmt::Add(place, value) if is_sum(&place, writer.program) && factoring => {
                    let rest =
                        hoister.strip(&mut Writer::new(writer.program, &mut counted.body), value, true, &mut factors);
                    if factors.iter().all(|&factor| factor == Value::real(-1.0)) && place.indexes.is_empty() {
                        counted.body.push(Stmt::Add(place, value));
                        continue;
                    }
                    let cell = cells.entry(rest).or_insert_with(|| {
                        let cell = writer.counter(Type::Real);
                        counted.body.push(Stmt::Add(cell.clone(), rest));
                        cell
                    });
                    later.push((place, Some(cell.clone()), factors));
                }
                other => counted.body.push(other),
            }
        }
        merge_additions(writer.program, &mut counted.body, &effects);
        let (from, to, changed) = (counted.from, counted.to, !later.is_empty());
        writer.block.push(Stmt::For(counted));
        for (place, cell, factors) in later {
            let sum = match cell {
                Some(cell) => writer.load(cell),
                None => {
                    let turns = writer.binary(Binary::Subtract, to, from);
                    writer.unary(Unary::ToReal, turns)
                }
            };
            let total =
                factors.into_iter().fold(sum, |product, factor| writer.binary(Binary::Multiply, product, factor));
            writer.add(place, total);
        }
        changed
    }

    /// A value without the factors that are the same in every turn, which are collected.
    /// A product of two changing factors is made anew only if the old one is `unshared`, and so will go.
    fn strip(&self, writer: &mut Writer<'_>, value: Value, unshared: bool, factors: &mut Vec<Value>) -> Value {
        let changes = |value: &Value| self.inside.contains(value);
        let unshared = unshared && self.definitions.used_once(value);
        match self.definitions.op(value).filter(|_| changes(&value)) {
            Some(&Op::Unary(Unary::Negate, x)) => {
                factors.push(Value::real(-1.0));
                self.strip(writer, x, unshared, factors)
            }
            Some(&(Op::Binary(Binary::Multiply, x, fixed) | Op::Binary(Binary::Multiply, fixed, x)))
                if !changes(&fixed) =>
            {
                factors.push(fixed);
                self.strip(writer, x, unshared, factors)
            }
            Some(&Op::Binary(Binary::Multiply, x, y)) if unshared => {
                let [x, y] = [x, y].map(|factor| self.strip(writer, factor, true, factors));
                writer.binary(Binary::Multiply, x, y)
            }
            _ => value,
        }
    }
}

/// Adds to each place once in a turn.
fn merge_additions(program: &mut Program, body: &mut Block, effects: &Effects) {
    let mergeable = |place: &Place| effects.added.contains(&place.memory) && effects.only_adds_to(place.memory);
    let mut remaining = FxHashMap::<Place, (usize, Option<Value>)>::default();
    for stmt in body.iter() {
        if let Stmt::Add(place, _) = stmt {
            remaining.entry(place.clone()).or_default().0 += 1;
        }
    }
    for stmt in std::mem::take(body) {
        match stmt {
            Stmt::Add(place, value) if mergeable(&place) => {
                let (count, sum) = remaining.entry(place.clone()).or_default();
                let total = sum.map_or(value, |sum| Writer::new(program, body).binary(Binary::Add, sum, value));
                (*count, *sum) = (*count - 1, Some(total));
                body.extend((*count == 0).then_some(Stmt::Add(place, total)));
            }
            other => body.push(other),
        }
    }
}
