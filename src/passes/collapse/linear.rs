//! Recognises the square of a linear form in a loop, and writes the code that lists its coefficients, row by row.

use rustc_hash::FxHashSet;

use crate::ir::{
    Binary, Block, Effects, Indexes, Loop, MemoryId, Name, Op, Place, Program, Role, Stmt, Term, Type, Unary, Value,
    Variation, walk,
};
use crate::passes::edit::{self, Definitions, Writer};
use crate::passes::skeleton::is_shared;

const MOST_FEATURES: usize = 400;
/// The most operations that are followed, since a value that is used twice is followed twice.
const MOST_STEPS: usize = 5000;

/// What a term does to a linear form: `factor (scales × form)²`.
pub struct Square {
    factor: Value,
    scales: Vec<Value>,
}

/// A product of values from outside the loop.
#[derive(Clone, PartialEq)]
pub struct Feature {
    factors: Vec<Value>,
    element: Option<Place>,
}

/// The code that records one row of a table: the number of the run from one, each feature's coefficient, a constant.
pub struct Rows {
    pub features: Vec<Feature>,
    pub table: MemoryId,
    count: MemoryId,
    row: Name,
    constant_column: Name,
    code: Block,
}

/// The factor and the base, if a value is a constant times a square.
pub fn squared(definitions: &Definitions, value: Value) -> Option<(Value, Value)> {
    let &Op::Binary(Binary::Multiply, square, factor @ Value::Real(_)) = definitions.op(value)? else { return None };
    let &Op::Binary(Binary::Multiply, x, y) = definitions.op(square)? else { return None };
    (x == y).then_some((factor, x))
}

/// Each term of a loop that is the square of a linear form.
pub fn squares(
    program: &mut Program,
    counted: &Loop,
    variation: &Variation,
    definitions: &Definitions,
) -> Vec<(Value, Square, Rows)> {
    let terms =
        counted.body.iter().filter_map(|stmt| if let Stmt::Target(_, value) = stmt { Some(*value) } else { None });
    let terms: Vec<_> = terms
        .filter(|&value| definitions.used_once(value))
        .filter_map(|value| Some((value, squared(definitions, value)?)))
        .collect();
    if terms.is_empty() {
        return Vec::new();
    }
    let (mut inside, effects) = (FxHashSet::default(), Effects::of(&counted.body));
    walk(&counted.body, &mut |stmt| match stmt {
        Stmt::Let(name, _) | Stmt::For(Loop { index: name, .. }) => inside.extend([Value::from(*name)]),
        _ => {}
    });
    inside.insert(counted.index.into());
    let mut found = Vec::new();
    for (value, (factor, mut form)) in terms {
        let mut scales = Vec::new();
        loop {
            match definitions.op(form) {
                Some(&(Op::Binary(Binary::Multiply, rest, scale) | Op::Binary(Binary::Multiply, scale, rest)))
                    if inside.contains(&rest) && !inside.contains(&scale) =>
                {
                    scales.push(scale);
                    form = rest;
                }
                _ => break,
            }
        }
        let rows = Rows {
            features: Vec::new(),
            table: edit::local(program, "", Type::Real, Some(0.0)),
            count: edit::local(program, "", Type::Int, Some(0.0)),
            row: program.add_name(Type::Int),
            constant_column: program.add_name(Type::Int),
            code: Vec::new(),
        };
        let mut reader =
            Reader { variation, definitions, body: &counted.body, inside: &inside, effects: &effects, rows, steps: 0 };
        let mut code = Vec::new();
        if reader.spread(&mut Writer::new(program, &mut code), form, Value::real(1.0), &[]).is_some() {
            found.push((value, Square { factor, scales }, Rows { code, ..reader.rows }));
        }
    }
    found
}

fn product(writer: &mut Writer<'_>, first: Value, more: &[Value]) -> Value {
    more.iter().fold(first, |product, &factor| writer.binary(Binary::Multiply, product, factor))
}

impl Square {
    pub fn write(&self, writer: &mut Writer<'_>, term: Term, form: Value) {
        let base = product(writer, form, &self.scales);
        let value = product(writer, base, &[base, self.factor]);
        writer.block.push(Stmt::Target(term, value));
    }
}

impl Feature {
    pub fn value(&self, writer: &mut Writer<'_>) -> Value {
        let element = self.element.clone().map_or(Value::real(1.0), |place| writer.load(place));
        product(writer, element, &self.factors)
    }
}

impl Rows {
    pub fn stride(&self) -> usize {
        self.features.len() + 2
    }

    pub fn declare(&self, writer: &mut Writer<'_>, most_rows: i32) {
        writer.program.memories[self.table.index()].role = Role::Result;
        writer.block.extend([
            Stmt::Declare {
                memory: self.table,
                sizes: [Value::Int(most_rows), Value::Int(self.stride() as i32)].into(),
            },
            Stmt::Declare { memory: self.count, sizes: Indexes::new() },
        ]);
    }

    pub fn record(&self, writer: &mut Writer<'_>, run: Value) {
        writer.block.push(Stmt::Let(self.row, Op::Load(Place::cell(self.count))));
        writer.block.push(Stmt::Let(self.constant_column, edit::copy_of(Value::Int(self.stride() as i32 - 1))));
        writer.add(Place::cell(self.count), Value::Int(1));
        let run = writer.binary(Binary::Add, run, Value::Int(1));
        let run = writer.unary(Unary::ToReal, run);
        writer.store(Place::new(self.table, &[self.row.into(), Value::Int(0)]), run);
        writer.block.extend(self.code.iter().cloned());
    }
}

struct Reader<'a> {
    variation: &'a Variation,
    definitions: &'a Definitions,
    body: &'a [Stmt],
    /// The values that differ from row to row.
    inside: &'a FxHashSet<Value>,
    effects: &'a Effects,
    rows: Rows,
    steps: usize,
}

impl Reader<'_> {
    /// Writes the code that adds `coefficient × factors × value` to the row, unless that is not linear.
    fn spread(&mut self, writer: &mut Writer<'_>, value: Value, coefficient: Value, factors: &[Value]) -> Option<()> {
        self.steps = Some(self.steps + 1).filter(|&steps| steps < MOST_STEPS)?;
        let (variation, inside) = (self.variation, self.inside);
        if !variation.varies(value) {
            let coefficient = writer.binary(Binary::Multiply, coefficient, value);
            return self.add(writer, coefficient, factors, None);
        } else if !inside.contains(&value) {
            return self.add(writer, coefficient, &[factors, &[value]].concat(), None);
        }
        let negated = |writer: &mut Writer<'_>| writer.unary(Unary::Negate, coefficient);
        match *self.definitions.op(value)? {
            Op::Unary(Unary::Negate, x) => {
                let coefficient = negated(writer);
                self.spread(writer, x, coefficient, factors)
            }
            Op::Binary(op @ (Binary::Add | Binary::Subtract), x, y) => {
                self.spread(writer, x, coefficient, factors)?;
                let coefficient = if op == Binary::Add { coefficient } else { negated(writer) };
                self.spread(writer, y, coefficient, factors)
            }
            Op::Binary(op @ (Binary::Multiply | Binary::Divide), x, by) | Op::Binary(op @ Binary::Multiply, by, x)
                if !variation.varies(by) =>
            {
                let coefficient = writer.binary(op, coefficient, by);
                self.spread(writer, x, coefficient, factors)
            }
            Op::Binary(Binary::Multiply, x, by) | Op::Binary(Binary::Multiply, by, x) if !inside.contains(&by) => {
                self.spread(writer, x, coefficient, &[factors, &[by]].concat())
            }
            Op::Load(ref place) if place.indexes.iter().any(|&index| variation.varies(index)) => None,
            Op::Load(ref place)
                if self.effects.loaded.contains(&place.memory) && !self.effects.writes(place.memory) =>
            {
                self.add(writer, coefficient, factors, Some(place))
            }
            Op::Load(ref place) if place.indexes.is_empty() => {
                self.spread_sum(writer, value, place.memory, coefficient, factors)
            }
            _ => None,
        }
    }

    /// A cell of the loop's body that is set, and then added to, before this load of it.
    fn spread_sum(
        &mut self,
        writer: &mut Writer<'_>,
        load: Value,
        cell: MemoryId,
        coefficient: Value,
        factors: &[Value],
    ) -> Option<()> {
        let end = self.body.iter().position(|stmt| matches!(stmt, Stmt::Let(name, _) if load == (*name).into()))?;
        let starts = |stmt: &Stmt| match stmt {
            Stmt::Declare { memory, .. } => *memory == cell && writer.program.memory(cell).fill == Some(0.0),
            _ => matches!(stmt, Stmt::Store(place, _) if place.memory == cell),
        };
        let start = self.body[..end].iter().rposition(starts)?;
        if let Stmt::Store(_, first) = self.body[start] {
            self.spread(writer, first, coefficient, factors)?;
        }
        let writes = |stmt: &&Stmt| Effects::of(std::slice::from_ref(stmt)).writes(cell);
        self.body[start + 1..end]
            .iter()
            .filter(writes)
            .try_for_each(|stmt| self.spread_additions(writer, stmt, cell, coefficient, factors))
    }

    /// Runs a statement's shared part again, with what it adds to a cell spread instead.
    fn spread_additions(
        &mut self,
        writer: &mut Writer<'_>,
        stmt: &Stmt,
        cell: MemoryId,
        coefficient: Value,
        factors: &[Value],
    ) -> Option<()> {
        match stmt {
            Stmt::Add(place, value) if place.memory == cell => {
                return self.spread(writer, *value, coefficient, factors);
            }
            // Run again, a statement must give the same values and change nothing.
            _ if stmt.written().is_some_and(|memory| memory == cell || is_shared(self.variation, stmt)) => return None,
            Stmt::Let(_, Op::Load(place))
                if is_shared(self.variation, stmt) && writer.program.table(place.memory).is_none() =>
            {
                return None;
            }
            Stmt::Let(..) if is_shared(self.variation, stmt) => writer.block.push(stmt.clone()),
            Stmt::If { .. } | Stmt::For(_) if !self.variation.diverges(stmt) => {
                let mut copy = stmt.clone();
                for block in copy.blocks_mut() {
                    for inner in std::mem::take(block) {
                        self.spread_additions(
                            &mut Writer::new(writer.program, block),
                            &inner,
                            cell,
                            coefficient,
                            factors,
                        )?;
                    }
                }
                writer.block.push(copy);
            }
            _ if Effects::of(std::slice::from_ref(stmt)).writes(cell) => return None,
            _ => {}
        }
        Some(())
    }

    fn add(
        &mut self,
        writer: &mut Writer<'_>,
        coefficient: Value,
        factors: &[Value],
        element: Option<&Place>,
    ) -> Option<()> {
        let column = if factors.is_empty() && element.is_none() {
            self.rows.constant_column.into()
        } else {
            self.column(writer, factors, element)?
        };
        writer.add(Place::new(self.rows.table, &[self.rows.row.into(), column]), coefficient);
        Some(())
    }

    /// A feature's column. Every element that the rows could reach in an array is a feature.
    fn column(&mut self, writer: &mut Writer<'_>, factors: &[Value], element: Option<&Place>) -> Option<Value> {
        let mut factors = factors.to_vec();
        factors.sort_unstable();
        let (mut elements, mut offset) = (vec![element.cloned()], Value::Int(0));
        for (dimension, &index) in element
            .iter()
            .flat_map(|place| place.indexes.iter().enumerate())
            .filter(|(_, index)| self.inside.contains(index))
        {
            let size = self.definitions.sizes(element?.memory)?[dimension]
                .int()
                .filter(|&size| size as usize * elements.len() <= MOST_FEATURES)?;
            let at = |mut place: Place, position| {
                place.indexes[dimension] = Value::Int(position);
                Some(place)
            };
            elements = elements
                .into_iter()
                .flatten()
                .flat_map(|place| (0..size).map(move |position| at(place.clone(), position)))
                .collect();
            let start = writer.binary(Binary::Multiply, offset, Value::Int(size));
            offset = writer.binary(Binary::Add, start, index);
        }
        let block: Vec<_> = elements.into_iter().map(|element| Feature { factors: factors.clone(), element }).collect();
        let features = &mut self.rows.features;
        let first = features.windows(block.len().max(1)).position(|known| *known == block).unwrap_or_else(|| {
            features.extend_from_slice(&block);
            features.len() - block.len()
        });
        (features.len() <= MOST_FEATURES).then(|| writer.binary(Binary::Add, offset, Value::Int(first as i32 + 1)))
    }
}
