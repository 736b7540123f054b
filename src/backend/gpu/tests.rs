//! What can be checked of kernels with no adapter.

use std::mem::offset_of;

use wgpu::naga;

use super::kernels::{Blueprint, Kernel};
use super::layout::{Chain, Job};
use super::plan::{NEEDS, Tile};
use super::self_test::{self, Trial};
use super::{AdapterKind, Limits, library};
use crate::backend::Precision;
use crate::data::Data;
use crate::error::ErrorKind;
use crate::lower::Compiler;
use crate::stan::{Sources, check};

const TILE: Tile = Tile { chains: 8, slices: 16 };

fn blueprint(program: &str) -> Blueprint {
    let program = check(&mut Sources::new("test.stan", program)).unwrap();
    let model = Compiler::new(&program, &Data::new(), 1).unwrap().model().unwrap();
    Blueprint::new(&model, Precision::Single, Limits::WEB).unwrap()
}

fn source(program: &str, tile: Tile, kernel: Kernel) -> String {
    let blueprint = blueprint(program);
    blueprint.source(&blueprint.plan(tile, Default::default()).unwrap(), kernel)
}

/// The size of a struct in a shader, and its fields' names and offsets.
fn layout(source: &str, name: &str) -> (usize, Vec<(String, usize)>) {
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let (_, ty) = module.types.iter().find(|(_, ty)| ty.name.as_deref() == Some(name)).unwrap();
    let naga::TypeInner::Struct { members, span } = &ty.inner else { panic!("{name} is not a struct") };
    (*span as usize, members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize)).collect())
}

macro_rules! assert_same_layout {
    ($source:expr, $name:ident { $($field:ident),* }) => {
        let fields = vec![$((stringify!($field).to_owned(), offset_of!($name, $field))),*];
        assert_eq!(layout($source, stringify!($name)), (size_of::<$name>(), fields));
    };
}

#[test]
fn the_host_and_the_shaders_lay_records_out_alike() {
    let kernel = &source("parameters { real x; }", TILE, Kernel::Leapfrog);
    assert_same_layout!(
        kernel,
        Job { key, first_group, first_chain, vector_words, chunks, first_step, end_step, steps, zero }
    );
    assert_same_layout!(
        kernel,
        Chain { step_size, accepted, work_done, leapfrog_failure, energy_failure, kinetic_change, log_density }
    );
    assert_eq!(layout(kernel, "Report").1[1], ("chains".to_owned(), 4 * NEEDS));
    let test = &library::link(self_test::SOURCE);
    assert_same_layout!(
        test,
        Trial { zero, turns, one, tiny, huge, walk, sum_rest, product_rest, quotient_rest, long_sum, edges }
    );
}

/// The loops, solo statements and barriers of a program's energy, as one letter each.
fn outline(program: &str, tile: Tile) -> String {
    let source = source(program, tile, Kernel::Energy);
    let lines = source.lines().skip_while(|line| *line != "fn run() {").take_while(|line| *line != "}");
    let marks = [("+= SLICES", 'P'), ("for (", 'L'), ("workgroupBarrier", 'w'), ("storageBarrier", 's')];
    lines.filter_map(|line| marks.iter().find(|(text, _)| line.contains(text)).map(|(_, mark)| mark)).collect()
}

/// Each of three passes reads what other slices wrote in the one before.
fn passes(length: usize) -> String {
    format!(
        "parameters {{ real x; }} model {{ vector[{length}] a = sin(x * linspaced_vector({length}, 0, 1));
         for (k in 1:20) {{ vector[{length}] b = sin(a + reverse(a)); a = cos(b .* reverse(b)); }} target += a[7]; }}"
    )
}

#[test]
fn barriers_part_loops_that_share_memory_in_the_space_that_it_is_in() {
    // The first barrier is there because `a` takes over the word of the input, which every slice has just read.
    assert_eq!(outline(&passes(100), TILE), "wPwLPwPw");
    assert_eq!(outline(&passes(5000), TILE), "PsLPsPs");
}

#[test]
fn one_slice_needs_no_barrier() {
    assert!(outline(&passes(5000), Tile { chains: 32, slices: 1 }).chars().all(|mark| mark == 'L'));
}

#[test]
fn a_branch_that_chains_disagree_at_has_no_barrier_in_it() {
    let program = "parameters { vector[3000] x; } model { if (x[1] > 0) target += sin(sum(sin(x))); }";
    let source = source(program, TILE, Kernel::Leapfrog);
    let run: Vec<_> = source.lines().skip_while(|line| *line != "fn run() {").take_while(|line| *line != "}").collect();
    let barriers: Vec<_> = run.iter().filter(|line| line.contains("Barrier")).collect();
    assert!(!barriers.is_empty() && barriers.iter().all(|line| !line.starts_with("     ")), "{run:#?}");
}

#[test]
fn tiles_have_slices_for_rows_and_more_of_them_for_few_chains() {
    let tile =
        |program, chains| blueprint(program).choose(chains, AdapterKind::Discrete, Default::default()).unwrap().tile;
    let rows = "parameters { real x; } model { linspaced_vector(5000, 0, 1) ~ logistic(x, 1); }";
    assert!(tile(rows, 4096).slices >= 8 && tile(rows, 256).slices >= 64);
    let recurrence = "parameters { real x; } model { real y = 0; for (t in 1:500) y = sin(y + x); target += y; }";
    assert_eq!(tile(recurrence, 4096).slices, 1);
}

#[test]
fn names_in_a_program_do_not_reach_its_shader() {
    let program = "parameters { real secret; } model { if (secret > 0) reject(\"*/ secret\"); secret ~ std_normal(); }";
    assert!(Kernel::BOTH.iter().all(|&kernel| !source(program, TILE, kernel).contains("secret")));
}

#[test]
fn a_kernel_that_would_take_too_long_to_compile_is_refused() {
    let terms: String = (1..100).map(|k| format!("target += lgamma(exp({k}.5 * x));")).collect();
    let model = blueprint(&format!("parameters {{ real x; }} model {{ {terms} }}")).model;
    let error = Blueprint::new(&model, Precision::Wide, Limits::WEB).err().unwrap();
    assert!(error.kind == ErrorKind::Unsupported && error.message.contains("too long"), "{error}");
}
