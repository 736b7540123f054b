//! The benchmark's programs, with seeded data. Tests use it too, through `#[path]`, with fewer rows.

use manychain::data::Data;
use manychain::error::Result;
use manychain::ir::Model;
use manychain::lower::Compiler;
use manychain::stan::{Sources, check};
use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde_json::{Value, json};

pub struct Case {
    pub name: &'static str,
    pub program: &'static str,
    /// The rows, or time steps, that the benchmark uses.
    pub rows: usize,
    simulate: fn(&mut Simulator, usize) -> Value,
}

macro_rules! case {
    ($name:literal, $program:literal, $rows:literal, $simulate:expr) => {
        Case {
            name: $name,
            program: include_str!(concat!("models/", $program, ".stan")),
            rows: $rows,
            simulate: $simulate,
        }
    };
}

pub const CASES: [Case; 9] = [
    case!("parallel_lines", "parallel_lines", 150, Simulator::parallel_lines),
    case!("collinear", "collinear", 150, Simulator::collinear),
    case!("logistic_1k", "logistic", 1_000, |simulator, rows| simulator.logistic(rows, 25)),
    case!("logistic_loop_1k", "logistic_loop", 1_000, |simulator, rows| simulator.logistic(rows, 25)),
    case!("logistic_100k", "logistic", 100_000, |simulator, rows| simulator.logistic(rows, 50)),
    case!("varying_intercepts", "varying_intercepts", 12_573, Simulator::varying_intercepts),
    case!("item_response", "item_response", 30_000, Simulator::item_response),
    case!("garch", "garch", 1_000, Simulator::garch),
    case!("volatility", "volatility", 2_500, Simulator::volatility),
];

/// The cases whose names hold one of the words, or all of them if there are no words.
#[allow(dead_code, reason = "the tests take every case")]
pub fn chosen(words: &[String]) -> impl Iterator<Item = Case> {
    CASES.into_iter().filter(|case| words.is_empty() || words.iter().any(|word| case.name.contains(word)))
}

impl Case {
    /// Stan JSON with about this many rows. Groups, people and items grow with the rows.
    pub fn data(&self, rows: usize, seed: u64) -> String {
        (self.simulate)(&mut Simulator(Xoshiro256PlusPlus::seed_from_u64(seed)), rows).to_string()
    }

    /// The program, compiled with about this many rows of data.
    pub fn model(&self, rows: usize) -> Result<Model> {
        let program = check(&mut Sources::new(self.name, self.program))?;
        Compiler::new(&program, &Data::from_json(self.data(rows, 0))?, 0)?.model()
    }
}

struct Simulator(Xoshiro256PlusPlus);

impl Simulator {
    fn normal(&mut self, mean: f64, deviation: f64) -> f64 {
        mean + deviation * self.0.sample::<f64, _>(StandardNormal)
    }

    fn normals(&mut self, count: usize, mean: f64, deviation: f64) -> Vec<f64> {
        (0..count).map(|_| self.normal(mean, deviation)).collect()
    }

    fn coin(&mut self, log_odds: f64) -> i32 {
        self.0.random_bool(1.0 / (1.0 + (-log_odds).exp())).into()
    }

    fn parallel_lines(&mut self, rows: usize) -> Value {
        let group: Vec<usize> = (0..rows).map(|row| 1 + 3 * row / rows).collect();
        let x: Vec<f64> = (0..rows).map(|row| (3 * row % rows) as f64 * 10.0 / rows as f64).collect();
        let y: Vec<f64> = (0..rows).map(|row| self.normal(2.0 * group[row] as f64 + 2.0 * x[row], 1.0)).collect();
        json!({
            "N": rows, "G": 3, "group": group, "x": x, "y": y, "N_grid": 11, "x_grid": Vec::from_iter(0..11),
            "prior_only": 0, "slope_scale": 10, "intercept_scale": 10, "sigma_scale": 1,
        })
    }

    fn collinear(&mut self, rows: usize) -> Value {
        let y = self.normals(rows, 0.0, 0.3);
        let x: Vec<_> = y.iter().map(|&y| [0.5, 0.3, 0.2, 0.1, 0.05].map(|noise| self.normal(y, noise))).collect();
        json!({
            "N": rows, "K": 5, "X": x, "y": y,
            "prior_only": 0, "intercept_scale": 0.4, "coef_scale": 0.4, "sigma2_scale": 100,
        })
    }

    fn logistic(&mut self, rows: usize, columns: usize) -> Value {
        let beta = self.normals(columns, 0.0, (columns as f64).powf(-0.5));
        let x: Vec<Vec<f64>> = (0..rows).map(|_| [vec![1.0], self.normals(columns - 1, 0.0, 1.0)].concat()).collect();
        let y: Vec<i32> =
            x.iter().map(|row| self.coin(row.iter().zip(&beta).map(|(x, beta)| x * beta).sum())).collect();
        json!({"N": rows, "K": columns, "X": x, "y": y})
    }

    fn varying_intercepts(&mut self, rows: usize) -> Value {
        let groups = (rows * 386).div_ceil(12_573);
        let sizes = WeightedIndex::new(self.normals(groups, 0.0, 1.0).into_iter().map(f64::exp));
        let sizes = sizes.expect("there is a group, and sizes are positive");
        let mut group: Vec<usize> =
            (0..rows).map(|row| 1 + if row < groups { row } else { self.0.sample(&sizes) }).collect();
        group.shuffle(&mut self.0);
        let intercept = self.normals(groups, 1.0, 0.6);
        let x: Vec<f64> = (0..rows).map(|_| self.0.random_bool(0.3).into()).collect();
        let y: Vec<f64> = (0..rows).map(|row| self.normal(intercept[group[row] - 1] - 0.6 * x[row], 1.0)).collect();
        json!({"N": rows, "J": groups, "group": group, "x": x, "y": y})
    }

    /// Four people to an item, who answer three quarters of the items each.
    fn item_response(&mut self, rows: usize) -> Value {
        let items = rows.div_ceil(3).isqrt();
        let (ability, difficulty) = (self.normals(4 * items, 0.0, 1.0), self.normals(items, 0.0, 1.0));
        let log_discrimination = self.normals(items, 0.0, 0.3);
        let (mut person, mut item, mut correct) = (Vec::new(), Vec::new(), Vec::new());
        for (who, what) in (0..ability.len()).flat_map(|who| (0..items).map(move |what| (who, what))) {
            if self.0.random_bool(0.75) {
                person.push(who + 1);
                item.push(what + 1);
                correct.push(self.coin(log_discrimination[what].exp() * (ability[who] - difficulty[what])));
            }
        }
        json!({"N": correct.len(), "P": ability.len(), "I": items, "person": person, "item": item, "correct": correct})
    }

    fn garch(&mut self, steps: usize) -> Value {
        let mut variance: f64 = 1.0;
        let step = |_| {
            let y = self.normal(0.0, variance.sqrt());
            variance = 0.2 + 0.2 * y * y + 0.6 * variance;
            y
        };
        json!({"T": steps, "y": Vec::from_iter((0..steps).map(step))})
    }

    fn volatility(&mut self, steps: usize) -> Value {
        let mut state = 0.0;
        let step = |_| {
            state = self.normal(0.95 * state, 0.25);
            self.normal(0.0, ((state - 1.0) / 2.0).exp())
        };
        json!({"T": steps, "y": Vec::from_iter((0..steps).map(step))})
    }
}
