//! Running a proof tool, which may be missing or may never end.

use std::io::{ErrorKind, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::Outcome;

pub struct Tool {
    program: PathBuf,
    limit: Duration,
}

impl Tool {
    pub fn new(program: impl Into<PathBuf>, limit: Duration) -> Self {
        Self { program: program.into(), limit }
    }

    pub fn command(&self) -> Command {
        Command::new(&self.program)
    }

    /// Runs the tool, or a program that it needs, within the tool's limit.
    pub fn run(&self, command: &mut Command) -> Outcome {
        let name = command.get_program().display().to_string();
        let mut child =
            command.stdin(Stdio::null()).spawn().map_err(|error| match error.kind() {
                ErrorKind::NotFound => {
                    format!("{name} is missing; `cargo xtask tools` installs it")
                }
                _ => format!("cannot run {name}: {error}"),
            })?;
        let deadline = Instant::now() + self.limit;
        loop {
            match child.try_wait().map_err(|error| format!("cannot wait for {name}: {error}"))? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => return Err(format!("{name} ended with {status}")),
                None if Instant::now() < deadline => thread::sleep(Duration::from_millis(10)),
                None => break,
            }
        }
        let _ = child.kill().and_then(|()| child.wait());
        Err(format!("{name} has timed out after {:?}", self.limit))
    }

    /// The same, for what it prints. That goes to a file, since a pipe could fill.
    pub fn output(&self, command: &mut Command) -> Result<String, String> {
        let fault = |error| format!("cannot keep a tool's output: {error}");
        let (mut file, mut text) = (tempfile::tempfile().map_err(fault)?, String::new());
        let outcome = self.run(command.stdout(file.try_clone().map_err(fault)?));
        file.rewind().and_then(|()| file.read_to_string(&mut text)).map_err(fault)?;
        match outcome {
            Ok(()) => Ok(text),
            Err(why) => Err(format!("{why}\n{text}").trim_end().into()),
        }
    }
}
