//! A typed tree and its data to IR.
//!
//! Every call is inlined, and every container operation becomes a loop over scalars. Stan's functions are written in
//! Stan, in the [`library`]; the compiler provides only operators, primitives and views.

mod calls;
mod declarations;
mod density;
mod derived;
mod expressions;
mod higher_order;
mod indexing;
mod known;
pub mod library;
mod lowerer;
mod merge;
mod messages;
mod observe;
mod observer;
mod operators;
mod parameters;
mod recursion;
mod setting;
mod statements;
mod value;
mod views;

use std::sync::Arc;

use self::declarations::{outermost, shape};
pub use self::derived::{Derived, derive};
use self::known::{Constant, Known};
use self::lowerer::{Density, Lowerer};
pub use self::observer::{Observer, Task};
use self::parameters::{Layout, in_order_of_need};
pub use self::setting::Influence;
use self::value::{Array, plus};
use crate::data::{Data, Labels};
use crate::error::{Error, ErrorKind, Result};
use crate::ir::{self, Builder, Model, Origin, Place, Role, Type, Value};
use crate::machine::Outcome;
use crate::passes;
use crate::stan::tree::{Declaration, Program, Stmt};

/// The stack of the thread that compiles, whose recursion follows the nesting of the program and of its calls.
const STACK_BYTES: usize = 512 << 20;

/// A program with its data read and checked, and its transformed data worked out.
#[derive(Clone)]
pub struct Compiler {
    program: Arc<Program>,
    known: Known,
    /// One for each parameter.
    layouts: Vec<Layout>,
    printed: String,
    observer: Option<Observer>,
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    // A browser has no threads, so there the linker sets the size of the one stack.
    if cfg!(target_family = "wasm") {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::device(format!("cannot start a thread to compile on: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Compiler {
    /// The seed is for the random draws in transformed data.
    pub fn new(program: &Program, data: &Data, seed: u64) -> Result<Self> {
        on_large_stack(|| {
            let (known, layouts, printed) = Default::default();
            let mut compiler = Self { program: Arc::new(program.clone()), known, layouts, printed, observer: None };
            for declaration in &program.data {
                compiler.take(declaration, data)?;
            }
            compiler.transform_data(seed)?;
            for declaration in &program.parameters {
                let sizes = compiler.sizes(declaration)?;
                compiler.layouts.push(Layout::new(
                    compiler.name(declaration),
                    declaration,
                    &sizes,
                    compiler.dimension(),
                )?);
            }
            Ok(compiler)
        })
    }

    /// What the transformed data block printed.
    pub fn printed(&self) -> &str {
        &self.printed
    }

    /// The labels that follow from the data that it was given.
    pub fn labels(&self, data: &Data) -> Result<Labels> {
        on_large_stack(|| Ok(Labels::of(&self.program, data)))
    }

    /// The same data for a program that has been rewritten after its transformed data, and keeps its parameters' sizes.
    #[must_use]
    pub fn of_variant(&self, program: Program) -> Self {
        Self { program: Arc::new(program), ..self.clone() }
    }

    pub fn model(&self) -> Result<Model> {
        self.model_with(passes::Effort::Full)
    }

    /// With [`Effort::Least`](passes::Effort::Least), a slow model that tests can hold the usual one to.
    pub fn model_with(&self, effort: passes::Effort) -> Result<Model> {
        on_large_stack(|| {
            let (density, iterative_call) = self.density()?;
            let passes::Densities { value, gradient, value_and_gradient, terms } = passes::densities(density, effort)?;
            let (generate, variables) =
                self.generate(&self.program.transformed_parameters, &self.program.generated_quantities)?;
            let generate = passes::generator(generate, effort)?;
            let constrain = passes::generator(self.generate(&[], &[])?.0, effort)?;
            Ok(Model {
                iterative_call,
                dimension: self.dimension(),
                value,
                gradient,
                value_and_gradient,
                terms,
                constrain,
                generate,
                variables,
            })
        })
    }

    /// Unconstrains the parameters that `values` has. The other coordinates are `None`.
    pub fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>> {
        on_large_stack(|| {
            let parameters = self.program.parameters.iter().zip(&self.layouts);
            let given: Vec<_> = parameters.filter(|(declaration, _)| values.contains(self.name(declaration))).collect();
            let mut known = self.known.clone();
            for (declaration, _) in &given {
                known.insert(declaration.variable, self.read(declaration, values)?);
            }
            let mut lowerer = Lowerer::new(&self.program, &known);
            let position = lowerer.builder.program().add_memory("position", Type::Real, Role::Result);
            lowerer.builder.declare_at(0, position, [Value::Int(self.dimension() as i32)][..].into());
            for (declaration, layout) in &given {
                lowerer.at(declaration.span, |lowerer| lowerer.unconstrain(declaration, layout, position))?;
            }
            let initial =
                |error: Error| Error { message: format!("initial values: {error}"), kind: ErrorKind::Data, ..error };
            let numbers = run(lowerer, 0).map_err(initial)?.results.remove(&position).unwrap_or_default();
            let mut coordinates = vec![None; self.dimension()];
            for (declaration, layout) in given {
                for coordinate in layout.coordinates.clone() {
                    if !numbers[coordinate].is_finite() {
                        let name = self.name(declaration);
                        let message =
                            format!("the initial value of `{name}` must be finite and strictly inside its constraint");
                        return Err(Error::data(message).at(declaration.span));
                    }
                    coordinates[coordinate] = Some(numbers[coordinate]);
                }
            }
            Ok(coordinates)
        })
    }

    fn lowerer(&self) -> Lowerer<'_> {
        Lowerer::new(&self.program, &self.known)
    }

    fn name(&self, declaration: &Declaration) -> &str {
        &self.program.variables[declaration.variable.0 as usize].name
    }

    fn dimension(&self) -> usize {
        self.layouts.last().map_or(0, |layout| layout.coordinates.end)
    }

    /// The sizes in a declaration that depends on what is known alone.
    fn sizes(&self, declaration: &Declaration) -> Result<Vec<usize>> {
        let mut lowerer = self.lowerer();
        let sizes = lowerer.at(declaration.span, |lowerer| lowerer.sizes(declaration))?;
        let sizes = lowerer.ints(&sizes).array(&lowerer.builder);
        let result = lowerer.result(&sizes)?;
        Ok(run(lowerer, 0)?.results.remove(&result).unwrap_or_default().iter().map(|&size| size as usize).collect())
    }

    fn read(&self, declaration: &Declaration, data: &Data) -> Result<Constant> {
        let shape = shape(&declaration.ty, &mut self.sizes(declaration)?.into_iter());
        let datum = data.get(self.name(declaration), &shape).map_err(|error| error.at(declaration.span))?;
        Ok(Constant::of_datum(datum, &shape, &[]))
    }

    /// Reads a data variable, and checks it.
    fn take(&mut self, declaration: &Declaration, data: &Data) -> Result<()> {
        self.known.insert(declaration.variable, self.read(declaration, data)?);
        self.check(declaration)
    }

    fn check(&self, declaration: &Declaration) -> Result<()> {
        let mut lowerer = self.lowerer();
        lowerer.validate(declaration)?;
        run(lowerer, 0).map(drop).map_err(|error| Error { kind: ErrorKind::Data, ..error })
    }

    fn transform_data(&mut self, seed: u64) -> Result<()> {
        let mut lowerer = self.lowerer();
        let mut exports = Vec::new();
        if lowerer.checked_block(&self.program.transformed_data)? {
            for declaration in outermost(&self.program.transformed_data) {
                let val = lowerer.variable(declaration.variable, declaration.span)?;
                exports.push((declaration.variable, lowerer.export(&val)?));
            }
        }
        let mut outcome = run(lowerer, seed)?;
        self.known.extend(exports.into_iter().map(|(variable, export)| (variable, export.collect(&mut outcome))));
        self.printed = outcome.printed;
        Ok(())
    }

    /// Starts a program on a position, and gives the parameters their values.
    fn constrained(&self, differentiated: bool) -> Result<Lowerer<'_>> {
        let mut lowerer = self.lowerer();
        lowerer.differentiated = differentiated;
        if self.program.reads_target {
            lowerer.density = Density::Running(lowerer.cell(Value::real(0.0)).memory);
        } else if differentiated {
            lowerer.density = Density::Terms;
        }
        let position =
            lowerer.builder.program().add_memory("position", Type::Real, Role::Input { size: self.dimension() });
        lowerer.observing = self.observer.as_ref().map(|observer| lowerer.start_observing(observer));
        for (declaration, layout) in in_order_of_need(&self.program.parameters, &self.layouts) {
            lowerer.at(declaration.span, |lowerer| lowerer.constrain(declaration, layout, position))?;
        }
        Ok(lowerer)
    }

    fn density(&self) -> Result<(ir::Program, Option<String>)> {
        let mut lowerer = self.constrained(true)?;
        if lowerer.checked_block(&self.program.transformed_parameters)? {
            lowerer.block(&self.program.model)?;
        }
        if let Density::Running(total) = std::mem::replace(&mut lowerer.density, Density::Terms) {
            let total = lowerer.builder.load(Place::cell(total));
            lowerer.add_term(total, false)?;
        }
        Ok((lowerer.builder.finish(), lowerer.iterative_call))
    }

    fn generate(&self, transformed: &[Stmt], generated: &[Stmt]) -> Result<(ir::Program, Vec<ir::Variable>)> {
        let mut lowerer = self.constrained(false)?;
        // The sampler has checked the transformed parameters, in its own arithmetic.
        let reached = lowerer.block(transformed)? == statements::Flow::Continues && lowerer.checked_block(generated)?;
        let parameters = self.program.parameters.iter().zip(&self.layouts);
        let declarations = (parameters
            .map(|(declaration, layout)| (declaration, Origin::Parameter, layout.coordinates.clone())))
        .chain(outermost(transformed).map(|declaration| (declaration, Origin::TransformedParameter, 0..0)))
        .chain(outermost(generated).map(|declaration| (declaration, Origin::GeneratedQuantity, 0..0)));
        let output = lowerer.builder.program().add_memory("draw", Type::Real, Role::Output { size: 0 });
        let (mut variables, mut end) = (Vec::new(), 0_usize);
        for (declaration, origin, coordinates) in declarations.filter(|_| reached) {
            let sizes: Vec<_> = self.sizes(declaration)?.into_iter().map(|size| Value::Int(size as i32)).collect();
            for (leaf, (_, array)) in lowerer.leaves(declaration, &sizes).into_iter().zip(lowerer.stored(declaration)?)
            {
                let sizes: Vec<usize> = leaf.sizes.iter().filter_map(|size| Some(size.int()? as usize)).collect();
                let count = sizes.iter().fold(1_usize, |count, &size| count.saturating_mul(size));
                let elements = end..end.saturating_add(count);
                let (Ok(start), Ok(_)) = (i32::try_from(elements.start), i32::try_from(elements.end)) else {
                    return Err(Error::unsupported(declaration.span, "one draw would have more than 2^31 numbers"));
                };
                let rest = Array::of_memory(output, Type::Real, &[])
                    .view(&[Value::Int(count as i32)], move |builder, index| {
                        [plus(builder, index[0], start)][..].into()
                    });
                lowerer.write_all(&rest.reshaped(&leaf.sizes), &array, Builder::add)?;
                end = elements.end;
                let (integer, span, coordinates) = (array.ty == Type::Int, declaration.span, coordinates.clone());
                let (name, members) = (leaf.name, leaf.members);
                variables.push(ir::Variable { name, origin, span, integer, sizes, members, elements, coordinates });
            }
        }
        lowerer.builder.program().memories[output.index()].role = Role::Output { size: end };
        Ok((lowerer.builder.finish(), variables))
    }
}

fn run(lowerer: Lowerer<'_>, seed: u64) -> Result<Outcome> {
    Ok(passes::evaluate(lowerer.builder.finish(), seed)?)
}
