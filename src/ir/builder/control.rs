//! Opens and closes branches and loops.

use super::{Builder, Facts, Scope, ScopeKind, Writes};
use crate::ir::{Binary, Loop, MemoryId, Place, Stmt, Trips, Type, Unary, Value};

impl Builder {
    /// Whether a condition is known to hold here, or known not to.
    pub fn truth(&self, condition: Value) -> Option<bool> {
        let (low, high) = self.range(condition);
        if low > 0 || high < 0 || low == high {
            return Some(low != 0);
        }
        self.scopes.iter().find_map(|scope| match scope.kind {
            ScopeKind::Then(taken) if taken == condition => Some(true),
            ScopeKind::Otherwise(refused, _) if refused == condition => Some(false),
            _ => None,
        })
    }

    /// Opens a loop upwards over `from..to`, of which nothing else is known, and gives its index.
    pub fn begin_for(&mut self, from: Value, to: Value) -> Value {
        self.begin_loop(from, to, false, Trips::UNKNOWN, None)
    }

    pub fn begin_loop(&mut self, from: Value, to: Value, reversed: bool, mut trips: Trips, writes: Writes) -> Value {
        let count = self.binary(Binary::Subtract, to, from);
        trips.never_zero |= self.range(count).0 > 0;
        if let Some(count) = count.int() {
            trips = Trips { never_zero: count > 0, mean: count.max(0).into() };
        }
        let index = self.program.add_name(Type::Int);
        let low = self.range(from).0;
        self.facts.push(Facts { depth: self.depth() + 1, op: None, range: (low, low.max(self.range(to).1 - 1)) });
        self.open(ScopeKind::For(Loop { index, from, to, reversed, trips, body: Vec::new() }, writes));
        index.into()
    }

    pub fn begin_while(&mut self, running: MemoryId, writes: Writes) {
        self.open(ScopeKind::While(running, writes));
    }

    pub fn begin_if(&mut self, condition: Value) {
        self.open(ScopeKind::Then(condition));
    }

    pub fn begin_otherwise(&mut self) {
        let then = self.close();
        let ScopeKind::Then(condition) = then.kind else { unreachable!("no branch is open") };
        self.open(ScopeKind::Otherwise(condition, Box::new(then)));
    }

    /// Closes the innermost branch or loop.
    pub fn end(&mut self) {
        let mut scope = self.close();
        match std::mem::take(&mut scope.kind) {
            ScopeKind::Then(condition) => self.end_if(condition, scope, Scope::default()),
            ScopeKind::Otherwise(condition, then) => self.end_if(condition, *then, scope),
            ScopeKind::For(counted, _) => {
                self.forget_writes(&scope);
                if !scope.stmts.is_empty() {
                    self.push(Stmt::For(Loop { body: scope.stmts, ..counted }));
                }
            }
            ScopeKind::While(running, _) => {
                self.forget_writes(&scope);
                self.push(Stmt::While { running, body: scope.stmts });
            }
            ScopeKind::Outermost => unreachable!("nothing is open"),
        }
    }

    fn end_if(&mut self, condition: Value, then: Scope, otherwise: Scope) {
        let cells = self.cells_after(condition, &then, &otherwise);
        self.forget_writes(&then);
        self.forget_writes(&otherwise);
        let is_merged = |place: &Place| cells.iter().any(|(cell, _)| *cell == place.memory);
        let needs_no_branch = |stmt: &Stmt| match stmt {
            Stmt::Check { .. } => true,
            Stmt::Store(place, _) => is_merged(place),
            _ => false,
        };
        if !then.stmts.iter().chain(&otherwise.stmts).all(needs_no_branch) {
            self.push(Stmt::If { condition, then: then.stmts, otherwise: otherwise.stmts });
            return cells.into_iter().for_each(|(cell, value)| self.remember(&Place::cell(cell), value));
        }
        let refused = self.unary(Unary::Not, condition);
        for (excuse, stmts) in [(refused, then.stmts), (condition, otherwise.stmts)] {
            for stmt in stmts {
                if let Stmt::Check { condition, site, values } = stmt {
                    let condition = self.binary(Binary::Or, excuse, condition);
                    self.check(condition, site, values);
                }
            }
        }
        cells.into_iter().for_each(|(cell, value)| self.store(Place::cell(cell), value));
    }

    fn open(&mut self, kind: ScopeKind) {
        self.scopes.push(Scope { kind, ..Scope::default() });
    }

    fn close(&mut self) -> Scope {
        let scope = self.scopes.pop().expect("a scope is open");
        for op in &scope.named {
            self.named.remove(op);
        }
        for condition in &scope.checked {
            self.checked.remove(condition);
        }
        scope
    }
}
