//! Verifpal, which searches for attacks on a protocol's messages. It refuses a model in whose honest
//! run a check fails.

use std::path::Path;

use serde_json::Value;

use super::{Case, Tool, Verdict};
use crate::write;

pub fn search(verifpal: &Tool, case: &Case, scratch: &Path) -> Result<Verdict, String> {
    // A part has its queries beside its messages, and Verifpal wants them all at the end.
    let is_query = |line: &&str| case.queries.iter().any(|query| query.line == *line);
    let (queries, steps): (Vec<_>, Vec<_>) = case.text.lines().partition(is_query);
    let path = scratch.join("model.vp");
    write(&path, &format!("{}\nqueries[\n{}\n]\n", steps.join("\n"), queries.join("\n")))?;
    let mut command = verifpal.command();
    command.args(["verify", "--format=json", &format!("--sessions={}", case.sessions)]).arg(path);
    // It looks for a newer release if its output is a terminal, so that must stay a file.
    read(&verifpal.output(command.env("RAYON_NUM_THREADS", "1"))?, case)
}

pub(super) fn read(report: &str, case: &Case) -> Result<Verdict, String> {
    let report: Value = serde_json::from_str(report).unwrap_or_default();
    let answers = report["models"][0]["analysis"]["queries"].as_array();
    let answers = answers.filter(|it| it.len() == case.queries.len());
    let answers = answers.ok_or("unknown: Verifpal has not answered each query")?;
    let attacks = answers.iter().zip(&case.queries).map(|(answer, query)| {
        let envelope = &answer["envelope"];
        match (answer["resolved"].as_bool(), envelope["exhausted"].as_bool()) {
            (Some(true), _) => Ok(Some(answer["summary"].as_str().unwrap_or_default().into())),
            (Some(false), Some(true)) => Ok(None),
            _ => Err(format!("unknown for {}: {}", query.name, envelope["summary"])),
        }
    });
    let bounds = format!("{} session{}", case.sessions, if case.sessions == 1 { "" } else { "s" });
    Ok(Verdict { attacks: attacks.collect::<Result<_, _>>()?, bounds })
}
