//! What can be checked of kernels with no adapter.

use std::mem::offset_of;

use wgpu::naga;

use super::kernels::{Blueprint, Kernel};
use super::layout::{Chain, Job};
use super::plan::{Estimate, NEEDS, Subjects, Tile};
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
    blueprint.sources(&blueprint.plan(tile.into(), Default::default()).unwrap()).swap_remove(kernel as usize)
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
        Job { key, first_group, first_chain, vector_words, chunks, first_step, end_step, steps, bands, stage, zero }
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
    let lines = source.lines().skip_while(|line| *line != "fn run(band: i32) {").take_while(|line| *line != "}");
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
    let run: Vec<_> =
        source.lines().skip_while(|line| *line != "fn run(band: i32) {").take_while(|line| *line != "}").collect();
    let barriers: Vec<_> = run.iter().filter(|line| line.contains("Barrier")).collect();
    assert!(!barriers.is_empty() && barriers.iter().all(|line| !line.starts_with("     ")), "{run:#?}");
}

fn best(program: &str, chains: usize) -> Estimate {
    blueprint(program).estimates(chains, AdapterKind::Discrete)[0]
}

fn rows(count: usize) -> String {
    format!("parameters {{ real x; }} model {{ linspaced_vector({count}, 0, 1) ~ logistic(x, 1); }}")
}

fn regression(rows: usize, columns: usize) -> String {
    format!(
        "transformed data {{ matrix[{rows}, {columns}] X = linspaced_vector({rows}, 0, 1) * linspaced_row_vector({columns}, 1, 2); }}
         parameters {{ vector[{columns}] b; }} model {{ b ~ std_normal(); X[:, 1] ~ logistic(X * b, 1); }}"
    )
}

#[test]
fn rows_get_slices_and_more_of_them_for_few_chains() {
    let [many, few] = [4096, 256].map(|chains| best(&rows(5000), chains).shape);
    assert!(many.tile.slices >= 8 && few.tile.slices >= 64 && !few.banded, "{many:?} {few:?}");
}

#[test]
fn few_chains_on_many_rows_fill_the_card_with_bands() {
    let Estimate { shape, bands, .. } = best(&regression(50_000, 20), 128);
    assert!(shape.tile.chains >= 16 && 128 / shape.tile.chains * bands >= 128, "{shape:?} in {bands} bands");
}

#[test]
fn a_sum_is_banded_only_if_the_results_are_affine_in_it() {
    let is_bandable = |statements: &str| {
        let sum = "real total = sum(sin(x * linspaced_vector(5000, 0, 1)));";
        let model = blueprint(&format!("parameters {{ real x; }} model {{ {sum} {statements} }}")).model;
        !Subjects::of(&model, true).value.bandable.is_empty()
    };
    assert!(is_bandable("target += exp(x) * total - 3;"));
    for statements in ["target += square(total);", "target += x / total;", "if (total > 1) target += x;"] {
        assert!(!is_bandable(statements), "{statements}");
    }
    assert!(!is_bandable("target += total; if (total > 1) reject(\"large\");"));
}

#[test]
fn a_recurrence_is_scanned_only_if_it_is_linear() {
    let scans = |program: &str, kernel| source(program, TILE, kernel).matches("reach *= 2").count();
    let looped =
        |next| format!("parameters {{ real x; }} model {{ real y = 1; for (t in 1:500) y = {next}; target += y; }}");
    let nexts = ["y * x + sin(t * x)", "(x - y) / 3", "sin(y + x)", "y * y * x", "x / y", "y > 0 ? y : x"];
    assert_eq!(nexts.map(|next| scans(&looped(next), Kernel::Energy)), [1, 1, 0, 0, 0, 0]);
    assert_eq!(Kernel::BOTH.map(|kernel| scans(crate::checks::models::SCANS, kernel)), [7, 3]);
}

#[test]
fn a_wide_regression_keeps_no_sums_in_the_scratch_buffer() {
    let blueprint =
        Blueprint::new(&blueprint(&regression(2000, 300)).model, Precision::Single, Limits::LARGE_CARD).unwrap();
    let plans = blueprint.choose(4096, AdapterKind::Discrete, Default::default()).unwrap();
    assert!(plans.scratch_words <= 4 * 300 * plans.shape.tile.chains as usize, "{:?}", plans.shape);
    assert!(blueprint.sources(&plans)[0].contains("spread_block(first);"));
}

/// No software adapter has matrices of this size, so this is all that can be checked of them without a card.
#[test]
fn a_large_regression_gets_a_valid_kernel_on_a_large_cards_matrices() {
    let model = blueprint(&regression(20_000, 100)).model;
    let shaders = |chains| super::shaders(&model, Precision::Single, chains, AdapterKind::Discrete, Limits::LARGE_CARD);
    assert_eq!(shaders(128).unwrap().len(), 2);
    let module = naga::front::wgsl::parse_str(&shaders(8192).unwrap()[2]).unwrap();
    naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all())
        .validate(&module)
        .unwrap();
    let mut layouter = naga::proc::Layouter::default();
    layouter.update(module.to_ctx()).unwrap();
    let shared = module.global_variables.iter().filter(|(_, variable)| variable.space == naga::AddressSpace::WorkGroup);
    let bytes: u32 = shared.map(|(_, variable)| layouter[variable.ty].size.next_multiple_of(16)).sum();
    assert!(bytes <= Limits::LARGE_CARD.workgroup_bytes, "{bytes}");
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
