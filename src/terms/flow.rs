//! What each value is made of: which parameters, which data, and which densities.
//!
//! A variable is taken to be made of all that is ever assigned to it. A function is worked through once for each
//! kind of arguments that it is given.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::paths::{is_view, path_root};
use crate::error::Span;
use crate::stan::tree::{Callee, Expr, ExprKind, FunctionId, Program, SizedType, Stmt, StmtKind, Type, VariableId};

/// Calls deeper than this are taken to be made of all their arguments, as recursive ones are.
const DEEPEST_CALL: usize = 24;

/// Variables of the program's own blocks.
pub type Variables = BTreeSet<VariableId>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ingredients {
    pub parameters: Variables,
    /// The containers of data whose elements enter it.
    pub rows: Variables,
    /// Those of the `rows` that are only copied, added or rescaled on the way, as an outcome is in a residual.
    pub offsets: Variables,
    /// The containers of data that choose an element or a branch.
    pub selectors: Variables,
    /// Whether any data enters it, scalars included.
    pub data: bool,
    /// Whether an int of the data enters it that is not the size of a parameter.
    pub counts: bool,
    /// Whether its parameters have gone through more than copying.
    pub computed: bool,
    /// Whether `target()` enters it.
    pub target: bool,
    /// The left sides of the densities that it is made of.
    pub variates: BTreeSet<Variate>,
}

/// The first argument of a density or of a distribution function.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variate {
    /// For [`Flow::variate`].
    pub span: Span,
    pub kind: Probability,
    pub made_of: Ingredients,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Probability {
    Density,
    Mass,
    Tail,
}

/// The variables of one call, or of the program's blocks.
#[derive(Clone, Default, PartialEq)]
pub struct Frame {
    pub values: Vec<Ingredients>,
    pub returns: Ingredients,
}

pub struct Flow<'a> {
    program: &'a Program,
    /// The program's function that each copy of a function was made from.
    pub originals: FxHashMap<FunctionId, FunctionId>,
    /// The parameters that are multiplied, as they are, by something made of other parameters.
    pub scaled: Variables,
    calls: FxHashMap<(FunctionId, Vec<Ingredients>), Rc<Frame>>,
    open: Vec<FunctionId>,
    variates: FxHashMap<Span, Expr>,
}

impl Probability {
    /// What a function of this name gives, if it is a probability.
    pub fn of(name: &str) -> Option<Self> {
        match name.rsplit_once('_')?.1 {
            "lpdf" => Some(Self::Density),
            "lpmf" => Some(Self::Mass),
            "lcdf" | "lccdf" | "cdf" => Some(Self::Tail),
            _ => None,
        }
    }
}

impl Ingredients {
    pub fn absorb(&mut self, other: &Self) {
        self.parameters.extend(&other.parameters);
        self.rows.extend(&other.rows);
        self.offsets.extend(&other.offsets);
        self.selectors.extend(&other.selectors);
        self.data |= other.data;
        self.counts |= other.counts;
        self.computed |= other.computed;
        self.target |= other.target;
        self.variates.extend(other.variates.iter().cloned());
    }

    pub fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut union = Self::default();
        all.into_iter().for_each(|part| union.absorb(part));
        union
    }

    /// What it passes on when it is an index or a condition.
    pub fn choosing(&self) -> Self {
        let (parameters, selectors) = (self.parameters.clone(), &self.rows | &self.selectors);
        Self { computed: !parameters.is_empty(), parameters, selectors, target: self.target, ..Self::default() }
    }

    /// Whether it holds copies of both data and parameters, as an outcome does whose gaps have been filled.
    pub fn is_merged(&self) -> bool {
        !self.computed && !self.parameters.is_empty() && !self.rows.is_empty()
    }

    /// Whether it is data, perhaps with gaps.
    pub fn is_observed(&self) -> bool {
        self.data && self.parameters.is_empty() || self.is_merged()
    }

    fn calculated(self) -> Self {
        Self { computed: !self.parameters.is_empty(), ..self }
    }
}

impl<'a> Flow<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (originals, scaled, calls, open, variates) = Default::default();
        Self { program, originals, scaled, calls, open, variates }
    }

    /// The variables of the blocks up to `model`.
    pub fn blocks(&mut self) -> Frame {
        let program = self.program;
        let mut frame = Frame { values: vec![Ingredients::default(); program.variables.len()], ..Frame::default() };
        let mut sizes = Variables::new();
        for declaration in &program.parameters {
            frame.values[declaration.variable.0 as usize].parameters.insert(declaration.variable);
            let (SizedType::Numbers { sizes: own, .. } | SizedType::Tuple { sizes: own, .. }) = &declaration.ty;
            sizes.extend(own.iter().flat_map(Expr::parts).filter_map(Expr::as_variable));
        }
        let mark = |frame: &mut Frame, variable: VariableId| {
            let (ty, value) = (&program.variables[variable.0 as usize].ty, &mut frame.values[variable.0 as usize]);
            let is_scalar = matches!(ty, Type::Int | Type::Real);
            let rows = if is_scalar { std::mem::take(&mut value.rows) } else { [variable].into() };
            let offsets = if is_scalar { Variables::new() } else { rows.clone() };
            let counts = *ty == Type::Int && !sizes.contains(&variable);
            *value = Ingredients { rows, offsets, counts, data: true, ..Ingredients::default() };
        };
        program.data.iter().for_each(|declaration| mark(&mut frame, declaration.variable));
        self.settle(&mut frame, &[&program.transformed_data]);
        super::declared(&program.transformed_data).for_each(|variable| mark(&mut frame, variable));
        self.settle(&mut frame, &[&program.transformed_parameters, &program.model]);
        frame
    }

    /// The expression that a [`Variate`] stands for.
    pub fn variate(&self, variate: &Variate) -> &Expr {
        &self.variates[&variate.span]
    }

    /// The variables of a call. A recursive call has none.
    pub fn call(&mut self, id: FunctionId, arguments: Vec<Ingredients>) -> Option<Rc<Frame>> {
        let key = (self.original(id), arguments);
        if self.open.contains(&key.0) || self.open.len() == DEEPEST_CALL {
            return None;
        }
        if !self.calls.contains_key(&key) {
            let function = &self.program.functions[key.0.0 as usize];
            let mut frame = Frame { values: key.1.clone(), ..Frame::default() };
            frame.values.resize(function.variables.len(), Ingredients::default());
            self.open.push(key.0);
            self.settle(&mut frame, &[function.body.as_deref().unwrap_or_default()]);
            self.open.pop();
            self.calls.insert(key.clone(), Rc::new(frame));
        }
        Some(Rc::clone(&self.calls[&key]))
    }

    pub fn original(&self, id: FunctionId) -> FunctionId {
        self.originals.get(&id).copied().unwrap_or(id)
    }

    fn settle(&mut self, frame: &mut Frame, blocks: &[&[Stmt]]) {
        let mut before = Frame::default();
        while before != *frame {
            before.clone_from(frame);
            blocks.iter().copied().flatten().for_each(|stmt| self.run(frame, stmt, &Ingredients::default()));
        }
    }

    fn run(&mut self, frame: &mut Frame, stmt: &Stmt, guard: &Ingredients) {
        let values: Vec<_> = stmt.operands().into_iter().map(|value| self.of(frame, value)).collect();
        let mut assign = |variable: VariableId, value: &Ingredients| {
            frame.values[variable.0 as usize].absorb(&Ingredients::union([value, guard]));
        };
        match (&stmt.kind, values.last()) {
            (StmtKind::Declare(declaration), Some(value)) => assign(declaration.variable, value),
            (StmtKind::Assign { target, operator, .. }, Some(value)) => {
                let value = if operator.is_some() { Ingredients::union(&values).calculated() } else { value.clone() };
                written(target).into_iter().for_each(|variable| assign(variable, &value));
            }
            (StmtKind::For { variable, .. }, _) => assign(*variable, &Ingredients::union(&values).choosing()),
            (StmtKind::ForEach { variable, .. }, Some(container)) => assign(*variable, container),
            (StmtKind::Return(_), Some(value)) => frame.returns.absorb(&Ingredients::union([value, guard])),
            _ => {}
        }
        let guard = Ingredients::union([guard, &Ingredients::union(&values).choosing()]);
        stmt.inner().into_iter().for_each(|inner| self.run(frame, inner, &guard));
    }

    pub fn of(&mut self, frame: &Frame, expr: &Expr) -> Ingredients {
        let mut parts: Vec<_> = expr.operands().into_iter().map(|part| self.of(frame, part)).collect();
        match &expr.kind {
            ExprKind::Variable(variable) => return frame.values[variable.0 as usize].clone(),
            ExprKind::Target => return Ingredients { target: true, ..Ingredients::default() },
            ExprKind::Call { callee, arguments, .. } => return self.of_call(callee, arguments, parts),
            ExprKind::Index { .. } => parts[1..].iter_mut().for_each(|index| *index = index.choosing()),
            ExprKind::Conditional { .. } => parts[0] = parts[0].choosing(),
            _ => {}
        }
        Ingredients::union(&parts)
    }

    fn of_call(&mut self, callee: &Callee, arguments: &[Expr], parts: Vec<Ingredients>) -> Ingredients {
        let (name, mut result) = match (callee, arguments.first().map(|first| &first.kind)) {
            (Callee::User(id), _) => {
                let function = &self.program.functions[self.original(*id).0 as usize];
                (function.name.as_str(), self.of_user(*id, arguments, &parts))
            }
            (Callee::Builtin(name), Some(ExprKind::Function(id))) if name.starts_with("reduce_sum") => {
                return self.of_user(*id, &[], &summand_arguments(&parts));
            }
            (Callee::Builtin(name), Some(ExprKind::Function(id))) if name == "map_rect" => {
                return self.of_user(*id, &[], &parts[1..]).calculated();
            }
            (Callee::Builtin(name), _) => (name.as_str(), self.of_builtin(name, arguments, &parts)),
        };
        if let (Some(kind), Some(first)) = (Probability::of(name), parts.first()) {
            // A density of a parameter that the user wrote may hold a likelihood as well.
            let may_hide = matches!(callee, Callee::User(_)) && !first.is_observed();
            result.variates.retain(|inner| may_hide && inner.kind != Probability::Tail && inner.made_of.is_observed());
            let made_of = Ingredients { variates: BTreeSet::new(), ..first.clone() };
            result.variates.insert(Variate { span: arguments[0].span, kind, made_of });
            self.variates.entry(arguments[0].span).or_insert_with(|| arguments[0].clone());
        }
        result
    }

    fn of_user(&mut self, id: FunctionId, arguments: &[Expr], parts: &[Ingredients]) -> Ingredients {
        let Some(frame) = self.call(id, parts.to_vec()) else { return Ingredients::union(parts).calculated() };
        // A variate inside is known to the caller by the argument that brought its data.
        let outward = |inner: &Variate| {
            let is_source = |(_, part): &(&Expr, &Ingredients)| {
                part.is_observed() && !part.rows.is_empty() && part.rows == inner.made_of.rows
            };
            let Some((source, _)) = arguments.iter().zip(parts).find(is_source) else { return inner.clone() };
            self.variates.entry(source.span).or_insert_with(|| source.clone());
            Variate { span: source.span, ..inner.clone() }
        };
        Ingredients { variates: frame.returns.variates.iter().map(outward).collect(), ..frame.returns.clone() }
    }

    fn of_builtin(&mut self, name: &str, arguments: &[Expr], parts: &[Ingredients]) -> Ingredients {
        let all = Ingredients::union(parts);
        let offsets = match (name, parts) {
            ("size" | "num_elements" | "rows" | "cols" | "dims", _) => return Ingredients::default(),
            ("append_row" | "append_col" | "append_array", _) => return all,
            (_, [container, rest @ ..]) if is_view(name) || name.starts_with("rep_") => {
                return Ingredients::union([container, &Ingredients::union(rest).choosing()]);
            }
            ("add" | "subtract" | "minus" | "plus" | "log" | "sqrt" | "logit", _) => all.offsets.clone(),
            ("divide" | "elt_divide", [above, _]) | ("mdivide_left" | "mdivide_left_tri_low", [_, above]) => {
                above.offsets.clone()
            }
            ("multiply" | "elt_multiply" | "diag_pre_multiply" | "diag_post_multiply", [left, right]) => {
                for (argument, own, other) in [(&arguments[0], left, right), (&arguments[1], right, left)] {
                    if !own.computed && path_root(argument).is_some() && !other.parameters.is_subset(&own.parameters) {
                        self.scaled.extend(&own.parameters);
                    }
                }
                parts.iter().filter(|part| part.computed).flat_map(|residual| residual.offsets.clone()).collect()
            }
            _ => Variables::new(),
        };
        Ingredients { offsets, ..all.calculated() }
    }
}

/// What the function of a `reduce_sum` is given, from that call's own arguments.
pub fn summand_arguments<T: Clone + Default>(arguments: &[T]) -> Vec<T> {
    [&[arguments[1].clone(), T::default(), T::default()], &arguments[3..]].concat()
}

/// The variables that an assignment writes to.
pub fn written(target: &Expr) -> Vec<VariableId> {
    match &target.kind {
        ExprKind::Index { base, .. } | ExprKind::Member(base, _) => written(base),
        ExprKind::Tuple(members) => members.iter().flat_map(written).collect(),
        _ => target.as_variable().into_iter().collect(),
    }
}
