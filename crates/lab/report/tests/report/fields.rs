//! Holds `docs/reference/fields.md` to the doc comments of the types that become rows.

use std::fs;
use std::path::Path;

use pqair_testkit::{assert_generated, in_checkout};

use crate::support::rows;

const HEAD: &str = "# Fields of results

These are the fields of a row in JSON and CSV. A field that does not apply is null. [Results](results.md) describes the formats, and says what
time, energy and memory count. This page is generated from the comments on the result types.
";

/// Each section's heading, and the type that it describes.
const SECTIONS: &[(&str, &str)] = &[
    ("`pqair compare`", "Row"),
    ("In `time_split`", "TimeSplit"),
    ("In `battery`", "BatteryLife"),
    ("Under each key of `budget`", "Verdict"),
    ("Under each key of `changes`", "Difference"),
    ("In `skipped`", "Skipped"),
    ("`pqair compare --samples`", "RunRow"),
    ("`pqair advise`", "Choice"),
    ("In `against_today`", "Ratios"),
    ("In `conditions`", "UnderCondition"),
    ("In `advice`", "Overview"),
    ("In `change`", "Change"),
    ("`pqair bench`", "BenchRow"),
    ("In `profile`", "FunctionRow"),
    ("`pqair trace`", "Moment"),
    ("`pqair reproduce`", "Line"),
    ("`pqair calibrate`", "Fit"),
    ("In a row of the kind `residual`", "Residual"),
    ("`pqair calibrate --trace`", "Burst"),
    ("In `trace`", "PowerTrace"),
    ("`pqair list algorithms`", "AlgorithmRow"),
    ("`pqair list devices`, `links`, `protocols` and `batteries`", "ProfileRow"),
    ("In `figures`", "Figure"),
    ("`pqair list settings`", "SettingRow"),
];

fn sources(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// Comments in the words of JSON, without rustdoc's links.
fn prose(lines: &[&str]) -> String {
    let comments: Vec<_> = lines.iter().filter_map(|it| it.trim().strip_prefix("/// ")).collect();
    let mut text = comments.join(" ").replace(". `None`", ". Null").replace("`None`", "null");
    while let Some((before, rest)) = text.split_once("[`") {
        let (name, rest) = rest.split_once("`]").unwrap();
        let after = rest.strip_prefix('(').map_or(rest, |it| it.split_once(')').unwrap().1);
        text = format!("{before}{}{after}", name.to_lowercase());
    }
    text
}

/// Relies on rustfmt's layout: a blank line before each item, and a line for each field.
fn section(sources: &str, (heading, name): (&str, &str)) -> String {
    let declares =
        |it: &str| [" {", "<"].iter().any(|end| it.contains(&format!("struct {name}{end}")));
    let mut items = sources.split("\n\n").filter(|it| it.contains("Serialize)]") && declares(it));
    let (Some(item), None) = (items.next(), items.next()) else { panic!("not one type is {name}") };
    let lines: Vec<_> = item.lines().collect();
    let (head, fields) = lines.split_at(1 + lines.iter().position(|it| declares(it)).unwrap());

    let level = if heading.starts_with('`') { "##" } else { "###" };
    let mut text =
        format!("\n{level} {heading}\n\n{}\n\n| Field | Meaning |\n|---|---|\n", prose(head));
    for field in fields.split_inclusive(|it| it.ends_with(',') && !it.contains("///")) {
        let has = |attribute| field.iter().any(|it| it.trim() == attribute);
        let Some((declared, _)) = field[field.len() - 1].split_once(": ") else { continue };
        let name = format!("`{}`", declared.rsplit(' ').next().unwrap());
        let name = if has("#[serde(flatten)]") { "Those of `compare`" } else { &name };
        if !has("#[serde(skip)]") {
            text += &format!("| {name} | {} |\n", prose(field));
        }
    }
    text
}

#[test]
fn the_reference_has_every_field() {
    let crates = in_checkout("crates/lab");
    let all =
        ["lab", "studies", "report"].map(|it| sources(&crates.join(it).join("src"))).join("\n");
    let page = SECTIONS.iter().fold(HEAD.to_owned(), |page, &it| page + &section(&all, it));
    assert_generated("docs/reference/fields.md", &page);

    // `detail` is a map, whose keys the protocols choose.
    let manual = include_str!("../../../../../docs/reference/results.md");
    let row = &rows("compare --kem p256 --runs 1")[0];
    for (object, text) in [(row, page.as_str()), (&row["detail"], manual)] {
        for field in object.as_object().unwrap().keys() {
            assert!(text.contains(&format!("`{field}`")), "the manual lacks `{field}`");
        }
    }
}
