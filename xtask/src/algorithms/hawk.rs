//! HAWK-512, from the crate `hawk512`. That crate wants `std`, so its sources are compiled under a
//! manifest of ours, which gives that name to `xtask/algorithms/hawk/std.rs`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{Recipe, definition};
use crate::registry::source_of;
use crate::{Outcome, cargo, copy, root, run, write};

const TARGET: &str = "thumbv7em-none-eabihf";
/// The calling convention of that target.
const HARD_FLOAT: [&str; 2] = ["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"];

/// Its own manifest also names `num-bigint` and `num-integer`, which only its tests use.
const HAWK512: &str = r#"
[dependencies]
aes = "0.9"
shake = { version = "0.1", default-features = false }
std = { package = "std-stand-in", path = "../std" }
"#;
/// The profile is that of the lab's image.
const NIST: &str = r#"crate-type = ["staticlib"]

[dependencies]
hawk512 = { path = "hawk512" }

[profile.release]
opt-level = 3
lto = "fat"
codegen-units = 1
panic = "abort"

[workspace]
"#;

/// Builds a static library in `home`, for gcc to link.
pub(super) fn recipe(packages: &Value, home: &Path) -> Result<Recipe, String> {
    let (ours, theirs) = (root().join("xtask/algorithms/hawk"), source_of(packages, "hawk512")?);
    package(&home.join("std"), "std-stand-in", &ours.join("std.rs"), "")?;
    package(&home.join("hawk512"), "hawk512", &theirs.join("src/lib.rs"), HAWK512)?;
    package(home, "hawk-nist", &ours.join("nist.rs"), NIST)?;
    // With the workspace's versions of the hash's crates, the cycles stay the same.
    copy(&root().join("Cargo.lock"), &home.join("Cargo.lock"))?;

    let mut build = cargo();
    build.args(["build", "--quiet", "--release", "--target", TARGET, "--target-dir", "build"]);
    run(build.current_dir(home).env("CARGO_ENCODED_RUSTFLAGS", ""))?;
    let library = home.join("build").join(TARGET).join("release/libhawk_nist.a");

    // An archive gives the linker only what is asked for, and Rust's comes with a C library's
    // arithmetic, which nothing here calls.
    let entries = ["keypair", "open"].map(|it| format!("-Wl,-u,crypto_sign_{it}"));
    let mut options: Vec<_> = HARD_FLOAT.map(String::from).into_iter().chain(entries).collect();
    options.push("-Wl,-u,crypto_sign,--gc-sections,-z,noexecstack".into());
    let definition = definition("signature", [1024, 184], "signature_bytes = 555", "broken", None);
    Ok(Recipe { name: "hawk-512", sources: vec![library], options, definition })
}

/// Writes a manifest whose library is `source`, unless it is there: cargo goes by a file's age.
fn package(directory: &Path, name: &str, source: &Path, rest: &str) -> Outcome {
    let (manifest, source) = (directory.join("Cargo.toml"), json!(source.to_string_lossy()));
    let text = format!(
        "[package]\nname = \"{name}\"\nversion = \"0.0.0\"\nedition = \"2024\"\n\n\
         [lib]\npath = {source}\n{rest}"
    );
    if fs::read_to_string(&manifest).is_ok_and(|old| old == text) {
        return Ok(());
    }
    write(&manifest, &text)
}
