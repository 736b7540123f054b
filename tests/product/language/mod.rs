//! Small programs that use the corners of the language, held to Stan's answers, which `ask_stan.py` writes.
//!
//! A case is a paragraph: a title, perhaps a line of functions, the code, and after `->` the answers at three points.
//! Each is `reject`, or the log density and its slope in one direction. `frame.stan` has what all cases share.
//!
//! Code with no `parameters` block is statements that work out `real y` from `vector[4] x`. They run in `model`, and
//! unless they use the target, in `generated quantities` and in `transformed data` too.

use manychain::backend::cpu::Runner;
use manychain::ir::Model;
use manychain::lower::Compiler;
use manychain::passes::Effort;
use manychain::stan::{self, Sources};
use manychain::{DMatrix, Data, ErrorKind, Program};

const POINTS: usize = 3;

/// A value and its slope, or nothing if the point is rejected.
type Answer = Option<[f64; 2]>;

struct Case {
    title: &'static str,
    functions: &'static str,
    code: &'static str,
    answers: Vec<Answer>,
}

fn points(dimension: usize) -> DMatrix<f64> {
    DMatrix::from_fn(dimension, POINTS, |i, point| 1.5 * ((9 * (point + 1) * (i + 1) + 2 * i * i) as f64).sin())
}

fn near(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 1e-8 * (1.0 + expected.abs())
}

impl Case {
    fn new(paragraph: &'static str) -> Self {
        let (title, rest) = paragraph.split_once('\n').unwrap();
        let (code, answers) = rest.split_once("\n-> ").unwrap_or_else(|| panic!("{title} It has no answer."));
        let (functions, code) =
            code.strip_prefix("functions {").and_then(|code| code.split_once("}\n")).unwrap_or(("", code));
        let answer = |text: &str| text.split_once(' ').map(|pair| <[&str; 2]>::from(pair).map(|n| n.parse().unwrap()));
        Self { title, functions, code, answers: answers.split(", ").map(answer).collect() }
    }

    /// A program may be refused when it is compiled only if it `always_fails`.
    fn compile(&self, blocks: &str, effort: Effort, always_fails: bool) -> Result<Option<Model>, String> {
        let text = include_str!("frame.stan").replace("FUNCTIONS", self.functions).replace("BLOCKS", blocks);
        let mut sources = Sources::new("case.stan", text);
        let program = stan::check(&mut sources).map_err(|error| sources.render(&error, false))?;
        let data = Data::from_json(include_str!("data.json")).unwrap();
        match Compiler::new(&program, &data, 1).and_then(|compiler| compiler.model_with(effort)) {
            Ok(model) => Ok(Some(model)),
            Err(error) if always_fails && error.kind == ErrorKind::Program => Ok(None),
            Err(error) => Err(sources.render(&error, false)),
        }
    }

    fn check(&self, effort: Effort) -> Result<(), String> {
        let code = self.code;
        if code.contains("parameters {") {
            return self.check_density(code, effort);
        }
        self.check_density(
            &format!("parameters {{ vector[4] x; }} model {{ real y = 0; {code} target += y; }}"),
            effort,
        )?;
        if code.contains('~') || code.contains("target") || code.contains("_lp(") {
            return Ok(());
        }
        let late = format!("parameters {{ vector[4] x; }} generated quantities {{ real y = 0; {{ {code} }} }}");
        self.check_generated(&late, effort, &points(4), &self.answers)
            .map_err(|why| format!("in generated quantities: {why}"))?;
        points(4).column_iter().zip(self.answers.chunks(1)).try_for_each(|(x, answer)| {
            let early = format!(
                "transformed data {{ vector[4] x = {:?}'; real y = 0; {{ {code} }} }} generated quantities {{ real kept = y; }}",
                x.as_slice()
            );
            self.check_generated(&early, effort, &DMatrix::zeros(0, 1), answer).map_err(|why| format!("in transformed data: {why}"))
        })
    }

    /// Stan drops other constants than we do, so values are compared by their differences.
    fn check_density(&self, blocks: &str, effort: Effort) -> Result<(), String> {
        let Some(model) = self.compile(blocks, effort, self.answers.iter().all(Option::is_none))? else {
            return Ok(());
        };
        let evaluate = |program| Runner::new(program).evaluate(&points(model.dimension)).map_err(|error| error.message);
        let [values, gradients, both] = [&model.value, &model.gradient, &model.value_and_gradient].map(evaluate);
        for (values, gradients) in [(&values?, &gradients?), (both.as_ref()?, both.as_ref()?)] {
            let mut constant = None;
            for ((value, gradient), expected) in values.iter().zip(gradients).zip(&self.answers) {
                let slope: f64 = gradient.gradient.iter().zip(1..).map(|(part, i)| part / f64::from(i).sqrt()).sum();
                let agrees = match (value.log_density.as_ref().ok().filter(|value| value.is_finite()), *expected) {
                    (Some(value), Some([wanted, wanted_slope])) => {
                        near(value + *constant.get_or_insert(wanted - value), wanted) && near(slope, wanted_slope)
                    }
                    (found, expected) => found.is_none() && expected.is_none(),
                };
                if !agrees {
                    return Err(format!("the density is {:?} with slope {slope}, not {expected:?}", value.log_density));
                }
            }
        }
        Ok(())
    }

    /// Holds the last generated quantity to the values of `answers`.
    fn check_generated(
        &self,
        blocks: &str,
        effort: Effort,
        positions: &DMatrix<f64>,
        answers: &[Answer],
    ) -> Result<(), String> {
        let Some(model) = self.compile(blocks, effort, answers.iter().all(Option::is_none))? else { return Ok(()) };
        let last = model.variables.last().unwrap().elements.start;
        let generated =
            Runner::new(&model.generate).generate(positions, 0, 1, &[last]).map_err(|error| error.message)?;
        let agrees = |(&found, answer): (&f64, &Answer)| answer.map_or(found.is_nan(), |[value, _]| near(found, value));
        if generated.values.iter().zip(answers).all(agrees) {
            return Ok(());
        }
        Err(format!("the values are {:?}, not {answers:?}; {:?}", generated.values.as_slice(), generated.failures))
    }
}

fn run(cases: &'static str) {
    let cases: Vec<_> = cases.trim_end().split("\n\n").map(Case::new).collect();
    let failure = |case: &Case| {
        let fails = |effort| case.check(effort).err().map(|why| format!("{} ({effort:?} effort)\n{why}", case.title));
        [Effort::Least, Effort::Full].into_iter().find_map(fails)
    };
    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {} cases fail:\n\n{}", failures.len(), cases.len(), failures.join("\n\n"));
}

#[test]
fn expressions() {
    run(include_str!("expressions.txt"));
}

#[test]
fn statements() {
    run(include_str!("statements.txt"));
}

#[test]
fn functions() {
    run(include_str!("functions.txt"));
}

#[test]
fn targets_and_parameters() {
    run(include_str!("targets.txt"));
}

#[test]
fn an_array_of_tuples_is_shown_tuple_by_tuple() {
    let (value, shown) = ("{(1.5, {1, 2}), (2.5, {3, 4})}", "[(1.5,[1,2]),(2.5,[3,4])]");
    let [prints, rejects] = ["print", "reject"].map(|verb| format!("transformed data {{ {verb}({value}); }}"));
    assert_eq!(Program::new(&prints).unwrap().compile(&Data::new(), 1).unwrap().printed().trim_end(), shown);
    assert_eq!(Program::new(&rejects).unwrap().compile(&Data::new(), 1).err().unwrap().message(), shown);
}

#[test]
fn the_laplace_approximation_is_refused_by_name() {
    let text = "functions { matrix kernel(real a) { return [[a]]; } } parameters { real a; }
                model { {1} ~ laplace_marginal_poisson_log({1}, [0]', 1, kernel, (a,)); }";
    let error = Program::new(text).unwrap().compile(&Data::new(), 1).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().starts_with("`laplace_marginal_poisson_log_lpmf` is valid Stan"), "{error}");
}
