//! Follows labels from the data through a program's statements.
//!
//! A dimension has the labels of its declared size, unless its use says otherwise. `vector[K] lambda =
//! eigenvalues_sym(S)` is not one number for each of K columns, and of two matrices with K columns each,
//! `X * beta + Z * gamma` tells which names `beta`.

use std::collections::{BTreeMap, BTreeSet};

use super::Levels;
use super::meaning::{Meaning, Meanings, elementwise, of_builtin, reorders};
use crate::data::Data;
use crate::data::bind::declared::{Size, source};
use crate::stan::tree::{
    Callee, Declaration, Expr, ExprKind, Index, Program, Stmt, StmtKind, Type, Variable, VariableId,
};
use crate::stan::walk;

pub struct Flow<'a> {
    program: &'a Program,
    data: &'a Data,
    /// The labels of each size. One that is the number of several lists of columns has none.
    usual: BTreeMap<&'a str, Option<Levels>>,
    /// For each variable, its declared sizes and what has been learnt of its dimensions.
    variables: Vec<(Vec<Size<'a>>, Meanings)>,
    /// For each of the user's functions, whether it may reorder what it is given.
    reordering: Vec<bool>,
    changed: bool,
}

impl<'a> Flow<'a> {
    pub fn through(program: &'a Program, data: &'a Data) -> Self {
        let unknown = |variable: &Variable| (Vec::new(), vec![Meaning::Unknown; variable.ty.rank()]);
        let variables = program.variables.iter().map(unknown).collect();
        let mut flow =
            Self { program, data, usual: BTreeMap::new(), variables, reordering: Vec::new(), changed: false };
        for declaration in program.declarations() {
            flow.variables[declaration.variable.0 as usize].0 = Size::all(program, declaration);
        }
        flow.start();
        if flow.changed || !data.found.levels.is_empty() {
            flow.reordering = reordering(program);
            flow.changed = true;
        }
        while std::mem::take(&mut flow.changed) {
            program.statements().for_each(|stmt| flow.statement(stmt));
        }
        flow
    }

    /// The labels that a dimension ends up with.
    pub fn labels(&self, variable: VariableId, dimension: usize) -> Option<Levels> {
        let Meaning::Labelled(labels) = self.meanings(variable).into_iter().nth(dimension)? else { return None };
        let count = match *self.variables[variable.0 as usize].0.get(dimension)? {
            Size::Named(name) => self.data.count(name),
            Size::Fixed(count) => Some(count),
            Size::Computed => None,
        };
        (count == Some(labels.len())).then_some(labels)
    }

    /// Gives the matrices' columns their names.
    fn start(&mut self) {
        let (program, found) = (self.program, &self.data.found);
        let mut designs = BTreeSet::new();
        for Declaration { variable, .. } in &program.data {
            let Some((columns, Some(across))) = found.columns.get(self.name(*variable)) else { continue };
            let sizes = self.variables[variable.0 as usize].0.clone();
            let Some(size) = sizes.get(*across) else { continue };
            if size.name().is_some_and(|size| found.levels.contains_key(size)) {
                continue;
            }
            let differ = columns.iter().collect::<BTreeSet<_>>().len() == columns.len();
            let labels = differ.then(|| Levels::clone(columns));
            self.learn(*variable, *across, &labels.clone().map_or(Meaning::Mixed, Meaning::Labelled));
            if let Some(size) = size.name() {
                self.usual
                    .entry(size)
                    .or_insert_with(|| labels.clone())
                    .take_if(|usual| Some(&*usual) != labels.as_ref());
            }
            designs.insert((sizes, *across));
        }
        // Another matrix of the same rows has other columns, whose names are not known.
        for Declaration { variable, .. } in &program.data {
            let sizes = &self.variables[variable.0 as usize].0;
            let is_unbound = sizes.len() == 2 && !found.columns.contains_key(self.name(*variable));
            if let Some((_, across)) = designs.iter().find(|(design, _)| is_unbound && design == sizes) {
                self.learn(*variable, *across, &Meaning::Mixed);
            }
        }
        self.usual.extend(found.levels.iter().map(|(name, levels)| (name.as_str(), Some(Levels::clone(levels)))));
    }

    fn name(&self, variable: VariableId) -> &'a str {
        &self.program.variables[variable.0 as usize].name
    }

    /// The labels of a dimension's declared size.
    fn usual(&self, variable: VariableId, dimension: usize) -> Option<&Levels> {
        self.usual.get(self.variables[variable.0 as usize].0.get(dimension)?.name()?)?.as_ref()
    }

    /// What has been learnt of a variable, together with the labels of its sizes.
    fn meanings(&self, variable: VariableId) -> Meanings {
        let usual = |dimension| self.usual(variable, dimension).cloned().map_or(Meaning::Unknown, Meaning::Labelled);
        self.variables[variable.0 as usize].1.iter().enumerate().map(|(at, learnt)| learnt.join(&usual(at))).collect()
    }

    fn learn(&mut self, variable: VariableId, dimension: usize, meaning: &Meaning) {
        // What comes from another size's labels says nothing against this size's own.
        let usual = self.usual(variable, dimension);
        if matches!((meaning, usual), (Meaning::Moved(from), Some(usual)) if from != usual) {
            return;
        }
        if let Some(known) = self.variables[variable.0 as usize].1.get_mut(dimension) {
            let joined = known.join(meaning);
            self.changed |= joined != *known;
            *known = joined;
        }
    }

    /// Tells a variable, or the one that is being indexed, what one of the expression's dimensions is used for.
    fn teach(&mut self, expr: &Expr, dimension: usize, meaning: &Meaning) {
        match &expr.kind {
            ExprKind::Variable(variable) if !self.program.data.iter().any(|data| data.variable == *variable) => {
                self.learn(*variable, dimension, meaning);
            }
            ExprKind::Index { base, indexes } => {
                let mut kept = (0..base.ty.rank()).filter(|&at| !matches!(indexes.get(at), Some(Index::Single(_))));
                if let Some(at) = kept.nth(dimension).filter(|&at| indexes.get(at).is_none_or(is_prefix)) {
                    self.teach(base, at, meaning);
                }
            }
            _ => {}
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Declare(Declaration { variable, initial: Some(value), .. }) => {
                self.expression(value).iter().enumerate().for_each(|(at, meaning)| self.learn(*variable, at, meaning));
            }
            StmtKind::Assign { target, value, .. } => {
                self.expression(target);
                self.expression(value).iter().enumerate().for_each(|(at, meaning)| self.teach(target, at, meaning));
                self.elements(target, value);
            }
            _ => stmt.operands().into_iter().for_each(|operand| drop(self.expression(operand))),
        }
    }

    /// Follows what is assigned to a tuple's members, or one element at a time as in `b[k] = 2 * a[k]`.
    fn elements(&mut self, target: &Expr, value: &Expr) {
        match &target.kind {
            ExprKind::Tuple(targets) => {
                for (target, at) in targets.iter().flat_map(|target| (0..target.ty.rank()).map(move |at| (target, at)))
                {
                    self.teach(target, at, &Meaning::Mixed);
                }
            }
            ExprKind::Index { base, indexes } => {
                for (at, index) in indexes.iter().enumerate() {
                    let meaning = match counter(index) {
                        Some(counter) => self.counted(counter, value),
                        None => self.computed(index, value),
                    };
                    self.teach(base, at, &meaning);
                }
                self.elements(base, value);
            }
            _ => {}
        }
    }

    /// What a loop's variable counts, to judge by what it indexes in an expression.
    fn counted(&mut self, variable: VariableId, value: &Expr) -> Meaning {
        let (mut direct, mut shifted) = (Meaning::Unknown, Meaning::Unknown);
        for part in value.parts() {
            let ExprKind::Index { base, indexes } = &part.kind else { continue };
            for (at, index) in indexes.iter().enumerate().filter(|(_, index)| matches!(index, Index::Single(_))) {
                if variables_in(index).any(|other| other == variable) {
                    let meaning = self.expression(base).into_iter().nth(at).unwrap_or_default();
                    let (joined, meaning) =
                        if counter(index).is_some() { (&mut direct, meaning) } else { (&mut shifted, meaning.moved()) };
                    *joined = joined.join(&meaning);
                }
            }
        }
        match (&direct, &shifted) {
            // An index of `a[order[k]]` is in the order of `order`, which says nothing if that has `a`'s size.
            (Meaning::Labelled(own), Meaning::Moved(from)) if own == from && self.has_lookup(variable, value) => {
                shifted
            }
            (Meaning::Unknown, _) => shifted,
            _ => direct,
        }
    }

    fn has_lookup(&self, variable: VariableId, value: &Expr) -> bool {
        let indexes = value.parts().flat_map(|part| match &part.kind {
            ExprKind::Index { indexes, .. } => indexes.as_slice(),
            _ => &[],
        });
        let mut lookups = indexes.filter(|index| counter(index).is_none() && source(index).is_some());
        lookups.any(|index| variables_in(index).any(|other| other == variable))
    }

    /// The meaning of a target's dimension in `b[K + 1 - k] = a[k]`. Codes, as in `total[group[n]] += y[n]`, give theirs.
    fn computed(&mut self, index: &Index, value: &Expr) -> Meaning {
        if self.codes(index).is_some() || !matches!(index, Index::Single(_)) {
            return Meaning::Unknown;
        }
        variables_in(index).fold(Meaning::Unknown, |all, variable| all.join(&self.counted(variable, value).moved()))
    }

    fn codes(&self, index: &Index) -> Option<&'a Levels> {
        let variable = source(index).filter(|variable| self.program.variables[variable.0 as usize].ty.rank() > 0)?;
        self.data.found.levels.get(self.name(variable))
    }

    fn expression(&mut self, expr: &Expr) -> Meanings {
        let rank = expr.ty.rank();
        if let ExprKind::Index { base, indexes } = &expr.kind {
            return self.indexed(base, indexes);
        }
        let operands: Vec<_> = expr.operands().into_iter().map(|operand| self.expression(operand)).collect();
        match &expr.kind {
            ExprKind::Variable(variable) => self.meanings(*variable),
            ExprKind::Call { callee: Callee::Builtin(function), arguments, .. } => {
                self.contract(function, arguments, &operands);
                of_builtin(function, &operands, rank)
            }
            ExprKind::Call { callee: Callee::User(function), .. } if self.reordering[function.0 as usize] => {
                vec![Meaning::Mixed; rank]
            }
            // Tuples are what decompositions give.
            ExprKind::Member(..) => vec![Meaning::Mixed; rank],
            ExprKind::Stack(_) => [vec![Meaning::Unknown], elementwise(&operands, rank - 1)].concat(),
            _ => elementwise(&operands, rank),
        }
    }

    fn indexed(&mut self, base: &Expr, indexes: &[Index]) -> Meanings {
        let (mut kept, mut meanings) = (Vec::new(), self.expression(base).into_iter());
        for ((at, index), meaning) in indexes.iter().enumerate().zip(meanings.by_ref()) {
            let own: Vec<_> = index.operands().flat_map(|operand| self.expression(operand)).collect();
            if let Some(codes) = self.codes(index) {
                self.teach(base, at, &Meaning::Labelled(Levels::clone(codes)));
            }
            match (index, own.first()) {
                (Index::Single(_), _) => {}
                _ if is_prefix(index) => kept.push(meaning),
                (_, Some(own)) if *own != Meaning::Unknown && *own != meaning => kept.push(own.clone()),
                _ => kept.push(meaning.moved()),
            }
        }
        kept.extend(meanings);
        kept
    }

    /// A product sums over a dimension that its factors share.
    fn contract(&mut self, function: &str, arguments: &[Expr], meanings: &[Meanings]) {
        let (left, right) = match function {
            "multiply" if arguments[0].ty != Type::Vector => (0, 1),
            "dot_product" => (0, 1),
            _ if function.contains("_glm_") => {
                let Some(design) = arguments.iter().position(|argument| argument.ty.rank() == 2) else { return };
                (design, design + if function.starts_with("ordered") { 1 } else { 2 })
            }
            _ => return,
        };
        if let (Some(columns), Some([rows, ..])) = (meanings[left].last(), meanings.get(right).map(Vec::as_slice)) {
            self.teach(&arguments[right], 0, columns);
            self.teach(&arguments[left], meanings[left].len() - 1, rows);
        }
    }
}

/// Whether a range starts where its dimension does, and so keeps its indexes.
fn is_prefix(index: &Index) -> bool {
    matches!(index, Index::Range { from: None | Some(Expr { kind: ExprKind::Int(1), .. }), .. })
}

/// The variable that is a whole index.
fn counter(index: &Index) -> Option<VariableId> {
    if let Index::Single(Expr { kind: ExprKind::Variable(variable), .. }) = index { Some(*variable) } else { None }
}

fn variables_in(index: &Index) -> impl Iterator<Item = VariableId> {
    let parts = index.operands().flat_map(Expr::parts);
    parts.filter_map(|part| if let ExprKind::Variable(variable) = part.kind { Some(variable) } else { None })
}

/// For each of the user's functions, whether it calls one that reorders, directly or through others.
fn reordering(program: &Program) -> Vec<bool> {
    let mut reordering = vec![false; program.functions.len()];
    loop {
        let calls = |function: usize| {
            let body = walk::statements(program.functions[function].body.iter().flatten());
            body.flat_map(Stmt::operands).flat_map(Expr::parts).any(|part| match &part.kind {
                ExprKind::Call { callee: Callee::Builtin(name), .. } => reorders(name),
                ExprKind::Call { callee: Callee::User(other), .. } => reordering[other.0 as usize],
                _ => false,
            })
        };
        let next: Vec<_> = (0..reordering.len()).map(calls).collect();
        if next == reordering {
            return reordering;
        }
        reordering = next;
    }
}
