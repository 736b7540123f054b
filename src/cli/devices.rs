//! `manychain devices`: lists the devices, or tests one.

use clap::Args;
use pollster::block_on;

use super::terminal::{Status, show};
use super::{Exit, Format};
use crate::{DeviceTest, Result, output};

#[derive(Args)]
pub struct Devices {
    /// Check a GPU's answers against the CPU's, and print a result fit for a bug report
    #[arg(long)]
    test: bool,
    /// The GPU to test: its index in the list, or words from its name [default: the first]
    #[arg(long, value_name = "INDEX|NAME", requires = "test")]
    adapter: Option<String>,
}

pub fn run(arguments: &Devices, format: Format) -> Result<Exit> {
    if !arguments.test {
        return show(&block_on(output::Devices::find()), format).map(|()| Exit::Done);
    }
    let status = Status::new("Opening the GPU");
    let test =
        block_on(DeviceTest::run(arguments.adapter.as_deref(), |check| status.spin(format!("Checking {check}"))))?;
    drop(status);
    show(&test, format)?;
    Ok(if test.passed() { Exit::Done } else { Exit::Fault })
}
