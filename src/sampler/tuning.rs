//! The step size and trajectory length that all chains share, and how the moves of one iteration change them.

use std::f64::consts::FRAC_PI_2;

use super::chains::Move;

pub const LARGEST_STEP: f64 = 1.5;
pub const DEFAULT_ACCEPTANCE: f64 = 0.8;
const SMALLEST_STEP: f64 = 1e-12;
const MOST_STEPS: u32 = 256;
/// The mean trajectory, as a share of a quarter turn along the widest direction. Shorter ones need as many gradients
/// for an effective draw, and more draws.
const TURN: f64 = 1.05;
/// The share of moves that are violent or close to stuck, which the step size is tuned to stay under.
const TROUBLE_SHARE: f64 = 0.002;
/// The share of proposals that may end outside the support before trajectories are shortened.
const OUTSIDE_SHARE: f64 = 0.3;
const GAIN: f64 = 0.15;
const WARY_ITERATIONS: u32 = 16;
/// The chains that it takes for one iteration to say much about events as rare as violent moves.
const ENOUGH_CHAINS: f64 = 256.0;

/// A step size that suits a standard normal, with room to spare.
pub fn cautious_step(dimension: usize) -> f64 {
    0.5 * (dimension as f64).powf(-0.25)
}

#[derive(Clone, Debug)]
pub struct Tuning {
    pub step_size: f64,
    /// The sd along the widest direction of the whitened coordinates.
    pub reach: f64,
    pub most_steps: u32,
    pub target_acceptance: f64,
    largest_step: f64,
    /// The share of the usual trajectory that keeps most proposals inside the support.
    shortening: f64,
    /// The iterations for which the step size will rise slowly, after a violent move among sound ones.
    wary: u32,
    trajectories: u32,
}

impl Tuning {
    pub fn new(step_size: f64, reach: f64, target_acceptance: f64) -> Self {
        Self {
            step_size: step_size.max(SMALLEST_STEP),
            reach,
            most_steps: MOST_STEPS,
            target_acceptance,
            largest_step: LARGEST_STEP,
            shortening: 1.0,
            wary: 0,
            trajectories: 0,
        }
    }

    /// The step size and the steps of the next trajectory.
    ///
    /// A fixed length resonates with some direction, and biases its variance with no sign of trouble. So the length
    /// follows the base-2 Halton sequence between a half and one and a half times its mean.
    pub fn next_trajectory(&mut self) -> (f64, u32) {
        self.trajectories = self.trajectories.wrapping_add(1);
        let jitter = 0.5 + f64::from(self.trajectories.reverse_bits()) / 2f64.powi(32);
        let step_size = self.step_size.min(LARGEST_STEP * self.length());
        let steps = (self.length() / step_size).min(f64::from(self.most_steps) / 1.25);
        (step_size, ((steps * jitter).round() as u32).clamp(1, self.most_steps))
    }

    /// The mean steps that a trajectory would take if there were no limit.
    pub fn steps_wanted(&self) -> f64 {
        self.length() / self.step_size
    }

    fn length(&self) -> f64 {
        TURN * FRAC_PI_2 * self.reach * self.shortening
    }

    /// Takes one move of each chain, and how many of the chains are close to stuck.
    /// Means over chains are taken first, so no one chain can move the tuning far.
    pub fn learn(&mut self, moves: &[Move], sticking: usize) {
        let inside = || moves.iter().filter(|judged| !judged.outside);
        let count = inside().count() as f64;
        let outside = 1.0 - count / moves.len() as f64;
        self.shortening = (self.shortening * (GAIN * (1.0 - outside / OUTSIDE_SHARE)).exp()).clamp(1e-6, 1.0);
        if count > 0.0 {
            let acceptance = inside().map(Move::acceptance).sum::<f64>() / count;
            let troubles = inside().filter(|judged| judged.is_violent()).count().max(sticking);
            let change = self.log_change(acceptance, troubles as f64, count);
            self.scale_step(change.exp());
        }
    }

    fn log_change(&mut self, acceptance: f64, troubles: f64, chains: f64) -> f64 {
        self.wary = self.wary.saturating_sub(1);
        if acceptance < 0.1 * self.target_acceptance {
            return -1.0;
        }
        let mut excess = (1.0 - acceptance) / (1.0 - self.target_acceptance);
        if troubles > 0.0 && acceptance < 0.98 {
            if excess < 1.0 {
                self.wary = WARY_ITERATIONS;
            }
            excess = excess.max(troubles / chains.max(ENOUGH_CHAINS) / TROUBLE_SHARE);
        }
        // Few chains meet trouble only now and then, and the step size must not climb back in between.
        let patience = if self.wary > 0 && excess < 1.0 { (chains / ENOUGH_CHAINS).min(1.0) } else { 1.0 };
        let fastest_fall = if acceptance < 0.6 * self.target_acceptance { -0.5 } else { -0.2 };
        (patience * GAIN * (1.0 - excess)).max(fastest_fall)
    }

    /// Carries the step size over to a metric that should allow one this many times larger.
    pub fn transfer(&mut self, gain: f64) {
        if gain.is_finite() {
            self.scale_step(gain.clamp(0.5, 4.0));
        }
    }

    fn scale_step(&mut self, factor: f64) {
        self.step_size = (self.step_size * factor).clamp(SMALLEST_STEP, self.largest_step);
    }

    /// Halves the step size for good, and keeps the trajectories as long as they were.
    pub fn halve_step(&mut self) {
        self.largest_step = (self.step_size / 2.0).max(SMALLEST_STEP);
        self.step_size = self.largest_step;
        self.allow_longer();
    }

    pub fn allow_longer(&mut self) {
        self.most_steps = (2 * self.most_steps).min(4 * MOST_STEPS);
    }
}
