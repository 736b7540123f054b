//! Whether arguments fit a signature, at what cost in promotions, and if not, why.

use super::{Mapping, Pattern, Signature, Slot};
use crate::stan::syntax::{self, Suffix};
use crate::stan::tree::{Expr, ExprKind, FunctionId, Type};

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub ty: &'a Type,
    /// Without one, the argument counts as data.
    pub value: Option<&'a Expr>,
}

impl<'a> From<&'a Expr> for Argument<'a> {
    fn from(value: &'a Expr) -> Self {
        Self { ty: &value.ty, value: Some(value) }
    }
}

/// What fitting needs to know of the place of the call.
pub trait Scope {
    fn is_data(&self, value: &Expr) -> bool;
    /// Every function with the same name as this one.
    fn overloads(&self, function: FunctionId) -> Vec<(FunctionId, &syntax::Function)>;
}

pub struct Fit {
    /// The number of promotions.
    pub cost: usize,
    pub result: Type,
    /// The overload chosen for each argument that names a function.
    pub functions: Vec<(usize, FunctionId)>,
}

pub struct Misfit {
    /// The first argument that does not fit.
    pub position: usize,
    pub cause: Cause,
}

/// In order of how near the call came to fitting.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Count,
    Type,
    /// The type is wrong, given what an earlier argument has made of `T`.
    Generic(String),
    Shape,
    NotData,
    /// Something about a function passed as an argument.
    Words(String),
}

/// What is known after some of the arguments.
#[derive(Clone, Default)]
struct Progress<'a> {
    cost: usize,
    generic: Option<Type>,
    dimensions: usize,
    functions: Vec<(usize, FunctionId)>,
    /// The last function passed, and those of its parameters that `...` must fill.
    unfilled: (&'a str, &'a [syntax::Parameter]),
}

struct Fitter<'a> {
    signature: &'a Signature,
    arguments: &'a [Argument<'a>],
    scope: &'a dyn Scope,
}

impl Signature {
    pub fn fit(&self, arguments: &[Argument<'_>], scope: &dyn Scope) -> Result<Fit, Misfit> {
        if !self.takes(arguments.len()) {
            return Err(Misfit { position: 0, cause: Cause::Count });
        }
        let fitter = Fitter { signature: self, arguments, scope };
        if self.mapping != Mapping::None {
            return fitter.mapped();
        }
        let progress = fitter.from(0, Progress::default())?;
        let scalars = arguments.iter().all(|argument| argument.ty.is_scalar());
        let cost = progress.cost + usize::from(self.later);
        Ok(Fit { cost, result: progress.result(&self.result, scalars), functions: progress.functions })
    }

    /// Why `arguments` do not fit, as the end of a sentence about the function.
    pub fn explain(&self, misfit: &Misfit, arguments: &[Argument<'_>]) -> String {
        let number = misfit.position + 1;
        match &misfit.cause {
            Cause::Count => {
                let least = if self.is_variadic() { "at least " } else { "" };
                format!("it takes {least}{}, not {}", counted(self.fixed().len()), arguments.len())
            }
            Cause::Type => {
                let (wanted, given) = (self.slots[misfit.position].pattern.meaning(), arguments[misfit.position].ty);
                let containers = if self.mapping == Mapping::None { "" } else { ", or a container of them" };
                format!("argument {number} must be {wanted}{containers}, but is {given}")
            }
            Cause::Generic(wanted) => {
                format!("argument {number} must be {wanted}, but is {}", arguments[misfit.position].ty)
            }
            Cause::Shape => format!("argument {number} must be a scalar, or have the type of the other container"),
            Cause::NotData => format!("argument {number} must be data, but may depend on a parameter"),
            Cause::Words(words) => words.clone(),
        }
    }
}

fn counted(arguments: usize) -> String {
    format!("{arguments} argument{}", if arguments == 1 { "" } else { "s" })
}

impl<'a> Fitter<'a> {
    /// Fits the arguments from `first` on.
    fn from(&self, first: usize, mut progress: Progress<'a>) -> Result<Progress<'a>, Misfit> {
        for (position, slot) in self.signature.slots.iter().enumerate().skip(first) {
            let misfit = |cause| Misfit { position, cause };
            progress.cost += match slot.pattern.meaning() {
                Pattern::Function { signature, density } => {
                    return self.choose(position, signature, *density, &progress);
                }
                Pattern::Rest => self.forward(&progress, &self.arguments[position..], |offset| position + offset)?,
                Pattern::RestInTuple => {
                    let members = members(self.arguments[position]).ok_or(misfit(Cause::Type))?;
                    self.forward(&progress, &members, |_| position)?
                }
                pattern => progress.bind(pattern, self.arguments[position].ty).ok_or_else(|| {
                    misfit(match (pattern, &progress.generic) {
                        (Pattern::Array(_), Some(_)) => Cause::Generic(progress.result(pattern, false).to_string()),
                        _ => Cause::Type,
                    })
                })?,
            };
            self.check_data(position, slot)?;
        }
        Ok(progress)
    }

    fn is_data(&self, argument: Argument<'_>) -> bool {
        argument.value.is_none_or(|value| self.scope.is_data(value))
    }

    fn check_data(&self, position: usize, slot: &Slot) -> Result<(), Misfit> {
        if slot.data && !self.is_data(self.arguments[position]) {
            return Err(Misfit { position, cause: Cause::NotData });
        }
        Ok(())
    }

    /// Picks the overload of the function named at `position` that the later arguments fit best.
    fn choose(
        &self,
        position: usize,
        wanted: &Signature,
        density: bool,
        before: &Progress<'a>,
    ) -> Result<Progress<'a>, Misfit> {
        let Some(&Expr { kind: ExprKind::Function(named), .. }) = self.arguments[position].value else {
            return Err(Misfit { position, cause: Cause::Type });
        };
        let mut fits = Vec::new();
        let mut nearest = Misfit { position, cause: Cause::Type };
        for (id, function) in self.scope.overloads(named) {
            let mut progress = before.clone();
            progress.functions.push((position, id));
            let taken = progress.take_function(function, wanted, density);
            let taken = taken.map_err(|words| Misfit { position, cause: Cause::Words(words) });
            match taken.and_then(|()| self.from(position + 1, progress)) {
                Ok(progress) => fits.push(progress),
                Err(misfit) if misfit.position >= nearest.position => nearest = misfit,
                Err(_) => {}
            }
        }
        fits.sort_by_key(|fit| fit.cost);
        if matches!(fits.as_slice(), [best, next, ..] if best.cost == next.cost) {
            let words = format!("more than one overload of argument {} fits equally well", position + 1);
            return Err(Misfit { position, cause: Cause::Words(words) });
        }
        fits.into_iter().next().ok_or(nearest)
    }

    /// The cost of passing `given` on to the last function named. `place` finds each among the call's arguments.
    fn forward(
        &self,
        progress: &Progress<'_>,
        given: &[Argument<'_>],
        place: impl Fn(usize) -> usize,
    ) -> Result<usize, Misfit> {
        let (function, wanted) = progress.unfilled;
        let misfit = |offset, words| Misfit { position: place(offset), cause: Cause::Words(words) };
        if given.len() != wanted.len() {
            let words = format!("`{function}` needs {} passed on to it, not {}", counted(wanted.len()), given.len());
            return Err(misfit(given.len().min(wanted.len()), words));
        }
        let cost = |(offset, (given, wanted)): (usize, (&Argument<'_>, &syntax::Parameter))| {
            let refuse =
                |why| misfit(offset, format!("the argument `{}` of `{function}` must be {why}", wanted.name.text));
            match given.ty.promotions_to(&wanted.ty) {
                None => Err(refuse(format!("{}, but is given {}", wanted.ty, given.ty))),
                Some(_) if wanted.data && !self.is_data(*given) => {
                    Err(refuse("data, but may depend on a parameter".into()))
                }
                Some(cost) => Ok(cost),
            }
        };
        given.iter().zip(wanted).enumerate().map(cost).sum()
    }

    /// Fits a function of scalars to arguments that may be containers.
    fn mapped(&self) -> Result<Fit, Misfit> {
        let Signature { mapping, slots, result, .. } = self.signature;
        let result = Progress::default().result(result, true);
        let mut shape: Option<&Type> = None;
        for (position, (slot, &Argument { ty, .. })) in slots.iter().zip(self.arguments).enumerate() {
            let wants_ints = matches!(slot.pattern, Pattern::Exactly(Type::Int));
            let gives_int_vector = *mapping == Mapping::SameType && result == Type::Int && ty.element().rank() > 0;
            if !is_numbers(ty) || wants_ints && ty.has_reals() || gives_int_vector {
                return Err(Misfit { position, cause: Cause::Type });
            }
            self.check_data(position, slot)?;
            match shape {
                _ if ty.is_scalar() => {}
                Some(shape) if !self.agree(shape, ty) => return Err(Misfit { position, cause: Cause::Shape }),
                Some(shape) if shape.has_reals() => {}
                _ => shape = Some(ty),
            }
        }
        let result = match shape {
            Some(_) if *mapping == (Mapping::SameRank { combines: true }) => result,
            Some(shape) if result == Type::Int => result.in_arrays(shape.rank()),
            Some(shape) => shape.promoted(),
            None => result,
        };
        // Any overload that the library has for the containers themselves comes first.
        let cost = if *mapping == Mapping::SameType { 0 } else { usize::MAX };
        Ok(Fit { cost, result, functions: Vec::new() })
    }

    /// Whether two containers can be mapped over together. An array that fills an int slot needs only the right rank.
    fn agree(&self, left: &Type, right: &Type) -> bool {
        let all_real = self.signature.slots.iter().all(|slot| matches!(slot.pattern, Pattern::Exactly(Type::Real)));
        if self.signature.mapping == Mapping::SameType && all_real {
            return left.common(right).is_some();
        }
        left.rank() == right.rank()
    }
}

fn is_numbers(ty: &Type) -> bool {
    !matches!(ty.element(), Type::Tuple(_) | Type::Function)
}

fn members(tuple: Argument<'_>) -> Option<Vec<Argument<'_>>> {
    match (tuple.ty, tuple.value.map(|value| &value.kind)) {
        (_, Some(ExprKind::Tuple(values))) => Some(values.iter().map(Argument::from).collect()),
        (Type::Tuple(types), _) => Some(types.iter().map(|ty| Argument { ty, value: tuple.value }).collect()),
        _ => None,
    }
}

/// Whether the types differ at most in what kind of one-dimensional container holds their numbers.
fn alike(given: &Type, wanted: &Type) -> bool {
    match (given, wanted) {
        _ if wanted.rank() == 1 => given.rank() == 1 && is_numbers(given) && is_numbers(wanted) && wanted.has_reals(),
        (Type::Array(given), Type::Array(wanted)) => alike(given, wanted),
        _ => false,
    }
}

impl<'a> Progress<'a> {
    /// The cost of taking `ty` for `pattern`, which settles the generic parts that are still open.
    fn bind(&mut self, pattern: &Pattern, ty: &Type) -> Option<usize> {
        const OTHER_CONTAINER: usize = 100;
        match (pattern, ty) {
            (Pattern::Exactly(wanted), _) => ty.promotions_to(wanted),
            (Pattern::Alike(wanted), _) => ty.promotions_to(wanted).or(alike(ty, wanted).then_some(OTHER_CONTAINER)),
            (Pattern::Either(options), _) => options.iter().filter_map(|option| self.bind(option, ty)).min(),
            (Pattern::Named(_, meaning), _) => self.bind(meaning, ty),
            (Pattern::Array(wanted), Type::Array(element)) => self.bind(wanted, element),
            (Pattern::Arrays(wanted), _) => {
                self.dimensions = ty.dimensions();
                self.bind(wanted, ty.element())
            }
            (Pattern::Generic { promoted }, _) if is_numbers(ty) => {
                ty.promotions_to(self.generic.get_or_insert_with(|| if *promoted { ty.promoted() } else { ty.clone() }))
            }
            _ => None,
        }
    }

    fn result(&self, pattern: &Pattern, scalars: bool) -> Type {
        match pattern {
            Pattern::Exactly(ty) => ty.clone(),
            Pattern::Either(options) => self.result(&options[usize::from(!scalars)], scalars),
            Pattern::Named(_, meaning) => self.result(meaning, scalars),
            Pattern::Array(element) => self.result(element, scalars).in_arrays(1),
            Pattern::Arrays(element) => self.result(element, scalars).in_arrays(self.dimensions),
            _ => self.generic.clone().unwrap_or(Type::Void),
        }
    }

    /// Takes `function` for an argument that must be a function like `wanted`, or says why not.
    fn take_function(
        &mut self,
        function: &'a syntax::Function,
        wanted: &Signature,
        density: bool,
    ) -> Result<(), String> {
        let name = &function.name.text;
        match Suffix::of(name) {
            Suffix::Plain | Suffix::Cumulative => {}
            Suffix::Density if density => {}
            _ => return Err(format!("`{name}` cannot be passed to it, because of its suffix")),
        }
        let mut same = |pattern, ty| self.bind(pattern, ty) == Some(0);
        let fits = wanted.takes(function.parameters.len())
            && same(&wanted.result, &function.returns)
            && (wanted.fixed().iter().zip(&function.parameters))
                .all(|(slot, parameter)| same(&slot.pattern, &parameter.ty) && (slot.data || !parameter.data));
        if !fits {
            return Err(format!("`{name}` must be a function{wanted}, but is a function{}", Signature::of(function)));
        }
        self.unfilled = (name, &function.parameters[wanted.fixed().len()..]);
        Ok(())
    }
}
