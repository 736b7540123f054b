//! Runs the real binary in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub struct Workspace(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Workspace {
    /// A folder that holds the program as `model.stan`.
    pub fn new(program: &str) -> Self {
        Self(TempDir::new().unwrap()).with("model.stan", program)
    }

    /// A folder that holds an example's `model.stan` and `data.json`.
    pub fn example(name: &str) -> Self {
        Self::new(&example_file(name, "model.stan")).with("data.json", &example_file(name, "data.json"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    /// The binary with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_manychain"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }
}

pub fn example_file(example: &str, name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example).join(name)).unwrap()
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    /// Asserts an exit status, no result, and a message that has each of the phrases.
    #[track_caller]
    pub fn fails(self, status: i32, phrases: &[&str]) {
        let Self { out, err, .. } = self.exits(status);
        assert_eq!(out, "");
        assert!(phrases.iter().all(|phrase| err.contains(phrase)), "{phrases:?} are not all in:\n{err}");
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
