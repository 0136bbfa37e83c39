//! `--config`: a TOML file becomes flags, which are then parsed like any others.

use std::any::TypeId;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use clap::error::ContextKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Args as _, Command, FromArgMatches};
use pqair_host::{files, names};
use pqair_lab::common::text;
use pqair_lab::settings::tidy;
use toml::de::{DeTable, DeValue};

use super::Args;
use crate::failure::{Failure, Outcome};

/// The keys whose new values a reload takes. It reads again every file that any key names.
const RELOADED: &[&str] = &[
    "allow-classical",
    "broker-ca",
    "broker-cert",
    "broker-kem",
    "broker-key",
    "broker-password-file",
    "ca",
    "ca-key",
    "cert",
    "credential",
    "crl",
    "factory-ca",
    "issue-days",
    "issuer",
    "kem",
    "key",
    "max-enrolments",
    "one-domain",
    "passphrase-file",
    "peers",
    "renew-expired",
    "suite",
];

/// The words that the file gives for each flag that the command line lacks.
type Values = BTreeMap<String, Vec<OsString>>;

/// Where a gateway's flags came from at its start.
pub struct Source {
    /// The command line, after `gateway`.
    words: Vec<OsString>,
    file: PathBuf,
    values: Values,
}

impl Args {
    /// Parses the program's command line, if that is `gateway` with `--config`.
    pub fn with_file(words: Vec<OsString>) -> Option<Outcome<Self>> {
        let words = words.get(1).filter(|it| *it == "gateway").and(words.get(2..))?.to_vec();
        let given = command().ignore_errors(true).try_get_matches_from(&words).ok()?;
        let file = given.get_one::<PathBuf>("config")?.clone();
        let source = Source { words, file, values: Values::new() };
        let read = source.read();
        Some(read.map(|(args, values)| Self { source: Some(Source { values, ..source }), ..args }))
    }
}

fn command() -> Command {
    let mut command = Args::augment_args(Command::new("pqair gateway").no_binary_name(true));
    command.build();
    command
}

impl Source {
    /// The flags with the file's new values, for those keys that can change while the gateway runs.
    pub fn reload(&self) -> Outcome<Args> {
        let (_, mut values) = self.read()?;
        let keys: BTreeSet<_> = values.keys().chain(self.values.keys()).cloned().collect();
        for key in keys.into_iter().filter(|key| !RELOADED.contains(&key.as_str())) {
            let old = self.values.get(&key).cloned().unwrap_or_default();
            if values.insert(key.clone(), old.clone()).unwrap_or_default() != old {
                let file = self.file.display();
                tracing::warn!("{file}: `{key}` has changed, and keeps its value until a restart");
            }
        }
        self.parse(&values, &[])
    }

    fn read(&self) -> Outcome<(Args, Values)> {
        let command = command();
        let given = command.clone().ignore_errors(true).try_get_matches_from(&self.words);
        let given = given.map_err(Failure::refused)?;
        let mut entries = read(&self.file, &command)?;
        entries.retain(|it| {
            given.value_source(it.flag.get_id().as_str()) != Some(ValueSource::CommandLine)
        });
        let values = entries.iter().map(|it| (long(it.flag).into(), it.words.clone())).collect();
        Ok((self.parse(&values, &entries)?, values))
    }

    /// A fault in one of `entries` is reported with its line.
    fn parse(&self, values: &Values, entries: &[Entry<'_>]) -> Outcome<Args> {
        let parsed = command().try_get_matches_from(values.values().flatten().chain(&self.words));
        parsed.and_then(|it| Args::from_arg_matches(&it)).map_err(|error| {
            let culprit = error.get(ContextKind::InvalidArg).map(ToString::to_string);
            let entry = entries.iter().find(|it| Some(it.flag.to_string()) == culprit);
            let name = self.file.display();
            let place = entry.map_or(format!("with {name}"), |it| format!("{name}:{}", it.line));
            // The usage and the pointer to the help speak of the command line.
            let text = error.to_string();
            let parts = text.trim_start_matches("error: ").split("\n\n");
            let parts = parts.take_while(|it| !it.starts_with("Usage") && !it.starts_with("For"));
            Failure::refused(format!("{place}: {}", parts.collect::<Vec<_>>().join("\n")))
        })
    }
}

/// One key of the file, as words of a command line.
struct Entry<'c> {
    flag: &'c Arg,
    line: usize,
    words: Vec<OsString>,
}

fn long(flag: &Arg) -> &str {
    flag.get_long().unwrap_or_default()
}

fn read<'c>(file: &Path, command: &'c Command) -> Outcome<Vec<Entry<'c>>> {
    let text = tidy::repair(&text::decode(&files::read_bytes(file)?, file)?);
    let line_at = |offset| 1 + text.bytes().take(offset).filter(|it| *it == b'\n').count();
    // A line may hold a password, so no message quotes one.
    let refuse = |line: usize, why: &dyn Display| {
        Failure::refused(format!("{}:{line}: {why}", file.display()))
    };
    let table = DeTable::parse(&text).map_err(|error| {
        let line = line_at(error.span().map_or(0, |it| it.start));
        let fix = match text.lines().nth(line - 1) {
            _ if error.message().contains("duplicate") => "write several values as [\"a\", \"b\"]",
            Some(code) if code.contains('\\') => "put a path with backslashes in single quotes",
            _ => "write key = \"value\", with text in double quotes",
        };
        refuse(line, &format!("{}; {fix}", error.message()))
    })?;
    let is_setting = |it: &&Arg| !["", "config", "help"].contains(&long(it));
    let flags: Vec<_> = command.get_arguments().filter(is_setting).collect();
    let known: Vec<_> = flags.iter().map(|it| long(it)).collect();
    let directory = file.parent().unwrap_or(Path::new(""));

    let mut entries: Vec<Entry<'_>> = Vec::new();
    for (key, value) in table.get_ref() {
        let (line, key, value) = (line_at(key.span().start), key.get_ref(), value.get_ref());
        if value.is_table() {
            let why = format!("`{key}` is a section, and this file has none: each key is a flag");
            return Err(refuse(line, &why));
        }
        let Some(flag) = flags.iter().find(|it| names::same(long(it), key)) else {
            return Err(refuse(line, &names::Unknown::new("key", key, &known)));
        };
        if let Some(earlier) = entries.iter().find(|it| it.flag == *flag) {
            return Err(refuse(line, &format!("`{key}` is set in line {} too", earlier.line)));
        }
        let words = words_of(flag, value, directory);
        let words = words.map_err(|why| refuse(line, &format!("`{key}` {why}")))?;
        entries.push(Entry { flag, line, words });
    }
    Ok(entries)
}

fn words_of(
    flag: &Arg,
    value: &DeValue<'_>,
    directory: &Path,
) -> Result<Vec<OsString>, &'static str> {
    let name = format!("--{}", long(flag));
    if !flag.get_action().takes_values() {
        let quoted = || value.as_str()?.to_lowercase().parse().ok();
        let is_set = value.as_bool().or_else(quoted).ok_or("takes true or false")?;
        return Ok(is_set.then(|| name.into()).into_iter().collect());
    }
    let values = match value.as_array() {
        Some(list) => list.iter().map(|it| it.get_ref()).collect(),
        None => vec![value],
    };
    if values.len() > 1 && !matches!(flag.get_action(), ArgAction::Append) {
        return Err("takes one value, and no list");
    }
    let word = |value: &DeValue<'_>| {
        let mut word = OsString::from(format!("{name}="));
        word.push(match value {
            DeValue::String(text) => placed(flag, text, directory),
            DeValue::Integer(number) => {
                let parsed = i128::from_str_radix(number.as_str(), number.radix());
                parsed.or(Err("is too large"))?.to_string().into()
            }
            DeValue::Float(number) => number.as_str().into(),
            _ => return Err("takes text in double quotes, or a number"),
        });
        Ok(word)
    };
    values.into_iter().map(word).collect()
}

/// A value as a shell in `directory` would mean it. What a flag takes is in its value's name, such
/// as `[NAME=]FILE` or `PATH|memory`.
fn placed(flag: &Arg, value: &str, directory: &Path) -> OsString {
    let form = flag.get_value_names().and_then(<[_]>::first).map_or("", |it| it.as_str());
    let names_path = |form: &str| ["FILE", "DIR", "PATH"].iter().any(|it| form.contains(it));
    let takes_path =
        names_path(form) || flag.get_value_parser().type_id() == TypeId::of::<PathBuf>();
    let is_word = form.split('|').any(|it| it.eq_ignore_ascii_case(value) && !names_path(it));
    let is_uri = value.contains("://") || value.starts_with("pkcs11:");
    if !takes_path || is_word || is_uri || ["", "-"].contains(&value) {
        return value.into();
    }
    let is_named = form.contains('=') && !directory.join(value).exists();
    let name_len = value.find('=').filter(|_| is_named).map_or(0, |at| at + 1);
    let (name, path) = value.split_at(name_len);
    let mut placed = OsString::from(name);
    placed.push(match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => directory.join(path),
    });
    placed
}
