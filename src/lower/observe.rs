//! A term of the likelihood, one observation at a time: its log density, or a draw in its place.

use std::sync::Arc;

use super::calls::misfit;
use super::known::Constant;
use super::library;
use super::lowerer::Lowerer;
use super::messages::Message;
use super::observer::{Observer, Task};
use super::value::{Array, Element, Typed, Val, flatten, plus, product, to_real};
use crate::error::Result;
use crate::ir::{self, Binary, Indexes, MemoryId, Place, Role, Table, Unary, Value};
use crate::stan::tree::{Callee, ExprKind, Type};
use crate::terms::{Form, Observation, Purpose};

/// The most draws that are tried for one that falls within a truncation.
const MOST_TRIES: i32 = 10_000;

#[derive(Clone)]
pub struct Observing<'a> {
    observer: &'a Observer,
    output: Option<MemoryId>,
    /// For each group, the number of its slots that have been taken.
    taken: Vec<Place>,
}

/// The library's function that draws from a density, and whether it also takes the observation.
pub fn generator_of(density: &str) -> Option<(String, bool)> {
    let (family, _) = density.rsplit_once('_')?;
    let candidates = [(format!("{family}_replicate_rng"), true), (format!("{family}_rng"), false)];
    candidates.into_iter().find(|(name, _)| library::supports(name))
}

/// The rank of each of a density's arguments in one observation.
fn ranks_of_one(density: &str, arguments: &[Typed]) -> Result<Option<Vec<usize>>> {
    let ranks = library::definitions(density)?.iter().filter(|it| it.arity == arguments.len()).filter_map(|function| {
        let pairs = arguments.iter().zip(&function.variables);
        pairs.map(|(given, wanted)| misfit(&given.ty, &wanted.ty).map(|_| wanted.ty.rank())).collect::<Option<Vec<_>>>()
    });
    Ok(ranks.min_by_key(|ranks| ranks.iter().sum::<usize>()))
}

fn callee(observation: &Observation) -> Option<&Callee> {
    match &observation.value.kind {
        ExprKind::Call { callee, .. } if observation.form == Form::Density => Some(callee),
        _ => None,
    }
}

impl<'a> Lowerer<'a> {
    pub fn start_observing(&mut self, observer: &'a Observer) -> Observing<'a> {
        let output = observer.output_size().map(|size| Role::Output { size });
        let output = output.map(|role| self.builder.program().add_memory("observations", ir::Type::Real, role));
        Observing { observer, output, taken: observer.slots.iter().map(|_| self.cell(Value::Int(0))).collect() }
    }

    /// Does the task for one of the plan's observations, and gives what is still to be added to the log density.
    pub fn observe(&mut self, position: usize) -> Result<Value> {
        let observing = self.observing.clone().expect("only a plan has observations");
        let Observer { plan, slots, task } = observing.observer;
        let (observation, nothing) = (&plan.observations[position], Value::real(0.0));
        let is_counting = matches!(task, Task::Count);
        if observation.flaw.is_some() && is_counting {
            self.put_out(&observing, Value::Int(position as i32), Value::Int(1));
        }
        if observation.flaw.is_some() || !is_counting && slots[observation.group].is_empty() {
            return Ok(nothing);
        }
        let (mut arguments, mut ranks) = self.observed_arguments(observation)?;
        // A replicate has a slot for each number of an observation.
        let inner = if plan.purpose == Purpose::Replicates { ranks[0] } else { 0 };
        let sizes = Indexes::from(&arguments[0].val.sizes()[..arguments[0].ty.rank() - ranks[0] + inner]);
        if is_counting {
            let count = product(&mut self.builder, &sizes);
            self.put_out(&observing, Value::Int(position as i32), count);
            return Ok(nothing);
        }
        let own = arguments.len();
        for array in self.slots_and_values(&observing, observation, &sizes)? {
            let ty = sizes.iter().fold(Type::Real, |ty, _| Type::Array(Box::new(ty)));
            arguments.push(Typed { ty, val: Val::Array(array).read(&mut self.builder) });
            ranks.push(inner);
        }
        let total = self.broadcast(&arguments, &ranks, Some(Binary::Add), |this, one| {
            let [slots, values] = [own, own + 1].map(|at| one[at].val.array(&this.builder));
            this.observe_one(&observing, observation, &one[..own], &slots, &values).map(Val::Scalar)
        })?;
        Ok(total.scalar())
    }

    /// What a term is worked out from, and the rank that each of those has in one observation.
    fn observed_arguments(&mut self, observation: &Observation) -> Result<(Vec<Typed>, Vec<usize>)> {
        let Some(callee) = callee(observation) else {
            // Where the value is not wanted, it is not worked out, and cannot fail.
            let task = self.observing.as_ref().map(|observing| &observing.observer.task);
            let is_unused = observation.form == Form::Whole && matches!(task, Some(Task::Count | Task::Survey));
            return Ok((
                vec![if is_unused { Typed::int(Value::Int(0)) } else { self.typed(&observation.value)? }],
                vec![0],
            ));
        };
        let arguments =
            observation.value.operands().into_iter().map(|it| self.typed(it)).collect::<Result<Vec<_>>>()?;
        let ranks = match callee {
            Callee::Builtin(name) => {
                ranks_of_one(name, &arguments)?.ok_or_else(|| self.lacking(&format!("`{name}`")))?
            }
            Callee::User(_) => arguments.iter().map(|argument| argument.ty.rank()).collect(),
        };
        Ok((arguments, ranks))
    }

    /// The slot of each observation, and its observed value.
    fn slots_and_values(
        &mut self,
        observing: &Observing<'a>,
        observation: &Observation,
        sizes: &[Value],
    ) -> Result<[Array; 2]> {
        let slots = &observing.observer.slots[observation.group];
        let (start, own_sizes) = (slots.start as i32, Indexes::from(sizes));
        let values = match &observation.subject {
            Some(subject) => self.locate(subject)?.array(&self.builder),
            None => Array::computed(ir::Type::Real, sizes, [], |_, _| Value::real(f64::NAN)),
        };
        self.match_sizes("the sizes of the observations and of their term", sizes, &values.sizes);
        if let Some(variable) = observing.observer.plan.groups[observation.group].variable {
            let whole = self.known.get(&variable).map_or(&[][..], Constant::sizes);
            let (whole, located): (Indexes, _) =
                (whole.iter().map(|&it| Value::Int(it as i32)).collect(), values.clone());
            let slots = Array::computed(ir::Type::Int, sizes, [], move |builder, indexes| {
                // Only a scalar of the data has no place.
                let Element::Place(place) = (located.element)(builder, indexes) else { return Value::Int(start) };
                let offset = flatten(builder, &place.indexes, &whole);
                plus(builder, offset, start)
            });
            return Ok([slots, values]);
        }
        let taken = &observing.taken[observation.group];
        let (first, count) = (self.builder.load(taken.clone()), product(&mut self.builder, sizes));
        let end = self.builder.binary(Binary::Add, first, count);
        let fits = self.builder.binary(Binary::LessOrEqual, end, Value::Int(slots.len() as i32));
        self.insist(fits, || Message::new("the number of observations here changes from draw to draw"));
        self.builder.store(taken.clone(), end);
        let slots = Array::computed(ir::Type::Int, sizes, [], move |builder, indexes| {
            let offset = flatten(builder, indexes, &own_sizes);
            let offset = builder.binary(Binary::Add, first, offset);
            plus(builder, offset, start)
        });
        Ok([slots, values])
    }

    fn observe_one(
        &mut self,
        observing: &Observing<'a>,
        observation: &Observation,
        arguments: &[Typed],
        slots: &Array,
        values: &Array,
    ) -> Result<Value> {
        let kept = self.cell(Value::real(0.0));
        match &observing.observer.task {
            Task::Keep(table) => {
                let is_kept = self.look_up(table, slots, &[]);
                self.when(is_kept, |this| {
                    this.log_likelihood(observation, arguments).map(|density| this.builder.store(kept.clone(), density))
                })?;
            }
            Task::Record { positions, .. } => {
                let numbers = match observing.observer.plan.purpose {
                    Purpose::Replicates => self.replicate(observation, arguments)?,
                    _ => Val::Scalar(self.log_likelihood(observation, arguments)?),
                };
                let numbers = numbers.array(&self.builder);
                self.match_sizes("the sizes of an observation and of its replicate", &slots.sizes, &numbers.sizes);
                self.each(&slots.sizes, |this, indexes| {
                    let (position, number) =
                        (this.look_up(positions, slots, indexes), numbers.get(&mut this.builder, indexes));
                    let is_wanted = this.builder.binary(Binary::LessOrEqual, Value::Int(0), position);
                    this.when(is_wanted, |this| {
                        this.put_out(observing, position, number);
                        Ok(())
                    })
                })?;
            }
            Task::Count | Task::Survey => self.each(&slots.sizes, |this, indexes| {
                let [slot, value] = [slots, values].map(|array| array.get(&mut this.builder, indexes));
                let first = this.builder.binary(Binary::Add, slot, slot);
                let second = plus(&mut this.builder, first, 1);
                this.put_out(observing, first, Value::Int(1));
                this.put_out(observing, second, value);
                Ok(())
            })?,
        }
        Ok(self.builder.load(kept))
    }

    fn look_up(&mut self, table: &Arc<Table>, slots: &Array, indexes: &[Value]) -> Value {
        let memory = self.builder.program().add_memory("slots", ir::Type::Int, Role::Table(Arc::clone(table)));
        let slot = slots.get(&mut self.builder, indexes);
        self.builder.load(Place::new(memory, &[slot]))
    }

    fn put_out(&mut self, observing: &Observing<'a>, position: Value, number: Value) {
        let (output, number) = (observing.output.expect("the task has an output"), to_real(&mut self.builder, number));
        self.builder.add(Place::new(output, &[position]), number);
    }

    fn log_likelihood(&mut self, observation: &Observation, arguments: &[Typed]) -> Result<Value> {
        let mut density = match callee(observation) {
            Some(callee) => self.call(callee, arguments, &Type::Real)?.scalar(),
            None => to_real(&mut self.builder, arguments[0].val.scalar()),
        };
        if let (Some(truncation), Some(callee)) = (&observation.truncation, callee(observation)) {
            let mass = self.truncate(&arguments[0], &arguments[1..], truncation, callee)?;
            density = self.builder.binary(Binary::Add, density, mass);
        }
        observation.weights.iter().try_fold(density, |density, weight| {
            let weight = self.scalar(weight)?;
            let weight = to_real(&mut self.builder, weight);
            Ok(self.builder.binary(Binary::Multiply, weight, density))
        })
    }

    /// A truncated distribution is drawn from until a draw falls within its bounds.
    fn replicate(&mut self, observation: &Observation, arguments: &[Typed]) -> Result<Val> {
        let Some(truncation) = &observation.truncation else { return self.draw_like(observation, arguments) };
        if arguments[0].ty.rank() > 0 {
            return Err(self.unsupported("a truncated density of a container cannot be drawn from"));
        }
        let [result, tries, running] =
            [Value::real(0.0), Value::Int(0), Value::Int(1)].map(|initial| self.cell(initial));
        self.builder.begin_while(running.memory, None);
        let drawn = self.draw_like(observation, arguments)?.scalar();
        let (drawn, mut outside) = (to_real(&mut self.builder, drawn), Value::Int(0));
        for (bound, is_lower) in [(&truncation.lower, true), (&truncation.upper, false)] {
            if let Some(bound) = bound {
                let bound = self.scalar(bound)?;
                let bound = to_real(&mut self.builder, bound);
                let [low, high] = if is_lower { [drawn, bound] } else { [bound, drawn] };
                let beyond = self.builder.binary(Binary::Less, low, high);
                outside = self.builder.binary(Binary::Or, outside, beyond);
            }
        }
        let tried = self.builder.load(tries.clone());
        let may_try = self.builder.binary(Binary::Less, tried, Value::Int(MOST_TRIES));
        let inside = self.builder.unary(Unary::Not, outside);
        let is_hopeful = self.builder.binary(Binary::Or, inside, may_try);
        self.require(is_hopeful, || Message::new(&format!("none of {MOST_TRIES} draws fell within the truncation")));
        let again = self.builder.binary(Binary::And, outside, may_try);
        self.builder.add(tries, Value::Int(1));
        self.builder.store(result.clone(), drawn);
        self.builder.store(running, again);
        self.builder.end();
        Ok(Val::Scalar(self.builder.load(result)))
    }

    fn draw_like(&mut self, observation: &Observation, arguments: &[Typed]) -> Result<Val> {
        let ty = &arguments[0].ty;
        if let Some(generator) = observation.generator {
            return self.call(&Callee::User(generator), &arguments[1..], ty);
        }
        let generator = observation.value.as_builtin().and_then(|(density, _)| generator_of(density));
        let (name, takes_observation) = generator.expect("an observation that cannot be drawn has a flaw");
        self.builtin(&name, &arguments[usize::from(!takes_observation)..], ty)
    }
}
