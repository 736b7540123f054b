//! Small tools for looking at and editing a program's tree.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ir::{
    Binary, Block, Effects, Indexes, Loop, MemoryId, Name, Op, Place, Program, Role, Site, SiteId, Stmt, Table, Trips,
    Type, Unary, Value, walk,
};

/// Appends statements to a block, as they are.
pub struct Writer<'a> {
    pub program: &'a mut Program,
    pub block: &'a mut Block,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a mut Program, block: &'a mut Block) -> Self {
        Self { program, block }
    }

    fn define(&mut self, op: Op, ty: Type) -> Value {
        let name = self.program.add_name(ty);
        self.block.push(Stmt::Let(name, op));
        name.into()
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        self.define(Op::Unary(op, x), op.result(self.program.type_of(x)))
    }

    pub fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        self.define(Op::Binary(op, x, y), op.result(self.program.type_of(x)))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.define(Op::Select { condition, then, otherwise }, self.program.type_of(then))
    }

    pub fn load(&mut self, place: Place) -> Value {
        let ty = self.program.memory(place.memory).ty;
        self.define(Op::Load(place), ty)
    }

    pub fn store(&mut self, place: Place, value: Value) {
        self.block.push(Stmt::Store(place, value));
    }

    pub fn add(&mut self, place: Place, value: Value) {
        self.block.push(Stmt::Add(place, value));
    }

    pub fn check(&mut self, condition: Value, site: Site, values: Vec<Value>) {
        self.program.sites.push(site.into());
        self.block.push(Stmt::Check { condition, site: SiteId(self.program.sites.len() as u32 - 1), values });
    }

    /// Replaces what a place holds by the result of an operation on it and a value.
    pub fn update(&mut self, place: Place, op: Binary, value: Value) {
        let before = self.load(place.clone());
        let after = self.binary(op, before, value);
        self.store(place, after);
    }

    /// Writes a loop upwards from zero.
    pub fn counting(&mut self, to: Value, body: impl FnOnce(&mut Writer<'_>, Value)) {
        let (index, mut inner) = (self.program.add_name(Type::Int), Vec::new());
        body(&mut Writer::new(self.program, &mut inner), index.into());
        let trips = Trips { never_zero: false, mean: to.number().unwrap_or(Trips::UNKNOWN.mean) };
        self.block.push(Stmt::For(Loop { index, from: Value::Int(0), to, reversed: false, trips, body: inner }));
    }

    /// Writes loops over the elements whose indexes start as those of a place do.
    pub fn each_element(&mut self, mut place: Place, sizes: &[Value], body: &mut dyn FnMut(&mut Writer<'_>, Place)) {
        match sizes.get(place.indexes.len()) {
            Some(&size) => self.counting(size, |writer, index| {
                place.indexes.push(index);
                writer.each_element(place, sizes, body);
            }),
            None => body(self, place),
        }
    }

    /// The number of a loop's turns.
    pub fn turns(&mut self, from: Value, to: Value) -> Value {
        let span = self.binary(Binary::Subtract, to, from);
        self.binary(Binary::Max, span, Value::Int(0))
    }

    pub fn declare(&mut self, label: &str, ty: Type, sizes: &[Value], fill: Option<f64>) -> MemoryId {
        let memory = local(self.program, label, ty, fill);
        self.block.push(Stmt::Declare { memory, sizes: sizes.into() });
        memory
    }

    /// Declares a cell that starts at zero.
    pub fn counter(&mut self, ty: Type) -> Place {
        Place::cell(self.declare("", ty, &[], Some(0.0)))
    }

    /// Declares a memory of zeros for the caller of a run to read.
    pub fn result(&mut self, ty: Type, sizes: &[Value]) -> MemoryId {
        let memory = self.declare("", ty, sizes, Some(0.0));
        self.program.memories[memory.index()].role = Role::Result;
        memory
    }
}

/// A new local memory, not yet declared.
pub fn local(program: &mut Program, label: &str, ty: Type, fill: Option<f64>) -> MemoryId {
    let memory = program.add_memory(label, ty, Role::Local);
    program.memories[memory.index()].fill = fill;
    memory
}

pub fn table(program: &mut Program, label: &str, ty: Type, table: Table) -> MemoryId {
    program.add_memory(label, ty, Role::Table(Arc::new(table)))
}

/// A loop with constant bounds.
#[derive(Clone, Copy)]
pub struct Axis {
    index: Name,
    from: i32,
    pub turns: i32,
}

impl Axis {
    pub fn of(counted: &Loop) -> Option<Self> {
        let (from, to) = (counted.from.int()?, counted.to.int()?);
        Some(Self { index: counted.index, from, turns: to.saturating_sub(from) })
    }

    /// The number of the turn, from zero.
    pub fn turn(&self, writer: &mut Writer<'_>) -> Value {
        writer.binary(Binary::Subtract, self.index.into(), Value::Int(self.from))
    }
}

/// An operation that gives a value as it is, and that simplifying removes.
pub fn copy_of(value: Value) -> Op {
    Op::Select { condition: Value::Int(1), then: value, otherwise: value }
}

pub fn constant_sizes(sizes: &Indexes) -> Option<Vec<usize>> {
    sizes.iter().map(|size| usize::try_from(size.int()?).ok()).collect()
}

pub fn any(block: &[Stmt], mut test: impl FnMut(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found = found || test(stmt));
    found
}

pub fn retain(block: &mut Block, keep: &impl Fn(&Stmt) -> bool) {
    block.retain(keep);
    block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| retain(inner, keep));
}

/// Visits every statement, each before those inside it.
pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        stmt.blocks_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

pub fn places_mut(block: &mut [Stmt], mut visit: impl FnMut(&mut Place)) {
    walk_mut(block, &mut |stmt| {
        if let Stmt::Let(_, Op::Load(place)) | Stmt::Store(place, _) | Stmt::Add(place, _) = stmt {
            visit(place);
        }
    });
}

/// Replaces each statement of a program, innermost first, by whatever `rewrite` appends.
pub fn rewrite(program: &mut Program, mut rewrite: impl FnMut(&mut Writer<'_>, Stmt)) {
    with_body(program, |program, body| rewrite_block(program, body, &mut rewrite));
}

pub fn rewrite_block(program: &mut Program, block: &mut Block, rewrite: &mut impl FnMut(&mut Writer<'_>, Stmt)) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(|inner| rewrite_block(program, inner, rewrite));
        rewrite(&mut Writer::new(program, block), stmt);
    }
}

/// Lends a program's body apart from its names and memories, so that both can change.
pub fn with_body<T>(program: &mut Program, change: impl FnOnce(&mut Program, &mut Block) -> T) -> T {
    let mut body = std::mem::take(&mut program.body);
    let result = change(program, &mut body);
    program.body = body;
    result
}

/// The operation that defines each name, how often the name is used, and the sizes that each memory is declared with.
pub struct Definitions {
    ops: Vec<Option<Op>>,
    uses: Vec<u32>,
    sizes: FxHashMap<MemoryId, Indexes>,
}

impl Definitions {
    pub fn of(program: &Program) -> Self {
        let mut found = Self {
            ops: vec![None; program.names.len()],
            uses: vec![0; program.names.len()],
            sizes: FxHashMap::default(),
        };
        walk(&program.body, &mut |stmt| {
            stmt.operands().iter().filter_map(|value| value.name()).for_each(|name| found.uses[name.index()] += 1);
            if let Stmt::Let(name, op) = stmt {
                found.ops[name.index()] = Some(op.clone());
            } else if let Stmt::Declare { memory, sizes } = stmt {
                found.sizes.insert(*memory, sizes.clone());
            }
        });
        found
    }

    pub fn op(&self, value: Value) -> Option<&Op> {
        self.ops.get(value.name()?.index())?.as_ref()
    }

    pub fn sizes(&self, memory: MemoryId) -> Option<&Indexes> {
        self.sizes.get(&memory)
    }

    pub fn uses(&self, name: Name) -> u32 {
        self.uses.get(name.index()).copied().unwrap_or(0)
    }

    pub fn used_once(&self, value: Value) -> bool {
        value.name().is_some_and(|name| self.uses(name) == 1)
    }
}

/// Replaces every use of a name.
pub fn substitute(block: &mut [Stmt], name: Name, by: Value) {
    let replace = |value: &mut Value| *value = if *value == name.into() { by } else { *value };
    places_mut(block, |place| place.indexes.iter_mut().for_each(replace));
    walk_mut(block, &mut |stmt| match stmt {
        Stmt::Let(_, Op::Unary(_, x)) | Stmt::Store(_, x) | Stmt::Add(_, x) | Stmt::Target(_, x) => replace(x),
        Stmt::Grow { size: x, .. } | Stmt::If { condition: x, .. } => replace(x),
        Stmt::Let(_, Op::Binary(_, x, y)) | Stmt::For(Loop { from: x, to: y, .. }) => {
            [x, y].into_iter().for_each(replace)
        }
        Stmt::Let(_, Op::Select { condition, then, otherwise }) => {
            [condition, then, otherwise].into_iter().for_each(replace)
        }
        Stmt::Let(_, Op::Random(_, values)) | Stmt::Declare { sizes: values, .. } => {
            values.iter_mut().for_each(replace)
        }
        Stmt::Check { condition, values, .. } => values.iter_mut().chain([condition]).for_each(replace),
        Stmt::Print { values, .. } => values.iter_mut().for_each(replace),
        Stmt::Let(_, Op::Load(_)) | Stmt::While { .. } => {}
    });
}

/// For each memory that only one statement of a block touches, that statement's position.
pub fn sole_users(block: &[Stmt]) -> FxHashMap<MemoryId, usize> {
    let mut users = FxHashMap::<MemoryId, Option<usize>>::default();
    for (position, stmt) in block.iter().enumerate() {
        let effects = Effects::of(std::slice::from_ref(stmt));
        for memory in effects.written().chain(effects.loaded.iter().copied()) {
            users
                .entry(memory)
                .and_modify(|user| *user = user.filter(|&user| user == position))
                .or_insert(Some(position));
        }
    }
    users.into_iter().filter_map(|(memory, user)| Some((memory, user?))).collect()
}

/// For each memory that a block writes, the position of the last statement that does, from each statement's effects.
pub fn last_writes(effects: &[Effects]) -> FxHashMap<MemoryId, usize> {
    effects.iter().enumerate().flat_map(|(at, effects)| effects.written().map(move |memory| (memory, at))).collect()
}
