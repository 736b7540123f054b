//! Recursion whose depth is not known when compiling. The IR has no calls, so it runs as a loop over a stack.
//!
//! Each turn runs the function's body from its start, for the call on top of the stack. A call's record holds its
//! arguments, then a log of the results of the calls and random draws that it has made so far. The body takes results
//! from the log while there are any. At the first call that has none it pushes a record for that call, and the rest
//! of the turn is *provisional*: it fails nothing and has no effect. A turn that pushes nothing pops its record, and
//! appends its result to the log of the call below.

use super::lowerer::Lowerer;
use super::value::{Array, Val, product, scalar_type};
use crate::error::Result;
use crate::ir::{self, Binary, Builder, MemoryId, Place, Random, Unary, Value};
use crate::stan::tree::{Function, Type};

/// How many recursive calls are inlined, when constants decide them, before the rest go to a stack.
const MOST_UNFOLDED: usize = 32;
/// The deepest that a recursion may go.
const DEEPEST: i32 = 100_000;

#[derive(Clone)]
pub struct Machine {
    /// The function, for its identity.
    function: *const Function,
    /// Records one after another, each starting with the position of the record before it.
    stack: MemoryId,
    /// The end of the stack.
    top: Place,
    /// The start of the topmost record.
    record: Place,
    /// The next entry that this turn will take from its record.
    cursor: Place,
    provisional: Place,
}

impl<'a> Lowerer<'a> {
    /// The result of a call that cannot simply be inlined.
    pub fn recursive_call(&mut self, function: &'a Function, arguments: &[Val]) -> Result<Option<Val>> {
        if let Some(machine) = self.machines.iter().find(|machine| std::ptr::eq(machine.function, function)).cloned() {
            return self.request(&machine, arguments, &function.returns).map(Some);
        }
        let is_same =
            |frame: &&super::calls::Frame<'_>| frame.function.is_some_and(|open| std::ptr::eq(open, function));
        let Some(depth) = self.frames.iter().rev().find(is_same).map(|frame| frame.depth) else { return Ok(None) };
        if depth == self.builder.depth() && self.unfolded < MOST_UNFOLDED {
            self.unfolded += 1;
            return Ok(None);
        }
        self.run_on_stack(function, arguments).map(Some)
    }

    fn run_on_stack(&mut self, function: &'a Function, arguments: &[Val]) -> Result<Val> {
        self.iterative_call.get_or_insert_with(|| function.name.clone());
        let zero = Value::Int(0);
        let machine = Machine {
            function,
            stack: self.declare_at(self.builder.depth(), &function.name, ir::Type::Real, &[zero], None),
            top: self.cell(zero),
            record: self.cell(Value::Int(-1)),
            cursor: self.cell(zero),
            provisional: self.cell(zero),
        };
        let depth = self.cell(Value::Int(1));
        self.push_record(&machine, arguments)?;
        let running = self.while_settled(Value::Int(1));
        let running = self.cell(running);
        self.builder.begin_while(running.memory, None);
        let record = self.builder.load(machine.record.clone());
        self.builder.store(machine.cursor.clone(), record);
        self.builder.store(machine.provisional.clone(), zero);
        let below = self.take(&machine, &Type::Int, 0)?.scalar();
        let arguments =
            function.variables[..function.arity].iter().map(|variable| self.take(&machine, &variable.ty, 0));
        let arguments = arguments.collect::<Result<_>>()?;
        self.machines.push(machine.clone());
        let result = self.inline(function, arguments)?;
        self.machines.pop();

        let pushed = self.builder.load(machine.provisional.clone());
        let finished = self.builder.unary(Unary::Not, pushed);
        self.when(finished, |this| {
            this.builder.store(machine.top.clone(), record);
            this.builder.store(machine.record.clone(), below);
            this.put(&machine, &result)
        })?;
        let step = self.builder.select(pushed, Value::Int(1), Value::Int(-1));
        self.builder.add(depth.clone(), step);
        let depth = self.builder.load(depth);
        let shallow = self.builder.binary(Binary::LessOrEqual, depth, Value::Int(DEEPEST));
        let message = format!("`{}` recurses past the limit of {DEEPEST} calls deep", function.name);
        self.insist(shallow, || super::messages::Message::new(&message));
        let more = self.builder.binary(Binary::And, depth, shallow);
        let more = self.while_settled(more);
        self.builder.store(running, more);
        self.builder.end();
        self.builder.store(machine.cursor.clone(), zero);
        self.take(&machine, &function.returns, 0)
    }

    /// A call's result from the log or, if there is none yet, a placeholder and a record for the call.
    fn request(&mut self, machine: &Machine, arguments: &[Val], ty: &Type) -> Result<Val> {
        let unlogged = self.at_end_of_log(machine);
        let fresh = self.while_settled(unlogged);
        self.when(fresh, |this| {
            this.push_record(machine, arguments)?;
            this.builder.store(machine.provisional.clone(), Value::Int(1));
            Ok(())
        })?;
        let (settled, mut merge) = (self.while_settled(Value::Int(1)), super::merge::Merge::at(self.builder.depth()));
        self.builder.begin_if(settled);
        self.take(machine, ty, 0).and_then(|logged| merge.offer(self, &logged))?;
        self.builder.begin_otherwise();
        merge.offer(self, &Val::placeholder(ty, 0))?;
        self.builder.end();
        Ok(merge.finish(self)?.expect("both branches offered a value"))
    }

    fn push_record(&mut self, machine: &Machine, arguments: &[Val]) -> Result<()> {
        let [below, top] = [&machine.record, &machine.top].map(|cell| self.builder.load(cell.clone()));
        self.builder.store(machine.record.clone(), top);
        [Val::Scalar(below)].iter().chain(arguments).try_for_each(|val| self.put(machine, val))
    }

    /// The next `sizes` of the stack from a position, which moves past them.
    fn advance(&mut self, machine: &Machine, position: &Place, sizes: &[Value]) -> Array {
        let (start, count) = (self.builder.load(position.clone()), product(&mut self.builder, sizes));
        self.builder.add(position.clone(), count);
        let stack = Array::of_memory(machine.stack, ir::Type::Real, &[]);
        let rest =
            stack.view(&[count], move |builder, index| [builder.binary(Binary::Add, start, index[0])][..].into());
        Array { changeable: vec![machine.stack], ..rest.reshaped(sizes) }
    }

    /// Puts a value on top of the stack: each array's sizes, then its elements.
    fn put(&mut self, machine: &Machine, val: &Val) -> Result<()> {
        for leaf in val.leaves(&self.builder) {
            let sizes = leaf.sizes.iter().map(|&size| Val::Scalar(size).array(&self.builder));
            for array in sizes.chain([leaf.clone()]).collect::<Vec<_>>() {
                let room = self.advance(machine, &machine.top, &array.sizes);
                let top = self.builder.load(machine.top.clone());
                self.builder.grow(machine.stack, top);
                self.write_all(&room, &array, Builder::store)?;
            }
        }
        Ok(())
    }

    /// A copy of the value at the cursor, inside `outer` array dimensions.
    fn take(&mut self, machine: &Machine, ty: &Type, outer: usize) -> Result<Val> {
        let rank = outer + ty.rank();
        if let Type::Tuple(members) = ty.element() {
            return Ok(Val::Tuple(
                members.iter().map(|member| self.take(machine, member, rank)).collect::<Result<_>>()?,
            ));
        }
        let sizes = (0..rank).map(|_| self.take(machine, &Type::Int, 0).map(|size| size.scalar()));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let array = self.advance(machine, &machine.cursor, &sizes);
        let array = if scalar_type(ty) == ir::Type::Int { array.converted(Unary::ToInt) } else { array };
        let val = Val::Array(array).read(&mut self.builder);
        self.snapshot(val, |_| true)
    }

    fn at_end_of_log(&mut self, machine: &Machine) -> Value {
        let [cursor, top] = [&machine.cursor, &machine.top].map(|cell| self.builder.load(cell.clone()));
        self.builder.binary(Binary::Equal, cursor, top)
    }

    /// A condition, but true in a provisional turn.
    pub fn unless_provisional(&mut self, condition: Value) -> Value {
        self.machines.iter().fold(condition, |condition, machine| {
            let provisional = self.builder.load(machine.provisional.clone());
            self.builder.binary(Binary::Or, condition, provisional)
        })
    }

    /// A condition, but false in a provisional turn.
    pub fn while_settled(&mut self, condition: Value) -> Value {
        let provisional = self.unless_provisional(Value::Int(0));
        self.builder.select(provisional, Value::Int(0), condition)
    }

    /// Lowers an effect so that it happens once, however many turns run through it.
    pub fn once(&mut self, effect: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let fresh = self.machines.clone().iter().fold(Value::Int(1), |fresh, machine| {
            let unlogged = self.at_end_of_log(machine);
            self.builder.binary(Binary::And, fresh, unlogged)
        });
        let fresh = self.while_settled(fresh);
        self.when(fresh, effect)
    }

    /// A random draw, which every turn that runs through it finds the same.
    pub fn draw(&mut self, kind: Random, arguments: &[Value]) -> Result<Value> {
        let mut drawn = self.builder.random(kind, arguments);
        for machine in self.machines.clone().iter().rev() {
            let (result, settled) = (self.cell(drawn), self.while_settled(Value::Int(1)));
            self.when(settled, |this| {
                let unlogged = this.at_end_of_log(machine);
                this.when(unlogged, |this| this.put(machine, &Val::Scalar(drawn)))?;
                this.take(machine, &Type::Real, 0).map(|logged| this.builder.store(result.clone(), logged.scalar()))
            })?;
            drawn = self.builder.load(result);
        }
        Ok(drawn)
    }
}
