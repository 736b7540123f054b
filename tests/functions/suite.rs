//! Reads the function suite's cases, makes programs of them, and judges a device's answers. See README.md.

use std::fs;
use std::path::{Path, PathBuf};

use manychain::backend::{Ensemble, Metric};
use manychain::data::Data;
use manychain::error::ErrorKind;
use manychain::ir::Model;
use manychain::lower::Compiler;
use manychain::stan::{self, Sources};
use nalgebra::{DMatrix, DVector};

/// One file of the suite.
pub struct Topic {
    pub name: String,
    /// Each line that is neither blank nor a comment, after its place.
    pub lines: Vec<(String, String)>,
    /// The Stan functions that its lines may call.
    pub functions: String,
}

/// The topics that were asked for by name, or `all`.
pub fn choice() -> Option<String> {
    std::env::var("MANYCHAIN_CASES").ok()
}

/// The files of a folder of the suite, or those that were asked for.
pub fn chosen_topics(folder: &str) -> Vec<Topic> {
    let mut topics = topics(folder);
    if let Some(chosen) = choice().filter(|chosen| chosen != "all") {
        topics.retain(|topic| chosen.split(',').any(|name| name == topic.name));
    }
    topics
}

pub fn topics(folder: &str) -> Vec<Topic> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/functions").join(folder);
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    paths.sort();
    paths.iter().map(|path| Topic::read(path)).collect()
}

impl Topic {
    fn read(path: &Path) -> Self {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let text = fs::read_to_string(path).unwrap();
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with("//"));
        let lines = lines.map(|(number, line)| (format!("{name}.txt:{number}"), line.to_owned())).collect();
        let own = fs::read_to_string(path.with_extension("stan")).unwrap_or_default();
        Self { name, lines, functions: format!("{}\n{own}", include_str!("digest.stan")) }
    }

    pub fn cases(&self) -> Vec<Case> {
        self.lines.iter().map(|(place, line)| Case::parse(place, line)).collect()
    }
}

#[derive(Default)]
pub struct Case {
    pub place: String,
    pub code: String,
    /// The code with its marked numbers read from `x`, `ints` and `reals`. Cases that differ only in those share it.
    pub shape: String,
    point: Vec<f64>,
    ints: Vec<f64>,
    reals: Vec<f64>,
    tags: Vec<String>,
    /// The value, then the derivatives. It is empty for a rejection.
    pub answer: Vec<f64>,
}

/// The relative errors that an arithmetic is allowed.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub value: f64,
    pub derivative: f64,
}

impl Case {
    fn parse(place: &str, line: &str) -> Self {
        let (question, answer) = line.split_once(" -> ").unwrap_or_else(|| panic!("{place} has no answer yet"));
        let (code, tags) = question.split_once(" # ").unwrap_or((question, ""));
        let numbers = answer.split(' ').filter(|&word| word != "reject");
        let mut case = Self {
            place: place.to_owned(),
            code: code.to_owned(),
            tags: tags.split(' ').take_while(|&tag| tag != "=").map(str::to_owned).collect(),
            answer: numbers.map(|word| word.parse().unwrap_or_else(|_| panic!("{place}: bad answer"))).collect(),
            ..Self::default()
        };
        let mut rest = code;
        while let Some(mark) = rest.find(['@', '$']) {
            let after = &rest[mark + 1..];
            let length = after.find(|c: char| !c.is_alphanumeric() && !".-".contains(c)).unwrap_or(after.len());
            let (list, opening) = match (rest[mark..].starts_with('@'), after[..length].parse::<i32>()) {
                (true, _) => (&mut case.point, "x["),
                (false, Ok(_)) => (&mut case.ints, "ints[case_, "),
                (false, Err(_)) => (&mut case.reals, "reals[case_, "),
            };
            list.push(after[..length].parse().unwrap_or_else(|_| panic!("{place}: bad number")));
            case.shape += &format!("{}{opening}{}]", &rest[..mark], list.len());
            rest = &after[length..];
        }
        case.shape += rest;
        case
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }

    fn promised_accuracy(&self) -> f64 {
        self.tags.iter().find_map(|tag| tag.parse().ok()).unwrap_or(0.0)
    }

    /// Whether a sampler may stand here. Elsewhere a device gives only minus infinity.
    pub fn is_valid(&self) -> bool {
        !self.answer.is_empty() && self.answer.iter().all(|number| number.is_finite())
    }

    pub fn has_value(&self, value: f64, accuracy: Accuracy) -> bool {
        let Some(&expected) = self.answer.first() else { return false };
        let allowed = accuracy.value.max(self.promised_accuracy()) * (1.0 + expected.abs());
        value == expected || (value.is_nan() && expected.is_nan()) || (value - expected).abs() / allowed <= 1.0
    }

    /// A derivative by a large parameter is judged on the scale of its log, as a sampler would meet it.
    fn has_gradient(&self, gradient: &[f64], accuracy: Accuracy) -> bool {
        let accuracy = accuracy.derivative.max(self.promised_accuracy());
        let mut slopes = gradient.iter().zip(&self.answer[1..]).zip(&self.point);
        self.answer.len() == 1 + self.point.len()
            && slopes.all(|((slope, expected), x)| {
                (slope - expected).abs() <= accuracy * (expected.abs() + x.abs().max(1.0).recip())
            })
    }

    pub fn fault(&self, found: impl std::fmt::Display) -> String {
        format!("{}: {}\n  expected {:?}\n  found    {found}", self.place, self.code, self.answer)
    }
}

/// Cases in one program, which runs one of them in each chain.
pub struct Batch<'a> {
    /// Those of one shape stand together.
    pub cases: &'a [&'a Case],
    pub functions: &'a str,
}

impl Batch<'_> {
    fn width(&self, list: fn(&Case) -> &Vec<f64>) -> usize {
        self.cases.iter().map(|case| list(case).len()).max().unwrap_or(0).max(1)
    }

    /// The result is multiplied by a parameter that is one, so that the compiler can drop no constant from it.
    fn source(&self) -> String {
        let (mut body, mut first) = (String::new(), 1);
        for group in self.cases.chunk_by(|a, b| a.shape == b.shape) {
            let (case, last) = (group[0], first + group.len() - 1);
            let (statements, expression) = case.shape.split_at(case.shape.rfind(';').map_or(0, |end| end + 1));
            let guard = match (self.cases.len(), case.ints.len() + case.reals.len()) {
                // Under a branch, a Jacobian keeps its constant terms.
                (1, _) if !case.shape.contains("_jacobian") => "for (case_ in 1:1)".to_owned(),
                (_, 0) => format!("if (chosen >= {first} && chosen <= {last})"),
                _ => format!("for (case_ in {first}:{last}) if (chosen == case_)"),
            };
            body += &format!("  {guard} {{ {statements} result = digest({expression}); }}\n");
            first = last + 1;
        }
        let (count, functions) = (self.cases.len(), self.functions);
        let (ints, reals) = (self.width(|case| &case.ints), self.width(|case| &case.reals));
        format!(
            "functions {{\n{functions}}}\n\
             data {{ array[{count}, {ints}] int ints; array[{count}, {reals}] real reals; }}\n\
             parameters {{ vector[{}] x; real unit; real chosen; }}\n\
             transformed parameters {{\n  real result = 0;\n{body}}}\n\
             model {{ target += unit * result; }}\n",
            self.width(|case| &case.point),
        )
    }

    /// One row for each case, padded with zeros.
    fn table(&self, list: fn(&Case) -> &Vec<f64>) -> Vec<Vec<f64>> {
        let width = self.width(list);
        self.cases.iter().map(|case| [&list(case)[..], &vec![0.0; width - list(case).len()]].concat()).collect()
    }

    pub fn compile(&self) -> Result<Model, Refusal> {
        let (ints, reals) = (self.table(|case| &case.ints), self.table(|case| &case.reals));
        compile(&self.source(), &Data::new().with("ints", ints).with("reals", reals))
    }

    pub fn positions(&self) -> DMatrix<f64> {
        let points = (1..).zip(self.table(|case| &case.point));
        let columns = points.map(|(chosen, point)| DVector::from([point, vec![1.0, f64::from(chosen)]].concat()));
        DMatrix::from_columns(&columns.collect::<Vec<_>>())
    }

    /// The cases that a device gets wrong.
    pub fn faults(&self, device: &mut impl Ensemble, accuracy: Accuracy) -> manychain::error::Result<Vec<String>> {
        let positions = self.positions();
        let values = pollster::block_on(device.place(&Metric::identity(positions.nrows()), &positions))?;
        let gradients = pollster::block_on(device.gradients())?;
        let found = self.cases.iter().zip(values).zip(gradients.column_iter());
        let faults = found.filter_map(|((case, value), gradient)| {
            let gradient = &gradient.as_slice()[..case.point.len()];
            let right = match case.is_valid() {
                true => case.has_value(value, accuracy) && case.has_gradient(gradient, accuracy),
                false => value == f64::NEG_INFINITY,
            };
            (!right).then(|| case.fault(format!("{:?}", [&[value], gradient].concat())))
        });
        Ok(faults.collect())
    }
}

/// Why a program did not compile.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// It is sound, but fails a check that depends on its data alone.
    #[error("{0}")]
    Rejected(String),
    #[error("{0}")]
    Faulty(String),
}

pub fn compile(source: &str, data: &Data) -> Result<Model, Refusal> {
    let mut sources = Sources::new("case.stan", source);
    let program = stan::check(&mut sources).map_err(|error| Refusal::Faulty(sources.render(&error, false)))?;
    Compiler::new(&program, data, 1).and_then(|compiler| compiler.model()).map_err(|error| {
        let refusal = if error.kind == ErrorKind::Unsupported { Refusal::Faulty } else { Refusal::Rejected };
        refusal(sources.render(&error, false))
    })
}

pub fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{}\n{} faults", faults.join("\n"), faults.len());
}
