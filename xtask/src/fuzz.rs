//! Running the targets of `pqair-fuzz` under libFuzzer, on the stable compiler.

use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

use crate::{Outcome, cargo, root, run};

/// Set when cargo runs this program in place of the compiler.
pub const AS_COMPILER: &str = "PQAIR_INSTRUMENTS";

const TARGETS: &str = include_str!("../../crates/dev/fuzz/targets.txt");
const DEFAULT_SECONDS: u32 = 600;

/// The cryptography is left out: few of its branches follow the input, and it would run slowly.
const INSTRUMENTED: &[&str] = &[
    "pqair_bluetooth",
    "pqair_central",
    "pqair_edhoc",
    "pqair_enrol",
    "pqair_fuzz",
    "pqair_gateway",
    "pqair_host",
    "pqair_lab",
    "pqair_mcu",
    "pqair_pki",
    "pqair_storage",
    "pqair_studies",
    "pqair_tls",
];
const COVERAGE: &[&str] = &[
    "-Copt-level=1",
    "-Coverflow-checks=on",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=4",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];

/// Runs the targets that are named, or all, in turn. Each keeps its corpus, and any input that
/// broke it, in its own directory of `target/fuzz`.
pub fn fuzz(arguments: &[String]) -> Outcome {
    let (seconds, named) = match arguments {
        [flag, seconds, rest @ ..] if flag == "--seconds" => {
            (seconds.parse().map_err(|_| "--seconds needs a whole number")?, rest)
        }
        all => (DEFAULT_SECONDS, all),
    };
    if let Some(unknown) = named.iter().find(|name| !TARGETS.lines().any(|it| it == *name)) {
        return Err(format!("there is no target `{unknown}`; these are the targets:\n{TARGETS}"));
    }
    let this = env::current_exe().map_err(|error| error.to_string())?;
    let mut build = cargo();
    build.args("build --locked --bin pqair-fuzz --features pqair-fuzz/libfuzzer".split(' '));
    build.arg("--target-dir").arg(root().join("target"));
    run(build.env("RUSTC_WORKSPACE_WRAPPER", this).env(AS_COMPILER, "1"))?;

    let mut targets =
        TARGETS.lines().filter(|it| named.is_empty() || named.iter().any(|n| n == it));
    targets.try_for_each(|name| run_target(name, seconds, &root().join("target/fuzz").join(name)))
}

fn run_target(name: &str, seconds: u32, home: &Path) -> Outcome {
    fs::create_dir_all(home).map_err(|error| error.to_string())?;
    let mut fuzzer = Command::new(root().join("target/debug/pqair-fuzz"));
    fuzzer.current_dir(home).env("PQAIR_FUZZ_TARGET", name);
    // Otherwise a target's slowest part would take nearly all of its time.
    fuzzer.arg("-entropic_scale_per_exec_time=1");
    run(fuzzer.args(["corpus", "-timeout=60", &format!("-max_total_time={seconds}")]))
}

/// Runs the compiler, and has it count branches in the crates that are fuzzed.
pub fn compile(arguments: &[String]) -> ExitCode {
    let is_fuzzed =
        |pair: &[String]| pair[0] == "--crate-name" && INSTRUMENTED.contains(&&*pair[1]);
    let flags = if arguments.windows(2).any(is_fuzzed) { COVERAGE } else { &[] };
    let status = arguments
        .split_first()
        .and_then(|(rustc, rest)| Command::new(rustc).args(rest).args(flags).status().ok());
    ExitCode::from(u8::from(!status.is_some_and(|status| status.success())))
}
