use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

pub use pqair_testkit::{assert_mentions, number};
use serde_json::Value;
use tempfile::TempDir;

/// An empty directory in which to run `pqair`.
pub struct Workdir(TempDir);

impl Workdir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with_file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// The command for a line of arguments, none of which holds a space.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pqair"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command.env("PQAIR_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
        command.env("XDG_STATE_HOME", self.path("state"));
        command
    }

    /// The same for an outside program.
    pub fn tool(&self, name: &str, line: &str) -> Command {
        pqair_testkit::tool_in(&self.0, name, line)
    }

    /// What a successful run prints, and what it notes.
    pub fn run(&self, line: &str) -> (String, String) {
        ended_with(0, line, self.command(line).output().unwrap())
    }

    pub fn rows(&self, line: &str) -> Vec<Value> {
        let results: Value =
            serde_json::from_str(&self.run(&format!("{line} --format json")).0).unwrap();
        results["rows"].as_array().unwrap().clone()
    }

    /// The message with which a verification fails.
    pub fn failure(&self, line: &str) -> String {
        ended_with(1, line, self.command(line).output().unwrap()).1
    }

    /// The message with which the input is refused.
    pub fn refusal(&self, line: &str) -> String {
        let (printed, message) = ended_with(2, line, self.command(line).output().unwrap());
        assert_eq!(printed, "");
        message
    }
}

fn ended_with(status: i32, line: &str, output: Output) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(status), "pqair {line}\n{stdout}\n{stderr}");
    (stdout, stderr)
}

pub fn rows(line: &str) -> Vec<Value> {
    Workdir::new().rows(line)
}
