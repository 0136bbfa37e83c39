//! One device's share of a broker's names.
//!
//! Names are moved into it rather than checked against it, so that no spelling can escape.

use pqair_tls::mqtt::{Error, topic};

const SHARE: &str = "$share/";

#[derive(Debug)]
pub(super) struct Namespace {
    /// Holds no `:`, `/`, `+`, `#` or `$`.
    identity: String,
    /// Ends in `/`.
    prefix: String,
}

impl Namespace {
    pub(super) fn new(identity: &str, home: &str) -> Self {
        Self { identity: identity.to_owned(), prefix: format!("{home}/") }
    }

    pub(super) fn identity(&self) -> &str {
        &self.identity
    }

    /// The most that a topic grows by.
    pub(super) fn growth(&self) -> usize {
        self.prefix.len()
    }

    /// A client ID, or the name of a shared subscription.
    pub(super) fn name(&self, own: &str) -> String {
        format!("{}:{own}", self.identity)
    }

    pub(super) fn topic(&self, own: &str) -> Result<String, Error> {
        topic::is_name(own).then(|| format!("{}{own}", self.prefix)).ok_or(Error::BadTopic)
    }

    /// A share gets a name of the device's own, or it could take messages from another's (4.8.2).
    pub(super) fn filter(&self, own: &str) -> Result<String, Error> {
        let (share, filter) = match own.strip_prefix(SHARE).map(|rest| rest.split_once('/')) {
            None => (String::new(), own),
            Some(Some((name, filter))) if topic::is_name(name) => {
                (format!("{SHARE}{}/", self.name(name)), filter)
            }
            Some(_) => return Err(Error::BadFilter),
        };
        let moved = || format!("{share}{}{filter}", self.prefix);
        topic::is_filter(filter).then(moved).ok_or(Error::BadFilter)
    }

    /// What the device calls this topic of the broker's, if it is one of its own.
    pub(super) fn own<'a>(&self, topic: &'a str) -> Option<&'a str> {
        topic.strip_prefix(&self.prefix).filter(|own| !own.is_empty())
    }
}
