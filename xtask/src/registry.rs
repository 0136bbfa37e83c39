//! Other people's sources, from the registry crates that carry them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{cargo, json_output, write};

/// Has cargo download the crates that a manifest names, and returns what it says of them.
pub fn download(home: &Path, text: &str) -> Result<Value, String> {
    let manifest = home.join("Cargo.toml");
    write(&manifest, text)?;
    json_output(cargo().args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest))
}

/// The directory of one of those crates.
pub fn source_of(metadata: &Value, name: &str) -> Result<PathBuf, String> {
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest =
        packages.find(|it| it["name"] == name).and_then(|it| it["manifest_path"].as_str());
    Ok(Path::new(manifest.ok_or(format!("cargo did not download {name}"))?).with_file_name(""))
}
