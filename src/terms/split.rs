//! Finds the terms of the log density, and makes a program with some of them replaced.
//!
//! A sum is cut at each density. An accumulator, a `reduce_sum` or a function that adds up several densities is not
//! itself a term: the terms are inside it. Each such call gets its own copy of the function, since one function may
//! be a prior in one call and a likelihood in the next.

use std::rc::Rc;

use super::flow::{Flow, Frame, Ingredients, Probability, Variables, summand_arguments};
use super::paths::{Root, elementwise_paths, is_promoted, is_same, path_root};
use super::sums::{Sink, accumulators, addends, is_negative, negated, sink, subtracts, sum};
use super::{Subject, Term, declared};
use crate::error::{Error, Result, Span};
use crate::stan::tree::{
    Callee, Expr, ExprKind, FunctionId, Program, Stmt, StmtKind, Truncation, Type, Variable, VariableId,
};

/// The most copies of functions that are made.
const MOST_COPIES: usize = 10_000;
/// The most calls that are followed inside one another.
const DEEPEST_CALL: usize = 24;

/// What takes a term's place, if anything does.
pub type Replace<'a> = dyn FnMut(Term) -> Option<Expr> + 'a;

/// The program with its terms offered in turn to `replace`, and [`Flow::scaled`].
pub fn split<'r>(program: &Program, replace: &'r mut Replace<'r>) -> Result<(Program, Variables)> {
    let mut flow = Flow::new(program);
    let frame = Rc::new(flow.blocks());
    let declarations = program.data.iter().chain(&program.parameters).map(|declaration| declaration.variable);
    let visible: Vec<_> = declarations.chain(declared(&program.transformed_data)).collect();
    let mut roots = vec![None; program.variables.len()];
    for variable in visible.iter().copied().chain(declared(&program.transformed_parameters)) {
        roots[variable.0 as usize] = Some(Root { variable, in_place: visible.contains(&variable) });
    }
    let blocks = [&program.transformed_parameters[..], &program.model];
    let accumulators = accumulators(&blocks, &program.variables, &frame, false);
    let mut scope = Scope {
        function: None,
        variables: &program.variables,
        frame,
        roots,
        accumulators,
        visible,
        returns_terms: false,
    };
    let mut splitter = Splitter { program, flow, replace, changed: program.clone(), open: Vec::new(), groups: 0 };
    let mut blocks = blocks.map(<[Stmt]>::to_vec);
    for stmt in blocks.iter_mut().flatten() {
        splitter.stmt(stmt, &mut scope, &Context::default())?;
    }
    let [transformed_parameters, model] = blocks;
    Ok((Program { transformed_parameters, model, ..splitter.changed }, splitter.flow.scaled))
}

struct Splitter<'a, 'r> {
    program: &'a Program,
    flow: Flow<'a>,
    replace: &'r mut Replace<'r>,
    /// Gathers the copies of functions.
    changed: Program,
    open: Vec<FunctionId>,
    groups: usize,
}

/// The variables of one call, or of the program's blocks.
struct Scope<'a> {
    /// The span of the function's name, which its copies share.
    function: Option<Span>,
    variables: &'a [Variable],
    frame: Rc<Frame>,
    /// For each variable, the variable of the program's blocks that it is a part of.
    roots: Vec<Option<Root>>,
    accumulators: Variables,
    visible: Vec<VariableId>,
    returns_terms: bool,
}

/// What stands around a statement. Its fields become those of a [`Term`].
#[derive(Clone, Default)]
struct Context {
    guard: Ingredients,
    calls: Vec<Span>,
    group: Option<usize>,
    turn: Option<usize>,
    repeated: bool,
    conditional: bool,
}

impl<'a> Splitter<'a, '_> {
    fn stmt(&mut self, stmt: &mut Stmt, scope: &mut Scope<'a>, context: &Context) -> Result<()> {
        if let StmtKind::Tilde { density, truncation: None } = &stmt.kind
            && self.holds_terms(density, scope)
        {
            stmt.kind = StmtKind::Target(density.clone());
        }
        let (span, subtracts) = (stmt.span, subtracts(stmt));
        let sink = sink(stmt, scope.returns_terms);
        let adds = sink.is_some_and(|sink| !matches!(sink, Sink::Variable(it) if !scope.accumulators.contains(&it)));
        let mut values = stmt.operands_mut();
        if let Some(value) = values.pop_if(|_| adds) {
            let signed = if subtracts { negated } else { std::convert::identity };
            *value = signed(self.sum(value, subtracts, span, scope, context)?);
        }
        values.into_iter().try_for_each(|value| self.effects(value, span, scope, context))?;
        match &stmt.kind {
            StmtKind::Declare(declaration) => scope.visible.push(declaration.variable),
            StmtKind::Jacobian(value) => self.jacobian(value, span, scope, context),
            StmtKind::Tilde { density, truncation } => {
                let term = self.term(density.clone(), truncation.clone(), span, scope, context);
                if let Some(value) = (self.replace)(term) {
                    stmt.kind = StmtKind::Target(value);
                }
            }
            _ => self.inside(stmt, scope, context)?,
        }
        Ok(())
    }

    /// The statements in a block, a branch or a loop.
    fn inside(&mut self, stmt: &mut Stmt, scope: &mut Scope<'a>, outer: &Context) -> Result<()> {
        let (mut context, visible) = (outer.clone(), scope.visible.len());
        for value in stmt.operands() {
            context.guard.absorb(&self.flow.of(&scope.frame, value).choosing());
        }
        if let StmtKind::For { variable, .. } | StmtKind::ForEach { variable, .. } = stmt.kind {
            scope.visible.push(variable);
        }
        if let StmtKind::ForEach { variable, container, .. } = &stmt.kind {
            scope.roots[variable.0 as usize] = scope.root(container).map(|root| Root { in_place: false, ..root });
        }
        if matches!(stmt.kind, StmtKind::For { .. } | StmtKind::ForEach { .. } | StmtKind::While { .. }) {
            let group = Some(self.new_group());
            // A loop over a container is no choice by its values.
            let guard = if matches!(stmt.kind, StmtKind::ForEach { .. }) { outer.guard.clone() } else { context.guard };
            context = Context { guard, group, turn: group, repeated: true, ..context };
        } else if matches!(stmt.kind, StmtKind::If { .. }) {
            context = Context { group: outer.turn.or_else(|| Some(self.new_group())), conditional: true, ..context };
        }
        stmt.inner_mut().into_iter().try_for_each(|inner| self.stmt(inner, scope, &context))?;
        scope.visible.truncate(visible);
        Ok(())
    }

    fn new_group(&mut self) -> usize {
        self.groups += 1;
        self.groups
    }

    /// Cuts a sum into terms, and gives what is to be added in its place.
    fn sum(&mut self, value: &Expr, negate: bool, span: Span, scope: &Scope<'a>, context: &Context) -> Result<Expr> {
        let (mut done, mut terms, mut headed) = (Vec::new(), Vec::<Vec<Expr>>::new(), false);
        for (part, subtracted) in addends(value) {
            let mut part = if subtracted == negate { part.clone() } else { negated(part.clone()) };
            let is_zero = matches!(part.kind, ExprKind::Int(0) | ExprKind::Real(0.0));
            let is_gathered = part.as_variable().is_some_and(|variable| scope.accumulators.contains(&variable));
            if is_zero
                || is_gathered
                || self.holds_terms(&part, scope) && self.enter(&mut part, true, span, scope, context)?
            {
                done.push(part);
                continue;
            }
            self.effects(&mut part, span, scope, context)?;
            let variates = self.flow.of(&scope.frame, &part).variates;
            let is_head = !is_negative(&part)
                && variates.iter().any(|variate| variate.made_of.data || !variate.made_of.parameters.is_empty());
            // Normalising constants, Jacobians and weights go with the density that they are written beside.
            match terms.last_mut().filter(|_| !(is_head && headed)) {
                Some(term) => term.push(part),
                None => terms.push(vec![part]),
            }
            headed |= is_head;
        }
        for parts in terms {
            let value = sum(parts);
            let term = self.term(value.clone(), None, span, scope, context);
            done.push((self.replace)(term).unwrap_or(value));
        }
        Ok(sum(done))
    }

    /// Whether a call is better taken as the terms inside its function than as one term.
    fn holds_terms(&mut self, call: &Expr, scope: &Scope<'a>) -> bool {
        let ExprKind::Call { callee, arguments, .. } = &call.kind else { return false };
        let id = match callee {
            Callee::Builtin(name) => return name.starts_with("reduce_sum"),
            Callee::User(id) => self.flow.original(*id),
        };
        let parts: Vec<_> = arguments.iter().map(|argument| self.flow.of(&scope.frame, argument)).collect();
        let Some(frame) = self.flow.call(id, parts.clone()).filter(|_| call.ty == Type::Real) else { return false };
        let inner = || frame.returns.variates.iter().filter(|variate| variate.kind != Probability::Tail);
        let has_rows = inner().any(|variate| {
            let is_source = |(argument, part): (&Expr, &Ingredients)| {
                argument.ty.rank() > 0 && part.is_observed() && part.rows == variate.made_of.rows
            };
            variate.made_of.is_observed() && arguments.iter().zip(&parts).any(is_source)
        });
        let is_density = Probability::of(&self.program.functions[id.0 as usize].name).is_some();
        has_rows || !is_density && inner().any(|it| !it.made_of.parameters.is_empty() && it.made_of.rows.is_empty())
    }

    /// Follows the calls in an expression that add to the log density by themselves.
    fn effects(&mut self, expr: &mut Expr, span: Span, scope: &Scope<'a>, context: &Context) -> Result<()> {
        expr.operands_mut().into_iter().try_for_each(|operand| self.effects(operand, span, scope, context))?;
        if let Some((name, [value, ..])) = expr.as_builtin()
            && name.ends_with("_jacobian")
        {
            self.jacobian(value, span, scope, context);
        } else if has_effects(&self.changed, expr) && !self.enter(expr, false, span, scope, context)? {
            let message = "cannot tell the prior from the likelihood in a recursion, or among so many calls";
            return Err(Error::unsupported(expr.span, message));
        }
        Ok(())
    }

    /// Gives a call its own copy of its function, and finds the terms in that. Tells whether it could.
    fn enter(
        &mut self,
        call: &mut Expr,
        returns_terms: bool,
        span: Span,
        scope: &Scope<'a>,
        outer: &Context,
    ) -> Result<bool> {
        let ExprKind::Call { callee, arguments, .. } = &mut call.kind else { return Ok(false) };
        let mut parts: Vec<_> = arguments.iter().map(|argument| self.flow.of(&scope.frame, argument)).collect();
        let mut sources: Vec<_> = arguments.iter().map(|it| scope.root(it).map(|root| (root, it.ty.clone()))).collect();
        let id = match (callee, arguments.first_mut().map(|first| &mut first.kind)) {
            (Callee::User(id), _) => id,
            (_, Some(ExprKind::Function(id))) => {
                (parts, sources) = (summand_arguments(&parts), summand_arguments(&sources));
                id
            }
            _ => return Ok(false),
        };
        let is_deep = self.open.contains(id) || self.open.len() == DEEPEST_CALL;
        let is_allowed = !is_deep && self.flow.originals.len() < MOST_COPIES;
        let Some(frame) = is_allowed.then(|| self.flow.call(*id, parts)).flatten() else { return Ok(false) };
        let function = &self.program.functions[id.0 as usize];
        let (variables, mut body) = (&function.variables, function.body.clone().unwrap_or_default());
        let root = |(source, variable): (Option<(Root, Type)>, &Variable)| {
            let (root, ty) = source?;
            Some(Root { in_place: root.in_place && ty.rank() > 0 && !is_promoted(&ty, &variable.ty), ..root })
        };
        let mut roots: Vec<_> = sources.into_iter().zip(variables).map(root).collect();
        roots.resize(variables.len(), None);
        let accumulators = accumulators(&[&body], variables, &frame, returns_terms);
        let visible = (0..function.arity as u32).map(VariableId).collect();
        let mut inner =
            Scope { function: Some(function.span), variables, frame, roots, accumulators, visible, returns_terms };
        let calls = [&outer.calls[..], &[span]].concat();
        let context = Context { calls, group: Some(self.new_group()), turn: None, ..outer.clone() };
        self.open.push(*id);
        body.iter_mut().try_for_each(|stmt| self.stmt(stmt, &mut inner, &context))?;
        self.open.pop();
        let copy = FunctionId(self.changed.functions.len() as u32);
        self.flow.originals.insert(copy, std::mem::replace(id, copy));
        self.changed.functions.push(crate::stan::tree::Function { body: Some(body), ..function.clone() });
        if returns_terms {
            arguments.iter_mut().try_for_each(|argument| self.effects(argument, span, scope, outer))?;
        }
        Ok(true)
    }

    /// A Jacobian is listed, and never replaced.
    fn jacobian(&mut self, value: &Expr, span: Span, scope: &Scope<'a>, context: &Context) {
        let term = Term { jacobian: true, ..self.term(value.clone(), None, span, scope, context) };
        (self.replace)(term);
    }

    fn term(
        &mut self,
        value: Expr,
        truncation: Option<Truncation>,
        span: Span,
        scope: &Scope<'a>,
        context: &Context,
    ) -> Term {
        let mut made_of = self.flow.of(&scope.frame, &value);
        for bound in truncation.iter().flat_map(|truncation| truncation.lower.iter().chain(&truncation.upper)) {
            made_of.absorb(&self.flow.of(&scope.frame, bound));
        }
        let (weights, core) = self.unweighted(&value, scope);
        let mut subjects = Vec::<Subject>::new();
        let stated = made_of.variates.iter().filter(|it| it.made_of.data || !it.made_of.parameters.is_empty());
        // Where there is a density, a distribution function beside it is only its normalising constant.
        let has_density = stated.clone().any(|variate| variate.kind != Probability::Tail);
        let mut is_whole = true;
        for variate in stated.filter(|variate| !has_density || variate.kind != Probability::Tail) {
            let expr = self.flow.variate(variate).clone();
            let is_local = scope.holds(self.program, &expr);
            match is_local.then(|| self.subject(&expr, scope)) {
                Some(subject) if subjects.iter().all(|known| !is_same(&known.path, &subject.path)) => {
                    subjects.push(subject);
                }
                found => is_whole &= found.is_some(),
            }
        }
        let mentions = elementwise_paths(&core).into_iter().map(|path| self.subject(path, scope)).collect();
        let effects = value.parts().filter(|part| has_effects(&self.changed, part));
        let mut outermost = Vec::<Expr>::new();
        for effect in effects {
            if !outermost.iter().any(|outer| outer.parts().any(|part| part.span == effect.span)) {
                outermost.push(effect.clone());
            }
        }
        let Context { guard, calls, group, turn, repeated, conditional } = context.clone();
        Term {
            subject: subjects.pop().filter(|_| is_whole && subjects.is_empty()),
            family: self.family(&core),
            effects: outermost,
            visible: scope.visible.clone(),
            jacobian: false,
            span,
            calls,
            value,
            truncation,
            weights,
            core,
            made_of,
            guard,
            mentions,
            group,
            turn,
            repeated,
            conditional,
        }
    }

    /// A term's scalar factors that hold no parameter, and the rest of it without any `sum` around it.
    fn unweighted(&mut self, value: &Expr, scope: &Scope<'a>) -> (Vec<Expr>, Expr) {
        let (mut weights, mut core) = (Vec::new(), value);
        loop {
            let mut is_weight = |factor: &Expr| {
                let made_of = self.flow.of(&scope.frame, factor);
                factor.ty.rank() == 0 && made_of.parameters.is_empty() && made_of.variates.is_empty()
            };
            let (weight, rest) = match core.as_builtin() {
                Some(("sum", [rest])) => (None, rest),
                Some(("minus", [rest])) => (Some(Expr::int(-1, core.span)), rest),
                Some(("multiply", [weight, rest] | [rest, weight])) if is_weight(weight) => {
                    (Some(weight.clone()), rest)
                }
                _ => return (weights, core.clone()),
            };
            weights.extend(weight);
            core = rest;
        }
    }

    /// The name of the density or distribution function that an expression calls.
    fn family(&self, core: &Expr) -> Option<String> {
        let name = match &core.kind {
            ExprKind::Call { callee: Callee::Builtin(name), .. } => name,
            ExprKind::Call { callee: Callee::User(id), .. } => &self.changed.functions[id.0 as usize].name,
            _ => return None,
        };
        Probability::of(name).map(|_| name.clone())
    }

    fn subject(&mut self, variate: &Expr, scope: &Scope<'a>) -> Subject {
        let made_of = self.flow.of(&scope.frame, variate);
        let mut paths = elementwise_paths(variate).into_iter();
        let path = paths.find(|path| self.flow.of(&scope.frame, path).is_observed()).unwrap_or(variate);
        let root = scope.root(path);
        let name = match (root, path_root(path)) {
            (Some(root), _) => Some(&self.program.variables[root.variable.0 as usize]),
            (None, local) => local.map(|local| &scope.variables[local.variable.0 as usize]),
        };
        Subject {
            name: name.map(|variable| variable.name.clone()),
            is_plain: path_root(variate).is_some() && !made_of.computed,
            is_merged: made_of.is_merged(),
            is_data: self.flow.of(&scope.frame, path).parameters.is_empty(),
            path: path.clone(),
            root,
        }
    }
}

impl Scope<'_> {
    /// The variable of the program's blocks that a path is a part of.
    fn root(&self, path: &Expr) -> Option<Root> {
        let local = path_root(path)?;
        self.roots[local.variable.0 as usize].map(|root| Root { in_place: root.in_place && local.in_place, ..root })
    }

    /// Whether an expression from some statement is from this function, and means something here.
    fn holds(&self, program: &Program, expr: &Expr) -> bool {
        let is_here = |body: &[Stmt]| body.iter().any(|stmt| super::contains(stmt.span, expr.span));
        let owner = program.functions.iter().find(|function| is_here(function.body.as_deref().unwrap_or_default()));
        owner.map(|function| function.span) == self.function
            && expr.parts().filter_map(Expr::as_variable).all(|variable| self.visible.contains(&variable))
    }
}

/// Whether an expression is a call of a function that adds to the log density by itself.
pub fn has_effects(program: &Program, expr: &Expr) -> bool {
    let ExprKind::Call { callee: Callee::User(id), .. } = &expr.kind else { return false };
    ["_lp", "_jacobian"].iter().any(|suffix| program.functions[id.0 as usize].name.ends_with(suffix))
}
