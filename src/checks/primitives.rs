//! Holds every primitive of the shader library, in both arithmetics, to its `f64` body.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Miss;
use crate::backend::gpu::Device;
use crate::error::Result;
use crate::ir::{Binary, Type, Unary};

const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    F32,
    Wide,
}

impl Arithmetic {
    fn split(self, x: f64) -> [f32; 2] {
        let high = x as f32;
        [high, if self == Self::Wide && high.is_finite() { (x - f64::from(high)) as f32 } else { 0.0 }]
    }

    fn round(self, x: f64) -> f64 {
        joined(self.split(x))
    }

    /// The relative error that a well-conditioned operation may make. A tiny operand has no room for its low part.
    fn tolerance(self, operands: [f64; 2]) -> f64 {
        let tiny = operands.iter().any(|x| *x != 0.0 && x.abs() < 1e-23);
        if self == Self::F32 || tiny { 5e-7 } else { 5e-14 }
    }

    /// A WGSL expression that applies the operation to the first of `x` and `y` or to both, and gives a `Wide`.
    fn call(self, operation: impl std::fmt::Debug, operands: usize, result: Type) -> String {
        let name = snake_case(&format!("{self:?}{operation:?}"));
        let arguments = if self == Self::F32 { ["x.x", "y.x"] } else { ["x", "y"] };
        let call = format!("{name}({})", arguments[..operands].join(", "));
        match (result, self) {
            (Type::Int, _) => format!("wide_to_real(i32({call}))"),
            (Type::Real, Self::F32) => format!("wide_from_f32({call})"),
            (Type::Real, Self::Wide) => call,
        }
    }
}

fn snake_case(name: &str) -> String {
    let words = name.chars().flat_map(|letter| [letter.is_uppercase().then_some('_'), Some(letter)]);
    words.flatten().skip(1).collect::<String>().to_lowercase()
}

fn joined([high, low]: [f32; 2]) -> f64 {
    if low == 0.0 { high.into() } else { f64::from(high) + f64::from(low) }
}

/// Evaluates an expression in the wide numbers `x` and `y` at each pair.
async fn evaluate(device: &Device, expression: &str, pairs: &[[f64; 2]]) -> Result<Vec<f64>> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> input: array<vec4<f32>>;
        @group(0) @binding(1) var<storage, read_write> output: array<Wide>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            if id.x >= arrayLength(&output) {{ return; }}
            opaque_zero = bitcast<u32>(output[id.x].x);
            let x = input[id.x].xy;
            let y = input[id.x].zw;
            output[id.x] = {expression};
        }}"
    );
    let input: Vec<_> = pairs.iter().flatten().flat_map(|&x| Arithmetic::Wide.split(x)).map(f32::to_bits).collect();
    let buffers =
        device.compute(&source, &[&input, &vec![0; 2 * pairs.len()]], pairs.len().div_ceil(64) as u32).await?;
    Ok(bytemuck::cast_slice(&buffers[1]).iter().copied().map(joined).collect())
}

/// Zeros, infinities, NaN, the ends of the range, and the places where a function vanishes or changes its method.
fn awkward() -> Vec<f64> {
    let small = [0.0, 1e-37, 1e-20, 1e-9, 1e-4, 0.25, 0.5, 0.75, 1.0 - 1e-12, 1.0, 1.0 + 1e-7, 1.4616, 2.0, 2.5, 3.0];
    let large = [7.999, 8.0, 10.0, 33.0, 87.0, 88.7, 89.0, 200.0, 16777217.5, 2147483647.5, 3e9, 1e18, 3e37];
    small.into_iter().chain(large).chain([f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x]).collect()
}

fn scattered(seed: u64) -> Vec<f64> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut draw = || {
        let [unit, scale] = [random.random_range(-1.0..1.0), random.random_range(-30.0..0.0f64).exp()];
        [unit * scale, unit / scale, 1.0 + unit * scale, unit, 10.0 * unit, 90.0 * unit]
    };
    (0..500).flat_map(|_| draw()).collect()
}

/// Holds an expression's results to `expected`, which gives the exact answer and the error that is allowed.
async fn compare(
    worst: &mut Miss,
    device: &Device,
    expression: &str,
    pairs: &[[f64; 2]],
    expected: impl Fn([f64; 2]) -> (f64, f64),
) -> Result<()> {
    for (&pair, got) in pairs.iter().zip(evaluate(device, expression, pairs).await?) {
        let (exact, allowed) = expected(pair);
        let exact = if (exact as f32).is_infinite() { exact * f64::INFINITY } else { exact };
        if got != exact && !(got.is_nan() && exact.is_nan()) {
            let share = (got - exact).abs() / (allowed.min(f64::MAX) + 2.0 * LEAST_NORMAL);
            worst.raise(share, || format!("{expression} at {pair:?} is {got:e}, not {exact:e}"));
        }
    }
    Ok(())
}

/// The size that a result's error is measured against: its own, but for what WGSL and the conditioning force.
fn error_scale(operation: Unary, arithmetic: Arithmetic, x: f64, exact: f64) -> f64 {
    use Unary::*;
    match (operation, arithmetic) {
        (Negate | Abs | ToInt | IsNan | IsFinite | ValueOf | Floor, _) => 0.0,
        (Exp | Expm1 | InvLogit | Log1pExp, Arithmetic::F32) => exact.abs() * (1.0 + 0.5 * x.abs().min(90.0)),
        (Log | Log1p | Lgamma | Digamma, Arithmetic::F32) => 5.0 * exact.abs(),
        (Sin | Cos, Arithmetic::F32) if x.abs() > 1e4 => x.abs(),
        (Sin | Cos, Arithmetic::Wide) => exact.abs() + 1e-6 * x.abs() * (1.0 + 1e-7 * x.abs()),
        _ => exact.abs(),
    }
}

pub async fn unary(device: &Device, arithmetic: Arithmetic) -> Result<Miss> {
    let pairs: Vec<_> = awkward().into_iter().chain(scattered(1)).map(|x| [arithmetic.round(x), 0.0]).collect();
    let mut worst = Miss::default();
    for operation in Unary::ALL.into_iter().filter(|operation| !matches!(operation, Unary::Not | Unary::ToReal)) {
        let expected = |pair @ [x, _]: [f64; 2]| {
            let exact = if operation == Unary::Tolerance { Binary::Max.apply(1e-4, x) } else { operation.apply(x) };
            (exact, arithmetic.tolerance(pair) * error_scale(operation, arithmetic, x, exact))
        };
        let call = arithmetic.call(operation, 1, operation.result(Type::Real));
        compare(&mut worst, device, &call, &pairs, expected).await?;
    }
    Ok(worst)
}

pub async fn binary(device: &Device, arithmetic: Arithmetic) -> Result<Miss> {
    use Binary::*;
    let grid = awkward().into_iter().flat_map(|x| awkward().into_iter().map(move |y| [x, y]));
    let apart = scattered(2).into_iter().zip(scattered(3).into_iter().skip(1)).map(|(x, y)| [x, y]);
    let close = scattered(4).into_iter().map(|x| [x, x * (1.0 + 1e-11)]);
    let pairs: Vec<_> = grid.chain(apart).chain(close).map(|pair| pair.map(|x| arithmetic.round(x))).collect();
    let mut worst = Miss::default();
    for operation in Binary::ALL.into_iter().filter(|operation| !matches!(operation, Quotient | Remainder | And | Or)) {
        let expected = |pair @ [x, y]: [f64; 2]| {
            let exact = operation.apply(x, y);
            let scale = match operation {
                Add | Subtract | Multiply | Scale => 0.5 * exact.abs(),
                Divide => exact.abs(),
                Pow if exact != 0.0 => exact.abs() * (8.0 + 4.0 * exact.abs().ln().abs()),
                LogSumExp => exact.abs() + 1.0,
                _ => 0.0,
            };
            (exact, arithmetic.tolerance(pair) * scale)
        };
        let call = arithmetic.call(operation, 2, operation.result(Type::Real));
        compare(&mut worst, device, &call, &pairs, expected).await?;
    }
    Ok(worst)
}

/// Division of ints, and their conversion to and from reals.
pub async fn ints(device: &Device) -> Result<Miss> {
    let ints = [0, 1, 2, -2, 7, -7, 16_777_217, -16_777_217, i32::MAX, i32::MIN].map(f64::from);
    let pairs: Vec<_> = ints.iter().flat_map(|&x| ints.map(|y| [x, y])).collect();
    let mut worst = Miss::default();
    for (name, operation) in [("int_quotient", Binary::Quotient), ("int_remainder", Binary::Remainder)] {
        let expression = format!("wide_to_real({name}(wide_to_int(x), wide_to_int(y)))");
        compare(&mut worst, device, &expression, &pairs, |[x, y]| (operation.apply(x, y), 0.0)).await?;
    }
    let narrowed = "wide_from_f32(f32_to_real(wide_to_int(x)))";
    compare(&mut worst, device, narrowed, &pairs, |[x, _]| (x, x.abs() * f64::from(f32::EPSILON))).await?;
    Ok(worst)
}
