//! The library as the page's worker calls it. Results and faults reach JavaScript as plain objects.

mod finished;
mod job;
mod request;

use js_sys::Function;
use manychain::backend::gpu;
use manychain::{DeviceTest, Program};
use serde::Serialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

/// What went wrong, and the line of the user's program that it points at.
#[derive(Serialize)]
pub struct Fault {
    message: String,
    line: Option<usize>,
}

type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    fn new(cause: impl std::fmt::Display) -> Self {
        Self { message: format!("error: {cause}"), line: None }
    }
}

impl From<manychain::Error> for Fault {
    fn from(error: manychain::Error) -> Self {
        // A replaced prior is a source of its own, whose lines are not the editor's.
        Self { message: error.to_string(), line: error.line().filter(|_| error.file() == Some("program")) }
    }
}

impl From<Fault> for JsValue {
    fn from(fault: Fault) -> Self {
        object(&json!(fault))
    }
}

fn object(value: &Value) -> JsValue {
    js_sys::JSON::parse(&value.to_string()).unwrap_throw()
}

/// Gives the worker some progress, and tells whether it wants the work to go on.
fn tell(watch: &Function, progress: &Value) -> bool {
    watch.call1(&JsValue::NULL, &object(progress)).is_ok_and(|answer| answer.is_truthy())
}

/// A panic would otherwise reach the page as the one word "unreachable".
#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}

/// Whether the browser has an adapter, and why it cannot be used if it cannot.
#[wasm_bindgen]
pub async fn adapter() -> JsValue {
    let Some(adapter) = gpu::adapters().await.pop() else {
        return object(&json!({"found": false, "fault": "this browser offers no adapter"}));
    };
    let fault = gpu::Device::on(&adapter, &gpu::Options::default()).await.err().map(|error| error.message);
    object(&json!({"found": true, "is_software": adapter.is_software(), "fault": fault}))
}

/// Parses and type-checks a program.
#[wasm_bindgen]
pub fn check(program: &str) -> Result<()> {
    Ok(Program::new(program).map(drop)?)
}

/// Holds the adapter to the CPU, as `manychain devices --test` does.
#[wasm_bindgen]
pub async fn test(watch: Function) -> Result<JsValue> {
    let test = DeviceTest::run(None, |check| _ = tell(&watch, &json!({"stage": format!("Checking {check}")}))).await?;
    Ok(object(&json!({"passed": test.passed(), "text": test.to_string()})))
}
