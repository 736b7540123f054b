//! Holds every kind of code to a plain interpreter, and tests the machine's limits.

mod random;
mod reference;
mod writer;

use rand::RngExt;

use self::reference::{Answer, interpret};
pub(crate) use self::writer::Writer;
use super::*;
use crate::ir::{Binary, Op, Random, Role, Stmt, Type, Unary, Value};

/// For one chain and for a block, each native where it can be and interpreted.
fn machines(program: &Program) -> [Machine; 4] {
    let interpreted = |width| compile::compile(program, width);
    let codes = [Code::for_one_chain(program), Code::for_block(program), interpreted(1), interpreted(LANES)];
    codes.map(|code| Machine::new(Arc::new(code)).unwrap())
}

/// Runs each input, as many at a time as the machine takes, with its position as its seed.
fn answers(machine: &mut Machine, inputs: &[Vec<f64>]) -> Vec<Answer> {
    let mut answers = Vec::new();
    for block in inputs.chunks(machine.code.width()) {
        for (lane, input) in block.iter().enumerate() {
            machine.set_input(lane, input.iter().copied());
            machine.seed(lane, (answers.len() + lane) as u64);
        }
        machine.run(first_lanes(block.len()));
        answers.extend((0..block.len()).map(|lane| Answer {
            output: machine.failure(lane).map_or_else(|| Ok(machine.output(lane).collect()), Err),
            printed: machine.printed(lane).to_owned(),
        }));
    }
    answers
}

/// The answers for inputs of one number each, on which all kinds of code must agree.
fn agreed(writer: &Writer, inputs: &[f64]) -> Vec<Answer> {
    let inputs: Vec<Vec<f64>> = inputs.iter().map(|&input| vec![input]).collect();
    let [first, others @ ..] = machines(&writer.program).map(|mut machine| answers(&mut machine, &inputs));
    others.iter().for_each(|other| assert_eq!(*other, first));
    first
}

#[test]
fn random_programs_mean_what_the_reference_says() {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut finished, mut failed) = (0, 0);
    for seed in 0..250 {
        let program = random::program(seed);
        let input = |_| (0..random::INPUTS).map(|_| f64::from(generator.random_range(-3..5))).collect();
        let inputs: Vec<Vec<f64>> = (0..LANES + 5).map(input).collect();
        let expected: Vec<Answer> = inputs.iter().map(|input| interpret(&program, input)).collect();
        for mut machine in machines(&program) {
            for (chain, (answer, expected)) in answers(&mut machine, &inputs).iter().zip(&expected).enumerate() {
                assert_eq!(
                    answer.output,
                    expected.output,
                    "seed {seed}, width {}, chain {chain}",
                    machine.code.width()
                );
                assert_eq!(answer.printed.replace("-0", "0"), expected.printed.replace("-0", "0"), "seed {seed}");
            }
        }
        finished += expected.iter().filter(|answer| answer.output.is_ok()).count();
        failed += expected.iter().filter(|answer| answer.output.is_err()).count();
    }
    assert!(finished > 5_000 && failed > 100, "{finished} chains finished and {failed} failed");
}

/// `XᵀX β`, as a regression's gradient is written. The rows fill some batches and part of another.
#[test]
fn products_are_right_in_either_layout_and_with_ragged_rows() {
    const ROWS: usize = 37;
    const COLUMNS: usize = 15;
    for (transposed, ragged) in [(false, false), (true, false), (false, true)] {
        let mut writer = Writer::new(COLUMNS, COLUMNS);
        let sizes = if transposed { [COLUMNS, ROWS] } else { [ROWS, COLUMNS] };
        let x = writer.table(Type::Real, &sizes, (0..ROWS * COLUMNS).map(|at| (at * at % 11) as f64).collect());
        let ends = writer.table(Type::Int, &[ROWS], (0..ROWS).map(|row| (row * 7 % 16) as f64).collect());
        writer.repeat(ROWS, |writer, row| {
            let end = if ragged { writer.load(ends, &[row]) } else { Value::Int(COLUMNS as i32) };
            let times = |writer: &mut Writer, column, factor| {
                let weight = writer.load(x, &if transposed { [column, row] } else { [row, column] });
                writer.binary(Binary::Multiply, weight, factor)
            };
            let sum = writer.cell(Value::real(0.0));
            writer.count(Value::Int(0), end, false, |writer, column| {
                let beta = writer.load(writer.input, &[column]);
                let term = times(writer, column, beta);
                writer.add(sum, &[], term);
            });
            let sum = writer.load(sum, &[]);
            writer.count(Value::Int(0), end, false, |writer, column| {
                let term = times(writer, column, sum);
                let term = writer.unary(Unary::Negate, term);
                writer.add(writer.output, &[column], term);
            });
        });
        let inputs: Vec<Vec<f64>> =
            (0..LANES + 1).map(|chain| (0..COLUMNS).map(|at| (at ^ chain) as f64).collect()).collect();
        let expected: Vec<Answer> = inputs.iter().map(|input| interpret(&writer.program, input)).collect();
        for mut machine in machines(&writer.program) {
            assert_eq!(machine.code.kernels.len(), 2);
            assert_eq!(answers(&mut machine, &inputs), expected);
        }
    }
}

#[test]
fn every_primitive_keeps_its_meaning() {
    let numbers = [0.0, 1.0, -1.0, 0.3, 7.0, -42.5, 1e-12, 800.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let inputs: Vec<Vec<f64>> = numbers.iter().flat_map(|&x| numbers.map(|y| vec![x, y])).collect();
    let mut writer = Writer::new(2, Unary::ALL.len() + Binary::ALL.len());
    let (x, y) = (writer.read(0), writer.read(1));
    let ops = Unary::ALL.map(|unary| Op::Unary(unary, x)).into_iter();
    let ops: Vec<Op> = ops.chain(Binary::ALL.map(|binary| Op::Binary(binary, x, y))).collect();
    for (at, op) in (0..).zip(&ops) {
        let result = writer.define(Type::Real, op.clone());
        writer.add(writer.output, &[Value::Int(at)], result);
    }
    let answers = machines(&writer.program).map(|mut machine| answers(&mut machine, &inputs));
    for (input, answer) in inputs.iter().cycle().zip(answers.into_iter().flatten()) {
        let expected = interpret(&writer.program, input).output.unwrap();
        for ((op, found), expected) in ops.iter().zip(answer.output.unwrap()).zip(expected) {
            let close = found == expected || (found - expected).abs() <= 1e-14 * expected.abs().max(1.0);
            assert!(close || (found.is_nan() && expected.is_nan()), "{op:?} of {input:?}: {found}, not {expected}");
        }
    }
}

#[test]
fn wild_indexes_and_sizes_harm_nothing() {
    let mut writer = Writer::new(1, 1);
    let input = writer.read(0);
    let index = writer.unary(Unary::ToInt, input);
    let before = writer.cell(Value::real(5.0));
    let negative = writer.binary(Binary::Min, index, Value::Int(-1));
    let memories = [Value::Int(2), negative].map(|size| writer.declare(Type::Real, &[size, Value::Int(2)]));
    let table = writer.table(Type::Int, &[0], Vec::new());
    let after = writer.cell(input);
    let wild = writer.load(table, &[index]);
    for (memory, far) in memories.into_iter().flat_map(|memory| [i32::MIN, -1, 2, i32::MAX].map(|far| (memory, far))) {
        for indexes in [[index, Value::Int(far)], [Value::Int(far), Value::Int(1)], [wild, index]] {
            let anything = writer.load(memory, &indexes);
            writer.add(memory, &indexes, anything);
            writer.store(memory, &indexes, input);
        }
    }
    for cell in [before, after] {
        let kept = writer.load(cell, &[]);
        writer.add(writer.output, &[Value::Int(0)], kept);
    }
    let inputs = [-1e12, -1.0, 2.0, 1e12];
    for (answer, input) in agreed(&writer, &inputs).into_iter().zip(inputs) {
        assert_eq!(answer.output, Ok(vec![5.0 + input]));
    }
}

#[test]
fn a_memory_past_the_limit_is_a_fatal_failure() {
    let mut writer = Writer::new(1, 1);
    writer.declare(Type::Real, &[Value::Int(i32::MAX); 3]);
    let failure = agreed(&writer, &[0.0]).remove(0).output.unwrap_err();
    assert!(failure.fatal && failure.message.starts_with("`local`, of sizes [2147483647,"), "{failure:?}");
}

#[test]
fn a_loop_that_does_not_end_fails_only_its_own_chains() {
    let mut writer = Writer::new(1, 1);
    let input = writer.read(0);
    let positive = writer.binary(Binary::Less, Value::real(0.0), input);
    let running = writer.cell(positive);
    writer.push(Stmt::While { running, body: Vec::new() });
    let answers = agreed(&writer, &[-1.0, 1.0]);
    assert_eq!(answers[0].output, Ok(vec![0.0]));
    assert_eq!(answers[1].output.as_ref().unwrap_err().message, "a while loop did not end within 10000000 turns");
}

#[test]
fn draws_depend_on_the_seed_and_not_on_the_other_chains() {
    let mut writer = Writer::new(1, 5);
    let input = writer.read(0);
    let condition = writer.binary(Binary::Less, input, Value::real(0.0));
    let then =
        writer.block(|writer| _ = writer.define(Type::Real, Op::Random(Random::Normal, [].into_iter().collect())));
    writer.push(Stmt::If { condition, then, otherwise: Vec::new() });
    let cases: [(Random, &[f64], f64, f64); 5] = [
        (Random::Uniform, &[], 0.5, 1.0 / 12.0),
        (Random::Normal, &[], 0.0, 1.0),
        (Random::Gamma, &[0.4], 0.4, 0.4),
        (Random::Poisson, &[30.0], 30.0, 30.0),
        (Random::Binomial, &[100.0, 0.2], 20.0, 16.0),
    ];
    for (at, (distribution, parameters, ..)) in (0..).zip(cases) {
        let drawn =
            writer.define(Type::Real, Op::Random(distribution, parameters.iter().map(|&x| Value::real(x)).collect()));
        writer.add(writer.output, &[Value::Int(at)], drawn);
    }
    let inputs: Vec<f64> = (0..4000).map(|chain| f64::from(chain % 3 - 1)).collect();
    let answers = agreed(&writer, &inputs);
    for (at, (distribution, _, mean, variance)) in cases.into_iter().enumerate() {
        let found = answers.iter().map(|answer| answer.output.as_ref().unwrap()[at]).sum::<f64>() / 4000.0;
        assert!((found - mean).abs() < 4.0 * (variance / 4000.0).sqrt(), "{distribution:?} has mean {found}");
    }
}

#[test]
fn one_run_gives_its_results_and_a_bounded_text() {
    let mut writer = Writer::new(0, 0);
    let squares = writer.declare(Type::Int, &[Value::Int(40_000)]);
    writer.program.memories[squares.index()].role = Role::Result;
    writer.repeat(40_000, |writer, index| {
        let square = writer.binary(Binary::Multiply, index, index);
        writer.store(squares, &[index], square);
        writer.print(" ", square);
    });
    let outcome = run_once(&writer.program, 0).unwrap();
    assert_eq!(outcome.results[&squares], (0..40_000).map(|index| f64::from(index * index)).collect::<Vec<_>>());
    assert!(outcome.printed.starts_with(" 0 1 4 9") && outcome.printed.len() < PRINT_LIMIT + 100);
}
