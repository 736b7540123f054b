//! The built-ins that take a function: parallel sums and maps, which are plain loops here, and the solvers.

use std::ops::Range;

use super::indexing::{Selection, select};
use super::lowerer::Lowerer;
use super::value::{Array, Typed, Val};
use crate::error::Result;
use crate::ir::{self, Binary, Builder, Unary, Value};
use crate::stan::tree::{FunctionId, Type};

pub fn provides(name: &str) -> bool {
    matches!(name, "reduce_sum" | "reduce_sum_static" | "map_rect")
}

/// Which of a solver's arguments, after the function, are only passed on to that function.
fn passed_on(solver: &str, count: usize) -> Range<usize> {
    match solver {
        "algebra_solver" | "algebra_solver_newton" => 1..4,
        "integrate_1d" => 2..5,
        _ if solver.starts_with("integrate_ode") => 3..6,
        "solve_newton" | "solve_powell" => 1..count,
        "solve_newton_tol" | "solve_powell_tol" | "dae" => 4..count,
        "dae_tol" => 7..count,
        "ode_adjoint_tol_ctl" => 14..count,
        _ if solver.starts_with("ode_") && solver.ends_with("_tol") => 6..count,
        _ if solver.starts_with("ode_") => 3..count,
        _ => 0..0,
    }
}

fn vals(arguments: &[Typed]) -> impl Iterator<Item = Val> {
    arguments.iter().map(|argument| argument.val.clone())
}

impl Lowerer<'_> {
    pub fn higher_order(&mut self, name: &str, function: FunctionId, arguments: &[Typed], ty: &Type) -> Result<Val> {
        match name {
            "reduce_sum" | "reduce_sum_static" => self.reduce_sum(function, arguments),
            "map_rect" => self.map_rect(function, arguments),
            _ => {
                self.iterative_call.get_or_insert_with(|| name.to_owned());
                let mut own = arguments.to_vec();
                let extra = own.drain(passed_on(name, arguments.len())).map(|argument| argument.val).collect();
                self.callbacks.push((function, extra));
                let result = self.builtin(name, &own, ty);
                self.callbacks.pop();
                result
            }
        }
    }

    /// Calls the function that the innermost solver was given.
    pub fn callback(&mut self, arguments: &[Typed], values_only: bool) -> Result<Val> {
        let Some((function, extra)) = self.callbacks.last().cloned() else {
            return Err(self.unsupported("a solver was given no function"));
        };
        let detach = |_: &mut Builder, leaf: Array| {
            if values_only && leaf.ty == ir::Type::Real { leaf.converted(Unary::ValueOf) } else { leaf }
        };
        let extra = extra.iter().map(|val| val.map(&mut self.builder, detach).read(&mut self.builder));
        let all = vals(arguments).chain(extra).collect();
        let mut result = self.call_user(function, all)?;
        if let (Val::Array(result), Some(state)) = (&mut result, arguments.last()) {
            self.match_sizes(
                "the sizes of the state and of what the function returns",
                state.val.sizes(),
                &result.sizes,
            );
            result.sizes = state.val.sizes().into();
        }
        Ok(result)
    }

    /// One slice holds everything.
    fn reduce_sum(&mut self, function: FunctionId, arguments: &[Typed]) -> Result<Val> {
        let (terms, total) = (&arguments[0].val, self.cell(Value::real(0.0)));
        let slice = [terms.clone(), Val::Scalar(Value::Int(1)), Val::Scalar(terms.sizes()[0])];
        self.when(terms.sizes()[0], |this| {
            let sum = this.call_user(function, slice.into_iter().chain(vals(&arguments[2..])).collect())?;
            this.builder.add(total.clone(), sum.scalar());
            Ok(())
        })?;
        Ok(Val::Scalar(self.builder.load(total)))
    }

    fn map_rect(&mut self, function: FunctionId, arguments: &[Typed]) -> Result<Val> {
        let (shared, per_job) = (&arguments[0].val, &arguments[1..]);
        let jobs = &per_job[0].val.sizes()[..1];
        per_job
            .iter()
            .for_each(|argument| self.match_sizes("map_rect: the numbers of jobs", jobs, argument.val.sizes()));
        let (depth, length) = (self.builder.depth(), self.cell(Value::Int(0)));
        let results = self.declare_at(depth, "", ir::Type::Real, &[Value::Int(0)], None);
        let even = self.each(jobs, |this, job| {
            let parts = vals(per_job).map(|val| val.part(&mut this.builder, job));
            let arguments = [shared.clone()].into_iter().chain(parts).collect();
            let result = this.call_user(function, arguments)?;
            if this.builder.depth_of(result.sizes()) <= depth {
                return this.stack_results(depth, jobs, job, &result).map(Some);
            }
            let (start, count) = (this.builder.load(length.clone()), result.sizes()[0]);
            let end = this.builder.binary(Binary::Add, start, count);
            this.builder.grow(results, end);
            this.builder.store(length.clone(), end);
            let all = Val::Array(Array::of_memory(results, ir::Type::Real, &[end]));
            let room = select(&mut this.builder, &all, &[Selection::Run { start, count }]).array(&this.builder);
            this.write_all(&room, &result.array(&this.builder), Builder::store).map(|()| None)
        })?;
        Ok(match even {
            Some(val) => self.by_columns(&Typed { ty: Type::Array(Box::new(Type::Vector)), val }),
            None => Val::Array(Array::of_memory(results, ir::Type::Real, &[self.builder.load(length)])),
        })
    }
}
