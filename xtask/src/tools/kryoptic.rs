//! kryoptic, a PKCS #11 token in software. It is under the GPL, so only tests load it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;

use super::unless_installed;
use crate::registry::{download, source_of};
use crate::{Outcome, cargo, copy, run};

const SOURCES: &str = include_str!("../../tools/kryoptic.toml");

/// Builds it against the OpenSSL in `tools`, which has ML-DSA.
pub fn install(tools: &Path) -> Outcome {
    unless_installed(&tools.join("kryoptic"), SOURCES, |home| {
        let sources = source_of(&download(&home.join("sources"), SOURCES)?, "kryoptic")?;
        let (built, openssl) = (home.join("build"), tools.join("conda/lib"));
        run(cargo()
            .args(["rustc", "--quiet", "--locked", "--lib", "--features=pqc", "--manifest-path"])
            .arg(sources.join("Cargo.toml"))
            .arg("--target-dir")
            .arg(&built)
            .args(["--", &format!("-Clink-arg=-Wl,-rpath,{}", openssl.display())])
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("PKG_CONFIG_PATH", openssl.join("pkgconfig")))?;
        let library = built.join(format!("debug/{DLL_PREFIX}kryoptic_pkcs11{DLL_SUFFIX}"));
        copy(&library, &home.join("module.so"))?;
        fs::remove_dir_all(&built).map_err(|error| format!("{}: {error}", built.display()))
    })
}
