//! The flags that name a program and its data, and the steps from them to a model.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::terminal::{Status, echo};
use crate::{Data, Device, Model, Options, Program, Result};

/// What every command that compiles a model takes.
#[derive(Args)]
pub struct Inputs {
    /// The Stan program
    #[arg(value_name = "MODEL.stan")]
    pub program: PathBuf,
    /// Stan JSON; may repeat
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// One data value, as a number or JSON; overrides the files; may repeat
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Where #include looks before it looks beside the program; may repeat
    #[arg(long, value_name = "DIRECTORY")]
    pub include_path: Vec<PathBuf>,
    /// Where to run
    #[arg(long, default_value = "auto")]
    pub device: DeviceName,
    /// The GPU to run on: its index in `manychain devices`, or words from its name
    #[arg(long, value_name = "INDEX|NAME")]
    pub adapter: Option<String>,
    /// Keep a GPU's kernels to WebGPU's default limits, with no optional feature
    #[arg(long)]
    pub portable: bool,
    /// Makes the random draws repeat [default: random for `sample`, otherwise 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DeviceName {
    Auto,
    Cpu,
    Gpu,
}

impl From<DeviceName> for Device {
    fn from(name: DeviceName) -> Self {
        match name {
            DeviceName::Auto => Self::Auto,
            DeviceName::Cpu => Self::Cpu,
            DeviceName::Gpu => Self::Gpu,
        }
    }
}

impl Inputs {
    /// The default options, on the device that the flags name.
    pub fn options(&self) -> Options {
        let (device, adapter) = (self.device.into(), self.adapter.clone());
        Options { device, adapter, portable: self.portable, ..Options::default() }
    }

    pub fn read(&self) -> Result<Program> {
        Program::read_including(&self.program, &self.include_path)
    }

    pub fn data(&self) -> Result<Data> {
        let mut data = Data::new();
        for path in &self.data {
            data = data.merge(Data::read(path)?);
        }
        for (name, value) in &self.set {
            data = data.set(name, value)?;
        }
        Ok(data)
    }

    pub fn compile(&self, program: &Program, seed: u64) -> Result<Model> {
        let status = Status::new("Compiling");
        let model = program.compile(&self.data()?, seed)?;
        drop(status);
        echo(model.printed());
        Ok(model)
    }
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as N=10")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}
