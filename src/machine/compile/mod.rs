//! From IR to bytecode.
//!
//! Each value is drafted in every form that a later statement might want: in a register, as the element that it was
//! loaded from, as an offset, as half of a multiply-add. Each use picks the best, and what nothing picked is dropped.

mod arithmetic;
mod control;
mod draft;
mod fuse;
mod index;
mod link;
mod memory;
mod values;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::draft::{Draft, Label, Life, Node, Operand, Variable, VariableId};
use self::memory::Storage;
use self::values::Definition;
use super::code::{Argument, Chore, Code, Home, Offset, Operation, Slot, Task};
use crate::ir::{Program, Role, Stmt, Value, Variation, walk};

/// The sinks, which lie at address zero and so are the origins of the memories that are placed at run time.
const SCALAR_ORIGIN: Operand = Operand::variable(0);
const LANE_ORIGIN: Operand = Operand::variable(1);
const ALIVE: Operand = Operand::variable(2);

pub(super) fn compile(program: &Program, width: usize) -> Code {
    let mut compiler = Compiler::new(program, width);
    compiler.block(&program.body);
    compiler.finish()
}

struct Compiler<'a> {
    program: &'a Program,
    variation: Variation,
    code: Code,
    variables: Vec<Variable>,
    /// The depth of the scope that sets each offset.
    offset_depths: Vec<usize>,
    labels: Label,
    constants: FxHashMap<u64, VariableId>,
    /// The variables that are constant, and their values.
    initial: Vec<(VariableId, Arc<Vec<f64>>)>,
    /// One for each name.
    definitions: Vec<Definition<'a>>,
    /// How many statements use each name.
    uses: Vec<u32>,
    /// One for each memory.
    storage: Vec<Storage>,
    fixed_bytes: usize,
    /// The blocks that are being compiled, the outermost first.
    scopes: Vec<Scope>,
    /// The diverging statements that are being compiled, after one for the whole program.
    regions: Vec<Region>,
}

/// A block's code so far. Adding to an outer scope hoists work out of the statement that is being compiled.
#[derive(Default)]
struct Scope {
    nodes: Vec<Node>,
    /// The offsets that hold `x factor + y`, by `(x, factor, y)`.
    offsets: FxHashMap<(Offset, i32, Offset), Offset>,
    /// The rows that hold a scalar register in every lane.
    broadcasts: FxHashMap<Operand, Operand>,
    /// It is there for a loop's body.
    turn: Option<Turn>,
    /// For a loop's body: what must follow the loop.
    afterwards: Vec<Draft>,
}

/// What is known of a loop's body.
struct Turn {
    /// The outer memories that it adds to, and does nothing else to.
    only_added: Vec<VariableId>,
    /// Those that it reads, and does not write.
    only_read: Vec<VariableId>,
    /// The index, if it is shared and counts up through many turns.
    rising: Option<Offset>,
}

/// A stretch of code that only some chains take.
#[derive(Clone, Copy)]
struct Region {
    /// One for those chains, and zero for the others.
    mask: Operand,
    end: Label,
}

impl<'a> Compiler<'a> {
    fn new(program: &'a Program, width: usize) -> Self {
        let mut uses = vec![0; program.names.len()];
        walk(&program.body, &mut |stmt| {
            stmt.operands().iter().filter_map(|value| value.name()).for_each(|name| uses[name.index()] += 1);
        });
        let fixed = [false, true, true].map(|varies| Variable { varies, size: 1, life: Life::Permanent });
        let mut compiler = Self {
            program,
            variation: Variation::of(program),
            code: Code { width, ..Code::default() },
            variables: fixed.into(),
            offset_depths: vec![0],
            labels: 1,
            constants: FxHashMap::default(),
            initial: Vec::new(),
            definitions: vec![Definition::default(); program.names.len()],
            uses,
            storage: Vec::new(),
            fixed_bytes: 0,
            scopes: vec![Scope::default()],
            regions: vec![Region { mask: ALIVE, end: 0 }],
        };
        compiler.place_memories();
        compiler
    }

    fn finish(mut self) -> Code {
        self.push(Node::Label(self.region().end));
        let nodes = draft::drop_unused(self.close().nodes, &self.variables);
        let mut code = self.code;
        let addresses = link::link(&mut code, &nodes, &self.variables);
        code.offsets = self.offset_depths.len();
        let used = self.initial.into_iter().filter(|&(id, _)| addresses[id as usize] != 0);
        code.constants = used.map(|(id, values)| (addresses[id as usize], values)).collect();
        for (id, memory) in self.storage.iter().map(|storage| storage.id).zip(&self.program.memories) {
            let (extent, origin) = (&code.extents[id.index()], self.storage[id.index()].origin);
            let home =
                Home { varies: extent.varies, start: addresses[origin.variable as usize], length: extent.length };
            match memory.role {
                Role::Input { .. } => code.input = home,
                Role::Output { .. } => code.output = home,
                Role::LogDensity => code.log_density = home,
                Role::Result => drop(code.results.insert(id, home)),
                Role::Local | Role::Table(_) | Role::Setting { .. } => {}
            }
        }
        code
    }

    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Let(name, op) => self.define(*name, op),
                Stmt::Declare { memory, sizes } => self.declare(*memory, sizes),
                Stmt::Grow { memory, size } => self.grow(*memory, *size),
                Stmt::Store(place, value) => self.write(place, *value, false),
                Stmt::Add(place, value) => self.write(place, *value, true),
                Stmt::Target(..) => unreachable!("terms are added to the log density before a program runs"),
                Stmt::Check { condition, site, values } => self.check(*condition, *site, values),
                Stmt::Print { site, values } => {
                    let values = self.operands(values);
                    self.chore(Task::Print(self.program.sites[site.index()].clone()), &values);
                }
                Stmt::If { condition, then, otherwise } => self.branch(*condition, then, otherwise),
                Stmt::For(counted) => self.counted_loop(counted),
                Stmt::While { running, body } => self.open_loop(*running, body),
            }
        }
    }

    /// Whether a value is held in lanes.
    fn varies(&self, value: Value) -> bool {
        self.code.width > 1 && self.variation.varies(value)
    }

    fn in_lanes(&self, operand: Operand) -> bool {
        self.variables[operand.variable as usize].varies
    }

    fn life(&self, operand: Operand) -> Life {
        self.variables[operand.variable as usize].life
    }

    fn depth(&self) -> usize {
        self.scopes.len() - 1
    }

    fn region(&self) -> Region {
        self.regions[self.regions.len() - 1]
    }

    fn close(&mut self) -> Scope {
        self.scopes.pop().unwrap_or_default()
    }

    fn nodes(&mut self) -> &mut Vec<Node> {
        let depth = self.depth();
        &mut self.scopes[depth].nodes
    }

    fn push(&mut self, node: Node) {
        self.nodes().push(node);
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        self.labels - 1
    }

    fn variable(&mut self, varies: bool, size: usize, life: Life) -> Operand {
        self.variables.push(Variable { varies, size, life });
        let variable = self.variables.len() as VariableId - 1;
        if matches!(life, Life::Local | Life::Cell) {
            self.push(Node::Birth(variable));
        }
        Operand::variable(variable)
    }

    fn constant(&mut self, values: Arc<Vec<f64>>) -> Operand {
        let constant = self.variable(false, values.len(), Life::Constant);
        self.initial.push((constant.variable, values));
        constant
    }

    fn temporary(&mut self, varies: bool) -> Operand {
        self.variable(varies, 1, Life::Temporary)
    }

    fn new_offset(&mut self, depth: usize) -> Operand {
        self.offset_depths.push(depth);
        Operand::offset(self.offset_depths.len() as Offset - 1)
    }

    /// Adds an instruction that does nothing but write its first operand.
    fn emit(&mut self, operation: Operation, operands: &[Operand]) {
        self.emit_at(self.depth(), operation, operands);
    }

    fn emit_at(&mut self, depth: usize, operation: Operation, operands: &[Operand]) {
        self.scopes[depth].nodes.push(Node::Instruction(Draft { pure: true, ..effect(operation, operands) }));
    }

    /// Adds an instruction that must run whether or not anything reads its result.
    fn emit_effect(&mut self, operation: Operation, operands: &[Operand]) {
        self.push(Node::Instruction(effect(operation, operands)));
    }

    fn chore(&mut self, task: Task, arguments: &[Operand]) {
        self.guarded_chore(Operation::Chore, &[], task, arguments);
    }

    /// Adds an instruction, with its own operands, that decides whether to do a chore.
    fn guarded_chore(&mut self, guard: fn(u32) -> Operation, operands: &[Operand], task: Task, arguments: &[Operand]) {
        let Region { mask, end } = self.region();
        let mut draft = effect(guard(self.code.chores.len() as u32), operands);
        draft.operands.push(mask);
        draft.operands.extend_from_slice(arguments);
        self.push(Node::Instruction(draft));
        let mask = Argument { varies: true, slot: Slot::default() };
        self.code.chores.push(Chore { task, mask, arguments: Vec::new(), escape: end as usize });
    }
}

fn effect(operation: Operation, operands: &[Operand]) -> Draft {
    let operands = (0..4).map(|at| operands.get(at).copied().unwrap_or(Operand::NONE)).collect();
    Draft { operation, operands, pure: false }
}
