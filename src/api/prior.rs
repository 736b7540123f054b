//! A model without its likelihood.

use nalgebra::DMatrix;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::survey::Survey;
use super::{Changes, Model, Program, Result, propriety};
use crate::lower::{Compiler, Task};
use crate::terms::{Purpose, Terms};
use crate::{error, ir};

/// How many positions are tried for one where the program is defined.
const TRIAL_POSITIONS: usize = 100;

impl Model {
    /// The model without its likelihood: its draws are from the prior, and its generated quantities from the prior
    /// predictive distribution. [`Program::statements`] tells what is left out. An improper prior is an error that
    /// names a parameter.
    ///
    /// ```
    /// use manychain::{Data, Options, Program};
    ///
    /// let text = "data { real y; } parameters { real x; } model { x ~ normal(5, 1); y ~ normal(x, 1); }";
    /// let model = Program::new(text)?.compile(&Data::new().with("y", 0.0), 1)?;
    /// let fit = model.prior()?.sample(&Options { seed: 1, ..Options::default() })?;
    /// assert!((fit.summary("x")?.mean.unwrap() - 5.0).abs() < 0.1);
    /// # Ok::<(), manychain::Error>(())
    /// ```
    pub fn prior(&self) -> Result<Self> {
        let program =
            self.program().changed(&Changes { without_likelihood: true, ..self.program().changes().clone() })?;
        Ok(program.compile(self.data(), self.seed())?.with_labels(self.labels().clone()))
    }
}

/// The programs of a prior that has not been found improper.
pub(super) fn compile(program: &Program, compiler: &Compiler) -> error::Result<ir::Model> {
    let (terms, positions) = (program.terms()?, trial_positions(compiler));
    let model = without_likelihood(&terms, compiler, Purpose::Prior, &positions)?;
    propriety::check(&program.tree, &terms, compiler, &model, &positions)?;
    Ok(model)
}

pub(super) fn without_likelihood(
    terms: &Terms<'_>,
    compiler: &Compiler,
    purpose: Purpose,
    positions: &DMatrix<f64>,
) -> error::Result<ir::Model> {
    let survey = Survey::new(compiler, terms.plan(purpose)?, positions)?;
    let gaps = Survey::table(survey.slots.iter().map(|slot| f64::from(slot.is_gap)).collect());
    survey.compiler(compiler, Task::Keep(gaps)).model()
}

/// Always the same, so that whether a prior is refused does not depend on the seed. The later ones are nearer zero.
pub(super) fn trial_positions(compiler: &Compiler) -> DMatrix<f64> {
    let dimension = compiler.coordinates().last().map_or(0, |last| last.end);
    let count = TRIAL_POSITIONS.min((1 << 20) / dimension.max(1)).max(4);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    DMatrix::from_fn(dimension, count, |_, trial| random.random_range(-2.0..2.0) * (1.0 - trial as f64 / count as f64))
}
