use std::hash::{BuildHasher, RandomState};
use std::net::{TcpListener, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// Where `cargo xtask interop` installs.
pub fn tools_folder() -> PathBuf {
    env::var_os("PQAIR_TOOLS").map_or_else(|| crate::in_checkout("target/tools"), PathBuf::from)
}

/// An outside program that `cargo xtask interop` installed, or else the system's.
pub fn tool(name: &str) -> Command {
    let root = tools_folder();
    let installed =
        ["python/bin", "conda/bin", "conda/sbin", "go/bin", "debian/usr/bin", "debian/usr/sbin"]
            .iter()
            .map(|bin| root.join(bin).join(name))
            .find(|path| path.exists());
    Command::new(installed.unwrap_or_else(|| name.into()))
}

/// The same in `directory`, with a line of arguments, none of which holds a space.
pub fn tool_in(directory: impl AsRef<Path>, name: &str, line: &str) -> Command {
    let mut command = tool(name);
    command.current_dir(directory).args(line.split_whitespace());
    command
}

/// Python, with the packages of `xtask/requirements.txt`.
pub fn python() -> Command {
    tool("python3")
}

/// Runs a command to its end and returns what it printed.
///
/// # Panics
/// If it cannot start, or fails.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {command:?}: {error}; `cargo xtask interop` installs it")
    });
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{stdout}\n{stderr}");
    stdout.into_owned()
}

/// A port of loopback that is free for TCP and UDP. It lies below those that the system hands out,
/// so it stays free while its server restarts.
pub fn free_port() -> u16 {
    let is_free = |port: &u16| {
        let address = ("127.0.0.1", *port);
        TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok()
    };
    let drawn = (0..1000).map(|_| 12_000 + (RandomState::new().hash_one(()) % 20_000) as u16);
    drawn.into_iter().find(is_free).expect("no port is free")
}

/// Asks `probe` again and again until it gives something.
///
/// # Panics
/// If it has given nothing for two minutes.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        match probe() {
            Some(found) => return found,
            None => assert!(began.elapsed() < Duration::from_secs(120), "{what} did not come"),
        }
        thread::sleep(Duration::from_millis(25));
    }
}

/// A figure of a process's memory from Linux's `/proc`, such as `VmRSS`.
pub fn memory_kib(process: u32, figure: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(figure)).expect(figure);
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// A process that is stopped when this is dropped, also by a test that fails.
#[derive(Debug)]
pub struct Running(pub Child);

impl Running {
    /// Sends it a signal such as `HUP`, unless it has ended.
    pub fn signal(&mut self, name: &str) {
        if matches!(self.0.try_wait(), Ok(None)) {
            output_of(Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", self.0.id())));
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
