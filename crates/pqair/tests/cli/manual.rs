//! The manual's commands and files, run as a reader would run them. `pqair-manual` has its Rust.

mod shell;

use std::fs;

use pqair_testkit::{assert_generated, in_checkout};

use crate::support::Workdir;

/// The Markdown files in these places, each by its path.
fn markdown(places: &[&str]) -> Vec<(String, String)> {
    let (mut paths, mut unread) =
        (Vec::new(), Vec::from_iter(places.iter().map(|it| it.to_string())));
    while let Some(path) = unread.pop() {
        let entries = fs::read_dir(in_checkout(&path)).into_iter().flatten();
        let names = entries.map(|it| it.unwrap().file_name().display().to_string());
        let sources = names.filter(|name| name != "target" && !name.starts_with('.'));
        unread.extend(sources.map(|name| format!("{path}/{name}")));
        paths.extend(path.ends_with(".md").then_some(path));
    }
    let paths = paths.into_iter();
    paths.map(|path| (path.clone(), fs::read_to_string(in_checkout(&path)).unwrap())).collect()
}

fn pages() -> Vec<(String, String)> {
    markdown(&["README.md", "CHANGELOG.md", "docs"])
}

/// Each block of code, after its language.
fn fenced(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    fenced(page).filter(move |(it, _)| *it == language).map(|(_, block)| block)
}

#[test]
fn all_but_the_reference_and_specifications_has_at_most_15_000_words() {
    let others =
        markdown(&["bindings", "crates", "examples", "packaging", "ports", "proofs", "xtask"]);
    let is_exempt =
        |path: &str| path.starts_with("docs/reference/") || path.starts_with("docs/specs/");
    let counted = pages().into_iter().chain(others).filter(|(path, _)| !is_exempt(path));
    let words: usize = counted.map(|(_, page)| page.split_whitespace().count()).sum();
    assert!((1..=15_000).contains(&words), "{words} words; move detail to docs/reference");
}

#[test]
fn every_scenario_and_profile_runs() {
    for (path, page) in pages() {
        // Cargo reads the first two kinds, and the tests of a user's ELF link the third.
        let others = ["[profile.release]", "[dependencies]", "elf = "];
        for block in blocks(&page, "toml").filter(|it| !others.iter().any(|key| it.contains(key))) {
            let line = match block {
                _ if block.contains("[[measurement]]") => "calibrate block.toml",
                _ if block.contains("\nmodel = ") => {
                    "compare --protocol edhoc --link block.toml --runs 1"
                }
                _ if block.contains("\nclock = ") => {
                    "compare --protocol bredr --device block.toml --runs 1"
                }
                _ if block.contains("battery_life") => {
                    "compare block.toml --set usage.battery=cr2032 --runs 1"
                }
                _ => "compare block.toml --runs 1",
            };
            let done =
                Workdir::new().with_file("block.toml", block).command(line).output().unwrap();
            let is_result = done.status.success()
                || block.contains("[budget]") && done.status.code() == Some(1);
            assert!(is_result, "{path}:\n{block}\n{}", String::from_utf8_lossy(&done.stderr));
        }
    }
}

#[test]
fn the_readmes_table_is_what_compare_prints() {
    let readme = fs::read_to_string(in_checkout("README.md")).unwrap();
    let (printed, _) = Workdir::new().run("compare");
    let lines = printed.lines().skip_while(|line| !line.starts_with("protocol"));
    let rows = lines.take_while(|line| line.starts_with(char::is_alphabetic));
    let table: String = rows.map(|line| format!("{line}\n")).collect();
    let shown = blocks(&readme, "text").next().unwrap();
    assert_generated("README.md", &readme.replacen(shown, &table, 1));
}

#[test]
fn every_link_leads_somewhere_and_the_index_lists_every_page() {
    let index = fs::read_to_string(in_checkout("docs/README.md")).unwrap();
    for (path, page) in pages() {
        let listed = path.strip_prefix("docs/").filter(|it| *it != "README.md");
        assert!(
            listed.is_none_or(|it| index.contains(&format!("]({it})"))),
            "{path} is not listed"
        );
        let prose: String = page.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = in_checkout(&path);
            let target = if file.is_empty() { own } else { own.with_file_name(file) };
            assert!(target.exists(), "{path}: {link}");
            if !anchor.is_empty() {
                let text = fs::read_to_string(target).unwrap().to_lowercase();
                let headings = text.lines().filter(|line| line.starts_with('#'));
                let is_kept = |it: &char| it.is_alphanumeric() || "-_ ".contains(*it);
                let mut anchors = headings.map(|it| it.chars().filter(is_kept).collect::<String>());
                assert!(anchors.any(|it| it.trim().replace(' ', "-") == anchor), "{path}: {link}");
            }
        }
    }
}
