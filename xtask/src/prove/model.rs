//! A model, and the cases that its comments make of it. `docs/reference/proofs.md` lists those.

use std::path::Path;

use crate::read;

const QUERY: &str = "// query:";

pub struct Model {
    pub name: String,
    /// Whether it is Spin's, and not Verifpal's.
    pub is_promela: bool,
    /// The model itself comes first.
    pub cases: Vec<Case>,
}

/// One run of a tool.
pub struct Case {
    /// What follows the model's name.
    pub title: String,
    /// It has no comments but those that name its queries.
    pub text: String,
    pub queries: Vec<Query>,
    pub must_break: bool,
    /// How often each end of a Verifpal model runs, side by side.
    pub sessions: u8,
}

pub struct Query {
    pub name: String,
    pub line: String,
}

/// A twin, a limit or a variant, as its comments have it.
#[derive(Default)]
struct Change<'a> {
    title: String,
    must_break: bool,
    sessions: u8,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    queries: Vec<&'a str>,
}

impl Model {
    pub fn read(path: &Path) -> Result<Self, String> {
        let cases = cases(&expand(path)?).map_err(|why| format!("{}: {why}", path.display()))?;
        let name = path.file_stem().unwrap_or_default().display().to_string();
        Ok(Self { name, is_promela: path.extension().is_some_and(|it| it == "pml"), cases })
    }
}

/// A file, with those that it includes.
fn expand(path: &Path) -> Result<String, String> {
    let text = read(path)?;
    let lines = text.lines().map(|line| match line.strip_prefix("// include:") {
        Some(name) => expand(&path.with_file_name(name.trim())),
        None => Ok(format!("{line}\n")),
    });
    lines.collect()
}

fn cases(source: &str) -> Result<Vec<Case>, String> {
    let (mut text, mut changes) =
        (String::new(), vec![Change { sessions: 1, ..Change::default() }]);
    for line in source.lines() {
        let Some(comment) = line.trim_start().strip_prefix("//") else {
            text.extend([line, "\n"]);
            continue;
        };
        let (word, rest) = comment.trim().split_once(' ').unwrap_or((comment.trim(), ""));
        match (word, &mut changes[..]) {
            ("twin:" | "limit:" | "variant:", _) => {
                let title = format!(", {} \"{rest}\"", word.trim_end_matches(':'));
                let (must_break, sessions) = (word != "variant:", changes[0].sessions);
                changes.push(Change { title, must_break, sessions, ..Change::default() });
            }
            ("sessions:", [.., change]) => {
                change.sessions = rest.parse().map_err(|_| format!("{line:?} needs a number"))?;
            }
            ("-", [_, .., change]) => change.old.push(rest),
            ("+", [_, .., change]) => change.new.push(rest),
            ("breaks:" | "holds:", [_, .., change]) if change.must_break == (word == "breaks:") => {
                change.queries.extend(rest.split(',').map(str::trim));
            }
            ("-" | "+" | "breaks:" | "holds:", _) => return Err(format!("{line:?} is misplaced")),
            _ => {}
        }
    }
    let cases = changes.iter().map(|it| it.apply(&text)).collect::<Result<Vec<_>, _>>()?;
    // A query that nothing can break may hold only because the model never gets there.
    let broken = || cases.iter().filter(|case| case.must_break).flat_map(|case| &case.queries);
    match cases[0].queries.iter().find(|query| broken().all(|it| it.name != query.name)) {
        Some(query) => Err(format!("no twin breaks {}", query.name)),
        None => Ok(cases),
    }
}

impl Change<'_> {
    fn apply(&self, model: &str) -> Result<Case, String> {
        let fault = |why: &str| Err(format!("the model{} {why}", self.title));
        if self.old.len() != self.new.len() || self.old.is_empty() != self.title.is_empty() {
            return fault("needs a line with - and then one with +, for each change");
        }
        let mut changed = model.to_owned();
        for (old, new) in self.old.iter().zip(&self.new) {
            if old.is_empty() || !changed.contains(old) {
                return fault(&format!("finds no {old:?} to change"));
            }
            changed = changed.replace(old, new);
        }
        let (mut text, mut queries) = (String::new(), Vec::new());
        for line in changed.lines() {
            if let Some(name) = line.split_once(QUERY).map(|(_, name)| name.trim()) {
                if !self.queries.contains(&name) && (self.must_break || !self.queries.is_empty()) {
                    continue;
                }
                queries.push(Query { name: name.into(), line: line.into() });
            }
            text.extend([line, "\n"]);
        }
        match self.queries.iter().find(|name| queries.iter().all(|it| it.name != **name)) {
            Some(name) => fault(&format!("has no query {name:?}")),
            None if queries.is_empty() => fault("names no query"),
            None => {
                let Self { must_break, sessions, .. } = *self;
                Ok(Case { title: self.title.clone(), text, queries, must_break, sessions })
            }
        }
    }
}
