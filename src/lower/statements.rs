//! Statements. The IR has no jumps, so `break`, `continue` and `return` set flags that guard what follows them.

use super::lowerer::Lowerer;
use super::value::{Typed, Val, plus};
use crate::error::Result;
use crate::ir::{Binary, Builder, Place, TermKind, Unary, Value};
use crate::stan::tree::{Expr, ExprKind, Index, Stmt, StmtKind, Type, VariableId};

/// Whether the next statement runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Continues,
    MayLeave,
    Leaves,
    /// Every chain that comes here fails.
    Fails,
}

impl Flow {
    /// After one branch or the other.
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fails, flow) | (flow, Self::Fails) => flow,
            _ if self == other => self,
            _ => Self::MayLeave,
        }
    }
}

/// The flags of an open loop.
pub struct Exits {
    /// Cleared to end the loop. A loop that nothing leaves early has none.
    running: Option<Place>,
    /// Set to pass over the rest of this turn.
    skipping: Place,
}

/// Whether a statement has a `return`, or with `breaks` a `break` of the loop around it.
fn has_exit(stmt: &Stmt, breaks: bool) -> bool {
    match &stmt.kind {
        StmtKind::Return(_) => true,
        StmtKind::Break => breaks,
        StmtKind::If { then, otherwise, .. } => [then].into_iter().chain(otherwise).any(|stmt| has_exit(stmt, breaks)),
        StmtKind::Block(stmts) => stmts.iter().any(|stmt| has_exit(stmt, breaks)),
        StmtKind::While { body, .. } | StmtKind::For { body, .. } | StmtKind::ForEach { body, .. } => {
            has_exit(body, false)
        }
        _ => false,
    }
}

impl Lowerer<'_> {
    pub fn block(&mut self, stmts: &[Stmt]) -> Result<Flow> {
        let (depth, mut flow) = (self.builder.depth(), Flow::Continues);
        for (position, stmt) in stmts.iter().enumerate() {
            flow = self.at(stmt.span, |this| this.stmt(stmt))?;
            match flow {
                Flow::Leaves | Flow::Fails => break,
                Flow::MayLeave if position + 1 < stmts.len() => {
                    let skipping = self.frame().loops.last().map(|exits| exits.skipping.clone());
                    let left = skipping.unwrap_or_else(|| self.returned());
                    let left = self.builder.load(left);
                    let stayed = self.builder.unary(Unary::Not, left);
                    self.builder.begin_if(stayed);
                }
                _ => {}
            }
        }
        while self.builder.depth() > depth {
            self.builder.end();
            flow = flow.or(Flow::Leaves);
        }
        Ok(flow)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<Flow> {
        match &stmt.kind {
            StmtKind::Declare(declaration) => self.declare(declaration)?,
            StmtKind::Assign { target, operator, value } => self.assign(target, *operator, value)?,
            StmtKind::Call(call) => drop(self.locate(call)?),
            StmtKind::Target(value) => self.add_to_target(value)?,
            StmtKind::Jacobian(value) => self.as_term(TermKind::Jacobian, |this| this.add_elements(value))?,
            StmtKind::Tilde { density, truncation } => self.tilde(density, truncation.as_ref())?,
            StmtKind::Print(items) => self.print(items)?,
            StmtKind::Reject(items) | StmtKind::FatalError(items) => {
                let message = self.message(items)?;
                let fail = if matches!(stmt.kind, StmtKind::Reject(_)) { Self::require } else { Self::insist };
                fail(self, Value::Int(0), || message);
                return Ok(Flow::Fails);
            }
            StmtKind::Block(stmts) => return self.block(stmts),
            StmtKind::If { condition, then, otherwise } => return self.branch(condition, then, otherwise.as_deref()),
            StmtKind::While { condition, body } => {
                return self.repeat(body, |this| this.condition(condition), |_| Ok(()));
            }
            StmtKind::For { variable, from, to, body } => {
                let (first, to) = (self.scalar(from)?, self.scalar(to)?);
                let from = plus(&mut self.builder, first, -1);
                return self.count(*variable, [from, to], body, |this, index| {
                    Ok(Val::Scalar(plus(&mut this.builder, index, 1)))
                });
            }
            StmtKind::ForEach { variable, container, body } => return self.for_each(*variable, container, body),
            StmtKind::Break | StmtKind::Continue => {
                let innermost = self.frame().loops.len() - 1;
                self.leave_loops(innermost, matches!(stmt.kind, StmtKind::Break));
                return Ok(Flow::Leaves);
            }
            StmtKind::Return(value) => {
                self.give_back(value.as_ref())?;
                self.leave_loops(0, true);
                return Ok(Flow::Leaves);
            }
        }
        Ok(Flow::Continues)
    }

    fn branch(&mut self, condition: &Expr, then: &Stmt, otherwise: Option<&Stmt>) -> Result<Flow> {
        let condition = self.condition(condition)?;
        let [then, otherwise] = [Some(then), otherwise].map(|stmt| stmt.map_or(&[][..], std::slice::from_ref));
        if let Some(holds) = self.builder.truth(condition) {
            return self.block(if holds { then } else { otherwise });
        }
        self.builder.begin_if(condition);
        let then = self.block(then)?;
        self.builder.begin_otherwise();
        let otherwise = self.block(otherwise)?;
        self.builder.end();
        Ok(then.or(otherwise))
    }

    fn leave_loops(&mut self, outermost: usize, for_good: bool) {
        for exits in &self.frames[self.frames.len() - 1].loops[outermost..] {
            self.builder.store(exits.skipping.clone(), Value::Int(1));
            if let Some(running) = exits.running.clone().filter(|_| for_good) {
                self.builder.store(running, Value::Int(0));
            }
        }
    }

    /// One turn of a loop.
    fn turn(&mut self, body: &Stmt, running: Option<Place>) -> Result<()> {
        let skipping = self.cell(Value::Int(0));
        self.frame().loops.push(Exits { running, skipping });
        self.block(std::slice::from_ref(body))?;
        self.frame().loops.pop();
        Ok(())
    }

    /// A loop that runs while `condition` holds. Each turn starts with `advance`.
    fn repeat(
        &mut self,
        body: &Stmt,
        condition: impl Fn(&mut Self) -> Result<Value>,
        advance: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Flow> {
        let test = |this: &mut Self| condition(this).map(|holds| this.while_settled(holds));
        let first = test(self)?;
        if self.builder.truth(first) == Some(false) {
            return Ok(Flow::Continues);
        }
        let running = self.cell(first);
        self.builder.begin_while(running.memory, None);
        advance(self)?;
        self.turn(body, Some(running.clone()))?;
        let unbroken = if has_exit(body, true) { self.builder.load(running.clone()) } else { Value::Int(1) };
        self.when(unbroken, |this| test(this).map(|again| this.builder.store(running, again)))?;
        self.builder.end();
        Ok(if has_exit(body, false) { Flow::MayLeave } else { Flow::Continues })
    }

    /// A loop over `from..to`, whose variable is made from the index.
    fn count(
        &mut self,
        variable: VariableId,
        [from, to]: [Value; 2],
        body: &Stmt,
        value: impl FnOnce(&mut Self, Value) -> Result<Val>,
    ) -> Result<Flow> {
        let bind = |this: &mut Self, index| value(this, index).map(|val| this.bind(variable, val));
        if has_exit(body, true) {
            let counter = self.cell(from);
            let more = |this: &mut Self| {
                let index = this.builder.load(counter.clone());
                Ok(this.builder.binary(Binary::Less, index, to))
            };
            return self.repeat(body, more, |this| {
                let index = this.builder.load(counter.clone());
                this.builder.add(counter.clone(), Value::Int(1));
                bind(this, index)
            });
        }
        let any = self.builder.binary(Binary::Less, from, to);
        if self.builder.truth(any) != Some(false) {
            let index = self.builder.begin_for(from, to);
            bind(self, index)?;
            self.turn(body, None)?;
            self.builder.end();
        }
        Ok(Flow::Continues)
    }

    /// Stan reads each element when its turn comes. It goes through a matrix by rows, although its manual says columns.
    fn for_each(&mut self, variable: VariableId, container: &Expr, body: &Stmt) -> Result<Flow> {
        let val = match self.typed(container)? {
            Typed { ty: Type::Matrix, val: Val::Array(matrix) } => {
                self.by_columns(&Typed { ty: Type::Matrix, val: Val::Array(matrix.transposed()) })
            }
            container => container.val,
        };
        self.count(variable, [Value::Int(0), val.sizes()[0]], body, |this, index| {
            let element = val.part(&mut this.builder, &[index]);
            this.snapshot(element, |_| true)
        })
    }

    fn assign(&mut self, target: &Expr, operator: Option<&'static str>, value: &Expr) -> Result<()> {
        let mut val = self.expr(value)?;
        let places = self.locate(target)?;
        // Adding in place leaves the turns of a loop independent. But of repeated indexes, only the last one adds.
        let may_repeat = matches!(&target.kind, ExprKind::Index { indexes, .. }
            if indexes.iter().any(|index| matches!(index, Index::Multiple(_))));
        let adds = operator == Some("add") && !may_repeat;
        if let Some(operator) = operator.filter(|_| !adds) {
            let before = Typed { ty: target.ty.clone(), val: places.clone().read(&mut self.builder) };
            val = self.builtin(operator, &[before, Typed { ty: value.ty.clone(), val }], &target.ty)?;
        }
        let places = places.leaves(&self.builder);
        let val = self.snapshot(val, |memory| places.iter().any(|place| place.changeable.contains(&memory)))?;
        for (place, leaf) in places.iter().zip(val.leaves(&self.builder)) {
            self.match_sizes("the sizes of the two sides of this assignment", &place.sizes, &leaf.sizes);
            self.write_all(place, &leaf, if adds { Builder::add } else { Builder::store })?;
        }
        Ok(())
    }
}
