//! Holds the functions to the C library's, and to mpmath where it has none.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::ir::{Binary, Unary};

const INFINITY: f64 = f64::INFINITY;

/// Edges, numbers of every magnitude, ordinary numbers, and numbers close to the logarithms' and `lgamma`'s zeros.
fn arguments() -> Vec<f64> {
    let mut random = StdRng::seed_from_u64(1);
    let mut all = vec![0.0, 5e-324, f64::MIN_POSITIVE, 0.5, 1.0, 2.0, 8.0, 709.78, 709.79, 745.1, 745.2, f64::MAX];
    all.extend([INFINITY, f64::NAN]);
    for _ in 0..20_000 {
        let small = random.random_range(-1.0..1.0) * random.random_range(-40.0..0.0f64).exp();
        all.extend([f64::from_bits(random.random::<u64>() >> 1), small, 1.0 + small, 2.0 + small]);
        all.extend([random.random_range(0.0..12.0), random.random_range(0.0..750.0)]);
    }
    all.iter().flat_map(|&x| [x, -x]).collect()
}

fn close(got: f64, expected: f64, epsilons: f64) -> bool {
    let scale = expected.abs().clamp(f64::MIN_POSITIVE, f64::MAX);
    got == expected || (got.is_nan() && expected.is_nan()) || (got - expected).abs() <= epsilons * f64::EPSILON * scale
}

fn assert_close(operation: Unary, x: f64, expected: f64, epsilons: f64) {
    for got in [operation.compute::<false>(x), operation.compute::<true>(x)] {
        assert!(close(got, expected, epsilons), "{operation:?}({x:e}) is {got:e}, not {expected:e}");
    }
}

fn log1p_exp(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

#[test]
fn functions_match_the_c_library() {
    for x in arguments() {
        assert_close(Unary::Exp, x, x.exp(), 2.0);
        assert_close(Unary::Expm1, x, x.exp_m1(), 3.0);
        assert_close(Unary::Log, x, x.ln(), 2.0);
        assert_close(Unary::Log1p, x, x.ln_1p(), 2.0);
        assert_close(Unary::Tanh, x, x.tanh(), 4.0);
        assert_close(Unary::InvLogit, x, if x < -40.0 { x.exp() } else { 1.0 / (1.0 + (-x).exp()) }, 4.0);
        assert_close(Unary::Log1pExp, x, log1p_exp(x), 4.0);
        assert_close(Unary::Lgamma, x, if x < 0.0 { f64::NAN } else { libm::lgamma(x) }, 8.0);
        assert_close(Unary::ToInt, x, f64::from(x as i32), 0.0);
    }
}

#[test]
fn pow_matches_the_c_library() {
    let all = arguments();
    let edges = all[..28].iter().flat_map(|&x| all[..28].iter().chain(&[3.0, -3.0]).map(move |&y| (x, y)));
    let scattered = [1, 2, 4, 6, 9, 11].into_iter().flat_map(|lag| all.iter().copied().zip(all[lag..].iter().copied()));
    for (x, y) in edges.chain(scattered) {
        let (got, expected) = (Binary::Pow.compute::<true>(x, y), x.powf(y));
        let epsilons = 1.0 + 0.03 * expected.abs().ln().abs().min(750.0);
        assert!(close(got, expected, epsilons), "{x:e} to the power {y:e} is {got:e}, not {expected:e}");
    }
}

#[test]
fn pow_is_exact_where_it_can_be() {
    let pow = |x, y| Binary::Pow.compute::<true>(x, y);
    for base in (2..20_000).map(f64::from) {
        let powers = std::iter::successors(Some(1.0), |power| Some(power * base)).take_while(|&power| power < 9e15);
        powers.zip(0..).for_each(|(power, exponent)| assert_eq!(pow(base, f64::from(exponent)), power));
        assert_eq!(pow(base * base, 0.5), base);
    }
    (-1074..1024).for_each(|exponent| assert_eq!(pow(2.0, f64::from(exponent)), libm::ldexp(1.0, exponent)));
    assert_eq!([pow(10.0, 22.0), pow(10.0, -2.0), pow(10.0, -8.0)], [1e22, 0.01, 1e-8]);
}

#[test]
fn erfcx_matches_the_c_library() {
    // Sixty-fourths have exact squares.
    for x in (0..26 * 64).map(|step| f64::from(step) / 64.0) {
        assert_close(Unary::Erfcx, x, (x * x).exp() * libm::erfc(x), 5.0);
    }
}

#[test]
fn special_functions_match_mpmath() {
    // x, erfcx, digamma, trigamma.
    let table = [
        [0.0, 1.0, -INFINITY, INFINITY],
        [1e-100, 1.0, -1e100, 1e200],
        [1e-5, 0.9999887163083283, -100000.57719921567, 10000000001.644909],
        [0.3, 0.7345993345676551, -3.502524222200133, 12.245364546107732],
        [0.9, 0.456531651323117, -0.7549269499470513, 1.9225399594772035],
        [1.4616321449683622, 0.32797726759577706, -9.241265521729427e-17, 0.9676722454476212],
        [1.5, 0.3215854164543175, 0.03648997397857652, 0.9348022005446793],
        [3.25, 0.16633534842682188, 1.016990911068179, 0.3597982903095799],
        [7.999, 0.0699937837619933, 2.015508332090348, 0.1331547166131586],
        [8.0, 0.06998516620088092, 2.01564147795561, 0.1331370146940314],
        [31.0, 0.018190209599233478, 3.4177714660188583, 0.032783949246628835],
        [10000.0, 5.641895807268084e-5, 9.210290371142849, 0.00010000500016666666],
        [10000000000000.0, 5.6418958354775626e-14, 29.933606208922544, 1.00000000000005e-13],
        [1e300, 5.641895835477562e-301, 690.7755278982137, 1e-300],
        [INFINITY, 0.0, INFINITY, 0.0],
        [-0.5, f64::NAN, f64::NAN, f64::NAN],
        [f64::NAN; 4],
    ];
    for [x, erfcx, digamma, trigamma] in table {
        assert_close(Unary::Erfcx, x, erfcx, 4.0);
        assert_close(Unary::Digamma, x, digamma, 4.0);
        assert_close(Unary::Trigamma, x, trigamma, 4.0);
    }
}

#[test]
fn log_sum_exp_honours_infinities_and_nan() {
    let table = [
        [-INFINITY, -INFINITY, -INFINITY],
        [-INFINITY, -3.0, -3.0],
        [INFINITY, INFINITY, INFINITY],
        [INFINITY, -INFINITY, INFINITY],
        [f64::NAN, -INFINITY, f64::NAN],
        [f64::NAN, 1.0, f64::NAN],
        [-1e4, -1e4, -1e4 + std::f64::consts::LN_2],
        [0.0, -50.0, log1p_exp(-50.0)],
    ];
    for [x, y, expected] in table {
        assert!(close(Binary::LogSumExp.apply(x, y), expected, 2.0), "{x}, {y}");
        assert!(close(Binary::LogSumExp.apply(y, x), expected, 2.0), "{y}, {x}");
    }
}

#[test]
fn an_int_becomes_a_real_with_no_negative_zero() {
    assert!(Unary::ToReal.apply(Unary::Negate.apply(0.0)).is_sign_positive());
    assert!(Binary::Quotient.apply(-1.0, 2.0).is_sign_positive());
}
