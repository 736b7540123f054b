//! The syntax tree to the typed tree. This file has the state that the rules share: scopes, and where we are.

mod assignment;
mod call;
mod declaration;
mod expression;
mod function;
mod loops;
mod statement;

use rustc_hash::FxHashMap;

use super::priors::Priors;
use super::syntax::{self, Block, Name, Suffix};
use super::tree::{Declaration, Expr, Function, Program, Stmt, StmtKind, Type, Variable, VariableId};
use super::{Expression, Library, limits};
use crate::error::{Error, Result, Span};
use function::UserFunctions;

/// The program, and the statements of the `priors`.
pub fn program(syntax: &syntax::Program, priors: &Priors) -> Result<(Program, Vec<Stmt>)> {
    program_then(syntax, priors, None).map(|(program, priors, _)| (program, priors))
}

/// Checks an expression in the scope that a program's generated quantities end with.
pub fn expression_after(syntax: &syntax::Program, value: &syntax::Expr) -> Result<Expression> {
    let (program, _, value) = program_then(syntax, &Priors::default(), Some(value))?;
    let value = value.expect("an expression was given");
    Ok(Expression { program, variables: expression::variables_in(&value, |_| true).collect(), value })
}

fn program_then(
    syntax: &syntax::Program,
    priors: &Priors,
    after: Option<&syntax::Expr>,
) -> Result<(Program, Vec<Stmt>, Option<Expr>)> {
    let user = UserFunctions::new(&syntax.functions)?;
    let mut checker = Checker::new(&user, None);
    let functions = user.definitions().map(|function| checker.function(function)).collect::<Result<_>>()?;
    let mut blocks: [Vec<Stmt>; Block::ALL.len()] = Default::default();
    let mut checked = Default::default();
    for block in Block::ALL {
        let statements = syntax.blocks.iter().find(|(written, _)| *written == block).map_or(&[][..], |(_, it)| it);
        checker.block = block;
        blocks[block as usize] = match block {
            Block::Model => {
                checked = checker.scoped(|checker| checker.priors(priors))?;
                checker.scoped(|checker| checker.statements(statements))?
            }
            _ => checker.statements(statements)?,
        };
    }
    let [_, data, transformed_data, parameters, transformed_parameters, model, generated_quantities] = blocks;
    checker.block = Block::GeneratedQuantities;
    let after = after.map(|value| checker.expression(value)).transpose()?;
    let (inputs, priors) = checked;
    let program = Program {
        functions,
        variables: checker.variables,
        data: [declarations(data), inputs].concat(),
        transformed_data,
        parameters: declarations(parameters),
        transformed_parameters,
        model,
        generated_quantities,
        reads_target: checker.reads_target,
    };
    Ok((program, priors, after))
}

/// Checks the overloads of one name.
pub fn library_functions(library: &Library, overloads: &[syntax::Function]) -> Result<Vec<Function>> {
    let none = UserFunctions::default();
    let mut checker = Checker::new(&none, Some(library));
    for (position, overload) in overloads.iter().enumerate() {
        if overloads[..position].iter().any(|earlier| function::same_types(earlier, overload)) {
            return Err(function::defined_twice(overload));
        }
    }
    overloads.iter().map(|function| checker.function(function)).collect()
}

fn declarations(statements: Vec<Stmt>) -> Vec<Declaration> {
    let declared =
        |statement: Stmt| if let StmtKind::Declare(declaration) = statement.kind { Some(declaration) } else { None };
    statements.into_iter().filter_map(declared).collect()
}

/// How a variable came to be, which decides who may write to it and whether it is data.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Declared at the top level of a block other than `model`.
    Global(Block),
    Local,
    Argument {
        data: bool,
    },
    Loop,
}

struct Checker<'a> {
    user: &'a UserFunctions<'a>,
    /// Present while the library's own functions are checked.
    library: Option<&'a Library>,
    block: Block,
    function: Option<&'a syntax::Function>,
    variables: Vec<Variable>,
    origins: Vec<Origin>,
    /// Stan has no shadowing, so each visible name has one variable.
    visible: FxHashMap<&'a str, VariableId>,
    /// For each open scope, the names that it has declared.
    scopes: Vec<Vec<&'a str>>,
    /// The variable that each assignment so far writes to.
    written: Vec<VariableId>,
    in_loop: bool,
    in_global_size: bool,
    reads_target: bool,
    /// The height of the tallest tree finished so far inside the node that is being checked.
    height: usize,
    size: usize,
}

impl<'a> Checker<'a> {
    fn new(user: &'a UserFunctions<'a>, library: Option<&'a Library>) -> Self {
        Self {
            user,
            library,
            block: Block::Functions,
            function: None,
            variables: Vec::new(),
            origins: Vec::new(),
            visible: FxHashMap::default(),
            scopes: Vec::new(),
            written: Vec::new(),
            in_loop: false,
            in_global_size: false,
            reads_target: false,
            height: 0,
            size: 0,
        }
    }

    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Vec::new());
        let result = inner(self);
        for name in self.scopes.pop().into_iter().flatten() {
            self.visible.remove(name);
        }
        result
    }

    fn check_name(&self, name: &Name) -> Result<()> {
        let refuse = |why| Err(Error::program(name.span, format!("`{}` cannot be a name: {why}", name.text)));
        if name.text.ends_with("__") && self.library.is_none() {
            return refuse("those that end in `__` are reserved");
        }
        if Suffix::of(&name.text) == Suffix::Unnormalized {
            return refuse("`_lupdf` and `_lupmf` come by themselves with a function that ends in `_lpdf` or `_lpmf`");
        }
        Ok(())
    }

    fn declare(&mut self, name: &'a Name, ty: Type, origin: Origin) -> Result<VariableId> {
        self.check_name(name)?;
        let id = VariableId(self.variables.len() as u32);
        if let Some(earlier) = self.visible.insert(&name.text, id) {
            let error = Error::program(name.span, format!("`{}` is already declared", name.text));
            return Err(error.note(format!("it is {}, and Stan lets no variable hide another", self.describe(earlier))));
        }
        if let Some(scope) = self.scopes.last_mut() {
            scope.push(&name.text);
        }
        self.weigh(&ty, name.span)?;
        self.variables.push(Variable { name: name.text.clone(), ty, span: name.span, reassigned: false });
        self.origins.push(origin);
        Ok(id)
    }

    fn origin(&self, variable: VariableId) -> Origin {
        self.origins[variable.0 as usize]
    }

    fn describe(&self, variable: VariableId) -> String {
        match self.origin(variable) {
            Origin::Global(block) => format!("a variable of the `{}` block", block.name()),
            Origin::Local => "a local variable".to_owned(),
            Origin::Argument { .. } => "an argument of the function".to_owned(),
            Origin::Loop => "a loop variable".to_owned(),
        }
    }

    /// Refuses `what` unless it is in one of `blocks`, or in a function with `suffix`.
    fn allow(&self, what: impl FnOnce() -> String, span: Span, blocks: &[Block], suffix: Suffix) -> Result<()> {
        if blocks.contains(&self.block) || self.function.is_some_and(|inside| Suffix::of(&inside.name.text) == suffix) {
            return Ok(());
        }
        let here = match self.function {
            Some(function) => format!("the function `{}`", function.name.text),
            None => format!("the `{}` block", self.block.name()),
        };
        let blocks: String = blocks.iter().map(|block| format!("in `{}`, ", block.name())).collect();
        let ending = match suffix {
            Suffix::Rng => "`_rng`",
            Suffix::Lp => "`_lp`",
            Suffix::Jacobian => "`_jacobian`",
            _ => "`_lpdf` or `_lpmf`",
        };
        let error = Error::program(span, format!("{} is not allowed in {here}", what()));
        Err(error.note(format!("it is allowed {blocks}and in functions whose names end in {ending}")))
    }

    /// Checks one node of the tree, and keeps count of its height.
    fn node<T>(&mut self, span: Span, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let beside = std::mem::take(&mut self.height);
        let node = inner(self)?;
        self.rise(1, span)?;
        self.height = self.height.max(beside);
        Ok(node)
    }

    fn rise(&mut self, levels: usize, span: Span) -> Result<()> {
        self.height += levels;
        if self.height > limits::TREE_HEIGHT {
            return Err(limits::exceeded(span, limits::TREE_HEIGHT, "operators or `else if` branches in a row"));
        }
        Ok(())
    }

    fn weigh(&mut self, ty: &Type, span: Span) -> Result<()> {
        self.size += ty.weight();
        if self.size > limits::TREE_SIZE {
            return Err(limits::exceeded(span, limits::TREE_SIZE, "expressions"));
        }
        Ok(())
    }
}

/// The error for a `value` that has the wrong type for its `role`.
fn must_be(role: &str, wanted: impl std::fmt::Display, value: &Expr) -> Error {
    Error::program(value.span, format!("{role} must be {wanted}, but this is {}", value.ty))
}
