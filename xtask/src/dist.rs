//! The archive that users get: the command, its completions and service, the C package and the manual.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Outcome, c, cargo, copy, json_output, output, root, run, temporary_directory, write};

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/pqair"),
    ("fish", "share/fish/vendor_completions.d/pqair.fish"),
    ("zsh", "share/zsh/site-functions/_pqair"),
];
/// Each file for systemd, and where it goes.
const SERVICE: [(&str, &str); 2] = [
    ("packaging/pqair-gateway.service", "lib/systemd/system/pqair-gateway.service"),
    ("packaging/pqair.sysusers", "lib/sysusers.d/pqair.conf"),
];
/// What goes to `share/doc/pqair`, where the manual's links between them still hold.
const DOCUMENTS: [&str; 12] = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "bindings/kotlin/examples",
    "bindings/native/include/pqair_central.h",
    "bindings/native/tests/central.c",
    "bindings/python/example.py",
    "crates/lab/lab/data",
    "examples",
    "xtask/algorithms/features.h",
];

/// Writes `target/dist/pqair-VERSION-HOST.tar.gz`, and tries the command in it.
pub fn dist() -> Outcome {
    let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let name = format!("pqair-{}-{}", env!("CARGO_PKG_VERSION"), host.trim());
    let (built, home) = (root().join("target"), root().join("target/dist"));
    let (tree, archive) = (home.join(&name), home.join(format!("{name}.tar.gz")));
    let _ = fs::remove_dir_all(&tree);

    run(cargo()
        .args("build --locked --release --package pqair --target-dir".split(' '))
        .arg(&built))?;
    let program = format!("pqair{}", env::consts::EXE_SUFFIX);
    let installed = Path::new("bin").join(&program);
    copy(&built.join("release").join(&program), &tree.join(&installed))?;
    for (shell, path) in COMPLETIONS {
        let script = output(Command::new(tree.join(&installed)).args(["completions", shell]))?;
        write(&tree.join(path), &script)?;
    }
    SERVICE.iter().try_for_each(|(from, to)| copy(&root().join(from), &tree.join(to)))?;
    c::build()?;
    copy(&c::package(), &tree)?;
    let documents = tree.join("share/doc/pqair");
    DOCUMENTS.iter().try_for_each(|it| copy(&root().join(it), &documents.join(it)))?;
    write(&documents.join("THIRD-PARTY.txt"), &notices()?)?;
    run(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(&home).arg(&name))?;

    try_out(&archive, &Path::new(&name).join(installed))?;
    println!("{}", archive.display());
    Ok(())
}

/// Unpacks the archive far from the checkout, and in an empty directory runs the main job and the
/// C package's example.
fn try_out(archive: &Path, program: &Path) -> Outcome {
    let (elsewhere, empty) = (temporary_directory()?, temporary_directory()?);
    run(Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(elsewhere.path()))?;
    let mut pqair = Command::new(elsewhere.path().join(program));
    pqair.current_dir(&empty).env("PQAIR_CACHE", elsewhere.path().join("cache"));
    output(pqair.arg("compare"))?;

    let prefix = elsewhere.path().join(program).with_file_name("..");
    let mut cmake = Command::new("cmake");
    cmake.current_dir(&empty).arg("-S").arg(prefix.join("share/doc/pqair/examples/c"));
    output(cmake.arg("-Bbuild").arg(format!("-DCMAKE_PREFIX_PATH={}", prefix.display())))?;
    output(
        Command::new("cmake").current_dir(&empty).args(["--build", "build", "--target", "lock"]),
    )?;
    output(&mut Command::new(empty.path().join("build/lock"))).map(drop)
}

/// The licence of each crate that the command, its image or the C libraries may hold.
fn notices() -> Result<String, String> {
    notices_of(&[
        ("Cargo.toml", "--package pqair --package pqair-c"),
        (
            "crates/lab/firmware/Cargo.toml",
            "--target thumbv7em-none-eabihf --target thumbv6m-none-eabi",
        ),
    ])
}

/// The same for each manifest's selection, which is flags of `cargo tree`.
pub fn notices_of(selections: &[(&str, &str)]) -> Result<String, String> {
    let mut holders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (manifest, selection) in selections {
        let ask = |line: &str| {
            let mut cargo = cargo();
            cargo.args(line.split(' ')).args(["--locked", "--manifest-path", manifest]);
            cargo
        };
        let linked = output(&mut ask(&format!(
            "tree --edges normal,no-proc-macro --prefix none {selection}"
        )))?;
        let metadata = json_output(&mut ask("metadata --format-version 1"))?;
        for package in metadata["packages"].as_array().into_iter().flatten() {
            let field = |name: &str| package[name].as_str().unwrap_or_default();
            let name = format!("{} v{}", field("name"), field("version"));
            if package["source"].is_string() && linked.lines().any(|line| line.starts_with(&name)) {
                for text in licences(Path::new(field("manifest_path")), field("license")) {
                    holders.entry(text).or_default().push(name.clone());
                }
            }
        }
    }
    let section = |(text, mut names): (String, Vec<String>)| {
        names.sort();
        names.dedup();
        format!("{}\n{}\n\n{}\n\n", "=".repeat(80), names.join("\n"), text.trim_end())
    };
    Ok(holders.into_iter().map(section).collect())
}

/// The licence files beside a manifest, or else the licence's name.
fn licences(manifest: &Path, name: &str) -> Vec<String> {
    let is_licence = |path: &PathBuf| {
        let file = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        ["LICEN", "COPYING", "NOTICE", "UNLICENSE"].iter().any(|it| file.starts_with(it))
    };
    let files = fs::read_dir(manifest.with_file_name("")).into_iter().flatten().flatten();
    let texts: Vec<_> =
        files.map(|it| it.path()).filter(is_licence).flat_map(fs::read_to_string).collect();
    if texts.is_empty() { vec![format!("Licensed under {name}.")] } else { texts }
}
