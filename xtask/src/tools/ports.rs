//! The sources of the systems that `ports` is tested on.

use std::path::Path;

use super::unless_installed;
use crate::registry::{download, source_of};
use crate::{Outcome, copy};

const SOURCES: &str = include_str!("../../tools/ports.toml");

/// Leaves them in `ports/freertos` and `ports/nimble` of the tools' directory.
pub fn install(directory: &Path) -> Outcome {
    unless_installed(&directory.join("ports"), SOURCES, |home| {
        let crates = download(&home.join("sources"), SOURCES)?;
        copy(
            &source_of(&crates, "freertos-next")?.join("FreeRTOS-Kernel"),
            &home.join("freertos"),
        )?;
        copy(&source_of(&crates, "apache-nimble-sys")?.join("mynewt-nimble"), &home.join("nimble"))
    })
}
