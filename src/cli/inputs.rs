//! The flags that name a program and its data, and the steps from them to a model.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::terminal::{Status, echo, say};
use crate::{Data, DecimalMark, Device, Model, Options, Program, Result, Table, error};

/// What every command that compiles a model takes.
#[derive(Args)]
pub struct Inputs {
    /// The Stan program
    #[arg(value_name = "MODEL.stan")]
    pub program: PathBuf,
    /// A table (CSV) or Stan JSON; may repeat
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// One data value, as a number or JSON; overrides the files; may repeat
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Fill a variable from a table's columns, as in X=A,B,C or X=A..C or yr=date:year; may repeat
    #[arg(long, value_name = "NAME=COLUMN,...", value_parser = list)]
    pub bind: Vec<(String, Vec<String>)>,
    /// The labels of a size's indexes, in the order that text is to be coded in; may repeat
    #[arg(long, value_name = "SIZE=LABEL,...", value_parser = list)]
    pub labels: Vec<(String, Vec<String>)>,
    /// What a table's missing cell becomes
    #[arg(long, default_value = "error", ignore_case = true)]
    missing: Missing,
    /// The decimal mark of the tables [default: what their cells show]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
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
    /// Makes the random draws repeat [default: random for a fit or a sweep, otherwise 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DeviceName {
    Auto,
    Cpu,
    Gpu,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Missing {
    Error,
    Nan,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    Point,
    Comma,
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

    /// Whether the data should take about as long to read as a GPU does to open.
    pub fn is_large(&self) -> bool {
        self.data.iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum::<u64>() > 16 << 20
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
        for (position, (name, columns)) in self.bind.iter().enumerate() {
            if self.bind[..position].iter().any(|(other, _)| other == name) {
                let cause = error::Error::usage(format!("`{name}` is bound twice"));
                return Err(cause.note(format!("list all of its columns at once, as in --bind {name}=A,B,C")).into());
            }
            data = data.bind(name, columns);
        }
        for (name, labels) in &self.labels {
            data = data.labelled(name, labels);
        }
        if self.missing == Missing::Nan {
            data = data.missing_as_nan();
        }
        Ok(self.decimal_mark().into_iter().fold(data, Data::decimal_mark))
    }

    /// Reads a table that is not data, with the same decimal mark.
    pub fn table(&self, path: &std::path::Path) -> Result<Table> {
        Ok(self.decimal_mark().into_iter().fold(Table::read(path)?, Table::decimal_mark))
    }

    fn decimal_mark(&self) -> Option<DecimalMark> {
        self.decimal.map(|decimal| match decimal {
            Decimal::Point => DecimalMark::Point,
            Decimal::Comma => DecimalMark::Comma,
        })
    }

    /// Fills the program's data block from the tables, and says what that inferred.
    pub fn bound(program: &Program, data: &Data) -> Result<Data> {
        let data = program.bind(data)?;
        data.notes().iter().for_each(|note| say(&format!("note: {note}")));
        Ok(data)
    }

    pub fn compile(&self, program: &Program, seed: u64) -> Result<Model> {
        let data = Self::bound(program, &self.data()?)?;
        let status = Status::new("Compiling");
        let model = program.compile(&data, seed)?;
        drop(status);
        echo(model.printed());
        Ok(model)
    }
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, such as N=10")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn list(text: &str) -> Result<(String, Vec<String>), &'static str> {
    const FORM: &str = "write a name and a list, such as X=A,B,C";
    let (name, list) = assignment(text).map_err(|_| FORM)?;
    let items = Table::split_list(&list);
    if items.is_empty() || items.iter().any(String::is_empty) { Err(FORM) } else { Ok((name, items)) }
}
