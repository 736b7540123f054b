//! Dry runs. The part of a program that all chains share can run when compiling, and so answer exactly what analysis
//! could only guess: whether an index is in range, how long a loop is, whether an element is written twice.

use rustc_hash::FxHashSet;

use super::edit::Writer;
use crate::ir::{Block, Failure, Loop, MemoryId, Program, Stmt, Value, Variation, walk};
use crate::machine::Outcome;

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// How many branches and loops around it chains may differ on. A dry run takes each of those exactly once.
    pub diverged: usize,
}

/// What a pass adds to a dry run.
pub trait Probe {
    /// Called before the program. What is declared here can be read after the run.
    fn start(&mut self, writer: &mut Writer<'_>);

    /// Called after each statement, shared or not.
    fn after(&mut self, writer: &mut Writer<'_>, stmt: &Stmt, context: Context);

    /// Called at the start of each turn of a loop that does not diverge.
    fn turn(&mut self, _writer: &mut Writer<'_>, _stmt: &Stmt) {}
}

/// Whether a statement with no blocks does the same in every chain.
pub fn is_shared(variation: &Variation, stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Let(name, _) => !variation.varies((*name).into()),
        Stmt::Declare { memory, .. } | Stmt::Grow { memory, .. } => !variation.memory_varies(*memory),
        Stmt::Store(place, _) | Stmt::Add(place, _) => !variation.memory_varies(place.memory),
        _ => false,
    }
}

/// The memories whose accesses a dry run cannot follow, because it does not know their sizes or indexes.
pub fn unwatchable(program: &Program, variation: &Variation) -> FxHashSet<MemoryId> {
    let varies = |values: &[Value]| values.iter().any(|&value| variation.varies(value));
    let mut found = FxHashSet::default();
    walk(&program.body, &mut |stmt| {
        found.extend(match stmt {
            Stmt::Declare { memory, sizes } => varies(sizes).then_some(*memory),
            Stmt::Grow { memory, .. } | Stmt::While { running: memory, .. } => Some(*memory),
            _ => stmt.place().filter(|place| varies(&place.indexes)).map(|place| place.memory),
        });
    });
    found
}

/// Runs a program's shared statements, with what the probe adds.
pub fn run(program: &Program, variation: &Variation, probe: &mut impl Probe) -> Result<Outcome, Failure> {
    let Program { names, memories, sites, .. } = program;
    let mut skeleton =
        Program { names: names.clone(), memories: memories.clone(), sites: sites.clone(), body: Vec::new() };
    let mut body = Vec::new();
    let mut writer = Writer::new(&mut skeleton, &mut body);
    probe.start(&mut writer);
    strip(&mut writer, &program.body, variation, probe, Context::default());
    skeleton.body = body;
    super::evaluate(skeleton, 0)
}

fn strip(writer: &mut Writer<'_>, block: &[Stmt], variation: &Variation, probe: &mut impl Probe, context: Context) {
    for stmt in block {
        let mut inner = |block: &Block| {
            let mut stripped = Vec::new();
            let mut writer = Writer::new(writer.program, &mut stripped);
            if stmt.is_loop() {
                probe.turn(&mut writer, stmt);
            }
            strip(&mut writer, block, variation, probe, context);
            stripped
        };
        let kept = match stmt {
            _ if variation.diverges(stmt) => {
                let context = Context { diverged: context.diverged + 1 };
                stmt.blocks().for_each(|block| strip(writer, block, variation, probe, context));
                None
            }
            Stmt::If { condition, then, otherwise } => {
                Some(Stmt::If { condition: *condition, then: inner(then), otherwise: inner(otherwise) })
            }
            Stmt::For(counted) => Some(Stmt::For(Loop { body: inner(&counted.body), ..*counted })),
            Stmt::While { running, body } => Some(Stmt::While { running: *running, body: inner(body) }),
            _ => is_shared(variation, stmt).then(|| stmt.clone()),
        };
        writer.block.extend(kept);
        probe.after(writer, stmt, context);
    }
}
