//! Finds the loops whose turns several workgroups can share, each taking a *band* of them.
//!
//! Workgroups cannot wait for each other within a kernel. They need not, if a program's results are affine in what
//! those loops add up, as a gradient and a log density usually are. Each workgroup then runs the whole program on its
//! band, and one more runs it on none. If that one gets `e` and the others `r`, the whole result is `e + Σ (r - e)`.

use std::slice;

use rustc_hash::FxHashSet;

use super::affine::is_affine;
use super::work;
use crate::ir::{Effects, Loop, LoopUses, MemoryId, Name, Op, Program, Stmt, Value, walk};

/// A loop with less than this share of the work may as well be run by every workgroup.
const LEAST_SHARE: f64 = 0.02;

/// The indexes of some of a program's outermost loops. Any of them can be banded together.
pub fn loops(program: &Program) -> Vec<Name> {
    let least = LEAST_SHARE * work::issued(&program.body);
    let mut candidates = Vec::new();
    for stmt in &program.body {
        let work = work::issued(slice::from_ref(stmt));
        match stmt {
            Stmt::For(counted) if work >= least && only_adds(program, counted) => candidates.push((work, counted)),
            _ => {}
        }
    }
    candidates.sort_by(|(first, _), (second, _)| second.total_cmp(first));
    let mut chosen = Vec::new();
    for (_, counted) in candidates {
        chosen.push(counted);
        if !Reach::of(program, &chosen).is_affine(program, &chosen) {
            chosen.pop();
        }
    }
    chosen.iter().map(|counted| counted.index).collect()
}

fn only_adds(program: &Program, counted: &Loop) -> bool {
    let is_fixed = counted.from.int().is_some() && counted.to.int().is_some();
    is_fixed && Effects::of(&counted.body).stored.is_empty() && LoopUses::of(program, counted).independent()
}

/// All that the sums of some loops flow into.
#[derive(Default)]
struct Reach {
    names: FxHashSet<Name>,
    memories: FxHashSet<MemoryId>,
}

impl Reach {
    fn of(program: &Program, loops: &[&Loop]) -> Self {
        let mut reach = Self::default();
        reach.memories.extend(loops.iter().flat_map(|counted| Effects::of(&counted.body).added));
        loop {
            let before = reach.memories.len();
            walk(&program.body, &mut |stmt| match stmt {
                Stmt::Let(name, op) if reach.reads(op) => _ = reach.names.insert(*name),
                Stmt::Store(place, value) | Stmt::Add(place, value) if reach.has(*value) => {
                    reach.memories.insert(place.memory);
                }
                _ => {}
            });
            if reach.memories.len() == before {
                return reach;
            }
        }
    }

    fn has(&self, value: Value) -> bool {
        value.name().is_some_and(|name| self.names.contains(&name))
    }

    fn reads(&self, op: &Op) -> bool {
        matches!(op, Op::Load(place) if self.memories.contains(&place.memory))
            || op.operands().into_iter().any(|value| self.has(value))
    }

    /// Whether the sums meet only affine operations, steer nothing, and do not come back into the loops.
    fn is_affine(&self, program: &Program, loops: &[&Loop]) -> bool {
        let mut holds = true;
        walk(&program.body, &mut |stmt| {
            let has_none = |values: &[Value]| !values.iter().any(|&value| self.has(value));
            holds &= match stmt {
                Stmt::Let(_, op) => is_affine(op, |value| self.has(value)),
                Stmt::Store(place, _) | Stmt::Add(place, _) => has_none(&place.indexes),
                Stmt::Check { condition, .. } => !self.has(*condition),
                Stmt::While { running, .. } => !self.memories.contains(running),
                Stmt::Print { .. } => true,
                _ => has_none(&stmt.operands()),
            };
        });
        for counted in loops {
            walk(&counted.body, &mut |stmt| {
                let loads = matches!(stmt, Stmt::Let(_, op) if self.reads(op));
                holds &= !loads && !stmt.operands().into_iter().any(|value| self.has(value));
            });
        }
        holds
    }
}
