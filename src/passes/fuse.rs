//! Joins a loop that fills an array to a later loop that uses it, where each turn needs only the same turn's elements.

use rustc_hash::FxHashSet;

use super::edit;
use crate::ir::{Block, Effects, Footprints, Loop, LoopUses, MemoryId, Name, Program, Role, Stmt, walk};

/// Tells whether any loops were joined.
pub fn fuse(program: &mut Program) -> bool {
    // A fatal check may rely on an earlier check having failed the chain first.
    let ordered_checks = !program.stays_in_bounds();
    edit::with_body(program, |program, body| Fuser { program, ordered_checks }.block(body))
}

fn is_short(counted: &Loop) -> bool {
    counted.to.int().is_some() && counted.trips.mean <= 16.0
}

struct Fuser<'a> {
    program: &'a Program,
    ordered_checks: bool,
}

/// A statement, with what it needs and does.
struct Node {
    stmt: Stmt,
    effects: Effects,
    uses: FxHashSet<Name>,
    /// Present for a loop that may be joined. A long recurrence may not: a GPU would lose the other loop's independence.
    footprints: Option<Footprints>,
}

impl Node {
    fn as_loop(&self) -> Option<(&Loop, &Footprints)> {
        if let Stmt::For(counted) = &self.stmt { self.footprints.as_ref().map(|found| (counted, found)) } else { None }
    }

    /// The memories for which the order of two statements matters.
    fn conflicts<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = MemoryId> {
        let mut both = [&self.effects, &later.effects];
        both.sort_by_key(|effects| effects.loaded.len() + effects.stored.len() + effects.added.len());
        let [fewer, more] = both;
        (fewer.written().filter(move |&memory| more.touches(memory)))
            .chain(fewer.loaded.iter().copied().filter(move |&memory| more.writes(memory)))
            .filter(move |&memory| !(fewer.only_adds_to(memory) && more.only_adds_to(memory)))
    }

    /// Appends the body of a later loop, at a cost that does not grow with this one's.
    fn absorb(&mut self, later: Self) {
        let (Stmt::For(one), Stmt::For(mut two)) = (&mut self.stmt, later.stmt) else { unreachable!("both are loops") };
        edit::substitute(&mut two.body, two.index, one.index.into());
        one.body.extend(two.body);
        self.uses.extend(later.uses);
        self.effects.extend(later.effects);
        self.footprints.iter_mut().zip(later.footprints).for_each(|(ours, theirs)| ours.extend(theirs));
    }

    fn must_precede(&self, later: &Self) -> bool {
        matches!(self.stmt, Stmt::Let(name, _) if later.uses.contains(&name))
            || matches!(self.stmt, Stmt::Declare { memory, .. } if later.effects.touches(memory))
            || (self.effects.ordered && later.effects.ordered)
            || self.conflicts(later).next().is_some()
    }
}

impl Fuser<'_> {
    fn node(&self, stmt: Stmt) -> Node {
        let alone = std::slice::from_ref(&stmt);
        let (mut effects, mut uses) = (Effects::of(alone), FxHashSet::default());
        walk(alone, &mut |inner| {
            uses.extend(inner.operands().iter().filter_map(|value| value.name()));
            effects.ordered |= self.ordered_checks && matches!(inner, Stmt::Check { .. });
        });
        let footprints = match &stmt {
            Stmt::For(counted) if is_short(counted) || LoopUses::of(self.program, counted).independent() => {
                Some(Footprints::of(self.program, counted))
            }
            _ => None,
        };
        Node { stmt, effects, uses, footprints }
    }

    fn block(&self, block: &mut Block) -> bool {
        let mut changed = false;
        if block.iter().filter(|stmt| matches!(stmt, Stmt::For(_))).count() > 1 {
            let mut done = Vec::new();
            for stmt in std::mem::take(block) {
                done.push(self.node(stmt));
                let mut newest = done.len() - 1;
                while let Some(joined) = self.join_to_earlier(&mut done, newest) {
                    (newest, changed) = (joined, true);
                }
            }
            block.extend(done.into_iter().map(|node| node.stmt));
        }
        block.iter_mut().flat_map(Stmt::blocks_mut).fold(changed, |changed, inner| self.block(inner) | changed)
    }

    fn can_join(&self, first: &Node, second: &Node) -> bool {
        let (Some((one, ones)), Some((two, twos))) = (first.as_loop(), second.as_loop()) else { return false };
        let is_local = |memory| matches!(self.program.memory(memory).role, Role::Local);
        (one.from, one.to, one.reversed) == (two.from, two.to, two.reversed)
            && !(first.effects.ordered && second.effects.ordered)
            && first.conflicts(second).any(|memory| is_local(memory) && first.effects.writes(memory))
            && first.conflicts(second).all(|memory| ones.aligned(twos, memory))
    }

    /// Joins the loop at a position to the nearest earlier one that it can join, and gives the result's position.
    fn join_to_earlier(&self, nodes: &mut Vec<Node>, second: usize) -> Option<usize> {
        nodes[second].as_loop()?;
        let (first, follows) =
            (0..second).rev().filter(|&first| self.can_join(&nodes[first], &nodes[second])).find_map(|first| {
                // What needs the first loop goes after the joined one, so the second must not need it.
                let mut follows = vec![first];
                for between in first + 1..second {
                    if follows.iter().any(|&earlier| nodes[earlier].must_precede(&nodes[between])) {
                        if nodes[between].must_precede(&nodes[second]) {
                            return None;
                        }
                        follows.push(between);
                    }
                }
                Some((first, follows))
            })?;
        let moved = nodes.drain(first..=second).zip(first..);
        let (mut after, mut before): (Vec<_>, Vec<_>) = moved.partition(|(_, position)| follows.contains(position));
        let (mut joined, position) = (after.remove(0).0, first + before.len() - 1);
        joined.absorb(before.pop()?.0);
        let [before, after] = [before, after].map(|nodes| nodes.into_iter().map(|(node, _)| node));
        nodes.splice(first..first, before.chain([joined]).chain(after));
        Some(position)
    }
}
