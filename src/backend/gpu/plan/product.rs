//! Finds the two dense products of a regression's gradient, so that they can be made a block of rows at a time.
//!
//! In each turn such a loop multiplies a row of the data by the coefficients, works out a *weight* from that, and adds
//! the row times the weight to some sums. Row by row, that is quick only while both vectors fit in a thread's registers.

use super::{Tile, work};
use crate::ir::{Binary, Effects, Loop, LoopUses, MemoryId, Name, Op, Place, Program, Stmt, Type, Value, walk};

/// With more columns than this, blocks are quicker than registers.
const NARROW: usize = 64;
/// The rows of a block that each slice multiplies together. `shaders/product.wgsl` has them in one vector.
const SLICE_ROWS: usize = 4;
/// The most sums that a slice keeps, in fours.
const MOST_QUADS: usize = 16;

/// A loop whose products have been taken out. Two statements of its body stand for them: a load from the
/// coefficients, which defines `value`, and an addition of the weight to the sums.
#[derive(Clone, Debug)]
pub struct Product {
    pub index: Name,
    pub rows: usize,
    pub columns: usize,
    pub data: MemoryId,
    pub coefficients: MemoryId,
    pub sums: MemoryId,
    pub value: Name,
}

/// How a kernel makes the products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Multiplier {
    /// In `f32`, with nothing that WebGPU lacks.
    Threads,
    /// In `f16`, with sums in `f32`.
    Matrices(Matrices),
}

/// The cooperative matrices of an adapter: squares of `f16` that the threads of a subgroup multiply together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Matrices {
    pub side: u32,
    pub subgroup_threads: u32,
}

impl Matrices {
    /// The subgroups of a workgroup. Each takes one matrix's worth of a block's rows, and then of its columns.
    pub(crate) const SUBGROUPS: u32 = 4;
    /// The matrices that a workgroup's chains span.
    pub(crate) const SPAN: u32 = 2;

    pub fn tile(self) -> Tile {
        let chains = Self::SPAN * self.side;
        Tile { chains, slices: Self::SUBGROUPS * self.subgroup_threads / chains }
    }

    pub(crate) fn block_rows(self) -> usize {
        (Self::SUBGROUPS * self.side) as usize
    }

    /// The distance between rows in workgroup memory. The gap spreads a matrix over the banks.
    pub(crate) fn stride(self) -> usize {
        self.tile().chains as usize + 8
    }
}

impl Multiplier {
    pub fn block_rows(self, slices: u32) -> usize {
        match self {
            Self::Threads => SLICE_ROWS * slices as usize,
            Self::Matrices(matrices) => matrices.block_rows(),
        }
    }

    /// A chain's share of the workgroup memory that a block takes.
    pub fn workgroup_words(self, slices: u32) -> usize {
        match self {
            Self::Threads => self.block_rows(slices),
            // A word for each product, and half of one for each weight.
            Self::Matrices(matrices) => {
                (3 * matrices.block_rows() * matrices.stride()).div_ceil(2 * matrices.tile().chains as usize)
            }
        }
    }
}

impl Product {
    /// The program without the products of its longest loop, if it has them.
    pub fn extract(program: &Program) -> Option<(Program, Self)> {
        let work = |at: &usize| work::serial(&program.body[*at..=*at]);
        let longest = (0..program.body.len()).max_by(|first, second| work(first).total_cmp(&work(second)))?;
        let Stmt::For(counted) = &program.body[longest] else { return None };
        let rows = usize::try_from(counted.to.int()?).ok().filter(|_| counted.from == Value::Int(0))?;
        let inner = || counted.body.iter().enumerate();
        let (first, dot) = inner().find_map(|(at, stmt)| Some((at, Pass::of(program, stmt, counted.index)?.dot()?)))?;
        let (second, spread) = inner().skip(first + 1).find_map(|(at, stmt)| {
            Some((at, Pass::of(program, stmt, counted.index).filter(|pass| pass.data == dot.data)?.spread()?))
        })?;
        let mut uses = 0;
        walk(&counted.body, &mut |stmt| uses += usize::from(stmt.place().is_some_and(|at| at.memory == spread.sums)));
        let is_whole = program.table(dot.data)?.sizes[0] >= rows && rows > 0;
        let effects = Effects::of(&counted.body);
        let are_outer = effects.loaded.contains(&dot.coefficients) && effects.added.contains(&spread.sums);
        if uses != 1 || !is_whole || !are_outer || !LoopUses::of(program, counted).independent() {
            return None;
        }

        let (mut body, start) = (counted.body.clone(), |memory| Place::new(memory, &[Value::Int(0)]));
        body[second] = Stmt::Add(start(spread.sums), spread.weight);
        body[first] = Stmt::Add(Place::cell(dot.total), dot.value.into());
        body.insert(first, Stmt::Let(dot.value, Op::Load(start(dot.coefficients))));
        let mut program = program.clone();
        program.body[longest] = Stmt::For(Loop { body, ..*counted });
        let (Dot { data, columns, coefficients, value, .. }, sums) = (dot, spread.sums);
        Some((program, Self { index: counted.index, rows, columns, data, coefficients, sums, value }))
    }

    /// Whether this many slices had better make the products in blocks than row by row.
    pub fn suits_threads(&self, slices: u32) -> bool {
        self.columns > NARROW && slices > 1 && self.owned_quads(slices) <= MOST_QUADS
    }

    /// Whether the coefficients are enough to fill some matrices, and few enough to stay in registers.
    pub fn suits_matrices(&self, matrices: Matrices) -> bool {
        (matrices.side as usize..=2 * matrices.block_rows()).contains(&self.columns)
    }

    /// The sums that each slice keeps, in fours.
    pub fn owned_quads(&self, slices: u32) -> usize {
        self.columns.div_ceil(4 * slices as usize)
    }

    /// The instructions that threads take over one row's products.
    pub fn row_work(&self) -> f64 {
        3.0 * self.columns as f64
    }
}

/// A loop along a row of the data, which adds each element times a factor to a target.
struct Pass<'a> {
    counted: &'a Loop,
    data: MemoryId,
    columns: usize,
    term: Name,
    factor: Value,
    target: &'a Place,
}

struct Dot {
    data: MemoryId,
    columns: usize,
    coefficients: MemoryId,
    total: MemoryId,
    value: Name,
}

struct Spread {
    weight: Value,
    sums: MemoryId,
}

impl<'a> Pass<'a> {
    fn of(program: &Program, stmt: &'a Stmt, row: Name) -> Option<Self> {
        let Stmt::For(counted) = stmt else { return None };
        let [loads @ .., Stmt::Let(term, Op::Binary(Binary::Multiply, x, y)), Stmt::Add(target, added)] =
            &counted.body[..]
        else {
            return None;
        };
        let (element, data, columns) = loads.iter().find_map(|stmt| {
            let Stmt::Let(name, Op::Load(place)) = stmt else { return None };
            let table =
                program.table(place.memory).filter(|_| place.indexes[..] == [row.into(), counted.index.into()])?;
            Some((Value::from(*name), place.memory, table.sizes[1]))
        })?;
        let factor = [(*x, *y), (*y, *x)].into_iter().find(|&(ours, other)| ours == element && other != element)?.1;
        let spans_the_row = [counted.from, counted.to] == [Value::Int(0), Value::Int(columns as i32)];
        let is_real = program.type_of(element) == Type::Real;
        (spans_the_row && is_real && *added == (*term).into()).then_some(Self {
            counted,
            data,
            columns,
            term: *term,
            factor,
            target,
        })
    }

    fn is_along(&self, place: &Place) -> bool {
        place.indexes[..] == [self.counted.index.into()]
    }

    /// The factor is a vector's element, and the target a cell.
    fn dot(self) -> Option<Dot> {
        let coefficients = self.counted.body.iter().find_map(|stmt| match stmt {
            Stmt::Let(name, Op::Load(place)) if self.factor == (*name).into() && self.is_along(place) => {
                Some(place.memory)
            }
            _ => None,
        })?;
        let Self { data, columns, term: value, target, .. } = self;
        let is_plain = self.counted.body.len() == 4 && target.indexes.is_empty();
        is_plain.then_some(Dot { data, columns, coefficients, total: target.memory, value })
    }

    /// The factor is the same all along, and the target a vector's element.
    fn spread(self) -> Option<Spread> {
        let is_plain = self.counted.body.len() == 3 && self.is_along(self.target);
        is_plain.then_some(Spread { weight: self.factor, sums: self.target.memory })
    }
}
