//! Calls: inlining a function, and choosing a built-in's definition from the library.

use super::library;
use super::lowerer::{Density, Lowerer};
use super::merge::Merge;
use super::messages::{Message, Origin};
use super::statements::{Exits, Flow};
use super::value::{Array, Typed, Val};
use crate::error::Result;
use crate::ir::{Binary, Builder, Indexes, Place, Value};
use crate::stan::tree::{Callee, Expr, ExprKind, Function, FunctionId, Type, Variable, VariableId};
use crate::terms::OBSERVE;

/// The most operations that a program may have with all its calls inlined.
const MOST_OPERATIONS: usize = 2_000_000;
/// The most calls that may be inlined inside each other.
const DEEPEST_CALL: usize = 500;

/// The variables of one call, or of the program's blocks.
pub struct Frame<'a> {
    pub variables: &'a [Variable],
    pub values: Vec<Option<Val>>,
    pub loops: Vec<Exits>,
    /// Set by a `return` inside a branch or a loop.
    pub returned: Option<Place>,
    pub function: Option<&'a Function>,
    /// The builder's depth at the call.
    pub depth: usize,
    merge: Option<Merge>,
    /// What the only `return` gave, if it stands outside any branch or loop.
    result: Option<Val>,
}

impl<'a> Frame<'a> {
    pub fn new(variables: &'a [Variable], depth: usize) -> Self {
        let values = vec![None; variables.len()];
        Self { variables, values, loops: Vec::new(), returned: None, function: None, depth, merge: None, result: None }
    }
}

/// How badly an argument fits a definition's parameter, if it does.
pub fn misfit(argument: &Type, parameter: &Type) -> Option<usize> {
    let extra = argument.rank().checked_sub(parameter.rank())?;
    let argument = (0..extra).fold(argument.clone(), |ty, _| ty.indexed());
    const BROADCAST: usize = 1000;
    let kind = match (argument.element(), parameter.element()) {
        _ if argument == *parameter => 0,
        (Type::Tuple(_), _) | (_, Type::Tuple(_) | Type::Int) => return None,
        (Type::Int, Type::Real) => 1,
        // Rather loop over an array of vectors than take it for a matrix.
        (given, wanted) if (*given == Type::Matrix) != (*wanted == Type::Matrix) => 10 * BROADCAST,
        _ => 10,
    };
    Some(BROADCAST * extra + kind)
}

/// How a vectorised distribution function combines its elements' results.
fn combiner(name: &str) -> Option<Binary> {
    match name.trim_end_matches("_unnorm").rsplit('_').next() {
        Some("lpdf" | "lpmf" | "lcdf" | "lccdf") => Some(Binary::Add),
        Some("cdf") => Some(Binary::Multiply),
        _ => None,
    }
}

impl<'a> Lowerer<'a> {
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("the program has a frame")
    }

    pub fn bind(&mut self, variable: VariableId, val: Val) {
        self.frame().values[variable.0 as usize] = Some(val);
    }

    pub fn call_expr(&mut self, callee: &Callee, arguments: &[Expr], ty: &Type) -> Result<Val> {
        if let (Callee::Builtin(name), [Expr { kind: ExprKind::Int(position), .. }]) = (callee, arguments)
            && name == OBSERVE
        {
            return self.observe(*position as usize).map(Val::Scalar);
        }
        let (passed, rest) = match arguments {
            [Expr { kind: ExprKind::Function(function), .. }, rest @ ..] => (Some(*function), rest),
            _ => (None, arguments),
        };
        if let Callee::Builtin(name) = callee
            && rest.iter().any(|argument| argument.ty == Type::Function)
        {
            return Err(self.lacking(&format!("`{name}`")));
        }
        let values = rest.iter().map(|argument| self.typed(argument)).collect::<Result<Vec<_>>>()?;
        match (callee, passed, arguments.first().map(|first| &first.kind)) {
            (Callee::Builtin(name), Some(function), _) => self.higher_order(name, function, &values, ty),
            (Callee::Builtin(name), _, Some(ExprKind::Variable(subject)))
                if name.starts_with("check_") && !self.origin.names_subject =>
            {
                let subject = format!("{} ", self.frame().variables[subject.0 as usize].name);
                let origin =
                    Origin { prefix: self.origin.prefix.clone().text(&subject), names_subject: true, ..self.origin };
                self.blaming(origin, |this| this.builtin(name, &values, ty))
            }
            _ => self.call(callee, &values, ty),
        }
    }

    pub fn call(&mut self, callee: &Callee, arguments: &[Typed], ty: &Type) -> Result<Val> {
        match callee {
            Callee::User(function) => {
                self.call_user(*function, arguments.iter().map(|argument| argument.val.clone()).collect())
            }
            Callee::Builtin(name) => self.builtin(name, arguments, ty),
        }
    }

    pub fn call_user(&mut self, id: FunctionId, arguments: Vec<Val>) -> Result<Val> {
        let function = &self.program.functions[id.0 as usize];
        let promote = |(val, variable): (Val, &Variable)| val.promoted(&mut self.builder, &variable.ty);
        let arguments: Vec<_> = arguments.into_iter().zip(&function.variables).map(promote).collect();
        self.blaming(Origin::at(self.origin.span), |this| match this.recursive_call(function, &arguments)? {
            Some(result) => Ok(result),
            None => this.inline(function, arguments),
        })
    }

    pub fn inline(&mut self, function: &'a Function, arguments: Vec<Val>) -> Result<Val> {
        if self.builder.program().names.len() > MOST_OPERATIONS || self.frames.len() > DEEPEST_CALL {
            return Err(self.unsupported(format!(
                "with its calls written out, the program is past the limits of {MOST_OPERATIONS} operations and \
                 {DEEPEST_CALL} calls within calls"
            )));
        }
        let first_local = self.builder.program().memories.len();
        let mut frame = Frame::new(&function.variables, self.builder.depth());
        frame.function = Some(function);
        frame.values.iter_mut().zip(arguments).for_each(|(slot, argument)| *slot = Some(argument));
        self.frames.push(frame);
        let flow = self.block(function.body.as_deref().unwrap_or_default())?;
        if function.returns != Type::Void && matches!(flow, Flow::Continues | Flow::MayLeave) {
            let returned = self.returned();
            let returned = self.builder.load(returned);
            self.require(returned, || Message::new(&format!("`{}` ends without returning a value", function.name)));
        }
        let frame = self.frames.pop().expect("the frame was pushed");
        let merged = frame.merge.map(|merge| merge.finish(self)).transpose()?.flatten();
        let result = frame.result.or(merged).unwrap_or_else(|| Val::placeholder(&function.returns, 0));
        // Nothing can assign the function's own variables any more.
        let settled = result.map(&mut self.builder, |_, mut leaf| {
            leaf.changeable.retain(|memory| memory.index() < first_local);
            leaf
        });
        Ok(settled.read(&mut self.builder))
    }

    /// The part of `return` that does not concern loops.
    pub fn give_back(&mut self, value: Option<&Expr>) -> Result<()> {
        let val = value.map(|value| self.expr(value)).transpose()?;
        let (function, depth) = (self.frame().function.expect("only a function returns"), self.frame().depth);
        let val = val.map(|val| val.promoted(&mut self.builder, &function.returns));
        if self.builder.depth() == depth {
            self.frame().result = val;
            return Ok(());
        }
        let mut merge = self.frame().merge.take().unwrap_or(Merge::at(depth));
        val.map_or(Ok(()), |val| merge.offer(self, &val))?;
        self.frame().merge = Some(merge);
        let returned = self.returned();
        self.builder.store(returned, Value::Int(1));
        Ok(())
    }

    /// The flag that a `return` inside a branch or a loop sets.
    pub fn returned(&mut self) -> Place {
        let depth = self.frame().depth;
        let flag = self.frame().returned.clone();
        let flag =
            flag.unwrap_or_else(|| Place::cell(self.declare_at(depth, "", crate::ir::Type::Int, &[], Some(0.0))));
        self.frame().returned.insert(flag).clone()
    }

    /// Calls one of Stan's functions, or of the library's, whose result has the given type.
    pub fn builtin(&mut self, name: &str, arguments: &[Typed], ty: &Type) -> Result<Val> {
        let mut origin = self.origin.clone();
        if !std::mem::replace(&mut origin.in_library, true) && !super::operators::is_operator(name) {
            origin.prefix = Message::new(name).text(": ");
        }
        let result = self.blaming(origin, |this| match this.provided(name, arguments, ty)? {
            Some(result) => Ok(result),
            None => this.defined(name, arguments, ty),
        })?;
        Ok(result.promoted(&mut self.builder, ty).read(&mut self.builder))
    }

    fn defined(&mut self, name: &str, arguments: &[Typed], ty: &Type) -> Result<Val> {
        if let Some(stem) = name.strip_suffix("_constrain") {
            let density = std::mem::replace(&mut self.density, Density::Dropped);
            let result = self.defined(&format!("{stem}_jacobian"), arguments, ty);
            self.density = density;
            return result;
        }
        if ["eigen", "svd", "singular_values"].iter().any(|stem| name.starts_with(stem)) {
            self.iterative_call.get_or_insert_with(|| name.to_owned());
        }
        let definitions = library::definitions(name).map_err(|error| error.at(self.origin.span))?;
        let fitting =
            definitions.iter().filter(|function| function.arity == arguments.len() && function.body.is_some());
        let scored = fitting.filter_map(|function| {
            let misfits =
                arguments.iter().zip(&function.variables).map(|(given, wanted)| misfit(&given.ty, &wanted.ty));
            // A density over containers pairs their elements itself, so only the plainest one may be looped over.
            let wanted: usize = function.variables[..function.arity].iter().map(|wanted| wanted.ty.rank()).sum();
            let looped = combiner(name).is_some() && wanted < arguments.iter().map(|given| given.ty.rank()).sum();
            Some(((looped.then_some(wanted), misfits.sum::<Option<usize>>()?), function))
        });
        let refusal = |this: &Self| {
            let with = if definitions.is_empty() { "" } else { " with arguments of these types" };
            this.lacking(&format!("`{name}`{with}"))
        };
        let Some((_, function)) = scored.min_by_key(|(misfit, _)| *misfit) else { return Err(refusal(self)) };
        let ranks: Vec<_> = function.variables[..function.arity].iter().map(|variable| variable.ty.rank()).collect();
        let result = self.broadcast(arguments, &ranks, combiner(name), |this, parts| {
            let promote =
                |(part, wanted): (&Typed, &Variable)| part.val.clone().promoted(&mut this.builder, &wanted.ty);
            let parts = parts.iter().zip(&function.variables).map(promote).collect();
            this.inline(function, parts)
        })?;
        let fits = *ty == Type::Void || matches!(result, Val::Tuple(_)) || result.sizes().len() == ty.rank();
        if fits { Ok(result) } else { Err(refusal(self)) }
    }

    /// Loops over the leading dimensions that the arguments have beyond the wanted `ranks`, lined up at their ends.
    /// The results are combined into a scalar, or else stacked.
    pub fn broadcast(
        &mut self,
        arguments: &[Typed],
        ranks: &[usize],
        combiner: Option<Binary>,
        apply: impl FnOnce(&mut Self, &[Typed]) -> Result<Val>,
    ) -> Result<Val> {
        let extra =
            |(argument, rank): (&Typed, &usize)| Indexes::from(&argument.val.sizes()[..argument.ty.rank() - rank]);
        let extras: Vec<Indexes> = arguments.iter().zip(ranks).map(extra).collect();
        let Some(mut sizes) =
            extras.iter().rev().max_by_key(|extra| extra.len()).filter(|extra| !extra.is_empty()).cloned()
        else {
            return apply(self, arguments);
        };
        for extra in &extras {
            let outer = sizes.len() - extra.len();
            self.match_sizes("the sizes of the arguments", &sizes[outer..], extra);
            // The lesser value is the constant, or the name that was defined first.
            sizes[outer..].iter_mut().zip(extra).for_each(|(size, &other)| *size = other.min(*size));
        }
        let depth = self.builder.depth();
        let total = combiner.map(|op| (op, self.cell(Value::real(f64::from(op == Binary::Multiply)))));
        let stacked = self.each(&sizes, |this, indexes| {
            let part = |(argument, extra): (&Typed, &Indexes)| Typed {
                ty: extra.iter().fold(argument.ty.clone(), |ty, _| ty.indexed()),
                val: argument.val.part(&mut this.builder, &indexes[indexes.len() - extra.len()..]),
            };
            let parts: Vec<_> = arguments.iter().zip(&extras).map(part).collect();
            let result = apply(this, &parts)?;
            match total.clone() {
                Some((Binary::Add, total)) => this.builder.add(total, result.scalar()),
                Some((op, total)) => {
                    let so_far = this.builder.load(total.clone());
                    let combined = this.builder.binary(op, so_far, result.scalar());
                    this.builder.store(total, combined);
                }
                None => return this.stack_results(depth, &sizes, indexes, &result).map(Some),
            }
            Ok(None)
        })?;
        Ok(stacked.unwrap_or_else(|| Val::Scalar(self.builder.load(total.expect("the results were combined").1))))
    }

    /// Stores one turn's result in arrays that are declared at `depth`, outside the loops over `sizes`.
    pub fn stack_results(&mut self, depth: usize, sizes: &[Value], indexes: &[Value], result: &Val) -> Result<Val> {
        let mut stacks = Vec::new();
        for leaf in result.leaves(&self.builder) {
            if self.builder.depth_of(&leaf.sizes) > depth {
                return Err(self.unsupported("this vectorised call is not supported yet: write it as a loop"));
            }
            let sizes = [sizes, &leaf.sizes].concat();
            let stack = Array::of_memory(self.declare_at(depth, "", leaf.ty, &sizes, None), leaf.ty, &sizes);
            self.write_all(&stack.part(indexes), &leaf, Builder::store)?;
            stacks.push(stack);
        }
        Ok(result.with_leaves(&mut stacks.into_iter()))
    }
}
