//! wolfSSL. It is under the GPL, so it serves only as a peer in a process of its own.

use std::path::Path;
use std::process::Command;

use super::unless_installed;
use crate::registry::{download, source_of};
use crate::{Outcome, copy, output};

const SOURCES: &str = include_str!("../../tools/wolfssl.toml");
const OPTIONS: &str = "-DBUILD_SHARED_LIBS=no -DCMAKE_INSTALL_LIBDIR=lib -DWOLFSSL_EXAMPLES=no \
    -DWOLFSSL_CRYPT_TESTS=no -DWOLFSSL_EXPERIMENTAL=yes -DWOLFSSL_MLKEM=yes -DWOLFSSL_MLDSA=yes \
    -DWOLFSSL_TLS_NO_MLKEM_STANDALONE=no -DWOLFSSL_EXTRA_PQC_HYBRIDS=yes -DWOLFSSL_CURVE25519=yes \
    -DWOLFSSL_ED25519=yes -DWOLFSSL_SESSION_TICKET=yes";

pub fn install(tools: &Path) -> Outcome {
    unless_installed(&tools.join("wolfssl"), &[SOURCES, OPTIONS].concat(), |home| {
        let sources = source_of(&download(&home.join("sources"), SOURCES)?, "wolfssl-sys")?;
        // Its build writes among its sources.
        let (own, build) = (home.join("sources/wolfssl"), home.join("build"));
        copy(&sources.join("wolfssl-src"), &own)?;
        let cmake = || Command::new("cmake");
        output(cmake().arg("-S").arg(own).arg("-B").arg(&build).args(OPTIONS.split_whitespace()))?;
        output(cmake().arg("--build").arg(&build).args(["--parallel", "2"]))?;
        output(cmake().arg("--install").arg(&build).arg("--prefix").arg(home)).map(drop)
    })
}
