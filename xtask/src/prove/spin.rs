//! Spin, which visits every state of a state machine. It writes a search in C for each model.

use std::path::Path;
use std::process::Command;

use super::{Case, Tool, Verdict};
use crate::write;

/// What the search prints if it has left states out. It then still counts no errors.
const INCOMPLETE: [&str; 3] = ["depth too small", "Search not completed", "out of memory"];

pub fn search(spin: &Tool, case: &Case, scratch: &Path) -> Result<Verdict, String> {
    if case.must_break && case.queries.len() != 1 {
        return Err("Spin stops at the first error, so a twin must name one query".into());
    }
    write(&scratch.join("model.pml"), &case.text)?;
    let run = |mut command: Command, arguments: &str| {
        spin.output(command.args(arguments.split(' ')).current_dir(scratch))
    };
    run(spin.command(), "-a model.pml")?;
    run(Command::new("cc"), "-w -DSAFETY -DNOREDUCE -DMEMLIM=2048 -o pan pan.c")?;
    // -E lets a model come to rest at its bounds.
    read(&run(Command::new(scratch.join("pan")), "-E -m100000 -w22")?, case)
}

pub(super) fn read(report: &str, case: &Case) -> Result<Verdict, String> {
    let line_with = |words: &str| report.lines().find(|line| line.contains(words));
    if let Some(violation) = line_with("assertion violated") {
        // The search may fail assertions of its own, such as that of an index.
        let is_ours = !violation.contains("invalid array index");
        let violation = is_ours.then_some(violation).ok_or(violation)?;
        let attacks = vec![Some(violation.into()); case.queries.len()];
        return Ok(Verdict { attacks, bounds: String::new() });
    }
    if let Some(line) = INCOMPLETE.into_iter().find_map(line_with) {
        return Err(format!("unknown: {}", line.trim()));
    }
    let states = line_with("states, stored").filter(|_| line_with("errors: 0").is_some());
    let states = states.and_then(|line| line.split_whitespace().next());
    let states = states.ok_or(format!("unknown: Spin has not finished its search\n{report}"))?;
    let is_unreached = |line: &&str| line.contains("model.pml:") && !line.contains("\"-end-\"");
    match report.lines().find(is_unreached) {
        Some(line) if !case.must_break => Err(format!("never reaches {}", line.trim())),
        _ => Ok(Verdict {
            attacks: vec![None; case.queries.len()],
            bounds: format!("{states} states"),
        }),
    }
}
