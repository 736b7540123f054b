//! Warm-up in the program's own terms, from the few unconstrained coordinates that a run records.

use nalgebra::DMatrix;

use super::sample::thinned;
use super::series::Series;
use crate::Fit;
use crate::backend::cpu::Runner;
use crate::ir::Origin;
use crate::sampler::Warmup;

/// The most coordinates that are constrained in all. With very many parameters, fewer iterations are drawn.
const NUMBERS: usize = 1 << 25;
const FEWEST_SNAPSHOTS: usize = 4;

/// The shape of each [`Series::warmup`].
pub struct Replay {
    /// The iterations of the whole warm-up.
    pub length: usize,
    pub chains: usize,
    /// Those that are drawn.
    pub iterations: Vec<usize>,
}

impl Replay {
    /// Gives its warm-up to the log density, and to each parameter that the record is enough for.
    pub fn new(fit: &Fit, series: &mut [Series], log_density: &mut Series) -> Self {
        let record = &fit.run().warmup;
        let states: Vec<(f64, &[f64])> = record.states().collect();
        let snapshots: Vec<_> = record.iterations.iter().copied().zip(states.chunks(record.chains.max(1))).collect();
        let snapshots = thinned(&snapshots, (NUMBERS / (record.chains * fit.dimension()).max(1)).max(FEWEST_SNAPSHOTS));
        log_density.warmup = snapshots.iter().flat_map(|snapshot| snapshot.1).map(|state| state.0).collect();
        // A saved program that no longer compiles still has its draws.
        if let Ok(model) = fit.model() {
            let mut parameters: Vec<&mut Series> =
                series.iter_mut().filter(|it| it.origin == Origin::Parameter).collect();
            parameters.retain(|series| series.position.is_some());
            let states: Vec<_> = snapshots.iter().map(|snapshot| snapshot.1).collect();
            constrain(&Runner::new(&model.compiled().constrain), model.dimension(), record, &states, &mut parameters);
        }
        let iterations: Vec<usize> = snapshots.iter().map(|snapshot| snapshot.0).collect();
        let length = fit.run().effort.warmup.iterations.max(iterations.last().copied().unwrap_or(0));
        Self { length, chains: record.chains, iterations }
    }
}

/// The coordinates that were not recorded are made up. An element that changes with them is given no warm-up.
fn constrain(
    runner: &Runner,
    dimension: usize,
    record: &Warmup,
    snapshots: &[&[(f64, &[f64])]],
    series: &mut [&mut Series],
) -> Option<()> {
    let kept: Vec<usize> = series.iter().filter_map(|series| series.position).collect();
    let values = |states: &[(f64, &[f64])], made_up: f64| {
        let mut positions =
            DMatrix::from_fn(dimension, states.len(), |coordinate, _| made_up * (1 + coordinate % 3) as f64);
        for (mut position, (_, recorded)) in positions.column_iter_mut().zip(states) {
            for (&coordinate, &value) in record.coordinates.iter().zip(*recorded) {
                *position.get_mut(coordinate)? = value;
            }
        }
        Some(runner.generate(&positions, 0, 0, &kept).ok()?.values)
    };
    let last = snapshots.last()?;
    let (one, other) = (values(last, 0.01)?, values(last, -0.02)?);
    let all = snapshots.iter().map(|states| values(states, 0.01)).collect::<Option<Vec<_>>>()?;
    for (column, series) in series.iter_mut().enumerate() {
        if one.column(column).iter().zip(&other.column(column)).all(|(a, b)| a.to_bits() == b.to_bits()) {
            series.warmup =
                all.iter().flat_map(|values| values.column(column).into_iter().copied().collect::<Vec<_>>()).collect();
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::super::series::Shown;
    use crate::{Data, Device, Options, Program, ReportOptions};

    #[test]
    fn warm_up_is_on_the_parameters_own_scale_or_absent() {
        let text = "parameters { vector<lower=5>[40] v; real<lower=v[40]> above; }
            model { v ~ normal(7, 1); above ~ normal(9, 1); }";
        let init = vec![Some(0.5); 41];
        let options = Options { device: Device::Cpu, warmup: Some(20), draws: Some(4), init, ..Options::default() };
        let fit = Program::new(text).unwrap().sample(&Data::new(), &options).unwrap();
        let listed = fit.posterior().select(&["v[1]", "v[40]", "above"]).unwrap();
        let shown = Shown::new(&fit, &listed, &listed, &ReportOptions::default()).unwrap();

        let [first, unrecorded, dependent] = &shown.series[..] else { panic!("three were listed") };
        assert_eq!(shown.warmup.iterations, (0..=20).collect::<Vec<_>>());
        assert_eq!(first.warmup.len(), 21 * shown.warmup.chains);
        assert!((first.warmup[0] - (5.0 + 0.5f64.exp())).abs() < 1e-12);
        assert!(unrecorded.warmup.is_empty() && dependent.warmup.is_empty());
    }
}
