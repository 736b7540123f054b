//! Writes a wasm module's JavaScript bindings. An installed `wasm-bindgen` would have to match `Cargo.lock` exactly.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, module, folder] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("usage: manychain-bind MODULE.wasm FOLDER".into());
    };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    bindgen.input_path(module).out_name("manychain").web(true)?.omit_default_module_path(false);
    Ok(bindgen.remove_name_section(true).generate(folder)?)
}
