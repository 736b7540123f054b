//! Turns `x / exp(y)` into `x exp(-y)`, whose derivative is one product, where nothing else uses the divisor.

use super::edit::{self, Definitions, copy_of};
use crate::ir::{Binary, Op, Program, Stmt, Unary};

pub fn negate_exponents(mut program: Program) -> Program {
    let definitions = Definitions::of(&program);
    edit::rewrite(&mut program, |writer, stmt| match stmt {
        Stmt::Let(name, Op::Binary(Binary::Divide, x, divisor))
            if let Some(&Op::Unary(Unary::Exp, y)) = definitions.op(divisor)
                && definitions.used_once(divisor) =>
        {
            let exponent = writer.unary(Unary::Negate, y);
            let reciprocal = writer.unary(Unary::Exp, exponent);
            let product = writer.binary(Binary::Multiply, x, reciprocal);
            writer.block.push(Stmt::Let(name, copy_of(product)));
        }
        other => writer.block.push(other),
    });
    program
}
