//! The built-ins that the compiler provides itself: operators, primitives and matrix products.

use super::lowerer::Lowerer;
use super::messages::Message;
use super::value::{Array, Typed, Val, scalar_type, to_real};
use crate::error::Result;
use crate::ir::{self, Binary, Random, Unary, Value};
use crate::stan::tree::Type;

/// A scalar function that is one operation of the IR.
#[derive(Clone, Copy)]
enum Primitive {
    Constant(f64),
    Tolerance,
    Identity,
    /// Of a real, unless it takes an int and gives one.
    Unary(Unary),
    /// Of two ints if it gives an int from them, else of two reals.
    Binary(Binary),
    /// With the operands exchanged.
    Flipped(Binary),
    Not,
    Random(Random),
}

const OPERATORS: &[(&str, usize, Primitive)] = &[
    ("add", 2, Primitive::Binary(Binary::Add)),
    ("subtract", 2, Primitive::Binary(Binary::Subtract)),
    ("multiply", 2, Primitive::Binary(Binary::Multiply)),
    ("elt_multiply", 2, Primitive::Binary(Binary::Multiply)),
    ("divide", 2, Primitive::Binary(Binary::Divide)),
    ("elt_divide", 2, Primitive::Binary(Binary::Divide)),
    ("int_divide", 2, Primitive::Binary(Binary::Quotient)),
    ("modulus", 2, Primitive::Binary(Binary::Remainder)),
    ("minus", 1, Primitive::Unary(Unary::Negate)),
    ("plus", 1, Primitive::Identity),
    ("logical_negation", 1, Primitive::Not),
    ("logical_eq", 2, Primitive::Binary(Binary::Equal)),
    ("logical_neq", 2, Primitive::Binary(Binary::NotEqual)),
    ("logical_lt", 2, Primitive::Binary(Binary::Less)),
    ("logical_lte", 2, Primitive::Binary(Binary::LessOrEqual)),
    ("logical_gt", 2, Primitive::Flipped(Binary::Less)),
    ("logical_gte", 2, Primitive::Flipped(Binary::LessOrEqual)),
];

const FUNCTIONS: &[(&str, usize, Primitive)] = &[
    ("negative_infinity", 0, Primitive::Constant(f64::NEG_INFINITY)),
    ("positive_infinity", 0, Primitive::Constant(f64::INFINITY)),
    ("not_a_number", 0, Primitive::Constant(f64::NAN)),
    ("tolerance", 0, Primitive::Tolerance),
    ("abs", 1, Primitive::Unary(Unary::Abs)),
    ("truncated", 1, Primitive::Unary(Unary::ToInt)),
    ("is_nan", 1, Primitive::Unary(Unary::IsNan)),
    ("is_finite", 1, Primitive::Unary(Unary::IsFinite)),
    ("value_of", 1, Primitive::Unary(Unary::ValueOf)),
    ("change_of", 1, Primitive::Unary(Unary::ChangeOf)),
    ("floor", 1, Primitive::Unary(Unary::Floor)),
    ("sqrt", 1, Primitive::Unary(Unary::Sqrt)),
    ("exp", 1, Primitive::Unary(Unary::Exp)),
    ("expm1", 1, Primitive::Unary(Unary::Expm1)),
    ("log", 1, Primitive::Unary(Unary::Log)),
    ("log1p", 1, Primitive::Unary(Unary::Log1p)),
    ("sin", 1, Primitive::Unary(Unary::Sin)),
    ("cos", 1, Primitive::Unary(Unary::Cos)),
    ("atan", 1, Primitive::Unary(Unary::Atan)),
    ("tanh", 1, Primitive::Unary(Unary::Tanh)),
    ("inv_logit", 1, Primitive::Unary(Unary::InvLogit)),
    ("log1p_exp", 1, Primitive::Unary(Unary::Log1pExp)),
    ("erfcx", 1, Primitive::Unary(Unary::Erfcx)),
    ("lgamma_positive", 1, Primitive::Unary(Unary::Lgamma)),
    ("digamma_positive", 1, Primitive::Unary(Unary::Digamma)),
    ("pow", 2, Primitive::Binary(Binary::Pow)),
    ("min", 2, Primitive::Binary(Binary::Min)),
    ("max", 2, Primitive::Binary(Binary::Max)),
    ("scaled", 2, Primitive::Binary(Binary::Scale)),
    ("log_sum_exp", 2, Primitive::Binary(Binary::LogSumExp)),
    ("draw_uniform_rng", 0, Primitive::Random(Random::Uniform)),
    ("draw_normal_rng", 0, Primitive::Random(Random::Normal)),
    ("draw_gamma_rng", 1, Primitive::Random(Random::Gamma)),
    ("draw_poisson_rng", 1, Primitive::Random(Random::Poisson)),
    ("draw_binomial_rng", 2, Primitive::Random(Random::Binomial)),
];

/// How far Stan lets a constraint be missed.
const TOLERANCE: f64 = 1e-8;

/// Whether users write this built-in as a symbol, so that its name would not help in a message.
pub fn is_operator(name: &str) -> bool {
    OPERATORS.iter().any(|(operator, ..)| *operator == name)
}

pub fn provides(name: &str) -> bool {
    name == "sum" || OPERATORS.iter().chain(FUNCTIONS).any(|(provided, ..)| *provided == name)
}

impl Lowerer<'_> {
    /// The result of a built-in, unless the library defines it.
    pub fn provided(&mut self, name: &str, arguments: &[Typed], ty: &Type) -> Result<Option<Val>> {
        let primitive = OPERATORS.iter().chain(FUNCTIONS).find(|entry| entry.0 == name && entry.1 == arguments.len());
        Ok(Some(match (name, arguments, primitive) {
            ("multiply", [left, right], _) if left.ty.rank() > 0 && right.ty.rank() > 0 => self.product(left, right)?,
            ("sum", [terms], _) => Val::Scalar(self.sum(&terms.val.array(&self.builder))?),
            ("value_of", [Typed { val: Val::Array(array), .. }], _) if array.ty == ir::Type::Real => {
                Val::Array(array.converted(Unary::ValueOf))
            }
            ("has_derivative", ..) => Val::Scalar(Value::Int((self.differentiated).into())),
            ("callback" | "callback_value", ..) => self.callback(arguments, name == "callback_value")?,
            (.., Some(&(_, arity, primitive))) => {
                self.broadcast(arguments, &vec![0; arity], None, |this, scalars| {
                    let operands: Vec<_> = scalars.iter().map(|scalar| scalar.val.scalar()).collect();
                    this.primitive(primitive, operands, scalar_type(ty)).map(Val::Scalar)
                })?
            }
            _ => return self.view(name, arguments),
        }))
    }

    fn primitive(&mut self, primitive: Primitive, mut operands: Vec<Value>, result: ir::Type) -> Result<Value> {
        let on_ints = result == ir::Type::Int
            && operands.iter().all(|&operand| self.builder.type_of(operand) == ir::Type::Int)
            && !matches!(primitive, Primitive::Unary(Unary::ToInt | Unary::IsNan | Unary::IsFinite));
        if !on_ints {
            operands.iter_mut().for_each(|operand| *operand = to_real(&mut self.builder, *operand));
        }
        let builder = &mut self.builder;
        Ok(match primitive {
            Primitive::Constant(number) => Value::real(number),
            Primitive::Tolerance => builder.unary(Unary::Tolerance, Value::real(TOLERANCE)),
            Primitive::Identity => operands[0],
            Primitive::Unary(op) => builder.unary(op, operands[0]),
            Primitive::Not => builder.binary(Binary::Equal, operands[0], Value::of(builder.type_of(operands[0]), 0.0)),
            Primitive::Binary(op @ (Binary::Divide | Binary::Quotient | Binary::Remainder)) if on_ints => {
                let divisible = builder.binary(Binary::NotEqual, operands[1], Value::Int(0));
                self.require(divisible, || Message::new("an int is divided by zero"));
                self.builder.binary(if op == Binary::Divide { Binary::Quotient } else { op }, operands[0], operands[1])
            }
            Primitive::Binary(op) => builder.binary(op, operands[0], operands[1]),
            Primitive::Flipped(op) => builder.binary(op, operands[1], operands[0]),
            Primitive::Random(kind) => return self.draw(kind, &operands),
        })
    }

    /// The product of two vectors or matrices.
    fn product(&mut self, left: &Typed, right: &Typed) -> Result<Val> {
        let (x, y): (Array, Array) = (left.val.array(&self.builder), right.val.array(&self.builder));
        let term = |this: &mut Self, at_x: &[Value], at_y: &[Value]| {
            let (x, y) = (x.get(&mut this.builder, at_x), y.get(&mut this.builder, at_y));
            Ok(this.builder.binary(Binary::Multiply, x, y))
        };
        if left.ty == Type::Vector {
            return self.tabulate(ir::Type::Real, &[x.sizes[0], y.sizes[0]], |this, at| term(this, &at[..1], &at[1..]));
        }
        let (rows, inner) = x.sizes.split_at(x.sizes.len() - 1);
        self.match_sizes("the columns on the left of this product and the rows on its right", inner, &y.sizes);
        self.tabulate(ir::Type::Real, &[rows, &y.sizes[1..]].concat(), |this, at| {
            let (row, column) = at.split_at(rows.len());
            this.sum_over(ir::Type::Real, &[inner[0].min(y.sizes[0])], |this, inner| {
                term(this, &[row, inner].concat(), &[inner, column].concat())
            })
        })
    }
}
