//! The recorded figures. The emulator is exact, so any growth is the doing of a change.

use super::{Cost, Costs};
use crate::{Outcome, read, root};

const FILE: &str = "xtask/data/recorded.csv";

pub fn write(costs: &Costs) -> Outcome {
    crate::write(&root().join(FILE), &text(costs))
}

pub fn check(costs: &Costs) -> Outcome {
    let recorded = read(&root().join(FILE))?;
    let faults = faults(&parse(&recorded)?, costs);
    if !faults.is_empty() {
        let remedy = format!("If that is meant, `cargo xtask bench --record` rewrites {FILE}.");
        return Err(format!("{}\n{remedy}", faults.join("\n")));
    }
    println!("None of {} cases has grown past {FILE}.", costs.len());
    if recorded != text(costs) {
        println!("Some have shrunk: `cargo xtask bench --record` keeps the gain.");
    }
    Ok(())
}

fn text(costs: &Costs) -> String {
    let lines = costs.iter().map(|(name, Cost { cycles, ram_bytes, flash_bytes })| {
        format!("{name},{cycles},{ram_bytes},{flash_bytes}\n")
    });
    format!("case,{}\n{}", Cost::NAMES.join(","), lines.collect::<String>())
}

fn parse(text: &str) -> Result<Costs, String> {
    let row = |line: &str| {
        let (name, figures) = line.split_once(',')?;
        let figures: Option<Vec<_>> = figures.split(',').map(|it| it.parse().ok()).collect();
        let [cycles, ram_bytes, flash_bytes] = figures?.try_into().ok()?;
        Some((name.to_owned(), Cost { cycles, ram_bytes, flash_bytes }))
    };
    let rows = text.lines().skip(1);
    rows.map(|line| row(line).ok_or(format!("{FILE}: `{line}` is not a case and three figures")))
        .collect()
}

fn faults(recorded: &Costs, measured: &Costs) -> Vec<String> {
    let find = |costs: &Costs, name| costs.iter().find(|it| it.0 == name).map(|it| it.1);
    let mut faults = Vec::new();
    for (name, cost) in measured {
        let Some(record) = find(recorded, name.clone()) else {
            faults.push(format!("{name}: has no record"));
            continue;
        };
        for ((what, now), then) in Cost::NAMES.iter().zip(cost.figures()).zip(record.figures()) {
            if now > then {
                faults.push(format!("{name}: {what} grew from {then} to {now}"));
            }
        }
    }
    let gone = recorded.iter().filter(|(name, _)| find(measured, name.clone()).is_none());
    faults.extend(gone.map(|(name, _)| format!("{name}: is recorded, but was not measured")));
    faults
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults_against_record(rows: &str) -> Vec<String> {
        faults(&parse("\na,10,20,30").unwrap(), &parse(&format!("\n{rows}")).unwrap())
    }

    #[test]
    fn only_growth_and_missing_cases_fail() {
        assert!(faults_against_record("a,10,20,30").is_empty());
        assert!(faults_against_record("a,9,19,29").is_empty());
        assert_eq!(faults_against_record("a,11,1,1"), ["a: cycles grew from 10 to 11"]);
        assert_eq!(faults_against_record("a,1,21,31").len(), 2);
        let renamed = ["b: has no record", "a: is recorded, but was not measured"];
        assert_eq!(faults_against_record("b,10,20,30"), renamed);
    }

    #[test]
    fn what_is_written_is_read_and_a_damaged_line_is_refused() {
        let costs = parse("\na b,1,2,3").unwrap();
        assert_eq!(parse(&text(&costs)), Ok(costs));
        assert!(["a,1,2", "a,1,2,x", "a"].iter().all(|it| parse(&format!("\n{it}")).is_err()));
    }
}
