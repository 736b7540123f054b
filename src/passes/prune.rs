//! Removes the statements that nothing depends on.

use crate::ir::{Block, MemoryId, Op, Program, Role, Stmt};

/// Statements are numbered from the program's end, so that a later one has a lower number.
struct Liveness {
    names: Vec<bool>,
    /// For each memory, the number of the last statement whose write a live load may see.
    read_after: Vec<usize>,
    /// For each memory, how many loops are around its declaration.
    depths: Vec<usize>,
    /// The number at which each open loop ends.
    loops: Vec<usize>,
    /// Whether each statement is needed.
    needed: Vec<bool>,
    next: usize,
    changed: bool,
}

pub fn prune(program: &mut Program) {
    let read_after =
        program.memories.iter().map(|memory| if matches!(memory.role, Role::Local) { usize::MAX } else { 0 });
    let mut liveness = Liveness {
        names: vec![false; program.names.len()],
        read_after: read_after.collect(),
        depths: vec![0; program.memories.len()],
        loops: Vec::new(),
        needed: Vec::new(),
        next: 0,
        changed: true,
    };
    liveness.find_depths(&program.body, 0);
    while std::mem::take(&mut liveness.changed) {
        liveness.next = 0;
        liveness.mark(&program.body);
    }
    sweep(&mut program.body, &mut liveness.needed.into_iter());
}

impl Liveness {
    fn find_depths(&mut self, block: &[Stmt], depth: usize) {
        for stmt in block {
            self.needed.push(false);
            if let Stmt::Declare { memory, .. } = stmt {
                self.depths[memory.index()] = depth;
            }
            stmt.blocks().for_each(|inner| self.find_depths(inner, depth + usize::from(stmt.is_loop())));
        }
    }

    fn read(&mut self, memory: MemoryId, at: usize) {
        // A load in a loop sees the writes of all that loop, unless the memory starts anew in each turn.
        let end = self.loops.get(self.depths[memory.index()]).copied();
        let read_after = &mut self.read_after[memory.index()];
        if end.unwrap_or(at) < *read_after {
            *read_after = end.unwrap_or(at);
            self.changed |= end.is_some();
        }
    }

    /// Tells whether the block has a needed statement.
    fn mark(&mut self, block: &[Stmt]) -> bool {
        let mut any = false;
        for stmt in block.iter().rev() {
            let at = self.next;
            self.next += 1;
            let needed = match stmt {
                Stmt::Let(name, _) => self.names[name.index()],
                Stmt::Declare { memory, .. } | Stmt::Grow { memory, .. } => self.read_after[memory.index()] <= at,
                Stmt::Store(place, _) | Stmt::Add(place, _) => self.read_after[place.memory.index()] <= at,
                Stmt::Target(..) | Stmt::Check { .. } | Stmt::Print { .. } => true,
                Stmt::If { then, otherwise, .. } => self.mark(then) | self.mark(otherwise),
                Stmt::For(crate::ir::Loop { body, .. }) | Stmt::While { body, .. } => {
                    self.loops.push(at);
                    let needed = self.mark(body);
                    if let (true, Stmt::While { running, .. }) = (needed, stmt) {
                        self.read(*running, at);
                    }
                    self.loops.pop();
                    needed
                }
            };
            if needed {
                stmt.operands()
                    .iter()
                    .filter_map(|value| value.name())
                    .for_each(|name| self.names[name.index()] = true);
                if let Stmt::Let(_, Op::Load(place)) = stmt {
                    self.read(place.memory, at);
                }
            }
            self.needed[at] = needed;
            any |= needed;
        }
        any
    }
}

fn sweep(block: &mut Block, needed: &mut impl Iterator<Item = bool>) {
    block.reverse();
    block.retain_mut(|stmt| {
        let keep = needed.next() == Some(true);
        stmt.blocks_mut().for_each(|inner| sweep(inner, needed));
        keep
    });
    block.reverse();
}
