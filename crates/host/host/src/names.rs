//! Matching the names that people type against the names that pqair knows.

pub use crate::text::plain;

/// The form in which names are compared: no case, and no `-`, `_` or spaces.
pub fn fold(name: &str) -> String {
    let significant = name.chars().filter(|c| !matches!(c, '-' | '_') && !c.is_whitespace());
    significant.flat_map(char::to_lowercase).collect()
}

/// Whether two spellings are the same name.
pub fn same(a: &str, b: &str) -> bool {
    fold(a) == fold(b)
}

/// The known name that is the fewest edits away from `name`, unless they have nothing in common.
fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = fold(name);
    let is_related = |it: &&str| fold(it).chars().any(|letter| name.contains(letter));
    known.into_iter().filter(is_related).min_by_key(|candidate| {
        let candidate = fold(candidate);
        // A part of a name, such as `nrf52`, is nearer to it than any misspelling.
        let contained = name.len() > 2 && candidate.contains(&name);
        (!contained, strsim::damerau_levenshtein(&name, &candidate))
    })
}

/// A name that is none of the known ones.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unknown(pub String);

impl Unknown {
    /// Says that `name` is not a known `what`, and suggests the nearest of `known`.
    pub fn new(what: &str, name: &str, known: &[&str]) -> Self {
        /// A longer list would bury the suggestion.
        const MOST_LISTED: usize = 16;

        let mut text = format!("unknown {what} `{name}`");
        let only = known.first().copied().filter(|_| known.len() == 1);
        if let Some(nearest) = only.or_else(|| nearest(name, known.iter().copied())) {
            text += &format!("; did you mean `{nearest}`?");
        }
        if (2..=MOST_LISTED).contains(&known.len()) {
            text += &format!(" (known: {})", known.join(", "));
        }
        Self(plain(&text))
    }
}

/// The known spelling of `name`.
pub fn resolve<'a>(what: &str, name: &str, known: &[&'a str]) -> Result<&'a str, Unknown> {
    let found = known.iter().find(|candidate| same(candidate, name));
    found.copied().ok_or_else(|| Unknown::new(what, name, known))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN: &[&str] = &["p256", "ml-kem-512", "ml-kem-768", "nrf52840"];

    #[test]
    fn case_and_separators_do_not_matter() {
        assert_eq!(resolve("KEM", "ML_KEM 512", KNOWN), Ok("ml-kem-512"));
    }

    #[test]
    fn a_slip_or_a_part_finds_the_nearest_name() {
        assert_eq!(nearest("mlkem786", KNOWN.iter().copied()), Some("ml-kem-768"));
        assert_eq!(nearest("nrf", KNOWN.iter().copied()), Some("nrf52840"));
        assert_eq!(nearest("SF9", ["dr0", "dr3"]), None);
    }
}
