//! The terms of the log density: split into their addends, rid of constants, and at last added up.

use rustc_hash::FxHashMap;

use super::edit::{self, Definitions, Writer};
use crate::ir::{
    Binary, Block, Effects, Licence, MemoryId, Op, Place, Program, Role, Site, Stmt, Term, Type, Unary, Value,
    Variation,
};

/// Makes each addend of each term a term of its own, down into the loops that sum them, and drops the constant ones.
/// A back end can then add them up with care, and in any order.
pub fn split(mut program: Program) -> Program {
    let mut splitter = Splitter { definitions: Definitions::of(&program), loads: vec![0; program.memories.len()] };
    crate::ir::walk(&program.body, &mut |stmt| {
        if let Stmt::Let(_, Op::Load(place)) = stmt {
            splitter.loads[place.memory.index()] += 1;
        }
    });
    edit::with_body(&mut program, |program, body| splitter.block(program, body, &mut FxHashMap::default()));
    let mut program = super::tidy(program, Licence::Exact);
    let variation = Variation::within_setting(&program);
    edit::with_body(&mut program, |program, body| drop_constants(program, body, &variation, false));
    super::tidy(program, Licence::Exact)
}

/// Adds each term to the log density.
pub fn add_up(program: &mut Program) {
    let total = Place::cell(program.add_memory("log_density", Type::Real, Role::LogDensity));
    edit::walk_mut(&mut program.body, &mut |stmt| {
        if let Stmt::Target(_, value) = *stmt {
            *stmt = Stmt::Add(total.clone(), value);
        }
    });
}

/// Replaces each term by a check that it is finite.
pub fn check_finite(program: &mut Program) {
    edit::rewrite(program, |writer, stmt| match stmt {
        Stmt::Target(term, value) => require_finite(writer, term, value),
        other => writer.block.push(other),
    });
}

fn require_finite(writer: &mut Writer<'_>, term: Term, value: Value) {
    let (condition, text) = (writer.unary(Unary::IsFinite, value), ["this statement adds ", " to the log density"]);
    writer.check(condition, Site { span: term.span, text: text.map(String::from).into(), fatal: false }, vec![value]);
}

struct Splitter {
    definitions: Definitions,
    /// How many statements load each memory.
    loads: Vec<u32>,
}

/// The cells whose sum is a multiple of a term.
type Sums = FxHashMap<MemoryId, (Term, f64)>;

impl Splitter {
    /// Goes backwards, so as to meet a sum's use before its additions.
    fn block(&self, program: &mut Program, block: &mut Block, sums: &mut Sums) {
        let candidates = self.plain_sums(program, block);
        let mut pieces: Vec<Block> = Vec::new();
        for mut stmt in std::mem::take(block).into_iter().rev() {
            stmt.blocks_mut().for_each(|inner| self.block(program, inner, sums));
            let part = match &stmt {
                Stmt::Target(term, value) => Some((*term, 1.0, *value)),
                Stmt::Store(place, value) | Stmt::Add(place, value) => {
                    sums.get(&place.memory).map(|&(term, factor)| (term, factor, *value))
                }
                _ => None,
            };
            let mut piece = Vec::new();
            match part {
                Some((term, factor, value)) => {
                    self.addends(&mut Writer::new(program, &mut piece), term, factor, value, &candidates, sums)
                }
                None => piece.push(stmt),
            }
            pieces.push(piece);
        }
        block.extend(pieces.into_iter().rev().flatten());
    }

    /// The values in a block that are the only load of a cell of that block, which is set once and then only added to.
    fn plain_sums(&self, program: &Program, block: &[Stmt]) -> FxHashMap<Value, MemoryId> {
        // For each cell that may still be such a sum, whether it has been set.
        let (mut started, mut found) = (FxHashMap::<MemoryId, bool>::default(), FxHashMap::default());
        for stmt in block {
            match stmt {
                Stmt::Declare { memory, sizes } if sizes.is_empty() && self.loads[memory.index()] == 1 => {
                    started.insert(*memory, program.memory(*memory).fill == Some(0.0));
                }
                Stmt::Store(place, _) if started.get(&place.memory) == Some(&false) => {
                    started.insert(place.memory, true);
                }
                Stmt::Let(name, Op::Load(place)) if started.remove(&place.memory) == Some(true) => {
                    found.insert((*name).into(), place.memory);
                }
                _ if started.is_empty() => {}
                _ => {
                    let effects = Effects::of(std::slice::from_ref(stmt));
                    started
                        .retain(|&memory, set| !effects.stored.contains(&memory) && (*set || !effects.writes(memory)));
                }
            }
        }
        found
    }

    fn addends(
        &self,
        writer: &mut Writer<'_>,
        term: Term,
        factor: f64,
        value: Value,
        candidates: &FxHashMap<Value, MemoryId>,
        sums: &mut Sums,
    ) {
        let mut pending = vec![(factor, value, true)];
        while let Some((factor, value, alone)) = pending.pop() {
            let alone = alone && self.definitions.used_once(value);
            let is_sum = |value| {
                candidates.contains_key(&value)
                    || matches!(self.definitions.op(value), Some(Op::Binary(Binary::Add | Binary::Subtract, ..)))
            };
            match self.definitions.op(value).filter(|_| alone) {
                Some(&Op::Binary(Binary::Add, x, y)) => pending.extend([(factor, y, alone), (factor, x, alone)]),
                Some(&Op::Binary(Binary::Subtract, x, y)) => pending.extend([(-factor, y, alone), (factor, x, alone)]),
                Some(&Op::Unary(Unary::Negate, x)) => pending.push((-factor, x, alone)),
                Some(&Op::Binary(Binary::Multiply, x, Value::Real(by)))
                    if is_sum(x) && f64::from_bits(by).is_normal() =>
                {
                    pending.push((factor * f64::from_bits(by), x, alone));
                }
                Some(_) if candidates.contains_key(&value) => drop(sums.insert(candidates[&value], (term, factor))),
                _ => {
                    let addend = writer.binary(Binary::Multiply, value, Value::real(factor));
                    writer.block.push(Stmt::Target(term, addend));
                }
            }
        }
    }
}

/// A term of data alone is a constant, unless chains differ on whether they add it. Even then Stan's `~` leaves it out.
fn drop_constants(program: &mut Program, block: &mut Block, variation: &Variation, diverged: bool) {
    for mut stmt in std::mem::take(block) {
        let inner_diverged = diverged || variation.diverges(&stmt);
        stmt.blocks_mut().for_each(|inner| drop_constants(program, inner, variation, inner_diverged));
        match stmt {
            Stmt::Target(term, value) if !variation.varies(value) && (!diverged || term.unnormalized) => {
                require_finite(&mut Writer::new(program, block), term, value);
            }
            other => block.push(other),
        }
    }
}
