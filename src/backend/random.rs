//! The momenta: standard normal numbers as a function of a key, a chain and a coordinate.
//!
//! `shaders/random.wgsl` makes the same numbers in `f32`. Threefry gives 64 bits for each pair of coordinates, and the
//! Box-Muller transform spends them as follows.
//!
//! | Bits | Use |
//! |---|---|
//! | first word, and the second's lowest 8 | the radius, which reaches 7.5 |
//! | second word, 8 to 28 | the angle, within an eighth of a turn |
//! | second word, 29 | whether the sine or the cosine comes first |
//! | second word, 30 and 31 | the signs, so that no rounding can upset the symmetry that HMC rests on |

use std::f64::consts::FRAC_PI_4;

use crate::ir::math::{log, polynomial};

const ANGLE_BITS: u32 = 21;

/// Threefry-2x32 with 20 rounds (Salmon, Moraes, Dror and Shaw, 2011).
#[inline(always)]
fn threefry(key: [u32; 2], counter: [u32; 2]) -> [u32; 2] {
    #[inline(always)]
    fn four_rounds([mut x, mut y]: [u32; 2], rotations: [u32; 4], subkey: [u32; 2], count: u32) -> [u32; 2] {
        for rotation in rotations {
            x = x.wrapping_add(y);
            y = y.rotate_left(rotation) ^ x;
        }
        [x.wrapping_add(subkey[0]), y.wrapping_add(subkey[1]).wrapping_add(count)]
    }
    const ODD: [u32; 4] = [13, 15, 26, 6];
    const EVEN: [u32; 4] = [17, 29, 16, 24];
    let parity = key[0] ^ key[1] ^ 0x1bd1_1bda;
    let state = [counter[0].wrapping_add(key[0]), counter[1].wrapping_add(key[1])];
    let state = four_rounds(state, ODD, [key[1], parity], 1);
    let state = four_rounds(state, EVEN, [parity, key[0]], 2);
    let state = four_rounds(state, ODD, key, 3);
    let state = four_rounds(state, EVEN, [key[1], parity], 4);
    four_rounds(state, ODD, [parity, key[0]], 5)
}

/// The middle of the interval that the low `bits` of `number` pick out of the unit interval.
#[inline(always)]
fn fraction(number: u64, bits: u32) -> f64 {
    let mantissa = ((number << 1 | 1) << (63 - bits)) >> 12;
    f64::from_bits(1f64.to_bits() | mantissa) - 1.0
}

#[inline(always)]
fn box_muller<const FMA: bool>([first, second]: [u32; 2]) -> [f64; 2] {
    /// `(sin(x) / x - 1) / x^2`, in `x^2`.
    const SIN: &[f64] = &[
        1.5917460414002475e-10,
        -2.505112261252594e-8,
        2.755731605863527e-6,
        -0.00019841269836675125,
        0.008333333333330894,
        -0.16666666666666666,
    ];
    /// `(cos(x) - 1) / x^2`, in `x^2`.
    const COS: &[f64] = &[
        2.066450269502259e-9,
        -2.7555841678928053e-7,
        2.480158255755033e-5,
        -0.0013888888882002915,
        0.041666666666630124,
        -0.49999999999999967,
    ];
    let (first, second) = (u64::from(first), u64::from(second));
    let radius = (-2.0 * log::<FMA>(fraction(first << 8 | second & 0xff, 40))).sqrt();
    let angle = FRAC_PI_4 * fraction(second >> 8, ANGLE_BITS);
    let square = angle * angle;
    let sine = angle + angle * square * polynomial::<FMA>(square, SIN);
    let cosine = 1.0 + square * polynomial::<FMA>(square, COS);
    let (x, y) = if second >> 29 & 1 == 1 { (sine, cosine) } else { (cosine, sine) };
    let signed = |size: f64, bit: u32| f64::from_bits((radius * size).to_bits() | second >> bit << 63);
    [signed(x, 30), signed(y, 31)]
}

/// The momenta of coordinates `2 * pair` and `2 * pair + 1`. A loop over chains vectorises.
#[inline(always)]
pub fn normal_pair<const FMA: bool>(key: u64, chain: u32, pair: u32) -> [f64; 2] {
    box_muller::<FMA>(threefry([key as u32, (key >> 32) as u32], [chain, pair]))
}

/// The momentum of one coordinate.
pub fn normal(key: u64, chain: u32, coordinate: u32) -> f64 {
    normal_pair::<false>(key, chain, coordinate / 2)[coordinate as usize % 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: u32 = 1 << 19;

    /// Along chains, along coordinates and along keys.
    fn streams() -> [Vec<f64>; 3] {
        [
            (0..COUNT).map(|chain| normal(0, chain, 0)).collect(),
            (0..COUNT).map(|coordinate| normal(1, 0, coordinate)).collect(),
            (0..COUNT).map(|key| normal(key.into(), 0, 1)).collect(),
        ]
    }

    fn assert_mean(what: &str, values: impl ExactSizeIterator<Item = f64>, mean: f64, variance: f64) {
        let count = values.len() as f64;
        let score = (values.sum::<f64>() / count - mean) / (variance / count).sqrt();
        assert!(score.abs() < 4.0, "{what} is off by {score} standard errors");
    }

    fn normal_cdf(x: f64) -> f64 {
        libm::erfc(-x / std::f64::consts::SQRT_2) / 2.0
    }

    #[test]
    fn threefry_gives_the_published_answers() {
        assert_eq!(threefry([0, 0], [0, 0]), [0x6b20_0159, 0x99ba_4efe]);
        assert_eq!(threefry([u32::MAX; 2], [u32::MAX; 2]), [0x1cb9_96fc, 0xbb00_2be7]);
        assert_eq!(threefry([0x1319_8a2e, 0x0370_7344], [0x243f_6a88, 0x85a3_08d3]), [0xc492_3a9c, 0x483d_f7a0]);
    }

    #[test]
    fn moments_and_tails_are_normal() {
        for stream in streams() {
            for (power, mean, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)] {
                assert_mean(&format!("moment {power}"), stream.iter().map(|x| x.powi(power)), mean, variance);
            }
            for edge in [-3.9, -3.0, 3.0, 3.9] {
                let chance = normal_cdf(edge);
                let below = stream.iter().map(|&x| f64::from(x < edge));
                assert_mean(&format!("the share below {edge}"), below, chance, chance * (1.0 - chance));
            }
        }
    }

    #[test]
    fn kolmogorov_smirnov_finds_no_fault() {
        for mut stream in streams() {
            stream.sort_by(f64::total_cmp);
            let count = f64::from(COUNT);
            let gaps = stream.iter().zip(0..).map(|(&x, rank)| (normal_cdf(x) - f64::from(rank) / count).abs());
            // The critical value at a level of 0.001.
            assert!(gaps.fold(0.0, f64::max) * count.sqrt() < 1.95);
        }
    }

    #[test]
    fn neighbours_are_independent() {
        for stream in streams() {
            for lag in [1, 2, 3, 32, 4096] {
                let pairs = || stream.iter().zip(&stream[lag..]);
                assert_mean("a correlation", pairs().map(|(x, y)| x * y), 0.0, 1.0);
                assert_mean("a correlation of squares", pairs().map(|(x, y)| (x * x - 1.0) * (y * y - 1.0)), 0.0, 4.0);
            }
        }
    }

    #[test]
    fn the_extreme_bits_give_far_but_finite_numbers() {
        assert!((7.5..7.6).contains(&box_muller::<false>([0, 0])[0]));
        assert!((-1e-6..0.0).contains(&box_muller::<false>([u32::MAX; 2])[0]));
    }

    #[test]
    fn the_sign_bits_mirror_exactly() {
        let [x, y] = box_muller::<false>([0x1234_5678, 0x1abc_def0]);
        assert_eq!(box_muller::<false>([0x1234_5678, 0xdabc_def0]), [-x, -y]);
    }
}
