//! The rules for defining functions: overloads, forward declarations, suffixes, and returning on every path.

use rustc_hash::FxHashMap;

use super::{Checker, Origin};
use crate::error::{Error, Result};
use crate::stan::limits;
use crate::stan::signatures::{Argument, Scope, Signature, builtin};
use crate::stan::syntax::{self, ExprKind, Stmt, StmtKind, Suffix};
use crate::stan::tree::{Function, FunctionId, Type};

/// The functions that a program defines. Each can call any other, whichever comes first.
#[derive(Default)]
pub struct UserFunctions<'a> {
    functions: Vec<(&'a syntax::Function, Signature)>,
    by_name: FxHashMap<&'a str, Vec<FunctionId>>,
}

impl<'a> UserFunctions<'a> {
    pub fn new(functions: &'a [syntax::Function]) -> Result<Self> {
        let mut user = Self::default();
        for function in functions {
            user.add(function)?;
        }
        if let Some(declared) = user.definitions().find(|function| function.body.is_none()) {
            return Err(Error::program(declared.name.span, format!("`{}` is never given a body", declared.name.text))
                .note("functions written in C++ are not supported"));
        }
        Ok(user)
    }

    fn add(&mut self, function: &'a syntax::Function) -> Result<()> {
        let overloads = self.by_name.entry(&function.name.text).or_default();
        let Some(same) = overloads.iter().find(|id| same_types(self.functions[id.0 as usize].0, function)) else {
            if overloads.len() == limits::OVERLOADS {
                return Err(limits::exceeded(function.name.span, limits::OVERLOADS, "functions of one name"));
            }
            overloads.push(FunctionId(self.functions.len() as u32));
            self.functions.push((function, Signature::of(function)));
            return Ok(());
        };
        let (earlier, signature) = &mut self.functions[same.0 as usize];
        let same_qualifiers = earlier.parameters.iter().zip(&function.parameters).all(|(a, b)| a.data == b.data);
        if earlier.returns != function.returns || !same_qualifiers {
            let message = format!("`{0}` is already declared as {0}{signature}", function.name.text);
            return Err(
                Error::program(function.name.span, message).note("overloads must differ in their arguments' types")
            );
        }
        if earlier.body.is_some() || function.body.is_none() {
            return Err(defined_twice(function));
        }
        *earlier = function;
        Ok(())
    }

    /// In the order of their ids.
    pub fn definitions(&self) -> impl Iterator<Item = &'a syntax::Function> {
        self.functions.iter().map(|&(function, _)| function)
    }

    pub fn get(&self, id: FunctionId) -> (&'a syntax::Function, &Signature) {
        let (function, signature) = &self.functions[id.0 as usize];
        (function, signature)
    }

    pub fn named(&self, name: &str) -> &[FunctionId] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

pub fn same_types(left: &syntax::Function, right: &syntax::Function) -> bool {
    left.parameters.iter().map(|parameter| &parameter.ty).eq(right.parameters.iter().map(|parameter| &parameter.ty))
}

pub fn defined_twice(function: &syntax::Function) -> Error {
    Error::program(
        function.name.span,
        format!("`{}` is already declared with these argument types", function.name.text),
    )
}

impl<'a> Checker<'a> {
    pub(super) fn function(&mut self, function: &'a syntax::Function) -> Result<Function> {
        let syntax::Function { name, returns, parameters, body } = function;
        self.check_name(name)?;
        check_probability(function)?;
        if self.library.is_none() {
            check_not_builtin(function, self)?;
        }
        self.function = Some(function);
        let checked = self.scoped(|checker| {
            for parameter in parameters {
                checker.declare(&parameter.name, parameter.ty.clone(), Origin::Argument { data: parameter.data })?;
            }
            body.as_ref().map(|body| checker.statements(body)).transpose()
        })?;
        if *returns != Type::Void && body.as_ref().is_some_and(|body| ending_of_block(body) != Ending::Returns) {
            return Err(Error::program(
                name.span,
                format!("`{}` can reach its end without returning a value", name.text),
            )
            .note("every path must end in `return`, `reject` or `fatal_error`"));
        }
        self.function = None;
        self.origins.clear();
        Ok(Function {
            name: name.text.clone(),
            span: name.span,
            returns: returns.clone(),
            arity: parameters.len(),
            variables: std::mem::take(&mut self.variables),
            body: checked,
        })
    }
}

fn check_probability(function: &syntax::Function) -> Result<()> {
    let name = &function.name.text;
    let refuse = |why: &str| Err(Error::program(function.name.span, format!("`{name}` {why}")));
    let continuous = function.parameters.first().map(|variate| variate.ty.has_reals());
    if Suffix::of(name).is_probability() && function.returns != Type::Real {
        refuse("gives a probability, so it must return real")
    } else if name.ends_with("_lpdf") && continuous != Some(true) {
        refuse("must have a real first argument; a discrete distribution ends in `_lpmf`")
    } else if name.ends_with("_lpmf") && continuous != Some(false) {
        refuse("must have an int first argument; a continuous distribution ends in `_lpdf`")
    } else {
        Ok(())
    }
}

/// A program may overload one of Stan's functions, but only on types that it does not already take.
fn check_not_builtin(function: &syntax::Function, scope: &dyn Scope) -> Result<()> {
    let name = &function.name;
    let arguments: Vec<_> =
        function.parameters.iter().map(|parameter| Argument { ty: &parameter.ty, value: None }).collect();
    builtin(&name.text).find(|signature| signature.clashes(&arguments, scope)).map_or(Ok(()), |signature| {
        let message = format!("Stan already has the function {}{signature}", name.text);
        Err(Error::program(name.span, message).note("give yours another name, or remove it and use Stan's"))
    })
}

/// How control leaves a statement.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// On every path it returns or rejects.
    Returns,
    /// On some path it leaves the enclosing loop.
    Breaks,
    GoesOn,
}

fn ending_of_block(statements: &[Stmt]) -> Ending {
    let reached = statements.iter().take_while(|statement| !matches!(statement.kind, StmtKind::Continue));
    reached.map(ending).find(|&ending| ending != Ending::GoesOn).unwrap_or(Ending::GoesOn)
}

/// As in Stan, a loop whose body always returns counts as returning, although it might not run at all.
fn ending(statement: &Stmt) -> Ending {
    match &statement.kind {
        StmtKind::Return(_) | StmtKind::Reject(_) | StmtKind::FatalError(_) => Ending::Returns,
        StmtKind::Break => Ending::Breaks,
        StmtKind::Block(statements) => ending_of_block(statements),
        StmtKind::If { branches, otherwise } => {
            let last = otherwise.as_deref().map_or(Ending::GoesOn, ending);
            branches.iter().map(|(_, branch)| ending(branch)).fold(last, |left, right| match (left, right) {
                (Ending::Breaks, _) | (_, Ending::Breaks) => Ending::Breaks,
                _ if left == right => left,
                _ => Ending::GoesOn,
            })
        }
        StmtKind::While { condition, body } if matches!(condition.kind, ExprKind::Int(1..)) => {
            if ending(body) == Ending::Breaks { Ending::GoesOn } else { Ending::Returns }
        }
        StmtKind::While { body, .. } | StmtKind::For { body, .. } if ending(body) == Ending::Returns => Ending::Returns,
        _ => Ending::GoesOn,
    }
}
