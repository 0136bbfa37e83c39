//! Tasks for working on pqair: `cargo xtask TASK`.

mod algorithms;
mod batch;
mod bench;
mod c;
mod dist;
mod fuzz;
mod imports;
mod packages;
mod prove;
mod registry;
mod release;
#[cfg(unix)]
mod soak;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

const USAGE: &str = "usage: cargo xtask TASK

  tools               install the outside peers and tools
  interop [FILTER]    install them, then run the interop and conformance tests
  interop --no-run    only install, and build what those tests need
  interop --no-build  only run them, after that
  algorithms          build the papers' other algorithms into ELF files for the lab
  c [VARIANT..]       build the C libraries, or those named, and their CMake package in target/c
  packages [NAME..]   build the BLE central for python, kotlin and ios, or those named, in target/packages
  bench               print cycles, RAM and flash beside pqm4's and the Rust crates'
  bench --check       fail if a figure has grown past its record
  bench --record      make today's figures the record
  batch               measure `pqair pki batch` on 100,000 units, beside a loop over openssl
  fuzz [--seconds N] [TARGET..]
                      fuzz each parser, or those named, for ten minutes or N seconds
  prove               check the protocols' models and prove the kernels' arithmetic
  prove protocols [MODEL..]
                      check only the models, or those named
  prove kernels       prove only the arithmetic
  soak [--seed N] [--rounds N]
                      run three gateways through ten rounds of faults, and check the history
  soak --broken [DEFECT..]
                      fail unless the soak catches each gateway that is broken on purpose
  imports             fail if crates or top modules import each other, or against their order
  release             build the first release, and run its device and gateway against ours
  dist                make the archive for users in target/dist";

type Outcome = Result<(), String>;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    if env::var_os(fuzz::AS_COMPILER).is_some() {
        return fuzz::compile(&arguments);
    }
    let outcome = match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("tools", [])) => tools::install(),
        Some(("algorithms", [])) => algorithms::build(),
        Some(("interop", [flag])) if flag == "--no-run" => prepare_interop(),
        Some(("interop", [flag, filters @ ..])) if flag == "--no-build" => interop(filters),
        Some(("interop", filters)) => prepare_interop().and_then(|()| interop(filters)),
        Some(("c", variants)) => c::build_only(variants),
        Some(("batch", [])) => batch::print(),
        Some(("packages", names)) => packages::build(names),
        Some(("bench", [])) => bench::print(),
        Some(("bench", [flag])) if flag == "--check" => bench::check(),
        Some(("bench", [flag])) if flag == "--record" => bench::record(),
        Some(("fuzz", arguments)) => fuzz::fuzz(arguments),
        Some(("prove", arguments)) => prove::prove(arguments),
        #[cfg(unix)]
        Some(("soak", arguments)) => soak::soak(arguments),
        Some(("imports", [])) => imports::check(),
        Some(("release", [])) => release::check(),
        Some(("dist", [])) => dist::dist(),
        _ => Err(USAGE.into()),
    };
    outcome.map_or_else(
        |message| {
            eprintln!("{message}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn prepare_interop() -> Outcome {
    tools::install()?;
    algorithms::build()?;
    c::build()?;
    packages::build_for_tests()
}

/// The tests that need a peer or known answers are the ignored ones. Each starts its own peer.
fn interop(filters: &[String]) -> Outcome {
    let arguments = ["test", "--locked", "--tests", "--no-fail-fast", "--", "--ignored"];
    run(cargo().args(arguments).args(["--skip", release::TEST]).args(filters))
}

fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    // What `cargo run` says about this package would make build scripts run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
        {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root());
    cargo
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

fn run(command: &mut Command) -> Outcome {
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{command:?} ended with {status}")),
        Err(error) => Err(format!("cannot run {:?}: {error}", command.get_program())),
    }
}

/// Runs a command for its standard output.
fn output(command: &mut Command) -> Result<String, String> {
    match command.stderr(Stdio::inherit()).output() {
        Ok(done) if done.status.success() => Ok(String::from_utf8_lossy(&done.stdout).into()),
        Ok(done) => Err(format!("{command:?} ended with {}", done.status)),
        Err(error) => Err(format!("cannot run {:?}: {error}", command.get_program())),
    }
}

/// Runs a command that prints JSON.
fn json_output(command: &mut Command) -> Result<Value, String> {
    serde_json::from_str(&output(command)?).map_err(|error| format!("{command:?}: {error}"))
}

/// One of the LLVM tools that come with Rust.
fn llvm(tool: &str) -> Result<Command, String> {
    let libraries = output(Command::new("rustc").args(["--print", "target-libdir"]))?;
    Ok(Command::new(Path::new(libraries.trim()).with_file_name("bin").join(tool)))
}

fn temporary_directory() -> Result<TempDir, String> {
    TempDir::new().map_err(|error| format!("cannot make a temporary directory: {error}"))
}

/// Copies a file, or all that is in a directory.
fn copy(from: &Path, to: &Path) -> Outcome {
    let fault = |error| format!("cannot copy {} to {}: {error}", from.display(), to.display());
    if from.is_dir() {
        let mut entries = fs::read_dir(from).map_err(fault)?.flatten();
        return entries.try_for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    }
    let made = to.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::copy(from, to)).map(drop).map_err(fault)
}

fn read(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

fn write(path: &Path, text: &str) -> Outcome {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = made.and_then(|()| fs::write(path, text));
    written.map_err(|error| format!("cannot write {}: {error}", path.display()))
}
