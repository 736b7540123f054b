//! The scalar operations that everything else is made of, and what each means in `f64`.

use super::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Of an int or a real.
    Negate,
    /// Of an int or a real.
    Abs,
    /// Of an int: 1 for zero, else 0.
    Not,
    ToReal,
    /// Rounds a real towards zero; NaN gives zero, and the ends saturate.
    ToInt,
    IsNan,
    IsFinite,
    /// The same real, with no derivative.
    ValueOf,
    /// The tolerance of a constraint's check: the operand in `f64`, and no less than 1e-4 in narrower arithmetic.
    Tolerance,
    Floor,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Atan,
    Tanh,
    /// `1 / (1 + exp(-x))`.
    InvLogit,
    /// `log(1 + exp(x))`.
    Log1pExp,
    /// `exp(x^2) erfc(x)`, for `x >= 0`.
    Erfcx,
    /// `log |gamma(x)|`, for `x >= 0`.
    Lgamma,
    /// For `x > 0`.
    Digamma,
    /// For `x > 0`. It is here as the derivative of `Digamma`, and has none of its own.
    Trigamma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// Of reals.
    Divide,
    /// Of ints, rounding towards zero. Division by zero gives zero.
    Quotient,
    /// Of ints, with the sign of the first. Division by zero gives zero.
    Remainder,
    /// Of reals, as C's `pow`.
    Pow,
    /// The first if it is less, else the second.
    Min,
    /// The first if it is greater, else the second.
    Max,
    /// Of reals: the product, but zero where the first is zero, whatever the second.
    Scale,
    /// Of reals: `log(exp(x) + exp(y))`, minus infinity for two minus infinities.
    LogSumExp,
    // Comparisons give an int, and all but `NotEqual` are false of NaN.
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    /// Of ints, giving 0 or 1.
    And,
    /// Of ints, giving 0 or 1.
    Or,
}

/// The distributions that every `_rng` function is made of. Arguments are reals; bad ones give NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Random {
    /// Strictly between 0 and 1.
    Uniform,
    /// Standard.
    Normal,
    /// Takes the shape, and has scale one.
    Gamma,
    /// Takes the rate.
    Poisson,
    /// Takes the trials and the chance.
    Binomial,
}

impl Unary {
    pub fn result(self, operand: Type) -> Type {
        match self {
            Self::Negate | Self::Abs => operand,
            Self::Not | Self::ToInt | Self::IsNan | Self::IsFinite => Type::Int,
            _ => Type::Real,
        }
    }

    /// The operation on an `f64`, which holds an int exactly.
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Abs => x.abs(),
            Self::Not => f64::from(x == 0.0),
            Self::ToReal | Self::ValueOf | Self::Tolerance => x,
            Self::ToInt => f64::from(x as i32),
            Self::IsNan => f64::from(x.is_nan()),
            Self::IsFinite => f64::from(x.is_finite()),
            Self::Floor => x.floor(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Expm1 => x.exp_m1(),
            Self::Log => x.ln(),
            Self::Log1p => x.ln_1p(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Atan => x.atan(),
            Self::Tanh => x.tanh(),
            Self::InvLogit => 1.0 / (1.0 + (-x).exp()),
            Self::Log1pExp => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Lgamma => libm::lgamma(x),
            Self::Erfcx | Self::Digamma | Self::Trigamma => todo!(),
        }
    }
}

impl Binary {
    pub fn result(self, operands: Type) -> Type {
        match self {
            Self::Less | Self::LessOrEqual | Self::Equal | Self::NotEqual => Type::Int,
            _ => operands,
        }
    }

    /// The operation on `f64`s, which hold ints exactly.
    pub fn apply(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::Quotient if y != 0.0 => (x / y).trunc(),
            Self::Remainder if y != 0.0 => x - y * (x / y).trunc(),
            Self::Scale if x != 0.0 => x * y,
            Self::Quotient | Self::Remainder | Self::Scale => 0.0,
            Self::Pow => x.powf(y),
            Self::Min if x < y => x,
            Self::Max if x > y => x,
            Self::Min | Self::Max => y,
            Self::LogSumExp if x == y => x + std::f64::consts::LN_2,
            Self::LogSumExp => x.max(y) + (-(x - y).abs()).exp().ln_1p(),
            Self::Less => f64::from(x < y),
            Self::LessOrEqual => f64::from(x <= y),
            Self::Equal => f64::from(x == y),
            Self::NotEqual => f64::from(x != y),
            Self::And => f64::from(x != 0.0 && y != 0.0),
            Self::Or => f64::from(x != 0.0 || y != 0.0),
        }
    }
}
