//! Gives each variable its address and each label its position.
//!
//! A variable takes the room most lately left by another of its size, which keeps the working set small and warm.

use rustc_hash::FxHashMap;

use super::draft::{Label, Life, Node, Operand, Variable};
use crate::machine::code::{Argument, Code, Instruction, Slot};

/// Fills in the code's instructions, its chores' operands and its storage. Gives the variables' addresses.
pub(super) fn link(code: &mut Code, nodes: &[Node], variables: &[Variable]) -> Vec<usize> {
    let lifetimes = lifetimes(nodes, variables);
    let addresses = allocate(code, variables, &lifetimes);
    let (positions, labels) = positions(nodes);
    let slot = |operand: &Operand| Slot {
        base: (addresses[operand.variable as usize] as i32).wrapping_add(operand.shift),
        offset: operand.offset,
    };
    for node in nodes {
        let Node::Instruction(draft) = node else { continue };
        let mut operation = draft.operation;
        if let Some(target) = operation.target() {
            *target = labels[target];
        }
        if let Some(chore) = operation.chore().map(|chore| &mut code.chores[chore]) {
            let arguments = draft.operands[4..]
                .iter()
                .map(|operand| Argument { varies: variables[operand.variable as usize].varies, slot: slot(operand) });
            chore.arguments = arguments.collect();
            chore.mask = chore.arguments.remove(0);
            chore.escape = labels[&(chore.escape as Label)] as usize;
        }
        let result = draft.operands[0].variable as usize;
        let lifetime = lifetimes[result].filter(|_| matches!(variables[result].life, Life::Temporary | Life::Cell));
        let slots = std::array::from_fn(|at| slot(&draft.operands[at]));
        code.instructions.push(Instruction { operation, slots, last_use: lifetime.map(|(_, death)| positions[death]) });
    }
    addresses
}

/// How many instructions come before each node, and before each label.
fn positions(nodes: &[Node]) -> (Vec<u32>, FxHashMap<Label, u32>) {
    let (mut positions, mut labels, mut position) = (Vec::new(), FxHashMap::default(), 0);
    for node in nodes {
        positions.push(position);
        match node {
            Node::Instruction(_) => position += 1,
            Node::Label(label) => _ = labels.insert(*label, position),
            _ => {}
        }
    }
    (positions, labels)
}

/// The first and the last node at which each variable must hold its value.
fn lifetimes(nodes: &[Node], variables: &[Variable]) -> Vec<Option<(usize, usize)>> {
    let mut lifetimes = vec![None; variables.len()];
    // The open loops: where each starts, and the variables that must last to its end.
    let mut loops: Vec<(usize, Vec<usize>)> = Vec::new();
    for (position, node) in nodes.iter().enumerate() {
        match node {
            Node::Birth(variable) => lifetimes[*variable as usize] = Some((position, position)),
            Node::LoopStart => loops.push((position, Vec::new())),
            Node::LoopEnd => {
                for variable in loops.pop().into_iter().flat_map(|(_, carried)| carried) {
                    lifetimes[variable] = lifetimes[variable].map(|(birth, _)| (birth, position));
                }
            }
            Node::Instruction(draft) => {
                for variable in draft.operands.iter().map(|operand| operand.variable as usize) {
                    let (birth, death) = lifetimes[variable].get_or_insert((position, position));
                    *death = position;
                    let outermost = loops.partition_point(|(start, _)| start < birth);
                    if let Some((_, carried)) = loops.get_mut(outermost) {
                        carried.push(variable);
                    }
                }
            }
            Node::Label(_) => {}
        }
    }
    lifetimes
}

fn allocate(code: &mut Code, variables: &[Variable], lifetimes: &[Option<(usize, usize)>]) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Event {
        // An instruction reads all that it needs of an element before it writes it, so it may overwrite an operand.
        Death,
        Birth,
        DeathAtBirth,
    }
    let mut events = Vec::new();
    for (id, (variable, lifetime)) in variables.iter().zip(lifetimes).enumerate() {
        match (variable.life, *lifetime) {
            (Life::Permanent, _) | (Life::Constant, Some(_)) => events.push((None, Event::Birth, id)),
            (_, Some((birth, death))) => {
                events.push((Some(birth), Event::Birth, id));
                events.push((Some(death), if death == birth { Event::DeathAtBirth } else { Event::Death }, id));
            }
            (_, None) => {}
        }
    }
    events.sort_unstable();
    let mut addresses = vec![0; variables.len()];
    let mut vacant: FxHashMap<(bool, usize), Vec<usize>> = FxHashMap::default();
    for (_, event, id) in events {
        let Variable { varies, size, .. } = variables[id];
        let vacant = vacant.entry((varies, size)).or_default();
        if event == Event::Birth {
            let end = if varies { &mut code.rows } else { &mut code.scalars };
            addresses[id] = vacant.pop().unwrap_or_else(|| std::mem::replace(end, end.saturating_add(size)));
        } else {
            vacant.push(addresses[id]);
        }
    }
    addresses
}
