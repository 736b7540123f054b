//! The report of a fit: which sections it has, and in what order.

use super::ReportOptions;
use super::bands::bands;
use super::columns::add_data;
use super::densities::densities;
use super::forest::forest;
use super::page::{Page, Row};
use super::pairs::pairs;
use super::predictive::predictive;
use super::prior::{add_priors, fit_prior};
use super::ranks::ranks;
use super::replicates::checks;
use super::series::Shown;
use super::traces::traces;
use crate::output::digits::grouped;
use crate::output::summaries::abridged;
use crate::output::{Overview, View};
use crate::{DEFAULT_QUANTILES, ErrorKind, Fit, Result, Role, Selection};

/// The most rows of the summary, and the fewest that a variable is cut down to.
const ROWS: usize = 150;
const GLIMPSE: usize = 3;

impl Fit {
    /// The page that `--report` writes. It fits the prior too, on the CPU, to draw it behind the posterior.
    ///
    /// ```
    /// use manychain::{Data, Options, Program, ReportOptions};
    ///
    /// let program = Program::new("parameters { vector[3] b; } model { b ~ normal([1, 2, 4], 1); }")?;
    /// let fit = program.sample(&Data::new(), &Options { seed: 1, ..Options::default() })?;
    /// let page = fit.report(&ReportOptions { bands: vec!["b".parse()?], ..ReportOptions::default() })?;
    /// assert!(page.html().contains("The fit passes its checks"));
    /// assert!(page.figures().any(|figure| figure.name() == "bands-b" && figure.svg().starts_with("<svg")));
    /// # Ok::<(), manychain::Error>(())
    /// ```
    pub fn report(&self, options: &ReportOptions) -> Result<Page> {
        let expressions = options.expressions.iter().map(|text| self.evaluate(text)).collect::<Result<Vec<_>>>()?;
        let mut probabilities =
            if options.quantiles.is_empty() { DEFAULT_QUANTILES.into() } else { options.quantiles.clone() };
        probabilities.sort_by(f64::total_cmp);
        probabilities.dedup();
        let view = View { selection: None, expressions: &expressions, probabilities, hdi: options.hdi, short: true };
        let named = self.named(options)?;
        let listed = named.as_ref().map(|named| self.listed(Some(named)));
        match self.overview(View { selection: listed, ..view.clone() }) {
            // What is derived from the draws of a failed fit may fail too, and then the traces are needed most.
            Err(error) if error.kind() == ErrorKind::Program && named.is_none() => {
                let parameters = self.listed(None).intersection(&self.parameters());
                self.overview(View { selection: Some(parameters), ..view })?.page(options, Some(error.message()))
            }
            overview => overview?.page(options, None),
        }
    }

    fn named(&self, options: &ReportOptions) -> Result<Option<Selection>> {
        (!options.variables.is_empty()).then(|| self.posterior().select(&options.variables)).transpose()
    }

    /// The elements that the summary lists: those of the command's short table, or the start of each one named.
    fn listed(&self, named: Option<&Selection>) -> Selection {
        let Some(named) = named else { return abridged(self) };
        let parts =
            self.variables().iter().map(|variable| named.within(&variable.elements)).filter(|it| !it.is_empty());
        let share = if named.len() <= ROWS { ROWS } else { (ROWS / parts.clone().count()).max(GLIMPSE) };
        let positions = parts.flat_map(|part| part.iter().take(share)).take(ROWS);
        Selection::of(positions.map(|&position| position..position + 1))
    }
}

impl Overview<'_> {
    /// The report of its fit, which is not summarised again. `failure` is why only parameters could be.
    pub(crate) fn page(&self, options: &ReportOptions, failure: Option<&str>) -> Result<Page> {
        let fit = self.fit;
        let has_draws = fit.run().layout.draws() > 0;
        let named = fit.named(options)?;
        let selected = named.as_ref().unwrap_or(fit.posterior().held());
        let listed = fit.listed(named.as_ref());
        let listed = if failure.is_some() { listed.intersection(&fit.parameters()) } else { listed };
        let shown = Shown::new(fit, &listed, selected, options)?;

        let kind = if fit.is_prior() { "Prior of" } else { "Fit of" };
        let title = options.title(kind, fit.program_files().next().map(|file| file.0));
        let problems: Vec<String> = self.problems().collect();
        let mut page = Page::new(&title, &self.heading(), self.conclusion(), &problems);
        page.section("Summary");
        self.findings.changes().for_each(|changes| page.printed(&changes));
        if let Some(failure) = failure {
            page.note(&format!("Only the parameters are shown, since the program fails in some draws: {failure}."));
        }
        if has_draws {
            self.add_table(&mut page, &listed, selected);
        }
        self.notes().iter().chain(&self.correlated()).chain(&fit.run().notices).for_each(|note| page.note(note));
        self.findings.checks(fit.labels()).for_each(|check| page.printed(&check));

        page.section("Bands");
        for asked in options.bands.iter().filter(|_| has_draws) {
            page.figure(bands(fit, asked, &options.quantiles)?);
        }
        add_figures(&mut page, fit, shown);
        page.section("Data");
        add_data(&mut page, fit);
        page.program(fit.program_files());
        Ok(page)
    }

    fn add_table(&self, page: &mut Page, listed: &Selection, selected: &Selection) {
        let rows = &self.summaries.rows;
        let mut groups: Vec<Vec<Row>> = Vec::new();
        let (mut origin, mut next) = (None, 0);
        for of_variable in rows.chunk_by(|(a, _), (b, _)| std::ptr::eq(a.variable, b.variable)) {
            let (variable, indexes) = (of_variable[0].0.variable, next..next + of_variable.len());
            next = indexes.end;
            let is_own = self.is_own(variable);
            let is_listed = |&row: &usize| !is_own || listed.positions().binary_search(&rows[row].0.position()).is_ok();
            let cells = |row| Row::Cells { cells: self.summaries.cells(row), failed: self.is_at_fault(row) };
            let mut lines: Vec<Row> = indexes.filter(is_listed).take(ROWS).map(cells).collect();
            let all = if is_own { selected.within(&variable.elements).len() } else { of_variable.len() };
            if !lines.is_empty() {
                lines
                    .extend((all > lines.len()).then(|| Row::Remark(format!("… {} more", grouped(all - lines.len())))));
                if origin.replace((variable.origin, is_own)) != Some((variable.origin, is_own)) {
                    groups.push(Vec::new());
                }
                groups.last_mut().into_iter().for_each(|group| group.append(&mut lines));
            }
        }
        if !groups.is_empty() {
            page.table(&self.summaries.header(), &groups);
            let shown = format!(
                " {} of {} rows are shown: --variables chooses others.",
                grouped(listed.len()),
                grouped(selected.len())
            );
            page.note(&(self.key() + if listed.len() < selected.len() { &shown } else { "" }));
        }
    }

    fn is_at_fault(&self, row: usize) -> bool {
        let name = self.summaries.rows[row].0.name();
        self.fit.problems().iter().any(|problem| problem.parameters.contains(&name))
    }
}

/// The sections that are drawn from the draws.
fn add_figures(page: &mut Page, fit: &Fit, mut shown: Shown) {
    let is_checked = fit.run().layout.draws() > 0 && has_likelihood(fit);
    let prior = (is_checked && !fit.is_prior()).then(|| fit_prior(fit));
    match &prior {
        Some(Ok(prior)) => add_priors(prior, &mut shown.series),
        Some(Err(why)) => {
            shown.notes.insert(0, format!("There is no prior curve, and no prior predictive check: {why}."))
        }
        None => {}
    }
    page.section(if fit.is_prior() { "Prior" } else { "Posterior" });
    page.figure(densities(&shown, fit.is_prior()));
    shown.notes.iter().for_each(|note| page.note(note));
    page.figure(forest(&shown));
    page.figure(pairs(&shown));

    page.section("Chains");
    page.figure(traces(&shown));
    page.figure(ranks(&shown));

    page.section("Predictive checks");
    for fit in prior.iter().flatten().chain(is_checked.then_some(fit)) {
        let source = if fit.is_prior() { "prior" } else { "posterior" };
        let (checks, notes) = checks(fit).unwrap_or_else(|error| {
            let line = error.line().map(|line| format!(" (line {line})")).unwrap_or_default();
            (Vec::new(), vec![format!("The {source} has no predictive check, since {}{line}.", error.message())])
        });
        checks.iter().for_each(|check| page.figure(predictive(check, fit.is_prior())));
        notes.iter().for_each(|note| page.note(note));
    }
}

/// Where that cannot be told, what is tried next says why.
fn has_likelihood(fit: &Fit) -> bool {
    let statements = fit.model().and_then(|model| model.program().statements());
    statements.map_or(true, |statements| statements.iter().any(|statement| statement.role == Role::Likelihood))
}
