//! Builds a program statement by statement, and simplifies it on the way.
//!
//! The builder folds constants, gives equal operations one name, places each operation outside every loop that it
//! does not depend on, and replaces a load by the value that it is known to give.

mod contents;
mod control;
mod fold;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::contents::Contents;
use super::{Block, Indexes, Loop, MemoryId, Name, Op, Program, Random, Site, SiteId, Stmt, Term, Type, Value};

/// How far the builder may depart from the program as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Licence {
    /// Every number keeps its bits.
    Exact,
    /// Roundings may change, as when a division becomes a product with a reciprocal.
    Algebra,
    /// Arithmetic may also leave a branch in order to leave a loop. A derivative would then take zero times
    /// whatever the branch guarded against, so this is for programs that will not be differentiated.
    Speculation,
}

pub struct Builder {
    program: Program,
    licence: Licence,
    scopes: Vec<Scope>,
    facts: Vec<Facts>,
    /// The depth of the scope that declares each local memory.
    homes: FxHashMap<MemoryId, usize>,
    /// The pure operations that have a name in an open scope.
    named: FxHashMap<Op, Name>,
    /// The conditions that a check in an open scope has made sure of.
    checked: FxHashSet<Value>,
    sites: FxHashMap<Arc<Site>, SiteId>,
}

struct Facts {
    depth: usize,
    /// A loop's index has none.
    op: Option<Op>,
    /// The least and the greatest that an int can be.
    range: (i64, i64),
}

#[derive(Default)]
struct Scope {
    kind: ScopeKind,
    stmts: Block,
    named: Vec<Op>,
    checked: Vec<Value>,
    contents: FxHashMap<MemoryId, Contents>,
}

/// The outer memories that a loop writes, if they are known before its body is.
pub type Writes = Option<BTreeSet<MemoryId>>;

#[derive(Default)]
enum ScopeKind {
    #[default]
    Outermost,
    Then(Value),
    Otherwise(Value, Box<Scope>),
    For(Loop, Writes),
    While(MemoryId, Writes),
}

impl ScopeKind {
    fn is_loop(&self) -> bool {
        matches!(self, Self::For(..) | Self::While(..))
    }

    /// Whether the scope runs whenever the one around it does.
    fn always_runs(&self) -> bool {
        matches!(self, Self::For(counted, _) if counted.trips.never_zero)
    }
}

impl Builder {
    pub fn new(licence: Licence) -> Self {
        Self::like(&Program::default(), licence)
    }

    /// Starts an empty program that has the memories and sites of another.
    pub fn like(other: &Program, licence: Licence) -> Self {
        Self {
            program: Program { memories: other.memories.clone(), sites: other.sites.clone(), ..Program::default() },
            licence,
            scopes: vec![Scope::default()],
            facts: Vec::new(),
            homes: FxHashMap::default(),
            named: FxHashMap::default(),
            checked: FxHashSet::default(),
            sites: FxHashMap::default(),
        }
    }

    pub fn finish(mut self) -> Program {
        debug_assert_eq!(self.depth(), 0);
        self.program.body = self.scopes.swap_remove(0).stmts;
        self.program
    }

    /// The names, memories and sites so far.
    pub fn program(&mut self) -> &mut Program {
        &mut self.program
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.program.type_of(value)
    }

    /// The number of branches and loops around the next statement.
    pub fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    /// The least depth at which all of these values are visible.
    pub fn depth_of(&self, values: &[Value]) -> usize {
        values.iter().filter_map(|value| value.name()).map(|name| self.facts[name.index()].depth).max().unwrap_or(0)
    }

    pub fn site(&mut self, site: Site) -> SiteId {
        *self.sites.entry(Arc::new(site)).or_insert_with_key(|site| {
            self.program.sites.push(site.clone());
            SiteId(self.program.sites.len() as u32 - 1)
        })
    }

    /// Declares a memory just before the open branch or loop at this depth, or here if there is none.
    pub fn declare_at(&mut self, depth: usize, memory: MemoryId, sizes: Indexes) {
        self.homes.insert(memory, depth);
        self.scopes[depth].stmts.push(Stmt::Declare { memory, sizes });
    }

    pub fn random(&mut self, kind: Random, arguments: &[Value]) -> Value {
        self.define(self.depth(), Op::Random(kind, arguments.into()), Type::Real).into()
    }

    pub fn target(&mut self, term: Term, value: Value) {
        if value.number() != Some(0.0) {
            self.push(Stmt::Target(term, value));
        }
    }

    pub fn print(&mut self, site: SiteId, values: Vec<Value>) {
        self.push(Stmt::Print { site, values });
    }

    pub fn check(&mut self, condition: Value, site: SiteId, values: Vec<Value>) {
        if self.truth(condition) == Some(true) || self.checked.contains(&condition) {
            return;
        }
        let least = self.depth_of(&values).max(self.depth_of(&[condition]));
        let depth = self.rise(self.depth(), least, ScopeKind::always_runs);
        self.checked.insert(condition);
        self.scopes[depth].checked.push(condition);
        self.scopes[depth].stmts.push(Stmt::Check { condition, site, values });
    }

    fn push(&mut self, stmt: Stmt) {
        let depth = self.depth();
        self.scopes[depth].stmts.push(stmt);
    }

    fn op_of(&self, value: Value) -> Option<&Op> {
        self.facts[value.name()?.index()].op.as_ref()
    }

    /// The depth reached by leaving scopes for as long as `may_leave` allows, down to `least`.
    fn rise(&self, mut depth: usize, least: usize, may_leave: impl Fn(&ScopeKind) -> bool) -> usize {
        while depth > least && may_leave(&self.scopes[depth].kind) {
            depth -= 1;
        }
        depth
    }

    /// Where a pure operation belongs.
    fn place_of(&self, op: &Op, ty: Type) -> usize {
        let least = self.depth_of(&op.operands());
        let sure = self.rise(self.depth(), least, ScopeKind::always_runs);
        match op {
            Op::Load(_) => sure,
            Op::Unary(super::Unary::ToReal, _) => least,
            _ if ty == Type::Int => least,
            _ if self.licence == Licence::Speculation => {
                (least..sure).find(|&depth| self.scopes[depth + 1].kind.is_loop()).unwrap_or(sure)
            }
            _ => sure,
        }
    }

    /// The name of an operation whose result depends on its operands alone.
    fn pure(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&name) = self.named.get(&op) {
            return name.into();
        }
        if let (low, high) = self.range_of_op(&op, ty)
            && low == high
        {
            return Value::Int(low as i32);
        }
        let depth = self.place_of(&op, ty);
        let name = self.define(depth, op.clone(), ty);
        self.named.insert(op.clone(), name);
        self.scopes[depth].named.push(op);
        name.into()
    }

    fn define(&mut self, depth: usize, op: Op, ty: Type) -> Name {
        let name = self.program.add_name(ty);
        self.facts.push(Facts { depth, range: self.range_of_op(&op, ty), op: Some(op.clone()) });
        self.scopes[depth].stmts.push(Stmt::Let(name, op));
        name
    }
}
