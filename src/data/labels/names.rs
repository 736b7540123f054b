//! Gives every dimension of a program's variables its name and its labels.

use std::collections::{BTreeMap, BTreeSet};

use super::flow::Flow;
use super::{Dimension, Labels, Levels};
use crate::data::Data;
use crate::data::bind::declared::Size;
use crate::stan::tree::{Program, SizedType, Stmt};

struct Namer<'a> {
    labels: Labels,
    /// For each size, the dimensions that go by it: their labels, and their positions among the dimensions.
    kinds: BTreeMap<String, Vec<(Option<Levels>, usize)>>,
    variables: BTreeSet<&'a str>,
    taken: BTreeSet<String>,
}

impl Labels {
    /// The data has been bound to the program.
    pub(crate) fn of(program: &Program, data: &Data) -> Self {
        let flow = Flow::through(program, data);
        let variables = program.variables.iter().map(|variable| variable.name.as_str()).collect();
        let mut namer = Namer { labels: Self::default(), kinds: BTreeMap::new(), variables, taken: BTreeSet::new() };
        let blocks = [&program.transformed_data, &program.transformed_parameters, &program.generated_quantities];
        let derived = blocks.into_iter().flatten().filter_map(Stmt::declaration);
        // Parameters come first, for the plainest names.
        for declaration in program.parameters.iter().chain(&program.data).chain(derived) {
            let name = &program.variables[declaration.variable.0 as usize].name;
            namer.add(program, name, &declaration.ty, &[], &|dimension| flow.labels(declaration.variable, dimension));
        }
        let mut labels = namer.labels;
        let found = &data.found;
        labels.columns = found.columns.iter().map(|(name, (columns, _))| (name.clone(), columns.to_vec())).collect();
        let coded = found.levels.iter().filter(|(name, _)| labels.variables.contains_key(*name));
        labels.codes = coded.map(|(name, levels)| (name.clone(), levels.to_vec())).collect();
        labels
    }
}

impl<'a> Namer<'a> {
    /// `outer` has the sizes of the arrays around the enclosing tuples.
    fn add(
        &mut self,
        program: &'a Program,
        variable: &str,
        ty: &SizedType,
        outer: &[Size<'a>],
        labels: &dyn Fn(usize) -> Option<Levels>,
    ) {
        let (SizedType::Numbers { sizes, .. } | SizedType::Tuple { sizes, .. }) = ty;
        let sizes: Vec<_> = outer.iter().copied().chain(sizes.iter().map(|size| Size::of(program, size))).collect();
        if let SizedType::Tuple { members, .. } = ty {
            for (member, number) in members.iter().zip(1..) {
                self.add(program, &format!("{variable}.{number}"), member, &sizes, labels);
            }
            return;
        }
        let mut positions = Vec::new();
        for (dimension, size) in sizes.iter().enumerate() {
            let stem = size.name().map_or_else(|| format!("{variable}_dim_{dimension}"), str::to_owned);
            positions.push(self.dimension(stem, size.name().is_some(), labels(dimension), &positions));
        }
        if !positions.is_empty() {
            self.labels.variables.insert(variable.to_owned(), positions);
        }
    }

    /// The dimension of this size and these labels that is not among those `used`, which is added if it is new.
    fn dimension(&mut self, stem: String, is_size: bool, labels: Option<Levels>, used: &[usize]) -> usize {
        let kinds = self.kinds.entry(stem.clone()).or_default();
        if let Some((_, known)) = kinds.iter().find(|(kind, known)| is_size && *kind == labels && !used.contains(known))
        {
            return *known;
        }
        let names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
        let is_own = |name: &str| is_size && name == stem;
        let mut free =
            names.filter(|name| !self.taken.contains(name) && (is_own(name) || !self.variables.contains(&**name)));
        let name = free.next().expect("the names have no end");
        let position = self.labels.dimensions.len();
        self.taken.insert(name.clone());
        self.labels.dimensions.push(Dimension { name, labels: labels.as_deref().map(<[String]>::to_vec) });
        kinds.push((labels, position));
        position
    }
}
