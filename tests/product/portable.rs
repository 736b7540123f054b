//! The portable form of the shaders needs no optional feature, and translates for Metal, DirectX and Vulkan.
//!
//! With `MANYCHAIN_SHADERS=FOLDER` the shaders are also written there, which is how `web/test` gives them to Chromium.

#[path = "../../benches/suite.rs"]
mod benchmarks;

use std::error::Error;
use std::path::Path;

use manychain::backend::gpu;
use manychain::checks::models::{BRANCHING, GROWING, RAGGED, RECURRENCES, SCANS, SCATTERED, wide};
use manychain::ir::Model;
use manychain::lower::Compiler;
use manychain::stan::{Sources, check};
use manychain::{Data, Precision, Program};
use naga::back::{hlsl, msl, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rayon::prelude::*;

const PRECISIONS: [Precision; 3] = [Precision::Single, Precision::WideEnergy, Precision::Wide];
/// Few chains get many slices, and many get few.
const CHAINS: [usize; 2] = [64, 8192];

/// What goes wrong with the shaders of a model.
pub fn faults(name: &str, model: &Model, precision: Precision) -> Vec<String> {
    let mut shaders = CHAINS.map(|chains| gpu::portable_shaders(model, precision, chains).unwrap()).to_vec();
    shaders.dedup();
    let fault = |(number, shader): (usize, &String)| {
        let name = format!("{name}_{precision:?}_{number}.wgsl");
        if let Some(folder) = std::env::var_os("MANYCHAIN_SHADERS") {
            std::fs::write(Path::new(&folder).join(&name), shader).unwrap();
        }
        translate(shader).err().map(|error| format!("{name}: {error}"))
    };
    shaders.iter().flatten().enumerate().filter_map(fault).collect()
}

fn translate(shader: &str) -> Result<(), Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(shader).map_err(|error| error.emit_to_string(shader))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::empty());
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(shader))?;
    spv::write_vec(&module, &info, &spv::Options::default(), None)?;
    let metal = msl::Options { lang_version: (2, 0), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &metal, &Default::default())?;
    let direct_x =
        hlsl::Writer::new(String::new(), &Default::default(), &Default::default()).write(&module, &info, None)?;
    // A writer that cannot translate an entry point says so only here.
    metal.entry_point_names.into_iter().next().ok_or("the MSL has no entry point")??;
    direct_x.entry_point_names.into_iter().next().ok_or("the HLSL has no entry point")??;
    Ok(())
}

fn compile(mut sources: Sources, data: &Data) -> Model {
    Compiler::new(&check(&mut sources).unwrap(), data, 1).unwrap().model().unwrap()
}

#[track_caller]
fn assert_all_translate(models: &[(String, Model)]) {
    let all = |(name, model): &(String, Model)| PRECISIONS.map(|precision| faults(name, model, precision)).concat();
    assert_eq!(models.par_iter().flat_map_iter(all).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn portable_shaders_of_the_examples_translate() {
    let folders = std::fs::read_dir("examples").unwrap().map(|entry| entry.unwrap().path());
    let models = folders.filter(|folder| folder.is_dir()).map(|folder| {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let [table, settings] = ["data.csv", "settings.json"].map(|file| Data::read(folder.join(file)).unwrap());
        let data = match name {
            "collinear" => table.bind("X", &["A..E"]),
            "yield_pca" => table.bind("yields", &["1..30"]).missing_as_nan(),
            _ => table,
        };
        let data = Program::read(folder.join("model.stan")).unwrap().bind(&data.merge(settings)).unwrap();
        (format!("example_{name}"), compile(Sources::read(folder.join("model.stan")).unwrap(), &data))
    });
    let models: Vec<_> = models.collect();
    assert!(models.len() >= 3);
    assert_all_translate(&models);
}

/// They reach the parts of the writer that no example or benchmark needs.
#[test]
fn portable_shaders_of_the_device_checks_translate() {
    let programs = [SCATTERED, BRANCHING, GROWING, RAGGED, RECURRENCES, SCANS, &wide(71)];
    let model = |(number, program)| (format!("check_{number}"), compile(Sources::new("check", program), &Data::new()));
    assert_all_translate(&programs.into_iter().enumerate().map(model).collect::<Vec<_>>());
}

#[test]
fn portable_shaders_of_the_benchmarks_translate() {
    let model = |case: &benchmarks::Case| (format!("benchmark_{}", case.name), case.model(case.rows).unwrap());
    assert_all_translate(&benchmarks::CASES.par_iter().map(model).collect::<Vec<_>>());
}

#[test]
fn a_shader_that_needs_an_optional_feature_is_not_portable() {
    let shader = |ty| format!("@compute @workgroup_size(1) fn main() {{ var x = {ty}(1); }}");
    assert!(translate(&shader("f32")).is_ok());
    assert!(translate(&format!("enable f16; {}", shader("f16"))).is_err());
}
