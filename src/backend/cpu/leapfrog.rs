//! One block's trajectory.
//!
//! With the metric written `A = diag(scale) S`, the leapfrog in whitened coordinates is `p += ε Aᵀg` and `x += ε A p`.
//! It is run on the velocity `v = S p`, as `v += ε S² diag(scale) g` and `x += ε diag(scale) v`, which is the same
//! motion for one product a step in place of two.

use std::sync::atomic::{AtomicBool, Ordering};

use pulp::{Arch, Simd, WithSimd};

use super::crew::{Crew, Orders};
use super::stretch::Stretch;
use crate::backend::random::normal_pair;
use crate::backend::{Metric, Proposal, Trajectory};
use crate::error::Result;
use crate::machine::{LANES, LaneSet, Lanes, first_lanes, has_fma, lanes_in, vectorized};

/// A [`Metric`], ready for blocks.
pub(super) struct Geometry {
    scale: Vec<f64>,
    stretch: Stretch,
    squared: Stretch,
    inverse: Stretch,
}

impl Geometry {
    pub fn new(metric: &Metric) -> Self {
        let [stretch, squared, inverse] = [1, 2, -1].map(|power| Stretch::new(metric, power));
        Self { scale: metric.scale.clone(), stretch, squared, inverse }
    }
}

#[derive(Clone)]
pub(super) struct Points {
    pub positions: Vec<Lanes>,
    pub gradients: Vec<Lanes>,
}

/// Up to [`LANES`] chains that follow each other in the ensemble.
pub(super) struct Block {
    pub first: usize,
    pub count: usize,
    pub current: Points,
    pub proposed: Points,
}

/// The machines and working storage for one block at a time.
pub(super) struct Integrator {
    gradient: Crew,
    value_and_gradient: Crew,
    velocities: Vec<Lanes>,
    forces: Vec<Lanes>,
    scratch: Vec<Lanes>,
}

impl Integrator {
    pub fn new(gradient: &Orders, value_and_gradient: &Orders, dimension: usize) -> Result<Self> {
        Ok(Self {
            gradient: gradient.crew()?,
            value_and_gradient: value_and_gradient.crew()?,
            velocities: vec![Lanes::ZERO; dimension],
            forces: vec![Lanes::ZERO; dimension],
            scratch: Vec::new(),
        })
    }

    /// Finds the gradients at the points, and gives the log densities.
    pub fn evaluate(&mut self, points: &mut Points, chains: LaneSet) -> Result<Lanes> {
        let crew = &mut self.value_and_gradient;
        crew.positions_and_gradients()[0].copy_from_slice(&points.positions);
        let passed = crew.run(chains)?;
        points.gradients.copy_from_slice(crew.positions_and_gradients()[1]);
        let valid = passed & finite(&points.positions) & finite(&points.gradients);
        Ok(Lanes(std::array::from_fn(|lane| {
            let log_density = crew.log_density(lane);
            if valid >> lane & 1 != 0 && log_density.is_finite() { log_density } else { f64::NEG_INFINITY }
        })))
    }

    /// A chain that fails on the way, or is stopped, proposes the position where that happened.
    pub fn propose(
        &mut self,
        block: &mut Block,
        geometry: &Geometry,
        trajectory: &Trajectory<'_>,
        stop: &AtomicBool,
    ) -> Result<Vec<Proposal>> {
        let mut steps = Lanes::ZERO;
        steps.0[..block.count].copy_from_slice(&trajectory.step_sizes[block.first..][..block.count]);
        let halves = Lanes(steps.0.map(|step| step / 2.0));
        Arch::new().dispatch(Momenta { key: trajectory.key, first: block.first as u32, momenta: &mut self.velocities });
        let before = kinetic_energy(&self.velocities);
        geometry.stretch.apply(&mut self.velocities, &mut self.scratch);

        let Self { gradient: crew, velocities, forces, scratch, .. } = self;
        let mut motion = Motion { geometry, velocities, forces, scratch };
        let [positions, _] = crew.positions_and_gradients();
        positions.copy_from_slice(&block.current.positions);
        motion.advance(&halves, &block.current.gradients, Some((&steps, positions)));
        let mut moving = first_lanes(block.count);
        for _ in 1..trajectory.steps {
            let passed = if stop.load(Ordering::Relaxed) { 0 } else { crew.run(moving)? };
            let [positions, gradients] = crew.positions_and_gradients();
            copy_lanes(&mut block.proposed.positions, positions, moving & !passed);
            moving = passed;
            if moving == 0 {
                break;
            }
            motion.advance(&steps, gradients, Some((&steps, positions)));
        }
        copy_lanes(&mut block.proposed.positions, crew.positions_and_gradients()[0], moving);

        let log_densities = self.evaluate(&mut block.proposed, moving)?;
        let after = self.finish(geometry, &halves, &mut block.proposed.gradients, &log_densities);
        let proposal = |lane: usize| {
            let change = after.0[lane] - before.0[lane];
            let kinetic_change = if moving >> lane & 1 != 0 && change.is_finite() { change } else { f64::INFINITY };
            Proposal { log_density: log_densities.0[lane], kinetic_change }
        };
        Ok((0..block.count).map(proposal).collect())
    }

    /// Gives the last half kick, and then the kinetic energies.
    fn finish(&mut self, geometry: &Geometry, halves: &Lanes, gradients: &mut [Lanes], log_densities: &Lanes) -> Lanes {
        // A failed check leaves no gradient. Without the kick, the energy still tells a wall from a divergence.
        let invalid = Lanes(log_densities.0.map(|log_density| f64::from(log_density == f64::NEG_INFINITY))).truths();
        for lane in lanes_in(invalid).filter(|&lane| self.value_and_gradient.failed(lane)) {
            gradients.iter_mut().for_each(|gradient| gradient.0[lane] = 0.0);
        }
        let Self { velocities, forces, scratch, .. } = self;
        Motion { geometry, velocities, forces, scratch }.advance(halves, gradients, None);
        geometry.inverse.apply(velocities, scratch);
        kinetic_energy(velocities)
    }
}

struct Motion<'a> {
    geometry: &'a Geometry,
    velocities: &'a mut [Lanes],
    forces: &'a mut [Lanes],
    scratch: &'a mut Vec<Lanes>,
}

impl Motion<'_> {
    /// Kicks the velocities for the given times, and then lets any positions drift for theirs.
    fn advance(&mut self, kicks: &Lanes, gradients: &[Lanes], mut drift: Option<(&Lanes, &mut [Lanes])>) {
        let Geometry { scale, squared, .. } = self.geometry;
        vectorized(
            #[inline(always)]
            || {
                if !squared.is_none() {
                    for ((force, gradient), scale) in self.forces.iter_mut().zip(gradients).zip(scale) {
                        each_lane(force, |lane, _| scale * gradient.0[lane]);
                    }
                    squared.apply(self.forces, self.scratch);
                }
                let forces = if squared.is_none() { gradients } else { &*self.forces };
                for (coordinate, (velocity, force)) in self.velocities.iter_mut().zip(forces).enumerate() {
                    let (scale, weight) = (scale[coordinate], if squared.is_none() { scale[coordinate] } else { 1.0 });
                    each_lane(velocity, |lane, velocity| velocity + kicks.0[lane] * weight * force.0[lane]);
                    if let Some((times, positions)) = &mut drift {
                        each_lane(&mut positions[coordinate], |lane, x| x + times.0[lane] * scale * velocity.0[lane]);
                    }
                }
            },
        );
    }
}

struct Momenta<'a> {
    key: u64,
    first: u32,
    momenta: &'a mut [Lanes],
}

impl WithSimd for Momenta<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (pair, momenta) in (0..).zip(self.momenta.chunks_mut(2)) {
            let mut drawn = [Lanes::ZERO; 2];
            for lane in 0..LANES {
                let chain = self.first.wrapping_add(lane as u32);
                [drawn[0].0[lane], drawn[1].0[lane]] = if const { has_fma::<S>() } {
                    normal_pair::<true>(self.key, chain, pair)
                } else {
                    normal_pair::<false>(self.key, chain, pair)
                };
            }
            momenta.copy_from_slice(&drawn[..momenta.len()]);
        }
    }
}

/// Changes a row. Working on a copy shows the compiler that the row is none of the operands.
#[inline(always)]
fn each_lane(row: &mut Lanes, change: impl Fn(usize, f64) -> f64) {
    let mut changed = *row;
    changed.0.iter_mut().enumerate().for_each(|(lane, x)| *x = change(lane, *x));
    *row = changed;
}

fn sum(rows: &[Lanes], term: impl Fn(f64) -> f64) -> Lanes {
    vectorized(
        #[inline(always)]
        || {
            let mut sum = Lanes::ZERO;
            for row in rows {
                each_lane(&mut sum, |lane, sum| sum + term(row.0[lane]));
            }
            sum
        },
    )
}

fn kinetic_energy(momenta: &[Lanes]) -> Lanes {
    sum(momenta, |momentum| 0.5 * momentum * momentum)
}

/// The lanes in which every row is finite: any other number times zero is NaN.
fn finite(rows: &[Lanes]) -> LaneSet {
    !sum(rows, |x| x * 0.0).truths()
}

pub(super) fn copy_lanes(to: &mut [Lanes], from: &[Lanes], lanes: LaneSet) {
    match lanes {
        0 => {}
        LaneSet::MAX => to.copy_from_slice(from),
        _ => vectorized(
            #[inline(always)]
            || {
                let chosen = Lanes::indicating(lanes);
                for (to, from) in to.iter_mut().zip(from) {
                    each_lane(to, |lane, kept| if chosen.0[lane] != 0.0 { from.0[lane] } else { kept });
                }
            },
        ),
    }
}
