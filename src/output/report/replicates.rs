//! The data sets that predictive checks compare: a bounded part of the observations, and of their replicates.

use super::sample::{Sample, scattered};
use crate::{Draws, Fit, Pointwise, Result, Selection};

const VARIABLES: usize = 3;
/// The most rows of a variable that are compared.
const ROWS: usize = 10_000;
/// The replicates are as many as these two budgets allow, of numbers that are kept and of numbers that are simulated.
const REPLICATES: [usize; 2] = [32, 500];
const KEPT_NUMBERS: usize = 1_000_000;
const SIMULATED_NUMBERS: usize = 20_000_000;

/// One observed variable, and its replicates. Each has the same rows.
pub struct Check {
    pub name: String,
    pub observed: Sample,
    pub replicates: Vec<Sample>,
    /// How many rows the variable has, if these are only some of them.
    pub out_of: Option<usize>,
}

/// Where a variable's replicates start among some draws' elements, with its name and its observed values.
type Observed<'a> = (usize, &'a str, &'a [f64]);

/// The checks of a fit, and sentences on what has none. Where the likelihood gives no replicates of `y`, a generated
/// quantity `y_rep` serves.
pub fn checks(fit: &Fit) -> Result<(Vec<Check>, Vec<String>)> {
    match fit.replicates() {
        Ok(Pointwise { draws, observed, left_out }) => {
            let variables = draws.variables().iter().zip(&observed);
            let variables: Vec<Observed<'_>> =
                variables.map(|(it, values)| (it.elements.start, &*it.name, &values[..])).collect();
            let (checks, notes) = compare(&draws, &variables)?;
            Ok((checks, [notes, left_out].concat()))
        }
        Err(refusal) => {
            let own = fit.variables().iter().filter_map(|variable| {
                let observed = fit.data(variable.name.strip_suffix("_rep")?).filter(|it| it.sizes == variable.sizes)?;
                Some((variable.elements.start, &*observed.name, &observed.values[..]))
            });
            let own: Vec<Observed<'_>> = own.collect();
            if own.is_empty() { Err(refusal) } else { compare(fit.posterior(), &own) }
        }
    }
}

fn compare(draws: &Draws, variables: &[Observed<'_>]) -> Result<(Vec<Check>, Vec<String>)> {
    let present = |values: &[f64]| (0..values.len()).filter(|&row| values[row].is_finite()).collect::<Vec<_>>();
    let all: Vec<_> = variables.iter().map(|it| (it, present(it.2))).filter(|(_, rows)| !rows.is_empty()).collect();
    let chosen = all.iter().take(VARIABLES).map(|(variable, rows)| {
        (variable, scattered(rows.len(), ROWS).map(|at| rows[at]).collect::<Vec<_>>(), rows.len())
    });
    let chosen: Vec<_> = chosen.collect();
    let positions = chosen.iter().flat_map(|(variable, rows, _)| rows.iter().map(|row| variable.0 + row));
    let selection = Selection::of(positions.map(|position| position..position + 1));
    let count = (KEPT_NUMBERS / selection.len().max(1)).min(SIMULATED_NUMBERS / draws.held().len().max(1));
    let values =
        draws.values_at(scattered(draws.layout().draws(), count.clamp(REPLICATES[0], REPLICATES[1])), &selection)?;

    let (mut checks, mut notes, mut first) = (Vec::new(), Vec::new(), 0);
    for (&&(_, name, observed), rows, present) in chosen {
        let block = values.columns(first, rows.len());
        first += rows.len();
        let mut replicates: Vec<Sample> = block.row_iter().map(|row| Sample::new(row.iter().copied())).collect();
        replicates.retain(|replicate| replicate.finite().len() == rows.len());
        if replicates.len() < values.nrows() {
            let (failed, all) = (values.nrows() - replicates.len(), values.nrows());
            notes.push(format!("{failed} of {all} simulations of {name} overflowed or failed, and are not drawn."));
        }
        let (observed, out_of) =
            (Sample::new(rows.iter().map(|&row| observed[row])), (rows.len() < present).then_some(present));
        checks.extend((!replicates.is_empty()).then(|| Check { name: name.to_owned(), observed, replicates, out_of }));
    }
    if all.len() > VARIABLES {
        notes.push(format!("The first {VARIABLES} of the {} observed variables are checked.", all.len()));
    }
    Ok((checks, notes))
}
