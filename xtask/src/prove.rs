//! `cargo xtask prove`: the models of the protocols, and the proofs of the kernels' arithmetic.

mod model;
mod spin;
#[cfg(test)]
mod tests;
mod tool;
mod verifpal;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use self::model::{Case, Model};
use self::tool::Tool;
use crate::{Outcome, USAGE, root, temporary_directory, tools};

const MODELS: &str = "proofs/protocols";
/// Far more than any case takes, so that only a search that does not end meets it.
const CASE_LIMIT: Duration = Duration::from_secs(600);
const KERNELS_LIMIT: Duration = Duration::from_secs(3600);

/// What a whole search has shown.
struct Verdict {
    /// For each of the case's queries, the attack on it, if there is one.
    attacks: Vec<Option<String>>,
    /// How far the search went.
    bounds: String,
}

struct Checkers {
    verifpal: Tool,
    spin: Tool,
}

pub fn prove(arguments: &[String]) -> Outcome {
    match arguments.split_first().map(|(part, names)| (part.as_str(), names)) {
        None => protocols(&[]).and_then(|()| kernels()),
        Some(("protocols", names)) => protocols(names),
        Some(("kernels", [])) => kernels(),
        _ => Err(USAGE.into()),
    }
}

fn kernels() -> Outcome {
    let python = Tool::new(tools::directory().join("python/bin/python"), KERNELS_LIMIT);
    python.run(python.command().args(["-B", "-m", "proofs.kernels"]).current_dir(root()))
}

fn protocols(names: &[String]) -> Outcome {
    let (checkers, models) = (Checkers::installed(), select(&root().join(MODELS), names)?);
    let models = models.iter().map(|path| Model::read(path)).collect::<Result<Vec<_>, _>>()?;
    let (waiting, results) = (Mutex::new(models.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().expect("no thread panics").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some(model) = next() {
                    let lines: Vec<_> =
                        model.cases.iter().map(|case| checkers.check(model, case)).collect();
                    let mut results = results.lock().expect("no thread panics");
                    for (case, line) in model.cases.iter().zip(lines) {
                        let (Ok(words) | Err(words)) = &line;
                        let status = if line.is_ok() { "ok" } else { "FAILED" };
                        println!("{status:6} {}{}: {words}", model.name, case.title);
                        results.push(line.is_ok());
                    }
                }
            });
        }
    });
    let results = results.into_inner().expect("no thread panics");
    let failed = results.iter().filter(|is_ok| !**is_ok).count();
    println!("protocols: {} passed, {failed} failed", results.len() - failed);
    if failed == 0 { Ok(()) } else { Err("the protocols' models have failed".into()) }
}

/// The models that have these names, or all of them.
fn select(directory: &Path, names: &[String]) -> Result<Vec<PathBuf>, String> {
    let entries = fs::read_dir(directory).map_err(|it| format!("{}: {it}", directory.display()))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "vp" || it == "pml"));
    paths.sort();
    if paths.is_empty() {
        return Err(format!("{} has no models", directory.display()));
    }
    let find = |name: &String| {
        let path = paths.iter().find(|path| path.file_stem().is_some_and(|it| it == name.as_str()));
        path.cloned().ok_or(format!("{} has no model {name}", directory.display()))
    };
    if names.is_empty() { Ok(paths) } else { names.iter().map(find).collect() }
}

impl Checkers {
    fn installed() -> Self {
        let verifpal = tools::directory().join("verifpal/bin/verifpal");
        Self { verifpal: Tool::new(verifpal, CASE_LIMIT), spin: Tool::new("spin", CASE_LIMIT) }
    }

    /// Says what the case has shown, or why that is not what it must show.
    fn check(&self, model: &Model, case: &Case) -> Result<String, String> {
        let scratch = temporary_directory()?;
        let Verdict { attacks, bounds } = if model.is_promela {
            spin::search(&self.spin, case, scratch.path())?
        } else {
            verifpal::search(&self.verifpal, case, scratch.path())?
        };
        for (query, attack) in case.queries.iter().zip(attacks) {
            match (attack, case.must_break) {
                (Some(attack), false) => return Err(format!("breaks {}\n{attack}", query.name)),
                (None, true) => return Err(format!("does not break {}", query.name)),
                _ => {}
            }
        }
        let names: Vec<_> = case.queries.iter().map(|query| query.name.as_str()).collect();
        Ok(match case.must_break {
            true => format!("breaks {}", names.join(", ")),
            false => format!("every query holds ({}), in {bounds}", names.len()),
        })
    }
}
