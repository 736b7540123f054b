//! Cuts a program's longest loop into portions that can run at once, so that a few chains can use many cores.
//!
//! The cut follows from the program alone, so results do not depend on the number of cores.

use std::ops::Range;
use std::slice;

use super::edit::{self, Axis, Definitions, Writer};
use crate::ir::{Binary, Effects, Loop, MemoryId, Place, Program, Role, Stmt, Type, Value, Variation, work};

const MOST_PORTIONS: usize = 16;
/// The work that repays handing it to another thread.
const LEAST_WORK: f64 = 50_000.0;
/// What all portions may repeat, as a share of the loop's work.
const OVERHEAD: f64 = 0.03;

/// A program in parts.
pub struct Portions {
    /// Each takes the program's input. Its output is what some turns of the loop add to the memories outside it.
    pub parts: Vec<Program>,
    /// The program without the loop. Its input is the program's, and then the sum of the parts' outputs.
    pub rest: Program,
}

/// A memory that the loop adds to, and where its elements are in a part's output.
struct Sum {
    memory: MemoryId,
    sizes: Vec<usize>,
    elements: Range<usize>,
}

/// Gives nothing unless one loop is nearly all of a finished program's work, and its turns only add to sums.
pub fn portions(program: &Program) -> Option<Portions> {
    let works = program.body.iter().map(|stmt| work::serial(slice::from_ref(stmt)));
    let (at, work) = works.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|most| most.1 >= 2.0 * LEAST_WORK)?;
    let Stmt::For(counted) = &program.body[at] else { return None };
    let (from, turns) = (i64::from(counted.from.int()?), i64::from(Axis::of(counted)?.turns));
    let sums = sums(program, counted)?;
    let length = sums.last()?.elements.end;

    let start = head(program, at, &sums, length);
    let repeated = work::serial(&start.body[..start.body.len() - 1]) + 3.0 * length as f64;
    let count = ((work / repeated.max(LEAST_WORK * OVERHEAD) * OVERHEAD) as i64).min(turns).min(MOST_PORTIONS as i64);
    // A power of two shares out evenly among the usual numbers of cores.
    let count = 1 << count.checked_ilog2().filter(|&doublings| doublings > 0)?;
    let part = |portion: i64| {
        let mut part = start.clone();
        if let Some(Stmt::For(counted)) = part.body.last_mut() {
            [counted.from, counted.to] =
                [portion, portion + 1].map(|end| Value::Int((from + turns * end / count) as i32));
            counted.trips.mean /= count as f64;
        }
        part
    };
    Some(Portions { parts: (0..count).map(part).collect(), rest: rest(program, at, &sums, length) })
}

/// What a loop adds to, if it changes nothing otherwise.
fn sums(program: &Program, counted: &Loop) -> Option<Vec<Sum>> {
    let (effects, definitions, variation) =
        (Effects::of(&counted.body), Definitions::of(program), Variation::of(program));
    let mut end = 0;
    let sum = |memory: MemoryId| {
        let sizes = match program.memory(memory).role {
            Role::LogDensity => Vec::new(),
            Role::Output { size } => vec![size],
            _ => edit::constant_sizes(definitions.sizes(memory)?)?,
        };
        let elements = end..end + sizes.iter().product::<usize>();
        end = elements.end;
        let is_real = program.memory(memory).ty == Type::Real && variation.memory_varies(memory);
        (is_real && effects.only_adds_to(memory)).then_some(Sum { memory, sizes, elements })
    };
    let grows = edit::any(&program.body, |stmt| matches!(stmt, Stmt::Grow { .. }));
    effects.written().map(sum).collect::<Option<_>>().filter(|_| !effects.ordered && !grows)
}

/// The program up to the end of the loop, which adds to the output instead.
fn head(program: &Program, at: usize, sums: &[Sum], length: usize) -> Program {
    let mut head = Program { body: program.body[..at].to_vec(), ..program.clone() };
    let is_result = |memory| matches!(program.memory(memory).role, Role::Output { .. } | Role::LogDensity);
    edit::retain(&mut head.body, &|stmt| !stmt.written().is_some_and(is_result));
    let output = resize(&mut head, |role| matches!(role, Role::Output { .. }), |_| Role::Output { size: length });
    let mut counted = vec![program.body[at].clone()];
    edit::rewrite_block(&mut head, &mut counted, &mut |writer, stmt| match stmt {
        Stmt::Add(place, value) if let Some(sum) = sums.iter().find(|sum| sum.memory == place.memory) => {
            let element = sum.element(writer, &place, 0);
            writer.add(Place::new(output, &[element]), value);
        }
        other => writer.block.push(other),
    });
    head.body.extend(counted);
    super::prune::prune(&mut head);
    head
}

fn rest(program: &Program, at: usize, sums: &[Sum], length: usize) -> Program {
    let (mut rest, mut first, mut additions) = (program.clone(), 0, Vec::new());
    let lengthen = |role: &Role| {
        first = if let Role::Input { size } = role { *size } else { 0 };
        Role::Input { size: first + length }
    };
    let input = resize(&mut rest, |role| matches!(role, Role::Input { .. }), lengthen);
    for sum in sums {
        let mut writer = Writer::new(&mut rest, &mut additions);
        let sizes: Vec<Value> = sum.sizes.iter().map(|&size| Value::Int(size as i32)).collect();
        writer.each_element(Place::cell(sum.memory), &sizes, &mut |writer, place| {
            let element = sum.element(writer, &place, first);
            let value = writer.load(Place::new(input, &[element]));
            writer.add(place, value);
        });
    }
    rest.body.splice(at..=at, additions);
    super::prune::prune(&mut rest);
    rest
}

/// Changes the role of the input or the output, and gives its memory.
fn resize(program: &mut Program, is_it: impl Fn(&Role) -> bool, change: impl FnOnce(&Role) -> Role) -> MemoryId {
    let at = program.memories.iter().position(|memory| is_it(&memory.role)).expect("a gradient has both");
    program.memories[at].role = change(&program.memories[at].role);
    MemoryId(at as u32)
}

impl Sum {
    /// Where a place is among all the sums' elements, if they start at `first`.
    fn element(&self, writer: &mut Writer<'_>, place: &Place, first: usize) -> Value {
        let within = place.indexes.iter().zip(&self.sizes).fold(Value::Int(0), |outer, (&index, &size)| {
            let start = writer.binary(Binary::Multiply, outer, Value::Int(size as i32));
            writer.binary(Binary::Add, start, index)
        });
        writer.binary(Binary::Add, within, Value::Int((first + self.elements.start) as i32))
    }
}
