//! Expressions, apart from calls and indexing.

use super::lowerer::{Density, Lowerer};
use super::merge::Merge;
use super::value::{Array, Typed, Val};
use crate::error::{Error, Result, Span};
use crate::ir::{Binary, Builder, Indexes, Place, Type, Value};
use crate::stan::tree::{Expr, ExprKind, VariableId};

impl Lowerer<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Result<Val> {
        Ok(self.locate(expr)?.read(&mut self.builder))
    }

    pub fn typed(&mut self, expr: &Expr) -> Result<Typed> {
        Ok(Typed { ty: expr.ty.clone(), val: self.expr(expr)? })
    }

    pub fn scalar(&mut self, expr: &Expr) -> Result<Value> {
        Ok(self.expr(expr)?.scalar())
    }

    /// 1 if a scalar is not zero, else 0.
    pub fn condition(&mut self, expr: &Expr) -> Result<Value> {
        let value = self.scalar(expr)?;
        Ok(self.builder.binary(Binary::NotEqual, value, Value::of(self.builder.type_of(value), 0.0)))
    }

    /// An expression with its scalars not yet loaded, so that a variable or a part of one can be assigned.
    pub fn locate(&mut self, expr: &Expr) -> Result<Val> {
        Ok(match &expr.kind {
            ExprKind::Int(number) => Val::Scalar(Value::Int(*number)),
            ExprKind::Real(number) => Val::Scalar(Value::real(*number)),
            ExprKind::Variable(variable) => self.variable(*variable, expr.span)?,
            ExprKind::Call { callee, arguments, .. } => {
                self.at(expr.span, |this| this.call_expr(callee, arguments, &expr.ty))?
            }
            ExprKind::And(first, second) => self.short_circuit(first, second, true)?,
            ExprKind::Or(first, second) => self.short_circuit(first, second, false)?,
            ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(expr, condition, [then, otherwise])?
            }
            ExprKind::Index { base, indexes } => self.at(expr.span, |this| this.index(base, indexes))?,
            ExprKind::Stack(elements) => self.at(expr.span, |this| this.stack(expr, elements))?,
            ExprKind::Tuple(members) => {
                Val::Tuple(members.iter().map(|member| self.locate(member)).collect::<Result<_>>()?)
            }
            ExprKind::Member(tuple, position) => self.locate(tuple)?.members()[*position].clone(),
            ExprKind::Target => match self.density {
                Density::Running(total) => Val::Scalar(self.builder.load(Place::cell(total))),
                _ => Val::Scalar(Value::real(0.0)),
            },
            ExprKind::Function(_) => return Err(self.unsupported("a function cannot be used as a value")),
        })
    }

    pub fn variable(&mut self, variable: VariableId, span: Span) -> Result<Val> {
        if let Some(val) = &self.frame().values[variable.0 as usize] {
            return Ok(val.clone());
        }
        let name = &self.program.variables[variable.0 as usize].name;
        // Only initial values leave a variable without a value: a bound may depend on a parameter that they leave out.
        let missing = || Error::data(format!("`{name}` needs an initial value too, since a bound depends on it"));
        let val = self.known.get(&variable).ok_or_else(|| missing().at(span))?.to_val(&mut self.builder, name);
        self.bind(variable, val.clone());
        Ok(val)
    }

    /// `first && second`, or `first || second`.
    fn short_circuit(&mut self, first: &Expr, second: &Expr, and: bool) -> Result<Val> {
        let first = self.condition(first)?;
        let result = self.cell(first);
        let undecided = self.builder.binary(Binary::Equal, first, Value::Int(and.into()));
        self.when(undecided, |this| this.condition(second).map(|second| this.builder.store(result.clone(), second)))?;
        Ok(Val::Scalar(self.builder.load(result)))
    }

    fn conditional(&mut self, whole: &Expr, condition: &Expr, branches: [&Expr; 2]) -> Result<Val> {
        let condition = self.condition(condition)?;
        let branch = |this: &mut Self, then: bool| {
            this.expr(branches[usize::from(!then)]).map(|val| val.promoted(&mut this.builder, &whole.ty))
        };
        if let Some(holds) = self.builder.truth(condition) {
            return branch(self, holds);
        }
        let mut merge = Merge::at(self.builder.depth());
        self.builder.begin_if(condition);
        branch(self, true).and_then(|val| merge.offer(self, &val))?;
        self.builder.begin_otherwise();
        branch(self, false).and_then(|val| merge.offer(self, &val))?;
        self.builder.end();
        Ok(merge.finish(self)?.expect("both branches offered a value"))
    }

    fn stack(&mut self, whole: &Expr, elements: &[Expr]) -> Result<Val> {
        let element_type = whole.ty.indexed();
        let lower = |element| self.expr(element).map(|val| val.promoted(&mut self.builder, &element_type));
        let elements = elements.iter().map(lower).collect::<Result<Vec<_>>>()?;
        let Some(first) = elements.first() else { return Ok(Val::placeholder(&whole.ty, 0)) };
        let stacked: Vec<Array> = (first.leaves(&self.builder).iter())
            .map(|leaf| {
                let sizes: Indexes = [Value::Int(elements.len() as i32)].iter().chain(&leaf.sizes).copied().collect();
                self.temporary(leaf.ty, &sizes)
            })
            .collect();
        for (position, element) in elements.iter().enumerate() {
            for (stack, leaf) in stacked.iter().zip(element.leaves(&self.builder)) {
                self.match_sizes("the sizes of this container's elements", &stack.sizes[1..], &leaf.sizes);
                self.write_all(&stack.part(&[Value::Int(position as i32)]), &leaf, Builder::store)?;
            }
        }
        Ok(first.with_leaves(&mut stacked.into_iter()))
    }

    /// A short array of ints.
    pub fn ints(&mut self, values: &[Value]) -> Val {
        let array = self.temporary(Type::Int, &[Value::Int(values.len() as i32)]);
        for (position, &value) in values.iter().enumerate() {
            let place = array.place(&mut self.builder, &[Value::Int(position as i32)]);
            self.builder.store(place, value);
        }
        Val::Array(array)
    }
}
