//! Rewrites of the IR, from a lowered program to one that a back end runs.
//!
//! A density goes through these steps:
//!
//! 1. [`specialise`]: whatever depends on data alone is checked and worked out, once, in `f64`.
//!    [`invariants`]: whatever a loop would work out again in every turn moves out of it.
//! 2. [`fuse`] and [`contract`]: a loop joins the loop that uses its array, and the array shrinks to a cell.
//! 3. [`lifetimes`]: a scratch array moves into the loop that fills it.
//! 4. [`terms`]: sums that end in the log density add to it directly, less their constants.
//! 5. [`repeats`] and [`group`]: identical rows are merged, and rows that index a large array are sorted by that index.
//! 6. [`collapse`]: the rows of a linear model with normal errors become a small triangular factor.
//!    [`reciprocals`]: a division by an exponential becomes a product.
//! 7. [`gradient`]: reverse-mode differentiation.
//! 8. [`sums`]: what is the same in every turn moves out of a sum.
//!
//! The CPU then cuts a long loop into [`portions`].
//!
//! Each pass edits the tree and leaves the rest to [`tidy`], so it may define a name twice or leave dead code.

mod collapse;
mod contract;
mod dependence;
mod edit;
mod finish;
mod fuse;
mod gradient;
mod group;
mod invariants;
mod lifetimes;
mod portions;
mod prune;
mod reciprocals;
mod repeats;
mod simplify;
mod skeleton;
mod specialise;
mod sums;
mod terms;

pub use self::portions::{Portions, portions};
use self::simplify::Unrolling;
use crate::ir::{Failure, Licence, Program, Role, Stmt};
use crate::machine::{self, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Only what a program needs in order to run.
    Least,
    Full,
}

/// See [`Model`](crate::ir::Model).
pub struct Densities {
    pub value: Program,
    pub gradient: Program,
    pub value_and_gradient: Program,
    pub terms: Program,
}

/// Runs a program that has no input.
pub fn evaluate(program: Program, seed: u64) -> Result<Outcome, Failure> {
    let mut program = tidy(program, Licence::Exact);
    if program.body.is_empty() {
        return Ok(Outcome::default());
    }
    finish::write_fills(&mut program);
    machine::run_once(&program, seed)
}

/// Prepares a program that is not differentiated. It fails if the data make one of its checks fail.
pub fn generator(program: Program, effort: Effort) -> Result<Program, Failure> {
    let mut program = tidy(program, Licence::Exact);
    if effort == Effort::Full {
        program = fused(invariants::hoist(specialise::specialise(program)?), Licence::Exact);
    }
    Ok(finish::finish(program))
}

/// Makes the programs of a density. It fails if the data make one of its checks fail.
pub fn densities(program: Program, effort: Effort) -> Result<Densities, Failure> {
    let mut program = tidy(program, Licence::Exact);
    program = match effort {
        Effort::Least => terms::split(program),
        Effort::Full => optimised(program)?,
    };
    let (terms, mut value) = (program.clone(), program.clone());
    terms::add_up(&mut value);

    edit::retain(&mut program.body, &|stmt| !matches!(stmt, Stmt::Print { .. }));
    let program = tidy(program, Licence::Exact);
    // Without its checks, a chain could loop for ever, or index with garbage and end the run.
    let needs_checks =
        !program.stays_in_bounds() || edit::any(&program.body, |stmt| matches!(stmt, Stmt::While { .. }));
    let both = tidy(gradient::differentiate(program, effort, effort == Effort::Full && !needs_checks), Licence::Exact);
    let mut gradient = both.clone();
    edit::retain(&mut gradient.body, &|stmt| match stmt {
        Stmt::Add(place, _) => !matches!(both.memory(place.memory).role, Role::LogDensity),
        Stmt::Check { .. } => needs_checks,
        _ => true,
    });
    let finish = |program, factoring| {
        let program = tidy(program, Licence::Speculation);
        finish::finish(match effort {
            Effort::Least => program,
            Effort::Full => tidy(sums::hoist(fused(program, Licence::Speculation), factoring), Licence::Speculation),
        })
    };
    Ok(Densities {
        value: finish(value, false),
        gradient: finish(gradient, true),
        value_and_gradient: finish(both, true),
        terms,
    })
}

/// Turns [`Densities::terms`] into a program that fails at the first statement whose term is not finite.
pub fn blaming(mut program: Program) -> Program {
    terms::check_finite(&mut program);
    finish::finish(tidy(program, Licence::Exact))
}

fn optimised(program: Program) -> Result<Program, Failure> {
    let program = specialise::specialise(terms::split(program))?;
    let program = fused(invariants::hoist(program), Licence::Exact);
    let program = fused(simplify::simplify(&program, Licence::Exact, Unrolling::Short), Licence::Exact);
    let program = fused(lifetimes::shorten(program), Licence::Exact);
    let program = tidy(specialise::specialise(terms::split(program))?, Licence::Algebra);
    let steps = [repeats::merge_rows, group::sort_rows, collapse::collapse, reciprocals::negate_exponents];
    Ok(steps.into_iter().fold(program, |program, step| tidy(step(program), Licence::Algebra)))
}

fn fused(mut program: Program, licence: Licence) -> Program {
    // One round's loads become values, which can free the next round's loops.
    for _ in 0..4 {
        program = tidy(program, licence);
        if !(fuse::fuse(&mut program) | contract::contract(&mut program)) {
            return program;
        }
    }
    tidy(program, licence)
}

/// Simplifies a program, gives each name one definition, and removes what nothing uses.
fn tidy(program: Program, licence: Licence) -> Program {
    let mut program = simplify::simplify(&program, licence, Unrolling::Single);
    prune::prune(&mut program);
    debug_assert_eq!(program.validate(), Ok(()));
    program
}
