//! A fit's draws in CmdStan's files: a CSV for each chain, and the JSON that CmdStanPy finds them by.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::export::{Rows, Spellings, number, unwritten};
use crate::api::{Belongs, Contents, Destination, Element, Fit, Result, Selection};
use crate::error::Error;
use crate::sampler::Sampler;

const CONFIG: &str = "chain_1_config.json";
const SAMPLER_COLUMNS: &str = "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__";
const SPELLINGS: Spellings = ["nan", "inf", "-inf"];
/// The release of Stan whose files these are like.
const STAN_VERSION: [&str; 3] = ["2", "39", "0"];

impl Fit {
    /// Writes the draws of some whole variables as Stan CSV, to the writers that `create` gives for the files' names.
    ///
    /// They are `chain_1.csv`, `chain_2.csv` and so on, and `chain_1_config.json`. One is open at a time.
    pub fn write_stan_csv<W: Write>(
        &self,
        selection: &Selection,
        mut create: impl FnMut(&str) -> io::Result<W>,
    ) -> Result<()> {
        let (header, columns) = self.stan_columns(selection)?;
        let start = |text: &mut Vec<u8>, chain, iteration| self.stan_statistics(text, chain, iteration);
        let rows = Rows { fit: self, selection, columns, spellings: SPELLINGS, start: &start };
        let finish = |file: Option<(usize, W)>| {
            file.map_or(Ok(()), |(_, mut out)| out.write_all(self.stan_times().as_bytes()).and_then(|()| out.flush()))
        };
        let mut open: Option<(usize, W)> = None;
        let written = rows.write(|chain, text| {
            if open.as_ref().is_none_or(|(current, _)| *current != chain) {
                finish(open.take())?;
                let (_, out) = open.insert((chain, create(&file_name(chain))?));
                out.write_all(self.stan_preamble(chain, &header).as_bytes())?;
            }
            open.iter_mut().try_for_each(|(_, out)| out.write_all(text))
        })?;
        let configure = |mut out: W| writeln!(out, "{:#}", self.stan_config()).and_then(|()| out.flush());
        written.and_then(|()| finish(open)).and_then(|()| configure(create(CONFIG)?)).map_err(|cause| unwritten(&cause))
    }

    /// The same in a new folder. With `overwrite` it may replace one that was written like this, but nothing else.
    pub fn save_stan_csv(&self, selection: &Selection, folder: impl AsRef<Path>, overwrite: bool) -> Result<()> {
        let destination =
            Destination::claim_for(Contents { noun: "an export of Stan CSV", recognise }, folder, overwrite)?;
        destination.write(|folder| {
            self.write_stan_csv(selection, |name| std::fs::File::create(folder.join(name)).map(BufWriter::new))
        })
    }

    /// The header, and the columns in Stan's order: the first index runs fastest, and a tuple's members lie together.
    fn stan_columns(&self, selection: &Selection) -> Result<(String, Vec<(usize, bool)>)> {
        self.posterior().check(selection)?;
        if self.run().layout.draws() == 0 {
            return Err(Error::data("the fit has no draws to export").into());
        }
        let base = |name: &str| name.split('.').next().map(str::to_owned);
        let (mut header, mut columns) = (SAMPLER_COLUMNS.to_owned(), Vec::new());
        for leaves in self.variables().chunk_by(|first, second| base(&first.name) == base(&second.name)) {
            let all = leaves[0].elements.start..leaves[leaves.len() - 1].elements.end;
            let chosen = selection.within(&all).len();
            if chosen != 0 && chosen != all.len() {
                let name = base(&leaves[0].name).unwrap_or_default();
                return Err(Error::usage(format!("Stan CSV cannot hold a part of `{name}`"))
                    .note("name whole variables")
                    .into());
            }
            let first = columns.len();
            let elements = leaves
                .iter()
                .flat_map(|variable| (0..variable.elements.len()).map(move |offset| Element { variable, offset }));
            let mut named: Vec<_> = elements.take(chosen).map(|element| (stan_name(element), element)).collect();
            named.sort_unstable_by(|((a, _), _), ((b, _), _)| a.cmp(b));
            for ((_, name), element) in named {
                header.extend([",", &name]);
                columns.push((first + element.position() - all.start, element.variable.integer));
            }
        }
        Ok((header, columns))
    }

    /// No energies are kept. The depth is that of the least tree with as many steps.
    fn stan_statistics(&self, text: &mut Vec<u8>, chain: usize, iteration: usize) {
        let transition = self.run().transitions[self.run().layout.index(chain, iteration)];
        for figure in [transition.log_density, transition.acceptance, transition.step_size] {
            number(text, figure, false, SPELLINGS);
            text.push(b',');
        }
        let depth = u32::BITS - transition.steps.leading_zeros();
        let _ = write!(text, "{depth},{},{},nan", transition.steps, u8::from(transition.divergent));
    }

    fn stan_preamble(&self, chain: usize, header: &str) -> String {
        let run = self.run();
        let [major, minor, patch] = STAN_VERSION;
        let lines = [
            format!("# stan_version_major = {major}\n# stan_version_minor = {minor}\n# stan_version_patch = {patch}"),
            format!("# model = {}\n# method = sample\n#   sample", self.stan_model_name()),
            format!("#     num_samples = {}", run.layout.iterations * run.thinning),
            format!("#     num_warmup = {}\n#     save_warmup = false", run.effort.warmup.iterations),
            format!("#     thin = {}\n#     algorithm = hmc\n#     num_chains = {}", run.thinning, run.layout.chains),
            format!("# id = {}\n# random\n#   seed = {}", chain + 1, run.seed),
            format!("# manychain_version = {}", env!("CARGO_PKG_VERSION")),
            format!("# superchain = {}\n{header}", run.layout.superchain_of(chain) + 1),
            format!(
                "# Adaptation terminated\n# Step size = {}\n",
                run.transitions[run.layout.index(chain, 0)].step_size
            ),
        ];
        lines.join("\n")
    }

    fn stan_times(&self) -> String {
        let [warmup, sampling] =
            [self.run().effort.warmup, self.run().effort.sampling].map(|work| work.time.as_secs_f64());
        let (total, indent) = (warmup + sampling, "#               ");
        format!(
            "# \n#  Elapsed Time: {warmup:.3} seconds (Warm-up)\n{indent} {sampling:.3} seconds (Sampling)\n\
             {indent} {total:.3} seconds (Total)\n# \n"
        )
    }

    fn stan_config(&self) -> Value {
        let run = self.run();
        let files: Vec<_> = (0..run.layout.chains).map(file_name).collect();
        // Only NUTS has a limit to reach.
        let (engine, depth) = if run.sampler == Sampler::Nuts { ("nuts", 10) } else { ("static", u32::BITS) };
        let algorithm = json!({"value": "hmc", "hmc": {"engine": {"value": engine, engine: {"max_depth": depth}}}});
        json!({
            "stan_major_version": STAN_VERSION[0], "stan_minor_version": STAN_VERSION[1], "stan_patch_version": STAN_VERSION[2],
            "model_name": self.stan_model_name(),
            "method": {"value": "sample", "sample": {
                "num_samples": run.layout.iterations * run.thinning, "num_warmup": run.effort.warmup.iterations,
                "save_warmup": false, "thin": run.thinning, "algorithm": algorithm, "num_chains": run.layout.chains,
            }},
            "id": 1,
            "random": {"seed": run.seed},
            "output": {"file": files.join(","), "sig_figs": 17},
            "manychain_version": env!("CARGO_PKG_VERSION"),
        })
    }

    fn stan_model_name(&self) -> String {
        let file = self.program_files().next().map_or("", |(name, _)| name);
        let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
        stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_") + "_model"
    }
}

fn file_name(chain: usize) -> String {
    format!("chain_{}.csv", chain + 1)
}

/// What orders an element among its variable's columns, and its name there, such as `line.1.3` or `pairs.2:1`.
fn stan_name(element: Element<'_>) -> (Vec<usize>, String) {
    let (variable, indexes) = (element.variable, element.indexes());
    let ends = variable.members.iter().copied().chain([indexes.len()]);
    let (mut order, mut parts, mut start) = (Vec::new(), Vec::new(), 0);
    for (part, end) in variable.name.split('.').zip(ends) {
        order.push(part.parse().unwrap_or(0));
        order.extend(indexes[start..end].iter().rev());
        parts.push(indexes[start..end].iter().fold(part.to_owned(), |name, index| format!("{name}.{}", index + 1)));
        start = end;
    }
    (order, parts.join(":"))
}

/// An export holds its configuration, and the files that this lists.
fn recognise(folder: &Path) -> Option<Belongs> {
    let config: Value = serde_json::from_slice(&std::fs::read(folder.join(CONFIG)).ok()?).ok()?;
    let files = config["output"]["file"].as_str().filter(|_| config["manychain_version"].is_string())?;
    let files: rustc_hash::FxHashSet<std::path::PathBuf> = files.split(',').chain([CONFIG]).map(Into::into).collect();
    Some(Box::new(move |path| files.contains(path)))
}
