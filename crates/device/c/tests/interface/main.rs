//! The header, and C programs that link the libraries of `cargo xtask c`.

mod defaults;
mod fleet;
mod freertos;
mod header;
mod host;
mod life;
mod linking;
mod misuse;
mod mqtt;
mod qemu;
mod stack;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use pqair_testkit::{Daemon, in_checkout, output_of};

/// Each library for a device, with the command that compiles for it.
const DEVICE_LIBRARIES: [(&str, &str); 6] = [
    ("cortex-m4-hard", "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard"),
    ("cortex-m4-soft", "arm-none-eabi-gcc -mcpu=cortex-m4"),
    ("cortex-m33-hard", "arm-none-eabi-gcc -mcpu=cortex-m33 -mfloat-abi=hard"),
    ("cortex-m33-soft", "arm-none-eabi-gcc -mcpu=cortex-m33"),
    ("cortex-m0plus", "arm-none-eabi-gcc -mcpu=cortex-m0plus"),
    ("rv32imc", "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 --specs=picolibc.specs"),
];

fn package() -> PathBuf {
    in_checkout("target/c")
}

/// An empty directory for one test.
fn directory(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c").join(name);
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).unwrap();
    path
}

/// Writes what a sensor keeps in flash: the client in `keys`, and the certificate that it trusts.
fn export_keys(directory: &Path, trusted: &str) {
    for (from, to) in [
        ("keys/client.pem", "certificate.der"),
        ("keys/client.key", "secret-key.bin"),
        (trusted, "gateway.der"),
    ] {
        output_of(&mut pqair(directory, &format!("pki export {from} --as raw --out {to}")));
    }
}

/// The `pqair` that was built with the workspace's tests.
fn pqair(directory: &Path, line: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap().with_file_name("../pqair"));
    command.current_dir(directory).args(line.split_whitespace());
    command.env("XDG_STATE_HOME", directory.join("state"));
    command
}

/// A gateway with these flags, and the port of its first listener.
fn gateway(directory: &Path, flags: &str) -> (Daemon, String) {
    static STARTED: AtomicU32 = AtomicU32::new(0);
    let log = directory.join(format!("gateway-{}.log", STARTED.fetch_add(1, Ordering::Relaxed)));
    let line = format!("gateway --stop-after 900 --log-rate 0 {flags}");
    let mut gateway = Daemon::start(&mut pqair(directory, &line), log);
    let port = gateway.await_line("listening on ").rsplit(':').next().unwrap().to_owned();
    (gateway, port)
}

/// Builds one program of a CMake project against the package, and returns its path.
fn cmake(project: &str, build: &Path, program: &str, settings: &[String]) -> PathBuf {
    let package = format!("-DCMAKE_PREFIX_PATH={}", package().display());
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(in_checkout(project)).arg("-B").arg(build);
    output_of(configure.arg(package).args(settings));
    output_of(Command::new("cmake").arg("--build").arg(build).args(["--target", program]));
    build.join(program)
}
