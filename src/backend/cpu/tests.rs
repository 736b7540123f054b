//! Holds the integrator to closed-form motion, and the runners to their promises.

use nalgebra::DVector;
use pollster::block_on;

use super::*;
use crate::backend::random::normal;
use crate::ir::{Binary, Op, Program, Random, Role, Type, Value};
use crate::machine::tests::Writer;

const CHAINS: usize = LANES + 7;

/// A centred normal with the given precision, after whatever `guard` checks of the first coordinate.
fn gaussian(precision: &DMatrix<f64>, guard: impl Fn(&mut Writer, Value)) -> Model {
    let dimension = precision.nrows();
    let mut writer = Writer::new(dimension, dimension);
    let total = writer.program.add_memory("target", Type::Real, Role::LogDensity);
    let table = writer.table(Type::Real, &[dimension; 2], (-precision).as_slice().to_vec());
    let first = writer.read(0);
    guard(&mut writer, first);
    writer.repeat(dimension, |writer, row| {
        writer.repeat(dimension, |writer, column| {
            let [x, y] = [row, column].map(|index| writer.load(writer.input, &[index]));
            let weight = writer.load(table, &[row, column]);
            let slope = writer.binary(Binary::Multiply, weight, y);
            writer.add(writer.output, &[row], slope);
            let twice = writer.binary(Binary::Multiply, slope, x);
            let term = writer.binary(Binary::Multiply, twice, Value::real(0.5));
            writer.add(total, &[], term);
        });
    });
    let [value, gradient, value_and_gradient, terms] = [(); 4].map(|()| writer.program.clone());
    let generate = Program::default();
    Model {
        iterative_call: None,
        dimension,
        value,
        gradient,
        value_and_gradient,
        terms,
        constrain: generate.clone(),
        generate,
        variables: Vec::new(),
    }
}

fn normals(key: u64, rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |row, column| normal(key, column as u32, row as u32))
}

fn metric(dimension: usize, rank: usize) -> Metric {
    Metric {
        centre: vec![0.0; dimension],
        scale: normals(1, dimension, 1).iter().map(|x| x.exp()).collect(),
        directions: normals(2, dimension, dimension).qr().q().columns(0, rank).into(),
        stretch: normals(3, rank, 1).iter().map(|x| x.exp()).collect(),
    }
}

/// Where the metric whitens the target exactly, each leapfrog step turns phase space by `acos(1 - ε²/2)`.
#[test]
fn trajectories_follow_the_oscillator_in_closed_form() {
    for (dimension, rank) in [(1, 0), (5, 0), (7, 2), (5, 5), (70, 4), (70, 70)] {
        let metric = metric(dimension, rank);
        let mut whitening = DMatrix::identity(dimension, dimension);
        metric.whiten(&mut whitening);
        let precision = whitening.transpose() * &whitening;
        let (starts, momenta) = (normals(4, dimension, CHAINS), normals(5, dimension, CHAINS));
        let mut positions = starts.clone();
        metric.unwhiten(&mut positions);

        let mut cpu = Cpu::new(&gaussian(&precision, |_, _| {}));
        block_on(cpu.place(&metric, &positions)).unwrap();
        let step_sizes: Vec<f64> = (1..=CHAINS).map(|chain| chain as f64 / 30.0).collect();
        let proposals = block_on(cpu.propose(&Trajectory { step_sizes: &step_sizes, steps: 9, key: 5 })).unwrap();
        let ends = block_on(cpu.proposed_positions(&Vec::from_iter(0..CHAINS))).unwrap();
        for (chain, step) in step_sizes.iter().enumerate() {
            let (angle, squeeze) = (9.0 * (1.0 - step * step / 2.0).acos(), (1.0 - step * step / 4.0).sqrt());
            let (start, momentum) = (starts.column(chain), momenta.column(chain));
            let end: DVector<f64> = start * angle.cos() + momentum * (angle.sin() / squeeze);
            let last_momentum = momentum * angle.cos() - start * (angle.sin() * squeeze);
            let kinetic_change = (last_momentum.norm_squared() - momentum.norm_squared()) / 2.0;
            assert!((&whitening * ends.column(chain) - &end).amax() < 1e-9, "{dimension} by {rank}, chain {chain}");
            assert!((proposals[chain].log_density + end.norm_squared() / 2.0).abs() < 1e-8);
            assert!((proposals[chain].kinetic_change - kinetic_change).abs() < 1e-8);
        }

        let accepted: Vec<bool> = (0..CHAINS).map(|chain| chain % 3 != 0).collect();
        cpu.accept(&accepted);
        (0..CHAINS).filter(|&chain| accepted[chain]).for_each(|chain| positions.set_column(chain, &ends.column(chain)));
        assert_eq!(block_on(cpu.positions()).unwrap(), positions);
        assert!((block_on(cpu.gradients()).unwrap() + precision * positions).amax() < 1e-9);
    }
}

fn walled(fatal: bool) -> Model {
    gaussian(&DMatrix::identity(1, 1), |writer, x| {
        let inside = writer.binary(Binary::Less, x, Value::real(1.0));
        writer.check(inside, "x is ", fatal, x);
    })
}

#[test]
fn a_failed_check_spoils_only_its_own_chain() {
    let mut cpu = Cpu::new(&walled(false));
    let placed = block_on(cpu.place(&Metric::identity(1), &DMatrix::from_row_slice(1, 3, &[0.0, 2.0, f64::NAN])));
    assert_eq!(placed.unwrap(), [0.0, f64::NEG_INFINITY, f64::NEG_INFINITY]);

    block_on(cpu.place(&Metric::identity(1), &DMatrix::zeros(1, CHAINS))).unwrap();
    for steps in [1, 2] {
        let proposals = block_on(cpu.propose(&Trajectory { step_sizes: &[1.0; CHAINS], steps, key: 8 })).unwrap();
        let ends = block_on(cpu.proposed_positions(&Vec::from_iter(0..CHAINS))).unwrap();
        assert!(ends.max() > 1.0);
        for ((proposal, momentum), end) in proposals.iter().zip(&normals(8, 1, CHAINS)).zip(&ends) {
            assert!((end - momentum).abs() < 1e-12, "with this step, the first two positions are both the momentum");
            assert_eq!(proposal.log_density.is_finite(), *end < 1.0);
            assert_eq!(proposal.kinetic_change.is_finite(), *end < 1.0 || steps == 1);
        }
    }
}

#[test]
fn a_fatal_check_is_an_error_at_finite_positions_only() {
    let mut cpu = Cpu::new(&walled(true));
    let mut place = |x: f64| block_on(cpu.place(&Metric::identity(1), &DMatrix::from_row_slice(1, 2, &[0.0, x])));
    assert_eq!(place(2.5).unwrap_err().message, "x is 2.5");
    assert_eq!(place(f64::INFINITY).unwrap(), [0.0, f64::NEG_INFINITY]);
}

#[test]
fn a_stopped_trajectory_proposes_nothing() {
    let mut cpu = Cpu::new(&walled(false)).stopped_by(Arc::new(AtomicBool::new(true)));
    block_on(cpu.place(&Metric::identity(1), &DMatrix::zeros(1, 1))).unwrap();
    let proposals = block_on(cpu.propose(&Trajectory { step_sizes: &[1e-9], steps: u32::MAX, key: 0 })).unwrap();
    assert_eq!(proposals, [Proposal { log_density: f64::NEG_INFINITY, kinetic_change: f64::INFINITY }]);
}

fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn proposals_do_not_depend_on_the_threads() {
    let propose = || {
        let mut cpu = Cpu::new(&gaussian(&DMatrix::identity(6, 6), |_, _| {}));
        block_on(cpu.place(&metric(6, 2), &normals(1, 6, 200))).unwrap();
        block_on(cpu.propose(&Trajectory { step_sizes: &[0.05; 200], steps: 5, key: 2 })).unwrap()
    };
    assert_eq!(with_threads(1, propose), with_threads(3, propose));
}

#[test]
fn evaluations_give_the_density_or_the_failure() {
    let program = walled(false).value_and_gradient;
    let many = Runner::new(&program).evaluate(&DMatrix::from_row_slice(1, 2, &[-3.0, 4.0])).unwrap();
    assert_eq!((&many[0].log_density, &many[0].gradient[..]), (&Ok(-4.5), &[3.0][..]));
    assert_eq!(many[1].log_density.as_ref().unwrap_err().message, "x is 4");

    let (mut one, mut gradient) = (Evaluator::new(&program), [0.0]);
    assert_eq!(one.evaluate(&[4.0], &mut gradient), many[1].log_density);
    assert_eq!((one.evaluate(&[-3.0], &mut gradient), gradient), (Ok(-4.5), [3.0]));
}

#[test]
fn generated_draws_do_not_depend_on_how_the_job_is_cut() {
    let mut writer = Writer::new(1, 2);
    let (x, drawn) = (writer.read(0), writer.define(Type::Real, Op::Random(Random::Normal, [].into_iter().collect())));
    let passes = writer.binary(Binary::NotEqual, x, Value::real(40.0));
    writer.check(passes, "at ", false, x);
    writer.print(" ", x);
    writer.add(writer.output, &[Value::Int(0)], x);
    writer.add(writer.output, &[Value::Int(1)], drawn);
    let generate = |first: usize, seed, kept: &[usize]| {
        let positions = DMatrix::from_fn(1, 300 - first, |_, column| (first + column) as f64);
        Runner::new(&writer.program).generate(&positions, first, seed, kept).unwrap()
    };

    let whole = with_threads(3, || generate(0, 1, &[1, 0]));
    assert_eq!((whole.failures.len(), whole.failures[0].0, &whole.failures[0].1.message[..]), (1, 40, "at 40"));
    assert!(whole.values.row(40).iter().all(|value| value.is_nan()) && whole.values[(299, 1)] == 299.0);
    assert!(whole.printed.contains(" 39 41 ") && whole.printed.ends_with(" 299"));
    let part = with_threads(1, || generate(45, 1, &[1]));
    assert_eq!(part.values, whole.values.view((45, 0), (255, 1)));
    assert!(generate(45, 2, &[1]).values.iter().all(|value| !part.values.as_slice().contains(value)));
}
