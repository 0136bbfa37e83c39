//! The packages of the BLE central, in `target/packages`: for Python, for Kotlin and for iOS.

mod android;
mod ios;
mod maven;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Outcome, cargo, copy, dist, read, root, run, tools, write};

const VERSION: &str = env!("CARGO_PKG_VERSION");

type Build = fn(&Job) -> Outcome;
const PACKAGES: [(&str, Build); 3] =
    [("python", wheel), ("kotlin", maven::build), ("ios", ios::build)];

/// What each package's build is given.
struct Job {
    /// Under `target`.
    home: &'static str,
    left_out: &'static [&'static str],
    licences: String,
}

/// Builds those that are named, or all.
pub fn build(names: &[String]) -> Outcome {
    let known = PACKAGES.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("there is no package `{name}`; there are {}", known.join(", ")));
    }
    let job = Job { home: "packages", left_out: &[], licences: licences()? };
    let is_wanted = |name: &str| names.is_empty() || names.iter().any(|it| it == name);
    PACKAGES.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, build)| build(&job))
}

/// The same without two targets that no test can run, each of which takes a minute to build.
pub fn build_for_tests() -> Outcome {
    let left_out = &["armv7-linux-androideabi", "aarch64-apple-ios-sim"];
    let job = Job { home: "packages-for-tests", left_out, licences: licences()? };
    PACKAGES.iter().try_for_each(|(_, build)| build(&job))
}

/// An empty directory under `target`.
fn fresh(path: &str) -> Result<PathBuf, String> {
    let directory = root().join("target").join(path);
    let _ = fs::remove_dir_all(&directory);
    fs::create_dir_all(&directory).map_err(|error| format!("{}: {error}", directory.display()))?;
    Ok(directory)
}

/// Ours, and those of the crates that the libraries hold.
fn licences() -> Result<String, String> {
    let own = |name| read(&root().join(name));
    let selection = "--package pqair-native --package pqair-python";
    let others = dist::notices_of(&[("Cargo.toml", selection)])?;
    Ok([own("LICENSE-MIT")?, own("LICENSE-APACHE")?, others].join("\n"))
}

fn wheel(job: &Job) -> Outcome {
    let home = root().join("bindings/python");
    write(&home.join("pqair/LICENSES.txt"), &job.licences)?;
    let installed = tools::directory().join("python/bin/maturin");
    let mut maturin = Command::new(if installed.exists() { installed } else { "maturin".into() });
    for (name, _) in cargo().get_envs() {
        maturin.env_remove(name);
    }
    maturin.args("build --locked --profile device --target-dir".split(' '));
    maturin.arg(root().join("target")).arg("--out").arg(fresh(&format!("{}/python", job.home))?);
    run(maturin.current_dir(home)).map_err(|it| format!("{it}\n`pip install maturin` adds it"))
}

/// Builds `pqair-native`, and gives the directory that it is in.
fn compile(target: Option<&str>, crate_type: &str) -> Result<PathBuf, String> {
    let (mut cargo, built) = (cargo(), root().join("target"));
    cargo.args("rustc --locked --package pqair-native --profile device --target-dir".split(' '));
    cargo.arg(&built).args(target.map(|it| format!("--target={it}")));
    run(cargo.args(["--crate-type", crate_type]))?;
    Ok(built.join(target.unwrap_or("")).join("device"))
}

fn archive(target: &str) -> Result<PathBuf, String> {
    Ok(compile(Some(target), "staticlib")?.join("libpqair_native.a"))
}

fn copy_own(path: &str, to: &Path) -> Outcome {
    copy(&root().join("bindings").join(path), to)
}
