//! The `[advice]` table that ends a protocol's or a link's file: what its handshakes are worth,
//! and what `advise` may try.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{ProfileKind, Setting};

/// The `[advice]` table of a profile.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guidance {
    /// The keys that are searched when a scenario leaves them out.
    pub search: Vec<Open>,
    /// Changes that take work in the product, which are suggested and never presumed.
    pub change: Vec<Open>,
    /// The settings of the classical handshake that this protocol replaces.
    pub today: BTreeMap<String, String>,
    fact: Vec<Fact>,
}

/// A key and the values worth trying, the likeliest first.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Open {
    /// The key.
    pub key: String,
    /// An empty text leaves the key to its default.
    pub values: Vec<String>,
    /// Keys that settle this one too.
    #[serde(default)]
    pub unless_set: Vec<String>,
}

/// What holds of the cases whose settings are among `when` and not among `unless`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fact {
    /// Keys, each with the values of which it must have one.
    pub when: BTreeMap<String, Vec<String>>,
    unless: BTreeMap<String, Vec<String>>,
    /// Where it is not 128.
    pub session_key_bits: Option<u16>,
    /// Whether a party in the middle goes unnoticed.
    pub unauthenticated: bool,
    /// Whether it builds on an earlier handshake.
    pub resumes: bool,
    /// Whether the chip's own radio cannot carry it.
    pub lacks_radio: bool,
    /// What it demands of the product.
    pub needs: Option<String>,
    /// Why it is no finished standard.
    pub caveat: Option<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    advice: Guidance,
}

static ALL: LazyLock<Vec<(ProfileKind, &str, Guidance)>> = LazyLock::new(|| {
    let read = |kind: ProfileKind| {
        kind.files().map(move |(name, text)| match toml::from_str::<File>(text) {
            Ok(file) => (kind, name, file.advice),
            Err(fault) => panic!("the advice in {name} is invalid: {fault}"),
        })
    };
    read(ProfileKind::Protocols).chain(read(ProfileKind::Links)).collect()
});

impl Guidance {
    /// That of a built-in profile. A user's own has none.
    pub fn of(kind: ProfileKind, name: &str) -> Option<&'static Self> {
        ALL.iter().find(|it| it.0 == kind && it.1 == name).map(|(.., guidance)| guidance)
    }

    /// The facts that hold of a case with these settings.
    pub fn facts(&self, applied: &BTreeMap<String, Setting>) -> Vec<&Fact> {
        let among = |(key, values): (&String, &Vec<String>)| {
            applied.get(key).is_some_and(|it| values.contains(&it.value.to_string()))
        };
        let holds = |it: &&Fact| it.when.iter().all(among) && !it.unless.iter().any(among);
        self.fact.iter().filter(holds).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_and_value_in_the_advice_of_a_profile_is_valid() {
        for (_, name, Guidance { search, change, today, fact }) in ALL.iter() {
            for Open { key, values, .. } in search.iter().chain(change) {
                let is_valid = |it: &String| it.is_empty() || Setting::of(key, it).is_ok();
                assert!(values.iter().all(is_valid), "{name}: {key}");
            }
            let conditions = fact.iter().flat_map(|it| it.when.iter().chain(&it.unless));
            let named = conditions.flat_map(|(key, values)| values.iter().map(move |it| (key, it)));
            for (key, text) in named.chain(today) {
                assert_eq!(Setting::of(key, text).unwrap().value.to_string(), *text, "{name}");
            }
        }
    }
}
