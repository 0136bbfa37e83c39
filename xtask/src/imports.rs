//! Checks that imports point one way, among crates and among the top modules of each.

mod graph;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Outcome, cargo, json_output, read, root};
use graph::Graph;

/// A crate may link those of its own folder and of the folders before it.
const FOLDERS: [&str; 7] = [
    "crates/device",
    "ports",
    "crates/host",
    "examples",
    "crates/lab",
    "crates/pqair",
    "crates/dev",
];

/// The crates whose top modules may form no cycle, each with the order of its layers if it has any.
const ACYCLIC: [(&str, &[&str]); 6] = [
    ("crates/host/host", &[]),
    ("crates/host/gateway", &[]),
    ("crates/lab/lab", &["common", "algorithms", "settings", "model", "plan", "run", "results"]),
    ("crates/lab/studies", &[]),
    ("crates/lab/report", &[]),
    ("crates/pqair", &[]),
];

pub fn check() -> Outcome {
    let workspace = json_output(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let mut faults = backward_dependencies(&workspace);
    for (name, layers) in ACYCLIC {
        let source = root().join(name).join("src");
        let graph = Graph::of(&files(&source, Path::new(""))?)?;
        let found = graph.cycle().into_iter().chain(graph.backward_imports(layers));
        faults.extend(found.map(|fault| format!("{name}: {fault}")));
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}

/// The Rust files under a folder of `source`, each with its path from there.
fn files(source: &Path, folder: &Path) -> Result<Vec<(PathBuf, String)>, String> {
    let fault = |error| format!("cannot read {}: {error}", source.join(folder).display());
    let mut all = Vec::new();
    for entry in fs::read_dir(source.join(folder)).map_err(fault)?.flatten() {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() {
            all.extend(files(source, &path)?);
        } else if path.extension().is_some_and(|it| it == "rs") {
            all.push((path, read(&entry.path())?));
        }
    }
    Ok(all)
}

/// A crate's tests may use any other.
fn backward_dependencies(workspace: &Value) -> Vec<String> {
    let root = Path::new(workspace["workspace_root"].as_str().unwrap_or_default());
    let rank = |path: &Value| {
        let path = Path::new(path.as_str()?);
        FOLDERS.iter().position(|folder| path.starts_with(root.join(folder)))
    };
    let mut faults = Vec::new();
    for package in workspace["packages"].as_array().into_iter().flatten() {
        let Some(own) = rank(&package["manifest_path"]) else { continue };
        let dependencies = package["dependencies"].as_array().into_iter().flatten();
        let later = dependencies.filter(|it| it["kind"] != "dev" && rank(&it["path"]) > Some(own));
        faults.extend(later.map(|it| format!("{} depends on {}", package["name"], it["name"])));
    }
    faults
}

#[test]
fn a_crate_may_not_link_one_of_a_later_folder() {
    let faults = |folder: &str, kind: Option<&str>| {
        let lab = serde_json::json!({ "name": "lab", "kind": kind, "path": "/w/crates/lab/lab" });
        let manifest = format!("/w/crates/{folder}/a/Cargo.toml");
        backward_dependencies(&serde_json::json!({
            "workspace_root": "/w",
            "packages": [{ "name": "a", "manifest_path": manifest, "dependencies": [lab] }],
        }))
    };
    assert_eq!(faults("device", None), [r#""a" depends on "lab""#]);
    assert_eq!(faults("host", Some("build")).len(), 1);
    assert!(faults("host", Some("dev")).is_empty() && faults("lab", None).is_empty());
}
