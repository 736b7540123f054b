//! The result of a sweep: its tidy table, the ranking of what moves, and the verdict.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::digits::{counted, grouped, plain, rounded, significant};
use super::figures::{cells, csv_figures, csv_header, figures_json, header};
use super::grid::{Line, grid, paragraph};
use super::{Report, csv_number, device_json, device_line, strings};
use crate::ir::Origin;
use crate::sweep::{Movement, Quantity, SHORT, Setting, Stable, Sweep, TOLERANCE};

/// The most rows, settings and ranked variables of an abridged table.
const ROWS: usize = 128;
const SETTINGS: usize = 32;
const RANKED: usize = 20;
/// The most problems, and the most notes, that a verdict lists.
pub(super) const LISTED: usize = 8;

pub struct SweepReport<'a> {
    pub sweep: &'a Sweep,
    /// Whether the table may leave out some variables and settings.
    pub abridged: bool,
}

impl Sweep {
    /// The command's JSON.
    pub fn to_json(&self) -> String {
        self.written(|report, out| report.write_json(out))
    }

    /// The tidy table, with a row for each setting and variable.
    pub fn to_csv(&self) -> String {
        self.written(|report, out| report.write_csv(out))
    }

    fn written(&self, write: impl FnOnce(&SweepReport<'_>, &mut Vec<u8>) -> std::io::Result<()>) -> String {
        let mut bytes = Vec::new();
        write(&SweepReport { sweep: self, abridged: false }, &mut bytes).expect("memory takes any bytes");
        String::from_utf8(bytes).expect("JSON and CSV are text")
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&SweepReport { sweep: self, abridged: true }.table())
    }
}

impl SweepReport<'_> {
    /// Everything but the summaries and the ranking.
    pub fn account(&self) -> String {
        format!("{}\n{}", self.heading(), self.verdict())
    }

    pub(super) fn heading(&self) -> String {
        let Sweep { settings, planned, shard, seed, families, .. } = self.sweep;
        let all = counted(*planned, "setting", "settings");
        let count = if settings.len() == *planned { all } else { format!("{} of {all}", grouped(settings.len())) };
        let shard = shard.map(|shard| format!(" (shard {shard})")).unwrap_or_default();
        let device = self.sweep.device().as_ref().map(device_line).unwrap_or_default();
        let mut lines =
            vec![format!("{count}{shard}, each tuned and checked by itself."), format!("Seed {seed}. {device}")];
        lines.extend(families.iter().zip(1..).filter(|(priors, _)| !priors.is_empty()).map(|(priors, number)| {
            let number = if families.len() > 1 { format!(" {number}") } else { String::new() };
            format!("Prior{number}: {}", priors.join("; "))
        }));
        lines.iter().map(|line| paragraph("", line)).collect::<Vec<_>>().join("\n")
    }

    fn verdict(&self) -> String {
        let notes = self.notes().into_iter().take(LISTED).map(|note| paragraph("Note: ", &note));
        let problems = self.problems().into_iter().map(|problem| paragraph("- ", &problem));
        notes.chain([self.conclusion()]).chain(problems).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn conclusion(&self) -> String {
        let settings = &self.sweep.settings;
        match settings.iter().filter(|setting| !setting.converged()).count() {
            0 if self.sweep.converged() => "Every setting passes its checks.".to_owned(),
            0 => "The finished settings pass their checks.".to_owned(),
            failed if failed == settings.len() => "Do not trust any of the settings.".to_owned(),
            failed => format!("Do not trust {} of the settings. The others pass their checks.", grouped(failed)),
        }
    }

    /// The first few.
    pub(super) fn problems(&self) -> Vec<String> {
        let mut problems = self.sweep.problems();
        let more = problems.split_off(problems.len().min(LISTED)).len();
        problems.extend((more > 0).then(|| format!("and {} more, which --format json lists.", grouped(more))));
        problems
    }

    /// Each of the settings' notes once, the commonest first.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut found = FxHashMap::<&str, Vec<usize>>::default();
        for setting in &self.sweep.settings {
            setting.notes.iter().for_each(|note| found.entry(note).or_default().push(setting.number));
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_by_key(|(note, numbers)| (std::cmp::Reverse(numbers.len()), numbers[0], *note));
        let place = |numbers: &[usize]| match numbers {
            [number] => format!("setting {number}"),
            _ => format!("{} settings", grouped(numbers.len())),
        };
        found.iter().map(|(note, numbers)| format!("In {}: {note}", place(numbers))).collect()
    }

    /// The quantities in the program's order. An abridged table has none of a long derived variable, if it has others.
    pub(super) fn quantities(&self) -> Vec<&Quantity> {
        fn variable(quantity: &Quantity) -> &str {
            quantity.name.split(['[', '.']).next().unwrap_or_default()
        }
        let (mut seen, mut lengths) = (FxHashSet::default(), FxHashMap::<&str, usize>::default());
        let all = self.sweep.settings.iter().flat_map(|setting| &setting.rows).map(|(quantity, _)| &**quantity);
        let all: Vec<&Quantity> = all.filter(|quantity| seen.insert(&quantity.name)).collect();
        all.iter().for_each(|quantity| *lengths.entry(variable(quantity)).or_default() += 1);
        let is_brief = |it: &&Quantity| it.origin == Origin::Parameter || lengths[variable(it)] <= SHORT;
        if self.abridged && all.iter().any(is_brief) { all.into_iter().filter(is_brief).collect() } else { all }
    }

    /// Each variable's rows, one for each setting. An abridged table has the variables that move most.
    pub(super) fn summaries(&self, mut quantities: Vec<&Quantity>, ranking: &[Movement]) -> String {
        let Sweep { settings, names, families, labels, probabilities, .. } = self.sweep;
        let fitted: Vec<&Setting> = settings.iter().filter(|setting| !setting.rows.is_empty()).collect();
        let count = if self.abridged { fitted.len().min(SETTINGS) } else { fitted.len() };
        let shown: Vec<&Setting> = (0..count).map(|at| fitted[at * (fitted.len() - 1) / (count - 1).max(1)]).collect();
        if self.abridged {
            let ranked = ranking.iter().map(|movement| &*movement.quantity).chain(quantities.iter().copied());
            let mut kept = FxHashSet::default();
            ranked.for_each(|quantity| _ = kept.len() < ROWS / count && kept.insert(&quantity.name));
            quantities.retain(|quantity| kept.contains(&quantity.name));
        }
        let mut blocks: FxHashMap<&str, Vec<Line>> = quantities.iter().map(|it| (&*it.name, Vec::new())).collect();
        let mut rows = 0;
        for setting in shown {
            for (quantity, summary) in &setting.rows {
                let Some(block) = blocks.get_mut(&*quantity.name) else { continue };
                let mut row = vec![labels.labelled(&quantity.name)];
                row.extend((families.len() > 1).then(|| (setting.family + 1).to_string()));
                row.extend(setting.values.iter().map(|&value| plain(value)));
                row.extend(cells(summary, quantity.integer, None));
                row.push(if setting.converged() { "" } else { "!" }.to_owned());
                block.push(Line::Cells(row));
                rows += 1;
            }
        }
        let blocks = quantities.iter().filter_map(|quantity| blocks.remove(&*quantity.name));
        let lines: Vec<Line> =
            blocks.flat_map(|block| [Line::Text(String::new())].into_iter().chain(block)).skip(1).collect();
        let prior = (families.len() > 1).then(|| "prior".to_owned());
        let columns = [String::new()].into_iter().chain(prior).chain(names.iter().cloned());
        let columns: Vec<String> = columns.chain(header(probabilities, false)).chain([String::new()]).collect();
        grid(&columns, 1, &lines) + &self.legend(rows)
    }

    fn legend(&self, rows: usize) -> String {
        let settings = &self.sweep.settings;
        let all: usize = settings.iter().map(|setting| setting.rows.len()).sum();
        let mut legend = String::new();
        if settings.iter().any(|setting| setting.run.is_some() && !setting.converged()) {
            legend += "\n! marks a setting that cannot be trusted.";
        }
        if rows < all {
            let (rows, all) = (grouped(rows), grouped(all));
            legend += &format!(
                "\n{rows} of {all} rows are shown. --variables NAME shows all of one variable, and --format csv of all."
            );
        }
        if legend.is_empty() { legend } else { format!("\n{legend}") }
    }

    fn ranking(&self, ranking: &[Movement]) -> String {
        let (columns, lines, legend) = self.ranking_table(ranking);
        format!("What moves most:\n{}\n\n{}", grid(&columns, 1, &lines), paragraph("", &legend))
    }

    /// Its header, its lines and its legend.
    pub(super) fn ranking_table(&self, ranking: &[Movement]) -> (Vec<String>, Vec<Line>, String) {
        let Sweep { names, labels, .. } = self.sweep;
        let mut columns = strings(["", "shift", "sd ratio"]);
        columns.extend(names.iter().map(|name| format!("stable for {name}")));
        let range = |stable: &Stable| match *stable {
            Stable::Throughout => "all".to_owned(),
            Stable::Between(from, to) => format!("{} to {}", plain(from), plain(to)),
            Stable::Nowhere => "none".to_owned(),
        };
        let figure = |number: f64| if number < 100.0 { rounded(number, -2) } else { significant(number, 3) };
        let line = |Movement { quantity, shift, spread, stable, .. }: &Movement| {
            let figures = [labels.labelled(&quantity.name), figure(*shift), figure(*spread)];
            Line::Cells(figures.into_iter().chain(stable.iter().map(range)).collect())
        };
        let count = if self.abridged { ranking.len().min(RANKED) } else { ranking.len() };
        let mut lines: Vec<Line> = ranking[..count].iter().map(line).collect();
        lines.extend(
            (count < ranking.len()).then(|| Line::Text(format!("  ... {} more", grouped(ranking.len() - count)))),
        );
        let answer = match ranking.iter().filter(|movement| movement.moves).count() {
            0 => "The settings make little difference: no variable moves.".to_owned(),
            moving => format!(
                "The settings matter, for {} of {}.",
                grouped(moving),
                counted(ranking.len(), "variable", "variables")
            ),
        };
        let legend = format!(
            "{answer} Among the settings that pass their checks, shift is the range of the posterior mean in \
             posterior sds, and sd ratio the greatest sd over the least. A variable is stable while its mean moves by \
             under {TOLERANCE} sd, and its sd by under {}%.",
            100.0 * TOLERANCE
        );
        (columns, lines, legend)
    }

    /// The tidy table's columns before the variable. A varied name gives way to a column that is always there.
    fn setting_columns(&self, later: &[String]) -> Vec<String> {
        let is_taken =
            |name: &String| later.contains(name) || ["setting", "prior", "converged"].contains(&name.as_str());
        let names = self.sweep.names.iter().map(|name| if is_taken(name) { format!("{name}__") } else { name.clone() });
        let prior = self.has_priors().then(|| "prior".to_owned());
        ["setting".to_owned()].into_iter().chain(prior).chain(names).chain(["converged".to_owned()]).collect()
    }

    fn has_priors(&self) -> bool {
        self.sweep.families.iter().any(|priors| !priors.is_empty())
    }

    fn by_name(&self, values: impl Iterator<Item = Value>) -> Map<String, Value> {
        self.sweep.names.iter().cloned().zip(values).collect()
    }

    fn setting_json(&self, setting: &Setting) -> Value {
        let Setting { number, values, family, seed, problems, notes, run, rows } = setting;
        let variables = rows.iter().map(|(quantity, summary)| {
            let name = &quantity.name;
            (name.clone(), figures_json(summary, name, self.sweep.labels.labelled(name)))
        });
        let mut json = json!({
            "setting": number, "values": self.by_name(values.iter().map(|&value| value.into())),
            "priors": self.sweep.families[*family], "valid": run.is_some(), "converged": setting.converged(),
            "problems": problems, "notes": notes, "seed": seed,
        });
        if let Some(run) = run {
            let course = json!({
                "device": device_json(&run.device), "chains": run.chains, "warmup": run.warmup, "draws": run.draws,
                "step_size": run.step_size, "acceptance": run.acceptance, "divergences": run.divergences,
                "gradients": run.gradients,
            });
            course.as_object().into_iter().flatten().for_each(|(key, value)| json[key] = value.clone());
        }
        json["variables"] = Value::Object(variables.collect());
        json
    }

    fn movement_json(&self, Movement { quantity, shift, spread, moves, stable }: &Movement) -> Value {
        let range = |(name, stable): (usize, &Stable)| {
            let values = || self.sweep.settings.iter().map(|setting| setting.values[name]);
            match *stable {
                Stable::Throughout => json!([values().reduce(f64::min), values().reduce(f64::max)]),
                Stable::Between(from, to) => json!([from, to]),
                Stable::Nowhere => Value::Null,
            }
        };
        let stable = self.by_name(stable.iter().enumerate().map(range));
        json!({"variable": quantity.name, "shift": shift, "sd_ratio": spread, "moves": moves, "stable": stable})
    }
}

impl Report for SweepReport<'_> {
    fn table(&self) -> String {
        let quantities = self.quantities();
        if quantities.is_empty() {
            return self.account();
        }
        let (names, mut ranking) =
            (quantities.iter().map(|it| &it.name).collect::<FxHashSet<_>>(), self.sweep.ranking());
        ranking.retain(|movement| names.contains(&movement.quantity.name));
        let mut parts = vec![self.heading(), self.summaries(quantities, &ranking)];
        parts.extend((!ranking.is_empty()).then(|| self.ranking(&ranking)));
        parts.push(self.verdict());
        parts.join("\n\n")
    }

    fn json(&self) -> impl Serialize {
        let sweep = self.sweep;
        SweepJson {
            converged: sweep.converged(),
            problems: sweep.problems(),
            seed: sweep.seed,
            device: sweep.device().as_ref().map(device_json),
            planned: sweep.planned,
            shard: sweep.shard.map(|shard| shard.to_string()),
            settings: self,
            ranking: sweep.ranking().iter().map(|movement| self.movement_json(movement)).collect(),
        }
    }

    /// An invalid setting has one row, with no variable.
    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let figures = csv_header(&self.sweep.probabilities);
        let (header, blanks) = ([self.setting_columns(&figures), figures.clone()].concat(), figures.len());
        let rows = self.sweep.settings.iter().flat_map(move |setting| {
            let mut start = vec![setting.number.to_string()];
            start.extend(self.has_priors().then(|| self.sweep.families[setting.family].join("; ")));
            start.extend(setting.values.iter().map(|&it| if it.is_finite() { csv_number(it) } else { it.to_string() }));
            start.push(setting.converged().to_string());
            let rows = setting.rows.iter().map(|(quantity, summary)| csv_figures(quantity.name.clone(), summary));
            let rows = rows.chain(setting.rows.is_empty().then(|| vec![String::new(); blanks]));
            rows.map(move |row| [start.clone(), row].concat())
        });
        std::iter::once(header).chain(rows)
    }
}

#[derive(Serialize)]
struct SweepJson<'a> {
    converged: bool,
    problems: Vec<String>,
    seed: u64,
    device: Option<Value>,
    planned: usize,
    shard: Option<String>,
    #[serde(serialize_with = "settings_json")]
    settings: &'a SweepReport<'a>,
    ranking: Vec<Value>,
}

/// Streams the settings, since there may be millions of summaries.
fn settings_json<S: Serializer>(report: &SweepReport<'_>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(report.sweep.settings.iter().map(|setting| report.setting_json(setting)))
}
