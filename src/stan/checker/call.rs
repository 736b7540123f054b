//! Calls: where each kind of function is allowed, which overload is meant, and what to say when none fits.

use super::Checker;
use crate::error::{Error, Result, Span};
use crate::stan::advice;
use crate::stan::signatures::{Argument, Cause, Fit, Misfit, Scope, Signature, builtin, builtin_names, is_builtin};
use crate::stan::syntax::{self, Block, Name, Suffix, defined_name};
use crate::stan::tree::{Callee, Expr, ExprKind, FunctionId, Type};
use crate::stan::types::listed;

/// The overload that a call means.
pub struct Resolved {
    pub callee: Callee,
    fit: Fit,
}

/// One overload: its signature, and its id if it is the user's.
type Candidate<'a> = (&'a Signature, Option<FunctionId>);

impl Scope for Checker<'_> {
    fn is_data(&self, value: &Expr) -> bool {
        self.library.is_some() || !self.may_depend_on_parameters(value)
    }

    fn overloads(&self, function: FunctionId) -> Vec<(FunctionId, &syntax::Function)> {
        let name = &self.user.get(function).0.name.text;
        self.user.named(name).iter().map(|&id| (id, self.user.get(id).0)).collect()
    }
}

impl<'a> Checker<'a> {
    /// A call, whose type is void if the function returns nothing.
    pub(super) fn call(&mut self, call: &'a syntax::Call, span: Span) -> Result<Expr> {
        let name = defined_name(&call.name.text);
        self.check_exists(&call.name, &name)?;
        let arguments = self.arguments(call)?;
        check_bar(call)?;
        self.check_placement(&call.name)?;
        let resolved = self.resolve(&name, &arguments.iter().map(Argument::from).collect::<Vec<_>>(), span)?;
        // What `reduce_sum` is given decides whether the sum is unnormalised.
        let summand = call.arguments.first().and_then(|first| self.function_named(first));
        let unnormalized = Suffix::of(summand.map_or(&call.name.text, |(name, _)| name)) == Suffix::Unnormalized;
        Ok(resolved.apply(arguments, unnormalized || name != call.name.text, span))
    }

    /// The call of `name_lupmf` or `name_lupdf` that `~ name(...)` stands for.
    pub(super) fn density(&mut self, call: &'a syntax::Call, span: Span) -> Result<Expr> {
        let values = self.arguments(call)?;
        let arguments: Vec<_> = values.iter().map(Argument::from).collect();
        let mut failure = None;
        for name in ["lpmf", "lpdf"].map(|suffix| format!("{}_{suffix}", call.name.text)) {
            if self.exists(&name)? {
                match self.resolve(&name, &arguments, span) {
                    Ok(resolved) => return Ok(resolved.apply(values, true, span)),
                    Err(error) => failure = Some(error),
                }
            }
        }
        Err(failure.unwrap_or_else(|| advice::unknown_distribution(&call.name, &self.function_names())))
    }

    fn arguments(&mut self, call: &'a syntax::Call) -> Result<Vec<Expr>> {
        let argument = |argument| match self.function_named(argument) {
            Some((name, id)) => {
                self.check_normalization(name, argument.span)?;
                Ok(Expr { kind: ExprKind::Function(id), ty: Type::Function, span: argument.span })
            }
            None => self.expression(argument),
        };
        call.arguments.iter().map(argument).collect()
    }

    /// If `argument` is the name of a user's function: that name, and one of its overloads.
    fn function_named(&self, argument: &'a syntax::Expr) -> Option<(&'a str, FunctionId)> {
        match &argument.kind {
            syntax::ExprKind::Variable(name) if !self.visible.contains_key(name.as_str()) => {
                Some((name, *self.user.named(&defined_name(name)).first()?))
            }
            _ => None,
        }
    }

    pub(super) fn exists(&self, name: &str) -> Result<bool> {
        Ok(is_builtin(name) || !self.declared(name)?.is_empty())
    }

    fn check_exists(&self, written: &Name, name: &str) -> Result<()> {
        let exists = self.exists(name)?;
        if self.visible.contains_key(name) && !is_builtin(name) && (self.library.is_none() || !exists) {
            let error = Error::program(written.span, format!("`{name}` is a variable, not a function"));
            return Err(error.note("indexes go in `[` and `]`, and a product needs its `*`"));
        }
        if exists { Ok(()) } else { Err(advice::unknown_function(written, &self.function_names())) }
    }

    fn function_names(&self) -> Vec<&'a str> {
        let mut names = builtin_names();
        names.extend(self.user.definitions().map(|function| function.name.text.as_str()));
        names.extend(self.library.iter().flat_map(|library| library.names()));
        names
    }

    fn check_placement(&self, name: &Name) -> Result<()> {
        let what = || format!("`{}`", name.text);
        let suffix = Suffix::of(&name.text);
        let blocks: &[Block] = match suffix {
            Suffix::Rng if self.in_global_size => {
                return Err(Error::program(name.span, "the size of a block's variable cannot be random")
                    .note("draw the size into a variable of `transformed data`, and use that"));
            }
            Suffix::Rng => &[Block::TransformedData, Block::GeneratedQuantities],
            Suffix::Lp => &[Block::TransformedParameters, Block::Model],
            Suffix::Jacobian => &[Block::TransformedParameters],
            _ => return self.check_normalization(&name.text, name.span),
        };
        self.allow(what, name.span, blocks, suffix)
    }

    fn check_normalization(&self, name: &str, span: Span) -> Result<()> {
        match Suffix::of(name) {
            Suffix::Unnormalized => self.allow(|| format!("`{name}`"), span, &[Block::Model], Suffix::Density),
            _ => Ok(()),
        }
    }

    /// The overloads that the program, or the library, has declared.
    fn declared(&self, name: &str) -> Result<Vec<Candidate<'a>>> {
        Ok(match self.library {
            Some(library) => library.signatures(name)?.iter().map(|signature| (signature, None)).collect(),
            None => self.user.named(name).iter().map(|&id| (self.user.get(id).1, Some(id))).collect(),
        })
    }

    /// How Stan's own function of this name takes the arguments, if it does.
    pub(super) fn fit_builtin(&self, name: &str, arguments: &[Argument<'_>]) -> Option<Fit> {
        builtin(name).filter_map(|signature| signature.fit(arguments, self).ok()).min_by_key(|fit| fit.cost)
    }

    /// Picks the overload that needs the fewest promotions. In the library, Stan's own signature comes first.
    pub(super) fn resolve(&self, name: &str, arguments: &[Argument<'_>], span: Span) -> Result<Resolved> {
        let mut fits: Vec<_> = self.fit_builtin(name, arguments).map(|fit| (fit, None)).into_iter().collect();
        if self.library.is_none() || fits.is_empty() {
            let fitted = |(signature, id): Candidate<'_>| Some((signature.fit(arguments, self).ok()?, id));
            fits.extend(self.declared(name)?.into_iter().filter_map(fitted));
        }
        let least = fits.iter().map(|(fit, _)| fit.cost).min();
        fits.retain(|(fit, _)| Some(fit.cost) == least);
        if fits.len() > 1 && self.library.is_none() {
            let message = format!("more than one `{name}` fits ({}) equally well", types(arguments));
            let rival = |(_, id): &(Fit, Option<FunctionId>)| match id {
                Some(id) => format!("{name}{}", self.user.get(*id).1),
                None => format!("Stan's own `{name}`"),
            };
            return Err(Error { notes: fits.iter().map(rival).collect(), ..Error::program(span, message) });
        }
        match fits.into_iter().next() {
            Some((fit, id)) => {
                Ok(Resolved { callee: id.map_or_else(|| Callee::Builtin(name.into()), Callee::User), fit })
            }
            None => Err(self.no_overload(name, arguments, span)?),
        }
    }

    /// Explains the overload that came nearest to fitting, and lists the next few.
    fn no_overload(&self, name: &str, arguments: &[Argument<'_>], span: Span) -> Result<Error> {
        const SHOWN: usize = 5;
        let mut candidates = self.declared(name)?;
        candidates.extend(builtin(name).map(|signature| (signature, None)));
        let tried = |(signature, _): Candidate<'a>| Some((signature.fit(arguments, self).err()?, signature));
        let mut misfits: Vec<(Misfit, _)> = candidates.into_iter().filter_map(tried).collect();
        misfits.sort_by(|(left, _), (right, _)| (right.position, &right.cause).cmp(&(left.position, &left.cause)));
        let mut error =
            Error::program(span, format!("wrong arguments for `{name}`")).note(format!("given ({})", types(arguments)));
        if let Some((misfit, signature)) = misfits.first() {
            error.message = format!("{}: {}", error.message, signature.explain(misfit, arguments));
            let culprit = arguments.get(misfit.position).and_then(|argument| argument.value);
            error.span = culprit.filter(|_| misfit.cause != Cause::Count).map_or(error.span, |value| Some(value.span));
        }
        if misfits.first().is_some_and(|(misfit, _)| misfit.cause == Cause::NotData) {
            error
                .notes
                .push("local variables, and arguments not marked `data`, are taken to depend on parameters".into());
        }
        let shown = || misfits.iter().take(SHOWN).map(|(_, signature)| signature);
        let mut legend: Vec<_> = shown().flat_map(|signature| signature.legend()).collect();
        legend.sort();
        legend.dedup();
        error.notes.extend(shown().map(|signature| format!("takes {signature}")));
        error.notes.extend((misfits.len() > SHOWN).then(|| format!("and {} more", misfits.len() - SHOWN)));
        error.notes.extend(legend);
        Ok(error)
    }
}

impl Resolved {
    fn apply(self, mut arguments: Vec<Expr>, unnormalized: bool, span: Span) -> Expr {
        for (position, id) in self.fit.functions {
            arguments[position].kind = ExprKind::Function(id);
        }
        Expr { kind: ExprKind::Call { callee: self.callee, arguments, unnormalized }, ty: self.fit.result, span }
    }
}

fn types(arguments: &[Argument<'_>]) -> String {
    listed(arguments.iter().map(|argument| argument.ty))
}

fn check_bar(call: &syntax::Call) -> Result<()> {
    let Name { text, span } = &call.name;
    match (Suffix::of(text).is_probability(), call.conditioned) {
        (true, false) if call.arguments.len() != 1 => {
            Err(Error::program(*span, format!("`{text}` needs `|` after its first argument"))
                .note(format!("write `{text}(y | ...)`")))
        }
        (false, true) => Err(Error::program(*span, format!("`{text}` takes commas between its arguments, not `|`"))
            .note("`|` is for names that end in `_lpdf`, `_lupdf`, `_lpmf`, `_lupmf`, `_cdf`, `_lcdf` or `_lccdf`")),
        _ => Ok(()),
    }
}
