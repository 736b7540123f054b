//! The start-up self-test, for drivers that would give wrong answers in silence.

use bytemuck::{Pod, Zeroable};

use super::Device;
use crate::error::Result;

pub const SOURCE: &str = include_str!("../../../shaders/self_test.wgsl");
/// Old versions of Mesa's software driver end a shader's loops after 65,535 turns in all.
const TURNS: u32 = 70_000;
/// Its square is lost when added to one in `f32`.
const TINY: f32 = 1.0 / 8192.0;
/// A third, less the nearest `f32`.
const THIRD_REST: f32 = (1.0 / 3.0 - (1.0f32 / 3.0) as f64) as f32;

/// The arguments, and then the answers.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Trial {
    pub zero: u32,
    pub turns: u32,
    pub one: f32,
    pub tiny: f32,
    pub huge: f32,
    pub walk: u32,
    pub sum_rest: f32,
    pub product_rest: f32,
    pub quotient_rest: f32,
    pub long_sum: f32,
    pub edges: u32,
}

pub async fn run(device: &Device) -> Result<()> {
    let trial = Trial { turns: TURNS, one: 1.0, tiny: TINY, huge: 1e30, ..Trial::zeroed() };
    let buffers = device.compute(SOURCE, &[bytemuck::cast_slice(&[trial])], 1).await?;
    let Some(fault) = fault(bytemuck::from_bytes(bytemuck::cast_slice(&buffers[0]))) else { return Ok(()) };
    let error =
        device.error(format!("the driver ({}) {fault}, so its answers would be wrong", device.adapter().driver));
    Err(error.note("install a newer driver, or use `--device cpu`"))
}

fn fault(trial: &Trial) -> Option<&'static str> {
    let walk = (0..TURNS).fold(1, |walk: u32, turn| walk.wrapping_mul(walk).wrapping_add(turn));
    let rests = [trial.sum_rest, trial.product_rest, trial.long_sum].map(|rest| rest / (TINY * TINY));
    let divides = (trial.quotient_rest / THIRD_REST - 1.0).abs() < 1e-4;
    if trial.walk != walk {
        Some("ends long loops early")
    } else if rests != [1.0, 1.0, (TURNS / 1000) as f32] || !divides {
        Some("optimises wide arithmetic away")
    } else if trial.edges != 1 {
        Some("mishandles infinities or NaN")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wrong_answer_is_named() {
        let walk = (0..u64::from(TURNS)).fold(1, |walk, turn| (walk * walk + turn) % (1 << 32)) as u32;
        let rest = 2f32.powi(-26);
        let right = Trial { walk, sum_rest: rest, product_rest: rest, edges: 1, ..Trial::zeroed() };
        let right = Trial { quotient_rest: -9.934_107e-9, long_sum: 70.0 * rest, ..right };
        assert_eq!(fault(&right), None);
        assert_eq!(fault(&Trial { walk: walk + 1, ..right }), Some("ends long loops early"));
        assert_eq!(fault(&Trial { sum_rest: 0.0, ..right }), Some("optimises wide arithmetic away"));
        assert_eq!(fault(&Trial { product_rest: 0.0, ..right }), Some("optimises wide arithmetic away"));
        assert_eq!(fault(&Trial { quotient_rest: 0.0, ..right }), Some("optimises wide arithmetic away"));
        assert_eq!(fault(&Trial { long_sum: 0.0, ..right }), Some("optimises wide arithmetic away"));
        assert_eq!(fault(&Trial { edges: 0, ..right }), Some("mishandles infinities or NaN"));
    }
}
