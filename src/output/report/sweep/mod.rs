//! The report of a sweep: its verdict, what moved most, each variable against what was varied, and the settings.

mod intervals;
mod maps;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::page::Row;
use super::{Page, ReportOptions};
use crate::diagnostics::Summary;
use crate::output::digits::{grouped, plain};
use crate::output::grid::Line;
use crate::output::strings;
use crate::output::sweep::{LISTED, SweepReport};
use crate::sweep::{Movement, Setting, Sweep};
use crate::{Result, error};

const QUANTITIES: usize = 18;
/// The most varied names that get a figure each, and whose pairs get one.
const NAMES: usize = 3;
const SETTINGS: usize = 100;

/// One number of the program, by Stan's name and by its labels.
struct Quantity {
    name: String,
    label: String,
}

impl Sweep {
    /// The page that `--report` writes. A sweep keeps summaries and no draws, so it can have no bands, expressions or
    /// highest-density intervals, and only quantiles that it was run with.
    pub fn report(&self, options: &ReportOptions) -> Result<Page> {
        let ReportOptions { variables, quantiles, expressions, hdi, bands, .. } = options;
        if !bands.is_empty() || !expressions.is_empty() || hdi.is_some() {
            let cause = "bands, expressions and highest-density intervals need draws, and a sweep has only summaries";
            return Err(error::Error::usage(cause).into());
        }
        let mut sweep = Cow::Borrowed(self);
        if !variables.is_empty() {
            sweep = Cow::Owned(sweep.into_owned().with_variables(variables)?);
        }
        if !quantiles.is_empty() {
            sweep = Cow::Owned(sweep.into_owned().with_quantiles(quantiles)?);
        }
        Ok(sweep.page(options))
    }

    fn page(&self, options: &ReportOptions) -> Page {
        let report = SweepReport { sweep: self, abridged: true };
        let title = options.title("Sweep of", self.program.first().map(|file| file.0.as_str()));
        let mut page = Page::new(&title, &report.heading(), &report.conclusion(), &report.problems());
        let chooser = SweepReport { abridged: options.variables.is_empty(), ..report };
        let quantities = chooser.quantities();
        let places: BTreeMap<&str, usize> = quantities.iter().map(|quantity| quantity.name.as_str()).zip(0..).collect();
        let mut ranking = self.ranking();
        ranking.retain(|movement| places.contains_key(movement.quantity.name.as_str()));

        page.section("What moves most");
        if !ranking.is_empty() {
            let (header, lines, legend) = report.ranking_table(&ranking);
            let row = |line| match line {
                Line::Cells(cells) => Row::Cells { cells, failed: false },
                Line::Text(remark) => Row::Remark(remark),
            };
            page.table(&header, &[lines.into_iter().map(row).collect()]);
            page.note(&legend);
        }
        page.section("Figures");
        if quantities.len() > QUANTITIES {
            let all = grouped(quantities.len());
            page.note(&format!("These are the {QUANTITIES} of {all} that move most: --variables chooses others."));
        }
        let quantity = |at: usize| {
            let name = quantities[at].name.clone();
            Quantity { label: self.labels.labelled(&name), name }
        };
        self.add_figures(&mut page, &most_moved(&places, &ranking).into_iter().map(quantity).collect::<Vec<_>>());
        page.section("Summary");
        if !quantities.is_empty() {
            page.printed(&report.summaries(quantities.clone(), &ranking));
        }
        self.list_settings(&mut page);
        report.notes().iter().take(LISTED).for_each(|note| page.note(note));
        page.program(self.program.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        page
    }

    fn add_figures(&self, page: &mut Page, quantities: &[Quantity]) {
        let mut varied: Vec<usize> = (0..self.names.len()).filter(|&it| values(&self.settings, it).len() > 1).collect();
        if varied.len() > NAMES {
            page.note(&format!("The figures are of the first {NAMES} of the {} names that were varied.", varied.len()));
            varied.truncate(NAMES);
        } else if varied.is_empty() {
            page.figure(intervals::by_setting(self, quantities));
        }
        varied.iter().for_each(|&name| page.figure(intervals::against(self, name, quantities)));
        for (at, &across) in varied.iter().enumerate() {
            varied[at + 1..].iter().for_each(|&up| page.figure(maps::maps(self, [across, up], quantities)));
        }
    }

    fn list_settings(&self, page: &mut Page) {
        page.section("Settings");
        let mut listed: Vec<&Setting> = self.settings.iter().collect();
        listed.sort_by_key(|setting| setting.converged());
        listed.truncate(SETTINGS);
        listed.sort_by_key(|setting| setting.number);
        let row = |setting: &Setting| {
            let counts = setting.run.as_ref().map(|run| [run.chains * run.draws, run.divergences].map(grouped));
            let verdict = match &setting.run {
                None => "did not run",
                Some(_) if setting.converged() => "passes",
                Some(_) => "not to be trusted",
            };
            let cells = [format!("{}. {}", setting.number, described(self, setting)), verdict.to_owned()]
                .into_iter()
                .chain(counts.unwrap_or_default());
            Row::Cells { cells: cells.collect(), failed: !setting.converged() }
        };
        let mut rows: Vec<Row> = listed.into_iter().map(row).collect();
        let more = self.settings.len() - rows.len();
        rows.extend((more > 0).then(|| Row::Remark(format!("… {} more", grouped(more)))));
        page.table(&strings(["setting", "verdict", "draws", "divergences"]), &[rows]);
    }
}

/// The places of the quantities that are drawn, in the program's order. Any that are not ranked fill what room is left.
fn most_moved(places: &BTreeMap<&str, usize>, ranking: &[Movement]) -> BTreeSet<usize> {
    let ranked = ranking.iter().map(|movement| places[movement.quantity.name.as_str()]);
    let mut chosen = BTreeSet::new();
    for place in ranked.chain(0..places.len()) {
        if chosen.len() < QUANTITIES {
            chosen.insert(place);
        }
    }
    chosen
}

/// The values that a name takes, ascending.
fn values<'a>(settings: impl IntoIterator<Item = &'a Setting>, name: usize) -> Vec<f64> {
    let mut values: Vec<f64> = settings.into_iter().map(|setting| setting.values[name]).collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

/// The most settings that differ in nothing but the `free` names and their priors; of equals, the middle ones.
/// With them comes a sentence on what the other names are held at.
fn section<'a>(sweep: &'a Sweep, free: &[usize]) -> (Vec<&'a Setting>, String) {
    let held: Vec<usize> = (0..sweep.names.len()).filter(|name| !free.contains(name)).collect();
    let mut sections: BTreeMap<Vec<u64>, Vec<&Setting>> = BTreeMap::new();
    for setting in &sweep.settings {
        sections.entry(held.iter().map(|&name| setting.values[name].to_bits()).collect()).or_default().push(setting);
    }
    let grids: Vec<Vec<f64>> = held.iter().map(|&name| values(&sweep.settings, name)).collect();
    let off_centre = |setting: &Setting| -> usize {
        let steps = |(&name, grid): (&usize, &Vec<f64>)| {
            grid.partition_point(|&it| it < setting.values[name]).abs_diff(grid.len() / 2)
        };
        held.iter().zip(&grids).map(steps).sum()
    };
    let best =
        sections.into_values().max_by_key(|settings| (settings.len(), std::cmp::Reverse(off_centre(settings[0]))));
    let best = best.unwrap_or_default();
    let fixed = best.first().into_iter().flat_map(|setting| {
        held.iter().map(|&name| format!("{} is {}", sweep.names[name], plain(setting.values[name])))
    });
    let fixed = fixed.collect::<Vec<_>>().join(" and ");
    (best, if fixed.is_empty() { fixed } else { format!(" Here {fixed}.") })
}

/// The median, or the mean of a sweep that kept no median.
fn centre(summary: &Summary) -> f64 {
    let median = summary.quantiles.iter().find(|quantile| quantile.probability == 0.5);
    median.map(|median| median.value).or(summary.mean).unwrap_or(f64::NAN)
}

fn centre_name(sweep: &Sweep) -> &'static str {
    if sweep.probabilities.contains(&0.5) { "median" } else { "mean" }
}

/// With fewer digits than the tidy table has.
fn described(sweep: &Sweep, setting: &Setting) -> String {
    let short = |value: &f64| plain(*value).parse().unwrap_or(*value);
    sweep.describe(&Setting { values: setting.values.iter().map(short).collect(), ..setting.clone() })
}
