//! One choice of priors: its program, and which of the varied names one compiled model can leave open.

use std::sync::Arc;

use super::Settings;
use super::target::{Target, assigned, data_names, variable_name};
use crate::api::{Model, Program, Result};
use crate::backend::gpu::gradient_work;
use crate::data::{Data, Labels};
use crate::error::Error;
use crate::ir;
use crate::lower::{Compiler, Influence};
use crate::stan::tree::VariableId;

/// An error that this many settings from all over a sweep have in common is taken to be that of them all.
const TELLING_FAILURES: usize = 16;
/// If this many fail in different ways, the rest are not tried either.
const MOST_FAILURES: usize = 256;
/// How many times dearer a gradient may become through leaving names open, besides a device's slack.
const DEARER: f64 = 1.5;

/// A program with its priors replaced, and what the varied names mean in it.
pub struct Draft {
    pub program: Program,
    data: Data,
    /// One for each name. It is absent for a name that only other priors use.
    targets: Vec<Option<Target>>,
    seed: u64,
}

/// A draft that has compiled.
pub struct Family {
    pub draft: Draft,
    /// One valid setting, compiled by itself. It is the same in every shard, and so is all that is decided from it.
    pub probe: Model,
    pub probe_values: Vec<f64>,
}

/// What a device would rather do than compile again.
#[derive(Clone, Copy)]
pub struct Slack {
    /// More operations in each gradient.
    pub operations: f64,
    /// Hold this many numbers for each setting.
    pub numbers: usize,
}

/// One model for all the settings that differ only in the open names.
pub struct Shared {
    pub model: Arc<ir::Model>,
    /// One of those settings.
    first: Model,
    influence: Influence,
}

impl Draft {
    /// One for each choice of priors. It refuses a name that none of them has.
    pub fn all(
        program: &Program,
        data: &Data,
        families: &[Vec<String>],
        settings: &Settings,
        seed: u64,
    ) -> Result<Vec<Self>> {
        let varied = settings.names().iter().map(|name| variable_name(name));
        let inputs: Vec<&str> = varied.clone().chain(data.overridden()).collect();
        let replaced =
            |it: &Vec<String>| if it.is_empty() { Ok(program.clone()) } else { program.with_priors(it, &inputs) };
        let programs = families.iter().map(replaced);
        let programs = programs.collect::<Result<Vec<_>>>()?;
        let declares = |program: &Program, name: &str| data_names(program.tree()).any(|known| known == name);
        let is_known = |name: &str| programs.iter().any(|program| declares(program, name));
        if let Some(name) = varied.clone().find(|name| !is_known(name)) {
            return Err(unknown(program, name, !families[0].is_empty()));
        }
        let draft = |program: &Program| {
            let foreign = inputs.iter().filter(|name| is_known(name) && !declares(program, name));
            let data = foreign.fold(data.clone(), |data, name| data.without(name));
            Ok(Self { targets: targets(program, &data, settings)?, program: program.clone(), data, seed })
        };
        programs.iter().map(draft).collect()
    }

    /// Finds a valid setting, starting from the middle one. If there is none, it gives the first error.
    pub fn probe(self, settings: &Settings) -> Result<Family> {
        let count = settings.count();
        // Steps of about the golden ratio reach every setting, and soon reach all parts of a grid.
        let is_coprime =
            |step: &usize| (2..=*step).all(|factor| !step.is_multiple_of(factor) || !count.is_multiple_of(factor));
        let step = (count * 618 / 1000 + 1..).find(is_coprime).unwrap_or(1);
        let (mut position, mut errors) = (count / 2, Vec::<crate::Error>::new());
        loop {
            let probe_values = settings.values(position);
            match self.alone(&probe_values) {
                Ok(probe) => return Ok(Family { draft: self, probe, probe_values }),
                Err(error) => errors.push(error),
            }
            let is_common = errors.iter().all(|error| error.message() == errors[0].message());
            if errors.len() == count.min(if is_common { TELLING_FAILURES } else { MOST_FAILURES }) {
                let others = if errors.len() == count { "" } else { " that was tried" };
                let error = errors.swap_remove(0);
                return Err(if is_common {
                    error
                } else {
                    error.note(format!("every other setting{others} fails too"))
                });
            }
            position = (position + step) % count;
        }
    }

    /// Compiles one setting as a single fit would.
    pub fn alone(&self, values: &[f64]) -> Result<Model> {
        self.program.compile(&self.assigned(&self.data, values, |_| true)?, self.seed)
    }

    /// Compiles for a setting, and for those that differ from it only in the open names.
    pub fn shared(&self, values: &[f64], open: &[bool]) -> Result<Shared> {
        if !open.contains(&true) {
            return Ok(Shared::closed(self.alone(values)?));
        }
        let data = self.program.bind(&self.assigned(&self.data, values, |_| true)?)?;
        let compiler = Compiler::new(self.program.tree(), &data, self.seed).map_err(|it| self.program.error(it))?;
        self.opened(data, compiler, open)
    }

    /// A setting's own model, and the numbers that make the shared one into it.
    pub fn model(&self, shared: &Shared, values: &[f64], open: &[bool]) -> Result<(Model, Arc<Vec<f64>>)> {
        let Shared { model, first, influence } = shared;
        let data = self.assigned(first.data(), values, |name| open[name])?;
        let compiler = first.compiler().changed(influence, &data, self.seed).map_err(|it| self.program.error(it))?;
        let numbers = Arc::new(compiler.setting(influence));
        Ok((first.varied(data, compiler, model.at_setting(&numbers)), numbers))
    }

    /// What tells a setting's compiled model from others': the values that are not open.
    pub fn key(&self, values: &[f64], open: &[bool]) -> Vec<u64> {
        let closed = (0..values.len()).filter(|&name| self.targets[name].is_some() && !open[name]);
        closed.map(|name| values[name].to_bits()).collect()
    }

    /// For each name, whether no int and no size depends on it.
    pub fn openable(&self) -> Vec<bool> {
        // Compiling a prior also checks that it is proper, which may depend on any value.
        let is_posterior = !self.program.changes().without_likelihood;
        let is_open =
            |target: &Target| is_posterior && !Influence::of(self.program.tree(), &[target.variable]).is_structural;
        self.targets.iter().map(|target| target.as_ref().is_some_and(is_open)).collect()
    }

    fn opened(&self, data: Data, compiler: Compiler, open: &[bool]) -> Result<Shared> {
        let targets = self.targets.iter().zip(open).filter_map(|(target, &open)| target.as_ref().filter(|_| open));
        let variables: Vec<VariableId> = targets.map(|target| target.variable).collect();
        let influence = Influence::of(self.program.tree(), &variables);
        let model = compiler.opened(&influence).model().map_err(|cause| self.program.error(cause))?;
        let own = model.at_setting(&Arc::new(compiler.setting(&influence)));
        let first = Model::of_parts(&self.program, data, self.seed, compiler, own)?;
        Ok(Shared { model: Arc::new(model), first, influence })
    }

    fn assigned(&self, data: &Data, values: &[f64], wanted: impl Fn(usize) -> bool) -> Result<Data> {
        let names = (0..values.len()).filter(|&name| wanted(name));
        assigned(&self.program, data, names.filter_map(|name| Some((self.targets[name].as_ref()?, values[name]))))
    }
}

impl Family {
    /// Chooses the names to leave open, and compiles for the probe's group.
    ///
    /// A name stays closed if the compiler gains much from its value, as it does from the rows of a linear model.
    pub fn open(&self, slack: Slack) -> (Vec<bool>, Shared) {
        let Self { draft, probe, .. } = self;
        let affordable = DEARER * gradient_work(probe.compiled()) + slack.operations;
        let attempt = |open: Vec<bool>| {
            let shared =
                open.contains(&true).then(|| draft.opened(probe.data().clone(), probe.compiler().clone(), &open));
            let shared = shared?.ok().filter(|shared| gradient_work(&shared.model) <= affordable)?;
            (probe.compiler().setting(&shared.influence).len() <= slack.numbers).then_some((open, shared))
        };
        let all = draft.openable();
        let by_itself = |name: usize| attempt((0..all.len()).map(|other| other == name).collect()).is_some();
        let several = all.iter().filter(|&&open| open).count() > 1;
        let cheap = || attempt((0..all.len()).map(|name| several && all[name] && by_itself(name)).collect());
        attempt(all.clone()).or_else(cheap).unwrap_or_else(|| (vec![false; all.len()], Shared::closed(probe.clone())))
    }
}

impl Shared {
    fn closed(model: Model) -> Self {
        let influence = Influence::of(model.program().tree(), &[]);
        Self { model: Arc::clone(model.compiled()), first: model, influence }
    }
}

fn targets(program: &Program, data: &Data, settings: &Settings) -> Result<Vec<Option<Target>>> {
    let names = settings.names();
    let find = |name: &str, values| Target::find(program.tree(), name, values);
    let mut targets = Vec::<Option<Target>>::new();
    for (name, values) in names.iter().zip(settings.columns()) {
        // Labels come from the tables, and binding those needs the scalars.
        let by_labels = |error: crate::Error| {
            let scalars = names.iter().zip(settings.values(0)).filter(|(name, _)| !name.contains('['));
            let scalars: Vec<_> = scalars.filter_map(|(name, value)| Some((find(name, &[]).ok()??, value))).collect();
            let bound = assigned(program, data, scalars.iter().map(|(target, value)| (target, *value)));
            find(&Labels::of(program.tree(), &bound.map_err(|_| error)?).indexed(name), values)
        };
        let target = find(name, values).or_else(by_labels)?;
        let overlaps = |other: &Option<Target>| target.iter().zip(other).any(|(target, other)| target.overlaps(other));
        if let Some(other) = targets.iter().position(overlaps) {
            return Err(Error::usage(format!("`{}` and `{name}` vary the same element", names[other])).into());
        }
        targets.push(target);
    }
    Ok(targets)
}

fn unknown(program: &Program, name: &str, has_priors: bool) -> crate::Error {
    let unused = if has_priors { ", and no --prior uses it" } else { "" };
    let error = Error::data(format!("cannot vary `{name}`: the data block does not declare it{unused}"));
    if program.parameter_names().any(|parameter| parameter == name) {
        return error.note(format!("to vary its prior, write --prior '{name} ~ normal(0, s)' --vary s=VALUES")).into();
    }
    error.suggest(name, data_names(program.tree())).into()
}
