//! Many fits of one model, on any threads, whose trajectories share dispatches.
//!
//! A fit's [`Member`] keeps its chains on the host. To move them it leaves a [`Leg`] with the [`Crowd`], and lets the
//! other fits on its thread do the same. Whichever then finds the device free runs all that are waiting as one round.
//! So the rounds grow when the device is the slower side, and no fit waits for another's work on the host.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use super::device::Device;
use super::ensemble::{Gpu, check_placed, explain_fatal_failures, proposal};
use super::layout::Chain;
use super::round::{Arrival, LEG_STEPS, Leg};
use crate::backend::{Ensemble, Metric, Precision, Proposal, Trajectory};
use crate::error::Result;
use crate::ir::Model;

/// A model on a device, for all the settings that share it. Its kernels are compiled when they are first needed.
pub struct Crowd {
    device: Device,
    model: Arc<Model>,
    /// The number of chains that its tiles are chosen for.
    chains: usize,
    stop: Arc<AtomicBool>,
    desk: Mutex<Desk>,
}

/// The model at each precision that has been asked for, or why it cannot run at that one.
type Rungs = Vec<(Precision, Result<Gpu>)>;

#[derive(Default)]
struct Desk {
    /// They are away while a round runs.
    rungs: Option<Rungs>,
    waiting: Vec<Order>,
    arrivals: FxHashMap<u64, Result<Arrival>>,
    tickets: u64,
    sleepers: Vec<Waker>,
}

struct Order {
    ticket: u64,
    precision: Precision,
    leg: Leg,
}

enum Turn {
    Served(Result<Arrival>),
    Serving(Rungs, Vec<Order>),
}

/// One fit's chains in a crowd.
pub struct Member {
    crowd: Arc<Crowd>,
    /// The crowd's model at this fit's setting.
    model: Arc<Model>,
    setting: Arc<Vec<f64>>,
    precision: Precision,
    metric: Arc<Metric>,
    /// The positions and their gradients, whitened.
    current: [DMatrix<f32>; 2],
    proposed: [DMatrix<f32>; 2],
}

impl Crowd {
    /// While `stop` is set, long trajectories are cut short and their proposals are invalid.
    pub fn new(device: &Device, model: &Arc<Model>, chains: usize, stop: Arc<AtomicBool>) -> Self {
        let desk = Mutex::new(Desk { rungs: Some(Vec::new()), ..Desk::default() });
        Self { device: device.clone(), model: Arc::clone(model), chains, stop, desk }
    }

    /// The `model` is what [`Model::at_setting`] makes of the crowd's.
    pub fn member(self: &Arc<Self>, model: &Arc<Model>, setting: Arc<Vec<f64>>) -> Member {
        let none = || [(); 2].map(|()| DMatrix::zeros(model.dimension, 0));
        Member {
            crowd: Arc::clone(self),
            model: Arc::clone(model),
            setting,
            precision: Precision::Single,
            metric: Arc::new(Metric::identity(model.dimension)),
            current: none(),
            proposed: none(),
        }
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(&self, precision: Precision, leg: Leg) -> Result<Arrival> {
        let (ticket, mut has_yielded) = (self.desk().take(precision, leg), false);
        let mut turn = |context: &mut Context<'_>| {
            if std::mem::replace(&mut has_yielded, true) {
                return self.desk().turn(ticket, context.waker());
            }
            context.waker().wake_by_ref();
            Poll::Pending
        };
        loop {
            match poll_fn(&mut turn).await {
                Turn::Served(arrival) => return arrival,
                Turn::Serving(rungs, orders) => self.serve(rungs, orders).await,
            }
        }
    }

    async fn serve(&self, mut rungs: Rungs, mut orders: Vec<Order>) {
        let mut arrivals = Vec::with_capacity(orders.len());
        orders.sort_by_key(|order| order.precision);
        for orders in orders.chunk_by(|a, b| a.precision == b.precision) {
            let legs: Vec<&Leg> = orders.iter().map(|order| &order.leg).collect();
            match self.rounds(&mut rungs, orders[0].precision, &legs).await {
                Ok(arrived) => arrivals.extend(arrived.into_iter().map(Ok)),
                Err(error) => arrivals.extend(legs.iter().map(|_| Err(error.clone()))),
            }
        }
        let mut desk = self.desk();
        desk.arrivals.extend(orders.iter().map(|order| order.ticket).zip(arrivals));
        desk.rungs = Some(rungs);
        desk.sleepers.drain(..).for_each(Waker::wake);
    }

    async fn rounds(&self, rungs: &mut Rungs, precision: Precision, legs: &[&Leg]) -> Result<Vec<Arrival>> {
        let position = rungs.iter().position(|(known, _)| *known == precision).unwrap_or(rungs.len());
        if position == rungs.len() {
            let gpu = Gpu::for_crowd(&self.device, &self.model, precision, self.chains).await;
            rungs.push((precision, gpu.map(|gpu| gpu.stopped_by(Arc::clone(&self.stop)))));
        }
        rungs[position].1.as_mut().map_err(|error| error.clone())?.rounds(legs).await
    }
}

impl Desk {
    fn take(&mut self, precision: Precision, leg: Leg) -> u64 {
        self.tickets += 1;
        self.waiting.push(Order { ticket: self.tickets, precision, leg });
        self.tickets
    }

    fn turn(&mut self, ticket: u64, waker: &Waker) -> Poll<Turn> {
        if let Some(arrival) = self.arrivals.remove(&ticket) {
            return Poll::Ready(Turn::Served(arrival));
        }
        let Some(rungs) = self.rungs.take() else {
            self.sleepers.push(waker.clone());
            return Poll::Pending;
        };
        Poll::Ready(Turn::Serving(rungs, std::mem::take(&mut self.waiting)))
    }
}

impl Member {
    pub fn device(&self) -> &Device {
        &self.crowd.device
    }

    /// A member for the same fit at another precision, if the model can run at that. It has no chains.
    pub async fn at(&self, precision: Precision) -> Result<Self> {
        let mut member = Self { precision, ..self.crowd.member(&self.model, Arc::clone(&self.setting)) };
        member.travel(&Trajectory { step_sizes: &[], steps: 1, key: 0 }).await?;
        Ok(member)
    }

    /// Runs a trajectory, a leg in each round, and holds its end.
    async fn travel(&mut self, trajectory: &Trajectory<'_>) -> Result<Vec<Chain>> {
        let order = |&step_size: &f64| Chain { step_size: step_size as f32, ..Chain::default() };
        let mut chains: Vec<Chain> = trajectory.step_sizes.iter().map(order).collect();
        let ([mut positions, mut pushes], Trajectory { key, steps, .. }) = (self.current.clone(), *trajectory);
        for taken in (0..steps).step_by(LEG_STEPS as usize) {
            let (metric, setting) = (Arc::clone(&self.metric), Arc::clone(&self.setting));
            let leg = Leg { metric, setting, key, steps, taken, chains, positions, pushes };
            Arrival { chains, positions, pushes } = self.crowd.run(self.precision, leg).await?;
            if self.crowd.stop.load(Ordering::Relaxed) && taken + LEG_STEPS < steps {
                chains.iter_mut().for_each(|chain| chain.kinetic_change = f32::INFINITY);
                break;
            }
        }
        self.proposed = [positions, pushes];
        let ends = |failed: &[usize]| self.columns(&self.proposed[0].select_columns(failed), Metric::unwhiten);
        explain_fatal_failures(&self.model, &chains, ends).await?;
        Ok(chains)
    }

    fn columns(&self, whitened: &DMatrix<f32>, unwhiten: fn(&Metric, &mut DMatrix<f64>)) -> DMatrix<f64> {
        let mut columns = whitened.map(f64::from);
        unwhiten(&self.metric, &mut columns);
        columns
    }
}

impl Ensemble for Member {
    /// A step of size zero gives the gradients and the log densities.
    async fn place(&mut self, metric: &Metric, positions: &DMatrix<f64>) -> Result<Vec<f64>> {
        let ((dimension, count), mut whitened) = (positions.shape(), positions.clone());
        metric.whiten(&mut whitened);
        self.metric = Arc::new(metric.clone());
        self.current = [whitened.map(|coordinate| coordinate as f32), DMatrix::zeros(dimension, count)];
        let chains = self.travel(&Trajectory { step_sizes: &vec![0.0; count], steps: 1, key: 0 }).await?;
        self.current.clone_from(&self.proposed);
        check_placed(&chains, self.crowd.device.limits())
    }

    async fn propose(&mut self, trajectory: &Trajectory<'_>) -> Result<Vec<Proposal>> {
        Ok(self.travel(trajectory).await?.iter().map(proposal).collect())
    }

    async fn proposed_positions(&mut self, chains: &[usize]) -> Result<DMatrix<f64>> {
        Ok(self.columns(&self.proposed[0].select_columns(chains), Metric::unwhiten))
    }

    fn accept(&mut self, accepted: &[bool]) {
        for (current, proposed) in self.current.iter_mut().zip(&self.proposed) {
            let chains = (0..accepted.len()).filter(|&chain| accepted[chain]);
            chains.for_each(|chain| current.set_column(chain, &proposed.column(chain)));
        }
    }

    async fn positions(&mut self) -> Result<DMatrix<f64>> {
        Ok(self.columns(&self.current[0], Metric::unwhiten))
    }

    async fn gradients(&mut self) -> Result<DMatrix<f64>> {
        Ok(self.columns(&self.current[1], Metric::unwhiten_gradient))
    }
}
