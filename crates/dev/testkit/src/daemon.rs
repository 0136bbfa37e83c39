use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Running, free_port, tool, wait_for};

/// A server whose two outputs are added to a file. It is stopped when this is dropped.
#[derive(Debug)]
pub struct Daemon {
    /// Its process.
    pub process: Running,
    log: PathBuf,
    /// What the file held before.
    old_len: usize,
}

impl Daemon {
    /// Starts it, and does not wait for it.
    pub fn start(command: &mut Command, log: PathBuf) -> Self {
        let file = File::options().create(true).append(true).open(&log).unwrap();
        let old_len = file.metadata().unwrap().len() as usize;
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { process: Running(child), log, old_len }
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()[self.old_len..]).into_owned()
    }

    /// Waits until any line has `part`, and gives what follows it there.
    ///
    /// # Panics
    /// If the server has ended.
    #[track_caller]
    pub fn await_line(&mut self, part: &str) -> String {
        wait_for(&format!("`{part}` in {}", self.log.display()), || {
            let (status, log) = (self.process.0.try_wait().unwrap(), self.log());
            assert_eq!(status, None, "the server has ended:\n{log}");
            Some(log.split_once(part)?.1.split_once('\n')?.0.to_owned())
        })
    }
}

/// Mosquitto as it comes, which listens only on loopback, and its port. Its log is in `directory`.
pub fn mosquitto(directory: &Path) -> (Daemon, u16) {
    let port = free_port();
    let log = directory.join(format!("mosquitto-{port}.log"));
    let mut broker = Daemon::start(tool("mosquitto").args(["-p", &port.to_string()]), log);
    broker.await_line(" running");
    (broker, port)
}
