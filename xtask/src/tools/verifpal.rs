//! Verifpal, which checks the protocols' models. It is under the GPL, so it only runs as a program.

use std::path::Path;

use super::unless_installed;
use crate::{Outcome, cargo, run};

/// It asks for a newer compiler than it needs. Only its own code is optimised, and lightly, which
/// takes the least time for the build and the models together.
const ARGUMENTS: &str = "install --quiet --locked --force --ignore-rust-version --debug verifpal@1.6.7 \
    --config=profile.dev.debug=false --config=profile.dev.debug-assertions=false \
    --config=profile.dev.overflow-checks=false --config=profile.dev.incremental=false \
    --config=profile.dev.package.verifpal.opt-level=1";

pub fn install(tools: &Path) -> Outcome {
    unless_installed(&tools.join("verifpal"), ARGUMENTS, |home| {
        run(cargo().args(ARGUMENTS.split_whitespace()).arg("--root").arg(home))
    })
}
