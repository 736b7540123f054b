//! The scalar operations that everything else is made of, and what each means in `f64`.

use super::{Type, math};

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
    /// Zero, with the derivative of the real. It lets a function give its own derivative.
    ChangeOf,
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
    /// `exp(x^2) erfc(x)`, for `x >= 0`. This and the next three give NaN for a negative `x`.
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
    pub const ALL: [Self; 26] = [
        Self::Negate,
        Self::Abs,
        Self::Not,
        Self::ToReal,
        Self::ToInt,
        Self::IsNan,
        Self::IsFinite,
        Self::ValueOf,
        Self::ChangeOf,
        Self::Tolerance,
        Self::Floor,
        Self::Sqrt,
        Self::Exp,
        Self::Expm1,
        Self::Log,
        Self::Log1p,
        Self::Sin,
        Self::Cos,
        Self::Atan,
        Self::Tanh,
        Self::InvLogit,
        Self::Log1pExp,
        Self::Erfcx,
        Self::Lgamma,
        Self::Digamma,
        Self::Trigamma,
    ];

    pub fn result(self, operand: Type) -> Type {
        match self {
            Self::Negate | Self::Abs => operand,
            Self::Not | Self::ToInt | Self::IsNan | Self::IsFinite => Type::Int,
            _ => Type::Real,
        }
    }

    /// The operation on an `f64`, which holds an int exactly.
    pub fn apply(self, x: f64) -> f64 {
        self.compute::<false>(x)
    }

    /// The same, for loops over lanes. It folds to one arm where `self` is constant, and all but `Sin`, `Cos` and `Atan`
    /// vectorise. `FMA` says whether the caller is compiled with a fused multiply-add.
    #[inline(always)]
    pub fn compute<const FMA: bool>(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Abs => x.abs(),
            Self::Not => f64::from(x == 0.0),
            // Adding zero clears the sign of a negative zero, which an int cannot have.
            Self::ToReal => x + 0.0,
            Self::ValueOf | Self::Tolerance => x,
            Self::ChangeOf => 0.0,
            Self::ToInt if x.is_nan() => 0.0,
            Self::ToInt => x.clamp(i32::MIN.into(), i32::MAX.into()).trunc() + 0.0,
            Self::IsNan => f64::from(x.is_nan()),
            Self::IsFinite => f64::from(x.is_finite()),
            Self::Floor => x.floor(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => math::exp::<FMA>(x),
            Self::Expm1 => math::expm1::<FMA>(x),
            Self::Log => math::log::<FMA>(x),
            Self::Log1p => math::log1p::<FMA>(x),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Atan => x.atan(),
            Self::Tanh => math::tanh::<FMA>(x),
            Self::InvLogit => math::inv_logit::<FMA>(x),
            Self::Log1pExp => math::log1p_exp::<FMA>(x),
            Self::Lgamma => math::lgamma::<FMA>(x),
            Self::Erfcx => math::erfcx::<FMA>(x),
            Self::Digamma => math::digamma::<FMA>(x),
            Self::Trigamma => math::trigamma::<FMA>(x),
        }
    }
}

impl Binary {
    pub const ALL: [Self; 17] = [
        Self::Add,
        Self::Subtract,
        Self::Multiply,
        Self::Divide,
        Self::Quotient,
        Self::Remainder,
        Self::Pow,
        Self::Min,
        Self::Max,
        Self::Scale,
        Self::LogSumExp,
        Self::Less,
        Self::LessOrEqual,
        Self::Equal,
        Self::NotEqual,
        Self::And,
        Self::Or,
    ];

    pub fn result(self, operands: Type) -> Type {
        match self {
            Self::Less | Self::LessOrEqual | Self::Equal | Self::NotEqual => Type::Int,
            _ => operands,
        }
    }

    /// The operation on `f64`s, which hold ints exactly.
    pub fn apply(self, x: f64, y: f64) -> f64 {
        self.compute::<false>(x, y)
    }

    /// The same, for loops over lanes. It folds to one arm where `self` is constant, and vectorises.
    /// `FMA` says whether the caller is compiled with a fused multiply-add.
    #[inline(always)]
    pub fn compute<const FMA: bool>(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Add => x + y,
            Self::Subtract => x - y,
            Self::Multiply => x * y,
            Self::Divide => x / y,
            Self::Quotient if y != 0.0 => (x / y).trunc() + 0.0,
            Self::Remainder if y != 0.0 => x - y * (x / y).trunc(),
            Self::Scale if x != 0.0 => x * y,
            Self::Quotient | Self::Remainder | Self::Scale => 0.0,
            Self::Pow => math::pow::<FMA>(x, y),
            Self::Min if x < y => x,
            Self::Max if x > y => x,
            Self::Min | Self::Max => y,
            Self::LogSumExp => math::log_sum_exp::<FMA>(x, y),
            Self::Less => f64::from(x < y),
            Self::LessOrEqual => f64::from(x <= y),
            Self::Equal => f64::from(x == y),
            Self::NotEqual => f64::from(x != y),
            Self::And => f64::from(x != 0.0 && y != 0.0),
            Self::Or => f64::from(x != 0.0 || y != 0.0),
        }
    }
}
