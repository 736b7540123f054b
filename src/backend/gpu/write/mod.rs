//! Writes a planned program as a WGSL kernel.
//!
//! Names are `v0`, `v1`, ... and private memories `m0`, `m1`, ..., so none of the user's text reaches a shader.

/// Appends a formatted line to a writer's text.
macro_rules! put {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.line(&line);
    }};
}

mod collective;
mod hazards;
mod memory;
mod operation;
mod product;
mod scan;
mod serial;

use self::hazards::Hazards;
use self::memory::Element;
use super::kernels::Kernel;
use super::layout::{BINDINGS, Failure, Stage, Vector};
use super::library;
use super::plan::{Arithmetic, Facts, Home, MOST_HELD, NEEDS, Number, Plan, Ranges, Space, Tile, work};
use super::tables::Tables;
use crate::ir::{Binary, MemoryId, Op, Program, Role, Stmt, walk};

const CHAINS: &str = include_str!("../../../../shaders/chains.wgsl");
const EXCHANGE: &str = include_str!("../../../../shaders/exchange.wgsl");
const STEPS: &str = include_str!("../../../../shaders/steps.wgsl");
const BANDS: &str = include_str!("../../../../shaders/bands.wgsl");
const LEAPFROG: &str = include_str!("../../../../shaders/leapfrog.wgsl");
const ENERGY: &str = include_str!("../../../../shaders/energy.wgsl");

/// The turns after which a loop that has no known bound fails its chain, unless the data is longer.
const MOST_TURNS: usize = 1 << 16;

/// A whole shader: an entry point, and the program that it runs.
pub fn kernel(kernel: Kernel, plan: &Plan, tables: &Tables, dimension: usize, is_crowded: bool) -> String {
    let mut writer = Writer {
        plan,
        facts: &plan.facts,
        tables,
        ranges: plan.facts.ranges.clone(),
        hazards: Hazards::default(),
        text: String::new(),
        depth: 0,
        can_fail: false,
        most_turns: (2 * tables.longest()).clamp(MOST_TURNS, 1 << 30),
    };
    writer.variables();
    writer.nest("fn run(band: i32)", |writer| writer.program());
    writer.interface();
    writer.constants(dimension);
    put!(writer, "const CROWDED = {is_crowded};");
    let mut parts = Vec::new();
    if let Some((product, multiplier)) = &plan.facts.product {
        writer.product_interface(product, *multiplier);
        parts.push(multiplier.source());
    }
    match (kernel, &plan.facts.banded) {
        (Kernel::Leapfrog, None) => parts.extend([LEAPFROG, STEPS]),
        (Kernel::Leapfrog, Some(_)) => parts.extend([BANDS, STEPS]),
        (Kernel::Energy, _) => parts.push(ENERGY),
    }
    parts.extend([&writer.text, CHAINS, EXCHANGE]);
    library::link(&parts.join("\n"))
}

/// Roughly how many operations a program is once a driver has inlined every function, as drivers do.
pub fn inlined_size(program: &Program, arithmetic: Arithmetic) -> usize {
    let mut size = 0;
    walk(&program.body, &mut |stmt| {
        let (name, value) = match *stmt {
            Stmt::Let(name, Op::Unary(op, _)) => (snake_name(op), name.into()),
            Stmt::Let(name, Op::Binary(op, ..)) => (snake_name(op), name.into()),
            Stmt::Add(_, value) => (snake_name(Binary::Add), value),
            _ => return size += 1,
        };
        size += library::inlined_size(&format!("{}_{name}", arithmetic.number(program.type_of(value)).prefix())).max(1);
    });
    size
}

struct Writer<'a> {
    plan: &'a Plan,
    facts: &'a Facts,
    tables: &'a Tables,
    /// As they are at the statement being written: in an unrolled loop, more ints are constant.
    ranges: Ranges,
    hazards: Hazards,
    text: String,
    depth: usize,
    can_fail: bool,
    most_turns: usize,
}

impl Writer<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend([&"    ".repeat(self.depth), line, "\n"]);
    }

    /// Writes a header, and then a body in braces.
    fn nest(&mut self, header: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{header} {{").trim_start());
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    fn find(&self, wanted: fn(&Role) -> bool) -> Option<MemoryId> {
        let mut used = self.facts.memories().filter(|&id| *self.plan.homes.get(id) != Home::Unused);
        used.find(|&id| wanted(&self.facts.program.memory(id).role))
    }

    /// The pages of words, or those of quads, and the function that reads a table which spans several.
    fn pages(&mut self, has_quads: bool) {
        let Tables { pages, page_words, .. } = self.tables;
        let (name, ty, length) =
            if has_quads { ("quad", "vec4<u32>", page_words / 4) } else { ("word", "u32", *page_words) };
        let pages: Vec<_> = (0..pages.len()).filter(|&page| pages[page].has_quads == has_quads).collect();
        for page in &pages {
            put!(self, "@group(0) @binding({}) var<storage, read> page{page}: array<{ty}>;", BINDINGS.len() + page);
        }
        if let [earlier @ .., last] = &pages[..]
            && !earlier.is_empty()
        {
            self.nest(&format!("fn paged_{name}(at: i32) -> {ty}"), |writer| {
                for (page, start) in earlier.iter().map(|page| (page, page * length)) {
                    put!(writer, "if at < {} {{ return page{page}[at - {start}]; }}", start + length);
                }
                put!(writer, "return page{last}[at - {}];", last * length);
            });
        }
    }

    /// The tables, and the private memories that no `Declare` makes where it stands.
    fn variables(&mut self) {
        self.pages(false);
        self.pages(true);
        for id in self.facts.memories() {
            let is_local_cell = self.is_cell(id) && !matches!(self.facts.program.memory(id).role, Role::LogDensity);
            if *self.plan.homes.get(id) == Home::Private && !is_local_cell {
                put!(self, "var<private> m{}: {};", id.0, self.memory_type(id));
            }
        }
    }

    /// The functions through which the trajectory gives the program its input and takes its results.
    fn interface(&mut self) {
        let at = Element::at("i");
        let output = self.find(|role| matches!(role, Role::Output { .. }));
        self.nest("fn set_input(i: i32, centre: Wide, offset: f32)", |writer| {
            if let Some(input) = writer.find(|role| matches!(role, Role::Input { .. })) {
                let is_wide = writer.facts.numbers.memory(input) == Number::Wide;
                let sum = if is_wide { "wide_add_f32(centre, offset)" } else { "centre.x + opaque(centre.y + offset)" };
                put!(writer, "let position = {sum};");
                writer.store(input, &at, "position");
            }
            if let Some(output) = output {
                writer.store(output, &at, &format!("{}()", writer.facts.numbers.memory(output).type_name()));
            }
        });
        let slope = output.map(|id| self.facts.numbers.memory(id).convert(self.load(id, &at), Number::Single));
        put!(self, "fn take_output(i: i32) -> f32 {{ return {}; }}", slope.as_deref().unwrap_or("0.0"));
        let total = self.find(|role| matches!(role, Role::LogDensity)).map(|id| format!("m{}", id.0));
        put!(self, "fn log_density() -> Wide {{ return {}; }}", total.as_deref().unwrap_or("Wide()"));
        self.nest("fn meet()", |writer| {
            if writer.facts.tile.slices > 1 {
                writer.barrier(Space::Workgroup);
                if writer.plan.homes.words(Space::Chain) > 0 {
                    writer.barrier(Space::Chain);
                }
            }
        });
    }

    fn constants(&mut self, dimension: usize) {
        let (tile @ Tile { chains, slices }, homes) = (self.facts.tile, &self.plan.homes);
        let (chains, owned) = (chains as usize, dimension.div_ceil(slices as usize));
        let held = owned <= MOST_HELD;
        let sizes = [
            ("CHAINS", chains),
            ("SLICES", slices as usize),
            ("DIMENSION", dimension),
            ("OWNED", owned),
            ("HELD_LENGTH", if held { owned.max(1) } else { 1 }),
            ("NEARBY_WORDS", (homes.words(Space::Workgroup) * chains).max(4)),
            ("EXCHANGE_WORDS", (self.plan.exchange_words * tile.exchange_stride() * chains).max(1)),
            ("SCRATCH_WORDS", self.plan.scratch_words()),
            ("CHAIN_SCRATCH_WORDS", homes.words(Space::Chain)),
            ("MOST_TURNS", self.most_turns),
            ("NEEDS", NEEDS),
            ("VECTORS", Vector::ALL.len()),
            ("FOLDED", work::folded(slices) as usize),
        ];
        sizes.iter().for_each(|(name, size)| put!(self, "const {name} = {size};"));
        put!(self, "const HELD = {held};");
        put!(self, "const BANDED = {};", self.facts.banded.is_some());
        for stage in [Stage::Share, Stage::Gather] {
            put!(self, "const {} = {}u;", constant_name(stage), stage as u32);
        }
        put!(self, "const CAN_FAIL = {};", self.can_fail);
        Vector::ALL.iter().for_each(|&vector| put!(self, "const {} = {};", constant_name(vector), vector as u32));
        Failure::ALL.iter().for_each(|&failure| put!(self, "const {} = {}u;", constant_name(failure), failure as u32));
    }
}

/// The name of an enum's variant as shaders spell it: `Log1pExp` is `log1p_exp`.
fn snake_name(variant: impl std::fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

fn constant_name(variant: impl std::fmt::Debug) -> String {
    snake_name(variant).to_ascii_uppercase()
}
